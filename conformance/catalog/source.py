"""Read a spec file's syntax: the labels of its observations, and what each claim consists of."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from conformance.shipped import is_shipped

OBSERVERS = ("expect", "raises", "warns")
API = ("claim", "observe", *OBSERVERS)
PACKAGE = "conformance"
_MAX_LABEL = 200
_NAMING = (ast.Import, ast.ImportFrom, ast.Assign)

Label = tuple[str, int, str]  # The observer, its line, and the code that it observes.


@dataclass
class Part:
    """A top-level statement, with what one walk over it found."""

    node: ast.stmt
    uses: set[str] = field(default_factory=set)
    observers: list[tuple[str, ast.Call, ast.AST]] = field(default_factory=list)
    """Each observer's name, its call, and the code that it observes."""
    asserts: list[int] = field(default_factory=list)
    repeated_keys: list[tuple[int, str]] = field(default_factory=list)
    """Each name that a dict has twice, such as that of a case, with its line."""
    aliases: dict[str, str] = field(default_factory=dict)
    """What each name stands for, where it names our package or one of its functions."""

    def meaning(self, node: ast.AST) -> str:
        """The name in our API that an expression stands for, however it is spelt; or else ""."""
        if type(node) is ast.Name:
            return self.aliases.get(node.id, "")
        if type(node) is ast.Attribute and self.meaning(node.value) == PACKAGE:
            return node.attr
        return ""

    @property
    def first_line(self) -> int:
        return _first_line(self.node)

    @property
    def last_line(self) -> int:
        return self.node.end_lineno or self.node.lineno

    @property
    def is_bare_claim(self) -> bool:
        call = self.node.value if isinstance(self.node, ast.Expr) else None
        return isinstance(call, ast.Call) and self.meaning(call.func) == "claim"

    @cached_property
    def defines(self) -> set[str]:
        if isinstance(self.node, ast.FunctionDef | ast.ClassDef):
            return {self.node.name}
        if isinstance(self.node, ast.Import | ast.ImportFrom):
            return {(name.asname or name.name).partition(".")[0] for name in self.node.names}
        nodes = _walk(self.node)
        stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        if isinstance(self.node, ast.If | ast.Try | ast.With | ast.For):
            named = ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom
            return stored.union(*(Part(n).defines for n in nodes if isinstance(n, named)))
        # A statement such as TABLE.update(...) is part of the definition of what it names.
        return stored if isinstance(self.node, ast.Assign | ast.AnnAssign) and stored else self.uses


