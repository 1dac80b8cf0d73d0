"""Sums, products, quotients and powers."""

from collections.abc import Callable

import numpy as np

from ..record import Step, operation, wrt
from ..tensors import Tensor
from .operands import Operand, as_operand, computed, promoted, result_type


def flat(grad: Tensor) -> Tensor:
    """The rule of an operand on which the result does not depend, or only in steps."""
    return grad.zeros_like()


@operation
def scaled(x: Tensor, factor: float, divisor: float = 1) -> Step:
    """For constants in derivative rules. Unlike `x * factor`, it saves nothing."""
    return Step(
        "MulBackward1",
        computed(lambda array: array * factor / divisor, x),
        self=wrt(x, lambda grad: scaled(grad, factor.conjugate(), divisor)),
    )


@operation
def add(a: Operand, other: Operand, *, alpha: float = 1) -> Step:
    a, b = as_operand(a), as_operand(other)
    return Step(
        "AddBackward0",
        computed(lambda left, right: left + (right if alpha == 1 else alpha * right), a, b),
        self=wrt(a, lambda grad: grad),
        other=wrt(b, lambda grad: grad if alpha == 1 else scaled(grad, alpha.conjugate())),
    )


@operation
def sub(a: Operand, other: Operand, *, alpha: float = 1) -> Step:
    a, b = as_operand(a), as_operand(other)
    if not (a.dtype.category and b.dtype.category):
        raise RuntimeError("subtraction is not defined for booleans")
    return Step(
        "SubBackward0",
        computed(lambda left, right: left - (right if alpha == 1 else alpha * right), a, b),
        self=wrt(a, lambda grad: grad),
        other=wrt(b, lambda grad: scaled(grad, -alpha.conjugate())),
    )


@operation
def mul(a: Operand, other: Operand) -> Step:
    a, b = as_operand(a), as_operand(other)
    return Step(
        "MulBackward0",
        np.multiply(*promoted(a, b)),
        self=wrt(a, lambda grad, other: grad * other),
        other=wrt(b, lambda grad, self: grad * self),
    )


@operation
def div(a: Operand, other: Operand, *, rounding_mode: str | None = None) -> Step:
    a, b = as_operand(a), as_operand(other)
    if rounding_mode is not None:
        if rounding_mode not in ("floor", "trunc"):
            raise RuntimeError("the rounding mode must be None, 'floor' or 'trunc'")
        rounded = np.floor_divide if rounding_mode == "floor" else lambda x, y: np.trunc(x / y)
        quotient = computed(rounded, a, b)
        return Step("DivBackward2", quotient, self=wrt(a, flat), other=wrt(b, flat))
    # A masked-out zero divisor still gives 0 / 0 here: the documented NaN.
    return Step(
        "DivBackward0",
        np.divide(*promoted(a, b, floating=True)),
        self=wrt(a, lambda grad, other: grad / other),
        other=wrt(b, lambda grad, self, other: -grad * ((self / other) / other)),
    )


def _remainder(name: str, function: np.ufunc, mode: str) -> Callable[..., Tensor]:
    def by_divisor(grad: Tensor, self: Tensor, other: Tensor) -> Tensor:
        return -grad * div(self, other, rounding_mode=mode)

    @operation
    def remainder(a: Operand, other: Operand) -> Step:
        a, b = as_operand(a), as_operand(other)
        array = computed(function, a, b)
        return Step(name, array, self=wrt(a, lambda grad: grad), other=wrt(b, by_divisor))

    return remainder


remainder = _remainder("RemainderBackward0", np.remainder, "floor")
fmod = _remainder("FmodBackward0", np.fmod, "trunc")


def _power_of_number(grad: Tensor, self: Tensor, exponent: float) -> Tensor:
    if exponent == 0:
        return self.zeros_like()
    return grad * scaled(self.pow(exponent - 1), exponent)


def _power_by_base(grad: Tensor, self: Tensor, exponent: Tensor) -> Tensor:
    # The zeroth power is constant, though 0 ** -1 is infinite.
    base = self.masked_fill(self.eq(0) & exponent.eq(0), 1)
    return grad * (exponent * base.pow(exponent - 1))


