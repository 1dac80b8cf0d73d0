"""The valid calls of products, inverses and factorisations. The table says why some are wrapped."""

from __future__ import annotations

from math import inf
from typing import Any

from conformance.laws import size_of

from .drafts import WAYS, Draft, Shape, broadcast, literal
from .families import Build, calls
from .reductions import of_shapes

PRODUCTS = (
    "rows=263,inner=257,columns=17 rows=3,inner=4099 rows=1031 columns=1031 "
    "rows=32,inner=64,columns=32"
)
BATCHES = f"{PRODUCTS} batch=1031"
SQUARES = "order=33 order=131 batch=263"
RECTANGLES = "a=67x33 a=33x67 a=67x67 a=263x3x2 a=259x5"
SCALED: dict[str, Any] = {"beta": (0.5, 0), "alpha": (-2.0,)}
LENGTHS = {"batch": (2, 1), "rows": (2, 3, 1), "columns": (3, 1), "inner": (3, 1, 0)}
SQUARED = "[(each * each.conj()).real for each in {}]"
MATRIX_ORDERS = ("nuc", 1, -1, 2, -2, inf, -inf)


def product(a: str, b: str, added: str = "", call: str = "f(a, b)") -> Build:
    """The operands' shapes, in the letters of batch, rows, inner and columns."""

    def build(c: Draft) -> str:
        lengths = {n[0]: c.length(n, *each) for n, each in LENGTHS.items() if n[0] in a + b}
        if added:
            whole = tuple(lengths[key] for key in added)
            c.floats("c", broadcast(whole, c.pick("added", *WAYS[:4])))
        for name, letters in zip("ab", (a, b)):
            c.floats(name, tuple(lengths[key] for key in letters))
        return "f(c, a, b)" if added else call

    return build


def matrix_product(call: str, first: str, second: str) -> Build:
    def build(c: Draft) -> str:
        rows, inner = c.length("rows", 2, 3), c.length("inner", 3, 1, 0)
        columns, batch = c.length("columns", 3), c.length("batch", 2)
        fronts = {"matrix": (), "vector": (), "batch": (batch,), "one": (1,), "two": (3, 1)}
        for name, matrix in ((first, (rows, inner)), (second, (inner, columns))):
            way = c.pick(name, *fronts)
            c.floats(name, (inner,) if way == "vector" else (*fronts[way], *matrix))
        return call

    return build


def inner(c: Draft) -> str:
    length = c.length("inner", 3, 1)
    c.floats("a", (*c.pick("a", (), (2,), (2, 3)), length))
    c.floats("b", (*c.pick("b", (), (3,), (2, 1)), length))
    return "f(a, b)"


def vecdot(c: Draft) -> str:
    a = c.floats("a", c.shape("a", (2, 3), (3, 3, 3), (2, 3, 2, 2)))
    c.floats("b", broadcast(a, c.pick("b", None, "first-1")))
    c.keyword("dim", 0, 1, -2)
    return "f(a, b)"


def cross(c: Draft) -> str:
    rest, dim = c.shape("a", (2,), (3, 3), (2, 2, 2)), c.pick("dim", -1, 0, 1)
    place = dim % (len(rest) + 1)
    for name in "ab":
        own = (1, *rest[1:]) if c.pick(f"{name}_broadcast", None, True) else rest
        c.floats(name, (*own[:place], 3, *own[place:]))
    return f"f(a, b, dim={dim})"


def kron(c: Draft) -> str:
    c.floats("a", c.shape("a", (2, 3), (3,), (2, 1, 2), ()))
    c.floats("b", c.shape("b", (2, 2), (2,), (2, 2, 1)))
    return "f(a, b)"


def multi_dot(c: Draft) -> str:
    """The lengths decide in which order it multiplies."""
    lengths = [c.length("rows", 2, 5, None), c.length("inner", 3, 1), 3, 2][
        : c.pick("count", 3, 4, 2)
    ]
    lengths.append(c.length("columns", 2, 5, None))
    names = "abcd"[: len(lengths) - 1]
    for name, shape in zip(names, zip(lengths, lengths[1:])):
        c.floats(name, tuple(each for each in shape if each is not None))
    return f"f([{', '.join(names)}])"


EQUATIONS = (
    *("ij,jk->ik", "bij,bjk->bik", "ij,ij->i", "ij,kj", "i,j->ji", "jji->i", "ij->", "bij->jbi"),
    *("bij,j->b", "ij,jk,kb->bi", "bij,bkj->bki", "jj,jk->k"),
)


