"""The laws at a point where the subject is not differentiable.

Each element of the output is judged by itself. A weighted sum of a sorted vector is convex or
not as the weights happen to fall, which says nothing about the operator.
"""

from __future__ import annotations

import math
from functools import partial
from itertools import repeat
from typing import Any, Callable, Iterator

from conformance.laws import recipes
from conformance.laws.calls import Call, attempt
from conformance.laws.cones import LINEAR, TOLERANCE, Cone
from conformance.laws.findings import (
    Finding,
    Miss,
    Question,
    misses_in,
    rounded,
    tidy,
)
from conformance.laws.law import law
from conformance.laws.oracles import Oracle
from conformance.laws.packed import largest_of
from conformance.laws.slopes import Neighbourhood
from conformance.laws.subjects import EDGE, KINK
from conformance.laws.vectors import Vector, axis

# Whether one output's gradient obeys: True, False, or None where the rule does not apply.
Rule = Callable[[Cone, Vector, int], Any]

_ROWS = "the one-sided slopes; a row for each output that has a"


@law("subgradient", "cc4f917ed257", at=(KINK,), origin=f"{_ROWS} rule")
def subgradient(call: Call, oracle: Oracle) -> Iterator[Finding]:
    for question, rows in _by_backward(call, oracle):
        yield from _judged(question, oracle, rows, Cone.supports)


@law("least-norm", "1b46cc489d98", at=(KINK,), origin=f"{_ROWS} kink", builds_on_gradient=True)
def least_norm(call: Call, oracle: Oracle) -> Iterator[Finding]:
    def rule(cone: Cone, row: Vector, output: int) -> bool | None:
        if cone.shapes[output] == LINEAR or not cone.supports(row, output):
            return None  # The other law's business, so that one fault counts once.
        return cone.is_least(row, output)

    if "one-winner" in call.subject.traits:
        yield _winners(call)
        return
    for question, rows in _by_backward(call, oracle):
        if isinstance(rows, Exception):
            yield question.raised(rows)
        else:
            yield from _judged(question, oracle, rows, rule)


def _winners(call: Call) -> Finding:
    question = Question("inputs that share each output's gradient", recipes.kink)
    rows = attempt(partial(_backward_rows, call))
    if isinstance(rows, Exception):
        return question.raised(rows)
    return question.compared([sum(each != 0 for each in row) for row in rows], [1] * len(rows))


def tangents_at_a_kink(call: Call, oracle: Oracle) -> Iterator[Finding]:
    rows, backward = attempt(partial(_forward_rows, call)), _rows(oracle, create_graph=False)

    def rule(cone: Cone, row: Vector, output: int) -> bool | None:
        if cone.supports(row, output) and cone.is_least(row, output):
            return True
        if isinstance(backward, Exception) or not oracle.call.same(row, backward[output]):
            return False
        return True if cone.supports(row, output) else None

    question = Question("gradient of each output, from tangents", recipes.tangents_at_a_kink)
    return _judged(question, oracle, rows, rule)


def _backward_rows(call: Call, create_graph: bool = False) -> list[Vector]:
    size = len(call.y)
    return [call.gradient(None, axis(size, output), create_graph) for output in range(size)]


def _forward_rows(call: Call) -> list[Vector]:
    size = len(call.x)
    return [list(row) for row in zip(*(call.tangent(axis(size, index)) for index in range(size)))]


def _rows(oracle: Oracle, create_graph: bool) -> Any:
    work = partial(_backward_rows, oracle.call, create_graph)
    return oracle.once(("rows", create_graph), partial(attempt, work))


def _by_backward(call: Call, oracle: Oracle) -> Iterator[tuple[Question, Any]]:
    yield Question("gradient of each output", recipes.kink), _rows(oracle, create_graph=False)
    try:
        rows = _rows(oracle, create_graph=True)
    except NotImplementedError:
        return
    yield Question("the same with create_graph", partial(recipes.kink, create_graph=True)), rows


def _judged(question: Question, oracle: Oracle, rows: Any, rule: Rule) -> Iterator[Finding]:
    cone = oracle.cone()
    decided = [output for output, shape in enumerate(cone.shapes) if shape is not None]
    if isinstance(rows, Exception):
        yield question.raised(rows, [cone.least(output) for output in decided] or None)
        return
    observed, right, left_open = [], [], []
    misses: list[Miss] = []
    for output, row in enumerate(rows):
        obeys = rule(cone, row, output) if output in decided else None
        if len(decided) < len(rows) and any(each != each for each in row):
            obeys = None  # It may be 0 times the infinite slope of another output.
        if obeys is False:
            second = oracle.cone(again=True)
            agreed = second.shapes[output] == cone.shapes[output]
            obeys = False if agreed and rule(second, row, output) is False else None
        if obeys is None:
            left_open.append(tidy(row))
            continue
        observed.append(tidy(row))
        due = observed[-1] if obeys else cone.least(output)
        right.append(due)
        if isinstance(due, list):
            misses += misses_in(observed[-1], due, repeat(TOLERANCE), oracle.call.inputs)
    if observed:
        yield Finding(question, observed, right, TOLERANCE, tuple(misses))
        question = question._replace(label=f"{question.label}, where the rule does not apply")
    if left_open:
        yield Finding(question, left_open)


_LIMIT = "the limit of the slopes beside the point"


@law("continuity", "1983eac65de2", at=(EDGE,), origin=_LIMIT)
def continuity(call: Call, oracle: Oracle) -> Iterator[Finding]:
    question = Question("gradient", recipes.continuity)
    return _at_an_edge(question, attempt(partial(call.gradient, weights=[1.0])), call, oracle)


@law("forward-continuity", "4b7e20d9a85c", at=(EDGE,), origin=_LIMIT)
def forward_continuity(call: Call, oracle: Oracle) -> Iterator[Finding]:
    question = Question("tangent", partial(recipes.continuity, is_forward=True))
    return _at_an_edge(question, attempt(partial(call.tangent, [1.0])), call, oracle)


def _at_an_edge(question: Question, found: Any, call: Call, oracle: Oracle) -> Iterator[Finding]:
    """Or at a jump, of a function of one number."""
    sides = [_limit(oracle.around(), side) for side in (1.0, -1.0)]
    known = [side for side in sides if side is not None]
    if (
        not call.is_double
        or not known
        or any(map(math.isnan, known))
        or not math.isfinite(call.y[0])
    ):
        yield question.undecided(found)
        return
    limit = [round(known[0], 3) + 0.0]
    if isinstance(found, Exception):
        yield question.raised(found, limit)
        return
    obeys = any(math.isclose(found[0], side, rel_tol=1e-3, abs_tol=1e-3) for side in known)
    observed = tidy(found)
    yield question.beside(observed, observed if obeys else limit, [1e-3 * largest_of(known, 1.0)])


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
