"""`pytest --conformance-harvest`, on a small library with tests of its own."""

import json
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from conformance.plugins.harvest import keeping
from conformance.plugins.harvest.examining import gathered
from conformance.plugins.harvest.keeping import Store
from conformance.plugins.harvest.watching import watching
from tests.checking.functions import Square, function

LIBRARY = """
import torch


class Power(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, n):
        ctx.save_for_backward(x)
        ctx.n = n
        return x**n

    @staticmethod
    def backward(ctx, grad):
        return grad * 2 * ctx.saved_tensors[0] ** (ctx.n - 1), None


class Spike(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: (x > 0).to(x.dtype))
    backward = staticmethod(lambda ctx, grad: grad)


class Unused(torch.autograd.Function):
    pass


@torch.library.custom_op("mylib::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return 2 * x


twice.register_autograd(lambda ctx, grad: 3 * grad)
power = Power.apply
"""
TESTS = """
import mylib
import pytest
import torch


@pytest.mark.parametrize("size", [500, 70])
@pytest.mark.parametrize("n", [2, 3])
def test_power(n, size):
    x = torch.randn(size, requires_grad=True)
    assert torch.equal(mylib.power(x, n), x**n)


def test_others():
    assert mylib.Spike.apply(mylib.twice(torch.ones(2))).tolist() == [1, 1]
"""
HARVEST = "--conformance-harvest"


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def library(project):
    project.write("mylib.py", LIBRARY)
    project.write("extra.py", "import torch\nclass Forgotten(torch.autograd.Function): ...\n")
    project.write("test_mylib.py", TESTS)
    return project


@pytest.mark.slow
def test_a_finding_fails_the_run_with_a_test_to_paste_and_a_report(library):
    done = run_pytest(HARVEST, "--conformance-json=found.json")
    assert (done.returncode, "5 passed" in done.stdout) == (1, True), done.stdout
    assert "mylib.Power/float32*,3\n" in done.stdout and "float32*,2" not in done.stdout
    assert "not reached by any test: mylib.Unused, Forgotten (extra.py)" in done.stdout
    assert re.search("undecided: mylib.Spike: .*surrogate=True", done.stdout)
    tests = re.findall(r"^import .*?    check\(.*?\n", done.stdout, re.M | re.S)
    assert "torch.empty((70,)" in tests[0]
    library.write("test_pasted.py", "\n".join(tests))
    assert "2 failed" in run_pytest("test_pasted.py").stdout
    command = [sys.executable, "-m", "conformance", "report", "found.json", "--format", "csv"]
    report = subprocess.run(command, capture_output=True, text=True).stdout
    assert re.search(r"harvest.gradient.*mylib::twice.*refuted", report), report


@pytest.mark.slow
def test_a_baseline_written_under_xdist_excuses_the_same_findings_and_no_others(library):
    baseline = "--conformance-baseline=known.toml"
    done = run_pytest(HARVEST, baseline, "--conformance-update-baseline", "-n", "2")
    assert (done.returncode, "2 failing as the baseline expects" in done.stdout) == (0, True)
    library.write("mylib.py", LIBRARY.replace("3 * grad", "2 * grad"))
    done = run_pytest(HARVEST, baseline, "--conformance-json=found.json")
    assert done.returncode == 1 and "(now holds)" in done.stdout
    assert "1 failing as the baseline expects" in done.stdout
    with open("found.json") as file:
        assert json.load(file)["runs"][0]["target"]["name"] == "harvest"


@pytest.mark.slow
def test_a_harvest_of_nothing_does_not_pass(project):
    project.write("test_plain.py", "def test_plain(): pass")
    done = run_pytest(HARVEST)
    assert (done.returncode, "nothing was checked" in done.stdout) == (1, True)


def test_a_missing_baseline_is_refused_before_any_test(library):
    done = run_pytest(HARVEST, "--conformance-baseline=absent.toml")
    assert (done.returncode, "no such baseline" in done.stderr) == (4, True)


def test_the_smallest_call_is_kept_as_it_was_and_one_that_raises_is_not():
    store, plain = Store(torch), torch._ops.OpOverload.__call__
    with watching(store):
        for x in (torch.ones(5), torch.full((3,), 2.0), torch.ones(4), torch.ones(0)):
            Square.apply(x.requires_grad_())
            x.detach().zero_()
        Square.apply(torch.ones(1))
        with pytest.raises(TypeError):
            Square.apply(torch.ones(1, requires_grad=True), 1)
    (kept,) = store.kept.values()
    assert kept.args[0].tolist() == [2, 2, 2] and kept.args[0].grad_fn is None
    assert torch._ops.OpOverload.__call__ is plain


def test_a_call_is_not_kept_if_an_object_among_its_arguments_holds_an_input():
    store, x = Store(torch), torch.ones(2, requires_grad=True)
    assert store.candidate("other", None, (x, SimpleNamespace(matrix=x.clone())), {})
    assert not store.candidate("same", None, (x, SimpleNamespace(matrix=x)), {})
    assert "holds one of its inputs" in store.passed_over["same"]


def test_the_pasted_test_of_a_function_in_a_test_file_repeats_the_finding(monkeypatch):
    wrong = function(torch.clone, lambda grad, x: 2 * grad, "Wrong")
    wrong.__module__ = "test_own"
    monkeypatch.setitem(sys.modules, "test_own", SimpleNamespace(Wrong=wrong))
    store = Store(torch)
    with watching(store):
        wrong.apply(torch.ones(2))
    (examined,) = gathered(store).examined
    assert examined.test.startswith("import test_own\n")


def test_what_does_not_fit_is_named_and_not_kept(monkeypatch):
    monkeypatch.setattr(keeping, "MOST_BYTES", 1000)
    store = Store(torch)
    for subject, size in (("many", 1), ("large", 1000)):
        for option in range(100):
            if call := store.candidate(subject, None, (torch.ones(size), option), {}):
                store.keep(call)
    assert len(store.kept) == keeping.MOST_OPTIONS
    assert set(store.passed_over) == {"many", "large"}
