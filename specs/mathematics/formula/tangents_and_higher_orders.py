"""Tangents and higher derivatives that PyTorch gets wrong: one closed form for each cause."""

from __future__ import annotations

from math import inf, nan, pi
from typing import Any

from conformance import Torch, claim, expect

NOTE = "notes/autograd"


def derivative(torch: Torch, f: Any, at: float, order: int) -> Any:
    """Of a function of one number, by that many backward passes."""
    x = torch.tensor(at, dtype=torch.float64, requires_grad=True)
    y = f(x)
    for _ in range(order):
        # The added term keeps a constant derivative in the graph.
        (y,) = torch.autograd.grad(y + 0 * x.exp(), x, create_graph=True)
    return y


def tangent(torch: Torch, f: Any, x: Any, direction: Any) -> Any:
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(f(forward_ad.make_dual(x, direction)))[1]


def slope_of_tangent(torch: Torch, f: Any, at: float) -> Any:
    """The second derivative of a function of one number, by backward over forward mode."""
    x = torch.tensor(at, requires_grad=True)
    return torch.autograd.grad(tangent(torch, f, x, torch.tensor(1.0)) + 0 * x, x)[0]


@claim("formula.scatter-product-tangent", docs=NOTE)
def a_scattered_product_has_a_tangent(torch: Torch) -> None:
    """The tangent of a product from scatter_reduce is the other factor times the tangent."""
    old, index = torch.tensor([3.0]), torch.tensor([0])

    def product(source: Any) -> Any:
        return torch.scatter_reduce(old, 0, index, source, "prod")

    expect(tangent(torch, product, torch.tensor([2.0]), torch.tensor([1.0])), [3.0])


@claim("formula.logcumsumexp-tangent", docs=NOTE)
def the_first_logcumsumexp_is_the_first_input(torch: Torch) -> None:
    """The first output of logcumsumexp has the tangent of the first input, whatever follows."""
    x = torch.tensor([0.0, 200.0])
    expect(tangent(torch, lambda t: torch.logcumsumexp(t, 0), x, torch.ones(2)), [1.0, 1.0])


@claim("formula.cholesky-inverse-tangent", docs=NOTE)
def cholesky_inverse_has_a_tangent(torch: Torch) -> None:
    """For the factor [[1, 0], [t, 1]], cholesky_inverse is [[1 + t * t, -t], [-t, 1]]."""
    factor, along = torch.tensor([[1.0, 0.0], [2.0, 1.0]]), torch.tensor([[0.0, 0.0], [1.0, 0.0]])
    expect(tangent(torch, torch.cholesky_inverse, factor, along), [[4.0, -1.0], [-1.0, 0.0]])


@claim("formula.triangular-solve-tangent", docs=NOTE)
def the_unread_triangle_moves_nothing(torch: Torch) -> None:
    """triangular_solve reads one triangle, so a tangent in the other does not move its result."""
    b, along = torch.ones(2, 1), torch.tensor([[0.0, 0.0], [1.0, 0.0]])
    found = tangent(torch, lambda a: torch.triangular_solve(b, a)[0], torch.eye(2), along)
    expect(found, [[0.0], [0.0]])


@claim("formula.prelu-tangent", docs=NOTE)
def prelu_has_one_slope_at_zero(torch: Torch) -> None:
    """At 0, forward mode gives prelu its slope of least norm, as backward does."""
    weight = torch.tensor([0.25])
    found = tangent(torch, lambda x: torch.prelu(x, weight), torch.zeros(1), torch.ones(1))
    expect(found, [0.25])


@claim("formula.lp-pool-tangent", docs=NOTE)
def a_pooled_norm_has_no_tangent_at_the_origin(torch: Torch) -> None:
    """lp_pool is a norm, so at the origin forward mode gives it the tangent 0."""
    x, along = torch.zeros(1, 1, 2), torch.ones(1, 1, 2)
    expect(tangent(torch, lambda t: torch.nn.functional.lp_pool1d(t, 2, 2), x, along), [[[0.0]]])


@claim("formula.unselected-nan-tangent", docs=NOTE)
def a_median_ignores_the_tangents_beside_it(torch: Torch) -> None:
    """A NaN tangent of an element that is not the median stays out of the median's."""
    x, along = torch.tensor([1.0, 2.0, 3.0]), torch.tensor([nan, 5.0, 1.0])
    expect(tangent(torch, torch.median, x, along), 5.0)


@claim("formula.second-of-a-factorised-matrix", docs=NOTE)
def logdet_curves_like_log(torch: Torch) -> None:
    """For a 1 by 1 matrix logdet is log, so the slope of its tangent at 2 is -1/4."""
    expect(slope_of_tangent(torch, lambda x: torch.logdet(x.reshape(1, 1)), 2.0), -0.25)


