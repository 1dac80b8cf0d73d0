"""A second route to each fault that the laws record in words, or find beside an infinity.

Each gives what PyTorch computes, and the derivative worked out by hand.
"""

import math

import pytest

pytestmark = pytest.mark.slow

INF = math.inf


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


def gradient(torch, function, values, dtype="float64"):
    x = torch.tensor(values, dtype=getattr(torch, dtype), requires_grad=True)
    y = function(x).sum()
    assert y.isfinite()
    return torch.autograd.grad(y, x)[0].reshape(-1).tolist()


def is_wrong(observed, right):
    return observed != pytest.approx(right, rel=0.2)


@pytest.mark.parametrize(
    ("call", "value", "right"),
    [
        ("x.asinh()", 512.0, 1 / 512),
        ("x.acosh()", 512.0, 1 / 512),
        ("x.atan2(x.detach())", 2.0**-13, 2.0**12),
        ("x.atan2(x.detach())", 512.0, 1 / 1024),
        ("2.0**-14 / x", 2.0**-12, -(2.0**10)),
        ("x.norm(3)", 2.0**-13, 1.0),
        ("x.norm(3)", 512.0, 1.0),
        ("x.norm(-2)", 512.0, 1.0),
    ],
)
def test_a_power_inside_a_formula_leaves_the_range_of_float16(torch, call, value, right):
    def function(x):
        return eval(call, {"x": x})

    assert gradient(torch, function, [value]) == pytest.approx([right], rel=1e-3)
    assert is_wrong(gradient(torch, function, [value], "float16"), [right])


def test_the_determinant_of_a_negative_view_gets_the_transposed_gradient(torch):
    def function(a):
        view = torch.complex(a, -a).conj().imag
        assert torch.equal(view, a)
        return view.det()

    cofactors = [4.0, -3.0, -2.0, 1.0]
    assert gradient(torch, torch.det, [[1.0, 2.0], [3.0, 4.0]]) == pytest.approx(cofactors)
    assert is_wrong(gradient(torch, function, [[1.0, 2.0], [3.0, 4.0]]), cofactors)


@pytest.mark.parametrize(
    "call",
    [
        "torch.addr(y, x, x)",
        "torch.nn.functional.huber_loss(x, y)",
        "torch.nn.functional.layer_norm(y.bfloat16(), (2,), None, x)",
    ],
)
def test_backward_refuses_two_dtypes_that_forward_takes(torch, call):
    x, y = torch.tensor([1.0, 3.0], requires_grad=True), torch.tensor([2.0, 0.0]).double()
    if "layer_norm" in call:
        y.requires_grad_()
    output = eval(call, {"torch": torch, "x": x, "y": y}).sum()
    with pytest.raises(RuntimeError, match="Float"):
        output.backward()


def test_renorm_by_the_largest_element_has_no_gradient_in_complex64(torch):
    def function(x):
        return x.renorm(INF, 0, 1.0).real  # That is a / |a + bi|.

    right = [(1 - 2j) / 5**1.5]
    assert gradient(torch, function, [[2 + 1j]], "complex128") == pytest.approx(right, rel=1e-5)
    assert is_wrong(gradient(torch, function, [[2 + 1j]], "complex64"), right)


@pytest.mark.parametrize(("target", "right"), [(0.0, 1.0), (1.0, -1.0)])
def test_the_cross_entropy_of_a_perfect_prediction_has_no_tangent(torch, target, right):
    """The slope of -log(1 - x) at 0, and of -log(x) at 1."""
    x, forward_ad = torch.tensor([target]), torch.autograd.forward_ad
    with forward_ad.dual_level():
        loss = torch.nn.functional.binary_cross_entropy(forward_ad.make_dual(x, x * 0 + 1), x)
        assert is_wrong(forward_ad.unpack_dual(loss).tangent.item(), right)


def test_a_row_of_nan_poisons_the_gradient_of_another_rows_mean(torch):
    data = torch.tensor([[3.0, 5.0], [math.nan] * 2])
    assert gradient(torch, lambda b: (data + b).nansum(1)[0] / 2, [0.0, 0.0]) == [0.5, 0.5]
    assert is_wrong(gradient(torch, lambda b: (data + b).nanmean(1)[0], [0.0, 0.0]), [0.5, 0.5])


def test_a_masked_query_poisons_the_gradient_of_another(torch):
    def function(v):
        """One key, so the first query's output is its value."""
        q, weight = torch.ones(2, 1, 1).double(), torch.ones(3, 1).double()
        arguments = (q, v, v, 1, 1, weight, None, None, None, False, 0.0, weight[:1], None)
        mask = torch.tensor([[False], [True]])
        return torch.nn.functional.multi_head_attention_forward(*arguments, attn_mask=mask)[0][0]

    assert function(torch.tensor([[[7.0]]]).double()).item() == 7.0
    assert is_wrong(gradient(torch, function, [[[7.0]]]), [1.0])


@pytest.mark.parametrize("name", ["logcumsumexp", "logaddexp"])
def test_minus_infinity_spoils_the_second_derivative_of_the_finite_elements(torch, name):
    def function(x, masked):
        if name == "logaddexp":
            return torch.logaddexp(torch.logaddexp(x[0], x[0].masked_fill(x[0] == 0, masked)), x[1])
        return torch.cat([x.new_tensor([masked]), x]).logcumsumexp(0)[-1]

    def hessian(masked):
        twice = torch.autograd.functional.hessian if name == "logaddexp" else None
        x, own = torch.zeros(2).double(), lambda x: function(x, masked)
        return (twice(own, x) if twice else torch.func.hessian(own)(x)).reshape(-1).tolist()

    right = [0.25, -0.25, -0.25, 0.25]  # p(1 - p), where both have the share p = 1/2.
    assert hessian(-40.0) == pytest.approx(right)
    assert is_wrong(hessian(-INF), right)


