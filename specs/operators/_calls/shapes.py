"""The valid calls of operators that move or copy elements."""

from __future__ import annotations

from typing import Callable

from conformance.laws import size_of

from .drafts import WAYS, Draft, Shape, broadcast, dims_of, resized
from .families import Build, calls
from .reductions import of_shapes

SHAPES = ((2, 3), (2, 3, 2, 2), (3, 3, 3), (3, 1, 2), (2, 0))
ANY = (*SHAPES, (4,), ())
MATRICES = ((2, 3), (3, 3), (3, 1), (0, 2))
CUBES = ((2, 2, 4), (2, 4, 2, 2), (4, 2, 2))
LARGE = "x=263x257 x=3x1031"
LARGE_CUBES = "x=42x40x40 x=2x4x258"
EXPANDED = f"{LARGE} x=3x1031,first=column x=2x33013"
PAIRS_OF_DIMS = ((0, 1), (-1, 0), (-2, -1), (1, 0))


def shaped(write: Callable[[Draft, Shape], str], shapes: tuple[Shape, ...] = SHAPES) -> Build:
    return lambda c: write(c, c.x(c.shape("x", *shapes)))


def one_of(call: str, name: str, *options: object, shapes: tuple[Shape, ...] = SHAPES) -> Build:
    return shaped(lambda c, x: call.format(c.pick(name, *options)), shapes)


def reshape(call: str) -> Build:
    def write(c: Draft, x: Shape) -> str:
        shapes = {"flat": (size_of(x),), "reversed": x[::-1], "longer": (1, *x, 1)}
        return call.format(shapes[c.pick("to", *shapes)])

    return shaped(write)


def two_dims(c: Draft, x: Shape) -> str:
    return "f(x, {}, {})".format(*c.pick("dims", *PAIRS_OF_DIMS))


def permute(c: Draft, x: Shape) -> str:
    dims = tuple(range(len(x)))
    orders = {"rolled": (*dims[1:], 0), "reversed": dims[::-1], "negative": (-1, *dims[:-1])}
    return f"f(x, {orders[c.pick('order', *orders)]})"


def unflatten(c: Draft, x: Shape) -> str:
    dim = c.dim(x)
    return f"f(x, {dim}, {(1, x[dim]) if x[dim] % 2 else (2, x[dim] // 2)})"


def expand(call: str) -> Build:
    def build(c: Draft) -> str:
        shape = c.shape("x", *SHAPES)
        c.x(broadcast(shape, c.pick("first", *WAYS[1:])))
        return call.format(shape)

    return build


def broadcast_tensors(c: Draft) -> str:
    shape = c.shape("x", *SHAPES[:3])
    c.x(broadcast(shape, c.pick("first", *WAYS[:3])))
    c.floats("y", broadcast(shape, c.pick("y", *WAYS[:4])))
    return "f(x, y)"


def repeat(call: str) -> Build:
    def write(c: Draft, x: Shape) -> str:
        ones = (1,) * len(x)
        times = {"last": (*ones[1:], 2), "first": (3, *ones[1:]), "ends": (2, *ones[2:], 2)}
        times.update(longer=(2, *ones[1:], 2), none=(0, *ones[1:]))
        return call.format(times[c.pick("times", *times)])

    return shaped(write, SHAPES[:4])


def repeat_interleave(c: Draft, x: Shape) -> str:
    dim = c.keyword("dim", *dims_of(x))
    way = c.pick("repeats", 2, "tensor")
    if way == "tensor":
        c.integers("counts", (size_of(x) if dim is None else x[dim],), 3)
    return f"f(x, {'counts' if way == 'tensor' else way})"


def roll(c: Draft, x: Shape) -> str:
    dims, shift = c.keyword("dims", -1, 0, (0, -1), (1, 1)), c.pick("shift", 1, -1, 5)
    return f"f(x, {(shift, 1) if isinstance(dims, tuple) else shift})"


def narrow(c: Draft, x: Shape) -> str:
    dim = c.dim(x)
    parts = {"end": (1, x[dim] - 1), "start": (0, 1), "negative": (-1, 1), "nothing": (0, 0)}
    return "f(x, {}, {}, {})".format(dim, *parts[c.pick("part", *parts)])


