"""Names that the docs misspell, and what happens to a reader who copies them."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises


@claim("misnomer.require-grad", docs="notes/autograd")
def the_flag_is_spelt_with_an_s(torch: Torch) -> None:
    """The flag is requires_grad: no tensor has a require_grad, and no factory takes one."""
    y = torch.tensor([2.0], requires_grad=True) * 3
    expect(y.requires_grad, True)
    with raises(AttributeError, like="require_grad"):
        y.require_grad
    with raises(TypeError, like="require_grad"):
        torch.tensor([2.0], require_grad=True)


@claim("misnomer.grad-tensors", docs="torch.autograd.grad")
def grad_calls_its_vectors_grad_outputs(torch: Torch) -> None:
    """grad() takes its vectors as grad_outputs; grad_tensors is a keyword of backward() alone."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    vector = torch.tensor([1.0, 10.0])
    expect(torch.autograd.grad(x * x, x, grad_outputs=vector), [[4.0, 100.0]])
    with raises(TypeError, like="grad_tensors"):
        torch.autograd.grad(x * x, x, grad_tensors=vector)


@claim("misnomer.pack-hook-argument", docs="notes/autograd")
def a_pack_hook_must_store_its_own_argument(torch: Torch) -> None:
    """A pack hook that stores some other tensor than its argument silently changes the gradient."""

    def gradient(pack: Any) -> Any:
        x = torch.tensor(3.0, requires_grad=True)
        with torch.autograd.graph.saved_tensors_hooks(pack, lambda stored: stored):
            y = x**2
        return torch.autograd.grad(y, x)[0]

    expect(gradient(lambda x: x.detach()), 6.0)
    tensor = torch.tensor(50.0)
    expect(gradient(lambda x: tensor.detach()), 100.0)
