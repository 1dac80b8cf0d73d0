"""What each format says."""

import csv
import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from conformance.documents.markup.splitting import split_blocks
from conformance.documents.sources.pages import parse_page
from conformance.documents.status import Judged, Status
from conformance.render.report.csv import csv_report
from conformance.render.report.html import html_report
from conformance.render.report.junit import junit_report
from conformance.render.report.markdown import markdown_report
from conformance.render.report.rst import rst_report
from conformance.render.report.text import text_report
from conformance.render.report.upstream import upstream_url
from conformance.results import Observation, Result, Results, Verdict


def versions(results, *runs):
    """The runs, given by index, as releases 2.0, 2.1 and so on."""
    chosen = (results.runs[index] for index in runs)
    renamed = (replace(r, target=replace(r.target, version=f"2.{n}")) for n, r in enumerate(chosen))
    return replace(results, runs=tuple(renamed))


def test_scores_keep_every_standing_apart(releases):
    text = markdown_report(releases)
    assert "| holds | refuted | error | known | unsupported | skipped | not run |" in text
    assert "| torch 1.6.0 | 3.11.0 | cpu | 3 | 3 | 1 | 1 | 1 | 1 | 1 |" in text
    assert "| kink | 2/5, 2 refuted, 1 known | 3/5, 1 refuted, 1 known |" in text
    old_modes = "1/5, 1 refuted, 1 error, 1 unsupported, 1 skipped"
    assert all(old_modes in each(releases) for each in (text_report, rst_report, html_report))


def test_a_failing_claim_comes_with_its_statement_and_values(releases):
    assert (
        "- `kink.clamp` (refuted): Statement of kink.clamp.\n"
        "  - at-bound: `x.grad`: observed `1.5`, documented `0.0`\n"
    ) in markdown_report(releases)


def test_many_targets_get_one_line_for_each_failing_claim(releases):
    text = markdown_report(versions(releases, 0, 0, 0, 1, 0)).partition("## What changed")[0]
    assert [line for line in text.splitlines() if "kink.clamp" in line] == [
        "| `kink.clamp` | torch 2.0 to 2.2, torch 2.4 |  |  |"
    ]
    assert "| kink | 2/5 2R 1K | 2/5 2R 1K | 2/5 2R 1K | 3/5 1R 1K | 2/5 2R 1K |" in text


def test_text_cuts_a_wide_grid_between_targets(releases):
    lines = text_report(versions(releases, *[0] * 13)).splitlines()
    headings = [line for line in lines if line.startswith("Topic")]
    assert re.findall(r"torch 2\.(\d+)", " ".join(headings)) == [str(n) for n in range(13)]
    assert max(len(line) for line in lines if line.startswith("all topics")) <= 100


@pytest.mark.parametrize("render", [markdown_report, rst_report, text_report])
@pytest.mark.parametrize("runs", [(0, 1), (1, 0), (0, 1, 0, 1)])
def test_reports_that_get_committed_quote_no_target(releases, render, runs):
    text = render(versions(releases, *runs))
    assert "crashed with SIGSEGV" in text
    assert "WORDING" not in text


def test_the_timeline_gives_the_values_before_and_after(releases):
    text = markdown_report(releases).partition("## What changed")[2]
    assert (
        "Since torch 1.6.0: 4 claims changed, 1 case newly supported, 1 removed. "
        "Not compared: 1 case"
    ) in text
    assert (
        "- `kink.norm` (refuted → refuted): Statement of kink.norm.\n"
        "  - `x.grad`: was `2.5`, now `3.5`, documented `0.0`\n"
    ) in text
    assert "`y.backward()`: was `raises TypeError`, now `no exception`" in text
    assert "- `mode.old` is no longer supported." in text
    assert "kink.hypot" not in text


def test_the_timeline_does_not_say_that_a_line_passed_where_it_may_never_have_run(releases):
    def stopped_at(run, label):
        raised = Observation(label, {"raises": "TypeError"}, {"raises": None}, False)
        return replace(run, results=(Result("a.b", "", Verdict.REFUTED, (raised,)),))

    text = markdown_report(Results(tuple(map(stopped_at, releases.runs, ("early", "late")))))
    assert "`late`: was `not reached`, now `raises TypeError`" in text


def test_the_timeline_is_left_out_for_one_version(releases):
    assert "What changed" in markdown_report(releases)
    assert "What changed" not in markdown_report(versions(releases, 0))


def test_csv_has_a_row_for_each_case_and_target(releases):
    rows = list(csv.DictReader(io.StringIO(csv_report(releases))))
    old = {(r["claim"], r["case"]): r for r in rows if r["version"] == "1.6.0"}
    assert (len(rows), len(old)) == (22, 11)
    picked = ("verdict", "known", "label", "documented", "observed")
    hypot = [old["kink.hypot", ""][key] for key in picked]
    assert hypot == ["refuted", "true", "x.grad", "0.0", "7.25"]
    assert old["mode.later", ""]["verdict"] == "not run"
    assert old["mode.gpu", ""]["reason"] == "needs the cuda device"


def test_junit_passes_only_what_holds(releases):
    root = ElementTree.fromstring(junit_report(releases).encode())
    suite = root[0]
    assert {
        case.get("name"): [(child.tag, child.get("type")) for child in case]
        for case in suite.iter("testcase")
    } == {
        "kink.abs": [],
        "kink.clamp [inside]": [],
        "kink.clamp [at-bound]": [("failure", "refuted")],
        "kink.hypot": [("skipped", "known")],
        "kink.norm": [("failure", "refuted")],
        "mode.crash": [("error", "error")],
        "mode.gpu": [("skipped", "skipped")],
        "mode.new": [("skipped", "unsupported")],
        "mode.raise": [("failure", "refuted")],
        "mode.old": [],
        "mode.later": [("skipped", "not run")],
    }
    counts = ("tests", "failures", "errors", "skipped")
    assert [suite.get(name) for name in counts] == ["11", "3", "1", "4"]
    assert [root.get(name) for name in counts] == ["22", "4", "1", None]
    assert "documented 0.0 observed 1.5" in suite.find(".//failure").get("message")
    assert len({(c.get("classname"), c.get("name")) for c in root.iter("testcase")}) == 22


