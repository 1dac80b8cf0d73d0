"""First derivatives that PyTorch gets wrong: one closed form for each cause that the laws found."""

from __future__ import annotations

from math import cos, inf, log
from typing import Any

from conformance import Torch, claim, expect

NOTE = "notes/autograd"


@claim("formula.det-singular", docs=NOTE)
def the_gradient_of_det_is_the_cofactors(torch: Torch) -> None:
    """A determinant is a polynomial, so at a singular matrix too its gradient is the cofactors."""
    a = torch.tensor([[1.0, 2.0], [2.0, 4.0]], requires_grad=True)
    torch.linalg.det(a).backward()
    expect(a.grad, [[4.0, -2.0], [-2.0, 1.0]])


@claim("formula.as-strided-scatter", docs=NOTE)
def what_is_overwritten_gets_no_gradient(torch: Torch) -> None:
    """as_strided_scatter gives a gradient to the elements that it keeps, and to no others."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    torch.as_strided_scatter(x, torch.tensor([9.0]), (1,), (1,)).backward(torch.tensor([3.0, 5.0]))
    expect(x.grad, [0.0, 5.0])


@claim("formula.scatter-reduce-without-self", docs=NOTE)
def an_excluded_value_shares_no_tie(torch: Torch) -> None:
    """With include_self=False, the maximum of one source is that source, and has the slope 1."""
    source = torch.tensor([5.0], requires_grad=True)
    old, index = torch.tensor([5.0]), torch.tensor([0])
    torch.scatter_reduce(old, 0, index, source, "amax", include_self=False).sum().backward()
    expect(source.grad, [1.0])


@claim("formula.ldexp-integer", docs=NOTE)
def ldexp_scales_by_a_power_of_two(torch: Torch) -> None:
    """The slope of ldexp(x, n) is 2 ** n, for a negative integer n too."""
    x = torch.tensor([3.0], requires_grad=True)
    torch.ldexp(x, torch.tensor([-3])).sum().backward()
    expect(x.grad, [0.125])


@claim("formula.frexp-range", docs=NOTE)
def the_mantissa_has_a_slope_at_any_size(torch: Torch) -> None:
    """The mantissa is x over a power of two, so its slope times x is the mantissa."""
    x = torch.tensor([0.75 * 2.0**200], dtype=torch.float64, requires_grad=True)
    torch.frexp(x)[0].sum().backward()
    expect(x.grad * x.detach(), [0.75])


@claim("formula.overflow", docs=NOTE)
def a_representable_slope_survives_a_large_input(torch: Torch) -> None:
    """Far to the right, gelu has the slope 1, also where the square of x overflows."""
    x = torch.tensor([1e20], requires_grad=True)
    torch.nn.functional.gelu(x, approximate="tanh").sum().backward()
    expect(x.grad, [1.0])


@claim("formula.log-ndtr-tail", docs=NOTE)
def log_ndtr_falls_like_a_parabola(torch: Torch) -> None:
    """Far to the left, log_ndtr(x) is about -x * x / 2, so its slope is -x."""
    x = torch.tensor([-1e9], dtype=torch.float64, requires_grad=True)
    torch.special.log_ndtr(x).sum().backward()
    expect(x.grad, [1e9])


@claim("formula.logcumsumexp-backward", docs=NOTE)
def logcumsumexp_of_one_number_is_that_number(torch: Torch) -> None:
    """logcumsumexp of a single number is that number, and passes its gradient on at any size."""
    x = torch.tensor([1e20], requires_grad=True)
    torch.logcumsumexp(x, 0).backward(torch.tensor([3.0]))
    expect(x.grad, [3.0])


@claim(
    "formula.shrink-by-nothing",
    docs=NOTE,
    cases={"hard": {"name": "hardshrink"}, "soft": {"name": "softshrink"}},
)
def shrinking_by_zero_is_the_identity(torch: Torch, name: str) -> None:
    """With lambd=0 a shrink is the identity, whose slope is 1 at 0 too."""
    x = torch.tensor([0.0, 2.0], requires_grad=True)
    getattr(torch.nn.functional, name)(x, 0.0).sum().backward()
    expect(x.grad, [1.0, 1.0])


@claim("formula.clamp-equal-bounds", docs=NOTE)
def clamp_between_equal_bounds(torch: Torch) -> None:
    """Between equal bounds clamp is constant, and below them it is the smaller of the bounds."""
    x = torch.tensor([2.0], requires_grad=True)
    torch.clamp(x, 2.0, 2.0).sum().backward()
    expect(x.grad, [0.0])
    low, high = (torch.tensor([2.0], requires_grad=True) for _ in range(2))
    torch.clamp(torch.tensor([0.0]), low, high).sum().backward()
    expect([low.grad, high.grad], [[0.5], [0.5]])


@claim("formula.clamp-broadcast", docs=NOTE)
def the_bounds_of_clamp_broadcast(torch: Torch) -> None:
    """An upper bound gets a gradient from each element that it cuts, however they broadcast."""
    high = torch.tensor(1.0, requires_grad=True)
    x, low = torch.tensor([[5.0], [0.0]]), torch.tensor([-1.0, -2.0])
    torch.clamp(x, low, high).sum().backward()
    expect(high.grad, 2.0)


@claim("formula.distance-tie", docs=NOTE)
def the_largest_difference_shares_a_tie(torch: Torch) -> None:
    """Under p=inf, cdist is a maximum, so the coordinates that tie share one gradient."""
    a = torch.tensor([[1.0, 1.0]], requires_grad=True)
    torch.cdist(a, torch.zeros(1, 2), inf).sum().backward()
    expect(a.grad, [[0.5, 0.5]])


@claim("formula.dist-zero", docs=NOTE)
def a_count_has_no_slope(torch: Torch) -> None:
    """With p=0, dist counts the elements that differ, and adds nothing to a gradient."""
    x, y = (torch.tensor([n], requires_grad=True) for n in (1.0, 2.0))
    (torch.dist(x, y, 0) + (x + y).sum()).backward()
    expect([x.grad, y.grad], [[1.0], [1.0]])


@claim("formula.cond", docs=NOTE)
def a_condition_number_has_a_gradient(torch: Torch) -> None:
    """In the 1-norm, the condition number of diag(a, b) with a > b > 0 is a / b."""
    diagonal = torch.tensor([4.0, 2.0], requires_grad=True)
    torch.linalg.cond(torch.diag(diagonal), 1).backward()
    expect(diagonal.grad, [0.5, -1.0])


@claim("formula.reduce-to-complex", docs=NOTE)
def a_sum_may_widen_its_dtype(torch: Torch) -> None:
    """Real numbers that are summed as complex ones get the real part of the gradient."""
    x = torch.ones(2, requires_grad=True)
    torch.sum(x, dtype=torch.complex64).real.backward()
    expect(x.grad, [1.0, 1.0])


@claim("formula.index-fill-negative", docs=NOTE)
def index_fill_counts_from_the_end(torch: Torch) -> None:
    """The value of index_fill gets the gradient of its place, also under a negative index."""
    value = torch.tensor(7.0, requires_grad=True)
    filled = torch.index_fill(torch.zeros(2), 0, torch.tensor([-1]), value)
    filled.backward(torch.tensor([3.0, 5.0]))
    expect(value.grad, 5.0)


@claim("formula.group-norm-bias", docs=NOTE)
def a_bias_needs_no_weight(torch: Torch) -> None:
    """The bias of group_norm gets the sum of its channel's gradients, with no weight too."""
    x, bias = torch.tensor([[[1.0, 3.0]]], requires_grad=True), torch.zeros(1, requires_grad=True)
    torch.nn.functional.group_norm(x, 1, None, bias).sum().backward()
    expect(bias.grad, [2.0])


