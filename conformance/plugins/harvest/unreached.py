"""Name the project's Functions and operators that no test called."""

import ast
import os
import re
import sys
from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Any

from conformance.plugins.harvest.watching import is_custom_function, is_custom_operator

_NOT_SOURCE = {"build", "dist", "node_modules", "site-packages", "__pycache__"}


def loaded_subjects(torch: Any) -> dict[str, str]:
    """Those that were imported, each with its file if it has one."""
    found, pending = {}, torch.autograd.Function.__subclasses__()
    while pending:
        kind = pending.pop()
        pending += kind.__subclasses__()
        if is_custom_function(kind):
            found[f"{kind.__module__}.{kind.__qualname__}"] = _file_of(kind)
    for name, each in getattr(sys.modules.get("torch._library.custom_ops"), "OPDEFS", {}).items():
        body = getattr(each, "_init_fn", None)
        if is_custom_operator(name) and body and is_custom_function(body):
            found[name] = _file_of(body)
    return found


def _file_of(definition: Any) -> str:
    return getattr(sys.modules.get(definition.__module__), "__file__", None) or ""


def unreached(root: Path, loaded: Mapping[str, str], reached: Set[str]) -> list[str]:
    """The project's are those below its root, and those of a package that its tests reach."""
    files, packages = set(_sources(root)), set(map(_package, reached))
    own = {n for n, file in loaded.items() if Path(file) in files or _package(n) in packages}
    # A module may be imported from an installed copy, and not from the file below the root.
    known = {(Path(file).name, name.rpartition(".")[2]) for name, file in loaded.items()}
    never_imported = (
        f"{name} ({path.relative_to(root).as_posix()})"
        for path in sorted(files)
        for name in _functions_in(path)
        if (path.name, name) not in known
    )
    return [*sorted(own - reached), *never_imported]


def _package(name: str) -> str:
    return re.split(r"\.|::", name)[0]


def _sources(root: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(root):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in inner
        inner[:] = [n for n in inner if not (is_environment or n[0] == "." or n in _NOT_SOURCE)]
        yield from (Path(folder, name) for name in names if name.endswith(".py"))


def _functions_in(path: Path) -> list[str]:
    try:
        source = path.read_bytes()
        nodes = ast.walk(ast.parse(source)) if b"Function" in source and b"torch" in source else ()
    except (OSError, SyntaxError, ValueError):
        return []
    return [
        node.name
        for node in nodes
        if isinstance(node, ast.ClassDef)
        and any(re.search(r"\b(Inplace)?Function$", ast.unparse(base)) for base in node.bases)
    ]
