"""Say what a difference in an operator means to someone who upgrades from A to B."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from conformance.results import Observation, Result, Verdict
from conformance.results.differences import Difference
from conformance.results.operators import RAISES, REFUSALS
from conformance.results.values import agrees


class Change(StrEnum):
    """Regressions first."""

    BECAME_WRONG = "became wrong"
    BEGAN_TO_RAISE = "began to raise"
    NEW_AND_WRONG = "new and wrong"
    WRONG_DIFFERENTLY = "wrong in another way"
    OTHER_FUNCTION = "computes other values"
    LEFT_OPEN = "left open by the rules"
    BECAME_RIGHT = "became right"
    NEWLY_SUPPORTED = "newly supported"

    @property
    def rank(self) -> int:
        return list(Change).index(self)


_VERDICTS = {
    Change.BECAME_WRONG,
    Change.NEW_AND_WRONG,
    Change.WRONG_DIFFERENTLY,
    Change.OTHER_FUNCTION,
    Change.BECAME_RIGHT,
}


@dataclass(frozen=True)
class ChangedOperator:
    name: str
    changes: dict[Change, list[Difference]]
    """The worst first."""

    @property
    def worst(self) -> Change:
        return next(iter(self.changes))


def changes_of(differences: Iterable[Difference]) -> dict[tuple[str, str], Change]:
    """By claim and case, for each difference between two targets in a law of the operators."""
    own = {
        (each.claim, each.case): _change(each, each.a, each.b)
        for each in differences
        if each.role.subject and each.counts and each.a and each.b
    }
    # Where one law says what became of a point, the others that merely saw it move follow that.
    judged: dict[str, list[Change]] = {}
    for (_, case), change in own.items():
        judged.setdefault(case, []).append(change)
    return {
        key: _most_telling(set(judged[key[1]]) & _VERDICTS)
        if change is Change.LEFT_OPEN
        else change
        for key, change in own.items()
    }


def _most_telling(changes: Iterable[Change]) -> Change:
    def order(change: Change) -> tuple[bool, int]:
        return change not in (*_VERDICTS, Change.BEGAN_TO_RAISE), change.rank

    return min(changes, key=order, default=Change.LEFT_OPEN)


def _change(difference: Difference, a: Result, b: Result) -> Change:
    if _stops(b):
        return Change.LEFT_OPEN if _stops(a) else Change.BEGAN_TO_RAISE
    if _stops(a) and a.failed and b.verdict is Verdict.HOLDS:
        return Change.BECAME_RIGHT
    if _stops(a):
        return _most_telling(_move(None, each) for each in b.observations)
    only_a = [each.a for each in difference.contrasts if each.a and not each.b]
    only_b = [each.b for each in difference.contrasts if each.b and not each.a]
    if only_a and (stop := _sole_failure(only_b, b)):
        if stop.observed == RAISES:
            return Change.BEGAN_TO_RAISE
        return Change.WRONG_DIFFERENTLY if a.failed else Change.BECAME_WRONG
    if only_b and _sole_failure(only_a, a):
        return Change.WRONG_DIFFERENTLY if b.failed else Change.BECAME_RIGHT
    return _most_telling(_move(each.a, each.b) for each in difference.contrasts)


def _sole_failure(unshared: Sequence[Observation], result: Result) -> Observation | None:
    """A law stops at a wrong forward value, so what it did not reach says nothing of a lack."""
    is_sole = len(unshared) == len(result.observations) == 1 and not unshared[0].matches
    return unshared[0] if is_sole else None


def _stops(result: Result) -> bool:
    ended = result.verdict in (Verdict.UNSUPPORTED, Verdict.ERROR)
    return ended or any(each.is_stray for each in result.observations)


def _move(a: Observation | None, b: Observation | None) -> Change:
    if b is None:
        # Rows of a kink to which no rule applied are recorded apart, and go once one does.
        was_open = a is not None and not a.is_checked
        return Change.NEWLY_SUPPORTED if was_open else Change.BEGAN_TO_RAISE
    if a is None:
        return Change.NEWLY_SUPPORTED if b.matches else Change.NEW_AND_WRONG
    was_refused = a.observed == RAISES
    if b.observed == RAISES:
        return Change.BEGAN_TO_RAISE
    if b.label == REFUSALS and all(type(o.observed) is list for o in (a, b)):
        grew = any(name not in a.observed for name in b.observed)
        return Change.BEGAN_TO_RAISE if grew else Change.LEFT_OPEN
    if not b.matches:
        was_right = a.matches if a.is_checked else agrees(a.observed, b.documented)
        return Change.BECAME_WRONG if was_refused or was_right else Change.WRONG_DIFFERENTLY
    if b.is_checked and not (a.matches and a.is_checked):
        return Change.BECAME_RIGHT
    if was_refused:
        return Change.NEWLY_SUPPORTED
    return Change.OTHER_FUNCTION if a.is_checked and b.is_checked and a.bound else Change.LEFT_OPEN


def changed_operators(differences: Sequence[Difference]) -> list[ChangedOperator]:
    """Those with a regression first."""
    changes = changes_of(differences)
    found = [(change, d) for d in differences if (change := changes.get((d.claim, d.case)))]
    grouped: dict[str, dict[Change, list[Difference]]] = {}
    for change, each in sorted(found, key=lambda pair: (pair[0].rank, pair[1].case)):
        grouped.setdefault(each.role.subject, {}).setdefault(change, []).append(each)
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
    others = (each for each in differences if not (each.role.subject and each.counts))
    return [*(each for own in groups for each in own), *others]
