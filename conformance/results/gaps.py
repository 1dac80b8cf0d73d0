"""Measure how far apart two targets' observed numbers are, and whether rounding explains it."""

import base64
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from conformance.results import Gap, Observation, Result
from conformance.results.packed import PACKED, is_packed

Array = NDArray[Any]


class Rounding(NamedTuple):
    """How far rounding may move an element, as a fraction of three magnitudes."""

    of_element: float
    of_tensor: float
    of_case: float


_SINGLE = Rounding(1e-4, 4e-6, 2e-6)
_DOUBLE = Rounding(1e-10, 1e-12, 4e-15)
_ROUNDING = {
    "float64": _DOUBLE,
    "complex128": _DOUBLE,
    "float16": Rounding(2e-3, 2e-3, 1e-3),
    "bfloat16": Rounding(1.6e-2, 1.6e-2, 8e-3),
}
_NEAR_WORST = 1 / 8
_UNEXPLAINED = 0.1
_UNRELATED = 0.03


@dataclass(frozen=True)
class Numbers:
    """An observed tensor, number or rectangular list of numbers."""

    shape: tuple[int, ...]
    dtype: str
    """Empty for Python's own numbers, which may have come from single precision."""
    source: Array | dict[str, Any]

    @classmethod
    def of(cls, observation: Observation) -> Self | None:
        value = observation.observed
        dtype = observation.tensors[0].partition("[")[0] if observation.tensors else ""
        if is_packed(value):
            return cls(tuple(value[PACKED]["shape"]), dtype, value[PACKED])
        try:
            array = np.array(_decoded(value, has_truths=bool(dtype)))
        except (TypeError, ValueError):
            return None
        is_usable = array.dtype.kind in "bifc" and array.size and len(observation.tensors) < 2
        return cls(array.shape, dtype, array.ravel()) if is_usable else None

    def pieces(self) -> Iterator[Array]:
        if isinstance(self.source, dict):
            for piece in self.source["pieces"]:
                yield _widened(np.frombuffer(base64.b64decode(piece), self.source["storage"]))
        else:
            yield self.source

    @cached_property
    def scale(self) -> float:
        """The largest finite magnitude. Whole numbers are not rounded, and have none."""
        floats = (np.abs(piece) for piece in self.pieces() if piece.dtype.kind in "fc")
        return max((float(p.max(where=np.isfinite(p), initial=0)) for p in floats), default=0.0)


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


class Gauge:
    """For the values that one case observed on two targets."""

    def __init__(self, a: Result, b: Result, tolerance: float | None) -> None:
        self._results = (a, b)
        self._tolerance = tolerance

    def gap(self, a: Observation, b: Observation) -> Gap | None:
        """None unless both are numbers of one shape and dtype."""
        ours, theirs = Numbers.of(a), Numbers.of(b)
        if not (ours and theirs) or ours.shape != theirs.shape:
            return None
        if ours.dtype and theirs.dtype and a.tensors != b.tensors:
            return None
        with np.errstate(all="ignore"):
            return self._measure(ours, theirs)

    def _rounding(self, dtype: str) -> Rounding:
        usual = _ROUNDING.get(dtype, _SINGLE)
        if self._tolerance is None:
            return usual
        # A tolerance below the usual one asks for strictness, so it excuses nothing else.
        is_strict = self._tolerance < usual.of_tensor
        return Rounding(0.0, self._tolerance, 0.0 if is_strict else usual.of_case)

    def _measure(self, a: Numbers, b: Numbers) -> Gap:
        rounding = self._rounding(a.dtype or b.dtype)
        scale = max(a.scale, b.scale)
        differing = not_finite = start = place = 0
        worst, values = -1.0, (0.0, 0.0)
        for x, y in _side_by_side(a, b):
            distance = _distance(x, y)
            allowed = rounding.of_tensor * scale + rounding.of_element * _magnitude(x, y)
            is_infinite = np.isinf(distance)
            is_rounded = x.dtype.kind in "fc" or y.dtype.kind in "fc"
            is_off = (distance > allowed * is_rounded) | is_infinite
            differing += int(is_off.sum())
            not_finite += int(is_infinite.sum())
            index = int(np.where(is_off, distance, -1).argmax())
            if is_off[index] and distance[index] > worst:
                worst, place = float(distance[index]), start + index
                values = (x[index].item(), y[index].item())
            start += len(x)
        floor = rounding.of_case * self._case_scale if differing and scale else 0.0
        is_noise = 0 < worst <= floor and _looks_like_noise(a, b, worst, floor)
        where = tuple(map(int, np.unravel_index(place, a.shape)))
        ours, theirs = map(_encoded, values)
        return Gap(start, differing, not_finite, where, ours, theirs, scale, is_noise)

    @cached_property
    def _case_scale(self) -> float:
        """Of the largest tensor, on the side where that is smaller. A loss is no measure of it."""

        def largest(result: Result) -> float:
            found = (Numbers.of(each) for each in result.observations if not each.is_checked)
            return max((n.scale for n in found if n and math.prod(n.shape) > 1), default=0.0)

        return min(map(largest, self._results))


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


def _looks_like_noise(a: Numbers, b: Numbers, worst: float, floor: float) -> bool:
    """What is left when large terms cancel changes at random, in many elements at once.

    A change of a few elements, by one factor or by one offset is a real one, however small.
    """
    size = math.prod(a.shape)
    if size == 1:
        scale = max(a.scale, b.scale)
        return scale <= floor and worst > _UNRELATED * scale
    products = np.zeros((4, 4))
    for x, y in _side_by_side(a, b):
        distance = _distance(x, y)
        near = distance >= _NEAR_WORST * worst
        columns = [distance[near], np.abs(x[near]), np.abs(y[near])]
        direction = np.where((y[near] - x[near]).real > 0, 1.0, -1.0)
        rows = np.array([*(column / worst for column in columns), direction])
        products += rows @ rows.T
    count = products[3, 3]
    explained = products[0, 1:] ** 2 / np.maximum(products.diagonal()[1:], 1e-300) / products[0, 0]
    return bool(count >= (4 if size >= 32 else 2) and explained.max() < 1 - _UNEXPLAINED**2)


def _encoded(number: complex) -> Any:
    if isinstance(number, complex):
        return {"complex": [_encoded(number.real), _encoded(number.imag)]}
    return number if math.isfinite(number) else {"float": str(number)}
