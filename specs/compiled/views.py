"""Views and in-place changes in a compiled region."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect, raises

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}
WITH_INDUCTOR = {**BACKENDS, "inductor": {"backend": "inductor"}}


@claim("compiled.view-output-shares-memory", docs="notes/autograd", cases=BACKENDS)
def view_output_shares_memory(torch: Torch, backend: str | None) -> None:
    """An output that is a view of an input shows later changes to that input."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    base = x.clone()

    @compiled(torch, backend)
    def region(base: Any) -> Any:
        return base[1:]

    tail = region(base)
    base.mul_(3)
    tail.sum().backward()
    expect((tail, x.grad), ([6.0], [0.0, 3.0]))


@claim("compiled.change-through-view-output", docs="notes/autograd", cases=BACKENDS)
def change_through_view_output(torch: Torch, backend: str | None) -> None:
    """Changing an output that is a view of an input is recorded on the input."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    base = x.clone()

    @compiled(torch, backend)
    def region(base: Any) -> Any:
        return base[1:]

    region(base).mul_(3)
    base.sum().backward()
    expect(x.grad, [1.0, 3.0])


@claim("compiled.two-views-of-an-intermediate", docs="notes/autograd", cases=BACKENDS)
def two_views_of_an_intermediate(torch: Torch, backend: str | None) -> None:
    """Two outputs that are views of one tensor see each other's changes."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        return y[:1], y.view(2)

    head, whole = region(x)
    head.mul_(5)
    whole.sum().backward()
    expect((whole, x.grad), ([10.0, 4.0], [10.0, 2.0]))


@claim("compiled.change-of-a-reshaped-output", docs="notes/autograd", cases=BACKENDS)
def change_of_a_reshaped_output(torch: Torch, backend: str | None) -> None:
    """An output that is a view of an intermediate result can be changed in place."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x * 2).view(2, 1)

    region(x).mul_(5).sum().backward()
    expect(x.grad, [10.0, 10.0])


@claim("compiled.change-of-an-output", docs="notes/autograd", cases=BACKENDS)
def change_of_an_output(torch: Torch, backend: str | None) -> None:
    """An output can be changed in place, and the change is recorded."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 2

    region(x).mul_(5).sum().backward()
    expect(x.grad, [10.0, 10.0])


@claim("compiled.change-of-an-intermediate", docs="notes/autograd", cases=BACKENDS)
def change_of_an_intermediate(torch: Torch, backend: str | None) -> None:
    """An in-place change inside the region is differentiated."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        y[0] = 0
        y[1:].mul_(5)
        return y.sum()

    region(x).backward()
    expect(x.grad, [0.0, 10.0])


@claim("compiled.change-of-an-input", docs="notes/autograd", cases=BACKENDS)
def change_of_an_input(torch: Torch, backend: str | None) -> None:
    """A change to an input is recorded on the caller's tensor."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x.clone()

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        y.mul_(3)

    region(y)
    y.sum().backward()
    expect((y, x.grad), ([3.0, 6.0], [3.0, 3.0]))


@claim("compiled.change-of-a-view-input", docs="notes/autograd", cases=BACKENDS)
def change_of_a_view_input(torch: Torch, backend: str | None) -> None:
    """A change to an input that is a view is recorded on its base."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    base = x.clone()

    @compiled(torch, backend)
    def region(tail: Any) -> Any:
        tail.mul_(3)

    region(base[1:])
    base.sum().backward()
    expect(x.grad, [1.0, 3.0])


@claim("compiled.buffer-joins-the-graph", docs="notes/autograd", cases=BACKENDS)
def buffer_joins_the_graph(torch: Torch, backend: str | None) -> None:
    """An input that needed no gradient requires one after a tracked value is written to it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    buffer = torch.zeros(2)

    @compiled(torch, backend)
    def region(buffer: Any, x: Any) -> Any:
        buffer.add_(x * 3)

    region(buffer, x)
    buffer.sum().backward()
    expect(x.grad, [3.0, 3.0])


@claim("compiled.overlapping-inputs", docs="notes/autograd", cases=BACKENDS)
def overlapping_inputs(torch: Torch, backend: str | None) -> None:
    """A change to one input shows in another that shares its memory, and in the gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    base = x.clone()

    @compiled(torch, backend)
    def region(tail: Any, whole: Any) -> Any:
        tail.mul_(3)
        return (whole * 2).sum()

    loss = region(base[1:], base[:])
    loss.backward()
    expect((loss, x.grad), (14.0, [2.0, 6.0]))


@claim("compiled.inputs-overlap-in-a-later-call", docs="notes/autograd", cases=WITH_INDUCTOR)
def inputs_overlap_in_a_later_call(torch: Torch, backend: str | None) -> None:
    """Inputs may share memory in one call although they did not in the call before."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(tail: Any, whole: Any) -> Any:
        tail.mul_(3)
        return (whole * 2).sum()

    region(x.clone()[1:], x.clone()[:])
    base = x.clone()
    loss = region(base[1:], base[:])
    loss.backward()
    expect((loss, x.grad), (14.0, [2.0, 6.0]))


