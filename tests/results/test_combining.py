from conformance.results import Observation, Result, Results, Run, TargetInfo, Verdict
from conformance.results.differences import timeline
from conformance.results.storage import combine


def run(version, **values):
    results = tuple(
        Result(f"demo.{name}", "", Verdict.UNSUPPORTED)
        if value is None
        else Result(f"demo.{name}", "", Verdict.HOLDS, (Observation("x", value, value, True),))
        for name, value in values.items()
    )
    return Run(TargetInfo("torch", version, "3.11", "cpu"), results)


def test_pieces_of_one_run_become_one_column_and_other_runs_stay_apart():
    runs = [run("1", a=1), run("2", a=1), run("1", b=1), run("1", a=2)]
    combined = combine(Results((each,)) for each in runs)
    assert [len(each.results) for each in combined.runs] == [2, 1, 1]
    assert len(set(combined.titles)) == 3


def test_the_timeline_follows_version_numbers():
    runs = [run("1.10.2", a=2, b=1), run("2.0.0+cpu", a=2, b=None), run("1.6.0", a=1, b=None)]
    first, second = timeline(runs)
    assert first.run.target.version == "1.10.2"
    assert [each.claim for each in first.changed + first.added] == ["demo.a", "demo.b"]
    assert (second.changed, [each.claim for each in second.removed]) == ((), ["demo.b"])