def select(c: Draft, x: Shape) -> str:
    return f"f(x, {c.dim(x)}, {c.pick('index', 0, -1, 1)})"


def _sliced(c: Draft, x: Shape) -> Shape:
    dim = c.passes("dim", c.dim(x))
    part = slice(c.keyword("start", 1, -2), c.keyword("end", -1, 99), c.keyword("step", 2))
    return resized(x, dim, len(range(x[dim])[part]))


def sliced(c: Draft, x: Shape) -> str:
    _sliced(c, x)
    return "f(x)"


def slice_scatter(c: Draft, x: Shape) -> str:
    c.floats("y", _sliced(c, x))
    return "f(x, y)"


def select_scatter(c: Draft, x: Shape) -> str:
    dim = c.dim(x)
    c.floats("y", tuple(n for place, n in enumerate(x) if place != dim % len(x)))
    return f"f(x, y, {dim}, {c.pick('index', 0, -1, 1)})"


def as_strided(c: Draft, x: Shape) -> str:
    rows = size_of(x) // 3
    strides = c.pick("strides", (2, 1), (1, 1), (0, 2), (1, 0))
    c.keyword("storage_offset", 1)
    return f"f(x, ({rows}, 2), {strides})"


def as_strided_scatter(c: Draft, x: Shape) -> str:
    rows = size_of(x) // 3
    strides = {"rows": (2, 1), "columns": (1, rows)}
    c.floats("y", (rows, 2))
    c.keyword("storage_offset", 1)
    return f"f(x, y, ({rows}, 2), {strides[c.pick('by', *strides)]})"


def unfold(call: str) -> Build:
    def write(c: Draft, x: Shape) -> str:
        return call.format(f"{c.dim(x)}, {c.pick('size', 2, 1, 3)}, {c.pick('step', 1, 2, 3)}")

    return shaped(write, ((3, 5), (3, 3, 3), (7,)))


def _diagonal(c: Draft, x: Shape, usual: tuple[int, int] = (0, 1)) -> Shape:
    offset, dims = c.keyword("offset", 1, -1) or 0, c.pick("dims", None, *PAIRS_OF_DIMS[1:])
    if dims:
        c.passes("dim1", dims[0])
        c.passes("dim2", dims[1])
    first, second = (each % len(x) for each in dims or usual)
    length = min(x[first] + min(offset, 0), x[second] - max(offset, 0))
    return (*(n for place, n in enumerate(x) if place not in (first, second)), max(0, length))


def diagonal(c: Draft, x: Shape) -> str:
    _diagonal(c, x)
    return "f(x)"


def diagonal_scatter(c: Draft, x: Shape) -> str:
    c.floats("y", _diagonal(c, x))
    return "f(x, y)"


def _some_pieces(c: Draft, call: str) -> str:
    return call + {None: "", "last": "[-1]", "first": "[0]"}[c.pick("piece", None, "last", "first")]


def split(*counts: object) -> Build:
    def write(c: Draft, x: Shape) -> str:
        c.keyword("dim", *dims_of(x)[::2])
        return _some_pieces(c, f"f(x, {c.pick('into', *counts)})")

    return shaped(write, ((3, 5), (2, 3, 2, 2), (3, 3, 3)))


def split_with_sizes(c: Draft, x: Shape) -> str:
    dim = c.passes("dim", c.dim(x))
    return _some_pieces(c, f"f(x, (1, 0, {x[dim] - 1}))")


def unbind(c: Draft, x: Shape) -> str:
    c.keyword("dim", *dims_of(x))
    return _some_pieces(c, "f(x)")


def joined(is_stacked: bool) -> Build:
    def write(c: Draft, x: Shape) -> str:
        dim = c.keyword("dim", -1, 1, -2) or 0
        length = x[dim] if is_stacked else c.length("y", 2, 1, 0)
        c.floats("y", resized(x, dim, length))
        return f"f({c.pick('tensors', '[x,y]', '[y,x,x]', '[x,y,x]')})".replace(",", ", ")

    return shaped(write, SHAPES[:4])


