"""Decide which reworded statements of a change keep their reviews."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from conformance.documents.library import Library
from conformance.documents.reviews import Review
from conformance.documents.reviews.recording import with_hash
from conformance.documents.reviews.rewording import carried, predecessors
from conformance.documents.reviews.wording import Vocabulary, is_harmless
from conformance.documents.statements import Statement


class Rewording(NamedTuple):
    old: Statement
    new: Statement
    review: Review
    is_carried: bool


def rewordings(
    new: Iterable[Statement], old: Sequence[Statement], accepted: Sequence[str], library: Library
) -> list[Rewording]:
    """Those that lack a review and had one. To accept one is to accept its twins elsewhere."""
    earlier = predecessors(old, library)
    pairs = {each.hash: (earlier[each.hash], each) for each in new if each.hash in earlier}
    chosen = (with_hash(pairs, each, f"{each} is no reworded statement") for each in accepted)
    read = {(was.text, now.text) for was, now in chosen}
    vocabulary = _vocabulary(old, library)
    return [
        Rewording(
            was,
            now,
            carried(review, was, now),
            (was.text, now.text) in read or is_harmless(was, now, vocabulary),
        )
        for was, now in pairs.values()
        if library.is_unreviewed(now) and (review := library.review_of(was))
    ]


def _vocabulary(old: Sequence[Statement], library: Library) -> Vocabulary:
    """A typo may well stand twice in the docs, so of them only the code counts."""
    claims = library.catalog.claims.values()
    code = (span for each in (*old, *library.statements) for span in each.code)
    return Vocabulary([*code, *library.catalog.case_names, *(each.statement for each in claims)])
