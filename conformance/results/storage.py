"""The results file: strict JSON that every later release can open."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from conformance import files
from conformance.errors import UsageError
from conformance.results import (
    UNSTATED,
    ClaimInfo,
    Observation,
    Result,
    Results,
    Run,
    Verdict,
    family_of,
    telling_runs,
)
from conformance.results.packed import check_packed
from conformance.results.values import agrees

MAX_VALUE_DEPTH = 100
_LARGEST = sys.float_info.max
_MAY_BE_NULL = ("observed", "documented", "raises", "warns")


def save_results(path: Path, results: Results) -> None:
    runs = [
        {
            "target": vars(run.target),
            "suite": run.suite,
            "seed": run.seed,
            "results": [_result_data(result) for result in run.results],
        }
        for run in results.runs
    ]
    claims = {id: vars(claim) for id, claim in results.claims.items()}
    files.write_json(path, {"format": files.FORMAT, "runs": runs, "claims": claims})


def _result_data(result: Result) -> dict[str, Any]:
    return {
        "claim": result.claim,
        "case": result.case,
        "verdict": result.verdict,
        "observations": [observation_data(each) for each in result.observations],
        "known": result.known or result.left_out,
        **_unless_empty(result, "reason", "output", "source", "inputs", "cause", "traceback"),
    }


def observation_data(observation: Observation) -> dict[str, Any]:
    return {
        "label": observation.label,
        "observed": observation.observed,
        "documented": observation.documented,
        "matches": observation.matches,
        **_unless_empty(observation, "tensors", "message", "unlike", "bound"),
    }


def _unless_empty(record: object, *names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names if getattr(record, name)}


def load_results(path: Path) -> Results:
    return parse_results(read_saved(path), path)


def read_saved(path: Path) -> Any:
    """The JSON of `run` or of `docs`, with each object in the form that today's classes declare."""
    return files.read_json(path, _as_declared)


def parse_results(data: object, path: Path) -> Results:
    results = files.convert_json(data, Results, path, "a results file of `conformance run`")
    if not results.runs:
        raise UsageError(f"{path}: holds no run")
    for run in results.runs:
        if len({result.key for result in run.results}) < len(run.results):
            raise UsageError(f"{path}: the run of {run.target.name} lists a case twice")
        for observation in (each for result in run.results for each in result.observations):
            check_packed(observation.observed, path)
    return results


def combine(parts: Iterable[Results]) -> Results:
    """One set of results. Runs of one target that share no case are pieces of one column."""
    runs: list[Run] = []
    claims: dict[str, ClaimInfo] = {}
    sources: list[tuple[Run, Results]] = []
    seen: dict[tuple[str, str], list[Result]] = {}
    for part in parts:
        part = replace(part, runs=tuple(_sharing(run, seen) for run in part.runs))
        claims |= part.claims
        sources += ((run, part) for run in part.runs)
        for run in part.runs:
            index = next((i for i, other in enumerate(runs) if _are_pieces(other, run)), None)
            if index is None:
                runs.append(run)
            else:
                runs[index] = replace(run, results=runs[index].results + run.results)
    for id, telling in telling_runs([run for run, _ in sources]).items():
        if (info := sources[telling][1].claim(id)).reproducer and info.source == claims[id].source:
            claims[id] = replace(claims[id], reproducer=info.reproducer)
    return Results(tuple(runs), claims)


def _sharing(run: Run, seen: dict[tuple[str, str], list[Result]]) -> Run:
    """Most cases go alike on many targets, and a dozen copies of them would fill a gigabyte."""

    def shared(result: Result) -> Result:
        earlier = seen.setdefault(result.key, [])
        for other in reversed(earlier):
            if other == result and result.is_as_expected:
                return other
        earlier.append(result)
        return result

    return replace(run, results=tuple(map(shared, run.results)))


def _are_pieces(a: Run, b: Run) -> bool:
    return (a.target, a.suite, a.seed) == (b.target, b.suite, b.seed) and {
        result.key for result in a.results
    }.isdisjoint(result.key for result in b.results)


def _as_declared(data: dict[str, Any]) -> dict[str, Any]:
    if None in data.values():
        data = {k: value for k, value in data.items() if value is not None or k in _MAY_BE_NULL}
    if "label" in data and "observed" in data and "documented" in data:
        _check_size([data["observed"], data["documented"]])
        if "matches" not in data:
            data["matches"] = agrees(data["observed"], data["documented"])
    elif "claim" in data and "verdict" in data:
        if "inputs" in data:
            _check_size([data["inputs"]], -1)
        data.setdefault("case", "")
        _supply_bounds(data)
        if data["verdict"] == Verdict.UNSUPPORTED:
            data["left_out"] = data.pop("known", False)
    elif type(target := data.get("target")) is dict and type(target.get("name")) is str:
        target.setdefault("pytorch", family_of(target["name"]).partition(":")[0] == "torch")
    return data


def _supply_bounds(result: dict[str, Any]) -> None:
    """The first release stored none. These are the narrowest that its laws relied on."""
    claim, observations = str(result["claim"]), result.get("observations")
    if claim.startswith("operator.") and type(observations) is list:
        share = 1e-3 if claim in ("operator.float32", "operator.continuity") else 1e-5
        for each in observations:
            if type(each) is dict and "bound" not in each and each.get("documented") != UNSTATED:
                sizes = [*map(abs, _floats_in(each.get("documented")))]
                each["bound"] = share * max(1e-2, *sizes) if sizes else 0.0


def _floats_in(value: Any) -> Iterator[float]:
    if type(value) is float:
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _floats_in(item)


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
