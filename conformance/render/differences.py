"""Show how two runs differ: on the terminal, as JSON and in a job summary."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from rich.console import Console

from conformance.render.gaps import gap_data, gap_rows, kind_text, worst_values
from conformance.render.terminal import one_line
from conformance.render.verdicts import compared, print_indented, print_rows
from conformance.results import UNSTATED, ClaimInfo, Observation, Result, Run, case_name, topic_of
from conformance.results.differences import Comparison, Contrast, Difference, DifferenceKind
from conformance.results.operator_changes import (
    Change,
    ChangedOperator,
    changed_operators,
    names_by_change,
)
from conformance.results.packed import without_pieces
from conformance.results.reproducing import repro_options
from conformance.results.storage import stored_keys
from conformance.results.values import shortened, show, show_apart

JSON_KEYS = {
    DifferenceKind.BEHAVIOUR: "differences",
    DifferenceKind.SUPPORT: "unsupported",
    DifferenceKind.CLAIM_CHANGED: "changed_claims",
    DifferenceKind.NOT_COMPARED: "not_compared",
}
_MOST_NAMED = 12
_MOST_ROWS = 20
_MOST_OPERATORS = 60


def print_sides(console: Console, titles: Sequence[str]) -> None:
    console.print(one_line(f"A is {titles[0]}, B is {titles[1]}"), "", sep="\n")


def print_comparison(
    console: Console,
    comparison: Comparison,
    claims: Mapping[str, ClaimInfo],
    verbose: bool,
) -> None:
    _print_operators(
        console, changed_operators(comparison.differences), claims, comparison.runs[1], verbose
    )
    others = [d for d in comparison.differences if not (d.role.subject and d.counts)]
    behaviour = sorted((d for d in others if d.kind is DifferenceKind.BEHAVIOUR), key=_topic)
    for topic, differences in groupby(behaviour, key=_topic):
        console.print(one_line(f"{topic}: {DifferenceKind.BEHAVIOUR}"), style="bold")
        for claim, cases in groupby(differences, key=lambda each: each.claim):
            _print_claim(
                console,
                claim,
                list(cases),
                claims.get(claim, ClaimInfo()),
                comparison.runs,
                verbose,
            )
    for kind in (DifferenceKind.SUPPORT, DifferenceKind.CLAIM_CHANGED, DifferenceKind.NOT_COMPARED):
        if listed := [each for each in others if each.kind is kind]:
            console.print(f"{kind}: {len(listed)}", style="bold")
            for line in _listing(listed, verbose):
                print_indented(console, line)
            console.print()
    _print_undecided(console, comparison, verbose)
    _print_noise(console, comparison, verbose)
    console.print(summary(comparison))


def _print_noise(console: Console, comparison: Comparison, verbose: bool) -> None:
    if not comparison.noise:
        return
    count = sum(map(len, comparison.noise.values()))
    console.print(f"taken for rounding noise around zero: {count:,}", style="bold")
    for key, gaps in comparison.noise.items():
        if verbose:
            print_indented(console, case_name(*key))
            print_rows(console, [row for each in gaps.items() for row in gap_rows(*each)])
        else:
            more = f" and {len(gaps) - 1:,} more" * (len(gaps) > 1)
            print_indented(console, f"{case_name(*key)}: {next(iter(gaps))}{more}")
    print_indented(
        console, "" if verbose else "-v shows their values, and --tolerance 0 counts them."
    )
    console.print()


def _print_undecided(console: Console, comparison: Comparison, verbose: bool) -> None:
    errors = [(a, b) for a, b in comparison.undecided if a.died]
    others = [
        Difference(DifferenceKind.NOT_COMPARED, *a.key, a, b)
        for a, b in comparison.undecided
        if not a.died
    ]
    if errors:
        console.print(
            f"ended early on both sides, and so not compared: {len(errors)}", style="bold"
        )
    for a, b in errors:
        if verbose or not (a.known or b.known):
            print_indented(console, f"{a.name}: {a.ending}{' (known)' * (a.known or b.known)}")
    if others:
        console.print(f"unsupported or skipped on both sides: {len(others)}", style="bold")
    for line in _listing(others, verbose):
        print_indented(console, line)
    if errors or others:
        console.print()


def _print_operators(
    console: Console,
    operators: Sequence[ChangedOperator],
    claims: Mapping[str, ClaimInfo],
    newer: Run,
    verbose: bool,
) -> None:
    """One case for each kind of change in an operator, or with `verbose` every case."""
    order = {id: place for place, id in enumerate(claims)}  # The plainest laws come first.

    def interest(each: Difference) -> tuple[bool, int]:
        return _verdict(each.a) == _verdict(each.b), order.get(each.claim, 0)

    telling = [each for each in operators if each.worst is not Change.NEWLY_SUPPORTED]
    for operator in operators if verbose else telling[:_MOST_OPERATORS]:
        console.print(one_line(f"{operator.name}: {', '.join(operator.changes)}"), style="bold")
        for change, cases in operator.changes.items():
            for each in cases if verbose else [min(cases, key=interest)]:
                name = one_line(case_name(each.claim, each.case))
                console.print(f"{change}  {name}", soft_wrap=True)
                rows = list(operator_rows(each, claims.get(each.claim, ClaimInfo())))
                rows = rows if verbose else [*rows[:1], *_other_points(each, cases)]
                command = _reproduce(each, newer)
                print_rows(console, [*rows, ("reproduce", command)])
        console.print()
    for change, names in names_by_change(operators).items():
        console.print(f"operators, {change}: {len(names)}", style="bold")
        print_indented(console, ", ".join(names))
    if operators:
        console.print("" if verbose else "-v shows every case of every operator.\n")


def operator_rows(difference: Difference, claim: ClaimInfo) -> Iterator[tuple[str, str]]:
    """A wrong value comes first, also where the other side never got as far."""
    a, b = difference.a, difference.b
    if a and b and not a.observations:
        yield from ((each.label, f"B: {compared(each, claim)}") for each in b.mismatches)
    by_verdict = sorted(difference.contrasts, key=lambda c: all(o.matches for o in (c.a, c.b) if o))
    yield from contrast_rows(replace(difference, contrasts=tuple(by_verdict)), claim)


def _other_points(shown: Difference, cases: Sequence[Difference]) -> Iterator[tuple[str, str]]:
    points = sorted({each.role.variant for each in cases if each.case != shown.case})
    if points:
        more = f" and {len(points) - _MOST_NAMED} more" * (len(points) > _MOST_NAMED)
        yield "also at", one_line(", ".join(points[:_MOST_NAMED]) + more)


def summary(comparison: Comparison) -> str:
    counts = [f"{kind}: {len(comparison.of_kind(kind))}" for kind in DifferenceKind]
    shown = [count for n, count in enumerate(counts) if n < 2 or not count.endswith(" 0")]
    return "; ".join(
        [
            *shown,
            f"alike: {len(comparison.alike)}",
            f"decided on neither side: {len(comparison.undecided)}",
        ]
    )


def _topic(difference: Difference) -> str:
    return topic_of(difference.claim)


def _print_claim(
    console: Console,
    id: str,
    cases: list[Difference],
    claim: ClaimInfo,
    runs: Sequence[Run],
    verbose: bool,
) -> None:
    for difference in cases:
        verdicts = f"A {_verdict(difference.a)}, B {_verdict(difference.b)}"
        if all(each and each.only_observes for each in (difference.a, difference.b)):
            verdicts = f"observed values that differ: {len(difference.contrasts):,}"
        console.print(f"{one_line(case_name(id, difference.case))}  {verdicts}", soft_wrap=True)
        if difference is cases[0]:
            print_indented(console, claim.statement)
        rows = list(contrast_rows(difference, claim))
        hidden = [] if verbose else [n for n, row in enumerate(rows) if row[0]][_MOST_ROWS:]
        print_rows(console, rows[: hidden[0]] if hidden else rows)
        if hidden:
            print_indented(console, f"and {len(hidden):,} more, which -v shows")
    for command in dict.fromkeys(_reproduce(cases[0], run) for run in runs):
        print_rows(console, [("reproduce", command)])
    console.print()


def _reproduce(difference: Difference, run: Run) -> str:
    result = next(filter(None, (difference.b, difference.a)))
    return one_line(result.reproduce + repro_options(run, result.claim))


def contrast_rows(difference: Difference, claim: ClaimInfo) -> Iterator[tuple[str, str]]:
    for side, result in (("A", difference.a), ("B", difference.b)):
        if result and result.reason and not result.only_observes:
            yield f"{side} ended", one_line(result.reason)
        if result and result.resembles:
            yield f"{side} resembles", one_line(result.resembles)
        if result and result.inputs:
            yield f"{side} inputs", one_line(str(result.inputs))
    for contrast in telling_contrasts(difference):
        is_checked = any(each and each.is_checked for each in (contrast.a, contrast.b))
        if contrast.gap:
            yield from gap_rows(contrast.label, contrast.gap)
        elif is_checked or difference.role.subject:
            a, b, documented = contrast_values(contrast)
            expected = f"   {claim.expected} {documented}" * is_checked
            if all(each and each.matches and each.bound for each in (contrast.a, contrast.b)):
                expected = "   each is right for its own function"
            yield contrast.label, f"A {a}   B {b}{expected}"
        else:
            yield contrast.label, f"A {kind_text(contrast.a)}   B {kind_text(contrast.b)}"


def telling_contrasts(difference: Difference) -> list[Contrast]:
    """Without the observations that are right on one side and were not reached on the other."""
    return [
        each
        for each in difference.contrasts
        if (each.a and each.b)
        or any(seen and not (seen.matches and seen.is_checked) for seen in (each.a, each.b))
    ]


def contrast_values(contrast: Contrast) -> tuple[str, str, str]:
    """A's, B's and the documented value."""
    if gap := contrast.gap:
        place = f" at {list(gap.index)}" * bool(gap.index)
        a, b = (value + place for value in worst_values(gap))
        return a, b, show(UNSTATED)
    either = min(filter(None, (contrast.a, contrast.b)), key=lambda seen: not seen.is_checked)
    sides = (contrast.a or either, contrast.b or either)
    *texts, documented = show_apart(*(seen.observed for seen in sides), either.documented)
    if contrast.a and contrast.b and texts[0] == texts[1]:
        texts = [f"{t} as {', '.join(s.tensors)}" for t, s in zip(texts, sides, strict=True)]
    a, b = (t if s else "not reached" for t, s in zip(texts, (contrast.a, contrast.b), strict=True))
    return one_line(shortened(a)), one_line(shortened(b)), one_line(shortened(documented))


def _verdict(result: Result | None) -> str:
    return result.verdict if result else "not run"


def _listing(differences: list[Difference], verbose: bool) -> list[str]:
    if verbose or len(differences) <= _MOST_NAMED:
        return [
            f"{case_name(each.claim, each.case)}: A {_verdict(each.a)}, B {_verdict(each.b)}"
            for each in differences
        ]
    groups: dict[str, Counter[str]] = {}
    for each in differences:
        groups.setdefault(f"A {_verdict(each.a)}, B {_verdict(each.b)}", Counter())[
            _topic(each)
        ] += 1
    return [
        f"{verdicts}: " + ", ".join(f"{topic} {count}" for topic, count in topics.items())
        for verdicts, topics in groups.items()
    ] + ["-v names each case."]


def difference_data(
    difference: Difference, titles: Sequence[str], change: Change | None = None
) -> dict[str, Any]:
    return {
        "claim": difference.claim,
        "case": difference.case,
        **({"operator": difference.role.subject, "change": change} if change else {}),
        "targets": list(titles),
        "verdicts": [result and result.verdict for result in (difference.a, difference.b)],
        "observations": [
            {"label": each.label, "a": _data(each.a), "b": _data(each.b)}
            | (gap_data(each.gap) if each.gap else {})
            for each in difference.contrasts
        ],
    }


def _data(observation: Observation | None) -> dict[str, Any] | None:
    if observation is None:
        return None
    return stored_keys(observation) | {"observed": without_pieces(observation.observed)}


def noise_data(comparison: Comparison, titles: Sequence[str]) -> list[dict[str, Any]]:
    return [
        {"claim": claim, "case": case, "targets": list(titles), "label": label, **gap_data(gap)}
        for (claim, case), gaps in comparison.noise.items()
        for label, gap in gaps.items()
    ]
