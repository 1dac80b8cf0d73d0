"""Circular and hyperbolic functions, and their inverses."""

import numpy as np

from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from .operands import computed, floats, promoted


@public(in_place=True)
@operation
def sin(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad * self.cos()

    return Step("SinBackward0", np.sin(floats(x)), self=wrt(x, backward))


@public(in_place=True)
@operation
def cos(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad * -self.sin()

    return Step("CosBackward0", np.cos(floats(x)), self=wrt(x, backward))


@public(in_place=True)
@operation
def tan(x: Tensor) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        return grad * (1 + result * result)

    return Step("TanBackward0", np.tan(floats(x)), self=wrt(x, backward))


@public(in_place=True, aliases=["arcsin"])
@operation
def asin(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad * (1 - self * self).rsqrt()

    return Step("AsinBackward0", np.arcsin(floats(x)), self=wrt(x, backward))


@public(in_place=True, aliases=["arccos"])
@operation
def acos(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return -grad * (1 - self * self).rsqrt()

    return Step("AcosBackward0", np.arccos(floats(x)), self=wrt(x, backward))


@public(in_place=True, aliases=["arctan"])
@operation
def atan(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad / (1 + self * self)

    return Step("AtanBackward0", np.arctan(floats(x)), self=wrt(x, backward))


@public(in_place=True)
@operation
def sinh(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad * self.cosh()

    return Step("SinhBackward0", np.sinh(floats(x)), self=wrt(x, backward))


@public(in_place=True)
@operation
def cosh(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad * self.sinh()

    return Step("CoshBackward0", np.cosh(floats(x)), self=wrt(x, backward))


@public(in_place=True)
@operation
def tanh(x: Tensor) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        return grad * (1 - result * result)

    return Step("TanhBackward0", np.tanh(floats(x)), self=wrt(x, backward))


@public(in_place=True, aliases=["arcsinh"])
@operation
def asinh(x: Tensor) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        # The usual formula squares the operand, which can overflow.
        return grad / result.cosh()

    return Step("AsinhBackward0", np.arcsinh(floats(x)), self=wrt(x, backward))


@public(in_place=True, aliases=["arccosh"])
@operation
def acosh(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        # One root of the product would be on the wrong branch in the left half-plane.
        return grad * ((self - 1).rsqrt() * (self + 1).rsqrt())

    return Step("AcoshBackward0", np.arccosh(floats(x)), self=wrt(x, backward))


@public(in_place=True, aliases=["arctanh"])
@operation
def atanh(x: Tensor) -> Step:
    def backward(grad: Tensor, self: Tensor) -> Tensor:
        return grad / (1 - self * self)

    return Step("AtanhBackward0", np.arctanh(floats(x)), self=wrt(x, backward))


@public(in_place=True, real=True)
@operation
def hypot(a: Tensor, other: Tensor) -> Step:
    # The origin is a minimum, so the subgradient of least norm there is zero.
    def by_self(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
        return grad * self / result.where(result.ne(0), 1)

    def by_other(grad: Tensor, other: Tensor, result: Tensor) -> Tensor:
        return grad * other / result.where(result.ne(0), 1)

    radius = np.hypot(*promoted(a, other, floating=True))
    return Step("HypotBackward0", radius, self=wrt(a, by_self), other=wrt(other, by_other))


@public(in_place=True, real=True, aliases=["arctan2"])
@operation
def atan2(a: Tensor, other: Tensor) -> Step:
    def over_radius(side: Tensor, a: Tensor, b: Tensor) -> Tensor:
        radius = hypot(a, b).masked_fill(a.eq(0) & b.eq(0), 1)
        return side / radius / radius

    def by_self(grad: Tensor, self: Tensor, other: Tensor) -> Tensor:
        return grad * over_radius(other, self, other)

    def by_other(grad: Tensor, self: Tensor, other: Tensor) -> Tensor:
        return -grad * over_radius(self, self, other)

    angle = computed(np.arctan2, a, other, floating=True)
    return Step("Atan2Backward0", angle, self=wrt(a, by_self), other=wrt(other, by_other))
