"""The options of autograd.grad() in combination."""

from __future__ import annotations

from conformance import Torch, claim, expect

GRAD = "torch.autograd.grad"


@claim("autograd-grad.batched-materialized", docs=GRAD)
def materialized_zeros_are_batched_too(torch: Torch) -> None:
    """With is_grads_batched=True, the zeros for an unused input have a row for each vector."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    idle = torch.tensor([5.0], requires_grad=True)
    vectors = torch.tensor([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
    used, unused = torch.autograd.grad(
        x * x, (x, idle), vectors, is_grads_batched=True, materialize_grads=True
    )
    expect(used, [[2.0, 0.0], [0.0, 4.0], [2.0, 4.0]])
    expect(unused, [[0.0], [0.0], [0.0]])
