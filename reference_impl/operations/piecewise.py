"""Functions of one real tensor that have steps or kinks. They keep the dtype."""

import numpy as np

from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from .arithmetic import flat, unchanged
from .operands import computed


@public(in_place=True, real=True)
@operation
def sign(x: Tensor) -> Step:
    signs = np.sign(np.nan_to_num(x.array * 1.0)).astype(x.array.dtype)
    return Step("SignBackward0", signs, self=wrt(x, flat))


@public(in_place=True, real=True)
@operation
def floor(x: Tensor) -> Step:
    return Step("FloorBackward0", computed(np.floor, x), self=wrt(x, flat))


@public(in_place=True, real=True)
@operation
def ceil(x: Tensor) -> Step:
    return Step("CeilBackward0", computed(np.ceil, x), self=wrt(x, flat))


@public(in_place=True, real=True, aliases=["fix"])
@operation
def trunc(x: Tensor) -> Step:
    return Step("TruncBackward0", computed(np.trunc, x), self=wrt(x, flat))


@public(in_place=True, real=True)
@operation
def round(x: Tensor) -> Step:
    return Step("RoundBackward0", computed(np.round, x), self=wrt(x, flat))


@public(in_place=True, real=True)
@operation
def frac(x: Tensor) -> Step:
    return Step("FracBackward0", x.array - computed(np.trunc, x), self=wrt(x, unchanged))


@operation
def real_abs(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad * self.sign()

    return Step("AbsBackward0", computed(np.abs, x), self=wrt(x, backward))


@public(in_place=True, real=True)
@operation
def relu(x: Tensor) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        return _where_positive(grad, result)

    array = np.maximum(x.array, np.zeros((), x.array.dtype))
    return Step("ReluBackward0", array, self=wrt(x, backward))


@operation
def _where_positive(values: Tensor, gate: Tensor) -> Step:
    """An operation of its own, so that the gradient of relu still depends on relu's input."""

    def by_values(grad: Tensor, self: Tensor) -> Tensor:
        return _where_positive(grad, self)

    def by_gate(grad: Tensor, self: Tensor) -> Tensor:
        return flat(grad)

    array = values.array
    return Step(
        "ThresholdBackwardBackward0",
        np.asarray(np.where(gate.array <= 0, 0, array), array.dtype),
        grad_output=wrt(values, by_values),
        self=wrt(gate, by_gate),
    )
