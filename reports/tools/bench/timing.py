"""Measure pieces of work in turn, so that a busy moment hits all of them alike."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

# A parent's memory counts towards its child's peak, so the child reports its own.
_MEASURED_COMMAND = """
import sys
from conformance.cli import main
code = main(sys.argv[1:])
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(peak.split()[1], file=sys.stderr)
sys.exit(code)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float = 0.0


Work = Callable[[], Cost]


def medians(works: Mapping[str, Work], rounds: int) -> dict[str, Cost]:
    costs: dict[str, list[Cost]] = {name: [] for name in works}
    for _ in range(rounds):
        for name, work in works.items():
            costs[name].append(work())
    return {
        name: Cost(
            statistics.median(cost.seconds for cost in each),
            statistics.median(cost.megabytes for cost in each),
        )
        for name, each in costs.items()
    }


def timed(action: Callable[[], object]) -> Cost:
    start = time.perf_counter()
    action()
    return Cost(time.perf_counter() - start)


def python(
    *arguments: str | Path, codes: tuple[int, ...] = (0,)
) -> subprocess.CompletedProcess[str]:
    environment = {key: value for key, value in os.environ.items() if "GITHUB" not in key}
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=environment
    )
    if done.returncode not in codes:
        raise RuntimeError(
            f"{arguments} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
        )
    return done


def script(*arguments: str | Path) -> Work:
    return lambda: timed(lambda: python(*arguments))


def command(*arguments: str | Path, codes: tuple[int, ...] = (0,)) -> Work:
    """A `conformance` command, with the peak memory of its host process."""

    def work() -> Cost:
        start = time.perf_counter()
        done = python("-c", _MEASURED_COMMAND, *arguments, codes=codes)
        return Cost(time.perf_counter() - start, int(done.stderr.split()[-1]) / 1000)

    return work
