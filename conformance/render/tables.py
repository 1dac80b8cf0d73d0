"""The terminal's tables of a run: by topic, of every case, and of known faults."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from conformance.render.layout import aligned, column_groups
from conformance.render.matrix import STANDINGS, TOTAL, ClaimRow, Matrix, Tally, standing_of
from conformance.render.terminal import one_line
from conformance.render.verdicts import STYLES
from conformance.results import Result, Verdict, case_name
from conformance.results.values import show_apart

_HEADINGS = {str(Verdict.UNSUPPORTED): "unsup.", str(Verdict.SKIPPED): "skip."}
_NARROWEST_VALUE = 12


def print_scores(console: Console, matrix: Matrix) -> None:
    """A column for each standing that a target has. Targets that do not fit get another table."""
    rows = [*((topic.name, topic.tallies) for topic in matrix.topics), (TOTAL, matrix.tallies)]
    labels = [[one_line(name), str(tallies[0].counts.total())] for name, tallies in rows]
    blocks = [[Text(), *aligned([["topic", "cases"], *labels], right=[1], gap=1)]]
    for column, title in enumerate(matrix.titles):
        blocks.append([Text(one_line(title)), *_counts([tallies[column] for _, tallies in rows])])
    widths = [max(line.cell_len for line in block) for block in blocks]
    for group in column_groups(widths, console.width):
        lines = aligned(list(zip(*(blocks[n] for n in group), strict=True)))
        for line in (*lines[:2], lines[-1]):
            line.stylize("bold")
        console.print(Text("\n").join(lines), end="\n\n", soft_wrap=True)


def _counts(tallies: Sequence[Tally]) -> list[Text]:
    shown = [name for name in STANDINGS if name == Verdict.HOLDS or tallies[-1].counts[name]]
    rows = ([_count(tally.counts[name], STYLES[name]) for name in shown] for tally in tallies)
    headings = [_HEADINGS.get(name, name) for name in shown]
    return aligned([headings, *rows], right=range(len(shown)), gap=1)


def _count(number: int, style: str) -> Text:
    return Text(str(number), style) if number else Text(".", "dim")


def print_known(console: Console, title: str, known: Sequence[Result]) -> None:
    """One line a claim, with its first mismatch."""
    firsts = {result.claim: result for result in reversed(known)}
    rows = [[f"known on {title}", "expected", "observed"]]
    rows += [[claim, *_values(firsts[claim])] for claim in sorted(firsts)]
    room = max((console.width - max(len(row[0]) for row in rows)) // 2 - 2, _NARROWEST_VALUE)
    cells = [[Text(one_line(text)) for text in row] for row in rows]
    for cell in (cell for row in cells for cell in row[1:]):
        cell.truncate(room, overflow="ellipsis")
    console.print(Text("\n").join(aligned(cells)), end="\n\n", soft_wrap=True)


def _values(result: Result) -> list[str]:
    if not result.mismatches:
        return ["no crash", result.reason.removeprefix("crashed with ")]
    first = result.mismatches[0]
    return [text.removeprefix("raises ") for text in show_apart(first.documented, first.observed)]


def print_cases(console: Console, matrix: Matrix) -> None:
    """Every case, with a truth table's cases as a grid."""
    width = max(map(len, STANDINGS))
    console.print(one_line("verdicts on " + ", then ".join(matrix.titles)), style="bold")
    for claim in matrix.claims:
        if len(claim.cases) > 1 and all("/" in case.name for case in claim.cases):
            console.print(Padding(_grid(claim), (1, 0), expand=False))
            continue
        for case in claim.cases:
            verdicts = [_verdict_text(result, width) for result in case.results]
            name = Text(one_line(case_name(claim.id, case.name)))
            console.print(Text(" ").join([*verdicts, name]), soft_wrap=True)
    console.print()


def _grid(claim: ClaimRow) -> Table:
    cells = {tuple(case.name.rsplit("/", 1)): case.results for case in claim.cases}
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in (claim.id, *columns):
        table.add_column(Text(one_line(heading)), overflow="fold")
    for row in rows:
        found = (cells.get((row, column), ()) for column in columns)
        table.add_row(one_line(row), *map(_cell_text, found))
    return table


def _cell_text(results: Sequence[Result | None]) -> Text:
    verdicts = [_verdict_text(result) for result in results]
    return verdicts[0] if len({v.plain for v in verdicts}) == 1 else Text(", ").join(verdicts)


def _verdict_text(result: Result | None, width: int = 0) -> Text:
    return Text(standing_of(result).ljust(width), STYLES[standing_of(result)])
