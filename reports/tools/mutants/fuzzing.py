"""How many of the engine's mutants the fuzzer finds, and how small it makes them.

python -m reports.tools.mutants.fuzzing [PATTERN]...
"""

import argparse
import statistics
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from conformance.files import parse_toml, read_text
from conformance.fuzz.campaign import Campaign, Plan, paired
from conformance.runner.targets import Target
from conformance.runner.worker import Worker
from reports.tools.mutants.patches import check_patches, load_mutants, planted
from reports.tools.mutants.trials import engine_snapshot

PROGRAMS = 5000
MAX_STATEMENTS = 7
REQUIRED_SHARE = 0.9


def unreachable_patterns():
    path = Path(__file__).with_name("unreachable.toml")
    reasons = parse_toml(read_text(path), path)
    return [pattern for patterns in reasons.values() for pattern in patterns]


def matches(mutant, patterns):
    return any(fnmatchcase(mutant.name, pattern) for pattern in patterns)


def reachable_mutants():
    unreachable = unreachable_patterns()
    mutants = [each for each in load_mutants() if not matches(each, unreachable)]
    check_patches(mutants)
    return mutants


def hunt(mutants, seed=0):
    """Each mutant with its smallest finding, or None. A run ends once that is small enough."""
    with engine_snapshot() as engine:
        sound = Target("reference", "reference", str(engine), sys.executable)
        with Worker(sound) as reference:
            for mutant in mutants:
                with planted(mutant, engine) as target, Worker(target) as changed:
                    yield mutant, _smallest_finding([reference, changed], seed)


def _smallest_finding(workers, seed):
    with paired(workers) as pair:
        campaign = Campaign(pair, Plan(PROGRAMS, seed, timeout=20))
        for _ in campaign.run():
            findings = campaign.summary.findings.values()
            smallest = min(findings, key=lambda f: (f.statements, f.first_program), default=None)
            if smallest and smallest.statements <= MAX_STATEMENTS:
                break
    return smallest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'views.*'")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    mutants = [mutant for mutant in reachable_mutants() if matches(mutant, arguments.patterns)]
    if not mutants:
        parser.error("no reachable mutant matches")
    found = []
    for mutant, finding in hunt(mutants, arguments.seed):
        if finding is None:
            print(f"missed    {mutant.name}", flush=True)
            continue
        small = finding.statements <= MAX_STATEMENTS
        found += [finding] if small else []
        print(
            f"{'found' if small else 'too long':9} {mutant.name}: "
            f"program {finding.first_program}, {finding.statements} statements",
            flush=True,
        )
    share = len(found) / len(mutants)
    print(f"{len(found)} of {len(mutants)} reachable mutants ({share:.0%})")
    if found:
        programs = statistics.median(finding.first_program for finding in found)
        statements = statistics.median(finding.statements for finding in found)
        print(f"medians: program {programs:g}, {statements:g} statements")
    return int(share < REQUIRED_SHARE)


if __name__ == "__main__":
    sys.exit(main())
