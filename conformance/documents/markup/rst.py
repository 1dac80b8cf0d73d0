"""Reduce reStructuredText to blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from docutils import nodes

from conformance.documents.markup import blocks
from conformance.documents.markup.blocks import Block, Span
from conformance.documents.markup.rst_parser import parse_rst

_UNRENDERED = (nodes.comment, nodes.target, nodes.substitution_definition, nodes.label)
_STANDARD_FIELD = re.compile(
    r"(param(eter)?|arg|keyword|type|[ic]?var|raises?|meta) .*|returns?|rtype|yields?|orphan"
)
_NUMPY_PARAMETER_SECTIONS = ("Parameters", "Other Parameters")


@dataclass(frozen=True)
class _Context:
    offset: int
    line: int = 1  # of the nearest enclosing node that knows its own
    level: int = 0
    depth: int = 0
    scope: str = ""
    section: str = ""


def read_rst(text: str, first_line: int = 1) -> list[Block]:
    return list(_children(parse_rst(text), _Context(offset=first_line - 1)))


def _children(parent: nodes.Node, context: _Context) -> Iterator[Block]:
    for child in parent.children:
        if isinstance(child, nodes.Element) and not isinstance(child, _UNRENDERED):
            yield from _blocks(child, replace(context, line=child.line or context.line))


def _blocks(node: nodes.Element, context: _Context) -> Iterator[Block]:
    line = context.line + context.offset
    match node:
        case nodes.section():
            title = blocks.plain(_spans(node.children[0]))
            yield blocks.Heading(context.level + 1, title, line - 1)
            yield from _children(node, replace(context, level=context.level + 1, section=title))
        case nodes.title() if isinstance(node.parent, nodes.section):
            pass
        case nodes.container() if "blocks" in node:
            yield from (replace(each, line=each.line + context.offset) for each in node["blocks"])
        case nodes.field_name() if _STANDARD_FIELD.fullmatch(node.astext()):
            yield blocks.Excluded(line, node.astext(), "field name")
        case nodes.system_message():
            yield from _rescued(node, context)
        case nodes.literal_block() | nodes.doctest_block():
            yield blocks.Code(line, node.astext())
        case nodes.math_block():
            yield blocks.Formula(line, node.astext())
        case nodes.table():
            yield from _table(node, context)
        case nodes.TextElement():
            yield blocks.Prose(line, tuple(_spans(node)), node.rawsource, context.scope)
        case _:
            yield from _container(node, context)


def _container(node: nodes.Element, context: _Context) -> Iterator[Block]:
    depth = context.depth + (not isinstance(node, nodes.list_item | nodes.definition))
    if depth > blocks.MAX_NESTING:
        raise blocks.TooComplex.nesting()
    names, body = _parameters(node, context)
    for name in filter(None, names.split(",")):
        yield blocks.Parameter(context.line + context.offset, name.strip())
    if body is not node:
        for label in node.children[:-1]:
            yield from _label(label, context, bool(names))
    inside = replace(context, depth=depth, scope=names or node.get("scope") or context.scope)
    if isinstance(node, nodes.enumerated_list):
        for number, item in enumerate(node.children, node.get("start", 1)):
            yield from _children(item, replace(inside, scope=blocks.in_item(inside.scope, number)))
    else:
        yield from _children(body, inside)


def _label(node: nodes.Node, context: _Context, names_parameter: bool) -> Iterator[Block]:
    if names_parameter:
        yield blocks.Excluded(context.line + context.offset, node.astext(), "parameter type")
    elif isinstance(node, nodes.Element):
        yield from _blocks(node, context)


def _parameters(node: nodes.Element, context: _Context) -> tuple[str, nodes.Element]:
    """The names that a node documents in Google, Sphinx or NumPy style, and their description."""
    body = node.children[-1] if node.children else node
    if isinstance(node, nodes.field) and isinstance(body, nodes.Element):
        words = node.children[0].astext().split()
        is_parameter = len(words) > 1 and words[0] in ("param", "parameter", "arg", "keyword")
        return (words[-1] if is_parameter else ""), body
    is_numpy_entry = context.section in _NUMPY_PARAMETER_SECTIONS and not context.scope
    if isinstance(body, nodes.definition) and is_numpy_entry:
        return node.children[0].astext().partition(":")[0].strip(), body
    return node.get("parameters", ""), node


def _rescued(message: nodes.system_message, context: _Context) -> Iterator[Block]:
    """What docutils could not parse still has to be reviewed, so it is kept as it stands."""
    if message["level"] < 3:
        return
    line = (message.get("line") or context.line) + context.offset
    for lost in message.findall(nodes.literal_block):
        text = lost.astext()
        yield blocks.Prose(line, (Span(text, verbatim=True),), text, context.scope)


def _table(table: nodes.table, context: _Context) -> Iterator[Block]:
    """A cell that spans several rows or columns stands in each of them."""
    inside = replace(context, depth=context.depth + 1)
    for title in (each for each in table.children if isinstance(each, nodes.title)):
        yield from _blocks(title, context)
    parts = [part for group in table.children for part in group.children]
    rows = [row for part in parts for row in part.children if isinstance(row, nodes.row)]
    grid: list[dict[int, blocks.Cell]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        entries = [each for each in row.children if isinstance(each, nodes.entry)]
        contents = [list(_children(entry, inside)) for entry in entries]
        lines = [
            next((b.line for b in cell if isinstance(b, blocks.Prose)), 0) for cell in contents
        ]
        # An empty cell has no line of its own.
        row_line = next(filter(None, lines), context.line + context.offset)
        for entry, content, line in zip(entries, contents, lines, strict=True):
            yield from (each for each in content if isinstance(each, blocks.Excluded))
            cell = blocks.Cell(line or row_line, blocks.text_of(content))
            first = next(column for column in count() if column not in grid[number])
            for spanned in grid[number : number + 1 + entry.get("morerows", 0)]:
                spanned |= dict.fromkeys(range(first, first + 1 + entry.get("morecols", 0)), cell)
    cells = [tuple(cell for _, cell in sorted(row.items())) for row in grid]
    header_rows = max(sum(isinstance(row.parent, nodes.thead) for row in rows), 1)
    header = tuple(map(_joined, zip(*cells[:header_rows], strict=False)))
    yield blocks.Table((header, *cells[header_rows:]))


def _joined(cells: Sequence[blocks.Cell]) -> blocks.Cell:
    """A column's header, where the table has several rows of them."""
    texts = dict.fromkeys(cell.text for cell in cells if cell.text)
    return blocks.Cell(cells[0].line, ", ".join(texts))


def _spans(node: nodes.Node) -> Iterator[Span]:
    if isinstance(node, nodes.Text):
        yield Span(node.astext())
    elif isinstance(node, nodes.literal):
        yield Span(node.astext(), verbatim=True, is_math=node.get("is_math", False))
    elif not isinstance(node, nodes.footnote_reference | nodes.system_message):
        for child in node.children:
            yield from _spans(child)
