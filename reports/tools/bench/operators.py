"""Time the large suites, and the operators' first two orders beside gradcheck on the same points.

As a script, it is one side of that comparison: a single process that prints what it rejects.
"""

import contextlib
import io
import sys
import warnings
from pathlib import Path
from typing import Any

from conformance.laws import FAR, KINK, LAWS, ORDINARY, SPECIAL, Call, Examination, Subject
from reports.tools.bench.timing import Cost, Work, command, python, script, timed
from specs.operators._table import POINTS


def works(scratch: Path) -> dict[str, Work]:
    return {
        "import torch, sympy, dynamo": script("-c", "import torch, sympy, torch._dynamo"),
        "the operators suite": command("run", "--suite", "operators", "--target", "torch"),
        "the together suite": command("run", "--suite", "together", "--target", "torch"),
        "the laws of two orders": lambda: _side("laws"),
        "gradcheck and gradgradcheck": lambda: _side("gradcheck"),
    }


def _side(name: str) -> Cost:
    return timed(lambda: print(python("-m", __name__, name).stdout, end=""))


def _laws_accept(torch: Any, subject: Subject) -> bool:
    examination, is_kink = Examination(torch, subject), subject.kind == KINK
    findings = [*examination.findings(LAWS["subgradient" if is_kink else "gradient"])]
    with contextlib.suppress(NotImplementedError):
        findings += examination.findings(LAWS["least-norm" if is_kink else "second-order"])
    return not any(each.is_refuted for each in findings)


def _gradcheck_accepts(torch: Any, subject: Subject) -> bool:
    call = Call(torch, subject)

    def outputs(*inputs: Any) -> tuple[Any, ...]:
        return tuple(call.run(*inputs))

    try:
        torch.autograd.gradcheck(outputs, call.leaves(), check_undefined_grad=False)
        with contextlib.suppress(NotImplementedError):
            torch.autograd.gradgradcheck(outputs, call.leaves(), check_undefined_grad=False)
    except NotImplementedError:
        raise
    except Exception as error:
        return "not implemented" in str(error)
    return True


def main(side: str) -> None:
    import torch

    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    accepts = _laws_accept if side == "laws" else _gradcheck_accepts
    groups = {"smooth points": (ORDINARY, SPECIAL, FAR), "kinks": (KINK,)}
    for name, kinds in groups.items():
        points, rejected = [each for each in POINTS.values() if each.kind in kinds], 0
        for point in points:
            with (
                contextlib.suppress(NotImplementedError),
                contextlib.redirect_stdout(io.StringIO()),
            ):
                rejected += not accepts(torch, point.subject())
        print(f"  {side}: {rejected} of {len(points):,} {name} rejected")


if __name__ == "__main__":
    main(sys.argv[1])
