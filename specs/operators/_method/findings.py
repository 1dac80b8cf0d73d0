"""Put what the target gave beside what is true, in a form that rounding does not disturb."""

from __future__ import annotations

import math
from typing import Any, Callable, NamedTuple, Sequence

from .calls import Slot, Vector, attempt, shaped
from .slopes import Estimate

RAISES = "an exception"

_NOISE = 1e-9  # Relative to the largest entry: what two routes to one number may differ by.


class Finding(NamedTuple):
    label: str
    observed: Any
    documented: Any = None
    """None where nothing is decided."""
    bound: float = 0.0


def rounded(value: float, bound: float = 0.0) -> float:
    return 0.0 if abs(value) <= bound else float(f"{value:.7g}")


def noise_of(values: Sequence[float]) -> float:
    return _NOISE * max([1e-3, *(abs(each) for each in values if math.isfinite(each))])


def tidy(values: Sequence[float]) -> Vector:
    noise = noise_of(values)
    return [rounded(each, noise) for each in values]


def readable(values: Vector, slots: Sequence[Slot] | None) -> Any:
    if slots is None or len(values) != sum(slot.size for slot in slots):
        return values
    pieces = shaped(values, slots)
    return pieces[0] if len(pieces) == 1 else pieces


def raised(label: str, error: Exception, documented: Any = None) -> Finding:
    print(error)  # A result keeps what was printed, and its fingerprint leaves that out.
    return Finding(label, RAISES, documented)


def undecided(label: str, found: Vector | Exception, slots: Sequence[Slot] | None) -> Finding:
    if isinstance(found, Exception):
        return raised(label, found)
    return Finding(label, readable(tidy(found), slots))


def beside(label: str, found: Vector, truth: Estimate, slots: Sequence[Slot] | None) -> Finding:
    """An entry within the bound of its estimate is its own documented value."""
    observed, documented = found, list(map(rounded, truth.values, truth.bounds))
    if len(found) == len(documented):
        observed = list(map(rounded, found, truth.bounds))
        for index, value in enumerate(found):
            if truth.admits(index, value):
                documented[index] = observed[index]
    bound = max(truth.bounds, default=0.0)
    return Finding(label, readable(observed, slots), readable(documented, slots), bound)


def against_slopes(
    label: str,
    work: Callable[[], Vector],
    measure: Callable[[bool], Estimate | None],
    slots: Sequence[Slot] | None,
) -> Finding:
    """`measure(True)` gives the second opinion, without which nothing is refuted."""
    found, truth = attempt(work), measure(False)
    if truth is not None and (isinstance(found, Exception) or not truth.admits_all(found)):
        again = measure(True)
        if again is None or not again.agrees_with(truth):
            truth = None
        else:
            truth = Estimate(truth.values, list(map(max, truth.bounds, again.bounds)))
    if truth is None:
        return undecided(label, found, slots)
    if isinstance(found, Exception):
        expected = list(map(rounded, truth.values, truth.bounds))
        return raised(label, found, readable(expected, slots))
    return beside(label, found, truth, slots)


def same(found: Sequence[float], plain: Sequence[float]) -> bool:
    noise = noise_of(plain)
    return len(found) == len(plain) and all(
        a == b or math.isclose(a, b, rel_tol=1e-6, abs_tol=noise) or (a != a and b != b)
        for a, b in zip(found, plain)
    )


def against_plain(
    label: str, found: Vector | Exception, plain: Vector, slots: Sequence[Slot] | None
) -> Finding:
    """For a second way to a number that the target has already given."""
    documented = readable(tidy(plain), slots)
    if isinstance(found, Exception):
        return raised(label, found, documented)
    observed = documented if same(found, plain) else readable(tidy(found), slots)
    return Finding(label, observed, documented, 1e4 * noise_of([1e-2, *plain]))


def those_supported(*checks: Callable[[], Finding]) -> list[Finding]:
    """The findings of the checks that the target has the features for, if it has them for any."""
    findings, lacks = [], []
    for check in checks:
        try:
            findings.append(check())
        except NotImplementedError as lack:
            lacks.append(lack)
    if lacks and not findings:
        raise lacks[0]
    return findings
