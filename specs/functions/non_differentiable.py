"""Outputs of a custom Function that carry no gradient, and what backward() gets in their place."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

MARK = "torch.autograd.function.FunctionCtx.mark_non_differentiable"
MATERIALIZE = "torch.autograd.function.FunctionCtx.set_materialize_grads"
EXTENDING = "notes/extending"


@claim(
    "non-differentiable.output-flags",
    docs=(MARK, EXTENDING),
    cases={
        "none-marked": {"marked": [], "tracked": [True, True, True]},
        "first-marked": {"marked": [0], "tracked": [False, True, True]},
        "last-marked": {"marked": [2], "tracked": [True, True, False]},
        "two-marked": {"marked": [0, 2], "tracked": [False, True, False]},
        "all-marked": {"marked": [0, 1, 2], "tracked": [False, False, False]},
    },
)
def only_marked_outputs_leave_the_graph(
    torch: Torch, marked: list[int], tracked: list[bool]
) -> None:
    """A marked output requires no grad and has no grad_fn; the other outputs stay tracked."""

    class Multiples(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            outputs = (x * 2, x * 3, x * 5)
            if marked:
                ctx.mark_non_differentiable(*[outputs[position] for position in marked])
            return outputs

    outputs = Multiples.apply(torch.tensor([1.0, 4.0], requires_grad=True))
    expect(outputs, [[2.0, 8.0], [3.0, 12.0], [5.0, 20.0]])
    expect([output.requires_grad for output in outputs], tracked)
    expect([output.grad_fn is not None for output in outputs], tracked)


@claim(
    "non-differentiable.backward-receives-zeros",
    docs=MARK,
    cases={
        "scalar": {"values": 7.0, "zeros": 0.0},
        "same-shape": {"values": [7.0, 8.0], "zeros": [0.0, 0.0]},
        "longer": {"values": [7.0, 8.0, 9.0], "zeros": [0.0, 0.0, 0.0]},
        "matrix": {"values": [[7.0], [8.0], [9.0]], "zeros": [[0.0], [0.0], [0.0]]},
    },
)
def marked_output_gets_zeros_of_its_own_shape(torch: Torch, values: Any, zeros: Any) -> None:
    """For a marked output, backward() receives zeros of that output's shape, not None."""
    received = []

    class WithExtra(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            extra = torch.tensor(values)
            ctx.mark_non_differentiable(extra)
            return x * 2, extra

        @staticmethod
        def backward(ctx: Any, grad: Any, grad_extra: Any) -> Any:
            received.append(grad_extra)
            return grad * 2

    x = torch.tensor([1.0, 4.0], requires_grad=True)
    y, _ = WithExtra.apply(x)
    y.backward(torch.tensor([3.0, 5.0]))
    expect(received, [zeros])
    expect(x.grad, [6.0, 10.0])


@claim("non-differentiable.zeros-keep-position", docs=MARK)
def zeros_stand_at_the_marked_position(torch: Torch) -> None:
    """backward() takes one gradient for each output, in order, even where the output is marked."""
    received: list[Any] = []

    class Three(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            middle = x * 3
            ctx.mark_non_differentiable(middle)
            return x * 2, middle, x * 5

        @staticmethod
        def backward(ctx: Any, *grads: Any) -> Any:
            received.extend(grads)
            return grads[0] * 2 + grads[-1] * 5

    first, _, last = Three.apply(torch.tensor([1.0], requires_grad=True))
    (first * 7 + last * 11).sum().backward()
    expect(received, [[7.0], [0.0], [11.0]])


@claim(
    "non-differentiable.zeros-keep-dtype",
    docs=MARK,
    cases={"float64": {"dtype": "float64"}, "int64": {"dtype": "int64"}},
)
def zeros_have_the_dtype_of_the_output(torch: Torch, dtype: str) -> None:
    """The zeros for a marked output have that output's dtype, not the input's."""
    received = []

    class WithExtra(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            extra = torch.tensor([7, 8, 9], dtype=getattr(torch, dtype))
            ctx.mark_non_differentiable(extra)
            return x * 2, extra

        @staticmethod
        def backward(ctx: Any, grad: Any, grad_extra: Any) -> Any:
            received.append(grad_extra)
            return grad * 2

    WithExtra.apply(torch.tensor([1.0, 4.0], requires_grad=True))[0].sum().backward()
    expect(received[0].dtype == getattr(torch, dtype), True)
    expect(received[0].float(), [0.0, 0.0, 0.0])


@claim("non-differentiable.acts-as-constant", docs=(MARK, EXTENDING))
def marked_output_is_a_constant_in_the_loss(torch: Torch) -> None:
    """A marked output that the loss does use still sends back nothing but zeros."""
    received = []

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            tripled = x * 3
            ctx.mark_non_differentiable(tripled)
            return x * 2, tripled

        @staticmethod
        def backward(ctx: Any, grad_doubled: Any, grad_tripled: Any) -> Any:
            received.append(grad_tripled)
            return grad_doubled * 2 + grad_tripled * 3

    x = torch.tensor([1.0, 4.0], requires_grad=True)
    doubled, tripled = Pair.apply(x)
    (doubled * tripled).sum().backward()
    expect(received, [[0.0, 0.0]])
    expect(x.grad, [6.0, 24.0])


@claim("non-differentiable.cannot-start-backward", docs=MARK)
def backward_from_a_marked_output_raises(torch: Torch) -> None:
    """backward() cannot start from a marked output, though it can from its sibling."""

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            tripled = x * 3
            ctx.mark_non_differentiable(tripled)
            return x * 2, tripled

        @staticmethod
        def backward(ctx: Any, grad_doubled: Any, grad_tripled: Any) -> Any:
            return grad_doubled * 2

    x = torch.tensor(4.0, requires_grad=True)
    doubled, tripled = Pair.apply(x)
    with raises(RuntimeError, like="require.*grad"):
        tripled.backward()
    doubled.backward()
    expect(x.grad, 2.0)


@claim("non-differentiable.sort-indices", docs=MARK)
def sort_returns_marked_indices(torch: Torch) -> None:
    """A sort can mark its indices, save them, and use them to send each gradient home."""

    class Sort(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            values, order = x.sort()
            ctx.mark_non_differentiable(order)
            ctx.save_for_backward(order)
            return values, order

        @staticmethod
        def backward(ctx: Any, grad_values: Any, grad_order: Any) -> Any:
            (order,) = ctx.saved_tensors
            grad = torch.zeros_like(grad_values)
            grad[order] = grad_values
            return grad

    x = torch.tensor([5.0, 1.0, 3.0], requires_grad=True)
    values, order = Sort.apply(x)
    values.backward(torch.tensor([10.0, 20.0, 30.0]))
    expect(order, [1, 2, 0])
    expect(order.requires_grad, False)
    expect(x.grad, [30.0, 10.0, 20.0])


@claim(
    "non-differentiable.unmarked-by-dtype",
    docs=EXTENDING,
    cases={
        "float32": {"convert": lambda x: x * 2, "tracked": True},
        "float64": {"convert": lambda x: x.double(), "tracked": True},
        "int64": {"convert": lambda x: x.long(), "tracked": False},
        "mask": {"convert": lambda x: x > 2, "tracked": False},
    },
)
def dtype_decides_for_an_unmarked_output(torch: Torch, convert: Any, tracked: bool) -> None:
    """Unmarked, a floating-point output requires grad; an integer output or a mask never does."""

    class Convert(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return convert(x)

    output = Convert.apply(torch.tensor([1.0, 4.0], requires_grad=True))
    expect(output.requires_grad, tracked)
    expect(output.grad_fn is not None, tracked)


@claim("non-differentiable.integer-output-gets-zeros", docs=(MATERIALIZE, EXTENDING))
def unmarked_integer_output_gets_zeros(torch: Torch) -> None:
    """backward() receives zeros for an integer output, just as if it had been marked."""
    received = []

    class WithCounts(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return torch.tensor([7, 8, 9]), x * 2

        @staticmethod
        def backward(ctx: Any, grad_counts: Any, grad: Any) -> Any:
            received.extend([grad_counts, grad])
            return grad * 2

    _, y = WithCounts.apply(torch.tensor([1.0, 4.0], requires_grad=True))
    y.backward(torch.tensor([3.0, 5.0]))
    expect(received, [[0, 0, 0], [3.0, 5.0]])


@claim("non-differentiable.marked-input", docs=MARK)
def marking_a_returned_input_spares_the_input(torch: Torch) -> None:
    """An input that is returned and marked comes back untracked, and itself stays tracked."""

    class PassOn(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.mark_non_differentiable(x)
            return x

    x = torch.tensor([1.0, 4.0], requires_grad=True)
    y = PassOn.apply(x)
    expect(y.requires_grad, False)
    (x * y).sum().backward()
    expect(x.grad, [1.0, 4.0])


@claim("non-differentiable.marked-view", docs=MARK)
def marked_view_still_reports_requires_grad(torch: Torch) -> None:
    """A marked view of a tracked input reports requires_grad, yet passes no gradient on."""

    class Head(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            head = x[:1]
            ctx.mark_non_differentiable(head)
            return head

    x = torch.tensor([3.0, 4.0], requires_grad=True)
    head = Head.apply(x)
    expect(head.requires_grad, True)
    (x * head).sum().backward()
    expect(x.grad, [3.0, 3.0])


@claim("non-differentiable.last-call-wins", docs=MARK)
def second_call_replaces_the_first(torch: Torch) -> None:
    """A second call of mark_non_differentiable() replaces the first, so one call must name all."""

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            first, second = x * 2, x * 3
            ctx.mark_non_differentiable(first)
            ctx.mark_non_differentiable(second)
            return first, second

    first, second = Pair.apply(torch.tensor([1.0], requires_grad=True))
    expect([first.requires_grad, second.requires_grad], [True, False])


@claim("non-differentiable.only-tensors", docs=MARK)
def marking_a_number_raises(torch: Torch) -> None:
    """Only tensors can be marked as non-differentiable."""

    class Mark(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, choose: Any) -> Any:
            y = x * 2
            ctx.mark_non_differentiable(choose(y))
            return y

    x = torch.tensor([1.0], requires_grad=True)
    expect(Mark.apply(x, lambda y: y).requires_grad, False)
    with raises((RuntimeError, TypeError), like="variable|tensor"):
        Mark.apply(x, lambda y: 3)


@claim("non-differentiable.in-setup-context", docs=(MARK, MATERIALIZE))
def setup_context_can_mark_and_switch_off_zeros(torch: Torch) -> None:
    """mark_non_differentiable() and set_materialize_grads() also work from setup_context()."""
    received: list[Any] = []

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return x * 2, x * 3

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            ctx.mark_non_differentiable(output[1])
            ctx.set_materialize_grads(False)

        @staticmethod
        def backward(ctx: Any, *grads: Any) -> Any:
            received.extend(grads)
            return grads[0] * 2

    torch.autograd.Function.setup_context  # Releases without it would pass ctx to forward().
    doubled, tripled = Pair.apply(torch.tensor([1.0], requires_grad=True))
    doubled.backward(torch.tensor([7.0]))
    expect(tripled.requires_grad, False)
    expect(received, [[7.0], None])


@claim("non-differentiable.unused-output-gets-zeros", docs=(MATERIALIZE, EXTENDING))
def unused_output_gets_zeros_by_default(torch: Torch) -> None:
    """By default backward() receives zeros for a differentiable output that the loss ignores."""
    received = []

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2, x.sum()

        @staticmethod
        def backward(ctx: Any, grad_doubled: Any, grad_total: Any) -> Any:
            received.extend([grad_doubled, grad_total])
            return grad_doubled * 2 + grad_total

    _, total = Pair.apply(torch.tensor([1.0, 4.0], requires_grad=True))
    (total * 7).backward()
    expect(received, [[0.0, 0.0], 7.0])


@claim(
    "non-differentiable.materialize",
    docs=(MATERIALIZE, MARK, EXTENDING),
    cases={
        "unused/on": {"kind": "unused", "materialize": True, "gradient": [0.0, 0.0]},
        "unused/off": {"kind": "unused", "materialize": False, "gradient": None},
        "marked/on": {"kind": "marked", "materialize": True, "gradient": [0.0, 0.0]},
        "marked/off": {"kind": "marked", "materialize": False, "gradient": None},
        "integer/on": {"kind": "integer", "materialize": True, "gradient": [0, 0]},
        "integer/off": {"kind": "integer", "materialize": False, "gradient": None},
    },
)
def materialize_chooses_zeros_or_none(
    torch: Torch, kind: str, materialize: bool, gradient: Any
) -> None:
    """set_materialize_grads() chooses zeros or None for every output that has no gradient."""
    received = []

    class WithExtra(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.set_materialize_grads(materialize)
            extra = x.long() if kind == "integer" else x * 3
            if kind == "marked":
                ctx.mark_non_differentiable(extra)
            return x * 2, extra

        @staticmethod
        def backward(ctx: Any, grad: Any, grad_extra: Any) -> Any:
            received.extend([grad, grad_extra])
            return grad * 2

    y, _ = WithExtra.apply(torch.tensor([1.0, 4.0], requires_grad=True))
    y.backward(torch.tensor([3.0, 5.0]))
    expect(received, [[3.0, 5.0], gradient])


@claim(
    "non-differentiable.materialize-none-from-downstream",
    docs=(MATERIALIZE, EXTENDING),
    cases={
        "on": {"materialize": True, "gradient": [0.0, 0.0]},
        "off": {"materialize": False, "gradient": None},
    },
)
def none_from_downstream_is_materialized(torch: Torch, materialize: bool, gradient: Any) -> None:
    """When the next Function hands back None, backward() still runs, with zeros or with None."""
    received = []

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.set_materialize_grads(materialize)
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            received.append(grad)
            return grad

    class Block(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.clone()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> None:
            return None

    Block.apply(Double.apply(torch.tensor([1.0, 4.0], requires_grad=True))).sum().backward()
    expect(received, [gradient])


@claim("non-differentiable.materialize-per-call", docs=MATERIALIZE)
def materialize_setting_belongs_to_one_call(torch: Torch) -> None:
    """Switching the zeros off in one call of a Function leaves its other calls at the default."""
    received = []

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, switch_off: bool) -> Any:
            if switch_off:
                ctx.set_materialize_grads(False)
            return x * 2, x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any, grad_unused: Any) -> Any:
            received.append(grad_unused)
            return grad * 2, None

    x = torch.tensor(1.0, requires_grad=True)
    outputs = [Pair.apply(x, switch_off)[0] for switch_off in (False, True, False)]
    for output in outputs:
        output.backward()
    expect(received, [0.0, None, 0.0])


@claim(
    "non-differentiable.inner-history",
    docs="torch.autograd.function.FunctionCtx.mark_non_differentiable",
)
def a_marked_output_loses_the_history_that_forward_gave_it(torch: Torch) -> None:
    """A marked output requires no grad, even if forward() computed it under enable_grad."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            with torch.enable_grad():
                result = x * 3
            expect(result.requires_grad, True)
            ctx.mark_non_differentiable(result)
            return result

    y = Triple.apply(torch.tensor(2.0, requires_grad=True))
    expect([y, y.requires_grad, y.grad_fn], [6.0, False, None])
