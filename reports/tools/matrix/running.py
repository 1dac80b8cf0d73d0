"""Run `conformance` on one column of the matrix, and keep its results file."""

import subprocess
import sys

from conformance.errors import UsageError
from conformance.render.matrix import arrange
from conformance.results import Results
from conformance.results.storage import Pool, load_results
from reports.tools.matrix.environments import HOME, Environment

RESULTS = HOME / "results"
_POOL = Pool()


def run(target: str, name: str, *options: str) -> Results:
    path = RESULTS / f"{name}.json"
    command = [sys.executable, "-m", "conformance", "run", "--target", target, "--json", str(path)]
    path.unlink(missing_ok=True)
    done = subprocess.run([*command, *options], capture_output=True, text=True)
    if not path.exists():
        raise UsageError(done.stderr.strip())
    results = load_results(path, _POOL)
    print(f"{results.titles[0]}: {arrange(results).tallies[0]}; exit {done.returncode}", flush=True)
    return results


def run_in(environment: Environment, *options: str, prefix: str = "") -> Results:
    return run(f"{environment.target}@{environment.folder}", prefix + environment.name, *options)
