"""Survey a library: the status of every statement, and what the documents leave out."""

from collections.abc import Iterator, Mapping, Sequence

from conformance.documents.library import Library
from conformance.documents.reviews import Relation
from conformance.documents.statements import is_page
from conformance.documents.status import Evidence, Judged, Status
from conformance.documents.status.claims import ClaimResults
from conformance.documents.status.derive import judge
from conformance.documents.status.report import DocsReport, Undocumented, UndocumentedParameter
from conformance.documents.status.signatures import undocumented_parameters
from conformance.results import Run, Verdict


def survey(library: Library, run: Run, examples: Mapping[str, Evidence]) -> DocsReport:
    results = ClaimResults(library.catalog, run.results)
    judged = tuple(judge(each, library, results, examples) for each in library.statements)
    parameters = (
        UndocumentedParameter(name, parameter)
        for name, docstring in library.docstrings.by_name.items()
        for parameter in undocumented_parameters(docstring, library.by_document.get(name, ()))
    )
    notices = [*_mended_statements(library, judged, run), *_mended_faults(library, run)]
    return DocsReport(
        target=run.target,
        statements=judged,
        undocumented=tuple(_undocumented(library, results, judged)),
        undocumented_parameters=tuple(parameters),
        notices=(*notices, *_missing_docstrings(library)),
    )


def _undocumented(
    library: Library, results: ClaimResults, judged: Sequence[Judged]
) -> Iterator[Undocumented]:
    reviews = filter(None, map(library.review_of, judged))
    citations = (each for review in reviews for each in review.citations)
    supported = {each.claim for each in citations if each.relation is Relation.SUPPORTS}
    confirmed = (each for each in judged if each.status is Status.CONFIRMED)
    supported |= {rule.claim for rule in filter(None, map(library.rule_for, confirmed))}
    for claim in library.catalog.claims.values():
        documents = library.documents_of(claim)
        if (documents or not claim.docs) and claim.id not in supported and results.holds(claim.id):
            yield Undocumented(claim.id, claim.statement, tuple(documents))


def _missing_docstrings(library: Library) -> list[str]:
    """PyTorch's come and go between releases; one of the user's is a typo or a failed import."""
    return [
        f"{name} cannot be imported in the target's interpreter, or has no docstring"
        for name in library.names
        if not is_page(name)
        and not name.startswith("torch.")
        and library.docstrings.name_of(name) not in library.docstrings.by_name
    ]


def _mended_statements(library: Library, judged: Sequence[Judged], run: Run) -> Iterator[str]:
    statuses = {each.hash: each.status for each in judged}
    for document in library.by_document:
        if not (is_page(document) or run.target.pytorch or not document.startswith("torch.")):
            continue
        for hash, review in library.reviews.get(document, {}).items():
            if review.is_erratum and hash not in statuses:
                absent = f"the erratum {hash} is not in this version of {document}"
                yield f"{absent}: {review.correction}"
            elif review.is_erratum and statuses[hash] is Status.CONFIRMED:
                yield f"the erratum {hash} of {document} is not seen on this target"


def _mended_faults(library: Library, run: Run) -> Iterator[str]:
    holding = {result.key for result in run.results if result.verdict is Verdict.HOLDS}
    failing = {result.claim for result in run.results if result.failed}
    for fault in library.catalog.faults if run.target.pytorch else ():
        is_gone = all((fault.claim, case) in holding for case in fault.observed)
        if is_gone and fault.claim not in failing:
            yield f"{fault.claim} is a known fault of PyTorch, and holds on this target"
