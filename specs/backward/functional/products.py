"""torch.autograd.functional: products with a vector, and the rules that all its functions share."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

VJP = "torch.autograd.functional.vjp"
JVP = "torch.autograd.functional.jvp"
VHP = "torch.autograd.functional.vhp"
HVP = "torch.autograd.functional.hvp"
JACOBIAN = "torch.autograd.functional.jacobian"
HESSIAN = "torch.autograd.functional.hessian"


@claim("functional.vjp", docs=VJP)
def vjp_multiplies_from_the_left(torch: Torch) -> None:
    """vjp() returns the function's value and v times the Jacobian, shaped like the input."""
    a = torch.tensor([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
    x = torch.tensor([2.0, -3.0])
    v = torch.tensor([1.0, 10.0, 100.0])
    output, product = torch.autograd.functional.vjp(lambda x: (a * x * x).sum(1), x, v)
    expect(output, [22.0, 48.0, 74.0])
    expect(product, [531.0 * 4, 642.0 * -6])


@claim("functional.jvp", docs=JVP)
def jvp_multiplies_from_the_right(torch: Torch) -> None:
    """jvp() returns the function's value and the Jacobian times v, shaped like the output."""
    a = torch.tensor([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
    x = torch.tensor([2.0, -3.0])
    v = torch.tensor([1.0, 10.0])
    output, product = torch.autograd.functional.jvp(lambda x: (a * x * x).sum(1), x, v)
    expect(output, [22.0, 48.0, 74.0])
    expect(product, [4.0 - 120, 12.0 - 240, 20.0 - 360])


@claim("functional.vjp-tuples", docs=VJP)
def vjp_sums_over_outputs(torch: Torch) -> None:
    """With tuples, vjp() takes one v for each output and gives one product for each input."""
    inputs = (torch.tensor([2.0]), torch.tensor([3.0]))
    v = (torch.tensor([1.0]), torch.tensor([10.0]))
    outputs, products = torch.autograd.functional.vjp(lambda x, y: (x * y, x - 4 * y), inputs, v)
    expect(outputs, ([6.0], [-10.0]))
    expect(products, ([3.0 + 10], [2.0 - 40]))


@claim("functional.jvp-tuples", docs=JVP)
def jvp_sums_over_inputs(torch: Torch) -> None:
    """With tuples, jvp() takes one v for each input and gives one product for each output."""
    inputs = (torch.tensor([2.0]), torch.tensor([3.0]))
    v = (torch.tensor([1.0]), torch.tensor([10.0]))
    outputs, products = torch.autograd.functional.jvp(lambda x, y: (x * y, x - 4 * y), inputs, v)
    expect(outputs, ([6.0], [-10.0]))
    expect(products, ([3.0 + 20], [1.0 - 40]))


@claim(
    "functional.hessian-product",
    docs=(VHP, HVP),
    cases={"vhp": {"name": "vhp"}, "hvp": {"name": "hvp"}},
)
def both_hessian_products_agree_on_a_smooth_function(torch: Torch, name: str) -> None:
    """For a smooth function, vhp() and hvp() give its value and the same product with v."""
    x = torch.tensor([2.0, 3.0])
    v = torch.tensor([1.0, 10.0])
    # The Hessian is [[36, 12], [12, 0]].
    output, product = getattr(torch.autograd.functional, name)(lambda x: x[0] ** 3 * x[1], x, v)
    expect(output, 24.0)
    expect(product, [156.0, 12.0])


@claim(
    "functional.hessian-product-tuples",
    docs=(VHP, HVP),
    cases={"vhp": {"name": "vhp"}, "hvp": {"name": "hvp"}},
)
def hessian_products_follow_the_inputs(torch: Torch, name: str) -> None:
    """With several inputs, vhp() and hvp() give one product for each, in that input's shape."""
    inputs = (torch.tensor([2.0, 5.0]), torch.tensor(3.0))
    v = (torch.tensor([1.0, 10.0]), torch.tensor(100.0))
    multiply = getattr(torch.autograd.functional, name)
    output, products = multiply(lambda x, y: (x * x * y).sum(), inputs, v)
    expect(output, 87.0)
    expect(products, ([6.0 + 400, 60.0 + 1000], 4.0 + 100))


@claim("functional.hessian-sides", docs=(VHP, HVP, HESSIAN))
def vhp_and_hvp_multiply_on_opposite_sides(torch: Torch) -> None:
    """Where mixed second derivatives differ, vhp() gives v H and hvp() gives H v."""
    skew = torch.tensor([[1.0, 2.0], [3.0, 4.0]])

    class Skewed(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x.sum()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            (x,) = ctx.saved_tensors
            return grad * (skew * x).sum(1)

    functional = torch.autograd.functional
    x = torch.tensor([5.0, 7.0])
    v = torch.tensor([1.0, 10.0])
    expect(functional.hessian(Skewed.apply, x), [[1.0, 2.0], [3.0, 4.0]])
    expect(functional.vhp(Skewed.apply, x, v)[1], [31.0, 42.0])
    expect(functional.hvp(Skewed.apply, x, v)[1], [21.0, 43.0])


@claim(
    "functional.default-v",
    docs=(VJP, JVP, VHP, HVP),
    cases={
        "vjp": {"name": "vjp", "product": [80.0]},
        "jvp": {"name": "jvp", "product": [80.0]},
        "vhp": {"name": "vhp", "product": [160.0]},
        "hvp": {"name": "hvp", "product": [160.0]},
    },
)
def v_defaults_to_one(torch: Torch, name: str, product: list[float]) -> None:
    """Where v would hold a single element it may be left out, and then counts as 1."""
    multiply = getattr(torch.autograd.functional, name)
    expect(multiply(lambda x: x**5, torch.tensor([2.0])), ([32.0], product))


@claim("functional.side-of-v", docs=(VJP, JVP))
def v_matches_the_side_that_it_multiplies(torch: Torch) -> None:
    """vjp() needs no v for a scalar output, and jvp() none for a scalar input, not the reverse."""
    functional = torch.autograd.functional
    vector, scalar = torch.tensor([2.0, 3.0]), torch.tensor(5.0)
    expect(functional.vjp(lambda x: (x * x).sum(), vector)[1], [4.0, 6.0])
    expect(functional.jvp(lambda x: x * x * vector, scalar)[1], [20.0, 30.0])
    with raises(RuntimeError, like="single|one element|scalar"):
        functional.vjp(lambda x: x * x * vector, scalar)
    with raises(RuntimeError, like="single|one element|scalar"):
        functional.jvp(lambda x: (x * x).sum(), vector)


@claim(
    "functional.size-of-v",
    docs=(VJP, JVP, VHP, HVP),
    cases={
        "vjp": {"name": "vjp", "function": lambda x: x * x * x, "product": [12.0, 270.0]},
        "jvp": {"name": "jvp", "function": lambda x: (x**3).sum(), "product": 282.0},
        "vhp": {"name": "vhp", "function": lambda x: (x**3).sum(), "product": [12.0, 180.0]},
        "hvp": {"name": "hvp", "function": lambda x: (x**3).sum(), "product": [12.0, 180.0]},
    },
)
def v_must_have_the_full_size(torch: Torch, name: str, function: Any, product: Any) -> None:
    """A v of several elements can be neither left out nor broadcast from a smaller one."""
    multiply = getattr(torch.autograd.functional, name)
    x = torch.tensor([2.0, 3.0])
    expect(multiply(function, x, torch.tensor([1.0, 10.0]))[1], product)
    with raises(RuntimeError, like="single|one element|scalar"):
        multiply(function, x)
    with raises(RuntimeError, like="size|shape"):
        multiply(function, x, torch.tensor([1.0]))
    with raises(RuntimeError, like="size|shape"):
        multiply(function, x, torch.tensor([[1.0], [10.0]]))


@claim(
    "functional.product-create-graph",
    docs=(VJP, JVP, VHP, HVP),
    cases={
        "vjp": {"name": "vjp", "by_x": [3.0 * 160], "by_v": [80.0]},
        "jvp": {"name": "jvp", "by_x": [3.0 * 160], "by_v": [80.0]},
        "vhp": {"name": "vhp", "by_x": [3.0 * 240], "by_v": [160.0]},
        "hvp": {"name": "hvp", "by_x": [3.0 * 240], "by_v": [160.0]},
    },
)
def create_graph_makes_value_and_product_differentiable(
    torch: Torch, name: str, by_x: list[float], by_v: list[float]
) -> None:
    """With create_graph=True, gradients flow from the value and the product back to x and v."""
    x = torch.tensor([2.0], requires_grad=True)
    v = torch.tensor([3.0], requires_grad=True)
    multiply = getattr(torch.autograd.functional, name)
    output, product = multiply(lambda x: x**5, x, v, create_graph=True)
    expect(torch.autograd.grad(output.sum(), x, retain_graph=True), ([80.0],))
    expect(torch.autograd.grad(product.sum(), (x, v)), (by_x, by_v))


@claim(
    "functional.product-detached",
    docs=(VJP, JVP, VHP, HVP),
    cases={name: {"name": name} for name in ("vjp", "jvp", "vhp", "hvp")},
)
def products_are_detached_by_default(torch: Torch, name: str) -> None:
    """By default neither the value nor the product requires grad, and no .grad is filled in."""
    x = torch.tensor([2.0], requires_grad=True)
    v = torch.tensor([3.0], requires_grad=True)
    output, product = getattr(torch.autograd.functional, name)(lambda x: x**5, x, v)
    expect(output.requires_grad, False)
    expect(product.requires_grad, False)
    expect((x.grad, v.grad), (None, None))


@claim(
    "functional.constant-product",
    docs=(VJP, JVP, VHP, HVP),
    cases={name: {"name": name} for name in ("vjp", "jvp", "vhp", "hvp")},
)
def a_constant_product_has_no_graph(torch: Torch, name: str) -> None:
    """Unless strict, create_graph=True may return a product that does not require grad."""
    x = torch.tensor([2.0], requires_grad=True)
    multiply = getattr(torch.autograd.functional, name)
    _, product = multiply(lambda x: torch.tensor([7.0]), x, create_graph=True)
    expect(product, [0.0])
    expect(product.requires_grad, False)
    with raises(RuntimeError, like="strict"):
        multiply(lambda x: torch.tensor([7.0]), x, create_graph=True, strict=True)


@claim(
    "functional.product-unused-input",
    docs=(VJP, JVP, VHP, HVP),
    cases={
        "vjp": {"name": "vjp", "v": [[3.0]], "product": ([240.0], [0.0, 0.0])},
        "jvp": {"name": "jvp", "v": [[3.0], [1.0, 1.0]], "product": [240.0]},
        "vhp": {"name": "vhp", "v": [[3.0], [1.0, 1.0]], "product": ([480.0], [0.0, 0.0])},
        "hvp": {"name": "hvp", "v": [[3.0], [1.0, 1.0]], "product": ([480.0], [0.0, 0.0])},
    },
)
def unused_input_adds_zeros_to_a_product(torch: Torch, name: str, v: Any, product: Any) -> None:
    """An input that no output uses contributes zeros by default, and is an error when strict."""
    multiply = getattr(torch.autograd.functional, name)
    inputs = (torch.tensor([2.0]), torch.tensor([5.0, 7.0]))
    vectors = tuple(torch.tensor(values) for values in v)
    expect(multiply(lambda x, y: x**5, inputs, vectors)[1], product)
    expect(multiply(lambda x: x**5, inputs[0], strict=True)[0], [32.0])
    with raises(RuntimeError, like="strict"):
        multiply(lambda x, y: x**5, inputs, vectors, strict=True)


@claim("functional.strict-vjp-needs-one-output", docs=VJP)
def strict_vjp_accepts_an_input_that_one_output_uses(torch: Torch) -> None:
    """Strict vjp() accepts inputs that each reach only one of the outputs."""
    inputs = (torch.tensor(2.0), torch.tensor(3.0))
    v = (torch.tensor(1.0), torch.tensor(10.0))
    result = torch.autograd.functional.vjp(lambda x, y: (x**3, y * y), inputs, v, strict=True)
    expect(result, ((8.0, 9.0), (12.0, 60.0)))


@claim(
    "functional.strict-refuses-linear",
    docs=(VHP, HVP),
    cases={"vhp": {"name": "vhp"}, "hvp": {"name": "hvp"}},
)
def strict_hessian_products_refuse_a_linear_function(torch: Torch, name: str) -> None:
    """Strict vhp() and hvp() refuse a linear function, although its output uses the input."""
    multiply = getattr(torch.autograd.functional, name)
    expect(multiply(lambda x: 3 * x, torch.tensor([2.0])), ([6.0], [0.0]))
    with raises(RuntimeError, like="strict"):
        multiply(lambda x: 3 * x, torch.tensor([2.0]), strict=True)


@claim(
    "functional.scalar-function-only",
    docs=(HESSIAN, VHP, HVP),
    cases={
        "hessian": {"name": "hessian", "result": [[160.0]]},
        "vhp": {"name": "vhp", "result": ([32.0], [160.0])},
        "hvp": {"name": "hvp", "result": ([32.0], [160.0])},
    },
)
def second_order_needs_one_number(torch: Torch, name: str, result: Any) -> None:
    """The second-order functions need a function that returns one tensor of one element."""
    differentiate = getattr(torch.autograd.functional, name)
    x = torch.tensor([2.0])
    expect(differentiate(lambda x: x**5, x), result)
    with raises(RuntimeError, like="single|one element|scalar"):
        differentiate(lambda x: x**5 * torch.tensor([1.0, 2.0]), x)
    with raises(RuntimeError, like="single|one element|one tensor|scalar"):
        differentiate(lambda x: (x**5, x**3), x)


@claim(
    "functional.under-no-grad",
    docs=(VJP, JVP, VHP, HVP, JACOBIAN, HESSIAN),
    cases={
        "vjp": {"name": "vjp", "result": (32.0, 80.0)},
        "jvp": {"name": "jvp", "result": (32.0, 80.0)},
        "vhp": {"name": "vhp", "result": (32.0, 160.0)},
        "hvp": {"name": "hvp", "result": (32.0, 160.0)},
        "jacobian": {"name": "jacobian", "result": 80.0},
        "hessian": {"name": "hessian", "result": 160.0},
    },
)
def no_grad_does_not_change_the_derivative(torch: Torch, name: str, result: Any) -> None:
    """The derivative is the same inside no_grad(), and the mode is left as it was."""
    with torch.no_grad():
        expect(getattr(torch.autograd.functional, name)(lambda x: x**5, torch.tensor(2.0)), result)
        expect(torch.is_grad_enabled(), False)


@claim("functional.jvp-differentiates-backward", docs=JVP)
def jvp_sees_only_a_recorded_backward(torch: Torch) -> None:
    """jvp() differentiates the backward pass: an unrecorded one gives zeros, or a strict error."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, recorded: bool) -> Any:
            ctx.recorded = recorded
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return (grad if ctx.recorded else grad.detach()) * 3, None

    jvp = torch.autograd.functional.jvp
    x, v = torch.tensor([2.0]), torch.tensor([5.0])
    expect(jvp(lambda x: Triple.apply(x, True), x, v, strict=True)[1], [15.0])
    expect(jvp(lambda x: Triple.apply(x, False), x, v)[1], [0.0])
    with raises(RuntimeError, like="strict"):
        jvp(lambda x: Triple.apply(x, False), x, v, strict=True)


@claim("functional.tuple-of-one", docs=(VJP, JACOBIAN))
def a_tuple_of_one_stays_a_tuple(torch: Torch) -> None:
    """A tuple of one input, or of one output, gives a tuple of one result."""
    functional = torch.autograd.functional
    x = torch.tensor(3.0)
    expect(functional.vjp(lambda x: x * x, (x,)), (9.0, (6.0,)))
    expect(functional.jacobian(lambda x: (x * x,), x), (6.0,))
    expect(functional.jacobian(lambda x: (x * x,), (x,)), ((6.0,),))
