"""The ordinary derivative of each everyday operation.

Every table sends back an uneven gradient, so that a rule which drops or permutes it is refuted.
"""

from __future__ import annotations

import operator
from math import cos, exp, log, sin, sqrt, tanh
from typing import Any

from conformance import Torch, claim, expect

NOTE = "notes/autograd"


@claim(
    "derivative.elementwise",
    docs=NOTE,
    cases={
        "neg": {"f": lambda x: -x, "value": lambda v: -v, "slope": lambda v: -1.0},
        "exp": {"f": lambda x: x.exp(), "value": exp, "slope": exp},
        "log": {"f": lambda x: x.log(), "value": log, "slope": lambda v: 1 / v},
        "sqrt": {"f": lambda x: x.sqrt(), "value": sqrt, "slope": lambda v: 0.5 / sqrt(v)},
        "sin": {"f": lambda x: x.sin(), "value": sin, "slope": cos},
        "cos": {"f": lambda x: x.cos(), "value": cos, "slope": lambda v: -sin(v)},
        "clone": {"f": lambda x: x.clone(), "value": lambda v: v, "slope": lambda v: 1.0},
        "tanh": {"f": lambda x: x.tanh(), "value": tanh, "slope": lambda v: 1 - tanh(v) ** 2},
        "sigmoid": {
            "f": lambda x: x.sigmoid(),
            "value": lambda v: 1 / (1 + exp(-v)),
            "slope": lambda v: exp(-v) / (1 + exp(-v)) ** 2,
        },
    },
)
def elementwise_functions(torch: Torch, f: Any, value: Any, slope: Any) -> None:
    """An elementwise function multiplies the incoming gradient by its slope."""
    x = torch.tensor([0.25, 3.0], requires_grad=True)
    y = f(x)
    y.backward(torch.tensor([2.0, -5.0]))
    expect(y, [value(0.25), value(3.0)])
    expect(x.grad, [2 * slope(0.25), -5 * slope(3.0)])


@claim(
    "derivative.function-form",
    docs=NOTE,
    cases={
        "exp": {"name": "exp", "slope": exp(3)},
        "log": {"name": "log", "slope": 1 / 3},
        "sqrt": {"name": "sqrt", "slope": 0.5 / sqrt(3)},
        "sin": {"name": "sin", "slope": cos(3)},
        "neg": {"name": "neg", "slope": -1.0},
    },
)
def functions_differentiate_like_methods(torch: Torch, name: str, slope: float) -> None:
    """torch.f(x) has the same derivative as x.f(), and in float64 it has float64's precision."""
    x = torch.tensor(3.0, dtype=torch.float64, requires_grad=True)
    (getattr(torch, name)(x) * 0.1).backward()
    expect(x.grad, 0.1 * slope)


@claim(
    "derivative.with-number",
    docs=NOTE,
    cases={
        "plus": {"f": lambda x: x + 7, "slope": lambda v: 1.0},
        "minus": {"f": lambda x: x - 7, "slope": lambda v: 1.0},
        "subtracted-from": {"f": lambda x: 7 - x, "slope": lambda v: -1.0},
        "times": {"f": lambda x: 7 * x, "slope": lambda v: 7.0},
        "over": {"f": lambda x: x / 8, "slope": lambda v: 0.125},
        "under": {"f": lambda x: 7 / x, "slope": lambda v: -7 / v**2},
        "cube": {"f": lambda x: x**3, "slope": lambda v: 3 * v**2},
        "negative-power": {"f": lambda x: x**-2, "slope": lambda v: -2 / v**3},
        "exponent": {"f": lambda x: 7**x, "slope": lambda v: 7**v * log(7)},
    },
)
def arithmetic_with_a_number(torch: Torch, f: Any, slope: Any) -> None:
    """A Python number on either side of an operator is a constant."""
    x = torch.tensor([-0.5, 3.0], requires_grad=True)
    y = f(x)
    y.backward(torch.tensor([2.0, -5.0]))
    expect(y, [f(-0.5), f(3.0)])
    expect(x.grad, [2 * slope(-0.5), -5 * slope(3.0)])


