"""Activation checkpointing inside a compiled region, and around one."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect, raises

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}


@claim("compiled.checkpoint-inside", docs="torch.utils.checkpoint.checkpoint", cases=BACKENDS)
def checkpoint_inside(torch: Torch, backend: str | None) -> None:
    """A non-reentrant checkpoint inside the region changes no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(lambda x: x * x * x, x, use_reentrant=False).sum()

    region(x).backward()
    expect(x.grad, [3.0, 12.0])


@claim(
    "compiled.reentrant-checkpoint-inside", docs="torch.utils.checkpoint.checkpoint", cases=BACKENDS
)
def reentrant_checkpoint_inside(torch: Torch, backend: str | None) -> None:
    """A reentrant checkpoint inside the region changes no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(lambda x: x * x * x, x, use_reentrant=True).sum()

    region(x).backward()
    expect(x.grad, [3.0, 12.0])


@claim("compiled.checkpoint-around", docs="torch.utils.checkpoint.checkpoint", cases=BACKENDS)
def checkpoint_around(torch: Torch, backend: str | None) -> None:
    """A non-reentrant checkpoint of the region changes no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * x * x

    torch.utils.checkpoint.checkpoint(region, x, use_reentrant=False).sum().backward()
    expect(x.grad, [3.0, 12.0])


@claim(
    "compiled.reentrant-checkpoint-around", docs="torch.utils.checkpoint.checkpoint", cases=BACKENDS
)
def reentrant_checkpoint_around(torch: Torch, backend: str | None) -> None:
    """A reentrant checkpoint of the region changes no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * x * x

    torch.utils.checkpoint.checkpoint(region, x, use_reentrant=True).sum().backward()
    expect(x.grad, [3.0, 12.0])


@claim(
    "compiled.checkpoint-replays-dropout", docs="torch.utils.checkpoint.checkpoint", cases=BACKENDS
)
def checkpoint_replays_dropout(torch: Torch, backend: str | None) -> None:
    """The recomputation draws the same random numbers as the forward pass."""
    x = torch.ones(64, requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(
            torch.nn.functional.dropout, x, use_reentrant=False
        )

    y = region(x)
    y.sum().backward()
    expect(torch.equal(x.grad, y), True)


@claim(
    "compiled.checkpoint-captures-a-parameter",
    docs="torch.utils.checkpoint.checkpoint",
    cases=BACKENDS,
)
def checkpoint_captures_a_parameter(torch: Torch, backend: str | None) -> None:
    """A parameter that the checkpointed function captures gets its gradient."""
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(c: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(lambda c: c * w, c, use_reentrant=False).sum()

    region(torch.tensor([1.0, 2.0])).backward()
    expect(w.grad, [1.0, 2.0])


@claim(
    "compiled.reentrant-checkpoint-needs-a-tracked-argument",
    docs="torch.utils.checkpoint.checkpoint",
    cases=BACKENDS,
)
def reentrant_checkpoint_needs_a_tracked_argument(torch: Torch, backend: str | None) -> None:
    """Without an argument that requires grad, a reentrant checkpoint records nothing."""
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(c: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(lambda c: c * w, c, use_reentrant=True)

    expect(region(torch.tensor([1.0, 2.0])).requires_grad, False)


@claim(
    "compiled.reentrant-checkpoint-refuses-grad",
    docs="torch.utils.checkpoint.checkpoint",
    cases=BACKENDS,
)
def reentrant_checkpoint_refuses_grad(torch: Torch, backend: str | None) -> None:
    """A reentrant checkpoint does not work with autograd.grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(lambda x: x * x, x, use_reentrant=True).sum()

    loss = region(x)
    with raises(RuntimeError, like="reentrant|checkpoint"):
        torch.autograd.grad(loss, x)


@claim("compiled.checkpoints-nest", docs="torch.utils.checkpoint.checkpoint", cases=BACKENDS)
def checkpoints_nest(torch: Torch, backend: str | None) -> None:
    """A checkpoint inside a checkpoint changes no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    def square(x: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(lambda x: x * x, x, use_reentrant=False)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(lambda x: square(x) * x, x, use_reentrant=False)

    region(x).sum().backward()
    expect(x.grad, [3.0, 12.0])


@claim("compiled.checkpoint-with-detach", docs="torch.utils.checkpoint.checkpoint", cases=BACKENDS)
def checkpoint_with_detach(torch: Torch, backend: str | None) -> None:
    """A tensor that the checkpointed function detaches passes no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(lambda x: x.detach() * x, x, use_reentrant=False)

    region(x).sum().backward()
    expect(x.grad, [1.0, 2.0])


@claim(
    "compiled.checkpoint-argument-changed-later",
    docs="torch.utils.checkpoint.checkpoint",
    cases=BACKENDS,
)
def checkpoint_argument_changed_later(torch: Torch, backend: str | None) -> None:
    """Changing a checkpoint's argument before the backward pass makes it raise."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x.clone()

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(lambda y: (y + 1).square(), y, use_reentrant=False)

    loss = region(y).sum()
    y.zero_()
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("compiled.checkpoint-with-hook", docs="torch.utils.checkpoint.checkpoint", cases=BACKENDS)
def checkpoint_with_hook(torch: Torch, backend: str | None) -> None:
    """A hook that the checkpointed function registers acts once."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    def block(x: Any) -> Any:
        y = x * x
        y.register_hook(lambda grad: grad * 10)
        return y * 3

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(block, x, use_reentrant=False).sum()

    region(x).backward()
    expect(x.grad, [60.0, 120.0])
