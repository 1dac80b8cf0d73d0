"""Start from a project that passes everywhere, sabotage it, and require each way in to fail."""

import contextlib
import re
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from sphinx.cmd.build import build_main
from sphinx.util.docutils import docutils_namespace

from conformance import catalog
from conformance.cli import main

FACTORS = {"double": 2.0, "triple": 3.0, "halve": 0.5}
FUNCTION = '''
def {name}(x):
    """Multiplies by {factor}."""
    return x * {factor}
'''
CLAIM = '''from conformance import claim, expect, observe


@claim("mine.{name}", docs="scaling.{name}", cases={{"one": {{"x": 1.0}}, "two": {{"x": 2.0}}}})
def check(torch, x):
    """It multiplies by {factor}."""
    result = torch.{name}(x)
    expect(result, x * {factor})
    observe("result", result)
'''
DOCS = ["--target", "new/adapter.py", "--package", "scaling", "--docs", "new", "--specs", "claims"]


@dataclass
class Project:
    """A library with an adapter, claims, a baseline, reviews, stored results and a Sphinx page."""

    victim: str
    filter: list[str] = field(default_factory=list)

    @property
    def spec(self):
        return Path(f"claims/{self.victim}.py")

    def edit(self, path, old, new):
        text = Path(path).read_text()
        assert old in text
        Path(path).write_text(text.replace(old, new))

    def make_the_function(self, body, side="new"):
        self.edit(f"{side}/scaling.py", f"return x * {FACTORS[self.victim]}", body)

    def run(self, *more):
        return main(["run", "--target", "new/adapter.py", "--specs", "claims", *self.filter, *more])

    def run_with_baseline(self):
        return self.run("--baseline", "baseline.toml")

    def pytest(self, *more):
        quiet = [f"-pno:{name}" for name in ("cacheprovider", "hypothesispytest", "xdoctest")]
        target = "--conformance-target=new/adapter.py"
        return pytest.main(["claims", "-q", *quiet, target, *self.filter, *more])

    def pytest_with_baseline(self):
        return self.pytest("--conformance-baseline=baseline.toml")

    def diff(self, old="old/adapter.py"):
        return main(["diff", old, "new/adapter.py", "--specs", "claims", *self.filter])

    def diff_with_file(self):
        return self.diff("old.json")

    def docs(self, *more):
        only = ["--document", *self.filter[1:]] if self.filter else []
        return main(["docs", "--check", *DOCS, *only, *more])

    def docs_since(self):
        return self.docs("--since", "old")

    def sphinx(self):
        texts = self.filter[1:] or [f"mine.{name}" for name in FACTORS]
        page = f"Title\n=====\n\n.. conformance-matrix::\n   :filter: {' '.join(texts)}\n"
        Path("site/index.rst").write_text(page)
        with docutils_namespace():
            return build_main(["-W", "-q", "-b", "dummy", "site", "out"])


NEED_NO_RECORD = {"run", "pytest", "diff"}
EVERYWHERE = NEED_NO_RECORD | {
    *("run_with_baseline", "pytest_with_baseline", "diff_with_file"),
    *("docs", "docs_since", "sphinx"),
}


def misspelt(draw, word):
    place = draw(st.integers(0, len(word) - 1))
    return word[:place] + draw(st.sampled_from(["q", "zz"])) + word[place + 1 :]


# Each sabotage returns the ways in that have the means to notice it.


def a_wrong_value(project, draw):
    change = draw(st.sampled_from(["* 1.001", "* -1", "+ 0.01", "* float('nan')", "and None"]))
    project.make_the_function(f"return x * {FACTORS[project.victim]} {change}")
    return EVERYWHERE


def an_exception_before_the_first_check(project, draw):
    kinds = ["RuntimeError", "TypeError", "NotImplementedError", "AttributeError", "SystemExit"]
    body = draw(st.sampled_from([*(f"raise {kind}" for kind in kinds), "import os; os.abort()"]))
    for side in draw(st.sampled_from([["old", "new"], ["new"]])):
        project.make_the_function(body, side)
    return EVERYWHERE


def a_claim_that_returns_before_its_first_check(project, draw):
    project.edit(
        project.spec,
        "    result =",
        f"    {draw(st.sampled_from(['return', 'yield']))}\n    result =",
    )
    return EVERYWHERE


def a_misspelt_name(project, draw):
    word = draw(st.sampled_from([f"torch.{project.victim}(", "expect(r", 'observe("', "@claim("]))
    name = re.findall(r"(\w+)\(", word)[0]
    project.edit(project.spec, word, word.replace(name, misspelt(draw, name)))
    return EVERYWHERE


def a_misspelt_id(project, draw):
    project.edit(project.spec, f"mine.{project.victim}", f"mine.{misspelt(draw, project.victim)}")
    return EVERYWHERE - NEED_NO_RECORD