@claim(
    "derivative.piecewise",
    docs=NOTE,
    cases={
        "abs": {"f": lambda x: x.abs(), "value": [3, 0.5, 4], "slope": [-1, 1, 1]},
        "relu": {"f": lambda x: x.relu(), "value": [0, 0.5, 4], "slope": [0, 1, 1]},
        "clamp": {"f": lambda x: x.clamp(-1, 2), "value": [-1, 0.5, 2], "slope": [0, 1, 0]},
        "clamp-below": {"f": lambda x: x.clamp(min=1), "value": [1, 1, 4], "slope": [0, 0, 1]},
        "clamp-min": {"f": lambda x: x.clamp_min(1), "value": [1, 1, 4], "slope": [0, 0, 1]},
        "clamp-max": {"f": lambda x: x.clamp_max(0), "value": [-3, 0, 0], "slope": [1, 0, 0]},
        "floor": {"f": lambda x: (x + 0.25).floor(), "value": [-3, 0, 4], "slope": [0, 0, 0]},
        "round": {"f": lambda x: (x + 0.25).round(), "value": [-3, 1, 4], "slope": [0, 0, 0]},
        "sign": {"f": lambda x: x.sign(), "value": [-1, 1, 1], "slope": [0, 0, 0]},
        "clamp-above": {"f": lambda x: x.clamp(max=0), "value": [-3, 0, 0], "slope": [1, 0, 0]},
    },
)
def piecewise_functions(torch: Torch, f: Any, value: list[float], slope: list[float]) -> None:
    """Away from its kinks, a piecewise linear function has the slope of the piece it is on."""
    x = torch.tensor([-3.0, 0.5, 4.0], requires_grad=True)
    y = f(x)
    y.backward(torch.tensor([2.0, -5.0, 7.0]))
    expect(y, [float(v) for v in value])
    expect(x.grad, [2.0 * slope[0], -5.0 * slope[1], 7.0 * slope[2]])


@claim(
    "derivative.binary",
    docs=NOTE,
    cases={
        "add": {"f": operator.add, "slopes": lambda a, b: (1.0, 1.0)},
        "sub": {"f": operator.sub, "slopes": lambda a, b: (1.0, -1.0)},
        "mul": {"f": operator.mul, "slopes": lambda a, b: (b, a)},
        "div": {"f": operator.truediv, "slopes": lambda a, b: (1 / b, -a / b**2)},
        "pow": {"f": operator.pow, "slopes": lambda a, b: (b * a ** (b - 1), a**b * log(a))},
    },
)
def operators_broadcast_both_ways(torch: Torch, f: Any, slopes: Any) -> None:
    """Each operand gets its partial derivative, summed over where it was broadcast."""
    column = torch.tensor([[3.0], [0.5]], requires_grad=True)
    row = torch.tensor([2.0, -4.0], requires_grad=True)
    y = f(column, row)
    y.backward(torch.tensor([[1.0, 2.0], [5.0, 7.0]]))
    expect(y, [[f(3.0, 2.0), f(3.0, -4.0)], [f(0.5, 2.0), f(0.5, -4.0)]])
    p, q, r, s = slopes(3.0, 2.0), slopes(3.0, -4.0), slopes(0.5, 2.0), slopes(0.5, -4.0)
    expect(column.grad, [[p[0] + 2 * q[0]], [5 * r[0] + 7 * s[0]]])
    expect(row.grad, [p[1] + 5 * r[1], 2 * q[1] + 7 * s[1]])


@claim("derivative.alpha", docs=NOTE)
def alpha_scales_only_the_second_operand(torch: Torch) -> None:
    """The alpha of add and sub multiplies the gradient of the second operand alone."""
    x = torch.tensor(2.0, requires_grad=True)
    y = torch.tensor(7.0, requires_grad=True)
    expect(torch.autograd.grad(torch.add(x, y, alpha=3) * 5, [x, y]), [5.0, 15.0])
    expect(torch.autograd.grad(torch.sub(x, y, alpha=3) * 5, [x, y]), [5.0, -15.0])


