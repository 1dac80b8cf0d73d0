"""Sums of exponentials, computed so that none overflows."""

import numpy as np

from ..dtypes import Array, Shape
from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from .operands import Dims, floats
from .reductions import reduction, require_floating, sum


def _below_peak(array: Array, over: Shape) -> tuple[Array, Array]:
    """Shift the values so that no exponential overflows, and also give the shift."""
    peak = np.nan_to_num(array.real.max(over, keepdims=True, initial=-np.inf), posinf=0, neginf=0)
    return array - peak, peak


@public(real=True)
@operation
def logsumexp(x: Tensor, dim: Dims, keepdim: bool = False) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return over.restore(grad) * softmax(self, over.axes)

    over = reduction(x, dim, keepdim)
    shifted, peak = _below_peak(floats(x), over.axes)
    total = np.log(over.apply(np.sum, np.exp(shifted)))
    return Step("LogsumexpBackward0", total + peak.reshape(total.shape), self=wrt(x, backward))


@public(real=True, dtype=True)
@operation
def softmax(x: Tensor, dim: Dims) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        return result * (grad - sum(grad * result, dim, keepdim=True))

    require_floating(x)
    over = reduction(x, dim, keepdim=True)
    powers = np.exp(_below_peak(x.array, over.axes)[0])
    return Step("SoftmaxBackward0", powers / over.apply(np.sum, powers), self=wrt(x, backward))


@public(real=True, dtype=True)
@operation
def log_softmax(x: Tensor, dim: int) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        return grad - result.exp() * sum(grad, dim, keepdim=True)

    require_floating(x)
    over = reduction(x, dim, keepdim=True)
    shifted = _below_peak(x.array, over.axes)[0]
    array = shifted - np.log(over.apply(np.sum, np.exp(shifted)))
    return Step("LogSoftmaxBackward0", array, self=wrt(x, backward))
