"""Which files a target was loaded from, so that two targets are not taken for different."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder
from typing import Any, Container


def describe(target: Any, loaded_before: Container[str]) -> dict[str, Any]:
    standard = os.path.dirname(os.path.realpath(os.__file__))
    new = [m for name, m in sys.modules.items() if "." not in name and name not in loaded_before]
    files = {_file_of(module) for module in new} - {""}
    return {
        "file": _file_of(target),
        "environment": os.path.realpath(sys.prefix),
        "packages": sorted(f for f in files if "-packages" in f or not f.startswith(standard)),
        "hides": _hidden_copy(target),
    }


def _file_of(module: Any) -> str:
    file = getattr(module, "__dict__", {}).get("__file__")
    return os.path.realpath(file) if isinstance(file, str) else ""


def _hidden_copy(target: Any) -> str:
    """A copy that is installed in the environment, behind one that is not."""
    name = getattr(target, "__dict__", {}).get("__name__", "").partition(".")[0]
    installed = PathFinder.find_spec(name, [p for p in sys.path if p.startswith(sys.prefix)])
    file = os.path.realpath(installed.origin) if installed and installed.origin else ""
    return "" if file == _file_of(sys.modules.get(name)) else file
