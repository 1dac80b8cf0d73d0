"""Reduce MyST Markdown to blocks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.myst_blocks import myst_block_plugin
from mdit_py_plugins.myst_role import myst_role_plugin

from conformance.documents.markup import blocks
from conformance.documents.markup.blocks import Block, Span

_FRONT_MATTER = re.compile(r"\A---\n(?:.+\n)*?---$", re.MULTILINE)
_DIRECTIVE = re.compile(r"\{([\w:-]+)\}\s*(.*)")
_TAG = re.compile(r"<[^<>]*>")
# A list and its item are two levels to markdown-it, and one to a reader.
_MAX_LEVEL = 2 * blocks.MAX_NESTING + 1


def read_myst(text: str) -> list[Block]:
    return list(_read(_FRONT_MATTER.sub(_only_newlines, text, count=1), first_line=1, depth=0))


def _only_newlines(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_LEVEL + 3}).enable("table")
    for plugin in (colon_fence_plugin, deflist_plugin, myst_block_plugin, myst_role_plugin):
        parser.use(plugin)
    parser.core.ruler.after("block", "limits", _refuse_beyond_limits)
    return parser.use(dollarmath_plugin, double_inline=True, allow_blank_lines=False)


def _refuse_beyond_limits(state: StateCore) -> None:
    """markdown-it would drop what is nested too deeply without a word."""
    for token in state.tokens:
        if token.level > _MAX_LEVEL:
            raise blocks.TooComplex.nesting()
        if token.type == "inline":
            blocks.check_paragraph(token.content, state.env["first_line"] + (token.map or [0])[0])


def _parse(text: str, first_line: int, depth: int) -> SyntaxTreeNode:
    if depth > blocks.MAX_NESTING:
        raise blocks.TooComplex.nesting()
    return SyntaxTreeNode(_parser().parse(text, {"first_line": first_line}))


def _read(text: str, first_line: int, depth: int) -> Iterator[Block]:
    return _blocks(_parse(text, first_line, depth), first_line, depth)


def _line(node: SyntaxTreeNode, first_line: int) -> int:
    return first_line + (node.map[0] if not node.is_root and node.map else 0)


def _blocks(node: SyntaxTreeNode, first_line: int, depth: int) -> Iterator[Block]:
    line = _line(node, first_line)
    match node.type:
        case "heading":
            yield blocks.Heading(int(node.tag[1]), blocks.plain(_spans(node)))
        case "inline":
            yield blocks.Prose(line, tuple(_spans(node)), node.content)
        case "code_block":
            yield blocks.Code(line, node.content)
        case "math_block" | "math_block_label":
            yield blocks.Formula(line, node.content)
        case "fence" | "colon_fence":
            yield from _fence(node, line, depth + 1)
        case "html_block":
            yield from _read(_without_html(node.content), line, depth + 1)
        case "ordered_list":
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                yield from (_numbered(each, number) for each in _blocks(item, first_line, depth))
        case "table":
            rows = [row for part in node.children for row in part.children]
            yield _table(rows, first_line, depth)
        case _:
            for child in node.children:
                yield from _blocks(child, first_line, depth)


def _numbered(block: Block, number: int) -> Block:
    if not isinstance(block, blocks.Prose):
        return block
    scopes = (blocks.in_item("", number), block.scope)
    return replace(block, scope=", ".join(filter(None, scopes)))


def _without_html(html: str) -> str:
    comment, closed, rest = html.partition("-->")
    if closed and html.lstrip().startswith("<!--"):
        html = "\n" * comment.count("\n") + rest
    text = _TAG.sub(_only_newlines, html).replace("<", "&lt;")
    return "\n".join(line.strip() for line in text.split("\n"))


def _fence(node: SyntaxTreeNode, line: int, depth: int) -> Iterator[Block]:
    directive = _DIRECTIVE.match(node.info.strip())
    name, argument = directive.groups() if directive else ("", "")
    if _was_left_open(node):
        yield from _read(node.content, line + 1, depth)
    elif name == "eval-rst":
        from conformance.documents.markup.rst import read_rst

        yield from read_rst(node.content, line + 1)
    elif not directive and node.type == "fence":
        yield blocks.Code(line + 1, node.content)
    elif name not in blocks.SILENT_DIRECTIVES:
        yield from _directive(name, argument, node.content.split("\n"), line, depth)


def _was_left_open(fence: SyntaxTreeNode) -> bool:
    """Whether it ran to the end of the text, or on to the closing line of a later fence."""
    start, end = fence.map or (0, 0)
    lines = fence.content.splitlines()
    reopened = re.compile(re.escape(fence.markup) + r"[{\w]")
    return end - start < len(lines) + 2 or any(map(reopened.match, lines))


def _directive(
    name: str, argument: str, lines: list[str], line: int, depth: int
) -> Iterator[Block]:
    start = _start_of_body(lines)
    if name in blocks.VERSION_NOTES:
        argument = argument.partition(" ")[2]
    elif name != "math" and name not in blocks.ADMONITIONS:
        argument = ""
    if argument:
        body = "\n".join([argument, *[""] * start, *lines[start:]])
    else:
        body, line = "\n".join(lines[start:]), line + 1 + start
    if name == "math":
        yield blocks.Formula(line, body)
    elif name in blocks.CODE_DIRECTIVES:
        yield blocks.Code(line, body)
    elif name == "list-table":
        yield from _list_table(_parse(body, line, depth), line, depth)
    else:
        yield from _read(body, line, depth)


def _start_of_body(lines: list[str]) -> int:
    start = lines.index("---", 1) + 1 if lines[0] == "---" and "---" in lines[1:] else 0
    while start < len(lines) and blocks.DIRECTIVE_OPTION.match(lines[start].lstrip()):
        start += 1
    while start < len(lines) and not lines[start]:
        start += 1
    return start


def _list_table(root: SyntaxTreeNode, first_line: int, depth: int) -> Iterator[Block]:
    items = [item for outer in root.children for item in outer.children]
    shapes = {tuple(child.type for child in item.children) for item in items}
    if shapes == {("bullet_list",)} and len(root.children) == 1:
        yield _table([item.children[0] for item in items], first_line, depth)
    else:
        yield from _blocks(root, first_line, depth)


def _table(rows: list[SyntaxTreeNode], first_line: int, depth: int) -> blocks.Table:
    def cell(row: SyntaxTreeNode, node: SyntaxTreeNode) -> blocks.Cell:
        line = _line(node if node.map else row, first_line)
        return blocks.Cell(line, blocks.text_of(_blocks(node, first_line, depth)))

    return blocks.Table(tuple(tuple(cell(row, node) for node in row.children) for row in rows))


def _spans(node: SyntaxTreeNode) -> Iterator[Span]:
    match node.type:
        case "text":
            yield Span(node.content)
        case "softbreak" | "hardbreak":
            yield Span("\n")
        case "code_inline" | "math_inline" | "math_inline_double":
            yield Span(node.content, verbatim=True)
        case "myst_role":
            yield blocks.render_role(node.meta["name"], node.content)
        case "image":
            pass
        case _:
            for child in node.children:
                yield from _spans(child)
