"""`conformance show CLAIM --issue`: run a claim until a case fails, and gather its report."""

from collections.abc import Sequence
from pathlib import Path

from conformance.catalog import Catalog, Claim
from conformance.catalog.script_target import retargeted
from conformance.catalog.short_script import short_script
from conformance.documents.library import Library
from conformance.documents.reviews import Relation
from conformance.documents.statements import Statement, StatementKind, is_page
from conformance.errors import UsageError
from conformance.render.issue import Finding
from conformance.results import Result, Verdict
from conformance.runner.reproducing import loading_of
from conformance.runner.scripts import law_script
from conformance.runner.suite import prepare_laws, run_cases
from conformance.runner.worker import Worker


def find(
    worker: Worker, catalog: Catalog, claim: Claim, cases: Sequence[str], docs: Sequence[Path]
) -> Finding:
    result = _first_failure(worker, catalog, claim, cases)
    if claim.is_scripted_by_case:
        script = law_script(worker, claim, result)
    else:
        script = retargeted(short_script(claim, result), loading_of(worker.target, portable=False))
    fault = catalog.faults.explaining(result, worker.info.pytorch)
    document, sentence = _promise(worker, Library(catalog, docs), result)
    return Finding(claim, result, worker.info, script, fault, sentence, document)


def _first_failure(worker: Worker, catalog: Catalog, claim: Claim, cases: Sequence[str]) -> Result:
    """The cases of known faults are tried first, the worst first."""
    faults = sorted((f for f in catalog.faults if f.claim == claim.id), key=lambda f: f.rank)
    known = [case for each in faults for case in each.observed if case in cases]
    prepare_laws([claim])
    undecided = []
    for case in dict.fromkeys([*known, *cases]):
        (result,) = run_cases(worker, catalog, [(claim, case)]).results
        if result.verdict is Verdict.REFUTED or result.known or result.reason.startswith("crashed"):
            return result
        undecided += [result] * (result.verdict is not Verdict.HOLDS)
    if len(undecided) == len(cases):
        raise UsageError(
            f"{undecided[0].name} is not decided on {worker.info.title}, so there is nothing "
            f"to report: {undecided[0].reason or 'it only observes'}"
        )
    verdict = (
        f"{result.name} holds" if len(cases) == 1 else f"none of these {len(cases)} cases fails"
    )
    raise UsageError(f"{verdict} on {worker.info.title}, so there is nothing to report")


def _promise(worker: Worker, library: Library, result: Result) -> tuple[str, Statement | None]:
    """The document that the case refutes, and its sentence if that can be read."""
    citing = [
        (document, hash)
        for document, reviews in library.reviews.items()
        for hash, review in reviews.items()
        for relation, claim, case in review.citations
        if (relation, claim) == (Relation.SUPPORTS, result.claim) and case in (None, result.case)
    ]
    if worker.info.pytorch and not all(is_page(document) for document, _ in citing):
        library.shelf.fetch_docstrings(worker, locate=False)
    found = [each for each in library.statements if (each.document, each.hash) in citing]
    sentence = min(found, key=lambda each: each.kind is not StatementKind.SENTENCE, default=None)
    if sentence:
        return sentence.document, sentence
    return (citing[0][0] if citing else ""), None
