"""Convolution, pooling, resampling, normalisation and attention."""

from __future__ import annotations

from conformance.laws import nested

from .points import Point
from .rows import (
    LARGE,
    NOT_FINITE,
    TINY,
    VAST,
    ZEROS,
    at,
    between,
    fixed,
    kink,
    only,
    positive,
    row,
)

SIGNALS = {1: (1, 2, 4), 2: (1, 1, 3, 4), 3: (1, 1, 2, 2, 3)}
CONVOLVED = {1: (1, 2, 4), 2: (1, 2, 2, 3), 3: (1, 2, 2, 1, 3)}
KERNELS = {1: (2,), 2: (2, 2), 3: (2, 1, 2)}
CHANNELS = at(x=(3, 2), w=(2,), b=(2,), mean=fixed([0.2, -0.4]), var=fixed([1.5, 0.6]))
IMAGES = at(x=(2, 2, 3), w=(2,), b=(2,), mean=fixed([0.2, -0.4]), var=fixed([1.5, 0.6]))
SCALES = {**LARGE, **ZEROS, "zero-weight": at(w=[0.0, 0.0])}
GRID = at(x=(1, 1, 2, 3), grid=[[[[-0.45, 0.3], [0.85, -0.15], [1.25, -1.35]]]])
VOLUME = at(x=(1, 1, 2, 2, 2), grid=[[[[[-0.45, 0.3, 0.15], [1.25, -0.15, -0.85]]]]])
ATTENDED = at(
    q=(1, 1, 2, 2),
    k=(1, 1, 3, 2),
    v=(1, 1, 3, 2),
    bias=(2, 3),
    mask=[[True, False, True], [True, True, False]],
)
HEADS = "f(q, k, k, 2, {}, w, b, None, None, False, 0.0, out, None{})"
CELL = at(x=(1, 2), h=(1, 1), c=(1, 1), w=(4, 2), u=(4, 1), b=(4,))


def convolutions(rank: int) -> list[Point]:
    inputs = at(x=CONVOLVED[rank], w=(2, 2, *KERNELS[rank]), b=(2,))
    grouped = at(x=CONVOLVED[rank], w=(2, 1, *KERNELS[rank]))
    shapes = {
        **ZEROS,
        "unbatched": at(x=CONVOLVED[rank][1:]),
        "empty": at(x=(0, *CONVOLVED[rank][1:])),
    }
    spaced = {
        "strided": "f(x, w, stride=2, padding=1)",
        "dilated": "f(x, w, padding=1, dilation=2)",
    }
    plain, transposed = f"F.conv{rank}d", f"F.conv_transpose{rank}d"
    return [
        *row(
            plain, "f(x, w, b)", inputs, shapes, also={**spaced, "same": "f(x, w, padding='same')"}
        ),
        *row(
            transposed,
            "f(x, w, b)",
            inputs,
            shapes,
            also={
                "strided": "f(x, w, stride=2, output_padding=1)",
                "dilated": "f(x, w, dilation=2)",
            },
        ),
        *row(f"{plain} {transposed}", {"groups": "f(x, w, groups=2)"}, grouped, traits="complex"),
    ]


def poolings(rank: int) -> list[Point]:
    pair = (1,) * (rank + 1) + (2,)
    window = pair[2:] if rank > 1 else 2
    signal, tie = at(x=SIGNALS[rank]), {"tie": kink(x=nested([1.0, 1.0], pair))}
    unbatched = {"unbatched": at(x=SIGNALS[rank][1:])}
    overhanging = f"f(x, {2 if rank == 3 else 3}, 2, ceil_mode=True)"  # Its last window is cut.
    averages = {
        "padded": "f(x, 2, 1, 1)",
        "padding-not-counted": "f(x, 2, 1, 1, count_include_pad=False)",
        "ceil": "f(x, 2, 3, 1, ceil_mode=True)",
        "overhanging": overhanging,
        **({"divisor": "f(x, 2, divisor_override=3)"} if rank > 1 else {}),
    }
    maxima = {
        "overlapping": "f(x, 2, 1, 1)",
        "dilated": "f(x, 2, 1, 1, 2)",
        "ceil": "f(x, 2, 3, ceil_mode=True)",
        "overhanging": overhanging,
        "indices": "f(x, 2, return_indices=True)",
    }
    return [
        *row(
            f"F.avg_pool{rank}d",
            "f(x, 2)",
            signal,
            {**ZEROS, **unbatched},
            also=averages,
            traits="linear",
        ),
        *row(
            f"F.adaptive_avg_pool{rank}d",
            "f(x, 3)",
            signal,
            unbatched,
            also={"global": "f(x, 1)"},
            traits="linear",
        ),
        *row(
            f"F.max_pool{rank}d",
            "f(x, 2)",
            signal,
            {**unbatched, **NOT_FINITE},
            also=maxima,
            traits="selects",
        ),
        *only(f"F.max_pool{rank}d", f"f(x, {window})", tie),
        *row(
            f"F.adaptive_max_pool{rank}d",
            "f(x, 1)",
            signal,
            {**tie, **unbatched},
            also={"overlapping": "f(x, 3, True)"},
            traits="selects",
        ),
        *row(f"F.lp_pool{rank}d", "f(x, 2, 2)", signal, also={"p-3": "f(x.abs(), 3, 2)"}),
        *only(
            f"F.lp_pool{rank}d", f"f(x, 2, {window})", {"origin": kink(x=nested([0.0, 0.0], pair))}
        ),
        *row(
            f"F.max_unpool{rank}d",
            "f(x, index, 2)",
            at(x=pair, index=nested([0, 3], pair)),
            traits="linear",
        ),
    ]


