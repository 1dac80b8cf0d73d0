"""Share one target's many cases among several workers."""

import queue
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

from conformance.catalog import Case
from conformance.errors import UsageError
from conformance.results.operators import OPERATOR
from conformance.runner.worker import MOST_WORKERS, Worker, cores

_CASES_WORTH_A_WORKER = 2000  # Importing torch once more costs about as much as these.
_CASES_WORTH_A_SPARE = 300
_BATCH = 200
_MOST_WAITING = 12


def workers_for(cases: int, targets: int, spares: int = 0) -> int:
    """How many to give each target, of which `spares` are there without another import."""
    importing = min(cores() // targets, cases // _CASES_WORTH_A_WORKER, MOST_WORKERS)
    return max(1, importing, min(1 + spares, cases // _CASES_WORTH_A_SPARE))


def batches(cases: Sequence[Case]) -> Iterator[list[Case]]:
    batch: list[Case] = []
    for _, alike in groupby(sorted(cases, key=_shares), _shares):
        batch += alike
        if len(batch) >= (_BATCH if batch[0][0].topic == OPERATOR else _BATCH // 4):
            yield batch
            batch = []
    if batch:
        yield batch


def _shares(case: Case) -> tuple[bool, str]:
    """Cases of one operator and point share a measurement, and those of one file its code."""
    claim, name = case
    return (True, name) if claim.topic == OPERATOR else (False, claim.file.name)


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
