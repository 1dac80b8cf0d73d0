"""Derive the status of a statement. Nothing else does."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from conformance.catalog.faults import Effect
from conformance.documents.library import Library
from conformance.documents.reviews import Citation, Relation, Review
from conformance.documents.reviews.recording import replacing
from conformance.documents.statements import Statement, StatementKind
from conformance.documents.status import Blame, Evidence, Judged, Status
from conformance.documents.status.claims import ClaimResults
from conformance.documents.status.examples import is_runnable
from conformance.documents.status.signatures import check_signature
from conformance.passing import Excuse

_PRECEDENCE = list(Status)


def judge(
    statement: Statement, library: Library, results: ClaimResults, examples: Mapping[str, Evidence]
) -> Judged:
    """`examples` holds the evidence for the hash of each example that was run."""
    review = library.review_of(statement)
    citations = review.citations if review else ()
    weighed = evidence_for(statement, library, results, examples)
    is_own = library.has_own_review(statement)
    weighed = [replace(each, excuse=_excuse(each, review, is_own)) for each in weighed]
    unexcused = [each for each in weighed if each.status is Status.UNCHECKED and not each.excuse]
    decisive = weighed[0]
    claims = [each.claim for each in weighed if each.claim] + [each.claim for each in citations]
    is_example = statement.kind is StatementKind.EXAMPLE
    return Judged(
        **vars(statement),
        status=decisive.status,
        blame=decisive.blame,
        reason=decisive.reason,
        claims=tuple(dict.fromkeys(claims)),
        case=decisive.case,
        observed=decisive.observed,
        reproduce=reproduce_command(decisive.claim, is_example) if decisive.blame else "",
        cause=decisive.cause,
        not_run=tuple(each.reason for each in unexcused if not each.is_outdated),
        is_broken=any(each.is_broken for each in unexcused),
        outdated=tuple(each.reason for each in unexcused if each.is_outdated),
        excuse=decisive.excuse,
        asked_for=library.shelf.was_asked_for(statement) or statement.document in library.shelf.own,
        **_on_record(statement, decisive, review),
    )


def evidence_for(
    statement: Statement, library: Library, results: ClaimResults, examples: Mapping[str, Evidence]
) -> list[Evidence]:
    """Never empty. The first piece gives the statement its status and blame."""
    review = library.review_of(statement)
    direct = _direct_evidence(statement, library, results, examples)
    if direct and statement.is_code_of_page:
        direct = _of_page_code(direct, review, results)
    citations = review.citations if review else ()
    weighed = weigh(citations, results, direct, bool(review and review.is_erratum))
    return weighed or [_without_evidence(statement, review)]


def weigh(
    citations: Sequence[Citation],
    results: ClaimResults,
    direct: Evidence | None = None,
    is_erratum: bool = False,
) -> list[Evidence]:
    """The evidence that counts, with the piece that decides first."""
    cited = [(each.relation, results.of_citation(each)) for each in citations]
    if direct:
        found = [direct, *(each for how, each in cited if how is not Relation.CONTRADICTS)]
    elif any(how is Relation.CONTRADICTS for how, _ in cited):
        # Its true half must not confirm a false statement where the false half cannot be shown.
        found = [each for _, each in cited if each.status is not Status.CONFIRMED]
    else:
        found = [each for _, each in cited]

    def is_known(evidence: Evidence) -> bool:
        return bool(evidence.fault) or (is_erratum and not evidence.blames_target)

    def order(evidence: Evidence) -> tuple[int, bool, tuple[int, ...]]:
        worst_first = evidence.fault.rank if evidence.fault else (len(Effect),)
        return _PRECEDENCE.index(evidence.status), is_known(evidence), worst_first

    return sorted(found, key=order)


def reproduce_command(claim: str, is_example: bool = False) -> str:
    if claim:
        return f"conformance show {shlex.quote(claim)} --repro"
    return "conformance docs --examples" if is_example else "conformance docs"


def _excuse(evidence: Evidence, review: Review | None, is_own: bool) -> Excuse | None:
    """Shipped reviews serve every release and suite. The user's are for the check at hand."""
    if evidence.status is Status.UNCHECKED and not (evidence.claim or evidence.is_broken):
        return evidence.excuse or Excuse.NOT_COMPARED
    if is_own:
        was_not_tried = evidence.lacks_feature or evidence.excuse is Excuse.OTHER_SUITE
        return None if was_not_tried else evidence.excuse
    if evidence.is_outdated and review and review.correction:
        return Excuse.KNOWN_ERRATUM
    return evidence.excuse


def _on_record(statement: Statement, decisive: Evidence, review: Review | None) -> dict[str, Any]:
    """What the known fault or the review has to say of a statement that is wrong."""
    if fault := decisive.fault:
        return {
            "known": True,
            "correction": fault.summary,
            "silent": fault.silent,
            "harm": fault.harm,
        }
    if not (review and decisive.blame is Blame.DOCS):
        return {}
    return {
        "known": review.is_erratum,
        "correction": review.correction,
        "silent": review.silent,
        "harm": review.harm,
        "replacement": " ".join(each.text for each in replacing(statement, review)) or None,
    }


def _direct_evidence(
    statement: Statement, library: Library, results: ClaimResults, examples: Mapping[str, Evidence]
) -> Evidence | None:
    """What can be told with no review."""
    docstring = library.shelf.docstrings.by_name.get(statement.document)
    if statement.kind is StatementKind.SIGNATURE and docstring:
        return check_signature(statement, docstring.parameters)
    if statement.kind is StatementKind.EXAMPLE:
        return examples.get(statement.hash)
    rule = library.rule_for(statement)
    return results.of_cell(rule) if rule else None


def _of_page_code(ran: Evidence, review: Review | None, results: ClaimResults) -> Evidence | None:
    """Running it adds to its review, and takes the place of one only where it decides."""
    cited = (results.of_citation(each) for each in review.citations) if review else ()
    needs_other_release = any(each.lacks_feature for each in cited)
    is_overruled = review and (review.untestable or review.objections or needs_other_release)
    return None if is_overruled or ran.status is Status.UNCHECKED else ran


def _without_evidence(statement: Statement, review: Review | None) -> Evidence:
    if review and review.untestable:
        return Evidence(Status.UNTESTABLE, review.untestable, excuse=Excuse.MARKED)
    if review and review.unchecked:
        return Evidence(Status.UNCHECKED, review.unchecked, excuse=Excuse.MARKED)
    is_example = statement.kind is StatementKind.EXAMPLE
    if statement.needs_review and not (review and review.awaits_a_run(is_example)):
        advice = "This cell's text is not recognised. Review it, or add it to tables/NAME.toml."
        return Evidence(Status.UNREVIEWED, advice if statement.place else "")
    reason = "examples run only with --examples" if is_runnable(statement) else "it cannot be run"
    return Evidence(Status.UNCHECKED, reason)
