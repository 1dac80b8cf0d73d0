"""Reduce reStructuredText to blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from docutils import nodes

from conformance.documents.markup import blocks
from conformance.documents.markup.blocks import Block, Span
from conformance.documents.markup.rst_parser import parse_rst

_UNRENDERED = (nodes.comment, nodes.target, nodes.substitution_definition, nodes.label)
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
            yield blocks.Heading(context.level + 1, title)
            yield from _children(node, replace(context, level=context.level + 1, section=title))
        case nodes.title():
            pass
        case nodes.system_message():
            yield from _rescued(node, context)
        case nodes.literal_block() | nodes.doctest_block():
            yield blocks.Code(line, node.astext())
        case nodes.math_block():
            yield blocks.Formula(line, node.astext())
        case nodes.table():
            yield blocks.Table(tuple(_row(row, context) for row in _rows(node)))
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
    inside = replace(context, depth=depth, scope=names or node.get("scope") or context.scope)
    if isinstance(node, nodes.enumerated_list):
        for number, item in enumerate(node.children, node.get("start", 1)):
            yield from _children(item, replace(inside, scope=blocks.in_item(inside.scope, number)))
    else:
        yield from _children(body, inside)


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


def _rows(table: nodes.table) -> Iterator[nodes.row]:
    for group in table.children:
        for part in group.children:
            yield from (row for row in part.children if isinstance(row, nodes.row))


def _row(row: nodes.row, context: _Context) -> tuple[blocks.Cell, ...]:
    inside = replace(context, depth=context.depth + 1)
    contents = [list(_children(entry, inside)) for entry in row if isinstance(entry, nodes.entry)]
    lines = [next((b.line for b in cell if isinstance(b, blocks.Prose)), 0) for cell in contents]
    # An empty cell has no line of its own.
    row_line = next(filter(None, lines), context.line + context.offset)
    return tuple(
        blocks.Cell(line or row_line, blocks.text_of(cell))
        for line, cell in zip(lines, contents, strict=True)
    )


def _spans(node: nodes.Node) -> Iterator[Span]:
    if isinstance(node, nodes.Text):
        yield Span(node.astext())
    elif isinstance(node, nodes.literal):
        yield Span(node.astext(), verbatim=True)
    elif not isinstance(node, nodes.footnote_reference | nodes.system_message):
        for child in node.children:
            yield from _spans(child)
