"""`check` beside `gradcheck`, on an elementwise custom Function."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from reports.tools.bench.timing import Cost, Work

SIZES = (10, 1_000, 100_000)
_MOST_FOR_SLOW = 10_000  # Beyond it each of gradcheck's Jacobians takes gigabytes: 80 at 100,000.
RATIOS = [
    (f"check of {size:,}", f"{mode} gradcheck of {size:,}", None)
    for size in SIZES
    for mode in ("fast", "slow")
    if mode == "fast" or size <= _MOST_FOR_SLOW
]


def _cpu_time(action: Callable[[], object]) -> Cost:
    start = time.process_time()
    action()
    return Cost(time.process_time() - start)


def works(scratch: Path) -> dict[str, Work]:
    import torch

    from conformance import check

    class Swish(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x.sigmoid()

        @staticmethod
        def backward(ctx, grad):
            (x,) = ctx.saved_tensors
            return grad * x.sigmoid() * (1 + x * (-x).sigmoid())

    def by_gradcheck(x: torch.Tensor, is_fast: bool) -> Cost:
        return _cpu_time(partial(torch.autograd.gradcheck, Swish.apply, (x,), fast_mode=is_fast))

    torch.manual_seed(0)
    torch.set_num_threads(1)
    found: dict[str, Work] = {}
    for size in SIZES:
        x = torch.randn(size, requires_grad=True)
        double = x.detach().double().requires_grad_()
        print(f"check of {size:,}: {check(Swish.apply, (x,)).calls} calls")  # It also imports.
        found[f"check of {size:,}"] = partial(_cpu_time, partial(check, Swish.apply, (x,)))
        found[f"fast gradcheck of {size:,}"] = partial(by_gradcheck, double, True)
        if size <= _MOST_FOR_SLOW:
            found[f"slow gradcheck of {size:,}"] = partial(by_gradcheck, double, False)
    return found
