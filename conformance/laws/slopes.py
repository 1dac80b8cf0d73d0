"""Measure the slopes of a function from its values alone, each with a bound on its error."""

from __future__ import annotations

import math
from typing import Callable, NamedTuple, Sequence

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
_SHARP = 1e-3  # A wider bound, relative to the largest slope, decides nothing.
_FLAT = 1e-2  # Where all slopes are smaller, bounds are judged against this.


class Estimate(NamedTuple):
    values: Vector
    bounds: Vector

    def admits(self, index: int, value: float) -> bool:
        expected = self.values[index]
        return abs(value - expected) <= self.bounds[index] + _RELATIVE * abs(expected)

    def admits_all(self, values: Sequence[float]) -> bool:
        return len(values) == len(self.values) and all(map(self.admits, range(len(values)), values))

    def agrees_with(self, other: Estimate) -> bool:
        wider = [ours + theirs for ours, theirs in zip(self.bounds, other.bounds)]
        return Estimate(self.values, wider).admits_all(other.values)

    def is_sharp(self, unit: float = 1.0) -> bool:
        """`unit` is the length of the direction, where that is less than 1."""
        if not all(map(math.isfinite, self.values + self.bounds)):
            return False
        largest = max(map(abs, self.values), default=0.0)
        return max(self.bounds, default=0.0) <= _SHARP * max(largest, _FLAT * unit)

    def widened(self, slack: float) -> Estimate:
        return Estimate(self.values, [bound + slack for bound in self.bounds])

    def weighted(self, weights: Sequence[float]) -> tuple[float, float]:
        return dot(self.values, weights), dot(self.bounds, list(map(abs, weights)))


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
        self.magnitudes = [abs(value) + 1.0 for value in y]

    def at(self, direction: Sequence[float], step: float) -> Vector:
        try:
            found = self._function([x + step * d for x, d in zip(self.x, direction)])
        except NotImplementedError:
            raise
        except Exception:  # Some operators refuse what lies outside their domain.
            found = []
        return found if len(found) == len(self.y) else [math.nan] * len(self.y)

    def slope(self, direction: Sequence[float], step: float) -> Estimate:
        """Through the point. A kink, a jump or a change between two steps widens the bound."""
        samples = (self.at(direction, part * step) for part in (1.0, -1.0, 0.5, -0.5))
        values, bounds = [], []
        for y, size, right, left, near_right, near_left in zip(self.y, self.magnitudes, *samples):
            wide, narrow = (right - left) / 2, near_right - near_left
            kink = 4 * ((near_right - y) + (near_left - y)) - ((right - y) + (left - y))
            rounding = self._rounding * (size + abs(wide))
            values.append((4 * narrow - wide) / 3 / step)
            bounds.append((_MARGIN * (abs(wide - narrow) + abs(kink)) + rounding) / step)
        return Estimate(values, bounds)

    def one_sided(self, direction: Sequence[float], step: float) -> Estimate:
        samples = (self.at(direction, part * step) for part in (1.0, 0.5, 0.25))
        values, bounds = [], []
        for y, size, far, middle, near in zip(self.y, self.magnitudes, *samples):
            wide, narrow = 4 * (middle - y) - (far - y), 8 * (near - y) - 2 * (middle - y)
            values.append((4 * narrow - wide) / 3 / step)
            bounds.append(_MARGIN * (abs(wide - narrow) + self._rounding * size) / step)
        return Estimate(values, bounds)
