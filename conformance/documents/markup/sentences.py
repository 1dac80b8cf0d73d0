"""Split a paragraph into sentences, and find the line on which each starts."""

import re
from collections.abc import Iterator
from itertools import pairwise

from conformance.documents.markup.blocks import Prose

_ENDING = re.compile(r"(?<!\S)(\S*[.!?])([)\]\"'\u2019\u201d]*)\s+(?=(\S))")
_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"\d\d?\.")
_NEVER_LAST = frozenset(
    {"a.k.a.", "aka.", "approx.", "cf.", "e.g.", "eg.", "eq.", "fig.", "i.e.", "ie.", "resp."}
    | {"vs.", "w.r.t.", "wrt."}
)
_SOMETIMES_LAST = ("etc.", "al.", "..")


def split_sentences(prose: Prose) -> Iterator[tuple[int, str]]:
    """Each sentence, with its whitespace collapsed, after the line where it starts."""
    text = "".join(span.text for span in prose.spans)
    masked = "".join("x" * len(span.text) if span.verbatim else span.text for span in prose.spans)
    starts = [ending.end() for ending in _ENDING.finditer(masked) if _ends_sentence(ending)]
    # Markup only adds to the words, so they can be followed through the source in order.
    cursor, line = 0, prose.line
    for start, end in pairwise([0, *starts, len(text)]):
        first_line = None
        for word in _WORD.findall(text, start, end):
            found = prose.source.find(word, cursor)
            if found >= 0:
                line += prose.source.count("\n", cursor, found)
                cursor = found + len(word)
            first_line = first_line or line
        if first_line is not None:
            yield first_line, " ".join(text[start:end].split())


def _ends_sentence(ending: re.Match[str]) -> bool:
    word, closers, following = ending.groups()
    word = word.lstrip("([\"'").lower()
    if word in _NEVER_LAST or _is_enumerator(ending):
        return False
    if closers or word in _SOMETIMES_LAST or word.endswith(".."):
        return following.isupper()
    # Many sentences here open with a lower-case name, so case decides only the doubtful endings.
    return True


def _is_enumerator(ending: re.Match[str]) -> bool:
    """The "2." of a list that is run into its paragraph."""
    if not _NUMBER.fullmatch(ending[1]):
        return False
    return ending.string[: ending.start()].rstrip()[-1:] in ("", ".", ":")
