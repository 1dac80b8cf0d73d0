"""The results file: strict JSON that every later release can open."""

import hashlib
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import MISSING, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, TextIO

from conformance import files, schema
from conformance.errors import UsageError
from conformance.results import (
    Observation,
    Result,
    Results,
    Role,
    Run,
    Verdict,
    family_of,
)
from conformance.results.packed import check_packed
from conformance.results.released import upgraded
from conformance.results.streaming import streamed
from conformance.results.values import agrees

MAX_VALUE_DEPTH = 100
_LARGEST = sys.float_info.max
_ALWAYS_STORED = ("observations", "known")
_MOST_RECENT = 20_000
_REPEATED_TEXTS = ("claim", "case", "source", "reason", "cause", "label")


class Pool:
    """Holds once what the results of some files have in common: most cases go alike everywhere.

    Things are told apart by their text, since Python takes True and 1 for equal.
    """

    def __init__(self) -> None:
        self._results: dict[bytes, Result] = {}
        self._recent: dict[str, Any] = {}

    def result(self, data: Any, text: str) -> Any:
        """What is no result is left as it is, for the check of the whole file to name."""
        digest = hashlib.blake2b(text.encode(), digest_size=15).digest()
        if digest not in self._results:
            try:
                self._results[digest] = schema.convert(self._compact(data), Result)
            except schema.Mismatch:
                return data
        return self._results[digest]

    def _compact(self, data: Any) -> Any:
        if len(self._recent) > _MOST_RECENT:
            self._recent.clear()
        if type(data) is not dict:
            return data
        for key in _REPEATED_TEXTS:
            if type(data.get(key)) is str:
                data[key] = sys.intern(data[key])
        if "role" in data:
            data["role"] = self._once(data["role"], Role)
        if type(data.get("observations")) is list:
            data["observations"] = [self._once(each, Observation) for each in data["observations"]]
        for key in ("observed", "documented"):
            if key in data:
                data[key] = self._recent.setdefault(repr(data[key]), data[key])
        return _as_declared(data)

    def _once(self, data: Any, kind: type) -> Any:
        key = f"{kind.__name__} {data!r}"
        if key not in self._recent:
            self._recent[key] = schema.convert(self._compact(data), kind)
        return self._recent[key]


def save_results(path: Path, results: Results) -> None:
    files.write_json(path, {"format": files.FORMAT, **stored_keys(results)}, stored_keys)


def stored_keys(record: Any) -> dict[str, Any]:
    """Those of one of our dataclasses. A field that is not compared is not stored either."""
    keys = {
        name: value
        for name, default in _stored_fields(record.__class__)
        if (value := getattr(record, name)) != default or name in _ALWAYS_STORED
    }
    return keys | {"known": True} if keys.pop("left_out", False) else keys


@cache
def _stored_fields(kind: Any) -> list[tuple[str, object]]:
    is_sparse = kind in (Result, Observation, Role)
    return [(f.name, f.default if is_sparse else MISSING) for f in fields(kind) if f.compare]


def load_results(path: Path, pool: Pool | None = None) -> Results:
    return parse_results(read_saved(path, pool), path)


def load_together(paths: Iterable[Path]) -> list[Results]:
    pool = Pool()
    return [load_results(path, pool) for path in paths]


def read_saved(path: Path, pool: Pool | None = None) -> Any:
    """The JSON of `run` or of `docs`, with each object in the form that today's classes declare."""
    # A pipe, UTF-16 and any file with a fault are left to the plain reader, which names the fault.
    with suppress(OSError, ValueError, RecursionError):
        if path.is_file() and path.stat().st_size <= files.MAX_JSON_BYTES:
            with path.open(encoding="utf-8-sig") as file:
                return _read_in_pieces(file, pool or Pool())
    return files.read_json(path, _as_declared)


def _read_in_pieces(file: TextIO, pool: Pool) -> Any:
    data = streamed(file, {"runs": [{"results": [pool.result]}]})
    runs = data.get("runs") if type(data) is dict else None
    for each in (data, *(runs if type(runs) is list else ())):
        if type(each) is dict:
            _as_declared(each)
    return data


def parse_results(data: object, path: Path) -> Results:
    results = files.convert_json(data, Results, path, "a results file of `conformance run`")
    if not results.runs:
        raise UsageError(f"{path}: holds no run")
    for run in results.runs:
        if len({result.key for result in run.results}) < len(run.results):
            raise UsageError(f"{path}: the run of {run.target.name} lists a case twice")
        for observation in (each for result in run.results for each in result.observations):
            check_packed(observation.observed, path)
    runs = (_with_folders(run, results) for run in upgraded(results).runs)
    return replace(results, runs=tuple(runs))


def _with_folders(run: Run, results: Results) -> Run:
    """A file holds no path, but each claim's file starts with the name of its folder of specs."""
    places = {r.claim: results.claim(r.claim).file for r in run.results if r.role.is_own}
    folders = {id: file.partition("/")[0] for id, file in places.items() if "/" in file}
    return replace(run, spec_folders=folders)


def _as_declared(data: dict[str, Any]) -> dict[str, Any]:
    if "label" in data and "observed" in data and "documented" in data:
        _check_size([data["observed"], data["documented"]])
        if "matches" not in data:  # Another program that writes results may leave it to us.
            data["matches"] = agrees(data["observed"], data["documented"])
    elif "claim" in data and "verdict" in data:
        if "inputs" in data:
            _check_size([data["inputs"]], -1)
        if data["verdict"] == Verdict.UNSUPPORTED:
            data["left_out"] = data.pop("known", False)
    elif type(target := data.get("target")) is dict and type(target.get("name")) is str:
        target.setdefault("pytorch", family_of(target["name"]).partition(":")[0] == "torch")
    return data


def _check_size(values: Iterable[Any], depth: int = 0) -> None:
    if depth > MAX_VALUE_DEPTH:
        raise ValueError("too deep to compare")
    for value in values:
        kind = type(value)
        if kind is float or kind is int:
            if abs(value) > _LARGEST:
                raise ValueError("too large to compare")
        elif kind is list or kind is dict:
            _check_size(value if kind is list else value.values(), depth + 1)
