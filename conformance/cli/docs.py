"""`conformance docs`: say which statements of the documentation are true."""

import argparse
from pathlib import Path

from rich.console import Console

from conformance.catalog import cases_of, load_catalog
from conformance.cli import options
from conformance.documents.library import Library
from conformance.documents.status import Status, gate
from conformance.documents.status.examples import run_examples
from conformance.documents.status.report import DocsReport, save_report
from conformance.documents.status.survey import survey
from conformance.errors import UsageError
from conformance.render import github, terminal
from conformance.render.statements import annotate_statements, print_report
from conformance.render.verdicts import print_briefly
from conformance.results import Result, Results, Run, Verdict
from conformance.runner.suite import prepare_laws, run_cases, started


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", default="torch", help=f"{options.TARGET_HELP} (default: torch)")
    options.add_docs(parser)
    parser.add_argument(
        "--since",
        type=Path,
        metavar="PATH",
        help="only what differs from this older copy of --docs",
    )
    parser.add_argument("--examples", action="store_true", help="run the docstrings' examples")
    parser.add_argument(
        "--check",
        action="store_true",
        help="exit 1 on a statement that is unreviewed, or wrong and not known; "
        "with --docs, in those pages alone",
    )
    options.add_suite(parser)
    options.add_specs(parser)
    options.add_timeout(parser)
    options.add_json(parser)
    options.add_verbose(parser, "explain every wrong and imprecise statement")


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    if arguments.since and not arguments.docs:
        raise UsageError("--since compares two copies of pages; give the new one with --docs")
    report, run = _examine(arguments)
    failing = sum(statement.fails_check for statement in report.statements)
    errors = _errors_behind_the_gate(report, run)
    if arguments.check and not failing and not errors:
        _refuse_empty_check(report, run)
    if arguments.json:
        save_report(arguments.json, report)
    with github.summarised("Documentation") as console:
        print_report(console, report, arguments.verbose, arguments.examples)
        if arguments.check:
            _print_check(console, failing, Results((run,)), errors)
    annotate_statements(report, arguments.check)
    return int(arguments.check and bool(failing or errors))


def _errors_behind_the_gate(report: DocsReport, run: Run) -> list[Result]:
    """A crash or a time-out leaves a false statement unchecked, which must not open the gate."""
    cited = {claim for each in report.statements if each.gated for claim in each.claims}
    errors = (each for each in run.results if each.verdict is Verdict.ERROR and not each.known)
    return [result for result in errors if result.claim in cited]


def _print_check(console: Console, failing: int, results: Results, errors: list[Result]) -> None:
    print_briefly(console, results, [(0, result) for result in errors])
    problems = [f"{failing} unreviewed, or wrong and not known"] if failing else []
    problems += [f"{len(errors)} cited cases ended in an error"] if errors else []
    verdict = f"failed: {'; '.join(problems)}" if problems else "passed"
    console.print(f"check {verdict}", style="bold red" if problems else "green")


def _examine(arguments: argparse.Namespace) -> tuple[DocsReport, Run]:
    with started([arguments.target]) as (worker,):
        catalog = load_catalog(arguments.specs, options.suites(arguments))
        prepare_laws(catalog.claims.values())
        library = Library(catalog, arguments.docs)
        library.fetch_docstrings(worker)
        if not library.statements:
            raise UsageError(f"{arguments.target} has no docstrings to read; add pages with --docs")
        old = library.read_pages([arguments.since]) if arguments.since else None
        cases = cases_of(library.relevant_claims())
        with terminal.progress("claims", len(cases)) as advance:
            run = run_cases(worker, catalog, cases, arguments.timeout, advance)
        examples = library.statements if arguments.examples else ()
        report = survey(library, run, run_examples(worker, examples, arguments.timeout))
    if old is not None:
        return gate.only_changes(report, library, old), run
    return gate.only_pages(report) if arguments.docs and arguments.check else report, run


def _refuse_empty_check(report: DocsReport, run: Run) -> None:
    """A target on which no case runs would otherwise pass with every statement unchecked."""
    undecided = (s for s in report.statements if s.gated and s.status is Status.UNCHECKED)
    if run.checked_nothing and any(statement.claims for statement in undecided):
        raise UsageError(f"no case could run on {run.target.title}, so nothing was checked")
