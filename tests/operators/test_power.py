"""Each law finds a fault that is planted in a real operator, and blames no other."""

import json
import operator
from functools import reduce
from pathlib import Path

import pytest

from conformance.cli import main
from conformance.laws import LAWS, Examination
from specs.operators import laws

pytestmark = pytest.mark.slow

# The operator of planted.py, the law that must object, and laws that must not.
PLANTED = {
    "a slope off by 0.01%": ("tanh/ordinary", "gradient", ""),
    "wrong only for large inputs": ("atan/large", "gradient", ""),
    "wrong only without create_graph": ("sinh/ordinary", "gradient", "forward-mode"),
    "wrong only for one keyword": ("addmm/scaled", "gradient", ""),
    "wrong only as a method": ("exp2/ordinary", "gradient", "forward-mode second-order"),
    "detached": ("expm1/ordinary", "gradient", ""),
    "another wrong value than the known one": ("linalg.det/singular", "gradient", ""),
    "wrong only in float32": ("cosh/ordinary", "float32", "gradient"),
    "wrong only in float16": ("sinc/ordinary", "float16", "gradient float32 bfloat16"),
    "wrong only in bfloat16": ("rsqrt/ordinary", "bfloat16", "gradient float32 float16"),
    "wrong only in complex64": ("log1p/complex", "complex64", "complex"),
    "wrong only for two dtypes": ("hypot/ordinary", "mixed-dtypes", "gradient float32"),
    "a square that overflows": ("special.log1p/ordinary", "float16-range", "gradient float16"),
    "flushed to zero in a tail": ("special.expit/ordinary", "float64-range", "gradient"),
    "an exponential that overflows": (
        "nn.functional.logsigmoid/ordinary",
        "float32-range",
        "float32",
    ),
    "wrong only with an offset": ("sigmoid/ordinary", "layout", "gradient incoming-layout"),
    "wrong only after a sum": ("erfinv/ordinary", "incoming-layout", "gradient layout"),
    "the incoming gradient overwritten": ("deg2rad/ordinary", "read-only", "gradient"),
    "a NaN spread to its neighbours": ("i0/nan", "finite-elements", "gradient"),
    "no tangent at a jump": ("frac/at-one", "forward-continuity", "continuity"),
    "not conjugated": ("exp/complex", "complex", "gradient forward-mode"),
    "no subgradient": ("abs/at-zero", "subgradient", "least-norm"),
    "not the least subgradient": ("relu/at-kink", "least-norm", "subgradient gradient"),
    "finite at the edge": ("sqrt/at-zero", "continuity", "subgradient"),
    "wrong from the second order": ("sin/ordinary", "second-order", "gradient third-order"),
    "wrong only at third order": ("cos/ordinary", "third-order", "gradient second-order"),
    "wrong only in forward mode": ("tan/ordinary", "forward-mode", "gradient second-order"),
    "wrong only when nested": ("asin/ordinary", "nested-forward", "forward-mode second-order"),
    "wrong only under func.grad": ("acos/ordinary", "func-grad", "gradient vmap"),
    "wrong only under vmap": ("atanh/ordinary", "vmap", "gradient func-grad"),
    "a NaN swallowed": ("rad2deg/ordinary", "incoming-nan", "gradient"),
    "no version check": ("square/ordinary", "mutation", "gradient"),
    "a write without a version": ("flipud/ordinary", "mutation", "gradient"),
    "wrong only in place": ("erfc/ordinary", "in-place", "gradient"),
    "hidden state": ("nn.functional.dropout1d/ordinary", "checkpoint", ""),
    "records under no_grad": ("log10/ordinary", "no-grad", "gradient"),
    "records in inference mode": ("log2/ordinary", "inference-mode", "no-grad"),
}
# Only a generated call shows these. The operator, the law, and words in the name of each such call.
IN_GENERATED_CALLS = {
    "two keywords at once": ("mean", "gradient", "dim=-1,keepdim=True"),
    "one way of broadcasting": ("maximum", "gradient", "x=2x3x2x2"),
    "one element past a parallel grain": ("neg", "gradient", "x=263x257"),
    "a tangent in four dimensions": ("asinh", "forward-mode", "x=2x3x2x2"),
    "the second order of a large tensor": ("special.expm1", "second-order", "x="),
}


