"""The rules, in `tables/` of a folder of specs, that judge a cell from its own wording."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from conformance import files
from conformance.documents.statements import HEADER_SCOPE, Statement, statement_hash
from conformance.schema import Record


class Meaning(Record, frozen=True):
    wordings: list[str]
    observed: list[Any]  # the values that make such a cell true


class Column(Record, frozen=True):
    headers: list[str]
    claim: str
    rows: dict[str, str]  # the row's name -> a case of the claim
    meaning: list[Meaning]


class _File(Record, frozen=True):
    format: int
    column: list[Column]


class CellRule(NamedTuple):
    claim: str
    case: str
    true_if_observed: list[Any]


# The hash of a header cell -> the rule for the cells under it.
Columns = Mapping[str, Column]


def load_columns(folders: Iterable[Path]) -> Columns:
    paths = (path for folder in folders for path in sorted(folder.glob("tables/[!.]*.toml")))
    columns = (column for path in paths for column in files.read_toml(path, _File).column)
    return {header: column for column in columns for header in column.headers}


def rule_for(cell: Statement, columns: Columns) -> CellRule | None:
    """None unless the column, the row and the wording are all known."""
    row, header = cell.place or (None, "")
    column = (
        columns.get(statement_hash(cell.document, HEADER_SCOPE, header)) if cell.place else None
    )
    if column is None or row not in column.rows:
        return None
    for meaning in reversed(column.meaning):
        if _wording(cell.text) in map(_wording, meaning.wordings):
            return CellRule(column.claim, column.rows[row], meaning.observed)
    return None


def _wording(text: str) -> str:
    # U+FE0F only asks for a tick to be drawn in colour.
    return " ".join(text.replace("\ufe0f", "").split()).removesuffix(".").casefold()
