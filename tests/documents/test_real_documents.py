"""The built-in citations against PyTorch's docstrings and, where they are at hand, its pages."""

import json
import os
from pathlib import Path

import pytest

from conformance.catalog import load_catalog
from conformance.catalog.shipped import Suite
from conformance.cli import main
from conformance.documents.reviews import Citation, Relation
from conformance.documents.reviews.storage import load_reviews
from conformance.documents.reviews.tables import load_columns

PAGES = Path(__file__).resolve().parents[3] / "shared" / "pages"
ENVIRONMENTS = Path(os.path.expanduser("~/.cache/autograd-conformance/envs"))
needs_pages = pytest.mark.skipif(not PAGES.is_dir(), reason="PyTorch's pages are not at hand")


@pytest.fixture
def docs(tmp_path):
    def run(*arguments):
        code = main(["docs", "--json", str(tmp_path / "docs.json"), *map(str, arguments)])
        return code, json.loads((tmp_path / "docs.json").read_text())

    return run


def old_release(version):
    if not (ENVIRONMENTS / f"torch-{version}").is_dir():
        pytest.skip(f"PyTorch {version} is not installed")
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
    assert sum(each["status"] == "confirmed" for each in data["statements"]) > 500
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
    assert len(shared) > 250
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
