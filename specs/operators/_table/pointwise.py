"""Functions of one number, applied to each element."""

from __future__ import annotations

from .rows import (
    HUGE,
    LARGE,
    MINUTE,
    NOT_FINITE,
    TINY,
    VAST,
    ZEROS,
    at,
    between,
    edge,
    extreme,
    far,
    kink,
    only,
    row,
    undefined,
)

SIGNED = at(x=[-1.7, -0.35, 0.6, 2.3])
POSITIVE = at(x=[0.15, 0.8, 1.4, 3.3])
INSIDE = at(x=[-0.85, -0.3, 0.1, 0.65])
PROBABILITY = at(x=[0.07, 0.3, 0.55, 0.9])

SHAPES = {"scalar": at(x=0.45), "empty": at(x=(0, 2)), "rank-3": at(x=between(0.1, 0.9, 2, 1, 2))}
ZERO = {"zeros": at(x=[0.0])}
ONES = {"ones": at(x=[1.0, -1.0])}
MAGNITUDES = {**LARGE, **TINY, **VAST, **HUGE, **MINUTE}
ANYWHERE = {**ZERO, **ONES, **MAGNITUDES, **SHAPES, **NOT_FINITE}
AWAY_FROM_ZERO = {**ONES, **MAGNITUDES, **SHAPES, **NOT_FINITE}
RIGHT_OF_ZERO = {
    "ones": at(x=[1.0]),
    "at-zero": edge(x=0.0),
    "outside": undefined(x=[-1.0]),
    **MAGNITUDES,
    **SHAPES,
    **NOT_FINITE,
}
WITHIN_ONE = {
    "near-the-ends": far(x=[-0.999, 0.999]),
    "at-one": edge(x=1.0),
    "at-minus-one": edge(x=-1.0),
    "outside": undefined(x=[-2.0, 2.0]),
    **ZERO,
    **TINY,
    **MINUTE,
    **SHAPES,
    **NOT_FINITE,
}
UNIT_INTERVAL = {
    "half": at(x=[0.5]),
    "near-the-ends": far(x=[0.001, 0.999]),
    "at-zero": edge(x=0.0),
    "at-one": edge(x=1.0),
    "outside": undefined(x=[-0.5, 1.5]),
    **TINY,
    **NOT_FINITE,
}
STEPS = {"at-zero": edge(x=0.0), "at-one": edge(x=1.0), "at-half": edge(x=0.5), **NOT_FINITE}
GAMMA = {"ones": at(x=[1.0, 2.0]), "negative": at(x=[-0.4, -2.7]), "pole": undefined(x=[0.0, -1.0])}
CANCELLING = {"tiny": extreme(x=[-2e-7, 6e-8])}  # For a slope whose formula divides by x.
BOTH = "complex in-place"

