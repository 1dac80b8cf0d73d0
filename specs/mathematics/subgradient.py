"""Gradients at kinks, at ties, at the edge of a domain and outside it."""

from __future__ import annotations

from math import inf, nan
from typing import Any

from conformance import Torch, claim, expect, raises

NOTE = "notes/autograd"


@claim(
    "subgradient.convex",
    docs=NOTE,
    cases={
        "relu": {"f": lambda x: x.relu(), "gradient": [0.0, 0.0, 5.0]},
        "relu-in-place": {"f": lambda x: x.clone().relu_(), "gradient": [0.0, 0.0, 5.0]},
        "abs": {"f": lambda x: x.abs(), "gradient": [-2.0, 0.0, 5.0]},
    },
)
def a_convex_kink_takes_the_least_slope(torch: Torch, f: Any, gradient: list[float]) -> None:
    """At the kink of relu and of abs the gradient is 0, the subgradient of least norm."""
    x = torch.tensor([-1.5, 0.0, 4.0], requires_grad=True)
    f(x).backward(torch.tensor([2.0, 3.0, 5.0]))
    expect(x.grad, gradient)


@claim(
    "subgradient.clamp",
    docs=NOTE,
    cases={
        "at-lower-bound": {"f": lambda x: x.clamp(min=2.0)},
        "at-upper-bound": {"f": lambda x: x.clamp(max=2.0)},
        "at-lower-of-two": {"f": lambda x: x.clamp(2.0, 3.0)},
        "at-upper-of-two": {"f": lambda x: x.clamp(1.0, 2.0)},
        "clamp-min": {"f": lambda x: x.clamp_min(2.0)},
    },
)
def clamp_has_no_slope_at_its_bound(torch: Torch, f: Any) -> None:
    """At a bound given as a number, clamp has gradient 0: the least slope between 0 and 1."""
    x = torch.tensor([2.0], requires_grad=True)
    f(x).sum().backward()
    expect(x.grad, [0.0])


@claim("subgradient.clamp-tensor-bound", docs=NOTE)
def clamp_shares_a_tie_with_a_tensor_bound(torch: Torch) -> None:
    """A bound given as a tensor is an input too, so at a tie it gets half of the gradient."""
    x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    bound = torch.tensor([2.0, 2.0, 2.0], requires_grad=True)
    x.clamp(min=bound).sum().backward()
    expect(x.grad, [0.0, 0.5, 1.0])
    expect(bound.grad, [1.0, 0.5, 0.0])


@claim(
    "subgradient.norm",
    docs=NOTE,
    cases={"euclidean": {"p": 2}, "sum-of-magnitudes": {"p": 1}, "cubic": {"p": 3}},
)
def a_norm_has_no_slope_at_the_origin(torch: Torch, p: int) -> None:
    """At the origin a norm has gradient 0, although its usual formula there is 0 / 0."""
    x = torch.zeros(2, requires_grad=True)
    x.norm(p).backward()
    expect(x.grad, [0.0, 0.0])


@claim("subgradient.elementary-only", docs=NOTE)
def the_rules_apply_to_each_operation_alone(torch: Torch) -> None:
    """The rules hold for each operation, not for a composition: relu(x) - relu(-x) gets 0 at 0."""
    x = torch.tensor([0.0, 3.0], requires_grad=True)
    (x.relu() - (-x).relu()).sum().backward()
    expect(x.grad, [0.0, 1.0])
    origin = torch.zeros(2, requires_grad=True)
    (origin * origin).sum().sqrt().backward()
    expect(origin.grad, [nan, nan])


@claim("subgradient.hypot", docs=NOTE)
def hypot_has_no_slope_at_the_origin(torch: Torch) -> None:
    """hypot is the Euclidean norm of two numbers, so at the origin its gradient is 0."""
    x = torch.tensor([0.0, 3.0], requires_grad=True)
    y = torch.tensor([0.0, 4.0], requires_grad=True)
    torch.hypot(x, y).sum().backward()
    expect(x.grad, [0.0, 0.6])
    expect(y.grad, [0.0, 0.8])


