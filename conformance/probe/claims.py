"""Declare claims, and collect the ones that a spec file declares."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, Callable, Mapping, NamedTuple, Sequence, TypeVar

from conformance.probe.text import read_source

_PACKAGES = "<specs in "

Torch = Any
Check = TypeVar("Check", bound=Callable[..., None])


class Declaration(NamedTuple):
    id: str
    docs: str | Sequence[str]
    cases: Mapping[str, Mapping[str, Any]] | None
    given: Mapping[str, str] | None
    needs: str | None
    check: Callable[..., None]
    revision: str | None = None


def claim(
    id: str,
    *,
    docs: str | Sequence[str] = (),
    cases: Mapping[str, Mapping[str, Any]] | None = None,
    given: Mapping[str, str] | None = None,
    needs: str | None = None,
    revision: str | None = None,
) -> Callable[[Check], Check]:
    """Mark a function as the check of one behaviour, which its docstring states.

    `cases` maps a case's name to keyword arguments. `given` maps arguments to kinds of generated
    input, which makes the claim a property. `needs` names the only device where it applies.
    `revision` takes the place of the hash of its code, when stored results are compared.
    """
    if not isinstance(id, str):
        raise TypeError('claim needs an id, as in @claim("topic.name")')
    frame = sys._getframe(1)
    while frame.f_code.co_name != "<module>" and frame.f_back:  # A helper may call this for a spec.
        frame = frame.f_back
    declared = frame.f_globals.setdefault("__claims__", [])

    def declare(check: Check) -> Check:
        declared.append(Declaration(id, docs, cases, given, needs, check, revision))
        return check

    return declare


class _FreshLoader(SourceFileLoader):
    """Python's cache goes by time and size, and misses an edit of equal length in one second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(read_source(self.path), self.path, "exec", dont_inherit=True)


class _HelperFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_PACKAGES) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FreshLoader(name, spec.loader.path)
        return spec


def _package_at(folder: str) -> str:
    """A name for the folder, so that `from ._helpers import ...` works wherever it lies."""
    name = f"{_PACKAGES}{folder}>".replace(".", "_")
    if _HelperFinder not in sys.meta_path:
        sys.meta_path.insert(0, _HelperFinder)
    if name not in sys.modules:
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [folder]
    return name


def execute_spec(code: CodeType) -> list[Declaration]:
    module = ModuleType(f"<spec {code.co_filename}>".replace(".", "_"))
    module.__file__ = code.co_filename
    module.__package__ = _package_at(os.path.dirname(os.path.abspath(code.co_filename)))
    sys.modules[module.__name__] = module  # Dataclasses and pickle look a class's module up.
    exec(code, vars(module))
    return list(vars(module).get("__claims__", []))
