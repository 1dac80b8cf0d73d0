"""Survey a library: the status of every statement, and what the documents leave out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from conformance.documents.library import Library
from conformance.documents.reviews import Relation
from conformance.documents.reviews.basis import listed_claims
from conformance.documents.statements import StatementKind, is_page
from conformance.documents.status import Evidence, Judged, Status
from conformance.documents.status.claims import ClaimResults
from conformance.documents.status.derive import judge
from conformance.documents.status.report import DocsReport, Undocumented, UndocumentedParameter
from conformance.documents.status.signatures import undocumented_parameters
from conformance.results import Run, Verdict
from conformance.results.reproducing import repro_options
from conformance.shipped import is_shipped


def survey(library: Library, run: Run, examples: Mapping[str, Evidence]) -> DocsReport:
    results = ClaimResults(library.catalog, run)
    judged = tuple(judge(each, library, results, examples) for each in library.statements)
    parameters = (
        UndocumentedParameter(name, parameter)
        for name, docstring in library.shelf.docstrings.by_name.items()
        if docstring.whole
        for parameter in undocumented_parameters(docstring, library.by_document.get(name, ()))
    )
    missing = _missing_docstrings(library)
    notices = [*missing, *_mended_statements(library, judged, run), *_mended_faults(library, run)]
    return DocsReport(
        target=run.target,
        statements=tuple(_with_options(each, run) for each in judged),
        undocumented=tuple(_undocumented(library, results, judged)),
        undocumented_parameters=tuple(parameters),
        notices=tuple(notices),
        unread=tuple(_unread_docstrings(library)),
        excluded=tuple(each for each in library.shelf.text if each.kind is StatementKind.EXCLUDED),
        missing=tuple(missing),
    )


def _with_options(statement: Judged, run: Run) -> Judged:
    match statement.reproduce.split():
        case ["conformance", "show", claim, *_]:
            options = repro_options(run, claim, portable=True)
            return replace(statement, reproduce=statement.reproduce + options)
    return statement


def _undocumented(
    library: Library, results: ClaimResults, judged: Sequence[Judged]
) -> Iterator[Undocumented]:
    reviews = filter(None, map(library.review_of, judged))
    citations = (each for review in reviews for each in review.citations)
    supported = {each.claim for each in citations if each.relation is Relation.SUPPORTS}
    confirmed = (each for each in judged if each.status is Status.CONFIRMED)
    supported |= {rule.claim for rule in filter(None, map(library.rule_for, confirmed))}
    notable = listed_claims(library.catalog.folders, "undocumented.toml")
    order = {id: position for position, id in enumerate(notable)}
    for claim in sorted(library.catalog.claims.values(), key=lambda c: order.get(c.id, len(order))):
        is_open = library.might_be_undocumented(claim) and claim.id not in supported
        if is_open and results.holds(claim.id):
            is_notable = claim.id in notable or not is_shipped(claim.file.path)
            yield Undocumented(
                claim.id, claim.statement, tuple(library.documents_of(claim)), is_notable
            )


def _missing_docstrings(library: Library) -> list[str]:
    """PyTorch's come and go between releases; one of the user's is a typo or a failed import."""
    shelf = library.shelf
    failed = shelf.docstrings.failed_imports
    named = (name for name in shelf.own if shelf.looked_for(name) and not is_page(name))
    absent = [
        name
        for name in named
        if shelf.docstrings.name_of(name) not in {*library.by_document, *shelf.docstrings.by_name}
        and not any(name.startswith(f"{each}.") for each in ("torch", *failed))
    ]
    return [
        *(
            f"{name} cannot be imported in the target's interpreter: {failed[name]}"
            for name in failed
        ),
        *(
            f"{name} was not found, as a docstring on the target or as a page; "
            + _how_to_let_go(name, library)
            for name in absent
        ),
    ]


def _how_to_let_go(name: str, library: Library) -> str:
    if hashes := " ".join(library.own_reviews.get(name, ())):
        return f"if it is gone, run `conformance review HASH --forget` for each of {hashes}"
    return "if it is gone, take it out of the docs= of your claims"


def _unread_docstrings(library: Library) -> list[str]:
    shelf = library.shelf
    read = {name.partition(".")[0] for name in shelf.docstrings.by_name}
    return [
        f"only the docstrings of {package} that a claim or a review names were read; "
        f"--package {package} reads them all"
        for package in sorted(
            read - {"torch", *(each.partition(".")[0] for each in shelf.packages)}
        )
    ]


def _mended_statements(library: Library, judged: Sequence[Judged], run: Run) -> Iterator[str]:
    statuses = {each.hash: each.status for each in judged}
    for document in library.by_document:
        if document.startswith("torch.") and not run.target.pytorch:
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
