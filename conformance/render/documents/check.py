"""The outcome of `--check`: what fails, then what could not be checked, then the verdict."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from conformance.documents.reviews.suggesting import skeleton
from conformance.documents.statements import StatementKind
from conformance.documents.status import Judged, Status
from conformance.documents.status.report import DocsReport, tally
from conformance.passing import Decision
from conformance.passing.statements import fails
from conformance.render.closing import print_closing
from conformance.render.documents.overview import print_excluded, print_notices
from conformance.render.documents.statements import (
    grouped,
    heading,
    print_rows,
    print_statement,
    print_text,
    rows,
    word_diff,
)
from conformance.render.github import Annotation, Level
from conformance.render.matrix import counted
from conformance.render.terminal import printable
from conformance.results.values import shortened

_MOST_FAILING = 25
_MOST_NAMED = 3


def print_gated(
    console: Console, report: DocsReport, listed: Sequence[Judged], verbose: bool
) -> None:
    """`listed` are the statements that have been printed already."""
    for problem in report.missing:
        print_text(console, f"missing: {problem}", "bold red")
    gated, printed = [each for each in report.statements if each.gated], set(map(id, listed))
    failing = [each for each in gated if fails(each) and id(each) not in printed]
    failing.sort(key=lambda each: each.status is Status.UNREVIEWED)
    shown = failing if verbose else failing[:_MOST_FAILING]
    for statement in shown:
        print_statement(console, statement)
        console.print()
    if more := len(failing) - len(shown):
        print_text(console, f"{more} more fail, which -v lists.")
    if new := [each for each in gated if _needs_a_claim(each)]:
        loneliest = min(new, key=lambda each: len(each.closest))
        console.print(Text(printable(skeleton(loneliest))), soft_wrap=True)
    _print_reviews(console, gated, verbose)
    for change in report.changed_signatures:
        print_text(
            console, f"signature: {change}, but the claims ran on the installed one", "yellow"
        )
    print_text(console, f"gated on {report.target.title}, {tally(gated)}", "bold")
    unchecked = [each for each in gated if each.status is Status.UNCHECKED and not fails(each)]
    for each in sorted(unchecked, key=lambda each: not each.claims)[:_MOST_NAMED]:
        print_text(console, f"not checked: {each.location}: {shortened(each.reason, 100)}")
    if unchecked[_MOST_NAMED:]:
        print_text(
            console, f"and {len(unchecked) - _MOST_NAMED} more, which --status unchecked lists"
        )
    if report.excluded[_MOST_NAMED:]:
        print_excluded(console, report)
    else:
        for text in report.excluded:
            print_text(
                console, f"not checked: {text.location}: {text.scope}: {shortened(text.text)}"
            )
    print_notices(console, report.unread, most=None if verbose else _MOST_NAMED)


def _needs_a_claim(statement: Judged) -> bool:
    is_new = statement.status is Status.UNREVIEWED and statement.kind is StatementKind.SENTENCE
    return is_new and not statement.earlier_review


def _print_reviews(console: Console, gated: Sequence[Judged], verbose: bool) -> None:
    """A change can pass by reviewing itself, so whoever approves it must see that."""
    added = list({each.hash: each for each in gated if each.added_review}.values())
    if not added:
        return
    trusted = sum(map(_takes_on_trust, added))
    doubt = f", {trusted} of which no claim bears out" * bool(trusted)
    print_text(console, f"this change adds {counted(len(added), 'review')}{doubt}", "bold")
    groups = sorted(grouped(added, _sameness).values(), key=lambda own: not _takes_on_trust(own[0]))
    shown = groups if verbose else groups[: max(trusted, _MOST_FAILING)]
    for first, *others in shown:
        more = f" and {len(others)} more" * bool(others)
        style = "yellow" * _takes_on_trust(first)
        print_text(console, f"{first.location}{more}: {first.status}", style)
        print_rows(console, _review_rows(first))
    if hidden := sum(map(len, groups[len(shown) :])):
        print_text(console, f"and {hidden} more, which -v lists")
    console.print()


def _sameness(statement: Judged) -> tuple[str, ...]:
    """Docstrings that share a sentence are listed once, unless their reviews changed apart."""
    reviews = statement.added_review, statement.earlier_review
    is_changed = reviews[0] != reviews[1]
    return statement.was, statement.text, statement.status, *(reviews if is_changed else ())


def _takes_on_trust(statement: Judged) -> bool:
    is_open = statement.status in (Status.UNCHECKED, Status.UNTESTABLE)
    return bool(statement.added_review) and is_open


def _review_rows(statement: Judged) -> Iterator[tuple[str, str]]:
    was, earlier = statement.was, statement.earlier_review
    yield ("changed", word_diff(was, statement.text)) if was else ("says", statement.text)
    is_same = earlier == statement.added_review
    yield "review", statement.added_review + " (as before)" * is_same
    if earlier and not is_same:
        yield "before", earlier


def print_verdict(console: Console, decision: Decision) -> None:
    print_closing(console, decision)
    if decision.code:
        print_text(console, "check failed", "bold red")
    else:
        print_text(console, "check passed", "green")


def annotations(report: DocsReport, checking: bool) -> Iterator[Annotation]:
    for problem in report.missing:
        yield Annotation("error" if checking else "warning", "missing document", problem)
    for each in sorted(report.statements, key=lambda each: each.rank):
        if fails(each):
            yield _annotation("error" if checking else "warning", each, rows(each))
        elif each.gated and each.status is Status.WRONG:
            yield _annotation("notice", each, rows(each))
    for each in report.statements:
        if _takes_on_trust(each) and not fails(each):
            yield _annotation("warning", each, _review_rows(each))


def _annotation(level: Level, statement: Judged, found: Iterator[tuple[str, str]]) -> Annotation:
    message = "\n".join(f"{label}: {text}" for label, text in found)
    return Annotation(level, heading(statement), message, statement.file, statement.line)
