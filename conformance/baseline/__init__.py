"""A baseline: what a target is expected to get wrong, so that CI fails only on a change."""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Self

from conformance.catalog import Catalog, Claim
from conformance.errors import UsageError
from conformance.results import HARVEST, Result, Run, Verdict, case_name, claim_of, topic_of
from conformance.results.fingerprints import fingerprint, same_fingerprint
from conformance.shipped import suite_of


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


class Change(StrEnum):
    NEW_FAILURE = "new failure"
    OTHER_FAILURE = "fails differently"
    NOT_CHECKED = "no longer checked"
    NOW_HOLDS = "now holds"
    NOT_COVERED = "left out of the baseline"
    NEW_CASE = "newer than the baseline"


@dataclass(frozen=True)
class Expectations:
    covered: frozenset[str] = frozenset()
    """The names of the cases that were run. One without an entry is expected to hold."""
    entries: Mapping[str, Entry] = field(default_factory=dict)
    partial: frozenset[str] = frozenset()
    """The suites that were only run in part, so that a case which they lack need not be newer."""
    shipped: Mapping[str, str] = field(default_factory=dict)
    """The hash of each shipped claim, as it was when it was run."""
    own: Mapping[str, str] = field(default_factory=dict)
    """The file of each of the user's claims, counted from the baseline's folder."""
    edited: frozenset[str] = field(default=frozenset(), compare=False)
    """The shipped claims whose hash is another one today."""

    @cached_property
    def suites(self) -> set[str]:
        """Those that were run whole."""
        names = (name for name in self.covered if claim_of(name) not in self.own)
        return {str(suite_of(name)) for name in names} - self.partial

    def covers(self, result: Result) -> bool:
        return result.name in self.covered or result.name in self.entries

    def knowing(self, claims: Iterable[Claim]) -> Self:
        edited = (c.id for c in claims if self.shipped.get(c.id, c.source_hash) != c.source_hash)
        return replace(self, edited=frozenset(edited))

    def change(self, result: Result) -> Change | None:
        """Only a shipped claim can be newer than the file, since its user did not write it."""
        is_shipped = not result.role.is_own
        if not self.covers(result):
            is_newer = is_shipped and result.role.suite in self.suites
            return Change.NEW_CASE if is_newer else Change.NOT_COVERED
        change = _change(self.entries.get(result.name), result)
        return Change.NEW_CASE if change and is_shipped and result.claim in self.edited else change


@dataclass(frozen=True)
class Baseline:
    targets: Mapping[str, Expectations] = field(default_factory=dict)
    comments: tuple[str, ...] = field(default=(), compare=False)


def check_distinct(families: Sequence[str]) -> None:
    for family in families:
        if families.count(family) > 1:
            raise UsageError(f"a baseline holds one target called {family}; give each its own file")


def vanished(expected: Expectations, catalog: Catalog) -> dict[str, bool]:
    """Each covered case that no spec defines any more, and whether it was the user's own."""
    topics = {claim.topic for claim in catalog.claims.values() if not claim.is_own}

    def was_own(id: str) -> bool:
        is_listed = id in expected.own or id in expected.shipped
        return id in expected.own if is_listed else topic_of(id) not in topics

    gone = (name for name in sorted(expected.covered) if not exists(expected, catalog, name))
    return {name: was_own(claim_of(name)) for name in gone}


def exists(expected: Expectations, catalog: Catalog, name: str) -> bool:
    """A shipped case of a suite that was not loaded is taken to exist."""
    return name in catalog.case_names if claim_of(name) in expected.own else catalog.may_have(name)


def pruned(baseline: Baseline, catalog: Catalog) -> Baseline:
    """Without vanished cases. What someone wrote about one is kept, as a comment."""
    targets, notes = {}, list(baseline.comments)
    for target, old in baseline.targets.items():
        gone = {} if target == HARVEST else vanished(old, catalog)
        notes += (note for name in gone for note in _notes(old.entries.get(name), "is gone"))
        covered = old.covered - gone.keys()
        ids = set(map(claim_of, covered))
        targets[target] = Expectations(
            covered,
            {name: entry for name, entry in old.entries.items() if name not in gone},
            old.partial,
            {id: hash for id, hash in old.shipped.items() if id in ids},
            {id: file for id, file in old.own.items() if id in ids},
        )
    return Baseline(targets, tuple(notes))


def _notes(entry: Entry | None, fate: str) -> list[str]:
    if not (entry and (entry.reason or entry.comments)):
        return []
    heading = f"Written about {entry.name}, which {fate}:"
    return [_comment(heading), *entry.comments, *map(_comment, entry.reason.splitlines())]


def _comment(text: str) -> str:
    return "# " + "".join(each if each.isprintable() else " " for each in text)


def expectations_for(baseline: Baseline, families: Sequence[str]) -> list[Expectations]:
    """By target name, except that a file of one target serves a run of any one target."""
    of_claims = [each for name, each in baseline.targets.items() if name != HARVEST]
    if len(of_claims) == len(families) == 1:
        return of_claims
    for family in families:
        if family not in baseline.targets:
            raise UsageError(f"the baseline has no target {family}; add it with --update-baseline")
    return [baseline.targets[family] for family in families]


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


def updated(baseline: Baseline, run: Run, catalog: Catalog, folder: Path) -> Baseline:
    """With the run's results. Other targets and cases, reasons and comments stay as they are."""
    old = baseline.targets.get(run.target.family, Expectations())
    entries, notes = dict(old.entries), list(baseline.comments)
    for result in run.results:
        before = entries.pop(result.name, None)
        if result.verdict is Verdict.HOLDS:
            notes += _notes(before and replace(before, reason=""), "now holds")
        else:
            entries[result.name] = _entry(result, before)
    claims = [catalog.claims[id] for id in catalog.claims.keys() & {r.claim for r in run.results}]
    now = Expectations(
        old.covered | {result.name for result in run.results},
        entries,
        frozenset(_partial(old, run)),
        {**old.shipped, **{each.id: each.source_hash for each in claims if not each.is_own}},
        {**old.own, **{each.id: _place(each, folder) for each in claims if each.is_own}},
    )
    return Baseline({**baseline.targets, run.target.family: now}, tuple(notes))


def _partial(old: Expectations, run: Run) -> Set[str]:
    if run.is_selection:
        return old.partial | (run.suites - old.suites)
    return old.partial - run.suites


def _place(claim: Claim, folder: Path) -> str:
    return Path(os.path.relpath(claim.file.path, folder.resolve())).as_posix()


def _entry(result: Result, before: Entry | None) -> Entry:
    entry = before or Entry(result.claim, result.case, result.verdict)
    # An equal fingerprint is left alone, so that float noise never shows in a review.
    if not same_fingerprint(fingerprint(result), entry.observed):
        entry = replace(entry, observed=fingerprint(result))
    return replace(entry, verdict=result.verdict)
