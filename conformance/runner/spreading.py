"""Share one target's many cases among several workers."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

from conformance.catalog import Case
from conformance.errors import UsageError
from conformance.runner.worker import MOST_WORKERS, Worker, cores

_CASES_WORTH_A_WORKER = 2000  # Importing torch once more costs about as much as these.
_CASES_WORTH_A_SPARE = 300
_BATCH = 200
_MOST_WAITING = 12
_POLL_SECONDS = 0.02


class Cores:
    """Each target starts with one. A twin waits for a free one, lest it slow another's import."""

    def __init__(self, targets: int) -> None:
        self.targets = targets
        self.free = threading.Semaphore(max(0, cores() - targets))


def workers_for(cases: int, targets: int, spares: int = 0) -> int:
    """How many to give each target, of which `spares` are there without another import."""
    importing = min(cores() // targets, cases // _CASES_WORTH_A_WORKER, MOST_WORKERS)
    return max(1, importing, min(1 + spares, cases // _CASES_WORTH_A_SPARE))


def batches(cases: Sequence[Case], workers: int = 1) -> Iterator[list[Case]]:
    """They shrink toward the end, so that no worker is left with much to do when others end."""
    batch: list[Case] = []
    left = len(cases)
    for _, alike in groupby(sorted(cases, key=_shares), _shares):
        batch += alike
        claim, name = batch[-1]
        if len(batch) >= (claim.role(name).batch or min(_BATCH, left / (2 * workers))):
            left -= len(batch)
            yield batch
            batch = []
    if batch:
        yield batch


def _shares(case: Case) -> tuple[bool, str]:
    """Unless they declare something else, the cases of one file share its code."""
    claim, name = case
    shared = claim.role(name).shares
    return (True, shared) if shared else (False, claim.file.name)


def spread(
    worker: Worker,
    count: int,
    first: Callable[[], None],
    work: Iterable[list[Case]],
    run: Callable[[Worker, list[Case]], None],
    free: threading.Semaphore,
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

    def assist() -> None:
        while not free.acquire(timeout=_POLL_SECONDS):
            if is_over.is_set():
                return
        try:
            if not (is_over.is_set() or waiting.empty()) and (twin := _started_twin(worker)):
                drain(twin)
        finally:
            free.release()

    is_over = threading.Event()
    pool = ThreadPoolExecutor(max(count, 1))
    try:
        assistants = [pool.submit(assist) for _ in range(count - 1)]
        first()
        drain(worker)
    finally:
        is_over.set()
        pool.shutdown(wait=False)  # After a failure, closing the worker ends its twins.
    for each in assistants:
        each.result()


def _started_twin(worker: Worker) -> Worker | None:
    try:
        twin = worker.twin()
        twin.info  # noqa: B018
    except UsageError:  # A target that cannot be loaded twice is merely slower.
        return None
    return twin


def all_at_once(worker: Worker, cases: Sequence[Case], run: Callable[[Worker, Case], None]) -> None:
    """For cases that seem to hang: each waits out its time in a worker of its own."""
    count = min(len(cases), _MOST_WAITING)
    singly, free = ([case] for case in cases), threading.Semaphore(count)
    spread(worker, count, lambda: None, singly, lambda own, some: run(own, some[0]), free)
