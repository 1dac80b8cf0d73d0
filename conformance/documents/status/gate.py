"""Narrow a report to the statements that `--check` is about."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from conformance.documents.library import Library
from conformance.documents.statements import Statement, is_page
from conformance.documents.status import Judged, Status
from conformance.documents.status.report import DocsReport

_LEAST_SIMILARITY = 0.5
# Each is compared with every removed statement. Beyond this many, the page is new, not reworded.
_MOST_SUGGESTIONS = 200


def only_pages(report: DocsReport) -> DocsReport:
    statements = (replace(each, gated=is_page(each.document)) for each in report.statements)
    return replace(report, statements=tuple(statements))


def only_changes(report: DocsReport, library: Library, old: Sequence[Statement]) -> DocsReport:
    """Gate what `old` lacks. Similarity decides no status; it only names claims to re-read."""
    before = {each.hash for each in old}
    now = {each.hash for each in report.statements}
    removed = [each for each in old if each.hash not in now and library.review_of(each)]
    statements = []
    suggestions = 0
    for each in report.statements:
        each = replace(each, gated=is_page(each.document) and each.hash not in before)
        if each.gated and each.status is Status.UNREVIEWED and suggestions < _MOST_SUGGESTIONS:
            each = replace(each, reread=_claims_of_nearest(each, removed, library))
            suggestions += 1
        statements.append(each)
    return replace(report, statements=tuple(statements))


def _claims_of_nearest(
    new: Judged, removed: Sequence[Statement], library: Library
) -> tuple[str, ...]:
    matcher = SequenceMatcher(b=new.text.casefold().split())
    best, nearest = _LEAST_SIMILARITY, None
    # A later one wins a tie, so those of the same parameter or item come last.
    for old in sorted(removed, key=lambda each: each.scope == new.scope):
        if old.document == new.document:
            matcher.set_seq1(old.text.casefold().split())
            if matcher.quick_ratio() >= best and matcher.ratio() >= best:
                best, nearest = matcher.ratio(), old
    review = library.review_of(nearest) if nearest else None
    return tuple(dict.fromkeys(each.claim for each in review.citations)) if review else ()
