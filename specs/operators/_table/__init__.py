"""The table of operators: every point of every row."""

from __future__ import annotations

from . import (
    activations,
    binary,
    custom,
    fourier,
    layers,
    linear_algebra,
    losses,
    pointwise,
    reductions,
    shapes,
)

_FAMILIES = (
    pointwise,
    activations,
    binary,
    reductions,
    shapes,
    linear_algebra,
    fourier,
    layers,
    losses,
    custom,
)
_ALL = [point for family in _FAMILIES for point in family.ROWS]
POINTS = {point.case: point for point in _ALL}

if len(POINTS) < len(_ALL):
    _twice = sorted({point.case for point in _ALL if POINTS[point.case] is not point})
    raise ValueError(f"two points of the table share a name: {', '.join(_twice)}")

# The other public names to which PyTorch's own tests give a float64 derivative, with the reason.
LEFT_OUT = {
    "bernoulli normal": "By the note's last rule, a random draw is not differentiated.",
    "bfloat16 chalf half": "The result has too few digits for a slope to be measured.",
    "max_pool2d_with_indices_backward native_dropout_backward": (
        "It is another operator's backward, which that operator's second order checks."
    ),
    "sparse.sampled_addmm": "Its result is sparse, and sparse layouts are out of scope.",
    "slice": "It has no public function. Indexing and slice_copy check it.",
}
