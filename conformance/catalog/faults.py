"""Known faults of PyTorch, each tied to the very value that it produces."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from conformance import files
from conformance.catalog.shipped import BUILT_IN
from conformance.errors import UsageError
from conformance.results import Result
from conformance.results.fingerprints import fingerprint, same_fingerprint

_KEYS = {"claim": str, "summary": str, "observed": dict, "silent": bool, "upstream": int}


@dataclass(frozen=True)
class Fault:
    claim: str
    summary: str
    observed: Mapping[str, list[str]]
    """The fingerprint of each case that shows the fault."""
    silent: bool = False
    upstream: int | None = None
    shipped: bool = False
    """Ours are faults of PyTorch, and excuse no other framework."""

    def explains(self, result: Result) -> bool:
        return (
            result.failed
            and result.claim == self.claim
            and same_fingerprint(fingerprint(result), self.observed.get(result.case, ()))
        )


def load_faults(folders: Iterable[Path]) -> tuple[Fault, ...]:
    paths = (path for folder in folders for path in sorted(folder.glob("faults/*.toml")))
    return tuple(
        replace(fault, shipped=path.is_relative_to(BUILT_IN))
        for path in paths
        for fault in _read(path)
    )


def _read(path: Path) -> list[Fault]:
    data = files.read_toml(path)
    files.check_format(data, path, "faults")
    entries = data.get("fault", [])
    if data.keys() - {"format", "fault"} or not isinstance(entries, list):
        raise UsageError(f"{path}: only `format` and [[fault]] tables belong here")
    return [_fault(entry, f"{path}: fault {number}") for number, entry in enumerate(entries, 1)]


def _fault(entry: Any, where: str) -> Fault:
    if not isinstance(entry, dict) or not entry.keys() >= {"claim", "summary", "observed"}:
        raise UsageError(f"{where} needs claim, summary and observed")
    for key, value in entry.items():
        if key not in _KEYS:
            raise UsageError(f"{where} has the unknown key {key!r}")
        if not isinstance(value, _KEYS[key]):
            raise UsageError(f"{where}: {key} must be a {_KEYS[key].__name__}")
    for case, lines in entry["observed"].items():
        if not (isinstance(lines, list) and lines and all(isinstance(x, str) for x in lines)):
            raise UsageError(f"{where}: case {case!r} needs a list of fingerprint lines")
    return Fault(**entry)
