"""Reports in plain text, laid out alike whatever the terminal."""

import textwrap
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from conformance.render.layout import aligned, column_groups
from conformance.render.report.outline import Block, Bullets, Code, Heading, Line, Paragraph, Table
from conformance.render.report.sections import report_outline
from conformance.render.terminal import one_line
from conformance.results import Results

_WIDTH = 100
_UNDERLINES = "=-."


def text_report(results: Results) -> str:
    return text_document(report_outline(results))


def text_document(blocks: Iterable[Block]) -> str:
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
    for columns in column_groups(widths, _WIDTH) if table.divisible else [range(len(widths))]:
        right = range(1, len(columns)) if table.numeric else ()
        yield "\n".join(
            line.plain for line in aligned([[r[n] for n in columns] for r in rows], right)
        )
