"""Plant each fault alone, and report which claims it refutes. Exits 1 if a fault survives."""

import argparse
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conformance.catalog import load_catalog
from conformance.catalog.claims import GENERATED
from conformance.errors import UsageError
from conformance.files import write_text
from reports.tools.mutants import scores
from reports.tools.mutants.faults import Fault, load_faults
from reports.tools.mutants.reach import Reach
from reports.tools.mutants.trials import Trial, engine_snapshot, holding_cases, try_fault


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m reports.tools.mutants", description=__doc__)
    add = parser.add_argument
    add("-k", action="append", default=[], metavar="TEXT", help="only faults whose name has TEXT")
    add("--claims", action="append", default=[], metavar="TEXT", help="only cases that have TEXT")
    add("--first", action="store_true", help="leave a fault as soon as it is caught")
    add("--jobs", type=int, default=min(os.cpu_count() or 1, 4), help="faults to try at once")
    add("--report", type=Path, metavar="FILE", help="also write a Markdown report")
    return parser


def _chosen_faults(texts: Sequence[str]) -> list[Fault]:
    faults = load_faults()
    for text in texts:
        if not any(text in fault.name for fault in faults):
            raise UsageError(f"no fault matches {text!r}")
    return [fault for fault in faults if any(text in fault.name for text in texts or [""])]


def _sweep(arguments: argparse.Namespace) -> scores.Sweep:
    faults, catalog = _chosen_faults(arguments.k), load_catalog()
    # Shrinking would cost seconds for each law that a fault breaks. Laws have fixed cases too.
    fixed = [case for case in catalog.select(arguments.claims) if case[1] != GENERATED]
    trials = []
    with engine_snapshot() as engine:
        for fault in faults:  # A stale patch should stop the sweep now, not minutes into it.
            fault.apply((engine / fault.file).read_text(encoding="utf-8"))
        reach = Reach.traced(engine, holding_cases(engine, catalog, fixed))

        def attempt(fault: Fault) -> Trial:
            return try_fault(fault, engine, catalog, reach.cases_for(fault), arguments.first)

        with ThreadPoolExecutor(max(arguments.jobs, 1)) as pool:
            for trial in pool.map(attempt, faults):
                print(scores.line_of(trial), flush=True)
                trials.append(trial)
    claims = sorted({claim.id for claim, _ in reach.cases})
    return scores.Sweep(trials, claims, complete=not (arguments.k or arguments.first))


def main() -> int:
    arguments = _parser().parse_args()
    try:
        sweep = _sweep(arguments)
        print("", *scores.closing_lines(sweep), sep="\n")
        if arguments.report:
            write_text(arguments.report, scores.markdown(sweep))
    except UsageError as error:
        print(f"mutants: {error}", file=sys.stderr)
        return 2
    return 1 if sweep.survivors else 0


if __name__ == "__main__":
    sys.exit(main())
