"""Carry a change of a statement's rendered words over to its source, and keep the markup."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from conformance.documents.reviews import Review
from conformance.documents.statements import Statement, StatementKind

_TOKEN = re.compile(r"\w+|\S")
_NEW_TOKEN = re.compile(r"`[^`]*`|\w+|\S")
# Inline markup, which an edit takes whole or stays inside.
_INLINE = re.compile(
    r"``.+?``|(?::[\w:-]+:|\{[\w:-]+\})?`[^`]+`_{0,2}|\*\*\w.*?\*\*|(?<![\w*])\*\w[^*\n]*\*"
    r"|\$[^$\n]+\$|\[[^\]\n]+\]\([^)\s]+\)",
    re.DOTALL,
)
_OPENER = re.compile(r"(?:[-*]|\d+\.|#\.) +|(?P<hanging>\.\. \w+:: |\*{0,2}\w+(?: ?\(.*?\))?: )")
_LONGEST_LINE = 100
_WRAP_HERE = "\0"  # No text that was read holds one.


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    wraps: bool = False


def edits_for(statement: Statement, review: Review, source: str) -> list[list[Edit]]:
    """Ways to edit `source`, the neatest first. Only reading the result tells which one takes."""
    lines = source.split("\n")
    first = max((statement.line or 1) - 1, 0)
    start = sum(len(line) + 1 for line in lines[:first])
    if statement.kind is StatementKind.EXAMPLE:
        return [list(_in_code(review, source, start, _margin(lines[first])))]
    if (
        statement.kind is StatementKind.SENTENCE
        and first
        and statement.text[:12] in lines[first - 1]
    ):
        start -= len(lines[first - 1]) + 1
    # The markup of a cross-reference can be several times as long as what it shows.
    window = source[start : start + len(lines[first]) + 4 * len(statement.text) + 200]
    is_markdown = (statement.file or "").endswith(".md")
    ways = []
    for ticks in ("`", "``") if is_markdown else ("``",):  # Markdown may hold blocks of rst.
        found = _in_prose(statement.text, review, window, ticks)
        edits = [Edit(start + each.start, start + each.end, each.text) for each in found]
        if statement.kind is StatementKind.CELL:
            ways.append([_keeping_width(edit, source) for edit in edits])
        else:
            # A paragraph that is written on one long line stays so.
            wraps = len(lines[first]) <= _LONGEST_LINE + 20
            wrapping = [e._replace(wraps=wraps and len(e.text) > e.end - e.start) for e in edits]
            ways += [wrapping, edits]
    return [way for n, way in enumerate(ways) if way and way not in ways[:n]]


def _margin(line: str) -> str:
    """The indentation, with the comment sign of a gallery script."""
    return line.removesuffix(re.sub(r"^\s*(?:#(?: |$))?\s*", "", line))


def _in_code(review: Review, source: str, start: int, margin: str) -> Iterator[Edit]:
    for old, new in review.replace.items():
        pattern = r"\s*\n\s*".join(re.escape(line.strip()) for line in old.strip().split("\n"))
        if found := re.compile(pattern).search(source, start):
            yield Edit(*found.span(), new.strip().replace("\n", f"\n{margin}"))


def _in_prose(rendered: str, review: Review, window: str, ticks: str) -> Iterator[Edit]:
    old, written = list(_TOKEN.finditer(rendered)), list(_TOKEN.finditer(window))
    matcher = SequenceMatcher(None, [t[0] for t in old], [t[0] for t in written], autojunk=False)
    place = {
        a + n: written[b + n] for a, b, size in matcher.get_matching_blocks() for n in range(size)
    }
    spans = [each.span() for each in _INLINE.finditer(window)]
    for begin, end, new in _changes(rendered, review):
        inside = [place[n] for n, t in enumerate(old) if n in place and begin <= t.start() < end]
        before = [place[n] for n, t in enumerate(old) if n in place and t.end() <= begin]
        if inside:
            left, right = inside[0].start(), inside[-1].end()
        elif new.endswith(" ") or not before:
            left = min((t.start() for n, t in place.items() if old[n].start() >= end), default=0)
            left = right = min([left, *(a for a, b in spans if a < left < b)])
        else:
            left = right = max(
                [before[-1].end(), *(b for a, b in spans if a < before[-1].end() < b)]
            )
        around = [(a, b) for a, b in spans if a < right and left < b]
        if (
            len(around) == 1
            and around[0][0] < left
            and right < around[0][1]
            and " " not in new.strip()
        ):
            yield Edit(left, right, new.replace("`", ""))
            continue
        left, right = min([left, *(a for a, _ in around)]), max([right, *(b for _, b in around)])
        if not new.strip():  # The words go with one of the spaces beside them.
            is_doubled = window[right : right + 1] in " .,\n"
            left = len(window[:left].rstrip()) if is_doubled else left
        yield Edit(left, right, new.replace("`", ticks))


def _changes(rendered: str, review: Review) -> Iterator[tuple[int, int, str]]:
    """Each range of the rendered text with its substitute, less the words at its ends that stay."""
    for old, new in review.replace.items() or [(rendered, review.rewrite)]:
        start = rendered.index(old)
        theirs = list(_NEW_TOKEN.finditer(new))
        head = tail = 0
        plain = [each[0].strip("`") for each in theirs]
        for token, word in zip(theirs, plain, strict=True):
            rest = old[head:].lstrip()
            if not re.match(re.escape(word) + r"(?!\w)" * word[-1:].isalnum(), rest):
                break
            head, tail = len(old) - len(rest) + len(word), token.end()
        old_rest, new_rest = old[head:], new[tail:]
        for token, word in zip(reversed(theirs), reversed(plain), strict=True):
            kept = re.search(r"(?<!\w)" * word[:1].isalnum() + re.escape(word) + r"\s*$", old_rest)
            if token.start() < tail or not kept:
                break
            old_rest, new_rest = old_rest[: kept.start()], new[tail : token.start()]
        if not old_rest.strip():
            # An insertion follows the word before it or, ending in a space, precedes the next.
            new_rest = new_rest.rstrip() if head and old_rest else new_rest
        else:
            new_rest = new_rest.strip() if _spaced_alike(old_rest, new_rest) else new_rest.rstrip()
        yield start + head, start + head + len(old_rest), new_rest


def _spaced_alike(old: str, new: str) -> bool:
    return old[:1].isspace() == new[:1].isspace()


def _keeping_width(edit: Edit, source: str) -> Edit:
    """A cell of a drawn table takes up or gives back the spaces before its border."""
    rest = re.compile(r"([^|\n]*?)( +)(?=\||$)", re.MULTILINE).match(source, edit.end)
    if not rest:
        return edit
    room = len(rest[2]) - len(edit.text) + edit.end - edit.start
    return Edit(edit.start, rest.end(), edit.text + rest[1] + " " * max(room, 1))


def applied(source: str, edits: Iterable[Edit]) -> str:
    """Of two edits that overlap, the later one is made."""
    text, end = source, len(source)
    for edit in sorted(edits, reverse=True):
        if edit.end <= end:
            text = text[: edit.start] + _WRAP_HERE * edit.wraps + edit.text + text[edit.end :]
            end = edit.start
    lines = text.split("\n")
    return "\n".join(_wrapped(line) if _WRAP_HERE in line else line for line in lines)


def _wrapped(line: str) -> str:
    """Broken at spaces outside inline markup, with the indentation of its paragraph."""
    whole = line.replace(_WRAP_HERE, "")
    line = whole.rstrip()
    if len(line) <= _LONGEST_LINE:
        return whole
    margin = _margin(line)
    if opener := _OPENER.match(line, len(margin)):
        margin += " " * (4 if opener["hanging"] else len(opener[0]))
    glued = _INLINE.sub(lambda markup: markup[0].replace(" ", "\0"), line)
    lines = textwrap.wrap(
        glued,
        _LONGEST_LINE,
        subsequent_indent=margin,
        expand_tabs=False,
        replace_whitespace=False,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace("\0", " ") + whole[len(line) :]
