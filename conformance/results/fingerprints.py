"""Identify one particular failure, so that a different wrong value is never taken for it."""

import re
from collections.abc import Iterable, Sequence

from conformance.results import Observation, Result, Verdict
from conformance.results.values import Tolerance, show

_FLOAT = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?|-?\d+e[-+]?\d+)")
_AS_PRINTED = Tolerance(1e-5, 1e-12, 1e-12)


def by_label(observations: Iterable[Observation]) -> dict[str, Observation]:
    """Keyed by label, with a number on each repetition of one."""
    seen: dict[str, int] = {}
    keyed = {}
    for observation in observations:
        count = seen[observation.label] = seen.get(observation.label, 0) + 1
        keyed[observation.label + (f" #{count}" if count > 1 else "")] = observation
    return keyed


def fingerprint(result: Result) -> tuple[str, ...]:
    """A line for each mismatch, or the cause of an error. It holds no wording of the target's."""
    if result.verdict is Verdict.ERROR:
        return (result.reason.partition(": ")[0],)
    mismatches = tuple(
        f"{label} = {show(observation.observed)}"
        for label, observation in by_label(result.observations).items()
        if not observation.matches
    )
    return (*mismatches, "then a missing feature") if mismatches and result.reason else mismatches


def same_fingerprint(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    return len(ours) == len(theirs) and all(map(_same_line, sorted(ours), sorted(theirs)))


def _same_line(ours: str, theirs: str) -> bool:
    a, b = (_FLOAT.split(" ".join(line.split())) for line in (ours, theirs))
    return a[::2] == b[::2] and all(
        _AS_PRINTED.allows(float(x), float(y)) for x, y in zip(a[1::2], b[1::2], strict=True)
    )
