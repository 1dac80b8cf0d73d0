"""Faults planted in the modules, optimizers and mixed precision of real PyTorch."""

import re
from pathlib import Path

import pytest

from conformance.catalog import cases_of, load_catalog
from conformance.runner.suite import run_cases
from conformance.runner.worker import started

ADAPTER = Path(__file__).with_name("planted_training.py")


@pytest.mark.slow
def test_each_planted_fault_refutes_a_case_that_holds_without_it(tmp_path, monkeypatch):
    names = re.findall(r'^    \(\s*"(.+?)",', ADAPTER.read_text(), re.MULTILINE)
    assert names
    catalog = load_catalog()
    cases = {
        f"{claim.id} [{case}]" if case else claim.id: (claim, case)
        for claim, case in cases_of(catalog.claims.values())
    }
    planted = tmp_path / "planted"
    planted.write_text("")
    monkeypatch.setenv("PLANTED", str(planted))
    verdicts = {name: [] for name in names}
    with started([str(ADAPTER)]) as (worker,):
        for name in names:
            for fault in ("", name):
                planted.write_text(fault)
                (result,) = run_cases(worker, catalog, [cases[name]]).results
                verdicts[name].append(result.verdict)
    assert verdicts == {name: ["holds", "refuted"] for name in names}
