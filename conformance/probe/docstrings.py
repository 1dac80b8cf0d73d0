"""Walk over public names and collect their docstrings, from live objects or from source files."""

from __future__ import annotations

from enum import Enum
from typing import Any, Iterable, Iterator, NamedTuple, Pattern

MODULE_DOCSTRING = "__init__"  # A package's own docstring is called PACKAGE.__init__.
_DOCUMENTED_DUNDERS = ("__init__", "__call__")
_NOT_PUBLIC = ("conftest", "setup", "test", "tests")


class Reach(str, Enum):
    ITSELF = "itself"
    METHODS = "a class and its methods"
    FUNCTIONS = "the functions that a module offers"
    OFFERED = "the functions, classes and methods that a module offers"
    DEFINED = "the functions, classes and methods that a module defines"
    PACKAGE = "everything public in a package"


class Group(NamedTuple):
    name: str
    reach: Reach = Reach.ITSELF
    whole: bool = True


class Reader:
    """A source of members. A member is whatever `resolve` returns, and None if there is none."""

    def resolve(self, name: str) -> Any:
        raise NotImplementedError

    def module(self, name: str) -> Any:
        raise NotImplementedError

    def submodules(self, module: Any) -> Iterable[str]:
        raise NotImplementedError

    def members(self, owner: Any) -> Iterable[tuple[str, Any]]:
        """Of a module; or of a class, with those of its private bases."""
        raise NotImplementedError

    def is_class(self, member: Any) -> bool:
        raise NotImplementedError

    def home(self, member: Any) -> str:
        """The name of the module that defines it, or of the module that it is."""
        raise NotImplementedError

    def identity(self, member: Any) -> int:
        return id(member)

    def text(self, member: Any) -> str | None:
        raise NotImplementedError


class Found(NamedTuple):
    member: Any
    text: str
    whole: bool


def collect(
    reader: Reader, groups: Iterable[Group], public: dict[str, str]
) -> tuple[dict[str, Found], dict[str, str]]:
    """Each docstring once, under the first name that reaches it; and that name for every other."""
    first_names: dict[int, tuple[str, Any]] = {}  # The member is kept, or its id could recur.
    found: dict[str, Found] = {}
    aliases = {}
    for group in groups:
        for spelling, member in _reached(reader, group):
            text = None if member is None else reader.text(member)
            if text is not None:
                name = public_name(spelling, public)
                first = first_names.setdefault(reader.identity(member), (name, member))[0]
                earlier = found.setdefault(first, Found(member, text, group.whole))
                found[first] = earlier._replace(whole=earlier.whole or group.whole)
                aliases[name] = first
    return found, aliases


def public_name(name: str, public: dict[str, str]) -> str:
    owner, _, last = name.rpartition(".")
    return public.get(name) or (f"{public[owner]}.{last}" if owner in public else name)


def _reached(reader: Reader, group: Group) -> Iterator[tuple[str, Any]]:
    name, reach = group.name, Reach(group.reach)
    if reach is Reach.PACKAGE:
        yield from _package(reader, name)
    elif name.endswith(f".{MODULE_DOCSTRING}") and reader.module(name.rpartition(".")[0]):
        yield name, reader.module(name.rpartition(".")[0])
    elif reach in (Reach.ITSELF, Reach.METHODS):
        member = reader.resolve(name)
        yield from (
            [(name, member)] if reach is Reach.ITSELF else _with_methods(reader, name, member)
        )
    else:
        module = reader.module(name)
        for attribute, member in _public_members(reader, module):
            is_foreign = reach is Reach.DEFINED and reader.home(member) != reader.home(module)
            if not (is_foreign or (reach is Reach.FUNCTIONS and reader.is_class(member))):
                yield from _with_methods(reader, f"{name}.{attribute}", member)


def _package(reader: Reader, package: str) -> Iterator[tuple[str, Any]]:
    """Outer modules come first, so that a re-exported function gets its shortest name."""
    names = [package]
    for name in names:
        module = reader.module(name)
        yield (name if "." in name else f"{name}.{MODULE_DOCSTRING}"), module
        for attribute, member in _public_members(reader, module):
            if reader.home(member).partition(".")[0] == package.partition(".")[0]:
                yield from _with_methods(reader, f"{name}.{attribute}", member, _DOCUMENTED_DUNDERS)
        inner = () if module is None else sorted(reader.submodules(module))
        names += (f"{name}.{each}" for each in inner if each[0] != "_" and each not in _NOT_PUBLIC)


def _with_methods(
    reader: Reader, name: str, member: Any, also: tuple[str, ...] = ()
) -> Iterator[tuple[str, Any]]:
    yield name, member
    if member is not None and reader.is_class(member):
        for attribute, inner in _public_members(reader, member, *also):
            is_nested = reader.is_class(inner) and reader.home(inner) == reader.home(member)
            if not reader.is_class(inner):
                yield f"{name}.{attribute}", inner
            elif is_nested and attribute not in name.split("."):
                yield from _with_methods(reader, f"{name}.{attribute}", inner, also)


def _public_members(reader: Reader, owner: Any, *also: str) -> list[tuple[str, Any]]:
    members = () if owner is None else reader.members(owner)
    public = ((name, member) for name, member in members if name[0] != "_" or name in also)
    return sorted((pair for pair in public if pair[1] is not None), key=lambda pair: pair[0])


def mentions(text: str, pattern: Pattern[str], stems: Iterable[str]) -> bool:
    """Every match of the pattern holds one of the stems, which are much quicker to look for."""
    lower = text.lower()
    return any(stem in lower for stem in stems) and bool(pattern.search(text))
