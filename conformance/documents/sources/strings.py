"""Work out the text of a docstring from its expression, without running any of it."""

import ast
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple

from conformance.documents.markup.blocks import MAX_PAGE


class Literal(NamedTuple):
    """The lines of a file on which a string is written."""

    file: Path
    first: int
    last: int


class Text(NamedTuple):
    value: str
    literals: tuple[Literal, ...] = ()


Value = Text | dict[str, Any] | None


def evaluate(node: ast.expr, file: Path, look_up: Callable[[ast.expr], Value]) -> Value:
    """`look_up` gives the value of a name. What only a run could tell is None."""

    def value(node: ast.expr) -> Value:
        match node:
            case ast.Constant(str(constant)):
                return Text(constant, (here(node),))
            case ast.JoinedStr(parts):
                return joined([Text("", (here(node),)), *map(text, parts)])
            case ast.FormattedValue(inner):
                return value(inner)
            case ast.BinOp(left, ast.Add(), right):
                return joined([text(left), text(right)])
            case ast.BinOp(left, ast.Mod(), right):
                return joined([text(left), Text(" "), text(right)])
            case ast.Dict(keys, values):
                return table(zip(map(key, keys), values, strict=True))
            case ast.Subscript(owner, ast.Constant(str(name))):
                found = value(owner)
                return found.get(name) if isinstance(found, dict) else None
            case ast.Call(function, arguments, keywords):
                return called(function, arguments, table((k.arg, k.value) for k in keywords))
        return look_up(node)

    def here(node: ast.expr) -> Literal:
        return Literal(file, node.lineno, node.end_lineno or node.lineno)

    def key(node: ast.expr | None) -> str | None:
        return None if node is None else text(node).value

    def text(node: ast.expr) -> Text:
        """Code that has no value here stands as it is written, so that a change to it shows."""
        found = value(node)
        return found if isinstance(found, Text) else Text(f"<{ast.unparse(node)}>", (here(node),))

    def table(pairs: Iterable[tuple[str | None, ast.expr]]) -> dict[str, Any]:
        return _merged(value(node) if name is None else {name: value(node)} for name, node in pairs)

    def called(function: ast.expr, arguments: list[ast.expr], keywords: dict[str, Any]) -> Value:
        match function, arguments:
            case ast.Attribute(owner, "format"), _:
                numbered = {str(n): text(each) for n, each in enumerate(arguments)}
                return _formatted(text(owner), numbered | keywords)
            case ast.Attribute(owner, "replace"), [old, new]:
                whole, words = text(owner), text(new)
                changed = whole.value.replace(text(old).value, words.value, 100)
                return joined([Text(changed, whole.literals + words.literals)])
            case ast.Attribute(_, "dedent") | ast.Name("dedent"), [inner]:
                return text(inner)._replace(value=textwrap.dedent(text(inner).value))
            # The two helpers with which PyTorch shares descriptions between docstrings.
            case ast.Name("parse_kwargs"), [inner]:
                return _entries(text(inner))
            case ast.Name("merge_dicts" | "dict"), _:
                return _merged([*map(value, arguments), keywords])
        return None

    return text(node) if (found := value(node)) is None else found


def joined(parts: list[Text]) -> Text:
    # Cut just past the limit of a document, which is then refused by name.
    value = "".join(part.value for part in parts)[: MAX_PAGE + 1]
    return Text(value, tuple(dict.fromkeys(each for part in parts for each in part.literals)))


def _merged(tables: Iterable[Value]) -> dict[str, Any]:
    return {key: value for each in tables if isinstance(each, dict) for key, value in each.items()}


def _entries(listing: Text) -> dict[str, Text]:
    """Each entry starts a line with four spaces, and is known by its first word."""
    entries = filter(None, map(str.strip, re.split(r"\n\s{4}(?=\S)", listing.value)))
    return {entry.partition(" ")[0]: listing._replace(value=entry) for entry in entries}


def _formatted(template: Text, fields: Mapping[str, Any]) -> Text:
    parts, position = [Text("", template.literals)], 0
    with suppress(ValueError):  # Unbalanced braces leave the template as it is.
        for literal, name, _, _ in Formatter().parse(template.value):
            parts.append(Text(literal))
            if name is not None:
                found = fields.get(name or str(position))
                parts.append(found if isinstance(found, Text) else Text(f"{{{name}}}"))
                position += not name
        return joined(parts)
    return template


def places(text: Text, lines_of: Callable[[Path], list[str]]) -> list[tuple[str, int]]:
    """The file and line on which each line of the text is written."""
    written = [
        (str(file), number, lines_of(file)[number - 1].replace("\\", ""))
        for file, first, last in text.literals
        for number in range(first, last + 1)
    ]
    found, cursor = [], 0
    for line in text.value.split("\n"):
        start = line.replace("\\", "").strip()[:40]
        for index in (*range(cursor, len(written)), *range(cursor)) if start else ():
            if start in written[index][2]:
                cursor = index + 1
                break
        found.append(written[max(cursor - 1, 0)][:2])
    return found
