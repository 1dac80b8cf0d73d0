"""Take the reStructuredText out of a sphinx-gallery script, leaving each line where it is."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby

from conformance.documents.markup.blocks import Excluded

_DOCSTRING = re.compile(r"""\A((?:[ \t]*(?:#.*)?\n)*)[rRuU]?(\"\"\"|''')((?s:.*?))\2""")
_SEPARATOR = re.compile(r"#{20,}|# ?%%")
_UNDERLINE = re.compile(r"^([=#*~^-])\1{2,}[ \t]*$", re.MULTILINE)


def is_gallery(script: str) -> bool:
    """sphinx-gallery asks for a docstring that holds a title."""
    docstring = _DOCSTRING.match(script)
    return bool(docstring and _UNDERLINE.search(docstring[3]))


def gallery_text(script: str) -> str:
    """Code cells become blank lines: the gallery's own build runs them."""
    docstring = _DOCSTRING.match(script)
    opening = "\n" * docstring[1].count("\n") + docstring[3] if docstring else ""
    rest = script[docstring.end() :] if docstring else script
    lines: list[str] = []
    cell: list[str] | None = None
    for line in [*rest.split("\n"), ""]:
        if cell is not None and line.startswith("#") and not _SEPARATOR.match(line):
            cell.append(line[1:])
            continue
        if cell:
            lines += textwrap.dedent("\n".join(cell)).split("\n")
        cell = [] if _SEPARATOR.match(line) else None
        lines.append("")
    return opening + "\n".join(lines)


def code_cells(script: str, text: str) -> Iterator[Excluded]:
    """What `gallery_text` blanked out of the script to make `text`."""
    lines = zip(script.split("\n"), text.split("\n"), strict=False)
    for is_text, run in groupby(enumerate(lines, 1), lambda each: bool(each[1][1].strip())):
        numbers, pairs = zip(*run, strict=True)
        if not is_text:
            yield Excluded(numbers[0], "\n".join(code for code, _ in pairs), "code cell")
