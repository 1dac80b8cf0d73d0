"""What `conformance run` does with its started targets, and what it prints."""

import argparse
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from rich.console import Console

from conformance import baseline
from conformance.baseline import Baseline, Expectations
from conformance.catalog import Catalog, load_catalog
from conformance.cli import options
from conformance.cli.run.baseline_file import open_baseline, update_baseline
from conformance.cli.run.saving import save
from conformance.cli.running import run_selected
from conformance.documents.library import Library
from conformance.documents.status import Status
from conformance.documents.status.claims import ClaimResults
from conformance.documents.status.derive import evidence_for
from conformance.documents.status.report import tally
from conformance.errors import UsageError
from conformance.passing import Asked, Decision, Item, decide
from conformance.passing.cases import (
    VANISHED,
    Checked,
    Terms,
    asked_of,
    checked_run,
    has_other_targets,
)
from conformance.render import github, operators, scores, tables, verdicts
from conformance.render.baseline import print_changes, print_vanished
from conformance.render.behaviours import behaviour_tables
from conformance.render.closing import print_closing
from conformance.render.known import print_known
from conformance.render.matrix import Matrix, arrange
from conformance.render.plan import print_plan
from conformance.render.together import print_feature_grids
from conformance.render.usage import print_used_in_run
from conformance.results import REFERENCE, Result, Results, Run, Verdict, is_selected
from conformance.results.causes import by_cause
from conformance.runner.worker import Worker
from conformance.shipped import Suite
from conformance.usage import catalog_used_by


class Gathered(NamedTuple):
    catalog: Catalog
    stored: Baseline | None
    results: Results
    docs_lines: list[str]


def gather(workers: list[Worker], arguments: argparse.Namespace) -> Gathered:
    if script := arguments.used_by:
        specs, suites = arguments.specs, arguments.suites
        catalog = catalog_used_by(script, workers, specs, suites, arguments.timeout)
    else:
        catalog = load_catalog(arguments.specs, options.suites(arguments))
    stored = open_baseline(arguments, [each.target.family for each in workers], catalog)
    results, docs_lines = _run(workers, catalog, arguments)
    if arguments.json:
        save(arguments.json, results, catalog, workers)
    return Gathered(catalog, stored, results, docs_lines)


class _Column(NamedTuple):
    """One run, with what is on record for it and the standing of each of its cases."""

    run: Run
    title: str
    expected: Expectations | None
    cases: list[Checked]
    vanished: dict[str, bool]

    @property
    def failing(self) -> list[Result]:
        pairs = zip(self.run.results, self.cases, strict=True)
        return [result for result, case in pairs if not case.item.passes]

    @property
    def asked(self) -> Iterator[Asked]:
        gone = [Checked(Item(name, VANISHED)) for name, was_own in self.vanished.items() if was_own]
        return asked_of(self.title, [*self.cases, *gone])


def conclude(gathered: Gathered, arguments: argparse.Namespace) -> int:
    """Print the results, and return the exit code."""
    catalog, stored, results, docs_lines = gathered
    if arguments.update_baseline:
        if refusal := _decision(_columns(results, None, catalog, arguments)).refusal:
            raise UsageError(refusal)
        stored = update_baseline(arguments.baseline, results.runs, catalog)
    columns = _columns(results, stored, catalog, arguments)
    decision = _decision(columns)
    matrix = arrange(results)
    with github.summarised("conformance run") as console:
        _print(console, results, matrix, columns, arguments)
        _print_standing(console, matrix, columns, catalog, arguments.verbose)
        for line in verdicts.caveats(results):
            verdicts.print_line(console, line)
        for line in docs_lines:
            verdicts.print_paragraph(console, line)
        if stored and arguments.update_baseline:
            held = ", ".join(sorted(stored.targets))
            verdicts.print_line(console, f"baseline written to {arguments.baseline}, for {held}")
        print_closing(console, replace(decision, excused=()))  # The scores have counted those.
        scores.print_news(console, decision)
        if docs_lines and not (decision.failing or stored or arguments.verbose):
            scores.print_next(console)
    github.annotate(_annotations(results, columns, catalog))
    return decision.code


def _decision(columns: Sequence[_Column]) -> Decision:
    return decide([asked for column in columns for asked in column.asked])


