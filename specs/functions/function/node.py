"""The graph node of a custom Function, and the form in which it hands gradients to backward()."""

from __future__ import annotations

import weakref
from typing import Any

from conformance import Torch, claim, expect, raises

APPLY = "torch.autograd.function.BackwardCFunction.apply"
APPLY_BOXED = "torch.autograd.function.BackwardCFunction.apply_boxed"
GRAD_DTYPE = "torch.autograd.function.FunctionCtx.set_output_grad_dtype"


@claim("function.node-generated-class", docs="torch.autograd.function.FunctionMeta")
def each_function_has_its_own_node_class(torch: Torch) -> None:
    """Each Function gets a generated class, _backward_cls, of which its graph nodes are made."""

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2

    class Other(Double):
        pass

    node = Double.apply(torch.tensor([1.0], requires_grad=True)).grad_fn
    expect(type(node) is Double._backward_cls, True)
    expect(type(node) is Other._backward_cls, False)


@claim("function.node-apply", docs=APPLY)
def applying_the_node_runs_backward(torch: Torch) -> None:
    """grad_fn.apply() evaluates the Function's backward() and accumulates nothing."""

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 2 * ctx.saved_tensors[0]

    x = torch.tensor(3.0, requires_grad=True)
    y = Square.apply(x)
    expect(y.grad_fn.apply(torch.tensor(5.0)), 30.0)
    expect(x.grad, None)


@claim("function.node-boxed-gradients", docs=(APPLY, APPLY_BOXED))
def boxed_gradients_arrive_in_one_list(torch: Torch) -> None:
    """With boxed_grads_call, backward() gets one list, and clearing it frees the gradients."""
    freed = []

    class Pair(torch.autograd.Function):
        boxed_grads_call = True

        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2, x * 3

        @staticmethod
        def backward(ctx: Any, grads: Any) -> Any:
            total = grads[0] * 2 + grads[1] * 3
            reference = weakref.ref(grads[0])
            grads.clear()
            freed.append(reference() is None)
            return total

    torch.autograd.Function.boxed_grads_call  # Releases without it would ignore the flag.
    x = torch.tensor(1.0, requires_grad=True)
    doubled, tripled = Pair.apply(x)
    expect(doubled.grad_fn.apply(torch.tensor(10.0), torch.tensor(100.0)), 320.0)
    (doubled * 5 + tripled * 7).backward()
    expect(x.grad, 31.0)
    expect(freed[-1], True)


@claim("function.node-gradient-dtypes", docs=GRAD_DTYPE)
def each_output_chooses_the_dtype_of_its_gradient(torch: Torch) -> None:
    """A gradient reaches backward() in the declared dtype, or uncast where None was declared."""
    is_float64: list[bool] = []

    class Four(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.set_output_grad_dtype(torch.float64, torch.float32, None, None)
            return x * 2, x * 3, x * 5, "label"

        @staticmethod
        def backward(ctx: Any, *grads: Any) -> None:
            is_float64.extend(grad.dtype == torch.float64 for grad in grads[:3])

    outputs = Four.apply(torch.tensor(1.0, requires_grad=True))[:3]
    narrow, wide = torch.tensor(1.0), torch.tensor(1.0, dtype=torch.float64)
    torch.autograd.backward(outputs, [narrow, wide, wide])
    expect(is_float64, [True, False, True])


@claim("function.node-gradient-dtypes-must-fit", docs=GRAD_DTYPE)
def declarations_must_fit_the_outputs(torch: Torch) -> None:
    """A single call declares one dtype for each output, and None where it has no gradient."""

    class WithCount(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, *calls: list[Any]) -> Any:
            for dtypes in calls:
                ctx.set_output_grad_dtype(*dtypes)
            return x * 2, x.long()

    x = torch.tensor(3.0, requires_grad=True)
    expect(WithCount.apply(x, [torch.float64, None]), [6.0, 3])
    with raises(RuntimeError, like="number|expected"):
        WithCount.apply(x, [torch.float64])
    with raises(RuntimeError, like="differentiable"):
        WithCount.apply(x, [torch.float64, torch.float64])
    with raises(RuntimeError, like="once"):
        WithCount.apply(x, [torch.float64, None], [torch.float64, None])
