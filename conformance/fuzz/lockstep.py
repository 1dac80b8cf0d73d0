"""Advances many reductions together, so that each round trip carries a program of every one."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from conformance.fuzz.outcomes import Ending, Outcome, Trial
from conformance.fuzz.pair import CHUNK, Pair
from conformance.fuzz.program import Program, render
from conformance.fuzz.reducer import Task

T = TypeVar("T")
Key = tuple[str, str]

_REMEMBERED = 50_000


class Lockstep:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        # Reductions of one cause converge on the same few programs.
        self._seen: dict[Key, tuple[Outcome, Outcome]] = {}

    def results(self, tasks: Iterable[Task[T]], timeout: float, chunk: int = CHUNK) -> Iterator[T]:
        """Each task's result, as soon as it has one."""
        waiting = iter(tasks)
        ready: list[tuple[Task[T], Trial | None]] = []
        while ready := [*ready, *((task, None) for task in islice(waiting, CHUNK - len(ready)))]:
            asking: dict[Task[T], Program] = {}
            for task, trial in ready:
                try:
                    asking[task] = self._next_unseen(task, trial)
                except StopIteration as finished:
                    yield finished.value
            trials = self.run(list(asking.values()), timeout, chunk)
            ready = list(zip(asking, trials, strict=True))

    def run(self, programs: list[Program], timeout: float, chunk: int = CHUNK) -> list[Trial]:
        trials = self._pair.start(self._pair.batch(programs), timeout, chunk)()
        if len(self._seen) > _REMEMBERED:
            self._seen.clear()
        for trial in trials:
            if not trial.has(Ending.HUNG):  # That depends on the deadline.
                self._seen[_key(trial.program)] = trial.outcomes
        return trials

    def _next_unseen(self, task: Task[T], trial: Trial | None) -> Program:
        program = next(task) if trial is None else task.send(trial)
        while outcomes := self._seen.get(_key(program)):
            program = task.send(Trial(program, outcomes))
        return program


def _key(program: Program) -> Key:
    repaired = any(statement.repair for statement in program)
    return render(program).text, render(program, repaired=True).text if repaired else ""