@claim("formula.second-of-reflectors", docs=NOTE)
def a_reflector_is_linear_in_tau(torch: Torch) -> None:
    """One reflector is linear in tau, so the slope of its tangent is 0."""

    def column(tau: Any) -> Any:
        return torch.linalg.householder_product(torch.ones(2, 1), tau.reshape(1)).sum()

    expect(slope_of_tangent(torch, column, 1.0), 0.0)


@claim("formula.second-of-softmax", docs=NOTE)
def the_tangent_of_logsumexp_has_a_gradient(torch: Torch) -> None:
    """The second derivative of log(exp(x) + exp(-x)) at 0 is 1, by backward over forward mode."""
    expect(slope_of_tangent(torch, lambda x: torch.stack([x, -x]).logsumexp(0), 0.0), 1.0)


@claim("formula.second-of-a-sum-of-magnitudes", docs=NOTE)
def the_tangent_of_a_1_norm_has_a_gradient(torch: Torch) -> None:
    """The 1-norm of x * x is x * x, so the slope of its tangent is 2."""
    expect(slope_of_tangent(torch, lambda x: torch.linalg.vector_norm(x * x, 1), 3.0), 2.0)


@claim("formula.second-of-eigenvectors", docs=NOTE)
def the_tangent_of_an_eigenvector_has_a_gradient(torch: Torch) -> None:
    """For [[0, x], [x, 1]], the top eigenvector's first entry squared is x * x near 0."""

    def entry(x: Any) -> Any:
        matrix = torch.diag(torch.tensor([0.0, 1.0])) + x * (1 - torch.eye(2))
        return torch.linalg.eigh(matrix)[1][0, 1] ** 2

    expect(slope_of_tangent(torch, entry, 0.0), 2.0)


@claim("formula.second-of-a-product-at-zero", docs=NOTE)
def a_cumulative_product_curves_at_zero(torch: Torch) -> None:
    """The last cumprod of (x, x) is x * x, so the slope of its tangent is 2 at 0 too."""
    expect(slope_of_tangent(torch, lambda x: torch.stack([x, x]).cumprod(0)[1], 0.0), 2.0)


@claim("formula.product-underflow", docs=NOTE)
def a_factor_keeps_its_slope_when_the_product_underflows(torch: Torch) -> None:
    """The gradient of a product is the other factor, also where the product underflows."""
    x = torch.tensor([1e-30, 1e-30], requires_grad=True)
    torch.prod(x).backward()
    expect(x.grad * 1e30, [1.0, 1.0])


@claim("formula.power-of-zero", docs=NOTE)
def a_first_power_is_straight(torch: Torch) -> None:
    """x ** 1 is a straight line, with a tensor for an exponent and at 0 too."""
    one = torch.tensor(1.0, dtype=torch.float64)
    expect(derivative(torch, lambda x: torch.pow(x, one), 0.0, 3), 0.0)


@claim("formula.sinc-at-zero", docs=NOTE)
def sinc_is_smooth_at_zero(torch: Torch) -> None:
    """sinc(x) begins with 1 - (pi * x) ** 2 / 6, so its second derivative at 0 is -pi ** 2 / 3."""
    expect(derivative(torch, torch.sinc, 0.0, 2), -(pi**2) / 3)


@claim("formula.i1-at-zero", docs=NOTE)
def i1_is_smooth_at_zero(torch: Torch) -> None:
    """i1(x) begins with x / 2 + x ** 3 / 16, so its third derivative at 0 is 3/8."""
    expect(derivative(torch, torch.special.i1, 0.0, 3), 0.375)


@claim("formula.saved-statistics", docs=NOTE)
def layer_norm_has_a_third_derivative(torch: Torch) -> None:
    """With eps=1, layer_norm turns (x, -x) into x / sqrt(x * x + 1), whose third derivative at 1
    is 9 / 2 ** 3.5."""

    def first(x: Any) -> Any:
        return torch.nn.functional.layer_norm(torch.stack([x, -x]), (2,), eps=1.0)[0]

    expect(derivative(torch, first, 1.0, 3), 9 / 2**3.5)


@claim("formula.layer-norm-bias", docs=NOTE)
def layer_norm_differentiates_twice_without_a_weight(torch: Torch) -> None:
    """layer_norm of a single number is its bias, so with the bias x * x it curves by 2."""

    def biased(x: Any) -> Any:
        return torch.nn.functional.layer_norm(x.reshape(1), (1,), None, (x * x).reshape(1))[0]

    expect(derivative(torch, biased, 1.0, 2), 2.0)