def einsum(c: Draft) -> str:
    equation = c.pick(
        "equation", *(each.replace(",", "+").replace("->", "-") for each in EQUATIONS)
    )
    equation = equation.replace("+", ",").replace("-", "->")
    lengths = {"b": 2, "i": c.length("rows", 3, 1), "j": c.length("inner", 3, 2), "k": 3}
    operands = equation.partition("->")[0].split(",")
    for name, letters in zip("abc", operands):
        c.floats(name, tuple(lengths[each] for each in letters))
    return f"f('{equation}', {', '.join('abc'[: len(operands)])})"


def tensordot(c: Draft) -> str:
    a = c.floats("a", c.shape("a", (2, 3, 2), (3, 3, 3), (2, 1, 3)))
    ways = {
        "one": (1, (a[2], 2)),
        "two": (2, (*a[1:], 2)),
        "none": (0, (2,)),
        "crossed": (([0, -1], [2, 0]), (a[2], 2, a[0])),
    }
    dims, b = ways[c.pick("dims", *ways)]
    c.floats("b", b)
    return f"f(a, b, {dims})"


def _batch(c: Draft) -> Shape:
    batch = c.length("batch", None, 3, 1, 0)
    return () if batch is None else (batch, 2) if batch == 1 else (batch,)


def square(call: str = "f({})", pivots: bool = True) -> Build:
    def build(c: Draft) -> str:
        batch, order = _batch(c), c.length("order", 3, 2, 1)
        return call.format(c.matrix("a", (*batch, order, order), pivots))

    return build


def hermitian(call: str = "f({})") -> Build:
    return square(call.format("(lambda t: t + t.transpose(-2, -1).conj())({0})"), pivots=False)


def matrix_exp(c: Draft) -> str:
    """Its norm chooses the degree of the approximation."""
    batch, order = _batch(c), c.length("order", 3, 2, 1)
    size = c.pick("norm", 1.0, 0.05, 6.0) * 2 / max(order, 2)
    c.floats("a", (*batch, order, order), (-size, size))
    return "f(a)"


def power(c: Draft) -> str:
    return square(f"f({{}}, {c.pick('n', 3, 2, 6, 0, 1, -1, -3)})")(c)


def rectangle(call: str = "f({})") -> Build:
    def build(c: Draft) -> str:
        shape = c.shape("a", (3, 2), (2, 3), (3, 3), (2, 3, 2), (3, 3, 3), (2, 2, 2, 3), (3, 1))
        return call.format(c.matrix("a", shape))

    return build


def system(call: str, pivots: bool = True, sides: bool = False, vectors: bool = False) -> Build:
    """With `sides` it takes `left`, and with `vectors` a right side of one dimension."""

    def build(c: Draft) -> str:
        batch, order = _batch(c), c.length("order", 3, 2)
        a = c.matrix("a", (*batch, order, order), pivots)
        is_left = not sides or c.keyword("left", False) is None
        columns = c.length("columns", 2, 3, 1)
        matrix = (order, columns) if is_left else (columns, order)
        shapes = {None: (*batch, *matrix), "more": (2, *batch, *matrix)}
        if not (vectors and matrix == (*batch, order)):  # It would be read as a batch of vectors.
            shapes["shared"] = matrix
        if vectors and is_left:
            shapes["vector"] = (order,)
        c.floats("b", shapes[c.pick("b", *shapes)])
        if "pivots" in call:
            swaps = [min(n + 2, order) for n in range(order)]
            c.given("pivots", (*batch, order), swaps * size_of(batch))
        return call.format(a)

    return build


def triangular(c: Draft) -> str:
    call = system("f({}, b)", pivots=False, sides=True)(c)
    c.passes("upper", c.pick("upper", False, True))
    return call


def cholesky_solve(c: Draft) -> str:
    half = "triu" if c.keyword("upper", True) else "tril"
    return system(f"f(b, {{}}.{half}())", pivots=False)(c)


def cholesky_inverse(c: Draft) -> str:
    half = "triu" if c.keyword("upper", True) else "tril"
    return square(f"f({{}}.{half}())", pivots=False)(c)


def pinv(c: Draft) -> str:
    """The singular values are near 2, 3.5 and 5, so that the high cut-off drops one."""
    call = rectangle()(c)
    cuts = {"low-rtol": ("rtol", 0.01), "rcond": ("rcond", 0.01), "high-atol": ("atol", 2.75)}
    cut = c.pick("cut", None, *cuts)
    if cut:
        c.passes(*cuts[cut])
    return call


def lstsq(c: Draft) -> str:
    call = rectangle("f({}, b)[0]")(c)
    c.floats("b", (*c.inputs[0].shape[:-1], c.length("columns", 2, 1)))
    c.passes("driver", c.pick("driver", "gels", "gelsd", "gelss"))
    return call


