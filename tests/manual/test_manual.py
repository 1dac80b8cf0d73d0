"""Follow the README and the manual as a new user would: from a wheel, outside the checkout.

On each page, a code block with a caption is saved under that name, and each `$` command runs. A
command must exit 0, unless it ends in a comment such as `# exits 1`.
"""

import doctest
import os
import re
import shutil
import site
import subprocess
import sys
import textwrap
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "docs").glob("*.rst"))
BLOCK = re.compile(r"^\.\. code-block:: (\w+)\n(?:   :caption: (.+)\n)?((?:\n|   .*\n)+)", re.M)

NOTE = "# A note\n\nThis page stands in for the real one.\n"
FRAMEWORK = """
import reference_impl


def __getattr__(name):
    return getattr(reference_impl, {"relu": "abs", "concatenate": "cat"}.get(name, name))
"""
# What the manual supposes that its reader has.
GIVEN = {
    "base/docs/source/notes/autograd.md": NOTE,
    "pytorch/docs/source/notes/autograd.md": NOTE
    + "\nA non-leaf keeps its gradient after retain_grad().\n",
    "myframework.py": FRAMEWORK,
}


def blocks(page):
    for language, caption, body in BLOCK.findall(page.read_text()):
        yield language, caption, textwrap.dedent(body).strip() + "\n"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Our wheel, installed beside the dependencies of the environment that runs the tests."""
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    venv.create(folder / "env", symlinks=True)
    (packages,) = (folder / "env").glob("lib/*/site-packages")
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        folder / "env/bin/python",
        "install",
        "--no-deps",
    ]
    subprocess.run([*pip, *folder.glob("*.whl")], check=True, capture_output=True)
    assert not (packages / "specs").exists()
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    for program, module in (("pytest", "pytest"), ("sphinx-build", "sphinx")):
        launcher = folder / "env/bin" / program
        launcher.write_text(f'#!/bin/sh\nexec python -m {module} "$@"\n')
        launcher.chmod(0o755)
    return folder / "env"


@pytest.fixture
def shell(environment, tmp_path):
    for name, text in GIVEN.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "envs").mkdir()
    for name in ("old", "new", "mine"):
        (tmp_path / "envs" / name).symlink_to(environment)
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    variables = os.environ | {"PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    def run(command):
        if command.startswith("make "):  # CI runs these targets itself, or they take an hour.
            command = command.replace("make", f"make --dry-run -C '{ROOT}'", 1)
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        expected = re.search(r"# exits (\d)", command)
        assert done.returncode == int(expected[1] if expected else 0), (command, done)
        assert "Traceback" not in done.stderr, command

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "$ " in page.read_text()], ids=lambda page: page.stem
)
def test_every_command_of_the_manual_works(page, shell, tmp_path):
    for language, caption, text in blocks(page):
        if caption:
            (tmp_path / caption).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / caption).write_text(text)
        elif language == "console":
            for command in re.findall(r"^\$ (.*)", text.replace("\\\n", ""), re.M):
                shell(command)


def test_every_python_example_of_the_manual_is_executed():
    sessions = 0
    for page in PAGES:
        for language, caption, _ in blocks(page):
            assert language != "python" or caption, f"{page.name}: give the example a file name"
        failed, tried = doctest.testfile(str(page), module_relative=False)
        assert not failed, page.name
        sessions += tried
    assert sessions


def test_the_readme_links_every_page_and_nothing_that_is_missing():
    links = set(re.findall(r"\]\(([^)#:]+)\)", (ROOT / "README.md").read_text()))
    assert [link for link in links if not (ROOT / link).exists()] == []
    assert {f"docs/{page.name}" for page in PAGES} - links <= {"docs/index.rst"}


@pytest.mark.slow
def test_the_example_workflows_pass_actionlint():
    if not shutil.which("actionlint") and not os.environ.get("CI"):
        pytest.skip("actionlint is not installed")
    workflows = sorted((ROOT / "docs" / "workflows").glob("*.yml"))
    done = subprocess.run(["actionlint", *workflows], capture_output=True, text=True)
    assert (len(workflows), done.returncode) == (3, 0), done.stdout
