"""The section of a report that sets compiled behaviour beside eager."""

from collections.abc import Iterator, Sequence

from conformance.render.compiled import MEANINGS, Behaviour, Setup, SurvivalTable
from conformance.render.report.outline import Block, Bullets, Code, Heading, Item, Paragraph, Table


def compiled_section(table: SurvivalTable) -> Iterator[Block]:
    if not table.behaviours:
        return
    yield Heading(2, "Under torch.compile")
    yield Paragraph(("Each compiled case is compared with the same program, not compiled.",))
    yield from survival_counts(table)
    if differing := [each for each in table.behaviours if each.differs]:
        yield Paragraph(("These behaviours differ. The silent differences come first.",))
        yield behaviour_table(differing, table.columns)


def survival_counts(table: SurvivalTable) -> Iterator[Block]:
    present = table.present
    rows = [
        [str(title), *(str(table.counts(column)[each]) for each in present)]
        for column, title in enumerate(table.columns)
    ]
    yield Table(["Target and backend", *present], rows, numeric=True)
    yield Bullets([Item((f"{each}: {MEANINGS[each]}.",)) for each in present])


def behaviour_table(behaviours: Sequence[Behaviour], columns: Sequence[Setup]) -> Table:
    """Without the columns in which none of these behaviours has a case."""
    shown = [n for n in range(len(columns)) if any(each.cells[n] for each in behaviours)]
    rows: list[list[str | Code]] = [
        [Code(each.claim), each.statement, *(each.cells[n] or "" for n in shown)]
        for each in behaviours
    ]
    return Table(["Claim", "In eager", *(str(columns[n]) for n in shown)], rows)