@claim(
    "derivative.broadcast",
    docs=NOTE,
    cases={
        "zero-dimensional": {"shape": (), "gradient": 21.0},
        "one-element": {"shape": (1, 1), "gradient": [[21.0]]},
        "missing-dimension": {"shape": (3,), "gradient": [5.0, 7.0, 9.0]},
        "row": {"shape": (1, 3), "gradient": [[5.0, 7.0, 9.0]]},
        "column": {"shape": (2, 1), "gradient": [[6.0], [15.0]]},
        "both-kinds": {"shape": (1,), "gradient": [21.0]},
    },
)
def a_gradient_has_its_tensors_shape(torch: Torch, shape: tuple[int, ...], gradient: Any) -> None:
    """The gradient of a broadcast tensor is summed back to that tensor's own shape."""
    x = torch.ones(shape, requires_grad=True)
    (x * torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])).sum().backward()
    expect(x.grad, gradient)


@claim("derivative.dtype", docs=NOTE)
def a_gradient_has_its_tensors_dtype(torch: Torch) -> None:
    """Across a conversion between float32 and float64, each gradient has its own tensor's dtype."""
    narrow = torch.tensor([3.0], dtype=torch.float32, requires_grad=True)
    wide = torch.tensor([5.0], dtype=torch.float64, requires_grad=True)
    (narrow.double() * wide).float().sum().backward()
    expect([narrow.grad, narrow.grad.dtype == torch.float32], [[5.0], True])
    expect([wide.grad, wide.grad.dtype == torch.float64], [[3.0], True])


@claim(
    "derivative.reduction",
    docs=NOTE,
    cases={
        "sum": {"f": lambda x: x.sum(), "value": 17.0, "slopes": [[1, 1], [1, 1]]},
        "mean": {"f": lambda x: x.mean(), "value": 4.25, "slopes": [[0.25, 0.25], [0.25, 0.25]]},
        "max": {"f": lambda x: x.max(), "value": 10.0, "slopes": [[0, 0], [1, 0]]},
        "min": {"f": lambda x: x.min(), "value": -2.0, "slopes": [[0, 1], [0, 0]]},
        "norm-1": {"f": lambda x: x.norm(1), "value": 21.0, "slopes": [[1, -1], [1, 1]]},
        "norm-3": {
            "f": lambda x: x.norm(3),
            "value": 1197 ** (1 / 3),
            "slopes": [[v / 1197 ** (2 / 3) for v in row] for row in ([16, -4], [100, 25])],
        },
        "std": {
            "f": lambda x: x.std(),
            "value": sqrt(24.25),
            "slopes": [[(v - 4.25) / 3 / sqrt(24.25) for v in row] for row in ([4, -2], [10, 5])],
        },
        "norm": {
            "f": lambda x: x.norm(),
            "value": sqrt(145),
            "slopes": [[4 / sqrt(145), -2 / sqrt(145)], [10 / sqrt(145), 5 / sqrt(145)]],
        },
    },
)
def whole_reductions(torch: Torch, f: Any, value: float, slopes: list[list[float]]) -> None:
    """A reduction to one number spreads its gradient by each element's part in the result."""
    x = torch.tensor([[4.0, -2.0], [10.0, 5.0]], requires_grad=True)
    y = f(x)
    (y * 3).backward()
    expect(y, value)
    expect(x.grad, [[3.0 * slope for slope in row] for row in slopes])


