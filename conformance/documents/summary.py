"""The one line about the documentation that `conformance run` prints."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conformance.catalog import Catalog
from conformance.documents.judge import judge_documents
from conformance.documents.library import fetch_library
from conformance.documents.report import Judged, count_statuses
from conformance.documents.status import Status
from conformance.results import Run
from conformance.runner.worker import Worker


def start_summary(worker: Worker, catalog: Catalog, paths: Iterable[Path]) -> Callable[[Run], str]:
    """Fetch the docstrings now, and parse them in a thread while the worker runs its cases.

    The function that is returned takes that worker's run, and gives the line.
    """
    pool = ThreadPoolExecutor(1)
    library = pool.submit(fetch_library(worker, catalog, paths))
    pool.shutdown(wait=False)

    def summarise(run: Run) -> str:
        statements = judge_documents(library.result(), run).statements
        is_reworded = any(each.status is Status.UNREVIEWED for each in statements)
        warning = "warning: some are new or reworded, " if is_reworded else ""
        return f"docs of {run.target.title}: {tally(statements)}; {warning}see `conformance docs`"

    return summarise


def tally(statements: Sequence[Judged]) -> str:
    """As in "12 statements: 9 confirmed, 3 wrong (2 known)"."""
    counts = count_statuses(statements)
    known = sum(each.known for each in statements if each.status is Status.WRONG)
    order = sorted(
        counts, key=lambda each: (each is not Status.CONFIRMED, list(Status).index(each))
    )
    parts = [
        f"{counts[status]} {status}" + (f" ({known} known)" if status is Status.WRONG else "")
        for status in order
    ]
    total = f"{len(statements)} statement{'' if len(statements) == 1 else 's'}"
    return f"{total}: {', '.join(parts)}" if parts else total
