"""`make operators`: run the suite on the two newest releases, and write reports/operators.md."""

import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from conformance import files
from conformance.catalog import Catalog, load_catalog
from conformance.catalog.faults import Effect, KnownFault
from conformance.errors import UsageError
from conformance.render.known import EFFECTS
from conformance.render.matrix import Matrix, arrange, counted
from conformance.render.operators import KEY, grids, laws_in
from conformance.render.report.history import release_notes
from conformance.render.report.markdown import markdown_document
from conformance.render.report.operators import changes_outline, grid_table, listed, mismatch
from conformance.render.report.outline import Block, Bullets, Code, Heading, Item, Paragraph, Table
from conformance.results import Result, Results
from conformance.results.combining import combine
from conformance.shipped import Suite
from reports.tools.generate import REPORTS, of_any_machine
from reports.tools.matrix.environments import ENVIRONMENTS
from reports.tools.matrix.running import run_in
from specs.operators._table import LEFT_OUT

RELEASES = ("torch-2.13.0", "torch-2.14.1")
_WORST = 8

Shown = dict[str, list[Result]]
"""The results that show one cause, by the title of their run."""


def operators_report(results: Results, catalog: Catalog) -> str:
    """Of the operators suite in `results`, whose last run is the newest release."""
    runs = (
        replace(of_any_machine(run), results=tuple(r for r in run.results if r.role.subject))
        for run in results.runs
    )
    return markdown_document(_outline(replace(results, runs=tuple(runs)), catalog))


def _outline(results: Results, catalog: Catalog) -> Iterator[Block]:
    matrix = arrange(results)
    operators = {each.role.subject for run in results.runs for each in run.results}
    points = {case.name for law in laws_in(matrix) for case in law.cases}
    yield Heading(1, "The gradient rules, on every operator")
    causes = _causes(results, catalog)
    grid, newest = grids(matrix)[-1], results.titles[-1]
    yield Paragraph(
        (
            f"Which operators break the rules? On {newest}, {len(grid.failing):,} of "
            f"{counted(len(operators), 'operator')} fail some law in some call. That counts kinks, "
            "extreme numbers and higher derivatives too. Each failure has one of these causes.",
        )
    )
    yield from _totals(matrix, causes)
    yield Paragraph((f"The worst on {newest}, each a wrong derivative with no error:",))
    silent = (f for f, shown in causes if f.effect is Effect.WRONG_GRADIENT and newest in shown)
    yield Bullets([Item((f.cause,)) for f in islice((f for f in silent if f.silent), _WORST)])
    yield Paragraph(
        (
            f"{counted(len(laws_in(matrix)), 'law')} were checked in "
            f"{counted(len(points), 'call')}, on the CPU. The method is in ",
            Code("docs/operators.rst"),
            ", and ",
            Code("make operators"),
            " writes this page. The calls were chosen to find faults, so the shares here say "
            "nothing about a typical model. The causes and their order are model-labelled.",
        )
    )
    yield from _laws(matrix)
    yield from _changes(results)
    yield from _faults(causes)
    yield Heading(2, "Left out")
    yield Bullets([Item((*listed(names.split()), f": {why}")) for names, why in LEFT_OUT.items()])
    yield Heading(2, f"The operators that break a law, on {grid.title}")
    yield Paragraph((f"The laws are numbered as above. {KEY}",))
    yield grid_table(replace(grid, rows=grid.failing))


def _causes(results: Results, catalog: Catalog) -> list[tuple[KnownFault, Shown]]:
    runs = dict(zip(results.titles, results.runs, strict=True))
    for title, run in runs.items():
        for result in run.results:
            if result.failed and not catalog.faults.explaining(result):
                raise UsageError(f"{result.name} fails on {title}, and is no known fault")
    shown: dict[str, Shown] = {}
    for title, run in runs.items():
        for cause in catalog.faults.shown_by(run.results):
            shown.setdefault(cause.worst.cause, {})[title] = list(cause.results)
    causes = catalog.faults.shown_by(result for run in results.runs for result in run.results)
    return [(each.worst, shown[each.worst.cause]) for each in causes]


def _totals(matrix: Matrix, causes: list[tuple[KnownFault, Shown]]) -> Iterator[Block]:
    counts = Counter((fault.effect, title) for fault, shown in causes for title in shown)
    yield Table(
        ["Causes, by their effect", *matrix.titles],
        [
            [name, *(str(counts[effect, t]) for t in matrix.titles)]
            for effect, name in EFFECTS.items()
        ],
        numeric=True,
    )


def _laws(matrix: Matrix) -> Iterator[Block]:
    yield Heading(2, "The laws")
    yield Paragraph(("The cases that hold, then the others. A skipped case is undecided.",))
    rows: list[list[str | Code]] = [
        [f"{number}. {law.name}", law.info.statement, *map(str, law.tallies)]
        for number, law in enumerate(laws_in(matrix), 1)
    ]
    yield Table(["Law", "Statement", *matrix.titles], rows)


def _changes(results: Results) -> Iterator[Block]:
    for release in release_notes(results):
        yield Heading(2, f"From {release.previous} to {release.title}")
        yield Bullets(changes_outline(release.operators))


def _faults(causes: list[tuple[KnownFault, Shown]]) -> Iterator[Block]:
    everywhere = {title for _, shown in causes for title in shown}
    yield Heading(2, "What does not hold, by cause")
    yield Paragraph(
        (Code("conformance show operator.LAW --case CASE --repro"), " prints a reproducer.")
    )
    for effect in Effect:
        items = [_cause(*each, everywhere) for each in causes if each[0].effect is effect]
        if items:
            yield Heading(3, f"{EFFECTS[effect].capitalize()}s")
            yield Bullets(items)


def _cause(fault: KnownFault, shown: Shown, everywhere: set[str]) -> Item:
    results = [result for own in shown.values() for result in own]
    where = "" if set(shown) == everywhere else f" Only on {', '.join(shown)}."
    shortest = min(results, key=lambda each: len(str(each.mismatches[0].documented)))
    operators = sorted({each.role.subject for each in results})
    return Item(
        (fault.summary + where,),
        [(Code(shortest.name), ", ", *mismatch(shortest)), ("In ", *listed(operators))],
    )


def write_report(parts: Iterable[Results]) -> None:
    report = operators_report(combine(parts), load_catalog(suites=[Suite.OPERATORS]))
    files.write_text(REPORTS / "operators.md", report)


def main() -> None:
    chosen = [each for each in ENVIRONMENTS if each.name in RELEASES]
    for environment in chosen:
        environment.build()
    write_report(run_in(each, "--suite", "operators", prefix="operators-") for each in chosen)


if __name__ == "__main__":
    try:
        main()
    except (UsageError, subprocess.CalledProcessError) as error:
        sys.exit(f"operators: {error}")
