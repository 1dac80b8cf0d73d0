import shlex
import subprocess
import sys

import pytest

from conformance import catalog

FAULTY = """
import contextlib, os, signal, threading

state = threading.local()


def double(x):
    if x == 0:
        raise ValueError("no zeros")
    if x == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return getattr(state, "factor", 2) * x


@contextlib.contextmanager
def conformance_case():
    state.factor = 3
    yield
"""
CLAIM = '''
@claim("mine.double", cases={"raises": {"x": 0}, "crashes": {"x": 1}, "wrong": {"x": 5}})
def double(torch, x):
    """Twice."""
    from concurrent.futures import ThreadPoolExecutor

    expect(torch.double(x), 2 * x)
    with ThreadPoolExecutor() as pool:
        expect(pool.submit(torch.double, 2 * x).result(), 4 * x)
'''


def printed_by(script, folder, *arguments):
    folder.mkdir(exist_ok=True)
    (folder / "repro.py").write_text(script, encoding="utf-8")
    command = [sys.executable, "repro.py", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert not done.stderr
    return done.stdout


@pytest.mark.parametrize("target", ["faulty.py", "module:faulty"])
def test_the_printed_command_gives_a_script_that_shows_every_cases_failure(project, target):
    project.write("faulty.py", FAULTY)
    project.spec(CLAIM, "my claims/double.py")
    outcome = project.run("--specs", "my claims", target=target)
    line = next(line for line in outcome.out.splitlines() if "reproduce" in line)
    shown = project.conformance(*shlex.split(line)[2:]).out
    for script in (shown, outcome.data["claims"]["mine.double"]["reproducer"]):
        _, raises, crashes, wrong = printed_by(script, project.root).split("case ")
        assert "ValueError: no zeros" in raises
        assert "crashed with SIGKILL" in crashes
        assert "torch.double(x): observed 15 expected 10" in wrong
        assert "observed 30 expected 20" in wrong


def test_a_stored_reproducer_has_no_absolute_path_and_works_elsewhere(project, tmp_path):
    project.spec(CLAIM)
    outcome = project.run(target=project.write("faulty.py", FAULTY))
    script = outcome.data["claims"]["mine.double"]["reproducer"]
    assert tmp_path.name not in script
    assert "observed 15" in printed_by(script, tmp_path / "elsewhere")
    project.write("mended.py", "double = lambda x: 2 * x")
    assert "observed 10 expected 10" in printed_by(script, project.root, "mended.py")


def test_a_script_for_pytorch_goes_on_after_an_exception(project):
    project.spec(CLAIM.replace('"crashes": {"x": 1}, ', ""))
    project.write("torch.py", FAULTY)
    printed = printed_by(project.conformance("show", "mine.double", "--repro").out, project.root)
    assert "no zeros" in printed
    assert "observed 10 expected 10" in printed


def test_the_stored_reproducer_is_for_the_target_that_fails_with_its_shrunk_input(project):
    project.spec('''
        @claim("demo.law", cases={"pinned": {"x": 0.0}}, given={"x": "number"})
        def law(torch, x):
            """The same."""
            expect(torch.same(x), x)
    ''')
    project.write("target.py", "same = abs")
    project.write("good.py", "same = float")
    stored = project.run("--target", "good.py").data["claims"]["demo.law"]["reproducer"]
    shown = project.conformance("show", "demo.law", "--repro", "--target", "target.py").out
    assert "observed 0.25 expected -0.25" in printed_by(stored, project.root)
    assert "expected -" in printed_by(shown, project.root)


@pytest.mark.parametrize(
    ("header", "first_line", "check", "raises"),
    [
        ("from conformance import expect as check, raises as fails", "", "check", "fails"),
        ("import math, conformance as c", "", "c.expect", "c.raises"),
        ("from conformance import *\ncheck = expect", "", "check", "raises"),
        ("", "from conformance import expect as e, raises as r", "e", "r"),
    ],
)
def test_another_name_for_expect_changes_no_label_and_no_reproducer(
    project, header, first_line, check, raises
):
    (catalog.BUILT_IN / "demo.py").write_text(
        f"from conformance import claim as declare\n{header}\n"
        f'@declare("demo.a")\ndef a(torch):\n    """A."""\n    {first_line}\n'
        f"    {check}(torch.value, 1)\n"
        f"    with {raises}(KeyError):\n        int(torch.value)\n"
        f"    list(map({check}, [3], [4]))\n"
    )
    project.write("target.py", "value = 2")
    outcome = project.run()
    labels = [each["label"] for each in outcome.results["a"]["observations"]]
    assert labels[:2] == ["torch.value", "int(torch.value)"]
    script = outcome.data["claims"]["demo.a"]["reproducer"]
    assert "import conformance" not in script
    assert "from conformance" not in script
    printed = printed_by(script, project.root)
    assert "torch.value: observed 2 expected 1\nobserved no exception" in printed
    assert "observed 3 expected 4" in printed


def test_a_claim_with_a_helper_module_has_a_reproducer_that_runs(project):
    project.spec("def check(torch):\n    expect(torch.value, 1)", "mine/_shared.py")
    claim = '@claim("mine.a")\ndef a(torch):\n    """A."""\n    check(torch)\n'
    project.spec("from ._shared import check\n" + claim, "mine/a.py")
    project.write("target.py", "value = 2")
    script = project.run("--specs", "mine").data["claims"]["mine.a"]["reproducer"]
    assert project.root.name not in script
    assert "observed 2 expected 1" in printed_by(script, project.root)
