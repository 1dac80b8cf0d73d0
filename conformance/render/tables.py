"""The terminal's tables of a run: by topic, of every case, and of known faults."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from conformance.render.matrix import STANDINGS, TOTAL, ClaimRow, Matrix, Tally, standing_of
from conformance.render.terminal import one_line
from conformance.render.verdicts import STYLES
from conformance.results import Result, Verdict, case_name
from conformance.results.values import show_apart

_HEADINGS = {str(Verdict.UNSUPPORTED): "unsup.", str(Verdict.SKIPPED): "skip."}
_GAP = "  "
_NARROWEST_VALUE = 12


@dataclass(frozen=True)
class _Block:
    """Some columns of the table by topic, as lines of equal width."""

    lines: list[Text]

    @property
    def width(self) -> int:
        return self.lines[0].cell_len


def _block(lines: Sequence[Text]) -> _Block:
    width = max(line.cell_len for line in lines)
    return _Block([line + " " * (width - line.cell_len) for line in lines])


def print_scores(console: Console, matrix: Matrix) -> None:
    """A column for each standing that a target has. Targets that do not fit get another table."""
    names = [*(one_line(topic.name) for topic in matrix.topics), TOTAL]
    rows = [*(topic.tallies for topic in matrix.topics), matrix.tallies]
    width = max(map(cell_len, names))
    cases = ["cases", *(str(row[0].counts.total()) for row in rows)]
    labels = zip(["topic", *names], cases, strict=True)
    topics = _block([Text(), *(Text(f"{name:{width}} {count:>5}") for name, count in labels)])
    tables = [[topics]]
    for column, title in enumerate(matrix.titles):
        block = _target_block(one_line(title), [row[column] for row in rows])
        used = sum(each.width + len(_GAP) for each in tables[-1])
        if len(tables[-1]) > 1 and used + block.width > console.width:
            tables.append([topics])
        tables[-1].append(block)
    for blocks in tables:
        lines = [Text(_GAP).join(row) for row in zip(*(b.lines for b in blocks), strict=True)]
        for line in lines:
            line.rstrip()
        for line in (*lines[:2], lines[-1]):
            line.stylize("bold")
        console.print(Text("\n").join(lines), end="\n\n", soft_wrap=True)


def _target_block(title: str, tallies: Sequence[Tally]) -> _Block:
    shown = [name for name in STANDINGS if name == Verdict.HOLDS or tallies[-1].counts[name]]
    headings = {name: _HEADINGS.get(name, name) for name in shown}

    def counts(tally: Tally) -> Iterator[Text]:
        for name, heading in headings.items():
            count = tally.counts[name]
            yield Text(f"{count or '.':>{len(heading)}}", STYLES[name] if count else "dim")

    rows = (Text(" ").join(counts(tally)) for tally in tallies)
    return _block([Text(title), Text(" ".join(headings.values())), *rows])


def print_known(console: Console, title: str, known: Sequence[Result]) -> None:
    """One line a claim, with its first mismatch."""
    firsts = {result.claim: result for result in reversed(known)}
    rows = [[f"known on {title}", "documented", "observed"]]
    rows += [[claim, *_values(firsts[claim])] for claim in sorted(firsts)]
    width = max(cell_len(one_line(row[0])) for row in rows)
    room = max((console.width - width) // 2 - 2, _NARROWEST_VALUE)
    for name, *values in rows:
        cells = [Text(one_line(value)) for value in values]
        for cell in cells:
            cell.truncate(room, overflow="ellipsis", pad=cell is cells[0])
        line = Text("  ").join([Text(f"{one_line(name):{width}}"), *cells])
        console.print(line, style="bold" if name is rows[0][0] else None, soft_wrap=True)
    console.print()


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
