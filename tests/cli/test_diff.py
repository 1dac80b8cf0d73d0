import json
import venv
from pathlib import Path

import pytest


def diff(project, a, b, body="expect(torch.f(), 1.0)"):
    project.write("a.py", a)
    project.write("b.py", b)
    project.claims(x=body, control="expect(1, 1)")
    outcome = project.conformance("diff", "a.py", "b.py", "--json", "diff.json")
    data = json.loads((project.root / "diff.json").read_text())
    outcome.kinds = [key for key, value in data.items() if key != "format" and value]
    return outcome


def returning(value):
    return f"import os\ndef f(): return {value}"


@pytest.mark.parametrize(
    ("a", "b", "kinds"),
    [
        ("2.0", "3.0", ["differences"]),
        ("1.0", "None", ["differences"]),
        ("1.0", "1 / 0", ["differences"]),
        ("1.0", "os.abort()", ["differences"]),
        ("2.0", "2.0000001", []),
        ("float('nan')", "float('nan')", []),
        ("os.abort()", "os.abort()", ["errors"]),
    ],
)
def test_values_are_compared_not_verdicts(project, a, b, kinds):
    outcome = diff(project, returning(a), returning(b))
    assert (outcome.kinds, outcome.code) == (kinds, len(kinds))


def test_both_values_are_shown_beside_the_documented_one(project):
    assert "A 2.0   B 3.0   expected 1.0" in diff(project, returning(2.0), returning(3.0)).out


def test_a_line_that_one_side_never_ran_is_not_said_to_have_passed(project):
    body = "torch.f()\ntorch.g()\nexpect(1, 1)"
    early, late = returning("1 / 0"), returning(1) + "\ndef g(): 1 / 0"
    shown = diff(project, early, late, body).out
    assert "torch.g()    A not reached   B raises" in shown
    assert "B no exception" in diff(project, early, returning(1) + "\ng = f", body).out


def test_not_supported_is_kept_apart(project):
    outcome = diff(project, returning(1.0), "")
    assert (outcome.kinds, outcome.code) == (["unsupported"], 1)


def test_wording_is_no_difference_even_where_it_changed_a_verdict(project):
    project.claims(x="with raises(RuntimeError, like='banana'):\n    torch.ones(1).retain_grad()")
    project.write("target.py", "from reference_impl import ones")
    assert (project.run().code, project.run(target="reference").code) == (0, 1)
    assert project.conformance("diff", "reference", "target.py").code == 0


def test_a_changed_claim_is_marked_and_is_no_difference(project):
    project.claims(x="expect(1, 1)", control="expect(1, 1)")
    project.run()
    (project.root / "results.json").rename("old.json")
    project.claims(x="expect(2, 2)", control="expect(1, 1)")
    outcome = project.conformance("diff", "old.json", "target.py")
    assert outcome.code == 0
    assert "source changed: 1" in outcome.out


def test_files_of_default_runs_are_paired_by_target(project):
    project.claims(x="expect(getattr(torch, 'value', 1), 1)")
    for value in (1, 2):
        project.write("target.py", f"value = {value}")
        project.conformance(
            "run", "--target=reference", "--target=target.py", f"--json={value}.json"
        )
    assert project.conformance("diff", "1.json", "2.json", "--json=1.json").refused("inputs")
    assert project.conformance("diff", "1.json", "1.json").code == 0
    assert project.conformance("diff", "1.json", "2.json").code == 1
    assert project.conformance("diff", "1.json", "target.py").code == 1
    assert project.conformance("diff", "2.json", "reference").code == 0


