"""The valid calls of functions that work element by element."""

from __future__ import annotations

from .drafts import POSITIVE, PROBABILITY, WAYS, Draft, Range, broadcast, dims_of, resized
from .families import Build, calls

SHAPES = ((3,), (2, 3), (2, 3, 2, 2), (), (2, 0), (2, 1, 3))
# Past any vector's width with a tail, a whole number of blocks, and past two parallel grains.
LARGE = "x=4099 x=16x64 x=263x257"
PAIRS = "x=4099 x=263x257 x=16x64,y=row x=1031x5,y=row x=5x1031,first=column x=4099,y=scalar"
INSIDE, ABOVE_ONE, WIDE = (-0.9, 0.9), (1.2, 4.0), (-7.0, 7.0)


def unary(call: str = "f(x)") -> Build:
    def build(c: Draft) -> str:
        c.x(c.shape("x", *SHAPES))
        return call

    return build


def numbered(call: str, name: str, *numbers: object) -> Build:
    """With one more argument, by position."""

    def build(c: Draft) -> str:
        c.x(c.shape("x", (3,), (2, 3, 2, 2), (), (2, 0)))
        return call.format(c.pick(name, *numbers))

    return build


def binary(
    call: str = "f(x, y)",
    second: Range | None = None,
    number: bool = False,
    first_varies: bool = True,
) -> Build:
    """With `number`, the second operand may be a Python number."""

    def build(c: Draft) -> str:
        shape = c.shape("x", (2, 3), (2, 3, 2, 2), (2, 0))
        way = c.pick("y", *WAYS[:4], *["number"] * number)
        own = c.pick("first", *{None: WAYS[:4], "row": (None, "column")}.get(way, (None,)))
        c.floats("x", broadcast(shape, own), varies=first_varies)
        if way == "number":
            return call.replace("y", "1.3")
        c.floats("y", broadcast(shape, way), second)
        return call

    return build


def ternary(call: str = "f(x, y, z)", third: Range | None = None) -> Build:
    def build(c: Draft) -> str:
        shape = c.shape("x", (2, 3), (2, 3, 2, 2), (2, 0))
        c.x(broadcast(shape, c.pick("first", *WAYS[:3])))
        c.floats("y", broadcast(shape, c.pick("y", *WAYS[:4])))
        c.floats("z", broadcast(shape, c.pick("z", *WAYS[:4])), third)
        return call

    return build


def pair(c: Draft) -> str:
    c.pick("operands", 2)  # Tells these calls from those of the reduction.
    return binary()(c)


def divide(c: Draft) -> str:
    if not c.is_complex:
        c.keyword("rounding_mode", "floor", "trunc")
    return binary(second=POSITIVE, number=True)(c)


def where(c: Draft) -> str:
    shape = c.shape("x", (2, 3), (2, 3, 2, 2), (2, 0))
    c.x(broadcast(shape, c.pick("first", *WAYS[:4])))
    way = c.pick("y", *WAYS[:4], "number")
    if way != "number":
        c.floats("y", broadcast(shape, way))
    c.mask("mask", broadcast(shape, c.pick("mask", *WAYS[:3])))
    return "f(mask, x, 1.3)" if way == "number" else "f(mask, x, y)"


def clamp(c: Draft) -> str:
    shape = c.shape("x", (2, 3), (2, 3, 2, 2), (2, 0))
    if c.pick("bounds", None, "tensors"):
        c.x(broadcast(shape, c.pick("first", None, "row")))
        ways = ("same", "row", "column", "scalar")
        low = c.pick("min", *ways, "none")
        high = c.pick("max", *ways, *["none"] * (low != "none"))
        for name, way, values in (("low", low, (-1.5, 0.5)), ("high", high, (-0.5, 1.5))):
            if way != "none":
                c.floats(name, broadcast(shape, None if way == "same" else way), values)
        return f"f(x, {'None' if low == 'none' else 'low'}, {'None' if high == 'none' else 'high'})"
    c.x(shape)
    if c.keyword("min", -0.5, 1) is None:
        c.passes("max", 0.5)
    else:
        c.keyword("max", 0.5, 1.5)
    return "f(x)"


