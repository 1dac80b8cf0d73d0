"""Tell a reproducer which target it is for, and which generated inputs to try."""

from collections.abc import Mapping, Sequence
from typing import Any

from conformance.catalog import Catalog
from conformance.catalog.claims import GENERATED, Claim
from conformance.catalog.reproducer import describe, reproducer
from conformance.catalog.script_target import Loading, loading
from conformance.results import Basis, ClaimInfo, Result, Results, telling_runs
from conformance.runner.suite import SEED
from conformance.runner.targets import Target, parse_target


def reproducer_for(claim: Claim, basis: Basis, target: str | None) -> str:
    """With a target, a property tries all its generated inputs: any of them may break it."""
    if target is None:
        return reproducer(claim, basis)
    inputs = {}
    if claim.given:
        from conformance.runner import properties

        examples = properties.examples(claim.given, SEED)
        inputs = {f"{GENERATED} {n}": each for n, each in enumerate(examples, 1)}
    return reproducer(claim, basis, loading_of(parse_target(target), portable=False), inputs)


def described(
    results: Results, catalog: Catalog, targets: Sequence[Target], scripts: Mapping[str, str]
) -> dict[str, ClaimInfo]:
    """The claims as a results file holds them. `targets` are those of the runs.

    `scripts` holds the reproducers that a target had to write itself.
    """
    loadings = [loading_of(target, portable=True) for target in targets]
    shrunk = [
        {each.claim: generated_inputs(each) for each in run.results if each.inputs}
        for run in results.runs
    ]
    claims = {}
    for id, index in telling_runs(results.runs).items():
        claim, basis = catalog.claims[id], results.claim(id).basis
        script = reproducer(claim, basis, loadings[index], shrunk[index].get(id))
        claims[id] = describe(claim, basis, scripts.get(id, script))
    return claims


def generated_inputs(result: Result) -> dict[str, Mapping[str, Any]] | None:
    return {GENERATED: result.inputs} if result.inputs else None


def loading_of(target: Target, portable: bool) -> Loading:
    environment = target.name.removeprefix(target.family).removeprefix("@")
    python = f"the Python of the environment {environment!r}" if portable else repr(target.python)
    note = f"Run it with {python}." if environment else ""
    return loading(target.kind, target.source, target.device, note, portable)
