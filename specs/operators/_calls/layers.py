"""The valid calls of convolution, pooling and resampling."""

from __future__ import annotations

from typing import Any

from .drafts import PROBABILITY, Draft, Shape
from .families import Build, Family, calls

IMAGES = {1: ((5,), (6,)), 2: ((4, 5), (4, 4)), 3: ((3, 4, 3), (3, 3, 3))}
LARGE_IMAGES = {1: "4099", 2: "67x63", 3: "17x15x17"}


def _front(c: Draft, channels: int | None = None, may_lack_batch: bool = True) -> Shape:
    batch = c.length("batch", 2, 1, *[None] * may_lack_batch)
    return (*[batch] * (batch is not None), channels or c.length("channels", 2, 1))


def _uneven(rank: int, first: int, rest: int) -> Any:
    """Another number for the first dimension, so that mixing them up shows."""
    return (first, *[rest] * (rank - 1))


def _large(rank: int, *others: str) -> str:
    """A large image, many channels, and a large batch, and then the image in other calls."""
    image = f"image={LARGE_IMAGES[rank]}"
    sizes = [f"{image},batch=2,channels=8", "channels=67", "batch=131"]
    return " ".join([*sizes, *(f"{image},batch=1,channels=1,{each}" for each in others)])


def convolution(rank: int, is_transposed: bool) -> Build:
    def build(c: Draft) -> str:
        groups = c.keyword("groups", 2) or 1
        into, out = c.length("channels", 2, 1), c.length("filters", 2, 1)
        c.x((*_front(c, groups * into), *c.shape("image", *IMAGES[rank])))
        kernel = c.pick(
            "kernel", (2,) * rank, (1,) * rank, _uneven(rank, 2, 1)[::-1] if rank > 1 else (3,)
        )
        c.floats(
            "w", (groups * into, out, *kernel) if is_transposed else (groups * out, into, *kernel)
        )
        c.optional("bias", (groups * out,))
        stride = c.keyword("stride", 2, _uneven(rank, 3, 1))
        c.keyword("dilation", _uneven(rank, 2, 1))
        words = ["same"] * (stride is None and not is_transposed)
        c.keyword("padding", 1, _uneven(rank, 0, 1), *words)
        if is_transposed and stride:
            c.keyword("output_padding", _uneven(rank, 1, 0))
        return "f(x, w)"

    return build


def conv_tbc(c: Draft) -> str:
    x = c.x(c.shape("x", (4, 2, 3), (3, 1, 1)))
    filters = c.floats("w", (c.pick("kernel", 2, 3, 1), x[2], c.length("filters", 2, 1)))[2]
    c.floats("b", (filters,))
    return f"f(x, w, b, {c.pick('pad', 0, 1, 2)})"


def _pooled(c: Draft, rank: int) -> str:
    c.x((*_front(c), *c.shape("image", *IMAGES[rank])))
    kernel = c.pick("kernel", 2, 3, *[_uneven(rank, 3, 2)] * (rank > 1))
    c.keyword("stride", 1, 2, _uneven(rank, 3, 1))
    c.keyword("ceil_mode", True)
    return str(kernel)


def average(rank: int) -> Build:
    def build(c: Draft) -> str:
        kernel = _pooled(c, rank)
        c.keyword("padding", 1)
        c.keyword("count_include_pad", False)
        if rank > 1:
            c.keyword("divisor_override", 3)
        return f"f(x, {kernel})"

    return build


def maximum(rank: int) -> Build:
    def build(c: Draft) -> str:
        kernel = _pooled(c, rank)
        c.keyword("padding", 1)
        if kernel == "2":
            c.keyword("dilation", 2)
        c.keyword("return_indices", True)
        return f"f(x, {kernel})"

    return build


def power_mean(rank: int) -> Build:
    return lambda c: f"f(x, {c.pick('p', 2, 3, 1.5)}, {_pooled(c, rank)})"


def adaptive(rank: int) -> Build:
    def build(c: Draft) -> str:
        c.x((*_front(c), *c.shape("image", *IMAGES[rank])))
        kept = [(None, *[2] * (rank - 1))] * (rank > 1)
        return f"f(x, {c.pick('size', 3, 2, 1, _uneven(rank, 7, 2), *kept)})"

    return build


def unpool(rank: int) -> Build:
    def build(c: Draft) -> str:
        front, image = _front(c), c.shape("image", (2, 3, 2)[:rank], (1, 2, 1)[:rank])
        c.x((*front, *image))
        stride = c.keyword("stride", 3) or 2
        whole = (*front, *((each - 1) * stride + 2 for each in image))
        c.floats("pooled", whole, varies=False)
        c.passes("output_size", c.pick("sized", None, True) and whole[-rank:])
        return f"f(x, F.max_pool{rank}d(pooled, 2, {stride}, return_indices=True)[1], 2)"

    return build


def fractional(rank: int) -> Build:
    def build(c: Draft) -> str:
        front = _front(c, may_lack_batch=False)
        c.x((*front, *c.shape("image", (4, 5, 4)[:rank])))
        c.floats("u", (*front, rank), PROBABILITY, varies=False)
        way = c.pick("output", "size", "ratio")
        c.passes(f"output_{way}", 2 if way == "size" else (0.5,) * rank)
        return f"f(x, {c.pick('kernel', 2, _uneven(rank, 1, 2))}, _random_samples=u)"

    return build


