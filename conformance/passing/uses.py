"""The standing of what a script uses and has no case. All else stands or falls by its cases."""

from collections.abc import Iterable

from conformance.passing import Asked, Excuse, Item, Problem
from conformance.results import Run
from conformance.results.usage import Usage

_IN_NO_FILE = Problem(
    "used and run on neither side", "Save both files with the same --used-by.", is_decided=False
)


def asked_of_script(usage: Usage | None, runs: Iterable[Run], is_narrowed: bool) -> list[Asked]:
    """Unless the options have narrowed the question, each use that has cases must have run some."""
    if usage is None:
        return []
    items = [Item(use.name, Excuse.NO_CLAIM) for use in usage.uses if not use.is_covered]
    if not is_narrowed:
        results = (each for run in runs for each in run.results)
        reached = {use.name for each in results for use in each.role.uses(*each.key, usage)}
        missed = (use for use in usage.uses if use.is_covered and use.name not in reached)
        items += (Item(use.name, _IN_NO_FILE) for use in missed)
    return [Asked(f"in {usage.script}", items, may_decide_nothing=True)]