@claim("formula.native-dropout", docs=NOTE)
def dropout_is_its_own_gradient_at_ones(torch: Torch) -> None:
    """native_dropout is linear, so at ones its gradient is its output, with train=None too."""
    x = torch.ones(64, requires_grad=True)
    y = torch.native_dropout(x, 0.5, None)[0]
    y.sum().backward()
    expect(x.grad.max() / y.max(), 1.0)


@claim("formula.interpolate-scale", docs=NOTE)
def interpolate_sends_a_gradient_where_it_read(torch: Torch) -> None:
    """interpolate is linear, so the gradient of its sum, times the input, is that sum."""
    x = torch.tensor([[[1.0, 10.0, 100.0, 1000.0]]], requires_grad=True)
    total = torch.nn.functional.interpolate(x, scale_factor=1.2).sum()
    total.backward()
    expect((x.grad * x).sum() - total, 0.0)


@claim("formula.cross-entropy-at-zero", docs=NOTE)
def cross_entropy_has_a_slope_at_its_target(torch: Torch) -> None:
    """For the target 0, binary_cross_entropy is -log(1 - x), whose slope at 0 is 1."""
    x = torch.tensor([0.0], requires_grad=True)
    torch.nn.functional.binary_cross_entropy(x, torch.tensor([0.0])).backward()
    expect(x.grad, [1.0])


