"""Gradients of non-leaf tensors at the edges of a compiled region, and inside it."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}
WITH_INDUCTOR = {**BACKENDS, "inductor": {"backend": "inductor"}}


@claim("compiled.retain-grad-on-input", docs="torch.Tensor.retain_grad", cases=BACKENDS)
def retain_grad_on_input(torch: Torch, backend: str | None) -> None:
    """An input that retains its gradient gets it from the region."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * 3
    y.retain_grad()

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        return (y * y).sum()

    region(y).backward()
    expect(y.grad, [6.0, 12.0])
    expect(x.grad, [18.0, 36.0])


@claim("compiled.retain-grad-on-output", docs="torch.Tensor.retain_grad", cases=BACKENDS)
def retain_grad_on_output(torch: Torch, backend: str | None) -> None:
    """An output that retains its gradient gets it from later operations."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 3

    y = region(x)
    y.retain_grad()
    (y * y).sum().backward()
    expect(y.grad, [6.0, 12.0])


@claim("compiled.retain-grad-inside", docs="torch.Tensor.retain_grad", cases=BACKENDS)
def retain_grad_inside(torch: Torch, backend: str | None) -> None:
    """retain_grad() inside the region keeps the gradient of an intermediate result."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 3
        y.retain_grad()
        return y, (y * y).sum()

    y, loss = region(x)
    loss.backward()
    expect(y.grad, [6.0, 12.0])


@claim(
    "compiled.retain-grad-on-returned-intermediate",
    docs="torch.Tensor.retain_grad",
    cases=WITH_INDUCTOR,
)
def retain_grad_on_returned_intermediate(torch: Torch, backend: str | None) -> None:
    """An output that the region also uses retains the gradient of that use."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        hidden = x + 1
        return hidden, (hidden * 4).sum()

    hidden, loss = region(x)
    hidden.retain_grad()
    loss.backward()
    expect(hidden.grad, [4.0, 4.0])


@claim("compiled.retain-grad-sums-all-uses", docs="torch.Tensor.retain_grad", cases=BACKENDS)
def retain_grad_sums_all_uses(torch: Torch, backend: str | None) -> None:
    """A retained gradient adds up the uses inside the region and after it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        hidden = x + 1
        return hidden, hidden * 4

    hidden, y = region(x)
    hidden.retain_grad()
    (y + hidden).sum().backward()
    expect(hidden.grad, [5.0, 5.0])
    expect(x.grad, [5.0, 5.0])


@claim("compiled.retain-grad-accumulates", docs="torch.Tensor.retain_grad", cases=BACKENDS)
def retain_grad_accumulates(torch: Torch, backend: str | None) -> None:
    """A retained gradient adds up over two backward passes."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x + 1

    y = region(x)
    y.retain_grad()
    y.sum().backward(retain_graph=True)
    (y * 2).sum().backward()
    expect(y.grad, [3.0, 3.0])


@claim("compiled.retain-grad-on-changed-input", docs="torch.Tensor.retain_grad", cases=BACKENDS)
def retain_grad_on_changed_input(torch: Torch, backend: str | None) -> None:
    """An input that the region changes in place retains the gradient of its new value."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x.clone()
    y.retain_grad()

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        return (y.mul_(2) * 3).sum()

    region(y).backward()
    expect(y.grad, [3.0, 3.0])
    expect(x.grad, [6.0, 6.0])


@claim("compiled.retain-grad-on-view-output", docs="torch.Tensor.retain_grad", cases=BACKENDS)
def retain_grad_on_view_output(torch: Torch, backend: str | None) -> None:
    """An output that is a view of an input retains its gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x[1:]

    tail = region(x)
    tail.retain_grad()
    (tail * 3).sum().backward()
    expect(tail.grad, [3.0])
    expect(x.grad, [0.0, 3.0])


@claim("compiled.output-keeps-no-grad", docs="notes/autograd", cases=BACKENDS)
def output_keeps_no_grad(torch: Torch, backend: str | None) -> None:
    """An output is no leaf, and keeps no gradient unless asked to."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 3

    y = region(x)
    y.sum().backward()
    expect((y.is_leaf, y.retains_grad, y.grad), (False, False, None))


@claim("compiled.grad-of-returned-intermediate", docs="torch.autograd.grad", cases=BACKENDS)
def grad_of_returned_intermediate(torch: Torch, backend: str | None) -> None:
    """autograd.grad differentiates one output with respect to another that it was computed from."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        hidden = x + 1
        return hidden, (hidden * 4).sum()

    hidden, loss = region(x)
    expect(torch.autograd.grad(loss, hidden)[0], [4.0, 4.0])


@claim(
    "compiled.backward-into-returned-intermediate", docs="torch.autograd.backward", cases=BACKENDS
)
def backward_into_returned_intermediate(torch: Torch, backend: str | None) -> None:
    """backward(inputs=...) fills the grad of an output that another was computed from."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        hidden = x + 1
        return hidden, (hidden * 4).sum()

    hidden, loss = region(x)
    loss.backward(inputs=[hidden])
    expect(hidden.grad, [4.0, 4.0])


@claim("compiled.grad-of-non-leaf-input", docs="torch.autograd.grad", cases=BACKENDS)
def grad_of_non_leaf_input(torch: Torch, backend: str | None) -> None:
    """autograd.grad differentiates with respect to a non-leaf input, and fills no grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * 3

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        return (y * y).sum()

    expect(torch.autograd.grad(region(y), y)[0], [6.0, 12.0])
    expect(x.grad, None)


@claim("compiled.grad-read-inside", docs="torch.Tensor.grad", cases=BACKENDS)
def grad_read_inside(torch: Torch, backend: str | None) -> None:
    """The region reads the current grad of a leaf."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    (x * 3).sum().backward()

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.grad * 2

    expect(region(x), [6.0, 6.0])


@claim("compiled.grad-reset-inside", docs="autograd", cases=BACKENDS)
def grad_reset_inside(torch: Torch, backend: str | None) -> None:
    """Setting grad to None inside the region starts the sum again."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    (x * 3).sum().backward()

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        x.grad = None
        return (x * 2).sum()

    region(x).backward()
    expect(x.grad, [2.0, 2.0])
