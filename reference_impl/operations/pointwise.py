"""Functions of one tensor, element by element."""

import numpy as np

from ..record import Step, operation, wrt
from ..tensors import Tensor
from .arithmetic import scaled
from .operands import real


@operation
def exp(x: Tensor) -> Step:
    return Step("ExpBackward0", np.exp(real(x)), self=wrt(x, lambda grad, result: grad * result))


@operation
def log(x: Tensor) -> Step:
    return Step("LogBackward0", np.log(real(x)), self=wrt(x, lambda grad, self: grad / self))


@operation
def sqrt(x: Tensor) -> Step:
    rule = wrt(x, lambda grad, result: grad / scaled(result, 2))
    return Step("SqrtBackward0", np.sqrt(real(x)), self=rule)


@operation
def sin(x: Tensor) -> Step:
    return Step("SinBackward0", np.sin(real(x)), self=wrt(x, lambda grad, self: grad * cos(self)))


@operation
def cos(x: Tensor) -> Step:
    return Step("CosBackward0", np.cos(real(x)), self=wrt(x, lambda grad, self: grad * -sin(self)))


@operation
def tanh(x: Tensor) -> Step:
    rule = wrt(x, lambda grad, result: grad * (result * result).rsub(1))
    return Step("TanhBackward0", np.tanh(real(x)), self=rule)


@operation
def sigmoid(x: Tensor) -> Step:
    rule = wrt(x, lambda grad, result: grad * result.rsub(1) * result)
    return Step("SigmoidBackward0", 1 / (1 + np.exp(-real(x))), self=rule)


def _flat(grad: Tensor) -> Tensor:
    return grad.zeros_like()


@operation
def sign(x: Tensor) -> Step:
    return Step("SignBackward0", np.sign(np.nan_to_num(x.array)), self=wrt(x, _flat))


@operation
def floor(x: Tensor) -> Step:
    return Step("FloorBackward0", np.floor(x.array), self=wrt(x, _flat))


@operation
def round(x: Tensor) -> Step:
    return Step("RoundBackward0", np.round(x.array), self=wrt(x, _flat))


@operation
def abs(x: Tensor) -> Step:
    return Step("AbsBackward0", np.abs(x.array), self=wrt(x, lambda grad, self: grad * sign(self)))


@operation
def _where_positive(values: Tensor, gate: Tensor) -> Step:
    # An operation of its own, so that the gradient of relu still depends on relu's input.
    return Step(
        "ThresholdBackwardBackward0",
        np.where(gate.array <= 0, 0, values.array),
        grad_output=wrt(values, lambda grad, self: _where_positive(grad, self)),
        self=wrt(gate, lambda grad, self: _flat(grad)),
    )


@operation
def relu(x: Tensor) -> Step:
    rule = wrt(x, lambda grad, result: _where_positive(grad, result))
    return Step("ReluBackward0", np.maximum(x.array, 0), self=rule)
