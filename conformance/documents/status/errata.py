"""The errata: each recorded fault of the docs or of PyTorch that a run bears out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from conformance.catalog import Catalog
from conformance.catalog.faults import Effect
from conformance.catalog.upstream import Upstream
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
    upstream: Upstream | None = None
    hashes: tuple[str, ...] = ()
    cause: str = ""
    effect: Effect | None = None  # of a bug
    harm: int = 1
    last_seen: str = ""  # the release, where the newest run no longer shows it
    example: tuple[str, str] | None = None  # the claim and case whose values come first

    @property
    def is_silent_wrong_gradient(self) -> bool:
        return self.silent and self.effect is Effect.WRONG_GRADIENT


def list_errata(
    catalog: Catalog, reviews: Reviews, run: Run, older: Sequence[Run] = ()
) -> list[Erratum]:
    """PyTorch's bugs come first, by cause and the worst first; then the docs' mistakes likewise."""
    docs = _of_docs(reviews, ClaimResults(catalog, run))
    docs.sort(key=lambda each: (not each.silent, each.status is Status.IMPRECISE, -each.harm))
    bugs = {each.cause: each for each in _of_pytorch(catalog, run)}
    for past in older:
        for each in _of_pytorch(catalog, past):
            first = bugs.setdefault(each.cause, replace(each, last_seen=past.target.title))
            claims = tuple(dict.fromkeys(first.claims + each.claims))
            bugs[each.cause] = replace(first, claims=claims)
    return [*sorted(bugs.values(), key=_place), *docs]


def _place(bug: Erratum) -> tuple[int, bool, bool, bool]:
    """Of one kind, what remains to be reported comes first."""
    effect = list(Effect).index(bug.effect or Effect.OTHER)
    if bug.effect is Effect.INTENDED:
        return effect, not bug.silent, False, False
    is_reported = bool(bug.upstream and bug.upstream.issue)
    return effect, not bug.is_silent_wrong_gradient, is_reported, bug.upstream is None


def _of_pytorch(catalog: Catalog, run: Run) -> Iterator[Erratum]:
    for cause in catalog.faults.shown_by(run.results):
        worst, claims = cause.worst, cause.claims
        results = [each for each in cause.results if catalog.faults.explaining(each) is worst]
        yield Erratum(
            Blame.IMPLEMENTATION if worst.is_bug else Blame.DOCS,
            Status.WRONG,
            worst.summary,
            tuple(dict.fromkeys(name for id in claims for name in catalog.claims[id].docs)),
            observed_in(results),
            claims,
            (results[0].reproduce,),
            worst.silent,
            next(filter(None, (fault.upstream for fault in cause.faults)), None),
            cause=worst.cause,
            effect=worst.effect,
            harm=worst.harm,
            example=results[0].key,
        )


def _of_docs(reviews: Reviews, results: ClaimResults) -> list[Erratum]:
    """Twins, which share a correction, are one entry."""
    errata: dict[str, Erratum] = {}
    for document in sorted(reviews):
        for hash, review in sorted(reviews[document].items()):
            new = _of_statement(document, hash, review, results) if review.is_erratum else None
            if new is None:
                continue
            old = errata.get(new.summary, new)
            errata[new.summary] = replace(
                new if new.status is Status.WRONG else old,
                claims=tuple(dict.fromkeys(old.claims + new.claims)),
                harm=max(old.harm, new.harm),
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
        harm=review.harm,
        example=(shown[0].claim, shown[0].case) if shown else None,
    )
