"""Everything that is read before statements get a status: documents, reviews and table rules."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from conformance.catalog import Catalog, Claim
from conformance.documents.reviews import Review
from conformance.documents.reviews.storage import load_reviews, with_replacements
from conformance.documents.reviews.tables import CellRule, load_columns, rule_for
from conformance.documents.sources.shelf import Shelf
from conformance.documents.statements import Statement, StatementKind, is_page
from conformance.errors import UsageError
from conformance.shipped import is_shipped


class Library:
    def __init__(
        self,
        catalog: Catalog,
        paths: Sequence[Path],
        packages: Sequence[str] = (),
        with_torch: bool = True,
    ) -> None:
        self.catalog = catalog
        self.reviews = with_replacements(load_reviews(catalog.folders))
        self.own_reviews = load_reviews(each for each in catalog.folders if not is_shipped(each))
        self.columns = load_columns(catalog.folders)
        claims = catalog.claims.values()
        # A file that holds only comments still names a page, but asks for no docstring.
        reviewed = [name for name, found in self.own_reviews.items() if found or is_page(name)]
        own = _names(reviewed, (each for each in claims if not is_shipped(each.file.path)))
        shipped = [name for name in _names(self.reviews, claims) if name not in own]
        self.shelf = Shelf(paths, self.reviews, shipped if with_torch else None, own, packages)

    @cached_property
    def statements(self) -> list[Statement]:
        return [each for each in self.shelf.text if each.kind is not StatementKind.EXCLUDED]

    @cached_property
    def by_document(self) -> Mapping[str, list[Statement]]:
        documents: dict[str, list[Statement]] = {}
        for statement in self.statements:
            documents.setdefault(statement.document, []).append(statement)
        return documents

    def refuse_unread_packages(self) -> None:
        for package in self.shelf.packages:
            if not any(name.startswith(f"{package}.") for name in self.by_document):
                failures = self.shelf.docstrings.failed_imports.values()
                why = next(iter(failures), "it is not installed there, or has no docstring")
                raise UsageError(f"{package} cannot be read in the target's interpreter: {why}")

    def review_of(self, statement: Statement) -> Review | None:
        return self.reviews.get(statement.document, {}).get(statement.hash)

    def has_own_review(self, statement: Statement) -> bool:
        return statement.hash in self.own_reviews.get(statement.document, {})

    def rule_for(self, statement: Statement) -> CellRule | None:
        return rule_for(statement, self.columns)

    def is_unreviewed(self, statement: Statement) -> bool:
        is_covered = self.review_of(statement) or self.rule_for(statement)
        return statement.needs_review and not is_covered

    def documents_of(self, claim: Claim) -> list[str]:
        """Those that were looked at: its docstrings, even if absent, and its pages if loaded."""
        names = dict.fromkeys(map(self.shelf.docstrings.name_of, claim.docs))
        looked_for = self.shelf.looked_for
        return [n for n in names if n in self.by_document or (not is_page(n) and looked_for(n))]

    def might_be_undocumented(self, claim: Claim) -> bool:
        is_in_scope = self.shelf.with_torch or not is_shipped(claim.file.path)
        return bool(self.documents_of(claim)) or (is_in_scope and not claim.docs)

    def relevant_claims(self) -> list[Claim]:
        reviews = filter(None, map(self.review_of, self.statements))
        cited = {each.claim for review in reviews for each in review.citations}
        cited |= {rule.claim for rule in filter(None, map(self.rule_for, self.statements))}
        claims = self.catalog.claims.values()
        return [each for each in claims if each.id in cited or self.might_be_undocumented(each)]


def _names(reviewed: Iterable[str], claims: Iterable[Claim]) -> list[str]:
    """Reviewed names come first, since a docstring is listed under the first name that finds it."""
    cited = sorted({name for claim in claims for name in claim.docs if name})
    return list(dict.fromkeys([*sorted(reviewed), *cited]))