@claim(
    "derivative.along-dimension",
    docs=NOTE,
    cases={
        "sum-rows": {"f": lambda x: x.sum(1), "gradient": [[6, 6, 6], [18, 18, 18]]},
        "sum-last": {"f": lambda x: x.sum(-1), "gradient": [[6, 6, 6], [18, 18, 18]]},
        "sum-kept": {"f": lambda x: x.sum(1, True)[:, 0], "gradient": [[6, 6, 6], [18, 18, 18]]},
        "sum-square": {"f": lambda x: x[:, :2].sum(1), "gradient": [[6, 6, 0], [18, 18, 0]]},
        "mean-rows": {"f": lambda x: x.mean(1), "gradient": [[2, 2, 2], [6, 6, 6]]},
        "mean-columns": {"f": lambda x: x.mean(0)[1:], "gradient": [[0, 3, 9], [0, 3, 9]]},
        "max-rows": {"f": lambda x: x.max(1)[0], "gradient": [[0, 0, 6], [18, 0, 0]]},
        "max-columns": {"f": lambda x: x.max(0)[0][1:], "gradient": [[0, 0, 18], [0, 6, 0]]},
        "amax-ties": {"f": lambda x: x.abs().amax(1), "gradient": [[0, -3, 3], [18, 0, 0]]},
        "norm-rows": {"f": lambda x: x.norm(2, 1), "gradient": [[2, -4, 4], [16, 2, -8]]},
    },
)
def reductions_along_a_dimension(torch: Torch, f: Any, gradient: list[list[int]]) -> None:
    """A reduction along a dimension sends each result's gradient to its own row or column."""
    x = torch.tensor([[1.0, -2.0, 2.0], [8.0, 1.0, -4.0]], requires_grad=True)
    f(x).backward(torch.tensor([6.0, 18.0]))
    expect(x.grad, [[float(g) for g in row] for row in gradient])


@claim(
    "derivative.matmul",
    docs=NOTE,
    cases={
        "vector-vector": {
            "operands": ([1.0, 2.0], [3.0, 5.0]),
            "incoming": 7.0,
            "gradients": ([21.0, 35.0], [7.0, 14.0]),
        },
        "matrix-vector": {
            "operands": ([[1.0, 2.0], [3.0, 4.0]], [5.0, 7.0]),
            "incoming": [1.0, 10.0],
            "gradients": ([[5.0, 7.0], [50.0, 70.0]], [31.0, 42.0]),
        },
        "vector-matrix": {
            "operands": ([5.0, 7.0], [[1.0, 2.0], [3.0, 4.0]]),
            "incoming": [1.0, 10.0],
            "gradients": ([21.0, 43.0], [[5.0, 50.0], [7.0, 70.0]]),
        },
        "matrix-matrix": {
            "operands": ([[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]]),
            "incoming": [[1.0, 10.0], [0.0, -1.0]],
            "gradients": ([[65.0, 87.0], [-6.0, -8.0]], [[1.0, 7.0], [2.0, 16.0]]),
        },
        "batch-matrix": {
            "operands": ([[[1.0, 2.0]], [[3.0, 4.0]]], [[5.0], [7.0]]),
            "incoming": [[[1.0]], [[10.0]]],
            "gradients": ([[[5.0, 7.0]], [[50.0, 70.0]]], [[31.0], [42.0]]),
        },
    },
)
def matrix_products(torch: Torch, operands: Any, incoming: Any, gradients: Any) -> None:
    """For a @ b and an incoming g, a gets g times b transposed, and b gets a transposed times g."""
    a = torch.tensor(operands[0], requires_grad=True)
    b = torch.tensor(operands[1], requires_grad=True)
    (a @ b).backward(torch.tensor(incoming))
    expect(a.grad, gradients[0])
    expect(b.grad, gradients[1])


@claim("derivative.where", docs=NOTE)
def where_routes_the_gradient(torch: Torch) -> None:
    """where() sends each element's gradient to the branch it came from, summed if broadcast."""
    x = torch.tensor([4.0, -1.0, -2.0], requires_grad=True)
    fallback = torch.tensor([9.0], requires_grad=True)
    y = torch.where(x > 0, x, fallback)
    y.backward(torch.tensor([2.0, 3.0, 5.0]))
    expect(y, [4.0, 9.0, 9.0])
    expect(x.grad, [2.0, 0.0, 0.0])
    expect(fallback.grad, [8.0])


@claim("derivative.maximum", docs=NOTE)
def maximum_routes_the_gradient(torch: Torch) -> None:
    """maximum() sends each element's gradient to the larger operand, summed if broadcast."""
    x = torch.tensor([4.0, -1.0, -2.0], requires_grad=True)
    floor = torch.tensor([1.0], requires_grad=True)
    y = torch.maximum(x, floor)
    y.backward(torch.tensor([2.0, 3.0, 5.0]))
    expect(y, [4.0, 1.0, 1.0])
    expect(x.grad, [2.0, 0.0, 0.0])
    expect(floor.grad, [8.0])


