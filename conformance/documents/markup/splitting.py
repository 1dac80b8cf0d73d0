"""Split the blocks of a document into statements."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from conformance.documents.markup import blocks
from conformance.documents.markup.sentences import split_sentences
from conformance.documents.statements import HEADER_SCOPE, Statement, StatementKind

_EQUATION_LABEL = re.compile(r"^[ \t]*:label:.*", re.MULTILINE)
_DEFAULT = re.compile(
    r"\b(?:defaults? (?:to|is)|default value is|default it is set to|default ?[:=,]?) ?`?"
    r"""(True|False|None|[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?|"[^"]*"|'[^']*')"""
    r"(?=[`.,;)]*$|[`.;)]+\s|,? (?:in which|which|meaning))",
    re.IGNORECASE,
)


def split_blocks(
    document: str, parsed: Sequence[blocks.Block], file: str | None, first_line: int | None = 1
) -> list[Statement]:
    """The statements of a document whose text starts at `first_line` of `file`."""
    defaults = _documented_defaults(parsed)
    headings: list[blocks.Heading] = []
    statements = []
    for block in parsed:
        if isinstance(block, blocks.Heading):
            headings = [*(outer for outer in headings if outer.level < block.level), block]
            continue
        sections = tuple(heading.title for heading in headings)
        section = sections[-1] if sections else ""
        for found in _split_block(document, block, defaults):
            line = first_line and found.line and first_line + found.line - 1
            statements.append(
                replace(found, section=section, sections=sections, file=file, line=line)
            )
    return statements


def _split_block(
    document: str, block: blocks.Block, defaults: dict[str, str]
) -> Iterator[Statement]:
    match block:
        case blocks.Prose():
            for line, text in split_sentences(block):
                yield Statement(document, StatementKind.SENTENCE, text, block.scope, line=line)
        case blocks.Formula(line, text) if text.strip():
            formula = " ".join(_EQUATION_LABEL.sub("", text).split())
            yield Statement(document, StatementKind.SENTENCE, formula, line=line)
        case blocks.Code(line, text) if text.strip():
            yield Statement(
                document, StatementKind.EXAMPLE, textwrap.dedent(text).strip("\n"), line=line
            )
        case blocks.SignatureLine(line, text):
            yield Statement(document, StatementKind.SIGNATURE, text, line=line)
        case blocks.Parameter(line, name):
            text = f"{name}={defaults[name]}" if name in defaults else name
            yield Statement(document, StatementKind.SIGNATURE, text, name, line=line)
        case blocks.Table(rows) if rows:
            yield from _split_table(document, rows[0], rows[1:])


def _documented_defaults(parsed: Sequence[blocks.Block]) -> dict[str, str]:
    """The literal default that each parameter's description gives, where it gives one."""
    return {
        block.scope: found[1]
        for block in parsed
        if isinstance(block, blocks.Prose)
        and block.scope
        and (found := _DEFAULT.search(blocks.plain(block.spans)))
    }


def _split_table(
    document: str, header: Sequence[blocks.Cell], body: Sequence[Sequence[blocks.Cell]]
) -> Iterator[Statement]:
    for cell in header:
        if cell.text:
            yield Statement(document, StatementKind.CELL, cell.text, HEADER_SCOPE, line=cell.line)
    naming = _naming_columns(len(header), body)
    for row in body:
        name = ", ".join(cell.text for cell in row[:naming])
        for index, cell in enumerate(row[naming:], start=naming):
            place = (name, header[index].text if index < len(header) else "")
            scope = " / ".join(place)
            yield Statement(
                document, StatementKind.CELL, cell.text, scope, line=cell.line, place=place
            )


def _naming_columns(width: int, body: Sequence[Sequence[blocks.Cell]]) -> int:
    """How many leading columns it takes to tell the rows apart."""
    names: list[int] = [0] * len(body)
    for column in range(width - 1):
        seen: dict[tuple[int, str], int] = {}
        names = [
            seen.setdefault((name, row[column].text if column < len(row) else ""), len(seen))
            for name, row in zip(names, body, strict=True)
        ]
        if len(seen) == len(body):
            return column + 1
    return min(1, width - 1)
