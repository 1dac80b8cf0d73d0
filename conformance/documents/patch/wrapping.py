"""Refill the lines that an edit makes too long or too short, as their author would."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

# Inline markup, which is never broken across lines.
INLINE = re.compile(
    r"``.+?``|(?::[\w:-]+:|\{[\w:-]+\})?`[^`]+`_{0,2}|\*\*\w.*?\*\*|(?<![\w*])\*\w[^*\n]*\*"
    r"|\$[^$\n]+\$|\[[^\]\n]+\]\([^)\s]+\)",
    re.DOTALL,
)
LONGEST_LINE = 120  # PyTorch's linters allow no more in Python.

_USUAL_WIDTH = 100  # where no wrapped line shows the author's
_LINES_THAT_SHOW_A_WIDTH = 6
_CUSTOMARY_WIDTHS = (72, 80, 88, 100, LONGEST_LINE)
_NEARBY_LINES = 60
_RAGGED = 12  # columns left free beyond those of the next word
_GLUE = "\0"  # No text that was read holds one.

_UNBROKEN = re.compile(rf"Defaults?(?::| to) \S+|{INLINE.pattern}", re.DOTALL)
_BULLET = re.compile(r"(?:[-*+]|\d+\.|#\.) +")
_FIELD = re.compile(r"\.\. [\w-]+:: |:\w[\w ]*: ")
_PARAMETER = re.compile(r"(?:\\?\*){0,2}\w+(?: ?\(.*?\))?: ")
_PARAMETERS = re.compile(r"(?i)(?:\w+ )?(?:args|arguments|parameters|attributes|raises):")
_NO_PROSE = re.compile(
    r"""$|\"\"\"|'''|>>>|```|:::|\$\$|\.\. |[|#>]|\{\w+\}$|Default:|([-=~^+])\1\1"""
)
_LAST_OF_PARAGRAPH = re.compile(r"""\"\"\"\S*$|'''\S*$|\\$""")
_QUOTES = ('"""', "'''")


class Passage(NamedTuple):
    """Lines through which words may flow, with the layout that they have."""

    first: int
    last: int
    width: int
    margin: str


def margin_of(line: str) -> str:
    """The indentation, with the comment sign of a gallery script."""
    return line.removesuffix(re.sub(r"^\s*(?:#(?: |$))?\s*", "", line))


def passage_of(lines: Sequence[str], first: int, last: int, is_python: bool) -> Passage | None:
    """From the edited lines on. None on a page whose paragraphs are each one long line."""
    start, end = first, last
    while start and _runs_on(lines, start - 1):
        start -= 1
    while _runs_on(lines, end):
        end += 1
    longest = max(len(line.rstrip()) for line in lines[first : last + 1])
    if longest > LONGEST_LINE and not is_python:
        return None
    is_summary = start == end and _opens_docstring(lines, start)
    width = LONGEST_LINE if is_summary else _width(lines, start, end)
    width = min(max(width, longest), LONGEST_LINE)
    width = next((each for each in _CUSTOMARY_WIDTHS if 0 <= each - width < 8), width)
    while last < end and not _is_meant_break(lines[last], lines[last + 1], width):
        last += 1
    margin = margin_of(lines[first + 1]) if first < end else _usual_margin(lines, first)
    return Passage(first, last, width, margin)


def refilled(text: str, passage: Passage, before: Sequence[str]) -> str:
    """Words move on only until a line of `before` can start as it did."""
    shrinkage = len("\n".join(before)) - len(text)
    lengths = (len(line.rstrip()) for line in text.split("\n") if line not in before)
    if shrinkage < _RAGGED and max(lengths, default=0) <= passage.width:
        return text
    glued = _UNBROKEN.sub(lambda markup: re.sub(r"(?<=\S) (?=\S)", _GLUE, markup[0]), text)
    waiting, done = glued.split("\n"), []
    while waiting:
        line = waiting.pop(0)
        if line.replace(_GLUE, " ") in before:
            done.append(line)
            continue
        head, *more = _wrapped(line.rstrip(), passage) or [""]
        if more:
            rest = passage.margin + line[len(head) :].lstrip()
            done.append(head)
            waiting[:1] = [_joined(rest, waiting[0])] if waiting else [rest]
        elif waiting and _room(line, waiting[0], passage.width) > _RAGGED:
            waiting[0] = _joined(line, waiting[0])
        else:
            done.append(line)
    return "\n".join(done).replace(_GLUE, " ")


