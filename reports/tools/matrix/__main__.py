"""`make matrix`: build the environments, run the suite in each, and write the two reports."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conformance import files
from conformance.errors import UsageError
from conformance.render.matrix import arrange
from conformance.results import Results
from conformance.results.storage import combine, load_results
from reports.tools.generate import REPORTS, matrix_reports
from reports.tools.matrix.environments import ENVIRONMENTS, HOME, Environment

RESULTS = HOME / "results"


def run(target: str, path: Path) -> Results:
    command = [sys.executable, "-m", "conformance", "run", "--target", target, "--json", str(path)]
    path.unlink(missing_ok=True)
    done = subprocess.run(command, capture_output=True, text=True)
    if not path.exists():
        raise UsageError(done.stderr.strip())
    results = load_results(path)
    print(f"{results.titles[0]}: {arrange(results).tallies[0]}; exit {done.returncode}", flush=True)
    return results


def run_in(environment: Environment) -> Results:
    return run(f"{environment.target}@{environment.folder}", RESULTS / f"{environment.name}.json")


def main() -> None:
    for environment in ENVIRONMENTS:
        environment.build()
    reference = run("reference", RESULTS / "reference.json")
    with ThreadPoolExecutor(2) as pool:
        results = combine([reference, *pool.map(run_in, ENVIRONMENTS)])
    for name, text in matrix_reports(results).items():
        files.write_text(REPORTS / name, text)
    print(f"The reports are in {REPORTS}, and the results files in {RESULTS}.")


try:
    main()
except (UsageError, subprocess.CalledProcessError) as error:
    sys.exit(f"matrix: {error}")
