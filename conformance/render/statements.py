"""The terminal's account of the documentation: counts, then what is wrong or missing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from conformance.documents.statements import StatementKind, is_page
from conformance.documents.status import Judged, Status
from conformance.documents.status.report import DocsReport, count_statuses, tally
from conformance.render import github
from conformance.render.terminal import one_line

_COLUMNS = sorted(Status, key=lambda status: status is not Status.CONFIRMED)
_MOST_UNREVIEWED = 25

Item = TypeVar("Item")


def print_report(console: Console, report: DocsReport, verbose: bool, ran_examples: bool) -> None:
    """Every document is counted. Only what is gated is explained, unless `verbose`."""
    _print_counts(console, report.statements)
    shown = [each for each in report.statements if each.gated or verbose]
    _print_omissions(console, report, {each.document for each in shown}, verbose)
    if ran_examples:
        _print_examples(console, report.statements)
    for notice in report.notices:
        _line(console, f"notice: {notice}", "dim")
    imprecise = [each for each in shown if each.status is Status.IMPRECISE]
    for statement in imprecise if verbose else ():
        _print_statement(console, statement)
    # The last things printed are the ones that stay on the screen.
    wrong = [each for each in report.statements if each.status is Status.WRONG]
    for statement in sorted(wrong, key=lambda each: (each.gated, not each.known)):
        if statement.gated or verbose or statement.kind is StatementKind.EXAMPLE:
            _print_statement(console, statement)
    _print_unreviewed(
        console, [each for each in shown if each.status is Status.UNREVIEWED], verbose
    )
    _print_totals(console, report, verbose)


def annotate_statements(report: DocsReport, checking: bool) -> None:
    for statement in report.statements:
        if statement.fails_check or (statement.gated and statement.status is Status.WRONG):
            lines = [_quoted(statement), *(f"{label}: {text}" for label, text in _rows(statement))]
            github.annotate(
                "notice" if statement.known else "error" if checking else "warning",
                "\n".join(lines),
                title=_heading(statement),
                file=statement.file,
                line=statement.line,
            )


def _line(console: Console, text: str, style: str = "", indent: int = 0) -> None:
    # Left to the terminal to wrap, so that a sentence, a path or a command can be found and copied.
    console.print(Text(" " * indent + one_line(text), style), soft_wrap=True)


def _grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _print_counts(console: Console, statements: Sequence[Judged]) -> None:
    console.print(Text(" ".join([*_COLUMNS, " document"]), "bold"), soft_wrap=True)
    documents = _grouped(statements, lambda each: each.document)
    for name, own in [*documents.items(), ("total", list(statements))]:
        counts = count_statuses(own)
        cells = (f"{counts[status] or '.':>{len(status)}}" for status in _COLUMNS)
        console.print(Text(" ".join([*cells, f" {one_line(name)}"])), soft_wrap=True)


def _print_omissions(console: Console, report: DocsReport, shown: set[str], verbose: bool) -> None:
    has_docstrings = verbose or not all(map(is_page, shown))
    claims = [
        each for each in report.undocumented if has_docstrings or shown.intersection(each.documents)
    ]
    if claims:
        console.print()
        _line(
            console,
            "undocumented: these claims hold, and no loaded statement supports them",
            "bold",
        )
    unsure = {each.document for each in report.statements if each.status is Status.UNREVIEWED}
    for name, own in sorted(_grouped(claims, lambda each: ", ".join(each.documents)).items()):
        doubt = " (an unreviewed statement may)" if unsure.intersection(own[0].documents) else ""
        _line(console, f"{name or 'no document'}{doubt}", indent=2)
        for each in own:
            _line(console, f"{each.claim}: {each.statement}", indent=4)
    parameters = report.undocumented_parameters if has_docstrings else ()
    if parameters:
        console.print()
        _line(console, "undocumented parameters", "bold")
    for name, listed in _grouped(parameters, lambda each: each.document).items():
        _line(console, f"{name}: {', '.join(each.parameter for each in listed)}", indent=2)
    console.print()


def _print_examples(console: Console, statements: Sequence[Judged]) -> None:
    examples = [
        s for s in statements if s.kind is StatementKind.EXAMPLE and not is_page(s.document)
    ]
    if not examples:
        return
    _line(console, "examples", "bold")
    groups = _grouped(examples, lambda each: f"{each.status}, {each.reason}".rstrip(", "))
    for outcome, own in sorted(groups.items()):
        names = ", ".join(dict.fromkeys(each.document for each in own))
        _line(console, f"{len(own)} {outcome}: {names}", indent=2)
    console.print()


def _heading(statement: Judged) -> str:
    known = " (known)" if statement.known else ""
    return f"{statement.status}{known} {statement.kind} in {statement.document}"


def _quoted(statement: Judged) -> str:
    scope = (
        f"[{statement.scope}] " if statement.scope and statement.kind is StatementKind.CELL else ""
    )
    if statement.kind is StatementKind.EXAMPLE:
        code = [line for line in statement.text.split("\n") if "xdoctest:" not in line] or [""]
        return code[0] + (" ..." if code[1:] else "")
    return scope + (statement.text or "(empty)")


def _rows(statement: Judged) -> Iterator[tuple[str, str]]:
    rows = [
        ("why", statement.reason),
        *(("observed", line) for line in statement.observed),
        ("correction", statement.correction),
        ("reproduce", statement.reproduce),
        *(("re-read", f"conformance show {claim}") for claim in statement.reread),
        ("hash", statement.hash if statement.status is Status.UNREVIEWED else ""),
    ]
    return ((label, text) for label, text in rows if text)


def _print_statement(console: Console, statement: Judged) -> None:
    console.print()
    _line(console, _heading(statement), "bold red" if statement.fails_check else "yellow")
    rows = [("says", _quoted(statement)), ("at", statement.location), *_rows(statement)]
    for label, text in rows:
        console.print(Text(f"  {label:10}  {one_line(text)}"), soft_wrap=True)


def _print_unreviewed(console: Console, statements: Sequence[Judged], verbose: bool) -> None:
    listed = statements if verbose else statements[:_MOST_UNREVIEWED]
    for statement in listed:
        _print_statement(console, statement)
    if statements:
        more = len(statements) - len(listed)
        console.print()
        opening = f"{more} more are unreviewed; " if more else ""
        _line(console, f"{opening}`conformance review` lists them and records a review.")


def _print_totals(console: Console, report: DocsReport, verbose: bool) -> None:
    console.print()
    _line(console, f"on {report.target.title}, {tally(report.statements)}", "bold")
    gated = [each for each in report.statements if each.gated]
    if len(gated) < len(report.statements):
        _line(console, f"in the pages or changes asked about, {tally(gated)}", "bold")
    hidden = (
        each.status is Status.IMPRECISE or (each.status is Status.WRONG and not each.gated)
        for each in report.statements
    )
    if not verbose and any(hidden):
        _line(console, "-v explains every wrong and imprecise statement.", "dim")
