"""Behaviour tables say what was observed, in the terminal and in every report."""

import csv
import io
import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from conformance.catalog import load_catalog
from conformance.render.behaviours import behaviour_tables
from conformance.results import Result, Results, Run, TargetInfo, Verdict
from conformance.runner.suite import run_cases
from conformance.runner.worker import started

SAMPLES = Path(__file__).parents[1] / "samples" / "format-1"
SPEC = '''
    @claim("demo.sum", cases={f"{a}/{b}": {"a": a, "b": b} for a in (1, 2) for b in (1, 5)})
    def adds(torch, a, b):
        """It adds."""
        expect([torch.add(a, b), torch.unit], [a + b, 1], label="sum")
'''
GRID = """
    format = 1
    [[grid]]
    name = "demo.sum"
    title = "Is the <b>sum</b> odd?"
    read = "sum"
    pick = [0]
    words = { 2 = "two", 3 = "three", 6 = "six", 7 = "seven" }
    rows = [{ case = "1", label = "one" }, { case = "2", label = "a pair" }]
    columns = [{ case = "1", label = "plus one" }, { case = "5", label = "plus five" }]
"""
RIGHT = "unit = 1\ndef add(a, b): return a + b"


@pytest.fixture
def demo(project):
    project.spec(SPEC)
    project.write("specs/grids/demo.toml", GRID)
    project.write("target.py", RIGHT)
    return project


def flat(text):
    return " ".join(text.split())


def test_cases_named_row_and_column_are_a_table_of_values_without_any_file(demo):
    (demo.root / "specs/grids/demo.toml").unlink()
    assert "It adds. 1 5 1 [2, 1] [6, 1] 2 [3, 1] [7, 1]" in flat(demo.run("-k", "demo.sum").out)


def test_where_all_agree_a_cell_is_written_once(demo):
    out = flat(demo.run("-k", "demo").out)
    assert "plus one plus five one two six a pair three seven" in out
    assert "target.py agrees with the claims on all 4" in out


@pytest.mark.parametrize(
    ("last", "cell"),
    [
        ("6", "! expected, target.py: seven ! other.py: six"),
        ("8", "! other.py: 8"),
        ("(globals().update(unit=0), 7)[1]", "! other.py: seven, but sum is [7, 0]"),
        ("int('x')", "! other.py: stops with ValueError"),
        ("__import__('os').abort()", "! other.py: crashes"),
        ("lacking()", "? expected, target.py: seven ? other.py: unsupported"),
    ],
)
def test_a_target_that_behaves_otherwise_gets_other_words(demo, last, cell):
    other = "unit = 1\ndef lacking(): raise NotImplementedError\n"
    demo.write("other.py", f"{other}def add(a, b): return {last} if a + b == 7 else a + b")
    out = flat(demo.run("--target", "other.py", "-k", "demo").out)
    assert cell in out
    assert "on 3 of 4" in out


@pytest.mark.parametrize("verdict", list(Verdict))
def test_a_stored_result_without_values_is_no_agreement(verdict):
    run = Run(TargetInfo("lib"), (Result("a.b", "row/column", verdict),))
    ((cell,),) = (table.cells for table in behaviour_tables(Results((run,))))
    assert str(cell).startswith(("! lib: ", "? lib: "))


def test_thousands_of_cases_with_a_slash_imply_no_table():
    results = tuple(Result("a.b", f"{n}/{n}", Verdict.HOLDS) for n in range(3000))
    assert behaviour_tables(Results((Run(TargetInfo("lib"), results),))) == []


def test_a_case_that_was_not_run_is_no_agreement(demo):
    out = flat(demo.run("-k", "[1/1]", "-k", "[2/5]").out)
    assert "one two ? target.py: not run" in out
    assert "on 2 of 4" in out


@pytest.mark.parametrize("format", ["text", "markdown", "rst", "html", "csv", "junit"])
def test_every_format_has_the_table_from_the_results_file_alone(demo, format):
    demo.write("target.py", RIGHT + " - (a + b == 7)")
    demo.run()
    (demo.root / "specs/grids/demo.toml").unlink()
    report = demo.conformance("report", "results.json", "--format", format).out
    if format == "csv":
        said = [row["behaviour"] for row in csv.DictReader(io.StringIO(report))]
        assert said[2:] == ["a pair / plus one: three", "a pair / plus five: six"]
        return
    assert format in ("text", "rst") or "<b>sum</b>" not in report
    if format == "junit":
        report = ElementTree.fromstring(report.encode()).find("*/system-out").text
    if format == "html":
        report = re.sub("<[^>]*>", "", report)
    for words in ("plus five", "three", "! expected: seven", "! target.py: six"):
        assert words in report


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('case = "2"', 'case = "3"', "demo.toml:8: demo.sum has no case '3/1'"),
        ('name = "demo.sum"', 'name = "demo.sun"', "did you mean demo.sum"),
        ('name = "demo.sum"', 'name = "threads.table"', "a shipped grid has this name"),
        ('"a pair"', '"one"', "the same label"),
        ('"a pair"', '"a pair", without = ["plus"]', "no column's label"),
        ("pick", "pik", "did you mean pick"),
    ],
)
def test_a_mistake_in_a_grid_is_refused(demo, old, new, problem):
    demo.write("specs/grids/demo.toml", GRID.replace(old, new))
    assert demo.run().refused(problem)


def test_results_of_the_first_release_get_the_shipped_tables(project):
    """That release's file, with a case as it recorded one."""
    data = json.loads((SAMPLES / "results.json").read_text())
    result = next(each for each in data["runs"][0]["results"] if each["verdict"] == "holds")
    seen = {"label": "x.grad", "observed": [0.0, 0.5], "documented": [{"float": "nan"}, 0.5]}
    result |= {"claim": "masked-nan.table", "case": "numerator/index", "verdict": "refuted"}
    result["observations"] = [result["observations"][0] | seen | {"matches": False}]
    data["runs"] = data["runs"][:1]
    project.write("old.json", json.dumps(data))
    assert "y = x / 0 ! expected: NaN ! " in flat(project.conformance("report", "old.json").out)


ENGINE = """
import reference_impl
from reference_impl import Tensor

Tensor.retain_grad = lambda self: None


def __getattr__(name):
    return getattr(reference_impl, name)
"""


def test_an_engine_whose_retain_grad_does_nothing_shows_that_in_the_shipped_table(
    tmp_path, monkeypatch
):
    (tmp_path / "idle.py").write_text(ENGINE)
    monkeypatch.chdir(tmp_path)
    catalog = load_catalog()
    with started(["idle.py"]) as (worker,):
        run = run_cases(worker, catalog, catalog.select(["retain-grad.table"]))
    (table,) = behaviour_tables(Results((replace(run, results=run.results[:9]),)))
    assert [str(cells[0]) for cells in table.rows.values()] == [
        "! expected: RuntimeError ! idle.py: no effect",
        "no effect",
        "! expected: keeps .grad ! idle.py: no effect",
    ]
