import json
from math import inf, nan

import pytest

import reference_impl
from conformance.fuzz.language.forms import PARAMETER
from conformance.fuzz.pair import request
from conformance.fuzz.trials import Ending, Execution, Trial, agree, missing_readings
from conformance.probe.programs import run_programs


@pytest.mark.parametrize(
    ("a", "b"), [(nan, nan), (0.0, -0.0), (inf, inf), ([[1.0], None], [[1.0], None])]
)
def test_these_agree(a, b):
    assert agree(a, b)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        (nan, 0.0),
        (inf, -inf),
        (inf, 1e300),
        (None, 0.0),
        (True, 1),
        (1.0, [1.0]),
        ([1.0], [1.0] * 2),
    ],
)
def test_these_never_agree(a, b, exact):
    assert not agree(a, b, exact)
    assert not agree(b, a, exact)


def test_only_a_program_that_rounds_gets_a_tolerance():
    assert not agree(1.5, 1.5 + 1e-15)
    assert agree(1.5, 1.5 + 1e-15, exact=False)
    assert agree(0.0, 1e-16, exact=False)
    assert not agree(1.5, 1.5 + 1e-7, exact=False)


@pytest.fixture
def leaf(line):
    program = (line(PARAMETER, 0),)
    ((_, *rest),) = run_programs(reference_impl, [request(program)])
    return program, Execution(Ending.FINISHED, *rest)


def changed(execution, position, value):
    rows = json.loads(execution.state)
    rows[1][position] = value
    return Execution(Ending.FINISHED, state=json.dumps(rows))


def test_a_difference_names_its_reading_and_both_values(leaf):
    program, execution = leaf
    (disagreement,) = Trial(program, (execution, changed(execution, 1, False))).disagreements
    assert (disagreement.label, disagreement.values) == ("a.requires_grad", (True, False))


def test_an_attribute_that_a_target_lacks_is_named_and_not_compared(leaf):
    program, execution = leaf
    lacking = changed(execution, 4, "missing")
    assert Trial(program, (execution, lacking)).disagreements == ()
    assert missing_readings(lacking) == {"x.retains_grad"}


@pytest.mark.parametrize(
    ("first", "second", "differs"),
    [
        (Execution(Ending.RAISED, 2, "one wording"), Execution(Ending.RAISED, 2, "another"), False),
        (Execution(Ending.RAISED, 2), Execution(Ending.RAISED, 3), True),
        (Execution(Ending.UNSUPPORTED, 2), Execution(Ending.RAISED, 3), False),
        (Execution(Ending.UNSUPPORTED, 2), Execution(Ending.CRASHED), True),
        (Execution(Ending.CRASHED), Execution(Ending.CRASHED), True),
        (Execution(Ending.HUNG), Execution(Ending.CRASHED), True),
    ],
)
def test_programs_that_stop_are_compared_by_where_and_how(leaf, first, second, differs):
    assert bool(Trial(leaf[0], (first, second)).disagreements) is differs


@pytest.mark.parametrize(
    ("body", "ending"),
    [
        ("torch.no_such_function()", "unsupported"),
        ("(lambda: 0)(inputs=1)", "unsupported"),
        ("(lambda: 0)(**{'in' + 'puts': 1})", "raised"),
        ("torch.tensor(1.0).grad.zero_()", "raised"),
    ],
)
def test_a_lack_is_told_from_an_exception(body, ending):
    (answer,) = run_programs(reference_impl, [{"definitions": [], "body": body, "tensors": []}])
    assert answer[:2] == [ending, 1]


@pytest.mark.parametrize(
    "leak",
    ["torch.set_grad_enabled(False)", "mode = torch.inference_mode(); mode.__enter__()"],
)
def test_a_mode_that_one_program_leaves_on_does_not_reach_the_next(leaf, line, leak):
    program = (*leaf[0], line("{r} = {x}.clone()", 1, 0))
    leaking = {**request(program), "body": leak, "tensors": []}
    before, _, after = run_programs(reference_impl, [request(program), leaking, request(program)])
    assert before == after
