"""Show how a run departs from its baseline."""

from collections.abc import Sequence

from rich.console import Console

from conformance.baseline import Change, Deviation
from conformance.render.terminal import one_line
from conformance.render.verdicts import print_indented
from conformance.results import Verdict

_MOST_NAMED = 20
_HELD = (Change.NEW_FAILURE, Change.NOT_CHECKED)


def print_deviations(
    console: Console, deviations: Sequence[Deviation], title: str, verbose: bool
) -> None:
    for change in Change:
        found = [each for each in deviations if each.change is change]
        if not found:
            continue
        notice = "" if found[0].fails else "notice: "
        console.print(one_line(f"{notice}{change} on {title}: {len(found)}"), style="bold")
        named = [each for each in found if each.fails or each.result.verdict is not Verdict.HOLDS]
        most = len(named) if verbose else _MOST_NAMED
        for deviation in named[:most]:
            print_indented(console, describe(deviation))
        if named[most:]:
            print_indented(console, f"and {len(named) - most} more, which -v lists")


def print_vanished(console: Console, names: Sequence[str]) -> None:
    if names:
        console.print(f"notice: in the baseline, and in no spec: {len(names)}", style="bold")
        print_indented(console, ", ".join(names[:_MOST_NAMED]))


def describe(deviation: Deviation) -> str:
    result, entry = deviation.result, deviation.entry
    now = f"{result.name}: {result.verdict}" + (f" ({result.reason})" if result.reason else "")
    if entry is None:
        return now + ("; it held in the baseline" if deviation.change in _HELD else "")
    before = "; ".join([f"{now}; the baseline has {entry.verdict}", *entry.observed])
    return before + (f" ({entry.reason})" if entry.reason else "")
