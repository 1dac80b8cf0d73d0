"""How the engine says that it lacks something: always with a NotImplementedError."""

import sys
from collections.abc import Iterable
from typing import Any, NoReturn


class MissingName(AttributeError, NotImplementedError):
    """An AttributeError too, so that `hasattr` works."""


class MissingKeyword(TypeError, NotImplementedError):
    """A TypeError too, as for any Python function."""


def refuse(feature: str, error: type[Exception] = NotImplementedError) -> NoReturn:
    raise error(f"the reference engine lacks {feature}")


def missing(path: str) -> NoReturn:
    """The one rule for every name that the engine does not define."""
    refuse(path, MissingName)


def refuse_keywords(keywords: Iterable[str]) -> None:
    for keyword in keywords:
        refuse(f"the keyword {keyword} here", MissingKeyword)


class Incomplete:
    """A class that has only some of the attributes that PyTorch's has."""

    def __getattr__(self, name: str) -> Any:
        missing(f"{type(self).__name__}.{name}")


def guard_modules(package: str) -> None:
    for path, module in list(sys.modules.items()):
        if path.partition(".")[0] == package:
            prefix = f"{path}.".partition(".")[2]
            vars(module).setdefault("__getattr__", lambda name, at=prefix: missing(at + name))
