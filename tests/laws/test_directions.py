"""Slopes along a few directions judge a call of any size, and name its wrong element."""

import math

import pytest

import reference_impl as engine
from conformance.laws import DRAWN, LAWS, Examination, Expression, Input, Spread, Subject, Variant
from conformance.laws.findings import RIGHT

SHAPE = (250, 401)
X = Input("x", SHAPE, Spread(), "float64", varies=True)
Y = Input("y", SHAPE, Spread(seed=1), "float64", varies=True)


def first(function, law="gradient", inputs=(X,), **options):
    function = Expression(function) if isinstance(function, str) else function
    examination = Examination(engine, Subject("large", function, inputs), **options)
    return next(examination.findings(LAWS[law]))


def skewed(text, place, factor):
    """The values of the expression, whose derivative by some elements is multiplied."""

    def function(torch, tensors):
        x, factors = tensors["x"], torch.ones_like(tensors["x"])
        factors[place] = factor
        return Expression(text)(torch, {"x": x.detach() + (x - x.detach()) * factors})

    return function


@pytest.mark.parametrize("law", ["gradient", "forward-mode", "second-order"])
@pytest.mark.parametrize("text", ["(x * y).sin()", "x.maximum(y).relu().sum()", "x.sort()[0] * y"])
def test_a_right_derivative_holds_and_records_no_numbers(text, law):
    finding = first(text, law, tuple(each._replace(shape=(50, 41)) for each in (X, Y)))
    assert (finding.observed, finding.right) == (RIGHT, RIGHT)


@pytest.mark.parametrize(
    "text", ["x.tanh()", "x.exp().mean()", "x.reshape(-1).softmax(0)", "x.abs().sum()"]
)
def test_one_element_that_is_off_by_a_hundredth_is_named(text):
    (miss,) = first(skewed(text, (173, 400), 1.01)).misses
    assert (miss.tensor, miss.element) == ("x", (173, 400))
    assert miss.observed == pytest.approx(1.01 * miss.right, rel=1e-3)


def test_the_number_of_calls_hardly_grows_with_the_size():
    calls, wrong = [], skewed("x.sin()", (..., -1), 0.0)
    finding = first(lambda *given: calls.append(1) or wrong(*given))
    assert (finding.observed, finding.misses[0].element[1]) == ("zero for x", 400)
    assert len(calls) < 6 * math.log2(math.prod(SHAPE))


@pytest.mark.parametrize("text", ["x.log()", "(x * 10).frac()"])
def test_elements_beside_a_nan_or_a_kink_are_judged(text):
    inputs = (X._replace(values=Spread(-0.5, 2.0)),)
    values = Variant().input(engine, Subject("", None, inputs), inputs[0])
    place = (7, int(values[7].argmax()))
    assert first(text, inputs=inputs).observed == RIGHT
    assert first(skewed(text, place, 1.01), inputs=inputs).misses[0].element == place


def test_a_spread_has_no_ties_and_keeps_apart_from_round_numbers_and_other_seeds():
    subject = Subject("", None, (X, Y))
    x, y = (Variant().input(engine, subject, each).reshape(-1) for each in (X, Y))
    together = engine.cat([x, y, engine.arange(-200, 201).double() / 100]).sort()[0]
    assert (together[1:] - together[:-1]).min() > 1e-6
    assert -2 <= x.min() < -1.99 and 1.99 < x.max() <= 2


@pytest.mark.parametrize("law", ["gradient", "forward-mode", "second-order"])
def test_the_script_of_a_large_case_prints_the_wrong_element(law):
    slope = "x.detach().cos()" if law == "second-order" else "2 * x.cos()"
    text = f"x.detach().sin() + (x - x.detach()) * {slope}"
    examination = Examination(engine, Subject("large", Expression(text), (X,)))
    finding = next(examination.findings(LAWS[law]))
    script, printed = examination.reproducer(LAWS[law], finding.question, RIGHT), []
    names = {"torch": engine, "forward_ad": engine.autograd.forward_ad}
    lines = [line for line in script.splitlines() if not line.startswith(("import", "from"))]
    exec("\n".join(lines), {**names, "print": lambda *words: printed.append(words)})
    (miss,) = finding.misses
    assert [float(line[1]) for line in printed[1:]] == pytest.approx(
        [miss.observed, miss.right], rel=1e-4
    )


@pytest.mark.parametrize("real", ["float64", "float32"])
def test_a_generated_call_without_elements_has_a_right_gradient(real):
    subject = Subject(
        "empty", Expression("x.sum()"), (Input("x", (2, 0), (), "float64", True),), DRAWN
    )
    findings = list(Examination(engine, subject, Variant(real)).findings(LAWS["gradient"]))
    assert findings and all(each.observed == each.right == "the derivative" for each in findings)
