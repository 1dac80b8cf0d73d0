"""Exponentials, logarithms, and the functions that are made of them."""

import math

import numpy as np

from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from .arithmetic import scaled
from .operands import computed, floats

_LN2, _LN10 = math.log(2), math.log(10)


@public(in_place=True)
@operation
def exp(x: Tensor) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        return grad * result

    return Step("ExpBackward0", np.exp(floats(x)), self=wrt(x, backward))


@public(in_place=True)
@operation
def exp2(x: Tensor) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        return grad * scaled(result, _LN2)

    return Step("Exp2Backward0", np.exp2(floats(x)), self=wrt(x, backward))


@public(in_place=True)
@operation
def expm1(x: Tensor) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        return grad * (result + 1)

    return Step("Expm1Backward0", np.expm1(floats(x)), self=wrt(x, backward))


@public(in_place=True)
@operation
def log(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad / self

    return Step("LogBackward0", np.log(floats(x)), self=wrt(x, backward))


@public(in_place=True)
@operation
def log2(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad / scaled(self, _LN2)

    return Step("Log2Backward0", np.log2(floats(x)), self=wrt(x, backward))


@public(in_place=True)
@operation
def log10(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad / scaled(self, _LN10)

    return Step("Log10Backward0", np.log10(floats(x)), self=wrt(x, backward))


@public(in_place=True)
@operation
def log1p(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad / (self + 1)

    return Step("Log1pBackward0", np.log1p(floats(x)), self=wrt(x, backward))


@public(real=True)
@operation
def logaddexp(a: Tensor, other: Tensor) -> Step:
    def by_self(grad: Tensor, self: Tensor, other: Tensor) -> Tensor:
        return grad * (self - other).sigmoid()

    def by_other(grad: Tensor, self: Tensor, other: Tensor) -> Tensor:
        return grad * (other - self).sigmoid()

    array = computed(np.logaddexp, a, other, floating=True)
    return Step("LogaddexpBackward0", array, self=wrt(a, by_self), other=wrt(other, by_other))


@public(in_place=True)
@operation
def sigmoid(x: Tensor) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        return grad * (1 - result) * result

    array = computed(lambda x: 1 / (1 + np.exp(-x)), x, floating=True)
    return Step("SigmoidBackward0", array, self=wrt(x, backward))


def _bell(x: Tensor) -> Tensor:
    return scaled((-x * x).exp(), 2 / math.sqrt(math.pi))


@public(in_place=True, real=True)
@operation
def erf(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad * _bell(self)

    array = computed(np.frompyfunc(math.erf, 1, 1), x, floating=True)
    return Step("ErfBackward0", array, self=wrt(x, backward))


@public(in_place=True, real=True)
@operation
def erfc(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return -grad * _bell(self)

    array = computed(np.frompyfunc(math.erfc, 1, 1), x, floating=True)
    return Step("ErfcBackward0", array, self=wrt(x, backward))
