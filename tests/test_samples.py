"""Files as the first release wrote them. Every later release must read them, whole."""

import json
import shutil
from pathlib import Path

import pytest

from conformance.baseline.storage import load_baseline
from conformance.cli import main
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
    assert "alike: 7" in outcome.out
    assert (outcome.code, "unsupported on both sides" in outcome.out) == (1, True)
    assert stored.conformance("diff", "results.json", "adapter.py", "-k", "sample.v").code == 0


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


def copied(name, tmp_path, monkeypatch):
    """These samples stand beside the real shipped claims, and so need no `project`."""
    shutil.copytree(SAMPLES / name, tmp_path / name)
    monkeypatch.chdir(tmp_path / name)


@pytest.mark.parametrize(
    "name",
    ["suites/operators.json", "suites/compiled.json", "suites/own.json", "models/results.json"],
)
def test_every_stored_result_and_observation_is_read(name):
    (stored,) = json.loads((SAMPLES / name).read_text())["runs"]
    (run,) = load_results(SAMPLES / name).runs
    assert [
        (r.claim, r.case, r.verdict, r.known, [(o.label, o.observed) for o in r.observations])
        for r in run.results
    ] == [
        (
            *(r[key] for key in ("claim", "case", "verdict", "known")),
            [(o["label"], o["observed"]) for o in r["observations"]],
        )
        for r in stored["results"]
    ]


@pytest.mark.parametrize(
    ("name", "words"), [("operators.json", "linalg.det"), ("compiled.json", "Under torch.compile")]
)
def test_stored_results_of_a_suite_get_that_suites_part_of_a_report(name, words, capsys):
    assert main(["report", str(SAMPLES / "suites" / name), "--format", "markdown"]) == 0
    assert words in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text"), [("operators.json", "[tanh/ordinary"), ("compiled.json", "no-grad [aot")]
)
def test_stored_results_of_a_suite_compare_with_a_run_of_today(name, text, capsys):
    assert main(["diff", str(SAMPLES / "suites" / name), "torch", "-k", text]) == 0
    assert "source changed" not in capsys.readouterr().out


def test_stored_values_of_a_model_are_held_against_a_run_of_today(tmp_path, monkeypatch):
    copied("models", tmp_path, monkeypatch)
    Path("doubled.py").write_text(
        "import numpy, reference_impl\n"
        "tensor = lambda rows, **more: reference_impl.tensor(\n"
        "    (2 * numpy.array(rows)).tolist(), **more\n"
        ")\n"
    )
    options = ["--specs", "claims", "-k", "model.net"]
    assert main(["diff", "results.json", "reference", *options]) == 0
    assert main(["diff", "results.json", "doubled.py", *options]) == 1


@pytest.mark.slow
def test_a_stored_baseline_of_several_suites_gates_and_keeps_its_notes(tmp_path, monkeypatch):
    copied("suites", tmp_path, monkeypatch)
    run = ["run", "--target", "reference", "--suite", "all", "--specs", "claims"]
    run += ["--baseline", "baseline.toml", "-k", "cubes.", "-k", "compiled.view-under-no-grad"]
    before = load_baseline(Path("baseline.toml")).targets
    assert (main(run), main([*run, "--update-baseline"])) == (0, 0)
    after = load_baseline(Path("baseline.toml")).targets
    for target in ("reference", "torch"):
        assert after[target].entries == before[target].entries
        assert after[target].covered >= before[target].covered
    assert "# Straight-through rounding is planned." in Path("baseline.toml").read_text()


def test_stored_known_faults_excuse_their_cases(tmp_path, monkeypatch, capsys):
    copied("suites", tmp_path, monkeypatch)
    Path("mine.py").write_text("from reference_impl import tensor\n")
    assert main(["run", "--target", "mine.py", "--specs", "claims", "-k", "cubes."]) == 0
    assert "a root of zero has no finite slope" in capsys.readouterr().out


def test_stored_reviews_give_the_stored_statuses_and_patch(tmp_path, monkeypatch):
    copied("library", tmp_path, monkeypatch)
    docs = ["docs", "--target", "reference", "--package", "shapes", "--docs", ".", "--check"]
    assert main([*docs, "--specs", "claims", "--json", "now.json", "--patch", "now.diff"]) == 0
    then, now = (
        [(s.hash, s.status, s.harm, s.replacement) for s in load_report(Path(name)).statements]
        for name in ("docs.json", "now.json")
    )
    assert now == then
    patch = " ".join(Path("now.diff").read_text().replace("\n+", " ").split())
    assert "finite unless `x` is zero" in patch and "The gradient is twice" in patch