@claim(
    "subgradient.max-tie",
    docs=NOTE,
    cases={"max": {"f": lambda x: x.max()}, "amax": {"f": lambda x: x.amax(0)}},
)
def tied_maxima_share_the_gradient(torch: Torch, f: Any) -> None:
    """Elements that tie for the maximum share its gradient equally, which has the least norm."""
    x = torch.tensor([4.0, 1.0, 4.0, 4.0], requires_grad=True)
    (f(x) * 6).backward()
    expect(x.grad, [2.0, 0.0, 2.0, 2.0])


@claim(
    "subgradient.min-tie",
    docs=NOTE,
    cases={"min": {"f": lambda x: x.min()}, "amin": {"f": lambda x: x.amin(0)}},
)
def tied_minima_share_the_gradient(torch: Torch, f: Any) -> None:
    """The minimum is concave, and its supergradient of least norm is an equal share for ties."""
    x = torch.tensor([1.0, 4.0, 1.0, 1.0], requires_grad=True)
    (f(x) * 6).backward()
    expect(x.grad, [2.0, 0.0, 2.0, 2.0])


@claim(
    "subgradient.indexed-tie",
    docs=NOTE,
    cases={"max": {"sign": 1.0, "name": "max"}, "min": {"sign": -1.0, "name": "min"}},
)
def a_reduction_with_indices_picks_one_winner(torch: Torch, sign: float, name: str) -> None:
    """max(dim) and min(dim) give a tie's whole gradient to the element whose index they return."""
    x = torch.tensor([4.0 * sign, 4.0 * sign, 0.0], requires_grad=True)
    value, index = getattr(x, name)(0)
    (value * 6).backward()
    expect(x.grad[index.item()], 6.0)
    expect(x.grad[1 - index.item()], 0.0)


@claim(
    "subgradient.pairwise-tie",
    docs=NOTE,
    cases={
        "maximum": {"f": lambda x, y: x.max(y), "left": [0.0, 3.0, 6.0], "right": [6.0, 3.0, 0.0]},
        "minimum": {"f": lambda x, y: x.min(y), "left": [6.0, 3.0, 0.0], "right": [0.0, 3.0, 6.0]},
    },
)
def two_tied_tensors_get_half_each(
    torch: Torch, f: Any, left: list[float], right: list[float]
) -> None:
    """Where the two tensors of an elementwise maximum or minimum are equal, each gets half."""
    x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    y = torch.tensor([2.0, 2.0, 2.0], requires_grad=True)
    (f(x, y) * 6).sum().backward()
    expect(x.grad, left)
    expect(y.grad, right)


@claim(
    "subgradient.constant-tensor",
    docs=NOTE,
    cases={"vector": {"other": [2.0, 2.0, 2.0]}, "zero-dimensional": {"other": 2.0}},
)
def a_constant_tensor_still_takes_its_half(torch: Torch, other: Any) -> None:
    """A tensor that needs no gradient, even a 0-d one, still counts as an input at a tie."""
    x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    constant = torch.tensor(other)
    torch.maximum(x, constant).sum().backward()
    expect(x.grad, [0.0, 0.5, 1.0])
    expect(constant.grad, None)


@claim("subgradient.fmax", docs=NOTE)
def fmax_shares_a_tie(torch: Torch) -> None:
    """On numbers fmax is the maximum of two tensors, so each gets half at a tie."""
    x = torch.tensor([2.0], requires_grad=True)
    y = torch.tensor([2.0], requires_grad=True)
    torch.fmax(x, y).sum().backward()
    expect([x.grad, y.grad], [[0.5], [0.5]])


