"""The terminal's tables of a run: of behaviours, by topic, and of every case."""

from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from conformance.render.behaviours import Agreement, BehaviourTable, Cell
from conformance.render.layout import GAP, aligned, column_groups
from conformance.render.matrix import STANDINGS, TOTAL, Matrix, Tally, TopicRow, standing_of
from conformance.render.terminal import one_line
from conformance.render.verdicts import STYLES, print_indented
from conformance.results import Result, Verdict, case_name

_MOST_TOPICS = 20
_MARKED = {Agreement.AGREED: "", Agreement.DIFFERS: "bold red", Agreement.UNDECIDED: "yellow"}


def print_behaviours(console: Console, tables: Sequence[BehaviourTable]) -> None:
    for table in tables:
        console.print(one_line(table.grid.title), style="bold")
        drawn = Table.grid(padding=(0, GAP, 0, 0))
        headings = [Text(one_line(each), "cyan") for each in (table.grid.corner, *table.columns)]
        for _ in headings:
            drawn.add_column(overflow="fold")
        drawn.add_row(*headings)
        for label, cells in table.rows.items():
            drawn.add_row(Text(one_line(label), "cyan"), *map(_behaviour, cells))
        for parts in console.render_lines(Padding(drawn, (0, 0, 0, GAP), expand=False), pad=False):
            line = Text.assemble(*((part.text, part.style or "") for part in parts))
            line.rstrip()
            console.print(line, soft_wrap=True)
        print_indented(console, f"({table.summary})")
        console.print()


def _behaviour(cell: Cell | None) -> Text:
    return Text("\n".join(map(one_line, cell.lines)), _MARKED[cell.agreement]) if cell else Text()


def print_topics(console: Console, matrix: Matrix, every_topic: bool) -> None:
    """A column for each standing that a target has. Targets that do not fit get another table."""
    is_short = len(matrix.topics) <= _MOST_TOPICS
    topics = [each for each in matrix.topics if every_topic or is_short or _fails(each)]
    if not topics:
        return
    rows = [
        *((topic.name, topic.tallies) for topic in topics),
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


def _fails(topic: TopicRow) -> bool:
    return any(each.counts[Verdict.REFUTED] or each.counts[Verdict.ERROR] for each in topic.tallies)


def _counts(tallies: Sequence[Tally]) -> list[Text]:
    shown = [name for name in STANDINGS if name == Verdict.HOLDS or tallies[-1].counts[name]]
    rows = ([_count(tally.counts[name], STYLES[name]) for name in shown] for tally in tallies)
    return aligned([shown, *rows], right=range(len(shown)), gap=1)


def _count(number: int, style: str) -> Text:
    return Text(str(number), style if number else "dim")


def print_cases(console: Console, matrix: Matrix) -> None:
    """Every case but those of the operators, which have a grid of their own."""
    width = max(map(len, STANDINGS))
    console.print(one_line("verdicts on " + ", then ".join(matrix.titles)), style="bold")
    for claim in (each for each in matrix.claims if not each.is_law):
        for case in claim.cases:
            verdicts = [_verdict_text(result, width) for result in case.results]
            name = Text(one_line(case_name(claim.id, case.name)))
            console.print(Text(" ").join([*verdicts, name]), soft_wrap=True)
    console.print()


def _verdict_text(result: Result | None, width: int) -> Text:
    return Text(standing_of(result).ljust(width), STYLES[standing_of(result)])
