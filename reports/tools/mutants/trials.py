"""Run cases on the engine, with and without a mutant."""

import compileall
import functools
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from conformance.catalog import Case, Catalog
from conformance.results import Result, Verdict
from conformance.runner.suite import run_cases
from conformance.runner.targets import Target
from conformance.runner.worker import Worker
from reports.tools.mutants.patches import ENGINE, Mutant, planted

_TIMEOUT = 10.0
_PATIENCE = 300.0  # For all cases of one mutant: an endless loop would time out in hundreds.
_BATCH = 25


@dataclass(frozen=True)
class Trial:
    mutant: Mutant
    refuted: tuple[str, ...]
    """The ids of the claims that caught the mutant."""

    @property
    def survived(self) -> bool:
        return not (self.refuted or self.mutant.equivalent)


@contextmanager
def engine_snapshot() -> Iterator[Path]:
    """A compiled copy, so that mutants start quickly and edits during a sweep do not matter."""
    with tempfile.TemporaryDirectory(prefix="engine-") as folder:
        copy = Path(shutil.copytree(ENGINE, Path(folder) / ENGINE.name))
        compileall.compile_dir(copy, quiet=1)
        yield copy


def holding_cases(engine: Path, catalog: Catalog, cases: Sequence[Case]) -> list[Case]:
    """Only a case that holds without a mutant can tell anything about one."""
    with Worker(Target("reference", "reference", str(engine), sys.executable)) as worker:
        results = run_cases(worker, catalog, cases).results
    for failed in (result for result in results if result.failed):
        print(f"left out: {failed.name} fails without any mutant", file=sys.stderr)
    return [
        case for case, result in zip(cases, results, strict=True) if result.verdict is Verdict.HOLDS
    ]


def catches(result: Result) -> bool:
    """Other frameworks word their errors freely, so a wrong message alone catches nothing."""
    return result.verdict is Verdict.REFUTED and any(not each.unlike for each in result.mismatches)


def _likeliest_first(mutant: Mutant, cases: Sequence[Case]) -> list[Case]:
    """A claim that shares words with the description of a mutant is likely to catch it."""
    words = _words(f"{mutant.name} {mutant.mistake}")
    return sorted(cases, key=lambda case: -len(words & _words(f"{case[0].id} {case[0].statement}")))


@functools.cache
def _words(text: str) -> frozenset[str]:
    return frozenset(word[:5] for word in re.findall(r"[a-z]{4,}", text.lower()))


def try_mutant(
    mutant: Mutant,
    engine: Path,
    catalog: Catalog,
    cases: Sequence[Case],
    once_caught: Container[str] | None = None,
) -> Trial:
    """`once_caught` has the claims that are still worth trying after a catch. None means all."""
    refuted: set[str] = set()
    waiting = _likeliest_first(mutant, cases)
    deadline = time.monotonic() + _PATIENCE

    def give_up_when_late() -> None:
        if time.monotonic() > deadline:
            print(f"cut short: {mutant.name} makes cases hang", file=sys.stderr)
            raise TimeoutError

    with planted(mutant, engine) as target, Worker(target) as worker, suppress(TimeoutError):
        while waiting:
            batch, waiting = waiting[:_BATCH], waiting[_BATCH:]
            run = run_cases(worker, catalog, batch, _TIMEOUT, advance=give_up_when_late)
            refuted.update(result.claim for result in run.results if catches(result))
            if refuted and once_caught is not None:
                waiting = [case for case in waiting if case[0].id in once_caught]
    return Trial(mutant, tuple(sorted(refuted)))
