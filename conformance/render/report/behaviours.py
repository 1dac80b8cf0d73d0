"""Behaviour tables as blocks of a report."""

from collections.abc import Iterator, Sequence

from conformance.render.behaviours import BehaviourTable
from conformance.render.report.outline import Block, Code, Heading, Paragraph, Table


def behaviours_outline(tables: Sequence[BehaviourTable]) -> Iterator[Block]:
    if tables:
        yield Heading(2, "Behaviour tables")
    for table in tables:
        rows = [[label, *(str(cell or "") for cell in row)] for label, row in table.rows.items()]
        first, *others = map(Code, table.claims)
        claims = (first, *(span for each in others for span in (", ", each)))
        yield Heading(3, table.grid.title)
        yield Table([table.grid.corner, *table.columns], rows, divisible=True)
        yield Paragraph(("From ", *claims, f": {table.summary}."))
