"""One pytest item for each case and target, run through the usual workers."""

import io
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import pytest
from autograd_conformance_pytest import CHECKED, declares_claims

from conformance import baseline
from conformance.baseline import Expectations
from conformance.baseline.storage import load_baseline
from conformance.catalog import BUILT_IN, Catalog, Claim, add_claims, cases_of, is_wanted
from conformance.catalog.fault_files import load_faults
from conformance.catalog.faults import KnownFaults
from conformance.documents.reviews.basis import bases
from conformance.errors import UsageError
from conformance.passing import RIGHT, Excuse, Item
from conformance.passing.cases import VANISHED, Checked, Terms, checked, has_other_targets
from conformance.plugins.pytest_closing import packed
from conformance.render import terminal, verdicts
from conformance.render.baseline import describe
from conformance.results import ClaimInfo, Result, Results, Run, claim_of
from conformance.runner.spreading import batches
from conformance.runner.suite import prepare_laws, run_cases
from conformance.runner.targets import DEFAULT_TARGETS, Target, parse_target
from conformance.runner.worker import DEFAULT_TIMEOUT, Worker
from conformance.settings import load_settings
from conformance.shipped import Suite, suites_named


class _Shared:
    """What all the spec files of one pytest process share."""

    def __init__(self, config: pytest.Config) -> None:
        settings = load_settings(config.rootpath)
        names = config.getoption("conformance_target") or settings["targets"] or DEFAULT_TARGETS
        self.timeout = settings["timeout"] or DEFAULT_TIMEOUT
        self.suites = config.getoption("conformance_suite") or settings["suites"]
        self.folders = [BUILT_IN, *(folder.resolve() for folder in settings["specs"])]
        self.faults = cache(lambda *above: load_faults(dict.fromkeys([*self.folders, *above])))
        self.claims: dict[str, Claim] = {}
        self.bases = cache(
            lambda *above: bases(Catalog(self.claims, KnownFaults(), (*self.folders, *above)))
        )
        targets = [parse_target(name) for name in names]
        self.workers = dict(zip(_distinct_names(targets), map(Worker, targets), strict=True))
        families = [target.family for target in targets]
        self.terms = Terms(
            settings["strict"], suites=self.suites, is_beside_others=has_other_targets(families)
        )
        self.expected: dict[str, Expectations] = {}
        self.terms_of = cache(self._terms_of)
        self.baseline = config.getoption("conformance_baseline") or settings["baseline"]
        if self.baseline:
            baseline.check_distinct(families)
            found = baseline.expectations_for(load_baseline(Path(self.baseline)), families)
            self.expected = dict(zip(self.workers, found, strict=True))
        stack = ExitStack()
        config.add_cleanup(stack.close)
        if not config.getoption("collectonly"):
            for worker in self.workers.values():  # The targets import while pytest collects.
                stack.enter_context(worker)

    def _terms_of(self, target: str) -> Terms:
        expected = self.expected.get(target)
        return replace(self.terms, expected=expected and expected.knowing(self.claims.values()))


def _distinct_names(targets: list[Target]) -> list[str]:
    """xdist takes two items of one id for one item."""
    short = [each.name for each in targets]
    names = [each.name if short.count(each.name) == 1 else each.typed for each in targets]
    for name in names:
        if names.count(name) > 1:
            raise UsageError(f"the target {name} is given twice")
    return names


_SHARED = pytest.StashKey[_Shared]()


