"""Read the claims of other spec files as behaviours that can run inside a feature."""

from __future__ import annotations

import ast
import hashlib
import re
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping, NamedTuple

from conformance.probe.claims import Declaration, execute_spec

from ._rewriting import Rewriter, called, is_pass

SPECS = Path(__file__).resolve().parent.parent
MOST_CASES = 2  # Of one claim. They are spread over its table.


class SpecFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = path.read_text(encoding="utf-8")
        self.lines = text.split("\n")
        self.declarations = execute_spec(compile(text, str(path), "exec", dont_inherit=True))
        self.statements = ast.parse(text).body
        starts = [_first_line(each) - 1 for each in self.statements]
        spans = zip(self.statements, starts, [*starts[1:], len(self.lines)])
        self.texts = {each: "\n".join(self.lines[start:end]).strip() for each, start, end in spans}
        self._definers = {name: each for each in self.statements for name in _defined(each)}
        self._words = {each: _words(each) for each in self.statements}

    def needed_by(self, name: str) -> list[ast.stmt]:
        """The function of this name, and all that it uses, in the file's order."""
        needed = [self._definers[name]]
        for statement in needed:
            used = {self._definers.get(word) for word in self._words[statement]}
            needed += [each for each in used if each and each not in needed]
        return sorted(needed, key=_first_line)

    def source_of(self, declaration: Declaration) -> Source:
        name = declaration.check.__name__
        needed = self.needed_by(name)
        words = {word for each in needed for word in self._words[each]}
        text = "\n".join(self.texts[each] for each in needed)
        function: Any = self._definers[name]
        digest = hashlib.sha256(text.encode()).hexdigest()[:12]
        return Source(self, declaration, Rewriter(function), " ".join(sorted(words)), digest)


class Source(NamedTuple):
    file: SpecFile
    declaration: Declaration
    rewritten: Rewriter
    words: str
    """The names and strings in its code, from which the exceptions tell what it is about."""
    digest: str


class Behaviour(NamedTuple):
    """One case of a claim."""

    name: str
    subject: str
    source: Source
    arguments: Mapping[str, Any]

    def __repr__(self) -> str:
        """A case's hash is made from this."""
        return f"{self.name} {self.source.digest}"

    def __deepcopy__(self, memo: Any) -> Behaviour:
        """The worker copies each case's arguments, and this one holds a whole file's syntax."""
        return self


def behaviours_in(subject: str, paths: Iterable[Path]) -> Iterator[Behaviour]:
    for file in map(SpecFile, paths):
        for declaration in file.declarations:
            if declaration.needs is None:
                source = file.source_of(declaration)
                cases = list((declaration.cases or {"": {}}).items())
                for case, arguments in cases[:: -(-len(cases) // MOST_CASES)]:
                    name = f"{declaration.id}:{case}" if case else declaration.id
                    yield Behaviour(name, subject, source, arguments)


def _first_line(statement: ast.stmt) -> int:
    return min(each.lineno for each in [statement, *getattr(statement, "decorator_list", [])])


def _defined(statement: ast.stmt) -> list[str]:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return [statement.name]
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [(each.asname or each.name).partition(".")[0] for each in statement.names]
    names = (each for each in ast.walk(statement) if isinstance(each, ast.Name))
    return [each.id for each in names if isinstance(each.ctx, ast.Store)]


def _words(statement: ast.stmt) -> set[str]:
    """Docstrings, imports, and a claim's id and documents say nothing about what the code does."""
    words: set[str] = set()
    pending: list[ast.AST] = [statement]
    for node in pending:
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "claim":
            pending += [each.value for each in node.keywords if each.arg == "cases"]
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            continue
        elif not isinstance(node, ast.Expr) or isinstance(node.value, (ast.Call, ast.Attribute)):
            words.update(_own_words(node))
            pending += ast.iter_child_nodes(node)
    return words


def _own_words(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Attribute) and node.attr == "requires_grad":
        yield "requires_grad_" if isinstance(node.ctx, ast.Store) else "reads_requires_grad"
    elif is_pass(node) and called(node) == "grad":
        yield "autograd_grad"  # To tell it from the field.
    elif not (isinstance(node, ast.FunctionDef) and node.col_offset == 0):  # A claim's is prose.
        for value in vars(node).values():
            if isinstance(value, str):
                yield from re.findall(r"\w+", value)
