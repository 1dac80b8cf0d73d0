"""The few kinds of block that Markdown and reStructuredText reports are both made of."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Code:
    text: str


class Link(Code):
    """An address of ours. No text of a user is ever made one."""


Line = tuple[str | Code, ...]


@dataclass(frozen=True)
class Heading:
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    line: Line


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str | Code]]
    numeric: bool = False  # whether every column but the first is aligned to the right
    divisible: bool = False  # whether it may be cut between columns where it is too wide


@dataclass(frozen=True)
class Item:
    line: Line
    details: Sequence[Line] = ()


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Item]


Block = Heading | Paragraph | Table | Bullets
