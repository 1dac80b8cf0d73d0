"""How the engine says that it lacks something: always with a NotImplementedError."""

from collections.abc import Callable, Iterable
from typing import NoReturn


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


def module_getattr(module: str) -> Callable[[str], NoReturn]:
    """Make the `__getattr__` of the module with this `__name__`."""
    return lambda name: missing(".".join([*module.split(".")[1:], name]))
