"""Run cases on workers, side by side."""

import importlib.metadata
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import Any, TypeVar, cast

from conformance import __version__
from conformance.cache import cache_folder, remembered
from conformance.catalog import Case, Catalog, Claim
from conformance.catalog.claims import GENERATED
from conformance.results import Observation, Result, Run, Verdict
from conformance.runner.judge import is_declared_lack, judge, not_run
from conformance.runner.process import Patience
from conformance.runner.spreading import Cores, all_at_once, batches, spread, workers_for
from conformance.runner.worker import DEFAULT_TIMEOUT, Loss, Lost, Reply, Worker

SEED = 0
_IDLE_SECONDS, _BUSY_SECONDS = 1.0, 1.5
_BATCHED_WEIGHT = 10  # As many usual cases, so that two batches are worth two workers.
_JOB = "cases:run_case"

Answer = TypeVar("Answer")


def side_by_side(task: Callable[[Worker], Answer], workers: Sequence[Worker]) -> list[Answer]:
    pool = ThreadPoolExecutor(max(len(workers), 1))
    try:
        futures = [pool.submit(task, worker) for worker in workers]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False)  # After a failure or Ctrl-C, closing the workers ends the rest.


def prepare_laws(claims: Iterable[Claim]) -> None:
    """Generate their inputs in the background, while the targets are still importing."""
    kinds = [claim.given for claim in claims if claim.given]

    if kinds:
        threading.Thread(target=lambda: list(map(_inputs_for, kinds))).start()


def _inputs_for(given: Mapping[str, str]) -> list[dict[str, Any]]:
    def generate() -> list[dict[str, Any]]:
        from conformance.runner import properties  # Importing Hypothesis takes a while.

        return properties.examples(given, SEED)

    return remembered(f"inputs {given} {_hypothesis_version()}", list[dict[str, Any]], generate)


@cache
def _hypothesis_version() -> str:
    return importlib.metadata.version("hypothesis")


def run_cases(
    worker: Worker,
    catalog: Catalog,
    cases: Sequence[Case],
    timeout: float = DEFAULT_TIMEOUT,
    advance: Callable[[], None] = lambda: None,
    cores: Cores | None = None,
    first: Callable[[], None] = lambda: None,
) -> Run:
    """`first` has `worker` to itself before any case does, while its twins begin."""
    cores = cores or Cores(targets=1)
    results = {}
    # Each case that is set aside gets a further worker, which a limit rules out.
    set_aside: list[Case] | None = [] if len(cases) > 1 and worker.jobs is None else None

    def run(own: Worker, some: Sequence[Case], slow: list[Case] | None = set_aside) -> None:
        for result in _Session(own, catalog, timeout, slow).results(some):
            results[result.key] = result
            advance()

    def is_shared(case: Case) -> bool:
        """A user's claims may share files. A known crash comes early, when little is loaded."""
        return not case[0].is_own and (case[0].id, case[1]) not in catalog.faults.crashes

    shared = [case for case in cases if is_shared(case)]
    others = [case for case in cases if not is_shared(case)]

    def begin() -> None:
        first()
        run(worker, others)

    weight = sum(_BATCHED_WEIGHT if claim.role(case).batch else 1 for claim, case in shared)
    count = workers_for(weight, cores.targets, worker.spares)
    count = min(count, worker.jobs or count)
    spread(worker, count, begin, batches(shared, count), run, cores.free)
    cores.free.release()
    all_at_once(worker, set_aside or [], lambda own, case: run(own, [case], None))
    ordered = tuple(results[claim.id, case] for claim, case in cases)
    claims = dict.fromkeys(claim for claim, _ in cases)
    folders = {claim.id: folder for claim in claims if (folder := catalog.own_folder(claim))}
    return Run(worker.info, ordered, __version__, SEED, (), worker.target.typed, folders)


