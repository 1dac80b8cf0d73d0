"""What a Markdown or reStructuredText report says.

Such reports get committed, so no message or output of a target may enter them.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from conformance.render.behaviours import behaviour_tables
from conformance.render.compiled import survival_table
from conformance.render.matrix import (
    FAILURES,
    MEANINGS,
    SCORES,
    STANDINGS,
    TOTAL,
    ClaimRow,
    Matrix,
    Tally,
    arrange,
    counted,
    standing_of,
)
from conformance.render.plan import plan_outline
from conformance.render.report.behaviours import behaviours_outline
from conformance.render.report.compiled import compiled_section
from conformance.render.report.history import (
    ChangedClaim,
    ChangedValue,
    ReleaseNotes,
    ending,
    release_notes,
)
from conformance.render.report.operators import changes_outline, operators_outline
from conformance.render.report.outline import (
    Block,
    Bullets,
    Code,
    Heading,
    Item,
    Line,
    Paragraph,
    Table,
)
from conformance.render.together import together_section
from conformance.render.verdicts import caveats
from conformance.results import Result, Results, Run
from conformance.results.values import shortened, show_apart

_MOST_TARGETS_IN_FULL = 3
_MOST_VALUES = 3


def report_outline(results: Results) -> Iterator[Block]:
    matrix = arrange(results)
    compact = len(results.runs) > _MOST_TARGETS_IN_FULL
    yield Heading(1, "Autograd conformance")
    yield Paragraph((f"{matrix.size}. Every figure counts cases.",))
    yield from (Paragraph((line,)) for line in caveats(results))
    yield from plan_outline(results)
    yield Heading(2, "Scores")
    yield from totals_outline(matrix, results.runs)
    yield from basis_outline(matrix)
    yield from topics_outline(matrix, compact)
    yield from behaviours_outline(behaviour_tables(results))
    yield from compiled_section(survival_table(results))
    yield from together_section(results)
    yield from _failures(matrix, results.runs, compact)
    yield from operators_outline(matrix)
    if releases := release_notes(results):
        yield from _timeline(releases)


def totals_outline(matrix: Matrix, runs: Sequence[Run]) -> Iterator[Block]:
    names = [n for n in STANDINGS if n != STANDINGS[-1] or any(t.counts[n] for t in matrix.tallies)]
    details = [key for key in ("python", "device") if any(vars(run.target)[key] for run in runs)]
    rows = [
        [title, *map(vars(run.target).__getitem__, details), *(str(tally.counts[n]) for n in names)]
        for title, run, tally in zip(matrix.titles, runs, matrix.tallies, strict=True)
    ]
    yield Table(["Target", *map(str.title, details), *names], rows, numeric=True)
    yield Bullets([Item((f"{name}: {MEANINGS[name]}.",)) for name in names])


def basis_outline(matrix: Matrix) -> Iterator[Block]:
    if scores := matrix.by_basis:
        rows = [
            [title, *(str(own[n]) for own in scores.values())]
            for n, title in enumerate(matrix.titles)
        ]
        yield Heading(2, "Conformance and compatibility")
        yield Paragraph((" ".join(f"{name.title()} is {SCORES[name]}." for name in scores),))
        yield Table(["Target", *map(str.title, scores)], rows)


def topics_outline(matrix: Matrix, compact: bool) -> Iterator[Block]:
    key = ", ".join(f"{name[0].upper()} {name}" for name in STANDINGS[1:-1])
    cell = _abbreviated if compact else str
    rows = [[topic.name, *map(cell, topic.tallies)] for topic in matrix.topics]
    yield Heading(2, "By topic")
    yield Paragraph((f"The cases that hold, then the others{f': {key}' if compact else ''}.",))
    rows.append([TOTAL, *map(cell, matrix.tallies)])
    yield Table(["Topic", *matrix.titles], rows, divisible=True)


def _abbreviated(tally: Tally) -> str:
    return " ".join([tally.holding, *(f"{n}{name[0].upper()}" for name, n in tally.others)])


def _failures(matrix: Matrix, runs: Sequence[Run], compact: bool) -> Iterator[Block]:
    failing = [c for c in matrix.claims if any(t.worst in FAILURES for t in c.tallies)]
    laws = [each for each in failing if each.is_law]
    failing = [each for each in failing if not each.is_law]
    yield Heading(2, "Claims that fail")
    if laws:
        yield Paragraph((f"{counted(len(laws), 'law')} of the operators: see the next section.",))
    elif not failing:
        yield Paragraph(("No case is refuted or ends in an error.",))
    if not failing:
        return
    yield Paragraph(
        (
            f"{counted(len(failing), 'claim')} with a case that is refuted or ends in an error. ",
            Code("conformance show CLAIM --repro"),
            " prints a reproducer.",
            " A range of targets follows the order of the columns above." if compact else "",
        )
    )
    if compact:
        yield _failure_table(failing, matrix.titles, runs)
        return
    for column, title in enumerate(matrix.titles):
        if items := [_failure(each, column) for each in failing if each.failed_in(column)]:
            yield Heading(3, f"On {title}")
            yield Bullets(items)


def _failure_table(claims: Sequence[ClaimRow], titles: Sequence[str], runs: Sequence[Run]) -> Table:
    def targets(claim: ClaimRow, name: str) -> str:
        keys = [
            run.target.family if tally.counts[name] else None
            for run, tally in zip(runs, claim.tallies, strict=True)
        ]
        groups = groupby(zip(keys, titles, strict=True), key=lambda pair: pair[0])
        spans = ([title for _, title in own] for key, own in groups if key is not None)
        return ", ".join(map(_range, spans))

    rows: list[list[str | Code]] = [
        [Code(claim.id), *(targets(claim, name) for name in FAILURES)] for claim in claims
    ]
    return Table(["Claim", *(f"{name} on" for name in FAILURES)], rows)


def _range(titles: Sequence[str]) -> str:
    """Of neighbouring versions of one target, as in "torch 1.0.1 to 1.6.0"."""
    if len(titles) == 1:
        return titles[0]
    family = titles[0].partition(" ")[0] + " "
    return f"{titles[0]} {'and' if len(titles) == 2 else 'to'} {titles[-1].removeprefix(family)}"


def _failure(claim: ClaimRow, column: int) -> Item:
    results = claim.failed_in(column)
    standings = ", ".join(dict.fromkeys(map(standing_of, results)))
    lines = [line for result in results for line in _mismatches(result, claim.info.expected)]
    return Item((Code(claim.id), f" ({standings}): {claim.info.statement}"), _first_few(lines))


def _mismatches(result: Result, word: str) -> Iterator[Line]:
    if not result.mismatches:
        yield (*_case(result.case), "ended with ", Code(ending(result)))
    for each in result.mismatches:
        observed, documented = map(shortened, show_apart(each.observed, each.documented))
        like: Line = (" like ", Code(each.unlike)) if each.unlike else ()
        values = (": observed ", Code(observed), f", {word} ", Code(documented), *like)
        yield (*_case(result.case), Code(each.label), *values)


def _case(name: str) -> Line:
    return (f"{name}: ",) if name else ()


def _first_few(lines: Sequence[Line]) -> Sequence[Line]:
    more = len(lines) - _MOST_VALUES
    return [*lines[:_MOST_VALUES], (f"and {more} more",)] if more > 1 else lines


def _timeline(releases: Sequence[ReleaseNotes]) -> Iterator[Block]:
    yield Heading(2, "What changed in which release")
    yield Paragraph(
        (
            "Each release is compared with the one before it in these results, so a change may "
            "date from a release between the two. A claim has changed where an observed value "
            "has; a case is newly supported or removed where one side lacks a feature.",
        )
    )
    yield releases_table(releases)
    for release in releases:
        yield Heading(3, release.title)
        yield Paragraph((release.summary,))
        items = [*map(change_item, release.changed)]
        items += [Item((Code(each.name), " is no longer supported.")) for each in release.removed]
        if items := [*changes_outline(release.operators), *items]:
            yield Bullets(items)


def releases_table(releases: Sequence[ReleaseNotes]) -> Table:
    return Table(
        ["Release", "Since", "Claims changed", "Cases newly supported", "Cases removed"],
        [
            [each.title, each.previous]
            + [str(len(part)) for part in (each.changed, each.added, each.removed)]
            for each in releases
        ],
        numeric=True,
    )


def change_item(claim: ChangedClaim) -> Item:
    heading = (Code(claim.id), f" ({', '.join(claim.moves)}): {claim.info.statement}")
    return Item(heading, _first_few([_changed_value(v, claim.info.expected) for v in claim.values]))


def _changed_value(value: ChangedValue, word: str) -> Line:
    return (
        *_case(value.case),
        *(Code(value.label), ": was ", Code(value.before), ", now ", Code(value.after)),
        *(f", {word} ", Code(value.documented)),
    )
