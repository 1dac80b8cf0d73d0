"""The fuzzer's throughput, against the slower target running the same programs in a bare loop.

python -m reports.tools.bench.fuzz_throughput
"""

import importlib
import multiprocessing
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

from conformance.catalog import BUILT_IN
from conformance.fuzz.campaign import Campaign, Plan, paired, programs_of, rounds
from conformance.fuzz.known import load_known
from conformance.fuzz.language.generator import Generator
from conformance.fuzz.language.program import Experiment
from conformance.fuzz.pair import request
from conformance.probe.programs import run_program
from conformance.runner.worker import started

PROGRAMS = 20_000
REQUIRED_RATIO = 0.5
MODULES = {"reference": "reference_impl", "torch": "torch"}


def fuzz_rate(plan):
    """Programs a second, with generation, comparison and reduction but without start-up.

    Also returns the programs, less the few that would end a bare loop by crashing it.
    """
    with started(MODULES) as workers, paired(workers) as pair:
        start = time.perf_counter()
        rate = sum(Campaign(pair, plan).run()) / (time.perf_counter() - start)
        generator = Generator()
        programs = [p for r in rounds(plan.programs) for p in programs_of(r, plan.seed, generator)]
        trials = pair.start(pair.batch([*map(Experiment, programs)]), plan.timeout)()
    return rate, [request(t.program) for t in trials if not any(o.lost for o in t.executions)]


def bare_rate(module, requests):
    """Programs a second when one process runs each and reads its state, and does nothing else."""
    warnings.simplefilter("ignore")
    torch = importlib.import_module(module)
    if module == "torch":
        torch.set_num_threads(1)

    def loop(some):
        for each in some:
            run_program(torch, each)
            torch.set_grad_enabled(True)

    loop(requests[:500])  # PyTorch imports a good deal on first use.
    start = time.perf_counter()
    loop(requests)
    return len(requests) / (time.perf_counter() - start)


def measure(programs=PROGRAMS):
    """The rate of the fuzzer, and that of each target's bare loop."""
    rate, requests = fuzz_rate(Plan(programs, known=load_known(BUILT_IN)))
    bare = {}
    for name, module in MODULES.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            bare[name] = process.submit(bare_rate, module, requests).result()
    return rate, bare


def main():
    rate, bare = measure()
    for name, each in bare.items():
        print(f"{name} in a bare loop: {each:,.0f} programs a second")
    ratio = rate / min(bare.values())
    print(f"fuzz reference torch: {rate:,.0f} programs a second, {ratio:.2f} of the slower loop")
    return int(ratio < REQUIRED_RATIO)


if __name__ == "__main__":
    sys.exit(main())
