"""Suggest what a new statement might cite, by the rare words that it shares with each claim."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable

from conformance.catalog import Claim
from conformance.documents.library import Library
from conformance.documents.statements import Statement

_MOST = 3
_LEAST_SCORE = 0.25
_FOR_ITS_DOCUMENT = 1.5  # the factor for a claim that names the statement's document
_WORDS_OF_AN_ID = 4
_SUFFIX = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")


class ClaimFinder:
    def __init__(self, library: Library) -> None:
        self._library = library
        claims = [each for each in library.catalog.claims.values() if not each.is_law]
        terms = {each: _terms(f"{each.id} {each.statement}") for each in claims}
        counts = Counter(term for own in terms.values() for term in own)
        self._unheard_of = math.log(len(claims) + 1)
        self._rarity = {term: math.log((len(claims) + 1) / n) for term, n in counts.items()}
        self._vectors = {claim: self._vector(own) for claim, own in terms.items()}

    def closest(self, statement: Statement) -> list[Claim]:
        name = "" if statement.on_page else statement.document.rpartition(".")[2]
        wanted = self._vector(_terms(f"{name} {statement.scope} {statement.text}"))
        name_of = self._library.shelf.docstrings.name_of

        def score(claim: Claim) -> float:
            vector = self._vectors[claim]
            cosine = sum(wanted[term] * vector[term] for term in wanted.keys() & vector.keys())
            is_about_it = cosine and statement.document in map(name_of, claim.docs)
            return cosine * _FOR_ITS_DOCUMENT if is_about_it else cosine

        scores = {claim: score(claim) for claim in self._vectors}
        best = sorted(scores, key=lambda claim: (-round(scores[claim], 9), claim.id))[:_MOST]
        return [claim for claim in best if scores[claim] >= _LEAST_SCORE]

    def _vector(self, terms: Iterable[str]) -> dict[str, float]:
        weights = {term: self._rarity.get(term, self._unheard_of) for term in terms}
        length = math.hypot(*weights.values())
        return {term: weight / length for term, weight in weights.items()}


def _terms(text: str) -> set[str]:
    return {_SUFFIX.sub("", word) for word in re.findall("[a-z]{2,}", text.lower())}


def skeleton(statement: Statement) -> str:
    """A spec file to fill in, after a line that says so. It checks nothing, which is an error."""
    topic = "-".join(re.findall("[a-z0-9]+", statement.document.lower())[-2:]) or "mine"
    words = re.findall("[a-z]{4,}", statement.text.lower())[:_WORDS_OF_AN_ID] or ["holds"]
    return (
        f"If no claim fits {statement.hash}, start one in a --specs folder:\n\n"
        "from conformance import Torch, claim, expect\n\n\n"
        f'@claim("{topic}.{"-".join(words)}", docs={json.dumps(statement.document)})\n'
        f"def that_{'_'.join(words)}(torch: Torch) -> None:\n"
        '    """Say in one sentence what holds."""\n'
        "    x = torch.tensor([2.0, 5.0], requires_grad=True)\n"
        "    # Do what the statement describes, and work out from it what to expect:\n"
        "    # expect(x.grad, [...])\n"
    )
