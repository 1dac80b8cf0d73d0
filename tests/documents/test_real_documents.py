"""The built-in citations against PyTorch's docstrings and, where they are at hand, its pages."""

import ast
import importlib.util
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest
import yaml
from docutils import nodes
from sphinx.ext.napoleon import Config, GoogleDocstring

from conformance.catalog import load_catalog
from conformance.cli import main
from conformance.documents.library import Library
from conformance.documents.markup.rst_parser import parse_rst
from conformance.documents.reviews import Citation, Relation
from conformance.documents.reviews.recording import checked
from conformance.documents.reviews.storage import load_reviews
from conformance.documents.reviews.tables import load_columns
from conformance.shipped import Suite

_BESIDE = Path(__file__).resolve().parents[3] / "shared" / "pages"
PAGES = Path(os.environ.get("PYTORCH_PAGES") or _BESIDE)
ENVIRONMENTS = Path(os.path.expanduser("~/.cache/autograd-conformance/envs"))
CHECKOUT = Path(os.environ.get("PYTORCH_CHECKOUT") or PAGES / "main")
needs_checkout = pytest.mark.skipif(
    not (CHECKOUT.is_dir() or "PYTORCH_CHECKOUT" in os.environ),
    reason="real pages were not tested; set PYTORCH_CHECKOUT to a clone of pytorch/pytorch",
)
needs_pages = pytest.mark.skipif(
    not PAGES.is_dir(),
    reason="the past versions of PyTorch's pages were not tested; see docs/architecture.rst",
)


@pytest.fixture
def docs(tmp_path):
    def run(*arguments):
        code = main(["docs", "--json", str(tmp_path / "docs.json"), *map(str, arguments)])
        return code, json.loads((tmp_path / "docs.json").read_text())

    return run


def old_release(version):
    if not (ENVIRONMENTS / f"torch-{version}").is_dir():
        pytest.skip(f"PyTorch {version} is not installed; `make matrix` installs it")
    return f"torch@{ENVIRONMENTS}/torch-{version}"


def failing(data):
    return [
        each
        for each in data["statements"]
        if each["gated"] and each["status"] in ("wrong", "unreviewed") and not each["known"]
    ]


def test_every_citation_and_table_rule_names_a_claim_and_a_case_that_exist():
    catalog = load_catalog(suites=set(Suite))
    reviews = [each for found in load_reviews(catalog.folders).values() for each in found.values()]
    cited = [citation for review in reviews for citation in review.citations]
    for column in load_columns(catalog.folders).values():
        cited += [Citation(Relation.SUPPORTS, column.claim, case) for case in column.rows.values()]
    assert cited
    assert [problem for each in cited if (problem := catalog.lacks(each.claim, each.case))] == []


@pytest.mark.slow
def test_the_reviewed_release_has_nothing_unreviewed_and_only_known_faults(docs):
    code, data = docs("--examples", "--check")
    if not data["target"]["version"].startswith("2.13."):
        pytest.skip("the docstrings that were reviewed are those of PyTorch 2.13")
    assert (code, failing(data)) == (0, [])
    assert any(each["status"] == "confirmed" for each in data["statements"])
    assert all(each["file"] and each["line"] for each in data["statements"])


@pytest.mark.slow
@needs_pages
def test_the_tutorial_fails_before_its_fix_for_one_sentence_and_one_cell(docs):
    code, data = docs("--check", "--docs", PAGES / "tutorial-before")
    found = [(each["kind"], each["status"], each["line"]) for each in failing(data)]
    assert (code, found) == (1, [("sentence", "wrong", 196), ("cell", "wrong", 228)])


@pytest.mark.slow
@needs_pages
def test_todays_pages_pass_with_their_known_faults(docs):
    code, data = docs("--check", "--docs", PAGES / "tutorial-after", "--docs", PAGES / "main")
    assert (code, failing(data)) == (0, [])
    known = [each for each in data["statements"] if each["status"] == "wrong" and each["gated"]]
    assert any(each["kind"] == "cell" and "tutorial" in each["document"] for each in known)


@pytest.mark.slow
@needs_pages
def test_a_negation_is_caught_and_a_change_of_form_or_markup_is_not(docs, tmp_path):
    original = PAGES / "2.6.0/docs/source/notes/autograd.rst"
    text = original.read_text().replace("are never recorded in", "are always recorded in")
    text = text.replace("Computations in no-grad mode", "Computations in\nno-grad mode")
    (tmp_path / "notes").mkdir()
    edited = tmp_path / "notes/autograd.rst"
    edited.write_bytes(text.replace("\n", "  \r\n").encode("utf-8-sig"))
    code, data = docs("--check", "--docs", edited, "--since", original)
    (caught,) = [each for each in data["statements"] if each["gated"]]
    assert (code, caught["status"], "always recorded" in caught["text"]) == (1, "unreviewed", True)
    assert caught["reread"]

    _, data = docs("--docs", PAGES / "2.6.0", "--docs", PAGES / "main")
    assert [each for each in data["statements"] if each["status"] == "unreviewed"] == []
    rst, myst = (
        {s["text"]: s["status"] for s in data["statements"] if s["file"].endswith(f"autograd{end}")}
        for end in (".rst", ".md")
    )
    shared = [text for text in rst if text in myst]
    assert shared
    assert [rst[text] for text in shared] == [myst[text] for text in shared]


def sentence_on_ignored_outputs(data):
    (sentence,) = [
        each
        for each in data["statements"]
        if each["document"] == "torch.autograd.function.FunctionCtx.mark_non_differentiable"
        and "accept a gradient" in each["text"]
    ]
    return sentence["status"]


