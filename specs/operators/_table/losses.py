"""Loss functions, with respect to their targets and weights too wherever those are floats."""

from __future__ import annotations

from math import log

from .rows import (
    LARGE,
    NOT_FINITE,
    ONES,
    TINY,
    VAST,
    ZEROS,
    at,
    between,
    edge,
    far,
    fixed,
    kink,
    only,
    positive,
    row,
    undefined,
)

PAIR = at(x=(2, 2), y=(2, 2), w=positive(2, 2))
EQUAL = {"x": [1.5, 0.0], "y": [1.5, 0.0]}
SIGNS = at(x=(4,), z=(4,), y=fixed([1.0, -1.0, -1.0, 1.0]))
CLASSES = at(x=(3, 3), y=[2, 0, 2], w=fixed([0.5, 2.0, 1.5]))
PROBABILITIES = at(
    x=between(0.05, 0.95, 4), y=between(0.05, 0.95, 4), w=fixed([0.5, 2.0, 1.5, 1.0])
)
LOGITS = at(x=(4,), y=between(0.05, 0.95, 4), w=fixed([0.5, 2.0, 1.5, 1.0]))
HARD_TARGETS = {"hard-targets": at(y=fixed([0.0, 1.0, 1.0, 0.0]))}
TRIPLETS = at(x=(2, 2), y=(2, 2), z=(2, 2))
SEQUENCES = at(x=(3, 2, 3), y=[[1, 2], [2, 2]], lengths=[3, 3], sizes=[2, 1])
FAR = {**LARGE, **VAST, **NOT_FINITE}


def reduced(call: str, **others: str) -> dict[str, str]:
    """The call with the reductions other than the default, beside any other variants."""
    ways = {way: f"{call[:-1]}, reduction='{way}')" for way in ("sum", "none")}
    return {**ways, **{name.replace("_", "-"): each for name, each in others.items()}}


