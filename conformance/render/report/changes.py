"""The table of which claims changed in which release: what is kept of runs on old releases."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from conformance import files
from conformance.errors import UsageError
from conformance.render.report.history import release_notes
from conformance.results import Results


class Change(NamedTuple):
    """With the first of the claim's values that differs."""

    release: str
    since: str
    claim: str
    verdicts: str
    case: str
    expression: str
    before: str
    after: str


def changes_in(results: Results) -> Iterator[Change]:
    for notes in release_notes(results):
        for claim in notes.changed:
            first = claim.values[0]
            value = (first.case, first.label, first.before, first.after)
            yield Change(notes.title, notes.previous, claim.id, ", ".join(claim.moves), *value)


def changes_csv(changes: Iterable[Change]) -> str:
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows([Change._fields, *changes])
    return output.getvalue()


def read_changes(path: Path) -> list[Change]:
    rows = [tuple(row) for row in csv.reader(io.StringIO(files.read_text(path))) if row]
    if rows[:1] != [Change._fields] or any(len(row) != len(Change._fields) for row in rows):
        raise UsageError(f"{path}: needs the columns {', '.join(Change._fields)}")
    return [Change(*row) for row in rows[1:]]
