"""What narrow(), diagonal(), out=, deepcopy and nested backward passes mean for gradients."""

from __future__ import annotations

import copy
from typing import Any

from conformance import Torch, claim, expect, raises


@claim(
    "views.narrow-and-diagonal",
    docs="notes/autograd",
    cases={
        "narrow": {"view": lambda y: y.narrow(1, 1, 1), "gradient": [[1.0, 5.0], [1.0, 5.0]]},
        "diagonal": {"view": lambda y: y.diagonal(), "gradient": [[5.0, 1.0], [1.0, 5.0]]},
    },
)
def a_change_through_them_reaches_the_base(torch: Torch, view: Any, gradient: Any) -> None:
    """narrow() and diagonal() are views: scaling one in place scales that part of the gradient."""
    x = torch.ones(2, 2, requires_grad=True)
    y = x.clone()
    view(y).mul_(5)
    y.sum().backward()
    expect(x.grad, gradient)


@claim("in-place.out-is-not-differentiable", docs="notes/autograd")
def out_refuses_an_operand_that_requires_grad(torch: Torch) -> None:
    """An operation with out= raises if an operand requires grad, except under no_grad."""
    x, out = torch.tensor([2.0], requires_grad=True), torch.zeros(1)
    with torch.no_grad():
        torch.mul(x, x, out=out)
    expect(out, [4.0])
    with raises(RuntimeError, like="out="):
        torch.mul(x, x, out=out)


@claim("leaf.deepcopy", docs="notes/autograd")
def only_a_leaf_can_be_deep_copied(torch: Torch) -> None:
    """A deep copy of a leaf is a leaf with a gradient of its own; a non-leaf cannot be copied."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x * 3
    twin = copy.deepcopy(x)
    (y + twin * 5).sum().backward()
    expect((x.grad, twin.grad), ([3.0], [5.0]))
    with raises(RuntimeError, like="deepcopy"):
        copy.deepcopy(y)


@claim("backward.deeply-nested-passes", docs="torch.autograd.backward")
def passes_nest_eighty_deep(torch: Torch) -> None:
    """A backward pass can start another from a hook, eighty levels deep, and each accumulates."""
    x = torch.tensor([2.0], requires_grad=True)

    def nest(depth: int) -> None:
        with torch.enable_grad():
            y = x * 3
            if depth > 1:
                y.register_hook(lambda grad: nest(depth - 1))
            y.sum().backward()

    nest(80)
    expect(x.grad, [240.0])


@claim("in-place.old-value-keeps-its-gradient", docs="notes/autograd")
def addcmul_in_place_passes_a_gradient_to_the_old_value(torch: Torch) -> None:
    """y.addcmul_(a, b) is y + a * b: the old y gets the gradient unchanged, and a gets b."""
    x = torch.tensor([2.0], requires_grad=True)
    a = torch.tensor([5.0], requires_grad=True)
    (x * 3).addcmul_(a, torch.tensor([7.0])).sum().backward()
    expect((x.grad, a.grad), ([3.0], [7.0]))
