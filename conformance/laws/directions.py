"""The oracle for a call of any size: slopes along a few directions that move all inputs at once."""

from __future__ import annotations

import math
from functools import partial
from operator import lt, mul
from typing import Any, NamedTuple

from conformance.laws.calls import Call, attempt
from conformance.laws.oracles import Declared, Measuring, Oracle, Slopes
from conformance.laws.packed import (
    Packed,
    between,
    count,
    finite_size,
    is_not_finite,
    largest_of,
    length_of,
    mapped,
    mean_size,
    replaced,
    total,
)
from conformance.laws.slopes import IN_FLOAT32, SECOND_OPINION, SINGLE, Estimate, Neighbourhood
from conformance.laws.vectors import Vector, dot

# The usual step, one that fits between 100,000 elements of a spread, and one for a noisy function.
_STEPS = (2.1e-5, 2.3e-7, 1.7e-3)

_SHORT = 1e-4
_NEAR = 8  # Larger inputs move in proportion to their size.


class _Gap(NamedTuple):
    """How far a slope of the weighted outputs is from what the gradient says, along a direction."""

    size: float
    bound: float

    @property
    def is_closed(self) -> bool:
        return abs(self.size) <= self.bound


class Directions(Measuring):
    """A tangent or a higher derivative is the slope along one direction, entry by entry.

    The gradient is the target's own, once it agrees with the slopes along two directions. If it
    does not, bisection finds a wrong element, and only that one is judged. An output that is not
    finite, or has a kink within the step, gets no weight, and what depends on it is not judged.
    """

    def __init__(self, call: Call) -> None:
        super().__init__(call)
        self._steps: tuple[float, ...] = _STEPS
        if self.once("precision", self._precision) == SINGLE:
            self.fineness, self._steps = IN_FLOAT32, IN_FLOAT32.steps
        self._unit = min(1.0, 10 * mean_size(call.x)) or 1.0
        self._values = self._scaled(self.around())

    def has_slopes(self) -> bool:
        """Noise alone is no fault here: a long sum in float32 has no slope that can be measured."""
        return not len(self.call.y) or count(is_not_finite, self.call.y) < len(self.call.y)

    def tangent(self, direction: Vector, again: bool = False) -> Estimate | None:
        return self._entry_by_entry(self._values, direction, again)

    def _slope_of(self, around: Neighbourhood, direction: Vector, again: bool) -> Estimate | None:
        work = partial(self._entry_by_entry, self._scaled(around), direction, again)
        found: Estimate | None = self.once((direction is self.call.u, again), work)
        return found

    def _scaled(self, around: Neighbourhood) -> Neighbourhood:
        typical = mean_size(around.y)
        around.magnitudes = mapped(lambda y: abs(y) + typical, around.y)
        return around

    def _entry_by_entry(self, around: Neighbourhood, along: Vector, again: bool) -> Estimate | None:
        slope, step = self._smoothest(around, along)
        if again:
            slope = self._smooth_part(around.slope(along, step * SECOND_OPINION))
        return self._widened(slope) if 2 * slope.decided >= len(around.y) else None

    def _widened(self, estimate: Estimate) -> Estimate:
        return estimate.widened(self.fineness.negligible * largest_of(estimate.values, 1e-3))

    def _smoothest(self, around: Neighbourhood, direction: Vector) -> tuple[Estimate, float]:
        if direction is self.call.u and around is self._values:  # Every law asks for this one.
            work = partial(self._best_step, around, direction)
            found: tuple[Estimate, float] = self.once("along u", work)
            return found
        return self._best_step(around, direction)

    def _best_step(self, around: Neighbourhood, direction: Vector) -> tuple[Estimate, float]:
        tries = []
        for step in (each * self._unit for each in self._steps):
            tries.append((self._smooth_part(around.slope(direction, step)), step))
            if tries[-1][0].decided == len(around.y):
                break
        return max(tries, key=lambda each: each[0].decided)

    def _smooth_part(self, slope: Estimate) -> Estimate:
        """A jump has a huge slope, so the entries that are sharp by themselves set the scale."""
        sharp = self.fineness.sharp
        sure = mapped(lambda value, bound: replaced(value, bound > sharp * abs(value), 0.0), *slope)
        widest = sharp * (mean_size(sure) or 1e-2)
        rough = mapped(lambda v, b: is_not_finite(b) | (b > widest + sharp * abs(v)), *slope)
        return Estimate(_without(slope.values, rough), _without(slope.bounds, rough, math.inf))

    def gradient(self, again: bool = False) -> Estimate | None:
        """A wrong element has had its second opinion already."""
        found: Estimate | None = self.once("own gradient", self._gradient)
        return found

    def _gradient(self) -> Estimate | None:
        call = self.call
        own = attempt(call.gradient)
        if isinstance(own, Exception) or len(own) != len(call.x):
            return None
        bounds = mapped(lambda x: 0 * finite_size(x), call.x)
        lost = mapped(is_not_finite, call.x)
        is_near = largest_of(call.x) < _NEAR and not total(lost)
        for mix in (call.u, call.v):
            direction = mix if is_near else _without(mapped(mul, mix, self.units()), lost)
            slope, step = self._smoothest(self._values, direction)
            if mix is call.v:
                slope = _without_outliers(slope)
            trial = _Trial(call, self._values, own, direction, slope, step)
            # Rounding in float32 stays far below its bound, so the search sees what the sum hides.
            if not trial.gap.is_closed or (self.fineness is IN_FLOAT32 and mix is call.u):
                wrong = trial.wrong_element(self.fineness.negligible)
                if wrong is not None or not trial.is_nearly_right():
                    return wrong
            if mix is call.u:
                if not trial.is_telling(self.fineness.sharp):
                    return None
                bounds = _without(bounds, trial.unjudged, math.inf)
        return self._widened(Estimate(_without(own, mapped(is_not_finite, own)), bounds))


