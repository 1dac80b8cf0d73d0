"""Defaults from `[tool.conformance]` in the nearest pyproject.toml."""

import difflib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, structs

from conformance import files, schema
from conformance.errors import UsageError
from conformance.runner.targets import anchored
from conformance.shipped import ALL_SUITES, Suite

_LISTS = ("targets", "specs", "docs", "packages", "suites")
if TYPE_CHECKING:
    _SuiteName = str
else:
    _SuiteName = Literal[*map(str, Suite), ALL_SUITES]


class Settings(schema.Record, frozen=True):
    targets: tuple[str, ...] = ()
    specs: tuple[str, ...] = ()
    docs: tuple[str, ...] = ()
    suites: tuple[_SuiteName, ...] = ()
    packages: tuple[str, ...] = ()
    baseline: str | None = None
    strict: bool = False
    timeout: Annotated[float, Meta(gt=0, le=sys.float_info.max)] | None = None
    jobs: Annotated[int, Meta(ge=1)] | None = None
    tolerance: Annotated[float, Meta(ge=0, le=sys.float_info.max)] | None = None


def settings_file(start: Path | None = None) -> Path | None:
    start = start or Path.cwd()
    found = (folder / "pyproject.toml" for folder in (start, *start.parents))
    return next((Path(os.path.relpath(each)) for each in found if each.is_file()), None)


def load_settings(start: Path | None = None) -> dict[str, Any]:
    """The default of each option. Paths count from the file, and so work from any subfolder."""
    path = settings_file(start)
    settings, folder = (_read(path), path.parent) if path else (Settings(), Path())
    return structs.asdict(settings) | {
        "targets": [anchored(target, folder) for target in settings.targets],
        "specs": [folder / each for each in settings.specs],
        "docs": [folder / each for each in settings.docs],
        "baseline": None if settings.baseline is None else folder / settings.baseline,
    }


def _read(path: Path) -> Settings:
    data = files.parse_toml(files.read_text(path), path)
    for name in _near_misses(data):
        raise UsageError(f"{path}: [{name}] is not read; the settings go in [tool.conformance]")
    tools = data.get("tool", {})
    table = tools.get("conformance", {}) if isinstance(tools, dict) else {}
    if isinstance(table, dict):
        table |= {key: [table[key]] for key in _LISTS if isinstance(table.get(key), str)}
    with files.naming_the_line(path, "tool", "conformance"):
        return schema.convert(table, Settings)


def _near_misses(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """Tables with a name like ours and a key like ours, which the user must have meant for us."""
    for key, inner in table.items():
        name = prefix + key
        if not isinstance(inner, dict) or name == "tool.conformance":
            continue
        is_named_so = "conformance" in key.lower() or _is_like(key.lower(), ["conformance"])
        if is_named_so and any(_is_like(each, Settings.__struct_fields__) for each in inner):
            yield name
        yield from _near_misses(inner, f"{name}.")


def _is_like(word: str, words: Sequence[str]) -> bool:
    return bool(difflib.get_close_matches(word, words, cutoff=0.8))
