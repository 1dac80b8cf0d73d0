"""Reports in reStructuredText, in which no text of a claim or a target becomes markup."""

import re
from collections.abc import Iterable, Iterator

from conformance.render.report.outline import Block, Bullets, Code, Heading, Line, Paragraph, Table
from conformance.render.report.sections import report_outline
from conformance.render.terminal import one_line, printable
from conformance.results import Results

_UNDERLINES = "=-~"
_MARKUP = re.compile(r"[\\`*|@]|_(?![^\W_])|:(?! )")
_BLOCK_MARKER = re.compile(r"[\W_]|\w+[.)](?: |$)")
_NOTHING = "\\ "  # An escaped space is dropped, and keeps what follows from starting a block.


def rst_report(results: Results) -> str:
    return rst_document(report_outline(results))


def rst_document(blocks: Iterable[Block]) -> str:
    return "\n\n".join("\n".join(_lines(block)).rstrip() for block in blocks) + "\n"


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(level, text):
            title = _inline((text,)) or "unnamed"
            yield from (title, _UNDERLINES[level - 1] * _width(title))
        case Paragraph(line):
            yield _inline(line)
        case Table(headings, rows):
            yield from (".. list-table::", "   :header-rows: 1", "")
            for row in (headings, *rows):
                for column, cell in enumerate(row):
                    yield f"   {' ' if column else '*'} - {_inline((cell,))}".rstrip()
        case Bullets(items):
            for item in items:
                yield f"- {_inline(item.line)}"
                if item.details:
                    yield from ("", *(f"  - {_inline(line)}" for line in item.details), "")


def _width(title: str) -> int:
    """Parsers disagree on the width of other scripts, and too long an underline does no harm."""
    return max(len(title) * (1 if title.isascii() else 2), 4)


def _inline(line: Line) -> str:
    text = "".join(_code(s.text) if isinstance(s, Code) else _text(s) for s in line).strip()
    opens_block = isinstance(line[0], str) and _BLOCK_MARKER.match(text)
    return _NOTHING + text if opens_block else text


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(re.sub(r"\s+", " ", text)))


def _code(text: str) -> str:
    text = one_line(text) or '""'
    if "`" in text or "\\" in text:
        return ":literal:`" + re.sub(r"[\\`]", r"\\\g<0>", text) + "`"
    return f"``{text}``"
