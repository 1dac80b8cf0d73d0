"""The known faults that a run shows, counted by cause and with the worst first."""

from itertools import groupby
from operator import attrgetter

from rich.console import Console
from rich.text import Text

from conformance.catalog.faults import Effect, KnownFault, KnownFaults
from conformance.render.matrix import counted
from conformance.render.terminal import one_line
from conformance.render.verdicts import print_line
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
    counts = ", ".join(
        _count(effect, list(own)) for effect, own in groupby(causes, attrgetter("effect"))
    )
    print_line(console, f"known faults of {title}, by cause: {counts}")
    listed = causes[: None if verbose else _MOST_CAUSES]
    for fault in listed:
        claim = "" if fault.cause == fault.claim else f" ({fault.claim})"
        line = Text(one_line(fault.cause + claim))
        if console.is_terminal and not verbose:
            line.truncate(console.width - 2, overflow="ellipsis")
        console.print(Text("  ") + line, soft_wrap=True)
    if more := len(causes) - len(listed):
        console.print(f"  and {more} lesser ones, which -v explains")


def _count(effect: Effect, faults: list[KnownFault]) -> str:
    """A NaN at one special input must not pass for a wrong gradient in everyday use."""
    minor = sum(each.harm <= _MINOR_HARM for each in faults)
    is_mixed = effect is Effect.WRONG_GRADIENT and 0 < minor < len(faults)
    return counted(len(faults), EFFECTS[effect]) + f" ({minor} of them minor)" * is_mixed
