"""The errata: each recorded fault of the docs or of PyTorch that a run bears out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from conformance.catalog import Catalog
from conformance.documents.citations import Reviews
from conformance.documents.evidence import Evidence, observed_in
from conformance.documents.judge import reproducer
from conformance.documents.reviews import Relation, Review
from conformance.documents.status import Status
from conformance.results import Run


class Side(StrEnum):
    PYTORCH = "PyTorch"
    DOCS = "the docs"


@dataclass(frozen=True)
class Erratum:
    side: Side
    status: Status  # wrong or imprecise
    summary: str
    documents: tuple[str, ...]  # each with its section or parameter, where that is recorded
    observed: tuple[str, ...]
    claims: tuple[str, ...]
    reproducers: tuple[str, ...]
    silent: bool = False
    upstream: int | None = None
    hashes: tuple[str, ...] = ()


def list_errata(catalog: Catalog, reviews: Reviews, run: Run) -> list[Erratum]:
    """Silent wrong gradients first, then PyTorch's other faults, false and overbroad statements."""
    errata = [*_of_pytorch(catalog, run), *_of_docs(reviews, Evidence(catalog, run.results))]
    return sorted(
        errata,
        key=lambda each: (
            not each.silent,
            each.side is Side.DOCS,
            each.status is Status.IMPRECISE,
            each.documents,
            each.claims,
            each.summary,
        ),
    )


def _of_pytorch(catalog: Catalog, run: Run) -> Iterator[Erratum]:
    failed = [result for result in run.results if result.failed]
    for fault in catalog.faults:
        if results := [result for result in failed if fault.explains(result)]:
            yield Erratum(
                Side.PYTORCH,
                Status.WRONG,
                fault.summary,
                catalog.claims[fault.claim].docs,
                observed_in(results),
                (fault.claim,),
                (reproducer(fault.claim),),
                fault.silent,
                fault.upstream,
            )


def _of_docs(reviews: Reviews, evidence: Evidence) -> list[Erratum]:
    """Statements that share a correction and its claims are one entry."""
    errata: dict[object, Erratum] = {}
    for document in sorted(reviews):
        for hash, review in sorted(reviews[document].items()):
            new = _of_statement(document, hash, review, evidence) if review.records_fault else None
            if new is None:
                continue
            key = (new.summary, new.status, new.claims)
            old = errata.get(key, new)
            errata[key] = replace(
                old,
                documents=tuple(dict.fromkeys(old.documents + new.documents)),
                hashes=tuple(dict.fromkeys(old.hashes + new.hashes)),
                silent=old.silent or new.silent,
            )
    return list(errata.values())


def _of_statement(document: str, hash: str, review: Review, evidence: Evidence) -> Erratum | None:
    objections = [each for each in review.citations if each.relation is not Relation.SUPPORTS]
    findings = [evidence.of_citation(each) for each in objections]
    shown = [each for each in findings if each.status is not Status.UNCHECKED]
    if objections and not shown:
        return None
    # With no claim it is an example or a signature, which `conformance docs` judges by itself.
    is_imprecise = bool(shown) and all(each.status is Status.IMPRECISE for each in shown)
    claims = tuple(dict.fromkeys(each.claim for each in shown))
    return Erratum(
        Side.DOCS,
        Status.IMPRECISE if is_imprecise else Status.WRONG,
        review.correction,
        (f"{document} ({review.where})" if review.where else document,),
        tuple(line for each in shown for line in each.observed),
        claims,
        tuple(map(reproducer, claims)) or (reproducer("", is_example=True),),
        review.silent,
        hashes=(hash,),
    )
