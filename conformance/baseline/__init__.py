"""A baseline: what a target is expected to get wrong, so that CI fails only on a change."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from conformance.errors import UsageError
from conformance.results import Result, Run, Verdict, case_name
from conformance.results.fingerprints import fingerprint, same_fingerprint
from conformance.shipped import Suite, suite_of


@dataclass(frozen=True)
class Entry:
    """A case that is expected not to hold."""

    claim: str
    case: str
    verdict: Verdict
    observed: tuple[str, ...] = ()
    reason: str = ""
    comments: tuple[str, ...] = field(default=(), compare=False)

    @property
    def name(self) -> str:
        return case_name(self.claim, self.case)


@dataclass(frozen=True)
class Expectations:
    covered: frozenset[str] = frozenset()
    """The names of the cases that were run. One without an entry is expected to hold."""
    entries: Mapping[str, Entry] = field(default_factory=dict)
    partial: bool = False
    """Only runs with -k made it, so a case that it lacks need not be a newer one."""

    @cached_property
    def suites(self) -> set[Suite]:
        """Those that were run whole."""
        return set() if self.partial else set(map(suite_of, self.covered))

    def covers(self, result: Result) -> bool:
        return result.name in self.covered or result.name in self.entries


@dataclass(frozen=True)
class Baseline:
    targets: Mapping[str, Expectations] = field(default_factory=dict)
    comments: tuple[str, ...] = field(default=(), compare=False)


class Change(StrEnum):
    NEW_FAILURE = "new failure"
    OTHER_FAILURE = "fails differently"
    NOT_CHECKED = "no longer checked"
    NOW_HOLDS = "now holds"
    NOT_COVERED = "fails, and was left out of the baseline"
    NEW_CASE = "newer than the baseline"


@dataclass(frozen=True)
class Deviation:
    change: Change
    result: Result
    entry: Entry | None = None

    @property
    def fails(self) -> bool:
        return self.change is not Change.NEW_CASE


def check_distinct(families: Sequence[str]) -> None:
    for family in families:
        if families.count(family) > 1:
            raise UsageError(f"a baseline holds one target called {family}; give each its own file")


def vanished(baseline: Baseline, exists: Callable[[str], bool]) -> list[str]:
    """Covered cases that no spec defines any more."""
    covered = {name for each in baseline.targets.values() for name in each.covered}
    return sorted(name for name in covered if not exists(name))


def pruned(baseline: Baseline, exists: Callable[[str], bool]) -> Baseline:
    """Without vanished cases, except those about which someone has written something."""

    def prune(old: Expectations) -> Expectations:
        entries = {n: e for n, e in old.entries.items() if exists(n) or e.reason or e.comments}
        covered = frozenset(n for n in old.covered if exists(n) or n in entries)
        return replace(old, covered=covered, entries=entries)

    return replace(baseline, targets={name: prune(each) for name, each in baseline.targets.items()})


def expectations_for(baseline: Baseline, families: Sequence[str]) -> list[Expectations]:
    """By target name, except that a file of one target serves a run of any one target."""
    if len(baseline.targets) == len(families) == 1:
        return list(baseline.targets.values())
    for family in families:
        if family not in baseline.targets:
            raise UsageError(f"the baseline has no target {family}; add it with --update-baseline")
    return [baseline.targets[family] for family in families]


def deviations(expected: Expectations, run: Run) -> Iterator[Deviation]:
    shared = expected.suites & {suite_of(r.claim) for r in run.results if expected.covers(r)}
    return filter(None, (deviation(expected, result, shared) for result in run.results))


def deviation(expected: Expectations, result: Result, suites: Set[Suite]) -> Deviation | None:
    """Only in one of `suites` is a case that the baseline lacks taken to be a newer one."""
    if not expected.covers(result):
        is_excused = suite_of(result.claim) in suites or not result.unexpected
        return Deviation(Change.NEW_CASE if is_excused else Change.NOT_COVERED, result)
    entry = expected.entries.get(result.name)
    change = _change(entry, result)
    return Deviation(change, result, entry) if change else None


def _change(entry: Entry | None, result: Result) -> Change | None:
    if result.verdict is Verdict.HOLDS:
        return None if entry is None else Change.NOW_HOLDS
    if entry is None or entry.verdict in (Verdict.UNSUPPORTED, Verdict.SKIPPED):
        if result.failed:
            return Change.NEW_FAILURE
        return Change.NOT_CHECKED if entry is None else None
    if not result.failed:
        return Change.NOT_CHECKED
    same = entry.verdict is result.verdict and same_fingerprint(fingerprint(result), entry.observed)
    return None if same else Change.OTHER_FAILURE


def updated(baseline: Baseline, runs: Sequence[Run], filtered: bool) -> Baseline:
    """With the runs' results. Other targets and cases, reasons and comments stay as they are."""
    targets = dict(baseline.targets)
    for run in runs:
        family = run.target.family
        targets[family] = _updated(targets.get(family, Expectations(partial=True)), run, filtered)
    return replace(baseline, targets=targets)


def _updated(old: Expectations, run: Run, filtered: bool) -> Expectations:
    entries = dict(old.entries)
    for result in run.results:
        before = entries.pop(result.name, None)
        if result.verdict is Verdict.HOLDS:
            continue
        entry = before or Entry(result.claim, result.case, result.verdict)
        # An equal fingerprint is left alone, so that float noise never shows in a review.
        if not same_fingerprint(fingerprint(result), entry.observed):
            entry = replace(entry, observed=fingerprint(result))
        entries[result.name] = replace(entry, verdict=result.verdict)
    return Expectations(
        old.covered | {result.name for result in run.results}, entries, old.partial and filtered
    )
