"""A declared gradient dtype, where autograd makes the gradient itself."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect


@claim(
    "function.declared-dtype-of-zeros",
    docs="torch.autograd.function.FunctionCtx.set_output_grad_dtype",
)
def zeros_for_an_unused_output_have_the_declared_dtype(torch: Torch) -> None:
    """The zeros that backward() gets for an unused output have the dtype declared for it."""
    is_double = []

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.set_output_grad_dtype(torch.float64, torch.float64)
            return x * 2, x * 3

        @staticmethod
        def backward(ctx: Any, used: Any, unused: Any) -> Any:
            is_double.extend([used.dtype == torch.float64, unused.dtype == torch.float64])
            return used * 2 + unused * 3

    first, _ = Pair.apply(torch.tensor(1.0, requires_grad=True))
    first.backward()
    expect(is_double, [True, True])
