"""On what basis each claim expects its values: the docs, mathematics, or PyTorch's behaviour."""

from collections.abc import Iterable
from pathlib import Path

from conformance import files
from conformance.catalog import Catalog
from conformance.documents.reviews import Relation
from conformance.documents.reviews.storage import load_reviews
from conformance.documents.reviews.tables import load_columns
from conformance.results import Basis
from conformance.schema import Record


class _File(Record, frozen=True):
    format: int
    claims: list[str]


def bases(catalog: Catalog) -> dict[str, Basis]:
    reviews = (each for found in load_reviews(catalog.folders).values() for each in found.values())
    citations = (citation for review in reviews for citation in review.citations)
    documented = {each.claim for each in citations if each.relation is Relation.SUPPORTS}
    documented |= {column.claim for column in load_columns(catalog.folders).values()}
    calculus = set(listed_claims(catalog.folders, "calculus.toml"))

    def basis(id: str, topic: str) -> Basis:
        if id in documented:
            return Basis.DOCUMENTED
        return Basis.CALCULUS if id in calculus or f"{topic}." in calculus else Basis.OBSERVED

    return {id: basis(id, claim.topic) for id, claim in catalog.claims.items()}


def listed_claims(folders: Iterable[Path], name: str) -> list[str]:
    paths = (folder / name for folder in folders)
    return [id for path in paths if path.is_file() for id in files.read_toml(path, _File).claims]
