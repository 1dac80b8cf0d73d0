"""The valid calls of operators that read or write at an index or under a mask.

An index repeats wherever the result is defined for that.
"""

from __future__ import annotations

from conformance.laws import size_of

from .._table.shapes import assigned
from .drafts import WAYS, Draft, Raw, Shape, broadcast, resized
from .families import Build, calls

SHAPES = ((3, 4), (2, 3, 2, 2), (3, 3, 3), (4,))
LARGE = "x=263x257,count=131 x=1031x3,dim=0,count=515 x=5x3,count=4099"
UNIQUE = "x=263x257,count=131 x=1031x3,dim=0,count=515"
REDUCTIONS = ("sum", "prod", "mean", "amax", "amin")


def _index(c: Draft, x: Shape, dim: int, repeats: bool) -> tuple[str, Shape]:
    """For `gather` and `scatter`, whose index may be shorter than the tensor elsewhere."""
    count = c.length("count", 2, 1, *[5] * repeats, 0)
    shape = x
    if len(x) > 1 and c.pick("index", None, "short"):
        shape = tuple(max(1, n - 1) for n in x)
    shape = resized(shape, dim, count if repeats else min(count, x[dim]))
    if not repeats:
        return c.distinct("index", shape, x[dim], dim), shape
    c.integers("index", shape, x[dim])
    return "index", shape


def gather(c: Draft) -> str:
    x = c.x(c.shape("x", *SHAPES))
    dim = c.dim(x)
    _index(c, x, dim, repeats=True)
    return f"f(x, {dim}, index)"


def take_along_dim(c: Draft) -> str:
    x = c.x(c.shape("x", *SHAPES))
    dim = c.dim(x)
    shape = broadcast(x, c.pick("index", None, "first-1"))
    c.integers("index", resized(shape, dim, c.length("count", 2, 1, 5)), x[dim])
    return f"f(x, index, {dim})"


def scatter(repeats: bool, reduces: bool = False) -> Build:
    """Backward is documented only for a source of the index's shape. The table has a longer one."""

    def build(c: Draft) -> str:
        x = c.x(c.shape("x", *SHAPES))
        dim = c.dim(x)
        index, shape = _index(c, x, dim, repeats)
        if not repeats and c.pick("source", None, "number"):
            return f"f(x, {dim}, {index}, 1.5)"
        c.floats("y", shape)
        return f"f(x, {dim}, {index}, y{_reduction(c, REDUCTIONS) if reduces else ''})"

    return build


def _reduction(c: Draft, ways: tuple[str, ...]) -> str:
    way = c.pick("reduce", *ways)
    c.keyword("include_self", False)
    if way not in ("sum", "mean"):
        c.traits.add("curved")
    return f", '{way}'"


def indexed(call: str, repeats: bool = True, reduces: bool = False) -> Build:
    """With one index for a whole slice. The call has `y`, `value` or neither."""

    def build(c: Draft) -> str:
        x = c.x(c.shape("x", *SHAPES))
        dim = c.dim(x)
        count = c.length("count", 2, 1, *[5] * repeats, 0)
        count, index = count if repeats else min(count, x[dim]), "index"
        if repeats:
            c.integers("index", (count,), x[dim])
        else:
            index = c.distinct("index", (count,), x[dim])
        if "y" in call:
            c.floats("y", resized(x, dim, count))
        if "value" in call:
            c.floats("value", ())
        return call.format(f"{dim}, {index}", _reduction(c, REDUCTIONS[1:]) if reduces else "")

    return build


def take(c: Draft) -> str:
    size = size_of(c.x(c.shape("x", *SHAPES)))
    low = c.pick("negative", None, True) and -size
    c.integers("index", c.shape("index", (5,), (2, 3), (), (0,)), size, low or 0)
    return "f(x, index)"


def put(c: Draft) -> str:
    size = size_of(c.x(c.shape("x", *SHAPES)))
    count, index = min(size, c.length("count", 3, 1, 0)), "index"
    if c.keyword("accumulate", True):
        c.integers("index", (count,), size, -size)
    else:
        index = c.distinct("index", (count,), size)
    c.floats("y", (count,))
    return f"f(x, {index}, y)"


def index_put(c: Draft) -> str:
    x = c.x(c.shape("x", *SHAPES[:3]))
    count, index = min(x[0], c.length("count", 3, 1, 0)), "index"
    if c.keyword("accumulate", True):
        c.integers("index", (count,), x[0], -x[0])
    else:
        index = c.distinct("index", (count,), x[0])
    indices = c.pick("indices", 1, 2)
    if indices == 2:
        c.integers("other", (count,), x[1], -x[1])
    c.floats("y", broadcast((count, *x[indices:]), c.pick("y", None, "row", "scalar")))
    return f"f(x, ({index},{' other' * (indices == 2)}), y)"


