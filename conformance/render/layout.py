"""Lay out columns of text, for the terminal and for plain-text reports."""

from collections.abc import Container, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

GAP = 2
_UNLIMITED = 100_000


def aligned(
    rows: Sequence[Sequence[Text | str]], right: Container[int] = (), gap: int = GAP
) -> list[Text]:
    """A line for each row. The columns whose index is in `right` are aligned to the right."""
    justified = (Column(justify="right" if n in right else "left") for n in range(len(rows[0])))
    table = Table.grid(*justified, padding=(0, gap, 0, 0))
    for row in rows:
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    rendered = Console(width=_UNLIMITED).render_lines(table, pad=False)
    lines = [Text.assemble(*((part.text, part.style or "") for part in line)) for line in rendered]
    for line in lines:
        line.rstrip()
    return lines


def column_groups(widths: Sequence[int], limit: int) -> list[list[int]]:
    """As many columns as fit a line, each group beside a copy of the first column."""
    groups = [[0]]
    for column in range(1, len(widths)):
        used = sum(widths[n] + GAP for n in groups[-1])
        if len(groups[-1]) > 1 and used + widths[column] > limit:
            groups.append([0])
        groups[-1].append(column)
    return groups