@claim("compiled.transpose-in-place", docs="notes/autograd", cases=BACKENDS)
def transpose_in_place(torch: Torch, backend: str | None) -> None:
    """Transposing an input in place is recorded on the caller's tensor."""
    x = torch.ones(1, 2, requires_grad=True)
    y = x * 2

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        y.t_()
        return y * 1

    region(y)
    y[1].sum().backward()
    expect((tuple(y.shape), x.grad), ((2, 1), [[0.0, 2.0]]))


@claim("compiled.expanded-output", docs="notes/autograd", cases=BACKENDS)
def expanded_output(torch: Torch, backend: str | None) -> None:
    """The gradient of an expanded output is summed over the copies."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.expand(3, 2)

    region(x).sum().backward()
    expect(x.grad, [3.0, 3.0])


@claim("compiled.unbound-outputs", docs="notes/autograd", cases=BACKENDS)
def unbound_outputs(torch: Torch, backend: str | None) -> None:
    """Each piece of an unbound input passes its gradient to its own element."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.unbind()

    first, second = region(x)
    (first * 2 + second * 3).backward()
    expect(x.grad, [2.0, 3.0])


@claim("compiled.view-of-leaf-cannot-be-changed", docs="notes/autograd", cases=BACKENDS)
def view_of_leaf_cannot_be_changed(torch: Torch, backend: str | None) -> None:
    """An output that is a view of a leaf cannot be changed in place."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x[1:]

    tail = region(x)
    with raises(RuntimeError, like="leaf"):
        tail.mul_(2)


@claim("compiled.clone-has-its-own-memory", docs="notes/autograd", cases=BACKENDS)
def clone_has_its_own_memory(torch: Torch, backend: str | None) -> None:
    """A cloned output does not change with its input."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    base = x * 1

    @compiled(torch, backend)
    def region(base: Any) -> Any:
        return base.clone()

    copy = region(base)
    base.zero_()
    expect(copy, [1.0, 2.0])


@claim("compiled.equal-outputs-are-distinct", docs="notes/autograd", cases=BACKENDS)
def equal_outputs_are_distinct(torch: Torch, backend: str | None) -> None:
    """Two outputs that are computed alike are two tensors."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x + 1, x + 1

    first, second = region(x)
    first.mul_(5)
    second.sum().backward()
    expect((second, x.grad), ([2.0, 3.0], [1.0, 1.0]))


@claim("compiled.change-of-a-float64-scalar", docs="notes/autograd", cases=BACKENDS)
def change_of_a_float64_scalar(torch: Torch, backend: str | None) -> None:
    """A change to an input is kept when that input is a float64 scalar."""
    x = torch.tensor(3.0, dtype=torch.float64, requires_grad=True)
    y = x.clone()

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        y.mul_(5)

    region(y)
    y.backward()
    expect((y, x.grad), (15.0, 5.0))


@claim("compiled.change-of-a-float64-total", docs="notes/autograd", cases=WITH_INDUCTOR)
def change_of_a_float64_total(torch: Torch, backend: str | None) -> None:
    """A running total that is a float64 scalar grows when the region adds to it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    total = torch.zeros((), dtype=torch.float64)

    @compiled(torch, backend)
    def region(x: Any, total: Any) -> Any:
        loss = (x * x).sum()
        total.add_(loss.detach())
        return loss

    region(x, total)
    expect(total, 5.0)


@claim("compiled.change-of-a-float32-scalar", docs="notes/autograd", cases=BACKENDS)
def change_of_a_float32_scalar(torch: Torch, backend: str | None) -> None:
    """A change to an input is kept when that input is a float32 scalar."""
    x = torch.tensor(3.0, requires_grad=True)
    y = x.clone()

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        y.mul_(5)

    region(y)
    y.backward()
    expect((y, x.grad), (15.0, 5.0))


@claim("compiled.input-multiplied-in-place", docs="notes/autograd", cases=BACKENDS)
def input_multiplied_in_place(torch: Torch, backend: str | None) -> None:
    """Multiplying an input in place by a tracked tensor gives gradients for both."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)
    y = x.clone()

    @compiled(torch, backend)
    def region(y: Any, w: Any) -> Any:
        y.mul_(w)

    region(y, w)
    y.sum().backward()
    expect((x.grad, w.grad), ([3.0, 4.0], [1.0, 2.0]))
