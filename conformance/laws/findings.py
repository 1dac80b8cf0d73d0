"""Put what the target gave beside what is right, in a form that rounding does not disturb."""

from __future__ import annotations

import math
from typing import Any, Callable, Iterable, Iterator, NamedTuple, Sequence

from conformance.laws.calls import NOISE, Call, absence_in, attempt
from conformance.laws.oracles import Oracle
from conformance.laws.packed import (
    Packed,
    is_not_finite,
    largest_of,
    mapped,
    place_of_largest,
    replaced,
    total,
)
from conformance.laws.script import Recipe
from conformance.laws.slopes import Estimate
from conformance.laws.variants import Variant
from conformance.laws.vectors import Slot, Vector, located, shaped

RAISES = "an exception"
UNDECIDED = "undecided"
RIGHT = "the derivative"  # All that a brief finding records where it holds.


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

    def __str__(self) -> str:
        place = f"{self.tensor}{list(self.element) or ''}{'.imag' * self.is_imaginary}"
        numbers = f"{self.observed:.7g}, where {self.right:.7g} is right within {self.bound:.1g}"
        return f"For {place} it is {numbers}" if place else f"It is {numbers}"


class Finding(NamedTuple):
    question: Question
    observed: Any
    right: Any = None
    """None where nothing is decided."""
    bound: float = 0.0
    """How far from the truth any right entry may lie."""
    misses: tuple[Miss, ...] = ()
    error: Exception | None = None
    remark: str = ""
    """For the reader alone, so it may hold digits that differ between processors."""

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
    is_brief: bool = False
    """Whether the answer holds no numbers. That about a packed vector never does."""
    oracle: Oracle | None = None
    """Where the law asks of another call than the examination's."""
    worst: Miss | None = None
    """What a script should show of a brief answer."""

    def compared(self, observed: Any, right: Any) -> Finding:
        return Finding(self, observed, right)

    def raised(self, error: Exception, right: Any = None) -> Finding:
        return Finding(self, RAISES, right, error=error)

    def undecided(self, found: Vector | Exception) -> Finding:
        if isinstance(found, Exception):
            return self.raised(found)
        if self._is_brief(found):
            return Finding(self, UNDECIDED)
        return Finding(self, self._readable(tidy(found)))

    def against_oracle(self, work: Callable[[], Vector], measure: Measure) -> Finding:
        """Nothing is refuted without a second opinion."""
        found, truth = attempt(work), measure(False)
        if truth is not None and (isinstance(found, Exception) or not truth.admits_all(found)):
            truth = _confirmed(truth, measure(True))
        if truth is None or (len(truth.values) and not truth.decided):
            return self.undecided(found)
        if self._is_brief(truth.values):
            return self._briefly(found, truth)
        right = list(map(rounded, truth.values, truth.bounds))
        if isinstance(found, Exception):
            return self.raised(found, self._readable(right))
        observed = found
        if len(found) == len(right):
            observed = list(map(rounded, found, truth.bounds))
            right = [(observed if truth.admits(n, x) else right)[n] for n, x in enumerate(found)]
        return self._with_absence(self.beside(observed, right, truth.bounds), found)

    def against_plain(self, found: Vector | Exception, plain: Vector, call: Call) -> Finding:
        """For a second way to a number that the target has already given."""
        if self._is_brief(plain):
            noise = call.noise(plain)
            bounds = mapped(lambda n: replaced(0 * n + noise, is_not_finite(n), math.inf), plain)
            return self._briefly(found, Estimate(plain, bounds))
        right = tidy(plain)
        if isinstance(found, Exception):
            return self.raised(found, self._readable(right))
        observed = right if call.same(found, plain) else tidy(found)
        bound = max(call.noise(plain), 1e-5 * largest_of(plain, 1e-2))
        return self.beside(observed, right, [bound] * len(plain))

    def _is_brief(self, values: Vector) -> bool:
        return self.is_brief or isinstance(values, Packed)

    def _briefly(self, found: Vector | Exception, truth: Estimate) -> Finding:
        if isinstance(found, Exception):
            return self.raised(found, RIGHT)
        if len(found) != len(truth.values):
            return self.compared("another number of elements", RIGHT)
        admitted = truth.admitted(found)
        wrong = len(found) - int(total(admitted))
        if not wrong:
            return self.compared(RIGHT, RIGHT)
        place = place_of_largest(mapped(_wrongness, found, truth.values, admitted))
        numbers = found[place], truth.values[place], truth.bounds[place]
        miss = Miss(*located(place, self.slots or ()), *numbers)
        words = _in_words(miss, absence_in(found).gradients)
        seen = f"{words} for {miss.tensor}" if miss.tensor else words
        remark = f"{miss}. Of {truth.decided:,} entries judged, {wrong:,} wrong."
        finding = Finding(self._replace(worst=miss), seen, RIGHT, misses=(miss,), remark=remark)
        return self._with_absence(finding, found)

    def _with_absence(self, finding: Finding, found: Vector) -> Finding:
        """None is as good as zeros where those are right, and is otherwise shown as what it is."""
        absent, detached = absence_in(found)
        if not finding.is_refuted:
            return finding
        notes = [
            finding.remark,
            *(f"{name.capitalize()} does not require grad." for name in detached),
        ]
        finding = finding._replace(remark=" ".join(filter(None, notes)))
        lost = {miss.tensor for miss in finding.misses}.intersection(absent)
        if not lost or not self.slots or self._is_brief(found):
            return finding
        if len(self.slots) == 1:
            return finding._replace(observed=None)
        pairs = zip(self.slots, finding.observed)
        return finding._replace(observed=[None if s.name in lost else each for s, each in pairs])

    def beside(self, observed: Vector, right: Vector, bounds: Vector) -> Finding:
        seen = self._readable(observed)
        due = seen if observed == right else self._readable(right)
        misses = tuple(misses_in(observed, right, bounds, self.slots))
        return Finding(self, seen, due, largest_of(bounds), misses)

    def _readable(self, values: Vector) -> Any:
        if self.slots is None or len(values) != sum(slot.size for slot in self.slots):
            return values
        pieces = shaped(values, self.slots)
        return pieces[0] if len(pieces) == 1 else pieces


