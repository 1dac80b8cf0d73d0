"""The table of operators: every point of every row."""

from __future__ import annotations

from . import (
    activations,
    binary,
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
)
_ALL = [point for family in _FAMILIES for point in family.ROWS]
POINTS = {point.case: point for point in _ALL}

if len(POINTS) < len(_ALL):
    _twice = sorted({point.case for point in _ALL if POINTS[point.case] is not point})
    raise ValueError(f"two points of the table share a name: {', '.join(_twice)}")
