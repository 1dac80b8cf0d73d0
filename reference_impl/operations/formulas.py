"""Operations that are defined by a formula in the others, and so need no rule."""

import numpy as np

from ..spelling import public
from ..tensors import Tensor
from .arithmetic import div, sub
from .choice import where
from .operands import Operand


@public()
def rsub(x: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
    return sub(other, x, alpha=alpha)


@public(in_place=True)
def floor_divide(x: Operand, other: Operand) -> Tensor:
    return div(x, other, rounding_mode="floor")


@public(in_place=True)
def addcmul(x: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    return x + value * tensor1 * tensor2


@public(in_place=True)
def addcdiv(x: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    return x + value * tensor1 / tensor2


@public(in_place=True)
def square(x: Tensor) -> Tensor:
    return x**2


@public(in_place=True)
def logit(x: Tensor) -> Tensor:
    return x.log() - (-x).log1p()


@public(in_place=True)
def lerp(x: Tensor, end: Tensor, weight: Operand) -> Tensor:
    return x + weight * (end - x)


def _triangle(x: Tensor, diagonal: int) -> Tensor:
    return Tensor(np.tri(x.shape[-2], x.shape[-1], diagonal, bool))


@public(in_place=True)
def tril(x: Tensor, diagonal: int = 0) -> Tensor:
    return where(_triangle(x, diagonal), x, x.new_zeros(()))


@public(in_place=True)
def triu(x: Tensor, diagonal: int = 0) -> Tensor:
    return where(_triangle(x, diagonal - 1), x.new_zeros(()), x)


@public()
def trace(x: Tensor) -> Tensor:
    return x.diagonal().sum()


@public()
def diag(x: Tensor, diagonal: int = 0) -> Tensor:
    if x.ndim == 2:
        return x.diagonal(diagonal).clone()
    matrix = x.new_zeros([x.shape[0] + abs(diagonal)] * 2)
    matrix.diagonal(diagonal).copy_(x)
    return matrix
