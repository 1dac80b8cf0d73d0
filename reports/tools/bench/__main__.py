"""`make bench`: measure each ratio against its goal. Run it on an idle Linux machine."""

import argparse
import tempfile
from pathlib import Path

from reports.tools.bench import checking, doctests, models, operators, overhead, scaling
from reports.tools.bench.timing import Cost, medians

GROUPS = {
    "overhead": overhead.works,
    "scaling": scaling.works,
    "doctests": doctests.works,
    "models": models.works,
    "operators": operators.works,
    "check": checking.works,
}
RATIOS = (
    ("conformance run", "import torch, sympy, dynamo", 1.6),
    ("torch worker", "bare loop", 1.2),
    ("pytest specs", "bare loop", 2.0),
    ("conformance --help", "import torch", 0.2),
    ("recovery", "cold start", 0.05),
    ("claims x10", "claims x1", 11.0),
    ("pages x10", "pages x1", 11.0),
    ("results x10", "results x1", 11.0),
    ("diff of ten million gradients", "diff of a thousand", None),
    ("conformance docs --examples", "xdoctest", None),
    ("the operators suite", "import torch, sympy, dynamo", 40.0),
    ("the together suite", "import torch, sympy, dynamo", 15.0),
    ("the laws of two orders", "gradcheck and gradgradcheck", None),
    *checking.RATIOS,
)
MOST_MEGABYTES = {"the operators suite": 500}


def line(work: str, against: str, goal: float | None, costs: dict[str, Cost]) -> str:
    ours, theirs = costs[work], costs[against]
    ratio = ours.seconds / theirs.seconds
    text = f"{work} / {against}: {ratio:.2f}x ({ours.seconds:.3f} s / {theirs.seconds:.3f} s)"
    if ours.megabytes:
        text += f"; host {ours.megabytes:.0f} MB"
    if most := MOST_MEGABYTES.get(work):
        text += f" (goal {most} MB {'met' if ours.megabytes <= most else 'MISSED'})"
    if theirs.megabytes:
        memory = ours.megabytes / theirs.megabytes
        text, ratio = f"{text}, {memory:.2f}x", max(ratio, memory)
    return text + (
        "" if goal is None else f"; goal {goal:g}x {'met' if ratio <= goal else 'MISSED'}"
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", choices=GROUPS, action="append")
parser.add_argument("--rounds", type=int, default=3)
arguments = parser.parse_args()
for group in arguments.only or GROUPS:
    with tempfile.TemporaryDirectory() as scratch:
        measured = medians(GROUPS[group](Path(scratch)), arguments.rounds)
    for work, against, goal in RATIOS:
        if work in measured:
            print(line(work, against, goal, measured), flush=True)