def a_duplicated_name(project, draw):
    other = draw(st.sampled_from([name for name in FACTORS if name != project.victim]))
    twins = [(f"mine.{project.victim}", f"mine.{other}"), ('"two"', '"one"')]
    project.edit(project.spec, *draw(st.sampled_from(twins)))
    return EVERYWHERE


def a_lost_decorator(project, draw):
    project.edit(project.spec, "@claim(", draw(st.sampled_from(["# @claim(", "claim("])))
    return EVERYWHERE


def a_moved_spec(project, draw):
    project.spec.rename(
        draw(
            st.sampled_from(["away.py", "claims/.hidden.py", "claims/_draft.py", "claims/old.bak"])
        )
    )
    return EVERYWHERE - NEED_NO_RECORD


def a_moved_file_of_another_kind(project, draw):
    needing = {
        "new/adapter.py": EVERYWHERE,
        "baseline.toml": {"run_with_baseline", "pytest_with_baseline"},
        "old.json": {"diff_with_file"},
        "claims/citations": {"docs"},
    }
    name = draw(st.sampled_from(list(needing)))
    Path(name).rename("away")
    return needing[name]


def a_stale_file(project, draw):
    """The claim and the function change together, so only what is on record can object."""
    factor = draw(st.sampled_from(["4.0", "-1.0"]))
    project.make_the_function(f"return x * {factor}")
    project.edit(project.spec, f"x * {FACTORS[project.victim]}", f"x * {factor}")
    return {"diff", "diff_with_file"}


def an_option_that_selects_nothing(project, draw):
    project.filter = ["-k", misspelt(draw, project.victim)]
    return EVERYWHERE


SABOTAGES = [
    a_wrong_value,
    an_exception_before_the_first_check,
    a_claim_that_returns_before_its_first_check,
    a_misspelt_name,
    a_misspelt_id,
    a_duplicated_name,
    a_lost_decorator,
    a_moved_spec,
    a_moved_file_of_another_kind,
    a_stale_file,
    an_option_that_selects_nothing,
]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    root = tmp_path_factory.mktemp("sound")
    library = "".join(FUNCTION.format(name=n, factor=f) for n, f in FACTORS.items())
    texts = {
        **{f"claims/{n}.py": CLAIM.format(name=n, factor=f) for n, f in FACTORS.items()},
        **{f"{side}/scaling.py": library for side in ("old", "new")},
        **{f"{side}/adapter.py": "from scaling import *\n" for side in ("old", "new")},
        "pytest.ini": "",
        "shipped/.keep": "",
        "site/conf.py": 'extensions = ["conformance.plugins.sphinx"]\n'
        'conformance_targets = ["../new/adapter.py"]\nconformance_specs = ["../claims"]\n',
    }
    for name, text in texts.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(root):
        patch.setattr(catalog, "BUILT_IN", root / "shipped")
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        patch.setattr(sys, "path", list(sys.path))
        Project("").run("--baseline", "baseline.toml", "--update-baseline", "--json", "old.json")
        for name in FACTORS:
            with contextlib.redirect_stdout(open("listed", "w")) as listed, listed:
                main(["review", *DOCS, "--document", f"scaling.{name}"])
            (hash,) = re.findall(r"^\w{12}", Path("listed").read_text(), re.MULTILINE)
            main(["review", hash, *DOCS, "--supports", f"mine.{name}"])
        yield root


def failing_in_a_copy(sound, folder, project, sabotage=lambda: None):
    shutil.copytree(sound, folder, dirs_exist_ok=True)
    with contextlib.chdir(folder):
        expected = sabotage()
        return expected, {way for way in sorted(EVERYWHERE) if getattr(project, way)()}


def test_the_project_passes_everywhere_before_it_is_sabotaged(sound, tmp_path):
    assert failing_in_a_copy(sound, tmp_path, Project(""))[1] == set()


def check_sabotages(sound, tmp_path_factory, sabotages, examples):
    @settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.sampled_from(sabotages), st.sampled_from(list(FACTORS)), st.data())
    def check(sabotage, victim, data):
        project, folder = Project(victim), tmp_path_factory.mktemp("sabotaged")
        expected, failing = failing_in_a_copy(
            sound, folder, project, lambda: sabotage(project, data.draw)
        )
        assert expected - failing == set()
        for options in ("", "_with_baseline"):
            assert (f"run{options}" in failing) == (f"pytest{options}" in failing)

    check()


def test_no_way_in_passes_a_sabotaged_project(sound, tmp_path_factory):
    check_sabotages(sound, tmp_path_factory, SABOTAGES, 2)


@pytest.mark.slow
@pytest.mark.parametrize("sabotage", SABOTAGES)
def test_no_way_in_passes_any_kind_of_sabotage(sound, tmp_path_factory, sabotage):
    check_sabotages(sound, tmp_path_factory, [sabotage], 3)
