"""The outcome of `--check`: what fails, then what could not be checked, then the verdict."""

from collections.abc import Iterator

from rich.console import Console

from conformance.documents.status import Judged, Status
from conformance.documents.status.report import DocsReport, tally
from conformance.passing import Decision
from conformance.passing.statements import fails
from conformance.render.closing import print_closing
from conformance.render.documents.overview import print_excluded, print_notices
from conformance.render.documents.statements import heading, print_statement, print_text, rows
from conformance.render.github import Annotation
from conformance.results.values import shortened

_MOST_FAILING = 25
_MOST_NAMED = 3


def print_gated(console: Console, report: DocsReport, verbose: bool) -> None:
    """Under -v the wrong and the unreviewed statements have been printed already."""
    for problem in report.missing:
        print_text(console, f"missing: {problem}", "bold red")
    gated = [each for each in report.statements if each.gated]
    failing = [each for each in gated if fails(each) and not (verbose and _is_listed(each))]
    failing.sort(key=lambda each: each.status is Status.UNREVIEWED)
    for statement in failing[:_MOST_FAILING]:
        print_statement(console, statement)
        console.print()
    if failing[_MOST_FAILING:]:
        print_text(console, f"{len(failing) - _MOST_FAILING} more fail, which -v lists.")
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
    print_notices(console, report.unread)


def _is_listed(statement: Judged) -> bool:
    return bool(statement.blame) or statement.status is Status.UNREVIEWED


def print_verdict(console: Console, decision: Decision) -> None:
    print_closing(console, decision)
    if decision.code:
        print_text(console, "check failed", "bold red")
    else:
        print_text(console, "check passed", "green")


def annotations(report: DocsReport, checking: bool) -> Iterator[Annotation]:
    for problem in report.missing:
        yield Annotation("error" if checking else "warning", "missing document", problem)
    for statement in sorted(report.statements, key=lambda each: each.rank):
        if fails(statement) or (statement.gated and statement.status is Status.WRONG):
            yield Annotation(
                ("error" if checking else "warning") if fails(statement) else "notice",
                heading(statement),
                "\n".join(f"{label}: {text}" for label, text in rows(statement)),
                statement.file,
                statement.line,
            )
