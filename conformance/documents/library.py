"""Everything that is read before statements are judged: documents, reviews and table rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from conformance.catalog import Catalog, Claim
from conformance.documents import citations
from conformance.documents.citations import Reviews
from conformance.documents.docstrings import (
    Docstring,
    Docstrings,
    fetch_docstrings,
    split_docstring,
)
from conformance.documents.pages import read_pages
from conformance.documents.reviews import Review
from conformance.documents.statements import Statement, is_page
from conformance.documents.tables import Columns, load_columns, rule_for
from conformance.runner.worker import Worker


@dataclass(frozen=True)
class Library:
    catalog: Catalog
    reviews: Reviews
    columns: Columns
    docstrings: Docstrings
    statements: tuple[Statement, ...]

    @cached_property
    def by_document(self) -> Mapping[str, list[Statement]]:
        documents: dict[str, list[Statement]] = {}
        for statement in self.statements:
            documents.setdefault(statement.document, []).append(statement)
        return documents

    @cached_property
    def docstring_named(self) -> Mapping[str, Docstring]:
        return {docstring.name: docstring for docstring in self.docstrings.found}

    def review_of(self, statement: Statement) -> Review | None:
        return self.reviews.get(statement.document, {}).get(statement.hash)

    def documents_of(self, claim: Claim) -> list[str]:
        """Those that were looked at: all of its docstrings, and its pages that were loaded."""
        names = dict.fromkeys(map(self.docstrings.name_of, claim.docs))
        return [name for name in names if not is_page(name) or name in self.by_document]

    def relevant_claims(self) -> list[Claim]:
        """The claims that a statement cites, and those that might turn out to be undocumented."""
        reviews = filter(None, map(self.review_of, self.statements))
        rules = filter(None, (rule_for(each, self.columns) for each in self.statements))
        cited = {each.claim for review in reviews for each in review.citations}
        cited |= {rule.claim for rule in rules}
        claims = self.catalog.claims.values()
        return [c for c in claims if c.id in cited or self.documents_of(c) or not c.docs]


def fetch_library(worker: Worker, catalog: Catalog, paths: Iterable[Path]) -> Callable[[], Library]:
    """Do all that needs the worker or a file. What is returned does the rest, in any thread."""
    reviews = citations.load_reviews(catalog.folders)
    columns = load_columns(catalog.folders)
    pages = read_pages(paths, citations.known_pages(catalog, reviews))
    docstrings = fetch_docstrings(worker, citations.named_documents(catalog, reviews))

    def parse() -> Library:
        found = [each for docstring in docstrings.found for each in split_docstring(docstring)]
        return Library(catalog, reviews, columns, docstrings, (*found, *pages))

    return parse
