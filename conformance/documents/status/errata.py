"""The errata: each recorded fault of the docs or of PyTorch that a run bears out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from conformance.catalog import Catalog
from conformance.documents.reviews import Review, Reviews
from conformance.documents.status import Blame, Status
from conformance.documents.status.claims import ClaimResults, observed_in
from conformance.documents.status.derive import reproduce_command, weigh
from conformance.results import Run


@dataclass(frozen=True)
class Erratum:
    blame: Blame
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
    errata = [*_of_pytorch(catalog, run), *_of_docs(reviews, ClaimResults(catalog, run))]
    return sorted(
        errata,
        key=lambda each: (
            not each.silent,
            each.blame is Blame.DOCS,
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
                Blame.IMPLEMENTATION,
                Status.WRONG,
                fault.summary,
                catalog.claims[fault.claim].docs,
                observed_in(results),
                (fault.claim,),
                (reproduce_command(fault.claim),),
                fault.silent,
                fault.upstream,
            )


def _of_docs(reviews: Reviews, results: ClaimResults) -> list[Erratum]:
    """Statements that share a correction and its claims are one entry."""
    errata: dict[object, Erratum] = {}
    for document in sorted(reviews):
        for hash, review in sorted(reviews[document].items()):
            new = _of_statement(document, hash, review, results) if review.is_erratum else None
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


def _of_statement(
    document: str, hash: str, review: Review, results: ClaimResults
) -> Erratum | None:
    weighed = weigh(review.objections, results)
    shown = [each for each in weighed if each.blame]
    if weighed and not shown:
        return None
    claims = tuple(dict.fromkeys(each.claim for each in shown))
    return Erratum(
        Blame.DOCS,
        # With no claim it is an example or a signature, which `conformance docs` judges by itself.
        shown[0].status if shown else Status.WRONG,
        review.correction,
        (f"{document} ({review.where})" if review.where else document,),
        tuple(line for each in shown for line in each.observed),
        claims,
        tuple(map(reproduce_command, claims)) or (reproduce_command("", is_example=True),),
        review.silent,
        hashes=(hash,),
    )
