"""A docstring, wherever it was read, and its statements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import docutils

from conformance.cache import remembered
from conformance.documents.markup import blocks
from conformance.documents.markup.splitting import split_blocks
from conformance.documents.sources import scope
from conformance.documents.statements import Statement, StatementKind
from conformance.errors import UsageError
from conformance.probe.docstrings import public_name

# Name (with its stars) -> repr of its default.
Parameters = Mapping[str, str | None]


@dataclass(frozen=True)
class Docstring:
    name: str
    text: str
    file: str | None = None
    line: int | None = None
    parameters: Parameters | None = None
    """None where there is no signature."""
    whole: bool = True
    """Otherwise only its paragraphs about gradients are read."""
    places: Sequence[tuple[str, int]] = ()
    """The file and line of each of its lines, where it is put together from several strings."""
    others: Sequence["Docstring"] = ()
    """Those of the other things that go by its name, such as a fallback."""


@dataclass(frozen=True)
class Docstrings:
    by_name: Mapping[str, Docstring] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    failed_imports: Mapping[str, str] = field(default_factory=dict)

    def name_of(self, document: str) -> str:
        """The one name under which a document is listed, of the several that it may go by."""
        public = public_name(document, scope.PUBLIC_NAMES)
        return self.aliases.get(public, public)

    def split(self) -> list[Statement]:
        return [statement for each in self.by_name.values() for statement in split_docstring(each)]


def split_docstring(docstring: Docstring) -> list[Statement]:
    found = _split(docstring.name, docstring.text, docstring.whole)
    statements = [_placed(statement, docstring) for statement in found]
    for other in docstring.others:
        seen = {each.hash for each in statements}
        # Signatures are compared with the parameters of the first alone.
        more = (each for each in split_docstring(other) if each.kind is not StatementKind.SIGNATURE)
        statements += [each for each in more if each.hash not in seen]
    return statements


@cache
def _split(name: str, text: str, whole: bool) -> list[Statement]:
    content = f"docstring {name} {whole} {docutils.__version__} {text}"
    return remembered(content, list[Statement], lambda: _parsed(name, text, whole))


def _parsed(name: str, text: str, whole: bool) -> list[Statement]:
    from conformance.documents.markup.google import read_docstring

    try:
        parsed = read_docstring(name, text)
    except blocks.TooComplex as cause:
        raise UsageError(f"cannot read the docstring of {name}: {cause}") from None
    statements = split_blocks(name, parsed if whole else _about_gradients(parsed), None, False)
    return sorted(statements, key=lambda statement: statement.line or 0)


def _about_gradients(parsed: Sequence[blocks.Block]) -> list[blocks.Block]:
    """Each paragraph that speaks of them, or that describes a parameter such as requires_grad."""
    paragraphs = (each for each in parsed if isinstance(each, blocks.Prose))
    return [p for p in paragraphs if scope.is_about_gradients(f"{p.scope} {blocks.plain(p.spans)}")]


def _placed(statement: Statement, docstring: Docstring) -> Statement:
    offset = (statement.line or 1) - 1
    if docstring.places:
        file, line = docstring.places[min(offset, len(docstring.places) - 1)]
        return replace(statement, file=file, line=line)
    return replace(statement, file=docstring.file, line=docstring.line and docstring.line + offset)
