import subprocess
import sys
from xml.etree import ElementTree

import pytest

from conformance.catalog import BUILT_IN

pytestmark = pytest.mark.slow

FAULT = """
format = 1
[[fault]]
claim = "demo.known"
summary = "Old news."
observed = { "" = ["2 = 2"] }
"""


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("extra", [[], ["-n", "2"]])
def test_each_case_and_target_is_an_item_with_its_outcome(project, extra):
    project.claims(
        good="expect(1, 1)", bad="expect(1, 3)", known="expect(2, 3)", looks="observe('x', 1)"
    )
    project.write("specs/faults/demo.toml", FAULT)
    project.write("other.py", "")
    targets = ["--conformance-target=target.py", "--conformance-target=other.py"]
    done = run_pytest("specs", *targets, "--junitxml=out.xml", *extra)
    assert "2 failed, 2 passed, 2 skipped, 2 xfailed" in done.stdout
    assert "expected 3   observed 1" in done.stdout
    cases = {case.get("name"): case for case in ElementTree.parse("out.xml").iter("testcase")}
    assert "only observes" in cases["demo.looks[other.py]"].find("skipped").get("message")
    assert "Old news." in cases["demo.known[target.py]"].find("skipped").get("message")


def test_selection_and_early_exit_work_with_targets_from_the_settings(project):
    project.claims(a_bad="expect(1, 2)", b_bad="expect(1, 2)", good="expect(1, 1)")
    project.write("pyproject.toml", '[tool.conformance]\ntargets = ["target.py"]')
    assert "1 failed, 1 deselected" in run_pytest("specs/demo.py", "-k", "bad", "-x").stdout


def test_a_broken_spec_or_target_stops_pytest_with_the_cause(project):
    project.claims(a="expect(1, 1)")
    project.write("target.py", "import absent")
    done = run_pytest("specs", "--conformance-target=target.py")
    assert (done.returncode, "does not load" in done.stdout) == (2, True)
    project.claims(a="expect(1,")
    done = run_pytest("specs", "--conformance-target=target.py")
    assert (done.returncode, "demo.py:5: syntax error" in done.stdout) == (2, True)


def test_tests_beside_claims_and_claims_in_a_loop_are_all_collected(project):
    source = '''
        for n in (1, 2):
            @claim(f"demo.loop-{n}")
            def loop(torch, n=n):
                """It is one."""
                expect(n, 1)

        def test_plain():
            assert False
    '''
    project.spec(source, "test_mixed.py")
    assert "2 failed, 1 passed" in run_pytest("--conformance-target=target.py").stdout


def test_an_unrelated_project_loads_no_runner(project):
    project.write(
        "test_plain.py",
        """
        import sys

        def claim(name):
            return lambda function: function

        @claim("a user's own decorator")
        def test_nothing_heavy_is_loaded():
            text = "from conformance import claim; @claim("
            assert "autograd_conformance_pytest" in sys.modules
            assert not {"conformance", "torch"} & set(sys.modules)
        """,
    )
    assert "1 passed" in run_pytest().stdout


@pytest.mark.parametrize("extra", [[], ["-n", "2"]])
def test_a_run_in_which_every_claim_is_skipped_fails(project, extra):
    project.claims(a="observe('x', 1)")
    done = run_pytest("specs", "--conformance-target=target.py", *extra)
    assert (done.returncode, "nothing was checked on target.py" in done.stdout) == (1, True)


def test_a_spec_file_is_found_however_it_spells_its_import(project):
    imports = [
        "from conformance import expect, \\\n    claim",
        "from conformance import (  # type: ignore (no stubs)\n    claim, expect)",
        "try:\n    from conformance import claim, expect\nexcept ImportError:\n    raise",
        "import os, conformance as c\nclaim, expect = c.claim, c.expect",
        "from  conformance  import *",
    ]
    for n, line in enumerate(imports):
        claim = f'@claim("demo.n{n}")\ndef f(torch):\n    "S."\n    expect(1, 2)\n'
        project.write(f"specs/n{n}.py", f"{line}\n{claim}")
    assert "5 failed" in run_pytest("specs", "--conformance-target=target.py").stdout


def test_a_project_keeps_its_own_package_called_conformance(project):
    project.write("tests/conformance/__init__.py", "claim = 'ours'")
    test = "from conformance import claim\ndef test_it():\n    assert claim == 'ours'"
    project.write("tests/conformance/test_it.py", test)
    assert "1 passed" in run_pytest("tests").stdout


