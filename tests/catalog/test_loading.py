import codecs
import os
import subprocess
import sys

import pytest

GOOD = '@claim("demo.a")\ndef a(torch):\n    """A."""\n    expect(1, 1)\n'


@pytest.mark.parametrize(
    ("source", "place", "cause"),
    [
        (GOOD + GOOD, "demo.py:6", "duplicate id demo.a, first used at specs/demo.py:2"),
        (GOOD + "def broken(:\n", "demo.py:6", "syntax error"),
        ("import absent\n" + GOOD, "demo.py:2", "inside the claim's function"),
        (GOOD.replace('"""A."""', "pass"), "demo.py:2", "docstring"),
        (GOOD + "    assert True\n", "demo.py:6", "in place of assert"),
        (GOOD.replace('("demo.a")', ""), "demo.py:2", "needs an id"),
        (GOOD.replace("demo.a", "demo a"), "demo.py:2", "needs an id"),
        (GOOD.replace('"demo.a"', '"demo.a", cases={}'), "demo.py:2", "at least one case"),
        (GOOD.replace("(torch)", "(torch, x)"), "demo.py:2", "'x'"),
        (GOOD.replace('"demo.a"', '"demo.a", cases={"c": {}, "c": {}}'), "demo.py:2", "twice"),
    ],
)
def test_a_mistake_in_a_spec_gets_its_file_and_line(project, source, place, cause):
    project.spec(source)
    assert project.conformance("show").refused(place, cause)


def test_a_users_folder_adds_claims_and_cannot_reuse_an_id(project):
    project.spec(GOOD)
    project.spec(GOOD.replace("demo.a", "mine.b"), "mine/deep/ops.py")
    assert project.run("--specs", "mine", "--specs", "mine/deep").verdicts.keys() == {"a", "b"}
    project.spec(GOOD, "mine/twin.py")
    assert project.run("--specs", "mine").refused("mine/twin.py:2", "duplicate")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_on_windows_gives_the_same_results(project, encoding):
    path = project.claims(a="expect('é', 'e')")
    clean = project.run().results
    path.write_bytes(codecs.encode(path.read_text().replace("\n", " \r\n"), encoding))
    saved = project.run().results
    # A reproducer quotes the source, and so keeps the spaces at the ends of its lines.
    saved["a"]["reproducer"] = saved["a"]["reproducer"].replace(" \n", "\n")
    assert saved == clean


def test_a_reproducer_stands_alone_and_prints_both_values(project):
    project.spec('''
        import math
        if True:
            def three(): return 3
        FACTOR = three()
        UNUSED = 4

        @claim("demo.a", cases={"é": {"x": 2.0}})
        def a(torch: Torch, x: float) -> None:
            """A."""
            label = "é"; expect(math.sqrt(x * x) * FACTOR, 7.0)  # a reason
            with raises(ValueError):
                math.sqrt(-1)
    ''')
    script = project.conformance("show", "demo.a", "--repro").out
    assert "# a reason" in script
    assert not any(word in script for word in ("UNUSED", "conformance", "expect("))
    project.write("torch.py", "")
    project.write("script.py", script)
    printed = subprocess.check_output([sys.executable, "script.py"], text=True)
    assert "math.sqrt(x * x) * FACTOR: observed 6.0 expected 7.0" in printed
    assert "observed ValueError(" in printed


def test_a_claim_that_would_never_run_is_named(project):
    project.spec(GOOD)
    project.spec(GOOD.replace("@", ""), "mine/a.py")
    assert project.run("--specs", "mine").refused("a.py:2", "needs an @")
    project.spec("", "mine/a.py")
    assert project.run("--specs", "mine").refused("holds no claim (it has a.py)")
    project.spec(GOOD.partition("\n")[2], "mine/a.py")
    assert project.run("--specs", "mine").refused("a.py:2: this function checks values")


def test_a_claim_that_a_helper_declares_for_a_spec_is_not_lost(project):
    project.spec("def mine(name):\n    return claim(f'demo.{name}')", "specs/_wrapping.py")
    project.spec("from ._wrapping import mine\n" + GOOD.replace('claim("demo.a")', 'mine("b")'))
    assert project.run().verdicts == {"b": "holds"}


def test_an_edit_of_a_helper_is_seen_even_with_its_size_and_time_unchanged(project):
    helper = project.write("specs/_values.py", "WANTED = 1\n")
    project.spec("from ._values import WANTED\n" + GOOD.replace("1, 1", "1, WANTED"))
    assert project.run().code == 0
    before = helper.stat()
    helper.write_text("WANTED = 2\n")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.run().code == 1
