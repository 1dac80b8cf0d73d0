"""The run that all the directives of one build share."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from conformance.catalog import Case, Catalog, load_catalog
from conformance.catalog.grids import own_grids
from conformance.documents.library import Library
from conformance.documents.reviews.basis import bases
from conformance.errors import UsageError
from conformance.passing import decide
from conformance.passing.cases import Terms, asked_of, checked_run, has_other_targets
from conformance.render.terminal import one_line
from conformance.results import ClaimInfo, Result, Results, Run
from conformance.runner.suite import run_cases, side_by_side
from conformance.runner.targets import anchored, parse_target
from conformance.runner.worker import Worker

_logger = logging.getLogger(__name__)


class Build:
    """The catalog and workers of one build, in one process: a parallel build forks."""

    current: ClassVar[dict[int, "Build"]] = {}

    folder: ClassVar[Path]  # That of conf.py.

    def __init__(self, config: Config) -> None:
        self.catalog: Catalog = load_catalog(
            self.folder / each for each in config.conformance_specs
        )
        self.grids = own_grids(self.catalog)
        self.stack = ExitStack()
        self._config = config
        self._bases = bases(self.catalog)
        self._workers: dict[str, Worker] = {}
        self._done: dict[str, dict[tuple[str, str], Result]] = {}
        self._library: Library | None = None

    def run(self, targets: Sequence[str], cases: Sequence[Case]) -> Results:
        """A case runs once on a target, however many pages show it."""
        names = {self._worker(name): name for name in targets}

        def run(worker: Worker) -> Run:
            done = self._done.setdefault(names[worker], {})
            new = [(claim, case) for claim, case in cases if (claim.id, case) not in done]
            fresh = run_cases(worker, self.catalog, new)
            done |= {result.key: result for result in fresh.results}
            return replace(fresh, results=tuple(done[claim.id, case] for claim, case in cases))

        infos = {c.id: ClaimInfo(c.statement, c.docs, basis=self._bases[c.id]) for c, _ in cases}
        return Results(tuple(side_by_side(run, list(names))), infos, self.grids)

    def library(self) -> Library:
        """With the docstrings of the last of the targets in conf.py."""
        if self._library is None:
            pages = [self.folder / each for each in self._config.conformance_docs]
            self._library = Library(self.catalog, pages)
            worker = self._worker(self._config.conformance_targets[-1])
            self._library.shelf.fetch_docstrings(worker, locate=False)
        return self._library

    def _worker(self, name: str) -> Worker:
        if name not in self._workers:
            target = parse_target(anchored(name, self.folder))
            self._workers[name] = self.stack.enter_context(Worker(target))
        return self._workers[name]


class ConformanceDirective(SphinxDirective):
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
    def build(self) -> Build:
        if os.getpid() not in Build.current:
            Build.current[os.getpid()] = Build(self.config)
        return Build.current[os.getpid()]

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


def finish(app: Sphinx, error: Exception | None) -> None:
    if build := Build.current.pop(os.getpid(), None):
        build.stack.close()
