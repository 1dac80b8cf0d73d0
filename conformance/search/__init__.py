"""Rank claims, sentences and faults for a query. The page's search.js ranks in the same way."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from conformance import files
from conformance.catalog.grids import shipped_grids
from conformance.documents.statements import Statement, StatementKind, is_page
from conformance.results import ClaimInfo
from conformance.schema import Record
from conformance.search.words import indexed_terms, terms
from conformance.shipped import BUILT_IN

LIMITS = {
    # Of the query, weighing each word by its rarity, a result must have this much:
    # most of a short one, and less of a whole sentence.
    "ofWhole": 0.3,
    "ofTwoWords": 0.8,
    # And this much of what the most complete result has.
    "ofBest": 0.7,
    # The importance of a word that no text has, as in a pasted message.
    "unknown": 3.0,
}
MOST_SHOWN = 10
_USUAL_LENGTH = 12
_WORDS_OF_AN_ID = 4
_CALLED = re.compile(r"(?<=\.)[a-zA-Z_]\w*|\w+(?==)")
_AWAITED_MESSAGE = re.compile(r'like=r?"(.*?)"')

Fields = Sequence[tuple[float, str]]
"""The texts by which one item is found, each with its weight."""


def claim_fields(id: str, claim: ClaimInfo, cases: Iterable[str]) -> Fields:
    code = claim.source.rpartition('"""')[2]
    return [
        # A short id names the basic fact, and a long one a special case of it.
        (4 * _WORDS_OF_AN_ID / max(len(re.split("[.-]", id)), 2), id),
        (9, asked().get(id, "")),
        (3, _said_by_tables().get(id, "")),
        (3, ", ".join(_AWAITED_MESSAGE.findall(code)).replace("?.", " ")),
        (3, claim.statement),
        (3, ", ".join(_own_name(name) for name in claim.docs if not is_page(name))),
        (1, ", ".join([*cases, *claim.docs, *_CALLED.findall(code)])),
    ]


class _Searches(Record, frozen=True):
    format: int
    asked: dict[str, str]


@cache
def asked() -> dict[str, str]:
    """By claim, the words in which people ask what it answers."""
    return files.read_toml(BUILT_IN / "searches.toml", _Searches).asked


@cache
def _said_by_tables() -> dict[str, str]:
    """A table asks its question in everyday words, and its claims are the answer."""
    said: dict[str, dict[str, None]] = {}
    for grid in shipped_grids():
        for cell in grid.cells:
            said.setdefault(cell.claim, {}).update(
                dict.fromkeys([grid.title, cell.row, cell.column])
            )
    return {id: ", ".join(texts) for id, texts in said.items()}


def sentence_fields(statement: Statement) -> Fields:
    if statement.kind is not StatementKind.SENTENCE:
        return []
    name = "" if statement.on_page else _own_name(statement.document)
    place = (statement.document, statement.scope, statement.section)
    return [(4, name), (3, statement.text), (1, ", ".join(place))]


def fault_fields(cause: str, summary: str) -> Fields:
    return [(4, cause), (2, summary)]


def _own_name(document: str) -> str:
    return document.rpartition(".")[2]


class Index:
    def __init__(self, items: Iterable[Fields]) -> None:
        self.postings: dict[str, dict[int, int]] = {}
        """For each term, its weight in each item that has it."""
        self.size = 0
        for fields in items:
            weights = Counter[str]()
            for weight, text in fields:
                found = indexed_terms(text)
                # A long text has many words by chance.
                share = min(1, math.sqrt(_USUAL_LENGTH / len(found))) if found else 0
                weights.update(dict.fromkeys(found, math.ceil(10 * weight * share)))
            for term, weight in weights.items():
                self.postings.setdefault(term, {})[self.size] = weight
            self.size += 1

    def ranked(self, query: str) -> list[int]:
        """The places of the items that match, the best first."""
        scores: dict[int, float] = {}
        shares: dict[int, float] = {}
        whole = 0.0
        words = dict.fromkeys(terms(query))
        for spellings in words:
            is_known = spellings[0] in self.postings
            importance = self._rarity(spellings[0]) if is_known else LIMITS["unknown"]
            whole += importance
            matched: set[int] = set()
            for term in spellings:
                for item, weight in self.postings.get(term, {}).items():
                    scores[item] = scores.get(item, 0) + self._rarity(term) * math.sqrt(weight)
                    matched.add(item)
            for item in matched:
                shares[item] = shares.get(item, 0) + importance
        needed = max(LIMITS["ofWhole"], LIMITS["ofTwoWords"] * 2 / max(len(words), 2))
        least = max(needed * whole, LIMITS["ofBest"] * max(shares.values(), default=0))
        found = sorted(item for item in scores if shares[item] >= least)
        return sorted(found, key=lambda item: -math.floor(1000 * scores[item] * shares[item]))

    def __str__(self) -> str:
        """For the page: a line for each term with its items and their weights."""
        lines = (
            " ".join([term, *(f"{item}:{weight}" for item, weight in own.items())])
            for term, own in sorted(self.postings.items())
        )
        return "\n".join(lines)

    def _rarity(self, term: str) -> float:
        return math.log(1 + self.size / (len(self.postings.get(term, ())) + 1))
