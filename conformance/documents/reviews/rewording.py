"""Find the statement that a new one rewords, and bring its refutation or its whole review along.

An older copy of the docs shows the old words. Without one, all that is left of the old statement is
its review, whose hash the document no longer has, since a citation file holds none of the text.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from string import ascii_letters, punctuation

from msgspec.structs import replace

from conformance.documents.library import Library
from conformance.documents.reviews import Relation, Review
from conformance.documents.reviews.recording import place_of, refuting, with_hash
from conformance.documents.statements import Statement, statement_hash
from conformance.errors import UsageError

_LONGEST_SEARCHED = 400  # characters; the search for a typo takes time as their square
_LEAST_SIMILARITY = 0.5
_FEWEST_WORDS = 5  # A shorter statement is compared letter by letter.
# Each is compared with every removed statement. Beyond this many, the page is new, not reworded.
_MOST_REWORDED = 200


def predecessors(old: Sequence[Statement], library: Library) -> dict[str, Statement]:
    """For the hash of each statement that `old` lacks, the most similar one that was removed."""
    before, now = {each.hash for each in old}, {each.hash for each in library.statements}
    removed: dict[str, list[Statement]] = {}
    for statement in old:
        if statement.needs_review and statement.hash not in now:
            removed.setdefault(statement.document, []).append(statement)
    found = {}
    for document, gone in removed.items():
        present = library.by_document.get(document, ())
        added = [each for each in present if each.needs_review and each.hash not in before]
        for new in sorted(added, key=library.is_unreviewed, reverse=True)[:_MOST_REWORDED]:
            if nearest := _nearest(new, gone, library):
                found[new.hash] = nearest
    return found


def _nearest(new: Statement, removed: Sequence[Statement], library: Library) -> Statement | None:
    piece = re.compile(r"\w+" if len(new.text.split()) >= _FEWEST_WORDS else r"\w")

    def precedence(old: Statement) -> tuple[bool, bool]:
        review = library.review_of(old)
        return old.scope == new.scope, bool(review and refuting(review, library.catalog))

    matcher = SequenceMatcher(b=piece.findall(new.text.casefold()), autojunk=False)
    best, nearest = _LEAST_SIMILARITY, None
    for old in sorted(removed, key=precedence):  # A later one wins a tie.
        matcher.set_seq1(piece.findall(old.text.casefold()))
        if matcher.quick_ratio() >= best and matcher.ratio() >= best:
            best, nearest = matcher.ratio(), old
    return nearest


def carried(review: Review, old: Statement, new: Statement) -> Review:
    """The review of `old`, made over to `new`."""
    fitting = review.replace if review.replacement(new.text) else {}
    return replace(review, where="", mended=[], follows=[old.hash], drops=[], replace=fitting)


def with_refutations(
    reviewed: Sequence[tuple[Statement, Review]], library: Library
) -> list[tuple[Statement, Review]]:
    """The reviews of one command, each with what refuted the statements that it follows."""
    named = [(each, _naming(each, review, library)) for each, review in reviewed]
    followed = {hash for _, review in named for hash in review.follows}
    linked = ((each, _by_place(each, review, followed, library)) for each, review in named)
    return [(each, _carrying(each, review, library)) for each, review in linked]


def _naming(statement: Statement, review: Review, library: Library) -> Review:
    """With the full hashes that the reviewer names, or named before, or that a typo gives."""
    known = {hash: hash for hash in library.reviews.get(statement.document, {})}

    def full(prefixes: list[str]) -> list[str]:
        absent = f"no review of {statement.document} has the hash"
        return [with_hash(known, each, f"{absent} {each}") for each in prefixes]

    follows, drops = full(review.follows), full(review.drops)
    if earlier := library.review_of(statement):
        drops += [each for each in earlier.drops if each not in follows]
        follows += [each for each in earlier.follows if each in known]
    elif not follows and (vacant := _vacant(statement.document, library)):
        follows += (each for each in _one_typo_away(statement) if each in vacant)
    return replace(review, follows=sorted(set(follows)), drops=sorted(set(drops)))


def _by_place(statement: Statement, review: Review, followed: set[str], library: Library) -> Review:
    """A lone new statement where a lone false one stood follows it. Otherwise the reviewer says."""
    if review.follows or library.review_of(statement):
        return review
    heirs = {
        hash: _heirs(hash, old, statement.document, library)
        for hash, old in _vacant(statement.document, library).items()
        if hash not in followed and not old.fixed
    }
    possible = [hash for hash in heirs if statement.hash in heirs[hash]]
    kept = [hash for hash in possible if hash not in review.drops]
    if kept and (kept[1:] or len(heirs[kept[0]]) > 1):
        old = library.reviews[statement.document][kept[0]]
        why = old.correction or f"{refuting(old, library.catalog)[0].name} has a known fault"
        raise UsageError(
            f"{statement.hash} may be a rewording of {' or '.join(kept)}, known to be false "
            f"({why}); add --follows {kept[0]} to keep that, or else --drops {kept[0]}"
        )
    return replace(review, follows=[hash for hash in possible if len(heirs[hash]) == 1])


def _vacant(document: str, library: Library) -> dict[str, Review]:
    """The refutations of statements that are gone, and that nothing has mended or followed."""
    reviews = library.reviews.get(document, {})
    present = {each.hash for each in library.by_document[document]}
    settled = present | {hash for each in reviews.values() for hash in each.follows + each.mended}
    return {
        hash: review
        for hash, review in reviews.items()
        if hash not in settled
        and present.isdisjoint(review.mended)
        and refuting(review, library.catalog)
    }


def _heirs(hash: str, old: Review, document: str, library: Library) -> set[str]:
    """The unreviewed statements that may have taken its place."""
    statements = library.by_document[document]
    new = [each for each in statements if library.is_unreviewed(each)]
    if hash not in library.own_reviews.get(document, {}):
        # Shipped reviews cover several releases, so some are always of statements that are gone.
        new = [each for each in new if old.where or not each.on_page]
    elif not old.where or old.where not in map(place_of, statements):
        return {each.hash for each in new}
    return {each.hash for each in new if place_of(each) == old.where}


def _one_typo_away(statement: Statement) -> Iterator[str]:
    """The hashes of its text with one character more, less or changed, or with two swapped."""
    text = statement.text
    for at in range(len(text) + 1 if len(text) <= _LONGEST_SEARCHED else 0):
        head, tail = text[:at], text[at:]
        tails = [tail[1:], tail[1:2] + tail[:1] + tail[2:]]
        tails += (c + rest for c in f"{ascii_letters}{punctuation} " for rest in (tail, tail[1:]))
        yield from (statement_hash(statement.document, statement.scope, head + t) for t in tails)


def _carrying(statement: Statement, review: Review, library: Library) -> Review:
    for hash in (each for each in review.follows if each not in review.drops):
        old = library.reviews[statement.document][hash]
        refutations = refuting(old, library.catalog)
        # A bug says nothing against new words, until a review rests them on claims.
        if not (old.objections or (refutations and review.citations)):
            continue
        cited = {each.name: each.relation for each in (*review.citations, *refutations)}
        names = {how: [name for name in cited if cited[name] is how] for how in Relation}
        has_replacement = review.replace or review.rewrite
        still_fits = old.replace and old.replacement(statement.text) is not None
        review = replace(
            review,
            supports=names[Relation.SUPPORTS],
            overstates=names[Relation.OVERSTATES],
            contradicts=names[Relation.CONTRADICTS],
            untestable="",
            unchecked="",
            correction=review.correction or old.correction,
            silent=review.silent or old.silent,
            fixed=review.fixed or old.fixed,
            harm=max(review.harm, old.harm),
            replace=old.replace if still_fits and not has_replacement else review.replace,
        )
    return review
