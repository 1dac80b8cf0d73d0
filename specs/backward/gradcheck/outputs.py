"""What the numerical checks do with an output that has no derivative, or has lost it."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect

GRADCHECK = "torch.autograd.gradcheck"
GRADGRADCHECK = "torch.autograd.gradgradcheck"

MODES = {"slow": {"fast": False}, "fast": {"fast": True}}


@claim("gradcheck.constant-output", docs=GRADCHECK, cases=MODES)
def a_constant_output_may_stand_anywhere(torch: Torch, fast: bool) -> None:
    """A right gradient passes whether a constant output comes before or after the other one."""
    x = torch.tensor([3.0, 5.0], dtype=torch.float64, requires_grad=True)
    constant = torch.tensor([7.0, 7.0], dtype=torch.float64)
    options = {"fast_mode": fast, "raise_exception": False}
    constant_last = torch.autograd.gradcheck(lambda x: (x * x, constant), (x,), **options)
    expect(constant_last, True)
    constant_first = torch.autograd.gradcheck(lambda x: (constant, x * x), (x,), **options)
    expect(constant_first, True)


@claim("gradcheck.integer-output", docs=GRADCHECK, cases=MODES)
def an_integer_output_may_stand_anywhere(torch: Torch, fast: bool) -> None:
    """A right gradient passes whether an integer output comes before or after the other one."""
    x = torch.tensor([3.0, 5.0], dtype=torch.float64, requires_grad=True)
    index = torch.tensor(1)
    index_last = torch.autograd.gradcheck(lambda x: (x * x, index), (x,), fast_mode=fast)
    expect(index_last, True)
    index_first = torch.autograd.gradcheck(lambda x: (index, x * x), (x,), fast_mode=fast)
    expect(index_first, True)


@claim("gradcheck.second-order-detached-gradient", docs=GRADGRADCHECK)
def a_detached_gradient_is_passed_over_beside_another(torch: Torch) -> None:
    """gradgradcheck() fails on a detached gradient only if no other gradient has a history."""

    class SumOfSquares(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, y: Any) -> Any:
            ctx.save_for_backward(x, y)
            return x * x + y * y

        @staticmethod
        def backward(ctx: Any, gradient: Any) -> Any:
            x, y = ctx.saved_tensors
            return (2 * x * gradient).detach(), 2 * y * gradient

    x = torch.tensor([3.0], dtype=torch.float64, requires_grad=True)
    y = torch.tensor([5.0], dtype=torch.float64, requires_grad=True)
    check = torch.autograd.gradgradcheck
    expect(check(lambda x: SumOfSquares.apply(x, y.detach()), (x,), raise_exception=False), False)
    expect(check(SumOfSquares.apply, (x, y), raise_exception=False), True)
