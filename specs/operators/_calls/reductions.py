"""The valid calls of reductions, scans, norms and order statistics."""

from __future__ import annotations

from math import inf

from conformance.laws import Spread

from .drafts import (
    POSITIVE,
    PROBABILITY,
    WAYS,
    Draft,
    Raw,
    Shape,
    broadcast,
    dims_of,
    literal,
    resized,
)
from .families import Build, calls

# Equal lengths hide a wrong dimension from the check of shapes, and unequal ones a wrong count.
FULL = ((2, 3), (2, 3, 2, 2), (3, 3, 3), (3, 1, 2))
SHAPES = (*FULL, (), (2, 0))
ALONG = "x=2x33013,dim=-1 x=22003x3,dim=-1 x=4099x3,dim=0 x=8x128,dim=-1 x=5x67x19,dim=1"
LARGE = f"x=263x257 {ALONG}"
SORTED = "x=2x4099,dim=-1 x=22003x3,dim=-1 x=1031x3,dim=0 x=8x128,dim=-1"
NEAR_ONE = (0.97, 1.03)
ORDERS = (2, 1, 3, inf, -inf, 0.5, -1.5)


def several(shape: Shape) -> tuple[object, ...]:
    if len(shape) < 2:
        return dims_of(shape)
    return (-1, 0, (0, -1)) if len(shape) == 2 else (-1, 0, -2, (0, -1), (2, 1))


def reduction(
    shapes: tuple[Shape, ...] = SHAPES,
    many: bool = True,
    whole: bool = True,
    call: str = "f(x)",
) -> Build:
    """Over one dimension, over `many`, or over the `whole` tensor."""

    def build(c: Draft) -> str:
        x = c.x(c.shape("x", *shapes))
        dims = several(x) if many else dims_of(x)
        if c.passes("dim", c.pick("dim", *[None] * whole, *dims)) is not None:
            c.keyword("keepdim", True)
        return call

    return build


def scan(shapes: tuple[Shape, ...] = SHAPES) -> Build:
    def build(c: Draft) -> str:
        c.passes("dim", c.dim(c.x(c.shape("x", *shapes))))
        return "f(x)"

    return build


def multiplied(build: Build) -> Build:
    """The product of many numbers stays in range if they are near 1."""

    def within_range(c: Draft) -> str:
        call = build(c)
        if isinstance(c.inputs[0].values, Spread):
            c.inputs[0] = c.inputs[0]._replace(values=Spread(*NEAR_ONE))
        return call

    return within_range


def spread(c: Draft) -> str:
    call = reduction(((3, 4), (3, 3, 3), (3, 3, 2, 3)))(c)
    way = c.pick("correction", None, 0, 2, 0.5, "biased")
    c.passes(*(("unbiased", False) if way == "biased" else ("correction", way)))
    return call


def norm(keyword: str) -> Build:
    def build(c: Draft) -> str:
        call = reduction(FULL[:3])(c)
        c.keyword(keyword, *ORDERS[1:])
        return call

    return build


