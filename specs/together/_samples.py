"""Behaviours whose whole computation is one region, to be run inside every pair of features.

Each region saves a tensor, so that no feature is idle.
"""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises


@claim("accumulating")
def accumulating(torch: Torch) -> None:
    def region(x: Any, w: Any, scale: Any) -> Any:
        return (x * w).square() * scale

    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor(3.0, requires_grad=True)
    for scale, of_x, of_w in ((1.0, [18.0, 72.0], 54.0), (2.0, [54.0, 216.0], 162.0)):
        y = region(x, w, scale)
        y.backward(torch.tensor([1.0, 2.0]))
        expect(y, [9.0 * scale, 36.0 * scale])
        expect([x.grad, w.grad], [of_x, of_w])


@claim("several-outputs")
def several_outputs(torch: Torch) -> None:
    def region(x: Any, w: Any, idle: Any) -> Any:
        return x * x, idle * idle, x * w

    x = torch.tensor([1.0, 2.0], dtype=torch.float64, requires_grad=True)
    w = torch.tensor([3.0, 1 + 2**-30], dtype=torch.float64, requires_grad=True)
    idle = torch.tensor([5.0], requires_grad=True)
    first, _, third = region(x, w, idle)
    torch.autograd.backward([first.sum(), third.sum() * 2])
    expect((x.grad - 6) * 2**29, [2.0**30, 1.0])
    expect(w.grad, [2.0, 4.0])


@claim("returned-gradient")
def returned_gradient(torch: Torch) -> None:
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)
    y = x * x * w
    expect(torch.autograd.grad(y.sum(), x), [[6.0, 16.0]])
    expect([x.grad, w.grad], [None, None])


@claim("second-derivative")
def second_derivative(torch: Torch) -> None:
    def region(x: Any) -> Any:
        return (x * 0).exp() * x * x * x

    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = region(x)
    (slope,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    expect(slope, [3.0, 12.0])
    slope.sum().backward()
    expect(x.grad, [6.0, 12.0])


@claim("saved-output")
def saved_output(torch: Torch) -> None:
    x = torch.tensor([0.0, 0.0], requires_grad=True)
    y = (x * 2).exp()
    (slope,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    slope.sum().backward()
    expect([slope, x.grad], [[2.0, 2.0], [4.0, 4.0]])


@claim("written-view")
def written_view(torch: Torch) -> None:
    def region(x: Any, w: Any) -> Any:
        h = x * 2
        h.t()[1].mul_(w)
        return h * h

    x = torch.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
    w = torch.tensor(3.0, requires_grad=True)
    y = region(x, w)
    y.sum().backward()
    expect([x.grad, w.grad], [[[8.0, 144.0], [24.0, 288.0]], 480.0])


@claim("scaling-hooks")
def scaling_hooks(torch: Torch) -> None:
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    x.register_hook(lambda grad: grad * 2)
    h = x.clone()
    h.register_hook(lambda grad: grad * 3)
    y = h * h
    y.register_hook(lambda grad: grad * 5)
    y.sum().backward()
    expect(x.grad, [60.0, 120.0])


@claim("hook-in-region")
def hook_in_region(torch: Torch) -> None:
    def region(x: Any) -> Any:
        h = x * 2
        if h.requires_grad:
            h.register_hook(lambda grad: grad * 3)
        return h * h

    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = region(x)
    y.sum().backward()
    expect(x.grad, [24.0, 48.0])


@claim("watched")
def watched(torch: Torch) -> None:
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    seen = []
    x.register_post_accumulate_grad_hook(lambda leaf: seen.append(leaf.grad.tolist()))
    h = x * 2
    h.retain_grad()
    y = h * h
    y.retain_grad()
    y.register_hook(lambda grad: seen.append(grad.tolist()))
    (y * 3).sum().backward()
    expect([h.grad, y.grad], [[12.0, 24.0], [3.0, 3.0]])
    expect(seen, [[3.0, 3.0], [24.0, 48.0]])


@claim("custom-function")
def custom_function(torch: Torch) -> None:
    class Product(torch.autograd.Function):
        """Its backward is not the derivative, which shows that it was used."""

        generate_vmap_rule = True

        @staticmethod
        def forward(x: Any, w: Any, factor: float) -> Any:
            return x * w, x + w, x * 0

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, outputs: Any) -> None:
            x, w, ctx.factor = inputs
            ctx.save_for_backward(x, w)
            ctx.mark_non_differentiable(outputs[2])

        @staticmethod
        def backward(ctx: Any, grad: Any, unused: Any, _: Any) -> Any:
            x, w = ctx.saved_tensors
            return (grad + unused) * w * ctx.factor, grad * x * ctx.needs_input_grad[1], None

    def region(x: Any, w: Any) -> Any:
        product, _, marked = Product.apply(x, w, 10.0)
        return product + marked

    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)
    y = region(x, w)
    y.sum().backward()
    expect([x.grad, w.grad], [[30.0, 40.0], [1.0, 2.0]])


