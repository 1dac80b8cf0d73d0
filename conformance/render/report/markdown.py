"""Reports in GitHub's Markdown, in which no text of a claim or a target becomes markup."""

import re
from collections.abc import Iterable, Iterator

from conformance.render.report.outline import (
    Block,
    Bullets,
    Code,
    Heading,
    Line,
    Link,
    Paragraph,
    Table,
)
from conformance.render.report.sections import report_outline
from conformance.render.terminal import one_line, printable
from conformance.results import Results

_MARKUP = re.compile(
    r"[\\`*<>\[\]$&~|#@]"
    r"|(?<![^\W_])_"  # An underscore inside a word starts no emphasis, and names are full of them.
    r"|:(?=//|[\w+-]+:)|(?<=www)\."  # Bare addresses and emoji.
)
_LIST_MARKER = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[+-]))")


def markdown_report(results: Results) -> str:
    return markdown_document(report_outline(results))


def markdown_document(blocks: Iterable[Block]) -> str:
    return "\n\n".join("\n".join(_lines(block)) for block in blocks) + "\n"


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(level, text):
            yield f"{'#' * level} {_inline((text,))}"
        case Paragraph(line):
            yield _opening(line)
        case Table(headings, rows, numeric):
            yield _row(headings)
            yield "| --- |" + (" ---: |" if numeric else " --- |") * (len(headings) - 1)
            yield from map(_row, rows)
        case Bullets(items):
            for item in items:
                yield f"- {_opening(item.line)}"
                yield from (f"  - {_opening(line)}" for line in item.details)


def _row(cells: Iterable[str | Code]) -> str:
    # In a table, a bar ends the cell even inside a code span.
    texts = (
        _code(cell.text).replace("|", r"\|") if isinstance(cell, Code) else _inline((cell,))
        for cell in cells
    )
    return f"| {' | '.join(texts)} |"


def _opening(line: Line) -> str:
    return _LIST_MARKER.sub(r"\1\\", _inline(line))


def _inline(line: Line) -> str:
    return "".join(map(_span, line)).strip()


def _span(span: str | Code) -> str:
    if isinstance(span, Link):
        return f"<{span.text}>"
    return _code(span.text) if isinstance(span, Code) else _text(span)


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(re.sub(r"\s+", " ", text)))


def _code(text: str) -> str:
    text = one_line(text) or " "
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"
