"""torch.autograd.functional: Jacobians, Hessians and their products with a vector."""

from __future__ import annotations

from math import inf, nan
from typing import Any

from conformance import Torch, claim, expect, raises, warns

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
    "functional.matrix-create-graph",
    docs=(JACOBIAN, HESSIAN),
    cases={
        "jacobian": {"name": "jacobian", "by_x": [160.0]},
        "hessian": {"name": "hessian", "by_x": [240.0]},
    },
)
def matrices_are_differentiable_on_request(torch: Torch, name: str, by_x: list[float]) -> None:
    """A Jacobian or Hessian is detached by default, and differentiable with create_graph=True."""
    differentiate = getattr(torch.autograd.functional, name)
    x = torch.tensor([2.0], requires_grad=True)
    expect(differentiate(lambda x: x**5, x).requires_grad, False)
    differentiate(lambda x: x**5, x, create_graph=True).sum().backward()
    expect(x.grad, by_x)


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
    "functional.constant-matrix",
    docs=(JACOBIAN, HESSIAN),
    cases={
        "jacobian": {"name": "jacobian", "function": lambda x: 3 * x, "matrix": [[3.0]]},
        "hessian": {"name": "hessian", "function": lambda x: 3 * x * x, "matrix": [[6.0]]},
    },
)
def a_constant_matrix_has_no_graph(torch: Torch, name: str, function: Any, matrix: Any) -> None:
    """With create_graph=True a constant Jacobian or Hessian has no graph, which strict refuses."""
    x = torch.tensor([2.0], requires_grad=True)
    differentiate = getattr(torch.autograd.functional, name)
    result = differentiate(function, x, create_graph=True)
    expect(result, matrix)
    expect(result.requires_grad, False)
    with raises(RuntimeError, like="strict"):
        differentiate(function, x, create_graph=True, strict=True)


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


@claim(
    "functional.matrix-unused-input",
    docs=(JACOBIAN, HESSIAN),
    cases={
        "jacobian": {"name": "jacobian", "alone": 80.0, "blocks": (80.0, [0.0, 0.0])},
        "hessian": {
            "name": "hessian",
            "alone": 160.0,
            "blocks": ((160.0, [0.0, 0.0]), ([0.0, 0.0], [[0.0, 0.0], [0.0, 0.0]])),
        },
    },
)
def unused_input_gives_zero_blocks(torch: Torch, name: str, alone: float, blocks: Any) -> None:
    """An input that no output uses gets blocks of zeros by default, and is an error when strict."""
    differentiate = getattr(torch.autograd.functional, name)
    inputs = (torch.tensor(2.0), torch.tensor([5.0, 7.0]))
    expect(differentiate(lambda x, y: x**5, inputs), blocks)
    expect(differentiate(lambda x: x**5, inputs[0], strict=True), alone)
    with raises(RuntimeError, like="strict"):
        differentiate(lambda x, y: x**5, inputs, strict=True)


@claim(
    "functional.strict-refuses-any-zero-block",
    docs=(JACOBIAN, HESSIAN),
    cases={
        "jacobian": {"name": "jacobian", "function": lambda x, y: (6 * x * x, 15 * y * y)},
        "hessian": {"name": "hessian", "function": lambda x, y: 2 * x**3 + 5 * y**3},
    },
)
def strict_refuses_a_single_independent_block(torch: Torch, name: str, function: Any) -> None:
    """Strict jacobian() and hessian() refuse one independent block, though each input is used."""
    differentiate = getattr(torch.autograd.functional, name)
    inputs = (torch.tensor(2.0), torch.tensor(3.0))
    expect(differentiate(function, inputs), ((24.0, 0.0), (0.0, 90.0)))
    with raises(RuntimeError, like="strict"):
        differentiate(function, inputs, strict=True)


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


