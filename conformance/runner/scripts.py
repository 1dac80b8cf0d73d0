"""Have a target write the reproducer of one case of a law over the operators.

The script needs the shapes of the outputs and the expected number, which only a run can give.
"""

from collections.abc import Iterable
from contextlib import suppress

from conformance.catalog import Catalog, Claim
from conformance.catalog.reproducer import with_stand_ins
from conformance.catalog.script_target import retargeted
from conformance.errors import UsageError
from conformance.results import Result, Run
from conformance.results.operators import RAISES
from conformance.results.values import show
from conformance.runner.reproducing import loading_of
from conformance.runner.suite import case_item
from conformance.runner.worker import Reply, Worker


def telling_case(claim: Claim, catalog: Catalog) -> str:
    """A case of the law's worst known fault, or else its first."""
    faults = sorted((f for f in catalog.faults if f.claim == claim.id), key=lambda f: f.rank)
    cases = (
        case
        for fault in faults
        for case, lines in fault.observed.items()
        if case in claim.arguments and RAISES not in lines[0]
    )
    return next(cases, claim.cases[0])


def law_reproducer(worker: Worker, claim: Claim, result: Result, portable: bool = False) -> str:
    return f"# {result.name}\n# {claim.statement}\n{law_script(worker, claim, result, portable)}"


def law_script(worker: Worker, claim: Claim, result: Result, portable: bool = False) -> str:
    """Of the first thing that is wrong in `result`, which `worker` gave."""
    if not result.observations:
        raise UsageError(f"{result.name} cannot be run on {worker.info.title}: {result.reason}")
    shown = min(result.observations, key=lambda each: (each.matches, not each.is_checked))
    expected = show(shown.documented) if shown.is_checked else None
    finding = {"label": shown.label, "expected": expected}
    (reply,) = worker.map("cases:write_reproducer", [case_item(claim, result.case) | finding])
    if not isinstance(reply, Reply):
        raise UsageError(f"no reproducer for {result.name} on {worker.info.title}: {reply.cause}")
    loading = loading_of(worker.target, portable)
    if claim.is_law:
        return retargeted(reply.value, loading)
    return "from __future__ import annotations\n" + retargeted(with_stand_ins(reply.value), loading)


def case_reproducers(
    worker: Worker, catalog: Catalog, results: Iterable[Result]
) -> dict[tuple[str, str], str]:
    """By their keys. The cases of one point go together, since they share its slopes."""
    scripts = {}
    for result in sorted({r.key: r for r in results}.values(), key=lambda each: each.case):
        if (claim := catalog.claims[result.claim]).has_helpers:
            with suppress(UsageError):
                scripts[result.key] = law_reproducer(worker, claim, result, portable=True)
    return scripts


def law_reproducers(worker: Worker, catalog: Catalog, run: Run) -> dict[str, str]:
    """For each law of the run, that of its most telling case. Empty where none could be run."""

    def interest(result: Result) -> tuple[bool, ...]:
        raises = any(each.observed == RAISES for each in result.observations)
        return not result.observations, raises, not result.unexpected, not result.failed

    by_law: dict[str, list[Result]] = {}
    for result in run.results:
        claim = catalog.claims[result.claim]
        if claim.is_scripted_by_case and claim.has_helpers:
            by_law.setdefault(result.claim, []).append(result)
    scripts = dict.fromkeys(by_law, "")
    for id, results in by_law.items():
        with suppress(UsageError):
            scripts[id] = law_reproducer(
                worker, catalog.claims[id], min(results, key=interest), True
            )
    return scripts
