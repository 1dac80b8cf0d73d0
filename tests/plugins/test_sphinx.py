import re
import subprocess
import sys
from pathlib import Path

import pytest
from sphinx.cmd.build import build_main
from sphinx.util.docutils import docutils_namespace

from conformance.catalog import load_catalog
from conformance.catalog.example import example
from conformance.runner.suite import run_cases
from conformance.runner.worker import started

SPEC = '''
    @claim("demo.double", cases={"one": {"x": 1, "y": 2}, "<b>*two*": {"x": 2, "y": 4}})
    def double(torch, x, y):
        """Doubling gives <i>twice</i> as much."""
        expect(torch.double(x), y)
'''


@pytest.fixture
def build(project, capsys):
    project.spec(SPEC)
    project.write("target.py", "def double(x): return 2 * x")
    project.write(
        "site/conf.py",
        'extensions = ["conformance.plugins.sphinx"]\nconformance_targets = ["../target.py"]',
    )

    def build(page=None):
        if page:
            project.write("site/index.rst", f"Title\n=====\n\n{page}\n")
        with docutils_namespace():
            code = build_main(["-W", "--keep-going", "-q", "site", "out"])
        return code, (project.root / "out/index.html").read_text(), capsys.readouterr().err

    return build


def test_a_truth_table_comes_from_a_run_and_fails_the_build_once_it_is_false(project, build):
    code, page, _ = build(".. conformance-claim:: demo.double")
    assert (code, page.count("<p>holds</p>")) == (0, 2)
    assert "&lt;b&gt;*two*" in page
    assert "&lt;i&gt;twice" in page
    project.write("target.py", "def double(x): return x * x")
    code, page, warnings = build()
    assert (code, page.count("<p>holds</p>")) == (1, 1)
    assert "index.rst:4: WARNING: 1 refuted on target.py: demo.double [one]" in warnings
    assert build(".. conformance-claim:: demo.double\n   :allow-refuted:")[0] == 0


def test_a_matrix_comes_from_a_run_or_from_results_files(project, build):
    code, page, _ = build(".. conformance-matrix::\n   :filter: demo")
    assert (code, page.count("<p>2/2</p>")) == (0, 2)
    project.write("target.py", "def double(x): return x * x")
    project.run()
    code, page, _ = build(".. conformance-matrix:: ../results.json")
    assert (code, "1/2, 1 refuted" in page) == (1, True)


def test_a_mistyped_claim_or_an_unchecked_one_is_a_warning(project, build):
    assert "did you mean demo.double" in build(".. conformance-claim:: demo.doubel")[2]
    project.write("target.py", "")
    assert "nothing was checked" in build(".. conformance-claim:: demo.double")[2]


HANDBOOK = '''
    @claim("book.table", cases={"a/one": {"x": 1}, "a/three": {"x": 3}})
    def table(torch, x):
        """It doubles."""
        expect(torch.double(x), 2 * x)

    @claim("book.example")
    def twice(torch):
        """It doubles again."""
        y = torch.double(1)
        expect(y, 2)
        y = torch.double(y)
        expect(y, 4)
        with raises(TypeError):
            torch.double(None)

    @claim("book.loop")
    def loop(torch):
        """It doubles each."""
        for x in (1, 2):
            expect(torch.double(x), 2 * x)
'''
FAULT = """
    format = 1
    title = "three is squared"
    summary = "It gives nine."
    [[symptom]]
    claim = "book.table"
    observed = { "a/three" = ["torch.double(x) = 9"] }
"""
CHANGES = """
    release,since,claim,verdicts,case,expression,before,after
    lib 2,lib 1,book.table,refuted → holds,a/one,torch.double(x),5,2
    lib 3,lib 2,demo.double,holds → refuted,one,torch.double(x),2,7
"""


def text_of(page):
    return " ".join(re.sub("<[^>]*>", "", page).split())


def test_a_handbook_page_follows_what_the_target_does(project, build):
    project.spec(HANDBOOK, "specs/book.py")
    project.write("specs/faults/book.toml", FAULT)
    project.write("site/changes.csv", CHANGES)
    with (project.root / "site/conf.py").open("a") as settings:
        settings.write('\nconformance_changes = "changes.csv"')
    parts = ("table:: book.table", "example:: book.example", "changes:: book", "faults:: book")
    code, page, warnings = build("\n\n".join(f".. conformance-{each}" for each in parts))
    assert (code, warnings) == (0, "")
    for words in (
        "one three a 2 6",
        "print(y) # 2 y = torch.double(y) print(y) # 4 try: torch.double(None) except TypeError",
        "Between lib 1 and lib 2 Began to hold: It doubles. Before, torch.double(x) gave 5.",
        "None of the known faults shows",
    ):
        assert words in text_of(page)
    assert "lib 3" not in page
    project.write("target.py", "def double(x): return 9 if x == 3 else 2 * x")
    code, page, _ = build()
    assert code == 0
    assert "! target.py: 9 (known fault)" in text_of(page)
    assert "three is squared. It gives nine." in text_of(page)


def test_values_that_cannot_be_placed_in_the_code_make_no_example(project, build):
    project.spec(HANDBOOK, "specs/book.py")
    assert "checked in a loop" in build(".. conformance-example:: book.loop")[2]


RUN_EACH = """
import sys, warnings
warnings.simplefilter("ignore")
def shown(value):
    from conformance.probe.values import Snapshot
    from conformance.results.values import show
    is_error = isinstance(value, Exception)
    print(str(value).splitlines()[0] if is_error else show(Snapshot(value).value))
for script in sys.stdin.read().split("\\0"):
    exec(script, {"print": shown})
"""


@pytest.mark.slow
def test_every_example_of_the_handbook_prints_what_its_comments_say():
    catalog = load_catalog()
    pages = (Path(__file__).parents[2] / "docs" / "handbook").glob("*.rst")
    text = "".join(page.read_text() for page in pages)
    named = re.findall(r"conformance-example:: (\S+) ?(.*)", text)
    cases = [(catalog.claim(id), case or catalog.claim(id).cases[0]) for id, case in named]
    with started(["torch"]) as (worker,):
        results = run_cases(worker, catalog, cases).results
    scripts = [example(catalog.claims[each.claim], each) for each in results]
    command = [sys.executable, "-c", RUN_EACH]
    done = subprocess.run(command, input="\0".join(scripts), capture_output=True, text=True)
    comments = re.findall(r"print\(.*\)  # (.*?)(?:\.\.\.)?$", "".join(scripts), re.MULTILINE)
    assert done.returncode == 0, done.stderr
    assert comments
    for line, comment in zip(done.stdout.splitlines(), comments, strict=True):
        assert " ".join(line.split()).startswith(comment)
