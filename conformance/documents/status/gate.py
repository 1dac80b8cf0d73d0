"""Narrow a report to what `--check` is about."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from conformance.documents.library import Library
from conformance.documents.reviews import Review, Reviews
from conformance.documents.reviews.rewording import predecessors
from conformance.documents.reviews.storage import load_reviews, with_replacements
from conformance.documents.sources.docstrings import Docstring
from conformance.documents.statements import Statement, StatementKind, is_page
from conformance.documents.status import Blame, Judged, Status
from conformance.documents.status.report import DocsReport
from conformance.documents.status.signatures import check_signature, written
from conformance.shipped import is_shipped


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


def only_changes(report: DocsReport, library: Library, base: Path) -> DocsReport:
    """Gate what `base` lacks or reviews otherwise, and what the target no longer bears out.

    Similarity decides no status; it only names claims to re-read.
    """
    report = only_asked_for(report, library)
    old = library.shelf.read([base])
    docstrings = library.shelf.read_sources([base]).by_name
    reviews, earlier = _reviews_in(base, library), predecessors(old, library)
    before = {each.hash for each in old}

    def review_then(statement: Statement) -> Review | None:
        return reviews.get(statement.document, {}).get(statement.hash)

    def in_change(new: Judged) -> Judged:
        is_new = new.hash not in before
        is_reviewed_anew = review_then(new) != library.review_of(new)
        is_touched = is_new or is_reviewed_anew or _has_other_signature(new, docstrings, library)
        if not (new.gated and is_touched):
            return replace(new, gated=new.gated and _is_let_down(new))
        was = earlier.get(new.hash) if is_new else new
        return _beside(new, was, review_then(was) if was else None, library)

    removed = (each for each in old if each.kind is not StatementKind.EXCLUDED)
    gone = {each.document: each for each in removed if each.document not in library.by_document}
    pages = (_page_is_gone(name) for name, each in gone.items() if each.on_page)
    emptied = (f"{name} no longer has statements" for name, s in gone.items() if not s.on_page)
    return replace(
        report,
        statements=tuple(map(in_change, report.statements)),
        excluded=tuple(each for each in report.excluded if each.hash not in before),
        missing=tuple(dict.fromkeys((*report.missing, *pages))),
        unread=(*emptied, *report.unread),
        changed_signatures=tuple(_changed_signatures(docstrings, library)),
    )


def _is_let_down(statement: Judged) -> bool:
    """Code can make a sentence false without touching it."""
    is_refuted = statement.blame is Blame.IMPLEMENTATION and not statement.known
    return is_refuted or bool(statement.not_run or statement.outdated)


def _page_is_gone(name: str) -> str:
    return (
        f"the page {name} is gone; if it was renamed, give the new name to its claims and reviews"
    )


def _reviews_in(base: Path, library: Library) -> Reviews:
    """A folder of specs that moves with the checkout has an older copy too."""

    def older(folder: Path) -> Path:
        for path in () if is_shipped(folder) else library.shelf.paths:
            twin = Path(os.path.normpath(base / os.path.relpath(folder.resolve(), path.resolve())))
            if folder.resolve().is_relative_to(path.resolve()) or twin.is_dir():
                return twin
        return folder

    return with_replacements(load_reviews(map(older, library.catalog.folders)))


def _has_other_signature(new: Judged, old: Mapping[str, Docstring], library: Library) -> bool:
    """Whether the code that a documented parameter is compared with now says something else."""
    if new.kind is not StatementKind.SIGNATURE or new.document not in old:
        return False
    then = check_signature(new, old[new.document].parameters)
    return (then.status, then.reason) != (new.status, new.reason)


def _changed_signatures(old: Mapping[str, Docstring], library: Library) -> Iterator[str]:
    for name, docstring in library.shelf.docstrings.by_name.items():
        then, now = (
            written(each.parameters or {}) for each in (old.get(name, docstring), docstring)
        )
        lost, gained = (
            [each for each in a if each not in b] for a, b in ((then, now), (now, then))
        )
        changes = {"no longer takes": lost, "now takes": gained}
        if words := [f"{verb} {', '.join(found)}" for verb, found in changes.items() if found]:
            yield f"{name} {' and '.join(words)}"


def _beside(new: Judged, old: Statement | None, review: Review | None, library: Library) -> Judged:
    """With what stood in its place, and how that was reviewed."""
    own = library.review_of(new) if library.has_own_review(new) else None
    new = replace(
        new,
        was=old.text if old and old.text != new.text else "",
        added_review=own.gist if own else "",
        earlier_review=review.gist if review else "",
    )
    if not (review and new.status is Status.UNREVIEWED):
        return new
    claims, cited = library.catalog.claims, dict.fromkeys(each.claim for each in review.citations)
    return replace(
        new,
        reread=tuple(cited),
        reread_states=tuple(claims[id].statement if id in claims else "" for id in cited),
        likely_fix=bool(review.correction)
        and not (review.replace and review.replacement(new.text)),
        correction=review.correction,
    )
