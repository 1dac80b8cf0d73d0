"""Arrange the results of the operators suite as a grid of operator by law, and print it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.text import Text

from conformance.render.matrix import FAILURES, KNOWN, ClaimRow, Matrix, counted, standing_of
from conformance.render.terminal import one_line
from conformance.render.verdicts import STYLES, print_line
from conformance.results import Result, Verdict

PARTLY = "partly supported"
# A cell shows the first of these that its cases have.
SIGNS = {
    str(Verdict.REFUTED): "X",
    str(Verdict.ERROR): "E",
    KNOWN: "K",
    PARTLY: "~",
    str(Verdict.HOLDS): "+",
    str(Verdict.UNSUPPORTED): "u",
    str(Verdict.SKIPPED): "?",
}
KEY = (
    "X: a case is refuted. E: one ends in an error. K: one fails as a known fault says. "
    "+: some hold, and none fails or is unsupported. ~: some hold, and others are unsupported. "
    "u: unsupported. ?: undecided. Blank: the law has no case here."
)
_DECIDED = (*FAILURES, PARTLY, Verdict.HOLDS)
_MOST_GRIDS = 3
_FEW_ROWS = 20


@dataclass(frozen=True)
class OperatorRow:
    name: str
    cells: Sequence[str]
    """A standing for each law, or nothing."""
    failures: Sequence[Result]


@dataclass(frozen=True)
class Grid:
    title: str
    laws: Sequence[ClaimRow]
    rows: Sequence[OperatorRow]

    @property
    def failing(self) -> list[OperatorRow]:
        return [row for row in self.rows if row.failures]

    @property
    def summary(self) -> str:
        decided = sum(any(c in _DECIDED for c in row.cells) for row in self.rows)
        return (
            f"On {self.title}, {decided:,} of {counted(len(self.rows), 'operator')} could be "
            f"checked, and {len(self.failing):,} failed a case."
        )


def laws_in(matrix: Matrix) -> list[ClaimRow]:
    return [claim for claim in matrix.claims if claim.is_law]


def cell_standing(standings: set[str]) -> str:
    """A release in which a faulty call begins to raise must not seem to have mended it."""
    if {Verdict.HOLDS, Verdict.UNSUPPORTED} <= standings:
        standings = {*standings, PARTLY}
    return next((each for each in SIGNS if each in standings), "")


def grids(matrix: Matrix) -> list[Grid]:
    """One for each target that ran the suite. Many targets share one, which shows the worst."""
    laws = laws_in(matrix)
    cases = [case for law in laws for case in law.cases]
    ran = [n for n in range(len(matrix.titles)) if any(case.results[n] for case in cases)]
    if len(ran) > _MOST_GRIDS:
        return [_grid(f"any of {len(ran)} targets", laws, ran)]
    return [_grid(matrix.titles[column], laws, [column]) for column in ran]


def _grid(title: str, laws: Sequence[ClaimRow], columns: Sequence[int]) -> Grid:
    standings: dict[str, list[set[str]]] = {}
    failures: dict[str, dict[tuple[str, str], Result]] = {}
    for place, law in enumerate(laws):
        for case in law.cases:
            name = case.any_result.role.subject
            for result in filter(None, (case.results[column] for column in columns)):
                if name not in standings:
                    standings[name], failures[name] = [set() for _ in laws], {}
                standings[name][place].add(standing_of(result))
                if result.failed:
                    failures[name][result.key] = result
    rows = [
        OperatorRow(
            name,
            list(map(cell_standing, standings[name])),
            list(failures[name].values()),
        )
        for name in sorted(standings, key=str.lower)
    ]
    return Grid(title, laws, rows)


def print_grids(console: Console, matrix: Matrix, verbose: bool) -> None:
    """The operators that break a law, or all of them if they are few or asked for."""
    for grid in grids(matrix):
        print_line(console, grid.summary)
        if rows := grid.rows if verbose or len(grid.rows) <= _FEW_ROWS else grid.failing:
            console.print(Text("\n").join(grid_lines(grid.laws, rows)), soft_wrap=True)
            print_line(console, KEY)
        console.print()


def grid_lines(laws: Sequence[ClaimRow], rows: Sequence[OperatorRow]) -> Iterator[Text]:
    """Each law's name stands above its column, at the end of a line that leads down to it."""
    names = [one_line(row.name) for row in rows]
    width = max(map(len, names)) + 2
    for place, law in enumerate(laws):
        yield Text(" " * width + "| " * place, "dim") + Text(one_line(law.name), "not dim")
    for name, row in zip(names, rows, strict=True):
        signs = (Text(SIGNS.get(cell, " "), STYLES.get(cell, "")) for cell in row.cells)
        line = Text(name.ljust(width)) + Text(" ").join(signs)
        line.rstrip()
        yield line
