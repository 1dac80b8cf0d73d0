import threading

import pytest

from conformance.runner.spreading import spread


class FakeWorker:
    info = None

    def __init__(self):
        self.twins = []

    def twin(self):
        self.twins.append(FakeWorker())
        return self.twins[-1]


def test_no_twin_starts_while_other_targets_have_all_the_cores():
    worker, done = FakeWorker(), []
    spread(worker, 3, lambda: None, [1, 2], lambda _, n: done.append(n), threading.Semaphore(0))
    assert (done, worker.twins) == ([1, 2], [])


def test_a_twin_starts_on_a_core_that_comes_free_and_gives_it_back():
    worker, free, helped = FakeWorker(), threading.Semaphore(0), threading.Event()

    def first():
        free.release()
        assert helped.wait(60)

    spread(worker, 2, first, [1], lambda own, _: own is not worker and helped.set(), free)
    assert len(worker.twins) == 1
    assert free.acquire(blocking=False)


def test_a_twins_failure_is_not_lost():
    failed = threading.Event()

    def run(own, batch):
        failed.set()
        raise OSError("in the twin")

    with pytest.raises(OSError, match="in the twin"):
        spread(FakeWorker(), 2, lambda: failed.wait(60), [1], run, threading.Semaphore(1))
