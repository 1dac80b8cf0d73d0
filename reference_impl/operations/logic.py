"""Comparisons and truth values. None of them has a derivative."""

from collections.abc import Callable

import numpy as np

from ..record import Step, operation
from ..tensors import Tensor
from .operands import Dims, Operand, as_operand, axes, promoted


def _elementwise(ufunc: np.ufunc) -> Callable[..., Tensor]:
    @operation
    def apply(*operands: Operand) -> Step:
        return Step(ufunc.__name__, ufunc(*promoted(*map(as_operand, operands))))

    return apply


eq = _elementwise(np.equal)
ne = _elementwise(np.not_equal)
lt = _elementwise(np.less)
le = _elementwise(np.less_equal)
gt = _elementwise(np.greater)
ge = _elementwise(np.greater_equal)
isnan = _elementwise(np.isnan)
isinf = _elementwise(np.isinf)
isfinite = _elementwise(np.isfinite)
logical_not = _elementwise(np.logical_not)
logical_and = _elementwise(np.logical_and)
logical_or = _elementwise(np.logical_or)
bitwise_not = _elementwise(np.invert)
bitwise_and = _elementwise(np.bitwise_and)
bitwise_or = _elementwise(np.bitwise_or)


def any(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return Tensor(x.array.any(axes(dim, x.ndim), keepdims=keepdim))


def all(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return Tensor(x.array.all(axes(dim, x.ndim), keepdims=keepdim))


def equal(a: Tensor, b: Tensor) -> bool:
    return np.array_equal(a.array, b.array)


def allclose(
    a: Tensor, b: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    return np.allclose(a.array, b.array, rtol, atol, equal_nan)
