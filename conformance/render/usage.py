"""Show what became of each thing that a script uses, beside the user's own lines."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from functools import partial
from itertools import islice
from typing import NamedTuple

from rich.console import Console

from conformance.passing import Excuse, Item
from conformance.render.differences import contrast_rows, operator_rows
from conformance.render.terminal import one_line, printable
from conformance.render.verdicts import compared, print_paragraph, print_rows
from conformance.results import ClaimInfo, Result, Results, Role, Run, case_name
from conformance.results.differences import Comparison, Difference, DifferenceKind
from conformance.results.operator_changes import changes_of
from conformance.results.usage import Usage, Use, UseKind

_MOST_PLACES = 6
_MOST_EXAMPLES = 2
_MOST_ROWS = 2
_MOST_CAUSES = 3

Rows = list[tuple[str, str]]


class Fate(StrEnum):
    """The headings, in their order."""

    CHANGED = "changed"
    FAILING = "failing"
    NOT_COMPARED = "not wholly compared"
    KNOWN = "with failures that are on record"
    NOT_COVERED = "used, and not covered by any claim"
    LEFT_OUT = "used, and left out of this run"
    UNDECIDED = "used, and not decided"
    UNCHANGED = "unchanged"
    HOLDS = "no failure"


class _Entry(NamedTuple):
    use: Use
    fate: Fate
    note: str = ""
    rows: Sequence[tuple[str, str]] = ()
    rank: tuple[int, ...] = ()


def print_used_in_diff(
    console: Console,
    usage: Usage,
    comparison: Comparison,
    items: Iterable[Item],
    claims: Mapping[str, ClaimInfo],
    verbose: bool,
) -> None:
    standing = {item.name: item for item in items}
    results = {each.key: each for run in comparison.runs for each in run.results}
    differing = {(each.claim, each.case): each for each in comparison.differences if each.counts}
    changes = changes_of(comparison.differences)
    order = {id: place for place, id in enumerate(claims)}

    def plainness(use: Use, each: Difference) -> tuple[int, ...]:
        """A written claim says most. Claims and laws both stand in the order of their reach."""
        is_support = each.kind is DifferenceKind.SUPPORT
        place = use.claims.index(each.claim) if each.claim in use.claims else len(use.claims)
        return is_support, place, order.get(each.claim, 0), each.role.is_generated

    def example(each: Difference) -> Rows:
        info = claims.get(each.claim, ClaimInfo())
        values = (operator_rows if each.role.subject else contrast_rows)(each, info)
        return _example(case_name(each.claim, each.case), each.role, info, values)

    def entry(use: Use, own: list[Result]) -> _Entry:
        found = [differing[each.key] for each in own if each.key in differing]
        if not found:
            failing = [each for each in own if not standing[each.name].passes]
            if failing:
                return _Entry(use, Fate.NOT_COMPARED, _share(failing, own))
            return _quiet(use, [standing[each.name] for each in own], Fate.UNCHANGED)
        found.sort(key=partial(plainness, use))
        kinds = sorted({changes[r.key] for r in own if r.key in changes}, key=lambda c: c.rank)
        note = ": ".join(filter(None, [_share(found, own), ", ".join(kinds)]))
        firsts = {each.claim: each for each in reversed(found)}
        shown = [each for each in found if firsts[each.claim] is each][:_MOST_EXAMPLES]
        rows = [row for each in shown for row in example(each)]
        rank = (use.kind is UseKind.FEATURE, found[0].kind is DifferenceKind.SUPPORT, -len(found))
        return _Entry(use, Fate.CHANGED, note, rows, rank)

    _print(console, usage, _entries(usage, results.values(), entry), "", verbose)


def print_used_in_run(
    console: Console, results: Results, run: Run, title: str, items: Iterable[Item], verbose: bool
) -> None:
    standing = {item.name: item for item in items}
    on_record = (Excuse.KNOWN_FAULT, Excuse.FAILS_IN_BASELINE)

    def entry(use: Use, own: list[Result]) -> _Entry:
        if failing := [each for each in own if not standing[each.name].passes]:
            shown, info = failing[0], results.claim(failing[0].claim)
            values = [(each.label, compared(each, info)) for each in shown.mismatches]
            values = values or [(shown.verdict, shown.reason)]
            rows = _example(shown.name, shown.role, info, values)
            return _Entry(use, Fate.FAILING, _share(failing, own), rows)
        if known := [each for each in own if standing[each.name].standing in on_record]:
            causes = list(dict.fromkeys(each.cause for each in known if each.known))
            rows = [("known fault", each) for each in causes[: None if verbose else _MOST_CAUSES]]
            rows += [("", f"and {len(causes) - len(rows)} more")] * (len(causes) > len(rows))
            return _Entry(use, Fate.KNOWN, _share(known, own), rows)
        return _quiet(use, [standing[each.name] for each in own], Fate.HOLDS)

    if run.usage:
        _print(console, run.usage, _entries(run.usage, run.results, entry), f" on {title}", verbose)


def _entries(
    usage: Usage, results: Iterable[Result], entry: Callable[[Use, list[Result]], _Entry]
) -> list[_Entry]:
    cases: dict[tuple[str, str], list[Result]] = {(use.kind, use.name): [] for use in usage.uses}
    for result in results:
        for use in result.role.uses(*result.key, usage):
            cases[use.kind, use.name].append(result)
    return [entry(use, cases[use.kind, use.name]) for use in usage.uses]


def _quiet(use: Use, items: Sequence[Item], if_decided: Fate) -> _Entry:
    if not use.is_covered:
        advice = "give it to conformance.check" * (use.kind is UseKind.CUSTOM)
        return _Entry(use, Fate.NOT_COVERED, advice)
    if not items:
        return _Entry(use, Fate.LEFT_OUT)
    return _Entry(use, if_decided if any(each.is_decided for each in items) else Fate.UNDECIDED)


def _share(some: Sequence[object], cases: Sequence[object]) -> str:
    return f"{len(some):,} of {len(cases):,} case{'s' * (len(cases) > 1)}"


def _example(name: str, role: Role, info: ClaimInfo, values: Iterable[tuple[str, str]]) -> Rows:
    statement = [] if role.subject else [("", info.statement)]
    return [("such as", name), *statement, *islice(values, _MOST_ROWS)]


def _print(
    console: Console, usage: Usage, entries: Sequence[_Entry], where: str, verbose: bool
) -> None:
    features = sum(use.kind is UseKind.FEATURE for use in usage.uses)
    operators = len(usage.uses) - features
    print_paragraph(
        console,
        f"{usage.script} differentiates {operators} operator{'s' * (operators != 1)} and uses "
        f"{features} feature{'s' * (features != 1)} of autograd. {' '.join(usage.endings)}",
    )
    console.print()
    for fate in Fate:
        own = sorted((each for each in entries if each.fate is fate), key=_order)
        if not own:
            continue
        console.print(one_line(f"{fate}{where}: {len(own)}"), style="bold", soft_wrap=True)
        width = max(len(each.use.name) for each in own)
        for each in own:
            name = each.use.name.ljust(0 if each.rows else width)
            line = f"{name}  {_places(each.use, verbose)}" + f"  ({each.note})" * bool(each.note)
            console.print(printable(line.replace("\n", " ")), soft_wrap=True)
            print_rows(console, each.rows)
        console.print()


def _order(entry: _Entry) -> tuple[object, ...]:
    return entry.rank, entry.use.kind is UseKind.FEATURE, entry.use.name.lower()


def _places(use: Use, verbose: bool) -> str:
    shown = use.places if verbose else use.places[:_MOST_PLACES]
    more = len(use.places) - len(shown)
    return (", ".join(shown) or "in a library's thread") + f" and {more} more" * bool(more)
