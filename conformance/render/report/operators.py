"""What a Markdown, reStructuredText or text report says about the operators."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from conformance.render.matrix import Matrix, counted, standing_of
from conformance.render.operators import KEY, SIGNS, Grid, OperatorRow, grids, laws_in
from conformance.render.report.history import ending
from conformance.render.report.outline import (
    Block,
    Bullets,
    Code,
    Heading,
    Item,
    Line,
    Paragraph,
    Table,
)
from conformance.results import Result
from conformance.results.operator_changes import Change
from conformance.results.values import shortened, show_apart

_MOST_CAUSES = 4


def operators_outline(matrix: Matrix) -> Iterator[Block]:
    if not laws_in(matrix):
        return
    yield Heading(2, "Operators")
    yield Paragraph(("The cases of each law that hold. The grids number the laws alike.",))
    yield laws_table(matrix)
    for grid in grids(matrix):
        yield Heading(3, f"Operators on {grid.title}")
        yield Paragraph((f"{grid.summary} {KEY}",))
        yield grid_table(grid)
        if grid.failing:
            command = Code("conformance show operator.LAW --case CASE --repro")
            yield Paragraph(("What does not hold, by example. ", command, " prints a reproducer."))
            yield Bullets([_failures(row) for row in grid.failing])


def laws_table(matrix: Matrix) -> Table:
    rows = [
        [f"{number}. {law.name}", *(tally.holding for tally in law.tallies)]
        for number, law in enumerate(laws_in(matrix), 1)
    ]
    return Table(["Law", *matrix.titles], rows, numeric=True, divisible=True)


def grid_table(grid: Grid) -> Table:
    rows: list[list[str | Code]] = [
        [Code(row.name), *(SIGNS.get(cell, "") for cell in row.cells)] for row in grid.rows
    ]
    return Table(["Operator", *map(str, range(1, len(grid.laws) + 1))], rows, divisible=True)


def _failures(row: OperatorRow) -> Item:
    """One case for each known cause, and for each law with other failures. Those come first."""

    def kind(result: Result) -> tuple[bool, str]:
        return result.known, result.cause if result.known else result.claim

    groups = [list(own) for _, own in groupby(sorted(row.failures, key=kind), kind)]
    lines = [example(own[0], len(own) - 1) for own in groups[:_MOST_CAUSES]]
    if left := sum(map(len, groups[_MOST_CAUSES:])):
        lines.append((f"and {counted(left, 'other case')}",))
    return Item((Code(row.name),), lines)


def example(result: Result, others: int = 0) -> Line:
    cause = f": {result.cause}" if result.known and result.cause else ""
    head = (Code(result.name), f" ({standing_of(result)}{cause}) ")
    tail = f"; {others} more like it" if others else ""
    return (*head, *mismatch(result), tail)


def mismatch(result: Result) -> Line:
    if not result.mismatches:
        return "ended with ", Code(ending(result))
    first = result.mismatches[0]
    observed, expected = map(shortened, show_apart(first.observed, first.documented))
    return f"{first.label}: observed ", Code(observed), ", expected ", Code(expected)


def changes_outline(names: Mapping[Change, Sequence[str]]) -> list[Item]:
    return [
        Item((f"{change.capitalize()}, {counted(len(own), 'operator')}: ", *listed(own)))
        for change, own in names.items()
    ]


def listed(names: Sequence[str]) -> Line:
    return tuple(part for name in names for part in (", ", Code(name)))[1:]
