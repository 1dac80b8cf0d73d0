"""The worker's job of reading live docstrings, with their real signatures and their places."""

from __future__ import annotations

import importlib
import inspect
import linecache
import os
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any, Iterator

from conformance.probe import failures
from conformance.probe.docstrings import Group, Reader, collect, folders_of_code, mentions
from conformance.probe.loading import submodule


def read(torch: Any, request: dict[str, Any]) -> dict[str, Any]:
    reader = LiveReader(torch)
    groups = [Group(*each) for each in request["groups"]]
    if request["from_working_folder"]:
        sys.path.append(os.getcwd())
    found, aliases = collect(reader, groups, request["public"])
    pattern = re.compile(request["unless_whole"], re.IGNORECASE)

    def described(name: str, member: Any, text: str) -> dict[str, Any]:
        place = _place(member, text) if request["locate"] else {}
        return {"name": name, "text": text, "parameters": _parameters(member), **place}

    docstrings = [
        {
            **described(name, member, text),
            "whole": whole,
            "others": [described(name, *each) for each in others],
        }
        for name, (member, text, whole, others) in found.items()
        if whole or mentions(text, pattern, request["stems"])
    ]
    return {
        "docstrings": docstrings,
        "aliases": aliases,
        "failed_imports": reader.failed_imports,
        "torch_file": _attribute(sys.modules.get("torch"), "__file__"),
    }


def signatures(torch: Any, names: list[str]) -> dict[str, Any]:
    """The parameters, if any, of those of the names that the target has."""
    members = {name: LiveReader(torch).resolve(name) for name in names}
    return {name: _parameters(each) for name, each in members.items() if each is not None}


class LiveReader(Reader):
    """`torch` stands for the target, whatever its real name."""

    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self.failed_imports: dict[str, str] = {}

    def resolve(self, name: str) -> Any:
        parts = name.split(".")
        found = self.module(parts[0])
        for index, part in enumerate(parts[1:], start=1):
            member = _attribute(found, part)
            if member is None:
                member = self.module(".".join(parts[: index + 1]))
            if member is None:
                # torch.autograd.gradcheck is a function that hides the module of that name.
                member = _attribute(self.module(".".join(parts[:index])), part)
            found = member
        return found

    def module(self, name: str) -> Any:
        root, _, rest = name.partition(".")
        try:
            return (
                submodule(self._torch, rest) if root == "torch" else importlib.import_module(name)
            )
        except (Exception, SystemExit) as error:
            is_absent = isinstance(error, ImportError) and f"{name}.".startswith(f"{error.name}.")
            if (
                root != "torch"
                and not is_absent
                and not any(f"{name}.".startswith(f"{each}.") for each in self.failed_imports)
            ):
                self.failed_imports[name] = f"{type(error).__name__}: {failures.message_of(error)}"
            return None

    def submodules(self, module: Any) -> list[str]:
        folders = list(vars(module).get("__path__", []))
        bare = [name for each in folders for name in folders_of_code(Path(each))]
        return list({*bare, *(each.name for each in pkgutil.iter_modules(folders))})

    def members(self, owner: Any) -> Iterator[tuple[str, Any]]:
        if inspect.isclass(owner):
            names = [name for base in _with_private_bases(owner) for name in vars(base)]
        else:  # An adapter may forward its names, and a package may import them late.
            names = [*vars(owner), *(_attribute(owner, "__all__") or ())]
        for name in dict.fromkeys(names):
            member = _attribute(owner, name)
            # The profiler's C++ classes say that they are defined in torch.autograd.
            if not inspect.ismodule(member) and type(member).__name__ != "pybind11_type":
                yield name, member

    def further_members(self, owner: Any) -> Iterator[tuple[str, Any]]:
        for base in owner.__mro__ if inspect.isclass(owner) else ():
            for name in vars(base):
                member = _attribute(owner, name)
                if inspect.isroutine(member) or isinstance(member, property):
                    yield name, member

    def is_class(self, member: Any) -> bool:
        return inspect.isclass(member)

    def home(self, member: Any) -> str:
        member = member.fget if isinstance(member, property) else member
        return str(_attribute(member, "__name__" if inspect.ismodule(member) else "__module__"))

    def identity(self, member: Any) -> int:
        return id(member.__func__ if inspect.ismethod(member) else member)

    def text(self, member: Any) -> str | None:
        """A constant has the docstring of its type, and a tuple's field a stock one."""
        text = _attribute(member, "__doc__")
        if not isinstance(text, str) or text == type(member).__doc__:
            return None
        is_generated = inspect.isclass(member) and _is_generated(member, text)
        is_stock = text.startswith(("Alias for field number", "Initialize self.  See help"))
        return None if is_generated or is_stock else text


def _attribute(owner: Any, name: str) -> Any:
    """A target may refuse a name with any exception, as the reference does for what it lacks."""
    try:
        return None if owner is None else getattr(owner, name)
    except Exception:
        return None


def _is_generated(owner: type, text: str) -> bool:
    """Dataclasses and named tuples that have no docstring are given their signature as one."""
    has_fields = hasattr(owner, "__dataclass_fields__") or hasattr(owner, "_fields")
    return has_fields and text.startswith(f"{owner.__name__}(") and "\n" not in text


def _with_private_bases(owner: type) -> Iterator[type]:
    for base in owner.__mro__:
        is_private = base.__name__.startswith("_") or base.__module__ == "torch._C"
        if base is owner or (is_private and base.__module__ in (owner.__module__, "torch._C")):
            yield base


def _parameters(member: Any) -> dict[str, str | None] | None:
    try:
        # The metaclass or __new__ of a class often takes anything; __init__ says what is meant.
        own_init = inspect.isclass(member) and inspect.isfunction(member.__init__)
        signature = inspect.signature(member.__init__ if own_init else member)
    except (TypeError, ValueError):
        return None
    stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}
    return {
        stars.get(each.kind.name, "") + each.name: (
            None if each.default is each.empty else repr(each.default)
        )
        for each in signature.parameters.values()
    }


def _place(member: Any, text: str) -> dict[str, Any]:
    """The file and line of the docstring's first line, found by its text."""
    member = inspect.unwrap(_attribute(member, "fget") or member)
    code = _attribute(member, "__code__")
    module = sys.modules.get(member.__module__) if inspect.isclass(member) else member
    file = code.co_filename if code else _attribute(module, "__file__")
    lines = linecache.getlines(file) if isinstance(file, str) else []
    wanted = [line.strip() for line in text.split("\n")]
    lead = next((index for index, line in enumerate(wanted) if line), 0)
    # Several members of one file may share a docstring, so the search starts at the definition.
    start = code.co_firstlineno - 1 if code else _line_of_class(lines, member)
    for index in range(start, len(lines)):
        if wanted[lead] in lines[index]:
            return {"file": file, "line": index + 1 - lead}
    return {}


def _line_of_class(lines: list[str], member: Any) -> int:
    name = _attribute(member, "__name__")
    openings = (f"class {name}(", f"class {name}:")
    return next((i for i, line in enumerate(lines) if line.lstrip().startswith(openings)), 0)
