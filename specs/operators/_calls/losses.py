"""The valid calls of loss functions."""

from __future__ import annotations

from typing import Any

from .drafts import POSITIVE, PROBABILITY, Draft, Range, Raw, Shape, broadcast
from .families import Build, Family, calls

SHAPES = ((2, 3), (2, 3, 2, 2), (4,), (), (3, 1))
LARGE = "x=263x257 x=4099,reduction=none x=16x64,reduction=sum"
ROWS = "x=263x257 x=2x4099,reduction=sum x=4099x3,reduction=none"
SIGNS = "(2 * y - 1).to(x.dtype)"


def losses(names: str, build: Build, large: str = LARGE, **options: Any) -> list[Family]:
    return calls(names, build, large, reduction=("sum", "none"), **options)


def elementwise(
    target: Range | None = None, weights: tuple[str, ...] = (), broadcasts: bool = False
) -> Build:
    def build(c: Draft) -> str:
        x = c.x(c.shape("x", *SHAPES))
        way = c.pick("y", None, "row", "column") if broadcasts else None
        c.floats("y", broadcast(x, way), target)
        for name in weights:
            way = c.pick(name, None, "same", "row")
            if way:
                c.floats(name, x if way == "same" else x[-1:], POSITIVE, varies=False)
                c.passes(name, Raw(name))
        return "f(x, y)"

    return build


def regression(c: Draft) -> str:
    call = elementwise(broadcasts=True)(c)
    x, y = c.inputs
    if x.shape == y.shape and not c.is_complex:
        c.optional("weight", x.shape, POSITIVE)
    return call


def signed(call: str, shapes: tuple[Shape, ...] = SHAPES, of_rows: bool = False) -> Build:
    """With a target of ones and minus ones, for each element or for each row."""

    def build(c: Draft) -> str:
        x = c.x(c.shape("x", *shapes))
        if "z" in call:
            c.floats("z", x)
        c.integers("y", x[:-1] if of_rows else x, 2)
        return call.format(SIGNS)

    return build


def classes(shapes: tuple[Shape, ...], ignores: bool = True) -> Build:
    def build(c: Draft) -> str:
        x = c.x(c.shape("x", *shapes))
        count = x[len(x) > 1]
        c.integers("y", (*x[:-1][:1], *x[2:]), count)
        c.optional("weight", (count,), POSITIVE, varies=False)
        if ignores and len(x) > 1:
            labels = c.inputs[1].values
            seen = sorted(set(labels)) if type(labels) is tuple else [0, 1]
            c.passes(
                "ignore_index", c.pick("ignored", None, *[True] * (len(seen) > 1)) and seen[-1]
            )
        return "f(x, y)"

    return build


def soft_classes(c: Draft) -> str:
    x = c.x(c.shape("x", *CLASSES))
    c.floats("y", x, PROBABILITY)
    c.pick("target", "probabilities")
    c.optional("weight", (x[len(x) > 1],), POSITIVE)
    return "f(x, y)"


def linear_cross_entropy(c: Draft) -> str:
    rows, width = c.x(c.shape("x", (4, 3), (3, 3), (1, 2)))
    count = c.floats("w", (c.length("classes", 3, 4), width))[0]
    c.integers("y", (rows,), count)
    c.optional("weight", (count,), POSITIVE, varies=False)
    c.optional("linear_bias", (count,))
    return "f(x, w, y)"


def gaussian(c: Draft) -> str:
    x = c.x(c.shape("x", *SHAPES[:3]))
    c.floats("y", x)
    shapes = {None: x, "column": broadcast(x, "column"), "shorter": x[:-1]}
    c.floats("var", shapes[c.pick("var", *shapes)], POSITIVE)
    return "f(x, y, var)"


def multilabel_soft_margin(c: Draft) -> str:
    x = c.x(c.shape("x", (2, 3), (3, 3), (4,)))
    c.floats("y", x, PROBABILITY)
    c.optional("weight", x[-1:], POSITIVE)
    return "f(x, y)"


def multilabel_margin(c: Draft) -> str:
    x = c.x(c.shape("x", (2, 4), (3, 3), (4,)))
    labels = c.distinct("y", x, x[-1], -1)
    count = c.pick("labels", 2, 1, "all")
    if count == "all":
        return f"f(x, {labels})"
    return f"f(x, {labels}.masked_fill(torch.arange({x[-1]}) >= {count}, -1))"