@claim(
    "derivative.selection",
    docs=NOTE,
    cases={
        "row": {"f": lambda x: x[-1], "gradient": [[0, 0, 0], [2, 3, 5]]},
        "stride": {"f": lambda x: x.view(6)[1::2], "gradient": [[0, 2, 0], [3, 0, 5]]},
        "new-axis": {
            "f": lambda x: x[None, ..., None][0, 0, :, 0],
            "gradient": [[2, 3, 5], [0] * 3],
        },
        "repeated-index": {"f": lambda x: x[0][[2, 0, 2]], "gradient": [[3, 0, 7], [0, 0, 0]]},
        "index-pairs": {"f": lambda x: x[[1, 0, 1], [0, 1, 2]], "gradient": [[0, 3, 0], [2, 0, 5]]},
        "mask": {"f": lambda x: x[x > 3], "gradient": [[2, 0, 0], [0, 3, 5]]},
        "view": {"f": lambda x: x.view(3, 2)[:, 0], "gradient": [[2, 0, 3], [0, 5, 0]]},
        "reshape-copy": {"f": lambda x: x.t().reshape(6)[:3], "gradient": [[2, 5, 0], [3, 0, 0]]},
        "transpose": {"f": lambda x: x.transpose(0, 1)[:, 1], "gradient": [[0, 0, 0], [2, 3, 5]]},
        "expand": {"f": lambda x: x[0, 1:2].expand(3), "gradient": [[0, 10, 0], [0, 0, 0]]},
        "unbind": {"f": lambda x: x.unbind(0)[1], "gradient": [[0, 0, 0], [2, 3, 5]]},
        "sort": {"f": lambda x: x.sort(1)[0][0], "gradient": [[5, 2, 3], [0, 0, 0]]},
        "sort-down": {"f": lambda x: x.sort(1, True)[0][1], "gradient": [[0, 0, 0], [5, 2, 3]]},
        "sort-columns": {"f": lambda x: x.sort(0)[0][0], "gradient": [[0, 3, 5], [2, 0, 0]]},
    },
)
def rearrangements(torch: Torch, f: Any, gradient: list[list[int]]) -> None:
    """An operation that picks or moves elements returns each gradient to where it came from."""
    x = torch.tensor([[6.0, 1.0, 2.0], [3.0, 5.0, 4.0]], requires_grad=True)
    f(x).backward(torch.tensor([2.0, 3.0, 5.0]))
    expect(x.grad, [[float(g) for g in row] for row in gradient])


@claim("derivative.transpose-square", docs=NOTE)
def transpose_swaps_the_same_dimensions_back(torch: Torch) -> None:
    """The gradient of a transpose is transposed back, also when the shape would not tell."""
    x = torch.zeros(2, 2, 2, requires_grad=True)
    x.transpose(0, -1).backward(torch.tensor([[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]]]))
    expect(x.grad, [[[1.0, 5.0], [3.0, 7.0]], [[2.0, 6.0], [4.0, 8.0]]])


@claim("derivative.unbind", docs=NOTE)
def unbind_gathers_the_gradients_of_its_outputs(torch: Torch) -> None:
    """Each output of unbind() fills its own slice of the gradient, and an unused one zeros."""
    x = torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], requires_grad=True)
    first, _, last = x.unbind(1)
    (first * last).sum().backward()
    expect(x.grad, [[3.0, 0.0, 1.0], [6.0, 0.0, 4.0]])


@claim("derivative.cat", docs=NOTE, cases={"positive-dim": {"dim": 1}, "negative-dim": {"dim": -1}})
def cat_splits_the_gradient(torch: Torch, dim: int) -> None:
    """cat() cuts the gradient at the sizes of its inputs, and sums for one that it took twice."""
    narrow = torch.zeros(2, 1, requires_grad=True)
    wide = torch.zeros(2, 2, requires_grad=True)
    joined = torch.cat([narrow, wide, narrow], dim)
    joined.backward(torch.tensor([[1.0, 2.0, 3.0, 40.0], [5.0, 6.0, 7.0, 80.0]]))
    expect(narrow.grad, [[41.0], [85.0]])
    expect(wide.grad, [[2.0, 3.0], [6.0, 7.0]])


