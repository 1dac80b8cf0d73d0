"""The suite that runs behaviours inside other features."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.catalog import load_catalog
from conformance.documents.reviews.storage import load_reviews
from conformance.render.report.html import html_report
from conformance.render.together import feature_grids
from conformance.results import Observation, Result, Results, Role, Run, TargetInfo, Verdict
from conformance.runner.scripts import law_script
from conformance.runner.suite import run_cases
from conformance.runner.worker import started
from conformance.shipped import Suite
from specs.together._behaviours import SPECS
from specs.together._cases import idle_features
from specs.together._exemptions import NO_SENTENCE
from specs.together._table import FEATURES

PLANTED = {
    "anomaly-drops-random-state": ("carried", "random-state", "checkpoint", "anomaly"),
    "second-recomputation-drops-autocast": ("carried", "autocast", "checkpoint", "second-pass"),
    "hooks-drop-retain-graph": ("pair", "accumulating", "saved-hooks", "retain-graph"),
    "create-graph-drops-an-input": ("pair", "accumulating", "create-graph", "inputs"),
}


@pytest.fixture(scope="module")
def catalog():
    return load_catalog(suites=[Suite.TOGETHER])


@pytest.fixture(scope="module")
def planted(catalog, tmp_path_factory):
    adapter = tmp_path_factory.mktemp("together") / "planted_pairs.py"
    shutil.copy(Path(__file__).with_name(adapter.name), adapter)
    adapter.with_suffix(".txt").write_text("")
    with started([str(adapter)]) as (worker,):

        def results(fault, claim, *cases):
            adapter.with_suffix(".txt").write_text(fault)
            chosen = [(catalog.claims[f"together.{claim}"], case) for case in cases]
            return run_cases(worker, catalog, chosen).results

        results.worker = worker
        yield results


def test_every_case_has_its_control(catalog):
    for claim in catalog.claims.values():
        roles = {case: claim.role(case) for case in claim.cases}
        assert all(role.is_control or roles[role.control].is_control for role in roles.values())


def test_an_exemption_leaves_out_only_its_own_feature(catalog):
    cases = catalog.claims["together.transparent"].arguments
    assert "hooks.on-output/retain-graph" in cases
    assert "freed/checkpoint" in catalog.claims["together.pair"].arguments
    assert "freed/retain-graph" not in catalog.claims["together.pair"].arguments


def test_what_is_on_record_as_idle_exists_and_makes_no_case(catalog):
    cases = catalog.claims["together.transparent"].arguments
    assert "saved-hooks" in idle_features()["forward-ad.reverse-over-in-place"]
    for behaviour, features in idle_features().items():
        assert f"{behaviour}/alone" in cases
        assert all(each in FEATURES and f"{behaviour}/{each}" not in cases for each in features)


def test_each_exemption_cites_reviewed_statements_that_no_claim_contradicts():
    reviews = load_reviews([SPECS])
    for exemption in (each for entry in FEATURES.values() for each in entry.exemptions):
        assert exemption.stated_by or exemption.stated_by is NO_SENTENCE
        for document, hashes in exemption.stated_by.items():
            assert hashes
            assert not any(reviews[document][each].contradicts for each in hashes), exemption.cause


def test_the_grid_sums_both_orders_and_hides_no_difference():
    def result(case, verdict, setting="", beside=""):
        role = Role(setting=setting, beside=beside, control="a/alone", is_control=not setting)
        seen = (Observation("x", 1, 1, verdict is Verdict.HOLDS),)
        return Result("together.pair", case, verdict, seen, role=role)

    cases = (
        result("a/alone", Verdict.HOLDS),
        result("a/p+q", Verdict.HOLDS, "p", "q"),
        result("a/q+p", Verdict.HOLDS, "q", "p"),
        result("a/p", Verdict.REFUTED, "p", "hooks"),
        result("b/p", Verdict.HOLDS, "p", "hooks"),
        result("a/q", Verdict.UNSUPPORTED, "q", "hooks"),
    )
    results = Results((Run(TargetInfo("lib"), cases),))
    (grid,) = feature_grids(results)
    assert grid.rows == [["1 p", "", "2"], ["2 q", "2", ""], ["hooks", "!1", "?"]]
    view = html_report(results).partition('<section id="together"')[2].partition("</section>")[0]
    assert 'hooks</th><td class="differs">!1</td><td class="undecided">?</td>' in view


@pytest.mark.slow
@pytest.mark.parametrize("fault", PLANTED)
def test_a_fault_that_needs_two_features_shows_only_in_their_pair(planted, fault):
    claim, sample, first, second = PLANTED[fault]
    cases = [f"{sample}/{each}" for each in (first, second, f"{first}+{second}")]
    assert [each.verdict for each in planted("", claim, *cases)] == ["holds"] * 3
    assert [each.verdict for each in planted(fault, claim, *cases)] == ["holds", "holds", "refuted"]


@pytest.mark.slow
def test_a_behaviour_of_core_fails_under_its_own_line(planted):
    (result,) = planted("anomaly-keeps-the-graph", "transparent", "views.write-is-freed/anomaly")
    assert result.mismatches[0].label.startswith("with raises(RuntimeError")


@pytest.mark.slow
def test_a_feature_that_touched_nothing_is_no_pass(planted):
    for claim, case in (
        ("transparent", "hooks.on-output/checkpoint"),
        ("pair", "accumulating/checkpoint"),
    ):
        assert planted("", claim, case)[0].verdict == "holds"
        assert planted("checkpoint-does-nothing", claim, case)[0].verdict == "refuted"


@pytest.mark.slow
def test_a_reproducer_shows_the_fault_without_this_package(planted, catalog):
    case = "accumulating/create-graph+inputs"
    (result,) = planted("create-graph-drops-an-input", "pair", case)
    script = law_script(planted.worker, catalog.claims["together.pair"], result)
    script = script.replace(
        "annotations\n", "annotations\n__import__('sys').modules['conformance'] = None\n", 1
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    # Which leaf is dropped depends on the order in which the graph is walked.
    assert re.search(r"observed \[.*None.*\] expected \[\[18.0, 72.0\], 54.0\]", ran.stdout)


@pytest.mark.slow
def test_pytorch_differs_only_as_its_known_faults_say():
    command = [sys.executable, "-m", "conformance", "run", "--suite", "together"]
    done = subprocess.run([*command, "--target", "torch"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
