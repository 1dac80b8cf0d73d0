import pytest

from conformance.render.compiled import Survival, survival, survival_table
from conformance.render.report.html import html_report
from conformance.render.report.markdown import markdown_report
from conformance.results import (
    ClaimInfo,
    Observation,
    Result,
    Results,
    Role,
    Run,
    TargetInfo,
    Verdict,
)

WRONG_VALUE = Observation("x.grad", [2.0], [1.0], matches=False)
NO_ERROR = Observation("y.backward()", {"raises": None}, {"raises": "RuntimeError"}, matches=False)
AN_ERROR = Observation("y.backward()", {"raises": "RuntimeError"}, {"raises": None}, matches=False)


def result(case, verdict, *observations, claim="compiled.x"):
    is_compiled = claim.startswith("compiled.") and case != "eager"
    role = Role(variant=case, setting="torch.compile", control="eager") if is_compiled else Role()
    return Result(claim, case, Verdict(verdict), observations, role=role)


def results_of(*results):
    claims = {each.claim: ClaimInfo("A <b>bold</b> | sentence.") for each in results}
    return Results((Run(TargetInfo("torch", "2.0", "3.11", "cpu"), results),), claims)


@pytest.mark.parametrize(
    ("compiled", "expected"),
    [
        (["holds"], Survival.SAME),
        (["refuted", WRONG_VALUE], Survival.SILENT),
        (["refuted", NO_ERROR], Survival.SILENT),
        (["refuted", WRONG_VALUE, AN_ERROR], Survival.SILENT),
        (["refuted", AN_ERROR], Survival.RAISES),
        (["error"], Survival.ERROR),
        (["unsupported"], Survival.UNSUPPORTED),
        (["skipped"], Survival.SKIPPED),
    ],
)
def test_a_compiled_case_is_told_by_its_first_difference(compiled, expected):
    assert survival(result("eager", "holds"), result("aot_eager", *compiled)) is expected


@pytest.mark.parametrize("control", [None, result("eager", "refuted", WRONG_VALUE)])
@pytest.mark.parametrize("compiled", [["holds"], ["refuted", WRONG_VALUE]])
def test_nothing_is_put_down_to_compiling_without_a_control_that_holds(control, compiled):
    assert survival(control, result("aot_eager", *compiled)) is Survival.NO_CONTROL


def test_reports_list_the_silent_differences_first_and_keep_text_as_text():
    results = results_of(
        *(result("eager", "holds", claim=f"compiled.{name}") for name in ("same", "loud", "quiet")),
        result("aot_eager", "holds", claim="compiled.same"),
        result("aot_eager", "refuted", AN_ERROR, claim="compiled.loud"),
        result("aot_eager", "holds", claim="compiled.quiet"),
        result("inductor", "refuted", WRONG_VALUE, claim="compiled.quiet"),
    )
    assert [(each.claim, each.cells) for each in survival_table(results).behaviours] == [
        ("compiled.quiet", [Survival.SAME, Survival.SILENT]),
        ("compiled.loud", [Survival.RAISES, None]),
        ("compiled.same", [Survival.SAME, None]),
    ]
    row = r"| `compiled.quiet` | A \<b\>bold\</b\> \| sentence. | the same | silently different |"
    assert row in markdown_report(results)
    view = html_report(results).partition('<section id="compiled"')[2].partition("</section>")[0]
    assert view.index("compiled.quiet") < view.index("compiled.loud") < view.index("compiled.same")
    assert "<b>" not in view


def test_a_case_of_another_suite_that_is_named_like_a_backend_makes_no_section():
    results = results_of(result("inductor", "holds", claim="mine.x"))
    assert "torch.compile" not in markdown_report(results) + html_report(results)
