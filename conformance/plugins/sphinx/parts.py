"""Build docutils nodes, in which all text stays text."""

from collections.abc import Sequence

from docutils import nodes

from conformance.render.terminal import one_line, printable

Part = str | nodes.Node


def code(text: str) -> Part:
    return nodes.literal(text=one_line(text)) if text else ""


def link(text: str, address: str | None) -> Part:
    return nodes.reference(text=one_line(text), refuri=address) if address else text


def paragraph(*parts: Part) -> nodes.paragraph:
    children = (nodes.Text(printable(each)) if isinstance(each, str) else each for each in parts)
    return nodes.paragraph("", "", *children)


def bullets(items: Sequence[Sequence[nodes.Node]]) -> nodes.bullet_list:
    return nodes.bullet_list("", *(nodes.list_item("", *item) for item in items))


def table(headings: Sequence[Part], rows: Sequence[Sequence[Part]], title: str = "") -> nodes.table:
    def entry(cell: Part) -> nodes.entry:
        return cell if isinstance(cell, nodes.entry) else nodes.entry("", paragraph(cell))

    def row(cells: Sequence[Part]) -> nodes.row:
        return nodes.row("", *map(entry, cells))

    columns = [nodes.colspec(colwidth=1) for _ in headings]
    head, body = nodes.thead("", row(headings)), nodes.tbody("", *map(row, rows))
    group = nodes.tgroup("", *columns, head, body, cols=len(headings))
    caption = [nodes.title(text=one_line(title))] if title else []
    return nodes.table("", *caption, group, classes=["colwidths-auto", "conformance"])
