"""The oldest release of each dependency that pyproject.toml admits."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TOUCHING_EACH = [
    "tests/baseline/test_baseline.py",
    "tests/documents/test_rendered_words.py",
    "tests/documents/test_review.py",
    "tests/documents/test_splitting.py",
    "tests/plugins/test_sphinx.py",
    "tests/render/test_report_command.py",
    "tests/test_settings.py",
]


def python_with(folder, requirements):
    install = ["install", "--quiet", "--target", folder, *requirements]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)

    def run(*arguments, cwd=ROOT):
        variables = os.environ | {"PYTHONPATH": str(folder), "CONFORMANCE_CACHE": ""}
        command = [sys.executable, "-m", *arguments]
        return subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)

    return run


@pytest.mark.slow
def test_the_product_works_on_its_declared_floors(tmp_path):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    floors = [each.replace(">=", "==") for each in declared if not each.startswith("torch")]
    run = python_with(tmp_path, floors)
    for done in (
        run("conformance", "run", "--target", "reference", "--strict"),
        run("pytest", "-q", "-m", "not slow", "-p", "no:cacheprovider", *TOUCHING_EACH),
    ):
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "words"), [("6.2.5", "need pytest 7 or newer"), ("7.0.1", "1 failed, 1 passed")]
)
def test_an_old_pytest_runs_other_tests_and_runs_or_refuses_claims(project, version, words):
    run = python_with(project.root / ".old", [f"pytest=={version}", "pluggy==1.0.0"])
    options = (
        "pytest",
        "-q",
        "-p",
        "no:xdist",
        "-p",
        "no:xdist.looponfail",
        "-p",
        "no:hypothesispytest",
        "-p",
        "no:xdoctest",
    )
    project.write("test_plain.py", "def test_plain(): pass")
    assert "1 passed" in run(*options, cwd=project.root).stdout
    project.claims(a="expect(1, 2)")
    done = run(*options, "--conformance-target=target.py", cwd=project.root)
    assert (done.returncode != 0, words in done.stdout + done.stderr) == (True, True), done
