"""One pytest item for each case and target, run through the usual workers."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from conformance.catalog import BUILT_IN, Catalog, Claim, add_claims, cases_of
from conformance.catalog.faults import load_faults
from conformance.catalog.shipped import Suite, suites_named
from conformance.errors import UsageError
from conformance.plugins.pytest import TARGET_KEYWORD
from conformance.render import terminal, verdicts
from conformance.results import ClaimInfo, Results, Verdict
from conformance.results.operators import is_operator_law
from conformance.runner.spreading import batches
from conformance.runner.suite import prepare_laws, run_cases
from conformance.runner.targets import DEFAULT_TARGETS, parse_target
from conformance.runner.worker import DEFAULT_TIMEOUT, Worker
from conformance.settings import load_settings


class _Shared:
    """What all the spec files of one pytest process share."""

    def __init__(self, config: pytest.Config) -> None:
        settings = load_settings(config.rootpath)
        names = config.getoption("conformance_target") or settings["targets"] or DEFAULT_TARGETS
        self.timeout = settings["timeout"] or DEFAULT_TIMEOUT
        self.strict = settings["strict"]
        self.suites = suites_named(settings["suites"] or [])
        self.folders = [BUILT_IN, *(folder.resolve() for folder in settings["specs"])]
        self.faults = cache(lambda *beside: load_faults(dict.fromkeys([*self.folders, *beside])))
        self.claims: dict[str, Claim] = {}
        self.workers = [Worker(parse_target(name)) for name in names]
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
                name = f"{claim.id}[{'-'.join(filter(None, [case, worker.target.name]))}]"
                yield CaseItem.from_parent(
                    self,
                    name=terminal.one_line(name),
                    case=(claim, case),
                    worker=worker,
                    catalog=catalog,
                )

    def _is_unasked_for(self, shared: _Shared) -> bool:
        """The operators' many cases come only with their own folder, or with their setting."""
        folder, start = BUILT_IN / Suite.OPERATORS, self.config.invocation_params.dir
        named = ((start / each.partition("::")[0]).resolve() for each in self.config.args)
        is_asked = Suite.OPERATORS in shared.suites or any(p.is_relative_to(folder) for p in named)
        return self.path.resolve().is_relative_to(folder) and not is_asked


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
        if result.verdict is Verdict.HOLDS:
            return
        excusable = not (shared.strict and result.fails_strictly)
        if excusable and not result.failed:
            pytest.skip(terminal.one_line(f"{result.verdict}: {result.reason}"))
        if excusable and result.known and (fault := self._catalog.faults.explaining(result)):
            # pytest.xfail() would format a traceback, which costs more than a hundred cases.
            reason = terminal.one_line(f"known fault: {fault.summary}")
            raise pytest.xfail.Exception(reason, pytrace=False)
        text = io.StringIO()
        results = Results((run,), {claim.id: ClaimInfo(claim.statement, claim.docs)})
        verdicts.print_failures(terminal.console(text, 100), results, [(0, result)], verbose=False)
        pytest.fail(text.getvalue().rstrip(), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._case[0].line - 1, self.name
