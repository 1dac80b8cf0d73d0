"""Sums, products, quotients and powers."""

import numpy as np

from ..dtypes import Array
from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from .operands import Operand, as_operand, computed, floats, promoted, result_type


def unchanged(grad: Tensor) -> Tensor:
    """The rule of an operand whose slope is one."""
    return grad


def flat(grad: Tensor) -> Tensor:
    """The rule of an operand on which the result does not depend, or only in steps."""
    return grad.zeros_like()


@operation
def scaled(x: Tensor, factor: float, divisor: float = 1) -> Step:
    """For constants in derivative rules. Unlike `x * factor`, it saves nothing."""

    def backward(grad: Tensor) -> Tensor:
        return scaled(grad, factor.conjugate(), divisor)

    array = np.asarray(x.array * factor / divisor, x.array.dtype)
    return Step("MulBackward1", array, self=wrt(x, backward))


@public(in_place=True, aliases=["negative"])
@operation
def neg(x: Tensor) -> Step:
    def backward(grad: Tensor) -> Tensor:
        return -grad

    return Step("NegBackward0", computed(np.negative, x), self=wrt(x, backward))


@public(in_place=True)
@operation
def add(a: Operand, other: Operand, *, alpha: float = 1) -> Step:
    def by_other(grad: Tensor) -> Tensor:
        return grad if alpha == 1 else scaled(grad, alpha.conjugate())

    a, b = as_operand(a), as_operand(other)
    left, right = promoted(a, b)
    total = np.asarray(left + (right if alpha == 1 else alpha * right), left.dtype)
    return Step("AddBackward0", total, self=wrt(a, unchanged), other=wrt(b, by_other))


@public(in_place=True, aliases=["subtract"])
@operation
def sub(a: Operand, other: Operand, *, alpha: float = 1) -> Step:
    def by_other(grad: Tensor) -> Tensor:
        return scaled(grad, -alpha.conjugate())

    a, b = as_operand(a), as_operand(other)
    if not (a.dtype.category and b.dtype.category):
        raise RuntimeError("subtraction is not defined for booleans")
    left, right = promoted(a, b)
    difference = np.asarray(left - (right if alpha == 1 else alpha * right), left.dtype)
    return Step("SubBackward0", difference, self=wrt(a, unchanged), other=wrt(b, by_other))


@public(in_place=True, aliases=["multiply"])
@operation
def mul(a: Operand, other: Operand) -> Step:
    def by_self(grad: Tensor, other: Tensor) -> Tensor:
        return grad * other

    def by_other(grad: Tensor, self: Tensor) -> Tensor:
        return grad * self

    a, b = as_operand(a), as_operand(other)
    product = np.multiply(*promoted(a, b))
    return Step("MulBackward0", product, self=wrt(a, by_self), other=wrt(b, by_other))


@public(in_place=True, aliases=["divide", "true_divide"])
@operation
def div(a: Operand, other: Operand, *, rounding_mode: str | None = None) -> Step:
    # A masked-out zero divisor still gives 0 / 0 here: the documented NaN.
    def by_self(grad: Tensor, other: Tensor) -> Tensor:
        return grad / other

    def by_other(grad: Tensor, self: Tensor, other: Tensor) -> Tensor:
        return -grad * ((self / other) / other)

    a, b = as_operand(a), as_operand(other)
    if rounding_mode is not None:
        quotient = _rounded_quotient(rounding_mode, *promoted(a, b))
        return Step("DivBackward2", quotient, self=wrt(a, flat), other=wrt(b, flat))
    quotient = np.divide(*promoted(a, b, floating=True))
    return Step("DivBackward0", quotient, self=wrt(a, by_self), other=wrt(b, by_other))


def _rounded_quotient(mode: str, a: Array, b: Array) -> Array:
    if mode not in ("floor", "trunc"):
        raise RuntimeError("the rounding mode must be None, 'floor' or 'trunc'")
    return np.asarray(a // b if mode == "floor" else np.trunc(a / b), a.dtype)


@public(in_place=True)
@operation
def reciprocal(x: Tensor) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        return -grad * (result * result)

    array = floats(x)
    return Step("ReciprocalBackward0", np.ones((), array.dtype) / array, self=wrt(x, backward))


@public(in_place=True, real=True)
@operation
def remainder(a: Operand, other: Operand) -> Step:
    def by_other(grad: Tensor, self: Tensor, other: Tensor) -> Tensor:
        return -grad * div(self, other, rounding_mode="floor")

    a, b = as_operand(a), as_operand(other)
    rest = computed(np.remainder, a, b)
    return Step("RemainderBackward0", rest, self=wrt(a, unchanged), other=wrt(b, by_other))


@public(in_place=True, real=True)
@operation
def fmod(a: Operand, other: Operand) -> Step:
    def by_other(grad: Tensor, self: Tensor, other: Tensor) -> Tensor:
        return -grad * div(self, other, rounding_mode="trunc")

    a, b = as_operand(a), as_operand(other)
    rest = computed(np.fmod, a, b)
    return Step("FmodBackward0", rest, self=wrt(a, unchanged), other=wrt(b, by_other))


@public(in_place=True)
@operation
def pow(base: Operand, exponent: Operand) -> Step:
    def by_base_of_number(grad: Tensor, self: Tensor, exponent: float) -> Tensor:
        if exponent == 0:
            return self.zeros_like()
        return grad * scaled(self.pow(exponent - 1), exponent)

    def by_base(grad: Tensor, self: Tensor, exponent: Tensor) -> Tensor:
        # The zeroth power is constant, though 0 ** -1 is infinite.
        base = self.masked_fill(self.eq(0) & exponent.eq(0), 1)
        return grad * (exponent * base.pow(exponent - 1))

    def by_exponent(grad: Tensor, self: Tensor, exponent: Tensor, result: Tensor) -> Tensor:
        # Powers of zero do not vary with the exponent, though log(0) is infinite.
        constant = self.eq(0) & exponent.real.ge(0)
        return grad * (result * self.to(result.dtype).masked_fill(constant, 1).log())

    a, b = as_operand(base), as_operand(exponent)
    a = a.to(result_type(a, b)) if b.dtype.is_complex else a  # -1 and -1 - 0j differ in their log
    power = np.power(*promoted(a, b))
    if b.is_number and not b.dtype.is_complex:
        return Step("PowBackward0", power, self=wrt(a, by_base_of_number), exponent=exponent)
    if a.is_number:
        return Step("PowBackward2", power, self=a, exponent=wrt(b, by_exponent))
    return Step("PowBackward1", power, self=wrt(a, by_base), exponent=wrt(b, by_exponent))


@public(in_place=True)
@operation
def sqrt(x: Tensor) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        return grad / scaled(result, 2)

    return Step("SqrtBackward0", np.sqrt(floats(x)), self=wrt(x, backward))


@public(in_place=True)
@operation
def rsqrt(x: Tensor) -> Step:
    def backward(grad: Tensor, result: Tensor) -> Tensor:
        return grad * scaled(result**3, -0.5)

    root = np.sqrt(floats(x))
    return Step("RsqrtBackward0", np.ones((), root.dtype) / root, self=wrt(x, backward))