def tensor(torch, values):
    return torch.tensor(values, dtype=torch.float64)


@pytest.mark.parametrize(
    ("call", "values", "right"),
    [
        # Only the larger singular value is kept, so the first entry is 1 / a, and the sum has the
        # slopes -1 / a^2 along a and 1 / (a (a - d)) along the corners, where a = 2 and d = 1.
        ("torch.linalg.pinv(x, atol=1.5)", [[2.0, 0.0], [0.0, 1.0]], [-0.25, 0.5, 0.5, 0.0]),
        ("torch.narrow_copy(x, 0, -1, 1)", [3.0, 5.0], [0.0, 1.0]),
        ("x.new_zeros(1).index_copy(0, zeros(2), x)", [3.0, 5.0], [0.0, 1.0]),
        ("x.new_zeros(1).scatter(0, zeros(2), x)", [3.0, 5.0], [0.0, 1.0]),
        ("x.new_zeros(1).index_put((zeros(2),), x)", [3.0, 5.0], [0.0, 1.0]),
        ("x.new_zeros(1).put(zeros(2), x)", [3.0, 5.0], [0.0, 1.0]),
        ("x.new_ones(1).scatter_reduce(0, zeros(1), x, 'prod')", [3.0, 5.0], [1.0, 0.0]),
    ],
)
def test_an_argument_makes_the_gradient_wrong(torch, call, values, right):
    def function(x):
        return eval(call, {"torch": torch, "x": x, "zeros": lambda n: torch.zeros(n).long()})

    x = tensor(torch, values)
    steps = 1e-6 * torch.eye(x.numel()).double().reshape(-1, *x.shape)
    slopes = [((function(x + d) - function(x - d)).sum() / 2e-6).item() for d in steps]
    assert slopes == pytest.approx(right, abs=1e-6)
    assert is_wrong(gradient(torch, function, values), right)


def test_cholesky_solve_takes_a_shared_square_right_side_for_vectors_in_forward_mode(torch):
    """With the factor t L, the solution is that for L divided by t^2."""
    factors = tensor(torch, [[1.0, 0.0], [0.0, 2.0]]).repeat(2, 1, 1)
    b = tensor(torch, [[1.0, 2.0], [3.0, 4.0]])

    def tangent(b):
        found = torch.func.jvp(lambda f: torch.cholesky_solve(b, f), (factors,), (factors,))[1]
        return found.reshape(-1).tolist()

    right = [-2.0, -4.0, -1.5, -2.0] * 2
    assert tangent(b.repeat(2, 1, 1)) == pytest.approx(right)
    assert is_wrong(tangent(b), right)


def test_the_masked_logaddexp_is_linear_where_one_side_is_masked_but_has_no_curvature(torch):
    def function(y):
        return torch.masked.logaddexp(0 * y + 1, y, input_mask=torch.tensor([False])).sum()

    y = tensor(torch, [2.0])
    assert (function(y).item(), function(y + 1).item()) == (2.0, 3.0)
    assert torch.autograd.functional.hessian(function, y).isnan().all()


@pytest.mark.parametrize(
    ("call", "derivative"),
    [
        ("torch.addmv(x.sum(), x[:, :0], x[0, :0])", "backward"),
        ("x.new_zeros(2, 2).scatter_add(0, zeros(1, 2), x)", "backward"),
        ("F.nll_loss(x.repeat(1, 2, 1, 1).mT, zeros(1, 2, 2))", "backward"),
        ("torch.conv_tbc(x.repeat(2, 1, 1), x[None], x[0]).mT.contiguous()", "backward"),
        ("F.embedding(zeros(0), x)", "twice"),
        ("x[:, :0].logcumsumexp(1)", "forward"),
    ],
)
def test_a_derivative_refuses_a_call_that_has_a_value(torch, call, derivative):
    def function(x):
        names = {"F": torch.nn.functional, "zeros": lambda *shape: torch.zeros(shape).long()}
        return eval(call, {"torch": torch, "x": x, **names}).square().sum()

    x = tensor(torch, [[1.0, 2.0], [3.0, 4.0]]).requires_grad_()
    works = {
        "backward": lambda: function(x).backward(),
        "twice": lambda: torch.autograd.functional.hessian(function, x),
        "forward": lambda: torch.func.jvp(function, (x,), (x,)),
    }
    assert function(x).isfinite()
    with pytest.raises((RuntimeError, IndexError)):
        works[derivative]()


def test_the_tangent_of_fmax_beside_a_nan_is_that_of_the_number_before_2_14(torch):
    x, y = tensor(torch, [2.0]), tensor(torch, [math.nan])
    assert torch.fmax(x + 1, y + 10) - torch.fmax(x, y) == 1
    tangent = torch.func.jvp(torch.fmax, (x, y), (x.new_ones(1), x.new_full([1], 10)))[1]
    assert tangent.item() == (1 if torch.__version__ < "2.14" else 10)


def test_the_fused_weight_norm_has_a_wrong_second_derivative(torch):
    """The first weight is a / |(a, b)|, whose second derivative by a is -3 a b^2 / |(a, b)|^5."""
    v, g = tensor(torch, [[3.0, 4.0]]), tensor(torch, [[1.0]])

    def curvature(function):
        return torch.autograd.functional.hessian(lambda v: function(v)[0, 0], v)[0, 0, 0, 0].item()

    assert curvature(lambda v: v / v.norm()) == pytest.approx(-144 / 3125)
    assert curvature(lambda v: torch._weight_norm(v, g, 0)) != pytest.approx(-144 / 3125, rel=0.02)