def kth(c: Draft) -> str:
    x = c.x(c.shape("x", *FULL, (5,)))
    dim = c.keyword("dim", *dims_of(x))
    length = x[-1 if dim is None else dim]
    counts = {"half": (length + 1) // 2, "one": 1, "all": length}
    return f"f(x, {counts[c.pick('k', *counts)]})"


def top(c: Draft) -> str:
    """Unsorted, they may come in any order."""
    call = kth(c)
    if c.keyword("sorted", False) is None:
        return call
    return f"{call}[0].sort({c.keywords.get('dim', -1)})[0]"


def sort(c: Draft) -> str:
    c.keyword("dim", *dims_of(c.x(c.shape("x", *SHAPES))))
    if c.keyword("descending", True) is not None or "dim" in c.keywords:
        c.keyword("stable", True)
    return "f(x)"


def quantile(c: Draft) -> str:
    reduction(((2, 5), (2, 3, 2, 2), (3, 3, 3)), many=False)(c)
    way = c.pick("q", 0.3, "tensor", "scalar")
    if way != 0.3:
        c.floats("q", (2,) if way == "tensor" else (), PROBABILITY)
    c.keyword("interpolation", "lower", "higher", "midpoint", "nearest")
    return "f(x, 0.3)" if way == 0.3 else "f(x, q)"


def cov(c: Draft) -> str:
    x = c.x(c.shape("x", (2, 4), (5,), (4, 4), (1, 4)))
    if not c.is_complex:
        c.optional("aweights", x[-1:], (0.8, 1.6))
    if c.pick("fweights", None, True):
        c.integers("counts", x[-1:], 4, 1)
        c.passes("fweights", Raw("counts"))
    return "f(x)"


def of_shapes(*shapes: Shape, call: str = "f(x)") -> Build:
    def build(c: Draft) -> str:
        c.x(c.shape("x", *shapes))
        return call

    return build


def dist(c: Draft) -> str:
    x = c.x(c.shape("x", *FULL[:2]))
    c.floats("y", broadcast(x, c.pick("y", *WAYS[:3])))
    c.keyword("p", *ORDERS[1:])
    return "f(x, y)"


def renorm(c: Draft) -> str:
    dim = c.dim(c.x(c.shape("x", *FULL)))
    return f"f(x, {literal(c.pick('p', 2, 1, 3, inf))}, {dim}, {c.pick('maxnorm', 1.9, 0.5, 4.0)})"


def diff(c: Draft) -> str:
    x = c.x(c.shape("x", (2, 4), (3, 3, 3), (3, 3, 2, 3), (5,)))
    dim = c.keyword("dim", *dims_of(x)[1:])
    for name, length in (("prepend", 1), ("append", 2)):
        c.optional(name, resized(x, -1 if dim is None else dim, length))
    return "f(x)"


def gradient(c: Draft) -> str:
    x = c.x(c.shape("x", (3, 4), (3, 3, 3), (5,)))
    dim = c.keyword("dim", *several(x))
    way = c.pick("spacing", None, 0.5, *["coordinates"] * isinstance(dim, int))
    if way == "coordinates":
        c.traits.add("curved")
        c.floats("t", (x[dim],), POSITIVE)
    c.passes("spacing", Raw("(t.cumsum(0),)") if way == "coordinates" else way)
    return "f(x)"


def trapezoid(c: Draft) -> str:
    x = c.x(c.shape("x", *FULL))
    dim = c.keyword("dim", *dims_of(x)[1:])
    way = c.pick("spacing", None, "dx", "vector", "tensor")
    if way in (None, "dx"):
        c.passes("dx", way and 0.3)
        return "f(x)"
    c.floats("t", x if way == "tensor" else (x[-1 if dim is None else dim],))
    return "f(x, t)"


def sum_to_size(c: Draft) -> str:
    x = c.x(c.shape("x", *FULL, (2, 0)))
    return f"f({broadcast(x, c.pick('to', *WAYS[1:]))})"


def masked(call: str = "f(x, {})", reduces: bool = True) -> Build:
    """Along the last dimension, in which no row is masked altogether, or without a mask."""

    def build(c: Draft) -> str:
        x = c.x(c.shape("x", (2, 4), (2, 3, 2, 4), (4, 4)))
        way = c.pick("mask", "same", "row", "none")
        dim = c.pick("dim", -1, *[0] * (way == "none"), len(x) - 1)
        if way != "none":
            c.mask("mask", x if way == "same" else x[-1:])
            c.passes("mask", Raw("mask"))
        if reduces:
            c.keyword("keepdim", True)
        return call.format(dim)

    return build


def masked_log_softmax(c: Draft) -> str:
    call = masked(reduces=False)(c)
    return f"{call}[mask.expand(x.shape)]" if "mask" in c.keywords else call


def masked_pair(c: Draft) -> str:
    x = c.x(c.shape("x", *FULL))
    c.floats("y", x)
    c.mask("mask", x)
    return f"f(x, y, {c.pick('masked', 'input', 'other')}_mask=mask)"


def segments(c: Draft) -> str:
    x = c.x(c.shape("x", (5,), (5, 2), (5, 2, 3)))
    way = c.pick("reduce", "sum", "mean", "max", "min", "prod")
    lengths = [2, *[0] * (c.keyword("initial", 0.5) is not None), x[0] - 2]
    if c.pick("by", "lengths", "offsets") == "lengths":
        c.given("lengths", (len(lengths),), lengths)
        return f"f(x, '{way}', lengths=lengths)"
    c.given("offsets", (len(lengths) + 1,), [sum(lengths[:n]) for n in range(len(lengths) + 1)])
    return f"f(x, '{way}', offsets=offsets)"


MASKED = "x=263x257 x=3x1031"

FAMILIES = [
    *calls("sum nansum", reduction(), LARGE),
    *calls("mean nanmean amax amin", reduction((*FULL, ())), LARGE),
    *calls("logsumexp special.logsumexp", reduction((*FULL, ()), whole=False), ALONG),
    *calls("prod", multiplied(reduction(many=False)), LARGE),
    *calls("max min aminmax", reduction((*FULL, ()), many=False), LARGE),
    *calls("median nanmedian", reduction((*FULL, ()), many=False), f"x=263x257 {SORTED}"),
    *calls("mode", reduction(FULL, many=False, whole=False), SORTED),
    *calls("cumsum cummax cummin", scan(), ALONG),
    *calls("logcumsumexp", scan(), SORTED),
    *calls("cumprod", multiplied(scan()), ALONG),
    *calls("var var_mean std std_mean", spread, LARGE),
    *calls("norm", norm("p"), f"{LARGE} x=263x257,p=1 x=263x257,p=3 x=67x131,dim=-1,p=inf"),
    *calls(
        "linalg.vector_norm",
        norm("ord"),
        f"{LARGE} x=263x257,ord=1 x=263x257,ord=3 x=67x131,dim=-1,ord=inf",
    ),
    *calls("linalg.norm", reduction(FULL[:3], many=False, whole=False), ALONG, ord=(1, 3, inf)),
    *calls("kthvalue", kth, SORTED, keepdim=(True,)),
    *calls("topk", top, f"{SORTED} x=2x33013,k=one", largest=(False,)),
    *calls("sort", sort, f"{SORTED} x=33013"),
    *calls("msort", of_shapes(*SHAPES), "x=263x257 x=4099"),
    *calls("quantile nanquantile", quantile, f"x=131x67 {SORTED}"),
    *calls("cov", cov, "x=3x22003 x=67x131", correction=(0, 2)),
    *calls("corrcoef", of_shapes((2, 4), (4, 4), (3, 5)), "x=3x22003 x=67x131"),
    *calls("dist", dist, "x=263x257 x=1031x5,y=row,p=3"),
    *calls("renorm", renorm, "x=263x257 x=1031x3,dim=0 x=3x1031,dim=0"),
    *calls("trace", of_shapes((3, 3), (2, 4), (4, 2), (1, 3), (0, 2)), "x=263x257 x=33x67"),
    *calls("diff", diff, "x=263x257 x=1031x3,dim=0", n=(2, 3)),
    *calls("gradient", gradient, "x=263x257,dim=-1 x=1031x3", edge_order=(2,)),
    *calls("trapezoid trapz cumulative_trapezoid", trapezoid, "x=263x257 x=3x1031,spacing=vector"),
    *calls("Tensor.sum_to_size", sum_to_size, "x=263x257 x=3x1031,to=column"),
    *calls("masked.sum masked.mean masked.amax masked.amin masked.logsumexp", masked(), MASKED),
    *calls("masked.median", masked(), "x=67x131"),
    *calls("masked.prod", masked(), MASKED, values=NEAR_ONE),
    *calls("masked.var masked.std", masked(), MASKED, correction=(0,)),
    *calls("masked.cumsum masked.softmax masked.softmin", masked(reduces=False), MASKED),
    *calls("masked.cumprod", masked(reduces=False), MASKED, values=NEAR_ONE),
    *calls("masked.log_softmax", masked_log_softmax, MASKED),
    *calls("masked.norm", masked("f(x, 3.0, {})"), MASKED),
    *calls("masked.normalize", masked("f(x, 3.0, {})", reduces=False), MASKED),
    *calls("masked.logaddexp", masked_pair, MASKED),
    *calls("segment_reduce", segments, "x=1031x67 x=1031,reduce=mean x=1031x3,reduce=max"),
]