def prelu(c: Draft) -> str:
    x = c.x(c.shape("x", (2, 3), (3,), (2, 3, 2, 2), (), (0, 3), (3, 3, 3)))
    way = c.pick("weight", *["channels"] * (len(x) > 1), "shared", "scalar")
    c.floats("w", {"channels": x[1:2], "shared": (1,), "scalar": ()}[way])
    return "f(x, w)"


def along(c: Draft) -> str:
    x = c.x(c.shape("x", (2, 3), (2, 3, 2, 2), (4,), (3, 3, 3), (2, 1), (0, 3)))
    c.passes("dim", c.dim(x))
    return "f(x)"


def glu(c: Draft) -> str:
    half = c.shape("x", (2, 3), (2, 3, 2, 2), (2,), (2, 1, 2), (0, 3))
    dim = c.keyword("dim", *dims_of(half)[1:])
    dim = -1 if dim is None else dim
    c.x(resized(half, dim, 2 * half[dim]))
    return "f(x)"


def dropout(rank: int) -> Build:
    def build(c: Draft) -> str:
        c.x(c.shape("x", (2, 3, 2, 2, 2)[:rank], (4, 2, 1, 2, 2)[: max(2, rank - 1)]))
        return f"f(x, {c.pick('p', 0.3, 0.8)}, {c.pick('training', True, False)})"

    return build


def halves(c: Draft) -> str:
    c.x((*c.shape("x", *SHAPES), 2))
    return "f(x)"


def of_complex(c: Draft) -> str:
    c.is_complex = True
    return unary()(c)


ROWS_AND_COLUMNS = "x=2x33013 x=22003x3 x=4099x3,dim=0 x=8x128 x=5x67x19,dim=1"