def _subscript(c: Draft, x: Shape, repeats: bool) -> tuple[str, Shape]:
    """With the shape of what it selects. That under a mask is one of its rows."""
    rows, columns, *rest = x
    count = c.length("count", 3, 1) if repeats else min(c.length("count", 2, 1), rows, columns)
    last = x[-1]
    forms: dict[str, tuple[str, Shape]] = {
        "step": ("1::2", (rows // 2, *x[1:])),
        "number": ("-1", x[1:]),
        "ellipsis": ("..., None, :-1", (*x[:-1], 1, last - 1)),
        "rows": ("{}", (count, *x[1:])),
        "columns": (":, {}", (rows, count, *rest)),
        "pairs": ("{0}, {0} - 1", (count, *rest)),
        "apart": ("{0}, ..., {0} % 2", (count, *x[1:-1])),
        "mask": ("mask", tuple(rest)),
        "row-mask": ("mask", x[1:]),
    }
    way = c.pick("at", *forms)
    text, shape = forms[way]
    if "mask" in way:
        c.mask("mask", x[:2] if way == "mask" else x[:1])
    elif "{" in text and repeats:
        c.integers("index", (count,), min(rows, columns), 1 - min(rows, columns))
        text = text.format("index")
    elif "{" in text:
        text = text.format(c.distinct("index", (count,), min(rows, columns)))
    return text, shape


def getitem(c: Draft) -> str:
    return f"x[{_subscript(c, c.x(c.shape('x', *SHAPES[:3])), repeats=True)[0]}]"


def setitem(c: Draft) -> str:
    text, shape = _subscript(c, c.x(c.shape("x", *SHAPES[:3])), repeats=False)
    way = c.pick("y", None, "scalar", "number")
    if way != "number":
        c.floats("y", broadcast(shape, way))
    return assigned(text, "1.5" if way == "number" else "y")


def under_a_mask(call: str) -> Build:
    def build(c: Draft) -> str:
        x = c.shape("x", *SHAPES, (2, 0))
        way = c.pick("mask", *WAYS[:3])
        c.x(broadcast(x, c.pick("first", None, *["row"] * (way is None))))
        c.mask("mask", broadcast(x, way))
        if "y" in call:
            c.floats("y", x)
        if "value" in call and c.pick("value", None, "tensor"):
            c.floats("value", ())
            return call
        return call.replace("value", "1.5")

    return build


def _table(c: Draft) -> int:
    rows = c.floats("w", c.shape("w", (4, 3), (3, 1)))[0]
    if c.keyword("max_norm", 99.0):
        c.traits.add("stateful")
    return rows


def embedding(c: Draft) -> str:
    """The padding row is documented to get no gradient, so it is not looked up."""
    rows = _table(c)
    padding = c.keyword("padding_idx", 0, -1)
    shape = c.shape("index", (5,), (2, 3), (), (0,))
    c.integers("index", shape, rows - (padding == -1), int(padding == 0))
    return "f(index, w)"


def embedding_bag(c: Draft) -> str:
    rows = _table(c)
    mode = c.keyword("mode", "sum", "max")
    shape = c.shape("index", (2, 3), (6,))
    c.integers("index", shape, rows)
    c.keyword("padding_idx", 0, -1)
    if mode == "sum":
        c.optional("per_sample_weights", shape)
    if len(shape) == 1:
        starts = [
            0,
            *[2] * c.pick("bags", 1, 2),
            *shape * bool(c.keyword("include_last_offset", True)),
        ]
        c.given("offsets", (len(starts),), starts)
        c.passes("offsets", Raw("offsets"))
    return "f(index, w)"


def _each(ways: tuple[str, ...]) -> str:
    return " ".join(f"x=131x67,count=99,reduce={way}" for way in ways)


SUBSCRIPTS = "x=263x257 x=263x257,at=rows,count=131 x=67x131,at=columns,count=67 x=67x131,at=mask"
MASKS = "x=263x257 x=3x1031,mask=row"
TABLES = "w=1031x67,index=33x17 w=5x3,index=67x67 w=3x1031"

FAMILIES = [
    *calls("gather", gather, LARGE),
    *calls("take_along_dim", take_along_dim, LARGE),
    *calls("scatter", scatter(repeats=False), UNIQUE),
    *calls("scatter_add", scatter(repeats=True), LARGE),
    *calls(
        "scatter_reduce", scatter(repeats=True, reduces=True), f"{LARGE} {_each(REDUCTIONS[1:])}"
    ),
    *calls("index_select", indexed("f(x, {})"), LARGE),
    *calls("index_add", indexed("f(x, {}, y)"), LARGE, alpha=(-2.5,)),
    *calls("index_copy", indexed("f(x, {}, y)", repeats=False), UNIQUE),
    *calls("index_fill", indexed("f(x, {}, value)"), LARGE),
    *calls(
        "index_reduce",
        indexed("f(x, {}, y{})", reduces=True),
        f"x=263x257,count=131,reduce=mean {_each(REDUCTIONS[1:])}",
    ),
    *calls("take", take, "x=263x257,index=4099 x=5,index=4099"),
    *calls("put", put, "x=263x257,count=4099 x=67x67,count=4099,accumulate=True"),
    *calls("index_put", index_put, "x=263x257,count=131 x=4099x3,count=4099,accumulate=True"),
    *calls("Tensor.__getitem__", getitem, f"{SUBSCRIPTS} x=5x3,at=rows,count=4099"),
    *calls("Tensor.__setitem__", setitem, SUBSCRIPTS),
    *calls("masked_select", under_a_mask("f(x, mask)"), MASKS),
    *calls("masked_fill", under_a_mask("f(x, mask, value)"), f"{MASKS} x=4099,value=tensor"),
    *calls("masked_scatter", under_a_mask("f(x, mask, y)"), MASKS),
    *calls("F.embedding", embedding, TABLES),
    *calls(
        "F.embedding_bag",
        embedding_bag,
        f"{TABLES} w=131x67,index=4099,mode=sum,per_sample_weights=True "
        "w=131x67,index=33x17,mode=max",
        turns=2,
    ),
]