@pytest.mark.slow
def test_the_docs_of_1_0_1_wrongly_promise_none(docs):
    _, data = docs("--target", old_release("1.0.1"))
    assert sentence_on_ignored_outputs(data) == "wrong"


@pytest.mark.slow
def test_the_docs_of_1_1_0_are_mended_but_silent_on_threads(docs):
    _, data = docs("--target", old_release("1.1.0"))
    assert sentence_on_ignored_outputs(data) == "confirmed"
    undocumented = [e["claim"] for e in data["undocumented"] if "torch.no_grad" in e["documents"]]
    assert any(claim.startswith("threads.") for claim in undocumented)


@needs_checkout
def test_the_pages_of_a_checkout_are_reviewed_and_their_replacements_are_current():
    catalog = load_catalog(suites=set(Suite))
    library = Library(catalog, [CHECKOUT / "docs" / "source"])
    reviewed = [(each, library.review_of(each)) for each in library.statements]
    reviewed = [(each, review) for each, review in reviewed if review]
    assert reviewed
    assert [s.hash for s, review in reviewed if checked(review, s, catalog) != review] == []


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """The Python files of the installed torch, and the pages if they are at hand."""
    root = tmp_path_factory.mktemp("checkout")
    torch = Path(importlib.util.find_spec("torch").origin).parent
    for file in torch.rglob("*.py"):
        copy = root / "torch" / file.relative_to(torch)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    if (PAGES / "main").is_dir():
        shutil.copytree(PAGES / "main/docs", root / "docs", copy_function=shutil.copyfile)
    return root


@pytest.mark.slow
def test_a_docstring_has_the_same_statements_in_source_as_when_it_is_installed(docs, checkout):
    installed, source = (
        [s for s in docs(*options)[1]["statements"] if not s["on_page"]]
        for options in ((), ("--docs", checkout))
    )
    assert {each["hash"] for each in source} == {each["hash"] for each in installed}
    assert [each for each in source if each["status"] == "wrong" and not each["known"]] == []
    assert all(each["file"].startswith(str(checkout)) for each in source)
    library = Library(load_catalog(), [])
    mended = [s for s in source if s["replacement"] and s["kind"] == "sentence"]
    assert mended and all(library.reviews[s["document"]][s["hash"]].mended for s in mended)


def lint(file):
    """Its lines that are too long for PyTorch, and what docutils says of its strings."""
    source = file.read_text()
    found = Counter(line for line in source.splitlines() if len(line) > 120)
    compile(source, file, "exec")
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and "\n" in str(node.value):
            tree = parse_rst(str(GoogleDocstring(inspect.cleandoc(str(node.value)), Config())))
            found.update(each[0].astext() for each in tree.findall(nodes.system_message))
    return found


@pytest.mark.slow
def test_the_patch_makes_every_replacement_and_the_patched_tree_passes(docs, checkout, tmp_path):
    tree = shutil.copytree(checkout, tmp_path / "tree", copy_function=shutil.copyfile)
    _, before = docs("--docs", tree, "--patch", tmp_path / "errata.diff")
    subprocess.run(["git", "apply", tmp_path / "errata.diff"], cwd=tree, check=True)
    diff = (tmp_path / "errata.diff").read_text()
    for name in re.findall(r"^\+\+\+ b/(.*\.py)$", diff, re.MULTILINE):
        assert not lint(tree / name) - lint(checkout / name), name
    code, after = docs("--docs", tree, "--check")
    assert (code, failing(after)) == (0, [])
    was, left = ([s for s in each["statements"] if s["replacement"]] for each in (before, after))
    assert (bool(was), left) == (True, [])


@pytest.mark.slow
def test_the_default_output_shows_replacements(docs, capsys):
    docs()
    lines = capsys.readouterr().out.splitlines()
    assert any(line.startswith("  replacement ") for line in lines)


@pytest.mark.slow
def test_the_sample_workflow_stops_a_negated_docstring_until_it_is_reviewed(checkout, tmp_path):
    workflow = Path(__file__).parents[2] / "docs/workflows/docs-pull-request.yml"
    steps = yaml.safe_load(workflow.read_text())["jobs"]["check"]["steps"]
    job = "\n".join(step["run"] for step in steps if "run" in step and "env" not in step)
    tree = shutil.copytree(checkout, tmp_path / "tree", copy_function=shutil.copyfile)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def shell(script):
        variables = os.environ | {"PATH": path, "RUNNER_TEMP": tempfile.mkdtemp(dir=tmp_path)}
        command = ["bash", "-ec", script]
        return subprocess.run(command, cwd=tree, env=variables, capture_output=True, text=True)

    commit = "git add -A; git -c user.name=t -c user.email=t@example.org commit -q"
    assert shell(f"git init -q; {commit} -m base").returncode == 0
    table = tree / "torch/_tensor_docs.py"
    table.write_text(
        table.read_text().replace("will accumulate (add)", "will not accumulate (add)")
    )
    with open(tree / "torch/autograd/grad_mode.py", "a") as code:
        code.write("_UNUSED = 1\n")
    failed = shell(f"{commit} -m change\n{job}")
    assert (failed.returncode, "{+not+}" in failed.stdout) == (1, True), failed
    assert "\ntorch/_tensor_docs.py:" in failed.stdout
    (hash,) = re.findall(r"hash +(\w+)", failed.stdout)
    review = f"conformance review {hash} --docs . --specs reviews --unchecked 'To be decided.'"
    passed = shell(f"{review}; {commit} --amend -m change\n{job}")
    assert (passed.returncode, "To be decided." in passed.stdout) == (0, True), passed
