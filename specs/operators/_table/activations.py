"""Activation functions, with each of their kinks and thresholds."""

from __future__ import annotations

from .pointwise import ANYWHERE, AWAY_FROM_ZERO, SHAPES, SIGNED, ZERO
from .rows import (
    LARGE,
    NOT_FINITE,
    ONES,
    TINY,
    VAST,
    ZEROS,
    Place,
    at,
    edge,
    fixed,
    kink,
    only,
    row,
    undefined,
)


def kinks(*places: float) -> dict[str, Place]:
    beside = [round(place + side, 6) for place in places for side in (-2e-4, 2e-4)]
    return {"at-kink": kink(x=list(places)), "beside-kink": at(x=beside)}


WIDE = at(x=[-4.1, -1.7, -0.35, 0.2, 0.8, 2.3, 6.6])
AT_ZERO = {**kinks(0.0), **AWAY_FROM_ZERO}
FAR = {**LARGE, **VAST, **NOT_FINITE}
LOGITS = {
    **ZEROS,
    **LARGE,
    **VAST,
    **NOT_FINITE,
    "masked": at(x=[[0.5, 1.5, -1e30]]),
    "one-class": at(x=[[0.7]]),
    "empty": at(x=(0, 3)),
}

ROWS = [
    *row("F.relu relu", "f(x)", SIGNED, AT_ZERO, traits="in-place selects"),
    *row("F.relu6", "f(x)", WIDE, {**kinks(0.0, 6.0), **FAR}, traits="in-place selects"),
    *row(
        "F.hardtanh", "f(x)", WIDE, {**kinks(-1.0, 1.0), **ZERO, **FAR}, traits="in-place selects"
    ),
    *row("F.hardtanh", {"bounds": "f(x, -0.5, 2.0)"}, WIDE, kinks(-0.5, 2.0), traits="in-place"),
    *row(
        "F.hardsigmoid F.hardswish",
        "f(x)",
        WIDE,
        {**kinks(-3.0, 3.0), **ZERO, **FAR},
        traits="in-place",
    ),
    *row("F.leaky_relu F.selu", "f(x)", SIGNED, AT_ZERO, traits="in-place"),
    *row(
        "F.leaky_relu",
        {"steep": "f(x, 2.0)", "negative": "f(x, -0.25)", "flat": "f(x, 0.0)"},
        SIGNED,
        {"at-kink": kink(x=[0.0])},
        traits="in-place",
    ),
    *row("F.elu F.celu", "f(x)", SIGNED, ANYWHERE, traits="in-place"),
    *row(
        "F.elu",
        {"gentle": "f(x, 0.5)", "steep": "f(x, 2.0)", "negative": "f(x, -0.5)"},
        SIGNED,
        kinks(0.0),
        traits="in-place",
    ),
    *row(
        "F.celu", {"alpha": "f(x, 2.0)", "negative": "f(x, -2.0)"}, SIGNED, ZERO, traits="in-place"
    ),
    *row("F.silu F.mish", "f(x)", SIGNED, ANYWHERE, traits="in-place"),
    *row("F.gelu", {"": "f(x)", "tanh": "f(x, approximate='tanh')"}, SIGNED, ANYWHERE),
    *row("F.logsigmoid F.softsign F.tanhshrink F.softplus", "f(x)", SIGNED, ANYWHERE),
    *row("F.sigmoid F.tanh", "f(x)", SIGNED, ZERO),
    *row(
        "F.softplus",
        {"beta": "f(x, beta=2.0, threshold=3.0)", "negative-beta": "f(x, beta=-0.5)"},
        WIDE,
        {**ZERO, **LARGE},
    ),
    *only("F.softplus", "f(x, beta=2.0, threshold=3.0)", {"at-threshold": edge(x=1.5)}),
    *row(
        "F.softshrink",
        "f(x)",
        WIDE,
        {**kinks(-0.5, 0.5), **ZERO, **FAR},
        also={"lambd": "f(x, 1.0)"},
        traits="selects",
    ),
    *row(
        "F.hardshrink",
        "f(x)",
        WIDE,
        {"at-jump": edge(x=0.5), **ZERO, **FAR},
        also={"lambd": "f(x, 1.0)"},
        traits="selects",
    ),
    *row("F.softshrink F.hardshrink", {"lambd-0": "f(x, 0.0)"}, SIGNED, ZERO),
    *row(
        "F.threshold",
        "f(x, 0.5, -2.0)",
        WIDE,
        {"at-jump": edge(x=0.5), **ZERO, **FAR},
        traits="in-place selects",
    ),
    *row("F.threshold", {"continuous": "f(x, 0.0, 0.0)"}, SIGNED, kinks(0.0), traits="in-place"),
    *row(
        "F.prelu",
        "f(x, w)",
        at(x=(2, 3), w=[0.25, -0.5, 1.5]),
        {
            "shared": at(w=[0.3]),
            "scalar": at(x=-0.6, w=[0.3]),
            "images": at(x=(1, 3, 2, 1)),
            "slope-0": at(w=[0.0]),
            "at-kink": kink(x=[0.0], w=[0.25]),
            "steep-at-kink": kink(x=[0.0], w=[2.0]),
            "negative-at-kink": kink(x=[0.0], w=fixed([-0.5])),
            **NOT_FINITE,
        },
    ),
    *row(
        "F.rrelu",
        "f(x)",
        SIGNED,
        {**kinks(0.0), **SHAPES},
        also={"bounds": "f(x, 0.2, 0.6)"},
        traits="in-place",
    ),
    *row("F.rrelu", {"training": "f(x, training=True)"}, SIGNED, traits="random in-place"),
    *row("F.glu", "f(x)", at(x=(2, 4)), {**ZEROS, **ONES, **TINY, **FAR}, also={"dim": "f(x, 0)"}),
    *row(
        "softmax log_softmax F.softmin", "f(x, 1)", at(x=(2, 3)), LOGITS, also={"dim-0": "f(x, 0)"}
    ),
    *only(
        "softmax log_softmax",
        "f(x, 0)",
        {"scalar": at(x=0.7), "minus-infinity": undefined(x=[0.5, 1.5, float("-inf")])},
    ),
    *row(
        "F.softmax F.log_softmax special.softmax special.log_softmax",
        "f(x, -1)",
        at(x=(2, 3)),
        ZEROS,
    ),
    *row("F.gumbel_softmax", "f(x, tau=0.5)", at(x=(2, 3)), traits="random"),
    *row(
        "F.dropout F.alpha_dropout F.feature_alpha_dropout",
        "f(x, 0.4, True)",
        at(x=(2, 4)),
        ZEROS,
        also={"eval": "f(x, 0.4, False)", "p-0": "f(x, 0.0, True)", "p-1": "f(x, 1.0, True)"},
        traits="random linear in-place",
    ),
    *row("F.dropout1d", "f(x, 0.4, True)", at(x=(2, 3, 2)), traits="random linear in-place"),
    *row("F.dropout2d", "f(x, 0.4, True)", at(x=(2, 3, 1, 2)), traits="random linear in-place"),
    *row("F.dropout3d", "f(x, 0.4, True)", at(x=(2, 3, 1, 1, 2)), traits="random linear in-place"),
    *row(
        "native_dropout",
        "f(x, 0.4, True)",
        at(x=(2, 4)),
        also={"eval": "f(x, 0.4, False)", "default": "f(x, 0.4, None)", "p-1": "f(x, 1.0, True)"},
        traits="random linear",
    ),
    *only("F.hardtanh", "f(x, 0.0, 0.0)", {"equal-bounds": at(x=[-1.0, 0.0, 1.0])}, "in-place"),
]
