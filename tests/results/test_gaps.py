import json

import numpy as np
import pytest

from conformance.probe import packing

LOADS = "observe('grads', {name: torch.values[name] for name in torch.values})"
RANDOM = np.random.default_rng(0)
LARGE = RANDOM.normal(size=(40, 30)).astype("float32")
NOISES = (RANDOM.normal(size=(2, 16)) * 1e-7).astype("float32")


@pytest.fixture
def diff(project):
    """Compare two targets that hold the given named arrays."""
    project.claims(a=LOADS)

    def compare(a, b, *options):
        for name, values in (("a", a), ("b", b)):
            np.save(f"{name}.npy", np.array(values, dtype=object))
            code = f"import numpy\nvalues = numpy.load('{name}.npy', allow_pickle=True).item()"
            project.write(f"{name}.py", code)
        outcome = project.conformance("diff", "a.py", "b.py", "--json", "diff.json", *options)
        outcome.text = " ".join(outcome.out.split())
        outcome.data = json.loads((project.root / "diff.json").read_text())
        found = [each for case in outcome.data["differences"] for each in case["observations"]]
        outcome.found = {each["label"][7:-2]: each for each in found}
        return outcome

    return compare


def changed(array, index, value):
    result = array.copy()
    result[index] = value
    return result


def test_rounding_is_no_difference_and_noise_is_named(diff):
    jitter = RANDOM.normal(size=LARGE.shape)
    double = LARGE.astype("float64")
    a = {"single": LARGE, "double": double, "zero": NOISES[0], "nan": np.full(99, np.nan)}
    b = a | {
        "single": (LARGE + 1e-6 * jitter).astype("float32"),
        "double": double + 1e-15 * jitter,
        "zero": NOISES[1],
    }
    outcome = diff(a, b)
    assert outcome.code == 0
    assert [each["label"] for each in outcome.data["noise"]] == ["grads['zero']"]
    assert "taken for rounding noise" in outcome.text
    assert diff(a, b, "--tolerance", "0").found.keys() == {"single", "double", "zero"}


def test_real_changes_count_however_small_their_tensor_is_beside_the_others(diff):
    tiny = LARGE * 1e-9
    pairs = {
        "element": (LARGE, changed(LARGE, (31, 7), LARGE[31, 7] * 1.01)),
        "tiny element": (tiny, changed(tiny, (31, 7), tiny[31, 7] * 1.01)),
        "scaled": (tiny, tiny * 1.01),
        "negated": (tiny, -tiny),
        "shifted": (tiny, tiny + 1e-9),
        "lost": (tiny, tiny * 0),
        "scalar": (np.float32(1e-9), np.float32(1.01e-9)),
        "double": (LARGE.astype("float64"), LARGE.astype("float64") * (1 + 1e-7)),
        "whole": (np.arange(99) + 2**60, changed(np.arange(99) + 2**60, 0, 2**60 + 1)),
        "mask": (LARGE > 0, changed(LARGE > 0, (0, 0), LARGE[0, 0] <= 0)),
        "complex": (LARGE * 1j, (LARGE * 1j).conj()),
        "nan": (LARGE, changed(LARGE, (2, 3), np.nan)),
        "infinity": (np.array([1, np.inf]), np.array([1, -np.inf])),
        "none": (LARGE, None),
        "shape": (LARGE, LARGE.reshape(30, 40)),
        "dtype": (LARGE, LARGE.astype("float64")),
    }
    a, b = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    outcome = diff(a | {"gone": LARGE}, b)
    assert (outcome.code, outcome.found.keys()) == (1, {*pairs, "gone"})
    element = outcome.found["element"]
    assert (element["differing"], element["elements"]) == (1, 1200)
    assert element["worst"] == {"index": [31, 7], "a": LARGE[31, 7], "b": b["element"][31, 7]}
    assert "pieces" not in element["a"]["observed"]["packed"]
    for words in (
        "grads['element'] 1 of 1,200 elements differs",
        "worst at [31, 7]",
        "1 of them by NaN or infinity worst at [2, 3]",
        "A a tensor float32[40, 30] B None",
        "B a tensor float32[30, 40]",
        "B a tensor float64[40, 30]",
        "B not observed",
    ):
        assert words in outcome.text


def test_the_tolerance_comes_from_the_option_or_the_setting(diff, project):
    a, b = {"w": LARGE}, {"w": LARGE * 1.01}
    project.write("pyproject.toml", "[tool.conformance]\ntolerance = 0.02")
    assert diff(a, b).code == 0
    assert diff(a, b, "--tolerance", "1e-3").code == 1
    assert project.conformance("diff", "a.py", "b.py", "--tolerance=nan").code == 2


def test_a_tensor_of_many_pieces_goes_through_files_reports_and_baselines(project):
    project.claims(a="observe('w', torch.w)")
    project.write("target.py", "import numpy\nw = numpy.ones((600, 1000), 'float32')")
    project.write("other.py", "from target import w\nw[599, 998] = 2")
    baseline = ("--baseline", "baseline.toml")
    assert project.run(*baseline, "--update-baseline").code == 0
    assert project.run(*baseline).code == 0
    assert "worst at [599, 998]" in project.conformance("diff", "results.json", "other.py").out
    page = project.conformance("report", "results.json", "--format", "html").out
    assert "of shape [600, 1000]" in page
    assert len(page) < 600 * 1000, "the page spells out every element"
    saved = project.root / "results.json"
    saved.write_text(saved.read_text().replace("AACAPwAA", "AACAPwAB", 1))
    assert project.conformance("diff", "results.json", "other.py").refused("damaged")


def test_too_many_elements_are_refused_before_any_is_read(project):
    half = packing.MAX_ELEMENTS // 2 + 1
    project.write("target.py", f"class Huge:\n    shape, tolist = [{half}], None")
    project.claims(a="observe('grads', [torch.Huge(), torch.Huge()])")
    result = project.run().results["a"]
    assert result["verdict"] == "error"
    assert "grads: with it the case observes 20,000,002 tensor elements" in result["reason"]
    assert "the limit is 20,000,000" in result["reason"]


ENCODER = """
torch.manual_seed(0)
for dtype in (torch.float32, torch.float64):
    model = torch.nn.TransformerEncoderLayer(32, 4, 64, dropout=0.0).to(dtype)
    x, weights = torch.randn(2, 10, 8, 32, dtype=dtype)
    (model(x[:, torch.order]) * weights[:, torch.order]).sum().backward()
    model.norm1.bias.grad[3] *= torch.factor
    key_bias = model.self_attn.in_proj_bias.grad[32:64]
    observe(str(dtype), {"key bias": key_bias, **{n: p.grad for n, p in model.named_parameters()}})
"""


@pytest.mark.slow
def test_an_encoder_summed_in_another_order_differs_only_where_it_was_changed(project):
    project.claims(a=ENCODER)
    adapter = "import torch\n__getattr__ = lambda name: getattr(torch, name)\n"
    project.write("a.py", adapter + "order, factor = [0, 1, 2, 3, 4, 5, 6, 7], 1")
    project.write("b.py", adapter + "order, factor = [5, 2, 7, 0, 3, 6, 1, 4], 1.01")
    assert project.conformance("diff", "a.py", "b.py", "--json", "diff.json").code == 1
    data = json.loads((project.root / "diff.json").read_text())
    (found,) = data["differences"]
    assert [(each["label"], each["worst"]["index"]) for each in found["observations"]] == [
        ("torch.float32['norm1.bias']", [3]),
        ("torch.float64['norm1.bias']", [3]),
    ]
    assert all("key bias" in each["label"] for each in data["noise"])
