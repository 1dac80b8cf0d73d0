"""The standing of each case that was run, for `run`, pytest and Sphinx."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from conformance.baseline import Change, Expectations
from conformance.passing import RIGHT, Asked, Excuse, Item, Problem, Standing
from conformance.results import REFERENCE, Result, Run, Verdict
from conformance.shipped import Suite

_RECORD = "record it as a known fault or in a baseline"
REFUTED = Problem("refuted", f"Mend the target or the claim, or {_RECORD}.")
ERROR = Problem("in error", f"Mend what ended the case, or {_RECORD}.")
OWN_UNSUPPORTED = Problem(
    "of your own unsupported",
    "Check the claim's spelling, or record in a baseline that the target lacks the feature.",
    is_decided=False,
)
STRICTLY_KNOWN = Problem("failing as on record", "Nothing on record excuses a failure here.")
STRICTLY_UNSUPPORTED = Problem("unsupported", "--strict excuses no missing feature.", False)
VANISHED = Problem(
    "of your own in the baseline and in no spec",
    "Give its folder to --specs, or drop it with --update-baseline.",
    is_decided=False,
)


@dataclass(frozen=True)
class Terms:
    """What the user's options and files put on record for one target."""

    strict: bool = False
    expected: Expectations | None = None
    suites: Collection[str] = ()
    """Those that were asked for by name. Each must then decide something."""
    is_saved: bool = False
    is_beside_others: bool = False
    """The reference engine is small, so beside another target it need not decide anything."""
    excuses_known: bool = True
    allows_failures: bool = False


class Checked(NamedTuple):
    """All that the rule needs of one case, so that it can travel between pytest's processes."""

    item: Item
    part: str = ""
    is_optional: bool = False
    is_outside_baseline: bool = False


def checked(result: Result, terms: Terms, family: str) -> Checked:
    is_optional = terms.is_beside_others and family == REFERENCE
    standing = _standing(result, terms, is_optional)
    advice = "; save them with --json" * result.only_observes
    item = Item(result.name, standing, result.reason + advice, result.role.is_control)
    is_named = result.role.suite in terms.suites and result.role.suite != Suite.CORE
    part = f" in the {result.role.suite} suite" if is_named else ""
    is_outside = bool(terms.expected and not terms.expected.covers(result))
    return Checked(item, part, is_optional, is_outside)


def asked_of(title: str, cases: Sequence[Checked]) -> Iterator[Asked]:
    """For one target. Against a baseline that knows none of its cases, nothing is compared."""
    void = (
        f"the baseline covers no case of this run on {title}, so nothing was compared with it; "
        "add them with --update-baseline"
    ) * all(each.is_outside_baseline for each in cases)
    has_parts = any(each.part for each in cases)
    for part, group in groupby(sorted(cases, key=lambda each: each.part), lambda each: each.part):
        own = list(group)
        is_optional = all(each.is_optional for each in own) or (has_parts and not part)
        yield Asked(f"on {title}{part}", [each.item for each in own], is_optional, void)


def checked_run(run: Run, terms: Terms) -> list[Checked]:
    return [checked(result, terms, run.target.family) for result in run.results]


def has_other_targets(families: Iterable[str]) -> bool:
    return any(family != REFERENCE for family in families)


def _standing(result: Result, terms: Terms, is_optional: bool) -> Standing:
    alone = _without_baseline(result, terms, is_optional)
    if terms.strict and result.fails_strictly:
        if isinstance(alone, Problem):
            return alone
        return STRICTLY_KNOWN if result.failed else STRICTLY_UNSUPPORTED
    return alone if terms.expected is None else _against(terms.expected, result, alone)


def _without_baseline(result: Result, terms: Terms, is_optional: bool) -> Standing:
    if result.verdict is Verdict.HOLDS:
        return RIGHT
    if result.failed and terms.allows_failures:
        return Excuse.ALLOWED
    if result.known and terms.excuses_known:
        return Excuse.KNOWN_FAULT
    if result.verdict is Verdict.UNSUPPORTED:
        return OWN_UNSUPPORTED if result.role.is_own and not is_optional else Excuse.LACKED_FEATURE
    if result.only_observes:
        return Excuse.SAVED if terms.is_saved and not result.role.subject else Excuse.LEFT_OPEN
    if result.verdict is Verdict.SKIPPED:
        return Excuse.OTHER_MACHINE
    return REFUTED if result.verdict is Verdict.REFUTED else ERROR


def _against(expected: Expectations, result: Result, alone: Standing) -> Standing:
    change = expected.change(result)
    if change is Change.NEW_CASE:
        return Excuse.NEWER_CLAIM if isinstance(alone, Problem) else alone
    if change is Change.NOT_COVERED:
        return alone
    if change:
        remedy = "If that is intended, accept it with --update-baseline."
        return Problem(f"changed from the baseline ({change})", remedy)
    if result.failed:
        return Excuse.FAILS_IN_BASELINE
    return Excuse.UNDECIDED_IN_BASELINE if result.verdict is Verdict.UNSUPPORTED else alone
