"""Gradients and tangents against central differences, computed here and not by the engine."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import reference_impl as torch

forward_ad, F = torch.autograd.forward_ad, torch.nn.functional
PICKS = torch.tensor([[2, 2], [0, 1]])
STEP = 1e-5
repeatable = settings(derandomize=True, database=None, deadline=None, max_examples=1)

# Distinct in magnitude, and off every bound used below, so that no point is near a kink or a tie.
MAGNITUDES = [0.25 + 0.125 * step for step in range(14) if step != 6]
SIX_NUMBERS = st.lists(
    st.sampled_from([sign * size for size in MAGNITUDES for sign in (1, -1)]),
    min_size=6,
    max_size=6,
    unique_by=abs,
).map(lambda numbers: np.reshape(numbers, (2, 3)))
MIXED = np.array([[0.5, -1.25, 1.75], [-0.75, 1.5, -0.375]])


def assigned(x, key, value):
    y = x.clone()
    y[key] = value
    return y


def changed_through(x, view, change):
    y = x * 2
    change(view(y))
    return y


def view_after_change(x):
    y = x * 2
    column = y[:, 1]
    y.mul_(x)
    return column


FUNCTIONS = {
    "add": lambda x: x.add(x[0], alpha=3) + 1,
    "sub": lambda x: 2 - x.sub(x[:, :1], alpha=2),
    "neg": lambda x: -x,
    "mul": lambda x: x * x[1] * 3,
    "div": lambda x: x[0] / x / 4,
    "reciprocal": lambda x: 3 / x,
    "power of a number": lambda x: x**3 + x**0 + x**-1 + x.square(),
    "number to a power": lambda x: 3**x,
    "power": lambda x: x[0].abs() ** x[1],
    "hypot": lambda x: x[0].hypot(x[1]),
    "dot": lambda x: x[0] @ x[1],
    "matrix by vector": lambda x: x @ x[0],
    "vector by matrix": lambda x: x[:, 0] @ x,
    "matrix by matrix": lambda x: x.t() @ x.sin(),
    "batch by matrix": lambda x: torch.stack([x, x * x]) @ x.T,
    "batch by vector": lambda x: torch.stack([x, x * x]) @ x[0],
    "outer": lambda x: torch.outer(x[0], x[:, 1]),
    "log": lambda x: x.abs().log(),
    "sqrt": lambda x: x.abs().sqrt(),
    **{
        name: getattr(torch, name)
        for name in ["exp", "sin", "cos", "tanh", "sigmoid", "abs", "relu", "sign", "clone"]
    },
    **{name: getattr(torch, name) for name in ["sum", "mean", "std", "max", "min", "norm"]},
    "floor and round": lambda x: (x + 0.01).floor() + (x + 0.01).round() * x,
    "leaky relu": lambda x: torch.nn.functional.leaky_relu(x, 0.25),
    "where": lambda x: torch.where(x > 0, x.exp(), x[0]),
    "masked fill": lambda x: x.masked_fill(x > 0, 2) + x.masked_fill(x < 0, x[0, 0]),
    "maximum": lambda x: torch.maximum(x[0], x[1]) + 2 * torch.fmax(x[0], -x[1]),
    "minimum": lambda x: torch.minimum(x[0], x[1]),
    "clamp": lambda x: x.clamp(-1, 1) + 2 * x.clamp_min(0) + 3 * x.clamp_max(0),
    "clamp to tensors": lambda x: x[:, 0].clamp(x[:, 1], x[:, 2]),
    "clamp to one tensor": lambda x: x[0].clamp_min(x[1]) + 2 * x[0].clamp_max(x[1]),
    "sum along": lambda x: x.sum(1) * x.sum(0, keepdim=True).sum(),
    "mean along": lambda x: x.mean(-1),
    "other norms": lambda x: x.norm(1) + x.norm(3, dim=1) + x.norm(float("inf"), 1),
    "amax and amin": lambda x: x.amax(1) + 2 * x.amin(),
    "max and min along": lambda x: x.max(1).values + 2 * x.min(1, keepdim=True)[0],
    "sort": lambda x: x.sort().values + 2 * x.sort(0, descending=True).values,
    "view": lambda x: x.view(3, 2)[1],
    "reshape by copy": lambda x: x.t().reshape(6),
    "squeeze": lambda x: x[None, :, None].squeeze().flatten(),
    "permute": lambda x: x.unsqueeze(0).permute(2, 0, 1),
    "expand": lambda x: x[:, :1].expand(2, -1, 4),
    "slice": lambda x: x[..., ::2] + x[:, 1:],
    "repeated index": lambda x: x[[0, 0, 1], [2, 2, 0]],
    "mask": lambda x: x[x > -1],
    "unbind": lambda x: x.unbind(1)[2] * x.unbind(1)[0],
    "split": lambda x: x.split([1, 2], 1)[1] * x.chunk(2, 1)[1],
    "cat": lambda x: torch.cat([x, x[:, :1].exp()], -1),
    "stack": lambda x: torch.stack([x[0], x[1].exp()], -1),
    "assign to a row": lambda x: assigned(x, 0, x[1].exp()),
    "assign one number": lambda x: assigned(x, (slice(None), 1), x.sum()),
    "assign under a mask": lambda x: assigned(x, x > 0, x[0, 0]),
    "zero a view": lambda x: changed_through(x, lambda y: y[1], lambda view: view.zero_()),
    "scale a view": lambda x: changed_through(x, lambda y: y.t()[1:], lambda v: v.mul_(x[:, 0])),
    "exp of a view": lambda x: changed_through(x, lambda y: y.view(6)[2:5], lambda v: v.exp_()),
    "view after a change": view_after_change,
    **{
        name: lambda x, name=name: getattr(x / 4, name)()
        for name in ["exp2", "expm1", "log1p", "tan", "asin", "acos", "atan", "sinh", "cosh"]
    },
    **{
        name: lambda x, name=name: getattr(x.abs() + 1.01, name)()
        for name in ["log2", "log10", "rsqrt", "asinh", "acosh", "erf", "erfc", "frac", "ceil"]
    },
    **{name: getattr(torch, name) for name in ["prod", "var", "trace", "tril", "triu", "diag"]},
    **{
        name: lambda x, name=name: getattr(x, name)(1)
        for name in ["cumsum", "cumprod", "softmax", "log_softmax", "logsumexp", "flip", "roll"]
    },
    **{name: getattr(F, name) for name in ["softplus", "gelu", "silu", "hardtanh"]},
    "atanh": lambda x: (x / 4).atanh(),
    "atan2": lambda x: x[0].atan2(x[1]),
    "logaddexp": lambda x: x[0].logaddexp(x[1]),
    "remainders": lambda x: x[0] % (x[1] + 0.013) + 2 * x[0].fmod(x[1] + 0.013),
    "formulas": lambda x: x.addcmul(x, x[0], value=2).addcdiv(x, x[1]).lerp(x, x[0]),
    "addmm": lambda x: torch.addmm(x[:, :2], x, x.T, beta=2, alpha=3),
    "narrow and unfold": lambda x: x.narrow(1, 1, 2) * x.unfold(1, 2, 1)[:, 0],
    "diagonal": lambda x: changed_through(x, lambda y: y.diagonal(1), lambda v: v.mul_(x[:, 0])),
    "as_strided": lambda x: x.clone()[1].as_strided((2, 2), (1, 1), 3),
    "repeat": lambda x: x.repeat(2, 1) * x.repeat_interleave(2, 0),
    "gather": lambda x: x.gather(1, PICKS) * x.index_select(1, PICKS[0]),
    "scatter": lambda x: x.scatter(1, PICKS, x[:, 1:].exp()) * x.scatter_add(1, PICKS, x[:, :2]),
    "index_add": lambda x: x.clone().index_add_(1, PICKS[0], x[:, :2], alpha=2),
    "assign twice to one place": lambda x: assigned(x, [0, 0], x.exp()),
    "masked_scatter": lambda x: x.masked_scatter(x > 0, x.exp()),
    "topk": lambda x: x.topk(2).values,
    "losses": lambda x: F.cross_entropy(x, PICKS[1]) * F.mse_loss(x[0], x[1]),
    "in place with itself": lambda x: changed_through(x, lambda y: y, lambda v: v.add_(v)),
}


def through_complex(function):
    """A real function of six numbers, which are read as three complex ones."""

    def real_function(x):
        result = function(torch.complex(x[0], x[1]))
        return torch.view_as_real(result) if result.is_complex() else result

    return real_function


COMPLEX = {
    **{
        name: getattr(torch, name)
        for name in ["exp", "log", "sqrt", "rsqrt", "sin", "atan", "asin", "acosh", "tanh", "abs"]
    },
    **{name: getattr(torch, name) for name in ["angle", "sgn", "conj", "prod", "var", "norm"]},
    "arithmetic": lambda z: z.add(z[0], alpha=2j) * z.conj() / z[1],
    "with reals": lambda z: z.real * z + z / z.imag,
    "powers": lambda z: z**3 + z ** z[0] + z.real**1j + (-2) ** z,
    "products": lambda z: z.outer(z) @ z + z.vdot(z.exp()),
    "polar": lambda z: torch.polar(z.real.abs(), z.imag),
    "change a part": lambda z: changed_through(z, lambda y: y.imag[1:], lambda v: v.sin_()),
    "change a complex view": lambda z: changed_through(
        torch.view_as_real(z), torch.view_as_complex, lambda v: v.mul_(z)
    ),
    "assign": lambda z: assigned(z, [0, 0], z[1:].exp()),
}
FUNCTIONS |= {f"complex {name}": through_complex(each) for name, each in COMPLEX.items()}


def loss(function, x):
    """Uneven weights and a curve, so that a misplaced element or a constant rule shows."""
    y = function(x).reshape(-1)
    return (y * (torch.arange(y.numel()) + 1.0).double() / 16).sin().sum()


def gradient(function, x, create_graph=False):
    return torch.autograd.grad(loss(function, x), x, create_graph=create_graph)[0]


def differences(scalar, point):
    steps = np.eye(point.size).reshape(-1, *point.shape) * STEP
    rises = [
        scalar(leaf(point + step)).item() - scalar(leaf(point - step)).item() for step in steps
    ]
    return np.reshape(rises, point.shape) / (2 * STEP)


def leaf(array):
    return torch.tensor(array, requires_grad=True)


def check_both_orders(function, point):
    weights = torch.tensor(np.arange(1.0, 7.0).reshape(2, 3))
    x = leaf(point)
    first = gradient(function, x, create_graph=True)
    expected = differences(lambda x: loss(function, x), point)
    np.testing.assert_allclose(first.tolist(), expected, rtol=1e-4, atol=1e-5)

    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, weights)
        tangent = forward_ad.unpack_dual(loss(function, dual)).tangent
        of_gradient = forward_ad.unpack_dual(gradient(function, dual)).tangent
    np.testing.assert_allclose(tangent.item(), (first * weights).sum().item(), atol=1e-9)

    total = (first * weights).sum() + x.sum() * 0
    expected = differences(lambda x: (gradient(function, x) * weights).sum(), point)
    second = torch.autograd.grad(total, x)[0]
    np.testing.assert_allclose(second.tolist(), expected, rtol=1e-4, atol=1e-4)
    # Forward over reverse, and reverse over forward, give the same second derivative.
    for mixed in (of_gradient, torch.autograd.grad(tangent + x.sum() * 0, x)[0]):
        np.testing.assert_allclose(
            0 if mixed is None else mixed.tolist(), second.tolist(), atol=1e-8
        )


@pytest.mark.parametrize("name", FUNCTIONS)
@repeatable
@given(point=SIX_NUMBERS)
@example(point=MIXED)
def test_two_orders_of_both_modes_match_finite_differences(name, point):
    check_both_orders(FUNCTIONS[name], point)


VIEWS = [
    lambda y: y,
    lambda y: y[0],
    lambda y: y[1, 1:],
    lambda y: y.t()[::2],
    lambda y: y.view(6)[2:5],
    lambda y: y[1, 2],
]
CHANGES = [
    lambda view, x: view.mul_(x[0, 1]),
    lambda view, x: view.add_(x.sum()),
    lambda view, x: view.sin_(),
    lambda view, x: view.copy_(x[1, 0]),
    lambda view, x: view.fill_(2),
]


@settings(repeatable, max_examples=12)
@given(
    point=SIX_NUMBERS,
    edits=st.lists(st.tuples(st.sampled_from(VIEWS), st.sampled_from(CHANGES)), max_size=4),
    watched=st.sampled_from(VIEWS),
)
def test_any_series_of_changes_through_old_views_differentiates_twice(point, edits, watched):
    def program(x):
        base = x * 1
        views, result = [view(base) for view, _ in edits], watched(base)
        for view, (_, change) in zip(views, edits, strict=True):
            change(view, x)
        return result

    check_both_orders(program, point)


def test_the_comparison_notices_a_wrong_rule():
    with pytest.raises(AssertionError):
        check_both_orders(lambda x: x * x.detach(), np.arange(1.0, 7.0).reshape(2, 3))


@pytest.mark.parametrize(
    ("function", "point", "expected"),
    [
        (torch.abs, [0.0], [0.0]),
        (torch.relu, [0.0], [0.0]),
        (lambda x: x.clamp(-1, 2), [-1.0, 0.0, 2.0], [0.0, 1.0, 0.0]),
        (lambda x: x[0].clamp(min=x[1]), [3.0, 3.0], [0.5, 0.5]),
        (lambda x: x[0].hypot(x[1]), [0.0, 0.0], [0.0, 0.0]),
        (torch.norm, [0.0, 0.0], [0.0, 0.0]),
        (torch.std, [3.0, 3.0], [0.0, 0.0]),
        (lambda x: x.topk(1).values, [3.0, 1.0, 3.0], [0.5, 0.0, 0.5]),
        (torch.max, [3.0, 1.0, 3.0], [0.5, 0.0, 0.5]),
        (lambda x: x.amax() / 0, [1.0, 3.0], [0.0, float("inf")]),
        (lambda x: x[0] ** x[1], [0.0, 0.0], [0.0, 0.0]),
    ],
)
def test_a_kink_gets_the_subgradient_of_least_norm(function, point, expected):
    x = torch.tensor(point, requires_grad=True)
    function(x).sum().backward()
    assert x.grad.tolist() == expected


def test_amax_over_a_nan_gives_nan_to_that_row_alone():
    x = torch.tensor([[1.0, np.nan], [1.0, 3.0]], requires_grad=True)
    x.amax(1).sum().backward()
    np.testing.assert_equal(x.grad.tolist(), [[np.nan, np.nan], [0.0, 1.0]])
