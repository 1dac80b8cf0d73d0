"""Products, inverses and factorisations.

A factor that is fixed only up to a sign or a phase is checked through something that does not
depend on it. An operator that reads half of a symmetric matrix is given a symmetric one.
"""

from __future__ import annotations

from .rows import (
    LARGE,
    NOT_FINITE,
    ONES,
    TINY,
    ZEROS,
    at,
    extreme,
    fixed,
    kink,
    only,
    row,
    undefined,
)

GENERAL = [[1.3, -0.6, 0.4], [2.1, 0.9, -1.1], [-0.3, 1.7, 0.8]]
DEFINITE = [[2.3, -0.6, 0.4], [0.2, 1.4, -0.5], [0.1, 0.3, 3.1]]
SQUARE = at(a=GENERAL, b=(3, 2))
POSITIVE = at(a=DEFINITE, b=(3, 2))
TALL = at(a=(3, 2), b=(3, 2))
EYE = [[1.0, 0.0], [0.0, 1.0]]
IDENTITY = {"identity": at(a=EYE, b=(2, 1))}
BATCH = {"batch": at(a=[[[1.3, -0.6], [0.5, 0.9]], [[0.2, 1.1], [-1.4, 0.7]]], b=(2, 2, 1))}
SMALL = {"one-by-one": at(a=[[1.7]], b=(1, 2)), "empty": at(a=(0, 0), b=(0, 2))}
INVERTIBLE = {**IDENTITY, **BATCH, **SMALL, **LARGE, **TINY}
RANK_ONE = [[1.0, 2.0], [2.0, 4.0]]
SINGULAR = {
    # A singular value of these comes out as 0 or as 1e-16, depending on the processor.
    "singular": extreme(a=RANK_ONE),
    "complex-singular": extreme(a=[[1j, 2j], [2 + 0j, 4 + 0j]]),
    "zero-row": extreme(a=[[1.0, 2.0], [0.0, 0.0]]),
    "singular-in-a-batch": extreme(a=[RANK_ONE, [[1.3, -0.6], [0.5, 0.9]]]),
    "rank-2-of-3": at(a=[[1.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 0.0]]),
    "rank-1-of-3": at(a=[[1.0, 0.0, 0.0], [0.0, 0.0, 0.0], [0.0, 0.0, 0.0]]),
    "zeros": at(a=[[0.0, 0.0], [0.0, 0.0]]),
    "zero-scalar": at(a=[[0.0]]),
}
RECTANGLES = {"wide": at(a=(2, 3), b=(2, 1)), "square": at(a=GENERAL), **BATCH}
REPEATED = {"repeated": kink(a=EYE)}
DEFICIENT = {"rank-deficient": kink(a=[[2.0, 0.0], [0.0, 0.0]])}
HERMITIAN = "(a + a.transpose(-2, -1).conj()) / 2"
PRODUCT = {**ZEROS, **NOT_FINITE}
SCALED = {
    "scaled": "f(c, a, b, beta=0.5, alpha=-2.0)",
    "beta-0": "f(c, a, b, beta=0)",
    "alpha-0": "f(c, a, b, alpha=0)",
}
PIVOTS = at(a=GENERAL, pivots=[2, 3, 3], b=(3, 2))
REFLECTORS = at(a=(3, 2), tau=(2,), b=(3, 3))
MATRIX_NORMS = {
    "1": "1",
    "minus-1": "-1",
    "2": "2",
    "minus-2": "-2",
    "inf": "float('inf')",
    "minus-inf": "float('-inf')",
    "nuc": "'nuc'",
}
ORDERS = {f"order-{name}": f"f(a, {order})" for name, order in MATRIX_NORMS.items()}
SIDES = {"lower": "upper=False", "upper": "upper=True"}
BOTH = "complex in-place"

