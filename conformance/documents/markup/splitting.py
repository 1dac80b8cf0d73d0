"""Split the blocks of a document into statements."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from conformance.documents.markup import blocks
from conformance.documents.markup.sentences import split_sentences
from conformance.documents.statements import HEADER_SCOPE, Statement, StatementKind

_Maker = Callable[..., Statement]

_EQUATION_LABEL = re.compile(r"^[ \t]*:label:.*", re.MULTILINE)
_DEFAULT = re.compile(
    r"\b(?:defaults? (?:to|is)|default value is|default it is set to|default ?[:=,]?) ?`?"
    r"""(True|False|None|[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?|"[^"]*"|'[^']*')"""
    r"(?=[`.,;)]*$|[`.;)]+\s|,? (?:in which|which|meaning))",
    re.IGNORECASE,
)


def split_blocks(
    document: str, parsed: Sequence[blocks.Block], file: str | None, on_page: bool = True
) -> list[Statement]:
    """The statements of a document, and those of the kind `EXCLUDED` for all its other text."""
    defaults = _documented_defaults(parsed)
    headings: list[blocks.Heading] = []
    statements: list[Statement] = []
    for block in parsed:
        if isinstance(block, blocks.Heading):
            headings = [*(outer for outer in headings if outer.level < block.level), block]
        sections = tuple(heading.title for heading in headings)
        section = sections[-1] if sections else ""
        make = partial(
            Statement, document, section=section, sections=sections, file=file, on_page=on_page
        )
        statements += _split_block(make, block, defaults)
    return statements


def _split_block(
    make: _Maker, block: blocks.Block, defaults: dict[str, str]
) -> Iterator[Statement]:
    match block:
        case blocks.Prose():
            math = [blocks.plain([span]) for span in block.spans if span.is_math]
            verbatim = [blocks.plain([span]) for span in block.spans if span.verbatim]
            for line, text in split_sentences(block):
                formulas, code = (tuple(e for e in each if e in text) for each in (math, verbatim))
                sentence = partial(make, StatementKind.SENTENCE, text, block.scope, line=line)
                yield sentence(formulas=formulas, code=code)
        case blocks.Formula(line, text) if text.strip():
            formula = " ".join(_EQUATION_LABEL.sub("", text).split())
            yield make(
                StatementKind.SENTENCE, formula, line=line, formulas=(formula,), code=(formula,)
            )
        case blocks.Code(line, text) if text.strip():
            yield make(StatementKind.EXAMPLE, textwrap.dedent(text).strip("\n"), line=line)
        case blocks.SignatureLine(line, text):
            yield make(StatementKind.SIGNATURE, text, line=line)
        case blocks.Parameter(line, name):
            text = f"{name}={defaults[name]}" if name in defaults else name
            yield make(StatementKind.SIGNATURE, text, name, line=line)
        case blocks.Heading(_, title, line):
            yield make(StatementKind.EXCLUDED, title, "heading", line=line)
        case blocks.Excluded(line, text, reason) if any(map(str.isalnum, text)):
            yield make(StatementKind.EXCLUDED, text.strip(), reason, line=line)
        case blocks.Table(rows) if rows:
            yield from _split_table(make, rows[0], rows[1:])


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
    make: _Maker, header: Sequence[blocks.Cell], body: Sequence[Sequence[blocks.Cell]]
) -> Iterator[Statement]:
    for cell in header:
        if cell.text:
            yield make(StatementKind.CELL, cell.text, HEADER_SCOPE, line=cell.line)
    naming = _naming_columns(len(header), body)
    for row in body:
        name = ", ".join(cell.text for cell in row[:naming])
        if name and not row[naming:]:
            yield make(StatementKind.CELL, name, line=row[0].line)
        for index, cell in enumerate(row[naming:], start=naming):
            place = (name, header[index].text if index < len(header) else "")
            scope = " / ".join(place)
            yield make(StatementKind.CELL, cell.text, scope, line=cell.line, place=place)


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
