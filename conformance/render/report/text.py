"""Reports in plain text, laid out alike whatever the terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from conformance.render.report.outline import Block, Bullets, Code, Heading, Line, Paragraph, Table
from conformance.render.report.sections import report_outline
from conformance.render.terminal import one_line
from conformance.results import Results

_WIDTH = 100
_GAP = "  "
_UNDERLINES = "=-."


def text_report(results: Results) -> str:
    blocks = report_outline(results, with_timeline=True)
    return "\n\n".join("\n".join(_lines(block)) for block in blocks) + "\n"


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(level, text):
            yield from (one_line(text), _UNDERLINES[level - 1] * cell_len(one_line(text)))
        case Paragraph(line):
            yield from textwrap.wrap(_plain(line), _WIDTH, break_on_hyphens=False)
        case Table():
            yield "\n\n".join(_table_parts(block))
        case Bullets(items):
            # Not wrapped, so that grep finds a whole statement or value.
            for item in items:
                yield f"- {_plain(item.line)}"
                yield from (f"    {_plain(line)}" for line in item.details)


def _plain(line: Line) -> str:
    return one_line("".join(span.text if isinstance(span, Code) else span for span in line))


def _table_parts(table: Table) -> Iterator[str]:
    rows = [[_plain((cell,)) for cell in row] for row in (table.headings, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    # A grid of scores may be cut between targets. A row of prose is of use only whole.
    groups = _column_groups(widths) if table.divisible else [list(range(len(widths)))]
    for columns in groups:
        yield "\n".join(
            _GAP.join(_padded(row[n], widths[n], table.numeric and n > 0) for n in columns).rstrip()
            for row in rows
        )


def _column_groups(widths: Sequence[int]) -> list[list[int]]:
    """As many columns as fit a line, each group beside a copy of the first column."""
    groups = [[0]]
    for column in range(1, len(widths)):
        used = sum(widths[n] + len(_GAP) for n in groups[-1])
        if len(groups[-1]) > 1 and used + widths[column] > _WIDTH:
            groups.append([0])
        groups[-1].append(column)
    return groups


def _padded(text: str, width: int, to_the_right: bool) -> str:
    space = " " * min(width - cell_len(text), _WIDTH)
    return space + text if to_the_right else text + space
