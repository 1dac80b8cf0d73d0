"""Tell a change of spelling from one that may be a change of meaning.

Only what is named here is harmless. Any other difference is for a person to judge.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from spellchecker import SpellChecker

from conformance.documents.statements import STRAIGHT_QUOTES, Statement, StatementKind

# A mark ends a word, and a hyphen joins two. Anywhere else they may be mathematics.
_TOKEN = re.compile(r"[A-Za-z]{2,}-(?=[A-Za-z]{2})|\S+?(?=[,.;:]?(?:\s|$))|[,.;:]")
_SPELT_OUT = {
    r"\b([Cc]an)(?:'t|not)\b": r"\1 not",
    r"\bwon't\b": "will not",
    r"\Bn't\b": " not",
    r"\b(?:[Tt]eh|hte)\b": "the",
}
_MARKS = frozenset(",.;:")
_ARTICLES = frozenset({"a", "an", "the"})
_SAID_TWICE = _ARTICLES | {"and", "are", "be", "for", "in", "is", "it", "of", "on", "to", "with"}
# "A few" is not "few", nor "no, gradients" "no gradients". A comma makes "which" an aside.
_QUANTITIES = frozenset({"few", "least", "little", "most", "number"})
_BOUND_TO_A_MARK = frozenset({"no", "not", "only", "that", "where", "which", "who", "whose"})
_SHORTEST_MISSPELT = 4  # Below that, one letter leads to many words.


class _Word(NamedTuple):
    text: str
    is_code: bool = False
    mark: str = ""  # the punctuation before it
    article: str = ""
    is_first: bool = False


_EDGE = _Word("")


class Vocabulary:
    """English, and the terms of the trade, which are the words of `texts`."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._terms = {word for text in texts for word in re.findall("[a-z]+", text.lower())}

    @cached_property
    def english(self) -> SpellChecker:
        return SpellChecker(distance=1)

    def is_misspelling(self, slip: str, word: str) -> bool:
        """Whether `slip` is no word at all, and one slip of the hand away from `word`."""
        is_plain = all(re.fullmatch("[A-Za-z][a-z]+", each) for each in (slip, word))
        slip, word = slip.lower(), word.lower()
        if not is_plain or slip in self._terms or slip in self.english or word not in self.english:
            return False
        # A letter in front makes "uint" of "int", and one behind makes another tense or a plural.
        is_cut_short = slip == word[:-1] and word[-1] not in "drsy"
        is_inside = slip[0] == word[0] and (slip[-1] == word[-1] or is_cut_short)
        is_swap = sorted(slip) == sorted(word)
        is_slip = is_swap or (is_inside and len(word) >= _SHORTEST_MISSPELT)
        return is_slip and slip in self.english.edit_distance_1(word)


def is_harmless(old: Statement, new: Statement, vocabulary: Vocabulary) -> bool:
    """Whether they differ only in typos, punctuation, articles and markup."""
    if (old.kind, old.scope) != (new.kind, new.scope) or new.kind is not StatementKind.SENTENCE:
        return False
    before, after = _words(old), _words(new)
    if len(before) != len(after):
        return False
    pairs = list(zip(before, after, strict=True))
    # A mark may come or go. One that moves makes "if not, set" of "if not set,".
    marked = {bool(a.mark) for a, b in pairs[1:] if bool(a.mark) != bool(b.mark)}
    return len(marked) < 2 and all(_is_same(a, b, vocabulary) for a, b in pairs)


def _is_same(old: _Word, new: _Word, vocabulary: Vocabulary) -> bool:
    if old.article and new.article and old.article != new.article:
        return False  # "The subgradient" says that there is only one.
    if old.text != new.text and (old.is_code or new.is_code):
        return old.text.removesuffix("()") == new.text.removesuffix("()")  # as a role adds
    if old.text.lower() != new.text.lower():
        spellings = (old.text, new.text), (new.text, old.text)
        return any(vocabulary.is_misspelling(*each) for each in spellings)
    # A capital makes a name of "function" and of "none", but only mends "pytorch".
    is_free = old.is_first or new.is_first or old.text not in vocabulary.english
    return old.text == new.text or (is_free and len(old.text) > 1)


def _words(statement: Statement) -> list[_Word]:
    text = _spelt_out(statement.text)
    code = [
        each.span()
        for span in statement.code
        for each in re.finditer(rf"(?<!\w){re.escape(_spelt_out(span))}", text)
    ]
    tokens = [
        _Word(each[0], any(a < each.end() and each.start() < b for a, b in code))
        for each in _TOKEN.finditer(text)
    ]
    words: list[_Word] = []
    mark = article = ""
    for previous, token, following in zip(
        [_EDGE, *tokens], tokens, [*tokens[1:], _EDGE], strict=False
    ):
        word = token.text if words else token.text.lower()
        beside = {previous.text.lower(), following.text}
        if token.is_code or (word in _MARKS and beside & _BOUND_TO_A_MARK and following.text):
            words.append(token._replace(mark=mark, article=article))
        elif word in _MARKS:
            mark = word
            continue
        elif word in _SAID_TWICE and word == previous.text.lower():
            continue
        elif word in _ARTICLES and following.text not in {"", *_MARKS, *_QUANTITIES}:
            article = "the" if word == "the" else "a"
            continue
        else:
            plain = re.sub(r"(?<=\w\w)-$", "", token.text)
            words.append(_Word(plain, False, mark, article, is_first=not words))
        mark = article = ""
    return words


def _spelt_out(text: str) -> str:
    text = text.translate(STRAIGHT_QUOTES)
    for short, full in _SPELT_OUT.items():
        text = re.sub(short, full, text)
    return text
