"""Carry a change of a statement's rendered words over to its source, and keep the markup."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from conformance.documents.markup.blocks import render_role
from conformance.documents.patch.wrapping import INLINE, Passage, margin_of, passage_of, refilled
from conformance.documents.reviews import Review
from conformance.documents.statements import Statement, StatementKind

_TOKEN = re.compile(r"\w+|\S")
_NEW_TOKEN = re.compile(r"`[^`]*`|\w+|\S")
_NAMED = re.compile(r"(?::(?P<rst>[\w:-]+):|\{(?P<myst>[\w:-]+)\})?(?:`+|\$)(?P<text>.+?)(?:`+|\$)")
_END_OF_PARAGRAPH = re.compile(r"(?<=\S)[ \t]*\n[ \t#]*\n")
_MATH = ("$", ":math:", "{math}")
_NEARBY = 3000  # characters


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
        return [list(_in_code(review, source, start, margin_of(lines[first])))]
    if (
        statement.kind is StatementKind.SENTENCE
        and first
        and statement.text[:12] in lines[first - 1]
    ):
        start -= len(lines[first - 1]) + 1
    # The markup of a cross-reference can be several times as long as what it shows.
    window = source[start : start + len(lines[first]) + 4 * len(statement.text) + 200]
    if statement.kind is StatementKind.SENTENCE:
        window = _END_OF_PARAGRAPH.split(window)[0]
    is_markdown = (statement.file or "").endswith(".md")
    spellings = _spellings(source, start)
    ways = []
    # Markdown may hold blocks of rst, and pages that were converted keep its double backticks.
    doubled = "``" in source[:start].rpartition("\n\n")[2] + window
    for ticks in ("`", "``") if is_markdown and not doubled else ("``",):
        found = _in_prose(statement.text, review, window)
        edits = [
            Edit(start + each.start, start + each.end, _marked_up(each.text, spellings, ticks))
            for each in found
        ]
        if statement.kind is StatementKind.CELL:
            ways.append([_keeping_width(edit, source) for edit in edits])
        else:
            ways += [[each._replace(wraps=True) for each in edits], edits]
    return [way for n, way in enumerate(ways) if way and way not in ways[:n]]


def _spellings(source: str, start: int) -> dict[str, str]:
    """How the text around marks up each name: that of the nearest use, a later one first."""
    opening = source.rfind("\n\n", 0, max(start - _NEARBY, 0)) + 1
    spellings: dict[str, str] = {}
    found = INLINE.finditer(source, opening, start + _NEARBY)
    for markup in sorted(
        found, key=lambda each: max(each.start() - start, 2 * (start - each.end()))
    ):
        if named := _NAMED.fullmatch(markup[0]):
            role = named["rst"] or named["myst"] or "code"
            spellings.setdefault(render_role(role, named["text"]).text, markup[0])
    return spellings


def _marked_up(text: str, spellings: dict[str, str], ticks: str) -> str:
    return re.sub(r"`([^`]+)`", lambda code: spellings.get(code[1], ticks + code[1] + ticks), text)


def _in_code(review: Review, source: str, start: int, margin: str) -> Iterator[Edit]:
    for old, new in review.replace.items():
        pattern = r"\s*\n\s*".join(re.escape(line.strip()) for line in old.strip().split("\n"))
        if found := re.compile(pattern).search(source, start):
            new = new.strip() if old != old.strip() else new
            yield Edit(*found.span(), new.replace("\n", f"\n{margin}"))


def _in_prose(rendered: str, review: Review, window: str) -> Iterator[Edit]:
    old, written = list(_TOKEN.finditer(rendered)), list(_TOKEN.finditer(window))
    matcher = SequenceMatcher(None, [t[0] for t in old], [t[0] for t in written], autojunk=False)
    place = {
        a + n: written[b + n] for a, b, size in matcher.get_matching_blocks() for n in range(size)
    }
    spans = [each.span() for each in INLINE.finditer(window)]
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
        is_inside = len(around) == 1 and around[0][0] < left and right < around[0][1]
        if is_inside and (" " not in new.strip() or window.startswith(_MATH, around[0][0])):
            yield Edit(left, right, new.replace("`", ""))
            continue
        left, right = min([left, *(a for a, _ in around)]), max([right, *(b for _, b in around)])
        if not new.strip():  # The words go with one of the spaces beside them.
            is_doubled = window[right : right + 1] in " .,\n"
            left = len(window[:left].rstrip()) if is_doubled else left
        yield Edit(left, right, new)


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


def applied(source: str, edits: Iterable[Edit], is_python: bool) -> str:
    """Of two edits that overlap, the later one is made."""
    lines = source.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    made: list[Edit] = []
    for edit in sorted(edits, reverse=True):
        if not made or edit.end <= made[-1].start:
            made.append(edit)
    for passage in _passages(lines, starts, made, is_python):
        start, end = starts[passage.first], starts[passage.last + 1] - 1
        inside = [each for each in made if start <= each.start and each.end <= end]
        text = _spliced(source[:end], inside)[start:]
        whole = Edit(start, end, refilled(text, passage, lines[passage.first : passage.last + 1]))
        made = [whole, *(each for each in made if each not in inside)]
    return _spliced(source, made)


def _spliced(text: str, edits: Iterable[Edit]) -> str:
    for edit in sorted(edits, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text


def _passages(
    lines: list[str], starts: list[int], edits: list[Edit], is_python: bool
) -> list[Passage]:
    """Edits whose words may flow into the same lines share one."""
    passages: list[Passage] = []
    for edit in sorted(each for each in edits if each.wraps):
        first, last = (bisect_right(starts, at) - 1 for at in (edit.start, edit.end))
        if not (passage := passage_of(lines, first, last, is_python)):
            continue
        if passages and first <= passages[-1].last:
            passages[-1] = passages[-1]._replace(last=max(passage.last, passages[-1].last))
        else:
            passages.append(passage)
    return passages
