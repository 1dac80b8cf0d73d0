"""`conformance report`: turn saved results into a report."""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from conformance import files
from conformance.catalog import load_catalog
from conformance.cli import options
from conformance.cli.collisions import refuse_collisions
from conformance.documents.reviews.storage import load_reviews
from conformance.documents.status.errata import list_errata
from conformance.documents.status.report import DocsReport, is_report, parse_report
from conformance.errors import UsageError
from conformance.render import terminal
from conformance.render.errata import errata_outline
from conformance.render.report.csv import csv_report
from conformance.render.report.html import Errata, html_report
from conformance.render.report.junit import junit_report
from conformance.render.report.markdown import markdown_document, markdown_report
from conformance.render.report.rst import rst_document, rst_report
from conformance.render.report.text import text_document, text_report
from conformance.results import HARVEST, OTHER_VERSION, Results
from conformance.results.combining import combine
from conformance.results.differences import release_of
from conformance.results.storage import Pool, parse_results, read_saved
from conformance.shipped import Suite

_FILE_NAMES = {
    "text": "report.txt",
    "markdown": "report.md",
    "rst": "report.rst",
    "csv": "report.csv",
    "junit": "report.xml",
    "html": "index.html",
}
_FORMATS_BY_SUFFIX = {Path(file).suffix: name for name, file in _FILE_NAMES.items()}
_FROM_RESULTS_ALONE: dict[str, Callable[[Results], str]] = {
    "text": text_report,
    "markdown": markdown_report,
    "rst": rst_report,
    "csv": csv_report,
    "junit": junit_report,
}
_DOCUMENTS = {"text": text_document, "markdown": markdown_document, "rst": rst_document}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="RESULTS",
        help="files from `conformance run --json`; for html, also from `conformance docs --json`",
    )
    parser.add_argument(
        "--format", choices=list(_FILE_NAMES), help="default: by the suffix of --out, or text"
    )
    parser.add_argument(
        "--out", metavar="PATH", help="a file or a folder to write to (default: standard output)"
    )
    parser.add_argument(
        "--errata",
        action="store_true",
        help="write the faults of PyTorch and of its docs that the newest PyTorch run bears out",
    )
    options.add_specs(parser)


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    format = arguments.format or _format_of(arguments.out)
    destination = _destination(arguments.out, format)
    refuse_collisions(arguments, [destination], arguments.inputs)
    results, documentation = _load(arguments.inputs)
    if others := [id for id in results.claims if OTHER_VERSION in id]:
        notice = f"the files hold several versions of some claims, shown apart as in {others[0]}"
        print(f"conformance: {terminal.one_line(notice)}", file=sys.stderr)
    if format == "html":
        text = html_report(results, _errata(results, arguments.specs), documentation)
    elif arguments.errata:
        if format not in _DOCUMENTS:
            raise UsageError(f"--errata goes with the formats {', '.join(_DOCUMENTS)} and html")
        if not (errata := _errata(results, arguments.specs)):
            raise UsageError("--errata needs results from `conformance run --target torch --json`")
        text = _DOCUMENTS[format](errata_outline(errata.entries, errata.target))
    else:
        if not results.runs:
            raise UsageError(f"--format {format} needs a file from `conformance run --json`")
        if documentation:
            print("conformance: only --format html shows the documents", file=sys.stderr)
        text = _FROM_RESULTS_ALONE[format](results)
    _write(text, format, destination)
    return 0


def _format_of(out: str | None) -> str:
    if out in (None, "-"):
        return "text"
    if found := _FORMATS_BY_SUFFIX.get(Path(str(out)).suffix.lower()):
        return found
    raise UsageError(
        f"{out}: give --format, or a name that ends in {', '.join(_FORMATS_BY_SUFFIX)}"
    )


def _destination(out: str | None, format: str) -> Path | None:
    if out is None or out == "-":
        return None
    path = Path(out)
    if path.is_dir() or out.endswith("/"):
        path /= _FILE_NAMES[format]
    files.check_writable(path)
    return path


def _load(paths: Sequence[Path]) -> tuple[Results, list[DocsReport]]:
    documentation = []

    def parts() -> Iterator[Results]:
        """One at a time, so that what they share is held once."""
        pool = Pool()
        for path in paths:
            data = read_saved(path, pool)
            if is_report(data):
                documentation.append(parse_report(data, path))
            else:
                yield parse_results(data, path)
            del data

    return _by_release(combine(parts())), documentation


def _by_release(results: Results) -> Results:
    """Targets as given, each with its versions in order: a shell puts 1.10 before 1.6."""
    families = [run.target.family for run in results.runs]
    runs = sorted(
        results.runs, key=lambda run: (families.index(run.target.family), release_of(run))
    )
    return replace(results, runs=tuple(runs))


def _errata(results: Results, specs: Sequence[Path]) -> Errata | None:
    runs = [run for run in results.runs if run.target.pytorch and HARVEST not in run.suites]
    if not runs:
        return None
    newest, *older = sorted(runs, key=lambda run: (release_of(run), len(run.results)), reverse=True)
    suites = {suite for suite in Suite if any(suite in run.suites for run in runs)}
    catalog = load_catalog(specs, {Suite.CORE, *suites})
    return Errata(newest.target, list_errata(catalog, load_reviews(catalog.folders), newest, older))


def _write(text: str, format: str, destination: Path | None) -> None:
    if destination:
        files.write_text(destination, text)
    elif format == "text":
        terminal.console().file.write(text)
    else:
        # These are UTF-8 wherever they are sent, and HTML and XML say so.
        sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
