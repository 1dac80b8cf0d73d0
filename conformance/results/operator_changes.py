"""Say what a difference in an operator means to someone who upgrades from A to B."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from conformance.results import Observation, Result, Verdict
from conformance.results.differences import Difference
from conformance.results.operators import RAISES, is_operator_law, operator_of


class Change(StrEnum):
    """Regressions first."""

    BECAME_WRONG = "became wrong"
    BEGAN_TO_RAISE = "began to raise"
    WRONG_DIFFERENTLY = "wrong in another way"
    LEFT_OPEN = "left open by the rules"
    BECAME_RIGHT = "became right"
    NEWLY_SUPPORTED = "newly supported"

    @property
    def rank(self) -> int:
        return list(Change).index(self)


@dataclass(frozen=True)
class ChangedOperator:
    name: str
    changes: dict[Change, list[Difference]]
    """The worst first."""

    @property
    def worst(self) -> Change:
        return next(iter(self.changes))


def change_of(difference: Difference) -> Change | None:
    """None unless two targets differ in a law of the operators."""
    a, b = difference.a, difference.b
    if not (is_operator_law(difference.claim) and difference.counts and a and b):
        return None
    if _stops(b):
        return Change.BEGAN_TO_RAISE
    pairs = [(each.a, each.b) for each in difference.contrasts]
    if _stops(a):
        pairs = [(None, each) for each in b.observations]
    moves = (_move(*pair) for pair in pairs)
    return min(moves, key=lambda each: each.rank, default=Change.LEFT_OPEN)


def _stops(result: Result) -> bool:
    ended = result.verdict in (Verdict.UNSUPPORTED, Verdict.ERROR)
    return ended or any(each.is_stray for each in result.observations)


def _move(a: Observation | None, b: Observation | None) -> Change:
    if b is None:
        # Rows of a kink to which no rule applied are recorded apart, and go once one does.
        was_open = a is not None and not a.is_checked
        return Change.NEWLY_SUPPORTED if was_open else Change.BEGAN_TO_RAISE
    was_refused = a is None or a.observed == RAISES
    if b.observed == RAISES:
        return Change.BEGAN_TO_RAISE if a is not None or not b.matches else Change.NEWLY_SUPPORTED
    if not b.matches:
        return Change.BECAME_WRONG if was_refused or (a and a.matches) else Change.WRONG_DIFFERENTLY
    if a is not None and b.is_checked and not (a.matches and a.is_checked):
        return Change.BECAME_RIGHT
    return Change.NEWLY_SUPPORTED if was_refused else Change.LEFT_OPEN


def changed_operators(differences: Iterable[Difference]) -> list[ChangedOperator]:
    """Those with a regression first."""
    found = [(change, each) for each in differences if (change := change_of(each))]
    grouped: dict[str, dict[Change, list[Difference]]] = {}
    for change, each in sorted(found, key=lambda pair: (pair[0].rank, pair[1].case)):
        grouped.setdefault(operator_of(each.case), {}).setdefault(change, []).append(each)
    return [ChangedOperator(name, changes) for name, changes in grouped.items()]


def names_by_change(operators: Iterable[ChangedOperator]) -> dict[Change, list[str]]:
    names: dict[Change, list[str]] = {change: [] for change in Change}
    for operator in operators:
        for change in operator.changes:
            names[change].append(operator.name)
    return {change: sorted(own) for change, own in names.items() if own}


def regressions_first(differences: Sequence[Difference]) -> list[Difference]:
    """Those of the operators in the order of `changed_operators`, and then the others."""
    groups = (own for each in changed_operators(differences) for own in each.changes.values())
    others = (each for each in differences if not change_of(each))
    return [*(each for own in groups for each in own), *others]
