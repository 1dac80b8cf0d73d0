"""The gradients of operators that pick, place or split elements, and of special functions."""

from __future__ import annotations

import math

from conformance import Torch, claim, expect, raises

UNSAFE = ["torch.unsafe_chunk", "torch.unsafe_split"]
SPLITS = {"chunk": {"name": "chunk"}, "split": {"name": "split"}}


@claim(
    "selection.ties",
    docs=["torch.amax", "torch.amin", "torch.max", "torch.min"],
    cases={"max": {"name": "max", "sign": 1.0}, "min": {"name": "min", "sign": -1.0}},
)
def equal_extremes_share_the_gradient(torch: Torch, name: str, sign: float) -> None:
    """Equal extremes share the gradient evenly, under amax or amin and under a whole max or min."""
    x = torch.tensor([[3.0, 3.0, 1.0], [2.0, 3.0, 0.0]], requires_grad=True)
    for whole in (getattr(torch, name)(x * sign), getattr(torch, "a" + name)(x * sign, (0, 1))):
        expect(torch.autograd.grad(whole * sign * 6, x), [[[2.0, 2.0, 0.0], [0.0, 2.0, 0.0]]])
    rows = getattr(torch, "a" + name)(x * sign, 1)
    expect(torch.autograd.grad(rows.sum() * sign * 6, x), [[[3.0, 3.0, 0.0], [0.0, 6.0, 0.0]]])


@claim("selection.median-tie", docs="torch.median")
def whole_median_depends_on_no_index(torch: Torch) -> None:
    """The whole median shares its gradient among ties, and along a dimension one index gets it."""
    x = torch.tensor([3.0, 1.0, 3.0, 5.0, 3.0], requires_grad=True)
    expect(torch.autograd.grad(x.median() * 6, x), [[2.0, 0.0, 2.0, 0.0, 2.0]])
    value, index = x.median(0)
    expect(torch.autograd.grad(value * 6, x), [[6.0 * (at == int(index)) for at in range(5)]])


@claim(
    "selection.scatter-shapes",
    docs="torch.Tensor.scatter_",
    cases={
        "scatter_": {"name": "scatter_", "rest": []},
        "scatter_add_": {"name": "scatter_add_", "rest": []},
        "scatter_reduce_": {"name": "scatter_reduce_", "rest": ["sum"]},
    },
)
def source_must_have_the_shape_of_the_index(torch: Torch, name: str, rest: list[str]) -> None:
    """A scatter takes a source that is larger than its index, but cannot differentiate it."""
    source, index = torch.tensor([2.0, 3.0, 5.0], requires_grad=True), torch.tensor([1, 0])
    getattr(torch.zeros(2), name)(0, index, source[:2], *rest).backward(torch.tensor([7.0, 11.0]))
    expect(source.grad, [11.0, 7.0, 0.0])
    result = getattr(torch.zeros(2), name)(0, index, source, *rest)
    with raises(RuntimeError, like="shape"):
        result.sum().backward()


@claim("selection.unsafe-outputs", docs=UNSAFE, cases=SPLITS)
def unsafe_pieces_may_change_in_place(torch: Torch, name: str) -> None:
    """An unsafe piece may be changed in place, and is wrong if its input was changed as well."""
    for input_factor in (None, 5.0):
        x = torch.tensor([1.0, 2.0, 3.0, 4.0], requires_grad=True)
        whole = x * 1
        first, second = getattr(torch, "unsafe_" + name)(whole, 2)
        if input_factor:
            whole.mul_(input_factor)
        (first.mul_(3) + second).sum().backward()
        expect([first[0], x.grad], [3.0 * (input_factor or 1.0), [3.0, 3.0, 1.0, 1.0]])
    with raises(RuntimeError, like="view"):
        getattr(torch, name)(x * 1, 2)[0].mul_(3)


@claim("selection.unsafe-one-side", docs=UNSAFE, cases=SPLITS)
def changing_one_side_misleads_the_other(torch: Torch, name: str) -> None:
    """Changing only the input, or only a piece, gives the other new values and an old gradient."""
    x = torch.tensor([1.0, 2.0, 3.0, 4.0], requires_grad=True)
    whole = x * 1
    piece = getattr(torch, "unsafe_" + name)(whole, 2)[0]
    whole.mul_(5)
    expect([piece, torch.autograd.grad(piece.sum(), x)[0]], [[5.0, 10.0], [1.0, 1.0, 0.0, 0.0]])
    whole = x * 1
    getattr(torch, "unsafe_" + name)(whole, 2)[0].mul_(5)
    expect([whole, torch.autograd.grad(whole.sum(), x)[0]], [[5.0, 10.0, 3.0, 4.0], [1.0] * 4])


@claim("special.gamma-derivatives", docs=["torch.special.digamma", "torch.special.polygamma"])
def polygamma_differentiates_the_log_of_gamma(torch: Torch) -> None:
    """digamma is the slope of the logarithm of gamma, and polygamma gives its derivatives."""
    x = torch.tensor(1.0, requires_grad=True)
    euler, zeta_of_3 = 0.5772156649, 1.2020569032
    expect([torch.special.digamma(x), torch.autograd.grad(x.lgamma(), x)[0]], [-euler] * 2)
    expect(torch.autograd.grad(torch.special.digamma(x), x), [math.pi**2 / 6])
    orders = [torch.special.polygamma(order, x) for order in range(3)]
    expect(orders, [-euler, math.pi**2 / 6, -2 * zeta_of_3])


@claim("special.incomplete-gamma", docs=["torch.special.gammainc", "torch.special.gammaincc"])
def incomplete_gamma_has_one_derivative(torch: Torch) -> None:
    """The incomplete gamma functions differentiate their second argument, and refuse the first."""
    for function, sign in ((torch.special.gammainc, 1), (torch.special.gammaincc, -1)):
        shape, x = torch.tensor(1.0), torch.tensor(2.0, requires_grad=True)
        expect(torch.autograd.grad(function(shape, x), x), [sign * math.exp(-2)])
        with raises(NotImplementedError, like="derivative"):
            function(shape.requires_grad_(), x).backward()


@claim("special.sampled-gradient", docs="torch.gradient")
def central_differences_are_exact_for_squares(torch: Torch) -> None:
    """torch.gradient is exact inside for a square, along each dimension, and one-sided at edges."""
    squares = torch.tensor([1.0, 4.0, 9.0, 16.0])
    expect(torch.gradient(squares), [[3.0, 4.0, 6.0, 7.0]])
    expect(torch.gradient(squares, edge_order=2), [[2.0, 4.0, 6.0, 8.0]])
    expect(torch.gradient(squares * 1j)[0].imag, [3.0, 4.0, 6.0, 7.0])
    uneven = torch.tensor([1.0, 2.0, 5.0])
    expect(torch.gradient(uneven**2, spacing=[uneven])[0][1], 4.0)
    plane = torch.tensor([[0.0, 2.0], [12.0, 14.0]])
    expect([each[0, 0] for each in torch.gradient(plane)], [12.0, 2.0])
    expect(
        [each[0, 0] for each in torch.gradient(plane, spacing=[2.0, 4.0], dim=[1, 0])], [1.0, 3.0]
    )
