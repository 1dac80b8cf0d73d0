"""The laws at a point where the operator is not differentiable.

Each element of the output is judged by itself. A weighted sum of a sorted vector is convex or
not as the weights happen to fall, which says nothing about the operator.
"""

from __future__ import annotations

import math
from functools import partial
from itertools import combinations
from typing import Any, Callable, Iterator, Sequence, Tuple

from .calls import Call, Vector, attempt
from .findings import Finding, noise_of, raised, rounded, same, tidy, undecided
from .points import pattern
from .slopes import SECOND_OPINION, STEPS, Estimate, Neighbourhood, axis, dot
from .truth import Truth

Direction = Tuple[float, ...]
LINEAR, CONVEX, CONCAVE = 0, 1, -1

_TOLERANCE = 2e-5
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
        return values[output] if bounds[output] <= _TOLERANCE / 4 else math.nan

    def _shape(self, output: int) -> int | None:
        slope = partial(self.slope, output=output)
        gaps = [slope(a) + slope(b) - slope(_sum(a, b)) for a, b in self._pairs]
        if not all(map(math.isfinite, gaps)):
            return None
        above, below = max(gaps) > _TOLERANCE, min(gaps) < -_TOLERANCE
        return None if above and below else above - below

    def supports(self, row: Vector, output: int) -> bool:
        """Whether `row` is a subgradient, or at a concave kink a supergradient."""
        if not all(map(math.isfinite, row)):
            return False
        sign = self.shapes[output] or CONVEX
        own = _unit(row)
        directions = [*self._directions, own, _times(-1, own)]
        return not any(
            sign * (dot(row, d) - self.slope(d, output)) > _TOLERANCE for d in directions
        )

    def is_least(self, row: Vector, output: int) -> bool:
        """Only the subgradient of least norm falls as steeply as its own length says."""
        direction = _times(-(self.shapes[output] or CONVEX), _unit(row))
        return not abs(self.slope(direction, output) - dot(row, direction)) > _TOLERANCE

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


def _cone(truth: Truth, again: bool = False) -> Cone:
    step = STEPS[0] * (SECOND_OPINION if again else 1.0)
    cone: Cone = truth.once(("cone", again), lambda: Cone(truth.around(), step))
    return cone


def _backward_rows(call: Call, create_graph: bool = False) -> list[Vector]:
    size = len(call.y)
    return [call.gradient(None, axis(size, output), create_graph) for output in range(size)]


def _forward_rows(call: Call) -> list[Vector]:
    size = len(call.x)
    return [list(row) for row in zip(*(call.tangent(axis(size, index)) for index in range(size)))]


Rule = Callable[[Cone, Vector, int], Any]
"""Whether one output's gradient obeys: True, False, or None where the rule does not apply."""


def _judge_rows(label: str, truth: Truth, rows: Any, rule: Rule) -> Iterator[Finding]:
    cone = _cone(truth)
    decided = [output for output, shape in enumerate(cone.shapes) if shape is not None]
    if isinstance(rows, Exception):
        yield raised(label, rows, [cone.least(output) for output in decided] or None)
        return
    observed, documented, left_open = [], [], []
    for output, row in enumerate(rows):
        obeys = rule(cone, row, output) if output in decided else None
        if len(decided) < len(rows) and any(each != each for each in row):
            obeys = None  # It may be 0 times the infinite slope of another output.
        if obeys is False:
            second = _cone(truth, again=True)
            agreed = second.shapes[output] == cone.shapes[output]
            obeys = False if agreed and rule(second, row, output) is False else None
        if obeys is None:
            left_open.append(tidy(row))
        else:
            observed.append(tidy(row))
            documented.append(observed[-1] if obeys else cone.least(output))
    if observed:
        yield Finding(label, observed, documented, _TOLERANCE)
    if left_open:
        yield Finding(f"{label}, where the rule does not apply" if observed else label, left_open)


def _by_backward(truth: Truth, rule: Rule) -> Iterator[Finding]:
    for graph, label in enumerate(("gradient of each output", "the same with create_graph")):
        work = partial(attempt, partial(_backward_rows, truth.call, bool(graph)))
        try:
            rows = truth.once(("rows", graph), work)
        except NotImplementedError:
            if graph:
                return
            raise
        if isinstance(rows, Exception) and rule is not Cone.supports:
            yield raised(label, rows)  # One law is enough to be refuted by it.
        else:
            yield from _judge_rows(label, truth, rows, rule)


def subgradients(truth: Truth) -> Iterator[Finding]:
    return _by_backward(truth, Cone.supports)


def least_subgradients(truth: Truth) -> Iterator[Finding]:
    def rule(cone: Cone, row: Vector, output: int) -> bool | None:
        if cone.shapes[output] == LINEAR or not cone.supports(row, output):
            return None  # The other law's business, so that one fault counts once.
        return cone.is_least(row, output)

    if "one-winner" not in truth.call.point.traits:
        yield from _by_backward(truth, rule)
        return
    label = "inputs that share each output's gradient"
    rows = attempt(partial(_backward_rows, truth.call))
    if isinstance(rows, Exception):
        yield raised(label, rows)
    else:
        yield Finding(label, [sum(each != 0 for each in row) for row in rows], [1] * len(rows))


def tangents_at_a_kink(truth: Truth) -> Iterator[Finding]:
    rows = attempt(partial(_forward_rows, truth.call))
    backward = truth.once(("rows", 0), partial(attempt, partial(_backward_rows, truth.call)))

    def rule(cone: Cone, row: Vector, output: int) -> bool | None:
        if cone.supports(row, output) and cone.is_least(row, output):
            return True
        if isinstance(backward, Exception) or not same(row, backward[output]):
            return False
        return True if cone.supports(row, output) else None

    return _judge_rows("gradient of each output, from tangents", truth, rows, rule)


def limits(truth: Truth) -> Iterator[Finding]:
    """At an edge or a jump of a function of one number."""
    call = truth.call
    found = attempt(partial(call.gradient, weights=[1.0]))
    sides = [_limit(truth.around(), side) for side in (1.0, -1.0)]
    known = [side for side in sides if side is not None]
    if not known or any(map(math.isnan, known)) or not math.isfinite(call.y[0]):
        yield undecided("gradient", found, None)
        return
    limit = [round(known[0], 3) + 0.0]
    if isinstance(found, Exception):
        yield raised("gradient", found, limit)
        return
    obeys = any(math.isclose(found[0], side, rel_tol=1e-3, abs_tol=1e-3) for side in known)
    yield Finding(
        "gradient", tidy(found), tidy(found) if obeys else limit, 1e6 * noise_of([1.0, *known])
    )


def _limit(around: Neighbourhood, side: float) -> float | None:
    """Of the slope, from one side. None outside the domain, and NaN if it does not settle."""
    far, middle, near = (
        (around.at([side], 2 * gap)[0] - around.at([side], gap)[0]) / (side * gap)
        for gap in (1e-4, 1e-7, 1e-10)
    )
    if not all(map(math.isfinite, (far, middle, near))):
        return None
    if abs(near - middle) <= 1e-3 * max(1.0, abs(near)):
        return rounded(near)
    grows = abs(near) > abs(middle) > abs(far) and abs(near - middle) > 0.9 * abs(middle - far)
    return math.copysign(math.inf, near) if grows else math.nan
