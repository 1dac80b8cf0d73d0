"""`conformance diff`: compare two targets or saved results."""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from conformance import files
from conformance.catalog import load_catalog
from conformance.cli import options
from conformance.cli.collisions import refuse_collisions
from conformance.cli.running import run_selected
from conformance.errors import UsageError
from conformance.render import differences, github
from conformance.results import REFERENCE, ClaimInfo, Result, Results, Run, case_name, is_selected
from conformance.results.differences import Comparison, Difference, DifferenceKind, compare
from conformance.results.operator_changes import changes_of, regressions_first
from conformance.results.storage import load_results
from conformance.runner.origins import refuse_same_module
from conformance.runner.worker import started
from conformance.shipped import Suite, suite_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help=f"a results file, or {options.TARGET_HELP}")
    parser.add_argument("b", metavar="B", help="likewise")
    options.add_suite(parser, "core and operators, or those that a results file holds")
    options.add_filter(parser)
    options.add_specs(parser)
    parser.add_argument(
        "--tolerance",
        type=options.fraction,
        metavar="FRACTION",
        help="how far an element given to observe() may move, as a fraction of the largest "
        "magnitude in its tensor (default: rounding in the tensor's dtype)",
    )
    options.add_timeout(parser)
    options.add_json(parser)
    options.add_verbose(parser, "name every case that one side does not support")


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    a, b = _sides(arguments)
    compared = [
        (compare(*pair, arguments.tolerance), Results(pair).titles) for pair in _pairs(a, b)
    ]
    for comparison, titles in compared:
        if comparison.compared_nothing:
            why = _why_nothing(comparison)
            raise UsageError(f"no case was decided on both {titles[0]} and {titles[1]}{why}")
    if arguments.json:
        _save(arguments.json, compared)
    claims = {**a.claims, **b.claims}
    with github.summarised("conformance diff") as console:
        for comparison, titles in compared:
            differences.print_comparison(console, comparison, titles, claims, arguments.verbose)
    found = [each for comparison, _ in compared for each in comparison.differences if each.counts]
    github.annotate(_annotation(each, claims) for each in regressions_first(found))
    return int(bool(found) or any(comparison.errors for comparison, _ in compared))


def _annotation(difference: Difference, claims: Mapping[str, ClaimInfo]) -> github.Annotation:
    rows = differences.contrast_rows(difference, claims.get(difference.claim, ClaimInfo()))
    title = f"{case_name(difference.claim, difference.case)} {difference.kind}"
    return github.Annotation("error", title, "\n".join(": ".join(row) for row in rows))


def _why_nothing(comparison: Comparison) -> str:
    if comparison.of_kind(DifferenceKind.CLAIM_CHANGED):
        return ": the source of the claims changed between the runs; run both sides again"
    return "".join(f": {a.name}: {a.reason}" for a, _ in comparison.undecided[:1])


def _sides(arguments: argparse.Namespace) -> list[Results]:
    names = [arguments.a, arguments.b]
    saved = {name: _load(Path(name), arguments) for name in names if _is_file(name)}
    refuse_collisions(arguments, [arguments.json], map(Path, saved))
    targets = [name for name in names if name not in saved]
    live = Results(())
    if targets:
        with started(targets) as workers:
            held = {
                suite_of(r.claim) for s in saved.values() for run in s.runs for r in run.results
            }
            default = {Suite.CORE, *held} if saved else {Suite.CORE, Suite.OPERATORS}
            catalog = load_catalog(arguments.specs, options.suites(arguments, *default))
            cases = catalog.select(arguments.filters)
            if len(workers) == 2:
                refuse_same_module(*workers)
            live = run_selected(workers, catalog, cases, arguments.timeout)
    runs = iter(live.runs)
    return [saved.get(name) or Results((next(runs),), live.claims) for name in names]


def _is_file(name: str) -> bool:
    if name in (REFERENCE, "torch", "paddle") or name.endswith(".py"):
        return False
    return name.endswith(".json") or Path(name).is_file() or Path(name).is_fifo()


def _load(path: Path, arguments: argparse.Namespace) -> Results:
    results, suites = load_results(path), options.suites(arguments, *Suite)

    def is_wanted(result: Result) -> bool:
        return suite_of(result.claim) in suites and is_selected(result.name, arguments.filters)

    runs = (replace(run, results=tuple(filter(is_wanted, run.results))) for run in results.runs)
    return replace(results, runs=tuple(runs))


def _pairs(a: Results, b: Results) -> list[tuple[Run, Run]]:
    """A default run saves the reference too, which is beside the point unless it is asked for."""
    for left, right in ((a.runs, b.runs), (_without_reference(a, b), _without_reference(b, a))):
        if len(left) == len(right) == 1:
            return [(left[0], right[0])]
    left_by_name, right_by_name = ({run.target.family: run for run in s.runs} for s in (a, b))
    shared = [name for name in left_by_name if name in right_by_name]
    unique = len(left_by_name) == len(a.runs) and len(right_by_name) == len(b.runs)
    if unique and len(shared) == min(len(a.runs), len(b.runs)):
        return [(left_by_name[name], right_by_name[name]) for name in shared]
    raise UsageError(
        f"cannot pair {', '.join(a.titles)} with {', '.join(b.titles)}; save one target a file"
    )


def _without_reference(side: Results, other: Results) -> tuple[Run, ...]:
    if any(run.target.family == REFERENCE for run in other.runs) and len(other.runs) == 1:
        return side.runs
    return tuple(run for run in side.runs if run.target.family != REFERENCE)


def _save(path: Path, compared: list[tuple[Comparison, list[str]]]) -> None:
    changes = [changes_of(comparison.differences) for comparison, _ in compared]
    lists = {
        key: [
            differences.difference_data(each, titles, own.get((each.claim, each.case)))
            for (comparison, titles), own in zip(compared, changes, strict=True)
            for each in regressions_first(comparison.of_kind(kind))
        ]
        for kind, key in differences.JSON_KEYS.items()
    }
    errors = [differences.difference_data(e, titles) for c, titles in compared for e in c.errors]
    lists["noise"] = [each for pair in compared for each in differences.noise_data(*pair)]
    files.write_json(path, {"format": files.FORMAT, **lists, "errors": errors})