def triplets(c: Draft) -> str:
    x = c.x(c.shape("x", (4, 2), (3, 3), (3,)))
    c.floats("y", x)
    c.floats("z", x)
    return "f(x, y, z)"


def triplets_by_distance(c: Draft) -> str:
    is_own = c.pick("distance", None, "squared")
    c.passes("distance_function", is_own and Raw("lambda a, b: (a - b).square().sum(-1)"))
    return triplets(c)


def ctc(c: Draft) -> str:
    time, batch, count = c.x(c.shape("x", (5, 2, 3), (6, 3, 4), (5, 1, 3)))
    blank = c.pick("blank", None, "last")
    c.passes("blank", blank and count - 1)
    longest = min(time // 2, c.length("labels", 2, 1))
    is_ragged = bool(c.pick("ragged", None, True))
    sizes = [longest - is_ragged * (n % 2) for n in range(batch)]
    c.given("lengths", (batch,), [time - is_ragged * (n % 2 == 0) for n in range(batch)])
    c.given("sizes", (batch,), sizes)
    shape = (sum(sizes),) if c.pick("targets", None, "joined") else (batch, longest)
    c.integers("y", shape, count - bool(blank), int(not blank))
    return "f(x.log_softmax(2), y, lengths, sizes)"


CLASSES = ((4, 3), (2, 3, 2, 2), (3, 3, 3), (3,))
LABELLED = f"{ROWS} x=3x5x33x35,weight=True,ignored=True"

FAMILIES = [
    *losses("F.mse_loss F.l1_loss", regression),
    *losses("F.huber_loss", regression, delta=(2.0, 0.25)),
    *losses("F.smooth_l1_loss", elementwise(broadcasts=True), beta=(2.0, 0.25, 0.0)),
    *losses("F.binary_cross_entropy", elementwise(weights=("weight",)), values=PROBABILITY),
    *losses(
        "F.binary_cross_entropy_with_logits", elementwise(PROBABILITY, ("weight", "pos_weight"))
    ),
    *calls(
        "F.kl_div",
        elementwise(PROBABILITY, broadcasts=True),
        LARGE,
        reduction=("sum", "none", "batchmean"),
        log_target=(True,),
    ),
    *losses(
        "F.poisson_nll_loss",
        elementwise(broadcasts=True),
        values=POSITIVE,
        log_input=(False,),
        full=(True,),
        eps=(0.5,),
    ),
    *losses("F.gaussian_nll_loss", gaussian, full=(True,), eps=(0.1,)),
    *losses("F.nll_loss", classes(CLASSES), LABELLED, turns=2),
    *losses(
        "F.cross_entropy",
        classes(CLASSES),
        f"{LABELLED} x=67x131,label_smoothing=0.2",
        turns=3,
        label_smoothing=(0.2,),
    ),
    *losses("F.cross_entropy", soft_classes, "x=67x131", turns=2, label_smoothing=(0.2,)),
    *losses(
        "F.linear_cross_entropy",
        linear_cross_entropy,
        "x=263x17,classes=257",
        label_smoothing=(0.2,),
    ),
    *losses(
        "F.multi_margin_loss", classes(((4, 3), (3, 3), (3,)), False), ROWS, p=(2,), margin=(0.3,)
    ),
    *losses("F.multilabel_margin_loss", multilabel_margin, ROWS),
    *losses("F.multilabel_soft_margin_loss", multilabel_soft_margin, ROWS),
    *losses("F.soft_margin_loss", signed("f(x, {})")),
    *losses("F.hinge_embedding_loss", signed("f(x, {})"), margin=(0.2,)),
    *losses("F.margin_ranking_loss", signed("f(x, z, {})"), margin=(1.5,)),
    *losses(
        "F.cosine_embedding_loss",
        signed("f(x, z, {})", ((4, 2), (3, 3), (3,)), of_rows=True),
        ROWS,
        margin=(-0.5, 0.3),
    ),
    *losses(
        "F.triplet_margin_loss",
        triplets,
        ROWS,
        margin=(3.0,),
        p=(1.0, 3.0),
        eps=(0.1,),
        swap=(True,),
    ),
    *losses(
        "F.triplet_margin_with_distance_loss",
        triplets_by_distance,
        ROWS,
        margin=(3.0,),
        swap=(True,),
    ),
    *losses("F.ctc_loss", ctc, "x=131x3x33,labels=35 x=5x131x3", zero_infinity=(True,)),
]
