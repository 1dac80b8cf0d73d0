"""The outcome of `--check`: what fails, then what could not be checked, then the verdict."""

from collections import Counter
from collections.abc import Iterator

from rich.console import Console

from conformance.documents.status import Status
from conformance.documents.status.report import DocsReport, tally
from conformance.render.documents.overview import print_excluded, print_notices
from conformance.render.documents.statements import heading, print_statement, print_text, rows
from conformance.render.github import Annotation
from conformance.render.matrix import counted
from conformance.results.values import shortened

_MOST_FAILING = 25
_MOST_NAMED = 3


def print_gated(console: Console, report: DocsReport, verbose: bool) -> None:
    """Under -v the wrong and the unreviewed statements have been printed already."""
    for problem in report.missing:
        print_text(console, f"missing: {problem}", "bold red")
    gated = [each for each in report.statements if each.gated]
    failing = [each for each in gated if (each.not_run if verbose else each.fails_check)]
    failing.sort(key=lambda each: each.status is Status.UNREVIEWED)
    for statement in failing[:_MOST_FAILING]:
        print_statement(console, statement)
        console.print()
    if failing[_MOST_FAILING:]:
        print_text(console, f"{len(failing) - _MOST_FAILING} more fail, which -v lists.")
    if any(each.status is Status.UNREVIEWED for each in gated):
        print_text(console, "`conformance review` lists what is unreviewed, and records a review.")
    print_text(console, f"gated on {report.target.title}, {tally(gated)}", "bold")
    unchecked = [each for each in gated if each.status is Status.UNCHECKED and not each.not_run]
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


def print_verdict(console: Console, report: DocsReport) -> None:
    failing = [each for each in report.statements if each.fails_check]
    counts = Counter("citing a claim that did not run" if s.not_run else s.status for s in failing)
    problems = [f"{number} {problem}" for problem, number in counts.items()]
    problems += [f"{counted(len(report.missing), 'document')} missing"] if report.missing else []
    verdict = f"failed: {', '.join(problems)}" if problems else "passed"
    print_text(console, f"check {verdict}", "bold red" if problems else "green")


def annotations(report: DocsReport, checking: bool) -> Iterator[Annotation]:
    for problem in report.missing:
        yield Annotation("error" if checking else "warning", "missing document", problem)
    for statement in sorted(report.statements, key=lambda each: each.rank):
        if statement.fails_check or (statement.gated and statement.status is Status.WRONG):
            yield Annotation(
                ("error" if checking else "warning") if statement.fails_check else "notice",
                heading(statement),
                "\n".join(f"{label}: {text}" for label, text in rows(statement)),
                statement.file,
                statement.line,
            )