@claim("formula.cosine-below-eps", docs=NOTE)
def cosine_similarity_is_linear_below_eps(torch: Torch) -> None:
    """Where eps stands in for the length of x, cosine_similarity is linear in x."""
    x = torch.tensor([[0.25]], requires_grad=True)
    torch.nn.functional.cosine_similarity(x, torch.tensor([[1.0]]), eps=0.5).sum().backward()
    expect(x.grad, [[2.0]])


@claim("formula.ctc-loss", docs=NOTE)
def ctc_loss_depends_on_the_labels_that_it_reads(torch: Torch) -> None:
    """For one step and one label, ctc_loss is minus the log-probability of that label."""
    x = torch.tensor([[[log(0.25), log(0.75)]]], requires_grad=True)
    torch.nn.functional.ctc_loss(x, torch.tensor([[1]]), [1], [1]).backward()
    expect(x.grad, [[[0.0, -1.0]]])


@claim("formula.singular-reflector", docs=NOTE)
def a_product_of_reflectors_is_a_polynomial(torch: Torch) -> None:
    """One reflector with v = (1, 1) has the column (1 - tau, -tau), at tau = 0.5 too."""
    tau = torch.tensor([0.5], requires_grad=True)
    torch.linalg.householder_product(torch.ones(2, 1), tau).sum().backward()
    expect(tau.grad, [-2.0])


@claim("formula.polar-at-zero", docs=NOTE)
def polar_is_linear_in_the_length(torch: Torch) -> None:
    """The real part of polar(r, angle) has the slope cos(angle) in r, at r = 0 too."""
    length = torch.tensor([0.0], requires_grad=True)
    torch.polar(length, torch.tensor([1.0])).real.sum().backward()
    expect(length.grad, [cos(1.0)])


@claim("formula.poisson-zero-count", docs=NOTE)
def stirling_is_left_out_for_small_counts(torch: Torch) -> None:
    """Up to a target of 1, full=True adds nothing to poisson_nll_loss or to its gradient."""
    target = torch.tensor([0.0], requires_grad=True)
    torch.nn.functional.poisson_nll_loss(torch.tensor([2.0]), target, full=True).backward()
    expect(target.grad, [-2.0])


@claim("formula.xlogy-at-zero", docs=NOTE)
def xlogy_of_zero_is_constant(torch: Torch) -> None:
    """xlogy(0, y) is 0 for every y, so its slope is 0 at y = 0 too."""
    y = torch.tensor([0.0, 2.0], requires_grad=True)
    torch.xlogy(torch.zeros(2), y).sum().backward()
    expect(y.grad, [0.0, 0.0])


@claim("formula.igamma-at-zero", docs=NOTE)
def igamma_of_one_is_an_exponential(torch: Torch) -> None:
    """igamma(1, x) is 1 - exp(-x), whose slope at 0 is 1."""
    x = torch.tensor([0.0], requires_grad=True)
    torch.igamma(torch.ones(1), x).sum().backward()
    expect(x.grad, [1.0])


@claim("formula.tie-behind-an-index", docs=NOTE)
def a_pooled_maximum_shares_a_tie(torch: Torch) -> None:
    """max_pool1d is a maximum, whose subgradient of least norm shares a tie evenly."""
    x = torch.tensor([[[2.0, 2.0]]], requires_grad=True)
    torch.nn.functional.max_pool1d(x, 2).sum().backward()
    expect(x.grad, [[[0.5, 0.5]]])


