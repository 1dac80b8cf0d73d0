"""What `conformance run` does with its started targets, and what it prints."""

import argparse
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rich.console import Console

from conformance import baseline, files
from conformance.baseline import Baseline, Deviation
from conformance.baseline.storage import load_baseline, save_baseline
from conformance.catalog import Catalog, load_catalog
from conformance.cli import options
from conformance.cli.running import run_selected
from conformance.documents.library import Library
from conformance.documents.status import Status
from conformance.documents.status.claims import ClaimResults
from conformance.documents.status.derive import evidence_for
from conformance.documents.status.report import tally
from conformance.errors import UsageError
from conformance.render import github, operators, tables, verdicts
from conformance.render.baseline import print_deviations, print_vanished
from conformance.render.known import print_known
from conformance.render.matrix import arrange
from conformance.render.plan import print_plan
from conformance.results import Result, Results, Run, Verdict
from conformance.results.causes import by_cause
from conformance.results.storage import save_results
from conformance.runner.reproducing import described
from conformance.runner.scripts import law_reproducers
from conformance.runner.worker import Worker
from conformance.shipped import Suite


@dataclass(frozen=True)
class _Assessment:
    """Of one run: the results that fail the command, and its departures from a baseline."""

    failing: list[Result]
    deviations: list[Deviation]


class Gathered(NamedTuple):
    catalog: Catalog
    stored: Baseline | None
    results: Results
    docs_lines: list[str]


def gather(workers: list[Worker], arguments: argparse.Namespace) -> Gathered:
    catalog = load_catalog(arguments.specs, options.suites(arguments))
    stored = _open_baseline(arguments, [each.target.family for each in workers], catalog)
    results, docs_lines = _run(workers, catalog, arguments)
    if arguments.json:
        scripts = law_reproducers(workers[-1], catalog, results.runs[-1])
        claims = described(results, catalog, [each.target for each in workers], scripts)
        save_results(arguments.json, replace(results, claims=claims))
    return Gathered(catalog, stored, results, docs_lines)


def conclude(gathered: Gathered, arguments: argparse.Namespace) -> int:
    """Print the results, and return the exit code."""
    catalog, stored, results, docs_lines = gathered
    if arguments.update_baseline:
        _refuse_empty_runs(results)
        stored = _update_baseline(arguments, results, catalog)
    assessments = _assess(results.runs, stored, arguments.strict)
    failing = [result for each in assessments for result in each.failing]
    with github.summarised("conformance run") as console:
        _print(console, results, assessments, catalog, arguments.verbose, bool(stored))
        for line in docs_lines:
            verdicts.print_line(console, line)
        if stored:
            print_vanished(console, baseline.vanished(stored, catalog.may_have))
        if stored and arguments.update_baseline:
            held = ", ".join(sorted(stored.targets))
            verdicts.print_line(console, f"baseline written to {arguments.baseline}, for {held}")
        # Against a baseline, a target that has lost every feature is a regression like another.
        if not (stored and failing):
            _refuse_empty_runs(results)
        if stored and not failing:
            _refuse_foreign_baseline(stored, results, arguments.baseline)
        console.print(f"unexpected results: {len(failing)}", style="bold")
    github.annotate(_annotations(results, assessments, catalog))
    return int(bool(failing))


def _run(
    workers: list[Worker], catalog: Catalog, arguments: argparse.Namespace
) -> tuple[Results, list[str]]:
    """The results, and the summary of the docs if there is one."""
    libraries: dict[int, Library] = {}

    def read_docs(worker: Worker) -> None:
        if _gets_docs_line(worker, workers, arguments):
            library = libraries[workers.index(worker)] = Library(catalog, arguments.docs)
            library.shelf.fetch_docstrings(worker, locate=False)
            pool.submit(lambda: library.statements)

    cases = catalog.select(arguments.filters)
    with ThreadPoolExecutor(1) as pool:  # It parses the docstrings while the cases run.
        results = run_selected(workers, catalog, cases, arguments.timeout, read_docs)
    return results, [_docs_line(libraries[n], results.runs[n]) for n in sorted(libraries)]


def _docs_line(library: Library, run: Run) -> str:
    results = ClaimResults(library.catalog, run)
    statements = [evidence_for(each, library, results, {})[0] for each in library.statements]
    is_reworded = any(each.status is Status.UNREVIEWED for each in statements)
    warning = "warning: some are new or reworded, " if is_reworded else ""
    return f"docs of {run.target.title}: {tally(statements)}; {warning}see `conformance docs`"


def _gets_docs_line(worker: Worker, workers: list[Worker], arguments: argparse.Namespace) -> bool:
    """PyTorch does, or any one target if pages were given."""
    if arguments.docs:
        return worker is next((w for w in workers if w.target.kind != "reference"), workers[0])
    if arguments.baseline:
        return False
    # Under a filter, most statements would read as unchecked.
    return worker.info.pytorch and not arguments.filters and Suite.CORE in options.suites(arguments)


