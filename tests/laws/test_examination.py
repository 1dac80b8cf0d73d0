"""The laws take any callable, in any variant, with any oracle, and need no claim."""

import math
import subprocess
import sys

import pytest

import reference_impl as engine
from conformance.laws import (
    FAR,
    LAWS,
    OPEN,
    Examination,
    Expression,
    Input,
    Layout,
    Miss,
    Slopes,
    Subject,
    Variant,
)

X = Input("x", (2, 2), (0.5, -1.0, 2.0, 1.5), "float64", varies=True)
Y = Input("y", (2,), (3.0, -2.0), "float64", varies=True)


def product(torch, tensors):
    return tensors["x"] * tensors["y"]


def with_backward(backward, value=lambda x: x * 1):
    methods = {"forward": staticmethod(lambda ctx, x: value(x)), "backward": staticmethod(backward)}
    return type("Planted", (engine.autograd.Function,), methods).apply


def findings(function, law="gradient", inputs=(X, Y), kind="ordinary", **options):
    subject = Subject("mine", function, inputs, kind)
    return list(Examination(engine, subject, **options).findings(LAWS[law]))


@pytest.mark.parametrize("law", ["gradient", "float32", "second-order", "mutation", "no-grad"])
def test_a_plain_callable_obeys_the_laws(law):
    found = findings(product, law)
    assert any(each.right is not None for each in found)
    assert not any(each.is_refuted or each.misses for each in found)


def test_a_finding_names_the_input_and_the_element_that_is_wrong():
    skewed = with_backward(lambda ctx, grad: grad * engine.tensor([1.0, 3.0]))
    first = findings(lambda torch, tensors: tensors["x"] * skewed(tensors["y"]))[0]
    (miss,) = first.misses
    right = 0.7 * -1.0 + -0.4 * 1.5  # The weights of the second column, times that column.
    assert first.is_refuted
    assert miss == Miss("y", (1,), False, *map(pytest.approx, (3 * right, right)), miss.bound)
    assert 0 < miss.bound < 1e-5


def test_a_variant_decides_the_tensors_that_the_subject_gets():
    seen = set()

    def watched(torch, tensors):
        seen.add((tensors["x"].dtype, tensors["x"].is_contiguous()))
        return product(torch, tensors)

    findings(watched, "no-grad", variant=Variant("float32", Layout.STRIDED))
    assert seen == {(engine.float32, False)}


def test_the_oracle_that_is_given_decides():
    class Doubling(Slopes):
        def gradient(self, again=False):
            found = super().gradient(again)
            return found._replace(values=[2 * each for each in found.values])

    assert all(each.is_refuted for each in findings(product, oracle=Doubling))


def test_the_laws_of_one_examination_share_a_measurement_and_two_examinations_do_not():
    calls = []
    subject = Subject("mine", lambda *given: calls.append(1) or product(*given), (X, Y))

    def cost(examination):
        calls.clear()
        list(examination.findings(LAWS["gradient"]))
        return len(calls)

    first, second = Examination(engine, subject), Examination(engine, subject)
    assert cost(first) == cost(second) > 3 * cost(first)


@pytest.mark.parametrize(("kind", "is_refuted"), [(FAR, True), (OPEN, False)])
def test_backward_may_raise_without_slopes_only_where_the_rules_promise_nothing(kind, is_refuted):
    broken = with_backward(lambda ctx, grad: 1 / 0, lambda x: x * math.inf)
    found = findings(lambda torch, tensors: broken(tensors["x"]), inputs=(X,), kind=kind)
    assert [each.is_refuted for each in found] == [is_refuted] * 2


@pytest.mark.parametrize(
    ("text", "shown"), [("x * float('nan')", "nan"), ("x.reshape(3)", "raises")]
)
def test_a_call_that_fails_at_an_ordinary_point_has_a_script_that_shows_it(text, shown, capsys):
    examination = Examination(engine, Subject("mine", Expression(text), (X,)))
    (finding,) = examination.findings(LAWS["vmap"])
    script = examination.reproducer(LAWS["vmap"], finding.question, "something else")
    try:
        exec(script.removeprefix("import torch"), {"torch": engine})
    except RuntimeError:
        print("raises")
    assert finding.is_refuted
    assert shown in capsys.readouterr().out


def test_importing_the_laws_imports_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import conformance.laws;"
        "print({n.split('.')[0] for n in sys.modules.keys() - before} - sys.stdlib_module_names)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "{'conformance'}\n"
