"""Detached tensors and non-differentiable results in a compiled region."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}


@claim("compiled.detach-inside", docs="torch.Tensor.detach", cases=BACKENDS)
def detach_inside(torch: Torch, backend: str | None) -> None:
    """No gradient flows through a tensor that the region detaches."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x.detach() * x).sum()

    region(x).backward()
    expect(x.grad, [1.0, 2.0])


@claim("compiled.detached-output", docs="torch.Tensor.detach", cases=BACKENDS)
def detached_output(torch: Torch, backend: str | None) -> None:
    """A detached output does not require grad, beside one that does."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        return y, y.detach()

    expect([y.requires_grad for y in region(x)], [True, False])


@claim("compiled.detached-output-shares-memory", docs="torch.Tensor.detach", cases=BACKENDS)
def detached_output_shares_memory(torch: Torch, backend: str | None) -> None:
    """A detached output shares its memory with the output that it was detached from."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        return y, y.detach()

    y, detached = region(x)
    detached.zero_()
    expect(y, [0.0, 0.0])


@claim("compiled.detached-input-is-returned", docs="torch.Tensor.detach", cases=BACKENDS)
def detached_input_is_returned(torch: Torch, backend: str | None) -> None:
    """An input that the region detaches and returns passes no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.detach(), x * 2

    detached, y = region(x)
    (detached * 10 + y).sum().backward()
    expect((detached.requires_grad, x.grad), (False, [2.0, 2.0]))


@claim("compiled.view-of-detached-output", docs="torch.Tensor.detach", cases=BACKENDS)
def view_of_detached_output(torch: Torch, backend: str | None) -> None:
    """A view of a detached intermediate passes no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        return y[:1], y.detach()[1:]

    head, tail = region(x)
    (head + tail).sum().backward()
    expect((tail.requires_grad, x.grad), (False, [2.0, 0.0]))


@claim("compiled.detached-argument", docs="torch.Tensor.detach", cases=BACKENDS)
def detached_argument(torch: Torch, backend: str | None) -> None:
    """A tensor and its detached alias, passed together, are differentiated apart."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(a: Any, b: Any) -> Any:
        return (a * b).sum()

    region(x, x.detach()).backward()
    expect(x.grad, [1.0, 2.0])


@claim("compiled.detach-in-place-inside", docs="torch.Tensor.detach_", cases=BACKENDS)
def detach_in_place_inside(torch: Torch, backend: str | None) -> None:
    """detach_() on an intermediate result cuts it from the graph."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 3
        y.detach_()
        return (y * x).sum()

    region(x).backward()
    expect(x.grad, [3.0, 6.0])


@claim("compiled.detach-in-place-on-input", docs="torch.Tensor.detach_", cases=BACKENDS)
def detach_in_place_on_input(torch: Torch, backend: str | None) -> None:
    """detach_() on an input makes the caller's tensor a leaf that needs no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * 3

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        y.detach_()
        return y + 1

    region(y)
    expect((y.requires_grad, y.is_leaf), (False, True))


@claim("compiled.detach-in-place-on-output", docs="torch.Tensor.detach_", cases=BACKENDS)
def detach_in_place_on_output(torch: Torch, backend: str | None) -> None:
    """detach_() works on an output that is no view."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 3

    y = region(x).detach_()
    expect((y.requires_grad, y.is_leaf), (False, True))


@claim("compiled.change-through-detached-alias", docs="torch.Tensor.detach", cases=BACKENDS)
def change_through_detached_alias(torch: Torch, backend: str | None) -> None:
    """A change through a detached alias alters the value and not the derivative."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        y.detach().mul_(5)
        return y

    y = region(x)
    y.sum().backward()
    expect((y, x.grad), ([10.0, 20.0], [2.0, 2.0]))


@claim("compiled.input-changed-through-detached-alias", docs="torch.Tensor.detach", cases=BACKENDS)
def input_changed_through_detached_alias(torch: Torch, backend: str | None) -> None:
    """A change to an input through a detached alias is not recorded."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * 2

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        y.detach().mul_(5)

    region(y)
    y.sum().backward()
    expect((y, x.grad), ([10.0, 20.0], [2.0, 2.0]))


@claim("compiled.data-is-a-constant", cases=BACKENDS)
def data_is_a_constant(torch: Torch, backend: str | None) -> None:
    """No gradient flows through .data."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x.data * x).sum()

    region(x).backward()
    expect(x.grad, [1.0, 2.0])


@claim("compiled.leaf-changed-through-data", cases=BACKENDS)
def leaf_changed_through_data(torch: Torch, backend: str | None) -> None:
    """The region can change a leaf through .data, and it stays a leaf."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        x.data.mul_(2)
        return (x * x).sum()

    region(x).backward()
    expect((x, x.is_leaf, x.grad), ([2.0, 4.0], True, [4.0, 8.0]))


