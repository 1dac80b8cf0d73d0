"""What the targets observed in one case, with those that did the same thing told once."""

from collections.abc import Sequence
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


def outcomes(case: CaseRow, titles: Sequence[str]) -> dict[Outcome, list[str]]:
    """Each distinct outcome, with the titles of the runs that had it."""
    grouped: dict[Outcome, list[str]] = {}
    for title, result in zip(titles, case.results, strict=True):
        grouped.setdefault(_outcome(result), []).append(title)
    return grouped


def differs(case: CaseRow) -> bool:
    """In verdict or in value: two targets may both be refuted, each in its own way."""
    first, *others = case.results
    if first is None or any(standing_of(each) != standing_of(first) for each in others):
        return True
    return any(difference(first.key, first, each) for each in others)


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