FAMILIES = [
    *calls(
        "sin cos sinh cosh tanh atan asinh exp exp2 expm1 sigmoid square erf erfc i0 "
        "special.erfcx special.i0e special.i1 special.i1e special.ndtr special.log_ndtr neg "
        "deg2rad rad2deg positive conj conj_physical real resolve_conj resolve_neg abs angle ceil "
        "floor trunc frac sign sgn frexp F.relu relu F.selu F.silu F.mish F.logsigmoid F.softsign "
        "F.tanhshrink F.sigmoid F.tanh arctan arcsinh absolute negative fix special.expit "
        "special.erf special.erfc special.exp2 special.expm1 special.i0",
        unary(),
        LARGE,
    ),
    *calls(
        "reciprocal log log2 log10 sqrt rsqrt special.entr log1p lgamma digamma special.log1p "
        "special.gammaln special.digamma special.psi sinc special.sinc",
        unary(),
        LARGE,
        values=POSITIVE,
    ),
    *calls(
        "tan asin acos atanh erfinv arcsin arccos arctanh special.erfinv",
        unary(),
        LARGE,
        values=INSIDE,
    ),
    *calls("acosh arccosh", unary(), LARGE, values=ABOVE_ONE),
    *calls("special.ndtri", unary(), LARGE, values=PROBABILITY),
    *calls("logit special.logit", unary(), LARGE, values=PROBABILITY, eps=(0.25,)),
    *calls("F.relu6 F.hardsigmoid F.hardswish", unary(), LARGE, values=WIDE),
    *calls("imag view_as_real", of_complex, LARGE),
    *calls("view_as_complex", halves, LARGE),
    *calls("round special.round", unary(), LARGE, decimals=(1,)),
    *calls("nan_to_num", unary(), LARGE, nan=(1.0,)),
    *calls(
        "polygamma special.polygamma", numbered("f({}, x)", "n", 1, 0, 2, 5), LARGE, values=POSITIVE
    ),
    *calls(
        "mvlgamma special.multigammaln", numbered("f(x, {})", "p", 2, 1, 3), LARGE, values=ABOVE_ONE
    ),
    *calls("F.hardtanh", unary(), LARGE, min_val=(-0.5, 0.25), max_val=(1.5,)),
    *calls("F.leaky_relu", unary(), LARGE, negative_slope=(0.3, -2.0)),
    *calls("F.elu F.celu", unary(), LARGE, alpha=(0.5, 2.0)),
    *calls("F.gelu", unary(), f"{LARGE} x=263x257,approximate=tanh", approximate=("tanh",)),
    *calls("F.softplus", unary(), LARGE, beta=(2.0, -0.5), threshold=(1.0,)),
    *calls("F.softshrink F.hardshrink", unary(), LARGE, lambd=(1.0, 0.1)),
    *calls("F.threshold", numbered("f(x, {}, -2.0)", "threshold", 0.5, -1, 0), LARGE),
    *calls("F.rrelu", unary(), LARGE, lower=(0.01,), upper=(0.9,)),
    *calls("F.prelu", prelu, "x=4099x3 x=3x1031 x=5x17x29x29 x=4099,weight=shared"),
    *calls("F.glu", glu, "x=263x129 x=515x3,dim=0"),
    *calls(
        "softmax log_softmax F.softmin F.softmax F.log_softmax special.softmax special.log_softmax",
        along,
        ROWS_AND_COLUMNS,
    ),
    *calls("F.gumbel_softmax", along, "x=67x131", tau=(0.5,)),
    *calls("F.dropout F.alpha_dropout F.feature_alpha_dropout", dropout(4), LARGE[7:]),
    *calls("native_dropout", dropout(4), LARGE),
    *calls("F.dropout1d", dropout(3), "x=33x17x121"),
    *calls("F.dropout2d", dropout(4), "x=33x17x11x11"),
    *calls("F.dropout3d", dropout(5), "x=33x17x5x5x5"),
    *calls("add sub rsub", binary(number=True), PAIRS, alpha=(-2.5,)),
    *calls("subtract", binary(number=True), LARGE, alpha=(-2.5,)),
    *calls("mul copysign", binary(number=True), PAIRS),
    *calls("multiply", binary(number=True), LARGE),
    *calls("div divide", divide, PAIRS),
    *calls("true_divide", binary(second=POSITIVE, number=True), LARGE),
    *calls("fmod remainder", binary(second=(1.0, 3.0), number=True), PAIRS, values=WIDE),
    *calls("pow float_power", binary(second=(-2.0, 2.0), number=True), PAIRS, values=POSITIVE),
    *calls(
        "pow float_power",
        numbered("f(x, {})", "exponent", 2, 3, 0.5, -0.5, -1, -2, 4),
        "x=263x257 x=4099,exponent=3 x=4099,exponent=0.5 x=4099,exponent=-1",
        values=POSITIVE,
    ),
    *calls("pow float_power", numbered("f({}, x)", "base", 2, 0.3), "x=4099"),
    *calls("atan2 hypot ldexp logaddexp logaddexp2 maximum minimum fmax fmin", binary(), PAIRS),
    *calls("arctan2 nextafter complex", binary(), LARGE),
    *calls("max min", pair, LARGE),
    *calls("polar", binary(second=(-2.0, 2.0)), LARGE, values=POSITIVE),
    *calls("xlogy special.xlogy special.xlog1py", binary(second=POSITIVE, number=True), PAIRS),
    *calls(
        "special.zeta igamma igammac special.gammainc special.gammaincc",
        binary(second=POSITIVE, first_varies=False),
        "x=4099 x=16x64",
        values=ABOVE_ONE,
    ),
    *calls("clamp_min clamp_max", binary(number=True), LARGE),
    *calls(
        "clamp clip", clamp, f"{LARGE} x=263x257,bounds=tensors x=1031x5,bounds=tensors,min=row"
    ),
    *calls("where", where, PAIRS),
    *calls("lerp", ternary(), PAIRS),
    *calls("lerp", lambda c: binary(f"f(x, y, {c.pick('weight', 0.7, 0.2)})")(c), "x=4099"),
    *calls("addcmul", ternary(), PAIRS, value=(-2.5,)),
    *calls("addcdiv", ternary(third=POSITIVE), PAIRS, value=(-2.5,)),
    *calls(
        "Tensor.__radd__ Tensor.__rsub__ Tensor.__rmul__ Tensor.__rdiv__ Tensor.__rpow__ "
        "Tensor.__add__ Tensor.__sub__ Tensor.__mul__ Tensor.__truediv__ Tensor.__pow__",
        binary("f(y)", number=True),
        "x=263x257",
        values=POSITIVE,
    ),
    *calls("Tensor.__rmod__", binary("f(y)"), "x=263x257", values=POSITIVE),
]
