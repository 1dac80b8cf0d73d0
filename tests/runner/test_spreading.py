import threading

import pytest

from conformance.catalog import cases_of, load_catalog
from conformance.runner.spreading import batches, spread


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


@pytest.mark.parametrize("workers", [1, 2, 8])
def test_batches_hold_each_case_once_keep_a_file_together_and_end_small(workers):
    cases = cases_of(load_catalog().claims.values())
    made = list(batches(cases, workers))
    names = [(claim.id, case) for batch in made for claim, case in batch]
    assert sorted(names) == sorted((claim.id, case) for claim, case in cases)
    files = [{claim.file.name for claim, _ in batch} for batch in made]
    assert sum(map(len, files)) == len(set().union(*files))
    assert len(made[-1]) < max(map(len, made)) / 4
