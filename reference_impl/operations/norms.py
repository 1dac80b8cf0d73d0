"""Norms, distances and measures of spread."""

import math
from typing import Any

import numpy as np

from ..lacks import refuse, refuse_keywords
from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from .operands import Dims
from .reductions import Reduction, mean, reduction, require_floating, sum


@public(dtype=True)
def norm(x: Tensor, p: float | str | None = 2, dim: Dims = None, keepdim: bool = False) -> Tensor:
    require_floating(x)
    if p in (0, "nuc"):
        refuse("the norm with p=0, and the nuclear norm")
    order = 2 if p is None or p == "fro" else float(p)
    return _norm(x.abs() if x.dtype.is_complex else x, order, reduction(x, dim, keepdim))


@operation
def _norm(x: Tensor, order: float, over: Reduction) -> Step:
    def backward(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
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
        wide = x.array.astype(np.promote_types(x.array.dtype, np.float32))  # Powers leave float16.
        array = over.apply(np.sum, np.abs(wide) ** order) ** (1 / order)
    return Step("LinalgVectorNormBackward0", array.astype(x.array.dtype), self=wrt(x, backward))


@public()
def dist(x: Tensor, other: Tensor, p: float = 2) -> Tensor:
    return (x - other).norm(p)


def _deviations(
    x: Tensor, dim: Dims = None, unbiased: bool = True, keepdim: bool = False, **given: Any
) -> tuple[Tensor, float, Dims, bool]:
    """The offsets from the mean, their degrees of freedom, and the dimensions to reduce."""
    dim, unbiased = (None, dim) if isinstance(dim, bool) else (dim, unbiased)
    count, correction = reduction(x, dim, keepdim).count, given.pop("correction", unbiased)
    refuse_keywords(given)
    return x - mean(x, dim, keepdim=True), max(count - correction, 0), dim, keepdim


@public()
def var(x: Tensor, *args: Any, **options: Any) -> Tensor:
    offsets, freedom, dim, keepdim = _deviations(x, *args, **options)
    return sum((offsets * offsets.conj()).real, dim, keepdim) / freedom


@public()
def std(x: Tensor, *args: Any, **options: Any) -> Tensor:
    """As a norm, so that equal elements get the subgradient zero."""
    offsets, freedom, dim, keepdim = _deviations(x, *args, **options)
    if reduction(x, dim, keepdim).count < 2:
        return var(x, *args, **options)  # zero or NaN, either of which is its own root
    return norm(offsets, 2, dim, keepdim) / math.sqrt(freedom)


def _mean_beside(x: Tensor, *args: Any, **options: Any) -> Tensor:
    *_, dim, keepdim = _deviations(x.detach(), *args, **options)
    return mean(x, dim, keepdim)


@public()
def var_mean(x: Tensor, *args: Any, **options: Any) -> tuple[Tensor, Tensor]:
    return var(x, *args, **options), _mean_beside(x, *args, **options)


@public()
def std_mean(x: Tensor, *args: Any, **options: Any) -> tuple[Tensor, Tensor]:
    return std(x, *args, **options), _mean_beside(x, *args, **options)
