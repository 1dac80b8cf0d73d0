"""The shipped claims, on the reference engine and on real PyTorch."""

import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from conformance.catalog import BUILT_IN, cases_of, load_catalog
from conformance.catalog.grids import grids_in
from conformance.render.behaviours import behaviour_tables
from conformance.results.fingerprints import by_label
from conformance.results.storage import load_results
from conformance.runner.suite import run_cases, side_by_side
from conformance.runner.worker import started
from reports.tools.generate import FIRST_SCREEN, README, generated_reports

ROOT = Path(__file__).parents[2]
FOUNDING = ("retain-grad", "grad-mode", "threads", "masked-nan", "non-differentiable")
FOUNDING += ("variable", "backward", "detach", "hooks")


@pytest.fixture(scope="module")
def catalog():
    return load_catalog()


@pytest.fixture(scope="module")
def default_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "results.json"
    host = "import sys; from conformance.cli import main; code = main(); "
    host += "sys.exit(9 if 'torch' in sys.modules else code)"
    command = [sys.executable, "-c", host, "run", "--json", path]
    screen = os.environ | {"COLUMNS": "80"}
    done = subprocess.run(command, capture_output=True, text=True, cwd=path.parent, env=screen)
    return done, path


@pytest.fixture(scope="module")
def results(default_run):
    return load_results(default_run[1])


def test_a_default_run_passes_and_its_host_never_imports_torch(default_run):
    done, path = default_run
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert str(ROOT) not in path.read_text()
    assert sys.prefix not in path.read_text()


def test_the_first_screen_fits_a_terminal_and_is_the_one_in_the_readme(default_run):
    def words(screen):
        """Another build of the same release has another name, and so other line breaks."""
        return re.sub(r"(?<=\d)\+\w+", "", screen).split()

    lines = default_run[0].stdout.splitlines()
    assert len(lines) <= 70
    assert max(map(len, lines)) <= 80
    shown = FIRST_SCREEN.search(README.read_text())[0]
    assert words(shown) == words(default_run[0].stdout), "README.md is stale: run `make reports`"


def test_every_cell_of_a_shipped_grid_reads_values_that_its_case_records(catalog, results):
    """Or else it would quietly show all of them, or nothing."""
    on_torch = by_key(results.runs[1])
    tables = {table.grid.name: table for table in behaviour_tables(results)}
    for grid in grids_in(BUILT_IN, {}, catalog):
        for cell in (each for each in grid.cells if not catalog.is_in_other_suite(each.claim)):
            recorded = by_label(on_torch[cell.key].observations)
            assert set(cell.labels) - {"call(t)"} <= recorded.keys(), cell
        for cell in tables[grid.name].cells if grid.name in tables else ():
            assert "; " not in str(cell), f"{grid.name} has no words for {cell}"


def test_the_reference_holds_on_all_that_it_does_not_declare_as_left_out(results):
    reference = results.runs[0].results
    assert [result.name for result in reference if result.fails_strictly] == []


def test_every_founding_topic_holds_on_both_engines(results):
    pairs = zip(*(run.results for run in results.runs), strict=True)
    both = {a.topic for a, b in pairs if a.verdict == b.verdict == "holds"}
    assert set(FOUNDING) <= both


def test_the_committed_reports_are_current(catalog, results):
    for name, text in generated_reports(catalog, results).items():
        assert (ROOT / "reports" / name).read_text() == text, f"{name} is stale: run `make reports`"


@pytest.mark.slow
def test_every_reproducer_runs_and_prints_each_observation(results, tmp_path):
    observed, crashes = Counter(), set()
    for result in results.runs[1].results:
        if result.case != "generated":
            observed[result.claim] += len(result.observations)
        stopped = any(each.is_stray for each in result.observations)
        if stopped or result.verdict not in ("holds", "refuted"):
            crashes.add(result.claim)
    scripts = {id: claim.reproducer for id, claim in results.claims.items()}
    runner = [sys.executable, ROOT / "tests" / "cli" / "fork_scripts.py"]
    done = subprocess.run(
        runner, input=json.dumps(scripts), capture_output=True, text=True, cwd=tmp_path
    )
    outcomes = json.loads(done.stdout)
    assert outcomes.keys() == scripts.keys()
    wrong = {}
    for id, (code, printed) in outcomes.items():
        assert "NameError" not in printed, printed
        assert "SyntaxError" not in printed, printed
        shown = len(re.findall("observed .*? (?:documented|expected) ", printed))
        if (code != 0) != (id in crashes) or not (id in crashes or shown == observed[id]):
            wrong[id] = (code, printed)
    assert wrong == {}


def test_a_c_locale_and_a_read_only_folder_work(tmp_path):
    tmp_path.chmod(0o555)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "conformance", "run", "--target=reference", "-vk", "law.lin"]
    done = subprocess.run(command, capture_output=True, cwd=tmp_path, env=os.environ | ascii_only)
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, b"", [])
    assert b"holds" in done.stdout


def test_a_closed_pipe_is_no_refutation_and_no_traceback():
    command = [sys.executable, "-m", "conformance", "run", "--target=reference", "-k", "detach."]
    host = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    host.stdout.close()
    assert (host.stderr.read(), host.wait()) == (b"", 2)


def by_key(run):
    return {result.key: result for result in run.results}


def differing(runs, expected_runs):
    pairs = zip(map(by_key, runs), map(by_key, expected_runs), strict=True)
    return [
        (ours[key], theirs[key])
        for ours, theirs in pairs
        for key in ours
        if ours[key] != theirs[key]
    ]


@pytest.mark.slow
def test_three_shuffled_runs_on_busy_cores_give_identical_results(catalog, results):
    spin = [
        sys.executable,
        "-c",
        "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass",
    ]
    spinners = [subprocess.Popen(spin) for _ in range(2)]
    try:
        for seed in range(3):
            cases = cases_of(catalog.claims.values())
            random.Random(seed).shuffle(cases)
            with started(["reference", "torch"]) as workers:
                runs = side_by_side(lambda w, cases=cases: run_cases(w, catalog, cases), workers)
            assert differing(runs, results.runs) == []
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


@pytest.mark.slow
def test_a_case_run_alone_has_the_result_that_it_has_in_the_full_run(catalog, results):
    """Every case that fails and a quarter of the rest. The reproducers run each claim alone."""
    failing = {result.key for run in results.runs for result in run.results if result.failed}
    cases = enumerate(cases_of(catalog.claims.values()))
    chosen = {n: case for n, case in cases if n % 4 == 0 or (case[0].id, case[1]) in failing}

    def each_alone(worker):
        for case in chosen.values():
            yield run_cases(worker, catalog, [case])
            worker.renew()

    with started(["reference", "torch"]) as workers:
        alone = side_by_side(lambda worker: list(each_alone(worker)), workers)
    for runs, full in zip(alone, results.runs, strict=True):
        assert [run.results[0] for run in runs] == [full.results[n] for n in chosen]


@pytest.mark.slow
def test_the_path_without_fork_gives_the_same_results(catalog, results, monkeypatch):
    monkeypatch.setenv("CONFORMANCE_NO_FORK", "1")
    cases = cases_of(catalog.claims.values())
    with started(["reference", "torch"]) as workers:
        runs = side_by_side(lambda worker: run_cases(worker, catalog, cases), workers)
    assert differing(runs, results.runs) == []
