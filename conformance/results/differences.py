"""Compare two runs by what they observed, not by their verdicts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from conformance.results import NO_EXCEPTION, Gap, Observation, Result, Role, Run, Verdict
from conformance.results.fingerprints import by_label, fingerprint
from conformance.results.values import agrees, tolerance_for


class DifferenceKind(StrEnum):
    BEHAVIOUR = "behaves differently"
    SUPPORT = "not supported on one side"
    CLAIM_CHANGED = "the claim's source changed"
    NOT_COMPARED = "not run on one side"


@dataclass(frozen=True)
class Contrast:
    """One label's observation on each side, or None on a side that never reached it."""

    label: str
    a: Observation | None
    b: Observation | None
    gap: Gap | None = None


@dataclass(frozen=True)
class Difference:
    kind: DifferenceKind
    claim: str
    case: str
    a: Result | None
    b: Result | None
    contrasts: tuple[Contrast, ...] = ()

    @property
    def role(self) -> Role:
        """The claim is the user's own if either side says so."""
        return max((each.role for each in (self.b, self.a) if each), key=lambda role: role.is_own)

    @property
    def counts(self) -> bool:
        """Whether the targets differ here, and not merely the two runs."""
        return self.kind in (DifferenceKind.BEHAVIOUR, DifferenceKind.SUPPORT)


@dataclass(frozen=True)
class Comparison:
    differences: tuple[Difference, ...]
    alike: tuple[Result, ...]
    """Cases that both sides ran to their end, with the same observations."""
    undecided: tuple[tuple[Result, Result], ...]
    """Cases that neither side decided."""
    runs: tuple[Run, Run]
    noise: Mapping[tuple[str, str], Mapping[str, Gap]]
    """By case and label, the observed values whose differences were taken for rounding noise."""

    def of_kind(self, kind: DifferenceKind) -> list[Difference]:
        return [each for each in self.differences if each.kind is kind]

    @property
    def errors(self) -> list[Difference]:
        """Ended early on both sides, and as no known fault: a difference may hide behind each."""
        pairs = ((a, b) for a, b in self.undecided if a.died and not (a.known or b.known))
        return [Difference(DifferenceKind.NOT_COMPARED, *a.key, a, b) for a, b in pairs]


def compare(a: Run, b: Run, tolerance: float | None = None) -> Comparison:
    """`tolerance` is for values given to `observe`, as a fraction of each one's scale."""
    differences, alike, undecided, noise = [], [], [], {}
    for key, left, right in _paired(a, b):
        gaps = _gaps(left, right, tolerance)
        if excused := {label: gap for label, gap in gaps.items() if gap.is_noise}:
            noise[key] = excused
        if found := _difference(key, left, right, gaps):
            differences.append(found)
        elif left and right and (left.died or _stopped_short(left) or _was_skipped(left)):
            undecided.append((left, right))
        elif right:
            alike.append(right)
    return Comparison(tuple(differences), tuple(alike), tuple(undecided), (a, b), noise)


def _paired(a: Run, b: Run) -> Iterator[tuple[tuple[str, str], Result | None, Result | None]]:
    """In the order of their keys, which are made one claim at a time to save memory."""
    claims: dict[str, tuple[list[Result], list[Result]]] = {}
    for side, run in enumerate((a, b)):
        for result in run.results:
            claims.setdefault(result.claim, ([], []))[side].append(result)
    for _, sides in sorted(claims.items()):
        left, right = ({result.key: result for result in side} for side in sides)
        for key in sorted(left.keys() | right.keys()):
            yield key, left.get(key), right.get(key)


def difference(key: tuple[str, str], a: Result | None, b: Result | None) -> Difference | None:
    return _difference(key, a, b, _gaps(a, b, None))


def _gaps(a: Result | None, b: Result | None, tolerance: float | None) -> dict[str, Gap]:
    """By label, for the numbers that both sides gave to `observe`."""
    if not (a and b) or a.role.subject or all(o.is_checked for o in a.observations):
        return {}
    from conformance.results.gaps import Gauge  # Importing NumPy takes a while.

    gauge, theirs = Gauge(a, b, tolerance), by_label(b.observations)
    found = {
        label: gauge.gap(label)
        for label, ours in by_label(a.observations).items()
        if not ours.is_checked and label in theirs
    }
    return {label: gap for label, gap in found.items() if gap}


