"""Which arguments count as variables when the subgradient of least norm is chosen."""

from __future__ import annotations

from conformance import Torch, claim, expect


@claim("subgradient-signature.number-or-tensor", docs="notes/autograd")
def a_number_is_fixed_and_a_tensor_is_a_variable(torch: Torch) -> None:
    """At a floor given as a number the gradient is 0; a floor given as a tensor takes half."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    by_number = torch.nn.functional.hardtanh(x, 2.0, 9.0)
    by_tensor = x.max(torch.tensor(2.0))
    expect([by_number, by_tensor], [[2.0, 3.0], [2.0, 3.0]])
    expect(torch.autograd.grad(by_number.sum(), x), [[0.0, 1.0]])
    expect(torch.autograd.grad(by_tensor.sum(), x), [[0.5, 1.0]])
