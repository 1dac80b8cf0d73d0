"""What the docstrings of single functions promise about compiling them."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises


@claim("compiled.cond-changes-input", docs="torch.cond")
def a_branch_may_change_its_input_without_grad(torch: Torch) -> None:
    """A branch of cond may change its input in place only while grad mode is off."""
    cond, x = torch.cond, torch.ones(2)

    def changing(x: Any) -> Any:
        return x.add_(1).clone()

    with torch.no_grad():
        expect([cond(torch.tensor(True), changing, torch.clone, (x,)), x], [[2.0, 2.0]] * 2)
    with raises(RuntimeError, like="mutat"):
        cond(torch.tensor(True), changing, torch.clone, (x,))


@claim("compiled.cond-returns-a-new-tensor", docs="torch.cond")
def cond_never_returns_its_input(torch: Torch) -> None:
    """Compiled with a tensor for a predicate, cond copies a changed input that a branch returns."""
    cond, x = torch.cond, torch.ones(2)

    def changing(x: Any) -> Any:
        return x.add_(1)

    region = torch.compile(
        lambda taken, x: cond(taken, changing, changing, (x,)), backend="aot_eager", fullgraph=True
    )
    with torch.no_grad():
        y = region(torch.tensor(True), x)
    expect([y is x, y, x], [False, [2.0, 2.0], [2.0, 2.0]])


@claim("compiled.checkpoint-keeps-random-state", docs="torch.utils.checkpoint.checkpoint")
def the_random_state_is_always_kept(torch: Torch) -> None:
    """Compiled, a checkpoint draws the same numbers again even with preserve_rng_state=False."""

    def region(x: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(
            lambda x: x * torch.rand_like(x), x, use_reentrant=False, preserve_rng_state=False
        )

    def draws_again(function: Any) -> Any:
        x = torch.ones(64, requires_grad=True)
        y = function(x)
        return torch.equal(torch.autograd.grad(y.sum(), x)[0], y)

    traced = torch.compile(region, backend="aot_eager", fullgraph=True)
    expect([draws_again(region), draws_again(traced)], [False, True])


@claim("compiled.chunked-loss-twice", docs="torch.nn.functional.linear_cross_entropy")
def the_chunked_loss_allows_a_second_backward(torch: Torch) -> None:
    """Under torch.compile, the chunked linear cross entropy allows a second backward pass."""
    loss_of, options = (
        torch.nn.functional.linear_cross_entropy,
        torch.nn.LinearCrossEntropyOptions(),
    )
    x, weight, target = torch.zeros(1, 2, requires_grad=True), torch.eye(2), torch.tensor([1])
    region = torch.compile(
        lambda x: loss_of(x, weight, target, options=options), backend="aot_eager"
    )
    loss = region(x)
    loss.backward(retain_graph=True)
    loss.backward()
    expect(x.grad, [[1.0, -1.0]])


@claim("compiled.plain-loss-is-scriptable", docs="torch.nn.LinearCrossEntropyLoss")
def the_loss_without_options_can_be_scripted(torch: Torch) -> None:
    """TorchScript takes a LinearCrossEntropyLoss that has no options."""
    loss, x, target = torch.nn.LinearCrossEntropyLoss(2, 3), torch.ones(1, 2), torch.tensor([0])
    scripted = torch.jit.script(loss)
    expect(torch.allclose(scripted(x, target), loss(x, target)), True)
