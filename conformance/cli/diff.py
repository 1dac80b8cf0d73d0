"""`conformance diff`: compare two targets or saved results."""

import argparse
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from conformance import files
from conformance.catalog import Catalog, load_catalog
from conformance.cli import options
from conformance.cli.collisions import refuse_collisions
from conformance.cli.running import run_selected
from conformance.errors import UsageError
from conformance.passing import decide
from conformance.passing.comparisons import asked_of
from conformance.passing.uses import asked_of_script
from conformance.render import differences, github
from conformance.render.closing import print_closing
from conformance.render.usage import print_used_in_diff
from conformance.render.verdicts import caveats, print_line
from conformance.results import REFERENCE, ClaimInfo, Result, Results, Run, case_name, is_selected
from conformance.results.differences import Comparison, Difference, compare
from conformance.results.operator_changes import changes_of, regressions_first
from conformance.results.storage import load_together
from conformance.results.usage import Usage, joined
from conformance.runner.origins import refuse_same_module
from conformance.runner.worker import Worker, started
from conformance.shipped import ALL_SUITES, Suite, suites_named
from conformance.usage import catalog_used_by

_USUAL_SUITES = (Suite.CORE, Suite.OPERATORS)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help=f"a results file, or {options.TARGET_HELP}")
    parser.add_argument("b", metavar="B", help="likewise")
    options.add_suite(parser, "core and operators, or those that a results file holds")
    options.add_filter(parser)
    options.add_used_by(parser)
    options.add_specs(parser)
    parser.add_argument(
        "--tolerance",
        type=options.fraction,
        metavar="FRACTION",
        help="how far an element given to observe() may move, as a fraction of the largest "
        "magnitude in its tensor (default: rounding in the tensor's dtype)",
    )
    options.add_timeout(parser)
    options.add_seed(parser)
    options.add_jobs(parser)
    options.add_json(parser)
    options.add_verbose(parser, "name every case that one side does not support")


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    (a, b), usage = _sides(arguments)
    compared = [
        (compare(*pair, arguments.tolerance), Results(pair).titles) for pair in _pairs(a, b)
    ]
    is_narrowed = bool(arguments.filters or arguments.suites or not arguments.used_by)
    asked = [asked_of(*each) for each in compared]
    decision = decide([*asked, *asked_of_script(usage, [*a.runs, *b.runs], is_narrowed)])
    if decision.refusal:
        raise UsageError(". ".join([decision.refusal, *(p.remedy for p in decision.problems[:1])]))
    if arguments.json:
        _save(arguments.json, compared, usage)
    claims = {**a.claims, **b.claims}
    with github.summarised("conformance diff") as console:
        for (comparison, titles), own in zip(compared, asked, strict=True):
            differences.print_sides(console, titles)
            if usage:
                print_used_in_diff(console, usage, comparison, own.items, claims, arguments.verbose)
            differences.print_comparison(console, comparison, claims, arguments.verbose)
        for line in dict.fromkeys([*caveats(a), *caveats(b)]):
            print_line(console, line)
        print_closing(console, decision)
    found = [each for comparison, _ in compared for each in comparison.differences if each.counts]
    github.annotate(_annotation(each, claims) for each in regressions_first(found))
    return decision.code


def _annotation(difference: Difference, claims: Mapping[str, ClaimInfo]) -> github.Annotation:
    rows = differences.contrast_rows(difference, claims.get(difference.claim, ClaimInfo()))
    title = f"{case_name(difference.claim, difference.case)} {difference.kind}"
    return github.Annotation("error", title, "\n".join(": ".join(row) for row in rows))


def _sides(arguments: argparse.Namespace) -> tuple[list[Results], Usage | None]:
    """With what selected their cases: the script of --used-by, or else those of the files."""
    names = [arguments.a, arguments.b]
    paths = {name: Path(name) for name in names if _is_file(name)}
    refuse_collisions(arguments, [arguments.json], [*paths.values(), arguments.used_by])
    saved = dict(zip(paths, load_together(paths.values()), strict=True))
    stored = [run for results in saved.values() for run in results.runs]
    if targets := [name for name in names if name not in saved]:
        live = _run(targets, stored, arguments)
        usage = live.runs[0].usage
    else:
        live = Results(())
        _refuse_idle_options(stored, arguments)
        usage = _used_by([], arguments).usage if arguments.used_by else None
    saved = {name: _selected(results, arguments, usage) for name, results in saved.items()}
    runs = iter(live.runs)
    sides = [saved.get(name) or Results((next(runs),), live.claims) for name in names]
    return sides, usage or joined(run.usage for run in stored)


