import io
import json

import pytest

from conformance.errors import UsageError
from conformance.results import UNSTATED, Observation, Result, Results, Run, TargetInfo, Verdict
from conformance.results.differences import compare
from conformance.results.storage import load_results, load_together, save_results
from conformance.results.streaming import streamed


def one_case(verdict, documented, value, version="1"):
    seen = Observation("x", value, documented, matches=verdict is not Verdict.REFUTED)
    result = Result("a.b", "", verdict, (seen,))
    return Results((Run(TargetInfo("torch", version), (result,), filters=()),))


def read_together(folder, verdict, documented, *observed):
    paths = [folder / f"{n}.json" for n in range(len(observed))]
    for path, value in zip(paths, observed, strict=True):
        save_results(path, one_case(verdict, documented, value, path.stem))
    return [each.runs[0] for each in load_together(paths)]


def test_a_result_that_several_targets_share_is_held_once_and_still_counts_as_alike(tmp_path):
    a, b = read_together(tmp_path, Verdict.HOLDS, [1.0], [1.0], [1.0])
    assert a.results[0] is b.results[0]
    assert (compare(a, b).alike, compare(a, b).differences) == (a.results, ())


def test_true_is_not_taken_for_one(tmp_path):
    for verdict, documented in ((Verdict.REFUTED, 2), (Verdict.HOLDS, UNSTATED)):
        a, b = read_together(tmp_path, verdict, documented, True, 1)
        assert [type(run.results[0].observations[0].observed) for run in (a, b)] == [bool, int]
        assert len(compare(a, b).differences) == 1


DOCUMENT = {"n": 1234.5e-7, "runs": [{"results": [10, '"]}\\é', {"a": [None]}], "x": []}, {}]}
PLAN = {"runs": [{"results": [lambda value, text: [value, json.loads(text)]]}]}


@pytest.mark.parametrize("indent", [None, 2])
def test_a_file_reads_alike_wherever_its_pieces_are_cut(indent):
    text = json.dumps(DOCUMENT, indent=indent)
    doubled = [[each, each] for each in DOCUMENT["runs"][0]["results"]]
    expected = {**DOCUMENT, "runs": [{"results": doubled, "x": []}, {}]}
    for chunk in range(1, len(text) + 2):
        assert streamed(io.StringIO(text), PLAN, chunk) == expected


def test_no_damaged_text_is_taken_for_json():
    text = json.dumps(DOCUMENT)
    cut = (text[:end] for end in range(len(text)))
    for damaged in (*cut, text + "}", '{"runs": [1,]}', '{"n": NaN}', "{1: 2}", '{"a": 1 "b": 2}'):
        with pytest.raises(ValueError):
            streamed(io.StringIO(damaged), PLAN, 7)


def test_a_file_in_utf16_opens_and_a_wrong_result_is_named(tmp_path):
    path, results = tmp_path / "r.json", one_case(Verdict.HOLDS, 1, 1)
    save_results(path, results)
    text = path.read_text()
    path.write_text(text, encoding="utf-16")
    assert load_results(path) == results
    path.write_text(text.replace('"matches": true', '"matches": 3'))
    with pytest.raises(UsageError, match="'matches' must be true or false"):
        load_results(path)
