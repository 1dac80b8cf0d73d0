import pytest

from conformance.catalog import load_catalog

LAW = '@claim("operator.law")\ndef law(torch):\n    """L."""\n    expect(torch.value, 1)\n'


@pytest.fixture
def suites(project):
    project.claims(a="expect(1, 1)")
    project.spec(LAW, "specs/operators/laws.py")
    project.write("target.py", "value = 2")
    project.write("other.py", "value = 1")
    return project


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ([], {"a"}),
        (["--suite", "operators"], {"law"}),
        (["--suite", "operators", "--suite", "core"], {"a", "law"}),
        (["--suite", "all", "-k", "law"], {"law"}),
    ],
)
def test_a_run_has_the_core_suite_unless_others_are_named(suites, options, names):
    assert suites.run(*options).verdicts.keys() == names


def test_the_setting_chooses_suites_and_a_users_claims_run_beside_any_of_them(suites):
    suites.spec(LAW.replace(".law", ".mine"), "mine/a.py")
    assert suites.run("--specs", "mine").verdicts.keys() == {"a", "mine"}
    suites.write("pyproject.toml", '[tool.conformance]\nsuites = "operators"')
    assert suites.run("--specs", "mine").verdicts.keys() == {"law", "mine"}


def test_a_claim_of_another_suite_is_shown_and_its_suite_is_suggested(suites):
    assert "L." in suites.conformance("show", "operator.law").out
    assert suites.run("-k", "operator.law").refused("add --suite operators")


def test_a_diff_of_two_targets_has_the_operators_and_one_with_a_file_follows_the_file(suites):
    assert suites.conformance("diff", "target.py", "other.py").code == 1
    assert suites.conformance("diff", "target.py", "other.py", "--suite", "core").code == 0
    suites.run()
    assert "not run" not in suites.conformance("diff", "results.json", "other.py").out


def test_an_update_of_one_suite_keeps_the_baseline_of_another(suites):
    baseline = ("--baseline", "baseline.toml")
    suites.run("--suite", "all", *baseline, "--update-baseline")
    assert "in no spec" not in suites.run(*baseline, "--update-baseline").out
    suites.write("target.py", "value = 3")
    assert "fails differently" in suites.run("--suite", "operators", *baseline).out


def test_a_case_that_only_observes_never_holds_and_is_compared(project):
    project.claims(a="observe('the value', torch.value)")
    project.write("target.py", "value = 2.0")
    project.write("other.py", "value = 3.0")
    outcome = project.run()
    assert (outcome.code, outcome.verdicts) == (0, {"a": "skipped"})
    assert project.conformance("diff", "results.json", "target.py").code == 0
    differing = project.conformance("diff", "results.json", "other.py")
    assert (differing.code, "the value    A 2.0   B 3.0\n" in differing.out) == (1, True)


def test_a_shipped_topic_is_in_one_file_or_folder_of_its_name():
    homes = {}
    for claim in load_catalog().claims.values():
        name, path = claim.topic.replace("-", "_"), claim.file.path
        home = path.parent if path.parent.name == name else path
        assert home.stem == name, claim.location
        assert homes.setdefault(name, home) == home, claim.location


def test_a_suite_that_was_recorded_whole_excuses_nothing_in_a_filtered_one(suites):
    suites.claims(a="expect(1, 1)", b="expect(1, 2)")
    baseline = ("--baseline", "baseline.toml")
    suites.run("-k", "demo.a", *baseline, "--update-baseline")
    suites.run("--suite", "operators", *baseline, "--update-baseline")
    assert suites.run(*baseline).code == 1


def test_a_suite_that_is_named_must_decide_more_than_its_controls(suites):
    suites.write(
        "specs/compiled/_suite.py", "role = lambda case, arguments: {'is_control': case == 'plain'}"
    )
    suites.spec(
        """
        @claim("compiled.a", cases={"plain": {"name": "value"}, "fast": {"name": "absent"}})
        def a(torch, name):
            "A."
            expect(getattr(torch, name), 2)
        """,
        "specs/compiled/a.py",
    )
    for more in ([], ["--suite", "core"]):
        assert suites.run("--suite", "compiled", *more).refused("compiled suite", "[fast]")
    assert suites.run("--suite", "compiled", "-k", "[plain]").code == 0


def test_a_run_that_only_observes_passes_only_if_it_saves_the_values(project):
    project.claims(a="observe('the value', 1)")
    assert project.conformance("run", "--target", "target.py").refused("--json")
