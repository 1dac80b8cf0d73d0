"""Reductions, scans, norms and order statistics."""

from __future__ import annotations

from math import inf, nan

from .rows import (
    HUGE,
    LARGE,
    NOT_FINITE,
    ONES,
    TINY,
    VAST,
    ZEROS,
    at,
    extreme,
    fixed,
    kink,
    only,
    positive,
    row,
    undefined,
)

MATRIX = at(x=(2, 3))
VECTOR = at(x=(5,))
OVER = {"": "f(x)", "dim": "f(x, 1)"}
KEEP = {"keepdim": "f(x, 0, keepdim=True)"}
DIMS = {"dims": "f(x, (0, -1))", **KEEP}
SINGLE = {"single": at(x=[[0.7]])}
SHAPES = {**SINGLE, "empty": at(x=(2, 0)), "rank-3": at(x=(2, 2, 2))}
WITH_ZEROS = {
    **ZEROS,
    "one-zero": at(x=[[2.0, 0.0, -3.0], [1.5, 0.5, -1.0]]),
    "first-zero": at(x=[[0.0, 2.0, -3.0]]),
    "two-zeros": at(x=[[2.0, 0.0, -3.0, 0.0]]),
}
TIES = {
    "top-tie": kink(x=[[2.0, -1.0, 2.0]]),
    "bottom-tie": kink(x=[[-1.0, -1.0, 2.0]]),
    "all-equal": kink(x=[[1.0, 1.0, 1.0]]),
}
ORDER = {**TIES, **SINGLE, **LARGE, **TINY, **NOT_FINITE}
SKIPPED_NAN = {"beside-nan": undefined(x=[[1.0, nan, 3.0], [nan, nan, nan]])}
SPREAD = {**LARGE, **TINY, **NOT_FINITE, "offset": at(x=[[100.5, 101.0, 99.25]])}
CONSTANT = [[1.0, 1.0, 1.0]]
ORIGIN = {"origin": kink(x=[[0.0, 0.0]])}
ONE_ZERO = [[0.0, 1.5, -2.0]]
ORDERS = {
    "p-1": "1",
    "p-3": "3",
    "p-1.5": "1.5",
    "p-inf": "float('inf')",
    "p-minus-inf": "float('-inf')",
}
ODD_ORDERS = {"p-0": "0", "p-0.5": "0.5", "p-minus-1": "-1", "p-minus-2": "-2"}
NORM_KINKS = {**ORIGIN, "one-zero": kink(x=ONE_ZERO), "tie": kink(x=[[2.0, -2.0]])}
WIDENED = {"widened": "f(x, dim=1, dtype=torch.float64)"}
MASK = at(x=(2, 3), y=(2, 3), mask=[[True, False, True], [True, True, True]])


def norms(call: str, orders: dict[str, str]) -> dict[str, str]:
    return {name: call.format(order) for name, order in orders.items()}


