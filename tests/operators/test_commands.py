"""The commands on results of the operators suite. A toy law stands in for the shipped ones."""

import json
import subprocess
import sys

import pytest

from conformance.runner import spreading
from conformance.shipped import BUILT_IN

LAW = '''
from ._points import POINTS
from ._slopes import judge


@claim("operator.gradient", cases={name: {"slope": slope} for name, slope in POINTS.items()})
def gradient(torch, slope):
    """The gradient is the derivative."""
    judge(torch, slope)


@claim("operator.no-grad", cases={"abs/zeros": {}})
def no_grad(torch):
    """Nothing is recorded."""
    expect(0, 0)
'''
SLOPES = """
from conformance import expect, observe


def judge(torch, slope):
    name, truth = slope
    found = torch.slope(name)
    if truth is None:
        observe("gradient", found)
    else:
        expect(found, truth, label="gradient")
"""
POINTS = {
    "abs/ordinary": ("abs", 1.0),
    "cos/ordinary": ("cos", 2.0),
    "exp/nan": ("exp", None),
    "log/ordinary": ("log", 3.0),
    "neg/ordinary": ("neg", 4.0),
    "sin/ordinary": ("sin", 5.0),
    "sum/ordinary": ("sum", 8.0),
    "tan/ordinary": ("tan", 6.0),
}
TARGET = """
__version__ = {version!r}

def slope(name):
    if name not in {slopes!r}:
        raise NotImplementedError(name)
    return {slopes!r}[name]
"""
# Its first answer waits for a second process, so one worker alone would time out.
TWO_AT_ONCE = """
import os, pathlib, time

def slope(name):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    while len(list(pathlib.Path().glob("*.pid"))) < 2:
        time.sleep(0.01)
    return os.getpid()
"""
# A process imports a helper only once, so each edit needs a new one.
IN_PROJECT = """
import pathlib, sys
from conformance import catalog, cli
catalog.BUILT_IN = pathlib.Path("specs").resolve()
cli.main(sys.argv[1:])
"""
OLD = {"abs": 0.0, "cos": 2.0, "exp": 0.0, "log": 3.0, "sin": 5.0, "tan": 6.0}
NEW = {
    "abs": 1.0,
    "cos": 2.000001,
    "exp": 1.0,
    "neg": 4.0,
    "sin": "an exception",
    "tan": 7.0,
    "sum": 9.0,
}


@pytest.fixture
def toy(project):
    project.spec(LAW, "specs/operators/laws.py")
    project.write("specs/operators/_slopes.py", SLOPES)
    project.write("specs/operators/_suite.py", (BUILT_IN / "operators/_suite.py").read_text())
    project.write("specs/operators/_points.py", f"POINTS = {POINTS!r}")
    project.write("old.py", TARGET.format(version="1.0", slopes=OLD))
    project.write("new.py", TARGET.format(version="2.0", slopes=NEW))
    return project


def test_a_diff_says_what_became_of_each_operator_with_regressions_first(toy):
    outcome = toy.conformance("diff", "old.py", "new.py", "--json", "diff.json")
    assert outcome.code == 1
    assert [line for line in outcome.out.splitlines() if line[3:5] == ": "] == [
        "tan: became wrong",
        "log: began to raise",
        "sin: began to raise",
        "sum: new and wrong",
        "exp: left open by the rules",
        "abs: became right",
    ]
    assert "operators, newly supported: 1\n  neg\n" in outcome.out
    assert "conformance show operator.gradient --case tan/ordinary --repro" in outcome.out
    data = json.loads((toy.root / "diff.json").read_text())
    assert [(each["operator"], each["change"]) for each in data["differences"]] == [
        ("tan", "became wrong"),
        ("sin", "began to raise"),
        ("exp", "left open by the rules"),
        ("abs", "became right"),
    ]


