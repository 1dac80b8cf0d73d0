"""Derive the status of each statement, and what the documents leave out."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence

from conformance.documents.citations import named_documents
from conformance.documents.evidence import Evidence
from conformance.documents.examples import is_runnable
from conformance.documents.library import Library
from conformance.documents.report import DocsReport, Judged, Undocumented, UndocumentedParameter
from conformance.documents.reviewing import needs_review
from conformance.documents.reviews import Relation, Review
from conformance.documents.signatures import check_signature, undocumented_parameters
from conformance.documents.statements import Kind, Statement, is_page
from conformance.documents.status import Finding, Status
from conformance.documents.tables import rule_for
from conformance.results import Run, Verdict

NOT_RUN = "examples run only with --examples"
_PRECEDENCE = list(Status)
_NO_REVIEW = Review()


def judge_documents(
    library: Library, run: Run, examples: Mapping[str, Finding] | None = None
) -> DocsReport:
    """`examples` holds the finding for the hash of each example that was run."""
    evidence = Evidence(library.catalog, run.results)
    judged = tuple(_judge(each, library, evidence, examples or {}) for each in library.statements)
    notices = [*_mended_statements(library, judged, run), *_mended_faults(library, run)]
    notices += _missing_docstrings(library)
    parameters = (
        UndocumentedParameter(name, parameter)
        for name, docstring in library.docstring_named.items()
        for parameter in undocumented_parameters(docstring, library.by_document.get(name, ()))
    )
    undocumented = tuple(_undocumented(library, evidence, judged))
    return DocsReport(run.target, judged, undocumented, tuple(parameters), tuple(notices))


def _judge(
    statement: Statement, library: Library, evidence: Evidence, examples: Mapping[str, Finding]
) -> Judged:
    review = library.review_of(statement) or _NO_REVIEW
    direct = _direct_finding(statement, library, evidence, examples)
    findings = [*([direct] if direct else []), *_cited_findings(review, evidence, bool(direct))]
    claims = [*(each.claim for each in findings), *(each.claim for each in review.citations)]
    findings = findings or [_without_evidence(statement, review)]

    def is_known(finding: Finding) -> bool:
        return bool(finding.known_fault) if finding.blames_target else review.records_fault

    # Of several faults, one that is not known decides.
    finding = min(findings, key=lambda each: (_PRECEDENCE.index(each.status), is_known(each)))
    is_faulty = finding.status in (Status.WRONG, Status.IMPRECISE)
    correction = finding.known_fault if finding.blames_target else review.correction
    return Judged(
        statement.document,
        statement.file,
        statement.line,
        statement.kind,
        statement.text,
        finding.status,
        claims=tuple(dict.fromkeys(filter(None, claims))),
        hash=statement.hash,
        section=statement.section,
        scope=statement.scope,
        known=is_faulty and is_known(finding),
        correction=correction if is_faulty else "",
        reason=finding.reason,
        observed=finding.observed,
        reproduce=reproducer(finding.claim, statement.kind is Kind.EXAMPLE) if is_faulty else "",
    )


def reproducer(claim: str, is_example: bool = False) -> str:
    if claim:
        return f"conformance show {shlex.quote(claim)} --repro"
    return "conformance docs --examples" if is_example else "conformance docs"


def _direct_finding(
    statement: Statement, library: Library, evidence: Evidence, examples: Mapping[str, Finding]
) -> Finding | None:
    """What can be told with no review."""
    if statement.kind is Kind.SIGNATURE and statement.document in library.docstring_named:
        return check_signature(statement, library.docstring_named[statement.document].parameters)
    if statement.kind is Kind.EXAMPLE:
        return examples.get(statement.hash)
    rule = rule_for(statement, library.columns)
    return evidence.of_cell(rule) if rule else None


def _cited_findings(review: Review, evidence: Evidence, has_direct: bool) -> list[Finding]:
    findings = {each: evidence.of_citation(each) for each in review.citations}
    objections = [
        found for each, found in findings.items() if each.relation is Relation.CONTRADICTS
    ]
    if has_direct:
        return [each for each in findings.values() if each not in objections]
    if objections:
        # Its true half must not confirm a false statement where the false half cannot be shown.
        return [each for each in findings.values() if each.status is not Status.CONFIRMED]
    return list(findings.values())


def _without_evidence(statement: Statement, review: Review) -> Finding:
    if review.untestable:
        return Finding(Status.UNTESTABLE, review.untestable)
    if needs_review(statement):
        is_cell = statement.place is not None
        return Finding(Status.UNREVIEWED, "no rule knows this wording here" if is_cell else "")
    return Finding(Status.UNCHECKED, NOT_RUN if is_runnable(statement) else "it cannot be run")


def _undocumented(
    library: Library, evidence: Evidence, judged: Sequence[Judged]
) -> Iterator[Undocumented]:
    reviews = filter(None, map(library.review_of, library.statements))
    citations = (each for review in reviews for each in review.citations)
    supported = {each.claim for each in citations if each.relation is Relation.SUPPORTS}
    supported |= {
        rule.claim
        for statement, outcome in zip(library.statements, judged, strict=True)
        if outcome.status is Status.CONFIRMED and (rule := rule_for(statement, library.columns))
    }
    for claim in library.catalog.claims.values():
        documents = library.documents_of(claim)
        if (documents or not claim.docs) and claim.id not in supported and evidence.holds(claim.id):
            yield Undocumented(claim.id, claim.statement, tuple(documents))


def _missing_docstrings(library: Library) -> list[str]:
    """PyTorch's come and go between releases; one of the user's is a typo or a failed import."""
    names = named_documents(library.catalog, library.reviews)
    return [
        f"{name} cannot be imported in the target's interpreter, or has no docstring"
        for name in names
        if not is_page(name)
        and not name.startswith("torch.")
        and library.docstrings.name_of(name) not in library.docstring_named
    ]


def _mended_statements(library: Library, judged: Sequence[Judged], run: Run) -> Iterator[str]:
    statuses = {each.hash: each.status for each in judged}
    for document in library.by_document:
        if not (is_page(document) or run.target.is_torch or not document.startswith("torch.")):
            continue
        for hash, review in library.reviews.get(document, {}).items():
            if review.records_fault and hash not in statuses:
                absent = f"the known fault {hash} is not in this version of {document}"
                yield f"{absent}: {review.correction}"
            elif review.records_fault and statuses[hash] is Status.CONFIRMED:
                yield f"the known fault {hash} of {document} is not seen on this target"


def _mended_faults(library: Library, run: Run) -> Iterator[str]:
    holding = {result.key for result in run.results if result.verdict is Verdict.HOLDS}
    failing = {result.claim for result in run.results if result.failed}
    for fault in library.catalog.faults if run.target.is_torch else ():
        is_gone = all((fault.claim, case) in holding for case in fault.observed)
        if is_gone and fault.claim not in failing:
            yield f"{fault.claim} is a known fault of PyTorch, and holds on this target"
