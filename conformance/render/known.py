"""The known faults that a run shows, counted by cause and with the worst first."""

from itertools import groupby
from operator import attrgetter

from rich.console import Console

from conformance.catalog.faults import Effect, KnownFault, KnownFaults
from conformance.render.matrix import counted
from conformance.render.verdicts import print_indented, print_paragraph
from conformance.results import Run

_MOST_CAUSES = 5
_MINOR_HARM = 2
EFFECTS = {
    Effect.WRONG_GRADIENT: "wrong gradient",
    Effect.OTHER: "other bug",
    Effect.NON_MINIMAL_SUBGRADIENT: "non-minimal subgradient",
    Effect.INTENDED: "intended deviation",
}


def print_known(console: Console, run: Run, title: str, faults: KnownFaults, verbose: bool) -> None:
    causes = [each.worst for each in faults.shown_by(r for r in run.results if r.known)]
    if not causes:
        return
    kinds = (_count(effect, list(own)) for effect, own in groupby(causes, attrgetter("effect")))
    known = counted(len(causes), "known fault")
    print_paragraph(console, f"These cases show {known} of {title}: {', '.join(kinds)}.")
    if verbose or len(causes) <= _MOST_CAUSES:
        for fault in causes:
            claim = "" if fault.cause == fault.claim else f" ({fault.claim})"
            print_indented(console, fault.cause + claim)


def _count(effect: Effect, faults: list[KnownFault]) -> str:
    """A NaN at one special input must not pass for a wrong gradient in everyday use."""
    minor = sum(each.harm <= _MINOR_HARM for each in faults)
    is_mixed = effect is Effect.WRONG_GRADIENT and 0 < minor < len(faults)
    return counted(len(faults), EFFECTS[effect]) + f" ({minor} of them minor)" * is_mixed
