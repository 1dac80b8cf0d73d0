"""Put what the target gave beside what is right, in a form that rounding does not disturb."""

from __future__ import annotations

import math
from typing import Any, Callable, Iterable, Iterator, NamedTuple, Sequence

from conformance.laws.calls import attempt
from conformance.laws.script import Recipe
from conformance.laws.slopes import Estimate
from conformance.laws.variants import Variant
from conformance.laws.vectors import Slot, Vector, located, shaped

RAISES = "an exception"

_NOISE = 1e-9  # Relative to the largest entry: what two routes to one number may differ by.

Measure = Callable[[bool], "Estimate | None"]  # With True, it gives a second opinion.


class Miss(NamedTuple):
    """One wrong number."""

    tensor: str
    """The name of the input or output that it belongs to, or "" for a lone number."""
    element: tuple[int, ...]
    is_imaginary: bool
    observed: float
    right: float
    bound: float


class Finding(NamedTuple):
    question: Question
    observed: Any
    right: Any = None
    """None where nothing is decided."""
    bound: float = 0.0
    """How far from the truth any right entry may lie."""
    misses: tuple[Miss, ...] = ()
    error: Exception | None = None

    @property
    def label(self) -> str:
        return self.question.label

    @property
    def is_refuted(self) -> bool:
        """An entry that is near enough has been made its own right value."""
        return self.right is not None and [self.observed] != [self.right]


class Question(NamedTuple):
    """One thing that a law asks of a call. Its methods give the answer."""

    label: str
    recipe: Recipe
    """How a script asks it again."""
    slots: Sequence[Slot] | None = None
    """The tensors that the answer's numbers belong to."""
    variant: Variant | None = None
    """Where the law asks in another variant than the examination's."""

    def compared(self, observed: Any, right: Any) -> Finding:
        return Finding(self, observed, right)

    def raised(self, error: Exception, right: Any = None) -> Finding:
        return Finding(self, RAISES, right, error=error)

    def undecided(self, found: Vector | Exception) -> Finding:
        if isinstance(found, Exception):
            return self.raised(found)
        return Finding(self, self._readable(tidy(found)))

    def against_oracle(self, work: Callable[[], Vector], measure: Measure) -> Finding:
        """Nothing is refuted without a second opinion."""
        found, truth = attempt(work), measure(False)
        if truth is not None and (isinstance(found, Exception) or not truth.admits_all(found)):
            truth = _confirmed(truth, measure(True))
        if truth is None:
            return self.undecided(found)
        right = list(map(rounded, truth.values, truth.bounds))
        if isinstance(found, Exception):
            return self.raised(found, self._readable(right))
        observed = found
        if len(found) == len(right):
            observed = list(map(rounded, found, truth.bounds))
            right = [(observed if truth.admits(n, x) else right)[n] for n, x in enumerate(found)]
        return self.beside(observed, right, truth.bounds)

    def against_plain(self, found: Vector | Exception, plain: Vector) -> Finding:
        """For a second way to a number that the target has already given."""
        right = tidy(plain)
        if isinstance(found, Exception):
            return self.raised(found, self._readable(right))
        observed = right if same(found, plain) else tidy(found)
        return self.beside(observed, right, [1e-5 * largest_of(plain, 1e-2)] * len(plain))

    def beside(self, observed: Vector, right: Vector, bounds: Vector) -> Finding:
        seen = self._readable(observed)
        due = seen if observed == right else self._readable(right)
        misses = tuple(misses_in(observed, right, bounds, self.slots))
        return Finding(self, seen, due, max(bounds, default=0.0), misses)

    def _readable(self, values: Vector) -> Any:
        if self.slots is None or len(values) != sum(slot.size for slot in self.slots):
            return values
        pieces = shaped(values, self.slots)
        return pieces[0] if len(pieces) == 1 else pieces


def _confirmed(first: Estimate, second: Estimate | None) -> Estimate | None:
    if second is None or not second.agrees_with(first):
        return None
    return Estimate(first.values, list(map(max, first.bounds, second.bounds)))


def misses_in(
    observed: Vector, right: Vector, bounds: Iterable[float], slots: Sequence[Slot] | None
) -> Iterator[Miss]:
    if len(observed) == len(right) and observed != right:
        for place, (seen, due, bound) in enumerate(zip(observed, right, bounds)):
            if not (abs(seen - due) <= bound or seen == due or (seen != seen and due != due)):
                yield Miss(*located(place, slots or ()), seen, due, bound)


def rounded(value: float, bound: float = 0.0) -> float:
    return 0.0 if abs(value) <= bound else float(f"{value:.7g}")


def largest_of(values: Sequence[float], at_least: float) -> float:
    return max([at_least, *(abs(each) for each in values if math.isfinite(each))])


def tidy(values: Sequence[float]) -> Vector:
    noise = _NOISE * largest_of(values, 1e-3)
    return [rounded(each, noise) for each in values]


def same(found: Sequence[float], plain: Sequence[float]) -> bool:
    noise = _NOISE * largest_of(plain, 1e-3)
    return len(found) == len(plain) and all(
        a == b or math.isclose(a, b, rel_tol=1e-6, abs_tol=noise) or (a != a and b != b)
        for a, b in zip(found, plain)
    )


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
