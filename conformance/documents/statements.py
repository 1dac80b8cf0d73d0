"""A statement of the documentation, and the hash by which reviews know it."""

import hashlib
import unicodedata
from dataclasses import dataclass
from enum import StrEnum

# Citation files record this number. Raise it with any change that gives a statement another hash.
SPLITTER_VERSION = 1
HASH_LENGTH = 12
HEADER_SCOPE = "table header"

# Sphinx curls straight quotes, so the two spellings render alike.
STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


class StatementKind(StrEnum):
    SENTENCE = "sentence"
    CELL = "cell"
    EXAMPLE = "example"
    SIGNATURE = "signature"
    EXCLUDED = "excluded"  # a heading, say, which gets no status; its scope says what it is


@dataclass(frozen=True)
class Statement:
    document: str
    kind: StatementKind
    text: str
    scope: str = ""  # a parameter's name, an item's number, or a cell's row and column
    section: str = ""
    sections: tuple[str, ...] = ()  # every heading above it, the outermost first
    file: str | None = None
    line: int | None = None
    place: tuple[str, str] | None = None  # the name of a cell's row, and its column's header
    formulas: tuple[str, ...] = ()  # the parts of the text that are LaTeX
    code: tuple[str, ...] = ()  # those that are code, a cross-reference or LaTeX
    on_page: bool = False  # and not in a docstring
    hash: str = ""

    def __post_init__(self) -> None:
        if not self.hash:
            text = _with_block_ends(self.text) if self.is_code_of_page else self.text
            object.__setattr__(self, "hash", statement_hash(self.document, self.scope, text))

    @property
    def is_code_of_page(self) -> bool:
        return self.kind is StatementKind.EXAMPLE and self.on_page

    @property
    def needs_review(self) -> bool:
        """Signatures and the examples of docstrings are decided without one."""
        return self.is_code_of_page or self.kind in (StatementKind.SENTENCE, StatementKind.CELL)

    @property
    def location(self) -> str:
        if self.file is None:
            return self.document
        return f"{self.file}:{self.line}" if self.line else self.file


def statement_hash(document: str, scope: str, text: str) -> str:
    parts = (" ".join(part.split()) for part in (document, scope, text))
    rendered = unicodedata.normalize("NFC", "\n".join(parts)).translate(STRAIGHT_QUOTES)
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
    """Whether the name can only be a page's. A dotted name may be a page's or a docstring's."""
    return "/" in document or "." not in document
