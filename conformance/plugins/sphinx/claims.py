"""The directives that give verdicts: on the cases of one claim, and by topic."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives

from conformance.catalog import cases_of
from conformance.errors import UsageError
from conformance.plugins.sphinx.parts import Part, code, paragraph, table
from conformance.plugins.sphinx.running import ConformanceDirective
from conformance.render.matrix import TOTAL, arrange, standing_of
from conformance.render.terminal import one_line
from conformance.results import Result
from conformance.results.combining import combine
from conformance.results.fingerprints import by_label, fingerprint
from conformance.results.storage import load_results
from conformance.results.values import show


class ClaimDirective(ConformanceDirective):
    """A claim's statement and truth table: a row for each case, a column for each observation."""

    required_arguments = 1

    def render(self) -> list[nodes.Node]:
        claim = self.build.catalog.claim(self.arguments[0])
        results = self.run_live(cases_of([claim]))
        self.warn_unless_passing(results, excuses_known=False)  # The page says that it is true.
        if not results.runs:
            return []
        rows = {case.name: case.results for case in arrange(results).claims[0].cases}
        documented = {case: _documented_values(row) for case, row in rows.items()}
        labels = list(dict.fromkeys(label for values in documented.values() for label in values))
        drawn = table(
            ["case", *map(code, labels), *results.titles],
            [
                [
                    case or "-",
                    *(code(documented[case].get(label, "")) for label in labels),
                    *map(_outcome, row),
                ]
                for case, row in rows.items()
            ],
        )
        return [paragraph(claim.statement), drawn]


class MatrixDirective(ConformanceDirective):
    """Topics by targets, from the results files that it names, or else from a run."""

    optional_arguments = 100
    option_spec: ClassVar[dict[str, Callable[[str], Any]]] = {
        **ConformanceDirective.option_spec,
        "filter": directives.unchanged_required,
    }

    def render(self) -> list[nodes.Node]:
        if self.arguments and self.options.keys() & {"filter", "targets"}:
            raise UsageError(":filter: and :targets: are for a run, not for results files")
        if self.arguments:
            paths = [Path(self.env.relfn2path(name)[1]) for name in self.arguments]
            results = combine(map(load_results, paths))
        else:
            filters = self.options.get("filter", "").split()
            results = self.run_live(self.build.catalog.select(filters))
        self.warn_unless_passing(results, excuses_known=True)
        matrix = arrange(results)
        rows = [*((topic.name, topic.tallies) for topic in matrix.topics), (TOTAL, matrix.tallies)]
        headings = ["cases that hold", *results.titles]
        return [table(headings, [[topic, *map(str, scores)] for topic, scores in rows])]


def _documented_values(row: Sequence[Result | None]) -> dict[str, str]:
    return {
        label: show(observation.documented)
        for result in row
        for label, observation in by_label(result.observations if result else ()).items()
    }


def _outcome(result: Result | None) -> Part:
    if result is None or not result.failed:
        return standing_of(result)
    known = " (known)" if result.known else ""
    return nodes.strong(text=one_line(f"{result.verdict}{known}: {'; '.join(fingerprint(result))}"))
