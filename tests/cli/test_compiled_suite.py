"""The shipped claims about torch.compile, on real PyTorch and on targets that only pretend."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from conformance.catalog import cases_of, load_catalog
from conformance.catalog.reproducer import reproducer
from conformance.runner.suite import run_cases
from conformance.runner.worker import started
from conformance.shipped import Suite

ADAPTER = """\
import torch

def __getattr__(name):
    return getattr(torch, name)

"""
# A thread for each script, because a compiler that fails can leave a grad mode switched on.
RUN_SCRIPTS = """
import contextlib, io, json, sys, threading
sys.modules["conformance"] = None
threading.excepthook = lambda failure: print(failure.exc_type)
printed = {}
for name, script in json.load(sys.stdin).items():
    with contextlib.redirect_stdout(io.StringIO()) as output:
        thread = threading.Thread(target=exec, args=(script, {"__name__": "__main__"}))
        thread.start()
        thread.join()
    printed[name] = output.getvalue()
print(json.dumps(printed))
"""


@pytest.fixture(scope="module")
def catalog():
    return load_catalog(suites=[Suite.COMPILED])


@pytest.fixture(scope="module")
def faults(catalog):
    return [fault for fault in catalog.faults if fault.claim.startswith("compiled.")]


@pytest.fixture(scope="module")
def run(catalog):
    def results(target, names, claims=None):
        chosen = [
            catalog.claims[f"compiled.{id}"] for id in claims or ()
        ] or catalog.claims.values()
        cases = [(claim, case) for claim, case in cases_of(chosen) if case in names]
        with started([str(target)]) as (worker,):
            return run_cases(worker, catalog, cases, timeout=60).results

    return results


def test_every_claim_with_a_region_has_an_eager_control(catalog):
    for claim in catalog.claims.values():
        assert claim.topic == "compiled"
        if claim.is_law or (claim.cases == ("",) and "@compiled" not in claim.source):
            continue
        assert claim.cases in (("eager", "aot_eager"), ("eager", "aot_eager", "inductor"))
        assert claim.source.count("@compiled(torch, backend") == 1, claim.id


def test_every_known_fault_excuses_only_compiled_cases(catalog, faults):
    assert faults
    for fault in faults:
        assert fault.observed.keys() <= {*catalog.claims[fault.claim].cases} - {"eager"}


def test_the_reference_agrees_in_eager_and_supports_no_compiled_case(run):
    results = run("reference", ["eager", "aot_eager", "inductor"])
    assert [result.name for result in results if result.failed] == []
    assert {result.verdict for result in results if result.case != "eager"} == {"unsupported"}
    assert any(result.verdict == "holds" for result in results)


@pytest.mark.parametrize("names", ["", "compile = lambda region, **options: region"])
def test_a_target_without_pytorchs_compiler_is_unsupported(run, tmp_path, names):
    (tmp_path / "plain.py").write_text(f"from reference_impl import tensor\n{names}")
    results = run(tmp_path / "plain.py", ["aot_eager", "inductor"], ["gradients-accumulate"])
    assert [result.verdict for result in results] == ["unsupported"] * 2


@pytest.mark.slow
def test_pytorch_differs_from_eager_in_just_the_recorded_ways(run, faults):
    results = run("torch", ["eager", "aot_eager"])
    assert [r.name for r in results if r.case == "eager" and r.verdict != "holds"] == []
    assert [result.name for result in results if result.unexpected] == []
    recorded = {fault.claim for fault in faults if "aot_eager" in fault.observed}
    assert {result.claim for result in results if result.known} == recorded
    compiled = {result.claim: result for result in results if result.case == "aot_eager"}
    assert any(result.verdict == "holds" for result in compiled.values())
    broken = compiled["compiled.retain-grad-inside"]
    assert (broken.verdict, "graph break" in broken.reason) == ("unsupported", True)


@pytest.mark.slow
def test_the_claims_on_the_compiler_itself_hold_or_are_known_faults(run):
    assert {result.verdict for result in run("torch", [""]) if not result.known} == {"holds"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "pretence",
    [
        "compile = lambda region, **options: region",
        # The backend is really called, but what it makes is thrown away.
        """
def compile(region, backend, **options):
    backend(torch.fx.symbolic_trace(lambda x: (x + 1,)), [torch.ones(1)])
    return region
""",
    ],
    ids=["identity", "compiled and not run"],
)
def test_no_case_holds_unless_a_captured_graph_runs(run, tmp_path, pretence):
    (tmp_path / "pretends.py").write_text(ADAPTER + pretence)
    claims = None if "lambda region" in pretence else ["gradients-accumulate"]
    results = run(tmp_path / "pretends.py", ["aot_eager"], claims)
    assert {(result.verdict, "no captured graph" in result.reason) for result in results} == {
        ("unsupported", True)
    }


@pytest.mark.slow
def test_no_case_holds_when_pytorch_itself_falls_back_to_eager(run, monkeypatch):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")
    # The second raises inside the region, where `raises` could have made it hold.
    claims = ["gradients-accumulate", "inference-input-cannot-be-saved"]
    results = run("torch", ["aot_eager", "inductor"], claims)
    assert {result.verdict for result in results} <= {"unsupported", "skipped"}
    assert len(results) == 3


@pytest.mark.slow
def test_inductor_is_skipped_without_a_compiler(run, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    results = run("torch", ["inductor"])
    assert {(result.verdict, "C++ compiler" in result.reason) for result in results} == {
        ("skipped", True)
    }


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="inductor needs a C++ compiler")
def test_inductor_has_time_to_build_and_leaks_no_compile_worker(catalog, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_VEC_ISA_OK", "0")  # Probing takes longer than all the rest.
    claims = ["compiled.gradients-accumulate", "compiled.view-under-no-grad"]
    cases = [(catalog.claims[id], "inductor") for id in claims]
    with started(["torch"]) as (worker,):
        results = run_cases(worker, catalog, cases).results
    assert [(r.verdict, r.known) for r in results] == [("holds", False), ("refuted", True)]


@pytest.mark.slow
def test_a_reproducer_of_each_cause_shows_it_with_plain_torch_compile(catalog, faults, tmp_path):
    differing = {fault.cause: fault.claim for fault in faults if "aot_eager" in fault.observed}
    same = "compiled.gradients-accumulate"
    scripts = {
        id: reproducer(catalog.claims[id], None).replace(
            ', "inductor": {"backend": "inductor"}', ""
        )
        for id in [same, *differing.values()]
    }
    command = [sys.executable, "-c", RUN_SCRIPTS]
    done = subprocess.run(
        command, input=json.dumps(scripts), capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    for id, printed in json.loads(done.stdout).items():
        _, eager, compiled = re.split(r"case \w+\n", printed)
        assert " expected " in eager and "NameError" not in printed, printed
        assert (eager == compiled) == (id == same), printed
