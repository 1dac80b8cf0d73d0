"""Decides what a differing or unsupported program shows: known faults, a new finding, or a lack."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from conformance.fuzz.known import KnownDifference
from conformance.fuzz.language.forms import ESSENTIAL, MODES, Feature
from conformance.fuzz.language.program import Detour, Experiment, Program, features
from conformance.fuzz.reduction.reducer import Task, reduce
from conformance.fuzz.trials import Ending, Trial


@dataclass(frozen=True)
class Explanation:
    claims: frozenset[str] = frozenset()
    """The claims of the known faults that the program shows."""
    finding: Trial | None = None
    """The reduced disagreement that is left when those are out of the way."""


def explain(
    trial: Trial, known: Sequence[KnownDifference], pytorch_side: int | None
) -> Task[Explanation]:
    """Reduce a program. If that ends at a known fault, mend it and run the whole program again.

    Reduction keeps one disagreement and drops the others, so ending at a known fault proves nothing
    about the rest of the program.
    """
    original, claims = trial, frozenset[str]()
    inexact: list[Detour] = []
    while trial.disagreements:
        reduced = yield from reduce(trial, _differs_like(trial))
        match = None if pytorch_side is None else (yield from _match(reduced, known, pytorch_side))
        if match is not None:
            claims |= {match.claim}
            known = [entry for entry in known if entry.detours != match.detours]
            inexact += match.detours if match.both_sides else ()
            trial = yield Experiment(trial.program, trial.detours + match.detours)
            continue
        # A finding shows what the targets do with one and the same source.
        shown = (yield Experiment(reduced.program)) if trial.detours else reduced
        if not inexact or any(each in shown.disagreements for each in reduced.disagreements):
            return Explanation(claims, shown if shown.disagreements else original)
        # A detour itself made this disagreement, so the other target must take it too.
        detours = tuple(d._replace(both_sides=True) if d in inexact else d for d in trial.detours)
        inexact = []
        trial = yield Experiment(trial.program, detours)
    return Explanation(claims)


def _differs_like(original: Trial) -> Callable[[Trial], bool]:
    """A crash stays a crash, and a wrong value turns into neither a wrong shape nor an exception.

    A target that gives every scalar the shape (1,), or lets anything run backward, would otherwise
    have that as its only finding.
    """
    character, may_raise = _character(original), original.has(Ending.RAISED)
    return lambda trial: (
        bool(trial.disagreements)
        and _character(trial) == character
        and (may_raise or not trial.has(Ending.RAISED))
    )


def _character(trial: Trial) -> tuple[list[Ending], bool]:
    lost = [execution.ending for execution in trial.executions if execution.lost]
    return lost, all(disagreement.only_in_shape for disagreement in trial.disagreements)


def _match(
    reduced: Trial, known: Sequence[KnownDifference], pytorch_side: int
) -> Task[KnownDifference | None]:
    for entry in known:
        if entry.is_shown_by(reduced, pytorch_side):
            return entry
    for entry in known:
        if (yield from _is_caused_by(entry, reduced, pytorch_side)):
            return entry
    return None


def _is_caused_by(entry: KnownDifference, reduced: Trial, pytorch_side: int) -> Task[bool]:
    """One fault has many smallest programs, so their text cannot tell whether it is the cause.

    It is the cause if this PyTorch has the fault, and the targets agree once the fault is mended
    on PyTorch's side alone. The other target runs the program unchanged, so none of its own
    faults can pass for a known one.
    """
    if not entry.could_cause(reduced, pytorch_side):
        return False
    mended = yield Experiment(reduced.program, reduced.detours + entry.detours)
    # Behind a crash there may be a second fault, which is reduced in its turn.
    survives = reduced.has(Ending.CRASHED) and not any(each.lost for each in mended.executions)
    if (mended.disagreements and not survives) or mended.has(Ending.UNSUPPORTED):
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
