import json

import numpy as np
import pytest

from conformance.probe import packing

LOADS = "observe('grads', {name: torch.values[name] for name in torch.values})"
RANDOM = np.random.default_rng(0)
LARGE = RANDOM.normal(size=(40, 30)).astype("float32")
UNRELATED = (RANDOM.normal(size=(2, 40)) * 1e-7).astype("float32")
TERMS = RANDOM.normal(size=(50, 40)).astype("float32")
TERMS -= TERMS.mean(0)
NOISES = TERMS.sum(0), TERMS[::-1].sum(0)  # Zero in exact arithmetic, and added in two orders.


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


def test_no_other_tensor_excuses_a_difference(diff):
    x, y = UNRELATED
    sixteen_bits = np.float32(2**-20) * RANDOM.integers(128, 256, size=(2, 40)).astype("float32")
    pairs = {
        "tiny": (x, y),
        "ordinary": (x * 1e7, y * 1e7),
        "other.bias": (x, y),
        "scalar": (x[0], y[0]),
        "exact": (np.sign(x) / 4096, np.sign(y) / 4096),
        "exact scalar": (np.float32(1 / 4096), np.float32(1 / 2048)),
        "step": tuple((LARGE + 1e-4 * LARGE[::order]) - LARGE for order in (1, -1)),
        "from bfloat16": tuple(sixteen_bits),
        "from float16": tuple((UNRELATED * 30).astype("float16").astype("float32")),
    }
    others = {"mask": np.float32([0.3, -1e9]), "tokens": np.arange(99) * 1e6, "fc.weight": LARGE}
    a, b = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    assert diff(a | others, b | others).found.keys() == pairs.keys()


def test_no_mask_or_outlier_excuses_the_rest_of_its_tensor(diff):
    huge = {
        "mask": np.full(5000, -1e9),
        "two masks": np.repeat([-1e4, -1e9, -2e9, np.finfo("float32").min], 999),
        "added mask": LARGE.ravel() - 1e4,
        "outliers": 3.0 ** np.arange(10, 20),
    }
    a, b = (
        {name: np.append(row, rest).astype("float32") for name, rest in huge.items()}
        for row in (LARGE, changed(LARGE, (0, 2), LARGE[0, 2] + 0.01))
    )
    found = diff(a, b).found
    assert {name: each["worst"]["index"] for name, each in found.items()} == {n: [2] for n in huge}


def test_an_exact_zero_is_told_by_its_own_bits_or_by_its_layers_weight(diff):
    a, b = (
        {
            "alone": NOISES[side],
            "scalar": NOISES[side][0],
            "exactly zero on one side": NOISES[0] * side,
            "beside queries": np.append(LARGE[0], NOISES[side] * np.float32(0.3)),
            "key.weight": LARGE,
            "key.bias": np.float32([8.5e-6, -9.2e-6][side]),
            "clipped.weight": LARGE,
            "clipped.bias": UNRELATED[side],
        }
        for side in (0, 1)
    )
    assert diff(a, b).code == 0


def test_a_tiny_bias_that_is_scaled_shifted_or_changed_in_one_element_is_no_zero(diff):
    x = UNRELATED[0]
    changes = {"scaled": x * 1.01, "shifted": x + 1e-7, "element": changed(x, 3, x[3] * 2)}
    weights = {f"{name}.weight": LARGE for name in changes}
    b = {f"{name}.bias": value for name, value in changes.items()}
    assert diff(dict.fromkeys(b, x) | weights, b | weights).found.keys() == b.keys()


def test_the_tolerance_applies_to_a_number_however_it_is_nested(diff):
    def nested(x):
        return {
            "beside none": [x, None],
            "beside text": [["loss", x], True],
            "beside a count": [10**9, x],
            "ragged": [[1.0, 2.0], [x]],
            "in a set": {x},
            "in a set of tuples": {("loss", np.float32(x))},
        }

    assert diff(nested(1.0), nested(1 + 1e-6)).code == 0
    strict = diff(nested(1.0), nested(1 + 1e-6), "--tolerance", "0").found
    assert strict.keys() == nested(1.0).keys()
    assert strict["ragged"]["worst"]["index"] == [1, 0]
    assert diff(nested(1.0), nested(1.01)).found.keys() == strict.keys()
    assert diff(nested(1.0), nested(1.01), "--tolerance", "0.02").code == 0
    assert diff({"steps": [10**6, 0.5]}, {"steps": [10**6 + 1, 0.5]}).code == 1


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


NORMALISED = """
torch.manual_seed(0)
torch.set_num_threads(torch.threads)
nn, x, target = torch.nn, torch.randn(16, 3, 24, 24), torch.randn(16, 8, 20, 20)
net = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Conv2d(8, 8, 3), nn.BatchNorm2d(8))
for reduction in ("mean", "sum"):
    net.zero_grad()
    nn.functional.mse_loss(net(x), target, reduction=reduction).backward()
    net[3].weight.grad[3] *= torch.factor
    observe(reduction, {name: p.grad for name, p in net.named_parameters()})
"""


@pytest.mark.slow
def test_a_net_with_batch_norm_on_more_threads_differs_only_where_it_was_changed(project):
    project.claims(a=NORMALISED)
    adapter = "import torch\n__getattr__ = lambda name: getattr(torch, name)\n"
    project.write("a.py", adapter + "threads, factor = 1, 1")
    project.write("b.py", adapter + "threads, factor = 4, 1.01")
    assert project.conformance("diff", "a.py", "b.py", "--json", "diff.json").code == 1
    (found,) = json.loads((project.root / "diff.json").read_text())["differences"]
    labels = [each["label"] for each in found["observations"]]
    assert labels == ["mean['3.weight']", "sum['3.weight']"]
