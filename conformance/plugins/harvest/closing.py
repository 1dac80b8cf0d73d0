"""Decide a harvest by the one rule, write its files, and say what it found."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Self

import pytest

from conformance import baseline, files
from conformance.baseline import Baseline, Expectations
from conformance.baseline.storage import load_baseline, save_baseline
from conformance.catalog import Catalog
from conformance.catalog.faults import KnownFaults
from conformance.errors import UsageError
from conformance.passing import Item, Problem, decide
from conformance.passing.cases import ERROR, REFUTED, Checked, Terms, asked_of, checked
from conformance.plugins.harvest.examining import Crop, Examined
from conformance.plugins.harvest.unreached import unreached
from conformance.results import HARVEST, Basis, ClaimInfo, Results, Run, TargetInfo, Verdict
from conformance.results.storage import save_results
from conformance.settings import load_settings

_UPDATE = "--conformance-update-baseline"
_RECORD = f"record it with --conformance-baseline FILE {_UPDATE}."
_REMEDIES = {REFUTED: f"Mend it, or {_RECORD}", ERROR: f"Report it as a bug of check, or {_RECORD}"}
_LOST = Problem("lost", "Find what crashed it, by running without xdist.", is_decided=False)
_NOTHING = "nothing was checked: no test called a custom Function or operator on floating tensors"

Line = tuple[str, bool]  # With whether it fails the run.


@dataclass(frozen=True)
class Files:
    baseline: Path | None
    updates: bool
    results: Path | None

    @classmethod
    def of(cls, config: pytest.Config) -> Self:
        """Absolute, since a test may change the working folder. A mistake stops the run early."""
        names = (
            config.getoption("conformance_baseline") or load_settings(config.rootpath)["baseline"],
            config.getoption("conformance_json"),
        )
        stored, results = (config.invocation_params.dir / name if name else None for name in names)
        own = cls(stored, config.getoption("conformance_update_baseline"), results)
        if own.updates and not stored:
            raise UsageError(f"{_UPDATE} needs --conformance-baseline FILE")
        if results and (
            results.suffix == ".py" or (stored and results.resolve() == stored.resolve())
        ):
            raise UsageError(f"--conformance-json would overwrite {results.name}")
        for output in filter(None, (results, stored if own.updates else None)):
            files.check_writable(output)
        own.stored()
        return own

    def stored(self) -> Baseline:
        path = self.baseline
        if path is None or (self.updates and not (path.exists() and path.stat().st_size)):
            return Baseline()
        if not path.exists():
            raise UsageError(f"{os.path.relpath(path)}: no such baseline; create it with {_UPDATE}")
        return load_baseline(path, to_edit=self.updates)


def closed(crop: Crop, given: Files, root: Path) -> tuple[int, list[Line]]:
    results = tuple(result for each in crop.examined for result in each.results)
    run = Run(crop.target or TargetInfo(HARVEST), results)
    if given.results and results:
        save_results(given.results, Results((run,), {r.claim: _info(r.claim) for r in results}))
    terms = Terms(expected=_expectations(given, run))
    cases = {each.case: _standings(each, terms) for each in crop.examined}
    failing = [each for each in crop.examined if not all(c.item.passes for c in cases[each.case])]
    lines = [*_findings(failing), *((line, False) for line in _extent(crop, root))]
    own = [case for each in cases.values() for case in each]
    own += [Checked(Item("a worker's calls", _LOST))] * crop.lost
    if not own:
        return 2, [*lines, (_NOTHING, True)]
    decision = decide([replace(a, where="in the harvest") for a in asked_of("the harvest", own)])
    objections = (each.replace(" --update-baseline", f" {_UPDATE}") for each in decision.objections)
    lines += [*((line, False) for line in decision.excused), *((line, True) for line in objections)]
    return decision.code, lines


def _info(claim: str) -> ClaimInfo:
    law = claim.partition(".")[2]
    return ClaimInfo(f"A call that the tests make obeys the law {law}.", basis=Basis.CALCULUS)


def _expectations(given: Files, run: Run) -> Expectations | None:
    if given.baseline and given.updates and run.results:
        with files.locked(given.baseline):
            no_claims, folder = Catalog({}, KnownFaults(), ()), given.baseline.parent
            save_baseline(given.baseline, baseline.updated(given.stored(), run, no_claims, folder))
    return given.stored().targets.get(HARVEST)


def _standings(examined: Examined, terms: Terms) -> list[Checked]:
    """As for `check`, the other laws count only beside a decided gradient or a surrogate."""
    found = []
    for index, result in enumerate(examined.results):
        case = checked(result, terms, HARVEST)
        standing = case.item.standing
        if isinstance(standing, Problem) and standing in _REMEDIES:
            standing = replace(standing, remedy=_REMEDIES[standing])
        is_control = index > 0 and not (result.failed or examined.is_step)
        item = Item(result.name, standing, result.reason, is_control)
        found.append(case._replace(item=item))
    return found


def _findings(failing: Sequence[Examined]) -> Iterator[Line]:
    """Calls of one subject that break the same laws share one explanation."""

    def kind(each: Examined) -> tuple[str, list[str]]:
        return each.subject, [result.claim for result in each.results if result.failed]

    for _, group in groupby(sorted(failing, key=kind), kind):
        first, *others = sorted(group, key=lambda each: each.rank)
        yield first.case + f", and {len(others)} more sets of options" * bool(others), True
        yield f"{first.text}\n" + f"\n{first.test}\n" * bool(first.test), False


def _extent(crop: Crop, root: Path) -> Iterator[str]:
    subjects = {each.subject for each in crop.examined}
    yield f"calls checked: {len(crop.examined):,}; Functions and operators: {len(subjects):,}"
    undecided = Counter(
        (each.subject, each.results[0].reason)
        for each in crop.examined
        if each.results[0].verdict in (Verdict.SKIPPED, Verdict.UNSUPPORTED)
    )
    yield from (f"gradient undecided: {subject}: {reason}" for subject, reason in undecided)
    for subject, reason in sorted(crop.passed_over.items()):
        yield f"a call was not kept: {subject}: {reason}"
    if unkept := sorted(crop.reached - subjects - crop.passed_over.keys()):
        yield f"reached, but by no call that can be checked: {', '.join(unkept)}"
    if names := unreached(root, crop.loaded, crop.reached):
        yield f"not reached by any test: {', '.join(names)}"