@claim("formula.second-through-svd", docs=NOTE)
def det_curves_at_the_zero_matrix(torch: Torch) -> None:
    """The determinant of x times the 2 by 2 identity is x * x, with the second derivative 2."""
    identity = torch.eye(2, dtype=torch.float64)
    expect(derivative(torch, lambda x: torch.linalg.det(x * identity), 0.0, 2), 2.0)


@claim("formula.second-of-an-unused-norm", docs=NOTE)
def normalize_is_linear_below_eps(torch: Torch) -> None:
    """Below eps, normalize divides by a constant, so its second derivative at 0 is 0."""

    def scaled(x: Any) -> Any:
        return torch.nn.functional.normalize(x.reshape(1, 1), eps=0.5)[0, 0]

    expect(derivative(torch, scaled, 0.0, 2), 0.0)


@claim("formula.second-of-a-clamped-logit", docs=NOTE)
def logit_is_constant_below_eps(torch: Torch) -> None:
    """Below eps, logit is constant, so its second derivative at 0 is 0."""
    expect(derivative(torch, lambda x: torch.logit(x, eps=0.25), 0.0, 2), 0.0)


@claim("formula.second-beside-minus-infinity", docs=NOTE)
def logaddexp_with_minus_infinity_is_the_identity(torch: Torch) -> None:
    """With one operand masked to -inf, logaddexp is the other, whose second derivative is 0."""

    def masked(x: Any) -> Any:
        return torch.logaddexp(x.masked_fill(torch.tensor(True), -inf), x)

    expect(derivative(torch, masked, 1.0, 2), 0.0)


@claim("formula.third-of-a-distance", docs=NOTE)
def a_distance_has_a_third_derivative(torch: Torch) -> None:
    """The distance between x and -x is 2 * x for a positive x, so its third derivative is 0."""

    def distance(x: Any) -> Any:
        return torch.nn.functional.pdist(torch.stack([x, -x]).reshape(2, 1))[0]

    expect(derivative(torch, distance, 1.0, 3), 0.0)


@claim("formula.second-of-a-custom-tangent", docs=NOTE)
def a_custom_tangent_has_a_tangent(torch: Torch) -> None:
    """Forward mode over forward mode gives a custom square the second derivative 2."""

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return x * x

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            ctx.save_for_forward(*inputs)

        @staticmethod
        def jvp(ctx: Any, along: Any) -> Any:
            return 2 * ctx.saved_tensors[0] * along

    jvp, one = torch.func.jvp, torch.tensor(1.0)
    expect(jvp(lambda x: jvp(Square.apply, (x,), (one,))[1], (torch.tensor(5.0),), (one,))[1], 2.0)


@claim(
    "formula.second-by-a-lone-bias",
    docs=NOTE,
    cases={
        "layer_norm": {"norm": lambda nn, x, bias: nn.layer_norm(x, (1,), None, bias)},
        "batch_norm": {"norm": lambda nn, x, bias: nn.batch_norm(x, None, None, None, bias, True)},
    },
)
def a_bias_without_a_weight_keeps_its_curvature(torch: Torch, norm: Any) -> None:
    """A normalisation with no weight adds its bias, so each squared output curves by 2 in it."""
    bias = torch.tensor([1.0], requires_grad=True)
    y = norm(torch.nn.functional, torch.tensor([[1.0], [3.0]]), bias)
    (slope,) = torch.autograd.grad((y * y).sum() + (bias * bias).sum(), bias, create_graph=True)
    expect(torch.autograd.grad(slope.sum(), bias)[0], [6.0])


@claim(
    "formula.second-of-a-wide-sum",
    docs=NOTE,
    cases={"logaddexp": {"name": "logaddexp"}, "logaddexp2": {"name": "logaddexp2"}},
)
def logaddexp_is_straight_across_a_wide_gap(torch: Torch, name: str) -> None:
    """In float32, logaddexp of two numbers that are 150 apart has the second derivative 0."""
    x = torch.tensor(-150.0, requires_grad=True)
    (slope,) = torch.autograd.grad(getattr(torch, name)(x, torch.tensor(0.0)), x, create_graph=True)
    expect(torch.autograd.grad(slope, x)[0], 0.0)


@claim("formula.second-of-mish", docs=NOTE)
def mish_is_straight_far_to_the_right(torch: Torch) -> None:
    """In float32, mish at 100 is the identity, whose second derivative is 0."""
    x = torch.tensor(100.0, requires_grad=True)
    (slope,) = torch.autograd.grad(torch.nn.functional.mish(x), x, create_graph=True)
    expect(torch.autograd.grad(slope, x)[0], 0.0)
