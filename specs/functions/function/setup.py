"""Setting up a custom Function's call: what reaches forward(), and when ctx can be changed."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises


@claim("function.setup-marking-comes-first", docs="notes/extending")
def marking_an_output_after_the_call_does_nothing(torch: Torch) -> None:
    """mark_non_differentiable() acts while apply() runs; on the finished node it does nothing."""

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, mark: bool) -> Any:
            y = x * 2
            if mark:
                ctx.mark_non_differentiable(y)
            return y

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 2, None

    x = torch.tensor(3.0, requires_grad=True)
    expect(Double.apply(x, True).requires_grad, False)
    y = Double.apply(x, False)
    y.grad_fn.mark_non_differentiable(y)
    (y * 5).backward()
    expect(x.grad, 10.0)


@claim("function.setup-extra-keywords-are-refused", docs="torch.autograd.Function.setup_context")
def nothing_reaches_the_kwargs_of_a_separate_forward(torch: Torch) -> None:
    """Beside setup_context() too, apply() refuses a keyword that would land in **kwargs."""

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(x: Any, **options: Any) -> Any:
            return x * options.get("factor", 3)

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            pass

    torch.autograd.Function.setup_context  # A release without it is unsupported.
    x = torch.tensor([1.0, 4.0], requires_grad=True)
    expect(Scale.apply(x), [3.0, 12.0])
    with raises(TypeError, like="keyword"):
        Scale.apply(x, factor=5)
