"""The fuzzer's loop: generate a round of programs, run it, and account for every trial."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from conformance.errors import UsageError
from conformance.fuzz.known import KnownDifference, shared_crashes
from conformance.fuzz.language.forms import Feature, feature_name
from conformance.fuzz.language.generator import Generator
from conformance.fuzz.language.program import Experiment, Program, features, first_pass, render
from conformance.fuzz.pair import Batch, Pair
from conformance.fuzz.reduction.lockstep import Lockstep
from conformance.fuzz.reduction.reducer import Task
from conformance.fuzz.summary import Finding, Summary
from conformance.fuzz.triage import Explanation, blamed, explain, smallest_unsupported
from conformance.fuzz.trials import Ending, Trial, missing_readings
from conformance.runner.worker import Worker

DEFAULT_TIMEOUT = 5.0
# Rounds start small, so that little is wasted on what a target lacks.
_FIRST_ROUND, _LARGEST_ROUND = 20, 1280
# Every step that keeps a hang waits out its deadline. The result is confirmed at the full one.
_HANG_REDUCTION_TIMEOUT = 0.5

Numbered = tuple[int, Trial]


@dataclass(frozen=True)
class Plan:
    programs: int
    seed: int = 0
    timeout: float = DEFAULT_TIMEOUT
    known: Sequence[KnownDifference] = ()


@contextmanager
def paired(workers: Sequence[Worker]) -> Iterator[Pair]:
    threads = ThreadPoolExecutor(len(workers))
    try:
        yield Pair(workers, threads)
    finally:
        threads.shutdown(wait=False)  # A busy thread ends when its worker is closed.


def rounds(programs: int) -> list[range]:
    edges = [0]
    while edges[-1] < programs:
        edges.append(min(edges[-1] + min(max(edges[-1], _FIRST_ROUND), _LARGEST_ROUND), programs))
    return [range(start, stop) for start, stop in pairwise(edges)]


def programs_of(numbers: range, seed: int, generator: Generator) -> list[Program]:
    random = Random(f"{seed}/{numbers.start}")
    return [generator.program(random) for _ in numbers]


class Campaign:
    """`summary` is up to date at every moment, so that an interrupted run loses nothing."""

    def __init__(
        self, pair: Pair, plan: Plan, on_finding: Callable[[Finding], None] = lambda _: None
    ) -> None:
        self.summary = Summary()
        self._pair = pair
        self._plan = plan
        self._on_finding = on_finding
        self._lockstep = Lockstep(pair)
        self._left_out: set[Feature] = set()
        self._known = shared_crashes(plan.known) if pair.is_all_pytorch else plan.known

    def run(self) -> Iterator[int]:
        """Yields the number of programs in each round, once it is accounted for."""
        schedule = rounds(self._plan.programs)
        batch = None
        for numbers, following in pairwise([*schedule, range(0)]):
            wait = self._pair.start(batch or self._batch(numbers), self._plan.timeout)
            batch, left_out = self._batch(following), len(self._left_out)
            self._account([*enumerate(wait(), numbers.start + 1)])
            if len(self._left_out) != left_out:
                batch = None
            yield len(numbers)

    def _batch(self, numbers: range) -> Batch:
        programs = programs_of(numbers, self._plan.seed, Generator(self._left_out))
        return self._pair.batch([Experiment(program) for program in programs])

    def _account(self, trials: list[Numbered]) -> None:
        for _, trial in trials:
            self._count(trial)
        differing = [(number, trial) for number, trial in trials if trial.disagreements]
        self._explain([t for t in differing if not any(o.lost for o in t[1].executions)])
        self._explain_crashes([t for t in differing if t[1].has(Ending.CRASHED)])
        for number, trial in differing:
            if trial.has(Ending.HUNG) and not trial.has(Ending.CRASHED):
                self._explain_hang(number, trial)
        self._leave_out_lacks([t for _, t in trials if t.has(Ending.UNSUPPORTED)])
        first, second = self._pair.unrepeated
        self.summary.unrepeated = (first - second) + (second - first)

    def _count(self, trial: Trial) -> None:
        summary, endings = self.summary, {execution.ending for execution in trial.executions}
        summary.programs += 1
        if _completes_a_pass(trial):
            summary.reached_backward += 1
            summary.compared_gradients = summary.compared_gradients or trial.compares_gradients
        for execution in trial.executions:
            summary.not_compared |= missing_readings(execution)
        if not trial.disagreements:
            summary.unsupported += Ending.UNSUPPORTED in endings
            summary.raised_alike += endings == {Ending.RAISED}
        summary.died_on_both += trial.died_on_both

    def _task(self, number: int, trial: Trial) -> Task[tuple[int, Explanation]]:
        return number, (yield from explain(trial, self._known, self._pair.pytorch_side))

    def _explain(self, trials: list[Numbered]) -> None:
        tasks = (self._task(number, trial) for number, trial in trials)
        for number, explanation in self._lockstep.results(tasks, self._plan.timeout):
            self._record(number, explanation)

    def _explain_crashes(self, trials: list[Numbered]) -> None:
        tasks = (self._task(number, trial) for number, trial in trials)
        for number, explanation in self._lockstep.results(tasks, self._plan.timeout, chunk=1):
            self._record(number, explanation)

    def _explain_hang(self, number: int, trial: Trial) -> None:
        """Hangs are too slow to meet again and again, so what causes one is left out."""
        if not self._left_out.isdisjoint(features(trial.program)):
            return
        timeout = min(self._plan.timeout, _HANG_REDUCTION_TIMEOUT)
        ((_, explanation),) = self._lockstep.results([self._task(number, trial)], timeout, chunk=1)
        if explanation.finding is not None:
            again = Experiment(explanation.finding.program)
            (confirmed,) = self._lockstep.run([again], self._plan.timeout)
            if confirmed.has(Ending.HUNG) and (feature := blamed(confirmed.program)):
                self._leave_out(feature, "it makes a target hang")
            finding = confirmed if confirmed.disagreements else trial
            explanation = Explanation(explanation.claims, finding)
        self._record(number, explanation)

    def _record(self, number: int, explanation: Explanation) -> None:
        self.summary.known.update(explanation.claims)
        if explanation.finding is None:
            self.summary.detoured += 1
            return
        new = Finding(explanation.finding, number)
        finding = self.summary.findings.setdefault(new.source, new)
        if finding is new:
            self._on_finding(finding)
        else:
            finding.programs += 1
            finding.first_program = min(finding.first_program, number)

    def _leave_out_lacks(self, trials: list[Trial]) -> None:
        tasks = (
            smallest_unsupported(trial)
            for trial in trials
            if self._left_out.isdisjoint(features(trial.program))
        )
        for reduced in self._lockstep.results(tasks, self._plan.timeout):
            reason = next(o.message for o in reduced.executions if o.ending is Ending.UNSUPPORTED)
            feature = blamed(reduced.program)
            if feature is None:
                raise UsageError(f"a target lacks what every program needs: {reason}")
            self._leave_out(feature, reason)

    def _leave_out(self, feature: Feature, reason: str) -> None:
        self._left_out.add(feature)
        self.summary.left_out.setdefault(feature_name(feature), reason)


def _completes_a_pass(trial: Trial) -> bool:
    index = first_pass(trial.program)
    stops = [execution for execution in trial.executions if execution.ending is not Ending.FINISHED]
    if index is None or not stops:
        return index is not None
    last_line = len(render(trial.program[: index + 1]).lines)
    return all(execution.line > last_line for execution in stops)