@pytest.fixture(scope="module")
def unexpected(tmp_path_factory):
    """The laws that each case breaks in a way that is not known."""
    path = tmp_path_factory.mktemp("power") / "results.json"
    names = {case.partition("/")[0] for case, _, _ in PLANTED.values()} | {"erf", "log"}
    filters = [f"-k[{name}/" for name in sorted(names)]
    filters += [f"-k{law} [{name}/" for name, law, _ in IN_GENERATED_CALLS.values()]
    target = str(Path(__file__).with_name("planted.py"))
    code = main(["run", "--suite", "operators", "--target", target, "--json", str(path), *filters])
    assert code == 1
    broken = {}
    for result in json.loads(path.read_text())["runs"][0]["results"]:
        if result["verdict"] in ("refuted", "error") and not result["known"]:
            assert result["verdict"] == "refuted", result
            broken.setdefault(result["case"], set()).add(result["claim"].partition(".")[2])
    return broken


@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_breaks_its_own_law(unexpected, fault):
    case, law, spared = PLANTED[fault]
    assert law in unexpected.get(case, ())
    assert unexpected[case].isdisjoint(spared.split())


@pytest.mark.parametrize("fault", IN_GENERATED_CALLS)
def test_a_fault_in_some_calls_is_found_in_those_alone(unexpected, fault):
    name, law, words = IN_GENERATED_CALLS[fault]
    cases = [case for case in unexpected if case.startswith(f"{name}/") and law in unexpected[case]]
    assert cases and all(words in case for case in cases)


def test_every_law_has_a_planted_fault():
    planted = {f"operator.{law}" for _, law, _ in PLANTED.values()}
    assert planted == {each.id for each in laws.__claims__} == {f"operator.{law}" for law in LAWS}


def test_a_fault_in_one_region_leaves_the_other_points_alone(unexpected):
    for name in ("atan", "addmm", "relu", "exp", "sqrt"):
        assert "gradient" not in unexpected.get(f"{name}/ordinary", ())


def test_the_untouched_operator_and_the_rightly_rewritten_one_have_right_gradients(unexpected):
    assert [case for case in unexpected if case.startswith("log/")] == []
    # A custom Function's tangent has no tangent of its own, which is PyTorch's fault.
    assert set().union(*(v for k, v in unexpected.items() if k.startswith("erf/"))) <= {
        "nested-forward",
        "finite-elements",
    }


def test_a_gradient_that_is_off_by_a_thousandth_is_refuted_in_every_operator(monkeypatch):
    import torch

    def slightly_off(function):
        def scale(y):
            if getattr(y, "requires_grad", False):
                y = y.clone()
                y.register_hook(lambda grad: None if grad is None else grad * 1.001)
            return y

        def planted(*arguments, **options):
            found = function(*arguments, **options)
            return [*map(scale, found)] if isinstance(found, tuple | list) else scale(found)

        return planted

    missed = set()
    for arguments in laws.under("no-grad", once_for_each_operator=True)["cases"].values():
        point = arguments["point"]
        *path, name = point.operator.split(".")
        if not point.operator.startswith(("Tensor.", "autograd.")):  # These are no functions.
            with monkeypatch.context() as patch:
                owner = reduce(getattr, path, torch)
                patch.setattr(owner, name, slightly_off(operator.attrgetter(name)(owner)))
                finding = next(Examination(torch, point.subject()).findings(LAWS["gradient"]))
            if not finding.is_refuted:
                missed.add(point.operator)
    flat = {
        "angle",
        "ceil",
        "fill",
        "fix",
        "floor",
        "round",
        "sgn",
        "sign",
        "special.round",
        "trunc",
    }
    assert missed == flat


BROKEN_CHECKPOINT = """
import torch.utils.checkpoint

def __getattr__(name):
    return getattr(torch, name)

def checkpoint(region, *inputs, real=torch.utils.checkpoint.checkpoint, **options):
    if inputs[0].numel() > {most}:
        raise RuntimeError("broken")
    return real(region, *inputs, **options)

torch.utils.checkpoint.checkpoint = checkpoint
"""


@pytest.mark.parametrize(("most", "verdict"), [(0, "unsupported"), (1, "refuted"), (99, "holds")])
def test_an_operator_is_not_blamed_where_no_checkpoint_works(tmp_path, most, verdict):
    adapter, saved = tmp_path / "adapter.py", tmp_path / "results.json"
    adapter.write_text(BROKEN_CHECKPOINT.format(most=most))
    chosen = ["--suite=operators", "-kcheckpoint [sin/ordinary]"]
    main(["run", f"--target={adapter}", f"--json={saved}", *chosen])
    assert [r["verdict"] for r in json.loads(saved.read_text())["runs"][0]["results"]] == [verdict]
