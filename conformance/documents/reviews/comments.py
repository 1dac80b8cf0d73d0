"""Carry the comments of a citation file over to its new text.

tomlkit gives a comment above a table to the table before it, and drops it with that table.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from conformance.documents.statements import HASH_LENGTH

_COMMENT_OR_STRING = re.compile(
    r'#[^\n]*|"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*"' r"|'''.*?'{3,5}|'[^']*'", re.DOTALL
)
_REVIEW = re.compile(rf"""\[? *(?:statement *\. *)?["']?([0-9a-f]{{{HASH_LENGTH}}})\b""")
_KEY = re.compile(r"""(\w+|"[^"]*"|'[^']*') *=|\[.*\.(replace)\]""")

# The hash of a review, or "" before the first; and a key, or "" for the review's header.
_Place = tuple[str, str]


def with_comments_of(old: str, new: str) -> str:
    """Each stays with its key, or else with its review, or else at the end of the file."""
    places = {place for place, _, _ in _lines(new)}
    above: dict[_Place | None, list[str]] = defaultdict(list)
    beside: dict[_Place, str] = {}
    waiting: list[str] = []
    for place, code, comment in _lines(old):
        if code and comment and place in places and place not in beside:
            beside[place] = f"  {comment}"
        elif comment:
            waiting.append(comment)
        if code:
            above[next((each for each in (place, (place[0], "")) if each in places), None)] += (
                waiting
            )
            waiting = []
    lines: list[str] = []
    for (place, _, _), line in zip(_lines(new), new.split("\n"), strict=True):
        lines += [*above.pop(place, ()), line + beside.pop(place, "")]
    return "\n".join(lines) + "".join(f"{comment}\n" for comment in above[None] + waiting)


def _lines(text: str) -> Iterator[tuple[_Place, str, str]]:
    """The place, the code and the comment of each line."""

    def masked(token: re.Match[str]) -> str:
        return token[0] if token[0].startswith("#") else re.sub("[#\n]", " ", token[0])

    place = ("", "")
    for line in _COMMENT_OR_STRING.sub(masked, text).split("\n"):
        code, sign, comment = line.strip().partition("#")
        review, key = _REVIEW.match(code), _KEY.match(code)
        if review and review[1] != place[0]:
            place = (review[1], "")
        elif key:
            place = (place[0], key[1] or key[2])
        yield place, code, sign + comment
