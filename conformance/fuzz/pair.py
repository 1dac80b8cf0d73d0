"""Runs programs on two workers, side by side."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from conformance.fuzz.language.definitions import PRELUDE, definitions_for
from conformance.fuzz.language.program import Detour, Experiment, Program, render
from conformance.fuzz.trials import Ending, Execution, Trial
from conformance.runner.worker import Loss, Lost, Reply, Worker

Request = dict[str, Any]

_JOB = "programs:run_programs"
# A round trip costs as much as a program; a crash costs a chunk's worth of round trips.
CHUNK = 40


def request(program: Program, detours: Sequence[Detour] = ()) -> Request:
    """A program as the worker takes it."""
    source = render(program, detours)
    return {
        "definitions": [PRELUDE, *definitions_for(program)],
        "body": source.text,
        "tensors": list(source.tensors.values()),
    }


@dataclass(frozen=True)
class Batch:
    experiments: Sequence[Experiment]
    requests: tuple[Sequence[Request], Sequence[Request]]


class Pair:
    def __init__(self, workers: Sequence[Worker], threads: Executor) -> None:
        self._workers = workers
        self._threads = threads
        first, second = (worker.info.pytorch for worker in workers)
        self.pytorch_side = 0 if first else 1 if second else None
        """The first target that is PyTorch."""
        self.is_all_pytorch = first and second
        self.unrepeated: tuple[Counter[str], Counter[str]] = Counter(), Counter()
        """For each target, the crashes in a chunk that none of its programs repeated alone."""

    def batch(self, experiments: Sequence[Experiment]) -> Batch:
        pytorch = [request(*experiment) for experiment in experiments]
        other = [
            request(program, [d for d in detours if d.both_sides]) if detours else same
            for (program, detours), same in zip(experiments, pytorch, strict=True)
        ]
        return Batch(experiments, (pytorch, other) if self.pytorch_side == 0 else (other, pytorch))

    def start(self, batch: Batch, timeout: float, chunk: int = CHUNK) -> Callable[[], list[Trial]]:
        """Set both workers going, and return the function that waits for the trials."""
        futures = [
            self._threads.submit(self._executions, side, requests, timeout, chunk)
            for side, requests in enumerate(batch.requests)
        ]

        def wait() -> list[Trial]:
            first, second = (future.result() for future in futures)
            rows = zip(batch.experiments, first, second, strict=True)
            return [Trial(program, (a, b), detours) for (program, detours), a, b in rows]

        return wait

    def _executions(
        self, side: int, requests: Sequence[Request], timeout: float, chunk: int
    ) -> list[Execution]:
        chunks = [requests[start : start + chunk] for start in range(0, len(requests), chunk)]
        replies = list(self._workers[side].map(_JOB, chunks, timeout))
        executions: list[Execution] = []
        for members, reply in zip(chunks, replies, strict=True):
            if isinstance(reply, Reply) or len(members) == 1:
                executions.extend(_decoded(reply))
                continue
            alone = self._executions(side, members, timeout, chunk=1)
            # A chunk may outlast the deadline of one program with nothing amiss.
            if reply.kind is Loss.CRASH and not any(execution.lost for execution in alone):
                self.unrepeated[side][reply.cause] += 1
            executions.extend(alone)
        return executions


def _decoded(reply: Reply | Lost) -> Iterator[Execution]:
    if isinstance(reply, Lost):
        ending = Ending.HUNG if reply.kind is Loss.TIMEOUT else Ending.CRASHED
        yield Execution(ending, message=reply.cause)
    else:
        yield from (Execution(Ending(ending), *rest) for ending, *rest in reply.value)
