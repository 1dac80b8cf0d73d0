"""Add to each statement that fails the check what would help it to pass."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from conformance.documents.library import Library
from conformance.documents.reviews.suggesting import ClaimFinder
from conformance.documents.sources.docstrings import Parameters
from conformance.documents.sources.installed import fetch_signatures
from conformance.documents.status import Judged, Status
from conformance.documents.status.report import DocsReport
from conformance.passing.statements import fails
from conformance.runner.worker import Worker

_NAME = re.compile(r"(?<![\w.])torch(?:\.[A-Za-z]\w*\b)+")


def with_advice(report: DocsReport, library: Library, worker: Worker) -> DocsReport:
    failing = list(filter(fails, report.statements))
    if not failing:
        return report
    names = sorted({name for each in failing for name in _names(each)})
    present = fetch_signatures(worker, names) if names else {}
    finder = ClaimFinder(library)

    def advised(statement: Judged) -> Judged:
        is_new = statement.status is Status.UNREVIEWED and not statement.earlier_review
        closest = finder.closest(statement) if is_new else []
        return replace(
            statement,
            closest=tuple(each.id for each in closest),
            closest_states=tuple(each.statement for each in closest),
            absent=tuple(_absent(statement, present, library)),
        )

    return replace(
        report, statements=tuple(advised(s) if fails(s) else s for s in report.statements)
    )


def _names(statement: Judged) -> list[str]:
    """PyTorch's, in it and of its docstring."""
    return list(dict.fromkeys(_NAME.findall(f"{statement.document} {statement.text}")))


def _absent(
    statement: Judged, present: Mapping[str, Parameters | None], library: Library
) -> Iterator[str]:
    yield from (name for name in _names(statement) if name not in present)
    docstring = library.shelf.docstrings.by_name.get(statement.document)
    installed = present.get(statement.document)
    if docstring and installed is not None:
        words = re.findall(r"\w+", f"{statement.scope} {statement.text}")
        added = (name for name in docstring.parameters or () if name not in installed)
        yield from (f"parameter {name}" for name in added if name in words and name != "self")
