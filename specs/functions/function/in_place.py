"""Custom Functions that change an input in place, or return it or a view of it."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

MARK_DIRTY = "torch.autograd.function.FunctionCtx.mark_dirty"
EXTENDING = "notes/extending"


@claim(
    "function.in-place-history",
    docs=(MARK_DIRTY, EXTENDING),
    cases={"marked-before": {"mark_first": True}, "marked-after": {"mark_first": False}},
)
def dirty_input_takes_the_function_into_its_history(torch: Torch, mark_first: bool) -> None:
    """An input marked dirty, before or after the change, has the Function in its history."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            if mark_first:
                ctx.mark_dirty(x)
            x.mul_(3)
            if not mark_first:
                ctx.mark_dirty(x)
            return x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3

    leaf = torch.tensor([1.0, 4.0], requires_grad=True)
    x = leaf * 2
    expect(Triple.apply(x) is x, True)
    x.sum().backward()
    expect(x, [6.0, 24.0])
    expect(leaf.grad, [6.0, 6.0])


@claim("function.in-place-unmarked-change", docs=(MARK_DIRTY, EXTENDING))
def unmarked_change_is_missing_from_the_history(torch: Torch) -> None:
    """An input changed without mark_dirty() keeps its old history, and so a wrong gradient."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.mul_(3).clone()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3

    leaf = torch.tensor([1.0, 4.0], requires_grad=True)
    x = leaf * 2
    Triple.apply(x)
    x.sum().backward()
    expect(x, [6.0, 24.0])
    expect(leaf.grad, [2.0, 2.0])


@claim("function.in-place-reveals-hidden-change", docs=(MARK_DIRTY, EXTENDING))
def mark_dirty_alerts_the_in_place_check(torch: Torch) -> None:
    """mark_dirty() lets the in-place check see a change that was made behind its back."""

    class Increment(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, mark: bool) -> Any:
            x.data.add_(1)
            if mark:
                ctx.mark_dirty(x)
            return x

    leaf = torch.tensor(3.0, requires_grad=True)
    x = leaf.clone()
    square = x * x
    Increment.apply(x, False)
    square.backward(retain_graph=True)
    expect(leaf.grad, 8.0)  # Unnoticed: the right gradient is 6.
    Increment.apply(x, True)
    with raises(RuntimeError, like="in-?place"):
        square.backward()


@claim("function.in-place-several-inputs", docs=MARK_DIRTY)
def one_call_marks_several_inputs(torch: Torch) -> None:
    """Each input named in the call of mark_dirty() becomes the output at which it is returned."""

    class ScaleBoth(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any) -> Any:
            ctx.mark_dirty(a, b)
            return b.mul_(5), a.mul_(3)

        @staticmethod
        def backward(ctx: Any, grad_b: Any, grad_a: Any) -> Any:
            return grad_a * 3, grad_b * 5

    leaves = [torch.tensor(1.0, requires_grad=True) for _ in range(2)]
    a, b = (leaf.clone() for leaf in leaves)
    ScaleBoth.apply(a, b)
    (a * 2 + b * 7).backward()
    expect([leaf.grad for leaf in leaves], [6.0, 35.0])


@claim("function.in-place-last-call-wins", docs=MARK_DIRTY)
def second_call_replaces_the_first(torch: Torch) -> None:
    """A second call of mark_dirty() replaces the first, so one call must name all."""

    class MarkTwice(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any) -> Any:
            ctx.mark_dirty(a)
            ctx.mark_dirty(b)
            return a, b

    a, b = (torch.tensor(1.0, requires_grad=True).clone() for _ in range(2))
    first, second = MarkTwice.apply(a, b)
    expect([first is a, second is b], [False, True])


@claim("function.in-place-in-setup-context", docs=MARK_DIRTY)
def setup_context_can_mark_an_input(torch: Torch) -> None:
    """mark_dirty() also works from setup_context()."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return x.mul_(3)

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            ctx.mark_dirty(*inputs)

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3

    torch.autograd.Function.setup_context  # Releases without it would pass ctx to forward().
    leaf = torch.tensor(4.0, requires_grad=True)
    x = leaf * 2
    Triple.apply(x)
    x.backward()
    expect(leaf.grad, 6.0)


