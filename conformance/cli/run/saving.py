"""Save a run with all that a report needs, since a report has no target to ask."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from conformance.catalog import Catalog
from conformance.catalog.reproducer import reproducer
from conformance.render.plan import MOST_IN_REPORTS, work_plan
from conformance.results import Result, Results, Run, Verdict
from conformance.results.storage import save_results
from conformance.runner.reproducing import described, generated_inputs, loading_of
from conformance.runner.scripts import case_reproducers, law_reproducers
from conformance.runner.worker import Worker

_MOST_HEAVY = 20  # The script of such a case takes another compilation.


def save(path: Path, results: Results, catalog: Catalog, workers: Sequence[Worker]) -> None:
    scripts = law_reproducers(workers[-1], catalog, results.runs[-1])
    claims = described(results, catalog, [each.target for each in workers], scripts)
    runs = (
        _with_reproducers(run, results, catalog, worker)
        for run, worker in zip(results.runs, workers, strict=True)
    )
    save_results(path, replace(results, runs=tuple(runs), claims=claims))


def _with_reproducers(run: Run, results: Results, catalog: Catalog, worker: Worker) -> Run:
    """For each refuted cell of the operators' grid, and for the first steps of the work plan."""
    examples = [step.example for step in work_plan(results, run)[:MOST_IN_REPORTS]]
    wanted = (*examples, *_one_for_each_cell(run))
    of_laws = [each for each in wanted if catalog.claims[each.claim].is_scripted_by_case]
    heavy = [each for each in of_laws if each.role.is_heavy]
    light = [each for each in of_laws if not each.role.is_heavy]
    scripts = case_reproducers(worker, catalog, light + heavy[:_MOST_HEAVY])
    loading = loading_of(worker.target, portable=True)
    for each in examples:
        if not catalog.claims[each.claim].is_scripted_by_case:
            claim, basis = catalog.claims[each.claim], results.claim(each.claim).basis
            scripts[each.key] = reproducer(claim, basis, loading, generated_inputs(each))
    found = (replace(r, reproducer=scripts[r.key]) if r.key in scripts else r for r in run.results)
    return replace(run, results=tuple(found))


def _one_for_each_cell(run: Run) -> list[Result]:
    """What is new comes first, within a cell and among them."""
    cells: dict[tuple[str, str], Result] = {}
    refuted = (each for each in run.results if each.verdict is Verdict.REFUTED)
    for result in sorted(refuted, key=lambda each: each.known):
        cells.setdefault((result.claim, result.role.subject), result)
    return list(cells.values())