def resizings(rank: int, modes: str) -> list[Point]:
    calls = {}
    for mode in modes.split():
        calls[f"{mode}-{rank}d-up"] = f"f(x, scale_factor=1.7, mode='{mode}')"
        calls[f"{mode}-{rank}d-down"] = f"f(x, size=2, mode='{mode}')"
        if "linear" in mode or "cubic" in mode:
            calls[f"{mode}-corners"] = f"f(x, size=3, mode='{mode}', align_corners=True)"
            calls[f"{mode}-same-size"] = f"f(x, scale_factor=1.2, mode='{mode}')"
        if mode in ("bilinear", "bicubic"):
            calls[f"{mode}-antialias"] = f"f(x, size=2, mode='{mode}', antialias=True)"
        if "nearest" in mode:
            calls[f"{mode}-{rank}d-same-size"] = f"f(x, scale_factor=1.2, mode='{mode}')"
            calls[f"{mode}-{rank}d-double-size"] = f"f(x, scale_factor=2.2, mode='{mode}')"
    return row("F.interpolate", calls, at(x=SIGNALS[rank]), traits="linear")


def samplings(modes: str) -> dict[str, str]:
    return {
        f"{mode}-{padding}{'-corners' * corners}": f"f(x, grid, '{mode}', '{padding}', {corners})"
        for mode in modes.split()
        for padding in ("zeros", "border", "reflection")
        for corners in (False, True)
    }