@claim("function.in-place-must-be-returned", docs=MARK_DIRTY)
def dirty_input_must_be_an_output(torch: Torch) -> None:
    """A Function that marks an input dirty and does not return it raises."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, copy: bool) -> Any:
            ctx.mark_dirty(x.mul_(3))
            return x.clone() if copy else x

    leaf = torch.tensor(4.0, requires_grad=True)
    expect(Triple.apply(leaf.clone(), False), 12.0)
    with raises(RuntimeError, like="dirty"):
        Triple.apply(leaf.clone(), True)


@claim("function.in-place-leaf", docs=MARK_DIRTY)
def dirty_leaf_raises(torch: Torch) -> None:
    """Like any in-place operation, a Function may not change a leaf that requires grad."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.mark_dirty(x)
            return x.mul_(3)

    leaf = torch.tensor(4.0, requires_grad=True)
    expect(Triple.apply(leaf.clone()), 12.0)
    with raises(RuntimeError, like="leaf"):
        Triple.apply(leaf)


@claim("function.in-place-view", docs=MARK_DIRTY)
def dirty_view_rewrites_the_history_of_its_base(torch: Torch) -> None:
    """When the dirty input is a view, the Function enters the history of that part of its base."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.mark_dirty(x)
            return x.mul_(3)

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3

    leaf = torch.tensor([1.0, 2.0, 4.0], requires_grad=True)
    base = leaf * 2
    Triple.apply(base[1:])
    base.backward(torch.tensor([1.0, 10.0, 100.0]))
    expect(leaf.grad, [2.0, 60.0, 600.0])


@claim("function.in-place-saved-result", docs=MARK_DIRTY)
def dirty_input_can_be_saved(torch: Torch) -> None:
    """An input that is both marked dirty and saved reaches backward() with its new value."""

    class Root(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            ctx.mark_dirty(x)
            return x.copy_(x.sqrt())

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad / (2 * ctx.saved_tensors[0])

    leaf = torch.tensor([4.0, 25.0], requires_grad=True)
    Root.apply(leaf.clone()).sum().backward()
    expect(leaf.grad, [0.25, 0.1])


@claim("function.in-place-returned-input", docs="torch.autograd.Function.forward")
def returned_input_becomes_a_view(torch: Torch) -> None:
    """An input returned unmarked comes back as a view, and only that view has the new history."""

    class Reverse(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return -grad

    x = torch.tensor([1.0, 4.0], requires_grad=True)
    y = Reverse.apply(x)
    (y * 3 + x * 10).sum().backward()
    expect(x.is_leaf, True)
    expect(x.grad, [7.0, 7.0])
    x.data.add_(1)
    expect(y, [2.0, 5.0])


@claim("function.in-place-returned-view", docs="torch.autograd.Function.forward")
def view_made_by_a_function_cannot_be_changed(torch: Torch) -> None:
    """A view that a Function returns may not be changed in place: backward() would be bypassed."""

    class Head(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x[:1]

    head = Head.apply(torch.tensor([3.0, 4.0], requires_grad=True).clone())
    expect(head.clone().mul_(2), [6.0])
    with raises(RuntimeError, like="view"):
        head.mul_(2)


@claim("function.in-place-unrecorded-call", docs=MARK_DIRTY)
def mark_dirty_counts_even_where_nothing_is_recorded(torch: Torch) -> None:
    """mark_dirty() reports a hidden change also when the call itself needs no gradient."""

    class Clear(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            x.data.zero_()
            ctx.mark_dirty(x)
            return x

    x = torch.tensor(2.0, requires_grad=True)
    factor = torch.tensor(5.0)
    y = x * factor
    y.backward(retain_graph=True)
    expect(x.grad, 5.0)
    Clear.apply(factor)
    with raises(RuntimeError, like="in-?place"):
        y.backward()


@claim("function.in-place-retained", docs=MARK_DIRTY)
def a_dirty_tensor_retains_the_gradient_of_its_new_value(torch: Torch) -> None:
    """retain_grad() follows a change by a Function, as it follows a built-in in-place one."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.mark_dirty(x)
            return x.mul_(3)

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3

    x = torch.tensor(2.0, requires_grad=True)
    y = x + 1
    y.retain_grad()
    Triple.apply(y)
    (y * 5).backward()
    expect([y.grad, x.grad], [5.0, 15.0])


@claim("function.in-place-view-stands-alone", docs=(MARK_DIRTY, EXTENDING))
def a_dirty_view_must_be_the_only_output(torch: Torch) -> None:
    """A Function with several outputs may change a whole tensor in place, but not a view."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.mark_dirty(x)
            return x.mul_(3), x + 1

    x = torch.tensor([2.0, 5.0], requires_grad=True)
    expect(Triple.apply(x.clone()), [[6.0, 15.0], [7.0, 16.0]])
    with raises(RuntimeError, like="view"):
        Triple.apply(x.clone()[:1])
