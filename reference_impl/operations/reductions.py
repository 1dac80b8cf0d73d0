"""Operations along dimensions: sums, extremes, norms and sorting."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..dtypes import Array, Shape
from ..lacks import Lack
from ..positions import positions, take
from ..record import Step, operation, wrt
from ..tensors import Tensor
from .arithmetic import scaled
from .choice import maximum, minimum, where
from .operands import Dims, axes, axis, sizes


@dataclass(frozen=True)
class _Reduction:
    shape: Shape
    axes: Shape
    keepdim: bool

    @property
    def count(self) -> int:
        return math.prod(self.shape[each] for each in self.axes)

    def apply(self, function: Callable[..., Array], array: Array) -> Array:
        return function(array, axis=self.axes, keepdims=self.keepdim)

    def restore(self, reduced: Tensor) -> Tensor:
        """Put the reduced dimensions back, so that it broadcasts against the input."""
        if self.keepdim or reduced.ndim == 0:
            return reduced
        return reduced.reshape([1 if at in self.axes else n for at, n in enumerate(self.shape)])

    def expand(self, grad: Tensor) -> Tensor:
        return self.restore(grad).expand(self.shape)


def _over(x: Tensor, dim: Dims, keepdim: bool) -> _Reduction:
    return _Reduction(x.shape, axes(dim, x.ndim), keepdim)


def _require_floating(x: Tensor) -> None:
    if not x.dtype.is_floating_point:
        raise RuntimeError(f"this reduction needs a floating point tensor, not {x.array.dtype}")


@operation
def sum(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Step:
    over = _over(x, dim, keepdim)
    array = over.apply(np.sum, x.array if x.dtype.is_floating_point else x.array.astype(np.int64))
    name = "SumBackward0" if dim is None else "SumBackward1"
    return Step(name, array, self=wrt(x, lambda grad: over.expand(grad)))


def sum_to_size(x: Tensor, *size: int | Shape) -> Tensor:
    shape = sizes(size)
    if not shape:
        return sum(x)
    extra = x.ndim - len(shape)
    dims = [at for at, n in enumerate(x.shape) if at < extra or n != shape[at - extra]]
    total = sum(x, dims, keepdim=True) if dims else x
    return total.view(shape) if extra else total


@operation
def mean(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Step:
    _require_floating(x)
    over = _over(x, dim, keepdim)
    return Step(
        "MeanBackward0" if dim is None else "MeanBackward1",
        over.apply(np.sum, x.array) / over.count,
        self=wrt(x, lambda grad: scaled(over.expand(grad), 1, over.count)),
    )


def std(x: Tensor, dim: Dims = None, unbiased: bool = True, keepdim: bool = False) -> Tensor:
    # As a norm, so that equal elements get the subgradient zero and not 0 / 0.
    freedom = _over(x, dim, keepdim).count - unbiased
    return norm(x - mean(x, dim, keepdim=True), 2, dim, keepdim) / math.sqrt(freedom)


@operation
def norm(x: Tensor, p: float | str = 2, dim: Dims = None, keepdim: bool = False) -> Step:
    _require_floating(x)
    over, order = _over(x, dim, keepdim), 2 if p == "fro" else float(p)

    if order == 0:
        Lack.RARE_OPERATIONS.refuse()

    def rule(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
        grad, result = over.restore(grad), over.restore(result)
        if order == 1:
            return self.sign() * grad
        if order == 2:
            return grad * (self / result).masked_fill(result.eq(0), 0)
        if math.isinf(order):
            winners = self.abs().eq(result)
            return self.sign() * (grad / sum(winners, over.axes, keepdim=True) * winners)
        slope = self.sign() * (self.abs() / result).pow(order - 1)
        return grad * slope.masked_fill(self.eq(0), 0)

    if math.isinf(order):
        array = over.apply(np.max if order > 0 else np.min, np.abs(x.array))
    else:
        array = over.apply(np.sum, np.abs(x.array) ** order) ** (1 / order)
    return Step("LinalgVectorNormBackward0", array, self=wrt(x, rule))


def _extreme(name: str, pick: Callable[..., Array], x: Tensor, over: _Reduction) -> Step:
    def rule(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
        # Equal shares among the winners are the subgradient of least norm.
        winners = self.eq(over.restore(result))
        count = sum(winners, over.axes, keepdim=True)
        # A loser gets zero even from an infinite gradient. With no winner, all get 0 / 0.
        return where(winners.logical_or(count.eq(0)), over.restore(grad) / count * winners, 0)

    return Step(name, over.apply(pick, x.array), self=wrt(x, rule))


@operation
def amax(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Step:
    return _extreme("AmaxBackward0", np.max, x, _over(x, dim, keepdim))


@operation
def amin(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Step:
    return _extreme("AminBackward0", np.min, x, _over(x, dim, keepdim))


@operation
def _overall(name: str, pick: Callable[..., Array], x: Tensor) -> Step:
    def rule(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
        # Unlike in amax, a NaN can win.
        winners = self.isnan() if result.isnan() else self.eq(result)
        return where(winners, grad / sum(winners), 0)

    return Step(name, pick(x.array), self=wrt(x, rule))


class Picked(NamedTuple):
    values: Tensor
    indices: Tensor


def _pick(name: str, x: Tensor, dim: int, indices: Array, keepdim: bool = True) -> Picked:
    index = np.take_along_axis(np.atleast_1d(positions(x.shape)), indices, dim)
    if not keepdim or x.ndim == 0:
        index, indices = index.squeeze(dim), indices.squeeze(dim)
    chosen = Tensor(indices)
    return Picked(take(name, x, index, indices=chosen), chosen)


def max(x: Tensor, dim: int | Tensor | None = None, keepdim: bool = False) -> Tensor | Picked:
    if isinstance(dim, Tensor):
        return maximum(x, dim)
    if dim is None:
        return _overall("MaxBackward1", np.max, x)
    indices = np.atleast_1d(x.array).argmax(axis(dim, x.ndim), keepdims=True)
    return _pick("MaxBackward0", x, dim, indices, keepdim)


def min(x: Tensor, dim: int | Tensor | None = None, keepdim: bool = False) -> Tensor | Picked:
    if isinstance(dim, Tensor):
        return minimum(x, dim)
    if dim is None:
        return _overall("MinBackward1", np.min, x)
    indices = np.atleast_1d(x.array).argmin(axis(dim, x.ndim), keepdims=True)
    return _pick("MinBackward0", x, dim, indices, keepdim)


def argsort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """Always stable, with NaN as the largest value."""
    array = np.atleast_1d(x.array)
    keys = (-array, ~np.isnan(array)) if descending else (array,)
    return Tensor(np.lexsort(keys, axis(dim, x.ndim)).reshape(x.shape))


def sort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool = True) -> Picked:
    return _pick("SortBackward0", x, dim, np.atleast_1d(argsort(x, dim, descending).array))