@claim("hooked-module")
def hooked_module(torch: Torch) -> None:
    layer = torch.nn.Linear(2, 1)
    layer.load_state_dict({"weight": torch.tensor([[3.0, 4.0]]), "bias": torch.tensor([1.0])})
    layer.bias.requires_grad = False
    layer.register_forward_hook(lambda module, given, output: output * 2)
    x = torch.tensor([[1.0, 2.0]], requires_grad=True)
    y = layer(x)
    y.sum().backward()
    expect([x.grad, layer.weight.grad, layer.bias.grad], [[[6.0, 8.0]], [[2.0, 4.0]], None])


@claim("complex")
def complex_numbers(torch: Torch) -> None:
    def region(z: Any, w: Any) -> Any:
        return z.conj() * w

    z = torch.tensor([1 + 2j], requires_grad=True)
    w = torch.tensor([3 + 4j], requires_grad=True)
    y = region(z, w)
    y.real.sum().backward()
    expect([z.grad, w.grad], [[3 + 4j], [1 + 2j]])


@claim("freed")
def freed(torch: Torch) -> None:
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * x
    y.backward(torch.ones(2))
    expect(x.grad.requires_grad, False)
    with raises(RuntimeError, like="second time|freed"):
        y.backward(torch.ones(2))


@claim("overwritten")
def overwritten(torch: Torch) -> None:
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    h = x.clone()
    y = h * h
    y.backward(torch.ones(2), retain_graph=True)
    h.add_(1)
    with raises(RuntimeError, like="inplace"):
        y.backward(torch.ones(2))


@claim("nan-in-backward")
def nan_in_backward(torch: Torch) -> None:
    x = torch.tensor([0.0], requires_grad=True)
    y = x.sqrt() * 0
    y.backward(retain_graph=True)
    expect(x.grad, [float("nan")])
    with torch.autograd.detect_anomaly(), raises(RuntimeError, like="nan"):
        y.backward()


@claim("dual")
def dual(torch: Torch) -> None:
    forward_ad = torch.autograd.forward_ad
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with forward_ad.dual_level():
        h = forward_ad.make_dual(x, torch.tensor([3.0, 5.0]))
        y = h * h
        expect(forward_ad.unpack_dual(y).tangent, [6.0, 20.0])
        y.sum().backward()
    expect(x.grad, [2.0, 4.0])


@claim("writing-function")
def writing_function(torch: Torch) -> None:
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.mark_dirty(x)
            return x.mul_(2)

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 5

    def region(x: Any) -> Any:
        h = x.clone()
        Double.apply(h[1:])
        return h * h

    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = region(x)
    y.sum().backward()
    expect(x.grad, [2.0, 40.0])


@claim("left-alone")
def left_alone(torch: Torch) -> None:
    def region(x: Any, unused: Any, cut: Any) -> Any:
        return x * x + cut.detach()

    x = torch.tensor([[1.0, 2.0], [3.0, 4.0]], dtype=torch.float64, requires_grad=True)
    unused, cut = torch.ones(1, requires_grad=True), torch.ones(1, requires_grad=True)
    gradient = torch.ones(2, 2, dtype=torch.float64)
    y = region(x, unused, cut)
    y.backward(gradient)
    expect([x.grad, unused.grad, cut.grad], [[[2.0, 4.0], [6.0, 8.0]], None, None])
    expect(gradient, [[1.0, 1.0], [1.0, 1.0]])
