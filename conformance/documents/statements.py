"""Turn blocks into statements, each known by the hash of its rendered text."""

from __future__ import annotations

import hashlib
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from conformance.documents import blocks
from conformance.documents.sentences import split_sentences

HASH_LENGTH = 12
HEADER_SCOPE = "table header"

# Sphinx curls straight quotes, so the two spellings render alike.
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_EQUATION_LABEL = re.compile(r"^[ \t]*:label:.*", re.MULTILINE)
_DEFAULT = re.compile(
    r"\b(?:defaults? (?:to|is)|default value is|default it is set to|default ?[:=,]?) ?`?"
    r"""(True|False|None|[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?|"[^"]*"|'[^']*')"""
    r"(?=[`.,;)]*$|[`.;)]+\s|,? (?:in which|which|meaning))",
    re.IGNORECASE,
)


class Kind(StrEnum):
    SENTENCE = "sentence"
    CELL = "cell"
    EXAMPLE = "example"
    SIGNATURE = "signature"


@dataclass(frozen=True)
class Place:
    """Where a cell stands: the cells that name its row, and the header of its column."""

    row: tuple[str, ...]
    column: str


@dataclass(frozen=True)
class Statement:
    document: str
    kind: Kind
    text: str
    scope: str = ""  # a parameter's name, an item's number, or a cell's row and column
    sections: tuple[str, ...] = ()
    file: str | None = None
    line: int | None = None
    place: Place | None = None

    @property
    def hash(self) -> str:
        is_reviewed_code = self.kind is Kind.EXAMPLE and is_page(self.document)
        text = _with_block_ends(self.text) if is_reviewed_code else self.text
        return statement_hash(self.document, self.scope, text)

    @property
    def section(self) -> str:
        return self.sections[-1] if self.sections else ""


def statement_hash(document: str, scope: str, text: str) -> str:
    parts = (" ".join(part.split()) for part in (document, scope, text))
    rendered = unicodedata.normalize("NFC", "\n".join(parts)).translate(_STRAIGHT_QUOTES)
    return hashlib.sha256(rendered.encode(errors="replace")).hexdigest()[:HASH_LENGTH]


def _with_block_ends(code: str) -> str:
    """A hash ignores whitespace, but moving a line out of a block changes what the code does."""
    marked: list[str] = []
    open_blocks: list[int] = []
    for line in filter(str.strip, code.expandtabs().splitlines()):
        indent = len(line) - len(line.lstrip())
        while open_blocks and indent <= open_blocks[-1]:
            open_blocks.pop()
            marked.append("<end>")
        marked.append(line)
        if line.partition("#")[0].rstrip().endswith(":"):
            open_blocks.append(indent)
    return "\n".join(marked)


def is_page(document: str) -> bool:
    """A page is named by a path, and a docstring by a dotted name."""
    return "/" in document or "." not in document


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
        for found in _split_block(document, block, defaults):
            line = first_line and found.line and first_line + found.line - 1
            statements.append(replace(found, sections=sections, file=file, line=line))
    return statements


def _split_block(
    document: str, block: blocks.Block, defaults: dict[str, str]
) -> Iterator[Statement]:
    match block:
        case blocks.Prose():
            for line, text in split_sentences(block):
                yield Statement(document, Kind.SENTENCE, text, block.scope, line=line)
        case blocks.Formula(line, text) if text.strip():
            formula = " ".join(_EQUATION_LABEL.sub("", text).split())
            yield Statement(document, Kind.SENTENCE, formula, line=line)
        case blocks.Code(line, text) if text.strip():
            yield Statement(document, Kind.EXAMPLE, textwrap.dedent(text).strip("\n"), line=line)
        case blocks.SignatureLine(line, text):
            yield Statement(document, Kind.SIGNATURE, text, line=line)
        case blocks.Parameter(line, name):
            text = f"{name}={defaults[name]}" if name in defaults else name
            yield Statement(document, Kind.SIGNATURE, text, name, line=line)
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
            yield Statement(document, Kind.CELL, cell.text, HEADER_SCOPE, line=cell.line)
    naming = _naming_columns(len(header), body)
    for row in body:
        name = tuple(cell.text for cell in row[:naming])
        for index, cell in enumerate(row[naming:], start=naming):
            place = Place(name, header[index].text if index < len(header) else "")
            scope = f"{', '.join(name)} / {place.column}"
            yield Statement(document, Kind.CELL, cell.text, scope, line=cell.line, place=place)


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
