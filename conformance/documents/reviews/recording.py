"""Choose the statements that a review is about, and check it before it is recorded."""

import dataclasses
import difflib
from collections.abc import Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from conformance.catalog import Catalog
from conformance.documents.markup.blocks import Prose, Span
from conformance.documents.markup.sentences import split_sentences
from conformance.documents.reviews import Citation, Review
from conformance.documents.statements import HEADER_SCOPE, Statement, StatementKind
from conformance.errors import UsageError

Kept = TypeVar("Kept", bound=Statement)
Found = TypeVar("Found")

SHORTEST_PREFIX = 6
# A pointer to the place, too short to be a quotation.
_WORDS_OF_HEADING = 8


def in_documents(statements: Sequence[Kept], names: Sequence[str]) -> list[Kept]:
    """A name stands for its document and for every docstring beneath it."""

    def is_under(document: str, name: str) -> bool:
        return document == name or document.startswith(f"{name}.")

    documents = {statement.document for statement in statements}
    for name in names:
        if not any(is_under(document, name) for document in documents):
            close = difflib.get_close_matches(name, documents, n=1)
            hint = f"did you mean {close[0]}?" if close else "a page needs --docs"
            raise UsageError(f"no document called {name!r} was read; {hint}")
    chosen = {each for each in documents if any(is_under(each, name) for name in names)}
    return [each for each in statements if not names or each.document in chosen]


def in_section(statements: Sequence[Statement], title: str) -> list[Statement]:
    """The statements under a heading, those of its subsections too."""
    found = [each for each in statements if title in each.sections]
    if not found:
        titles = {heading for each in statements for heading in each.sections}
        close = difflib.get_close_matches(title, titles, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "a page needs --docs"
        raise UsageError(f"no section is called {title!r}; {hint}")
    documents = sorted({each.document for each in found})
    if len(documents) > 1:
        raise UsageError(f"{' and '.join(documents)} have a section {title!r}; add --document")
    return found


def with_hash(by_hash: Mapping[str, Found], prefix: str, absent: str = "") -> Found:
    """`absent` is the refusal where no hash starts so."""
    if prefix in by_hash:
        return by_hash[prefix]
    if len(prefix) < SHORTEST_PREFIX:
        raise UsageError(f"{prefix!r} is not a hash: give at least {SHORTEST_PREFIX} of its digits")
    found = [each for hash, each in by_hash.items() if hash.startswith(prefix)]
    if not found:
        raise UsageError(
            absent or f"no statement that was read has the hash {prefix}; add --docs or --package"
        )
    if len(found) > 1:
        raise UsageError(f"several hashes start with {prefix}; give more digits")
    return found[0]


def checked(review: Review, statement: Statement, catalog: Catalog) -> Review:
    """The review as it is stored, or a refusal."""
    for citation in review.citations:
        if problem := catalog.lacks(citation.claim, citation.case):
            raise UsageError(f"{statement.hash}: {problem}")
    if statement.kind is StatementKind.SENTENCE and review.correction and not review.citations:
        raise UsageError(f"{statement.hash}: name the claim that it contradicts or overstates")
    if review.replace and review.replacement(statement.text) is None:
        raise UsageError(f"{statement.hash}: each text to replace must occur in it exactly once")
    if not (review.correction or refuting(review, catalog)):
        return review
    mended = [each.hash for each in replacing(statement, review) if each.needs_review]
    return replace(review, where=review.where or place_of(statement), mended=mended)


def refuting(review: Review, catalog: Catalog) -> list[Citation]:
    """The citations that are known to make a statement wrong or imprecise."""

    def meets_a_fault(citation: Citation) -> bool:
        faults = (each for each in catalog.faults if each.claim == citation.claim)
        return any(citation.case is None or citation.case in each.observed for each in faults)

    return [each for each in review.citations if each in review.objections or meets_a_fault(each)]


def replacing(statement: Statement, review: Review) -> list[Statement]:
    """The statements that would stand in its place, were it mended as the review says."""
    text = review.replacement(statement.text)
    if text is None:
        return []
    texts = [text if statement.kind is StatementKind.EXAMPLE else text.replace("`", "")]
    if statement.kind is StatementKind.SENTENCE:
        spans = (Span(piece, verbatim=bool(n % 2)) for n, piece in enumerate(text.split("`")))
        texts = [sentence for _, sentence in split_sentences(Prose(1, tuple(spans), text))]
    return [dataclasses.replace(statement, text=each, hash="") for each in texts]


def place_of(statement: Statement) -> str:
    if statement.kind is StatementKind.CELL:
        detail = HEADER_SCOPE if statement.place is None else "table cell"
    else:
        detail = statement.scope or ("example" if statement.kind is StatementKind.EXAMPLE else "")
    heading = " ".join(statement.section.split()[:_WORDS_OF_HEADING])
    return ", ".join(filter(None, (heading, detail)))
