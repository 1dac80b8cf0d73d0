"""Join the results of several files into one table."""

import zlib
from collections.abc import Iterable
from dataclasses import replace

from conformance.results import OTHER_VERSION, ClaimInfo, Result, Results, Run, telling_runs
from conformance.results.usage import joined


def combine(parts: Iterable[Results]) -> Results:
    """One set of results. Runs of one target that share no case are pieces of one column."""
    runs: list[Run] = []
    claims: dict[str, ClaimInfo] = {}
    sources: list[tuple[Run, Results]] = []
    held = list(parts)
    for part in _with_versions_apart(held):
        claims |= part.claims
        sources += ((run, part) for run in part.runs)
        for run in part.runs:
            index = next((i for i, other in enumerate(runs) if _are_pieces(other, run)), None)
            if index is None:
                runs.append(run)
            else:
                runs[index] = _joined(runs[index], run)
    for id, telling in telling_runs([run for run, _ in sources]).items():
        if (info := sources[telling][1].claim(id)).reproducer and info.source == claims[id].source:
            claims[id] = replace(claims[id], reproducer=info.reproducer)
    grids = {grid.name: grid for part in held for grid in part.grids}
    return Results(tuple(runs), claims, tuple(grids.values()))


def _with_versions_apart(parts: list[Results]) -> list[Results]:
    """The last part's version of a claim keeps the id. Each other one gets an id of its own."""
    if len(parts) == 1:
        return parts
    statements = {id: info.statement for part in parts for id, info in part.claims.items()}
    hashes = {
        result.key: result.source
        for part in parts
        for run in part.runs
        for result in run.results
        if part.claim(result.claim).statement == statements.get(result.claim, "")
    }

    def apart(part: Results) -> Results:
        claims = dict(part.claims)

        def renamed(result: Result) -> Result:
            info, latest = part.claim(result.claim), hashes.get(result.key)
            if latest is not None and (latest == result.source or not (latest and result.source)):
                return result
            version = zlib.crc32(info.source.encode(errors="replace"))
            id = f"{result.claim}{OTHER_VERSION}{version:08x}"
            claims[id] = info
            return replace(result, claim=id)

        runs = [replace(run, results=tuple(map(renamed, run.results))) for run in part.runs]
        return Results(tuple(runs), claims)

    return list(map(apart, parts))


def _are_pieces(a: Run, b: Run) -> bool:
    return (a.target, a.suite, a.seed) == (b.target, b.suite, b.seed) and {
        result.key for result in a.results
    }.isdisjoint(result.key for result in b.results)


def _joined(a: Run, b: Run) -> Run:
    folders = {**a.spec_folders, **b.spec_folders}
    return replace(
        b, results=a.results + b.results, spec_folders=folders, usage=joined([a.usage, b.usage])
    )
