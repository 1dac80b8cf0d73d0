"""`conformance docs`: say which statements of the documentation are true."""

import argparse
from pathlib import Path

from conformance import files
from conformance.catalog import cases_of, load_catalog
from conformance.cli import options
from conformance.documents.library import Library
from conformance.documents.patch import make_patch
from conformance.documents.reviews.recording import in_documents
from conformance.documents.status import Blame, Judged, Status, gate
from conformance.documents.status.examples import run_examples
from conformance.documents.status.report import DocsReport, save_report
from conformance.documents.status.survey import survey
from conformance.errors import UsageError
from conformance.render import github, terminal
from conformance.render.documents import check, overview
from conformance.results import Run, Verdict
from conformance.runner.suite import prepare_laws, run_cases
from conformance.runner.worker import started


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", default="torch", help=f"{options.TARGET_HELP} (default: torch)")
    options.add_docs(parser)
    options.add_package(parser)
    parser.add_argument(
        "--since",
        type=Path,
        metavar="PATH",
        help="only what differs from this older copy of --docs",
    )
    parser.add_argument("--examples", action="store_true", help="run the documents' examples")
    parser.add_argument(
        "--check",
        action="store_true",
        help="exit 1 on a statement that is unreviewed, newly wrong, or cites a claim that cannot "
        "run; with --docs or --package, in those alone",
    )
    parser.add_argument(
        "--patch",
        type=options.output_file,
        metavar="FILE",
        help="write the replacements as a diff, for `git apply` in the --docs checkout",
    )
    options.add_suite(parser)
    options.add_specs(parser)
    options.add_timeout(parser)
    options.add_json(parser)
    options.add_verbose(parser, "explain every wrong and imprecise statement")
    filters = parser.add_argument_group("list every statement that matches; --check ignores these")
    filters.add_argument("--document", action="append", default=[], metavar="NAME")
    filters.add_argument("--status", action="append", choices=list(map(str, Status)))
    filters.add_argument("--blame", choices=list(map(str, Blame)))


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    if arguments.since and not arguments.docs:
        raise UsageError("--since compares two copies of the docs; give the new one with --docs")
    if arguments.patch and not (len(arguments.docs) == 1 and arguments.docs[0].exists()):
        raise UsageError("--patch needs the one checkout that it is for, given with --docs")
    report, library, run = _examine(arguments)
    chosen = _chosen(report, arguments)
    patch = make_patch(report, library) if arguments.patch else None
    if arguments.json:
        save_report(arguments.json, report)
    if patch:
        files.write_text(arguments.patch, patch.diff)
    is_gate = arguments.check or arguments.since
    with github.summarised("Documentation") as console:
        if chosen is not None:
            overview.print_chosen(console, chosen)
        elif arguments.verbose:
            overview.print_everything(console, report, arguments.examples)
        elif not (is_gate or patch):
            overview.print_worst(console, report, arguments.examples)
        if patch:
            overview.print_patch(console, patch, arguments.patch)
        if is_gate:
            check.print_gated(console, report, arguments.verbose)
        if arguments.check:
            _refuse_undecided(report, run)
            check.print_verdict(console, report)
    github.annotate(check.annotations(report, arguments.check))
    return int(arguments.check and report.fails_check)


def _examine(arguments: argparse.Namespace) -> tuple[DocsReport, Library, Run]:
    with started([arguments.target]) as (worker,):
        catalog = load_catalog(arguments.specs, options.suites(arguments))
        prepare_laws(catalog.claims.values())
        library = Library(catalog, arguments.docs, arguments.packages, not arguments.packages)
        library.shelf.fetch_docstrings(worker)
        library.refuse_unread_packages()
        if not library.statements:
            raise UsageError(f"{arguments.target} has no docstrings to read; add pages with --docs")
        old = library.shelf.read([arguments.since]) if arguments.since else None
        cases = cases_of(library.relevant_claims())
        with terminal.progress("claims", len(cases)) as advance:
            run = run_cases(worker, catalog, cases, arguments.timeout, advance)
        examples = run_examples(worker, library, arguments.timeout) if arguments.examples else {}
    report = survey(library, run, examples)
    if old is not None:
        report = gate.only_changes(report, library, old)
    elif arguments.docs and arguments.check:
        report = gate.only_asked_for(report, library)
    return report, library, run


def _chosen(report: DocsReport, arguments: argparse.Namespace) -> list[Judged] | None:
    if not (arguments.document or arguments.status or arguments.blame):
        return None
    statuses = arguments.status or (Status.WRONG, Status.IMPRECISE, Status.UNREVIEWED)
    return [
        each
        for each in in_documents(report.statements, arguments.document)
        if each.status in statuses and arguments.blame in (None, each.blame)
    ]


def _refuse_undecided(report: DocsReport, run: Run) -> None:
    """Where statements cite claims and none was decided, neither verdict would mean anything."""
    gated = [each for each in report.statements if each.gated]
    open_ones = [each for each in gated if each.status is Status.UNCHECKED and each.claims]
    errors = {result.claim for result in run.results if result.verdict is Verdict.ERROR}
    if any(errors.intersection(each.claims) for each in gated if each.not_run):
        return  # A crash fails the check like a wrong statement.
    if open_ones and all(each.status in (Status.UNCHECKED, Status.UNTESTABLE) for each in gated):
        raise UsageError(
            f"no case could run on {report.target.title} for any gated statement, so nothing was "
            f"checked: {open_ones[0].reason}"
        )
