"""The state of the documentation: on one screen, in full, or as filters choose."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from conformance.documents.patch import Patch
from conformance.documents.statements import StatementKind
from conformance.documents.status import Blame, Judged, Status
from conformance.documents.status.report import DocsReport, count_statuses, tally
from conformance.render.documents.statements import (
    grouped,
    print_statement,
    print_text,
    worth_fixing,
)
from conformance.render.layout import aligned
from conformance.render.matrix import counted
from conformance.render.terminal import one_line
from conformance.results.values import shortened

_COLUMNS = sorted(Status, key=lambda status: status is not Status.CONFIRMED)
_MOST_WORTH_FIXING = 10
_MOST_OF_THE_REST = 4


def print_worst(console: Console, report: DocsReport, ran_examples: bool) -> None:
    statements = report.statements
    print_text(console, f"on {report.target.title}, {tally(statements)}", "bold")
    faulted = [each for each in statements if each.blame]
    groups = worth_fixing(statements)
    for first, *others in groups[:_MOST_WORTH_FIXING]:
        console.print()
        print_statement(console, first, others, brief=True)
    console.print()
    if more := len(groups[_MOST_WORTH_FIXING:]):
        print_text(console, f"{more} more are worth fixing; --blame docs lists them.")
    if bugs := [each for each in faulted if each.blame is Blame.IMPLEMENTATION]:
        print_text(
            console,
            f"{counted(len(bugs), 'statement')} would be true but for "
            f"{counted(len({each.cause for each in bugs}), 'bug')} of {report.target.title}; "
            "--blame implementation lists them.",
        )
    unreviewed = [each for each in statements if each.status is Status.UNREVIEWED]
    if unreviewed:
        print_text(console, f"{len(unreviewed):,} unreviewed, which `conformance review` lists:")
    for each in sorted(unreviewed, key=lambda each: not each.asked_for)[:_MOST_OF_THE_REST]:
        print_text(console, f"{each.location}: {each.text}", indent=2)
    if notable := [each for each in report.undocumented if each.worth_documenting]:
        print_text(console, "undocumented, and worth a sentence:")
    for claim in notable[:_MOST_OF_THE_REST]:
        print_text(console, f"{claim.claim}: {claim.statement}", indent=2)
    if ran_examples:
        print_text(console, f"among the examples, {tally(_examples(statements))}")
    print_notices(console, [*report.missing, *report.unread])
    notices = counted(len(report.notices), "notice")
    print_text(console, f"-v gives every document, value and reproducer, and {notices}.", "dim")


def print_notices(console: Console, notices: Sequence[str], most: int | None = 2) -> None:
    for notice in notices[:most]:
        print_text(console, f"notice: {notice}", "dim")
    if most and notices[most:]:
        print_text(console, f"and {len(notices) - most} more notices, which -v lists", "dim")


def print_everything(console: Console, report: DocsReport, ran_examples: bool) -> list[Judged]:
    """Returns the statements that it has shown."""
    faulted = [each for each in report.statements if each.blame]
    unreviewed = [each for each in report.statements if each.status is Status.UNREVIEWED]
    shown = [*sorted(faulted, key=lambda each: each.rank), *unreviewed]
    for statement in shown:
        print_statement(console, statement)
        console.print()
    _print_omissions(console, report)
    if ran_examples:
        _print_examples(console, report.statements)
    print_notices(console, [*report.unread, *report.notices], most=None)
    _print_counts(console, report.statements)
    print_excluded(console, report)
    print_text(console, f"on {report.target.title}, {tally(report.statements)}", "bold")
    return shown


def print_chosen(console: Console, statements: Sequence[Judged]) -> None:
    for statement in sorted(statements, key=lambda each: (not each.blame, each.rank)):
        print_statement(console, statement)
        console.print()
    print_text(console, f"chosen: {tally(statements)}", "bold")


def print_patch(console: Console, patch: Patch, path: Path) -> None:
    total = len(patch.mends) + len(patch.left)
    print_text(
        console,
        f"{path} mends {len(patch.mends)} of the {total} statements that are the docs' fault.",
        "bold",
    )
    left = Counter((each.location, why, shortened(each.text)) for each, why in patch.left)
    for (location, why, text), count in left.items():
        shared = f" (shared by {count} docstrings)" if count > 1 else ""
        print_text(console, f"{location}{shared}: not patched, as {why}: {text}", indent=2)


def print_excluded(console: Console, report: DocsReport) -> None:
    if kinds := Counter(each.scope for each in report.excluded):
        counts = ", ".join(counted(number, kind) for kind, number in kinds.most_common())
        print_text(console, f"text that is no statement, and is never checked: {counts}")


def _print_counts(console: Console, statements: Sequence[Judged]) -> None:
    documents = grouped(statements, lambda each: each.document)
    table = [
        [*(str(count_statuses(own)[status] or ".") for status in _COLUMNS), one_line(name)]
        for name, own in [*documents.items(), ("total", list(statements))]
    ]
    for line in aligned([[*_COLUMNS, "document"], *table], right=range(len(_COLUMNS)), gap=1):
        console.print(line, soft_wrap=True)


def _print_omissions(console: Console, report: DocsReport) -> None:
    if report.undocumented:
        print_text(
            console,
            "undocumented: these claims hold, and no statement that was read supports them",
            "bold",
        )
    for name, own in sorted(grouped(report.undocumented, lambda e: ", ".join(e.documents)).items()):
        print_text(console, name or "no document", indent=2)
        for each in own:
            print_text(console, f"{each.claim}: {each.statement}", indent=4)
    if report.undocumented_parameters:
        print_text(console, "undocumented parameters", "bold")
    for name, listed in grouped(report.undocumented_parameters, lambda each: each.document).items():
        print_text(console, f"{name}: {', '.join(each.parameter for each in listed)}", indent=2)


def _examples(statements: Sequence[Judged]) -> list[Judged]:
    return [each for each in statements if each.kind is StatementKind.EXAMPLE]


def _print_examples(console: Console, statements: Sequence[Judged]) -> None:
    print_text(console, "examples", "bold")
    groups = grouped(_examples(statements), lambda s: f"{s.status}, {s.reason}".rstrip(", "))
    for outcome, own in sorted(groups.items()):
        names = ", ".join(dict.fromkeys(each.document for each in own))
        print_text(console, f"{len(own)} {outcome}: {names}", indent=2)
