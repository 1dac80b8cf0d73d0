"""Measure how far apart two targets' observed numbers are, and whether rounding explains it."""

import base64
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from conformance.results import Gap, Observation, Result
from conformance.results.fingerprints import by_label
from conformance.results.magnitudes import (
    Array,
    is_left_by_cancellation,
    is_scaled_or_shifted,
    ordinary_scale,
)
from conformance.results.packed import PACKED, is_packed


class Rounding(NamedTuple):
    """How far rounding may move an element, and how large it may leave what should be zero."""

    of_element: float
    of_tensor: float
    zero_of_weight: float
    """For a bias, as a fraction of its layer's weight."""
    largest_zero: float
    """For a tensor that shows cancellation. A 16-bit float has too few bits to show it."""


_SINGLE = Rounding(1e-4, 1e-5, 1e-4, 1e-3)
_DOUBLE = Rounding(1e-10, 1e-12, 1e-12, 1e-11)
_ROUNDING = {
    "float64": _DOUBLE,
    "complex128": _DOUBLE,
    "float16": Rounding(2e-3, 2e-3, 2e-3, 0.0),
    "bfloat16": Rounding(1.6e-2, 1.6e-2, 1.6e-2, 0.0),
}


@dataclass(frozen=True)
class Numbers:
    """An observed tensor, number or rectangular list of numbers."""

    shape: tuple[int, ...]
    dtype: str
    """Empty for Python's own numbers, which may have come from single precision."""
    source: Array | dict[str, Any]

    @classmethod
    def of(cls, value: Any, dtype: str) -> Self | None:
        if is_packed(value):
            return cls(tuple(value[PACKED]["shape"]), dtype, value[PACKED])
        try:
            decoded = _decoded(value, has_truths=bool(dtype))
            array = np.array(decoded)
        except (TypeError, ValueError):
            return None
        if array.dtype.kind in "fc" and not dtype and _holds_whole_number(decoded):
            return None  # A count beside a loss is neither rounded nor a measure of the loss.
        is_usable = array.dtype.kind in "bifc" and array.size
        return cls(array.shape, dtype, array.ravel()) if is_usable else None

    def pieces(self) -> Iterator[Array]:
        if isinstance(self.source, dict):
            for piece in self.source["pieces"]:
                yield _widened(np.frombuffer(base64.b64decode(piece), self.source["storage"]))
        else:
            yield self.source

    @cached_property
    def largest(self) -> float:
        """The largest finite magnitude."""
        sizes = map(np.abs, self._rounded_pieces())
        return max((float(p.max(where=np.isfinite(p), initial=0)) for p in sizes), default=0.0)

    @cached_property
    def scale(self) -> float:
        return ordinary_scale(self._rounded_pieces())

    def _rounded_pieces(self) -> Iterator[Array]:
        return (piece for piece in self.pieces() if piece.dtype.kind in "fc")


def _dtype_of(observation: Observation) -> str:
    dtypes = {tensor.partition("[")[0] for tensor in observation.tensors}
    return dtypes.pop() if len(dtypes) == 1 else ""


def _holds_whole_number(value: Any) -> bool:
    return any(map(_holds_whole_number, value)) if isinstance(value, list) else type(value) is int


def _widened(piece: Array) -> Array:
    return piece.astype(np.promote_types(piece.dtype, "f8")) if piece.dtype.kind in "fc" else piece


def _decoded(value: Any, has_truths: bool) -> Any:
    match value:
        case list():
            return [_decoded(item, has_truths) for item in value]
        case {"float": str(name)}:
            return float(name)
        case {"complex": [real, imaginary]}:
            return complex(_decoded(real, False), _decoded(imaginary, False))
        case int() | float() if has_truths or not isinstance(value, bool):
            return value
    raise TypeError("not a number")


class _Unlike(Exception):
    """Two values differ in something other than their numbers."""


def _parts(
    a: Any, b: Any, dtypes: tuple[str, str], path: tuple[int, ...] = ()
) -> Iterator[tuple[tuple[int, ...], Numbers, Numbers]]:
    """The numbers that stand at the same place in two values, however those are nested."""
    ours, theirs = Numbers.of(a, dtypes[0]), Numbers.of(b, dtypes[1])
    if ours and theirs and ours.shape == theirs.shape:
        yield path, ours, theirs
        return
    match a, b:
        case list(), list() if len(a) == len(b):
            for index, (x, y) in enumerate(zip(a, b, strict=True)):
                yield from _parts(x, y, dtypes, (*path, index))
        case ({"set": x}, {"set": y}) | ({"dict": x}, {"dict": y}):
            yield from _parts(x, y, dtypes, path)
        case _ if type(a) is not type(b) or a != b:
            raise _Unlike