class SpecFile:
    def __init__(self, path: Path, name: str, text: str) -> None:
        self.path = path
        self.name = name
        self.is_shipped = is_shipped(path)
        self.lines = text.split("\n")
        self._labels: dict[tuple[str, int], str] = {}

    @cached_property
    def parts(self) -> list[Part]:
        statements = ast.parse("\n".join(self.lines), str(self.path)).body
        aliases = {name: name for name in API}
        for statement in statements:
            _note_aliases(Part(statement, aliases=aliases), statement)
        return [_survey(statement, aliases) for statement in statements]

    def every_label(self) -> list[Label]:
        calls = ((name, call) for part in self.parts for name, call, _ in part.observers)
        return [
            (name, line, self.label(name, line))
            for name, call in calls
            for line in range(call.lineno, (call.end_lineno or call.lineno) + 1)
        ]

    def recall_labels(self, labels: Iterable[Label]) -> None:
        self._labels |= {(observer, line): label for observer, line, label in labels}

    def part_at(self, line: int) -> Part:
        return next(part for part in self.parts if line <= part.last_line)

    def dependencies(self, part: Part) -> list[Part]:
        """The imports, constants and helpers that `part` needs, in the file's order."""
        needed, pending = {id(part): part}, [part]
        while pending:
            for name in pending.pop().uses:
                fresh = [each for each in self._definers.get(name, ()) if id(each) not in needed]
                needed.update((id(each), each) for each in fresh)
                pending += fresh
        del needed[id(part)]
        return sorted(needed.values(), key=lambda each: each.first_line)

    @cached_property
    def _definers(self) -> dict[str, list[Part]]:
        definers: dict[str, list[Part]] = {}
        for part in self.parts:
            for name in part.defines:
                definers.setdefault(name, []).append(part)
        return definers

    def is_forgotten(self, part: Part) -> bool:
        """Whether it is a function with checks, which nothing decorates or calls."""
        if not (isinstance(part.node, ast.FunctionDef) and part.observers):
            return False
        return not (part.node.decorator_list or any(part.node.name in p.uses for p in self.parts))

    def text_of(self, part: Part) -> str:
        return "\n".join(self.lines[part.first_line - 1 : part.last_line])

    def label(self, observer: str, line: int | None) -> str:
        """The observed code. Old Pythons report any line of a call, so this matches by range."""
        if line is None:
            return observer
        if (observer, line) not in self._labels:
            self._labels[observer, line] = self._find_label(observer, line)
        return self._labels[observer, line]

    def _find_label(self, observer: str, line: int) -> str:
        for name, call, observed in reversed(self.part_at(line).observers):
            if name == observer and call.lineno <= line <= (call.end_lineno or line):
                return self._one_line(observed)
        return self.statement_at(line)

    def statement_at(self, line: int) -> str:
        nodes = ast.walk(self.part_at(line).node)
        statements = [node for node in nodes if isinstance(node, ast.stmt)]
        around = [s for s in statements if _first_line(s) <= line <= (s.end_lineno or line)]
        return self._one_line(around[-1]) if around else self.lines[line - 1].strip()

    def _one_line(self, node: ast.AST) -> str:
        if isinstance(node, ast.expr | ast.stmt) and node.lineno == node.end_lineno:
            line = self.lines[node.lineno - 1].encode()
            return line[node.col_offset : node.end_col_offset].decode()[:_MAX_LABEL]
        return ast.unparse(node).partition("\n")[0][:_MAX_LABEL]


def _first_line(statement: ast.stmt) -> int:
    return int(min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])]))


def _walk(root: ast.AST) -> list[ast.AST]:
    """As ast.walk, in a third of its time: every command walks all the specs."""
    nodes = [root]
    for node in nodes:
        if type(node) not in (ast.Name, ast.Constant):
            for value in vars(node).values():
                if type(value) is list:
                    nodes += (each for each in value if isinstance(each, ast.AST))
                elif isinstance(value, ast.AST):
                    nodes.append(value)
    return nodes


def _survey(statement: ast.stmt, aliases: dict[str, str]) -> Part:
    part = Part(statement, aliases=dict(aliases))
    nodes = _walk(statement)
    for node in nodes:
        if type(node) in _NAMING:
            _note_aliases(part, node)
    for node in nodes:
        if type(node) is ast.Name:
            part.uses.add(node.id)
        elif type(node) is ast.Call and part.meaning(node.func) == "expect":
            arguments = [*node.args, *(k.value for k in node.keywords if k.arg == "observed")]
            part.observers.append(("expect", node, arguments[0] if arguments else node))
        elif type(node) is ast.Call and part.meaning(node.func) == "observe":
            part.uses.add("observe")
        elif type(node) is ast.With:
            calls = [i.context_expr for i in node.items if isinstance(i.context_expr, ast.Call)]
            named = ((part.meaning(call.func), call) for call in calls)
            part.observers += [(n, call, node.body[-1]) for n, call in named if n in OBSERVERS]
        elif type(node) is ast.Assert:
            part.asserts.append(node.lineno)
        elif type(node) is ast.Dict:
            part.repeated_keys += _repeated_keys(node)
    return part


def _repeated_keys(table: ast.Dict) -> Iterator[tuple[int, str]]:
    seen = set()
    for key in table.keys:
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            if key.value in seen:
                yield key.lineno, key.value
            seen.add(key.value)


def _note_aliases(part: Part, node: ast.AST) -> None:
    if type(node) is ast.Import:
        ours = (each for each in node.names if each.name == PACKAGE)
        part.aliases.update((each.asname or PACKAGE, PACKAGE) for each in ours)
    elif type(node) is ast.ImportFrom and node.module == PACKAGE:
        part.aliases.update((each.asname or each.name, each.name) for each in node.names)
    elif type(node) is ast.Assign and (meant := part.meaning(node.value)):
        part.aliases.update((each.id, meant) for each in node.targets if type(each) is ast.Name)
