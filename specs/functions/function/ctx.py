"""How a custom Function carries tensors and other data from forward() to backward()."""

from __future__ import annotations

import weakref
from typing import Any

from conformance import Torch, claim, expect, raises

SAVE = "torch.autograd.function.FunctionCtx.save_for_backward"
FORWARD = "torch.autograd.Function.forward"
BACKWARD = "torch.autograd.Function.backward"
EXTENDING = "notes/extending"


@claim("function.ctx-saved-tensors", docs=(SAVE, FORWARD, BACKWARD, EXTENDING))
def saved_tensors_come_back_in_order(torch: Torch) -> None:
    """backward() finds the saved inputs, intermediates and outputs in ctx.saved_tensors."""
    found = []

    class Chain(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            middle = x * 2
            y = middle * 5
            ctx.save_for_backward(middle, y, x)
            return y

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            found.extend(ctx.saved_tensors)
            return grad * 10

    Chain.apply(torch.tensor(3.0, requires_grad=True)).backward()
    expect(found, [6.0, 30.0, 3.0])


@claim("function.ctx-saved-none", docs=SAVE)
def saved_none_keeps_its_place(torch: Torch) -> None:
    """None may be saved, and takes up its position in ctx.saved_tensors."""
    found = []

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(None, x, None)
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            found.extend(ctx.saved_tensors)
            return grad * 2

    Double.apply(torch.tensor(3.0, requires_grad=True)).backward()
    expect(found, [None, 3.0, None])


@claim("function.ctx-last-save-wins", docs=SAVE)
def second_save_replaces_the_first(torch: Torch) -> None:
    """A second call of save_for_backward() replaces the first, so one call must name all."""
    found = []

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any) -> Any:
            ctx.save_for_backward(a)
            ctx.save_for_backward(b)
            return a * b

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            found.extend(ctx.saved_tensors)
            return None, None

    Product.apply(torch.tensor(3.0, requires_grad=True), torch.tensor(5.0)).backward()
    expect(found, [5.0])


@claim("function.ctx-saves-only-tensors", docs=(SAVE, EXTENDING))
def saving_a_number_raises(torch: Torch) -> None:
    """save_for_backward() refuses anything but tensors and None."""

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, factor: Any) -> Any:
            ctx.save_for_backward(factor)
            return x * factor

    x = torch.tensor(3.0, requires_grad=True)
    expect(Product.apply(x, torch.tensor(5.0)), 15.0)
    with raises(TypeError, like="variable|tensor"):
        Product.apply(x, 5.0)


@claim("function.ctx-attributes", docs=(FORWARD, EXTENDING))
def each_call_has_its_own_ctx(torch: Torch) -> None:
    """Any data set on ctx reaches the backward() of that same call, and of no other."""
    found = []

    class Tagged(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, note: Any) -> Any:
            ctx.note = note
            ctx.save_for_backward(x)
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            found.append([ctx.note, *ctx.saved_tensors])
            return grad * 2, None

    x = torch.tensor(3.0, requires_grad=True)
    Tagged.apply(Tagged.apply(x, "inner"), {"depth": 2}).backward()
    expect(found, [[{"depth": 2}, 6.0], ["inner", 3.0]])


