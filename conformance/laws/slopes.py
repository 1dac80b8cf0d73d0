"""Measure the slopes of a function from its values alone, each with a bound on its error."""

from __future__ import annotations

import math
from operator import add
from typing import Any, Callable, NamedTuple, Sequence

from conformance.laws.packed import count, is_finite, largest_of, mapped, mapped_to_pair
from conformance.laws.vectors import Vector, dot

# The usual step, then one for a sharp curve or a kink nearby, then one for a noisy function.
STEPS = (1.1e-4, 1.3e-6, 3.1e-3)
# A mismatch is measured again with the step times this, and counts only if both agree.
SECOND_OPINION = 0.37
DOUBLE = 2.3e-16
SINGLE = 1.2e-7

_ROUNDINGS = 16  # How many units in the last place a function's value may be off.
_MARGIN = 4  # Between an estimated error and the bound that is relied on.
_RELATIVE = 1e-5  # The host's own tolerance. No bound is narrower.
_FLAT = 1e-2  # Where all slopes are smaller, bounds are judged against this.


class Fineness(NamedTuple):
    """How slopes are measured in one dtype."""

    steps: tuple[float, ...]
    sharp: float
    """A wider bound, relative to the largest slope, decides nothing."""
    negligible: float
    """A formula that cancels near 0 is off by about this, and by other digits on each processor."""


IN_FLOAT64 = Fineness(STEPS, 1e-3, 1e-7)
IN_FLOAT32 = Fineness((4.1e-3, 9e-4, 2.3e-2), 5e-2, 1e-4)


def _admits(found: Any, value: Any, bound: Any) -> Any:
    return (abs(found - value) <= bound + _RELATIVE * abs(value)) | (bound == math.inf)


class Estimate(NamedTuple):
    values: Vector
    bounds: Vector
    """Infinite for an entry of which nothing is known."""

    def admits(self, index: int, value: float) -> bool:
        return bool(_admits(value, self.values[index], self.bounds[index]))

    def admitted(self, values: Vector) -> Sequence[bool]:
        return mapped(_admits, values, *self)

    def admits_all(self, values: Vector) -> bool:
        return len(values) == len(self.values) == count(_admits, values, *self)

    def agrees_with(self, other: Estimate) -> bool:
        wider = mapped(add, self.bounds, other.bounds)
        return Estimate(self.values, wider).admits_all(other.values)

    @property
    def decided(self) -> int:
        return count(is_finite, self.bounds)

    def widest(self, sharp: float, unit: float = 1.0) -> float:
        """That a bound may be. `unit` is the length of the direction, where that is less than 1."""
        return sharp * largest_of(self.values, _FLAT * unit)

    def is_sharp(self, sharp: float, unit: float = 1.0) -> bool:
        if not all(map(math.isfinite, [*self.values, *self.bounds])):
            return False
        return max(self.bounds, default=0.0) <= self.widest(sharp, unit)

    def widened(self, slack: float) -> Estimate:
        return Estimate(self.values, mapped(lambda bound: bound + slack, self.bounds))

    def weighted(self, weights: Vector) -> tuple[float, float]:
        return dot(self.values, weights), dot(self.bounds, mapped(abs, weights))


def combination(estimates: Sequence[Estimate], factors: Sequence[float]) -> Estimate:
    sizes = list(map(abs, factors))
    return Estimate(
        [dot(column, factors) for column in zip(*(each.values for each in estimates))],
        [dot(column, sizes) for column in zip(*(each.bounds for each in estimates))],
    )


class Neighbourhood:
    """A function around `x`, where it has the values `y`."""

    def __init__(
        self, function: Callable[[Vector], Vector], x: Vector, y: Vector, precision: float = DOUBLE
    ) -> None:
        self._function = function
        self.x = x
        self.y = y
        self._rounding = _ROUNDINGS * precision
        # A small result may be the difference of terms near 1, and carry their rounding.
        self.magnitudes = mapped(lambda value: abs(value) + 1.0, y)

    def at(self, direction: Vector, step: float) -> Vector:
        found: Vector
        try:
            found = self._function(mapped(lambda x, d: x + step * d, self.x, direction))
        except NotImplementedError:
            raise
        except Exception:  # Some operators refuse what lies outside their domain.
            found = []
        return found if len(found) == len(self.y) else mapped(lambda y: y * math.nan, self.y)

    def samples(self, direction: Vector, step: float) -> list[Vector]:
        return [self.at(direction, part * step) for part in (1.0, -1.0, 0.5, -0.5)]

    def slope(self, direction: Vector, step: float) -> Estimate:
        return self.slope_through(self.samples(direction, step), step)

    def slope_through(self, samples: Sequence[Vector], step: float) -> Estimate:
        """A kink, a jump or a change between two steps widens the bound."""

        def entry(y: Any, size: Any, right: Any, left: Any, near_right: Any, near_left: Any) -> Any:
            wide, narrow = (right - left) / 2, near_right - near_left
            kink = 4 * ((near_right - y) + (near_left - y)) - ((right - y) + (left - y))
            rounding = self._rounding * (size + abs(wide))
            bound = _MARGIN * (abs(wide - narrow) + abs(kink)) + rounding
            return (4 * narrow - wide) / 3 / step, bound / step

        return Estimate(*mapped_to_pair(entry, self.y, self.magnitudes, *samples))

    def one_sided(self, direction: Sequence[float], step: float) -> Estimate:
        samples = (self.at(direction, part * step) for part in (1.0, 0.5, 0.25))
        values, bounds = [], []
        for y, size, far, middle, near in zip(self.y, self.magnitudes, *samples):
            wide, narrow = 4 * (middle - y) - (far - y), 8 * (near - y) - 2 * (middle - y)
            values.append((4 * narrow - wide) / 3 / step)
            bounds.append(_MARGIN * (abs(wide - narrow) + self._rounding * size) / step)
        return Estimate(values, bounds)
