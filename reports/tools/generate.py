"""`make reports`: regenerate the reports that need only the default targets."""

from dataclasses import replace
from pathlib import Path

from conformance import files
from conformance.catalog import Catalog, load_catalog
from conformance.cli.running import run_selected
from conformance.documents.reviews.storage import load_reviews
from conformance.documents.status.errata import list_errata
from conformance.render.errata import errata_outline
from conformance.render.report.markdown import markdown_document, markdown_report, timeline_markdown
from conformance.results import Results, Run
from conformance.runner.targets import DEFAULT_TARGETS
from conformance.runner.worker import DEFAULT_TIMEOUT, started

REPORTS = Path(__file__).resolve().parents[1]


def generated_reports(catalog: Catalog, results: Results) -> dict[str, str]:
    results = replace(results, runs=tuple(map(of_any_machine, results.runs)))
    torch = results.runs[-1]
    errata = list_errata(catalog, load_reviews(catalog.folders), torch)
    return {
        "conformance.md": markdown_report(results),
        "errata.md": markdown_document(errata_outline(errata, torch.target)),
    }


def of_any_machine(run: Run) -> Run:
    """Another Python, or another build of the same release, must not make a report stale."""
    release = run.target.version.partition("+")[0]
    return replace(run, target=replace(run.target, version=release, python=""))


def matrix_reports(results: Results) -> dict[str, str]:
    return {
        "matrix.md": markdown_report(results, with_timeline=False),
        "timeline.md": timeline_markdown(results),
    }


def main() -> None:
    with started(DEFAULT_TARGETS) as workers:
        catalog = load_catalog()
        results = run_selected(workers, catalog, [], DEFAULT_TIMEOUT)
    for name, text in generated_reports(catalog, results).items():
        files.write_text(REPORTS / name, text)


if __name__ == "__main__":
    main()
