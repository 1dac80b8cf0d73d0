"""How the engine says that it lacks something.

What `left_out.toml` declares raises a NotImplementedError. Any other unknown name or keyword raises
Python's plain error, so that one which was deleted by accident does not pass for a decision.
"""

import functools
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn


class MissingName(AttributeError, NotImplementedError):
    """An AttributeError too, so that `hasattr` works."""


class MissingKeyword(TypeError, NotImplementedError):
    """A TypeError too, as for any Python function."""


@functools.cache
def declared(kind: str) -> frozenset[str]:
    """The `names`, the `keywords` or the `features` that are left out on purpose."""
    groups = tomllib.loads(Path(__file__).with_name("left_out.toml").read_text(encoding="utf-8"))
    return frozenset(entry for group in groups.values() for entry in group.get(kind, ()))


def refuse(feature: str) -> NoReturn:
    if feature not in declared("features"):
        raise AssertionError(f"left_out.toml does not declare {feature}")
    raise NotImplementedError(f"the reference engine lacks {feature}")


def missing(path: str) -> NoReturn:
    """The one rule for every name that the engine does not define."""
    function = path.removeprefix("Tensor.").removesuffix("_")
    if {path, function} & declared("names"):
        raise MissingName(f"the reference engine lacks {path}")
    raise AttributeError(f"the reference engine has no {path}, nor is it in left_out.toml")


def refuse_keywords(keywords: Iterable[str]) -> None:
    for keyword in keywords:
        if keyword in declared("keywords"):
            raise MissingKeyword(f"the reference engine lacks the keyword {keyword} here")
        raise TypeError(f"unexpected keyword argument '{keyword}', nor is it in left_out.toml")


class Incomplete:
    """A class that has only some of the attributes that PyTorch's has."""

    def __getattr__(self, name: str) -> Any:
        ours = next(kind for kind in type(self).__mro__ if Incomplete in kind.__bases__)
        missing(f"{ours.__name__}.{name}")


def _guard(module: ModuleType, prefix: str) -> None:
    def __getattr__(name: str) -> NoReturn:
        missing(prefix + name)

    vars(module).setdefault("__getattr__", __getattr__)


def guard_modules(package: str) -> None:
    for path, module in list(sys.modules.items()):
        if path.partition(".")[0] == package:
            _guard(module, f"{path}.".partition(".")[2])
