"""The whole operators suite on the installed PyTorch."""

import contextlib
import json
import re
import subprocess
import sys
from unittest import mock

import pytest

from conformance.catalog import load_catalog
from conformance.laws import DRAWN, KINK, ORDINARY
from conformance.results import Verdict
from conformance.results.differences import compare
from conformance.results.operators import RAISES
from conformance.results.storage import load_results
from conformance.runner.scripts import law_reproducer
from conformance.runner.suite import run_cases
from conformance.runner.worker import started
from conformance.shipped import Suite
from specs.operators._table import LEFT_OUT, POINTS

pytestmark = pytest.mark.slow

OF_SLOPES = ("gradient", "complex", "second-order", "third-order", "forward-mode", "nested-forward")
UNFOUNDED = "a right gradient to build on"  # The gradient law has the script for that.
OTHER_PROCESSOR = {"ATEN_CPU_CAPABILITY": "default", "MKL_CBWR": "COMPATIBLE"}


def run_suite(path):
    command = [sys.executable, "-m", "conformance", "run", "--suite", "operators"]
    done = subprocess.run(
        [*command, "--target", "torch", "--json", path],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    return load_results(path).runs[0]


def kind_of(result):
    return POINTS[result.case].kind if result.case in POINTS else DRAWN


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return run_suite(tmp_path_factory.mktemp("operators") / "results.json")


@pytest.fixture(scope="module")
def catalog():
    return load_catalog(suites=set(Suite))


def test_torch_breaks_the_laws_only_as_its_known_faults_say(whole):
    assert [each.name for each in whole.results if each.unexpected] == []
    assert any(each.verdict is Verdict.HOLDS for each in whole.results)


def test_every_call_of_the_table_is_one_that_torch_accepts(whole):
    refused = {each.role.subject for each in whole.results if "the call raises" in each.reason}
    assert refused <= {"cholesky", "qr"}  # Removed in 2.14.


def test_the_slopes_decide_every_ordinary_point_and_generated_call(whole):
    first_order = (r for r in whole.results if r.claim in ("operator.gradient", "operator.complex"))
    undecided = [r.case for r in first_order if r.only_observes and kind_of(r) in (ORDINARY, DRAWN)]
    assert undecided == []


def test_the_slopes_decide_kinks_too(whole):
    kinks = [each for each in whole.results if each.claim == "operator.subgradient"]
    assert len(kinks) == sum(point.kind == KINK for point in POINTS.values())
    assert not all(each.only_observes for each in kinks)


def test_other_kernels_and_another_order_give_the_same_results(whole, catalog, monkeypatch):
    """At the calls that break a law, and at a sample of all others."""
    fragile = {each.case for each in whole.results if each.failed}
    chosen = [r for n, r in enumerate(whole.results) if r.case in fragile or n % 97 == 0]
    for name, value in OTHER_PROCESSOR.items():
        monkeypatch.setenv(name, value)
    with started(["torch"]) as (worker,):
        again = run_cases(worker, catalog, [(catalog.claims[r.claim], r.case) for r in chosen])
    assert again.results
    assert [
        (each.claim, each.case) for each in compare(whole, again).differences if each.counts
    ] == []


def test_reproducers_print_what_the_run_observed(whole, catalog):
    """Those of each law and cause, and of its first case that holds, picked and generated."""
    chosen = {
        (r.claim, r.cause, kind_of(r) == DRAWN): r
        for r in reversed(whole.results)
        if (r.known and r.mismatches[0].documented != UNFOUNDED) or r.verdict is Verdict.HOLDS
    }
    with started(["torch"]) as (worker,):
        scripts = [(r, law_reproducer(worker, catalog.claims[r.claim], r)) for r in chosen.values()]
    for result, script in scripts:
        raises = bool(result.mismatches) and result.mismatches[0].observed == RAISES
        printed = mock.Mock()
        with pytest.raises((RuntimeError, IndexError)) if raises else contextlib.nullcontext():
            exec(compile(script, result.name, "exec"), {"print": printed})
        lines = [call.args for call in printed.call_args_list]
        assert lines[0][0].startswith("expected "), script
        observed = [line[1:] for line in lines if line[0].startswith("observed")]
        assert raises or observed, script
        if (
            not raises
            and result.claim.partition(".")[2] in OF_SLOPES
            and kind_of(result) not in (KINK, DRAWN)
        ):
            shown = (result.mismatches or result.observations)[0]
            ours, recorded = nonzero(observed), nonzero(shown.observed)
            assert ours == pytest.approx(recorded, rel=1e-4, nan_ok=True), script


def nonzero(value):
    """Its numbers, without those that are zero, absent or rounding noise."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return [float(value["float"])] if "float" in value else nonzero(value["complex"])
    if isinstance(value, complex):
        return nonzero([value.real, value.imag])
    if isinstance(value, list | tuple):
        return [number for each in value for number in nonzero(each)]
    return [] if value is None or abs(value) < 1e-6 else [value]


PYTORCHS_LIST = """
import json, sys, types, unittest
sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase, ACCEPT=False)
import torch
from torch.testing._internal.common_methods_invocations import op_db
dtypes = ((e.name, e.supported_backward_dtypes("cpu")) for e in op_db if e.supports_autograd)
print(json.dumps([name for name, own in dtypes if torch.float64 in own]))
"""


def test_the_table_has_every_public_operator_that_pytorch_tests_or_says_why_not():
    listed = subprocess.run([sys.executable, "-c", PYTORCHS_LIST], capture_output=True, check=True)
    public = {
        name for name in json.loads(listed.stdout) if not re.match(r"_[a-z]|torch\.ops", name)
    }
    ours = {point.operator.removeprefix("Tensor.") for point in POINTS.values()}
    assert public
    assert public - ours == {name for names in LEFT_OUT for name in names.split()}
