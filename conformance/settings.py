"""Defaults from `[tool.conformance]` in the nearest pyproject.toml."""

import difflib
import math
import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from conformance import files
from conformance.errors import UsageError
from conformance.runner.targets import anchored


@dataclass(frozen=True)
class Settings:
    targets: tuple[str, ...] = ()
    specs: tuple[Path, ...] = ()
    docs: tuple[Path, ...] = ()
    baseline: Path | None = None
    strict: bool = False
    timeout: float | None = None


def load_settings(start: Path | None = None) -> Settings:
    start = start or Path.cwd()
    for folder in (start, *start.parents):
        path = folder / "pyproject.toml"
        if path.is_file():
            return _read(Path(os.path.relpath(path)))
    return Settings()


def _read(path: Path) -> Settings:
    tools = files.read_toml(path).get("tool", {})
    table = tools.get("conformance", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise UsageError(f"{path}: tool.conformance must be a table")
    known = [field.name for field in fields(Settings)]
    for key in table.keys() - known:
        close = difflib.get_close_matches(key, known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
        raise UsageError(f"{path}: unknown key {key!r} in [tool.conformance]; {hint}")
    return Settings(**{key: _value(key, value, path) for key, value in table.items()})


def _value(key: str, value: Any, path: Path) -> Any:
    """Paths count from the file's folder, so the settings mean the same from any subfolder."""
    match key, value:
        case "strict", bool():
            return value
        case "timeout", int() | float() if not isinstance(value, bool) and 0 < value < math.inf:
            return float(value)
        case "baseline", str():
            return path.parent / value
        case "targets" | "specs" | "docs", str():
            return _value(key, [value], path)
        case "targets", list() if all(isinstance(each, str) for each in value):
            return tuple(anchored(target, path.parent) for target in value)
        case "specs" | "docs", list() if all(isinstance(each, str) for each in value):
            return tuple(path.parent / each for each in value)
    wanted = {"strict": "true or false", "timeout": "a positive number", "baseline": "a path"}
    raise UsageError(
        f"{path}: {key} in [tool.conformance] must be {wanted.get(key, 'a list of strings')}"
    )