def _open_baseline(
    arguments: argparse.Namespace, families: list[str], catalog: Catalog
) -> Baseline | None:
    path = arguments.baseline
    if path is None:
        if arguments.update_baseline:
            raise UsageError("--update-baseline needs --baseline FILE")
        return None
    baseline.check_distinct(families)
    if arguments.update_baseline:
        files.check_writable(path)
        return _baseline_so_far(path, catalog, to_edit=False)
    if not path.exists():
        raise UsageError(f"{path}: no such baseline; create it with --update-baseline")
    stored = load_baseline(path, catalog.may_have)
    baseline.expectations_for(stored, families)
    return stored


def _baseline_so_far(path: Path, catalog: Catalog, to_edit: bool) -> Baseline:
    is_new = not (path.exists() and path.stat().st_size)
    return Baseline() if is_new else load_baseline(path, catalog.may_have, to_edit)


def _update_baseline(arguments: argparse.Namespace, results: Results, catalog: Catalog) -> Baseline:
    """The file is read again, since another run may have updated it during this one."""
    with files.locked(arguments.baseline):
        stored = _baseline_so_far(arguments.baseline, catalog, to_edit=True)
        stored = baseline.updated(stored, results.runs, bool(arguments.filters))
        stored = stored if arguments.filters else baseline.pruned(stored, catalog.may_have)
        save_baseline(arguments.baseline, stored)
    return stored


def _refuse_foreign_baseline(stored: Baseline, results: Results, path: Path) -> None:
    expectations = baseline.expectations_for(stored, [run.target.family for run in results.runs])
    for expected, run in zip(expectations, results.runs, strict=True):
        if not any(map(expected.covers, run.results)):
            raise UsageError(
                f"{path} covers no case of this run on {run.target.name}, so nothing was "
                "compared with it; add them with --update-baseline"
            )


def _refuse_empty_runs(results: Results) -> None:
    for run in results.unchecked_runs:
        reason = run.results[0].reason
        raise UsageError(f"no case could be checked on {run.target.name}: {reason}")


def _assess(runs: Sequence[Run], stored: Baseline | None, strict: bool) -> list[_Assessment]:
    expectations = stored and baseline.expectations_for(stored, [r.target.family for r in runs])
    assessments = []
    for column, run in enumerate(runs):
        deviations = list(baseline.deviations(expectations[column], run)) if expectations else []
        deviating = {each.result.key for each in deviations if each.fails}
        failing = [
            result
            for result in run.results
            if (result.key in deviating if expectations else result.unexpected)
            or (strict and result.fails_strictly)
        ]
        assessments.append(_Assessment(failing, deviations))
    return assessments


def _print(
    console: Console,
    results: Results,
    assessments: list[_Assessment],
    catalog: Catalog,
    verbose: bool,
    has_baseline: bool,
) -> None:
    """Against a baseline only the changes matter, so they come first and the rest is a total."""
    matrix = arrange(results)
    if not has_baseline:
        print_plan(console, results, verbose)
    if verbose:
        tables.print_cases(console, matrix)
    if verbose or not has_baseline:
        operators.print_grids(console, matrix, verbose)
        tables.print_scores(console, matrix, every_topic=verbose)
        for run, title in zip(results.runs, results.titles, strict=True):
            print_known(console, run, title, catalog.faults, verbose)
    explained, mentioned = [], []
    for column, (run, assessment) in enumerate(zip(results.runs, assessments, strict=True)):
        failing = {result.key for result in assessment.failing}
        for result in (each for each in run.results if each.verdict is not Verdict.HOLDS):
            if result.key in failing or (verbose and result.failed):
                explained.append((column, result))
            elif verbose:
                mentioned.append((column, result))
    verdicts.print_briefly(console, results, mentioned)
    explained.sort(key=lambda pair: not pair[1].unexpected)
    verdicts.print_failures(console, results, explained, verbose)
    for title, assessment in zip(results.titles, assessments, strict=True):
        print_deviations(console, assessment.deviations, title, verbose)
    for run, title, total in zip(results.runs, results.titles, matrix.tallies, strict=True):
        if has_baseline:
            verdicts.print_line(console, f"cases that hold on {title}: {total}")
        else:
            verdicts.print_unchecked(console, run, title)


def _annotations(
    results: Results, assessments: list[_Assessment], catalog: Catalog
) -> Iterator[github.Annotation]:
    """One for each cause, the commonest first."""
    for title, assessment in zip(results.titles, assessments, strict=True):
        for cause, (result, *alike) in by_cause(assessment.failing).items():
            claim, info = catalog.claims[result.claim], results.claim(result.claim)
            details = [f"{m.label}: {verdicts.compared(m, info)}" for m in result.mismatches]
            others = f"{len(alike)} more cases have this cause: {cause}" if alike else ""
            message = "\n".join(filter(None, [claim.statement, *details, result.reason, others]))
            heading = f"{result.name} {result.verdict} on {title}"
            yield github.Annotation("error", heading, message, claim.file.path, claim.line)
