"""Sum up the cases that bring two features together, as a grid of feature by feature."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import Console

from conformance.render.compiled import DIFFERING, Survival, survival
from conformance.render.layout import aligned
from conformance.render.report.outline import Block, Heading, Paragraph, Table
from conformance.render.terminal import one_line
from conformance.results import Results, Run

TITLE = "Features together"
KEY = (
    "A column is the feature in the row of its number. A cell counts the cases that behave as they "
    "do alone. !N means that N differ, and ? that none could be compared."
)


class FeatureGrid(NamedTuple):
    target: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def feature_grids(results: Results) -> list[FeatureGrid]:
    """One for each target that ran such a case."""
    tallies = zip(results.titles, map(_tally, results.runs), strict=True)
    return [_grid(title, tally) for title, tally in tallies if tally]


def _tally(run: Run) -> dict[tuple[str, str], Counter[Survival]]:
    controls = {each.key: each for each in run.results if each.role.is_control}
    tally: dict[tuple[str, str], Counter[Survival]] = defaultdict(Counter)
    for each in run.results:
        if each.role.beside and each.role.control:
            outcome = survival(controls.get((each.claim, each.role.control)), each)
            tally[each.role.beside, each.role.setting][outcome] += 1
    return tally


def _grid(target: str, tally: dict[tuple[str, str], Counter[Survival]]) -> FeatureGrid:
    features = sorted({setting for _, setting in tally})
    labels = {name: f"{number} {name}" for number, name in enumerate(features, 1)}
    labels |= {name: name for name in sorted({beside for beside, _ in tally} - {*features})}

    def cell(row: str, column: str) -> str:
        either_order = (tally.get(key, Counter()) for key in {(row, column), (column, row)})
        counts = sum(either_order, Counter[Survival]())
        if differing := sum(counts[each] for each in DIFFERING):
            return f"!{differing}"
        return str(counts[Survival.SAME] or "?") if counts else ""

    rows = [[label, *(cell(row, each) for each in features)] for row, label in labels.items()]
    headings = ["", *(str(number) for number in range(1, len(features) + 1))]
    return FeatureGrid(target, headings, rows)


def print_feature_grids(console: Console, results: Results) -> None:
    for grid in feature_grids(results):
        console.print(one_line(f"{TITLE}, on {grid.target}"), style="bold")
        rows = [[one_line(each) for each in row] for row in (grid.headings, *grid.rows)]
        for line in aligned(rows, right=range(1, len(grid.headings)), gap=1):
            console.print(line, soft_wrap=True)
        console.print(KEY, end="\n\n")


def together_section(results: Results) -> Iterator[Block]:
    for grid in feature_grids(results):
        yield Heading(2, f"{TITLE}, on {grid.target}")
        yield Paragraph((KEY,))
        yield Table(["Feature", *grid.headings[1:]], grid.rows, numeric=True, divisible=True)