def pair(*shapes: Shape, call: str = "f([x, y])") -> Build:
    def write(c: Draft, x: Shape) -> str:
        c.floats("y", x)
        return call

    return shaped(write, shapes)


def vectors(c: Draft) -> str:
    names = "xyz"[: c.pick("tensors", 2, 3, 1)]
    for name, length in zip(names, (c.length("x", 3, 2, 1), c.length("y", 3, 2), 2)):
        c.floats(name, (length,))
    return f"f({', '.join(names)})"


def block_diag(c: Draft) -> str:
    c.x(c.shape("x", (2, 3), (3,), ()))
    c.floats("y", c.shape("y", (2, 2), (2,), (0, 2)))
    return "f(x, y, x)"


def padding(c: Draft, rank: int) -> tuple[int, ...]:
    widths = c.pick("pad", (1, 2), (2, 0), (0, 1), (-1, 2))
    return (*widths, 0, 1, 2, 1)[: 2 * rank]


def pad(c: Draft) -> str:
    mode = c.keyword("mode", "reflect", "replicate", "circular")
    rank = c.pick("rank", 1, 2, 3)
    batch = c.length("batch", 2, 1, None)
    length = c.length("length", 4, 3)
    c.x((*[batch] * (batch is not None), c.length("channels", 2, 1), *(3, 3, length)[-rank:]))
    if mode is None:
        c.keyword("value", 1.5)
    return f"f(x, {padding(c, rank)})"


def constant_pad(c: Draft, x: Shape) -> str:
    return f"f(x, {padding(c, c.pick('rank', 1, 2))}, 1.5)"


def shuffle(call: str, grow: Callable[[Shape, int], Shape]) -> Build:
    def build(c: Draft) -> str:
        x, factor = c.shape("x", (1, 2, 1, 2), (2, 1, 2, 2), (2, 3, 2, 1)), c.pick("by", 2, 3, 1)
        c.x(grow(x, factor))
        return call.format(factor)

    return build


