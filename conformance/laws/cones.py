"""The one-sided slopes at a kink: whether it is convex, and which gradients it allows."""

from __future__ import annotations

import math
from functools import partial
from itertools import combinations
from typing import Sequence, Tuple

from conformance.laws.slopes import Estimate, Neighbourhood
from conformance.laws.vectors import Vector, axis, dot, pattern

Direction = Tuple[float, ...]
LINEAR, CONVEX, CONCAVE = 0, 1, -1

TOLERANCE = 2e-5
_SWEEPS = 500


def _sum(left: Sequence[float], right: Sequence[float]) -> Direction:
    return tuple(a + b for a, b in zip(left, right))


def _times(factor: float, direction: Sequence[float]) -> Direction:
    return tuple(factor * each + 0.0 for each in direction)


class Cone:
    """The one-sided slopes of every output, as a function of the direction."""

    def __init__(self, around: Neighbourhood, step: float) -> None:
        self._around, self._step = around, step
        self._slopes: dict[Direction, Estimate] = {}
        size = len(around.x)
        axes = [axis(size, index) for index in range(size)]
        dense = [[1.0] * size, *(pattern(size, 2 * stride, stride) for stride in (1, 2, 5))]
        self._pairs = [(tuple(each), _times(-1, each)) for each in axes + dense] + [
            (_times(first, a), _times(second, b))
            for group in (axes, dense if size > 1 else [])
            for a, b in combinations(group, 2)
            for first in (1, -1)
            for second in (1, -1)
        ]
        triples = ((a, b, _sum(a, b)) for a, b in self._pairs)
        self._directions = list(dict.fromkeys(d for each in triples for d in each if any(d)))
        self.shapes = [self._shape(output) for output in range(len(around.y))]

    def slope(self, direction: Direction, output: int) -> float:
        """NaN where it is unstable."""
        if not any(direction):
            return 0.0
        if direction not in self._slopes:
            self._slopes[direction] = self._around.one_sided(direction, self._step)
        values, bounds = self._slopes[direction]
        return values[output] if bounds[output] <= TOLERANCE / 4 else math.nan

    def _shape(self, output: int) -> int | None:
        slope = partial(self.slope, output=output)
        gaps = [slope(a) + slope(b) - slope(_sum(a, b)) for a, b in self._pairs]
        if not all(map(math.isfinite, gaps)):
            return None
        above, below = max(gaps) > TOLERANCE, min(gaps) < -TOLERANCE
        return None if above and below else above - below

    def supports(self, row: Vector, output: int) -> bool:
        """Whether `row` is a subgradient, or at a concave kink a supergradient."""
        if not all(map(math.isfinite, row)):
            return False
        sign = self.shapes[output] or CONVEX
        own = _unit(row)
        directions = [*self._directions, own, _times(-1, own)]
        return not any(sign * (dot(row, d) - self.slope(d, output)) > TOLERANCE for d in directions)

    def is_least(self, row: Vector, output: int) -> bool:
        """Only the subgradient of least norm falls as steeply as its own length says."""
        direction = _times(-(self.shapes[output] or CONVEX), _unit(row))
        return not abs(self.slope(direction, output) - dot(row, direction)) > TOLERANCE

    def least(self, output: int) -> Vector | str:
        """The shortest vector below all measured slopes, by Hildreth's method."""
        sign = self.shapes[output] or CONVEX
        limits = [(d, sign * self.slope(d, output) + 1e-9, dot(d, d)) for d in self._directions]
        found, shares = [0.0] * len(self._around.x), [0.0] * len(limits)
        for _ in range(_SWEEPS):
            moved = 0.0
            for index, (direction, limit, length) in enumerate(limits):
                change = max(-shares[index], (dot(found, direction) - limit) / length)
                if change:
                    shares[index] += change
                    found = [each - change * d for each, d in zip(found, direction)]
                    moved += abs(change)
            if moved < 1e-8:
                break
        row = [round(sign * each, 6) + 0.0 for each in found]
        certain = self.supports(row, output) and self.is_least(row, output)
        return row if certain else "the subgradient of least norm"


def _unit(row: Vector) -> Direction:
    length = math.sqrt(dot(row, row))
    return _times(1 / length if length > 1e-9 else 0.0, row)