def test_a_run_prints_a_sign_for_each_operator_and_law(toy):
    outcome = toy.run("--suite", "operators", target="old.py")
    assert outcome.code == 1
    assert "abs  X +\ncos  +\nexp  ?\nlog  +\nneg  u\n" in outcome.out
    assert outcome.results["gradient abs/ordinary"]["observations"][0]["label"] == "gradient"


@pytest.mark.parametrize("format", ["text", "markdown", "rst", "html"])
def test_a_report_has_every_operator_and_spells_out_only_the_cases_that_fail(toy, format):
    for name, target in (("a.json", "old.py"), ("b.json", "new.py")):
        toy.write("target.py", (toy.root / target).read_text())
        toy.conformance("run", "--suite", "operators", "--target", "target.py", "--json", name)
    text = toy.conformance("report", "a.json", "b.json", "--format", format).out
    assert all(name.partition("/")[0] in text for name in POINTS)
    assert "abs/ordinary" in text and "tan/ordinary" in text
    assert "cos/ordinary" not in text
    assert text.index("Became wrong") < text.index("Began to raise") < text.index("Became right")


def test_targets_that_stand_alike_share_an_operators_line_in_html(toy):
    names = [f"{number}.json" for number in range(4)]
    for number, name in enumerate(names):
        toy.write("target.py", TARGET.format(version=f"{number}.0", slopes=OLD))
        toy.conformance("run", "--suite", "operators", "--target", "target.py", "--json", name)
    page = toy.conformance("report", *names, "--format", "html").out
    assert '<tr data-on="0 1 2 3"><th scope="row" data-searched>abs</th>' in page


def test_a_hash_follows_its_own_row_and_the_method_but_not_other_rows(toy):
    def hashes():
        command = ["run", "--suite", "operators", "--target", "old.py", "--json", "run.json"]
        subprocess.run([sys.executable, "-B", "-c", IN_PROJECT, *command], capture_output=True)
        results = json.loads((toy.root / "run.json").read_text())["runs"][0]["results"]
        return {r["case"]: r["source"] for r in results if r["claim"] == "operator.gradient"}

    before = hashes()
    rows = POINTS | {"cos/ordinary": ("cos", 9.0), "cosh/ordinary": ("cosh", 1.0)}
    toy.write("specs/operators/_points.py", f"POINTS = {rows!r}")
    grown = hashes()
    assert [case for case in before if grown[case] != before[case]] == ["cos/ordinary"]
    toy.write("specs/operators/_slopes.py", SLOPES.replace("found = ", "found = 1 * "))
    assert set(hashes().values()).isdisjoint(grown.values())


def test_many_cases_spread_over_several_workers_and_keep_their_order(toy, monkeypatch):
    points = {f"op{n // 2}/{n % 2}": ("process", None) for n in range(12)}
    toy.write("specs/operators/_points.py", f"POINTS = {points!r}")
    toy.write("old.py", TWO_AT_ONCE)
    monkeypatch.setattr(spreading, "cores", lambda: 2)
    monkeypatch.setattr(spreading, "_CASES_WORTH_A_WORKER", 4)
    monkeypatch.setattr(spreading, "_BATCH", 2)
    results = toy.run("--suite", "operators", "-k", "gradient", target="old.py").results.values()
    assert [each["case"] for each in results] == list(points)
    assert len({each["observations"][0]["observed"] for each in results}) == 2


def test_a_small_run_or_a_core_for_each_target_starts_no_second_worker(monkeypatch):
    monkeypatch.setattr(spreading, "cores", lambda: 4)
    sizes = [(100, 1), (25_000, 1), (25_000, 2), (25_000, 5)]
    assert [spreading.workers_for(*each) for each in sizes] == [1, 4, 2, 1]


def test_a_revision_takes_the_place_of_the_code_in_a_hash(project):
    def hash_of(revision, value):
        head = f'@claim("demo.a", revision="{revision}")\n'
        project.spec(f'{head}def a(torch):\n    "A."\n    expect({value}, 1)')
        return project.run().results["a"]["source"]

    assert hash_of("first", "1") == hash_of("first", "0 + 1") != hash_of("second", "1")