def _difference(
    key: tuple[str, str], a: Result | None, b: Result | None, gaps: Mapping[str, Gap]
) -> Difference | None:
    if a is not None and a is b:  # A `Pool` lets runs share a result.
        return None
    if a is None or b is None or _was_skipped(a) != _was_skipped(b):
        return Difference(DifferenceKind.NOT_COMPARED, *key, a, b)
    if a.source and b.source and a.source != b.source:
        return Difference(DifferenceKind.CLAIM_CHANGED, *key, a, b)
    contrasts = tuple(_contrasts(a, b, gaps))
    on_both = tuple(each for each in contrasts if each.a and each.b)
    if _stopped_short(a) or _stopped_short(b):
        if on_both:
            return Difference(DifferenceKind.BEHAVIOUR, *key, a, b, on_both)
        one_sided = _stopped_short(a) != _stopped_short(b) or a.verdict is not b.verdict
        return Difference(DifferenceKind.SUPPORT, *key, a, b) if one_sided else None
    if contrasts or _ending(a) != _ending(b):
        return Difference(DifferenceKind.BEHAVIOUR, *key, a, b, contrasts)
    return None


def _was_skipped(result: Result) -> bool:
    return result.verdict is Verdict.SKIPPED and not result.only_observes


def _stopped_short(result: Result) -> bool:
    """At a missing feature. A refuted case has a reason only where that happened."""
    refuted = result.verdict is Verdict.REFUTED
    return result.verdict is Verdict.UNSUPPORTED or (refuted and bool(result.reason))


def _ending(result: Result) -> object:
    if result.verdict is Verdict.ERROR:
        return fingerprint(result)
    return None if result.observations else result.verdict


def _contrasts(a: Result, b: Result, gaps: Mapping[str, Gap]) -> Iterator[Contrast]:
    left, right = by_label(a.observations), by_label(b.observations)
    for ours, theirs, result in ((left, right, a), (right, left, b)):
        is_whole = result.only_observes or not result.reason
        if is_whole and not any(each.is_stray for each in result.observations):
            # This side ran to its end, so it passed each line at which the other one raised.
            for label, observation in theirs.items():
                if observation.is_stray and label not in ours:
                    ours[label] = Observation(label, NO_EXCEPTION, NO_EXCEPTION, matches=True)
    for label in left | right:
        if gap := gaps.get(label):
            if gap.differing and not gap.is_noise:
                yield Contrast(label, left[label], right[label], gap)
        elif not (label in left and label in right and _alike(left[label], right[label])):
            yield Contrast(label, left.get(label), right.get(label))


def _alike(a: Observation, b: Observation) -> bool:
    if len(a.tensors) == len(b.tensors) and a.tensors != b.tensors:
        return False
    if a == b and a.matches and a.is_checked:
        return True
    tolerance = tolerance_for(a.tensors + b.tensors)
    if a.matches and b.matches and a.bound and b.bound:
        # Further apart than their errors explain, each is the derivative of another function.
        tolerance = tolerance._replace(relative=2 * tolerance.relative, absolute=a.bound + b.bound)
    both_documented = all(agrees(each.observed, a.documented, tolerance) for each in (a, b))
    return (
        both_documented
        or agrees(a.observed, b.observed, tolerance)
        or agrees(b.observed, a.observed, tolerance)
    )


@dataclass(frozen=True)
class Release:
    """What changed in one version of a target since the versions before it."""

    run: Run
    previous: Run
    changed: tuple[Difference, ...]
    added: tuple[Result, ...]
    removed: tuple[Result, ...]
    in_operators: tuple[Difference, ...]
    """Kept apart from all of the above, which they would drown."""
    not_compared: int


def timeline(runs: Sequence[Run]) -> list[Release]:
    families: dict[str, dict[str, Run]] = {}
    for run in sorted(runs, key=release_of):
        families.setdefault(run.target.family, {}).setdefault(run.target.version, run)
    return [release for each in families.values() for release in _releases(list(each.values()))]


def release_of(run: Run) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", run.target.version.partition("+")[0])]


def _releases(runs: list[Run]) -> Iterator[Release]:
    for previous, run in pairwise(runs):
        comparison = compare(previous, run)
        found = [each for each in comparison.differences if each.counts]
        others = [each for each in found if not each.role.subject]
        support = [each.b for each in others if each.kind is DifferenceKind.SUPPORT and each.b]
        yield Release(
            run,
            previous,
            changed=tuple(each for each in others if each.kind is DifferenceKind.BEHAVIOUR),
            added=tuple(result for result in support if not _stopped_short(result)),
            removed=tuple(result for result in support if _stopped_short(result)),
            in_operators=tuple(each for each in found if each.role.subject),
            not_compared=len(comparison.differences) - len(found),
        )
