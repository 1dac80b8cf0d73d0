"""The committed reports: each answers one question at its top, and leaves the rest to the page."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from conformance import __version__
from conformance.documents.status import Status
from conformance.documents.status.errata import Erratum
from conformance.render.behaviours import behaviour_tables
from conformance.render.errata import kind_of
from conformance.render.matrix import arrange, counted
from conformance.render.plan import ADVICE, work_plans
from conformance.render.report.behaviours import behaviours_outline
from conformance.render.report.history import release_notes
from conformance.render.report.operators import laws_table, listed
from conformance.render.report.outline import (
    Block,
    Bullets,
    Code,
    Heading,
    Item,
    Line,
    Link,
    Paragraph,
    Table,
)
from conformance.render.report.sections import (
    basis_outline,
    change_item,
    releases_table,
    topics_outline,
    totals_outline,
)
from conformance.results import Results, TargetInfo
from conformance.results.operator_changes import Change

WORST_SHOWN = 5
RELEASES_IN_FULL = 5
_ROUTINE = (Change.LEFT_OPEN, Change.NEWLY_SUPPORTED)
_PAGE = Code("conformance report results.json --out report.html")
_OF_THE_MATRIX = (
    Code("make matrix"),
    " writes this file, and keeps the results. ",
    Code("conformance report"),
    " turns those into a page with every claim, operator and value.",
)


def suite_version() -> str:
    """For a report that is too dear to write again whenever the suite changes."""
    command = ["git", "-C", Path(__file__).parent, "rev-parse", "--short", "HEAD"]
    commit = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return f"version {__version__} of the suite" + f", as of commit {commit}" * bool(commit)


def core(results: Results) -> Iterator[Block]:
    matrix = arrange(results)
    yield Heading(1, "Does autograd do what its docs say?")
    yield Paragraph(
        (
            f"{matrix.size}. Every figure counts cases. ",
            Code("errata.md"),
            " lists the known faults by cause, and ",
            _PAGE,
            " gives every value.",
        )
    )
    yield from totals_outline(matrix, results.runs)
    yield from basis_outline(matrix)
    yield from behaviours_outline(behaviour_tables(results))
    yield from topics_outline(matrix, compact=False)


def errata(entries: Sequence[Erratum], target: TargetInfo) -> Iterator[Block]:
    groups = {heading: list(own) for heading, own in groupby(entries, kind_of)}
    worst = sorted((e for e in entries if e.is_silent_wrong_gradient), key=lambda e: -e.harm)
    yield Heading(1, f"Where do {target.title} and its docs disagree?")
    yield Paragraph(
        (
            "An entry is one cause, or one mistake with all the statements that make it. Which "
            "side is at fault, and how much it matters, are model-labelled judgements.",
        )
    )
    yield Table(["Kind", "Entries"], [[name, str(len(own))] for name, own in groups.items()], True)
    yield Paragraph(("Of the silent wrong gradients, these are among the most harmful:",))
    yield Bullets([Item(_erratum_line(each)) for each in worst[:WORST_SHOWN]])
    yield Paragraph(
        (
            Code("conformance show CLAIM"),
            " describes a claim below. With ",
            Code("--repro"),
            " it prints a reproducer, and with ",
            Code("--issue"),
            " a report to file; a search may miss a report, so search again first. ",
            Code("conformance report results.json --errata"),
            " and the HTML page add the observed values, and the misleading statements.",
        )
    )
    for heading, own in groups.items():
        if own[0].silent or own[0].status is Status.WRONG:
            yield Heading(2, heading)
            yield Bullets([Item(_erratum_line(each)) for each in own])


def _erratum_line(erratum: Erratum) -> Line:
    said = erratum.cause or f"{erratum.documents[0]}: {erratum.summary}"
    claim = erratum.example[0] if erratum.example else ""
    upstream = erratum.upstream
    return (
        said,
        *((" (", Code(claim), ")") if claim else ()),
        *((" ", Link(upstream.url)) if upstream and upstream.issue else ()),
    )


def matrix(results: Results, version: str) -> Iterator[Block]:
    arranged = arrange(results)
    yield from matrix_opening(arranged.size, version)
    yield from totals_outline(arranged, results.runs)
    yield from basis_outline(arranged)
    for title, steps in work_plans(results).items():
        yield from first_causes(title, [[s.cause, s.size, Code(s.reproduce)] for s in steps])
    if (laws := laws_table(arranged)).rows:
        yield from by_law(laws)
    yield from topics_outline(arranged, compact=True)


def matrix_opening(size: str, version: str) -> Iterator[Block]:
    yield Heading(1, "How much of today's documented autograd does each target have?")
    yield Paragraph(
        (
            f"{size}, measured with {version}. Every figure counts cases. An old release is held "
            "to today's docs, so a refuted case there behaves differently and broke no promise. ",
            *_OF_THE_MATRIX,
        )
    )


def first_causes(title: str, rows: Sequence[Sequence[str | Code]]) -> Iterator[Block]:
    yield Heading(2, f"Fix these first on {title}")
    yield Paragraph((ADVICE,))
    yield Table(["Cause", "Cases", "Smallest reproducer"], rows[:WORST_SHOWN])


def by_law(table: Table) -> Iterator[Block]:
    yield Heading(2, "By law of the operators")
    yield Paragraph(("The cases of each law that hold.",))
    yield table


def timeline(results: Results, version: str) -> Iterator[Block]:
    releases = release_notes(results)
    yield from timeline_opening(releases_table(releases), version)
    for each in reversed(releases[-RELEASES_IN_FULL:]):
        items = [*map(change_item, each.changed)]
        items += [Item((Code(gone.name), " is no longer supported.")) for gone in each.removed]
        yield from release(each.title, each.summary, each.operators, items)


def timeline_opening(table: Table, version: str) -> Iterator[Block]:
    yield Heading(1, "What changed in which release?")
    yield Paragraph(
        (
            f"Measured with {version}. Each release is compared with the one before it here, so a "
            "change may date from a release between the two. A claim has changed where an observed "
            "value has; a case is newly supported or removed where one side lacks a feature.",
        )
    )
    yield table
    yield Paragraph(
        (
            "The latest releases follow, the newest first. ",
            Code("changes.csv"),
            " has each changed claim of every release, with a value before and after. ",
            *_OF_THE_MATRIX,
        )
    )


def release(
    title: str, summary: str, operators: Mapping[Change, Sequence[str]], claims: Sequence[Item]
) -> Iterator[Block]:
    """Of a claim, only what it states. Hundreds of operators may gain a feature at once."""
    items = [
        Item(
            (f"{change.capitalize()}, {counted(len(own), 'operator')}",)
            + (() if change in _ROUTINE else (": ", *listed(own)))
        )
        for change, own in operators.items()
    ]
    yield Heading(2, title)
    yield Paragraph((summary,))
    if items or claims:
        yield Bullets([*items, *(Item(each.line) for each in claims)])
