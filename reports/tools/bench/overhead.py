"""What the suite costs beyond importing torch and calling the specs."""

import json
from pathlib import Path
from typing import Any

from conformance.catalog import BUILT_IN, Case, Catalog, cases_of, load_catalog
from conformance.catalog.claims import GENERATED
from conformance.results import Verdict
from conformance.runner import properties
from conformance.runner.suite import SEED, case_item, run_cases
from conformance.runner.worker import started
from reports.tools.bench.timing import Cost, Work, command, script, timed


def works(scratch: Path) -> dict[str, Work]:
    catalog = load_catalog()
    cases = cases_of(catalog.claims.values())
    with started(["torch"]) as (worker,):
        verdicts = [result.verdict for result in run_cases(worker, catalog, cases).results]
    pairs = list(zip(cases, verdicts, strict=True))
    safe = [case for case, verdict in pairs if verdict not in (Verdict.ERROR, Verdict.SKIPPED)]
    crash = next(case for case, verdict in pairs if verdict is Verdict.ERROR)
    items = scratch / "items.json"
    items.write_text(json.dumps([item for case in safe for item in _items(case)]))
    return {
        "import torch, sympy, dynamo": script("-c", "import torch, sympy, torch._dynamo"),
        "conformance run": command("run"),
        "bare loop": script(Path(__file__).with_name("bare_loop.py"), items),
        "torch worker": lambda: timed(lambda: _start_and_run(catalog, safe)),
        "pytest specs": script("-m", "pytest", "-q", BUILT_IN, "--conformance-target=torch"),
        "import torch": script("-c", "import torch"),
        "conformance --help": script("-m", "conformance", "--help"),
        "cold start": lambda: timed(lambda: _start_and_run(catalog, safe[:1])),
        "recovery": lambda: _recovery(catalog, crash, safe[0]),
    }


def _items(case: Case) -> list[dict[str, Any]]:
    claim, name = case
    if claim.given and name == GENERATED:
        return [
            case_item(*case) | {"inputs": each} for each in properties.examples(claim.given, SEED)
        ]
    return [case_item(*case)]


def _start_and_run(catalog: Catalog, cases: list[Case]) -> None:
    with started(["torch"]) as (worker,):
        run_cases(worker, catalog, cases)


def _recovery(catalog: Catalog, crash: Case, following: Case) -> Cost:
    """From sending a case that crashes to the answer of the next one."""
    with started(["torch"]) as (worker,):
        run_cases(worker, catalog, [crash, following])
        return timed(lambda: run_cases(worker, catalog, [crash, following]))
