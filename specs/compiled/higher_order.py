"""Second derivatives and forward mode, through a compiled region and inside it."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}
WITH_INDUCTOR = {**BACKENDS, "inductor": {"backend": "inductor"}}


@claim("compiled.double-backward", docs="torch.autograd.grad", cases=BACKENDS)
def double_backward(torch: Torch, backend: str | None) -> None:
    """With create_graph, the gradient of the region can be differentiated again."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x**3).sum()

    (slope,) = torch.autograd.grad(region(x), x, create_graph=True)
    slope.sum().backward()
    expect(x.grad, [6.0, 12.0])


@claim("compiled.create-graph-tracks-the-gradient", docs="torch.autograd.grad", cases=BACKENDS)
def create_graph_tracks_the_gradient(torch: Torch, backend: str | None) -> None:
    """With create_graph, a gradient that depends on the input requires grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return ((x + 1) ** 2).sum()

    (slope,) = torch.autograd.grad(region(x), x, create_graph=True)
    expect((slope, slope.requires_grad), ([4.0, 6.0], True))


@claim("compiled.gradient-penalty", docs="torch.autograd.grad", cases=BACKENDS)
def gradient_penalty(torch: Torch, backend: str | None) -> None:
    """A penalty on the gradient of the region adds its second derivative to the loss's gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return ((x + 1) ** 2).sum()

    (slope,) = torch.autograd.grad(region(x), x, create_graph=True)
    (x.sum() + slope.sum()).backward()
    expect(x.grad, [3.0, 3.0])


@claim("compiled.hessian-of-the-region", docs="autograd", cases=WITH_INDUCTOR)
def hessian_of_the_region(torch: Torch, backend: str | None) -> None:
    """functional.hessian gives the second derivatives of the region."""

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return ((x + 1) ** 2).sum()

    expect(
        torch.autograd.functional.hessian(region, torch.tensor([1.0, 2.0])),
        [[2.0, 0.0], [0.0, 2.0]],
    )


@claim("compiled.jacobian-of-the-region", docs="autograd", cases=BACKENDS)
def jacobian_of_the_region(torch: Torch, backend: str | None) -> None:
    """functional.jacobian gives the first derivatives of the region."""

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * x

    expect(
        torch.autograd.functional.jacobian(region, torch.tensor([1.0, 2.0])),
        [[2.0, 0.0], [0.0, 4.0]],
    )


@claim("compiled.jvp-by-double-backward", docs="autograd", cases=BACKENDS)
def jvp_by_double_backward(torch: Torch, backend: str | None) -> None:
    """functional.jvp gives the directional derivative of the region."""

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * x

    _, product = torch.autograd.functional.jvp(
        region, torch.tensor([1.0, 2.0]), torch.tensor([1.0, 10.0])
    )
    expect(product, [2.0, 40.0])


@claim("compiled.double-backward-after-the-region", docs="torch.autograd.grad", cases=BACKENDS)
def double_backward_after_the_region(torch: Torch, backend: str | None) -> None:
    """Operations after the region can be differentiated twice with respect to their own inputs."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 2

    (slope,) = torch.autograd.grad((region(x) * w * w).sum(), w, create_graph=True)
    expect(torch.autograd.grad(slope.sum(), w)[0], [4.0, 8.0])


@claim("compiled.batched-gradients", docs="torch.autograd.grad", cases=WITH_INDUCTOR)
def batched_gradients(torch: Torch, backend: str | None) -> None:
    """is_grads_batched computes several vector-Jacobian products of the region at once."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * x

    (rows,) = torch.autograd.grad(region(x), x, torch.eye(2), is_grads_batched=True)
    expect(rows, [[2.0, 0.0], [0.0, 4.0]])


@claim("compiled.grad-inside", docs="torch.autograd.grad", cases=BACKENDS)
def grad_inside(torch: Torch, backend: str | None) -> None:
    """autograd.grad inside the region gives a gradient that can be differentiated."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.autograd.grad((x**3).sum(), x, create_graph=True)[0]

    region(x).sum().backward()
    expect(x.grad, [6.0, 12.0])


@claim("compiled.func-grad-inside", cases=BACKENDS)
def func_grad_inside(torch: Torch, backend: str | None) -> None:
    """The result of torch.func.grad inside the region can be differentiated."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.func.grad(lambda x: (x**3).sum())(x)

    slope = region(x)
    slope.sum().backward()
    expect((slope, x.grad), ([3.0, 12.0], [6.0, 12.0]))


@claim("compiled.func-jvp-inside", cases=BACKENDS)
def func_jvp_inside(torch: Torch, backend: str | None) -> None:
    """torch.func.jvp inside the region gives the directional derivative."""

    @compiled(torch, backend)
    def region(x: Any, direction: Any) -> Any:
        return torch.func.jvp(lambda x: x * x, (x,), (direction,))[1]

    expect(region(torch.tensor([1.0, 2.0]), torch.tensor([1.0, 10.0])), [2.0, 40.0])