@claim(
    "derivative.stack",
    docs=NOTE,
    cases={
        "rows": {"dim": 0, "gradients": [[1.0, 2.0], [3.0, 4.0]]},
        "columns": {"dim": 1, "gradients": [[1.0, 3.0], [2.0, 4.0]]},
        "last": {"dim": -1, "gradients": [[1.0, 3.0], [2.0, 4.0]]},
    },
)
def stack_splits_the_gradient(torch: Torch, dim: int, gradients: list[list[float]]) -> None:
    """stack() gives each input its slice of the gradient along the new dimension."""
    a = torch.zeros(2, requires_grad=True)
    b = torch.zeros(2, requires_grad=True)
    torch.stack([a, b], dim).backward(torch.tensor([[1.0, 2.0], [3.0, 4.0]]))
    expect([a.grad, b.grad], gradients)


@claim(
    "derivative.in-place-unary",
    docs=NOTE,
    cases={
        "neg": {"change": lambda y: y.neg_(), "value": -3.0, "slope": -1.0},
        "exp": {"change": lambda y: y.exp_(), "value": exp(3), "slope": exp(3)},
        "log": {"change": lambda y: y.log_(), "value": log(3), "slope": 1 / 3},
        "sqrt": {"change": lambda y: y.sqrt_(), "value": sqrt(3), "slope": 0.5 / sqrt(3)},
        "sin": {"change": lambda y: y.sin_(), "value": sin(3), "slope": cos(3)},
        "pow": {"change": lambda y: y.pow_(3), "value": 27.0, "slope": 27.0},
        "abs": {"change": lambda y: y.sub_(5).abs_(), "value": 2.0, "slope": -1.0},
        "relu": {"change": lambda y: y.sub_(5).relu_(), "value": 0.0, "slope": 0.0},
        "clamp": {"change": lambda y: y.clamp_(max=2), "value": 2.0, "slope": 0.0},
        "zero": {"change": lambda y: y.zero_(), "value": 0.0, "slope": 0.0},
        "fill": {"change": lambda y: y.fill_(7), "value": 7.0, "slope": 0.0},
    },
)
def in_place_functions(torch: Torch, change: Any, value: float, slope: float) -> None:
    """An in-place function has its slope at the value that it overwrote."""
    x = torch.tensor([1.5], requires_grad=True)
    y = x * 2
    change(y)
    y.backward(torch.tensor([5.0]))
    expect(y, [value])
    expect(x.grad, [10 * slope])


