import json

from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.probe.values import Snapshot
from conformance.results.fingerprints import same_fingerprint
from conformance.results.values import agrees, show, show_apart

SEEDED = settings(derandomize=True, database=None, deadline=None)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.complex_numbers()
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=10
)
DISTINCT = [None, True, False, 1, 0.0, -1.0, "1", "nan", [], [0.0], [[0.0]], [None], 1j, {1}]
DISTINCT += [float("nan"), float("inf"), float("-inf"), {"float": "nan"}, {"raises": None}]


def sent(value):
    return json.loads(json.dumps(Snapshot(value).value, allow_nan=False))


@SEEDED
@given(VALUES)
def test_any_value_travels_as_strict_json_and_agrees_with_itself(value):
    assert sent(value) == Snapshot(value).value
    assert agrees(sent(value), sent(value))
    assert same_fingerprint([show(sent(value))], [show(sent(value))])
    assert not agrees(sent([value]), sent(value))


def test_values_that_mean_different_things_never_agree():
    for i, a in enumerate(DISTINCT):
        for j, b in enumerate(DISTINCT):
            assert agrees(sent(a), sent(b)) == (i == j), (a, b)


def test_different_values_are_never_shown_alike():
    assert show_apart(1.0, 1.00000001) == ["1.0", "1.00000001"]
    assert show_apart(0.30000001192092896, 1.0) == ["0.3", "1.0"]
