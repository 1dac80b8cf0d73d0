"""Sums and products along dimensions."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..dtypes import Array, Shape
from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from .arithmetic import scaled
from .operands import Dims, axes, axis, sizes
from .pieces import cat, stack

_LONGEST_CHAIN = 64  # A chain of products takes an operation for each factor.


@dataclass(frozen=True)
class Reduction:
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


def reduction(x: Tensor, dim: Dims, keepdim: bool) -> Reduction:
    return Reduction(x.shape, axes(dim, x.ndim), keepdim)


def require_floating(x: Tensor) -> None:
    if not x.dtype.is_differentiable:
        raise RuntimeError(f"this reduction needs a floating point tensor, not {x.array.dtype}")


@public(dtype=True)
@operation
def sum(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Step:
    def backward(grad: Tensor) -> Tensor:
        return over.expand(grad)

    over = reduction(x, dim, keepdim)
    array = over.apply(np.sum, x.array if x.dtype.is_differentiable else x.array.astype(np.int64))
    name = "SumBackward0" if dim is None else "SumBackward1"
    return Step(name, array, self=wrt(x, backward))


@public(function=False)
def sum_to_size(x: Tensor, *size: int | Shape) -> Tensor:
    shape = sizes(size)
    if not shape:
        return sum(x)
    extra = x.ndim - len(shape)
    dims = [at for at, n in enumerate(x.shape) if at < extra or n != shape[at - extra]]
    total = sum(x, dims, keepdim=True) if dims else x
    return total.view(shape) if extra else total


@public(dtype=True)
@operation
def mean(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Step:
    def backward(grad: Tensor) -> Tensor:
        return scaled(over.expand(grad), 1, over.count)

    require_floating(x)
    over = reduction(x, dim, keepdim)
    array = np.asarray(over.apply(np.sum, x.array) / over.count, x.array.dtype)
    return Step("MeanBackward0" if dim is None else "MeanBackward1", array, self=wrt(x, backward))


@public(dtype=True)
def prod(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """As a chain of products, which has every derivative right at zeros too."""
    rows = x.reshape(-1) if dim is None or x.ndim == 0 else x.movedim(dim, 0)
    while (count := rows.shape[0]) > _LONGEST_CHAIN:
        half = count // 2
        pairs = rows.narrow(0, 0, half) * rows.narrow(0, half, half)
        rows = cat([pairs, rows.narrow(0, 2 * half, count % 2)])
    product = math.prod(rows.unbind(), start=sum(rows.narrow(0, 0, 0), 0) + 1)
    return product.unsqueeze(dim) if keepdim and x.ndim else product


@public(in_place=True, dtype=True)
def cumprod(x: Tensor, dim: int) -> Tensor:
    if x.array.size < 2:
        return x.clone()
    if x.shape[axis(dim, x.ndim)] <= _LONGEST_CHAIN:
        return stack(list(itertools.accumulate(x.unbind(dim), Tensor.__mul__)), dim)
    rows, span = x.movedim(dim, 0), 1
    # Each row is the product of the `span` rows that end with it.
    while (rest := rows.shape[0] - span) > 0:
        longer = rows.narrow(0, span, rest) * rows.narrow(0, 0, rest)
        rows, span = cat([rows.narrow(0, 0, span), longer]), 2 * span
    return rows.movedim(0, dim).clone()


@public(in_place=True, dtype=True)
@operation
def cumsum(x: Tensor, dim: int) -> Step:
    def backward(grad: Tensor) -> Tensor:
        return grad.flip(dim).cumsum(dim).flip(dim)

    array = np.cumsum(x.array, axis(dim, x.ndim)).reshape(x.shape)
    return Step("CumsumBackward0", array, self=wrt(x, backward))
