"""`make matrix`: build the environments, run core and the operators in each, and write reports."""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from conformance import files
from conformance.errors import UsageError
from conformance.results.combining import combine
from reports.tools import operators
from reports.tools.generate import REPORTS, matrix_reports
from reports.tools.matrix.environments import ENVIRONMENTS
from reports.tools.matrix.running import RESULTS, run, run_in


def main() -> None:
    names = [each.name for each in ENVIRONMENTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", action="append", default=[], help="try it on these cases only")
    parser.add_argument("--only", action="append", choices=names, help="and in these environments")
    arguments = parser.parse_args()
    options = ["--suite", "core", "--suite", "operators", *(f"-k{text}" for text in arguments.k)]
    # A trial must not replace the whole reports or results.
    prefix = "trial-" if arguments.k or arguments.only else ""
    chosen = [each for each in ENVIRONMENTS if each.name in (arguments.only or names)]
    for environment in chosen:
        environment.build()
    with ThreadPoolExecutor(2) as pool:
        reference = pool.submit(run, "reference", f"{prefix}reference", *options)
        columns = list(pool.map(lambda each: run_in(each, *options, prefix=prefix), chosen))
    folder = RESULTS if prefix else REPORTS
    for name, text in matrix_reports(combine([reference.result(), *columns])).items():
        files.write_text(folder / f"{prefix}{name}", text)
    if not prefix:
        operators.write_report(columns[names.index(each)] for each in operators.RELEASES)
    print(f"The reports are in {folder}, and the results files in {RESULTS}.")


try:
    main()
except (UsageError, subprocess.CalledProcessError) as error:
    sys.exit(f"matrix: {error}")