ROWS = [
    *row(
        "F.mse_loss",
        "f(x, y)",
        PAIR,
        {**ZEROS, **FAR, "broadcast": at(y=(2,)), "broadcast-input": at(x=(2,))},
        also=reduced("f(x, y)", weight="f(x, y, weight=w)"),
    ),
    *row(
        "F.l1_loss",
        "f(x, y)",
        PAIR,
        {"equal": kink(**EQUAL), **FAR, "broadcast": at(y=(2,))},
        also=reduced("f(x, y)"),
        traits="complex",
    ),
    *row(
        "F.smooth_l1_loss F.huber_loss",
        "f(x, y)",
        PAIR,
        {
            "equal": at(**EQUAL),
            "at-the-joint": at(x=[1.0, -0.5], y=[0.0, 0.5]),
            **FAR,
            "broadcast": at(y=(2,)),
            "broadcast-input": at(x=(2,)),
        },
        also=reduced("f(x, y)"),
    ),
    *row(
        "F.smooth_l1_loss",
        {"beta": "f(x, y, beta=2.0)", "beta-0": "f(x, y, beta=0.0)"},
        PAIR,
        {"equal": kink(**EQUAL)},
    ),
    *row(
        "F.huber_loss", {"delta": "f(x, y, delta=2.0)", "small-delta": "f(x, y, delta=0.25)"}, PAIR
    ),
    *row(
        "F.binary_cross_entropy",
        "f(x, y)",
        PROBABILITIES,
        {
            **HARD_TARGETS,
            "near-the-ends": far(x=[0.001, 0.999], y=[0.3, 0.6]),
            "tiny": far(x=[1e-7], y=fixed([1.0])),
            "beyond-eps": far(x=[1e-14], y=fixed([1.0])),
            "right-at-zero": edge(x=0.0, y=fixed(0.0)),
            "right-at-one": edge(x=1.0, y=fixed(1.0)),
        },
        also=reduced("f(x, y)", weight="f(x, y, w)"),
    ),
    *row(
        "F.binary_cross_entropy_with_logits",
        "f(x, y)",
        LOGITS,
        {**HARD_TARGETS, **ZEROS, **TINY, **FAR},
        also=reduced("f(x, y)", weight="f(x, y, w)"),
    ),
    *row(
        "F.binary_cross_entropy_with_logits",
        {"pos-weight": "f(x, y, pos_weight=w)"},
        LOGITS,
        {**ZEROS, **VAST},
    ),
    *row(
        "F.nll_loss F.cross_entropy",
        "f(x, y)",
        CLASSES,
        {
            **ZEROS,
            **FAR,
            "unbatched": at(x=(3,), y=1),
            "images": at(x=(1, 3, 2, 1), y=[[[2], [0]]]),
        },
        also=reduced(
            "f(x, y)",
            weight="f(x, y, w)",
            ignored="f(x, y, w, ignore_index=0)",
            weight_none="f(x, y, w, reduction='none')",
            all_ignored="f(x[:1], y[:1], ignore_index=2, reduction='sum')",
        ),
    ),
    *row(
        "F.cross_entropy", {"smoothing": "f(x, y, w, ignore_index=0, label_smoothing=0.2)"}, CLASSES
    ),
    *row(
        "F.cross_entropy",
        {"soft": "f(x, y)", "soft-smoothing": "f(x, y, w, label_smoothing=0.2)"},
        at(x=(2, 3), y=between(0.05, 0.6, 2, 3), w=positive(3)),
        ZEROS,
    ),
    *row("F.linear_cross_entropy", "f(x, w, y)", at(x=(2, 2), w=(3, 2), y=[2, 0])),
    *row(
        "F.kl_div",
        "f(x, y, reduction='batchmean')",
        LOGITS,
        {**HARD_TARGETS, **ONES, "zero-target": edge(x=fixed(-0.5), y=0.0)},
        also=reduced("f(x, y)", log_target="f(x, y, reduction='sum', log_target=True)"),
    ),
    *row(
        "F.poisson_nll_loss",
        "f(x, y)",
        at(x=positive(3), y=[0.4, 1.7, 3.0]),
        {**ZEROS, **LARGE},
        also=reduced("f(x, y)", rate="f(x, y, log_input=False)"),
    ),
    *row(
        "F.poisson_nll_loss",
        {"full": "f(x, y, full=True)"},
        at(x=(3,), y=[0.4, 1.7, 3.0]),
        {"zero-target": at(y=[0.0, 0.0, 2.0])},
    ),
    *row(
        "F.gaussian_nll_loss",
        "f(x, y, var)",
        at(x=(2, 2), y=(2, 2), var=positive(2, 2)),
        {"shared-variance": at(var=positive(2)), **ONES},
        also=reduced("f(x, y, var)", full="f(x, y, var, full=True)"),
    ),
    # The docstring of GaussianNLLLoss says that autograd ignores the clamping of the variance.
    *only(
        "F.gaussian_nll_loss",
        "f(x, y, var, eps=0.5)",
        {"below-eps": undefined(x=[1.0], y=[0.25], var=[0.1])},
    ),
    *row("F.soft_margin_loss", "f(x, y)", SIGNS, {**ZEROS, **FAR}, also=reduced("f(x, y)")),
    *row(
        "F.multilabel_soft_margin_loss",
        "f(x, y)",
        at(x=(2, 2), y=between(0.05, 0.95, 2, 2), w=positive(2)),
        {**ZEROS, **FAR},
        also=reduced("f(x, y)", weight="f(x, y, w)"),
    ),
    *row(
        "F.hinge_embedding_loss",
        "f(x, y)",
        SIGNS,
        {**ZEROS, "at-margin": kink(x=[1.0], y=fixed([-1.0]))},
        also=reduced("f(x, y)", margin="f(x, y, 0.2)"),
    ),
    *row(
        "F.margin_ranking_loss",
        "f(x, z, y)",
        SIGNS,
        {"at-margin": kink(x=[1.0], z=[1.0], y=fixed([1.0])), "float-target": at(y=(4,))},
        also=reduced("f(x, z, y)", margin="f(x, z, y, 1.5)"),
    ),
    *row(
        "F.cosine_embedding_loss",
        "f(x, z, y)",
        at(x=(3, 2), z=(3, 2), y=fixed([1.0, -1.0, -1.0])),
        {**LARGE, "at-margin": kink(x=[[1.0, 0.0]], z=[[0.0, 1.0]], y=fixed([-1.0]))},
        also=reduced("f(x, z, y)", margin="f(x, z, y, -0.9)"),
    ),
    *row(
        "F.multi_margin_loss",
        "f(x, y)",
        CLASSES,
        {**ZEROS, "at-margin": kink(x=[[1.0, 0.0]], y=[0]), "unbatched": at(x=(3,), y=1)},
        also=reduced("f(x, y)", squared="f(x, y, p=2)", weight="f(x, y, margin=0.3, weight=w)"),
    ),
    *row(
        "F.multilabel_margin_loss",
        "f(x, y)",
        at(x=[[0.3, -0.4, 1.1], [1.9, 0.2, -1.5]], y=[[2, 0, -1], [1, -1, 0]]),
        {**ZEROS, "at-margin": kink(x=[[1.0, 0.0]], y=[[0, -1]])},
        also=reduced("f(x, y)"),
    ),
    *row(
        "F.triplet_margin_loss",
        "f(x, y, z, 3.0)",
        TRIPLETS,
        also=reduced("f(x, y, z)", p_1="f(x, y, z, 3.0, 1.0)", swap="f(x, y, z, 3.0, swap=True)"),
    ),
    *only(
        "F.triplet_margin_loss",
        "f(x, y, z, eps=0.0)",
        {"at-margin": kink(x=[[0.0]], y=[[1.0]], z=[[-2.0]])},
    ),
    *row(
        "F.triplet_margin_with_distance_loss",
        "f(x, y, z, margin=3.0)",
        TRIPLETS,
        also=reduced("f(x, y, z)", swap="f(x, y, z, margin=3.0, swap=True)"),
    ),
    *row(
        "F.ctc_loss",
        "f(x.log_softmax(2), y, lengths, sizes)",
        SEQUENCES,
        {**ZEROS, "shorter": at(lengths=[3, 2]), "empty-target": at(sizes=[0, 1])},
        also=reduced(
            "f(x.log_softmax(2), y, lengths, sizes)",
            blank="f(x.log_softmax(2), y - 1, lengths, sizes, blank=2)",
            impossible="f(x.log_softmax(2), y, lengths - 1, sizes * 0 + 2, zero_infinity=True)",
        ),
    ),
    *only(
        "F.ctc_loss",
        "f(x, y, lengths, lengths)",
        {"log-probabilities": at(x=[[[log(0.25), log(0.75)]]], y=[[1]], lengths=[1])},
    ),
]
