"""Find the helper modules that a claim's code imports from beside its spec file."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from conformance import files
from conformance.catalog.source import Part, SpecFile


def is_helper_import(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.level > 0


def helper_code(file: SpecFile, part: Part) -> str:
    """What the claim's body runs. A table that only supplies its cases is left out."""
    body = (node for each in getattr(part.node, "body", ()) for node in ast.walk(each))
    uses = {node.id for node in body if isinstance(node, ast.Name)}
    needed = file.dependencies(Part(part.node, uses))
    uses.update(name for each in needed for name in each.uses)
    pending = list(_imported(file.path, (each.node for each in needed), uses))
    found: set[Path] = set()
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _read(path)[1]
    return "\n".join(_read(path)[0] for path in sorted(found))


@cache
def _read(path: Path) -> tuple[str, list[Path]]:
    text = files.read_text(path)
    return text, list(_imported(path, ast.parse(text).body))


def _imported(
    importer: Path, statements: Iterable[ast.stmt], only: set[str] | None = None
) -> Iterator[Path]:
    for node in statements:
        if isinstance(node, ast.ImportFrom) and node.level:
            module = importer.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                if only is None or (alias.asname or alias.name) in only:
                    places = (
                        module / f"{alias.name}.py",
                        Path(f"{module}.py"),
                        module / "__init__.py",
                    )
                    yield from [path for path in places if path.is_file()][:1]
