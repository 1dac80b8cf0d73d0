"""The slopes decide what can be decided and nothing else. The targets here are plain functions."""

import math
import statistics
from types import SimpleNamespace

import numpy
import pytest

from conformance.laws.cones import CONCAVE, CONVEX, LINEAR, Cone
from conformance.laws.findings import RAISES, Question
from conformance.laws.oracles import Slopes
from conformance.laws.slopes import STEPS, Estimate, Neighbourhood
from conformance.laws.vectors import pattern


def gradient(function, *x):
    values = lambda at: [function(*at)]  # noqa: E731
    call = SimpleNamespace(x=[*x], y=values(x), values=values, weights=[1.0], is_double=True)
    call.u, call.v = pattern(len(x), 0, 2), pattern(len(x), 3, 5)
    call.subject = SimpleNamespace(kind="special")
    return Slopes(call).gradient()


def judged(work, measure):
    finding = Question("slope", recipe=None).against_oracle(work, measure)
    return finding.observed, finding.right


def cone(function, *x):
    return Cone(Neighbourhood(lambda at: [function(*at)], [*x], [function(*x)]), STEPS[0])


@pytest.mark.parametrize(
    ("function", "x", "slopes"),
    [
        (lambda a, b: a * math.sin(b), (2.0, 1.0), [math.sin(1), 2 * math.cos(1)]),
        (math.log, (3e-170,), [1e170 / 3]),
        (math.asinh, (2e170,), [5e-171]),
        (math.sin, (1e-170,), [1.0]),
        (abs, (-2e-5,), [-1.0]),
        (lambda a: math.tanh(2000 * a), (0.0,), [2000.0]),
    ],
)
def test_slopes_give_the_gradient_at_any_scale(function, x, slopes):
    found = gradient(function, *x)
    assert found.admits_all(slopes)
    assert not found.admits_all([each * 1.01 for each in slopes])


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (abs, (0.0,)),
        (math.floor, (1.0,)),
        (math.sqrt, (0.0,)),
        (math.sin, (1e170,)),
        (lambda *all: statistics.median(all), (1.0, 1.0, 1.0)),
        (lambda *all: min(all) + max(all), (1.0, 1.0, 1.0)),
        (lambda a: a / max(abs(a), 1e-12), (0.0,)),
        (lambda a: float(numpy.float32(5 + a / 300)), (0.3,)),
    ],
)
def test_kinks_jumps_odd_ties_and_noise_leave_the_gradient_undecided(function, x):
    assert gradient(function, *x) is None


@pytest.mark.parametrize(
    ("function", "x", "shape", "least"),
    [
        (lambda a: max(a, 0.0), (0.0,), CONVEX, [0.0]),
        (lambda a: min(a, 2 * a), (0.0,), CONCAVE, [1.0]),
        (max, (1.0, 1.0, 1.0), CONVEX, [1 / 3] * 3),
        (math.hypot, (0.0, 0.0), CONVEX, [0.0, 0.0]),
        (lambda a, b: abs(a) - 2 * b, (0.0, 1.0), CONVEX, [0.0, -2.0]),
        (lambda a, b: a * b, (2.0, 3.0), LINEAR, [3.0, 2.0]),
    ],
)
def test_one_sided_slopes_give_the_shape_and_the_least_subgradient(function, x, shape, least):
    found = cone(function, *x)
    assert found.shapes == [shape]
    assert found.least(0) == pytest.approx(least, abs=1e-5)


def test_a_kink_that_is_neither_convex_nor_concave_has_no_shape():
    assert cone(lambda *all: statistics.median(all), 1.0, 1.0, 1.0).shapes == [None]
    assert cone(lambda a, b: abs(a) - abs(b), 0.0, 0.0).shapes == [None]


def test_being_a_subgradient_and_being_the_least_are_told_apart():
    tie = cone(max, 1.0, 1.0)
    rows = ([0.5, 0.5], [1.0, 0.0], [1.0, 1.0], [0.0, 0.0], [math.nan, 0.5])
    assert [tie.supports(row, 0) for row in rows] == [True, True, False, False, False]
    assert [tie.is_least(row, 0) for row in rows[:2]] == [True, False]


@pytest.mark.parametrize(("second", "documented"), [(2.0, [2.0]), (2.5, None), (None, None)])
def test_nothing_is_refuted_unless_another_step_agrees(second, documented):
    def measure(again):
        value = second if again else 2.0
        return value and Estimate([value], [1e-8])

    assert judged(lambda: [3.0], measure) == ([3.0], documented)


def test_an_exception_is_a_refutation_unless_it_names_a_missing_feature():
    def failing(message):
        def work():
            raise RuntimeError(message)

        return judged(work, lambda again: Estimate([2.0], [1e-8]))

    assert failing("bad shape") == (RAISES, [2.0])
    with pytest.raises(NotImplementedError):
        failing("the derivative is not implemented")
