"""What changed in which release, told in values and never in a target's own wording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from conformance.render.differences import contrast_values, telling_contrasts
from conformance.render.matrix import counted, standing_of
from conformance.results import ClaimInfo, Result, Results, Verdict
from conformance.results.differences import Difference, Release, timeline
from conformance.results.fingerprints import fingerprint
from conformance.results.operator_changes import Change, changed_operators, names_by_change


@dataclass(frozen=True)
class ChangedValue:
    case: str
    label: str
    before: str
    after: str
    documented: str


@dataclass(frozen=True)
class ChangedClaim:
    id: str
    info: ClaimInfo
    moves: Sequence[str]  # such as "refuted → holds", each once
    values: Sequence[ChangedValue]


@dataclass(frozen=True)
class ReleaseNotes:
    title: str
    previous: str
    changed: Sequence[ChangedClaim]
    added: Sequence[Result]
    removed: Sequence[Result]
    not_compared: int
    operators: Mapping[Change, Sequence[str]]
    examples: Mapping[tuple[str, Change], Result]  # for each operator, a case that changed so

    @property
    def summary(self) -> str:
        text = (
            f"Since {self.previous}: {counted(len(self.changed), 'claim')} changed, "
            f"{counted(len(self.added), 'case')} newly supported, {len(self.removed)} removed."
        )
        if names := {name for own in self.operators.values() for name in own}:
            text += f" Besides, {counted(len(names), 'operator')} changed."
        if self.not_compared:
            text += (
                f" Not compared: {counted(self.not_compared, 'case')} "
                "that only one side ran, or whose source differs."
            )
        return text


def release_notes(results: Results) -> list[ReleaseNotes]:
    """Oldest first, for each target that the results hold in several versions."""
    return [_notes(release, results) for release in timeline(results.runs)]


def _notes(release: Release, results: Results) -> ReleaseNotes:
    changed = [
        _changed_claim(id, results.claim(id), list(cases))
        for id, cases in groupby(release.changed, key=lambda each: each.claim)
    ]
    operators = changed_operators(release.in_operators)
    return ReleaseNotes(
        release.run.target.title,
        release.previous.target.title,
        changed,
        release.added,
        release.removed,
        release.not_compared,
        names_by_change(operators),
        {
            (operator.name, change): first.b
            for operator in operators
            for change, (first, *_) in operator.changes.items()
            if first.b
        },
    )


def _changed_claim(id: str, claim: ClaimInfo, cases: Sequence[Difference]) -> ChangedClaim:
    moves = dict.fromkeys(f"{standing_of(each.a)} → {standing_of(each.b)}" for each in cases)
    values = [value for each in cases for value in _changed_values(each)]
    return ChangedClaim(id, claim, list(moves), values)


def _changed_values(difference: Difference) -> Iterator[ChangedValue]:
    contrasts = telling_contrasts(difference)
    before, after = ending(difference.a), ending(difference.b)
    sides = (difference.a, difference.b)
    if not contrasts or any(each and each.verdict is Verdict.ERROR for each in sides):
        yield ChangedValue(difference.case, "the case", before, after, Verdict.HOLDS)
    for contrast in sorted(contrasts, key=lambda each: not (each.a and each.b)):
        yield ChangedValue(difference.case, contrast.label, *contrast_values(contrast))


def ending(result: Result | None) -> str:
    """The verdict, or the cause of an error without the message that follows it."""
    if result and result.verdict is Verdict.ERROR and result.reason:
        return fingerprint(result)[0]
    return standing_of(result)