def _without_outliers(slope: Estimate) -> Estimate:
    """The bounds of a few steep outputs would drown a small error in any other."""
    bounds = slope.bounds
    for _ in range(3):
        widest = 30 * mean_size(bounds)
        is_wider = mapped(partial(lt, widest), bounds)
        if not total(is_wider):
            break
        bounds = _without(bounds, is_wider, math.inf)
    return Estimate(slope.values, bounds)


class _Trial:
    """The gradient against the slopes along one direction, and along parts of it."""

    def __init__(
        self,
        call: Call,
        around: Neighbourhood,
        own: Vector,
        direction: Vector,
        slope: Estimate,
        step: float,
    ) -> None:
        self._around, self._own, self._step = around, own, step
        self._is_double = call.is_double
        self._rough = mapped(is_not_finite, slope.bounds)
        self._weights, self._gradient = _without(call.weights, self._rough), own
        excused = mapped(is_not_finite, call.x)
        if total(self._rough):
            self._gradient = call.gradient(weights=self._weights)
            # A weight of 0 times a slope that is not finite gives NaN, as documented.
            excused = mapped(lambda x, g: x | is_not_finite(g), excused, self._gradient)
        self.unjudged = mapped(
            lambda e, a, b: e | ((a != b) & (a == a)), excused, self._gradient, own
        )
        self._gradient = _without(self._gradient, excused)
        self._direction = _without(direction, excused)
        if total(excused):
            slope = around.slope(self._direction, step)
        self.gap = self._gap_of(slope, self._direction)
        self._terms = length_of(mapped(lambda g, d: finite_size(g * d), self._gradient, direction))
        self._slopes = length_of(mapped(mul, _without(slope.values, self._rough), self._weights))

    def is_telling(self, sharp: float) -> bool:
        flat = 1e-2 * max(1.0, len(self._rough) / 1000) ** 0.5  # Bounds add up over many outputs.
        is_sharp = self.gap.bound <= sharp * max(self._terms, self._slopes, flat)
        return 2 * total(self._rough) <= len(self._rough) and is_sharp

    def is_nearly_right(self) -> bool:
        return abs(self.gap.size) <= self.gap.bound + 1e-5 * self._terms

    def _gap_of(self, slope: Estimate, direction: Vector) -> _Gap:
        """The errors have the signs of the weights, so they add up like the sides of a box."""
        values, bounds = (_without(each, self._rough) for each in slope)
        terms = mapped(lambda g, d: replaced(g * d, d == 0, 0.0), self._gradient, direction)
        bound = 2 * length_of(mapped(mul, bounds, self._weights))
        return _Gap(dot(values, self._weights) - total(terms), bound)

    def _gap_between(self, start: int, end: int, step: float) -> _Gap:
        direction = between(self._direction, start, end)
        samples = self._around.samples(direction, step)
        values, bounds = self._around.slope_through(samples, step)
        still = mapped(
            lambda y, right, left: (y == right) & (y == left), self._around.y, *samples[:2]
        )
        if total(still) + total(self._rough) < len(still):  # Or rounding may have eaten the step.
            bounds = _without(bounds, still)
        return self._gap_of(Estimate(values, bounds), direction)

    def wrong_element(self, negligible: float) -> Estimate | None:
        """The truth about one element that is wrong by two measurements."""
        if not len(self._gradient):
            return None
        broken = mapped(is_not_finite, self._gradient)
        if total(broken):
            self._gradient = _without(self._gradient, broken)
        start, end, size = 0, len(broken), self.gap.size
        while end - start > 1:
            middle = (start + end) // 2
            if total(broken):
                is_in_first = total(broken[start:middle]) > 0
            else:
                first = self._gap_between(start, middle, self._step).size
                is_in_first = abs(first) >= abs(size - first)
                size = first if is_in_first else size - first
            start, end = (start, middle) if is_in_first else (middle, end)
        along, slack = self._direction[start], negligible * largest_of(self._gradient, 1e-3)
        if not along:
            return None
        one, other = (self._gap_between(start, end, self._step * n) for n in (1, SECOND_OPINION))
        right = (0.0 if broken[start] else self._own[start]) + one.size / along
        bound = (one.bound + other.bound) / abs(along) + slack
        if not abs(one.size - other.size) <= bound * abs(along) < math.inf:
            return None
        if self._is_double and abs(along) * self._step > 10 * _SHORT:
            short = self._gap_between(start, end, _SHORT / abs(along))
            if not abs(short.size - one.size) <= short.bound + bound * abs(along):
                return None  # The long steps have jumped over stairs or waves.
        truth = Estimate(
            _only(self._own, start, right, 0.0), _only(self._own, start, bound, math.inf)
        )
        return None if truth.admits(start, self._own[start]) else truth


def _without(values: Vector, where: Any, number: float = 0.0) -> Vector:
    if not isinstance(where, Packed) and not any(where):
        return values
    return mapped(partial(replaced, number=number), values, where)


def _only(like: Vector, place: int, number: float, rest: float) -> Vector:
    return between(
        mapped(lambda each: 0 * finite_size(each) + number, like), place, place + 1, rest
    )


def measured(call: Call) -> Oracle:
    """The slopes that suit the call's size."""
    if "surrogate" in call.subject.traits:
        return Declared(call)
    return Directions(call) if call.is_brief else Slopes(call)
