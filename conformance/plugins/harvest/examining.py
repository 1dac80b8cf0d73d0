"""Check the calls that were kept, and make ordinary results of their verdicts."""

import platform
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from conformance.checking import check
from conformance.checking.judging import STEP
from conformance.checking.outcome import CheckResult, Judgement, brief
from conformance.plugins.harvest.keeping import Kept, Store
from conformance.plugins.harvest.pasting import test_of
from conformance.plugins.harvest.unreached import loaded_subjects
from conformance.results import HARVEST, UNSTATED, Observation, Result, Role, TargetInfo, Verdict


@dataclass(frozen=True)
class Examined:
    subject: str
    case: str
    rank: tuple[bool, bool, int]
    results: tuple[Result, ...]
    """The first is that of the gradient."""
    text: str
    test: str
    is_step: bool


@dataclass(frozen=True)
class Crop:
    """What one process found, as plain data."""

    examined: list[Examined] = field(default_factory=list)
    reached: set[str] = field(default_factory=set)
    loaded: dict[str, str] = field(default_factory=dict)
    """Each Function and operator that was imported, and its file if it has one."""
    passed_over: dict[str, str] = field(default_factory=dict)
    target: TargetInfo | None = None
    lost: int = 0
    """How many workers ended without sending theirs."""


def gathered(store: Store) -> Crop:
    version = str(store.torch.__version__)
    return Crop(
        [_examined(each) for _, each in sorted(store.kept.items())],
        set(store.reached),
        loaded_subjects(store.torch),
        store.passed_over,
        TargetInfo(HARVEST, version, platform.python_version(), "", sys.platform, pytorch=True),
    )


def joined(crops: Sequence[Crop]) -> Crop:
    """Of two calls that are equally small, a failing one is kept."""
    examined = [each for crop in crops for each in crop.examined]
    examined.sort(key=lambda each: (each.rank, not each.test, each.text), reverse=True)
    smallest = {each.case: each for each in examined}
    return Crop(
        [smallest[case] for case in sorted(smallest)],
        {name for crop in crops for name in crop.reached},
        {name: file for crop in crops for name, file in crop.loaded.items()},
        {name: reason for crop in crops for name, reason in crop.passed_over.items()},
        next((crop.target for crop in crops if crop.target), None),
        sum(crop.lost for crop in crops),
    )


def _examined(call: Kept) -> Examined:
    found, case = _checked(call), f"{call.subject}/{call.options}"
    fails = any(each.fails for each in found.judgements.values())
    test = test_of(call, found) if fails else ""
    results, is_step = tuple(_results(call, case, found, test)), STEP in found.judgements.values()
    return Examined(call.subject, case, call.rank, results, str(found), test, is_step)


def _checked(call: Kept) -> CheckResult:
    try:
        found = check(call.fn, call.args, call.kwargs, wrt=call.wrt, raise_exception=False)
    except Exception as error:
        reason = f"the call cannot be repeated outside its test: {brief(error)}"
        return CheckResult(call.subject, {"gradient": Judgement(Verdict.SKIPPED, reason)})
    law, gradient = next(iter(found.judgements.items()))
    if call.is_guessed and gradient.fails and "None" in gradient.reason:
        reason = "no test differentiates it, and its first input gets no gradient"
        return CheckResult(call.subject, {law: Judgement(Verdict.SKIPPED, reason)})
    return found


def _results(call: Kept, case: str, found: CheckResult, test: str) -> Iterator[Result]:
    role = Role(HARVEST, subject=call.subject, variant=call.options)
    for law, each in found.judgements.items():
        result = Result(f"{HARVEST}.{law}", case, each.verdict, reason=each.reason, role=role)
        if each.verdict is Verdict.REFUTED:
            # A test's inputs may be random, so a baseline can rely on the kind of failure alone.
            label, _, seen = each.symptom.partition(": ")
            wrong = Observation(label, seen, "what the law says", False, message=each.reason)
            result = replace(
                result, observations=(wrong,), reason="", output=str(found), reproducer=test
            )
        elif each.verdict is Verdict.SKIPPED:
            result = replace(result, observations=(Observation(law, "undecided", UNSTATED, True),))
        yield result
