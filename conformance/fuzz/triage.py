"""Decides what a differing or unsupported program shows: known faults, a new finding, or a lack."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from conformance.fuzz.forms import ESSENTIAL, MODES, Feature
from conformance.fuzz.known import KnownDifference
from conformance.fuzz.outcomes import Ending, Trial
from conformance.fuzz.program import Experiment, Program, features
from conformance.fuzz.reducer import Task, reduce


@dataclass(frozen=True)
class Explanation:
    claims: frozenset[str] = frozenset()
    """Of the known differences in the program."""
    finding: Trial | None = None
    """The reduced difference that is left when those are out of the way."""


def explain(
    trial: Trial, known: Sequence[KnownDifference], pytorch_side: int | None
) -> Task[Explanation]:
    """Reduce; while that ends at a known difference, run the whole program again round it.

    Reduction keeps one difference and drops the others, so ending at a known one proves nothing
    about the rest of the program.
    """
    original, claims = trial, frozenset[str]()
    while trial.differences:
        reduced = yield from reduce(trial, _differs_like(trial))
        match = None if pytorch_side is None else (yield from _match(reduced, known, pytorch_side))
        if match is None:
            # A finding shows what the targets do with one and the same source.
            shown = (yield Experiment(reduced.program)) if trial.detours else reduced
            return Explanation(claims, shown if shown.differences else original)
        claims |= {match.claim}
        known = [entry for entry in known if entry.detours != match.detours]
        trial = yield Experiment(trial.program, trial.detours + match.detours)
    return Explanation(claims)


def _differs_like(original: Trial) -> Callable[[Trial], bool]:
    """A crash stays a crash, and a wrong value turns into neither a wrong shape nor an exception.

    A target that gives every scalar the shape (1,), or lets anything run backward, would otherwise
    have that as its only finding.
    """
    character, may_raise = _character(original), original.has(Ending.RAISED)
    return lambda trial: (
        bool(trial.differences)
        and _character(trial) == character
        and (may_raise or not trial.has(Ending.RAISED))
    )


def _character(trial: Trial) -> tuple[list[Ending], bool]:
    lost = [outcome.ending for outcome in trial.outcomes if outcome.lost]
    return lost, all(difference.only_in_shape for difference in trial.differences)


def _match(
    reduced: Trial, known: Sequence[KnownDifference], pytorch_side: int
) -> Task[KnownDifference | None]:
    for entry in known:
        if entry.is_shown_by(reduced, pytorch_side):
            return entry
    for entry in known:
        if (yield from _reduces_further_to(entry, reduced, pytorch_side)):
            return entry
    return None


def _reduces_further_to(entry: KnownDifference, reduced: Trial, pytorch_side: int) -> Task[bool]:
    """One fault has many smallest programs, and no small edit leads from one to another.

    The step to the recorded program is taken only on proof of a common cause: once that fault is
    mended on PyTorch's side alone, the targets agree.
    """
    if not entry.mends_pytorch or features(reduced.program).isdisjoint(
        detour.form for detour in entry.detours
    ):
        return False
    mended = yield Experiment(reduced.program, reduced.detours + entry.detours)
    if mended.differences or mended.has(Ending.UNSUPPORTED):
        return False
    return entry.is_shown_by((yield Experiment(entry.program)), pytorch_side)


def smallest_unsupported(trial: Trial) -> Task[Trial]:
    """The statement that raises is not always the one to blame: a backward pass seldom is."""
    return reduce(trial, lambda attempt: attempt.has(Ending.UNSUPPORTED))


def blamed(program: Program) -> Feature | None:
    """The most exotic feature of a reduced program, unless every program needs all that it has."""
    present = features(program)
    modes = [mode for mode in MODES if mode in present]
    forms = sorted({s.form for s in program} - {*ESSENTIAL}, key=lambda form: form.rank)
    ranked: list[Feature] = [*forms, *modes]
    return ranked[-1] if ranked else None