@claim("compiled.dual-input", docs="torch.autograd.forward_ad.make_dual", cases=WITH_INDUCTOR)
def dual_input(torch: Torch, backend: str | None) -> None:
    """The tangent of a dual input is carried through the region."""
    forward_ad = torch.autograd.forward_ad

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * x

    with forward_ad.dual_level():
        y = region(forward_ad.make_dual(torch.tensor([1.0, 2.0]), torch.tensor([1.0, 10.0])))
        expect(forward_ad.unpack_dual(y).tangent, [2.0, 40.0])


@claim(
    "compiled.dual-input-beside-a-parameter",
    docs="torch.autograd.forward_ad.make_dual",
    cases=BACKENDS,
)
def dual_input_beside_a_parameter(torch: Torch, backend: str | None) -> None:
    """A tangent is carried through a region that also has an input that requires grad."""
    w = torch.tensor([3.0, 4.0], requires_grad=True)
    forward_ad = torch.autograd.forward_ad

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return x * w

    with forward_ad.dual_level():
        y = region(forward_ad.make_dual(torch.tensor([1.0, 2.0]), torch.tensor([1.0, 10.0])), w)
        expect(forward_ad.unpack_dual(y).tangent, [3.0, 40.0])


@claim("compiled.dual-made-inside", docs="torch.autograd.forward_ad.make_dual", cases=BACKENDS)
def dual_made_inside(torch: Torch, backend: str | None) -> None:
    """A dual tensor that the region makes keeps its tangent when it is returned."""
    forward_ad = torch.autograd.forward_ad

    @compiled(torch, backend)
    def region(x: Any, direction: Any) -> Any:
        return forward_ad.make_dual(x, direction).square()

    with forward_ad.dual_level():
        y = region(torch.tensor([1.0, 2.0]), torch.tensor([1.0, 10.0]))
        expect(forward_ad.unpack_dual(y).tangent, [2.0, 40.0])


@claim(
    "compiled.dual-unpacked-inside", docs="torch.autograd.forward_ad.unpack_dual", cases=BACKENDS
)
def dual_unpacked_inside(torch: Torch, backend: str | None) -> None:
    """unpack_dual inside the region finds the tangent of a dual input."""
    forward_ad = torch.autograd.forward_ad

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        primal, tangent = forward_ad.unpack_dual(x * 3)
        return primal, tangent

    with forward_ad.dual_level():
        _, tangent = region(
            forward_ad.make_dual(torch.tensor([1.0, 2.0]), torch.tensor([1.0, 10.0]))
        )
        expect(tangent, [3.0, 30.0])


@claim("compiled.dual-level-inside", docs="torch.autograd.forward_ad.make_dual", cases=BACKENDS)
def dual_level_inside(torch: Torch, backend: str | None) -> None:
    """Forward mode works when the region opens the level and unpacks the result itself."""
    forward_ad = torch.autograd.forward_ad

    @compiled(torch, backend)
    def region(x: Any, direction: Any) -> Any:
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(forward_ad.make_dual(x, direction).square()).tangent

    expect(region(torch.tensor([1.0, 2.0]), torch.tensor([1.0, 10.0])), [2.0, 40.0])


@claim("compiled.function-jvp-is-used", docs="torch.autograd.Function.jvp", cases=BACKENDS)
def function_jvp_is_used(torch: Torch, backend: str | None) -> None:
    """The tangent comes from a Function's jvp, and not from its forward."""
    forward_ad = torch.autograd.forward_ad

    class Rounded(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.round()

        @staticmethod
        def jvp(ctx: Any, tangent: Any) -> Any:
            return tangent * 1

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Rounded.apply(x)

    with forward_ad.dual_level():
        y = region(forward_ad.make_dual(torch.tensor([0.25, 1.75]), torch.tensor([1.0, 10.0])))
        expect(forward_ad.unpack_dual(y).tangent, [1.0, 10.0])


@claim("compiled.hessian-vector-product", docs="autograd", cases=BACKENDS)
def hessian_vector_product(torch: Torch, backend: str | None) -> None:
    """functional.vhp gives the product of a vector with the region's Hessian."""

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x * 2).exp().sum()

    _, product = torch.autograd.functional.vhp(
        region, torch.tensor([0.0, 0.0]), torch.tensor([1.0, 10.0])
    )
    expect(product, [4.0, 40.0])


@claim("compiled.penalty-on-a-linear-layer", docs="torch.autograd.grad", cases=BACKENDS)
def penalty_on_a_linear_layer(torch: Torch, backend: str | None) -> None:
    """A penalty on the gradient of a linear layer's input reaches the layer's weight."""
    x = torch.ones(1, 2, requires_grad=True)
    weight = torch.tensor([[3.0, 4.0]], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, weight: Any) -> Any:
        return torch.nn.functional.linear(x, weight).sum()

    (slope,) = torch.autograd.grad(region(x, weight), x, create_graph=True)
    (weight.sum() + slope.square().sum()).backward()
    expect(weight.grad, [[7.0, 9.0]])