ROWS = [
    *row(
        "mm",
        "f(a, b)",
        at(a=(2, 3), b=(3, 2)),
        {**PRODUCT, **ONES, "empty": at(a=(2, 0), b=(0, 2))},
        also={"transposed": "f(b.t(), a.t())"},
        traits="complex",
    ),
    *row("bmm", "f(a, b)", at(a=(2, 1, 2), b=(2, 2, 2)), PRODUCT, traits="complex"),
    *row("mv", "f(a, b)", at(a=(2, 3), b=(3,)), PRODUCT, traits="complex"),
    *row(
        "dot vdot inner linalg.vecdot",
        "f(a, b)",
        at(a=(3,), b=(3,)),
        {**PRODUCT, "empty": at(a=(0,), b=(0,))},
        also={"same-tensor": "f(a, a)"},
        traits="complex",
    ),
    *row("outer ger", "f(a, b)", at(a=(3,), b=(2,)), ZEROS, traits="complex"),
    *row(
        "kron",
        "f(a, b)",
        at(a=(2, 2), b=(1, 2)),
        {**ZEROS, "other-ranks": at(b=(2,))},
        traits="complex",
    ),
    *row(
        "matmul",
        "f(a, b)",
        at(a=(2, 3), b=(3, 2)),
        {
            **PRODUCT,
            "vectors": at(a=(3,), b=(3,)),
            "vector-first": at(a=(3,)),
            "vector-second": at(b=(3,)),
            "batch-first": at(a=(2, 1, 3)),
            "batch-second": at(b=(2, 3, 1)),
            "broadcast": at(a=(2, 1, 1, 2), b=(2, 2, 1)),
        },
        traits="complex",
    ),
    *row("linalg.matmul", "f(a, b)", SQUARE),
    *row("matrix_power", "f(a, 3)", SQUARE),
    *row(
        "linalg.solve_ex",
        "f(a, b)",
        SQUARE,
        also={"right": "f(a, b.t(), left=False)"},
        traits="complex",
    ),
    *row("Tensor.__matmul__ Tensor.__rmatmul__", "f(y)", at(x=(2, 3), y=(3, 2)), traits="complex"),
    *row(
        "addmm",
        "f(c, a, b)",
        at(c=(2, 2), a=(2, 3), b=(3, 2)),
        {**PRODUCT, "broadcast": at(c=(2,))},
        also=SCALED,
        traits=BOTH,
    ),
    *row(
        "addmv",
        "f(c, a, b)",
        at(c=(2,), a=(2, 3), b=(3,)),
        {**ZEROS, "broadcast": at(c=(1,))},
        also=SCALED,
        traits=BOTH,
    ),
    *row(
        "addr",
        "f(c, a, b)",
        at(c=(2, 3), a=(2,), b=(3,)),
        {**ZEROS, "broadcast": at(c=(3,))},
        also=SCALED,
        traits=BOTH,
    ),
    *row(
        "addbmm",
        "f(c, a, b)",
        at(c=(1, 2), a=(2, 1, 2), b=(2, 2, 2)),
        ZEROS,
        also=SCALED,
        traits=BOTH,
    ),
    *row(
        "baddbmm",
        "f(c, a, b)",
        at(c=(2, 1, 2), a=(2, 1, 2), b=(2, 2, 2)),
        {**ZEROS, "broadcast": at(c=(2,))},
        also=SCALED,
        traits=BOTH,
    ),
    *row(
        "linalg.multi_dot", "f([a, b, c])", at(a=(2,), b=(2, 3), c=(3, 2)), ZEROS, traits="complex"
    ),
    *row(
        "einsum",
        "f('ij,jk->ik', a, b)",
        at(a=(2, 2), b=(2, 3)),
        ZEROS,
        also={
            "trace": "f('ii', a)",
            "diagonal": "f('ii,ij->ij', a, b)",
            "three": "f('ij,jk,il->', a, b, b)",
        },
        traits="complex",
    ),
    *row(
        "tensordot",
        "f(a, b, 1)",
        at(a=(2, 2), b=(2, 2)),
        ZEROS,
        also={"all": "f(a, b, ([0, 1], [1, 0]))", "none": "f(a, b, 0)"},
        traits="complex",
    ),
    *row(
        "cross linalg.cross",
        "f(a, b, dim=-1)",
        at(a=(2, 3), b=(2, 3)),
        {**ZEROS, "broadcast": at(b=(1, 3))},
        traits="complex",
    ),
    *row("sparse.mm", "f(a.to_sparse(), b)", at(a=(2, 3), b=(3, 2))),
    *row(
        "linalg.vander",
        "f(x)",
        at(x=(3,)),
        {**ZEROS, "one-zero": at(x=[0.0, 2.0, -1.0])},
        also={"columns": "f(x, N=4)"},
        traits="complex",
    ),
    *row(
        "linalg.det",
        "f(a)",
        SQUARE,
        {**INVERTIBLE, **SINGULAR, "underflow": extreme(a=[[1e-170, 0.0], [0.0, 1e-170]])},
        traits="complex",
    ),
    *row("det", "f(a)", SQUARE, {"singular": SINGULAR["singular"]}),
    *row("slogdet inverse pinverse matrix_exp", "f(a)", SQUARE),
    *row(
        "logdet linalg.slogdet",
        "f(a)",
        SQUARE,
        {**INVERTIBLE, "singular": undefined(a=RANK_ONE)},
        traits="complex",
    ),
    *only("linalg.slogdet", "f(a)", {"negative": at(a=[[0.5, 2.0], [1.0, -0.3]])}),
    *row("linalg.inv linalg.inv_ex", "f(a)", SQUARE, INVERTIBLE, traits="complex"),
    *row(
        "linalg.solve",
        "f(a, b)",
        SQUARE,
        {
            **INVERTIBLE,
            "vector": at(b=(3,)),
            "broadcast": at(b=(2, 3, 1)),
            "zero-right-side": at(b=[0.0, 0.0, 0.0]),
        },
        also={"right": "f(a, b.t(), left=False)"},
        traits="complex",
    ),
    *row(
        "linalg.solve_triangular",
        {name: f"f(a, b, {side})" for name, side in SIDES.items()},
        SQUARE,
        {**IDENTITY, **BATCH},
        also={
            "unit": "f(a, b, upper=True, unitriangular=True)",
            "right": "f(a, b.t(), upper=False, left=False)",
        },
        traits="complex",
    ),
    *row(
        "triangular_solve",
        "f(b, a)[0]",
        SQUARE,
        BATCH,
        also={
            "lower": "f(b, a, upper=False)[0]",
            "transposed": "f(b, a, transpose=True)[0]",
            "unit": "f(b, a, unitriangular=True)[0]",
        },
        traits="complex",
    ),
    *row("linalg.tensorinv", "f(a, 1)", at(a=[[[1.3, -0.6]], [[0.5, 0.9]]]), traits="complex"),
    *row(
        "linalg.tensorsolve",
        "f(a, b)",
        at(a=[[[1.3, -0.6]], [[0.5, 0.9]]], b=(2,)),
        traits="complex",
    ),
    *row("linalg.pinv", "f(a)", TALL, {**RECTANGLES, **IDENTITY, **LARGE}, traits="complex"),
    *row(
        "linalg.pinv",
        {"hermitian": f"f({HERMITIAN}, hermitian=True)"},
        POSITIVE,
        IDENTITY,
        traits="complex",
    ),
    *row("linalg.pinv", {"low-rank": "f(a @ b, rtol=1e-8)"}, at(a=(3, 1), b=(1, 2))),
    *row(
        "linalg.lstsq",
        "f(a, b, driver='gels')[0]",
        TALL,
        RECTANGLES,
        also={"residuals": "f(a, b, driver='gelsd')[1]"},
        traits="complex",
    ),
    *row(
        "linalg.matrix_power",
        "f(a, 3)",
        SQUARE,
        {**IDENTITY, "singular": at(a=RANK_ONE), **ZEROS},
        also={"power-0": "f(a, 0)", "power-1": "f(a, 1)", "negative": "f(a, -2)"},
        traits="complex",
    ),
    *row(
        "linalg.matrix_exp",
        "f(a)",
        at(a=(2, 2)),
        {
            **ZEROS,
            **IDENTITY,
            **BATCH,
            **TINY,
            "one-by-one": at(a=[[1.7]]),
            "nilpotent": at(a=[[0.0, 1.0], [0.0, 0.0]]),
        },
        traits="complex",
    ),
    *row(
        "linalg.cholesky linalg.cholesky_ex cholesky",
        f"f({HERMITIAN})",
        POSITIVE,
        {**IDENTITY, **SMALL, **LARGE, **TINY},
        also={"upper": f"f({HERMITIAN}, upper=True)"},
        traits="complex",
    ),
    *row(
        "cholesky_solve",
        {"lower": "f(b, a.tril())", "upper": "f(b, a.triu(), upper=True)"},
        POSITIVE,
        IDENTITY,
    ),
    *row(
        "cholesky_inverse",
        {"lower": "f(a.tril())", "upper": "f(a.triu(), upper=True)"},
        POSITIVE,
        IDENTITY,
    ),
    *row(
        "linalg.lu linalg.lu_factor linalg.lu_factor_ex lu",
        "f(a)",
        SQUARE,
        {"tall": at(a=(3, 2)), "wide": at(a=(2, 3)), **IDENTITY, **BATCH},
        traits="complex",
    ),
    *only(
        "linalg.lu", "f(a)", {"singular": undefined(a=RANK_ONE)}
    ),  # Its docstring asks for full rank.
    *row(
        "lu_unpack",
        "f(a, pivots.int())",
        PIVOTS,
        {"wide": at(a=(2, 3), pivots=[2, 2]), "tall": at(a=(3, 2), pivots=[2, 3])},
        traits="linear complex",
    ),
    *row(
        "linalg.lu_solve",
        "f(a, pivots.int(), b)",
        PIVOTS,
        also={
            "adjoint": "f(a, pivots.int(), b, adjoint=True)",
            "right": "f(a, pivots.int(), b.t(), left=False)",
            "right-adjoint": "f(a, pivots.int(), b.t(), left=False, adjoint=True)",
        },
        traits="complex",
    ),
    *row("lu_solve", "f(b, a, pivots.int())", PIVOTS, traits="complex"),
    *row("linalg.qr qr", "f(a)", TALL, {**RECTANGLES, **LARGE, **TINY}, traits="complex"),
    *row(
        "linalg.householder_product",
        "f(a, tau)",
        REFLECTORS,
        {
            **ZEROS,
            "fewer-reflectors": at(tau=(1,)),
            "singular-reflector": at(a=[[1.0], [1.0]], tau=[0.5]),
            "tau-1": at(tau=[1.0, 1.0]),
        },
        traits="complex",
    ),
    *row("orgqr", "f(a, tau)", REFLECTORS),
    *row(
        "ormqr",
        "f(a, tau, b)",
        REFLECTORS,
        {**ZEROS, "singular-reflector": at(a=[[1.0], [1.0]], tau=[0.5], b=(2, 1))},
        also={"right": "f(a, tau, b, left=False)", "transposed": "f(a, tau, b, transpose=True)"},
        traits="complex",
    ),
    *row(
        "linalg.eigvalsh",
        f"f({HERMITIAN})",
        POSITIVE,
        {
            **REPEATED,
            **BATCH,
            **LARGE,
            **TINY,
            "singular": at(a=RANK_ONE),
            "diagonal": at(a=[[1.0, 0.0], [0.0, 2.0]]),
        },
        also={"upper": f"f({HERMITIAN}, 'U')"},
        traits="complex",
    ),
    *row(
        "linalg.eigh",
        f"[(each * each.conj()).real for each in f({HERMITIAN})]",
        POSITIVE,
        {**BATCH, **LARGE, "singular": at(a=RANK_ONE)},
        traits="complex",
    ),
    *only("linalg.eigh", f"f({HERMITIAN})[0]", {"values-repeated": kink(a=EYE)}),
    # Its docstring promises a finite gradient of eigenvectors only where all eigenvalues differ.
    *only(
        "linalg.eigh",
        f"f({HERMITIAN})[1][:, 2] ** 2",
        {
            "vector-beside-repeated": undefined(
                a=[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 3.0]]
            )
        },
    ),
    *row(
        "linalg.eigvals",
        "f(a).exp().sum(-1)",
        SQUARE,
        {**BATCH, "repeated": undefined(a=EYE), "singular": at(a=RANK_ONE)},
        traits="complex",
    ),
    *row(
        "linalg.eig",
        "[(v * v.conj() * w).sum(-1) for w, v in [f(a)]]",
        SQUARE,
        {"real-spectrum": at(a=[[1.0, 2.0], [0.5, -1.0]])},
        traits="complex",
    ),
    *row(
        "linalg.svdvals",
        "f(a)",
        TALL,
        {**RECTANGLES, **REPEATED, **DEFICIENT, **LARGE, **TINY},
        traits="complex",
    ),
    *row(
        "linalg.svd",
        "[(each * each.conj()).real for each in f(a, full_matrices=False)]",
        TALL,
        {**RECTANGLES, **LARGE},
        also={
            "polar-factor": "[u @ vh for u, _, vh in [f(a, full_matrices=False)]]",
            "full": "f(a)[1]",
        },
        traits="complex",
    ),
    *only("linalg.svd", "f(a)[1]", {"values-repeated": kink(a=EYE)}),
    *row("svd", "[(each * each.conj()).real for each in f(a)]", TALL, RECTANGLES, traits="complex"),
    *row("svd_lowrank pca_lowrank", "f(a, q=2)[1]", TALL, traits="random"),
    *row(
        "linalg.matrix_norm",
        "f(a)",
        TALL,
        {**BATCH, "origin": kink(a=[[0.0, 0.0]])},
        also=ORDERS,
        traits="complex",
    ),
    *only(
        "linalg.matrix_norm",
        {name: ORDERS[name] for name in ("order-1", "order-2", "order-inf")},
        {"tie": kink(a=EYE)},
    ),
    *only("linalg.matrix_norm", {"order-nuc": "f(a, 'nuc')"}, {**DEFICIENT, "identity": at(a=EYE)}),
    *row("linalg.norm", {name: ORDERS[name] for name in ("order-1", "order-2", "order-nuc")}, TALL),
    *row(
        "linalg.cond",
        "f(a)",
        SQUARE,
        {**BATCH, **REPEATED},
        also={"order-1": "f(a, 1)", "fro": "f(a, 'fro')", "order-minus-2": "f(a, -2)"},
        traits="complex",
    ),
    *row(
        "cdist",
        "f(a, b)",
        at(a=(2, 2), b=(3, 2)),
        {
            "coincident": kink(a=[[1.0, 2.0]], b=[[1.0, 2.0]]),
            "one-coordinate-equal": at(a=[[1.0, 2.0]], b=[[1.0, 0.5]]),
            "batch": at(a=(2, 1, 2)),
            **LARGE,
            **TINY,
        },
        also={"p-0": "f(a, b, 0.0)", "p-0.5": "f(a, b, 0.5)", "same-tensor": "f(a, a)"},
    ),
    *row(
        "cdist",
        {"by-product": "f(a, b, compute_mode='use_mm_for_euclid_dist')"},
        at(a=(2, 2), b=(3, 2)),
    ),
    *row(
        "cdist",
        {f"p-{p}": f"f(a, b, float('{p}'))" for p in ("1", "1.5", "3", "inf")},
        at(a=(2, 2), b=(3, 2)),
        {
            "coincident": kink(a=[[1.0, 2.0]], b=[[1.0, 2.0]]),
            "tie": kink(a=[[1.0, 2.0]], b=fixed([[0.0, 1.0]])),
        },
    ),
    *row(
        "F.pdist",
        {"": "f(a)", **{f"p-{p}": f"f(a, float('{p}'))" for p in ("1", "1.5", "3", "inf")}},
        at(a=(3, 2)),
        {"coincident": kink(a=[[1.0, 2.0], [1.0, 2.0]]), "tie": kink(a=[[1.0, 2.0], [0.0, 1.0]])},
        also={"p-0": "f(a, 0.0)", "p-0.5": "f(a, 0.5)"},
    ),
]