@claim(
    "derivative.in-place-binary",
    docs=NOTE,
    cases={
        "add": {"change": operator.iadd, "value": [7.0, 9.0], "gradients": [[2.0, 8.0], [10.0]]},
        "sub": {"change": operator.isub, "value": [-1.0, 1.0], "gradients": [[2.0, 8.0], [-10.0]]},
        "mul": {"change": operator.imul, "value": [12.0, 20.0], "gradients": [[8.0, 32.0], [46.0]]},
        "div": {
            "change": operator.itruediv,
            "value": [0.75, 1.25],
            "gradients": [[0.5, 2.0], [-46 / 16]],
        },
        "copy": {
            "change": lambda y, other: y.copy_(other),
            "value": [4.0, 4.0],
            "gradients": [[0.0, 0.0], [10.0]],
        },
    },
)
def in_place_operators(torch: Torch, change: Any, value: list[float], gradients: Any) -> None:
    """An in-place operator differentiates both operands as they were before the change."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    other = torch.tensor([4.0], requires_grad=True)
    y = x.clone()
    change(y, other)
    y.backward(torch.tensor([2.0, 8.0]))
    expect(y, value)
    expect([x.grad, other.grad], gradients)


@claim(
    "derivative.second",
    docs=NOTE,
    cases={
        "exp": {"f": lambda x: x.exp(), "first": exp(3), "second": exp(3)},
        "log": {"f": lambda x: x.log(), "first": 1 / 3, "second": -1 / 9},
        "sqrt": {"f": lambda x: x.sqrt(), "first": 0.5 / sqrt(3), "second": -0.25 / sqrt(27)},
        "sin": {"f": lambda x: x.sin(), "first": cos(3), "second": -sin(3)},
        "cos": {"f": lambda x: x.cos(), "first": -sin(3), "second": -cos(3)},
        "power": {"f": lambda x: x**4, "first": 108.0, "second": 108.0},
        "exponent": {"f": lambda x: 2**x, "first": 8 * log(2), "second": 8 * log(2) ** 2},
        "own-power": {
            "f": lambda x: x**x,
            "first": 27 * (log(3) + 1),
            "second": 27 * (log(3) + 1) ** 2 + 9,
        },
        "square": {"f": lambda x: x.square(), "first": 6.0, "second": 2.0},
        "reciprocal": {"f": lambda x: x.reciprocal(), "first": -1 / 9, "second": 2 / 27},
        # With t = tanh(log 2) = 3/5 and s = sigmoid(log 3) = 3/4.
        "tanh": {"f": lambda x: (x - 3 + log(2)).tanh(), "first": 0.64, "second": -0.768},
        "sigmoid": {"f": lambda x: (x - 3 + log(3)).sigmoid(), "first": 3 / 16, "second": -3 / 32},
        "mul": {"f": lambda x: x * x * x, "first": 27.0, "second": 18.0},
        "div": {"f": lambda x: x / (x + 1), "first": 1 / 16, "second": -1 / 32},
        "abs": {"f": lambda x: (1 - x).abs() * x, "first": 5.0, "second": 2.0},
        "relu": {"f": lambda x: (x - 1).relu() * x, "first": 5.0, "second": 2.0},
        "clamp": {"f": lambda x: (x - 1).clamp(0, 4) * x, "first": 5.0, "second": 2.0},
        "exp-in-place": {"f": lambda x: x.clone().exp_(), "first": exp(3), "second": exp(3)},
        "sin-in-place": {"f": lambda x: x.clone().sin_(), "first": cos(3), "second": -sin(3)},
        "mul-in-place": {"f": lambda x: (x * x).mul_(x), "first": 27.0, "second": 18.0},
    },
)
def second_derivatives(torch: Torch, f: Any, first: float, second: float) -> None:
    """A gradient is differentiable in turn, both in the input and in the incoming gradient."""
    x = torch.tensor([3.0], requires_grad=True)
    incoming = torch.tensor([5.0], requires_grad=True)
    (gradient,) = torch.autograd.grad(f(x), x, incoming, create_graph=True)
    (gradient * 2).sum().backward()
    expect(gradient, [5 * first])
    expect(incoming.grad, [2 * first])
    expect(x.grad, [10 * second])


@claim(
    "derivative.hessian-vector",
    docs=NOTE,
    cases={
        # Each f is linear near x, with a Jacobian J, so the product is J'J times [1, 10].
        "sum": {"f": lambda torch, x: x.sum(), "product": [11.0, 11.0]},
        "mean": {"f": lambda torch, x: x.mean(), "product": [2.75, 2.75]},
        "max": {"f": lambda torch, x: x.max(), "product": [1.0, 0.0]},
        "amax": {"f": lambda torch, x: x.amax(0), "product": [1.0, 0.0]},
        "maximum": {"f": lambda torch, x: torch.max(x, 7 - x), "product": [1.0, 10.0]},
        "where": {"f": lambda torch, x: torch.where(x > 3, x, 2 * x), "product": [1.0, 40.0]},
        "index": {"f": lambda torch, x: x[[1, 1, 0]], "product": [1.0, 20.0]},
        "slice": {"f": lambda torch, x: x[1:], "product": [0.0, 10.0]},
        "view": {"f": lambda torch, x: x.view(2, 1).t()[0, 0], "product": [1.0, 0.0]},
        "broadcast": {"f": lambda torch, x: x + torch.zeros(3, 2), "product": [3.0, 30.0]},
        "unbind": {"f": lambda torch, x: x.unbind(0)[1], "product": [0.0, 10.0]},
        "cat": {"f": lambda torch, x: torch.cat([x, 2 * x[:1]]), "product": [5.0, 10.0]},
        "stack": {"f": lambda torch, x: torch.stack([x, 2 * x]), "product": [5.0, 50.0]},
        "sort": {"f": lambda torch, x: x.sort()[0][0], "product": [0.0, 10.0]},
        "matmul": {"f": lambda torch, x: torch.tensor([[1.0, 2.0]]) @ x, "product": [21.0, 42.0]},
        # Not linear: half the squared norm has the identity as its Hessian.
        "norm": {"f": lambda torch, x: x.norm(), "product": [1.0, 10.0]},
        # Not linear: half of (x.x) squared has the Hessian 4xx' + 2(x.x)I.
        "matmul-both": {"f": lambda torch, x: x @ x, "product": [594.0, 908.0]},
    },
)
def second_derivatives_across_elements(torch: Torch, f: Any, product: list[float]) -> None:
    """Backward through a gradient gives Hessian times vector, here for half the squares of f."""
    x = torch.tensor([4.0, 3.0], requires_grad=True)
    y = f(torch, x)
    (gradient,) = torch.autograd.grad((y * y).sum() / 2, x, create_graph=True)
    gradient.backward(torch.tensor([1.0, 10.0]))
    expect(x.grad, product)


@claim("derivative.permute-cycle", docs=NOTE)
def permute_is_undone_by_its_inverse(torch: Torch) -> None:
    """The gradient of a permutation of three dimensions goes back by the inverse permutation."""
    x = torch.zeros(2, 2, 2, requires_grad=True)
    x.permute(1, 2, 0).backward(torch.tensor([[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]]]))
    expect(x.grad, [[[1.0, 3.0], [5.0, 7.0]], [[2.0, 4.0], [6.0, 8.0]]])


@claim("derivative.tiny-divisor", docs=NOTE)
def a_divisors_gradient_does_not_underflow(torch: Torch) -> None:
    """The gradient of a divisor stays finite where the divisor's square would round to zero."""
    divisor = torch.tensor([2.0**-80], requires_grad=True)
    (torch.tensor([3 * 2.0**-80]) / divisor).backward()
    expect(divisor.grad, [-3 * 2.0**80])


