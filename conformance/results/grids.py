"""The layout of a behaviour table: which observed values stand in which cell, and in what words."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reading:
    """What one cell shows of one case."""

    row: str
    column: str
    claim: str
    case: str
    labels: tuple[str, ...] = ()
    """Those of the observations to show. With none, it shows them all."""
    pick: tuple[int | str, ...] = ()
    """The indices and keys that lead to the part of each value that matters."""
    words: Mapping[str, str] = field(default_factory=dict)
    """What to say for these values, as they are printed. Any others are shown as they are."""

    @property
    def key(self) -> tuple[str, str]:
        return self.claim, self.case


@dataclass(frozen=True)
class Grid:
    name: str
    title: str
    cells: tuple[Reading, ...]
    corner: str = ""
    first_screen: bool = False
