"""Walk over public names and collect their docstrings, from live objects or from source files."""

from __future__ import annotations

from enum import Enum
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple, Pattern

MODULE_DOCSTRING = "__init__"  # A package's own docstring is called PACKAGE.__init__.
_CALLED = ("__init__", "__call__")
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

    def further_members(self, owner: Any) -> Iterable[tuple[str, Any]]:
        """What else a library's user may meet under its names, such as an inherited method."""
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
    others: tuple[tuple[Any, str], ...] = ()
    """Each other member that goes by its name, such as a fallback, with its text."""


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
                texts = (earlier.text, *(each for _, each in earlier.others))
                if Reach(group.reach) is Reach.PACKAGE and text not in texts:
                    earlier = earlier._replace(others=(*earlier.others, (member, text)))
                found[first] = earlier._replace(whole=earlier.whole or group.whole)
                aliases[name] = name if name in found else first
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
    owners: list[tuple[str, Any]] = []

    def own(owner: str, members: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
        for attribute, member in members:
            if reader.home(member).partition(".")[0] != package.partition(".")[0]:
                continue
            for name, each in _with_methods(reader, f"{owner}.{attribute}", member, _CALLED):
                if reader.is_class(each) and not any(each is seen for _, seen in owners):
                    owners.append((name, each))
                yield name, each

    for name in names:
        module = reader.module(name)
        yield (name if "." in name else f"{name}.{MODULE_DOCSTRING}"), module
        if module is not None:
            owners.append((name, module))
            yield from own(name, _public_members(reader, module))
            inner = sorted(reader.submodules(module))
            names += (f"{name}.{n}" for n in inner if n[0] != "_" and n not in _NOT_PUBLIC)
    for name, owner in owners:  # These come last, so that they rename nothing.
        further = sorted(reader.further_members(owner), key=lambda pair: pair[0])
        yield from own(name, (pair for pair in further if _is_public(pair[0])))


def folders_of_code(package: Path) -> list[str]:
    """Python imports a folder whether or not it has an `__init__.py`."""
    folders = (each for each in package.glob("*") if each.is_dir() and each.name.isidentifier())
    return [each.name for each in folders if any(each.rglob("*.py"))]


def _is_public(name: str) -> bool:
    return name[0] != "_" or (name.startswith("__") and name.endswith("__"))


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
