"""The directives of a handbook: tables, examples, changes between releases, and known faults."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives

from conformance.catalog import Case, cases_of
from conformance.catalog.example import example
from conformance.catalog.faults import ShownCause
from conformance.catalog.grids import shipped_grids
from conformance.errors import UsageError
from conformance.plugins.sphinx.grounds import grounds
from conformance.plugins.sphinx.parts import Part, bullets, code, link, paragraph, table
from conformance.plugins.sphinx.running import ConformanceDirective
from conformance.render.behaviours import Agreement, Cell, behaviour_tables
from conformance.render.claims import fault_facts
from conformance.render.report.changes import read_changes
from conformance.results import Results, Verdict, case_name
from conformance.results.values import shortened, show_apart

_PAST = {
    "raises": "raised",
    "warns": "warned with",
    "no exception": "raised nothing",
    "no warning": "gave no warning",
    "not reached": "was not reached",
}


class _GroundedDirective(ConformanceDirective):
    required_arguments = 1
    option_spec: ClassVar[dict[str, Callable[[str], Any]]] = {
        **ConformanceDirective.option_spec,
        "section": directives.unchanged_required,
    }

    def grounds(self, claims: Sequence[str], *remark: Part) -> nodes.container:
        found = grounds(self.build.library(), claims, self.options.get("section", ""))
        return nodes.container("", *found, paragraph(*remark), classes=["conformance-grounds"])


class TableDirective(_GroundedDirective):
    """A behaviour table. A known fault is no warning, since its cell says so."""

    def render(self) -> list[nodes.Node]:
        name, catalog = self.arguments[0], self.build.catalog
        grid = next((g for g in (*self.build.grids, *shipped_grids()) if g.name == name), None)
        keys = dict.fromkeys(cell.key for cell in grid.cells) if grid else {}
        cases = [(catalog.claim(id), case) for id, case in keys] or cases_of([catalog.claim(name)])
        results = self.run_live(cases)
        self.warn_unless_passing(results, excuses_known=True)
        found = next((t for t in behaviour_tables(results) if t.grid.name == name), None)
        if found is None:
            raise UsageError(f"{name} is no grid, and its cases are not named row/column")
        rows: list[list[Part]] = [
            [label, *map(_entry, cells)] for label, cells in found.rows.items()
        ]
        drawn = table([found.grid.corner, *found.columns], rows, found.grid.title)
        drawn["ids"] = [nodes.make_id(f"table {name}")]
        return [drawn, self.grounds(found.claims, f"As this page was built, {found.summary}.")]


def _entry(cell: Cell | None) -> nodes.entry:
    if cell is None:
        return nodes.entry()
    is_marked = cell.agreement is not Agreement.AGREED
    return nodes.entry(
        "", *(paragraph(nodes.strong(text=t) if is_marked else t) for t in cell.lines)
    )


class ExampleDirective(_GroundedDirective):
    """One case as a script, whose comments are what the last of the targets printed."""

    optional_arguments = 1

    def render(self) -> list[nodes.Node]:
        claim = self.build.catalog.claim(self.arguments[0])
        case = self.arguments[1] if self.arguments[1:] else claim.cases[0]
        if problem := self.build.catalog.lacks(claim.id, case):
            raise UsageError(problem)
        results = self.run_live([(claim, case)])
        self.warn_unless_passing(results, excuses_known=False)  # The page says that it is true.
        (result,), title = results.runs[-1].results, results.titles[-1]
        if result.verdict not in (Verdict.HOLDS, Verdict.REFUTED) or result.ending:
            raise UsageError(f"{result.name} did not run to its end on {title}: {result.ending}")
        script = example(claim, result)
        remark = (f"The comments are what {title} gave for ", code(case_name(claim.id, case)), ".")
        return [
            paragraph(claim.statement),
            nodes.literal_block(script, script, language="python"),
            self.grounds([claim.id], *remark),
        ]


class _TopicsDirective(ConformanceDirective):
    """Its arguments are topics, or the ids of single claims."""

    required_arguments = 1
    optional_arguments = 100

    def claims(self) -> list[str]:
        catalog = self.build.catalog
        topics = {claim.topic for claim in catalog.claims.values()}
        for name in set(self.arguments) - topics:
            catalog.claim(name)
        return [id for id, c in catalog.claims.items() if {id, c.topic} & {*self.arguments}]


class ChangesDirective(_TopicsDirective):
    """The releases in which these claims began or ceased to hold, or gave other values."""

    def render(self) -> list[nodes.Node]:
        if not self.config.conformance_changes:
            raise UsageError("set conformance_changes to a file such as reports/changes.csv")
        claims = self.claims()
        changes = read_changes(self.build.folder / self.config.conformance_changes)
        # A claim that fails on both sides does not say what either release does.
        own = [each for each in changes if each.claim in claims and Verdict.HOLDS in each.verdicts]
        if not own:
            return [paragraph("No change was seen between the releases that were compared.")]
        found: list[nodes.Node] = []
        for (release, since), group in groupby(reversed(own), lambda c: (c.release, c.since)):
            items = [
                [
                    paragraph(
                        nodes.emphasis(text=_direction(each.verdicts)),
                        f" {self.build.catalog.claims[each.claim].statement} Before, ",
                        *_did(each.expression, each.before),
                        ".",
                    )
                ]
                for each in group
            ]
            found += [
                paragraph(nodes.strong(text=f"Between {since} and {release}")),
                bullets(items),
            ]
        return found


def _did(expression: str, shown: str) -> list[Part]:
    verb, _, name = shown.partition(" ")
    if verb in _PAST:
        return [code(expression), f" {_PAST[verb]} ", code(name)]
    return [
        code(expression),
        *([f" {_PAST[shown]}"] if shown in _PAST else [" gave ", code(shown)]),
    ]


def _direction(verdicts: str) -> str:
    moves = [each.split(" → ") for each in verdicts.split(", ")]
    if any(before == Verdict.HOLDS != after for before, after in moves):
        return "Ceased to hold:"
    began = any(after == Verdict.HOLDS != before for before, after in moves)
    return "Began to hold:" if began else "Changed, and still holds:"


class FaultsDirective(_TopicsDirective):
    """The known faults of these claims that a run on the last of the targets bears out."""

    def render(self) -> list[nodes.Node]:
        catalog = self.build.catalog
        faults = (fault for id in self.claims() for fault in catalog.faults.of(id))
        keys = dict.fromkeys((fault.claim, case) for fault in faults for case in fault.observed)
        cases: list[Case] = [(catalog.claims[id], case) for id, case in keys]
        if not cases:
            return [paragraph("None is known.")]
        results = self.run_live(cases)
        self.warn_unless_passing(results, excuses_known=True)
        causes = catalog.faults.shown_by(each for each in results.runs[-1].results if each.known)
        if not causes:
            return [paragraph(f"None of the known faults shows on {results.titles[-1]}.")]
        return [bullets([_fault(each, results) for each in causes])]


def _fault(cause: ShownCause, results: Results) -> list[nodes.Node]:
    fault, result = cause.worst, cause.results[0]
    values: list[Part] = []
    for each in result.mismatches[:1]:
        observed, expected = map(shortened, show_apart(each.observed, each.documented))
        values += [f"On {results.titles[-1]}, ", *_did(each.label, observed)]
        values += [", where the claim expects ", code(expected), ". "]
    report = fault.upstream.url if fault.upstream else ""
    details = paragraph(
        *values,
        f"Kind: {'; '.join(fault_facts(fault))}. ",
        *([link("Upstream report", report), ". "] if report else []),
        *("To reproduce it, run ", code(result.reproduce), "."),
    )
    return [
        paragraph(nodes.strong(text=f"{fault.cause}."), f" {fault.summary}"),
        nodes.container("", details, classes=["conformance-grounds"]),
    ]
