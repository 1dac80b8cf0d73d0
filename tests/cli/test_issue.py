"""`show CLAIM --issue`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.catalog import load_catalog
from conformance.catalog.short_script import short_script
from conformance.render.issue import Finding, issue_markdown
from conformance.runner.suite import prepare_laws, run_cases
from conformance.runner.worker import started

SPEC = '''
CASES = {"right": {"n": 1, "twice": False}, "wrong": {"n": 3, "twice": True}}
UNUSED = 5


def doubled(torch: object, n: int, twice: bool) -> int:
    """A helper."""
    if twice:
        return torch.double(torch.double(n))
    return torch.double(n)


@claim("demo.double", cases=CASES)
def double(torch, n, twice):
    """It doubles."""
    spare, found = UNUSED, doubled(torch, n, twice)
    expect(spare, 5)
    expect(found, 2 * n)
    expect(n, n)


@claim("demo.refuses")
def refuses(torch):
    """It refuses text."""
    with raises(TypeError):
        torch.double(None)
    with raises(TypeError):
        torch.double("a")
'''
FAULT = """
format = 1
title = "doubling twice"
summary = "It is too much."
releases = ["1.10.2", "2.0.0"]
holds_on = ["1.1.0", "1.6.0"]
upstream = { issue = 12, decision = "open" }

[[symptom]]
claim = "demo.double"
observed = { wrong = ["found = 12"] }
"""


@pytest.fixture
def issue(project):
    project.spec(SPEC)
    project.write("doubling.py", "double = lambda x: 2 * x")
    return lambda *more: project.conformance("show", *more, "--issue", "--target", "doubling.py")


def script_in(text):
    return text.split("```")[1].removeprefix("python\n")


def test_the_script_keeps_only_what_the_failing_case_needs_and_runs(issue, project):
    text = issue("demo.double").out
    assert script_in(text).endswith(
        "def doubled():\n    return torch.double(torch.double(3))\n"
        "found = doubled()\nprint(found)  # expected: 6\n"
    )
    assert subprocess.check_output([sys.executable, "-c", script_in(text)], text=True) == "12\n"
    assert "`found`: expected `6`, observed `12`" in text
    assert "First bad release: not known" in text
    assert "Nobody has searched" in text


def test_a_missing_error_is_marked_and_an_awaited_one_is_passed_over(issue):
    assert script_in(issue("demo.refuses").out).endswith(
        "with contextlib.suppress(TypeError):\n    torch.double(None)\n"
        "torch.double('a')  # expected: raises TypeError\n"
    )


def test_a_known_fault_gives_its_title_its_releases_and_its_report(issue, project):
    project.write("mine/faults/twice.toml", FAULT)
    text = issue("demo.double", "--specs", "mine").out
    assert text.startswith("# doubling twice\n")
    assert "First bad release: after 1.6.0, and no later than 1.10.2." in text
    assert "Already reported: <https://github.com/pytorch/pytorch/issues/12>" in text


def test_a_case_that_holds_or_cannot_run_is_refused(issue, project):
    assert issue("demo.double [right]").refused("holds", "nothing to report")
    project.write("doubling.py", "")
    assert issue("demo.double").refused("is not decided", "nothing to report")


@pytest.mark.slow
def test_a_shipped_fault_quotes_the_installed_docstring():
    command = [sys.executable, "-m", "conformance", "show", "func.call-shared-module", "--issue"]
    assert re.search("functional_call.* say: “.+”", subprocess.check_output(command, text=True))


@pytest.mark.slow
def test_each_core_fault_has_a_short_report_whose_script_fails_as_its_claim_does(tmp_path):
    catalog = load_catalog()
    cases = [(catalog.claims[each.claim], next(iter(each.observed))) for each in catalog.faults]
    prepare_laws(claim for claim, _ in cases)
    with started(["torch"]) as (worker,):
        run = run_cases(worker, catalog, list(dict.fromkeys(cases)))
    failed = {each.name: each for each in run.results if each.known}
    scripts = {name: short_script(catalog.claims[r.claim], r) for name, r in failed.items()}
    runner = [sys.executable, Path(__file__).with_name("fork_scripts.py")]
    printed = subprocess.check_output(runner, input=json.dumps(scripts), text=True, cwd=tmp_path)
    for name, (code, output) in json.loads(printed).items():
        result = failed[name]
        raised = [each.observed["raises"] for each in result.mismatches if each.is_stray]
        assert bool(code) == result.died, (scripts[name], output)
        assert all(kind in output for kind in raised), (scripts[name], output)
        assert result.died or "# expected: " in scripts[name], scripts[name]
        claim, fault = catalog.claims[result.claim], catalog.faults.explaining(result)
        finding = Finding(claim, result, run.target, scripts[name], fault, None, "")
        assert issue_markdown(finding).count("\n") < 60
