"""The results file: strict JSON that every later release can open."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from conformance import files
from conformance.errors import UsageError
from conformance.results import (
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
        **_unless_empty(observation, "tensors", "message", "unlike"),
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
    for part in parts:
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


def _are_pieces(a: Run, b: Run) -> bool:
    return (a.target, a.suite, a.seed) == (b.target, b.suite, b.seed) and {
        result.key for result in a.results
    }.isdisjoint(result.key for result in b.results)


def _as_declared(stored: dict[str, Any]) -> dict[str, Any]:
    data = {key: value for key, value in stored.items() if value is not None or key in _MAY_BE_NULL}
    match data:
        case {"label": _, "observed": observed, "documented": documented}:
            _check_size([observed, documented])
            if "matches" not in data:
                data["matches"] = agrees(observed, documented)
        case {"claim": _, "verdict": verdict}:
            _check_size(data.get("inputs"))
            data.setdefault("case", "")
            if verdict == Verdict.UNSUPPORTED:
                data["left_out"] = data.pop("known", False)
        case {"target": {"name": str(name)} as target}:
            target.setdefault("pytorch", family_of(name).partition(":")[0] == "torch")
    return data


def _check_size(value: Any, depth: int = 0) -> None:
    if isinstance(value, list | dict) and depth <= MAX_VALUE_DEPTH:
        for item in value.values() if isinstance(value, dict) else value:
            _check_size(item, depth + 1)
    elif isinstance(value, list | dict) or (
        isinstance(value, int | float) and abs(value) > sys.float_info.max
    ):
        raise ValueError("too deep or too large to compare")
