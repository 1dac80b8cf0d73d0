"""Plant each mutant alone, and report which claims it refutes. Exits 1 if a mutant survives."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conformance.catalog import Case, Catalog, load_catalog
from conformance.catalog.claims import GENERATED
from conformance.errors import UsageError
from conformance.files import write_text
from conformance.shipped import Suite, suite_of
from reports.tools.digests import suite_version
from reports.tools.mutants import scores
from reports.tools.mutants.patches import FOLDER, Mutant, check_patches, load_mutants
from reports.tools.mutants.reach import Reach
from reports.tools.mutants.trials import Trial, engine_snapshot, holding_cases, try_mutant

# The laws of the operators suite that are tried. All of them would cost several times as much.
_LAWS = ("operator.gradient", "operator.complex", "operator.second-order")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m reports.tools.mutants", description=__doc__)
    add = parser.add_argument
    add("-k", action="append", default=[], metavar="TEXT", help="only mutants whose name has TEXT")
    add("--claims", action="append", default=[], metavar="TEXT", help="only cases that have TEXT")
    add("--first", action="store_true", help="leave a mutant as soon as it is caught")
    add("--quick", action="store_true", help="once caught, try only claims that nothing refutes")
    add("--jobs", type=int, default=min(os.cpu_count() or 1, 4), help="mutants to try at once")
    add("--mutants", type=Path, default=FOLDER, metavar="DIR", help="other files of mutants")
    add("--report", type=Path, metavar="FILE", help="also write a Markdown report")
    return parser


def _chosen_mutants(texts: Sequence[str], folder: Path) -> list[Mutant]:
    mutants = load_mutants(folder)
    for text in texts:
        if not any(text in mutant.name for mutant in mutants):
            raise UsageError(f"no mutant matches {text!r}")
    return [mutant for mutant in mutants if any(text in mutant.name for text in texts or [""])]


def _reach(engine: Path, catalog: Catalog, cases: Sequence[Case]) -> Reach:
    # Shrinking would cost seconds for each property that a mutant breaks. Each has fixed cases too.
    fixed = [case for case in cases if case[1] != GENERATED]
    return Reach.traced(engine, holding_cases(engine, catalog, fixed) if fixed else [])


def _sweep(arguments: argparse.Namespace) -> scores.Sweep:
    mutants = _chosen_mutants(arguments.k, arguments.mutants)
    catalog = load_catalog(suites=(Suite.CORE, Suite.OPERATORS))
    cases = catalog.select(arguments.claims)
    core = [case for case in cases if suite_of(case[0].id) is Suite.CORE]
    laws = [
        (claim, case)
        for claim, case in cases
        if claim.id in _LAWS and not claim.role(case).is_generated
    ]
    with engine_snapshot() as engine, ThreadPoolExecutor(max(arguments.jobs, 1)) as pool:
        check_patches(mutants, engine)

        def attempt(
            chosen: Sequence[Mutant], reach: Reach, rest: Set[str] | None
        ) -> Iterator[Trial]:
            return pool.map(
                lambda each: try_mutant(each, engine, catalog, reach.cases_for(each), rest), chosen
            )

        reach, trials = _reach(engine, catalog, core), {}
        claims = sorted({claim.id for claim, _ in reach.cases})
        unrefuted = set() if arguments.first else set(claims)
        rest = unrefuted if arguments.first or arguments.quick else None
        for trial in attempt(mutants, reach, rest):
            unrefuted.difference_update(trial.refuted)
            trials[trial.mutant] = trial
            if not trial.survived:
                print(scores.line_of(trial), flush=True)
        # The laws have thousands of cases, so they meet only the mutants that are still alive.
        alive = [mutant for mutant, trial in trials.items() if trial.survived]
        for trial in attempt(alive, _reach(engine, catalog, laws if alive else []), set()):
            trials[trial.mutant] = trial
            print(scores.line_of(trial), flush=True)
    complete = not (arguments.k or arguments.first)
    return scores.Sweep([*trials.values()], claims, complete, arguments.quick)


def main() -> int:
    arguments = _parser().parse_args()
    try:
        sweep = _sweep(arguments)
        print("", *scores.closing_lines(sweep), sep="\n")
        if arguments.report:
            write_text(arguments.report, scores.markdown(sweep, suite_version()))
    except UsageError as error:
        print(f"mutants: {error}", file=sys.stderr)
        return 2
    return 1 if sweep.survivors else 0


if __name__ == "__main__":
    sys.exit(main())
