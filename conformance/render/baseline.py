"""Show how a run departs from its baseline."""

from collections.abc import Sequence

from rich.console import Console

from conformance.baseline import Change, Expectations
from conformance.render.terminal import one_line
from conformance.render.verdicts import print_indented
from conformance.results import Result, Verdict

_MOST_NAMED = 20
_HELD = (Change.NEW_FAILURE, Change.NOT_CHECKED)
_NOTICES = (Change.NEW_CASE, Change.NOT_COVERED)


def print_changes(
    console: Console, expected: Expectations, results: Sequence[Result], title: str, verbose: bool
) -> None:
    changes: dict[Change | None, list[Result]] = {}
    for result in results:
        changes.setdefault(expected.change(result), []).append(result)
    for change in (each for each in Change if each in changes):
        found, is_notice = changes[change], change in _NOTICES
        heading = f"{'notice: ' * is_notice}{change} on {title}: {len(found)}"
        console.print(one_line(heading), style="bold")
        named = [each for each in found if not (is_notice and each.verdict is Verdict.HOLDS)]
        most = len(named) if verbose else _MOST_NAMED
        for result in named[:most]:
            print_indented(console, describe(expected, result))
        if named[most:]:
            print_indented(console, f"and {len(named) - most} more, which -v lists")


def print_vanished(console: Console, names: Sequence[str]) -> None:
    if names:
        console.print(f"notice: in the baseline, and in no spec: {len(names)}", style="bold")
        print_indented(console, ", ".join(names[:_MOST_NAMED]))


def describe(expected: Expectations, result: Result) -> str:
    entry = expected.entries.get(result.name)
    now = f"{result.name}: {result.verdict}" + (f" ({result.reason})" if result.reason else "")
    if entry is None:
        return now + ("; it held in the baseline" if expected.change(result) in _HELD else "")
    before = "; ".join([f"{now}; the baseline has {entry.verdict}", *entry.observed])
    return before + (f" ({entry.reason})" if entry.reason else "")