def test_runs_with_nothing_in_common_never_pass(project):
    project.claims(x="expect(1, 1)", y="expect(1, 1)")
    for name in "xy":
        project.conformance(
            "run", "--target=target.py", "-k", f"demo.{name}", f"--json={name}.json"
        )
    assert project.conformance("diff", "x.json", "y.json").refused("nothing was checked", "-k")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 1, "runs": [{"tar', "cut short"),
        ("", "cut short"),
        ('{"name": "a package"}', "not a results file"),
        ("[1]", "not a results file"),
        ('{"format": 1, "statements": []}', "not a results file"),
        ('{"format": 1, "runs": [{"target": {"name": 3}}]}', "'name'"),
        ('{"format": 2, "runs": []}', "upgrade"),
        ('{"format": 1, "runs": NaN}', "strict JSON"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_results_file_is_refused_in_one_line(project, text, cause):
    project.write("bad.json", text)
    assert project.conformance("diff", "bad.json", "bad.json").refused("bad.json", cause)


def test_a_diff_in_which_every_claim_changed_compared_nothing(project):
    project.claims(x="expect(1, 1)")
    project.run()
    project.claims(x="expect(2, 2)")
    assert project.conformance("diff", "results.json", "target.py").refused("source changed")


@pytest.mark.parametrize(
    ("body", "code"), [("expect(typo, 1)", 1), ("observe('x', [][0])", 1), ("torch.typo", 0)]
)
def test_a_case_that_neither_side_decided_is_named(project, body, code):
    outcome = diff(project, "", "", body)
    assert (outcome.code, "demo.x" in outcome.out) == (code, True)


@pytest.fixture
def environments(project):
    project.claims(x="expect(torch.value, 1)")
    for name, value in (("old", 1), ("new", 2)):
        venv.create(name, symlinks=True)
        (packages,) = Path(name).glob("lib/*/site-packages")
        (packages / "framework.py").write_text(f"value = {value}")
    return lambda target: project.conformance("diff", f"{target}@old", f"{target}@new")


def test_two_environments_that_load_one_module_are_refused(project, environments, monkeypatch):
    assert environments("module:framework").code == 1
    project.write("work/framework.py", "value = 2")
    monkeypatch.setenv("PYTHONPATH", "work")
    assert environments("module:framework").refused("both loaded", "work/framework.py")
    assert "warning" in project.run(target="module:framework@old").err


def test_one_wrapper_around_two_installations_is_compared(project, environments):
    project.write("wrapper.py", "from framework import value")
    assert environments("module:wrapper").code == environments("wrapper.py").code == 1
    project.write("wrapper.py", "value = 1")
    assert environments("wrapper.py").refused("both loaded")


OWN = '@claim("mine.a")\ndef a(torch):\n    """A."""\n    {}\n'


@pytest.fixture
def stored(project):
    """results.json holds two shipped claims and one of the user's."""
    project.claims(x="expect(1, 1)", y="expect(1, 1)")
    project.spec(OWN.format("observe('x', 1.0)"), "mine/a.py")
    project.run("--specs", "mine")
    return lambda *more: project.conformance("diff", "results.json", "target.py", *more)


def test_a_file_excuses_a_newer_shipped_claim_and_none_of_the_users(project, stored):
    project.claims(x="expect(1, 1)", y="expect(1, 1)", newer="expect(1, 2)")
    assert stored("--specs", "mine").code == 0
    assert "1 run on one side only" in stored().out
    project.spec(OWN.format("observe('x', 2.0)"), "mine/a.py")
    outcome = stored("--specs", "mine")
    assert (outcome.code, "1 of your own edited" in outcome.out) == (1, True)


def test_what_a_filter_left_out_of_a_file_is_not_taken_for_newer(project, stored):
    (project.root / "results.json").rename("whole.json")
    project.run("-k", "demo.x")
    assert project.conformance("diff", "whole.json", "results.json").code == 1
    assert project.conformance("diff", "whole.json", "results.json", "-k", "demo.x").code == 0
    assert (stored().code, stored("-k", "demo.").code, stored("--specs", "mine").code) == (0, 1, 1)


def test_an_option_that_selects_nothing_in_two_files_is_refused(project, stored):
    files = ("diff", "results.json", "results.json")
    assert project.conformance(*files, "-k", "demo.x", "-k", "typo").refused("'typo'")
    assert project.conformance(*files, "--suite", "core", "--suite", "compiled").refused("compiled")


def test_a_case_that_raises_on_both_sides_is_not_alike(project):
    outcome = diff(project, returning("1 / 0"), returning("1 / 0"))
    assert (outcome.code, outcome.kinds) == (1, ["errors"])
    assert "demo.x: expect(torch.f(), 1.0) raises ZeroDivisionError" in outcome.out
