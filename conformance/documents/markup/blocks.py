"""What every markup is reduced to before it is split: prose, code, formulas and tables."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

# The parsers look ahead from each list and each unclosed delimiter, so time stays in proportion
# to size only within limits. The autograd note is a tenth of the first two.
MAX_PAGE = 500_000
MAX_LINES = 15_000
MAX_PARAGRAPH = 5_000
MAX_WORD = 1_000
MAX_NESTING = 30
MAX_MISTAKES = 300

_TAG = re.compile(r"<(?:/?[A-Za-z][\w:-]*(?:[\s/][^<>]*)?|[!?][^<>]*)>")
# A no-break space indents like any other, and docutils would break lines at the rest.
_ODD_SPACE = re.compile("[\xa0\v\f\x1c-\x1e\x85\u2028\u2029]")


class TooComplex(Exception):
    """The text is beyond a limit that keeps parsing quick."""

    @classmethod
    def nesting(cls) -> TooComplex:
        return cls(f"its markup is nested more than {MAX_NESTING} levels deep")


def normalised(text: str) -> str:
    """The text without trailing spaces, or a refusal if there is too much of it."""
    if len(text) > MAX_PAGE:
        raise TooComplex(f"it has more than {MAX_PAGE:,} characters")
    if text.count("\n") > MAX_LINES:
        raise TooComplex(f"it has more than {MAX_LINES:,} lines")
    text = _ODD_SPACE.sub(" ", text)
    return "\n".join(line.rstrip() for line in text.split("\n")).rstrip("\n") + "\n"


def check_paragraph(text: str, line: int) -> None:
    if len(text) > MAX_PARAGRAPH:
        raise TooComplex(f"the paragraph at line {line} has more than {MAX_PARAGRAPH:,} characters")
    if len(text) > MAX_WORD and max(map(len, text.split()), default=0) > MAX_WORD:
        raise TooComplex(f"the paragraph at line {line} has a word of over {MAX_WORD:,} characters")


@dataclass(frozen=True)
class Span:
    text: str
    verbatim: bool = False  # code or mathematics, inside which no sentence ends
    is_math: bool = False


@dataclass(frozen=True)
class Heading:
    level: int
    title: str
    line: int


@dataclass(frozen=True)
class Prose:
    line: int
    spans: tuple[Span, ...]
    source: str
    scope: str = ""


@dataclass(frozen=True)
class Code:
    line: int
    text: str


@dataclass(frozen=True)
class Formula:
    line: int
    text: str


@dataclass(frozen=True)
class Cell:
    line: int
    text: str


@dataclass(frozen=True)
class Table:
    """The first row is the header."""

    rows: tuple[tuple[Cell, ...], ...]


@dataclass(frozen=True)
class Parameter:
    line: int
    name: str


@dataclass(frozen=True)
class SignatureLine:
    """The `name(arguments) -> result` with which the docstring of a C function opens."""

    line: int
    text: str


@dataclass(frozen=True)
class Excluded:
    """Text that a reader may see, and that is no statement. `reason` says what it is."""

    line: int
    text: str
    reason: str


Block = Heading | Prose | Code | Formula | Table | Parameter | SignatureLine | Excluded


def plain(spans: Iterable[Span]) -> str:
    return " ".join("".join(span.text for span in spans).split())


def text_of(blocks: Iterable[Block]) -> str:
    """The words of a table cell, which may hold several blocks."""
    return " ".join(" ".join(text.split()) for block in blocks for text in _texts(block))


def _texts(block: Block) -> Iterator[str]:
    match block:
        case Prose():
            yield plain(block.spans)
        case Code() | Formula():
            yield block.text
        case Heading():
            yield block.title
        case Table():
            yield from (cell.text for row in block.rows for cell in row)


def as_prose(line: int, text: str, scope: str = "") -> Prose:
    """Text that has no markup."""
    return Prose(line, (Span(text),), text, scope)


def without_tags(html: str) -> str:
    """Each line stays where it is. A `<` that opens no tag is text."""
    return _TAG.sub(lambda tag: "\n" * tag[0].count("\n"), html)


def render_role(role: str, content: str) -> Span:
    """What Sphinx shows for a role, as far as that can be known without the rest of the site."""
    role = role.rpartition(":")[2]
    if role in ("math", "code", "literal"):
        return Span(content, verbatim=True, is_math=role == "math")
    title, bracket, _ = content.rpartition("<")
    if bracket and title.strip() and content.endswith(">"):
        return Span(title.strip(), verbatim=True)
    name = content.removeprefix("!")
    if name.startswith("~"):
        name = name[1:].rpartition(".")[2]
    if role in ("func", "meth") and not name.endswith(")"):
        name += "()"
    return Span(name, verbatim=True)


def in_item(scope: str, number: int) -> str:
    """The scope inside an item of a numbered list, whose order is part of what it says."""
    return f"{scope}, item {number}" if scope else f"item {number}"
