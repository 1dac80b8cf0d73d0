"""Say where in a target an exception arose, and which name it lacks."""

from __future__ import annotations

import os
import re
import sys
import traceback
from types import ModuleType
from typing import Any

PLAIN_TYPES = ("NoneType", "bool", "int", "float", "complex", "str", "list", "tuple", "dict", "set")

_DEEPEST = 20
_OURS = tuple(
    os.path.join(os.path.dirname(os.path.dirname(__file__)), each) for each in ("probe", "laws")
)
_STANDARD = os.path.dirname(os.__file__)
_ATTRIBUTE = re.compile(r"'(?P<owner>[\w.]+)'(?: object)? has no attribute '(?P<name>\w+)'")
_KEYWORD = re.compile(r"(?:(?P<callee>[\w.]+)\(\).*)?keyword argument '(?P<name>\w+)'")


def frames(error: BaseException, spec_file: str, depth_left: int = 3) -> list[list[Any]]:
    """Those below the spec's innermost one, as file, line and function, with no absolute path."""
    found: list[list[Any]] = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        is_standard = file.startswith((_STANDARD, "<")) and "-packages" not in file
        if file == spec_file:
            found.clear()
        elif not (is_standard or file.startswith(_OURS)):
            name = frame.f_globals.get("__name__", "")
            depth = str(name).count(".") + 1 + file.endswith("__init__.py")
            found.append(["/".join(file.split(os.sep)[-depth:]), line, frame.f_code.co_name])
    # A dispatcher that raises a kernel's exception anew is not where the fix goes.
    inner = error.__cause__
    if found and inner is not None and depth_left:
        found += [each for each in frames(inner, spec_file, depth_left - 1) if each not in found]
    return found[-_DEEPEST:]


def missing_name(error: BaseException, message: str) -> str:
    """As PyTorch would spell it, such as `autograd.forward_ad`, or else ""."""
    keyword = _KEYWORD.search(message)
    if keyword:
        callee = (keyword["callee"] or "").replace(".__init__", "").rpartition(".")[2]
        return f"{callee}({keyword['name']}=...)"
    owner, name = getattr(error, "obj", None), getattr(error, "name", None)
    if isinstance(error, AttributeError) and name:
        named = owner if isinstance(owner, (ModuleType, type)) else type(owner)
        return _joined(named.__name__, name)
    attribute = _ATTRIBUTE.search(message)
    return _joined(attribute["owner"], attribute["name"]) if attribute else ""


def _joined(owner: str, name: str) -> str:
    if owner.rpartition(".")[2] == "SimpleNamespace":  # An adapter's stand-in for a module.
        return name
    if owner in PLAIN_TYPES:  # The target mistook a value, and nobody could add this name.
        return ""
    inner = owner.partition(".")[2] if owner in sys.modules else owner
    return f"{inner.lstrip('_')}.{name}" if inner else name