@claim(
    "function.ctx-version-check",
    docs=SAVE,
    cases={
        "input": {"change": lambda x, y: x.add_(1)},
        "output": {"change": lambda x, y: y.add_(1)},
        "view-of-input": {"change": lambda x, y: x[:1].add_(1)},
        "detached-input": {"change": lambda x, y: x.detach().add_(1)},
    },
)
def reading_a_changed_saved_tensor_raises(torch: Torch, change: Any) -> None:
    """ctx.saved_tensors raises if a saved tensor was changed in place after the call."""

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            y = x * x
            ctx.save_for_backward(x, y)
            return y

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            x, y = ctx.saved_tensors
            return grad * 2 * y / x

    leaf = torch.tensor([3.0, 5.0], requires_grad=True)
    x = leaf.clone()
    y = Square.apply(x)
    loss = y.sum()
    loss.backward(retain_graph=True)
    expect(leaf.grad, [6.0, 10.0])
    change(x, y)
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("function.ctx-checked-on-access", docs=SAVE)
def unread_saved_tensor_may_change(torch: Torch) -> None:
    """The in-place check happens when ctx.saved_tensors is read, and not otherwise."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3

    leaf = torch.tensor(4.0, requires_grad=True)
    x = leaf.clone()
    y = Triple.apply(x)
    x.add_(1)
    y.backward()
    expect(leaf.grad, 3.0)


@claim("function.ctx-change-within-forward", docs=SAVE)
def change_before_forward_returns_goes_unnoticed(torch: Torch) -> None:
    """A tensor is saved as it is when forward() returns, even if it changed since the save call."""
    found = []

    class Reuse(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            buffer = x * 2
            ctx.save_for_backward(buffer)
            buffer.add_(100)
            return x * x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            found.extend(ctx.saved_tensors)
            return None

    Reuse.apply(torch.tensor(3.0, requires_grad=True)).backward()
    expect(found, [106.0])


@claim("function.ctx-attribute-is-not-checked", docs=(SAVE, FORWARD, EXTENDING))
def tensor_on_ctx_escapes_the_in_place_check(torch: Torch) -> None:
    """A tensor may be set on ctx, but a later change to it then silently alters the gradient."""

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, factor: Any) -> Any:
            ctx.factor = factor
            return x * factor

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * ctx.factor, None

    x = torch.tensor(3.0, requires_grad=True)
    factor = torch.tensor(5.0)
    y = Product.apply(x, factor)
    factor.add_(100)
    y.backward()
    expect(x.grad, 105.0)


@claim("function.ctx-only-saved-tensors-are-released", docs=SAVE)
def backward_releases_saved_tensors_but_not_attributes(torch: Torch) -> None:
    """A backward pass releases the saved tensors, while a tensor set on ctx lives on."""
    references: dict[str, Any] = {}

    class Hoard(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            saved, ctx.attribute = x * 3, x * 5
            ctx.save_for_backward(saved)
            references.update(saved=weakref.ref(saved), attribute=weakref.ref(ctx.attribute))
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 2

    y = Hoard.apply(torch.tensor(1.0, requires_grad=True))
    y.backward()
    expect(references["saved"](), None)
    expect(references["attribute"](), 5.0)


@claim("function.ctx-second-pass", docs=SAVE)
def saved_tensors_last_until_the_graph_is_freed(torch: Torch) -> None:
    """Saved tensors serve a second pass only if the first one retained the graph."""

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
    y.backward(retain_graph=True)
    y.backward()
    expect(x.grad, 12.0)
    with raises(RuntimeError, like="second time|freed|retain_graph"):
        y.backward()


@claim("function.ctx-saved-tensor-hooks", docs=SAVE)
def hooks_reach_saved_tensors_only(torch: Torch) -> None:
    """Saved-tensor hooks apply to what save_for_backward() is given, not to attributes of ctx."""
    found = []

    class Both(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x * 3)
            ctx.attribute = x * 5
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            found.extend([*ctx.saved_tensors, ctx.attribute])
            return grad * 2

    with torch.autograd.graph.saved_tensors_hooks(lambda t: t + 10, lambda t: t * 100):
        y = Both.apply(torch.tensor(1.0, requires_grad=True))
    y.backward()
    expect(found, [1300.0, 5.0])


@claim("function.ctx-saved-output-makes-no-cycle", docs=SAVE)
def a_saved_output_is_freed_with_its_last_name(torch: Torch) -> None:
    """An output given to save_for_backward() is freed without the garbage collector."""

    class Exp(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            result = x.exp()
            ctx.save_for_backward(result)
            return result

    y = Exp.apply(torch.tensor(0.0, requires_grad=True))
    expect([y.grad_fn.saved_tensors, isinstance(y.grad_fn.saved_tensors, tuple)], [[1.0], True])
    reference = weakref.ref(y)
    del y
    expect(reference() is None, True)


@claim("function.ctx-unrecorded-call-saves-nothing", docs=SAVE)
def only_a_recorded_call_saves(torch: Torch) -> None:
    """A call that is not recorded saves nothing, and so accepts an inference tensor."""

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, factor: Any) -> Any:
            ctx.save_for_backward(factor)
            return x * factor

    with torch.inference_mode():
        factor = torch.tensor(5.0)
    expect(Product.apply(torch.tensor(2.0), factor), 10.0)
    with raises(RuntimeError, like="inference"):
        Product.apply(torch.tensor(2.0, requires_grad=True), factor)