def _wrapped(line: str, passage: Passage) -> list[str]:
    margin = margin_of(line)
    return textwrap.wrap(
        line.removeprefix(margin),
        passage.width,
        initial_indent=margin,
        expand_tabs=False,
        replace_whitespace=False,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _joined(line: str, following: str) -> str:
    return f"{line.rstrip()} {_words(following)}"


def _words(line: str) -> str:
    return line.removeprefix(margin_of(line))


def _room(line: str, following: str, width: int) -> int:
    """What would be left of the line with the next word on it."""
    words = _words(following)
    word = _UNBROKEN.match(words)
    size = len(words.partition(" ")[0])
    return width - len(line.rstrip()) - 1 - max(size, word.end() if word else 0)


def _is_meant_break(line: str, following: str, width: int) -> bool:
    """Some authors start each sentence on a new line."""
    return line.rstrip().endswith((".", ":")) and _room(line, following, width) >= 0


def _runs_on(lines: Sequence[str], at: int) -> bool:
    """Whether the next line is of the same paragraph."""
    if at + 1 >= len(lines) or not _words(lines[at]).strip("\"'r "):
        return False
    following = _words(lines[at + 1]).rstrip()
    if _NO_PROSE.match(following) or _BULLET.match(following) or _FIELD.match(following):
        return False
    if _LAST_OF_PARAGRAPH.search(lines[at]) or lines[at].endswith("  "):
        return False
    own, theirs = margin_of(lines[at]), margin_of(lines[at + 1])
    if _hanging_margin(lines, at) == own:
        return theirs == own
    return len(theirs) > len(own)


def _hanging_margin(lines: Sequence[str], at: int) -> str:
    """That of a line which would continue this one."""
    margin, words = margin_of(lines[at]), _words(lines[at])
    if bullet := _BULLET.match(words):
        return margin + " " * bullet.end()
    outer = (
        each for each in reversed(lines[:at]) if each.strip() and len(margin_of(each)) < len(margin)
    )
    is_parameter = _PARAMETER.match(words) and _PARAMETERS.fullmatch(next(outer, "").strip())
    return margin + "    " if is_parameter or _FIELD.match(words) else margin


def _usual_margin(lines: Sequence[str], at: int) -> str:
    """Under a parameter or a directive, authors differ in how far they indent."""
    own, least = margin_of(lines[at]), _hanging_margin(lines, at)
    opener = _words(lines[at])[:1].isalpha(), own
    for each in _around(lines, at) if least != own else ():
        is_alike = (_words(lines[each])[:1].isalpha(), margin_of(lines[each])) == opener
        below = margin_of(lines[each + 1])
        hangs = _hanging_margin(lines, each) == least and _words(lines[each + 1])
        if is_alike and hangs and len(below) > len(own):
            return below
    return least


def _opens_docstring(lines: Sequence[str], at: int) -> bool:
    above = lines[at - 1].strip().lstrip("r") if at else ""
    return above in _QUOTES or lines[at].strip().lstrip("r").startswith(_QUOTES)


def _width(lines: Sequence[str], start: int, end: int) -> int:
    """That of the paragraph's own full lines or, where those are few, of the nearest ones."""
    widths = [len(line) for line in lines[start:end] if not line.endswith((".", ":"))]
    if len(widths) < 2:
        near = [at for at in _around(lines, start) if _is_full(lines, at)]
        widths = [len(lines[at]) for at in near[:_LINES_THAT_SHOW_A_WIDTH]]
    # Of many lines, one may have been left too long.
    return sorted(widths)[-2 if len(widths) > 4 else -1] if widths else _USUAL_WIDTH


def _is_full(lines: Sequence[str], at: int) -> bool:
    """Whether it is prose that was broken in the middle of a sentence."""
    line = lines[at].rstrip()
    is_prose = len(re.findall(r"\b[a-z]+ (?=[a-z]+\b)", line)) > 3 and line[-1] not in ".:"
    return is_prose and 50 < len(line) <= LONGEST_LINE and _runs_on(lines, at)


def _around(lines: Sequence[str], at: int) -> list[int]:
    """The numbers of the lines that have another after them, the nearest first."""
    near = range(max(at - _NEARBY_LINES, 0), min(at + _NEARBY_LINES, len(lines) - 1))
    return sorted(near, key=lambda each: abs(each - at))
