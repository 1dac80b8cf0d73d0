"""Narrow a report to what `--check` is about."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from conformance.documents.library import Library
from conformance.documents.statements import Statement, StatementKind, is_page
from conformance.documents.status import Blame, Judged, Status
from conformance.documents.status.report import DocsReport

_LEAST_SIMILARITY = 0.5
# Each is compared with every removed statement. Beyond this many, the page is new, not reworded.
_MOST_SUGGESTIONS = 200


def only_asked_for(report: DocsReport, library: Library) -> DocsReport:
    """Gate what --docs and --package name. A page that the user has reviewed must be there."""
    shelf = library.shelf
    statements = (replace(each, gated=shelf.was_asked_for(each)) for each in report.statements)
    gone = shelf.absent_pages([name for name in library.own_reviews if is_page(name)])
    ours = shelf.absent_pages([name for name in shelf.known if shelf.known[name]])
    unread = [f"these reviewed pages were not found: {', '.join(ours)}"] if ours else []
    return replace(
        report,
        statements=tuple(statements),
        excluded=tuple(filter(shelf.was_asked_for, report.excluded)),
        missing=(*report.missing, *map(_page_is_gone, gone)),
        unread=(*unread, *report.unread),
    )


def only_changes(report: DocsReport, library: Library, old: Sequence[Statement]) -> DocsReport:
    """Gate what `old` lacks, and what the target no longer bears out.

    Similarity decides no status; it only names claims to re-read.
    """
    report = only_asked_for(report, library)
    before, now = {each.hash for each in old}, {each.hash for each in report.statements}
    removed = [s for s in old if s.hash not in now and s.kind is not StatementKind.EXCLUDED]
    statements = []
    suggestions = 0
    for each in report.statements:
        each = replace(each, gated=each.gated and (each.hash not in before or _is_let_down(each)))
        if each.gated and each.status is Status.UNREVIEWED and suggestions < _MOST_SUGGESTIONS:
            each = _beside_nearest(each, removed, library)
            suggestions += 1
        statements.append(each)
    gone = {each.document: each for each in removed if each.document not in library.by_document}
    pages = (_page_is_gone(name) for name, each in gone.items() if each.on_page)
    docstrings = (f"{name} no longer has statements" for name, s in gone.items() if not s.on_page)
    return replace(
        report,
        statements=tuple(statements),
        excluded=tuple(each for each in report.excluded if each.hash not in before),
        missing=tuple(dict.fromkeys((*report.missing, *pages))),
        unread=(*docstrings, *report.unread),
    )


def _is_let_down(statement: Judged) -> bool:
    """Code can make a sentence false without touching it."""
    is_refuted = statement.blame is Blame.IMPLEMENTATION and not statement.known
    return is_refuted or bool(statement.not_run or statement.outdated)


def _page_is_gone(name: str) -> str:
    return (
        f"the page {name} is gone; if it was renamed, give the new name to its claims and reviews"
    )


def _beside_nearest(new: Judged, removed: Sequence[Statement], library: Library) -> Judged:
    matcher = SequenceMatcher(b=new.text.casefold().split())
    best, nearest = _LEAST_SIMILARITY, None
    # A later one wins a tie, so those of the same parameter or item come last.
    for old in sorted(removed, key=lambda each: each.scope == new.scope):
        if old.document == new.document:
            matcher.set_seq1(old.text.casefold().split())
            if matcher.quick_ratio() >= best and matcher.ratio() >= best:
                best, nearest = matcher.ratio(), old
    if nearest is None:
        return new
    review, claims = library.review_of(nearest), library.catalog.claims
    cited = dict.fromkeys(each.claim for each in review.citations) if review else {}
    return replace(
        new,
        was=nearest.text,
        reread=tuple(cited),
        reread_states=tuple(claims[id].statement if id in claims else "" for id in cited),
        likely_fix=bool(review and review.correction),
        correction=review.correction if review else "",
    )
