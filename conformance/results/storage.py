"""The results file: strict JSON that every later release can open."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from conformance import files
from conformance.errors import UsageError
from conformance.results import ClaimInfo, Observation, Result, Results, Run, Verdict
from conformance.results.fields import get, target_info, texts
from conformance.results.values import agrees

MAX_VALUE_DEPTH = 100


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
        "known": result.known,
        **_unless_empty(result, "reason", "output", "source", "inputs"),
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
    return parse_results(files.read_json(path), path)


def parse_results(data: object, path: Path) -> Results:
    files.check_format(data, path, "results")
    try:
        runs = tuple(_run(run) for run in get(data, "runs", list))
        claims = {id: _claim(claim) for id, claim in get(data, "claims", dict, {}).items()}
    except ValueError as error:
        raise UsageError(f"{path}: not a results file of `conformance run`: {error}") from error
    if not runs:
        raise UsageError(f"{path}: holds no run")
    return Results(runs, claims)


def combine(parts: Iterable[Results]) -> Results:
    """One set of results. Runs of one target that share no case are pieces of one column."""
    runs: list[Run] = []
    claims: dict[str, ClaimInfo] = {}
    for part in parts:
        claims |= part.claims
        for run in part.runs:
            index = next((i for i, other in enumerate(runs) if _are_pieces(other, run)), None)
            if index is None:
                runs.append(run)
            else:
                runs[index] = replace(run, results=runs[index].results + run.results)
    return Results(tuple(runs), claims)


def _are_pieces(a: Run, b: Run) -> bool:
    return (a.target, a.suite, a.seed) == (b.target, b.suite, b.seed) and {
        result.key for result in a.results
    }.isdisjoint(result.key for result in b.results)


def _run(data: object) -> Run:
    info = target_info(get(data, "target", dict))
    results = tuple(_result(result) for result in get(data, "results", list))
    if len({result.key for result in results}) < len(results):
        raise ValueError(f"the run of {info.name} lists a case twice")
    return Run(info, results, get(data, "suite", str, ""), get(data, "seed", int, 0))


def _result(data: object) -> Result:
    return Result(
        claim=get(data, "claim", str),
        case=get(data, "case", str, ""),
        verdict=Verdict(get(data, "verdict", str)),
        observations=tuple(_observation(each) for each in get(data, "observations", list)),
        reason=get(data, "reason", str, ""),
        output=get(data, "output", str, ""),
        known=get(data, "known", bool, False),
        source=get(data, "source", str, ""),
        inputs=_checked(get(data, "inputs", dict, {})) or None,
    )


def _observation(data: Any) -> Observation:
    label = get(data, "label", str)
    if "observed" not in data or "documented" not in data:
        raise ValueError(f"the observation {label!r} lacks a value")
    observed, documented = _checked(data["observed"]), _checked(data["documented"])
    return Observation(
        label,
        observed,
        documented,
        matches=get(data, "matches", bool) if "matches" in data else agrees(observed, documented),
        tensors=texts(data, "tensors"),
        message=get(data, "message", str, ""),
        unlike=get(data, "unlike", str, ""),
    )


def _checked(value: Any, depth: int = 0) -> Any:
    if depth > MAX_VALUE_DEPTH:
        raise ValueError(f"a value is nested more than {MAX_VALUE_DEPTH} deep")
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _checked(item, depth + 1)
    elif isinstance(value, int | float) and abs(value) > sys.float_info.max:
        raise ValueError("a number is too large for a float")
    return value


def _claim(data: object) -> ClaimInfo:
    return ClaimInfo(
        statement=get(data, "statement", str, ""),
        docs=texts(data, "docs"),
        file=get(data, "file", str, ""),
        line=get(data, "line", int, 0),
        source=get(data, "source", str, ""),
        reproducer=get(data, "reproducer", str, ""),
    )