def _windows(c: Draft) -> tuple[Shape, Shape, Shape, int]:
    """Of `unfold` and `fold`: the batch and channels, the image, the kernel, and the count."""
    batch = c.length("batch", 2, 1, None)
    front = (*[batch] * (batch is not None), c.length("channels", 2, 1))
    image, kernel = c.shape("image", (3, 5), (4, 4)), c.pick("kernel", (2, 2), (1, 3), (2, 1))
    options = [c.keyword(*each) for each in _SPACINGS]
    dilation, margin, stride = (
        each or usual for each, usual in zip(options, ((1, 1), (0, 0), (1, 1)))
    )
    sides = zip(image, kernel, dilation, margin, stride)
    count = size_of([(n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, d, p, s in sides])
    return front, image, kernel, count


_SPACINGS = (("dilation", (2, 1)), ("padding", (1, 1), (0, 2)), ("stride", (2, 2), (1, 3)))


def im2col(c: Draft) -> str:
    front, image, kernel, _ = _windows(c)
    c.x((*front, *image))
    return f"f(x, {kernel})"


def col2im(c: Draft) -> str:
    front, image, kernel, count = _windows(c)
    c.x((*front[:-1], front[-1] * size_of(kernel), count))
    return f"f(x, {image}, {kernel})"


def copy(c: Draft, x: Shape) -> str:
    c.floats("y", broadcast(x, c.pick("y", *WAYS)))
    return "x.clone().copy_(y)"


def fill(c: Draft, x: Shape) -> str:
    c.floats("value", ())
    return "x.clone().fill_(value)"


FAMILIES = [
    *calls("clone alias_copy ravel atleast_1d atleast_2d atleast_3d", of_shapes(*ANY), LARGE),
    *calls("fliplr flipud adjoint", of_shapes(*SHAPES), LARGE),
    *calls("t t_copy", of_shapes(*MATRICES, (3,)), LARGE),
    *calls("Tensor.T", of_shapes(*MATRICES, call="x.T"), LARGE),
    *calls("Tensor.H", of_shapes(*MATRICES, call="x.H"), LARGE),
    *calls("Tensor.mT", of_shapes(*SHAPES, call="x.mT"), LARGE),
    *calls("Tensor.mH", of_shapes(*SHAPES, call="x.mH"), LARGE),
    *calls("Tensor.contiguous", of_shapes(*SHAPES, call="x.transpose(0, -1).contiguous()"), LARGE),
    *calls("Tensor.double Tensor.cdouble", of_shapes(*ANY, call="f()"), LARGE),
    *calls("Tensor.float Tensor.cfloat", of_shapes(*ANY, call="f()"), "x=3x1031"),
    *calls("Tensor.to", of_shapes(*ANY, call="f(torch.complex128)"), LARGE),
    *calls("Tensor.to_sparse", of_shapes(*SHAPES[:4], call="f().to_dense()"), "x=3x1031"),
    *calls("reshape view_copy", reshape("f(x, {})"), LARGE),
    *calls("Tensor.view", reshape("x.contiguous().view({})"), LARGE),
    *calls("Tensor.view_as", reshape("x.contiguous().view_as(torch.ones({}))"), LARGE),
    *calls("Tensor.reshape_as", reshape("f(torch.ones({}))"), LARGE),
    *calls("flatten", of_shapes(*SHAPES[1:4]), LARGE, start_dim=(1, -2), end_dim=(-2,)),
    *calls("unflatten", shaped(unflatten, SHAPES[:4]), LARGE),
    *calls(
        "squeeze squeeze_copy",
        of_shapes((1, 3, 1), (2, 1, 3, 1), (3, 2)),
        "x=263x1x257",
        dim=(-1, 0, (0, -1)),
    ),
    *calls("unsqueeze unsqueeze_copy", one_of("f(x, {})", "dim", -1, 0, 1, -2), LARGE),
    *calls("transpose transpose_copy swapaxes swapdims movedim moveaxis", shaped(two_dims), LARGE),
    *calls("movedim moveaxis", one_of("f(x, (0, -1), {})", "to", (1, 0), (-1, -2)), LARGE),
    *calls("permute permute_copy", shaped(permute), f"{LARGE} {LARGE_CUBES}"),
    *calls("Tensor.expand", expand("f({})"), EXPANDED),
    *calls("Tensor.expand_as", expand("f(torch.ones({}))"), EXPANDED),
    *calls("broadcast_to expand_copy", expand("f(x, {})"), EXPANDED),
    *calls("broadcast_tensors", broadcast_tensors, "x=263x257,y=row"),
    *calls("Tensor.repeat", repeat("f({})"), LARGE),
    *calls("tile", repeat("f(x, {})"), LARGE),
    *calls(
        "repeat_interleave",
        shaped(repeat_interleave, SHAPES[:4]),
        f"{LARGE} x=1031x3,dim=0,repeats=tensor",
    ),
    *calls("flip", one_of("f(x, {})", "dims", (-1,), (0,), (0, -1), (1,)), LARGE),
    *calls("roll", shaped(roll), f"{LARGE} x=67x131,dims=-1"),
    *calls("rot90", of_shapes(*SHAPES[:4]), LARGE, k=(2, 3, -1), dims=((1, 0), (-1, 0))),
    *calls("narrow narrow_copy", shaped(narrow, SHAPES[:3]), LARGE),
    *calls("select select_copy", shaped(select, SHAPES[:3]), LARGE),
    *calls("slice_copy", shaped(sliced, SHAPES[:3]), "x=263x257,start=1 x=3x1031,step=2"),
    *calls("slice_scatter", shaped(slice_scatter, SHAPES[:3]), "x=263x257,start=1 x=3x1031,step=2"),
    *calls("select_scatter", shaped(select_scatter, SHAPES[:3]), LARGE),
    *calls(
        "as_strided as_strided_copy",
        shaped(as_strided, SHAPES[:3]),
        f"{LARGE} x=3x1031,strides=(1,1)",
    ),
    *calls("as_strided_scatter", shaped(as_strided_scatter, SHAPES[:2]), "x=3x1031"),
    *calls("Tensor.unfold", unfold("f({})"), LARGE),
    *calls("unfold_copy", unfold("f(x, {})"), LARGE),
    *calls("diagonal diagonal_copy linalg.diagonal", shaped(diagonal, SHAPES[:4]), LARGE),
    *calls("diagonal_scatter", shaped(diagonal_scatter, SHAPES[:4]), LARGE),
    *calls("diag_embed", shaped(diagonal, ((2, 3), (3, 3), (2, 2, 2))), "x=3x131"),
    *calls("diag", of_shapes((3,), *MATRICES), "x=263x257 x=131", diagonal=(1, -2)),
    *calls("diagflat", of_shapes((3,), (2, 2)), "x=257", offset=(1, -2)),
    *calls("tril triu", of_shapes(*SHAPES, (4, 2)), LARGE, diagonal=(1, -1, 3)),
    *calls("chunk unsafe_chunk", split(2, 3, 7), LARGE),
    *calls("tensor_split", split(2, 4, (1, 2), (2, 1)), LARGE),
    *calls("split unsafe_split split_copy", split(100, 2, 1), "x=263x257,dim=-1 x=3x1031,into=2"),
    *calls("split_with_sizes split_with_sizes_copy", shaped(split_with_sizes, SHAPES[:4]), LARGE),
    *calls(
        "hsplit vsplit dsplit", one_of("f(x, {})", "at", (1,), (1, 3), shapes=CUBES), LARGE_CUBES
    ),
    *calls("unbind unbind_copy", shaped(unbind, SHAPES[:4]), "x=3x22003 x=67x17"),
    *calls("cat concat concatenate", joined(False), f"{LARGE} x=1031x3,dim=-1"),
    *calls("stack", joined(True), "x=263x129 x=1031x3,dim=-1"),
    *calls("hstack vstack dstack column_stack row_stack", pair(*SHAPES, (3,)), "x=263x129 x=1031"),
    *calls("block_diag", block_diag, "x=131x67"),
    *calls("cartesian_prod", vectors, "x=263,y=131"),
    *calls("meshgrid", vectors, "x=263,y=131", indexing=("ij", "xy")),
    *calls("combinations", of_shapes((4,), (1,)), "x=211", r=(3, 1), with_replacement=(True,)),
    *calls("constant_pad_nd", shaped(constant_pad, SHAPES[:3]), LARGE),
    *calls(
        "F.pad",
        pad,
        " ".join(
            f"mode={mode},{size}"
            for mode in ("", "reflect", "replicate", "circular")
            for size in (
                "length=1031,batch=2,channels=33",
                "rank=2,length=67,batch=33",
                "rank=3,length=67",
            )
        ),
    ),
    *calls(
        "F.pixel_shuffle",
        shuffle("f(x, {})", lambda x, n: resized(x, 1, x[1] * n * n)),
        "x=3x5x33x35",
    ),
    *calls(
        "F.pixel_unshuffle",
        shuffle("f(x, {})", lambda x, n: (*x[:2], x[2] * n, x[3] * n)),
        "x=3x5x33x35",
    ),
    *calls(
        "F.channel_shuffle",
        shuffle("f(x, {})", lambda x, n: resized(x, 1, x[1] * n)),
        "x=3x11x33x35",
    ),
    *calls("F.unfold", im2col, "batch=3,channels=3,image=45x47 batch=33,channels=17"),
    *calls("F.fold", col2im, "batch=3,channels=5,image=35x35 batch=33,channels=17"),
    *calls("fill", of_shapes(*ANY, call="f(x, 1.5)"), "x=3x1031"),
    *calls("Tensor.fill_", shaped(fill, ANY), LARGE),
    *calls("Tensor.zero_", of_shapes(*ANY, call="x.clone().zero_()"), "x=3x1031"),
    *calls("Tensor.copy_", shaped(copy), f"{LARGE} x=1031x3,y=row"),
    *calls(
        "Tensor.fill_diagonal_",
        one_of("x.clone().fill_diagonal_(2.0, {})", "wrap", False, True, shapes=((2, 3), (7, 2))),
        LARGE,
    ),
]
