"""The terminal's tables of a run: by topic, and of every case."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from conformance.render.layout import aligned, column_groups
from conformance.render.matrix import (
    KNOWN,
    STANDINGS,
    TOTAL,
    ClaimRow,
    Matrix,
    Tally,
    TopicRow,
    standing_of,
    summed,
)
from conformance.render.terminal import one_line
from conformance.render.verdicts import STYLES, print_rows
from conformance.results import Result, Verdict, case_name

_HEADINGS = {str(Verdict.UNSUPPORTED): "unsup.", str(Verdict.SKIPPED): "skip."}
_MOST_TOPICS = 20
_FAILING_TOPICS = 7


def print_scores(console: Console, matrix: Matrix, every_topic: bool) -> None:
    """A column for each standing that a target has. Targets that do not fit get another table."""
    folded = [] if every_topic else _uneventful(matrix.topics)
    rows = [(topic.name, topic.tallies) for topic in matrix.topics if topic.name not in folded]
    if folded:
        others = (topic for topic in matrix.topics if topic.name in folded)
        rows.append((f"{len(folded)} other topics", summed(others, len(matrix.titles))))
    rows += [
        *(matrix.by_basis.items() if len(matrix.by_basis) > 1 else ()),
        (TOTAL, matrix.tallies),
    ]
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
    if folded:
        print_rows(console, [("others", ", ".join(folded))])
        console.print()


def _uneventful(topics: Sequence[TopicRow]) -> list[str]:
    """Those that get no row, so that a run with nothing unexpected fits on a screen."""

    def failures(topic: TopicRow, *standings: str) -> int:
        return sum(tally.counts[name] for tally in topic.tallies for name in standings)

    if len(topics) <= _MOST_TOPICS:
        return []
    quiet = [topic for topic in topics if not failures(topic, Verdict.REFUTED, Verdict.ERROR)]
    quiet.sort(key=lambda topic: -failures(topic, KNOWN))
    room = max(_FAILING_TOPICS - (len(topics) - len(quiet)), 0)
    return sorted(t.name for n, t in enumerate(quiet) if n >= room or not failures(t, KNOWN))


def _counts(tallies: Sequence[Tally]) -> list[Text]:
    shown = [name for name in STANDINGS if name == Verdict.HOLDS or tallies[-1].counts[name]]
    rows = ([_count(tally.counts[name], STYLES[name]) for name in shown] for tally in tallies)
    headings = [_HEADINGS.get(name, name) for name in shown]
    return aligned([headings, *rows], right=range(len(shown)), gap=1)


def _count(number: int, style: str) -> Text:
    return Text(str(number), style) if number else Text(".", "dim")


def print_cases(console: Console, matrix: Matrix) -> None:
    """Every case, with a truth table's cases as a grid. The operators have their own."""
    width = max(map(len, STANDINGS))
    console.print(one_line("verdicts on " + ", then ".join(matrix.titles)), style="bold")
    for claim in (each for each in matrix.claims if not each.is_law):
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
