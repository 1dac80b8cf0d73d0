"""What a broken operator cannot hide behind: an open point, a missing feature, or being right."""

import contextlib
import io
import json
from dataclasses import replace
from pathlib import Path

import pytest

from conformance.cli import main
from conformance.results.differences import compare
from conformance.results.storage import load_results

BROKEN = """
import reference_impl as engine

def __getattr__(name):
    return getattr(engine, name)

def with_backward(value, backward):
    methods = dict(forward=staticmethod(lambda ctx, x: value(x)), backward=staticmethod(backward))
    return type("Planted", (engine.autograd.Function,), methods).apply

def raising(error):
    def function(*arguments):
        raise error
    return function

def importing(ctx, grad):
    import no_such_module

sin = lambda x: engine.sin(x) * float("nan")
cos = lambda x: engine.cos(x) * float("inf")
tan = lambda x: engine.tan(x) + engine.rand(x.shape)
atan = raising(RuntimeError("bad shape"))
asinh = lambda x: x.asinh() + "1"
erf = lambda x: (lambda: x)(x)
exp = with_backward(engine.exp, lambda ctx, grad: None * 2)
expm1 = with_backward(engine.expm1, lambda ctx, grad: object().never_saved * grad)
sinh = with_backward(engine.sinh, lambda ctx, grad: (lambda: grad)(misspelt=1))
cosh = with_backward(engine.cosh, lambda ctx, grad: [] < 1)
tanh = with_backward(engine.tanh, importing)
sigmoid = with_backward(engine.sigmoid, lambda ctx: None)
log = with_backward(engine.log, raising(RuntimeError("its derivative is not implemented")))
log2 = with_backward(engine.log2, raising(NotImplementedError()))
log10 = raising(RuntimeError("this device does not support float64"))
sqrt = lambda: None
relu = raising(RuntimeError("bad shape"))
abs = lambda x: x.abs() if x.all() else raising(RuntimeError("a zero"))()
acos = with_backward(engine.acos, lambda ctx, grad: grad)
"""
REFUTED = "sin cos tan atan asinh erf exp expm1 sinh cosh tanh sigmoid"
UNSUPPORTED = "log log2 log10 sqrt"
OTHERS = ["-k[sin/nan]", "-k[relu/at-kink]", "-k[abs/at-zero]", "-k[acos/ordinary]"]
SCALED = """
import reference_impl as engine

def __getattr__(name):
    return getattr(engine, name)

sin = lambda x: engine.sin(x) * 1.0005
cos = lambda x: engine.cos(x) * (1 + 1e-9)
"""
RELEASED = Path(__file__).parents[1] / "samples/format-1/suites/operators.json"


def command(folder, *arguments):
    with contextlib.redirect_stdout(io.StringIO()):
        code = main([*map(str, arguments), "--suite=operators", f"--json={folder / 'out.json'}"])
    return code, json.loads((folder / "out.json").read_text())


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("broken")
    (folder / "broken.py").write_text(BROKEN)
    chosen = [f"-k[{name}/ordinary]" for name in f"{REFUTED} {UNSUPPORTED}".split()]
    code, data = command(folder, "run", "--target", folder / "broken.py", *chosen, *OTHERS)
    assert code == 1
    return {(each["claim"], each["case"]): each["verdict"] for each in data["runs"][0]["results"]}


@pytest.mark.parametrize("name", REFUTED.split())
def test_no_slope_at_an_ordinary_point_or_a_mistake_of_the_target_is_refuted(verdicts, name):
    assert verdicts["operator.gradient", f"{name}/ordinary"] == "refuted"


@pytest.mark.parametrize("name", UNSUPPORTED.split())
def test_what_the_target_says_that_it_lacks_is_unsupported(verdicts, name):
    assert verdicts["operator.gradient", f"{name}/ordinary"] == "unsupported"


def test_no_law_holds_of_an_operator_that_gives_only_nan_but_an_open_point_stays_open(verdicts):
    assert {verdict for (_, case), verdict in verdicts.items() if case == "sin/ordinary"} == {
        "refuted"
    }
    assert verdicts["operator.gradient", "sin/nan"] == "skipped"


@pytest.mark.parametrize("case", ["exp/ordinary", "acos/ordinary", "relu/at-kink", "abs/at-zero"])
def test_no_law_leaves_a_broken_operator_undecided(verdicts, case):
    own = {claim: verdict for (claim, each), verdict in verdicts.items() if each == case}
    assert "refuted" in own.values() and "skipped" not in own.values()
    for law in ("second-order", "float32", "layout", "subgradient", "least-norm"):
        assert own.get(f"operator.{law}", "refuted") == "refuted"


def test_two_right_values_differ_if_their_bounds_do_not_explain_the_gap(tmp_path):
    (tmp_path / "scaled.py").write_text(SCALED)
    chosen = ["-k[sin/ordinary]", "-k[cos/ordinary]"]
    code, data = command(tmp_path, "diff", "reference", tmp_path / "scaled.py", *chosen)
    changes = {(each["claim"], each["case"]): each["change"] for each in data["differences"]}
    assert code == 1
    assert {case for _, case in changes} == {"sin/ordinary"}
    assert changes["operator.gradient", "sin/ordinary"] == "computes other values"
    assert "began to raise" not in changes.values()


@pytest.mark.slow
def test_results_of_the_first_release_compare_alike_with_a_run_of_today(tmp_path):
    (stored,) = load_results(RELEASED).runs
    chosen = {f"-k[{each.case}]" for each in stored.results}
    command(tmp_path, "run", "--target=torch", *chosen)
    (today,) = load_results(tmp_path / "out.json").runs
    keys = {each.key for each in stored.results}
    today = replace(today, results=tuple(each for each in today.results if each.key in keys))
    comparison = compare(stored, today)
    assert (comparison.differences, len(comparison.alike)) == ((), len(keys))
