"""Parse the ways of naming a target."""

import os
import re
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from conformance.errors import UsageError
from conformance.results import REFERENCE, family_of

DEFAULT_TARGETS = (REFERENCE, "torch")

_PACKAGE = Path(__file__).resolve().parent.parent
_SHIPPED_ADAPTERS = {"paddle": _PACKAGE / "adapters" / "paddlepaddle.py"}
_INTERPRETERS = ("bin/python", "Scripts/python.exe", "python.exe")
_FORMS = "reference, torch, torch:cuda, paddle, module:NAME or path/to/adapter.py, then @PATH"


@dataclass(frozen=True)
class Target:
    name: str
    """As results call it: never with an absolute path."""
    kind: str
    source: str
    python: str
    device: str | None = None
    typed: str = ""

    @property
    def family(self) -> str:
        return family_of(self.name)


def parse_target(text: str) -> Target:
    return replace(_parsed(text), typed=text)


def _parsed(text: str) -> Target:
    what, where = _split(text)
    python = sys.executable if where is None else _interpreter(Path(where).expanduser())
    suffix = "" if where is None else f"@{_environment_name(where)}"
    if what == REFERENCE:
        return Target(what + suffix, "reference", str(_PACKAGE.parent / "reference_impl"), python)
    if found := re.fullmatch(r"torch(?::([a-z]+(?::\d+)?))?", what):
        return Target(what + suffix, "torch", "torch", python, found[1])
    if found := re.fullmatch(r"module:(\w+(?:\.\w+)*)", what):
        return Target(what + suffix, "module", found[1], python)
    if what in _SHIPPED_ADAPTERS:
        return Target(what + suffix, "adapter", str(_SHIPPED_ADAPTERS[what]), python)
    if not what.endswith(".py"):
        raise UsageError(f"unknown target {text!r}: use {_FORMS}")
    adapter = Path(what).expanduser()
    if not adapter.is_file():
        raise UsageError(f"{what}: no such adapter file")
    return Target(adapter.name + suffix, "adapter", str(adapter.resolve()), python)


def _split(text: str) -> tuple[str, str | None]:
    """Either path may hold an @ of its own."""
    if text.endswith(".py") and os.path.isfile(text):
        return text, None
    found = re.fullmatch(r"([\w:.]+|.*?\.py)@(.*)", text, re.DOTALL)
    if found and not found[2]:
        raise UsageError(f"target {text!r} needs a Python interpreter or environment after the @")
    return (found[1], found[2]) if found else (text, None)


def _interpreter(path: Path) -> str:
    candidates = [path / name for name in _INTERPRETERS] if path.is_dir() else [path]
    for candidate in candidates:
        if found := shutil.which(str(candidate.absolute())) or shutil.which(str(candidate)):
            return os.path.abspath(found)  # Not resolved: a virtual environment's is a link.
    raise UsageError(f"{path}: no Python interpreter or environment there")


def _environment_name(where: str) -> str:
    path = PurePath(os.path.abspath(where))
    return (
        path.parent.parent.name or path.name
        if path.parent.name in ("bin", "Scripts")
        else path.name
    )


def anchored(target: str, folder: Path) -> str:
    """The target as a file in `folder` names it, with its paths counted from there."""
    what, where = _split(target)
    if what.endswith(".py"):
        what = str(folder / Path(what).expanduser())
    if where and (folder / where).exists():
        where = str(folder / where)
    return what if where is None else f"{what}@{where}"
