import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.passing import RIGHT, Asked, Excuse, Item, Problem, decide

FOUND = Problem("refuted", "Mend it.")
UNSEEN = Problem("not run", "Run it.", is_decided=False)
ITEMS = st.builds(
    Item, st.text(), st.sampled_from([RIGHT, *Excuse, FOUND, UNSEEN]), is_control=st.booleans()
)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.builds(Asked, st.just("here"), st.lists(ITEMS, max_size=4)), max_size=3))
def test_a_pass_has_no_problem_and_decided_something_everywhere(asked):
    decision = decide(asked)
    assert bool(decision.code) == bool(decision.objections)
    if decision.code == 0:
        assert asked
        for each in asked:
            assert not any(isinstance(item.standing, Problem) for item in each.items)
            assert any(item.standing is RIGHT or item.standing.is_decided for item in each.items)


def test_the_closing_lines_count_the_excuses_and_say_what_to_do():
    items = [Item("a", RIGHT), Item("b", Excuse.KNOWN_FAULT), Item("c", UNSEEN), Item("d", UNSEEN)]
    decision = decide([Asked("on torch", items)])
    assert decision.code == 1
    assert decision.excused == ("excused on torch: 1 with a known fault",)
    assert decision.objections == ["2 not run on torch: c, d. Run it."]


def test_the_manual_lists_every_excuse_and_no_other():
    page = (Path(__file__).parents[2] / "docs" / "passing.rst").read_text()
    assert re.findall(r"^   \* - (.*)", page, re.MULTILINE)[1:] == list(Excuse)