@claim(
    "subgradient.leaky-relu",
    docs=NOTE,
    cases={
        "gentle": {"left_slope": 0.25, "least": 0.25},
        "negative": {"left_slope": -0.25, "least": 0.0},
        "steep": {"left_slope": 2.0, "least": 1.0},
    },
)
def leaky_relu_takes_the_least_slope(torch: Torch, left_slope: float, least: float) -> None:
    """At 0, leaky_relu has the slope of least magnitude between its left slope and 1."""
    x = torch.tensor([0.0], requires_grad=True)
    torch.nn.functional.leaky_relu(x, left_slope).sum().backward()
    expect(x.grad, [least])


@claim(
    "subgradient.by-continuity",
    docs=NOTE,
    cases={
        "sqrt": {"f": lambda x: x.sqrt(), "limit": inf},
        "power-half": {"f": lambda x: x**0.5, "limit": inf},
        "power-three-halves": {"f": lambda x: x**1.5, "limit": 0.0},
    },
)
def the_edge_of_a_domain_takes_the_limit(torch: Torch, f: Any, limit: float) -> None:
    """At the edge of its domain a function has the limit of its slope, even an infinite one."""
    x = torch.tensor([0.0], requires_grad=True)
    f(x).sum().backward()
    expect(x.grad, [limit])


@claim(
    "subgradient.power-at-zero",
    docs=NOTE,
    cases={
        "zeroth": {"exponent": 0.0, "slope": 0.0},
        "first": {"exponent": 1.0, "slope": 1.0},
        "second": {"exponent": 2.0, "slope": 0.0},
    },
)
def a_whole_power_is_differentiable_at_zero(torch: Torch, exponent: float, slope: float) -> None:
    """x ** n has its true derivative at 0, also for n = 0, where n * x ** (n - 1) is NaN."""
    x = torch.tensor([0.0], requires_grad=True)
    expect(torch.autograd.grad((x**exponent).sum(), x), [[slope]])
    expect(torch.autograd.grad((x ** torch.tensor([exponent])).sum(), x), [[slope]])


@claim("subgradient.zero-base", docs=NOTE)
def a_zero_base_gives_its_exponent_no_slope(torch: Torch) -> None:
    """0 ** y is constant for y > 0, so y's gradient is 0, although 0 * log(0) is NaN."""
    y = torch.tensor([2.0], requires_grad=True)
    (torch.zeros(1) ** y).sum().backward()
    expect(y.grad, [0.0])


@claim(
    "subgradient.outside-domain",
    docs=NOTE,
    cases={
        "sqrt": {"f": lambda x: x.sqrt(), "at": -4.0, "is_nan": True},
        "log": {"f": lambda x: x.log(), "at": -4.0, "is_nan": False},
        "exp-of-nan": {"f": lambda x: x.exp(), "at": nan, "is_nan": True},
        "sin-of-nan": {"f": lambda x: x.sin(), "at": nan, "is_nan": True},
    },
)
def outside_the_domain_is_mostly_nan(torch: Torch, f: Any, at: float, is_nan: bool) -> None:
    """Outside a function's domain its gradient is usually NaN, but log's is an ordinary number."""
    x = torch.tensor(at, requires_grad=True)
    y = f(x)
    y.backward()
    expect(y, nan)
    expect(x.grad.item() != x.grad.item(), is_nan)


@claim("subgradient.nan-input", docs=NOTE)
def a_nan_input_need_not_reach_the_gradient(torch: Torch) -> None:
    """A NaN input reaches the gradient only through a formula that reads it."""
    x = torch.tensor([nan, 2.0], requires_grad=True)
    y = x * 3
    y.sum().backward()
    expect(y, [nan, 6.0])
    expect(x.grad, [3.0, 3.0])


