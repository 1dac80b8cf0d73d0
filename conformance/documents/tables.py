"""The rules, in `tables/` of a folder of specs, that judge a cell from its own wording."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance import files
from conformance.documents.statements import HEADER_SCOPE, Statement, statement_hash
from conformance.errors import UsageError


@dataclass(frozen=True)
class Column:
    claim: str
    rows: Mapping[str, str]  # the row's name -> a case of the claim
    meanings: Mapping[str, list[Any]]  # a wording -> the observed values that make it true


@dataclass(frozen=True)
class CellRule:
    claim: str
    case: str
    true_if_observed: list[Any]


# The hash of a header cell -> the rule for the cells under it.
Columns = Mapping[str, Column]


def load_columns(folders: Iterable[Path]) -> Columns:
    return {
        header: column
        for folder in folders
        for path in sorted(folder.glob("tables/[!.]*.toml"))
        for header, column in _read(path).items()
    }


def rule_for(cell: Statement, columns: Columns) -> CellRule | None:
    """None unless the column, the row and the wording are all known."""
    if cell.place is None:
        return None
    column = columns.get(statement_hash(cell.document, HEADER_SCOPE, cell.place.column))
    row, wording = ", ".join(cell.place.row), _wording(cell.text)
    if column is None or row not in column.rows or wording not in column.meanings:
        return None
    return CellRule(column.claim, column.rows[row], column.meanings[wording])


def _wording(text: str) -> str:
    # U+FE0F only asks for a tick to be drawn in colour.
    return " ".join(text.replace("\ufe0f", "").split()).removesuffix(".").casefold()


def _read(path: Path) -> dict[str, Column]:
    data = files.read_toml(path)
    files.check_format(data, path, "table rules")
    entries = data.get("column")
    if data.keys() != {"format", "column"} or not isinstance(entries, list):
        raise UsageError(f"{path}: needs `format` and [[column]] tables, and nothing else")
    columns: dict[str, Column] = {}
    for number, entry in enumerate(entries, 1):
        columns |= _column(entry, f"{path}: column {number}")
    return columns


def _column(entry: object, where: str) -> dict[str, Column]:
    match entry:
        case {
            "headers": list(headers),
            "claim": str(claim),
            "rows": dict(rows),
            "meaning": list(meanings),
            **others,
        } if not others and _are_strings([*headers, *rows.values()]):
            wordings = {text: value for each in meanings for text, value in _meaning(each, where)}
            return dict.fromkeys(headers, Column(claim, rows, wordings))
    raise UsageError(f"{where} needs headers (hashes), claim, rows (name = case) and meaning")


def _meaning(entry: object, where: str) -> list[tuple[str, list[Any]]]:
    match entry:
        case {"wordings": list(wordings), "observed": list(values)} if _are_strings(wordings):
            return [(_wording(text), values) for text in wordings]
    raise UsageError(f"{where}: each meaning needs the lists wordings and observed")


def _are_strings(values: Iterable[object]) -> bool:
    return all(isinstance(value, str) for value in values)
