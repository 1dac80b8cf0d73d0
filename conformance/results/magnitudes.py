"""Read from a tensor's own elements how large its rounding errors can be."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_STEPS = 4  # Magnitudes are sorted into this many classes for each doubling.
_FAR_APART = 4 * _STEPS
_FEW_CLASSES, _FEW_ELEMENTS = 4, 0.1
# Of the 24 of float32. A convolution's bias keeps more, since it sums over every pixel. A step of
# an optimiser has as many, so that allowance is only for what has the shape of a bias.
_MOST_BITS, _MOST_BITS_OF_BIAS, _LONGEST_BIAS = 8, 18, 4096
_FEWEST_VALUES = 6
_BFLOAT16_BITS, _FLOAT16_BITS, _FLOAT16_LAST_PLACE = 8, 11, 2.0**-24


def ordinary_scale(pieces: Iterable[Array]) -> float:
    """The largest magnitude, leaving out masks and outliers.

    Those stand 16 times above all the rest, and are of a few sizes or are few.
    """
    counts: Counter[int] = Counter()
    largest: dict[int, float] = {}
    for piece in pieces:
        sizes = np.sort(np.abs(piece[np.isfinite(piece) & (piece != 0)]))
        ranks, starts, numbers = np.unique(
            np.floor(np.log2(sizes) * _STEPS), return_index=True, return_counts=True
        )
        for rank, start, number in zip(map(int, ranks), starts, numbers, strict=True):
            counts[rank] += int(number)
            largest[rank] = max(largest.get(rank, 0.0), float(sizes[start + number - 1]))
    group: list[int] = []
    for rank in sorted(counts, reverse=True):
        if group and group[-1] - rank > _FAR_APART:
            share = sum(counts[each] for each in group) / counts.total()
            if len(group) > _FEW_CLASSES and share > _FEW_ELEMENTS:
                break
            group = []
        group.append(rank)
    return largest[group[0]] if group else 0.0


def is_left_by_cancellation(x: Array, y: Array, shape: tuple[int, ...]) -> bool:
    """A sum whose terms cancel is a small multiple of their last place, so it has few bits.

    So have exact numbers such as 1/4096, which repeat, and numbers that came from 16-bit floats.
    """
    parts = np.concatenate([x.real, x.imag, y.real, y.imag]).astype("f8")
    parts = parts[np.isfinite(parts)]
    if len(np.unique(parts)) < min(len(x), _FEWEST_VALUES):
        return False
    numbers = np.abs(parts[parts != 0])
    whole = (np.frexp(numbers)[0] * 2.0**53).astype("i8")
    odd = whole // (whole & -whole)
    bits, last_places = np.frexp(odd)[1], numbers / odd
    could_be_bias = len(x) in shape and 2 < len(x) <= _LONGEST_BIAS
    most = _MOST_BITS_OF_BIAS if could_be_bias else _MOST_BITS
    is_short = bool(np.mean(bits <= most) > 0.5)
    return is_short and not (len(x) >= _FEWEST_VALUES and _fills_16_bits(bits, last_places))


def _fills_16_bits(bits: Array, last_places: Array) -> bool:
    """About half of the numbers that were rounded to a format use its last bit, and none more."""
    spare_in_float16 = np.minimum(_FLOAT16_BITS - bits, np.log2(last_places / _FLOAT16_LAST_PLACE))
    return any(
        spare.min() == 0 and np.mean(spare == 0) > 0.25
        for spare in (_BFLOAT16_BITS - bits, spare_in_float16)
    )


def is_scaled_or_shifted(x: Array, y: Array) -> bool:
    """Whether one factor and one offset turn `x` into `y`, as they would any two elements."""
    finite = np.isfinite(x)
    x, y = x[finite], y[finite]
    if len(x) <= 2 or not (x.any() and y.any()):
        return False
    x, y = x / np.abs(x).max(), y / np.abs(y).max()
    columns = np.stack([x, np.ones_like(x)], axis=1)
    return bool(np.abs(columns @ np.linalg.lstsq(columns, y, rcond=None)[0] - y).max() < 1e-5)
