"""Find the target's docstrings, with their real signatures and their places in its source."""

from __future__ import annotations

import importlib
import inspect
import linecache
import os
import sys
from typing import Any, Iterator

from conformance.probe.loading import submodule

_MISSING = object()
# Where PyTorch writes the docstrings of what it implements in C.
_C_DOCSTRING_FILES = ("_tensor_docs.py", "_tensor.py", "tensor.py", "_torch_docs.py")


def read(torch: Any, request: dict[str, Any]) -> dict[str, Any]:
    """The docstrings of the members of `modules` and of `names`, each once, by public name."""
    public = request["public"]
    candidates = [
        (_public_name(name, public), member)
        for module in request["modules"]
        for name, member in _module_members(torch, module)
    ]
    candidates += [(_public_name(name, public), resolve(torch, name)) for name in request["names"]]
    first_names: dict[int, str] = {}
    docstrings: dict[str, dict[str, Any]] = {}
    aliases = {}
    for name, member in candidates:
        text = getattr(member, "__doc__", None)
        if not isinstance(text, str) or not _has_own_docstring(member):
            continue
        aliases[name] = first_names.setdefault(id(getattr(member, "__func__", member)), name)
        if aliases[name] not in docstrings:
            file, line = _locate(torch, member, text)
            place = {"file": file, "line": line, "parameters": _parameters(member)}
            docstrings[name] = {"name": name, "text": text, **place}
    return {"docstrings": list(docstrings.values()), "aliases": aliases}


def resolve(torch: Any, name: str) -> Any:
    """What a dotted name stands for, where `torch` is the target whatever its real name."""
    parts = name.split(".")
    found = torch if parts[0] == "torch" else _import(torch, parts[0])
    for index, part in enumerate(parts[1:], start=1):
        member = _attribute(found, part)
        if member is _MISSING:
            member = _import(torch, ".".join(parts[: index + 1]))
        if member is _MISSING:
            # torch.autograd.gradcheck is a function that hides the module of that name.
            member = _attribute(_import(torch, ".".join(parts[:index])), part)
        found = member
    return found


def _attribute(owner: Any, name: str) -> Any:
    """A target may refuse a name with any exception, as the reference does for what it lacks."""
    try:
        return getattr(owner, name)
    except Exception:
        return _MISSING


def _import(torch: Any, name: str) -> Any:
    root, _, rest = name.partition(".")
    try:
        return submodule(torch, rest) if root == "torch" else importlib.import_module(name)
    except (ImportError, NotImplementedError, TypeError, ValueError):
        return _MISSING


def _public_name(name: str, public: dict[str, str]) -> str:
    owner, _, last = name.rpartition(".")
    return public.get(name) or (f"{public[owner]}.{last}" if owner in public else name)


def _module_members(torch: Any, name: str) -> Iterator[tuple[str, Any]]:
    module = _import(torch, name)
    if module is _MISSING:
        return
    for attribute, member in list(vars(module).items()):
        is_public = not attribute.startswith("_") or attribute == "_ContextMethodMixin"
        is_defined_here = getattr(member, "__module__", None) == vars(module).get("__name__")
        # The profiler's C++ classes say that they are defined in torch.autograd.
        if is_public and is_defined_here and type(member).__name__ != "pybind11_type":
            yield f"{name}.{attribute}", member
            if inspect.isclass(member):
                yield from _class_members(f"{name}.{attribute}", member)


def _class_members(name: str, owner: type) -> Iterator[tuple[str, Any]]:
    for base in owner.__mro__:
        is_private_half = base.__name__.startswith("_") and base.__module__ == owner.__module__
        if base is owner or is_private_half:
            for attribute in vars(base):
                if not attribute.startswith("_"):
                    yield f"{name}.{attribute}", _attribute(owner, attribute)


def _has_own_docstring(member: Any) -> bool:
    """A constant answers with the docstring of its type, and a tuple's field with a stock one."""
    text = member.__doc__
    return bool(text != type(member).__doc__ and not text.startswith("Alias for field number"))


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


def _locate(torch: Any, member: Any, text: str) -> tuple[str | None, int | None]:
    """The file and line of the docstring's first line, found by its text."""
    wanted = [line.strip() for line in text.split("\n")]
    lead = next((index for index, line in enumerate(wanted) if line), 0)
    best: tuple[int, str | None, int | None] = (0, None, None)
    for file in _source_files(torch, member):
        lines = linecache.getlines(file)
        definition = _line_of_definition(lines, member)
        for start in range(max(definition - lead, 0), len(lines) - lead):
            if wanted[lead] in lines[start + lead]:
                pairs = zip(wanted, lines[start : start + len(wanted)])
                score = sum(1 for line, source in pairs if line and line in source)
                if score > best[0]:
                    best = (score, file, start + 1)
    return best[1], best[2]


def _source_files(torch: Any, member: Any) -> list[str]:
    member = inspect.unwrap(getattr(member, "fget", member))
    if inspect.isfunction(member) or inspect.ismethod(member):
        return [member.__code__.co_filename]
    module = sys.modules.get(member.__module__) if inspect.isclass(member) else member
    file = getattr(module, "__file__", None) or ""
    if file.endswith(".py"):
        return [file]
    folder = os.path.dirname(getattr(torch, "__file__", None) or "")
    return [os.path.join(folder, name) for name in _C_DOCSTRING_FILES] if folder else []


def _line_of_definition(lines: list[str], member: Any) -> int:
    """Where to start looking, since several members of one file may share a docstring."""
    if inspect.isclass(member):
        openings = (f"class {member.__name__}(", f"class {member.__name__}:")
        return next((i for i, line in enumerate(lines) if line.lstrip().startswith(openings)), 0)
    code = getattr(inspect.unwrap(getattr(member, "fget", member)), "__code__", None)
    return code.co_firstlineno - 1 if code else 0