def _power_by_exponent(grad: Tensor, self: Tensor, exponent: Tensor, result: Tensor) -> Tensor:
    # Powers of zero do not vary with the exponent, though log(0) is infinite.
    constant = self.eq(0) & exponent.real.ge(0)
    return grad * (result * self.to(result.dtype).masked_fill(constant, 1).log())


@operation
def pow(base: Operand, exponent: Operand) -> Step:
    a, b = as_operand(base), as_operand(exponent)
    a = a.to(result_type(a, b)) if b.dtype.is_complex else a  # -1 and -1 - 0j differ in their log
    power = np.power(*promoted(a, b))
    if b.is_number and not b.dtype.is_complex:
        return Step("PowBackward0", power, self=wrt(a, _power_of_number), exponent=exponent)
    if a.is_number:
        return Step("PowBackward2", power, self=a, exponent=wrt(b, _power_by_exponent))
    return Step(
        "PowBackward1", power, self=wrt(a, _power_by_base), exponent=wrt(b, _power_by_exponent)
    )


@operation
def hypot(a: Tensor, other: Tensor) -> Step:
    # The origin is a minimum, so the subgradient of least norm there is zero.
    return Step(
        "HypotBackward0",
        np.hypot(*promoted(a, other, floating=True)),
        self=wrt(a, lambda grad, self, result: grad * self / result.where(result.ne(0), 1)),
        other=wrt(other, lambda grad, other, result: grad * other / result.where(result.ne(0), 1)),
    )


@operation
def atan2(a: Tensor, other: Tensor) -> Step:
    def over_radius(side: Tensor, a: Tensor, b: Tensor) -> Tensor:
        radius = hypot(a, b).masked_fill(a.eq(0) & b.eq(0), 1)
        return side / radius / radius

    return Step(
        "Atan2Backward0",
        computed(np.arctan2, a, other, floating=True),
        self=wrt(a, lambda grad, self, other: grad * over_radius(other, self, other)),
        other=wrt(other, lambda grad, self, other: -grad * over_radius(self, self, other)),
    )


@operation
def logaddexp(a: Tensor, other: Tensor) -> Step:
    return Step(
        "LogaddexpBackward0",
        computed(np.logaddexp, a, other, floating=True),
        self=wrt(a, lambda grad, self, other: grad * (self - other).sigmoid()),
        other=wrt(other, lambda grad, self, other: grad * (other - self).sigmoid()),
    )


def _product(name: str, a: Tensor, b: Tensor, **rules: wrt) -> Step:
    needed = {"DotBackward0": (1, 1), "MvBackward0": (2, 1)}.get(name, (2, 2))
    if (min(a.ndim, 2), min(b.ndim, 2)) != needed:
        raise RuntimeError(f"the factors must have {needed[0]} and {needed[1]} dimensions")
    if a.dtype != b.dtype:
        raise RuntimeError("both factors of a matrix product must have the same dtype")
    return Step(name, a.array @ b.array, **rules)


@operation
def dot(a: Tensor, tensor: Tensor) -> Step:
    by_a, by_b = wrt(a, lambda g, tensor: g * tensor), wrt(tensor, lambda g, self: g * self)
    return _product("DotBackward0", a, tensor, self=by_a, tensor=by_b)


@operation
def mv(a: Tensor, vec: Tensor) -> Step:
    by_a, by_b = wrt(a, lambda g, vec: g.outer(vec)), wrt(vec, lambda g, self: self.t() @ g)
    return _product("MvBackward0", a, vec, self=by_a, vec=by_b)


@operation
def mm(a: Tensor, mat2: Tensor) -> Step:
    by_a = wrt(a, lambda grad, mat2: grad @ mat2.transpose(-1, -2))
    by_b = wrt(mat2, lambda grad, self: self.transpose(-1, -2) @ grad)
    name = "MmBackward0" if a.ndim == mat2.ndim == 2 else "BmmBackward0"
    return _product(name, a, mat2, self=by_a, mat2=by_b)


def matmul(a: Tensor, other: Tensor) -> Tensor:
    match a.ndim, other.ndim:
        case (0, _) | (_, 0):
            raise RuntimeError("both factors of a matrix product need at least one dimension")
        case 1, 1:
            return dot(a, other)
        case 2, 1:
            return mv(a, other)
        case 1, _:
            return mm(a.unsqueeze(0), other).sum(-2)
        case _, 1:
            return mm(a, other.unsqueeze(1)).sum(-1)
    return mm(a, other)
