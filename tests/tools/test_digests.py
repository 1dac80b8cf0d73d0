"""The committed reports that cannot be written again without old releases."""

from conformance.results import Observation, Result, Results, Role, Run, TargetInfo, Verdict
from reports.tools import digests
from reports.tools.generate import matrix_reports


def release(number):
    def result(claim, case="", **details):
        seen = Observation("x", number, 0, number == 0)
        verdict = Verdict.REFUTED if number else Verdict.HOLDS
        return Result(claim, case, verdict, (seen,), cause="a drift" * bool(number), **details)

    law = result("operator.gradient", "sin/plain", role=Role("operators", subject="sin"))
    return Run(TargetInfo("torch", f"2.{number}", pytorch=True), (result("mode.drift"), law))


def test_the_matrix_and_the_timeline_open_on_their_answer_and_say_what_measured_it():
    count = digests.RELEASES_IN_FULL + 2
    reports = matrix_reports(Results(tuple(map(release, range(count)))))
    matrix, timeline = (reports[name].split("\n## ") for name in ("matrix.md", "timeline.md"))
    assert all(digests.suite_version() in opening for opening in (matrix[0], timeline[0]))
    assert "| torch 2.1 | 0 | 2 |" in matrix[0]
    assert any("| a drift | 2 failing cases |" in section for section in matrix)
    assert "| torch 2.1 | torch 2.0 | 1 | 0 | 0 |" in timeline[0]
    assert timeline[1].startswith(f"torch 2.{count - 1}\n")
    assert "Wrong in another way, 1 operator: `sin`\n- `mode.drift` (refuted" in timeline[1]
    assert not any(section.startswith("torch 2.1\n") for section in timeline)
    assert "torch 2.1,torch 2.0,mode.drift" in reports["changes.csv"]
