"""Give the results that the first release stored what cases now declare: roles and bounds."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from conformance.results import ClaimInfo, Observation, Result, Results, Role

_SHIPPED_FILE = re.compile(
    r"specs/(backward|checkpointing|compiled|derivatives|functions|graph|modes|modules|operations"
    r"|operators|tensors|training|transforms)/\w+\.py"
)


def upgraded(results: Results) -> Results:
    """That release is known by its runs, which did not record their filters."""
    runs = (
        replace(run, results=tuple(_declared(r, results.claim(r.claim)) for r in run.results))
        if run.filters is None
        else run
        for run in results.runs
    )
    return replace(results, runs=tuple(runs))


def _declared(result: Result, claim: ClaimInfo) -> Result:
    if result.role != Role():  # It has been read and saved again.
        return result
    role, observations = _role(result, claim), result.observations
    if role.subject:
        observations = tuple(_bounded(each, result.claim) for each in observations)
    if role.subject and "the plain backward pass raises" in result.reason:
        result = replace(result, source="released")  # Such a case now gets another verdict.
    return replace(result, role=role, observations=observations)


def _role(result: Result, claim: ClaimInfo) -> Role:
    is_shipped = bool(_SHIPPED_FILE.fullmatch(claim.file))
    if result.topic == "operator" and (is_shipped or not claim.file):
        subject, _, variant = result.case.partition("/")
        return Role("operators", subject=subject, variant=variant)
    if result.topic == "compiled" and (is_shipped or not claim.file):
        if result.case == "eager":
            return Role("compiled", is_control=True)
        return Role("compiled", variant=result.case, setting="torch.compile", control="eager")
    return Role(is_own=not is_shipped)


def _bounded(observation: Observation, law: str) -> Observation:
    """With the narrowest bound that the release's law relied on."""
    share = 1e-3 if law in ("operator.float32", "operator.continuity") else 1e-5
    sizes = [*map(abs, _floats_in(observation.documented))]
    return replace(observation, bound=share * max(1e-2, *sizes)) if sizes else observation


def _floats_in(value: Any) -> Iterator[float]:
    if type(value) is float:
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _floats_in(item)