def _confirmed(first: Estimate, second: Estimate | None) -> Estimate | None:
    if second is None or not second.agrees_with(first):
        return None
    return Estimate(first.values, mapped(_wider, first.bounds, second.bounds))


def _wider(first: Any, second: Any) -> Any:
    return replaced(first, first < second, 0.0) + replaced(second, first >= second, 0.0)


def _wrongness(found: Any, right: Any, is_admitted: Any) -> Any:
    gap = abs(found - right)
    return replaced(replaced(gap, is_not_finite(gap), math.inf), is_admitted, 0.0)


def _in_words(miss: Miss, absent: Sequence[str]) -> str:
    if miss.tensor in absent:
        return "None"
    if not math.isfinite(miss.observed):
        return "no finite number"
    return "another number" if miss.observed else "zero"


def misses_in(
    observed: Vector, right: Vector, bounds: Iterable[float], slots: Sequence[Slot] | None
) -> Iterator[Miss]:
    if len(observed) == len(right) and observed != right:
        for place, (seen, due, bound) in enumerate(zip(observed, right, bounds)):
            if not (abs(seen - due) <= bound or seen == due or (seen != seen and due != due)):
                yield Miss(*located(place, slots or ()), seen, due, bound)


def rounded(value: float, bound: float = 0.0) -> float:
    return 0.0 if abs(value) <= bound else float(f"{value:.7g}")


def tidy(values: Sequence[float]) -> list[float]:
    noise = NOISE * largest_of(values, 1e-3)
    return [rounded(each, noise) for each in values]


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
