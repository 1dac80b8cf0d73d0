"""Operators that move, copy or select elements."""

from __future__ import annotations

from .points import Point
from .rows import NOT_FINITE, ZEROS, Place, at, kink, only, row, undefined

MATRIX = at(x=(2, 3), y=(2, 3))
CUBE = at(x=(2, 2, 2), y=(2, 2, 2))
VECTOR = at(x=(4,), y=(2,))
EMPTY = {"empty": at(x=(0, 3), y=(0, 3))}
SCALAR = {"scalar": at(x=0.7, y=-1.2)}
SCATTERED = at(x=(2, 3), index=[[2, 0], [1, 2]], y=(2, 2))
REPEATED = {"repeated": at(index=[[1, 1], [0, 2]])}
ROWS_OF = at(x=(3, 2), index=[2, 0], y=(2, 2))
SAME_ROW = {"repeated": at(index=[1, 1])}
MASKED = at(x=(2, 3), mask=[[True, False, True], [False, False, True]], y=(4,), value=0.7)
REDUCED = at(x=(3,), index=[0, 0, 2], y=(3,))
PRODUCT_ZEROS = {
    "zero-source": at(y=[0.0, 1.5, -2.0]),
    "two-zero-sources": at(y=[0.0, 0.0, -2.0]),
    "zero-self": at(x=[0.0, 0.0, 1.5]),
}
OVERWRITTEN = {"overwritten": at(x=(2,), index=[1, 1], y=(2,))}
SHORT_INDEX = {"short-index": at(x=[1.5, -0.5], index=[0], y=[2.5, -1.0, 0.5])}
EQUAL_TO_SELF = {"x": [3.0], "index": [0], "y": [3.0]}
TIED_SOURCES = {"tied-sources": kink(x=[0.0, 9.0], index=[0, 0, 1, 1], y=[2.0, 2.0, 2.0, 2.0])}


def moves(
    names: str,
    call: str,
    ordinary: Place = MATRIX,
    others: dict[str, Place] | None = None,
    traits: str = "",
    **also: str,
) -> list[Point]:
    variants = {name.replace("_", "-"): each for name, each in also.items()}
    return row(names, call, ordinary, others, also=variants, traits=f"linear complex {traits}")


def assigned(subscript: str, value: str = "y") -> str:
    """`t = x.clone(); t[subscript] = value; t`, as one expression."""
    return f"[t for t in [x.clone()] for t[{subscript}] in [{value}]][0]"


def reducing(ways: str, *suffixes: str) -> dict[str, str]:
    options = {"": "", "-without-self": ", include_self=False"}
    return {
        way + suffix: f"f(x, 0, index, y, '{way}'{options[suffix]})"
        for way in ways.split()
        for suffix in suffixes or options
    }


