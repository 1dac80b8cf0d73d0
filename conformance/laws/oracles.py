"""Where the right derivatives come from."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import partial
from operator import and_
from typing import Any, Callable, Iterator, NamedTuple

from conformance.laws.calls import Call, attempt
from conformance.laws.cones import Cone
from conformance.laws.packed import Packed, count, is_finite, is_not_finite, mapped, replaced, total
from conformance.laws.slopes import (
    DOUBLE,
    IN_FLOAT32,
    IN_FLOAT64,
    SECOND_OPINION,
    SINGLE,
    STEPS,
    Estimate,
    Fineness,
    Neighbourhood,
    combination,
)
from conformance.laws.subjects import OPEN
from conformance.laws.vectors import Vector, axis, dot, pattern

_TINY = 1e-4
_STEP_FOR_SINGLE = 0.05  # Enough to decide a cast, or another function that hardly curves.
_FINEST_STEP = 1.7e-9  # For a derivative with a kink very near, or a curvature like a root's.
_UNDERFLOW = 1e-290


class Jacobian(NamedTuple):
    columns: list[Estimate]
    """The slopes of all outputs along each input, per unit of that input."""
    units: Vector
    step: float


class Oracle(ABC):
    """The derivatives of one call, each with a bound, or None where it cannot tell.

    With `again` it gives a second opinion, without which nothing is refuted.
    """

    def __init__(self, call: Call) -> None:
        self.call = call
        self.fineness = IN_FLOAT64 if call.is_double else IN_FLOAT32
        self._known: dict[object, Any] = {}

    @abstractmethod
    def gradient(self, again: bool = False) -> Estimate | None:
        """Of the outputs, weighted by `call.weights`."""

    @abstractmethod
    def tangent(self, direction: Vector, again: bool = False) -> Estimate | None:
        """How the outputs change along the direction."""

    @abstractmethod
    def second(self, again: bool = False) -> Estimate | None:
        """How the gradient changes along `call.u`."""

    @abstractmethod
    def third(self, again: bool = False) -> Estimate | None:
        """How the second derivative along `call.u` changes along `call.v`."""

    def has_slopes(self) -> bool:
        return self.gradient() is not None

    def confirms_gradient(self) -> bool:
        """That of the plain backward pass."""
        truth, found = self.gradient(), self.once("plain", partial(attempt, self.call.gradient))
        return truth is not None and not isinstance(found, Exception) and truth.admits_all(found)

    def columns(self) -> list[Estimate]:
        """What each input element does to the outputs, if the oracle knows that much."""
        return []

    def units(self) -> Vector:
        """For each input element, the length beside which a step is small."""
        return mapped(lambda x: replaced(abs(x), abs(x) < 1, 1.0), self.call.x)

    def cone(self, again: bool = False) -> Cone:
        step = STEPS[0] * (SECOND_OPINION if again else 1.0)
        cone: Cone = self.once(("cone", again), lambda: Cone(self.around(), step))
        return cone

    def once(self, key: object, work: Callable[[], Any]) -> Any:
        if key not in self._known:
            self._known[key] = work()
        return self._known[key]

    def around(self) -> Neighbourhood:
        call = self.call
        return Neighbourhood(call.values, call.x, call.y, self.once("precision", self._precision))

    def _precision(self) -> float:
        """By the values and not the dtype, since a target may compute float64 in float32."""
        call = self.call
        if not call.is_double:
            return SINGLE
        moved = Neighbourhood(call.values, call.x, call.y).at(call.u, math.pi * STEPS[0])
        changed = mapped(lambda new, old: (new != old) & is_finite(new - old), moved, call.y)
        if isinstance(moved, Packed):
            if 100 * total(changed) < len(moved):  # A few of very many have crossed a jump.
                return DOUBLE
            is_long = mapped(lambda each: each.float().double() != each, moved)
        else:
            is_long = [not (math.frexp(each)[0] * 2**24).is_integer() for each in moved]
        return SINGLE if total(changed) and not count(and_, changed, is_long) else DOUBLE


class Declared(Oracle):
    """For a surrogate: the gradient is what the plain pass gives, as long as that is finite."""

    ANY_FINITE = 1e30
    """The bound of an entry that ought to be finite, and of which no more is known."""

    def has_slopes(self) -> bool:
        return True

    def gradient(self, again: bool = False) -> Estimate | None:
        call, own = self.call, self.once("plain", partial(attempt, self.call.gradient))
        if isinstance(own, Exception):
            return None
        is_open = count(is_not_finite, call.x) or count(is_not_finite, call.y)
        noise, widest = call.noise(own), math.inf if is_open else self.ANY_FINITE
        return Estimate(
            mapped(lambda each: replaced(each, is_not_finite(each), 0.0), own),
            mapped(lambda each: replaced(0 * each + noise, is_not_finite(each), widest), own),
        )

    def tangent(self, direction: Vector, again: bool = False) -> None:
        return None

    def second(self, again: bool = False) -> None:
        return None

    def third(self, again: bool = False) -> None:
        return None


class Measuring(Oracle):
    """The first derivative comes from forward values alone. Each higher one is the slope of the
    target's own derivative of the order below, once that has been found right at the point."""

    @abstractmethod
    def _slope_of(self, around: Neighbourhood, direction: Vector, again: bool) -> Estimate | None:
        """Of a derivative."""

    def second(self, again: bool = False) -> Estimate | None:
        call = self.call
        below = self.once("gradient", lambda: attempt(partial(call.gradient, create_graph=True)))
        return self._next_order(call.gradient, below, self.gradient(), call.u, again)

    def third(self, again: bool = False) -> Estimate | None:
        call = self.call
        below = self.once("second", lambda: attempt(partial(call.repeated, 3, upto=2)))
        return self._next_order(partial(call.repeated, 2), below, self.second(), call.v, again)

    def _next_order(
        self,
        function: Callable[[Vector], Vector],
        below: Vector | Exception,
        truth_below: Estimate | None,
        direction: Vector,
        again: bool,
    ) -> Estimate | None:
        if truth_below is None or isinstance(below, Exception) or not truth_below.admits_all(below):
            return None
        precision = DOUBLE if self.call.is_double else SINGLE
        around = Neighbourhood(function, self.call.x, below, precision)
        return self._slope_of(around, direction, again)


