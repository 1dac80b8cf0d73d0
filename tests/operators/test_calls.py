"""The generated calls: what they cover, their names, and their independence of the machine."""

import os
import random
import subprocess
import sys
from itertools import combinations, product

import pytest

from specs.operators._calls import FAMILIES, drawn, named, simpler, usual
from specs.operators._calls.choosing import Question, answers_in, covering
from specs.operators._table import POINTS


def dependent(choose):
    rank = choose(Question("rank", (1, 2, 3)))
    answers = {"rank": rank, "dim": choose(Question("dim", (None, *range(-1, rank))))}
    if answers["dim"] is not None:
        answers["keepdim"] = choose(Question("keepdim", (None, True)))
    return answers | {"p": choose(Question("p", (1, 2, 3) if rank > 1 else (2,)))}


def pairs(calls):
    return {pair for call in calls for pair in combinations(call.items(), 2)}


@pytest.mark.parametrize("turn", [0, 1])
def test_every_two_answers_that_can_meet_do_meet_in_fewer_than_all_calls(turn):
    def answering(places):
        return lambda question: question.options[next(places) % len(question.options)]

    every = [dependent(answering(iter(each))) for each in product(range(5), repeat=4)]
    calls = list(covering(dependent, turn))
    assert pairs(calls) == pairs(every)
    assert len(calls) < len({str(each) for each in every}) / 2


def test_every_operator_has_small_and_large_calls():
    assert {point.operator for point in POINTS.values()} - set(FAMILIES) == {"autograd.Function"}
    for operator, points in usual().items():
        assert {point.subject().is_large for point in points} == {False, True}, operator


def test_a_name_rebuilds_its_call_and_no_other():
    """A worker is sent only the name."""
    points = [point for own in usual().values() for point in own]
    assert [point.case for point in points if named(point.case) != point] == []
    assert len({point.case for point in points} - set(POINTS)) == len(points)
    below = random.Random(0).randrange
    for operator in FAMILIES:
        point = drawn(operator, below)
        assert named(point.case) == point


@pytest.mark.parametrize(
    "case", ["sum/x=2x3,dim=7", "sum/x=2x3,colour=red", "sum/", "nothing/x=3", "mm/rows=-1"]
)
def test_a_name_that_is_no_valid_call_finds_nothing(case):
    assert named(case) is None


def test_a_name_may_have_lengths_of_its_own():
    point = named("sum/x=7x5,dim=-1,keepdim=True")
    assert point.call == "torch.sum(x, dim=-1, keepdim=True)"
    assert point.inputs[0].shape == (7, 5)
    assert len(set(point.inputs[0].values)) == 35


def test_a_simpler_call_has_a_shorter_length_or_an_earlier_option():
    others = [answers_in(each.name) for each in simpler("sum/x=7x5,dim=0,keepdim=True")]
    assert {"x": "7x5", "dim": "0"} in others
    assert {"x": "6x5", "dim": "0", "keepdim": "True"} in others
    assert list(simpler("sin/x=3")) == [named("sin/x=2")]


DIGEST = """
import hashlib, sys
sys.modules["hypothesis"] = None
from specs.operators import laws
cases = [(each.id, case, each.cases[case]) for each in laws.__claims__ for case in each.cases]
print(hashlib.sha256(repr(cases).encode()).hexdigest())
"""


@pytest.mark.slow
def test_the_usual_calls_are_the_same_in_each_process_and_need_no_hypothesis():
    def digest(seed):
        variables = os.environ | {"PYTHONHASHSEED": seed}
        return subprocess.check_output([sys.executable, "-c", DIGEST], env=variables)

    assert digest("1") == digest("2")
