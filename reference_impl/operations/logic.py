"""Comparisons and truth values. None of them has a derivative."""

from typing import Any

import numpy as np

from ..record import Step, operation
from ..spelling import public
from ..tensors import Tensor
from .operands import Dims, Operand, as_operand, promoted


def _of(ufunc: np.ufunc, *operands: Operand) -> Step:
    return Step(ufunc.__name__, ufunc(*promoted(*map(as_operand, operands))))


@public()
@operation
def eq(x: Operand, other: Operand) -> Step:
    return _of(np.equal, x, other)


@public()
@operation
def ne(x: Operand, other: Operand) -> Step:
    return _of(np.not_equal, x, other)


@public(real=True)
@operation
def lt(x: Operand, other: Operand) -> Step:
    return _of(np.less, x, other)


@public(real=True)
@operation
def le(x: Operand, other: Operand) -> Step:
    return _of(np.less_equal, x, other)


@public(real=True)
@operation
def gt(x: Operand, other: Operand) -> Step:
    return _of(np.greater, x, other)


@public(real=True)
@operation
def ge(x: Operand, other: Operand) -> Step:
    return _of(np.greater_equal, x, other)


@public()
@operation
def isnan(x: Operand) -> Step:
    return _of(np.isnan, x)


@public()
@operation
def isinf(x: Operand) -> Step:
    return _of(np.isinf, x)


@public()
@operation
def isfinite(x: Operand) -> Step:
    return _of(np.isfinite, x)


@public()
@operation
def logical_not(x: Operand) -> Step:
    return _of(np.logical_not, x)


@public()
@operation
def logical_and(x: Operand, other: Operand) -> Step:
    return _of(np.logical_and, x, other)


@public()
@operation
def logical_or(x: Operand, other: Operand) -> Step:
    return _of(np.logical_or, x, other)


@public()
@operation
def logical_xor(x: Operand, other: Operand) -> Step:
    return _of(np.logical_xor, x, other)


@public()
@operation
def bitwise_not(x: Operand) -> Step:
    return _of(np.bitwise_not, x)


@public()
@operation
def bitwise_and(x: Operand, other: Operand) -> Step:
    return _of(np.bitwise_and, x, other)


@public()
@operation
def bitwise_or(x: Operand, other: Operand) -> Step:
    return _of(np.bitwise_or, x, other)


@public()
@operation
def bitwise_xor(x: Operand, other: Operand) -> Step:
    return _of(np.bitwise_xor, x, other)


@public()
def any(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return x.ne(0).sum(dim, keepdim).gt(0)


@public()
def all(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return x.eq(0).sum(dim, keepdim).eq(0)


@public()
def nonzero(x: Tensor, *, as_tuple: bool = False) -> Tensor:
    found = Tensor(np.argwhere(x.array))
    return found.unbind(1) if as_tuple else found


@public()
def isclose(a: Tensor, b: Tensor, *tolerances: Any, **options: Any) -> Tensor:
    return Tensor(np.isclose(a.array, b.array, *tolerances, **options))
