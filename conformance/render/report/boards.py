"""The page's grids of subject by law, with a line for each group of targets that stand alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from conformance.render.matrix import FAILURES, CaseRow, ClaimRow, Matrix, standing_of
from conformance.render.operators import PARTLY, cell_standing, laws_in
from conformance.render.report.outcomes import signature_of
from conformance.results import HARVEST, Result, Role, Verdict


@dataclass(frozen=True)
class Cell:
    standing: str = ""
    example: Result | None = None
    """A case that shows why it does not simply hold."""


@dataclass(frozen=True)
class Line:
    columns: list[int]
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Subject:
    name: str
    by_run: Sequence[Sequence[Cell]]

    @cached_property
    def lines(self) -> list[Line]:
        found: dict[object, Line] = {}
        for column, cells in enumerate(self.by_run):
            if any(cell.standing for cell in cells):
                key = tuple((cell.standing, cell.example and cell.example.case) for cell in cells)
                found.setdefault(key, Line([], cells)).columns.append(column)
        return list(found.values())

    @property
    def signatures(self) -> set[str]:
        """Of what the cells show, so that a row which is said to differ is seen to."""
        return {
            signature_of([cell.standing or None for cell in law], str.__ne__, FAILURES.__contains__)
            for law in zip(*self.by_run, strict=True)
        }

    def fails_in(self, column: int) -> bool:
        return any(cell.standing in FAILURES for cell in self.by_run[column])


@dataclass(frozen=True)
class Board:
    """The laws of one suite."""

    role: Role
    laws: Sequence[ClaimRow]
    subjects: Sequence[Subject]

    @property
    def is_harvest(self) -> bool:
        return self.role.suite == HARVEST

    @property
    def heading(self) -> str:
        if self.is_harvest:
            return "Your Functions and operators"
        return f"Operators under {self.role.setting}" if self.role.setting else "Operators"

    @property
    def examples(self) -> Iterable[Result]:
        lines = (line for subject in self.subjects for line in subject.lines)
        return (cell.example for line in lines for cell in line.cells if cell.example)

    def counts(self, column: int) -> tuple[int, int]:
        """How many subjects that run tried, and how many of them failed a case."""
        tried = [each for each in self.subjects if any(c.standing for c in each.by_run[column])]
        return len(tried), sum(each.fails_in(column) for each in tried)


def boards(matrix: Matrix) -> list[Board]:
    """The user's own comes first, and eager before compiled."""
    suites: dict[str, list[ClaimRow]] = {}
    for law in laws_in(matrix):
        suites.setdefault(law.cases[0].any_result.role.suite, []).append(law)
    found = [_board(laws, len(matrix.titles)) for laws in suites.values()]
    return sorted(found, key=lambda board: (not board.is_harvest, board.role.setting))


def _board(laws: Sequence[ClaimRow], width: int) -> Board:
    cases: dict[str, dict[str, list[CaseRow]]] = {}
    for law in laws:
        for case in law.cases:
            cases.setdefault(case.any_result.role.subject, {}).setdefault(law.id, []).append(case)
    subjects = [
        Subject(name, [[_cell(own.get(law.id, ()), n) for law in laws] for n in range(width)])
        for name, own in sorted(cases.items(), key=lambda pair: pair[0].lower())
    ]
    return Board(laws[0].cases[0].any_result.role, laws, subjects)


def _cell(cases: Iterable[CaseRow], column: int) -> Cell:
    results = [result for case in cases if (result := case.results[column])]
    standing = cell_standing({standing_of(each) for each in results})
    if standing not in (*FAILURES, PARTLY):
        return Cell(standing)
    wanted = Verdict.UNSUPPORTED if standing == PARTLY else standing
    alike = (each for each in results if standing_of(each) == wanted)
    return Cell(standing, max(alike, key=lambda each: bool(each.reproducer)))