ROWS = [
    *row(
        "F.linear",
        "f(x, w, b)",
        at(x=(2, 3), w=(2, 3), b=(2,)),
        {
            **ZEROS,
            **NOT_FINITE,
            "vector": at(x=(3,)),
            "batch": at(x=(2, 1, 3)),
            "empty": at(x=(0, 3)),
        },
        also={"no-bias": "f(x, w)"},
        traits="complex",
    ),
    *row(
        "F.bilinear",
        "f(x, y, w, b)",
        at(x=(2, 2), y=(2, 3), w=(1, 2, 3), b=(1,)),
        ZEROS,
        also={"no-bias": "f(x, y, w)"},
    ),
    *(point for rank in (1, 2, 3) for point in convolutions(rank) + poolings(rank)),
    *row("conv_tbc", "f(x, w, b, 1)", at(x=(3, 1, 2), w=(2, 2, 1), b=(1,))),
    *row(
        "F.fractional_max_pool2d",
        "f(x, 2, output_size=2, _random_samples=u)",
        at(x=(1, 1, 3, 4), u=fixed([[[0.3, 0.8]]])),
        traits="selects",
    ),
    *row(
        "F.fractional_max_pool2d",
        {"random": "f(x, 2, output_size=2)"},
        at(x=(1, 1, 3, 5)),
        traits="random",
    ),
    *row(
        "F.fractional_max_pool3d",
        "f(x, (1, 1, 2), output_size=(1, 1, 2), _random_samples=u)",
        at(x=(1, 1, 2, 2, 4), u=fixed([[[0.3, 0.8, 0.5]]])),
        traits="selects",
    ),
    *resizings(1, "nearest nearest-exact linear area"),
    *resizings(2, "nearest nearest-exact bilinear bicubic area"),
    *resizings(3, "nearest nearest-exact trilinear"),
    *row(
        "F.upsample_bilinear F.upsample_nearest",
        "f(x, size=(3, 4))",
        at(x=(1, 1, 2, 3)),
        traits="linear",
    ),
    *row(
        "F.grid_sample",
        samplings("bilinear bicubic"),
        GRID,
        also={"nearest": "f(x, grid, 'nearest', align_corners=False)"},
    ),
    *row(
        "F.grid_sample",
        {f"3d-{name}": call for name, call in samplings("bilinear").items()},
        VOLUME,
    ),
    *only(
        "F.grid_sample",
        "f(x, grid, align_corners=True)",
        {
            "on-a-pixel": kink(
                x=fixed([[[[0.0, 1.0, 3.0], [0.0, 1.0, 3.0]]]]), grid=[[[[0.0, 0.3]]]]
            ),
            "on-a-peak": kink(
                x=fixed([[[[0.0, 1.0, 0.5], [0.0, 1.0, 0.5]]]]), grid=[[[[0.0, 0.3]]]]
            ),
        },
    ),
    *row("grid_sampler_2d", "f(x, grid, 0, 0, False)", GRID),
    *row("grid_sampler_3d", "f(x, grid, 0, 0, False)", VOLUME),
    *row(
        "F.affine_grid",
        "f(x, (1, 1, 2, 3), False)",
        at(x=(1, 2, 3)),
        also={"corners": "f(x, (1, 1, 2, 3), True)"},
        traits="linear",
    ),
    *row(
        "F.batch_norm",
        "f(x, None, None, w, b, True)",
        CHANNELS,
        {**SCALES, "images": at(x=(2, 2, 2)), "constant": at(x=[[1.0, 2.0], [1.0, 2.0]])},
        also={
            "plain": "f(x, None, None, training=True)",
            "eps": "f(x, None, None, w, b, True, eps=0.5)",
        },
    ),
    *row("F.batch_norm", {"eval": "f(x, mean, var, w, b)"}, CHANNELS, SCALES),
    *row("F.batch_norm", {"running": "f(x, mean, var, w, b, True)"}, CHANNELS, traits="stateful"),
    *row(
        "native_batch_norm",
        "f(x, w, b, None, None, True, 0.1, 1e-5)[0]",
        CHANNELS,
        also={"eval": "f(x, w, b, mean, var, False, 0.1, 1e-5)[0]"},
    ),
    *row(
        "native_batch_norm",
        {"running": "f(x, w, b, mean, var, True, 0.1, 1e-5)[0]"},
        CHANNELS,
        traits="stateful",
    ),
    *row(
        "F.instance_norm",
        "f(x, weight=w, bias=b)",
        IMAGES,
        SCALES,
        also={"plain": "f(x, eps=0.5)", "eval": "f(x, mean, var, w, b, False)"},
    ),
    *row("F.instance_norm", {"running": "f(x, mean, var, w, b)"}, IMAGES, traits="stateful"),
    *row(
        "F.group_norm",
        "f(x, 1, w, b)",
        IMAGES,
        SCALES,
        also={"groups": "f(x, 2, w, b, 0.5)", "plain": "f(x, 2)", "bias-only": "f(x, 2, None, b)"},
    ),
    *row("native_group_norm", "f(x, w, b, 2, 2, 3, 1, 1e-5)[0]", IMAGES),
    *row(
        "F.layer_norm",
        "f(x, (3,), w, b)",
        at(x=(2, 3), w=(3,), b=(3,)),
        {**LARGE, **ZEROS, **TINY, "constant": at(x=[[1.0, 1.0, 1.0]]), "empty": at(x=(0, 3))},
        also={
            "plain": "f(x, (2, 3), eps=0.5)",
            "bias-only": "f(x, (3,), None, b)",
            "weight-only": "f(x, (3,), w)",
        },
    ),
    # It has no public function, and is what both forms of nn.utils' weight_norm call.
    *row("_weight_norm", "f(v, g, 0)", at(v=(2, 3), g=(2, 1))),
    *row("native_layer_norm", "f(x, (3,), w, b, 1e-5)[0]", at(x=(2, 3), w=(3,), b=(3,))),
    *row(
        "F.rms_norm",
        "f(x, (3,), w, 0.01)",
        at(x=(2, 3), w=(3,)),
        {**LARGE, **ZEROS, **TINY},
        also={"plain": "f(x, (2, 3))"},
    ),
    *row(
        "F.local_response_norm",
        "f(x, 2, alpha=0.5)",
        at(x=(1, 3, 2)),
        {**ZEROS, **LARGE},
        also={"options": "f(x, 3, 0.5, 1.5, 2.0)"},
    ),
    *row(
        "F.normalize",
        "f(x)",
        at(x=(2, 3)),
        {**LARGE, **TINY, **ZEROS, "one-zero": at(x=[[0.0, 1.5, -2.0]])},
        also={"p-1": "f(x, 1.0)", "p-3": "f(x, 3.0, 0)", "p-inf": "f(x, float('inf'))"},
        traits="complex",
    ),
    *row("F.normalize", {"eps": "f(x, eps=0.5)"}, at(x=[[0.1, -0.2], [1.5, 0.7]]), ZEROS),
    *row(
        "F.cosine_similarity",
        "f(x, y)",
        at(x=(2, 3), y=(2, 3)),
        {
            **LARGE,
            **TINY,
            "parallel": at(x=[[1.0, 2.0]], y=[[2.0, 4.0]]),
            "broadcast": at(y=(1, 3)),
        },
        also={"dim-0": "f(x, y, 0)"},
    ),
    *only(
        "F.cosine_similarity",
        "f(x, y, eps=0.5)",
        {
            "below-eps": at(x=[[0.1, -0.2]], y=[[1.5, 0.7]]),
            "zero-vector": at(x=[[0.0, 0.0]], y=[[1.5, 0.7]]),
        },
    ),
    *row(
        "F.pairwise_distance",
        "f(x, y)",
        at(x=(2, 3), y=(2, 3)),
        {"broadcast": at(y=(3,))},
        also={
            "p-1": "f(x, y, 1.0)",
            "p-3": "f(x, y, 3.0, 0.1, True)",
            "p-inf": "f(x, y, float('inf'))",
        },
    ),
    *only(
        "F.pairwise_distance", "f(x, y, eps=0.0)", {"equal": kink(x=[[1.0, 2.0]], y=[[1.0, 2.0]])}
    ),
    *row(
        "F.scaled_dot_product_attention",
        "f(q, k, v)",
        ATTENDED,
        {**ZEROS, **VAST, "rank-3": at(q=(1, 2, 2), k=(1, 3, 2), v=(1, 3, 1))},
        also={
            "causal": "f(q, k, v, is_causal=True)",
            "scale": "f(q, k, v, scale=0.3)",
            "bias": "f(q, k, v, bias)",
            "mask": "f(q, k, v, mask)",
        },
    ),
    *only(
        "F.scaled_dot_product_attention",
        "f(q, k, v, mask)",
        {"row-fully-masked": at(**{**ATTENDED.inputs, "mask": [[False] * 3, [True] * 3]})},
    ),
    *row(
        "F.scaled_dot_product_attention",
        {"dropout": "f(q, k, v, dropout_p=0.4)"},
        ATTENDED,
        traits="random",
    ),
    *row(
        "F.multi_head_attention_forward",
        HEADS.format(2, ""),
        at(q=(2, 1, 2), k=(2, 1, 2), w=between(-1.0, 1.0, 6, 2), b=(6,), out=(2, 2)),
        also={"without-weights": HEADS.format(1, ", need_weights=False")},
    ),
    *only(
        "F.multi_head_attention_forward",
        {
            "": HEADS.format(1, ", attn_mask=mask") + "[0][:1]",
            "without-weights": HEADS.format(1, ", attn_mask=mask, need_weights=False") + "[0][:1]",
        },
        {
            "beside-a-masked-query": at(
                q=(2, 1, 2),
                k=(2, 1, 2),
                w=between(-1.0, 1.0, 6, 2),
                b=(6,),
                out=(2, 2),
                mask=[[False, False], [True, True]],
            )
        },
    ),
    *row("lstm_cell", "f(x, (h, c), w, u, b, b)", CELL, ZEROS),
    *row(
        "gru_cell", "f(x, h, w, u, b, b)", at(x=(1, 2), h=(1, 1), w=(3, 2), u=(3, 1), b=(3,)), ZEROS
    ),
    *row(
        "rnn_tanh_cell rnn_relu_cell",
        "f(x, h, w, u, b, b)",
        at(x=(2, 2), h=(2, 1), w=(1, 2), u=(1, 1), b=positive(1)),
    ),
    *row(
        "F.interpolate",
        {"recomputed": "f(x, scale_factor=1.7, mode='linear', recompute_scale_factor=True)"},
        at(x=SIGNALS[1]),
        traits="linear",
    ),
    *row(
        "F.scaled_dot_product_attention",
        {"shared-heads": "f(q, k, v, enable_gqa=True)"},
        at(q=(1, 2, 1, 2), k=(1, 1, 2, 2), v=(1, 1, 2, 2)),
    ),
]
