"""The baseline of `conformance run`: checked before the run, and updated after it."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from conformance import baseline, files
from conformance.baseline import Baseline
from conformance.baseline.storage import load_baseline, save_baseline
from conformance.catalog import Catalog
from conformance.errors import UsageError
from conformance.results import Run


def open_baseline(
    arguments: argparse.Namespace, families: list[str], catalog: Catalog
) -> Baseline | None:
    path = arguments.baseline
    if path is None:
        if arguments.update_baseline:
            raise UsageError("--update-baseline needs --baseline FILE")
        return None
    baseline.check_distinct(families)
    if arguments.update_baseline:
        files.check_writable(path)
        return _so_far(path, catalog, to_edit=False)
    if not path.exists():
        raise UsageError(f"{path}: no such baseline; create it with --update-baseline")
    stored = load_baseline(path, catalog.may_have)
    baseline.expectations_for(stored, families)
    return stored


def update_baseline(path: Path, runs: Sequence[Run], catalog: Catalog) -> Baseline:
    """The file is read again, since another run may have updated it during this one."""
    with files.locked(path):
        stored = _so_far(path, catalog, to_edit=True)
        for run in runs:
            stored = baseline.updated(stored, run, catalog, path.parent)
        if not any(run.is_selection for run in runs):
            stored = baseline.pruned(stored, catalog)
        save_baseline(path, stored)
    return stored


def _so_far(path: Path, catalog: Catalog, to_edit: bool) -> Baseline:
    is_new = not (path.exists() and path.stat().st_size)
    return Baseline() if is_new else load_baseline(path, catalog.may_have, to_edit)