ROWS = [
    *row(
        "sum mean",
        OVER,
        MATRIX,
        {**ZEROS, **SHAPES, **NOT_FINITE},
        also=DIMS,
        traits="linear complex",
    ),
    *only(
        "sum mean prod amax amin max min median logsumexp cumsum cumprod logcumsumexp cummax sort",
        "f(x, 0)",
        {"scalar": at(x=0.7)},
    ),
    *row("nansum nanmean", OVER, MATRIX, {**ZEROS, **SKIPPED_NAN}, also=DIMS, traits="linear"),
    *row(
        "prod",
        OVER,
        MATRIX,
        {**WITH_ZEROS, **ONES, **SHAPES, **LARGE, **TINY, **NOT_FINITE},
        also=KEEP,
        traits="complex",
    ),
    *only("prod", "f(x)", {"underflow": at(x=[1e-170, 1e-170, 2.0])}),
    *row(
        "cumsum",
        "f(x, 1)",
        MATRIX,
        {**ZEROS, **SHAPES, **NOT_FINITE},
        also={"dim-0": "f(x, 0)"},
        traits="linear complex in-place",
    ),
    *row(
        "cumprod",
        "f(x, 1)",
        MATRIX,
        {**WITH_ZEROS, **ONES, **SHAPES, **LARGE, **TINY, **NOT_FINITE},
        also={"dim-0": "f(x, 0)"},
        traits="complex in-place",
    ),
    *row(
        "logsumexp logcumsumexp",
        "f(x, 1)",
        MATRIX,
        {
            **ZEROS,
            **SINGLE,
            **LARGE,
            **VAST,
            **HUGE,
            **NOT_FINITE,
            "masked": extreme(x=[[-1e30, 0.5, 1.5]]),
            "minus-infinity": undefined(x=[[-inf, 0.5], [-inf, -inf]]),
        },
        also={"dim-0": "f(x, 0)"},
        traits="complex",
    ),
    *only(
        "logsumexp logcumsumexp",
        "f(x, 0)",
        {"after-minus-infinity": undefined(x=[-inf, 1.0, 2.0])},
    ),
    *only(
        "nansum nanmean",
        "f(data + x, 1)[0]",
        {"bias-beside-a-nan-row": at(x=(2,), data=fixed([[1.0, 2.0], [nan, nan]]))},
    ),
    *row("logsumexp special.logsumexp", {"dims": "f(x, (0, 1), keepdim=True)"}, MATRIX),
    *row("amax amin", {"": "f(x)", "dim": "f(x, 1)"}, MATRIX, ORDER, also=DIMS, traits="selects"),
    *row("aminmax", {"": "f(x)", "dim": "f(x, dim=1)"}, MATRIX, ORDER, traits="selects"),
    *row("max min median nanmedian", "f(x)", MATRIX, ORDER, traits="selects"),
    *row(
        "max min median nanmedian",
        {"dim": "f(x, 1)"},
        MATRIX,
        {**SINGLE, **NOT_FINITE},
        also=KEEP,
        traits="selects",
    ),
    # The docstrings of amax and amin say that these two give a tie to a single index.
    *only("max min", {"dim": "f(x, 1)"}, TIES, "one-winner"),
    *only("median nanmedian", {"dim": "f(x, 1)"}, TIES),
    *row("mode", "f(x, 1)", MATRIX, TIES, also=KEEP, traits="selects"),
    *row(
        "kthvalue",
        "f(x, 2, 1)",
        MATRIX,
        {**TIES, **NOT_FINITE},
        also={"keepdim": "f(x, 1, 0, True)"},
        traits="selects",
    ),
    *row(
        "topk",
        "f(x, 2)",
        MATRIX,
        {**TIES, **NOT_FINITE},
        also={"smallest": "f(x, 1, 0, largest=False)", "k-0": "f(x, 0)"},
        traits="selects",
    ),
    *row(
        "sort",
        "f(x)",
        MATRIX,
        ORDER,
        also={"descending": "f(x, 0, descending=True)", "stable": "f(x, stable=True)"},
    ),
    *row("msort", "f(x)", MATRIX, {"tie": kink(x=[1.0, 1.0])}),
    *row("cummax cummin", "f(x, 1)", MATRIX, ORDER, also={"dim-0": "f(x, 0)"}, traits="selects"),
    *row(
        "quantile nanquantile",
        "f(x, 0.3)",
        VECTOR,
        {"tie": kink(x=[1.0, 1.0, 3.0]), **NOT_FINITE},
        also={
            **{
                way: f"f(x, 0.3, interpolation='{way}')"
                for way in ("lower", "higher", "midpoint", "nearest")
            },
            "q-0": "f(x, 0.0)",
            "q-1": "f(x, 1.0)",
        },
    ),
    *row("quantile nanquantile", {"tensor": "f(x, q, 1, True)"}, at(x=(2, 3), q=[0.2, 0.9])),
    *row(
        "var var_mean",
        OVER,
        MATRIX,
        {**SPREAD, **ZEROS, "constant": at(x=CONSTANT), "single": undefined(x=[[0.7]])},
        also={
            "biased": "f(x, 1, unbiased=False)",
            "correction": "f(x, (0, 1), correction=2, keepdim=True)",
        },
        traits="complex",
    ),
    *row(
        "std std_mean",
        OVER,
        MATRIX,
        {**SPREAD, "constant": kink(x=CONSTANT), "single": undefined(x=[[0.7]])},
        also={
            "biased": "f(x, 1, unbiased=False)",
            "correction": "f(x, (0, 1), correction=2, keepdim=True)",
        },
        traits="complex",
    ),
    *only("var std", "f(x, 1, unbiased=False)", {"biased-single": at(x=[[0.7]])}),
    *row(
        "cov",
        "f(x)",
        MATRIX,
        {**ZEROS, "vector": at(x=(3,))},
        also={"correction": "f(x, correction=0)"},
        traits="complex",
    ),
    *row(
        "cov",
        {"weights": "f(x, fweights=counts, aweights=w)"},
        at(x=(2, 3), counts=[1, 3, 2], w=positive(3)),
    ),
    *row("corrcoef", "f(x)", at(x=(2, 4)), LARGE),
    *row(
        "norm linalg.norm linalg.vector_norm",
        "f(x)",
        MATRIX,
        {
            **ORIGIN,
            **ONES,
            **LARGE,
            **TINY,
            **NOT_FINITE,
            "one-zero": at(x=ONE_ZERO),
            "empty": at(x=(2, 0)),
        },
        also={"dim": "f(x, 2, 1)", "keepdim": "f(x, 2, 0, True)"},
        traits="complex",
    ),
    *row(
        "norm linalg.vector_norm",
        norms("f(x, {}, 1)", ORDERS),
        MATRIX,
        {**NORM_KINKS, **TINY},
        also=norms("f(x, {}, 1)", ODD_ORDERS),
        traits="complex",
    ),
    *only(
        "norm linalg.vector_norm",
        norms("f(x, {}, 1)", {"p-2.5": "2.5", "p-4": "4"}),
        {"one-zero": at(x=ONE_ZERO)},
    ),
    *only(
        "linalg.vector_norm",
        norms("f(x, {}, 1)", {"p-1": "1", "p-inf": "float('inf')"}),
        {"nan": undefined(x=[[nan, 1.5]]), "infinite": undefined(x=[[inf, -inf, 1.5]])},
    ),
    *row("norm", {"fro": "f(x, 'fro')", "nuc": "f(x, 'nuc')"}, MATRIX),
    *row(
        "dist",
        "f(x, y)",
        at(x=(3,), y=(3,)),
        {"equal": kink(x=[1.0, 2.0], y=[1.0, 2.0]), "broadcast": at(x=(2, 1))},
        also=norms("f(x, y, {})", {**ORDERS, **ODD_ORDERS}),
        traits="complex",
    ),
    *row(
        "renorm",
        "f(x, 2, 0, 1.5)",
        at(x=[[0.3, -0.4], [2.0, 1.5]]),
        {**ZEROS, **LARGE},
        also={
            **norms("f(x, {}, 0, 1.5)", {"p-1": "1", "p-3": "3", "p-inf": "float('inf')"}),
            "dim-1": "f(x, 2, 1, 1.0)",
            "maxnorm-0": "f(x, 2, 0, 0.0)",
        },
        traits="complex in-place",
    ),
    *row(
        "trace",
        "f(x)",
        MATRIX,
        {**ZEROS, "tall": at(x=(4, 2)), "square": at(x=(2, 2))},
        traits="linear complex selects",
    ),
    *row(
        "diff",
        "f(x)",
        MATRIX,
        also={"twice": "f(x, 2)", "dim-0": "f(x, dim=0)"},
        traits="linear complex",
    ),
    *row(
        "diff", {"ends": "f(x, prepend=y, append=z)"}, at(x=(3,), y=(1,), z=(2,)), traits="linear"
    ),
    *row(
        "gradient",
        "f(x)",
        MATRIX,
        also={"edge-order": "f(x, spacing=0.5, dim=1, edge_order=2)"},
        traits="linear complex",
    ),
    *row("gradient", {"coordinates": "f(x, spacing=(t,))"}, at(x=(4,), t=[0.1, 0.7, 1.1, 2.4])),
    *row(
        "trapezoid trapz cumulative_trapezoid",
        "f(x, t)",
        at(x=(2, 3), t=(3,)),
        ZEROS,
        also={"dx": "f(x, dx=0.5, dim=0)"},
        traits="complex",
    ),
    *row("Tensor.sum_to_size", "f(1, 3)", MATRIX, traits="linear complex"),
    *row(
        "masked.sum masked.mean masked.prod masked.amax masked.amin masked.median",
        "f(x, 1, mask=mask)",
        MASK,
    ),
    *row(
        "masked.cumsum masked.cumprod masked.logsumexp masked.softmax masked.softmin",
        "f(x, 1, mask=mask)",
        MASK,
    ),
    *row("masked.var masked.std", "f(x, 1, mask=mask)", MASK),
    *row("masked.log_softmax", "f(x, 1, mask=mask)[mask]", MASK),
    *row("masked.norm masked.normalize", "f(x, 2.0, 1, mask=mask)", MASK),
    *row("masked.logaddexp", "f(x, y, input_mask=mask)", MASK),
    *row(
        "segment_reduce",
        {way: f"f(x, '{way}', lengths=lengths)" for way in ("sum", "mean", "max", "min", "prod")},
        at(x=(5,), lengths=[2, 3]),
        {"one-zero": at(x=[1.5, -2.0, 0.0, 0.5, -3.0]), "tie": kink(x=[1.0, 1.0], lengths=[2])},
    ),
    *row(
        "segment_reduce",
        {"initial": "f(x, 'prod', lengths=lengths, initial=2.0)"},
        at(x=(3,), lengths=fixed([2, 0, 1])),
    ),
    *row("sum mean prod cumsum cumprod", {"dtype": "f(x, 1, dtype=torch.complex128)"}, MATRIX),
    # This is a cast under the laws of narrower dtypes.
    *row("sum mean cumsum", WIDENED, MATRIX, traits="linear"),
    *row("prod cumprod softmax log_softmax norm linalg.vector_norm", WIDENED, MATRIX),
    *only("norm linalg.vector_norm", "f(x, 0.5)", {"p-0.5-one-zero": undefined(x=ONE_ZERO)}),
]