class Gauge:
    """For the values that one case observed on two targets."""

    def __init__(self, a: Result, b: Result, tolerance: float | None) -> None:
        self._sides = by_label(a.observations), by_label(b.observations)
        self._tolerance = tolerance

    def gap(self, label: str) -> Gap | None:
        """None unless both sides hold numbers, and nothing but those can differ."""
        a, b = (side[label] for side in self._sides)
        if a.tensors and b.tensors and a.tensors != b.tensors:
            return None
        try:
            parts = list(_parts(a.observed, b.observed, (_dtype_of(a), _dtype_of(b))))
        except _Unlike:
            return None
        with np.errstate(all="ignore"):
            gaps = [self._gap(label, *part) for part in parts]
        return _joined(gaps) if gaps else None

    def _rounding(self, dtype: str) -> Rounding:
        usual = _ROUNDING.get(dtype, _SINGLE)
        if self._tolerance is None:
            return usual
        if self._tolerance < usual.of_tensor:  # It asks for strictness, so it excuses nothing else.
            return Rounding(0.0, self._tolerance, 0.0, 0.0)
        return usual._replace(of_element=0.0, of_tensor=self._tolerance)

    def _gap(self, label: str, path: tuple[int, ...], a: Numbers, b: Numbers) -> Gap:
        rounding = self._rounding(a.dtype or b.dtype)
        gap = _measure(a, b, rounding)
        is_scattered = gap.differing > (gap.elements > 2) and not gap.not_finite
        is_noise = is_scattered and self._is_zero(label, a, b, rounding)
        return replace(gap, index=(*path, *gap.index), is_noise=is_noise)

    def _is_zero(self, label: str, a: Numbers, b: Numbers, rounding: Rounding) -> bool:
        """Whether both sides hold only what rounding leaves of an exact zero."""
        largest = max(a.largest, b.largest)
        x, y = next(_side_by_side(a, b))
        if not largest or x.dtype.kind in "bi" or y.dtype.kind in "bi":
            return False
        # One or two numbers may well be exact, as 1/4096 is, so they must be smaller still.
        is_small = largest <= rounding.largest_zero / (1 if len(x) > 2 else 10)
        is_zero = (is_small and is_left_by_cancellation(x, y, a.shape)) or (
            largest <= rounding.zero_of_weight * self._weight_scale(label)
        )
        return is_zero and not is_scaled_or_shifted(x, y)

    def _weight_scale(self, label: str) -> float:
        """The gradients of a layer's bias and weight are sums over the same incoming gradient."""
        before, is_bias, after = label.rpartition("bias")
        weights = [side.get(f"{before}weight{after}") if is_bias else None for side in self._sides]
        found = (each and Numbers.of(each.observed, _dtype_of(each)) for each in weights)
        return min(numbers.scale if numbers else 0.0 for numbers in found)


def _measure(a: Numbers, b: Numbers, rounding: Rounding) -> Gap:
    differing = not_finite = start = place = 0
    worst, values = -1.0, (0.0, 0.0)
    for x, y in _side_by_side(a, b):
        distance, magnitude = _distance(x, y), _magnitude(x, y)
        is_rounded = x.dtype.kind in "fc" or y.dtype.kind in "fc"
        is_off = distance > (rounding.of_element + rounding.of_tensor) * magnitude * is_rounded
        if is_rounded and is_off.any():  # Only now is the scale worth its time.
            scale = max(a.scale, b.scale)
            is_off &= distance > rounding.of_element * magnitude + rounding.of_tensor * scale
        is_off |= np.isinf(distance)
        differing += int(is_off.sum())
        not_finite += int(np.isinf(distance).sum())
        index = int(np.where(is_off, distance, -1).argmax())
        if is_off[index] and distance[index] > worst:
            worst, place = float(distance[index]), start + index
            values = (x[index].item(), y[index].item())
        start += len(x)
    where = tuple(map(int, np.unravel_index(place, a.shape)))
    ours, theirs = map(_encoded, values)
    return Gap(start, differing, not_finite, where, ours, theirs, max(a.largest, b.largest), False)


def _joined(gaps: list[Gap]) -> Gap:
    """One gap for the parts of a value. Noise counts only where nothing else differs."""
    differing = [gap for gap in gaps if gap.differing]
    shown = [gap for gap in differing if not gap.is_noise] or differing or gaps

    def distance(gap: Gap) -> float:
        return math.inf if gap.not_finite else abs(_decoded(gap.a, True) - _decoded(gap.b, True))

    return replace(
        max(shown, key=distance),
        elements=sum(gap.elements for gap in gaps),
        differing=sum(gap.differing for gap in shown),
        not_finite=sum(gap.not_finite for gap in shown),
        scale=max(gap.scale for gap in gaps),
    )


def _side_by_side(a: Numbers, b: Numbers) -> Iterator[tuple[Array, Array]]:
    if isinstance(a.source, dict) == isinstance(b.source, dict):
        return zip(a.pieces(), b.pieces(), strict=True)
    return iter([(np.concatenate([*a.pieces()]), np.concatenate([*b.pieces()]))])


def _distance(x: Array, y: Array) -> Array:
    """Infinite where NaN or an infinity stands against anything else."""
    if x.dtype.kind in "bi" and y.dtype.kind in "bi":
        return np.where(x == y, 0.0, np.maximum(np.abs(x.astype("f8") - y), 1.0))
    is_same = (x == y) | (np.isnan(x) & np.isnan(y))
    distance = np.abs(x - y)
    return np.where(is_same, 0.0, np.where(np.isnan(distance), np.inf, distance))


def _magnitude(x: Array, y: Array) -> Array:
    larger = np.maximum(np.abs(x), np.abs(y))
    return np.where(np.isfinite(larger), larger, 0.0)


def _encoded(number: complex) -> Any:
    if isinstance(number, complex):
        return {"complex": [_encoded(number.real), _encoded(number.imag)]}
    return number if math.isfinite(number) else {"float": str(number)}