@claim(
    "subgradient.incoming-nan",
    docs=NOTE,
    cases={
        "relu": {"f": lambda x: x.relu()},
        "max": {"f": lambda x: x.max()},
        "max-along": {"f": lambda x: x.max(0)[0]},
        "maximum": {"f": lambda x: x.max(x.detach() * 0)},
        "clamp": {"f": lambda x: x.clamp(min=0.0)},
        "where": {"f": lambda x: x.where(x > 0, x.detach())},
        "where-other": {"f": lambda x: x.detach().where(x < 0, x)},
        "masked-fill": {"f": lambda x: x.masked_fill(x < 0, 0.0)},
        "index": {"f": lambda x: x[1]},
    },
)
def an_incoming_nan_reaches_only_the_active_input(torch: Torch, f: Any) -> None:
    """A NaN that arrives in backward goes to the element that was selected, and to no other."""
    x = torch.tensor([-1.0, 2.0], requires_grad=True)
    (f(x) * nan).sum().backward()
    expect(x.grad, [0.0, nan])


@claim("subgradient.incoming-nan-amax", docs=NOTE)
def an_incoming_nan_reaches_only_the_maximum(torch: Torch) -> None:
    """A NaN that arrives at amax in backward goes to the largest element, and to no other."""
    x = torch.tensor([-1.0, 2.0], requires_grad=True)
    (x.amax(0) * nan).backward()
    expect(x.grad, [0.0, nan])


@claim(
    "subgradient.random",
    docs=NOTE,
    cases={
        "bernoulli": {"sample": lambda torch, x: torch.bernoulli(x)},
        "normal": {"sample": lambda torch, x: torch.normal(x, 1.0)},
    },
)
def sampling_has_a_zero_gradient(torch: Torch, sample: Any) -> None:
    """Backward through the common samplers raises nothing: their parameters get zeros."""
    x = torch.tensor([0.25, 0.5], requires_grad=True)
    sample(torch, x).sum().backward()
    expect(x.grad, [0.0, 0.0])


@claim("subgradient.random-without-derivative", docs=NOTE)
def a_sampler_with_no_derivative_fails_in_backward(torch: Torch) -> None:
    """binomial accepts a probability that requires grad, and raises only in backward."""
    certain = torch.tensor([1.0], requires_grad=True)
    successes = torch.binomial(torch.tensor([3.0]), certain)
    expect(successes, [3.0])
    with raises((RuntimeError, NotImplementedError), like="derivative"):
        successes.sum().backward()


@claim("subgradient.infinity-norm-tie", docs=NOTE)
def the_largest_magnitudes_share_the_gradient(torch: Torch) -> None:
    """Elements that tie for the largest magnitude share the infinity norm's gradient equally."""
    x = torch.tensor([4.0, 1.0, -4.0], requires_grad=True)
    (x.norm(inf) * 6).backward()
    expect(x.grad, [3.0, 0.0, -3.0])


@claim("subgradient.first-index-wins", docs=NOTE)
def a_tie_along_a_dimension_goes_to_the_first(torch: Torch) -> None:
    """max(dim) and min(dim) choose the first of tied elements, which then gets the gradient."""
    x = torch.tensor([1.0, 4.0, 1.0, 4.0], requires_grad=True)
    (x.max(0)[0] * 3 + x.min(0)[0] * 5).backward()
    expect(x.grad, [5.0, 3.0, 0.0, 0.0])


@claim("subgradient.standard-deviation", docs=NOTE)
def equal_elements_give_no_slope(torch: Torch) -> None:
    """std() is convex and least where all elements are equal, so its gradient there is 0."""
    x = torch.tensor([3.0, 3.0], requires_grad=True)
    x.std().backward()
    expect(x.grad, [0.0, 0.0])


@claim("subgradient.number-or-tensor", docs="notes/autograd")
def a_number_is_fixed_and_a_tensor_is_a_variable(torch: Torch) -> None:
    """At a floor given as a number the gradient is 0; a floor given as a tensor takes half."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    by_number = torch.nn.functional.hardtanh(x, 2.0, 9.0)
    by_tensor = x.max(torch.tensor(2.0))
    expect([by_number, by_tensor], [[2.0, 3.0], [2.0, 3.0]])
    expect(torch.autograd.grad(by_number.sum(), x), [[0.0, 1.0]])
    expect(torch.autograd.grad(by_tensor.sum(), x), [[0.5, 1.0]])
