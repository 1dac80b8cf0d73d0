"""Reduce MyST Markdown to blocks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any
from urllib.parse import unquote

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
from conformance.documents.markup.directives import CODE, csv_rows, take_apart, trimmed

_FRONT_MATTER = re.compile(r"\A---\n((?:.+\n)*?)---$", re.MULTILINE)
_DIRECTIVE = re.compile(r"\{([\w:-]+)\}\s*(.*)")
# A list and its item are two levels to markdown-it, and one to a reader.
_MAX_LEVEL = 2 * blocks.MAX_NESTING + 1


def read_myst(text: str) -> list[Block]:
    front = _FRONT_MATTER.match(text)
    rest = "\n" * front[0].count("\n") + text[front.end() :] if front else text
    return [*_front_matter(front[1] if front else ""), *_read(rest, first_line=1, depth=0)]


def _front_matter(text: str) -> Iterator[Block]:
    """The text of a substitution is shown wherever the page uses it, so it is a statement."""
    yield blocks.Excluded(2, text, "front matter")
    if "substitutions" not in text:
        return
    import yaml

    def entries(node: Any) -> dict[str, Any]:
        pairs = node.value if isinstance(node, yaml.MappingNode) else ()
        return {str(key.value): value for key, value in pairs}

    try:
        top = entries(yaml.compose(text, yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError):
        yield blocks.as_prose(2, text)
        return
    for table in (top, entries(top.get("myst"))):
        for name, node in entries(table.get("substitutions")).items():
            start, end = node.start_mark, node.end_mark
            value = node.value if isinstance(node.value, str) else text[start.index : end.index]
            for block in _read(value, start.line + 2, depth=1):
                yield replace(block, scope=f"|{name}|") if type(block) is blocks.Prose else block


@cache
def _parser() -> MarkdownIt:
    options = {"maxNesting": _MAX_LEVEL + 3, "inline_definitions": True}
    parser = MarkdownIt("commonmark", options).enable("table")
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
            yield blocks.Heading(int(node.tag[1]), blocks.plain(_spans(node)), line)
            yield from _images(node, line)
        case "inline":
            yield blocks.Prose(line, tuple(_spans(node)), node.content)
            yield from _images(node, line)
        case "definition" if node.meta["label"].startswith("^"):
            # A short footnote, which looks like the definition of a link.
            yield blocks.as_prose(line, f"{unquote(node.meta['url'])} {node.meta['title']}")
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
            yield from _table(rows, first_line, depth)
        case _:
            for child in node.children:
                yield from _blocks(child, first_line, depth)


def _images(node: SyntaxTreeNode, line: int) -> Iterator[Block]:
    images = (each for each in node.walk() if each.type == "image")
    return (blocks.Excluded(line, image.content, "image") for image in images)


def _numbered(block: Block, number: int) -> Block:
    if not isinstance(block, blocks.Prose):
        return block
    scopes = (blocks.in_item("", number), block.scope)
    return replace(block, scope=", ".join(filter(None, scopes)))


def _without_html(html: str) -> str:
    comment, closed, rest = html.partition("-->")
    if closed and html.lstrip().startswith("<!--"):
        html = "\n" * comment.count("\n") + rest
    text = blocks.without_tags(html).replace("<", "&lt;")
    return "\n".join(line.strip() for line in text.split("\n"))


def _fence(node: SyntaxTreeNode, line: int, depth: int) -> Iterator[Block]:
    directive = _DIRECTIVE.match(node.info.strip())
    name, argument = directive.groups() if directive else ("", "")
    if _was_left_open(node):
        yield from _read(node.content, line + 1, depth)
    elif name.lower() == "eval-rst":
        from conformance.documents.markup.rst import read_rst

        yield from read_rst(node.content, line + 1)
    elif not directive and node.type == "fence":
        yield blocks.Code(line + 1, node.content)
    else:
        lines = [argument if directive else "", *node.content.split("\n")]
        yield from _directive(name.lower(), lines, line, depth)


def _was_left_open(fence: SyntaxTreeNode) -> bool:
    """Whether it ran to the end of the text, or on to the closing line of a later fence."""
    start, end = fence.map or (0, 0)
    lines = fence.content.splitlines()
    reopened = re.compile(re.escape(fence.markup) + r"[{\w]")
    return end - start < len(lines) + 2 or any(map(reopened.match, lines))


def _directive(name: str, lines: list[str], line: int, depth: int) -> Iterator[Block]:
    parts = take_apart(name, lines, line)
    yield from parts.excluded
    for at, caption in parts.captions:
        yield from _read(caption, at, depth)
    body, start = trimmed(parts.body, line)
    if name == "math":
        yield blocks.Formula(start, body)
    elif name in CODE:
        yield blocks.Code(start, body)
    elif name == "list-table":
        yield from _list_table(_parse(body, start, depth), start, depth)
    elif name == "csv-table":
        rows = (
            tuple(blocks.Cell(at, blocks.text_of(_read(cell, at, depth))) for cell in cells)
            for at, cells in csv_rows(parts, line)
        )
        yield blocks.Table(tuple(rows))
    else:
        yield from _read(body, start, depth)


def _list_table(root: SyntaxTreeNode, first_line: int, depth: int) -> Iterator[Block]:
    items = [item for outer in root.children for item in outer.children]
    shapes = {tuple(child.type for child in item.children) for item in items}
    if shapes == {("bullet_list",)} and len(root.children) == 1:
        yield from _table([item.children[0] for item in items], first_line, depth)
    else:
        yield from _blocks(root, first_line, depth)


def _table(rows: list[SyntaxTreeNode], first_line: int, depth: int) -> Iterator[Block]:
    cells: list[list[blocks.Cell]] = [[] for _ in rows]
    for row, found in zip(rows, cells, strict=True):
        for node in row.children:
            content = list(_blocks(node, first_line, depth))
            yield from (each for each in content if isinstance(each, blocks.Excluded))
            line = _line(node if node.map else row, first_line)
            found.append(blocks.Cell(line, blocks.text_of(content)))
    yield blocks.Table(tuple(map(tuple, cells)))


def _spans(node: SyntaxTreeNode) -> Iterator[Span]:
    match node.type:
        case "text":
            yield Span(node.content)
        case "softbreak" | "hardbreak":
            yield Span("\n")
        case "code_inline" | "math_inline" | "math_inline_double":
            yield Span(node.content, verbatim=True, is_math=node.type != "code_inline")
        case "myst_role":
            yield blocks.render_role(node.meta["name"], node.content)
        case "image":
            pass
        case _:
            for child in node.children:
                yield from _spans(child)
