"""`conformance fuzz`: search for differences between two targets with generated programs."""

import argparse
from pathlib import Path

from conformance import catalog, files
from conformance.cli import options
from conformance.cli.collisions import refuse_collisions
from conformance.fuzz.campaign import DEFAULT_TIMEOUT, Campaign, Plan, paired
from conformance.fuzz.known import FILE_NAME, load_known
from conformance.fuzz.script import script
from conformance.fuzz.summary import Finding, Summary
from conformance.passing import decide
from conformance.passing.programs import asked_of_fuzzer
from conformance.render import findings, github, terminal
from conformance.render.closing import print_closing
from conformance.runner.origins import refuse_same_module
from conformance.runner.worker import started


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", metavar="A", help=options.TARGET_HELP)
    parser.add_argument("second", metavar="B", help="the target to compare it with")
    parser.add_argument(
        "--programs",
        type=_positive,
        default=5000,
        metavar="N",
        help="how many programs to run (default: %(default)s)",
    )
    parser.add_argument(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="the seed that decides which programs are generated (default: %(default)s)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("fuzz-findings"),
        metavar="DIR",
        help="the folder for each finding's script (default: %(default)s)",
    )
    parser.add_argument(
        "--timeout",
        type=options.seconds,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="how long a program may run before it counts as hung (default: %(default)g)",
    )
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    files.check_writable(arguments.out / "finding.py")
    refuse_collisions(arguments, [arguments.json, arguments.out], [catalog.BUILT_IN / FILE_NAME])
    known = load_known(catalog.BUILT_IN)
    plan = Plan(arguments.programs, arguments.seed, arguments.timeout, known)
    with started([arguments.first, arguments.second]) as workers, paired(workers) as pair:
        refuse_same_module(*workers)
        targets = [worker.target for worker in workers]

        def save(finding: Finding) -> None:
            files.write_text(arguments.out / finding.file_name, script(finding, targets))

        summary = _until_interrupted(Campaign(pair, plan, save), plan.programs)
    names = [target.name for target in targets]
    if arguments.json:
        data = findings.summary_json(summary, names, plan.seed, arguments.out)
        files.write_json(arguments.json, data)
    with github.summarised("conformance fuzz") as console:
        findings.print_summary(console, summary, names, arguments.out)
        if summary.interrupted:
            raise KeyboardInterrupt
        decision = decide([asked_of_fuzzer(summary, names)])
        print_closing(console, decision)
    return decision.code


def _until_interrupted(campaign: Campaign, programs: int) -> Summary:
    try:
        with terminal.progress("fuzzing", programs) as advance:
            for done in campaign.run():
                advance(done)
    except KeyboardInterrupt:
        campaign.summary.interrupted = True
    return campaign.summary


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)