@claim("formula.selu-at-zero", docs=NOTE)
def selu_takes_its_smaller_slope(torch: Torch) -> None:
    """At 0 selu has the slopes 1.7581 and 1.0507, and the one of least norm is the second."""
    x = torch.tensor([0.0], requires_grad=True)
    torch.nn.functional.selu(x).sum().backward()
    expect(x.grad, [1.050701])


@claim("formula.logit-at-eps", docs=NOTE)
def logit_is_flat_on_one_side_of_eps(torch: Torch) -> None:
    """At its bound eps, logit is flat on one side, so the slope of least norm is 0."""
    x = torch.tensor([0.25], requires_grad=True)
    torch.logit(x, eps=0.25).sum().backward()
    expect(x.grad, [0.0])


@claim("formula.grid-on-a-pixel", docs=NOTE)
def a_sample_on_a_peak_has_no_slope(torch: Torch) -> None:
    """On a pixel brighter than its neighbours, the least slope of grid_sample is 0."""
    image = torch.tensor([[[[0.0, 4.0, 2.0]]]])
    grid = torch.zeros(1, 1, 1, 2, requires_grad=True)
    torch.nn.functional.grid_sample(image, grid, align_corners=True).sum().backward()
    expect(grid.grad[0, 0, 0], [0.0, 0.0])


@claim("formula.repeated-singular-value", docs=NOTE)
def equal_singular_values_share_the_gradient(torch: Torch) -> None:
    """The largest singular value of a diagonal matrix is a maximum, and shares a tie evenly."""
    diagonal = torch.ones(2, requires_grad=True)
    torch.linalg.svdvals(torch.diag(diagonal))[0].backward()
    expect(sorted(diagonal.grad.tolist()), [0.5, 0.5])


@claim("formula.kron-saves-unguarded", docs=NOTE)
def kron_notices_a_changed_factor(torch: Torch) -> None:
    """After a factor of kron is changed in place, backward raises or uses the old factor."""
    a, b = torch.tensor([2.0], requires_grad=True), torch.tensor([3.0])
    product = torch.kron(a, b).sum()
    b.add_(4.0)
    try:
        product.backward()
        is_safe = a.grad.tolist() == [3.0]
    except RuntimeError:
        is_safe = True
    expect(is_safe, True)


def checkpointed(torch: Torch, function: Any, x: Any) -> Any:
    return torch.utils.checkpoint.checkpoint(function, x, use_reentrant=False)


@claim("formula.checkpoint-rrelu", docs="torch.utils.checkpoint.checkpoint")
def a_checkpointed_rrelu_keeps_its_slopes(torch: Torch) -> None:
    """At -1, the gradient of rrelu in training is minus its output, under checkpoint too."""
    x = torch.full((64,), -1.0, requires_grad=True)
    y = checkpointed(torch, lambda t: torch.nn.functional.rrelu(t, training=True), x)
    y.sum().backward()
    expect(x.grad.tolist() == (-y).tolist(), True)  # The wrong values are uninitialised memory.


@claim("formula.checkpoint-max-norm", docs="torch.utils.checkpoint.checkpoint")
def an_embedding_with_max_norm_can_be_checkpointed(torch: Torch) -> None:
    """An embedding with max_norm has the same gradient under checkpoint."""
    table, index = torch.ones(2, 1, requires_grad=True), torch.tensor([1])
    rows = checkpointed(
        torch, lambda t: torch.nn.functional.embedding(index, t, max_norm=9.0), table
    )
    rows.sum().backward()
    expect(table.grad, [[0.0], [1.0]])


@claim("formula.vmap-index-select", docs=NOTE)
def a_scalar_index_has_a_batched_gradient(torch: Torch) -> None:
    """index_select with a scalar index gives each sample's chosen row the gradient 1."""
    gradient = torch.func.grad(lambda x: torch.index_select(x, 0, torch.tensor(1)).sum())
    expect(torch.func.vmap(gradient)(torch.zeros(2, 3, 1)), [[[0.0], [1.0], [0.0]]] * 2)


@claim("formula.log-ndtr-float32", docs=NOTE)
def log_ndtr_keeps_its_slope_in_float32(torch: Torch) -> None:
    """The slope of log_ndtr at -1000 is 1000 to a hundredth of that, in float32 too."""
    x = torch.tensor(-1000.0, requires_grad=True)
    torch.special.log_ndtr(x).backward()
    expect(abs(x.grad.item() - 1000) < 10, True)
