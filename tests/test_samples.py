"""Files as the first release wrote them. Every later release must read them, whole."""

import json
import shutil
from pathlib import Path

import pytest

from conformance.baseline.storage import load_baseline
from conformance.documents.status.report import load_report
from conformance.fuzz.known import load_known
from conformance.results.storage import load_results

SAMPLES = Path(__file__).parent / "samples" / "format-1"
OTHER = """
import reference_impl

__getattr__ = lambda name: getattr(reference_impl, name)
reference_impl.Tensor.retain_grad = lambda tensor: None
halve = abs
"""


@pytest.fixture
def stored(project):
    project.claims(unrelated="expect(1, 1)")
    shutil.copytree(SAMPLES, project.root, dirs_exist_ok=True)
    (project.root / "settings.toml").rename("pyproject.toml")
    return project


def test_stored_results_open_whole():
    results = load_results(SAMPLES / "results.json")
    (run,) = results.runs
    by_name = {result.name: result for result in run.results}
    assert (run.target.title, len(by_name), len(results.claims)) == ("adapter.py 1.0", 9, 7)
    assert by_name["sample.values [nan]"].observations[0].observed == {"float": "nan"}
    assert by_name["sample.law [generated]"].inputs["x"] < 0
    assert by_name["sample.faulty"].known
    assert by_name["sample.gpu"].verdict == "skipped"


def test_stored_results_compare_alike_with_a_run_of_today(stored):
    outcome = stored.conformance("diff", "results.json", "adapter.py", "-k", "sample.")
    assert (outcome.code, "alike: 7" in outcome.out) == (0, True)


@pytest.mark.parametrize("format", ["text", "markdown", "rst", "csv", "junit", "html"])
def test_stored_results_make_a_report(stored, format):
    assert "sample.faulty" in stored.conformance("report", "results.json", "--format", format).out


def test_a_stored_baseline_with_stored_settings_and_claims_still_gates(stored):
    entries = load_baseline(SAMPLES / "baseline.toml").targets["adapter.py"].entries
    assert entries["sample.faulty"].reason == "Integers round down."
    assert stored.conformance("run").code == 0
    with open("adapter.py", "a") as adapter:
        adapter.write("halve = abs\n")
    assert stored.conformance("run").code == 1


def test_stored_citations_and_table_rules_give_the_stored_statuses(stored):
    outcome = stored.conformance("docs", "--target", "adapter.py", "--check", "--json", "now.json")
    assert outcome.code == 0
    then, now = (
        [(s.hash, s.status, s.known) for s in load_report(Path(name)).statements]
        for name in ("docs.json", "now.json")
    )
    assert now == then
    assert [status for _, status, _ in then].count("wrong") == 2


def test_stored_known_differences_open():
    (known,) = load_known(SAMPLES / "claims")
    assert (known.claim, known.observed) == ("subgradient.clamp", {"a.grad": 1.0})


@pytest.mark.parametrize(
    ("name", "items", "command"),
    [
        ("diff.json", "differences", ["diff", "results.json", "other.py", "-k", "sample."]),
        ("fuzz.json", "findings", ["fuzz", "reference", "other.py", "--programs", 40]),
    ],
)
def test_files_for_other_programs_keep_every_stored_key(stored, name, items, command):
    stored.write("other.py", OTHER)
    assert stored.conformance(*command, "--json", "now.json").code == 1
    then, now = (json.loads(Path(each).read_text()) for each in (name, "now.json"))
    assert now.keys() >= then.keys()
    assert now[items][0].keys() >= then[items][0].keys()
