"""From what a script called to the cases that run, and what the commands make of them."""

import json
import operator

import pytest

from conformance.catalog import load_catalog
from conformance.cli import main
from conformance.results.usage import UseKind
from conformance.shipped import Suite
from conformance.usage import recording
from conformance.usage.coverage import by_reference, load_coverage, subjects_of
from conformance.usage.recording import Call

pytestmark = pytest.mark.slow

BACKWARD = Call(UseKind.FEATURE, "a backward pass", "train.py:9")
# Their claims are about no call that a script can be seen to make.
GENERAL = {"dispatch", "doc-tables", "factories", "interaction", "misnomer", "variable"}
WRONG_CLAMP = """
import torch
from torch import *

plain = torch.Tensor.clamp
torch.Tensor.clamp = lambda x, *args, **kwargs: plain(x, *args, **kwargs) + 7 * (x - x.detach())


def __getattr__(name):
    return getattr(torch, name)
"""
SCRIPT = """import torch
scale = torch.tensor([[2.0]], requires_grad=True)
y = scale.clamp(max=2.0)
torch.nn.RNN(1, 1)(y)[0].backward()
"""


@pytest.fixture(scope="module")
def catalog():
    return load_catalog((), {Suite.CORE, Suite.OPERATORS, Suite.COMPILED})


def usage_of(catalog, *calls):
    return load_coverage().usage("train.py", [BACKWARD, *calls], [], catalog)


def test_all_that_the_file_names_exists_and_no_topic_is_forgotten(catalog):
    import torch.utils.checkpoint

    coverage, named = load_coverage(), by_reference(catalog.claims.values())
    references = {*coverage.operators, *(r for f in coverage.features.values() for r in f.claims)}
    assert references <= named.keys()
    topics = {name.partition(".")[0] for each in references for name in named[each]}
    assert {claim.topic for claim in catalog.claims.values()} - topics == GENERAL
    subjects = subjects_of(claim for claim in catalog.claims.values() if claim.is_law)
    assert {name for names in coverage.spellings.values() for name in names} <= subjects
    assert all(callable(operator.attrgetter(name)(torch)) for name in coverage.watched)


@pytest.mark.parametrize(
    ("called", "subjects"),
    [
        ("Tensor.clamp_", {"clamp"}),
        ("Tensor.mul", {"mul", "Tensor.__mul__", "Tensor.__rmul__"}),
        ("Tensor.copy_", {"Tensor.copy_"}),
        ("conv2d", {"nn.functional.conv2d"}),
        ("Tensor.type_as", {"Tensor.to"}),
        ("lstm", set()),
    ],
)
def test_a_call_is_covered_by_the_operators_that_it_may_be(catalog, called, subjects):
    _, use = usage_of(catalog, Call(UseKind.OPERATOR, called, "train.py:1")).uses
    assert (set(use.subjects), use.is_covered) == (subjects, bool(subjects))


def test_a_law_of_a_feature_applies_only_if_that_is_used(catalog):
    second = Call(UseKind.FEATURE, "a pass with create_graph", "train.py:9")
    plain, twice = set(usage_of(catalog).laws), set(usage_of(catalog, second).laws)
    assert "operator.gradient" in plain
    assert twice - plain == {"operator.second-order", "operator.third-order"}


def test_only_torch_compile_brings_its_suite():
    compiling = Call(UseKind.FEATURE, "compile", "train.py:1")
    coverage = load_coverage()
    assert coverage.suites_for([compiling]) - coverage.suites_for([BACKWARD]) == {Suite.COMPILED}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.py").write_text(SCRIPT)
    (tmp_path / "wrong.py").write_text(WRONG_CLAMP)

    def run(text):
        code = main(text.split())
        return code, "".join(capsys.readouterr())

    return run


def test_a_saved_selection_shows_a_later_change_first_with_the_users_line(command, tmp_path):
    code, out = command(
        "run --target torch --used-by train.py -k subgradient. --json old.json "
        "--baseline base.toml --update-baseline"
    )
    assert code == 0
    (run,) = json.loads((tmp_path / "old.json").read_text())["runs"]
    claims = {each["claim"] for each in run["results"]}
    assert claims == {"subgradient.clamp", "subgradient.clamp-tensor-bound"}
    assert "These results are a selection" in command("report old.json --format text")[1]

    code, out = command("diff old.json wrong.py")
    assert code == 1
    first, rest = out.split("used, and not covered by any claim: 1\n")
    assert "changed: 1\nclamp  train.py:3" in first
    assert "x.grad" in first
    assert rest.startswith("rnn_tanh  train.py:4")


def test_a_file_that_lacks_what_the_script_uses_does_not_pass(command, monkeypatch):
    calls = [BACKWARD, Call(UseKind.OPERATOR, "hypot", "train.py:3")]
    monkeypatch.setattr(f"{recording.__package__}.record_on", lambda *_: (calls, []))
    command("run --target reference -k backward.accumulates --json part.json")
    code, out = command("diff part.json part.json --used-by train.py")
    assert code == 1
    assert "1 used and run on neither side in train.py: hypot" in out
    code, out = command("run --target reference --used-by train.py -k subgradient.clamp")
    assert code == 2
    assert "nothing that train.py uses matches 'subgradient.clamp'" in out
