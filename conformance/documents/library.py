"""Everything that is read before statements get a status: documents, reviews and table rules."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from conformance.catalog import Catalog, Claim
from conformance.documents.reviews import Review
from conformance.documents.reviews.storage import load_reviews
from conformance.documents.reviews.tables import CellRule, load_columns, rule_for
from conformance.documents.sources.docstrings import Docstrings, fetch_docstrings, split_docstring
from conformance.documents.sources.pages import read_pages
from conformance.documents.statements import Statement, is_page
from conformance.runner.worker import Worker


class Library:
    def __init__(self, catalog: Catalog, paths: Iterable[Path]) -> None:
        self.catalog = catalog
        self.reviews = load_reviews(catalog.folders)
        self.columns = load_columns(catalog.folders)
        cited = {name for claim in catalog.claims.values() for name in claim.docs}
        # Reviewed names come first, since a docstring is listed under the first name that finds it.
        self.names = [*sorted(self.reviews), *sorted(cited - self.reviews.keys())]
        self.pages = self.read_pages(paths)
        self.docstrings = Docstrings()

    def read_pages(self, paths: Iterable[Path]) -> list[Statement]:
        names = sorted(name for name in self.names if name and is_page(name))
        return read_pages(paths, {name: self.reviews.get(name, {}) for name in names})

    def fetch_docstrings(self, worker: Worker) -> None:
        """They are parsed when `statements` is first read, which may be in another thread."""
        self.docstrings = fetch_docstrings(worker, self.names)

    @cached_property
    def statements(self) -> Sequence[Statement]:
        found = self.docstrings.by_name.values()
        return [*(each for docstring in found for each in split_docstring(docstring)), *self.pages]

    @cached_property
    def by_document(self) -> Mapping[str, list[Statement]]:
        documents: dict[str, list[Statement]] = {}
        for statement in self.statements:
            documents.setdefault(statement.document, []).append(statement)
        return documents

    def review_of(self, statement: Statement) -> Review | None:
        return self.reviews.get(statement.document, {}).get(statement.hash)

    def rule_for(self, statement: Statement) -> CellRule | None:
        return rule_for(statement, self.columns)

    def is_unreviewed(self, statement: Statement) -> bool:
        return statement.needs_review and not (
            self.review_of(statement) or self.rule_for(statement)
        )

    def documents_of(self, claim: Claim) -> list[str]:
        """Those that were looked at: all of its docstrings, and its pages that were loaded."""
        names = dict.fromkeys(map(self.docstrings.name_of, claim.docs))
        return [name for name in names if not is_page(name) or name in self.by_document]

    def relevant_claims(self) -> list[Claim]:
        """The claims that a statement cites, and those that might turn out to be undocumented."""
        reviews = filter(None, map(self.review_of, self.statements))
        cited = {each.claim for review in reviews for each in review.citations}
        cited |= {rule.claim for rule in filter(None, map(self.rule_for, self.statements))}
        claims = self.catalog.claims.values()
        return [c for c in claims if c.id in cited or self.documents_of(c) or not c.docs]
