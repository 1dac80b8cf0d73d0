"""A variant is held to the plain call, and a target without float64 still gets verdicts."""

from types import SimpleNamespace

import pytest

import reference_impl as engine
from conformance.laws import (
    LAWS,
    Examination,
    Expression,
    Input,
    Layout,
    Plain,
    Spread,
    Subject,
    Variant,
)

X = Input("x", (2, 2), (0.51, -1.03, 1.9, 1.47), "float64", varies=True)
Y = Input("y", (2,), (0.3, -0.8), "float64", varies=True)
LARGE = (X._replace(shape=(300, 2), values=Spread()), Y)
RIGHT, WRONG = "(x * y).tanh()", "(x * y).tanh() + 0.2 * (x - x.detach())"
VARIANTS = [
    *(Variant(layout=each) for each in (Layout.TRANSPOSED, Layout.SLICED, Layout.EXPANDED)),
    Variant(incoming=Layout.CONSTANT),
    Variant("float16"),
    Variant("float32", others="float64"),
    Variant(wrap=Expression("lambda *inputs: f(*inputs).clone()")),
]


def findings(text, inputs=(X, Y), law="gradient", torch=engine, **options):
    subject = Subject("mine", Expression(text), inputs)
    return list(Examination(torch, subject, **options).findings(LAWS[law]))


@pytest.mark.parametrize("inputs", [(X, Y), LARGE])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_holds_where_it_gives_the_plain_gradient(variant, inputs):
    finding = findings(RIGHT, inputs, variant=variant, oracle=Plain)[0]
    assert finding.right is not None and not finding.is_refuted


def test_a_wrapper_that_changes_the_gradient_is_refuted():
    wrap = Expression("lambda x, y: f(x, y) + (x - x.detach())")
    assert findings(RIGHT, variant=Variant(wrap=wrap), oracle=Plain)[0].is_refuted


def test_a_plain_gradient_that_the_slopes_deny_decides_nothing():
    assert findings(WRONG, variant=Variant("float16"), oracle=Plain)[0].right is None


def test_a_gradient_of_none_is_shown_as_none_unless_zeros_are_right():
    assert findings("x * y.detach()")[0].observed[1] is None
    assert findings("x * y.detach()", LARGE)[0].observed == "None for y"
    assert not findings("x + y.detach().floor()")[0].is_refuted
    detached = findings("x.detach().exp()", (X,))[0]
    assert (detached.observed, detached.is_refuted) == (None, True)
    assert detached.remark == "Output 0 does not require grad."


def refusing(data, dtype=None, **options):
    if dtype is engine.float64:
        raise TypeError("Cannot convert to float64")
    return engine.tensor(data, dtype=dtype, **options)


@pytest.mark.parametrize("inputs", [(X, Y), LARGE])
@pytest.mark.parametrize("law", ["gradient", "forward-mode"])
@pytest.mark.parametrize(
    ("change", "words"), [({"tensor": refusing}, "refuses"), ({"float64": engine.float32}, "gives")]
)
def test_a_target_without_float64_is_judged_in_float32_and_told_so(change, words, law, inputs):
    torch = SimpleNamespace(**vars(engine) | change)
    told, *right = findings(RIGHT, inputs, law, torch)
    assert words in told.observed
    assert all(each.right is not None and not each.is_refuted for each in right)
    assert findings(WRONG, inputs, law, torch)[1].is_refuted
