"""Regions that the compiler splits into several graphs, with eager steps between them."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect, raises

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}
NOTE = "notes/autograd"


@claim("compiled.break-keeps-the-chain", docs=NOTE, cases=BACKENDS)
def break_keeps_the_chain(torch: Torch, backend: str | None) -> None:
    """Gradients pass a graph break, and those of the uses on both sides of it add up."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend, fullgraph=False)
    def region(x: Any) -> Any:
        square = x * x
        torch._dynamo.graph_break()
        return (square * x).sum()

    region(x).backward()
    expect(x.grad, [3.0, 12.0])


@claim("compiled.break-keeps-earlier-uses", docs=NOTE, cases=BACKENDS)
def break_keeps_earlier_uses(torch: Torch, backend: str | None) -> None:
    """A hook that is registered after a graph break sees the uses from before the break too."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend, fullgraph=False)
    def region(x: Any) -> Any:
        hidden = x + 1
        early = (hidden * 2).sum()
        torch._dynamo.graph_break()
        hidden.register_hook(lambda grad: grad * 10)
        return early + (hidden * 3).sum()

    region(x).backward()
    expect(x.grad, [50.0, 50.0])


@claim("compiled.break-on-a-value", docs=NOTE, cases=BACKENDS)
def break_on_a_value(torch: Torch, backend: str | None) -> None:
    """Where a tensor's value chooses a branch, each call differentiates the branch that it took."""

    @compiled(torch, backend, fullgraph=False)
    def region(x: Any) -> Any:
        doubled = x * 2
        return doubled * 3 if doubled > 0 else doubled * doubled

    inputs = [torch.tensor(each, requires_grad=True) for each in (1.0, -1.0, 2.0)]
    torch.autograd.backward(list(map(region, inputs)))
    expect([each.grad for each in inputs], [6.0, -8.0, 6.0])


@claim("compiled.break-at-item", docs=NOTE, cases=BACKENDS)
def break_at_item(torch: Torch, backend: str | None) -> None:
    """A number from item() is a constant of the gradient, and is read anew in each call."""

    @compiled(torch, backend, fullgraph=False)
    def region(x: Any) -> Any:
        doubled = x * 2
        return doubled * doubled.item()

    inputs = [torch.tensor(each, requires_grad=True) for each in (1.0, 3.0, 5.0)]
    torch.autograd.backward(list(map(region, inputs)))
    expect([each.grad for each in inputs], [4.0, 12.0, 20.0])


@claim("compiled.break-inside-no-grad", docs="torch.no_grad", cases=BACKENDS)
def break_inside_no_grad(torch: Torch, backend: str | None) -> None:
    """A no_grad block lasts across a graph break, and ends where it is written to."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend, fullgraph=False)
    def region(x: Any) -> Any:
        with torch.no_grad():
            factor = x * 2
            torch._dynamo.graph_break()
            factor = factor * x
        return (factor * x).sum()

    region(x).backward()
    expect(x.grad, [2.0, 8.0])


@claim("compiled.break-then-retain-grad", docs="torch.Tensor.retain_grad", cases=BACKENDS)
def break_then_retain_grad(torch: Torch, backend: str | None) -> None:
    """retain_grad() after a graph break keeps the gradient of the later uses."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend, fullgraph=False)
    def region(x: Any) -> Any:
        hidden = x * 2
        torch._dynamo.graph_break()
        hidden.retain_grad()
        return hidden, (hidden * hidden).sum()

    hidden, loss = region(x)
    loss.backward()
    expect((hidden.grad, x.grad), ([4.0, 8.0], [8.0, 16.0]))


@claim("compiled.break-at-backward", docs="torch.Tensor.backward", cases=BACKENDS)
def break_at_backward(torch: Torch, backend: str | None) -> None:
    """A whole training step in one region updates its parameter by each call's own gradient."""
    weight = torch.tensor([8.0], requires_grad=True)

    @compiled(torch, backend, fullgraph=False)
    def region() -> None:
        (weight * weight).sum().backward()
        with torch.no_grad():
            weight.sub_(weight.grad / 4)
        weight.grad = None

    region()
    region()
    expect(weight, [2.0])


@claim("compiled.break-between-save-and-change", docs=NOTE, cases=BACKENDS)
def break_between_save_and_change(torch: Torch, backend: str | None) -> None:
    """Backward raises if a tensor that was saved before a graph break is changed after it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend, fullgraph=False)
    def region(x: Any, factor: Any) -> Any:
        product = x * factor
        torch._dynamo.graph_break()
        factor.add_(1)
        return product.sum()

    loss = region(x, torch.tensor([3.0, 4.0]))
    with raises(RuntimeError, like="modified by an inplace"):
        loss.backward()


@claim("compiled.break-between-view-and-change", docs=NOTE, cases=BACKENDS)
def break_between_view_and_change(torch: Torch, backend: str | None) -> None:
    """A change through a view from before a graph break is recorded on the view's base."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend, fullgraph=False)
    def region(x: Any) -> Any:
        base = x * 2
        tail = base[1:]
        torch._dynamo.graph_break()
        tail.mul_(5)
        return base.sum()

    region(x).backward()
    expect(x.grad, [2.0, 10.0])


@claim("compiled.break-inside-checkpoint", docs="torch.utils.checkpoint.checkpoint", cases=BACKENDS)
def break_inside_checkpoint(torch: Torch, backend: str | None) -> None:
    """A checkpointed function with a graph break in it has its usual gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    def part(x: Any) -> Any:
        square = x * x
        torch._dynamo.graph_break()
        return square * x

    @compiled(torch, backend, fullgraph=False)
    def region(x: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(part, x * 2, use_reentrant=False).sum()

    region(x).backward()
    expect(x.grad, [24.0, 96.0])