def lu_unpack(c: Draft) -> str:
    call = rectangle("f({}, pivots.int())")(c)
    *batch, rows, columns = c.inputs[0].shape
    swaps = [min(n + 2, rows) for n in range(min(rows, columns))]
    c.given("pivots", (*batch, len(swaps)), swaps * size_of(batch))
    return call


def qr(c: Draft) -> str:
    call = rectangle()(c)
    rows, columns = c.inputs[0].shape[-2:]
    c.keyword("mode", *["complete"] * (rows <= columns))
    return call


def reflectors(applied: bool) -> Build:
    def build(c: Draft) -> str:
        a = c.shape("a", (3, 2), (3, 3), (2, 3, 2))
        a = c.floats("a", (*a[:-1], min(a[-2:])), (-1 / a[-2], 1 / a[-2]))
        fewer = not applied and bool(c.pick("fewer", None, True))
        c.floats("tau", (*a[:-2], a[-1] - fewer), (0.2, 0.6))
        if not applied:
            return "f(a, tau)"
        c.floats("b", (*a[:-2], *((a[-2], 2) if c.keyword("left", False) is None else (2, a[-2]))))
        c.keyword("transpose", True)
        return "f(a, tau, b)"

    return build


def svd(keyword: str, reduced: bool) -> Build:
    def build(c: Draft) -> str:
        is_full = c.pick("full", None, True)
        c.passes(keyword, reduced != bool(is_full))
        return rectangle("f({})[1]" if is_full else SQUARED.format("f({})"))(c)

    return build


def matrix_norm(c: Draft) -> str:
    call = f"f({c.matrix('a', c.shape('a', (3, 2), (3, 3, 3), (2, 3, 2, 2)))})"
    c.passes("ord", c.pick("ord", "fro", *MATRIX_ORDERS))
    c.passes("dim", c.pick("dims", (-2, -1), (-1, 0), (0, 1)))
    c.keyword("keepdim", True)
    return call


def cond(c: Draft) -> str:
    return square(f"f({{}}, {literal(c.pick('p', None, 'fro', *MATRIX_ORDERS))})")(c)


def tensor_system(call: str) -> Build:
    def build(c: Draft) -> str:
        rows, columns = c.shape("a", (2, 2), (1, 3), (3, 2))
        a = c.matrix("a", (rows * columns,) * 2)
        if "b" in call:
            c.floats("b", (rows, columns))
        return call.format(f"{a}.reshape({rows}, {columns}, {columns}, {rows})")

    return build


def cdist(c: Draft) -> str:
    """With more than 25 rows, the 2-norm goes through a matrix product."""
    length = c.length("inner", 2, 1, 3)
    c.floats("a", (*c.pick("a", (), (2,), (2, 1)), c.length("rows", 3, 1), length))
    c.floats("b", (*c.pick("b", (), (2,)), c.length("columns", 3, 2), length))
    if c.keyword("p", 1.0, 3.0, 1.5, 0.5, inf) is None:
        c.keyword("compute_mode", "use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist")
    return "f(a, b)"


SYSTEMS = f"{SQUARES} columns=1031"
VECTORS = "inner=4099 inner=66013 inner=1024"