def test_a_failed_claim_is_remembered_and_its_printed_id_selects_it(project):
    project.claims(good="expect(1, 1)", bad="expect(1, 2)", later="expect(1, 1)")
    project.write("pyproject.toml", '[tool.conformance]\ntargets = ["target.py"]')
    printed = run_pytest("-vv", "--sw").stdout
    (id,) = (line.split()[0] for line in printed.splitlines() if " FAILED " in line)
    for again in ([id], ["--lf"], ["--sw"]):
        done = run_pytest(*again)
        assert (
            done.returncode > 0,
            "1 failed" in done.stdout,
            "passed" in done.stdout.splitlines()[-1],
        ) == (True, True, False)


def test_an_adapter_outside_the_project_leaves_its_settings_in_force(project):
    project.claims(good="expect(1, 1)", known="expect(2, 3)")
    project.write("specs/faults/demo.toml", FAULT)
    project.write("../adapter.py", "")
    project.write("pyproject.toml", "[tool.conformance]\nstrict = true\n[tool.pytest.ini_options]")
    assert "1 failed, 1 passed" in run_pytest("--conformance-target", "../adapter.py").stdout


def test_a_baseline_excuses_its_own_failures_and_no_change(project):
    project.claims(good="expect(torch.good, 1)", bad="expect(torch.bad, 1)")
    project.write("target.py", "good, bad = 1, 2")
    project.run("--baseline", "baseline.toml", "--update-baseline")
    options = ("specs", "--conformance-target=target.py", "--conformance-baseline=baseline.toml")
    assert "1 passed, 1 xfailed" in run_pytest(*options).stdout
    project.write("target.py", "good, bad = 2, 1")
    done = run_pytest(*options)
    assert all(words in done.stdout for words in ("2 failed", "now holds", "new failure"))


def test_a_suite_is_collected_only_on_request():
    files = [BUILT_IN / "tensors" / "misnomer.py", BUILT_IN / "compiled" / "hooks.py"]
    listed = run_pytest("--collect-only", "--conformance-suite=compiled", *files).stdout
    assert ("::compiled." in listed, "::misnomer." in listed) == (True, False)


def test_a_users_claims_are_found_through_a_helper_and_whatever_the_suite(project):
    project.write("specs/_common.py", "from conformance import claim, expect")
    claim = '@claim("demo.a")\ndef a(torch):\n    "A."\n    expect(1, 2)\n'
    project.write("specs/a.py", f"from ._common import claim, expect\n{claim}")
    options = ("--conformance-target=target.py", "--conformance-suite=operators")
    assert "1 failed" in run_pytest("specs", *options).stdout


def test_the_faults_of_a_folder_apply_in_its_subfolders(project):
    project.claims(known="expect(2, 3)")
    project.write("specs/faults/demo.toml", FAULT)
    (project.root / "specs/deep").mkdir()
    (project.root / "specs/demo.py").rename("specs/deep/demo.py")
    assert "1 xfailed" in run_pytest("specs", "--conformance-target=target.py").stdout


def test_two_targets_of_one_name_both_run_under_xdist(project):
    project.claims(a="expect(torch.value, 1)")
    targets = [project.write(f"{n}/adapter.py", f"value = {n}") for n in (1, 2)]
    options = [f"--conformance-target={each}" for each in targets]
    assert "1 failed, 1 passed" in run_pytest(*options, "-n", "2", "--dist", "loadfile").stdout


def test_an_option_for_claims_does_not_pass_without_any(project):
    project.write("test_plain.py", "def test_plain(): pass")
    done = run_pytest("--conformance-target=target.py")
    assert (done.returncode, "nothing was selected" in done.stdout) == (1, True)


def test_the_plugins_of_a_caller_stay_when_an_option_names_a_path(project):
    project.claims(a="expect(1, 1)")
    project.write("../adapter.py", "")
    project.write(
        "caller.txt",
        """
        import pytest

        class Mine:
            def pytest_runtest_logreport(self):
                print("the caller's plug-in")

        pytest.main(["-s", "specs", "--conformance-target", "../adapter.py"], plugins=[Mine()])
        """,
    )
    assert "caller's plug-in" in subprocess.check_output([sys.executable, "caller.txt"], text=True)
