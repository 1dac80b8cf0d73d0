"""Read the files in `grids/`, which lay cases out as behaviour tables."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from conformance import files
from conformance.catalog import Catalog
from conformance.results.grids import Grid, Reading
from conformance.schema import KeyPath, Mismatch, Record
from conformance.shipped import BUILT_IN, is_shipped


class _Source(Record, frozen=True, kw_only=True):
    """A cell takes each key from its column, or else from its row, or else from its grid."""

    claim: str = ""
    read: str | tuple[str, ...] = ()
    pick: tuple[int | str, ...] = ()
    words: dict[str, str] = field(default_factory=dict)


class _Line(_Source, frozen=True):
    label: str
    case: str = ""


class _Row(_Line, frozen=True):
    without: tuple[str, ...] = ()
    """The labels of the columns for which there is no such case."""


class _Grid(_Source, frozen=True):
    name: str
    title: str
    rows: Annotated[tuple[_Row, ...], Meta(min_length=1)]
    columns: Annotated[tuple[_Line, ...], Meta(min_length=1)]
    corner: str = ""
    first_screen: bool = False


class _File(Record, frozen=True):
    format: int
    grid: tuple[_Grid, ...]


@cache
def shipped_grids() -> tuple[Grid, ...]:
    return tuple(grids_in(BUILT_IN, {}))


def own_grids(catalog: Catalog) -> tuple[Grid, ...]:
    homes = {grid.name: "a shipped grid" for grid in shipped_grids()}
    folders = (each for each in catalog.folders if not is_shipped(each))
    return tuple(grid for folder in folders for grid in grids_in(folder, homes, catalog))


def grids_in(folder: Path, homes: dict[str, str], catalog: Catalog | None = None) -> Iterator[Grid]:
    """`homes` says where each name is taken. With a catalog, each cell's case must be in it."""
    for path in sorted(folder.glob("grids/[!.]*.toml")):
        for number, grid in enumerate(files.read_toml(path, _File, is_shipped(path)).grid):
            with files.naming_the_line(path, "grid"):
                if grid.name in homes:
                    raise Mismatch(f"{homes[grid.name]} has this name too", [number, "name"])
                cells = tuple(_cells(grid, number, catalog))
            homes[grid.name] = path.name
            yield Grid(grid.name, grid.title, cells, grid.corner, grid.first_screen)


def _cells(grid: _Grid, number: int, catalog: Catalog | None) -> Iterator[Reading]:
    for key, lines in (("rows", grid.rows), ("columns", grid.columns)):
        if len({each.label for each in lines}) < len(lines):
            raise Mismatch(f"two of the {key} have the same label", [number, key])
    for place, row in enumerate(grid.rows):
        where: KeyPath = [number, "rows", place, "label"]
        for label in set(row.without) - {column.label for column in grid.columns}:
            raise Mismatch(f"'without' names {label!r}, which is no column's label", where)
        for column in (each for each in grid.columns if each.label not in row.without):
            cell = _cell(grid, row, column)
            is_checked = catalog and not catalog.is_in_other_suite(cell.claim)
            if catalog and is_checked and (problem := catalog.lacks(*cell.key)):
                raise Mismatch(problem, where)
            yield cell


def _cell(grid: _Grid, row: _Row, column: _Line) -> Reading:
    read = column.read or row.read or grid.read
    return Reading(
        row.label,
        column.label,
        claim=column.claim or row.claim or grid.claim or grid.name,
        case="/".join(filter(None, (row.case, column.case))),
        labels=(read,) if isinstance(read, str) else read,
        pick=column.pick or row.pick or grid.pick,
        words=grid.words | row.words | column.words,
    )