MODES = {1: ("linear",), 2: ("bilinear", "bicubic"), 3: ("trilinear",)}


def _resized(c: Draft, rank: int) -> Any:
    """The scale factor, unless a size is passed."""
    c.x((*_front(c, may_lack_batch=False), *c.shape("image", *IMAGES[rank])))
    way = c.pick("to", 2, 1.5, 0.6, "smaller", "uneven", "one")
    sizes = {"smaller": 2, "uneven": _uneven(rank, 7, 3), "one": 1}
    return c.passes("size", sizes.get(way)) is None and c.passes("scale_factor", way)


def interpolate(rank: int) -> Build:
    def build(c: Draft) -> str:
        c.pick("rank", rank)
        mode = c.passes("mode", c.pick("mode", *MODES[rank], "nearest", "nearest-exact", "area"))
        if _resized(c, rank):
            c.keyword("recompute_scale_factor", True)
        if mode in MODES[rank]:
            c.keyword("align_corners", True)
        if mode in MODES[2]:
            c.keyword("antialias", True)
        return "f(x)"

    return build


def upsample(c: Draft) -> str:
    _resized(c, 2)
    return "f(x)"


def _sampled(c: Draft, rank: int) -> None:
    front = _front(c, may_lack_batch=False)
    c.x((*front, *c.shape("image", (3, 4, 2)[:rank], (1, 3, 2)[:rank])))
    c.floats("grid", (front[0], *c.shape("grid", (2, 3, 1)[:rank]), rank), (-1.7, 1.7))


def grid_sample(c: Draft) -> str:
    rank = c.pick("rank", 2, 3)
    _sampled(c, rank)
    c.keyword("mode", "nearest", *["bicubic"] * (rank == 2))
    c.keyword("padding_mode", "border", "reflection")
    c.passes("align_corners", c.pick("align_corners", False, True))
    return "f(x, grid)"


def grid_sampler(rank: int) -> Build:
    def build(c: Draft) -> str:
        _sampled(c, rank)
        mode, padding = c.pick("mode", *range(5 - rank)), c.pick("padding", 0, 1, 2)
        return f"f(x, grid, {mode}, {padding}, {c.pick('align_corners', False, True)})"

    return build


def affine_grid(c: Draft) -> str:
    batch, image = c.length("batch", 2, 1), c.shape("image", (3, 4), (2, 3, 2), (2, 2))
    c.x((batch, len(image), len(image) + 1))
    return f"f(x, {(batch, 2, *image)}, {c.pick('align_corners', False, True)})"


def _of_rank(rank: int) -> list[Family]:
    many = "channels=33,filters=35,bias=True batch=33,bias=True channels=17,groups=2"
    convolved = f"image={LARGE_IMAGES[rank]},batch=2,channels=8,bias=True {many}"
    pooled = _large(rank, "kernel=3,stride=2,padding=1")
    modes = [f"mode={each}" for each in (*MODES[rank][1:], "nearest", "nearest-exact", "area")]
    return [
        *calls(f"F.conv{rank}d", convolution(rank, is_transposed=False), convolved, turns=2),
        *calls(
            f"F.conv_transpose{rank}d", convolution(rank, is_transposed=True), convolved, turns=2
        ),
        *calls(f"F.avg_pool{rank}d", average(rank), pooled, turns=3),
        *calls(f"F.max_pool{rank}d", maximum(rank), pooled, turns=2),
        *calls(f"F.lp_pool{rank}d", power_mean(rank), _large(rank), values=(0.3, 2.0)),
        *calls(f"F.adaptive_avg_pool{rank}d", adaptive(rank), _large(rank, "size=1")),
        *calls(f"F.adaptive_max_pool{rank}d", adaptive(rank), _large(rank, "size=1")),
        *calls(
            f"F.max_unpool{rank}d",
            unpool(rank),
            f"image={LARGE_IMAGES[rank]},channels=4 channels=67",
        ),
        *calls(
            "F.interpolate",
            interpolate(rank),
            _large(rank, *modes, *["antialias=True,to=0.6"] * (rank == 2)).replace(
                "channels=8", "channels=8,to=0.6"
            ),
        ),
    ]


SAMPLED = "image=67x63,grid=33x35,channels=8 channels=67 batch=131"
VOLUMES = "image=17x15x17,grid=9x11x9"

FAMILIES = [
    *(family for rank in (1, 2, 3) for family in _of_rank(rank)),
    *calls("conv_tbc", conv_tbc, "x=131x17x33"),
    *calls("F.fractional_max_pool2d", fractional(2), _large(2)),
    *calls("F.fractional_max_pool3d", fractional(3), _large(3)),
    *calls(
        "F.upsample_bilinear F.upsample_nearest",
        upsample,
        "image=67x63,channels=4,to=1.5 channels=67",
    ),
    *calls(
        "F.grid_sample", grid_sample, f"{SAMPLED} grid=33x35,mode=bicubic rank=3,{VOLUMES}", turns=2
    ),
    *calls("grid_sampler_2d", grid_sampler(2), SAMPLED),
    *calls("grid_sampler_3d", grid_sampler(3), VOLUMES),
    *calls("F.affine_grid", affine_grid, "image=131x129 batch=131"),
]
