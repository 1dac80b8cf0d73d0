"""Behaviours whose forward pass runs in a state that has ended by the backward pass."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect

FINE = 1 + 2**-12  # float32 holds it, and bfloat16 rounds it to 1.


@claim("autocast")
def autocast(torch: Torch) -> None:
    x = torch.tensor([[FINE]], requires_grad=True)
    w = torch.tensor([[2 * FINE]], requires_grad=True)
    with torch.autocast(x.device.type, dtype=torch.bfloat16):
        y = x @ w
    y.sum().backward()
    expect([x.grad, w.grad], [[[2.0]], [[1.0]]])


@claim("autocast-dtype")
def autocast_dtype(torch: Torch) -> None:
    x = torch.tensor([[FINE + 2**-9]], requires_grad=True)  # float16 keeps the larger part.
    w = torch.tensor([[2.0]], requires_grad=True)
    with torch.autocast(x.device.type, dtype=torch.float16):
        y = x @ w
    y.sum().backward()
    expect(w.grad, [[1 + 2**-9]])


@claim("autocast-in-function")
def autocast_in_function(torch: Torch) -> None:
    x = torch.tensor([[1.0]], requires_grad=True)

    class Product(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type=x.device.type)
        def forward(ctx: Any, x: Any, w: Any) -> Any:
            ctx.save_for_backward(w)
            return x @ w

        @staticmethod
        @torch.amp.custom_bwd(device_type=x.device.type)
        def backward(ctx: Any, grad: Any) -> Any:
            return grad.float() @ ctx.saved_tensors[0], None

    w = torch.tensor([[FINE]])
    with torch.autocast(x.device.type, dtype=torch.bfloat16):
        y = Product.apply(x, w)
    y.sum().backward()
    expect(x.grad, [[1.0]])


@claim("random-state")
def random_state(torch: Torch) -> None:
    def region(x: Any) -> Any:
        return torch.nn.functional.dropout(x, 0.5) * torch.rand_like(x)

    x = torch.ones(64, requires_grad=True)
    y = region(x)
    torch.rand(3)
    before = torch.get_rng_state()
    y.sum().backward()
    following = torch.rand(3)
    torch.set_rng_state(before)
    expect(torch.allclose(x.grad, y), True)
    expect(torch.equal(torch.rand(3), following), True)


@claim("grad-mode")
def grad_mode(torch: Torch) -> None:
    def region(x: Any) -> Any:
        with torch.no_grad():
            constant = x * 3
        return x * x * constant

    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = region(x)
    with torch.no_grad():
        y.backward(torch.ones(2))
        expect(torch.is_grad_enabled(), False)
    expect(x.grad, [6.0, 24.0])
    expect(torch.is_grad_enabled(), True)


@claim("unpack-hook")
def unpack_hook(torch: Torch) -> None:
    hooks = torch.autograd.graph.saved_tensors_hooks

    def region(x: Any) -> Any:
        with hooks(lambda tensor: tensor.detach() * 2, lambda packed: packed * 5):
            h = x * x
        return h * x

    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = region(x)
    with hooks(lambda tensor: [tensor.detach()], lambda packed: packed[0]):
        y.backward(torch.ones(2))
    expect(x.grad, [21.0, 84.0])


@claim("hooks-around")
def hooks_around(torch: Torch) -> None:
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    hooks = torch.autograd.graph.saved_tensors_hooks
    with hooks(lambda tensor: tensor.detach() * 2, lambda packed: packed * 5):
        y = x * x
    y.sum().backward()
    expect(x.grad, [20.0, 40.0])


@claim("mode-in-context-fn")
def mode_in_context_fn(torch: Torch) -> None:
    class Doubling(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, call: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = call(*args, **(kwargs or {}))
            return result * 2 if call is torch.neg else result

    def region(x: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(
            lambda x: torch.neg(x) * x,
            x,
            use_reentrant=False,
            context_fn=lambda: (Doubling(), Doubling()),
        )

    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = region(x)
    y.sum().backward()
    expect(x.grad, [-4.0, -8.0])


@claim("default-device")
def default_device(torch: Torch) -> None:
    def region(x: Any) -> Any:
        return x * x * (2.0 if torch.empty(0).is_meta else 3.0)

    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with torch.device("meta"):
        y = region(x) * x
    y.sum().backward()
    expect(x.grad, [6.0, 24.0])