ROWS = [
    *moves(
        "clone alias_copy ravel t t_copy fliplr flipud adjoint", "f(x)", MATRIX, {**ZEROS, **EMPTY}
    ),
    *moves("Tensor.contiguous", "x.t().contiguous()"),
    *moves("Tensor.T", "x.T"),
    *moves("Tensor.H", "x.H"),
    *moves("Tensor.mT", "x.mT", CUBE),
    *moves("Tensor.mH", "x.mH", CUBE),
    *row(
        "Tensor.double Tensor.cdouble Tensor.float Tensor.cfloat",
        "f()",
        at(x=(3,)),
        traits="linear",
    ),
    *row(
        "Tensor.to", "f(torch.complex128)", MATRIX, also={"copy": "f(copy=True)"}, traits="linear"
    ),
    *row("Tensor.to_sparse", "f().to_dense()", MATRIX, traits="linear"),
    *moves("reshape view_copy", "f(x, (3, -1))"),
    *moves("Tensor.view", "f(3, -1)"),
    *moves("Tensor.view_as Tensor.reshape_as", "f(x.t())"),
    *row("view_as_complex", "f(x)", at(x=(3, 2)), traits="linear"),
    *moves("flatten", "f(x)", CUBE, SCALAR, dims="f(x, 0, 1)"),
    *moves("unflatten", "f(x, 0, (2, 2))", VECTOR),
    *moves(
        "squeeze squeeze_copy", "f(x)", at(x=(1, 3, 1)), SCALAR, dim="f(x, 2)", dims="f(x, (0, 1))"
    ),
    *moves("unsqueeze unsqueeze_copy", "f(x, -1)", MATRIX, SCALAR),
    *moves("atleast_1d atleast_2d atleast_3d", "f(x)", VECTOR, SCALAR),
    *moves("transpose transpose_copy swapaxes swapdims", "f(x, 0, 2)", CUBE),
    *moves("permute permute_copy", "f(x, (1, -1, 0))", CUBE),
    *moves("movedim moveaxis", "f(x, 0, 2)", CUBE),
    *moves("Tensor.expand", "f(2, -1, 3)", at(x=(2, 1))),
    *moves("Tensor.expand_as", "f(torch.ones(2, 3))", at(x=(2, 1)), SCALAR),
    *moves("broadcast_to expand_copy", "f(x, (2, 2, 3))", at(x=(2, 1)), SCALAR),
    *moves("broadcast_tensors", "f(x, y)", at(x=(2, 1), y=(3,))),
    *moves("Tensor.repeat", "f(2, 1, 2)", at(x=(2, 2)), none="f(0, 1)"),
    *moves("tile", "f(x, (2,))", MATRIX, SCALAR, longer="f(x, (2, 1, 1))"),
    *moves("repeat_interleave", "f(x, 2)", at(x=(2, 2), counts=[0, 3]), counts="f(x, counts, 1)"),
    *moves("flip", "f(x, (1,))", MATRIX, EMPTY, both="f(x, (0, 1))"),
    *moves("roll", "f(x, 1)", MATRIX, EMPTY, dims="f(x, (1, -4), (0, 1))"),
    *moves("rot90", "f(x)", twice="f(x, 2)", back="f(x, -1, (1, 0))"),
    *moves("narrow narrow_copy", "f(x, 1, 1, 2)", traits="selects", from_the_end="f(x, -1, -2, 1)"),
    *moves("select select_copy", "f(x, 1, -1)", traits="selects"),
    *moves("slice_copy", "f(x, 1, 0, 3, 2)", traits="selects"),
    *moves(
        "as_strided as_strided_copy",
        "f(x, (2, 2), (1, 2))",
        overlapping="f(x, (2, 3), (1, 1), 1)",
        repeating="f(x, (2, 2), (0, 1))",
    ),
    *moves("Tensor.unfold", "f(0, 2, 1)", VECTOR, with_gaps="f(0, 1, 2)"),
    *moves("unfold_copy", "f(x, 0, 2, 1)", VECTOR),
    *moves(
        "diagonal diagonal_copy linalg.diagonal",
        "f(x)",
        traits="selects",
        offset="f(x, offset=1)",
        outside="f(x, offset=-4)",
    ),
    *moves(
        "diag diagflat diag_embed", "f(x)", at(x=(2,)), {"matrix": at(x=(2, 3))}, offset="f(x, -1)"
    ),
    *moves(
        "tril triu", "f(x)", MATRIX, EMPTY, "selects in-place", above="f(x, 1)", below="f(x, -1)"
    ),
    *moves("chunk unsafe_chunk tensor_split", "f(x, 2, 1)", one_piece="f(x, 2, 1)[1]"),
    *moves("split unsafe_split split_copy", "f(x, 2, 1)", one_piece="f(x, 2, 1)[0]"),
    *moves("split_with_sizes split_with_sizes_copy", "f(x, (1, 0, 2), 1)"),
    *moves("hsplit vsplit dsplit", "f(x, 2)", CUBE),
    *moves("unbind unbind_copy", "f(x, 1)", one_piece="f(x, 1)[2]"),
    *moves(
        "cat concat concatenate stack",
        "f([x, y])",
        MATRIX,
        EMPTY,
        dim="f([x, y], -1)",
        same_tensor="f([x, x])",
    ),
    *only(
        "cat",
        "f([x, y])",
        {"beside-empty": at(x=(2, 2), y=(0,)), "real-and-complex": at(x=[1.5], y=[0.5 - 1j])},
        "linear",
    ),
    *moves(
        "hstack vstack dstack column_stack row_stack",
        "f([x, y])",
        MATRIX,
        {"vectors": at(x=(2,), y=(2,))},
    ),
    *moves("block_diag", "f(x, y)", at(x=(2, 2), y=(2,))),
    *moves("cartesian_prod", "f(x, y)", at(x=(3,), y=(2,))),
    *moves("meshgrid", "f(x, y, indexing='ij')", at(x=(3,), y=(2,)), xy="f(x, y, indexing='xy')"),
    *moves("combinations", "f(x)", at(x=(3,)), with_replacement="f(x, 2, True)"),
    *moves("constant_pad_nd", "f(x, (1, -1), 2.0)"),
    *moves(
        "F.pad",
        "f(x, (1, 2), value=2.0)",
        at(x=(1, 1, 4)),
        cropping="f(x, (-1, 1))",
        reflect="f(x, (2, 3), 'reflect')",
        replicate="f(x, (2, 1), 'replicate')",
        circular="f(x, (1, 2), 'circular')",
        reflect_cropping="f(x, (-1, 2), 'reflect')",
        replicate_cropping="f(x, (2, -1), 'replicate')",
    ),
    *row(
        "F.pad",
        {
            f"{mode}-2d": f"f(x, (1, 2, 1, 0), '{mode}')"
            for mode in ("reflect", "replicate", "circular")
        },
        at(x=(1, 1, 2, 3)),
        traits="linear",
    ),
    *row(
        "F.pad",
        {
            f"{mode}-3d": f"f(x, (1, 0, 0, 1, 1, 1), '{mode}')"
            for mode in ("reflect", "replicate", "circular")
        },
        at(x=(1, 1, 2, 2, 2)),
        traits="linear",
    ),
    *moves("F.pixel_shuffle", "f(x, 2)", at(x=(1, 4, 1, 2))),
    *moves("F.pixel_unshuffle", "f(x, 2)", at(x=(1, 1, 2, 4))),
    *moves("F.channel_shuffle", "f(x, 2)", at(x=(1, 6, 1, 1))),
    *moves(
        "F.unfold", "f(x, 2)", at(x=(1, 1, 3, 3)), spaced="f(x, 2, dilation=2, padding=1, stride=2)"
    ),
    *moves("F.fold", "f(x, (2, 3), 2)", at(x=(1, 4, 2))),
    *moves("fill", "f(x, 1.5)", traits="in-place"),
    *moves("Tensor.fill_", "x.clone().fill_(value)", MASKED),
    *moves("Tensor.zero_", "x.clone().zero_()"),
    *moves("Tensor.copy_", "x.clone().copy_(y)", MATRIX, {"broadcast": at(y=(3,))}, "selects"),
    *moves("Tensor.fill_diagonal_", "x.clone().fill_diagonal_(2.0)", traits="selects"),
    *moves(
        "Tensor.__getitem__",
        "x[:, ::2]",
        at(x=(2, 3), index=[2, 0, 2], mask=[True, False]),
        NOT_FINITE,
        "selects",
        number="x[-1, None]",
        repeated="x[:, index]",
        mask="x[mask]",
        pairs="x[[0, 0, 1], index]",
    ),
    *moves(
        "Tensor.__setitem__",
        assigned("1:, ::2"),
        at(x=(2, 3), y=(1, 2), index=[2, 0], mask=[True, False], value=0.7),
        NOT_FINITE,
        "selects",
        number=assigned("0", "0.0"),
        index=assigned(":, index"),
        mask=assigned("mask", "value"),
        from_itself=assigned("0", "2 * t[1]"),
    ),
    *moves(
        "gather",
        "f(x, 1, index)",
        SCATTERED,
        {**REPEATED, "fewer-rows": at(index=[[1]])},
        "selects",
    ),
    *moves("take_along_dim", "f(x, index, 1)", SCATTERED, REPEATED, "selects", flat="f(x, index)"),
    *moves(
        "take", "f(x, index)", SCATTERED, {**REPEATED, "negative": at(index=[-1, 5])}, "selects"
    ),
    *moves(
        "index_select",
        "f(x, 0, index)",
        ROWS_OF,
        {**SAME_ROW, "scalar-index": at(index=1)},
        "selects",
    ),
    *moves("masked_select", "f(x, mask)", MASKED, {"broadcast": at(x=(3,))}, "selects"),
    *moves(
        "masked_fill",
        "f(x, mask, 1.5)",
        MASKED,
        {"broadcast": at(mask=[True, False, False]), **NOT_FINITE},
        "selects in-place",
        tensor="f(x, mask, value)",
    ),
    *moves(
        "masked_scatter",
        "f(x, mask, y)",
        MASKED,
        {"broadcast": at(mask=[True, False, True])},
        "selects in-place",
    ),
    *moves(
        "scatter",
        "f(x, 1, index, y)",
        SCATTERED,
        None,
        "selects in-place",
        number="f(x, 1, index, 1.5)",
    ),
    *moves("scatter_add", "f(x, 1, index, y)", SCATTERED, REPEATED, "in-place"),
    *moves(
        "index_add",
        "f(x, 0, index, y)",
        ROWS_OF,
        SAME_ROW,
        "in-place",
        alpha="f(x, 0, index, y, alpha=-2.5)",
    ),
    *moves("index_copy", "f(x, 0, index, y)", ROWS_OF, None, "selects in-place"),
    *moves("index_fill", "f(x, 0, index, 1.5)", ROWS_OF, SAME_ROW, "selects in-place"),
    *row(
        "index_fill",
        {"tensor": "f(x, 0, index, value)"},
        at(x=(3, 2), index=[2, 0], value=0.7),
        {**SAME_ROW, "repeated-from-the-end": at(index=[2, -1])},
        traits="linear in-place",
    ),
    *moves(
        "index_put", "f(x, (index,), y)", ROWS_OF, {"broadcast": at(y=(2,))}, "selects in-place"
    ),
    *row(
        "index_put",
        {"accumulate": "f(x, (index,), y, True)"},
        ROWS_OF,
        SAME_ROW,
        traits="linear in-place",
    ),
    *moves("put", "f(x, index, y)", at(x=(2, 2), index=[3, 0], y=(2,)), None, "selects in-place"),
    *row(
        "put",
        {"accumulate": "f(x, index, y, True)"},
        at(x=(3,), index=[2, 0], y=(2,)),
        SAME_ROW,
        traits="linear in-place",
    ),
    *moves("select_scatter", "f(x, y, 1, -1)", at(x=(2, 3), y=(2,)), traits="selects"),
    *moves("slice_scatter", "f(x, y, 1, 0, 3, 2)", at(x=(2, 3), y=(2, 2)), traits="selects"),
    *moves("diagonal_scatter", "f(x, y, 1)", at(x=(2, 3), y=(2,)), traits="selects"),
    *moves(
        "as_strided_scatter",
        "f(x, y, (2,), (2,))",
        VECTOR,
        traits="selects",
        offset="f(x, y, (2,), (2,), 1)",
    ),
    *row("scatter_reduce", reducing("sum"), REDUCED, traits="linear in-place"),
    *row("scatter_reduce index_reduce", reducing("mean"), REDUCED, traits="linear in-place"),
    *row(
        "scatter_reduce index_reduce", reducing("prod"), REDUCED, PRODUCT_ZEROS, traits="in-place"
    ),
    *row(
        "scatter_reduce index_reduce",
        reducing("amax amin"),
        REDUCED,
        {**TIED_SOURCES, **NOT_FINITE},
        traits="in-place",
    ),
    *only(
        "scatter_reduce index_reduce",
        reducing("amax amin", ""),
        {"equal-to-self": kink(**EQUAL_TO_SELF)},
    ),
    *only(
        "scatter_reduce index_reduce",
        reducing("amax amin", "-without-self"),
        {"equal-to-self": at(**EQUAL_TO_SELF)},
    ),
    *row(
        "F.embedding",
        "f(index, w)",
        at(index=[[2, 0], [2, 2]], w=(3, 2)),
        ZEROS,
        traits="linear selects",
    ),
    *row(
        "F.embedding",
        {"max-norm": "f(index, w, max_norm=9.0)"},
        at(index=[2, 0], w=(3, 2)),
        traits="linear stateful",
    ),
    *row(
        "F.embedding_bag",
        {mode: f"f(index, w, offsets, mode='{mode}')" for mode in ("sum", "mean", "max")},
        at(index=[2, 0, 1, 1, 2], w=(3, 2), offsets=[0, 2]),
        {
            "empty-bag": at(offsets=[0, 0, 3]),
            "tie": kink(index=[0, 1], w=[[1.0], [1.0]], offsets=[0]),
        },
    ),
    *row(
        "F.embedding_bag",
        {
            "weighted": "f(index, w, offsets, mode='sum', per_sample_weights=y)",
            "last-offset": "f(index, w, offsets, include_last_offset=True)",
        },
        at(index=[2, 0, 2], w=(3, 2), offsets=[0, 2, 3], y=(3,)),
    ),
    # Their docstrings leave open which of two writes to one place wins.
    *only(
        "scatter index_copy",
        "f(x, 0, index, y)",
        {"repeated": undefined(x=(2,), index=[1, 1], y=(2,))},
    ),
    *only("index_put", "f(x, (index,), y)", {"repeated": undefined(x=(2,), index=[1, 1], y=(2,))}),
    # But whichever wins, the other has no effect.
    *only("scatter index_copy", "f(x, 0, index, y)", OVERWRITTEN, "linear"),
    *only("index_put", "f(x, (index,), y)", OVERWRITTEN, "linear"),
    *only("put", "f(x, index, y)", OVERWRITTEN, "linear"),
    *only("Tensor.__setitem__", assigned("index"), OVERWRITTEN, "linear"),
    *only("scatter scatter_add", "f(x, 0, index, y)", SHORT_INDEX, "linear"),
    *only("scatter_reduce", reducing("sum prod amax", ""), SHORT_INDEX),
    # These options are documented to give something other than the derivative.
    *only(
        "F.embedding",
        {
            "padding": "f(index, w, padding_idx=0)",
            "by-frequency": "f(index, w, scale_grad_by_freq=True)",
        },
        {"index": undefined(index=[2, 0, 2], w=(3, 1))},
    ),
    *row(
        "F.embedding_bag",
        {
            f"{mode}-padding": f"f(index, w, mode='{mode}', padding_idx=0)"
            for mode in ("sum", "mean", "max")
        },
        at(index=[[2, 0, 1], [0, 0, 0]], w=(3, 2)),
    ),
]
