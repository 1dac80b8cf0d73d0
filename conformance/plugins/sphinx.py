"""Sphinx directives whose tables come from a real run, so they cannot drift from the truth."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from conformance import __version__
from conformance.catalog import Case, Catalog, cases_of, load_catalog
from conformance.errors import UsageError
from conformance.passing import decide
from conformance.passing.cases import Terms, asked_of, checked_run, has_other_targets
from conformance.render.matrix import TOTAL, arrange, standing_of
from conformance.render.terminal import one_line
from conformance.results import Result, Results
from conformance.results.combining import combine
from conformance.results.fingerprints import by_label, fingerprint
from conformance.results.storage import load_results
from conformance.results.values import show
from conformance.runner.suite import run_cases, side_by_side
from conformance.runner.targets import DEFAULT_TARGETS, anchored, parse_target
from conformance.runner.worker import Worker

_logger = logging.getLogger(__name__)

Cell = str | nodes.Node


class _Build:
    """The catalog and workers of one build, in one process: a parallel build forks."""

    current: ClassVar[dict[int, "_Build"]] = {}

    folder: ClassVar[Path]  # That of conf.py.

    def __init__(self, specs: Iterable[str]) -> None:
        self.catalog: Catalog = load_catalog([self.folder / each for each in specs])
        self.stack = ExitStack()
        self._workers: dict[str, Worker] = {}

    def run(self, targets: Sequence[str], cases: Sequence[Case]) -> Results:
        for name in targets:
            if name not in self._workers:
                target = parse_target(anchored(name, self.folder))
                self._workers[name] = self.stack.enter_context(Worker(target))
        workers = [self._workers[name] for name in dict.fromkeys(targets)]
        return Results(tuple(side_by_side(lambda w: run_cases(w, self.catalog, cases), workers)))


class _ConformanceDirective(SphinxDirective):
    option_spec: ClassVar[dict[str, Callable[[str], Any]]] = {
        "targets": directives.unchanged_required,
        "allow-refuted": directives.flag,
    }

    def render(self) -> list[nodes.Node]:
        raise NotImplementedError

    def run(self) -> list[nodes.Node]:
        self.env.note_reread()  # The target can change while the page does not.
        try:
            return self.render()
        except UsageError as error:
            self.warn(str(error))
            return []

    @property
    def build(self) -> _Build:
        if os.getpid() not in _Build.current:
            _Build.current[os.getpid()] = _Build(self.config.conformance_specs)
        return _Build.current[os.getpid()]

    def run_live(self, cases: Sequence[Case]) -> Results:
        targets = self.options.get("targets", "").replace(",", " ").split()
        return self.build.run(targets or self.config.conformance_targets, cases)

    def warn_unless_passing(self, results: Results, excuses_known: bool) -> None:
        terms = Terms(
            is_beside_others=has_other_targets(run.target.family for run in results.runs),
            excuses_known=excuses_known,
            allows_failures="allow-refuted" in self.options,
        )
        runs = zip(results.titles, results.runs, strict=True)
        decision = decide(
            [a for title, run in runs for a in asked_of(title, checked_run(run, terms))]
        )
        for line in decision.objections:
            self.warn(line)

    def warn(self, message: str) -> None:
        _logger.warning("%s", one_line(message), location=self.get_location(), type="conformance")


class ClaimDirective(_ConformanceDirective):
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
        table = _table(
            ["case", *map(_code, labels), *results.titles],
            [
                [
                    case or "-",
                    *(_code(documented[case].get(label, "")) for label in labels),
                    *map(_outcome, row),
                ]
                for case, row in rows.items()
            ],
        )
        return [_paragraph(claim.statement), table]


class MatrixDirective(_ConformanceDirective):
    """Topics by targets, from the results files that it names, or else from a run."""

    optional_arguments = 100
    option_spec: ClassVar[dict[str, Callable[[str], Any]]] = {
        **_ConformanceDirective.option_spec,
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
        return [_table(headings, [[topic, *map(str, scores)] for topic, scores in rows])]


def _documented_values(row: Sequence[Result | None]) -> dict[str, str]:
    return {
        label: show(observation.documented)
        for result in row
        for label, observation in by_label(result.observations if result else ()).items()
    }


def _outcome(result: Result | None) -> Cell:
    if result is None or not result.failed:
        return standing_of(result)
    known = " (known)" if result.known else ""
    return nodes.strong(text=one_line(f"{result.verdict}{known}: {'; '.join(fingerprint(result))}"))


def _code(text: str) -> Cell:
    return nodes.literal(text=one_line(text)) if text else ""


def _paragraph(cell: Cell) -> nodes.paragraph:
    return nodes.paragraph("", "", nodes.Text(one_line(cell)) if isinstance(cell, str) else cell)


def _table(headings: Sequence[Cell], rows: Sequence[Sequence[Cell]]) -> nodes.table:
    def row(cells: Sequence[Cell]) -> nodes.row:
        return nodes.row("", *(nodes.entry("", _paragraph(cell)) for cell in cells))

    columns = [nodes.colspec(colwidth=1) for _ in headings]
    head, body = nodes.thead("", row(headings)), nodes.tbody("", *map(row, rows))
    group = nodes.tgroup("", *columns, head, body, cols=len(headings))
    return nodes.table("", group, classes=["colwidths-auto", "conformance"])


def _finish(app: Sphinx, error: Exception | None) -> None:
    if build := _Build.current.pop(os.getpid(), None):
        build.stack.close()


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_config_value("conformance_targets", list(DEFAULT_TARGETS), "env", (list, tuple))
    app.add_config_value("conformance_specs", [], "env", (list, tuple))
    _Build.folder = Path(app.confdir)
    app.add_directive("conformance-claim", ClaimDirective)
    app.add_directive("conformance-matrix", MatrixDirective)
    app.connect("build-finished", _finish)
    return {"version": __version__, "parallel_read_safe": True, "parallel_write_safe": True}
