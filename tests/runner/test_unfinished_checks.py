import pytest

LATE = """
import threading, time
def work():
    time.sleep({wait})
    {then}
expect(1, 1)
threading.Thread(target=work).start()
"""
POOL = """
from concurrent.futures import ThreadPoolExecutor
expect(1, 1)
with ThreadPoolExecutor() as pool:
    future = pool.submit(lambda: expect([][0], 1))
"""


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (LATE.format(wait=0.05, then="expect(1, 2)"), "refuted"),
        (LATE.format(wait=0.05, then="[][0]"), "refuted"),
        (LATE.format(wait=5, then="expect(1, 2)"), "error"),
        (POOL, "refuted"),
        (POOL + "with raises(IndexError):\n    future.result()", "holds"),
    ],
)
def test_what_a_forgotten_thread_finds_still_counts(project, body, verdict):
    project.claims(a=body)
    assert project.run().verdicts == {"a": verdict}


@pytest.mark.parametrize(
    "call",
    ["raises(ValueError)", "warns(None)", "warns(Warning, print)", "raises(ValueError, print)"],
)
def test_raises_or_warns_outside_a_with_block_is_an_error(project, call):
    project.claims(a=f"expect(1, 1)\n{call}")
    result = project.run().results["a"]
    assert (result["verdict"], "with block" in result["reason"]) == ("error", True)
