"""What the targets observed in one case, with those that did the same thing told once."""

from dataclasses import dataclass

from conformance.render.matrix import CaseRow, standing_of
from conformance.results import Observation, Result
from conformance.results.differences import difference
from conformance.results.values import show, show_apart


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
    grouped: dict[Outcome, list[int]] = {}
    for column, result in enumerate(case.results):
        grouped.setdefault(_outcome(result), []).append(column)
    return grouped


def signature(case: CaseRow) -> str:
    """A number for each run, the same where two did alike, with ! where it fails."""
    firsts: list[Result | None] = []
    numbers = []
    for result in case.results:
        alike = (n for n, first in enumerate(firsts) if not _differ(first, result))
        number = next(alike, len(firsts))
        firsts += [result] * (number == len(firsts))
        numbers.append(f"{number}{'!' * bool(result and result.failed)}")
    return ",".join(numbers)


def _differ(a: Result | None, b: Result | None) -> bool:
    """In verdict or in value: two targets may both be refuted, each in its own way."""
    if a is b:
        return False
    if standing_of(a) != standing_of(b):
        return True
    return a is not None and difference(a.key, a, b) is not None


def _outcome(result: Result | None) -> Outcome:
    if result is None:
        return Outcome(standing_of(result))
    notes = {
        "inputs": ", ".join(f"{name}={value}" for name, value in (result.inputs or {}).items()),
        "ended": result.reason,
        "cause": result.cause if result.failed else "",
        "traceback": " > ".join(result.traceback),
        "output": result.output.strip(),
    }
    values = tuple(map(_value, result.observations))
    return Outcome(standing_of(result), values, tuple(pair for pair in notes.items() if pair[1]))


def _value(observation: Observation) -> Value:
    values = (observation.documented, observation.observed)
    if observation.matches:
        # Float noise and the wording of an awaited exception would only set like runs apart.
        return Value(observation.label, show(values[0]), show(values[1]), True, "")
    documented, observed = show_apart(*values)
    if observation.unlike:
        documented += f" like /{observation.unlike}/"
    return Value(observation.label, documented, observed, False, observation.message)
