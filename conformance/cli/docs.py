"""`conformance docs`: say which statements of the documentation are true."""

import argparse

from conformance import files
from conformance.catalog import cases_of, load_catalog
from conformance.cli import options
from conformance.cli.collisions import refuse_collisions, refuse_unfit_copies
from conformance.documents.library import Library
from conformance.documents.patch import Patch, make_patch
from conformance.documents.patch.series import Split
from conformance.documents.reviews.recording import in_documents
from conformance.documents.status import Blame, Judged, Status, gate
from conformance.documents.status.advice import with_advice
from conformance.documents.status.examples import run_examples
from conformance.documents.status.report import DocsReport, save_report
from conformance.documents.status.survey import survey
from conformance.errors import UsageError
from conformance.passing import decide
from conformance.passing.statements import asked_of_docs
from conformance.render import github, terminal
from conformance.render.documents import check, overview
from conformance.render.documents.commits import commits
from conformance.runner.suite import prepare_laws, run_cases
from conformance.runner.worker import started


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", default="torch", help=f"{options.TARGET_HELP} (default: torch)")
    options.add_docs(parser)
    options.add_package(parser)
    options.add_since(
        parser, "only what differs from this older copy of --docs, or is newly refuted"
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
        type=options.input_path,
        metavar="FILE",
        help="write the replacements as a diff, for `git apply` in the --docs checkout",
    )
    parser.add_argument(
        "--split",
        choices=list(map(str, Split)),
        help="make --patch a folder, with a commit for each cause or module, for `git am`",
    )
    options.add_suite(parser)
    options.add_specs(parser)
    options.add_timeout(parser)
    options.add_json(parser)
    options.add_verbose(parser, "explain every wrong and imprecise statement")
    filters = parser.add_argument_group("list or patch only what matches; --check ignores these")
    filters.add_argument("--document", action="append", default=[], metavar="NAME")
    filters.add_argument("--status", action="append", choices=list(map(str, Status)))
    filters.add_argument("--blame", choices=list(map(str, Blame)))


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    _check_usage(arguments)
    report, library = _examine(arguments)
    decision = decide([asked_of_docs(report, only_changes=bool(arguments.since))])
    statements = [each for each in report.statements if each.gated or not arguments.since]
    chosen = _chosen(report, arguments)
    patch = (
        make_patch(statements if chosen is None else chosen, library) if arguments.patch else None
    )
    if arguments.json:
        save_report(arguments.json, report)
    if patch:
        _write_patch(patch, report, library, arguments)
    is_gate = arguments.check or arguments.since
    with github.summarised("Documentation") as console:
        listed: list[Judged] = []
        if chosen is not None:
            overview.print_chosen(console, listed := chosen)
        elif arguments.verbose and arguments.since:
            overview.print_chosen(console, listed := statements)
        elif arguments.verbose:
            listed = overview.print_everything(console, report, arguments.examples)
        elif not (is_gate or patch):
            overview.print_worst(console, report, arguments.examples)
        if patch:
            overview.print_patch(console, patch, arguments.patch)
        if is_gate:
            check.print_gated(console, report, listed, arguments.verbose)
        if arguments.check:
            check.print_verdict(console, decision)
    github.annotate(check.annotations(report, arguments.check))
    return decision.code if arguments.check else 0


def _check_usage(arguments: argparse.Namespace) -> None:
    patch = arguments.patch
    if patch and not (len(arguments.docs) == 1 and arguments.docs[0].exists()):
        raise UsageError("--patch needs the one checkout that it is for, given with --docs")
    if arguments.split and not patch:
        raise UsageError("--split goes with --patch")
    if arguments.split and patch.exists() and (not patch.is_dir() or any(patch.iterdir())):
        raise UsageError(f"{patch}: --split needs a folder that is new or empty")
    if patch:
        files.check_writable(patch / "0001.patch" if arguments.split else patch)
    refuse_unfit_copies(arguments)
    refuse_collisions(arguments, [arguments.json, patch])


def _write_patch(
    patch: Patch, report: DocsReport, library: Library, arguments: argparse.Namespace
) -> None:
    if arguments.split:
        series = commits(patch, Split(arguments.split), library.catalog, report.target)
        files.write_texts({arguments.patch / name: text for name, text in series.items()})
    else:
        files.write_text(arguments.patch, patch.diff(patch.mends))


def _examine(arguments: argparse.Namespace) -> tuple[DocsReport, Library]:
    with started([arguments.target]) as (worker,):
        catalog = load_catalog(arguments.specs, options.suites(arguments))
        prepare_laws(catalog.claims.values())
        library = Library(catalog, arguments.docs, arguments.packages, not arguments.packages)
        library.shelf.fetch_docstrings(worker)
        library.refuse_unread_packages()
        if not library.statements:
            raise UsageError(f"{arguments.target} has no docstrings to read; add pages with --docs")
        cases = cases_of(library.relevant_claims())
        with terminal.progress("claims", len(cases)) as advance:
            run = run_cases(worker, catalog, cases, arguments.timeout, advance)
        examples = run_examples(worker, library, arguments.timeout) if arguments.examples else {}
        report = survey(library, run, examples)
        if arguments.since:
            report = gate.only_changes(report, library, arguments.since)
        elif arguments.docs and arguments.check:
            report = gate.only_asked_for(report, library)
        if arguments.since or arguments.check:
            report = with_advice(report, library, worker)
    return report, library


def _chosen(report: DocsReport, arguments: argparse.Namespace) -> list[Judged] | None:
    if not (arguments.document or arguments.status or arguments.blame):
        return None
    statuses = arguments.status or (Status.WRONG, Status.IMPRECISE, Status.UNREVIEWED)
    return [
        each
        for each in in_documents(report.statements, arguments.document)
        if each.status in statuses and arguments.blame in (None, each.blame)
        if each.gated or not arguments.since
    ]
