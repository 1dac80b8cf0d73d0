"""Targets on other devices, with the limits and the failures that those have."""

import subprocess
import sys

import pytest

from conformance.catalog import load_catalog
from conformance.runner.scripts import law_reproducer
from conformance.runner.suite import run_cases
from conformance.runner.worker import started
from conformance.shipped import Suite

WITHOUT_FLOAT64 = """
import reference_impl


def __getattr__(name):
    found = getattr(reference_impl, name)

    def make(*arguments, **options):
        if options.get("dtype") == reference_impl.float64:
            {}
        return found(*arguments, **options)

    return make if name in ("tensor", "ones", "zeros") else found
"""
LACKS = {
    "refuses float64": 'raise TypeError("this chip is single precision only")',
    "gives float32 for float64": 'options["dtype"] = reference_impl.float32',
}
SCOPED = """
import contextlib

entered = []


@contextlib.contextmanager
def conformance_case():
    entered.append(True)
    yield
    entered.pop()


def sin(x):
    return x.sin() + entered[0] * (x - x.detach())
"""
DEVICE = """
import contextlib, threading, types

state = threading.local()
broken = []


class Tensor:
    dtype = "float64"

    @property
    def device(self):
        return types.SimpleNamespace(type=getattr(state, "device", "cpu"))

    def __add__(self, other):
        return self

    def tolist(self):
        if broken:
            raise RuntimeError("an earlier kernel failed")
        return 1.0


def tensor(*arguments, **options):
    return Tensor()


def fail():
    broken.append(True)
    raise RuntimeError("an assertion failed on the device")


def conformance_case():
    state.device = "chip"
    return contextlib.nullcontext()


empty = tensor
"""
# Tells where a claim leaves a tensor's device to a default that PyTorch has suspended.
WATCHING = """
import torch

torch.set_default_device("cpu")


def __getattr__(name):
    found = getattr(torch, name)

    def make(*arguments, **options):
        if "device" not in options and not torch._C._len_torch_function_stack():
            raise MemoryError("it would be made on the CPU")
        return found(*arguments, **options)

    return make if name in "tensor ones zeros full empty eye arange rand randn".split() else found
"""


@pytest.mark.parametrize("lack", LACKS)
def test_without_float64_a_claim_that_needs_it_is_unsupported_and_the_user_is_told(project, lack):
    project.write("target.py", WITHOUT_FLOAT64.format(LACKS[lack]))
    project.claims(
        wide="expect(torch.tensor(1.0, dtype=torch.float64) + 1e-12 > 1, True)",
        right="expect(torch.tensor(1.0) * 2, 2.0)",
        wrong="expect(torch.tensor(1.0) * 2, 3.0)",
    )
    outcome = project.run()
    assert outcome.verdicts == {"wide": "unsupported", "right": "holds", "wrong": "refuted"}
    assert outcome.data["runs"][0]["target"]["downgrade"] == lack
    report = project.conformance("report", "results.json", "--format", "markdown")
    assert f"{lack}, so operators" in outcome.out and f"{lack}, so operators" in report.out


def test_with_float64_a_wrong_value_in_it_is_refuted(project):
    project.write("target.py", WITHOUT_FLOAT64.format("pass"))
    project.claims(wide="expect(torch.tensor(1.0, dtype=torch.float64), 2.0)")
    outcome = project.run()
    assert outcome.verdicts == {"wide": "refuted"} and "float32" not in outcome.out


@pytest.mark.parametrize("lack", LACKS)
def test_without_float64_an_operator_still_gets_its_verdict(tmp_path, lack):
    planted = "\n\ndef cos(x):\n    return x.cos() + (x - x.detach()) / 10\n"
    planted += "\n\ndef tanh(x):\n    return x.tanh().detach()\n"
    planted += "\n\ndef exp(x):\n    y = x.exp()\n    y.requires_grad and y.register_hook(fail)\n"
    planted += "    return y\n\n\ndef fail(gradient):\n    raise IndexError\n"
    (tmp_path / "narrow.py").write_text(WITHOUT_FLOAT64.format(LACKS[lack]) + planted)
    catalog = load_catalog(suites=[Suite.OPERATORS])
    law = catalog.claims["operator.gradient"]
    cases = [(law, f"{name}/ordinary") for name in ("sin", "cos", "tanh", "exp")]
    with started([str(tmp_path / "narrow.py")]) as (worker,):
        sin, cos, tanh, exp = run_cases(worker, catalog, cases).results
    assert (sin.verdict, cos.cause) == ("holds", "a wrong value in cos")
    assert tanh.cause == "a gradient of None in tanh"
    assert exp.cause.startswith("IndexError at narrow.py:")


