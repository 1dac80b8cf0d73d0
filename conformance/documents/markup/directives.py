"""Take a directive apart, by rules that reStructuredText and MyST share.

What is not known to be an argument or an option is prose, so that no new directive hides text.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from conformance.documents.markup.blocks import Excluded

CODE = frozenset(
    {"code", "code-block", "code-cell", "doctest", "parsed-literal", "sourcecode", "testcode"}
)
# Their first line opens the body.
ADMONITIONS = frozenset(
    {"attention", "caution", "danger", "error", "hint", "important", "note", "seealso", "tip"}
    | {"todo", "warning", "admonition", "dropdown", "rubric", "sidebar", "topic", "math", "replace"}
)
_VERSION_NOTES = frozenset({"deprecated", "versionadded", "versionchanged", "versionremoved"})
# These hold no prose. Nothing that they point to is ever opened.
_NOT_FOLLOWED = frozenset(
    {"autosummary", "contents", "graphviz", "image", "include", "index", "literalinclude"}
    | {"mermaid", "meta", "role", "testcleanup", "testsetup", "toctree"}
)
# Their first line is a name, a file, a language or a layout.
_TAKES_ARGUMENT = re.compile(
    r"auto\w+|(py|c|cpp):\w+|(current)?module|attribute|class|data|exception|function|method"
    r"|code|code-block|code-cell|doctest|sourcecode|testcode|testoutput|highlight|default-\w+"
    r"|container|cssclass|date|div|figure|grid|ifconfig|only|raw|rst-class|tabularcolumns|unicode"
)
_SHOWN_OPTIONS = ("caption", "subtitle", "title")
_OPTION = re.compile(r"\s*:([\w-]+):(?:\s+|$)(.*)")
_YAML_OPTION = re.compile(r"([\w-]+):\s*(.*)|()(.*)")


@dataclass(frozen=True)
class Directive:
    captions: list[tuple[int, str]]
    """Prose that stands before the body, each piece with its line."""
    excluded: list[Excluded]
    options: dict[str, str]
    body: list[str]
    """A line for each of the directive's own, blank where it is no part of the body."""


def take_apart(name: str, lines: Sequence[str], line: int) -> Directive:
    """`lines[0]` is what follows the name on the directive's own line, which is `line`."""
    first, found = lines[0].strip(), Directive([], [], {}, list(lines))
    for index, key, value in _options(lines):
        found.options[key], found.body[index] = value, ""
        if key in _SHOWN_OPTIONS:
            found.captions.append((line + index, value))
        elif value and (name, key) != ("csv-table", "header"):
            found.excluded.append(Excluded(line + index, value, "directive option"))
    if name in _NOT_FOLLOWED:
        found.excluded.append(Excluded(line, "\n".join(found.body), f"{name} directive"))
        found.body.clear()
    elif name in _VERSION_NOTES:
        version, _, rest = first.partition(" ")
        found.excluded.append(Excluded(line, version, "directive argument"))
        found.body[0] = rest.lstrip()
    elif _TAKES_ARGUMENT.fullmatch(name):
        found.excluded.append(Excluded(line, first, "directive argument"))
        found.body[0] = ""
    elif name not in ADMONITIONS:
        found.captions.insert(0, (line, first))
        found.body[0] = ""
    return found


def _options(lines: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    start = 1
    if list(lines[1:2]) == ["---"] and "---" in lines[2:]:
        start = lines.index("---", 2) + 1
        for index in range(1, start):
            option = _YAML_OPTION.match(lines[index].strip("-"))
            if option:
                yield index, option[1] or "", option[2] or option[4] or ""
    for index in range(start, len(lines)):
        if not (option := _OPTION.match(lines[index])):
            return
        yield index, option[1], option[2]


def trimmed(body: Sequence[str], line: int) -> tuple[str, int]:
    """The body from its first line that is not blank, and the number of that line."""
    start = next((index for index, text in enumerate(body) if text.strip()), 0)
    return "\n".join(body[start:]), line + start


def csv_rows(directive: Directive, line: int) -> Iterator[tuple[int, list[str]]]:
    """The rows of a csv-table with their lines, the header first."""
    name = directive.options.get("delim", ",")
    delimiter = {"tab": "\t", "space": " "}.get(name, name[:1] or ",")
    if header := directive.options.get("header"):
        yield line, next(csv.reader([header], skipinitialspace=True))
    lines = (f"{text}\n" for text in directive.body)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    yield from ((line + reader.line_num - 1, row) for row in reader if any(map(str.strip, row)))
