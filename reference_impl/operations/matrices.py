"""Products of vectors and matrices."""

import numpy as np

from ..dtypes import Array
from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from .choice import where


def _product(a: Tensor, b: Tensor, ndims: tuple[int, int]) -> Array:
    if (min(a.ndim, 2), min(b.ndim, 2)) != ndims:
        raise RuntimeError(f"the factors must have {ndims[0]} and {ndims[1]} dimensions")
    if a.dtype != b.dtype:
        raise RuntimeError("both factors of a matrix product must have the same dtype")
    return a.array @ b.array


@public()
@operation
def dot(a: Tensor, tensor: Tensor) -> Step:
    def by_self(grad: Tensor, tensor: Tensor) -> Tensor:
        return grad * tensor

    def by_tensor(grad: Tensor, self: Tensor) -> Tensor:
        return grad * self

    product = _product(a, tensor, (1, 1))
    return Step("DotBackward0", product, self=wrt(a, by_self), tensor=wrt(tensor, by_tensor))


@public()
@operation
def mv(a: Tensor, vec: Tensor) -> Step:
    def by_self(grad: Tensor, vec: Tensor) -> Tensor:
        return grad.outer(vec)

    def by_vec(grad: Tensor, self: Tensor) -> Tensor:
        return self.t() @ grad

    return Step("MvBackward0", _product(a, vec, (2, 1)), self=wrt(a, by_self), vec=wrt(vec, by_vec))


@public(aliases=["bmm"])
@operation
def mm(a: Tensor, mat2: Tensor) -> Step:
    def by_self(grad: Tensor, mat2: Tensor) -> Tensor:
        return grad @ mat2.transpose(-1, -2)

    def by_mat2(grad: Tensor, self: Tensor) -> Tensor:
        return self.transpose(-1, -2) @ grad

    name = "MmBackward0" if a.ndim == mat2.ndim == 2 else "BmmBackward0"
    return Step(name, _product(a, mat2, (2, 2)), self=wrt(a, by_self), mat2=wrt(mat2, by_mat2))


@public()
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


@public()
def vdot(x: Tensor, other: Tensor) -> Tensor:
    return x.conj().dot(other)


@public(aliases=["ger"])
def outer(x: Tensor, vec2: Tensor) -> Tensor:
    return x.reshape(-1, 1) * vec2


def _plus_product(x: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    # With beta=0 even a NaN in x is ignored.
    return (x * beta if beta else where(Tensor(np.False_), x, 0)) + product * alpha


@public(in_place=True, aliases=["baddbmm"])
def addmm(x: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return _plus_product(x, mat1.mm(mat2), beta, alpha)


@public(in_place=True)
def addmv(x: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return _plus_product(x, mat.mv(vec), beta, alpha)


@public(in_place=True)
def addr(x: Tensor, vec1: Tensor, vec2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return _plus_product(x, vec1.outer(vec2), beta, alpha)
