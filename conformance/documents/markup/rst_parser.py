"""Run docutils with stand-ins for every role and directive, so that parsing opens no file."""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers import rst
from docutils.parsers.rst import directives, roles, states
from docutils.parsers.rst.directives.tables import ListTable
from docutils.statemachine import StringList

from conformance.documents.markup import blocks
from conformance.documents.markup.directives import CODE, csv_rows, take_apart, trimmed

# The directives into which a docstring's "Args:" and "Returns:" are rewritten.
PARAMETERS = "docstring-parameters"
RETURNS = "docstring-returns"

_ENTRY = re.compile(r"((?:\\?\*){0,2}\w+(?:, ?\*{0,2}\w+)*) ?(?:\(.*?\))? ?(?::(?!\w+:`)\s*|$)")
_ONE_AT_A_TIME = threading.Lock()


def parse_rst(text: str) -> nodes.document:
    document = utils.new_document("<document>", _settings())
    mistakes = count(1)

    def note_mistake(message: nodes.system_message) -> None:
        """After each one docutils starts afresh, which on a long page takes seconds in all."""
        if next(mistakes) > blocks.MAX_MISTAKES:
            raise blocks.TooComplex(f"its markup has more than {blocks.MAX_MISTAKES} mistakes")

    document.reporter.attach_observer(note_mistake)
    with _ONE_AT_A_TIME, _stand_ins():
        try:
            _parser().parse(text, document)
        except RecursionError:
            raise blocks.TooComplex.nesting() from None
    return document


@cache
def _settings() -> Any:
    settings = frontend.get_default_settings(rst.Parser)
    settings.report_level = settings.halt_level = 5
    settings.file_insertion_enabled = settings.raw_enabled = False
    # Beyond its own limit docutils drops the whole text; ours is on paragraphs, and refuses aloud.
    settings.line_length_limit = 10**9
    return settings


@cache
def _parser() -> rst.Parser:
    return rst.Parser()


@contextmanager
def _stand_ins() -> Iterator[None]:
    """Replace the look-ups, as Sphinx does: registering would change docutils for other users."""
    patches: list[tuple[object, str, object]] = [
        (directives, "directive", _find_directive),
        (roles, "role", _find_role),
        (states.Inliner, "parse", _bounded(states.Inliner.parse)),
    ]
    originals = [(owner, name, getattr(owner, name)) for owner, name, _ in patches]
    try:
        for owner, name, replacement in patches:
            setattr(owner, name, replacement)
        yield
    finally:
        for owner, name, original in originals:
            setattr(owner, name, original)


def _bounded(parse_inline: Any) -> Any:
    def parse(inliner: states.Inliner, text: str, line: int, *context: object) -> Any:
        blocks.check_paragraph(text, line)
        return parse_inline(inliner, text, line, *context)

    return parse


def _find_role(*_: object) -> tuple[object, list[nodes.system_message]]:
    return _role, []


def _role(name: str, source: str, text: str, *_: object) -> tuple[list[nodes.Node], list[str]]:
    verbatim = name in ("math", "code", "")
    content = utils.unescape(text, restore_backslashes=verbatim)
    shown = blocks.render_role(name or "code", content)
    return [nodes.literal(source, shown.text, is_math=shown.is_math)], []


def _find_directive(name: str, *_: object) -> tuple[type[rst.Directive], list[str]]:
    special: dict[str, type[rst.Directive]] = {"list-table": ListTable, PARAMETERS: _Parameters}
    return special.get(name.lower(), _AnyDirective), []


def carrying(*found: blocks.Block) -> nodes.container:
    """A node for blocks that are ready, and need no more parsing."""
    return nodes.container(blocks=found)


class _AnyDirective(rst.Directive):
    has_content = True

    def run(self) -> list[nodes.Node]:
        name, line = self.name.lower(), self.lineno
        skipped = max(self.content_offset + 1 - line, 0) if self.content else 1
        parts = take_apart(name, [*[""] * skipped, *self.content], line)
        text, start = trimmed(parts.body, line)
        found: list[nodes.Node] = [carrying(*parts.excluded)]
        found += (self._parsed(caption, at) for at, caption in parts.captions)
        if name == "math" or name in CODE:
            found.append(carrying((blocks.Formula if name == "math" else blocks.Code)(start, text)))
        elif name == "raw":
            found.append(carrying(blocks.as_prose(start, blocks.without_tags(text))))
        elif name == "csv-table":
            found.append(self._table(csv_rows(parts, line)))
        else:
            found.append(self._parsed(text, start, self._scope(name)))
        return found

    def _scope(self, name: str) -> str:
        if isinstance(self.state.parent, nodes.substitution_definition):
            return f"|{self.state.parent['names'][0]}|"
        return "returns" if name == RETURNS else ""

    def _parsed(self, text: str, line: int, scope: str = "") -> nodes.Element:
        lines = text.split("\n")
        items = [("<document>", line - 1 + n) for n in range(len(lines))]
        container = nodes.container(scope=scope)
        if text.strip():
            self.state.nested_parse(StringList(lines, items=items), line - 1, container)
        return container

    def _table(self, rows: Iterable[tuple[int, list[str]]]) -> nodes.table:
        body = nodes.tbody()
        for line, cells in rows:
            body += nodes.row("", *(nodes.entry("", self._parsed(cell, line)) for cell in cells))
        return nodes.table("", nodes.tgroup("", body))


class _Parameters(rst.Directive):
    """Entries of the form `name (type): description`, continued on indented lines."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        lines = self.content
        starts = [index for index, line in enumerate(lines) if index == 0 or _ENTRY.match(line)]
        ends = [*starts[1:], len(lines)]
        return [self._entry(start, end) for start, end in zip(starts, ends, strict=False)]

    def _entry(self, start: int, end: int) -> nodes.Node:
        first, *rest = self.content.data[start:end]
        entry = _ENTRY.match(first)
        names = entry[1].replace("\\", "") if entry else ""
        margin = min((len(line) - len(line.lstrip()) for line in rest if line), default=0)
        description = [first[entry.end() :] if entry else first, *(line[margin:] for line in rest)]
        container = nodes.container(scope=names, parameters=names)
        container.line = self.content_offset + start + 1
        body = StringList(description, items=self.content.items[start:end])
        if entry and (kind := first[entry.end(1) : entry.end()].strip(" :")):
            container += carrying(blocks.Excluded(container.line, kind, "parameter type"))
        self.state.nested_parse(body, self.content_offset + start, container)
        return container
