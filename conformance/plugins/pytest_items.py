"""One pytest item for each case and target, run through the usual workers."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import pytest
from autograd_conformance_pytest import TARGET_KEYWORD

from conformance import baseline
from conformance.baseline import Expectations
from conformance.baseline.storage import load_baseline
from conformance.catalog import BUILT_IN, Catalog, Claim, add_claims, cases_of
from conformance.catalog.fault_files import load_faults
from conformance.catalog.faults import KnownFaults
from conformance.documents.reviews.basis import bases
from conformance.errors import UsageError
from conformance.render import terminal, verdicts
from conformance.render.baseline import describe
from conformance.results import ClaimInfo, Result, Results, Verdict
from conformance.results.operators import is_operator_law
from conformance.runner.spreading import batches
from conformance.runner.suite import prepare_laws, run_cases
from conformance.runner.targets import DEFAULT_TARGETS, parse_target
from conformance.runner.worker import DEFAULT_TIMEOUT, Worker
from conformance.settings import load_settings
from conformance.shipped import Suite, suite_of_file, suites_named


class _Shared:
    """What all the spec files of one pytest process share."""

    def __init__(self, config: pytest.Config) -> None:
        settings = load_settings(config.rootpath)
        names = config.getoption("conformance_target") or settings["targets"] or DEFAULT_TARGETS
        self.timeout = settings["timeout"] or DEFAULT_TIMEOUT
        self.strict = settings["strict"]
        self.suites = config.getoption("conformance_suite") or settings["suites"]
        self.folders = [BUILT_IN, *(folder.resolve() for folder in settings["specs"])]
        self.faults = cache(lambda *beside: load_faults(dict.fromkeys([*self.folders, *beside])))
        self.claims: dict[str, Claim] = {}
        self.bases = cache(
            lambda beside: bases(Catalog(self.claims, KnownFaults(), (*self.folders, beside)))
        )
        self.workers = [Worker(parse_target(name)) for name in names]
        self.expected: dict[Worker, Expectations] = {}
        if path := config.getoption("conformance_baseline") or settings["baseline"]:
            families = [worker.target.family for worker in self.workers]
            baseline.check_distinct(families)
            found = baseline.expectations_for(load_baseline(Path(path)), families)
            self.expected = dict(zip(self.workers, found, strict=True))
        stack = ExitStack()
        config.add_cleanup(stack.close)
        if not config.getoption("collectonly"):
            for worker in self.workers:  # The targets import while pytest collects.
                stack.enter_context(worker)


_SHARED = pytest.StashKey[_Shared]()


class SpecCollector(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            if _SHARED not in self.config.stash:
                self.config.stash[_SHARED] = _Shared(self.config)
            shared = self.config.stash[_SHARED]
            if self._is_unasked_for(shared):
                return
            claims = add_claims(shared.claims, self.path, self.nodeid or self.path.name)
            faults = shared.faults(self.path.parent.resolve())
        except UsageError as error:
            raise self.CollectError(terminal.one_line(str(error))) from error
        catalog = Catalog(shared.claims, faults, ())
        prepare_laws(claims)
        cases = cases_of(claims)
        if any(is_operator_law(claim.id) for claim in claims):
            cases = [case for batch in batches(cases) for case in batch]
        for claim, case in cases:
            for worker in shared.workers:
                parameters = "-".join(filter(None, [case, worker.target.name]))
                name = terminal.one_line(f"{claim.id}[{parameters}]")
                yield CaseItem.from_parent(
                    self,
                    name=name,
                    nodeid=f"{self.nodeid}::{name}",  # Parsed as --lf and --sw parse theirs.
                    case=(claim, case),
                    worker=worker,
                    catalog=catalog,
                )

    def _is_unasked_for(self, shared: _Shared) -> bool:
        """By default a suite other than core is collected only if a path inside it is given."""
        suite = suite_of_file(self.path.resolve(), BUILT_IN)
        if shared.suites or suite is Suite.CORE:
            return suite not in suites_named(shared.suites or [Suite.CORE])
        start = self.config.invocation_params.dir
        named = ((start / each.partition("::")[0]).resolve() for each in self.config.args)
        return not any(path.is_relative_to(BUILT_IN / suite) for path in named)


class CaseItem(pytest.Item):
    def __init__(
        self, *, case: tuple[Claim, str], worker: Worker, catalog: Catalog, **node: Any
    ) -> None:
        super().__init__(**node)
        self._case, self._worker, self._catalog = case, worker, catalog
        self.keywords[TARGET_KEYWORD + worker.target.name] = True

    def runtest(self) -> None:
        shared = self.config.stash[_SHARED]
        try:
            run = run_cases(self._worker, self._catalog, [self._case], shared.timeout)
        except UsageError as error:
            self.session.shouldstop = terminal.one_line(str(error))
            raise pytest.fail.Exception(self.session.shouldstop, pytrace=False) from None
        (result,), claim = run.results, self._case[0]
        expected = shared.expected.get(self._worker)
        deviation = expected and baseline.deviation(expected, result, expected.suites)
        is_change = bool(deviation and deviation.fails)
        if result.verdict is Verdict.HOLDS and not is_change:
            return
        if not (is_change or (shared.strict and result.fails_strictly)):
            self._excuse(result, has_baseline=bool(expected), is_newer=bool(deviation))
        text = io.StringIO()
        if deviation:
            text.write(f"{deviation.change}: {terminal.one_line(describe(deviation))}\n")
        basis = shared.bases(self.path.parent.resolve())
        info = ClaimInfo(claim.statement, claim.docs, basis=basis[claim.id])
        results = Results((run,), {claim.id: info})
        verdicts.print_failures(terminal.console(text, 100), results, [(0, result)], verbose=False)
        pytest.fail(text.getvalue().rstrip(), pytrace=False)

    def _excuse(self, result: Result, has_baseline: bool, is_newer: bool) -> None:
        """End as a skip or an xfail, unless nothing excuses the result."""
        if not result.failed:
            pytest.skip(terminal.one_line(f"{result.verdict}: {result.reason}"))
        fault = self._catalog.faults.explaining(result) if result.known else None
        if is_newer and not fault:
            pytest.skip(f"{result.verdict}, and newer than the baseline")
        if fault or has_baseline:
            # pytest.xfail() would format a traceback, which costs more than a hundred cases.
            reason = f"known fault: {fault.summary}" if fault else "expected by the baseline"
            raise pytest.xfail.Exception(terminal.one_line(reason), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        # Were this the name itself, -v would print its dots as "::", which selects nothing.
        return self.path, self._case[0].line - 1, f"claim {self.name}"