class Slopes(Measuring):
    """Slopes along every input element, at four calls each."""

    def columns(self) -> list[Estimate]:
        jacobian = self._jacobian()
        return jacobian.columns if jacobian else []

    def units(self) -> Vector:
        jacobian = self._jacobian()
        return jacobian.units if jacobian else super().units()

    def _jacobian(self, again: bool = False) -> Jacobian | None:
        """None unless every output is differentiable here."""
        found: Jacobian | None = self.once("jacobian", self._first_jacobian)
        if found is not None and again:
            units, step = found.units, found.step * SECOND_OPINION
            found = self.once("again", lambda: self._measure(units, step))
        return found

    def gradient(self, again: bool = False) -> Estimate | None:
        jacobian = self._jacobian(again)
        if jacobian is None:
            return None
        sums = [column.weighted(self.call.weights) for column in jacobian.columns]
        return Estimate(
            [value / unit for (value, _), unit in zip(sums, jacobian.units)],
            [bound / unit for (_, bound), unit in zip(sums, jacobian.units)],
        )

    def tangent(self, direction: Vector, again: bool = False) -> Estimate | None:
        jacobian = self._jacobian(again)
        if jacobian is None:
            return None
        if not jacobian.columns:
            return Estimate([0.0] * len(self.call.y), [0.0] * len(self.call.y))
        return combination(jacobian.columns, [d / u for d, u in zip(direction, jacobian.units)])

    def _first_jacobian(self) -> Jacobian | None:
        if self.call.subject.kind == OPEN or not all(
            map(math.isfinite, [*self.call.x, *self.call.y])
        ):
            return None
        return next(filter(None, (self._measure(*scale) for scale in self._scales())), None)

    def _scales(self) -> Iterator[tuple[Vector, float]]:
        x, steps, usual = self.call.x, self.fineness.steps, super().units()
        if any(0 < abs(each) < _TINY for each in x):  # Steps that stay on one side of 0 come first.
            yield [abs(each) or 1.0 for each in x], steps[0]
        for step in steps:
            yield usual, step
        if self.once("precision", self._precision) == SINGLE:
            yield usual, _STEP_FOR_SINGLE

    def _measure(self, units: Vector, step: float) -> Jacobian | None:
        around, size = self.around(), len(units)
        shortest = min([1.0, *units])
        mixes = [self.call.u, self.call.v] if size > 1 else []
        if shortest < 1:
            # An output that follows so small a step is no difference of terms near 1.
            moved = around.at([d * unit for d, unit in zip(self.call.u, units)], step)
            around.magnitudes = [
                abs(y) + (1.0 if y == other else _UNDERFLOW) for y, other in zip(around.y, moved)
            ]
        mixed = []
        for mix in mixes:
            mixed.append(around.slope([d * unit for d, unit in zip(mix, units)], step))
            if not mixed[-1].is_sharp(self.fineness.sharp, shortest):
                return None
        columns = [around.slope(axis(size, index, unit), step) for index, unit in enumerate(units)]
        whole = Estimate(*([n for each in columns for n in each[part]] for part in (0, 1)))
        # Equal slopes left and right are not enough: a median at a tie has them, and is not linear.
        adds_up = (combination(columns, mix).agrees_with(each) for mix, each in zip(mixes, mixed))
        if not (whole.is_sharp(self.fineness.sharp, shortest) and all(adds_up)):
            return None
        slack = (self.fineness.negligible * min(1.0, unit) for unit in units)
        return Jacobian(list(map(Estimate.widened, columns, slack)), units, step)

    def _slope_of(self, around: Neighbourhood, direction: Vector, again: bool) -> Estimate | None:
        jacobian = self._jacobian()
        if jacobian is None:
            return None
        shortest = min([1.0, *jacobian.units])
        steps = [*([jacobian.step * shortest] if shortest < 1 else []), *self.fineness.steps]
        steps += [_FINEST_STEP] * self.call.is_double
        measure = partial(_slope_if_linear, around, direction, self.fineness)

        def first_that_decides() -> tuple[float, Estimate] | None:
            tries = ((step, measure(step)) for step in steps)
            return next(((step, slope) for step, slope in tries if slope is not None), None)

        decided = self.once((direction is self.call.u, "slope"), first_that_decides)
        if decided is None:
            return None
        step, slope = decided
        return measure(step * SECOND_OPINION) if again else slope


def _slope_if_linear(
    around: Neighbourhood, direction: Vector, fineness: Fineness, step: float
) -> Estimate | None:
    slope = around.slope(direction, step)
    if not slope.is_sharp(fineness.sharp):
        return None
    slope = slope.widened(fineness.negligible)
    if len(direction) == 1:
        return slope
    # Where the function is linear to first order, its slopes along two directions add up.
    other = pattern(len(direction), 7, 3)
    both = [a + b for a, b in zip(direction, other)]
    samples = [around.at(each, sign * step / 2) for each in (both, other) for sign in (1, -1)]
    rest = [((a - b) - (c - d)) / step for a, b, c, d in zip(*samples)]
    gaps = [abs(ours - theirs) for ours, theirs in zip(slope.values, rest)]
    widened = Estimate(slope.values, [bound + gap for bound, gap in zip(slope.bounds, gaps)])
    return widened if widened.is_sharp(fineness.sharp) else None


def weighted_by(estimate: Estimate | None, weights: Vector) -> Estimate | None:
    if estimate is None:
        return None
    return Estimate([dot(estimate.values, weights)], [estimate.weighted(weights)[1]])
