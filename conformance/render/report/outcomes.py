"""What the targets observed in one case, with those that did the same thing told once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from conformance.render.matrix import CaseRow, standing_of
from conformance.results import Observation, Result, Verdict
from conformance.results.differences import difference
from conformance.results.values import show, show_apart

Item = TypeVar("Item")
_UNTRIED = "-"


@dataclass(frozen=True)
class Value:
    label: str
    documented: str
    observed: str
    matches: bool
    message: str


@dataclass(frozen=True)
class Outcome:
    standing: str
    values: tuple[Value, ...] = ()
    notes: tuple[tuple[str, str], ...] = ()


def outcomes(case: CaseRow) -> dict[Outcome, list[int]]:
    """Each distinct outcome, with the columns of the runs that had it."""
    tensors: dict[str, set[tuple[str, ...]]] = {}
    for each in (o for result in case.results if result for o in result.observations if o.tensors):
        tensors.setdefault(each.label, set()).add(each.tensors)
    unalike = {label for label, own in tensors.items() if len(own) > 1}
    grouped: dict[Outcome, list[int]] = {}
    for column, result in enumerate(case.results):
        if result:
            grouped.setdefault(_outcome(result, unalike), []).append(column)
    return grouped


def signature(case: CaseRow) -> str:
    """Runs differ here exactly where `diff` says so: one that never tried differs from none."""
    tried = [
        each if each and (each.verdict is not Verdict.SKIPPED or each.only_observes) else None
        for each in case.results
    ]
    return signature_of(tried, _differ, lambda result: result.failed)


def signature_of(
    items: Sequence[Item | None],
    differ: Callable[[Item, Item], bool],
    fails: Callable[[Item], bool],
) -> str:
    """A number for each run, the same where two did alike, with ! where it fails."""
    firsts: list[Item] = []
    marks = []
    for item in items:
        if item is None:
            marks.append(_UNTRIED)
            continue
        number = next((n for n, first in enumerate(firsts) if not differ(first, item)), len(firsts))
        firsts += [item] * (number == len(firsts))
        marks.append(f"{number}{'!' * fails(item)}")
    return ",".join(marks)


def differs(signature: str) -> bool:
    return len(set(signature.replace("!", "").split(",")) - {_UNTRIED}) > 1


def _differ(a: Result, b: Result) -> bool:
    found = None if a is b else difference(a.key, a, b)
    return bool(found and found.counts)


def _outcome(result: Result, unalike: set[str]) -> Outcome:
    """`unalike` holds the labels whose tensors have another dtype or shape in some run."""
    notes = {
        "inputs": ", ".join(f"{name}={value}" for name, value in (result.inputs or {}).items()),
        "ended": result.reason,
        "cause": result.cause if result.failed else "",
        "shrunk to": result.smallest,
        "resembles a known fault, which does not excuse it": result.resembles,
        "traceback": " > ".join(result.traceback),
        "output": result.output.strip(),
    }
    values = tuple(_value(each, each.label in unalike) for each in result.observations)
    return Outcome(standing_of(result), values, tuple(pair for pair in notes.items() if pair[1]))


def _value(observation: Observation, with_tensors: bool) -> Value:
    values = (observation.documented, observation.observed)
    tensors = f" as {', '.join(observation.tensors)}" * (with_tensors and bool(observation.tensors))
    if observation.matches:
        # Float noise and the wording of an awaited exception would only set like runs apart.
        return Value(observation.label, show(values[0]), show(values[1]) + tensors, True, "")
    documented, observed = show_apart(*values)
    if observation.unlike:
        documented += f" like /{observation.unlike}/"
    return Value(observation.label, documented, observed + tensors, False, observation.message)