def test_an_operators_reproducer_is_written_and_runs_inside_conformance_case(tmp_path):
    (tmp_path / "scoped.py").write_text(WITHOUT_FLOAT64.format(LACKS["refuses float64"]) + SCOPED)
    catalog = load_catalog(suites=[Suite.OPERATORS])
    law = catalog.claims["operator.gradient"]
    with started([str(tmp_path / "scoped.py")]) as (worker,):
        (result,) = run_cases(worker, catalog, [(law, "sin/ordinary")]).results
        script = law_reproducer(worker, law, result)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.verdict, done.stderr) == ("refuted", "")
    slope = float(done.stdout.split("slope")[-1])
    assert slope == pytest.approx(result.mismatches[0].documented[0], abs=1e-3)


@pytest.mark.parametrize(
    "message",
    ["Operator with name aten::erf has no lowering", "this framework doesn't support float64"],
)
def test_a_backends_word_for_a_missing_kernel_is_unsupported(project, message):
    project.write("target.py", f"def erf():\n    raise RuntimeError({message!r})")
    project.claims(a="torch.erf()", b="with raises(RuntimeError):\n    torch.erf()")
    assert project.run().verdicts == {"a": "unsupported", "b": "unsupported"}


def test_a_case_that_breaks_the_device_is_the_only_one_to_fail(project):
    project.write("target.py", DEVICE)
    reads = "expect(torch.tensor().tolist(), 1.0)"
    project.claims(a="torch.fail()", b=reads, c=f"{reads}\ntorch.broken.append(True)", d=reads)
    outcome = project.run()
    assert outcome.verdicts == {"a": "refuted", "b": "holds", "c": "error", "d": "holds"}
    assert outcome.results["c"]["reason"].startswith("left the chip device unusable")
    assert outcome.data["runs"][0]["target"]["device"] == "chip"


def test_crashes_at_one_place_have_one_cause(project):
    crash = "    signal.raise_signal(signal.SIGSEGV)\n"
    project.write("target.py", f"import signal\ndef one():\n{crash}def other():\n{crash}")
    project.claims(a="torch.one()", b="torch.one()", c="torch.other()")
    causes = [each["cause"] for each in project.run().results.values()]
    places = ["3 in one", "3 in one", "5 in other"]
    assert causes == [f"crashed with SIGSEGV at target.py:{each}" for each in places]


def test_a_hang_in_loading_says_where_it_is(project, monkeypatch):
    monkeypatch.setenv("CONFORMANCE_LOAD_TIMEOUT", "1.5")
    project.write("target.py", "import time\ndef wait():\n    time.sleep(99)\nwait()")
    project.claims(a="expect(1, 1)")
    assert project.run().refused("target.py:4", "target.py:3 in wait", "conformance_case")


def test_a_target_whose_import_starts_a_thread_is_not_forked(project):
    project.write(
        "target.py",
        "from concurrent.futures import ThreadPoolExecutor\n"
        "pool = ThreadPoolExecutor(1)\npool.submit(int).result()",
    )
    project.claims(a="expect(torch.pool.submit(int, '2').result(5), 2)")
    assert project.run().verdicts == {"a": "holds"}


@pytest.mark.slow
def test_one_job_means_one_worker_even_for_slow_cases(project):
    project.write("target.py", "import os, time")
    note = "open(f'{torch.os.getpid()}.at', 'w').close()\nexpect(1, 1)"
    project.claims(slow=f"{note}\ntorch.time.sleep(1.3)", **{f"c{n}": note for n in range(650)})
    assert project.run("--jobs", 1).code == 0
    assert len(list(project.root.glob("*.at"))) == 1
    assert project.run("--jobs", 0).code == 2


@pytest.mark.slow
def test_no_claim_relies_on_the_default_device_inside_backward(tmp_path):
    (tmp_path / "watching.py").write_text(WATCHING)
    catalog = load_catalog()
    cases = [case for case in catalog.select([]) if not case[0].needs]
    with started([str(tmp_path / "watching.py")]) as (worker,):
        results = run_cases(worker, catalog, cases).results
    assert [result.name for result in results if result.unexpected] == []