ROWS = [
    *row("sin cos tan sinh cosh tanh atan asinh", "f(x)", SIGNED, ANYWHERE, traits=BOTH),
    *row("exp exp2 expm1 sigmoid square", "f(x)", SIGNED, ANYWHERE, traits=BOTH),
    *row("sinc", "f(x)", SIGNED, {**ANYWHERE, **CANCELLING}, traits=BOTH),
    *row("erf erfc i0", "f(x)", SIGNED, ANYWHERE, traits="in-place"),
    *row("special.erfcx special.i0e", "f(x)", SIGNED, AWAY_FROM_ZERO),
    *row("special.i1 special.i1e", "f(x)", SIGNED, {**AWAY_FROM_ZERO, **CANCELLING}),
    *only("special.erfcx special.i1 special.i1e", "f(x)", ZERO),
    *only("special.i0e", "f(x)", {"at-zero": kink(x=[0.0])}),
    *row("special.ndtr special.log_ndtr", "f(x)", SIGNED, ANYWHERE),
    *only("special.log_ndtr", "f(x)", {"far-left": extreme(x=[-1e9])}),
    *row("reciprocal", "f(x)", SIGNED, {**AWAY_FROM_ZERO, "pole": undefined(x=[0.0])}, traits=BOTH),
    *row("log log2 log10 sqrt rsqrt", "f(x)", POSITIVE, RIGHT_OF_ZERO, traits=BOTH),
    *row("special.entr", "f(x)", POSITIVE, RIGHT_OF_ZERO),
    *row(
        "log1p",
        "f(x)",
        POSITIVE,
        {
            "negative": at(x=[-0.9, -0.2]),
            "at-minus-one": edge(x=-1.0),
            "outside": undefined(x=[-2.0]),
            **ZERO,
            **MAGNITUDES,
            **NOT_FINITE,
        },
        traits=BOTH,
    ),
    *row("asin acos atanh", "f(x)", INSIDE, WITHIN_ONE, traits=BOTH),
    *row("erfinv", "f(x)", INSIDE, WITHIN_ONE, traits="in-place"),
    *row(
        "acosh",
        "f(x)",
        at(x=[1.2, 2.0, 4.5]),
        {
            "at-one": edge(x=1.0),
            "outside": undefined(x=[0.5, -2.0]),
            "complex-left": at(x=[-2.0 + 0.5j, -0.5 - 1.5j]),
            **LARGE,
            **HUGE,
            **NOT_FINITE,
        },
        traits=BOTH,
    ),
    *only(
        "sqrt rsqrt log log2 log10 log1p", "f(x)", {"complex-left": at(x=[-2 + 0.5j, -1.5 - 1j])}
    ),
    *row("special.ndtri", "f(x)", PROBABILITY, UNIT_INTERVAL),
    *row("logit", "f(x)", PROBABILITY, UNIT_INTERVAL, traits="in-place"),
    *row(
        "logit",
        {"eps": "f(x, eps=0.25)"},
        PROBABILITY,
        {"bounds": kink(x=[0.25, 0.75]), "beyond": at(x=[-0.5, 0.0, 1.0, 1.5])},
        traits="in-place",
    ),
    *row(
        "lgamma digamma", "f(x)", POSITIVE, {**GAMMA, **MAGNITUDES, **NOT_FINITE}, traits="in-place"
    ),
    *row(
        "polygamma",
        {"order-0": "f(0, x)", "order-1": "f(1, x)", "order-2": "f(2, x)"},
        POSITIVE,
        {**GAMMA, **LARGE},
    ),
    *row("special.polygamma", "f(1, x)", POSITIVE, also={"order-3": "f(3, x)"}),
    *row(
        "mvlgamma",
        "f(x, 3)",
        at(x=[1.3, 2.0, 4.5]),
        LARGE,
        also={"p-1": "f(x, 1)"},
        traits="in-place",
    ),
    *row("neg", "f(x)", SIGNED, {**ZEROS, **SHAPES, **NOT_FINITE}, traits="linear " + BOTH),
    *row("deg2rad rad2deg", "f(x)", SIGNED, {**ZEROS, **LARGE}, traits="linear in-place"),
    *row(
        "positive conj conj_physical real resolve_conj resolve_neg",
        "f(x)",
        SIGNED,
        ZEROS,
        traits="linear complex",
    ),
    *row("imag view_as_real", "f(x)", at(x=[1.5 - 0.5j, -0.3 + 2j]), traits="linear"),
    *row(
        "abs",
        "f(x)",
        SIGNED,
        {**AWAY_FROM_ZERO, "at-zero": kink(x=[-1.5, 0.0, -0.0])},
        traits="in-place",
    ),
    *only("abs", "f(x)", {"complex-at-zero": kink(x=[0j])}),
    *only(
        "abs angle sgn",
        "f(x)",
        {
            "complex": at(x=[1.5 - 0.5j, -0.3 + 2j]),
            "complex-on-an-axis": at(x=[2 + 0j, -1j]),
            "complex-huge": extreme(x=[3e170 + 4e170j]),
            "complex-minute": extreme(x=[3e-170 + 4e-170j]),
        },
    ),
    *only("angle sgn", "f(x)", {"complex-at-zero": undefined(x=[0j])}),
    *row("angle", "f(x)", SIGNED, STEPS),
    *row("ceil floor round trunc frac sign sgn", "f(x)", SIGNED, STEPS, traits="in-place"),
    *row("round", {"decimals": "f(x, decimals=1)"}, at(x=[-1.72, 0.33])),
    *row("frexp", "f(x)", SIGNED, {"at-one": edge(x=1.0), **MAGNITUDES}),
    *row(
        "nan_to_num",
        {"": "f(x)", "values": "f(x, nan=1.0, posinf=2.0, neginf=-3.0)"},
        SIGNED,
        {**ZERO, **NOT_FINITE},
        traits="linear " + BOTH,
    ),
    # Other names of the same functions, which a framework may well implement apart.
    *row("arcsin arccos arctan arctanh arcsinh absolute negative fix", "f(x)", INSIDE),
    *row("arccosh", "f(x)", at(x=[1.2, 4.5])),
    *row("special.expit special.erf special.erfc special.exp2 special.expm1", "f(x)", SIGNED, ZERO),
    *row("special.i0 special.sinc special.round", "f(x)", SIGNED),
    *row("special.erfinv special.logit special.log1p", "f(x)", PROBABILITY),
    *row("special.gammaln special.digamma special.psi", "f(x)", POSITIVE),
    *row("special.multigammaln", "f(x, 2)", at(x=[1.3, 4.5])),
]