@claim("derivative.split", docs=NOTE)
def pieces_fill_their_own_spans(torch: Torch) -> None:
    """Each piece of split() fills its own span of the gradient, and an unused one zeros."""
    x = torch.zeros(5, requires_grad=True)
    first, _, last = x.split(2)
    ((first * torch.tensor([2.0, 3.0])).sum() + last * 7).backward()
    expect(x.grad, [2.0, 3.0, 0.0, 0.0, 7.0])


@claim("derivative.fill-value", docs=NOTE)
def a_fill_value_gets_the_gradient_of_its_places(torch: Torch) -> None:
    """A tensor given to masked_fill() gets the summed gradient of the elements that it fills."""
    x = torch.tensor([1.0, -2.0, -3.0], requires_grad=True)
    value = torch.tensor(9.0, requires_grad=True)
    x.masked_fill(x < 0, value).backward(torch.tensor([2.0, 5.0, 7.0]))
    expect([x.grad, value.grad], [[2.0, 0.0, 0.0], 12.0])


@claim("derivative.tensor-bounds", docs=NOTE)
def each_bound_gets_the_gradient_where_it_binds(torch: Torch) -> None:
    """clamp() sends each element's gradient to the input or to the tensor bound that it took."""
    x = torch.tensor([-3.0, 0.5, 4.0], requires_grad=True)
    low = torch.tensor([-1.0], requires_grad=True)
    high = torch.tensor([2.0], requires_grad=True)
    x.clamp(min=low, max=high).backward(torch.tensor([2.0, -5.0, 7.0]))
    expect([low.grad, x.grad, high.grad], [[2.0], [0.0, -5.0, 0.0], [7.0]])


@claim("derivative.linear-layer", docs=NOTE)
def a_linear_layer_trains_weight_and_bias(torch: Torch) -> None:
    """A new linear layer's weight and bias are leaves, and get gradients summed over the batch."""
    layer = torch.nn.Linear(2, 1)
    layer(torch.tensor([[1.0, 2.0], [3.0, 4.0]])).backward(torch.tensor([[5.0], [7.0]]))
    expect([layer.weight.grad, layer.bias.grad], [[[26.0, 38.0]], [12.0]])
