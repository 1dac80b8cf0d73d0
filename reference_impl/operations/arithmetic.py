"""Sums, products, quotients and powers."""

import numpy as np

from ..record import Step, operation, wrt
from ..tensors import Tensor
from .operands import Operand, as_operand, promoted, real


@operation
def scaled(x: Tensor, factor: float, divisor: float = 1) -> Step:
    """For constants in derivative rules. Unlike `x * factor`, it saves nothing."""
    return Step(
        "MulBackward1",
        x.array * factor / divisor,
        self=wrt(x, lambda grad: scaled(grad, factor, divisor)),
    )


@operation
def add(a: Operand, other: Operand, *, alpha: float = 1) -> Step:
    a, b = as_operand(a), as_operand(other)
    left, right = promoted(a, b)
    return Step(
        "AddBackward0",
        left + (right if alpha == 1 else alpha * right),
        self=wrt(a, lambda grad: grad),
        other=wrt(b, lambda grad: grad if alpha == 1 else scaled(grad, alpha)),
    )


@operation
def sub(a: Operand, other: Operand, *, alpha: float = 1) -> Step:
    a, b = as_operand(a), as_operand(other)
    if not (a.dtype.category and b.dtype.category):
        raise RuntimeError("subtraction is not defined for booleans")
    left, right = promoted(a, b)
    return Step(
        "SubBackward0",
        left - alpha * right,
        self=wrt(a, lambda grad: grad),
        other=wrt(b, lambda grad: scaled(grad, -alpha)),
    )


def rsub(x: Tensor, other: Operand) -> Tensor:
    return sub(other, x)


@operation
def neg(x: Tensor) -> Step:
    return Step("NegBackward0", -x.array, self=wrt(x, lambda grad: -grad))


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
def div(a: Operand, other: Operand) -> Step:
    a, b = as_operand(a), as_operand(other)
    # A masked-out zero divisor still gives 0 / 0 here: the documented NaN.
    return Step(
        "DivBackward0",
        np.divide(*promoted(a, b, floating=True)),
        self=wrt(a, lambda grad, other: grad / other),
        other=wrt(b, lambda grad, self, other: -grad * ((self / other) / other)),
    )


@operation
def reciprocal(x: Tensor) -> Step:
    rule = wrt(x, lambda grad, result: -grad * (result * result))
    return Step("ReciprocalBackward0", 1 / real(x), self=rule)


def _power_of_number(grad: Tensor, self: Tensor, exponent: float) -> Tensor:
    if exponent == 0:
        return self.zeros_like()
    return grad * scaled(self.pow(exponent - 1), exponent)


def _power_by_base(grad: Tensor, self: Tensor, exponent: Tensor) -> Tensor:
    return (grad * (exponent * self.pow(exponent - 1))).where(exponent.ne(0), 0)


def _power_by_exponent(grad: Tensor, self: Tensor, exponent: Tensor, result: Tensor) -> Tensor:
    # Powers of zero do not vary with the exponent, though log(0) is infinite.
    flat = self.eq(0) & exponent.ge(0)
    return grad * (result * self.to(result.dtype).log()).where(flat.logical_not(), 0)


@operation
def pow(base: Operand, exponent: Operand) -> Step:
    a, b = as_operand(base), as_operand(exponent)
    power = np.power(*promoted(a, b))
    if b.is_number:
        return Step("PowBackward0", power, self=wrt(a, _power_of_number), exponent=exponent)
    if a.is_number:
        return Step("PowBackward2", power, self=a, exponent=wrt(b, _power_by_exponent))
    return Step(
        "PowBackward1", power, self=wrt(a, _power_by_base), exponent=wrt(b, _power_by_exponent)
    )


@operation
def square(x: Tensor) -> Step:
    return Step("PowBackward0", x.array * x.array, self=wrt(x, _power_of_number), exponent=2)


@operation
def hypot(a: Tensor, other: Tensor) -> Step:
    # The origin is a minimum, so the subgradient of least norm there is zero.
    return Step(
        "HypotBackward0",
        np.hypot(*promoted(a, other, floating=True)),
        self=wrt(a, lambda grad, self, result: grad * self / result.where(result.ne(0), 1)),
        other=wrt(other, lambda grad, other, result: grad * other / result.where(result.ne(0), 1)),
    )


def _product(name: str, a: Tensor, b: Tensor, **rules: wrt) -> Step:
    needed = {"DotBackward0": (1, 1), "MvBackward0": (2, 1)}.get(name, (2, 2))
    if (min(a.ndim, 2), min(b.ndim, 2)) != needed:
        raise RuntimeError(f"the factors must have {needed[0]} and {needed[1]} dimensions")
    if a.dtype != b.dtype:
        raise RuntimeError("both factors of a matrix product must have the same dtype")
    return Step(name, a.array @ b.array, **rules)


@operation
def dot(a: Tensor, b: Tensor) -> Step:
    by_a, by_b = wrt(a, lambda grad, tensor: grad * tensor), wrt(b, lambda grad, self: grad * self)
    return _product("DotBackward0", a, b, self=by_a, tensor=by_b)


@operation
def mv(a: Tensor, b: Tensor) -> Step:
    by_a, by_b = wrt(a, lambda grad, vec: outer(grad, vec)), wrt(b, lambda g, self: self.t() @ g)
    return _product("MvBackward0", a, b, self=by_a, vec=by_b)


@operation
def mm(a: Tensor, b: Tensor) -> Step:
    by_a = wrt(a, lambda grad, mat2: grad @ mat2.transpose(-1, -2))
    by_b = wrt(b, lambda grad, self: self.transpose(-1, -2) @ grad)
    name = "MmBackward0" if a.ndim == b.ndim == 2 else "BmmBackward0"
    return _product(name, a, b, self=by_a, mat2=by_b)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    match a.ndim, b.ndim:
        case (0, _) | (_, 0):
            raise RuntimeError("both factors of a matrix product need at least one dimension")
        case 1, 1:
            return dot(a, b)
        case 2, 1:
            return mv(a, b)
        case 1, _:
            return mm(a.unsqueeze(0), b).sum(-2)
        case _, 1:
            return mm(a, b.unsqueeze(1)).sum(-1)
    return mm(a, b)


def outer(a: Tensor, b: Tensor) -> Tensor:
    return a.reshape(-1, 1) * b
