import pytest
from sphinx.cmd.build import build_main
from sphinx.util.docutils import docutils_namespace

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
