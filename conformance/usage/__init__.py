"""`--used-by`: run a script in the targets, and narrow the catalog to what it uses."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from conformance.catalog import Catalog, load_catalog
from conformance.runner.worker import Worker
from conformance.shipped import suites_named
from conformance.usage.coverage import load_coverage
from conformance.usage.recording import record_on


def catalog_used_by(
    script: Path,
    workers: Sequence[Worker],
    specs: Sequence[Path],
    suites: list[str] | None,
    timeout: float,
) -> Catalog:
    """Unless `suites` names some, they are those that the script has a use for."""
    coverage = load_coverage()
    calls, endings = record_on(workers, script, coverage.watched, timeout)
    needed = coverage.suites_for(calls)
    wanted = suites_named(suites) if suites else needed
    catalog = load_catalog(specs, wanted)
    # What --suite leaves out of this run is still covered.
    whole = catalog if needed <= wanted else load_catalog((), needed | wanted)
    return replace(catalog, usage=coverage.usage(script.name, calls, endings, whole))
