"""`make reports`: regenerate the reports of the default targets, and the README's screen."""

import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from os import environ
from pathlib import Path

from conformance import files
from conformance.catalog import Catalog, load_catalog
from conformance.documents.reviews.storage import load_reviews
from conformance.documents.status.errata import list_errata
from conformance.render.report.changes import changes_csv, changes_in
from conformance.render.report.markdown import markdown_document
from conformance.results import Results, Run
from conformance.results.storage import load_results
from reports.tools import digests

REPORTS = Path(__file__).resolve().parents[1]
README = REPORTS.parent / "README.md"
FIRST_SCREEN = re.compile(r"(?<=```text\n).*?(?=```)", re.DOTALL)


def generated_reports(catalog: Catalog, results: Results) -> dict[str, str]:
    results = replace(results, runs=tuple(map(of_any_machine, results.runs)))
    torch = results.runs[-1]
    errata = list_errata(catalog, load_reviews(catalog.folders), torch)
    return {
        "conformance.md": markdown_document(digests.core(results)),
        "errata.md": markdown_document(digests.errata(errata, torch.target)),
    }


def of_any_machine(run: Run) -> Run:
    """Another Python, or another build of the same release, must not make a report stale."""
    release = run.target.version.partition("+")[0]
    return replace(run, target=replace(run.target, version=release, python=""))


def matrix_reports(results: Results) -> dict[str, str]:
    version = digests.suite_version()
    return {
        "matrix.md": markdown_document(digests.matrix(results, version)),
        "timeline.md": markdown_document(digests.timeline(results, version)),
        "changes.csv": changes_csv(changes_in(results)),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.json")
        command = [sys.executable, "-m", "conformance", "run", "--json", str(path)]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, text=True, env=environ | {"COLUMNS": "80"}
        )
        catalog, results = load_catalog(), load_results(path)
    files.write_text(README, FIRST_SCREEN.sub(lambda _: done.stdout, files.read_text(README), 1))
    for name, text in generated_reports(catalog, results).items():
        files.write_text(REPORTS / name, text)


if __name__ == "__main__":
    main()
