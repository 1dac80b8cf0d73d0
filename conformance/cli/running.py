"""Run cases on started workers, behind a progress bar."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from conformance.catalog import Catalog
from conformance.catalog.grids import own_grids
from conformance.documents.reviews.basis import bases
from conformance.render import terminal
from conformance.results import ClaimInfo, Results, Run
from conformance.runner import exploring
from conformance.runner.origins import warn_of_hidden_module
from conformance.runner.spreading import Cores
from conformance.runner.suite import prepare_laws, run_cases, side_by_side
from conformance.runner.worker import Worker


def run_selected(
    workers: Sequence[Worker],
    catalog: Catalog,
    filters: Sequence[str],
    timeout: float,
    first: Callable[[Worker], None] = lambda worker: None,
    seed: int = 0,
    stored: Sequence[Run] = (),
) -> Results:
    """`first` gets each worker before its cases do, and holds up no other worker.

    With a seed, the generated calls are drawn, unless a `stored` run with that seed lists them.
    """
    if not seed:
        cases = catalog.select(filters)
    elif alike := [run for run in stored if run.seed == seed]:
        cases = exploring.as_stored(catalog, filters, alike)
    else:
        cases = exploring.redrawn(catalog, filters, seed)
    claims = dict.fromkeys(claim for claim, _ in cases)
    grids = [g for g in own_grids(catalog) if {c.claim for c in g.cells} & {c.id for c in claims}]
    prepare_laws(claims)
    basis, cores = bases(catalog), Cores(len(workers))
    with terminal.progress("running", len(cases) * len(workers)) as advance:

        def run(worker: Worker) -> Run:
            warn_of_hidden_module(worker)
            ran = run_cases(worker, catalog, cases, timeout, advance, cores, lambda: first(worker))
            return exploring.explained(replace(ran, seed=seed), worker, catalog, timeout)

        runs = side_by_side(run, workers)
    infos = {
        each.id: ClaimInfo(each.statement, each.docs, source=each.source, basis=basis[each.id])
        for each in claims
    }
    marked = (replace(run, filters=tuple(filters), usage=catalog.usage) for run in runs)
    return Results(tuple(marked), infos, tuple(grids))
