"""Run cases on started workers, behind a progress bar."""

from collections.abc import Sequence

from conformance.catalog import Case, Catalog
from conformance.render import terminal
from conformance.results import ClaimInfo, Results
from conformance.runner.suite import run_cases, side_by_side
from conformance.runner.worker import Worker


def run_selected(
    workers: Sequence[Worker], catalog: Catalog, cases: Sequence[Case], timeout: float
) -> Results:
    with terminal.progress("running", len(cases) * len(workers)) as advance:
        runs = side_by_side(lambda each: run_cases(each, catalog, cases, timeout, advance), workers)
    return Results(tuple(runs), {c.id: ClaimInfo(c.statement, c.docs) for c, _ in cases})
