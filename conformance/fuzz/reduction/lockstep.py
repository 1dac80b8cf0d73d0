"""Advances many reductions together, so that each round trip carries a program of every one."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from conformance.fuzz.language.program import Detour, Experiment, render
from conformance.fuzz.pair import CHUNK, Pair
from conformance.fuzz.reduction.reducer import Task
from conformance.fuzz.trials import Ending, Execution, Trial

T = TypeVar("T")
Key = tuple[str, tuple[Detour, ...]]

_REMEMBERED = 50_000


class Lockstep:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        # Reductions of one cause converge on the same few programs.
        self._seen: dict[Key, tuple[Execution, Execution]] = {}

    def results(self, tasks: Iterable[Task[T]], timeout: float, chunk: int = CHUNK) -> Iterator[T]:
        """Each task's result, as soon as it has one."""
        waiting = iter(tasks)
        ready: list[tuple[Task[T], Trial | None]] = []
        while ready := [*ready, *((task, None) for task in islice(waiting, CHUNK - len(ready)))]:
            asking: dict[Task[T], Experiment] = {}
            for task, trial in ready:
                try:
                    asking[task] = self._next_unseen(task, trial)
                except StopIteration as finished:
                    yield finished.value
            trials = self.run(list(asking.values()), timeout, chunk)
            ready = list(zip(asking, trials, strict=True))

    def run(self, experiments: list[Experiment], timeout: float, chunk: int = CHUNK) -> list[Trial]:
        trials = self._pair.start(self._pair.batch(experiments), timeout, chunk)()
        if len(self._seen) > _REMEMBERED:
            self._seen.clear()
        for experiment, trial in zip(experiments, trials, strict=True):
            if not trial.has(Ending.HUNG):  # That depends on the deadline.
                self._seen[_key(experiment)] = trial.executions
        return trials

    def _next_unseen(self, task: Task[T], trial: Trial | None) -> Experiment:
        experiment = next(task) if trial is None else task.send(trial)
        while executions := self._seen.get(_key(experiment)):
            experiment = task.send(Trial(experiment.program, executions, experiment.detours))
        return experiment


def _key(experiment: Experiment) -> Key:
    return render(experiment.program).text, experiment.detours
