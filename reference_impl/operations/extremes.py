"""Largest and smallest elements, and sorting."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..dtypes import Array
from ..positions import positions, spread, take
from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from .choice import maximum, minimum, where
from .operands import Dims, axes, axis
from .reductions import Reduction, reduction, sum


def _extreme(
    name: str, pick: Callable[..., Array], x: Tensor, over: Reduction, nan_wins: bool = False
) -> Step:
    def backward(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
        # Equal shares among the winners are the subgradient of least norm.
        winners = self.eq(over.restore(result)).logical_or(self.isnan().logical_and(nan_wins))
        count = sum(winners, over.axes, keepdim=True)
        # A loser gets zero even from an infinite gradient. If a NaN cannot win, all get 0 / 0.
        sharing = winners if nan_wins else winners.logical_or(count.eq(0))
        return where(sharing, over.restore(grad) / count * winners, 0)

    return Step(name, over.apply(pick, x.array), self=wrt(x, backward))


@public(real=True)
@operation
def amax(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Step:
    return _extreme("AmaxBackward0", np.max, x, reduction(x, dim, keepdim))


@public(real=True)
@operation
def amin(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Step:
    return _extreme("AminBackward0", np.min, x, reduction(x, dim, keepdim))


@operation
def _extreme_of_all(name: str, pick: Callable[..., Array], x: Tensor) -> Step:
    return _extreme(name, pick, x, reduction(x, None, keepdim=False), nan_wins=True)


class Picked(NamedTuple):
    values: Tensor
    indices: Tensor


def _pick(name: str, x: Tensor, dim: int, picks: Tensor, keepdim: bool = True) -> Picked:
    indices = np.atleast_1d(picks.array)
    index = np.take_along_axis(np.atleast_1d(positions(x.form)), indices, dim)
    if not keepdim or x.ndim == 0:
        index, indices = index.squeeze(dim), indices.squeeze(dim)
    chosen = Tensor(indices)
    saved = None if x.is_inference() else chosen  # the indices are a result, not a normal operand
    return Picked(take(name, x, index, indices=saved), chosen)


@public(real=True)
@operation
def argmax(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Step:
    at = None if dim is None or x.ndim == 0 else axis(dim, x.ndim)
    return Step("Argmax", np.argmax(x.array, at, keepdims=keepdim))


@public(real=True)
@operation
def argmin(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Step:
    at = None if dim is None or x.ndim == 0 else axis(dim, x.ndim)
    return Step("Argmin", np.argmin(x.array, at, keepdims=keepdim))


@public(real=True)
def max(
    x: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None
) -> Tensor | Picked:
    if isinstance(dim, Tensor) or other is not None:
        return maximum(x, dim if other is None else other)
    if dim is None:
        return _extreme_of_all("MaxBackward1", np.max, x)
    return _pick("MaxBackward0", x, dim, argmax(x, dim, keepdim=True), keepdim)


@public(real=True)
def min(
    x: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None
) -> Tensor | Picked:
    if isinstance(dim, Tensor) or other is not None:
        return minimum(x, dim if other is None else other)
    if dim is None:
        return _extreme_of_all("MinBackward1", np.min, x)
    return _pick("MinBackward0", x, dim, argmin(x, dim, keepdim=True), keepdim)


@public(real=True)
def argsort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """Always stable, with NaN as the largest value."""
    array = np.atleast_1d(x.array)
    keys = (-1.0 * array, ~np.isnan(array)) if descending else (array,)
    return Tensor(np.lexsort(keys, axis(dim, x.ndim)).reshape(x.shape))


@operation
def _sharing_ties(x: Tensor, dim: int) -> Step:
    """The identity, except that equal elements along `dim` share their gradients evenly."""
    lanes = positions(x.form).min(axes(dim, x.ndim), keepdims=True, initial=math.inf)
    keys = np.stack(np.broadcast_arrays(lanes, x.array), -1).reshape(-1, 2)
    ties = np.unique(keys, axis=0, return_inverse=True)[1].reshape(x.shape)

    def total(grad: Tensor) -> Tensor:
        return take("TakeBackward0", spread(grad, ties, grad.form), ties)

    def backward(grad: Tensor) -> Tensor:
        return total(grad) / total(grad.ones_like())

    return Step("TiesBackward0", x.array, self=wrt(x, backward))


@public(real=True)
def sort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool = True) -> Picked:
    return _pick("SortBackward0", _sharing_ties(x, dim), dim, argsort(x, dim, descending))


@public(real=True)
def topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Picked:
    x, order = _sharing_ties(x, dim), argsort(x, dim, descending=largest)
    return _pick("TopkBackward0", x, dim, order.narrow(dim, 0, k) if x.ndim else order)
