"""`conformance run`: run the claims on targets and print the table."""

import argparse

from conformance.catalog import load_catalog
from conformance.catalog.reproducer import describe
from conformance.cli import options
from conformance.render import terminal, verdicts
from conformance.results import Results
from conformance.results.storage import save_results
from conformance.runner.suite import run_cases, side_by_side, started
from conformance.runner.targets import DEFAULT_TARGETS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", action="append", dest="targets", help=options.TARGET_HELP)
    options.add_filter(parser)
    options.add_specs(parser)
    options.add_timeout(parser)
    options.add_json(parser)
    parser.add_argument("--strict", action="store_true")
    parser.add_argument("-v", "--verbose", action="store_true")


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    with started(arguments.targets or DEFAULT_TARGETS) as workers:
        catalog = load_catalog(arguments.specs)
        cases = catalog.select(arguments.filters)
        runs = side_by_side(lambda w: run_cases(w, catalog, cases, arguments.timeout), workers)
    results = Results(tuple(runs), {claim.id: describe(claim) for claim, _ in cases})
    if arguments.json:
        save_results(arguments.json, results)
    console = terminal.console()
    if arguments.verbose:
        verdicts.print_cases(console, results)
    verdicts.print_scores(console, results)
    every = [(i, result) for i, run in enumerate(runs) for result in run.results]
    bad = [
        (i, r)
        for i, r in every
        if r.unexpected or (arguments.strict and r.verdict == "unsupported" and not r.known)
    ]
    verdicts.print_failures(console, results, bad, True)
    verdicts.print_briefly(
        console,
        results,
        [
            (i, r)
            for i, r in every
            if r.failed and r.known or (arguments.verbose and r.verdict == "unsupported")
        ],
    )
    return int(bool(bad))
