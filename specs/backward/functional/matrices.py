"""torch.autograd.functional: whole Jacobians and Hessians, and the ways to compute them."""

from __future__ import annotations

from math import inf, nan
from typing import Any

from conformance import Torch, claim, expect, raises, warns

JACOBIAN = "torch.autograd.functional.jacobian"
HESSIAN = "torch.autograd.functional.hessian"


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


@claim("functional.under-inference-mode", docs=JACOBIAN)
def inference_mode_does_not_change_the_derivative(torch: Torch) -> None:
    """Inside inference_mode(), jacobian() gives the true derivative, as it does under no_grad()."""
    x = torch.tensor(2.0)
    expect(torch.autograd.functional.jacobian(lambda x: x**5, x), 80.0)
    with torch.inference_mode():
        slope = torch.autograd.functional.jacobian(lambda x: x**5, x)
    expect(slope, 80.0)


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
