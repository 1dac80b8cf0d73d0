"""`conformance run`: its options, and the start of its targets."""

import argparse
from pathlib import Path

from conformance.cli import options
from conformance.cli.collisions import refuse_collisions
from conformance.errors import UsageError
from conformance.runner.targets import DEFAULT_TARGETS
from conformance.runner.worker import started


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        action="append",
        dest="targets",
        metavar="T",
        help=f"{options.TARGET_HELP} (default: reference and torch)",
    )
    options.add_suite(parser)
    options.add_filter(parser)
    options.add_used_by(parser)
    options.add_specs(parser)
    options.add_docs(parser)
    parser.add_argument(
        "--baseline", type=Path, metavar="FILE", help="fail only on a change from this file"
    )
    parser.add_argument(
        "--update-baseline", action="store_true", help="write this run's results to the baseline"
    )
    parser.add_argument(
        "--strict",
        action=argparse.BooleanOptionalAction,
        help="fail on known faults and unsupported cases too",
    )
    options.add_timeout(parser)
    options.add_seed(parser)
    options.add_jobs(parser)
    options.add_json(parser)
    options.add_verbose(parser, "list every topic and case, and explain known faults in full")


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    refuse_collisions(arguments, [arguments.json], [arguments.baseline, arguments.used_by])
    if arguments.update_baseline and arguments.baseline and arguments.baseline.suffix == ".py":
        refuse_collisions(arguments, [arguments.baseline])
    if arguments.update_baseline and arguments.seed:
        raise UsageError("a baseline holds the usual calls, so --update-baseline takes no --seed")
    with started(arguments.targets or DEFAULT_TARGETS, arguments.jobs) as workers:
        from conformance.cli.run import outcome  # It loads while the targets do.

        gathered = outcome.gather(workers, arguments)
    return outcome.conclude(gathered, arguments)