@claim("functional.jacobian", docs=JACOBIAN)
def jacobian_has_a_row_for_each_output_element(torch: Torch) -> None:
    """For one input and one output, jacobian() is one tensor, indexed by output, then input."""
    a = torch.tensor([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
    x = torch.tensor([2.0, -3.0])
    jacobian = torch.autograd.functional.jacobian(lambda x: (a * x * x).sum(1), x)
    expect(jacobian, [[4.0, -12.0], [12.0, -24.0], [20.0, -36.0]])
    expect(torch.is_tensor(jacobian), True)
    expect(x.requires_grad, False)


@claim("functional.jacobian-keeps-dimensions", docs=JACOBIAN)
def jacobian_is_not_flattened(torch: Torch) -> None:
    """A Jacobian has the output's dimensions and then the input's, not one dimension for each."""
    x = torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
    jacobian = torch.autograd.functional.jacobian(lambda x: (x * x).sum(1), x)
    expect(jacobian, [[[2.0, 4.0, 6.0], [0.0, 0.0, 0.0]], [[0.0, 0.0, 0.0], [8.0, 10.0, 12.0]]])


@claim("functional.jacobian-one-tuple", docs=JACOBIAN)
def one_tuple_gives_a_flat_tuple(torch: Torch) -> None:
    """When only the inputs or only the outputs are a tuple, the Jacobian is a flat tuple."""
    x, y = torch.tensor([2.0]), torch.tensor([3.0])
    by_input = torch.autograd.functional.jacobian(lambda x, y: x * y, (x, y))
    by_output = torch.autograd.functional.jacobian(lambda x: (5 * x, x**3), x)
    expect(by_input, ([[3.0]], [[2.0]]))
    expect(by_output, ([[5.0]], [[12.0]]))
    expect([isinstance(result, tuple) for result in (by_input, by_output)], [True, True])


@claim("functional.jacobian-blocks", docs=JACOBIAN)
def jacobian_blocks_go_by_output_then_input(torch: Torch) -> None:
    """With tuples on both sides, block [i][j] differentiates output i by input j."""
    inputs = (torch.tensor([2.0, 5.0]), torch.tensor([3.0]))
    blocks = torch.autograd.functional.jacobian(lambda x, y: (x * y, x.sum() - 4 * y), inputs)
    expect(blocks[0], ([[3.0, 0.0], [0.0, 3.0]], [[2.0], [5.0]]))
    expect(blocks[1], ([[1.0, 1.0]], [[-4.0]]))
    expect([isinstance(part, tuple) for part in (blocks, *blocks)], [True, True, True])


@claim("functional.jacobian-dtype", docs=JACOBIAN)
def jacobian_blocks_take_the_inputs_dtype(torch: Torch) -> None:
    """In reverse mode each block has the dtype of its input, whatever the output's is."""
    inputs = (torch.tensor([2.0]), torch.tensor([3.0], dtype=torch.float64))
    blocks = torch.autograd.functional.jacobian(lambda x, y: x.double() * y, inputs)
    expect(blocks, ([[3.0]], [[2.0]]))
    expect([block.dtype == torch.float64 for block in blocks], [False, True])


@claim("functional.jacobian-empty-output", docs=JACOBIAN)
def empty_output_gives_an_empty_jacobian(torch: Torch) -> None:
    """An output with no elements has a Jacobian with no rows."""
    x = torch.tensor([2.0, 3.0])
    expect(list(torch.autograd.functional.jacobian(lambda x: x[:1] * 5, x).shape), [1, 2])
    empty = torch.autograd.functional.jacobian(lambda x: x[:0] * 5, x)
    expect(list(empty.shape), [0, 2])


@claim("functional.jacobian-infinite-entry", docs=JACOBIAN)
def an_infinite_entry_spoils_its_column(torch: Torch) -> None:
    """An infinite derivative turns the zeros of its column into NaN, as any masked one does."""
    jacobian = torch.autograd.functional.jacobian(lambda x: x.sqrt(), torch.tensor([0.0, 4.0]))
    expect(jacobian, [[inf, 0.0], [nan, 0.25]])


@claim("functional.hessian", docs=HESSIAN)
def hessian_holds_the_second_derivatives(torch: Torch) -> None:
    """For one input, hessian() is one tensor that holds every second derivative."""
    x = torch.tensor([2.0, 3.0])
    hessian = torch.autograd.functional.hessian(lambda x: x[0] ** 3 * x[1], x)
    expect(hessian, [[36.0, 12.0], [12.0, 0.0]])
    expect(torch.is_tensor(hessian), True)


@claim("functional.hessian-blocks", docs=HESSIAN)
def hessian_blocks_pair_the_inputs(torch: Torch) -> None:
    """With several inputs, block [i][j] has the dimensions of input i and then those of input j."""
    inputs = (torch.tensor([2.0, 5.0]), torch.tensor([3.0]))
    blocks = torch.autograd.functional.hessian(lambda x, y: (x * x * y).sum(), inputs)
    expect(blocks[0], ([[6.0, 0.0], [0.0, 6.0]], [[4.0], [10.0]]))
    expect(blocks[1], ([[4.0, 10.0]], [[0.0]]))
    expect([isinstance(part, tuple) for part in (blocks, *blocks)], [True, True, True])


@claim("functional.hessian-dtype", docs=HESSIAN)
def hessian_blocks_take_the_second_inputs_dtype(torch: Torch) -> None:
    """In reverse mode, block [i][j] of a Hessian has the dtype of input j."""
    inputs = (torch.tensor(2.0), torch.tensor(3.0, dtype=torch.float64))
    blocks = torch.autograd.functional.hessian(lambda x, y: (x.double() * y) ** 2, inputs)
    expect(blocks, ((18.0, 24.0), (24.0, 8.0)))
    is_double = [[block.dtype == torch.float64 for block in row] for row in blocks]
    expect(is_double, [[False, True], [False, True]])


@claim(
    "functional.captured-input",
    docs=JACOBIAN,
    cases={"detached": {"create_graph": False}, "create-graph": {"create_graph": True}},
)
def a_captured_tensor_is_a_constant(torch: Torch, create_graph: bool) -> None:
    """Only the argument is differentiated, even when the function also captures that tensor."""
    x = torch.tensor([3.0], requires_grad=True)
    jacobian = torch.autograd.functional.jacobian(lambda a: a * x, x, create_graph=create_graph)
    expect(jacobian, [[3.0]])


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


@claim("functional.under-inference-mode", docs=JACOBIAN)
def inference_mode_does_not_change_the_derivative(torch: Torch) -> None:
    """Inside inference_mode(), jacobian() gives the true derivative, as it does under no_grad()."""
    x = torch.tensor(2.0)
    expect(torch.autograd.functional.jacobian(lambda x: x**5, x), 80.0)
    with torch.inference_mode():
        slope = torch.autograd.functional.jacobian(lambda x: x**5, x)
    expect(slope, 80.0)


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


@claim(
    "functional.one-backward-a-row",
    docs=(JACOBIAN, HESSIAN),
    cases={
        "jacobian": {"name": "jacobian", "function": lambda x: x * x, "passes": 3},
        # One more pass makes the gradient whose rows are then differentiated.
        "hessian": {"name": "hessian", "function": lambda x: (x * x).sum(), "passes": 4},
    },
)
def each_row_costs_a_backward_pass(torch: Torch, name: str, function: Any, passes: int) -> None:
    """By default the function runs once, and each row of the result costs one backward pass."""
    events = []

    def watched(x: Any) -> Any:
        events.append("forward")
        y = x * 2
        y.register_hook(lambda grad: events.append("backward"))
        return function(y)

    getattr(torch.autograd.functional, name)(watched, torch.tensor([1.0, 2.0, 3.0]))
    expect(events, ["forward"] + ["backward"] * passes)


@claim(
    "functional.vectorize",
    docs=(JACOBIAN, HESSIAN),
    cases={
        "jacobian": {"name": "jacobian", "function": lambda x: x**3, "slope": 24.0, "passes": 1},
        "hessian": {
            "name": "hessian",
            "function": lambda x: (x**3).sum(),
            "slope": 48.0,
            "passes": 2,
        },
    },
)
def vectorize_needs_one_pass_for_all_rows(
    torch: Torch, name: str, function: Any, slope: float, passes: int
) -> None:
    """With vectorize=True a single backward pass computes all the rows."""
    events = []

    def watched(x: Any) -> Any:
        y = x * 2
        y.register_hook(lambda grad: events.append("backward"))
        return function(y)

    x = torch.tensor([1.0, 0.0])
    matrix = getattr(torch.autograd.functional, name)(watched, x, vectorize=True)
    expect(matrix, [[slope, 0.0], [0.0, 0.0]])
    expect(len(events), passes)


@claim("functional.vectorize-fallback-warning", docs=HESSIAN)
def slow_vectorized_operations_can_be_shown(torch: Torch) -> None:
    """A debug switch makes a vectorized Hessian warn of operations that vmap runs row by row."""
    hessian = torch.autograd.functional.hessian
    x = torch.tensor([1.0, 2.0])
    with warns(None, like="performance|batching rule"):
        hessian(lambda x: (x.cumsum(0) ** 2).sum(), x, vectorize=True)
    torch._C._debug_only_display_vmap_fallback_warnings(True)
    try:
        with warns(UserWarning, like="performance|batching rule"):
            hessian(lambda x: (x.cumsum(0) ** 2).sum(), x, vectorize=True)
    finally:
        torch._C._debug_only_display_vmap_fallback_warnings(False)


@claim("functional.batched-keyword", docs=JACOBIAN)
def batching_is_spelt_is_grads_batched(torch: Torch) -> None:
    """The option of autograd.grad() behind vectorize is is_grads_batched, not batched_grad."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    rows = torch.tensor([[1.0, 0.0], [0.0, 1.0]])
    expect(torch.autograd.grad(x * x, x, rows, is_grads_batched=True), ([[4.0, 0.0], [0.0, 6.0]],))
    with raises(TypeError, like="batched_grad"):
        torch.autograd.grad(x * x, x, rows, batched_grad=True)


@claim("functional.reverse-by-default", docs=(JACOBIAN, HESSIAN))
def reverse_mode_is_the_default_strategy(torch: Torch) -> None:
    """By default jacobian() and hessian() need only backward formulas, and no forward mode."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3

    x = torch.tensor(2.0)
    expect(torch.autograd.functional.jacobian(lambda x: Triple.apply(x) ** 2, x), 36.0)
    expect(torch.autograd.functional.hessian(lambda x: Triple.apply(x) ** 2, x), 18.0)


@claim("functional.jacobian-strategy", docs=JACOBIAN)
def strategy_picks_the_direction(torch: Torch) -> None:
    """The forward-mode strategy gives the same Jacobian as reverse mode, in the output's dtype."""
    duals = []

    def function(x: Any) -> Any:
        duals.append(torch.autograd.forward_ad.unpack_dual(x).tangent is not None)
        return (x * x[0]).double()

    jacobian = torch.autograd.functional.jacobian
    x = torch.tensor([2.0, 3.0])
    forward = jacobian(function, x, vectorize=True, strategy="forward-mode")
    reverse = jacobian(function, x, vectorize=True, strategy="reverse-mode")
    expect(duals, [True, False])
    expect((forward, reverse), ([[4.0, 0.0], [3.0, 2.0]], [[4.0, 0.0], [3.0, 2.0]]))
    expect((forward.dtype == torch.float64, reverse.dtype == torch.float32), (True, True))


@claim("functional.hessian-strategy", docs=HESSIAN)
def only_the_outer_jacobian_changes_direction(torch: Torch) -> None:
    """The forward-mode strategy replaces the outer backward passes; the inner one still runs."""
    events = []

    def function(x: Any) -> Any:
        y = x * 1
        y.register_hook(lambda grad: events.append("backward"))
        return (y**3).sum()

    hessian = torch.autograd.functional.hessian
    x = torch.tensor([2.0, 3.0])
    for strategy, passes in (("forward-mode", 1), ("reverse-mode", 2)):
        events.clear()
        matrix = hessian(function, x, vectorize=True, outer_jacobian_strategy=strategy)
        expect((matrix, len(events)), ([[12.0, 0.0], [0.0, 18.0]], passes))


@claim(
    "functional.forward-needs-vectorize",
    docs=(JACOBIAN, HESSIAN),
    cases={
        "jacobian": {"name": "jacobian", "option": "strategy", "matrix": [[80.0]]},
        "hessian": {"name": "hessian", "option": "outer_jacobian_strategy", "matrix": [[160.0]]},
    },
)
def forward_mode_needs_vectorize(torch: Torch, name: str, option: str, matrix: Any) -> None:
    """The forward-mode strategy needs vectorize=True; there is no keyword called vectorized."""
    differentiate = getattr(torch.autograd.functional, name)
    x = torch.tensor([2.0])
    forward = {option: "forward-mode"}
    expect(differentiate(lambda x: x * x * x * x * x, x, vectorize=True, **forward), matrix)
    with raises(NotImplementedError, like="vectorize"):
        differentiate(lambda x: x * x, x, **forward)
    with raises(TypeError, like="vectorized"):
        differentiate(lambda x: x * x, x, vectorized=True, **forward)


@claim("functional.forward-returns-tuples", docs=JACOBIAN)
def forward_mode_returns_tuples_too(torch: Torch) -> None:
    """The Jacobian for several inputs is a tuple under the forward-mode strategy too."""
    inputs = (torch.tensor([2.0]), torch.tensor([3.0]))
    jacobian = torch.autograd.functional.jacobian
    blocks = jacobian(lambda x, y: x * y, inputs, vectorize=True, strategy="forward-mode")
    expect(blocks, ([[3.0]], [[2.0]]))
    expect(type(blocks).__name__, "tuple")


@claim("functional.tuple-of-one", docs=(VJP, JACOBIAN))
def a_tuple_of_one_stays_a_tuple(torch: Torch) -> None:
    """A tuple of one input, or of one output, gives a tuple of one result."""
    functional = torch.autograd.functional
    x = torch.tensor(3.0)
    expect(functional.vjp(lambda x: x * x, (x,)), (9.0, (6.0,)))
    expect(functional.jacobian(lambda x: (x * x,), x), (6.0,))
    expect(functional.jacobian(lambda x: (x * x,), (x,)), ((6.0,),))


@claim("functional.options-refused", docs=JACOBIAN)
def jacobian_refuses_options_that_cannot_work(torch: Torch) -> None:
    """jacobian() refuses an unknown strategy, and strict=True together with vectorize=True."""
    jacobian = torch.autograd.functional.jacobian
    x = torch.tensor(3.0)
    expect(jacobian(lambda x: x * x, x, strict=True, strategy="reverse-mode"), 6.0)
    with raises((AssertionError, ValueError), like="strategy"):
        jacobian(lambda x: x * x, x, strategy="sideways")
    with raises(RuntimeError, like="strict"):
        jacobian(lambda x: x * x, x, strict=True, vectorize=True)