def _run(targets: list[str], stored: list[Run], arguments: argparse.Namespace) -> Results:
    """Unless the options say otherwise, a target runs what the file beside it was made with."""
    held = {suite for suite in Suite if any(suite in run.suites for run in stored)}
    suites = suites_named(arguments.suites or [*(held if stored else _USUAL_SUITES)])
    with started(targets, arguments.jobs) as workers:
        if arguments.used_by:
            catalog, filters = _used_by(workers, arguments), arguments.filters
        else:
            usage = joined(run.usage for run in stored)
            catalog = replace(load_catalog(arguments.specs, suites), usage=usage)
            filters = arguments.filters or _inherited_filters(stored, catalog)
        if len(workers) == 2:
            refuse_same_module(*workers)
        seed = arguments.seed or next((run.seed for run in stored), 0)
        return run_selected(workers, catalog, filters, arguments.timeout, seed=seed, stored=stored)


def _used_by(workers: list[Worker], arguments: argparse.Namespace) -> Catalog:
    return catalog_used_by(
        arguments.used_by, workers, arguments.specs, arguments.suites, arguments.timeout
    )


def _inherited_filters(stored: list[Run], catalog: Catalog) -> list[str]:
    """They narrow the shipped claims only: all of the user's own are still asked for."""
    texts = [text for run in stored for text in run.filters or ()]
    matching = [t for t in texts if any(is_selected(name, [t]) for name in catalog.case_names)]
    return [*matching, *(claim.id for claim in catalog.claims.values() if claim.is_own and texts)]


def _refuse_idle_options(stored: list[Run], arguments: argparse.Namespace) -> None:
    results = [each for run in stored for each in run.results if _is_in_suites(each, arguments)]
    if arguments.seed and any(run.seed != arguments.seed for run in stored):
        raise UsageError(f"a file was not made with --seed {arguments.seed}; name a target to draw")
    for text in arguments.filters:
        if not any(is_selected(result.name, [text]) for result in results):
            raise UsageError(f"no case of either file matches {text!r}")
    for suite in arguments.suites:
        if suite != ALL_SUITES and not any(result.role.suite == suite for result in results):
            raise UsageError(f"neither file holds a case of the {suite} suite")


def _is_file(name: str) -> bool:
    if name in (REFERENCE, "torch", "paddle") or name.endswith(".py"):
        return False
    return name.endswith(".json") or Path(name).is_file() or Path(name).is_fifo()


def _is_in_suites(result: Result, arguments: argparse.Namespace) -> bool:
    return result.role.is_own or result.role.suite in options.suites(arguments, *Suite)


def _selected(results: Results, arguments: argparse.Namespace, usage: Usage | None) -> Results:
    def is_wanted(result: Result) -> bool:
        is_named = _is_in_suites(result, arguments) and is_selected(result.name, arguments.filters)
        return is_named and result.role.is_used(*result.key, usage)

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
    # One target chooses its like among several. Otherwise none may be left without a partner.
    unpaired = (left_by_name.keys() ^ right_by_name.keys()) - {REFERENCE}
    if unique and shared and not (unpaired and min(len(a.runs), len(b.runs)) > 1):
        return [(left_by_name[name], right_by_name[name]) for name in shared]
    raise UsageError(
        f"cannot pair {', '.join(a.titles)} with {', '.join(b.titles)}; save one target a file"
    )


def _without_reference(side: Results, other: Results) -> tuple[Run, ...]:
    if any(run.target.family == REFERENCE for run in other.runs) and len(other.runs) == 1:
        return side.runs
    return tuple(run for run in side.runs if run.target.family != REFERENCE)


def _save(path: Path, compared: list[tuple[Comparison, list[str]]], usage: Usage | None) -> None:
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
    used = {"usage": asdict(usage)} if usage else {}
    files.write_json(path, {"format": files.FORMAT, **lists, "errors": errors, **used})
