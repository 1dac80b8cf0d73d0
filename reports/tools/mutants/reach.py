"""Find the cases that execute a mutant's lines. No other case can notice it."""

import ast
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, Self

from conformance.catalog import Case
from conformance.probe.cases import run_case
from conformance.probe.loading import import_target
from conformance.runner.suite import case_item
from reports.tools.mutants.patches import Mutant

Line = tuple[Path, int]


@dataclass(frozen=True)
class Reach:
    engine: Path
    cases: Sequence[Case]
    visitors: dict[Line, set[int]]
    """For each line of the engine, the positions of the cases that execute it."""

    @classmethod
    def traced(cls, engine: Path, cases: Sequence[Case]) -> Self:
        torch = import_target("reference", str(engine))
        visitors: dict[Line, set[int]] = defaultdict(set)
        for position, case in enumerate(cases):
            for name, number in _executed_lines(torch, str(engine), case):
                visitors[Path(name), number].add(position)
        return cls(engine, cases, dict(visitors))

    def cases_for(self, mutant: Mutant) -> list[Case]:
        path = self.engine / mutant.file
        lines = affected_lines(path.read_text(encoding="utf-8"), mutant)
        if lines is None:
            return list(self.cases)
        positions = {at for line in lines for at in self.visitors.get((path, line), ())}
        return [self.cases[at] for at in sorted(positions)]


def _executed_lines(torch: Any, folder: str, case: Case) -> set[tuple[str, int]]:
    lines = set()

    def trace(frame: FrameType, event: str, argument: object) -> Any:
        if not frame.f_code.co_filename.startswith(folder):
            return None
        lines.add((frame.f_code.co_filename, frame.f_lineno))
        return trace

    thread = threading.Thread(target=run_case, args=(torch, case_item(*case)))
    threading.settrace(trace)
    try:
        thread.start()
        thread.join()
    finally:
        threading.settrace(None)
    return lines


def affected_lines(source: str, mutant: Mutant) -> set[int] | None:
    """The statements that the mutant edits, or None if it changes what runs on import."""
    tree = ast.parse(source)
    if _outline(tree) != _outline(ast.parse(mutant.apply(source))):
        return None
    spans = [_span(node) for node in _runnable(tree)]
    return {
        line
        for edited in _edited_lines(source, mutant)
        for line in min((span for span in spans if edited in span), key=len, default=range(0))
    }


def _runnable(tree: ast.Module) -> Iterator[ast.stmt | ast.Lambda]:
    """The statements, and the lambdas in the module's tables, which run long after the table."""
    yield from (node for node in ast.walk(tree) if isinstance(node, ast.stmt))
    for statement in tree.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            yield from (node for node in ast.walk(statement) if isinstance(node, ast.Lambda))


def _outline(node: object) -> object:
    """A module with its functions reduced to their names."""
    match node:
        case ast.FunctionDef():
            return node.name
        case ast.Lambda():
            return "lambda"
        case ast.AST():
            return type(node), [_outline(value) for _, value in ast.iter_fields(node)]
        case list():
            return [_outline(each) for each in node]
    return repr(node)


def _edited_lines(source: str, mutant: Mutant) -> Iterator[int]:
    for old, _ in mutant.edits:
        first = source.partition(old)[0].count("\n") + 1
        yield from range(first, first + old.count("\n") + 1)


def _span(node: ast.stmt | ast.Lambda) -> range:
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
    return range(first, (node.end_lineno or node.lineno) + 1)