def _columns(
    results: Results, stored: Baseline | None, catalog: Catalog, arguments: argparse.Namespace
) -> list[_Column]:
    families = [run.target.family for run in results.runs]
    expectations = baseline.expectations_for(stored, families) if stored else []
    columns = []
    for run, title, old in zip_longest(results.runs, results.titles, expectations):
        expected = old and old.knowing(catalog.claims.values())
        if expected and run.seed:  # A drawn call is in no baseline, and is not newer than it.
            expected = replace(expected, partial=expected.partial | run.suites)
        terms = Terms(
            strict=arguments.strict,
            expected=expected,
            suites=arguments.suites,
            is_saved=bool(arguments.json),
            is_beside_others=has_other_targets(families),
        )
        gone = baseline.vanished(expected, catalog) if expected else {}
        selected = {name: own for name, own in gone.items() if is_selected(name, arguments.filters)}
        columns.append(_Column(run, title, expected, checked_run(run, terms), selected))
    return columns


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

    with ThreadPoolExecutor(1) as pool:  # It parses the docstrings while the cases run.
        results = run_selected(
            workers, catalog, arguments.filters, arguments.timeout, read_docs, arguments.seed
        )
    return results, [_docs_line(libraries[n], results.runs[n]) for n in sorted(libraries)]


def _docs_line(library: Library, run: Run) -> str:
    results = ClaimResults(library.catalog, run)
    statements = [evidence_for(each, library, results, {})[0] for each in library.statements]
    is_reworded = any(each.status is Status.UNREVIEWED for each in statements)
    warning = " Some are new or reworded: see `conformance docs`." if is_reworded else ""
    return f"The docs of {run.target.title} make {tally(statements)}.{warning}"


def _gets_docs_line(worker: Worker, workers: list[Worker], arguments: argparse.Namespace) -> bool:
    """PyTorch does, or any one target if pages were given."""
    if arguments.docs:
        return worker is next((w for w in workers if w.target.kind != "reference"), workers[0])
    if arguments.baseline or arguments.used_by:
        return False
    # Under a filter, most statements would read as unchecked.
    return worker.info.pytorch and not arguments.filters and Suite.CORE in options.suites(arguments)


def _print(
    console: Console,
    results: Results,
    matrix: Matrix,
    columns: list[_Column],
    arguments: argparse.Namespace,
) -> None:
    """Against a baseline only the changes matter, so they come first and the rest is a total."""
    verbose, has_baseline = arguments.verbose, any(each.expected for each in columns)
    if arguments.used_by:
        _print_used(console, results, columns, verbose)
    elif not has_baseline:
        print_plan(console, results, verbose)
    if verbose:
        tables.print_cases(console, matrix)
    if verbose or arguments.filters:
        tables.print_behaviours(console, behaviour_tables(results))
    elif not (has_baseline or arguments.used_by):
        found = behaviour_tables(results)
        tables.print_behaviours(console, [t for t in found if t.grid.first_screen or t.is_own])
    if verbose or not (has_baseline or arguments.used_by):
        print_feature_grids(console, results)
        operators.print_grids(console, matrix, verbose)
        tables.print_topics(console, matrix, every_topic=verbose)
    explained, mentioned = [], []
    for place, column in enumerate(columns):
        failing = {result.key for result in column.failing}
        for result in (each for each in column.run.results if each.verdict is not Verdict.HOLDS):
            if result.key in failing or (verbose and result.failed):
                explained.append((place, result))
            elif verbose:
                mentioned.append((place, result))
    verdicts.print_briefly(console, results, mentioned)
    explained.sort(key=lambda pair: not pair[1].unexpected)
    verdicts.print_failures(console, results, explained, verbose)
    for column in columns:
        if column.expected:
            print_changes(console, column.expected, column.run.results, column.title, verbose)
            print_vanished(console, [name for name, own in column.vanished.items() if not own])


def _print_used(console: Console, results: Results, columns: list[_Column], verbose: bool) -> None:
    """Nobody trains on the reference engine, so it is listed only if it stands alone."""
    for column in [each for each in columns if each.run.target.family != REFERENCE] or columns:
        items = (case.item for case in column.cases)
        print_used_in_run(console, results, column.run, column.title, items, verbose)


def _print_standing(
    console: Console, matrix: Matrix, columns: list[_Column], catalog: Catalog, verbose: bool
) -> None:
    for column, total in zip(columns, matrix.tallies, strict=True):
        scores.print_score(console, column.title, total, (case.item for case in column.cases))
    console.print()
    for column in (each for each in columns if verbose or not each.expected):
        print_known(console, column.run, column.title, catalog.faults, verbose)


def _annotations(
    results: Results, columns: list[_Column], catalog: Catalog
) -> Iterator[github.Annotation]:
    """One for each cause, the commonest first."""
    for column in columns:
        for cause, (result, *alike) in by_cause(column.failing).items():
            claim, info = catalog.claims[result.claim], results.claim(result.claim)
            details = [f"{m.label}: {verdicts.compared(m, info)}" for m in result.mismatches]
            others = f"{len(alike)} more cases have this cause: {cause}" if alike else ""
            message = "\n".join(filter(None, [claim.statement, *details, result.reason, others]))
            heading = f"{result.name} {result.verdict} on {column.title}"
            yield github.Annotation("error", heading, message, claim.file.path, claim.line)
