"""Share one target's many cases among several workers."""

import os
import queue
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

from conformance.catalog import Case
from conformance.errors import UsageError
from conformance.runner.worker import Worker

MOST_WORKERS = 8  # Each holds its own copy of the target, and one host judges for all.
_CASES_WORTH_A_WORKER = 2000  # Importing torch once more costs about as much as these.
_BATCH = 200
_MOST_WAITING = 12


def cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


def workers_for(cases: int, targets: int) -> int:
    """How many to give each target."""
    return max(1, min(cores() // targets, cases // _CASES_WORTH_A_WORKER, MOST_WORKERS))


def batches(cases: Sequence[Case]) -> Iterator[list[Case]]:
    """Cases of one name stay together and in a row, so that they can share a measurement."""
    batch: list[Case] = []
    for _, alike in groupby(sorted(cases, key=_name), _name):
        batch += alike
        if len(batch) >= _BATCH:
            yield batch
            batch = []
    if batch:
        yield batch


def _name(case: Case) -> str:
    return case[1]


def spread(
    worker: Worker,
    count: int,
    first: Callable[[], None],
    work: Iterable[list[Case]],
    run: Callable[[Worker, list[Case]], None],
) -> None:
    """`worker` does `first`, and then takes batches as its `count - 1` twins do."""
    waiting: queue.SimpleQueue[list[Case]] = queue.SimpleQueue()
    for batch in work:
        waiting.put(batch)

    def drain(own: Worker) -> None:
        while True:
            try:
                batch = waiting.get_nowait()
            except queue.Empty:
                return
            run(own, batch)

    def assist(twin: Worker) -> None:
        try:
            twin.info  # noqa: B018
        except UsageError:  # A target that cannot be loaded twice is merely slower.
            return
        drain(twin)

    pool = ThreadPoolExecutor(max(count, 1))
    try:
        assistants = [pool.submit(assist, worker.twin()) for _ in range(count - 1)]
        first()
        drain(worker)
        for each in assistants:
            each.result()
    finally:
        pool.shutdown(wait=False)  # After a failure, closing the worker ends its twins.


def all_at_once(worker: Worker, cases: Sequence[Case], run: Callable[[Worker, Case], None]) -> None:
    """For cases that seem to hang: each waits out its time in a worker of its own."""
    count = min(len(cases), _MOST_WAITING)
    spread(worker, count, lambda: None, ([case] for case in cases), lambda w, c: run(w, c[0]))
