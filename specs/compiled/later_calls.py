"""A region that is called again, with inputs that the first call's graph may not suit."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}
WITH_INDUCTOR = {**BACKENDS, "inductor": {"backend": "inductor"}}
NOTE = "notes/autograd"


@claim("compiled.later-call-is-longer", docs=NOTE, cases=WITH_INDUCTOR)
def later_call_is_longer(torch: Torch, backend: str | None) -> None:
    """Each call's gradient follows its own length, even if all run before one backward pass."""

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x * 20).mean()

    inputs = [torch.ones(length, requires_grad=True) for length in (2, 4, 40)]
    torch.autograd.backward(list(map(region, inputs)))
    expect([each.grad for each in inputs], [[10.0] * 2, [5.0] * 4, [0.5] * 40])


@claim("compiled.later-call-broadcasts", docs=NOTE, cases=BACKENDS)
def later_call_broadcasts(torch: Torch, backend: str | None) -> None:
    """With dynamic shapes, an operand that is broadcast only in a later call gets a sum there."""

    @compiled(torch, backend, dynamic=True)
    def region(x: Any, w: Any) -> Any:
        return (x * w).sum()

    weights = [torch.ones(length, requires_grad=True) for length in (3, 1)]
    for w in weights:
        region(torch.tensor([1.0, 2.0, 4.0]), w).backward()
    expect([each.grad for each in weights], [[1.0, 2.0, 4.0], [7.0]])


@claim("compiled.later-call-is-empty", docs=NOTE, cases=BACKENDS)
def later_call_is_empty(torch: Torch, backend: str | None) -> None:
    """With dynamic shapes, a later batch of no rows gives the weight a gradient of zeros."""
    w = torch.ones(2, requires_grad=True)

    @compiled(torch, backend, dynamic=True)
    def region(x: Any) -> Any:
        return (x @ w).sum()

    found = [torch.autograd.grad(region(torch.ones(rows, 2)), w)[0] for rows in (3, 0)]
    expect(found, [[3.0, 3.0], [0.0, 0.0]])


@claim("compiled.later-call-is-transposed", docs=NOTE, cases=WITH_INDUCTOR)
def later_call_is_transposed(torch: Torch, backend: str | None) -> None:
    """An input and an incoming gradient may have other strides than in the first call."""
    x = torch.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
    incoming = torch.tensor([[1.0, 10.0], [100.0, 1000.0]])

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * x

    region(x).backward(incoming)
    expect(torch.autograd.grad(region(x), x, incoming.t()), [[[2.0, 400.0], [60.0, 8000.0]]])
    expect(torch.autograd.grad(region(x.t()), x, incoming), [[[2.0, 400.0], [60.0, 8000.0]]])


@claim("compiled.later-call-tracks-another-input", docs=NOTE, cases=BACKENDS)
def later_call_tracks_another_input(torch: Torch, backend: str | None) -> None:
    """An input that needed no gradient in the first call gets one when it needs it."""
    x, w = torch.tensor(2.0, requires_grad=True), torch.tensor(3.0)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return x * w

    region(x, w).backward()
    region(x, w.requires_grad_()).backward()
    expect((x.grad, w.grad), (6.0, 2.0))


@claim("compiled.later-call-repeats-an-input", docs=NOTE, cases=BACKENDS)
def later_call_repeats_an_input(torch: Torch, backend: str | None) -> None:
    """Two arguments may be different tensors in one call and the same in the next, and back."""
    x, w = torch.tensor(2.0, requires_grad=True), torch.tensor(3.0, requires_grad=True)

    @compiled(torch, backend)
    def region(a: Any, b: Any) -> Any:
        a.mul_(5)
        return a * 2 + b

    def apart() -> Any:
        return torch.autograd.grad(region(x.clone(), w.clone()), (x, w))

    expect(apart(), [10.0, 1.0])
    both = x.clone()
    expect(torch.autograd.grad(region(both, both), x), [15.0])
    expect(apart(), [10.0, 1.0], label="apart again")


@claim("compiled.later-call-overlaps-elsewhere", docs=NOTE, cases=BACKENDS)
def later_call_overlaps_elsewhere(torch: Torch, backend: str | None) -> None:
    """Two inputs that share memory may do so at another offset than in the first call."""
    x = torch.ones(3, requires_grad=True)

    @compiled(torch, backend)
    def region(part: Any, whole: Any) -> Any:
        part.mul_(5)
        return whole.sum()

    for start, right in ((0, [5.0, 5.0, 1.0]), (1, [1.0, 5.0, 5.0])):
        base = x.clone()
        loss = region(base[start : start + 2], base[:])
        expect(torch.autograd.grad(loss, x), [right], label=f"from {start}")


@claim("compiled.later-call-has-another-number", docs=NOTE, cases=WITH_INDUCTOR)
def later_call_has_another_number(torch: Torch, backend: str | None) -> None:
    """A Python number that differs from call to call is each call's own in backward."""

    @compiled(torch, backend)
    def region(x: Any, factor: float) -> Any:
        return torch.nn.functional.leaky_relu(x, factor) * factor

    inputs = [torch.tensor(-1.0, requires_grad=True) for _ in range(3)]
    torch.autograd.backward(list(map(region, inputs, (0.5, 2.0, 3.0))))
    expect([each.grad for each in inputs], [0.25, 4.0, 9.0])


@claim("compiled.later-call-takes-the-output", docs=NOTE, cases=BACKENDS)
def later_call_takes_the_output(torch: Torch, backend: str | None) -> None:
    """A region that is applied to its own result keeps what each call saved."""
    x = torch.tensor(2.0, requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * x

    region(region(region(x))).backward()
    expect(x.grad, 1024.0)
