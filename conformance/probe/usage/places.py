"""Tell a user's own files from those of Python, of libraries and of this package."""

from __future__ import annotations

import os
from types import FrameType
from typing import Iterable

_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
PYTORCH = ("torch", "functorch")
_PASSING_ON = {("torch", "__init__"), ("conformance", "watched")}
_INSTALLED = {"site-packages", "dist-packages"}


class Places:
    def __init__(self, script: str, foreign: Iterable[str]) -> None:
        self._script = os.path.realpath(script)
        python = os.path.dirname(os.path.realpath(os.__file__))
        self._foreign = [_PACKAGE, python, *map(os.path.realpath, filter(os.path.isabs, foreign))]
        here = os.path.realpath(os.getcwd())
        self._root = here if _is_inside(self._script, here) else os.path.dirname(self._script)
        self._names: dict[str, str] = {}

    def nearest(self, frame: FrameType | None) -> str | None:
        """The user's innermost line. None for what a library does while it is being imported."""
        while frame is not None:
            place = self.of(frame.f_code.co_filename, frame.f_lineno)
            if place:
                return place
            if frame.f_code.co_filename.startswith("<frozen importlib"):
                return None
            frame = frame.f_back
        return ""

    def of(self, file: str, line: int) -> str:
        """Empty if the file is not the user's."""
        if file not in self._names:
            self._names[file] = self._name(os.path.realpath(file))
        return self._names[file] and f"{self._names[file]}:{line}"

    def _name(self, path: str) -> str:
        is_foreign = _INSTALLED & set(path.split(os.sep)) or any(
            _is_inside(path, each) for each in self._foreign
        )
        if path != self._script and (is_foreign or not os.path.isfile(path)):
            return ""
        try:
            return os.path.relpath(path, self._root).replace(os.sep, "/")
        except ValueError:  # It is on another drive.
            return os.path.basename(path)


def is_pytorchs_own(caller: FrameType | None) -> bool:
    """An optimizer's use of no_grad is not the script's, but its call of its base class is."""
    while caller and (_package(caller), caller.f_code.co_name) in _PASSING_ON:
        caller = caller.f_back
    return caller is None or _package(caller) in (*PYTORCH, "conformance")


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)