class SpecCollector(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            if _SHARED not in self.config.stash:
                self.config.stash[_SHARED] = _Shared(self.config)
            shared = self.config.stash[_SHARED]
            if not is_wanted(self.path.resolve(), self._suites(shared)):
                return
            claims = add_claims(shared.claims, self.path, self.nodeid or self.path.name)
            folders = self._folders_above()
            catalog = Catalog(shared.claims, shared.faults(*folders), folders)
        except UsageError as error:
            raise self.CollectError(terminal.one_line(str(error))) from error
        prepare_laws(claims)
        cases = cases_of(claims)
        if any(claim.is_law for claim in claims):
            cases = [case for batch in batches(cases) for case in batch]
        for claim, case in cases:
            for target in shared.workers:
                name = terminal.one_line(f"{claim.id}[{'-'.join(filter(None, [case, target]))}]")
                yield CaseItem.from_parent(
                    self,
                    name=name,
                    nodeid=f"{self.nodeid}::{name}",  # Parsed as --lf and --sw parse theirs.
                    case=(claim, case),
                    target=target,
                    catalog=catalog,
                )

    def _suites(self, shared: _Shared) -> Collection[Suite]:
        """By default a suite other than core is collected only if a path inside it is given."""
        if shared.suites:
            return suites_named(shared.suites)
        start = self.config.invocation_params.dir
        paths = [(start / each.partition("::")[0]).resolve() for each in self.config.args]
        named = (s for s in Suite if any(path.is_relative_to(BUILT_IN / s) for path in paths))
        return {Suite.CORE, *named}

    def _folders_above(self) -> tuple[Path, ...]:
        """Any of them may be the one that `--specs` is given, and so hold faults and reviews."""
        start = self.config.invocation_params.dir
        tops = [self.config.rootpath, *(start / each for each in self.config.args)]
        own, *above = self.path.resolve().parents
        inside = (each for each in above if any(each.is_relative_to(t.resolve()) for t in tops))
        return (*reversed(list(inside)), own)


class CaseItem(pytest.Item):
    def __init__(
        self, *, case: tuple[Claim, str], target: str, catalog: Catalog, **node: Any
    ) -> None:
        super().__init__(**node)
        self._case, self._target, self._catalog = case, target, catalog
        setattr(self, CHECKED, None)

    def runtest(self) -> None:
        shared = self.config.stash[_SHARED]
        try:
            worker = shared.workers[self._target]
            run = run_cases(worker, self._catalog, [self._case], shared.timeout)
        except UsageError as error:
            self.session.shouldstop = terminal.one_line(str(error))
            raise pytest.fail.Exception(self.session.shouldstop, pytrace=False) from None
        (result,), terms = run.results, shared.terms_of(self._target)
        case = checked(result, terms, run.target.family)
        setattr(self, CHECKED, packed(self._target, case))
        if isinstance(case.item.standing, Excuse):
            self._excuse(result, case.item.standing)
        if case.item.standing is not RIGHT:
            pytest.fail(self._explanation(run, terms.expected), pytrace=False)

    def _excuse(self, result: Result, excuse: Excuse) -> NoReturn:
        if not excuse.is_decided:
            pytest.skip(terminal.one_line(f"{result.verdict}: {result.reason or excuse}"))
        fault = self._catalog.faults.explaining(result) if result.known else None
        reason = f"known fault: {fault.summary}" if fault else "expected by the baseline"
        # pytest.xfail() would format a traceback, which costs more than a hundred cases.
        raise pytest.xfail.Exception(terminal.one_line(reason), pytrace=False)

    def _explanation(self, run: Run, expected: Expectations | None) -> str:
        (result,), claim, text = run.results, self._case[0], io.StringIO()
        if expected and (change := expected.change(result)):
            text.write(f"{change}: {terminal.one_line(describe(expected, result))}\n")
        basis = self.config.stash[_SHARED].bases(*self._catalog.folders)
        info = ClaimInfo(claim.statement, claim.docs, basis=basis[claim.id])
        results = Results((run,), {claim.id: info})
        verdicts.print_failures(terminal.console(text, 100), results, [(0, result)], verbose=False)
        return text.getvalue().rstrip()

    def reportinfo(self) -> tuple[Path, int, str]:
        # Were this the name itself, -v would print its dots as "::", which selects nothing.
        return self.path, self._case[0].line - 1, f"claim {self.name}"


class VanishedItem(pytest.Item):
    """A case of the user's that the baseline covers, and that its file no longer has."""

    def __init__(self, *, case: str, target: str, **node: Any) -> None:
        super().__init__(**node)
        setattr(self, CHECKED, packed(target, Checked(Item(case, VANISHED))))

    def runtest(self) -> None:
        pytest.fail(f"It is in the baseline and in no spec. {VANISHED.remedy}", pytrace=False)


def vanished_items(session: pytest.Session) -> Iterator[pytest.Item]:
    """pytest may be given some of the files, so one that it was not given only has to exist."""
    shared = session.config.stash[_SHARED]
    names = Catalog(shared.claims, KnownFaults(), ()).case_names
    collected = {claim.file.path for claim in shared.claims.values()}

    @cache
    def was_not_given(place: str) -> bool:
        path = (Path(shared.baseline).parent / place).resolve()
        return path not in collected and declares_claims(path)

    for target, expected in shared.expected.items():
        for case in sorted(expected.covered - names):
            place = expected.own.get(claim_of(case))
            if place and not was_not_given(place):
                name = terminal.one_line(f"{case}[{target}]")
                yield VanishedItem.from_parent(session, name=name, case=case, target=target)