@dataclass(frozen=True)
class _Session:
    worker: Worker
    catalog: Catalog
    timeout: float
    set_aside: list[Case] | None
    """Where to put the cases that seem to hang, so that they hold up no others."""

    def results(self, cases: Sequence[Case]) -> Iterator[Result]:
        fixed, generated = [], []
        for claim, case in cases:
            if claim.needs not in (None, self.worker.info.device):
                yield not_run(claim, case, Verdict.SKIPPED, f"needs the {claim.needs} device")
            elif claim.given and case == GENERATED:
                generated.append(claim)
            else:
                fixed.append((claim, case))
        wording = self.worker.checks_wording
        for (timeout, patience), group in groupby(sorted(fixed, key=self._limits), self._limits):
            alike = list(group)
            items, suspects = _items(alike), []
            outcomes = self.worker.map(_JOB, items, timeout, patience)
            for (claim, case), item, outcome in zip(alike, items, outcomes, strict=True):
                if isinstance(outcome, Lost) and outcome.kind is Loss.STALLED:
                    cast(list[Case], self.set_aside).append((claim, case))
                elif isinstance(outcome, Lost) and item.get("following"):
                    suspects.append((claim, case))  # Any case of its batch may be to blame.
                else:
                    yield self._result(claim, case, outcome, wording)
            for suspect in suspects:
                yield from self.results([suspect])
        yield from map(self._property, generated)

    def _limits(self, case: Case) -> tuple[float, Patience]:
        """A user's claim may well compute for seconds, and so may a compiler; ours do not."""
        role = case[0].role(case[1])
        timeout = self.timeout * role.time
        if self.set_aside is None or role.is_heavy or timeout <= 2 * _IDLE_SECONDS:
            return timeout, Patience()
        busy = _BUSY_SECONDS if case[0].file.is_shipped else math.inf
        return timeout, Patience(_IDLE_SECONDS, busy)

    def _result(self, claim: Claim, case: str, outcome: Reply | Lost, wording: bool) -> Result:
        result = judge(claim, case, outcome, wording)
        if self.worker.target.kind == "reference":
            left_out = result.verdict is Verdict.UNSUPPORTED and is_declared_lack(outcome)
            return replace(result, left_out=True) if left_out else result
        faults = self.catalog.faults
        fault = faults.explaining(result, self.worker.info.pytorch) if result.failed else None
        return replace(result, known=True, cause=fault.cause) if fault else result

    def _tries(self, claim: Claim, inputs: Sequence[dict[str, Any]]) -> Iterator[Result]:
        wording = self.worker.checks_wording
        items = [case_item(claim, GENERATED) | {"inputs": each} for each in inputs]
        for each, outcome in zip(inputs, self.worker.map(_JOB, items, self.timeout), strict=True):
            yield replace(self._result(claim, GENERATED, outcome, wording), inputs=each)

    def _property(self, claim: Claim) -> Result:
        tried = []
        for result in self._tries(claim, _inputs_for(claim.given)):
            tried.append(result)
            if result.verdict is Verdict.ERROR:  # More tries could cost a time-out each.
                break
        by_verdict = {result.verdict: result for result in reversed(tried)}
        if Verdict.REFUTED in by_verdict:
            from conformance.runner import properties

            smallest = properties.shrink(claim.given, SEED, lambda each: self._refutes(claim, each))
            shrunk = self._tries(claim, [smallest] if smallest else [])
            refuted = (result for result in shrunk if result.verdict is Verdict.REFUTED)
            return next(refuted, by_verdict[Verdict.REFUTED])
        # The label is from before these were called properties. Stored results compare by it.
        summary = Observation("generated inputs that break the law", 0, 0, matches=True)
        holds = replace(
            by_verdict.get(Verdict.HOLDS, tried[0]), observations=(summary,), inputs=None
        )
        undecided = by_verdict.get(Verdict.ERROR) or by_verdict.get(Verdict.UNSUPPORTED)
        return undecided or (holds if Verdict.HOLDS in by_verdict else tried[0])

    def _refutes(self, claim: Claim, inputs: dict[str, Any]) -> bool:
        return next(self._tries(claim, [inputs])).verdict is Verdict.REFUTED


def _items(cases: Sequence[Case]) -> list[dict[str, Any]]:
    items = [case_item(*each) for each in cases]
    for place, (claim, case) in enumerate(cases):
        if batch := claim.role(case).batch:
            later = cases[place + 1 : place + 2 * batch]  # `batches` may add a few.
            items[place]["following"] = [name for other, name in later if other is claim]
    return items


def case_item(claim: Claim, case: str) -> dict[str, Any]:
    folder = cache_folder() if claim.file.is_shipped else None
    cache = str(folder.absolute()) if folder else None
    return {"file": str(claim.file.path), "claim": claim.id, "case": case, "cache": cache}
