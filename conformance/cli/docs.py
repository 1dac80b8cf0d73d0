"""`conformance docs`: say which statements of the documentation are true."""

import argparse
from pathlib import Path

from conformance import files
from conformance.catalog import cases_of, load_catalog
from conformance.cli import options
from conformance.cli.collisions import refuse_collisions
from conformance.documents.library import Library
from conformance.documents.patch import make_patch
from conformance.documents.reviews.recording import in_documents
from conformance.documents.status import Blame, Judged, Status, gate
from conformance.documents.status.examples import run_examples
from conformance.documents.status.report import DocsReport, save_report
from conformance.documents.status.survey import survey
from conformance.errors import UsageError
from conformance.passing import decide
from conformance.passing.statements import asked_of_docs
from conformance.render import github, terminal
from conformance.render.documents import check, overview
from conformance.runner.suite import prepare_laws, run_cases
from conformance.runner.worker import started


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", default="torch", help=f"{options.TARGET_HELP} (default: torch)")
    options.add_docs(parser)
    options.add_package(parser)
    parser.add_argument(
        "--since",
        type=options.input_path,
        metavar="PATH",
        help="only what differs from this older copy of --docs, or is newly refuted",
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
    _check_usage(arguments)
    report, library = _examine(arguments)
    decision = decide([asked_of_docs(report, only_changes=bool(arguments.since))])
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
            check.print_verdict(console, decision)
    github.annotate(check.annotations(report, arguments.check))
    return decision.code if arguments.check else 0


def _check_usage(arguments: argparse.Namespace) -> None:
    if arguments.since and not arguments.docs:
        raise UsageError("--since compares two copies of the docs; give the new one with --docs")
    if arguments.patch and not (len(arguments.docs) == 1 and arguments.docs[0].exists()):
        raise UsageError("--patch needs the one checkout that it is for, given with --docs")
    for path in filter(None, [*arguments.docs, arguments.since]):
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder")
    for path in arguments.docs if arguments.since else ():
        if _holds(path, arguments.since) or _holds(arguments.since, path):
            raise UsageError(
                f"--since {arguments.since} and --docs {path} overlap; "
                "give an older copy that lies outside the new one"
            )
    refuse_collisions(arguments, [arguments.json, arguments.patch])


def _holds(outer: Path, inner: Path) -> bool:
    return any(map(outer.samefile, [inner, *inner.resolve().parents]))


def _examine(arguments: argparse.Namespace) -> tuple[DocsReport, Library]:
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
    return report, library


def _chosen(report: DocsReport, arguments: argparse.Namespace) -> list[Judged] | None:
    if not (arguments.document or arguments.status or arguments.blame):
        return None
    statuses = arguments.status or (Status.WRONG, Status.IMPRECISE, Status.UNREVIEWED)
    return [
        each
        for each in in_documents(report.statements, arguments.document)
        if each.status in statuses and arguments.blame in (None, each.blame)
    ]
