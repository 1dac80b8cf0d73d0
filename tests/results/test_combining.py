from conformance.results import UNSTATED, Observation, Result, Results, Run, TargetInfo, Verdict
from conformance.results.combining import combine
from conformance.results.differences import compare


def combined(verdict, documented, *observed):
    def part(version, value):
        seen = Observation("x", value, documented, matches=verdict is not Verdict.REFUTED)
        return Results((Run(TargetInfo("torch", version), (Result("a.b", "", verdict, (seen,)),)),))

    return combine(part(str(n), value) for n, value in enumerate(observed)).runs


def test_a_result_that_several_targets_share_is_held_once_and_still_counts_as_alike():
    a, b = combined(Verdict.HOLDS, [1.0], [1.0], [1.0])
    assert a.results[0] is b.results[0]
    assert (compare(a, b).alike, compare(a, b).differences) == (a.results, ())


def test_true_is_not_taken_for_one():
    for verdict, documented in ((Verdict.REFUTED, 2), (Verdict.HOLDS, UNSTATED)):
        a, b = combined(verdict, documented, True, 1)
        assert [type(run.results[0].observations[0].observed) for run in (a, b)] == [bool, int]
        assert len(compare(a, b).differences) == 1
