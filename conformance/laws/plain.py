"""The oracle for a variant: the same call in float64, contiguous and eager."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import partial
from operator import sub
from typing import Any, Callable, Iterator

from conformance.laws.calls import Call, attempt
from conformance.laws.directions import measured
from conformance.laws.oracles import Oracle
from conformance.laws.packed import (
    count,
    finite_size,
    is_not_finite,
    largest_of,
    mapped,
    replaced,
    total,
)
from conformance.laws.precision import format_of
from conformance.laws.slopes import Estimate
from conformance.laws.variants import Variant
from conformance.laws.vectors import Vector

# How many epsilons of its terms a result may be off. Where there are digits to spare, a library
# spends some on a faster approximation.
_ROUNDINGS_OF_16_BITS, _ROUNDINGS = 4, 500
_ROUNDINGS_IF_LARGE = 8000  # Three digits: long sums and large indices lose more in float32.

Route = Callable[[Call], Vector]


class Plain(Oracle):
    """The plain call gets the variant's own numbers, after they were rounded or repeated.

    Its derivative counts once slopes have confirmed it. If `is_trusted`, they have done so nearby,
    and are measured here only before something is refuted.
    """

    def __init__(
        self,
        call: Call,
        plain: Variant | None = None,
        is_trusted: bool = False,
        error: float = 0.0,
    ) -> None:
        """A derivative may be off by `error` times its terms, if that is more than rounding."""
        super().__init__(call)
        self.twin = call.twin(plain or call.variant.plain())
        self._is_trusted = is_trusted
        given = [call.variant.dtype(call.subject, each) for each in call.subject.inputs]
        formats = list(map(format_of, [*given, *(slot.dtype for slot in call.outputs)]))
        self._epsilon = max(each.epsilon for each in formats)
        self._least = max(each.least for each in formats)
        self._most = min(each.most for each in formats)
        roundings = _ROUNDINGS_OF_16_BITS if self._epsilon > 1e-4 else _ROUNDINGS
        if call.is_large and 1e-9 < self._epsilon < 1e-4:
            roundings = _ROUNDINGS_IF_LARGE
        self._rounding = max(roundings * self._epsilon, 1e-7)
        self._error = max(self._rounding, error)

    @property
    def slopes(self) -> Oracle:
        found: Oracle = self.once("slopes", partial(measured, self.twin))
        return found

    def has_slopes(self) -> bool:
        return self.call.variant.changes_values or self.slopes.has_slopes()

    def has_the_same_values(self) -> bool:
        """Otherwise the variant computes another function, or its values leave the dtype."""
        ours, exact = self.call.y, self.twin.y
        size = largest_of(exact)
        if len(ours) != len(exact) or 0 < size < self._least:
            return False
        slack = min(0.25, 10 * self._rounding) * (size or 1.0)

        def differ(a: Any, b: Any) -> Any:
            return (abs(a - b) > slack) | (is_not_finite(a) != is_not_finite(b))

        return not count(differ, ours, exact)

    def gradient(self, again: bool = False) -> Estimate | None:
        return self._of(Call.gradient, lambda: self.slopes.gradient(), again)

    def tangent(self, direction: Vector, again: bool = False) -> Estimate | None:
        route = partial(Call.tangent, direction=direction)
        return self._of(route, lambda: self.slopes.tangent(direction), again)

    def second(self, again: bool = False) -> Estimate | None:
        return self._of(partial(Call.repeated, order=2), lambda: self.slopes.second(), again)

    def third(self, again: bool = False) -> Estimate | None:
        return self._of(partial(Call.repeated, order=3), lambda: self.slopes.third(), again)

    def _of(self, route: Route, slopes: Callable[[], Any], again: bool) -> Estimate | None:
        exact = attempt(partial(route, self.twin))
        if isinstance(exact, Exception) or not self.has_the_same_values():
            return None
        unknown = mapped(lambda each: is_not_finite(each) | (abs(each) > self._most / 2), exact)
        if again or not self._is_trusted:
            truth = slopes()
            if truth is None or not truth.admits_all(exact):
                return None
            unknown = mapped(lambda a, bound: a | is_not_finite(bound), unknown, truth.bounds)
        # In 32 bits a part of the terms is nearly always enough, and that saves three passes.
        terms = self._terms(route, exact, is_whole=again or self._epsilon > 1e-4)
        bounds = mapped(lambda size: self._error * size + self._least, terms)
        if self._epsilon > 1e-9:  # A bound as wide as the answer would let anything pass.
            largest = largest_of(exact)
            widest = max(0.5 * largest, 4 * self._least)
            unknown = mapped(lambda a, b: a | ((b > widest) & bool(largest)), unknown, bounds)
        if again and self._epsilon > 1e-4:
            noise = self._noise(route, largest_of(terms))
            bounds = mapped(lambda bound: bound + noise, bounds)
        return Estimate(
            mapped(partial(replaced, number=0.0), exact, unknown),
            mapped(partial(replaced, number=math.inf), bounds, unknown),
        )

    def _nearby(self) -> Iterator[Vector]:
        """Points that differ by about one rounding."""
        for mix in (self.twin.u, self.twin.v):
            yield mapped(lambda x, d: x * (1 + self._epsilon * d), self.twin.x, mix)

    def _noise(self, route: Route, size: float) -> float:
        """What cancels inside a formula cannot be seen from outside, but float32 shows its rounding
        in miniature. An error in the third digit there is no rounding."""
        single, errors = self.twin.variant._replace(real="float32"), []
        for x in self._nearby():
            with suppress(NotImplementedError):
                call = attempt(partial(Call, self.call.torch, self.twin.subject_at(x), single))
                if isinstance(call, Call):
                    pair = [
                        attempt(partial(route, each))
                        for each in (call, call.twin(self.twin.variant))
                    ]
                    if not any(isinstance(each, Exception) for each in pair):
                        errors.append(largest_of(mapped(sub, *pair)))
        error = largest_of(errors)
        return (
            0.0 if error > 2e-3 * size else 8 * error * self._epsilon / format_of("float32").epsilon
        )

    def _terms(self, route: Route, exact: Vector, is_whole: bool) -> Vector:
        """For each entry, the size of what a formula may add up, and so round, to reach it."""
        twin = self.twin
        # A formula may use the rounded output, as that of tanh does.
        weighted = total(mapped(lambda w, y: finite_size(w * y), twin.weights, twin.y))
        floor = weighted / max(1.0, total(mapped(finite_size, self.units())))
        if largest_of(exact) < self._epsilon * floor:  # All has cancelled, as in x / x.
            floor = weighted / (total(mapped(finite_size, twin.x)) or 1.0)
        floor = max(floor, largest_of(exact)) / 2
        terms = mapped(lambda each: finite_size(each) + floor, exact)
        if self._epsilon < 1e-9:
            return mapped(lambda each: each + 1e-3, terms)
        if not is_whole:
            return terms
        # Weights of one sign do not cancel. What rounds inside acts like inputs that are a bit off.
        changes: list[tuple[Call, Vector | None]]
        changes = [(twin.but(weights=mapped(abs, twin.weights)), None)]
        changes += [(twin.but(x=x), exact) for x in self._nearby()]
        for other, base in changes:
            found = attempt(partial(route, other))
            if not isinstance(found, Exception) and len(found) == len(exact):
                if base is not None:
                    found = mapped(lambda a, b: (a - b) / self._epsilon / 2, found, base)
                terms = mapped(lambda size, more: size + finite_size(more) / 2, terms, found)
        return terms