def test_the_page_holds_its_content_without_a_script_and_loads_nothing(releases, documentation):
    page = html_report(releases, None, [documentation])
    body = re.sub(r"<script>.*</script>", "", page, flags=re.DOTALL)
    for text in ("Statement of kink.clamp.", "source_of(", "7.25", "WORDING one", "otherwise"):
        assert text in body
    assert not re.search(r"\bsrc=|url\(|@import|<link(?! rel=\"icon\" href=\"data:,\")", page)


def test_the_page_hides_float_noise_but_not_a_small_mismatch(releases):
    def page(observed, matches):
        observation = Observation("x", observed, 0.6, matches)
        result = Result("a.b", "", Verdict.HOLDS if matches else Verdict.REFUTED, (observation,))
        return html_report(Results((replace(releases.runs[0], results=(result,)),)))

    assert "<td>0.6</td><td>0.6</td>" in page(0.6000000238, matches=True)
    assert "<mark>0.6000000238 " in page(0.6000000238, matches=False)


def test_every_link_within_the_page_has_its_one_target(releases, documentation):
    page = html_report(releases, None, [documentation, documentation])
    ids = re.findall(r' id="([^"]*)"', page)
    assert len(ids) == len(set(ids))
    assert set(releases.claims) <= set(re.findall(r'href="#([^"?]*)', page)) <= set(ids)


@pytest.mark.parametrize("render", [markdown_report, rst_report, csv_report, html_report])
def test_ten_times_the_cases_make_about_ten_times_the_report(releases, render):
    def size(copies):
        runs = (
            replace(
                run,
                results=tuple(
                    replace(each, claim=f"{each.claim}-{n:02}")
                    for n in range(copies)
                    for each in run.results
                ),
            )
            for run in releases.runs
        )
        return len(render(Results(tuple(runs))))

    assert size(21) - size(1) < 11 * (size(3) - size(1))


@pytest.mark.parametrize(
    ("document", "address"),
    [
        ("notes/autograd", "docs/stable/notes/autograd.html"),
        (
            "beginner_source/understanding_leaf_vs_nonleaf_tutorial",
            "tutorials/beginner/understanding_leaf_vs_nonleaf_tutorial.html",
        ),
        ("torch.no_grad", "docs/stable/generated/torch.no_grad.html"),
        ("torch.Tensor.backward", "docs/stable/generated/torch.Tensor.backward.html"),
        (
            "torch.inference_mode",
            "docs/stable/generated/torch.autograd.grad_mode.inference_mode.html",
        ),
        (
            "torch.autograd.gradcheck",
            "docs/stable/generated/torch.autograd.gradcheck.gradcheck.html",
        ),
        ("torch.autograd.Function", "docs/stable/autograd.html#torch.autograd.Function"),
        (
            "torch.utils.checkpoint.checkpoint",
            "docs/stable/checkpoint.html#torch.utils.checkpoint.checkpoint",
        ),
    ],
)
def test_a_document_of_pytorch_links_to_its_page(document, address):
    assert upstream_url(document) == f"https://docs.pytorch.org/{address}"


@pytest.mark.parametrize("name", ["notes/mine", "mylib.relu", "torch.ops.my.relu", 'torch.a"b', ""])
def test_a_users_own_document_has_no_link(name):
    assert upstream_url(name) is None


def test_the_page_shows_no_latex_no_broken_markup_and_no_local_path(documentation):
    page = "It is :math:`\\frac{\\partial L}{\\partial z}` in ``C:\\new``, as :attr:grad says."
    (found,) = split_blocks(
        "guide", parse_page(page, ".rst"), "/home/me/env/site-packages/lib/a.py"
    )
    statements = (Judged(**vars(found), status=Status.WRONG),)
    html = html_report(Results(()), None, [replace(documentation, statements=statements)])
    assert "It is ∂ L/∂ z in C:\\new, as grad says." in html
    assert ("<dd>lib/a.py:1</dd>" in html, "/home/me" in html) == (True, False)


@pytest.mark.parametrize("name", ["enforce_grad_layout_policy", "gradcheck.get_numerical_jacobian"])
def test_a_name_without_an_anchor_upstream_links_to_its_page(name):
    assert upstream_url(f"torch.autograd.{name}").endswith("/autograd.html")


def test_junit_holds_only_what_the_xunit_plugin_of_jenkins_accepts(releases):
    counts, outcomes = {"tests", "failures", "errors"}, {"failure", "error", "skipped"}
    # For each element: the attributes that it must have, those that it may have, and its children.
    accepted = {
        "testsuites": (set(), {"name", "time", *counts}, {"testsuite"}),
        "testsuite": ({"name", *counts}, {"skipped", "time"}, {"properties", "testcase"}),
        "properties": (set(), set(), {"property"}),
        "property": ({"name", "value"}, set(), set()),
        "testcase": ({"name"}, {"classname", "time"}, outcomes),
        **dict.fromkeys(outcomes, (set(), {"type", "message"}, set())),
    }
    for element in ElementTree.fromstring(junit_report(releases).encode()).iter():
        required, optional, children = accepted[element.tag]
        assert required <= element.attrib.keys() <= required | optional
        assert {child.tag for child in element} <= children