FAMILIES = [
    *calls("mm", product("ri", "ic"), PRODUCTS),
    *calls("sparse.mm", product("ri", "ic", call="f(a.to_sparse(), b)"), "rows=67,inner=33"),
    *calls("bmm", product("bri", "bic"), BATCHES),
    *calls("mv", product("ri", "i"), PRODUCTS),
    *calls("dot vdot", product("i", "i"), VECTORS),
    *calls("outer ger", product("r", "c"), "rows=263,columns=257 rows=33013 columns=1031"),
    *calls("addmm", product("ri", "ic", "rc"), f"{PRODUCTS} rows=1031,added=row", **SCALED),
    *calls("addmv", product("ri", "i", "r"), PRODUCTS, **SCALED),
    *calls("addr", product("r", "c", "rc"), "rows=263,columns=257 rows=1031", **SCALED),
    *calls("addbmm", product("bri", "bic", "rc"), BATCHES, **SCALED),
    *calls("baddbmm", product("bri", "bic", "brc"), BATCHES, **SCALED),
    *calls(
        "matmul linalg.matmul",
        matrix_product("f(a, b)", "a", "b"),
        f"{PRODUCTS} batch=1031,a=batch batch=263,a=batch,b=batch batch=263,b=batch",
    ),
    *calls("Tensor.__matmul__", matrix_product("f(y)", "x", "y"), PRODUCTS),
    *calls("Tensor.__rmatmul__", matrix_product("f(y)", "y", "x"), PRODUCTS),
    *calls("inner", inner, VECTORS),
    *calls("linalg.vecdot", vecdot, "a=2x33013 a=1031x3"),
    *calls("cross linalg.cross", cross, "a=22003 a=1031,dim=0"),
    *calls("kron", kron, "a=131x67 b=33x67"),
    *calls("linalg.multi_dot", multi_dot, "rows=263,inner=257,columns=17 rows=2,inner=1031"),
    *calls("einsum", einsum, "rows=263,inner=257 inner=1031,equation=bij+bjk-bik"),
    *calls("tensordot", tensordot, "a=41x43x39 a=3x33x35,dims=two"),
    *calls("linalg.vander", of_shapes((3,), (2, 4), (2, 2, 2)), "x=1031x4", N=(2, 5)),
    *calls("linalg.det det", square(), "order=17 order=33 batch=1031"),
    *calls("linalg.slogdet slogdet linalg.inv linalg.inv_ex inverse", square(), SQUARES),
    *calls("logdet", square(pivots=False), SQUARES),
    *calls("linalg.matrix_exp matrix_exp", matrix_exp, "order=33 order=67 batch=263"),
    *calls("linalg.matrix_power matrix_power", power, SQUARES),
    *calls("linalg.solve linalg.solve_ex", system("f({}, b)", sides=True, vectors=True), SYSTEMS),
    *calls("linalg.solve_triangular", triangular, SYSTEMS, unitriangular=(True,)),
    *calls(
        "triangular_solve",
        system("f(b, {})[0]", pivots=False),
        SYSTEMS,
        upper=(False,),
        transpose=(True,),
        unitriangular=(True,),
    ),
    *calls(
        "linalg.lu_solve", system("f({}, pivots.int(), b)", False, True), SYSTEMS, adjoint=(True,)
    ),
    *calls("lu_solve", system("f(b, {}, pivots.int())", pivots=False), SYSTEMS),
    *calls("cholesky_solve", cholesky_solve, SYSTEMS),
    *calls("cholesky_inverse", cholesky_inverse, SQUARES),
    *calls("linalg.cholesky linalg.cholesky_ex cholesky", hermitian(), SQUARES, upper=(True,)),
    *calls("linalg.eigvalsh", hermitian(), SQUARES, UPLO=("U",)),
    *calls(
        "linalg.eigh",
        hermitian(SQUARED.format("f({})")),
        "order=33 order=67 batch=263",
        UPLO=("U",),
    ),
    *calls("linalg.eigvals", square("f({}).sin().sum(-1)", pivots=False), "order=33 batch=263"),
    *calls(
        "linalg.eig",
        square("[(v * v.conj() * w[..., None, :]).sum(-1) for w, v in [f({})]]", pivots=False),
        "order=33 batch=263",
    ),
    *calls("linalg.cond", cond, "order=33 batch=263 order=33,p=1"),
    *calls("linalg.tensorinv", tensor_system("f({})"), "a=5x7"),
    *calls("linalg.tensorsolve", tensor_system("f({}, b)"), "a=5x7"),
    *calls("linalg.pinv", pinv, RECTANGLES),
    *calls("linalg.pinv", hermitian("f({}, hermitian=True)"), "order=33"),
    *calls(
        "pinverse linalg.svdvals linalg.lu linalg.lu_factor linalg.lu_factor_ex lu qr",
        rectangle(),
        RECTANGLES,
    ),
    *calls("linalg.qr", qr, RECTANGLES),
    *calls("linalg.lstsq", lstsq, RECTANGLES),
    *calls("lu_unpack", lu_unpack, "a=67x33 a=33x67"),
    *calls("linalg.householder_product orgqr", reflectors(applied=False), "a=35x17 a=131x3x2"),
    *calls("ormqr", reflectors(applied=True), "a=35x17 a=131x3x2"),
    *calls("linalg.svd", svd("full_matrices", reduced=False), RECTANGLES),
    *calls("svd", svd("some", reduced=True), RECTANGLES),
    *calls("svd_lowrank", rectangle("f({}, q=1)[1]"), "a=67x33", niter=(1,)),
    *calls("pca_lowrank", rectangle("f({}, q=1)[1]"), "a=67x33", center=(False,)),
    *calls(
        "linalg.matrix_norm linalg.norm", matrix_norm, "a=263x257 a=67x33,ord=nuc a=263x3x2,ord=1"
    ),
    *calls(
        "cdist",
        cdist,
        "rows=263,columns=67,inner=17 inner=1031 "
        + " ".join(f"rows=33,columns=35,inner=19,p={p}" for p in (1.0, 3.0, 1.5)),
    ),
    *calls(
        "F.pdist",
        of_shapes((3, 2), (4, 3), (3, 1), (1, 3)),
        "x=131x3 x=3x1031 x=33x19,p=1.0 x=33x19,p=3.0 x=33x19,p=inf",
        p=(1.0, 3.0, 1.5, 0.5, inf),
    ),
]
