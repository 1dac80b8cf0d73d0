"""The operators under torch.compile: on PyTorch, and on compilers with a planted mistake."""

import shutil
import subprocess
import sys

import pytest

from conformance.catalog import load_catalog
from conformance.laws import Expression, Input, Subject
from conformance.laws.widening import widened
from conformance.runner.scripts import law_reproducer
from conformance.runner.suite import run_cases
from conformance.runner.worker import started
from conformance.shipped import Suite

# Every graph is edited on its way to the real backend, and its number of operators is noted.
PLANTED = """
import os, pathlib, signal, torch

def __getattr__(name):
    return getattr(torch, name)

def steeper(x):
    return torch.tanh(x) + (x - x.detach()) / 1000

def compile(region, backend, **options):
    name = getattr(backend, "__name__", backend)

    def planted(graph, inputs):
        targets = [node.target for node in graph.graph.nodes if node.op == "call_function"]
        if name != "eager":
            with open(pathlib.Path(__file__).with_name("graphs"), "a") as log:
                print(len(targets), file=log)
            if torch.sinh in targets:
                raise RuntimeError("no such kernel")
            if torch.erfc in targets:
                signal.raise_signal(signal.SIGSEGV)
        for node in graph.graph.nodes:
            node.target = steeper if node.target is torch.tanh else node.target
        graph.recompile()
        return torch._dynamo.lookup_backend(backend)(graph, inputs)

    return torch.compile(region, backend=planted, **options)
"""


@pytest.fixture(scope="module")
def catalog():
    return load_catalog(suites=[Suite.COMPILED])


def verdicts(worker, catalog, names):
    law = catalog.claims["compiled.traced-operator"]
    cases = [(law, f"{name}/ordinary/aot_eager") for name in names]
    return dict(zip(names, run_cases(worker, catalog, cases).results, strict=True))


def test_every_operator_with_an_ordinary_call_has_a_case_for_each_backend(catalog):
    table = load_catalog(suites=[Suite.OPERATORS]).claims["operator.gradient"].arguments
    points = (each["point"] for each in table.values())
    operators = {each.operator for each in points if each.kind == "ordinary"}
    for id, backend in (("traced", "aot_eager"), ("generated", "inductor")):
        law = catalog.claims[f"compiled.{id}-operator"]
        assert {law.role(case).subject for case in law.cases} >= operators
        assert all(case.endswith(f"/{backend}") for case in law.cases)


def test_a_widened_call_has_rows_past_two_vectors_with_a_tail_and_no_new_tie():
    x = Input("x", (2, 3), (0.5, -1.0, 1.5, 2.0, -0.25, 0.75), "float64", True)
    w = Input("w", (3, 2), (1.0, 2.0, 3.0, 4.0, 5.0, 6.0), "float64", True)
    forms = list(widened(Subject("product", Expression("x @ w"), (x, w))))
    assert [[each.shape for each in form.inputs] for form in forms] == [
        [(2, 39), (3, 2)],
        [(2, 39), (39, 2)],
    ]
    assert len(set(forms[0].inputs[0].values)) == 2 * 39
    z = Input("z", (2,), (1 + 2j, -3j), "complex128", True)
    (form,) = widened(Subject("part", Expression("z.imag"), (z,)))
    assert len(set(form.inputs[0].values)) == 38


@pytest.mark.slow
def test_operators_share_a_graph_and_only_the_one_at_fault_is_blamed(catalog, tmp_path):
    (tmp_path / "planted.py").write_text(PLANTED)
    with started([str(tmp_path / "planted.py")]) as (worker,):
        found = verdicts(worker, catalog, ["cos", "exp", "sin", "tanh"])
        assert [each.verdict for each in found.values()] == ["holds"] * 3 + ["refuted"]
        assert (tmp_path / "graphs").read_text().split() == ["4", "1"]
        script = law_reproducer(worker, catalog.claims[found["tanh"].claim], found["tanh"])
        assert "torch.compile(f, backend='aot_eager')" in script
        found = verdicts(worker, catalog, ["acos", "asin", "sinh"])
        assert [each.verdict for each in found.values()] == ["holds", "holds", "refuted"]
        assert found["sinh"].cause.startswith("RuntimeError")
        found = verdicts(worker, catalog, ["atan", "erfc"])
        assert [each.verdict for each in found.values()] == ["holds", "error"]


@pytest.mark.slow
def test_no_operator_holds_unless_a_captured_graph_runs(catalog, monkeypatch):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")
    with started(["torch"]) as (worker,):
        found = verdicts(worker, catalog, ["cos", "sin"])
    assert {each.verdict for each in found.values()} == {"unsupported"}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="inductor needs a C++ compiler")
def test_inductor_vectorises_and_its_known_fault_has_a_reproducer(catalog, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TORCHINDUCTOR_VEC_ISA_OK", "1")  # Probing takes longer than all the rest.
    law = catalog.claims["compiled.generated-operator"]
    names = ["nn.functional.avg_pool1d/overhanging/inductor", "tanh/ordinary/inductor"]
    with started(["torch"]) as (worker,):
        pool, tanh = run_cases(worker, catalog, [(law, name) for name in names]).results
        script = law_reproducer(worker, law, pool)
    assert (pool.known, tanh.verdict) == (True, "holds")
    assert any("at::vec::Vectorized" in each.read_text() for each in tmp_path.rglob("*.main.cpp"))
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    eager, observed = done.stdout.partition("in eager")[2].split("observed")
    assert eager.split() != observed.split()