@claim("compiled.view-of-leaf-changed-through-data", cases=BACKENDS)
def view_of_leaf_changed_through_data(torch: Torch, backend: str | None) -> None:
    """The region can change a view of a leaf through .data."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(head: Any) -> Any:
        head.data.add_(1)

    region(x[:1])
    expect(x, [2.0, 2.0])


@claim("compiled.straight-through-estimator", docs="torch.Tensor.detach", cases=BACKENDS)
def straight_through_estimator(torch: Torch, backend: str | None) -> None:
    """Adding a detached correction changes the value and keeps the slope at 1."""
    x = torch.tensor([0.25, 1.75], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x + (x.round() - x).detach()

    y = region(x)
    y.sum().backward()
    expect((y, x.grad), ([0.0, 2.0], [1.0, 1.0]))


@claim("compiled.new-leaf-inside", docs="torch.Tensor.requires_grad_", cases=BACKENDS)
def new_leaf_inside(torch: Torch, backend: str | None) -> None:
    """A detached tensor that the region marks as requiring grad is a leaf that accumulates."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        leaf = (x * 2).detach().requires_grad_()
        return leaf, (leaf * 3).sum()

    leaf, loss = region(x)
    loss.backward()
    expect((leaf.grad, x.grad), ([3.0, 3.0], None))


@claim("compiled.constant-output", docs="notes/autograd", cases=BACKENDS)
def constant_output(torch: Torch, backend: str | None) -> None:
    """An output that depends on no tracked input does not require grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, c: Any) -> Any:
        return x * 2, c * 2

    expect([y.requires_grad for y in region(x, torch.tensor([3.0]))], [True, False])


@claim("compiled.indices-are-not-differentiable", docs="notes/autograd", cases=BACKENDS)
def indices_are_not_differentiable(torch: Torch, backend: str | None) -> None:
    """Sorting gives differentiable values and indices that are not."""
    x = torch.tensor([2.0, 1.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return tuple(x.sort())

    values, indices = region(x)
    values[0].backward()
    expect((indices.requires_grad, x.grad), (False, [0.0, 1.0]))


@claim("compiled.comparison-is-not-differentiable", docs="notes/autograd", cases=BACKENDS)
def comparison_is_not_differentiable(torch: Torch, backend: str | None) -> None:
    """A mask does not require grad, even as floating-point numbers."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 2, (x > 1).float()

    expect([y.requires_grad for y in region(x)], [True, False])


@claim("compiled.integer-conversion-cuts-the-graph", docs="notes/autograd", cases=BACKENDS)
def integer_conversion_cuts_the_graph(torch: Torch, backend: str | None) -> None:
    """No gradient flows through a conversion to integers."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x.long() * x).sum()

    region(x).backward()
    expect(x.grad, [1.0, 2.0])


@claim("compiled.zeros-like-is-a-constant", docs="notes/autograd", cases=BACKENDS)
def zeros_like_is_a_constant(torch: Torch, backend: str | None) -> None:
    """A tensor made in the shape of a tracked one does not require grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 2, torch.zeros_like(x)

    expect([y.requires_grad for y in region(x)], [True, False])


@claim("compiled.detached-argument-is-changed", docs="torch.Tensor.detach", cases=BACKENDS)
def detached_argument_is_changed(torch: Torch, backend: str | None) -> None:
    """The region can change the detached alias of another input."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, alias: Any) -> Any:
        alias.mul_(2)
        return (x * x).sum()

    region(x, x.detach()).backward()
    expect(x.grad, [4.0, 8.0])


@claim("compiled.view-output-beside-a-changed-alias", docs="torch.Tensor.detach", cases=BACKENDS)
def view_output_beside_a_changed_alias(torch: Torch, backend: str | None) -> None:
    """A view of an input passes its gradient although the region changed a detached alias."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, alias: Any) -> Any:
        alias.mul_(2)
        return x[1:]

    region(x, x.detach()).sum().backward()
    expect(x.grad, [0.0, 1.0])


@claim("compiled.detached-alias-joins-a-graph", docs="torch.Tensor.detach", cases=BACKENDS)
def detached_alias_joins_a_graph(torch: Torch, backend: str | None) -> None:
    """A detached alias requires grad once a tracked value is added to it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return x.detach().add_(w * 2)

    region(x, w).sum().backward()
    expect((x.grad, w.grad), (None, [2.0, 2.0]))
