"""Operations that are defined by a formula in the others, and so need no rule."""

from collections.abc import Callable

import numpy as np

from ..tensors import Tensor
from .arithmetic import div, sub
from .choice import where
from .indexing import getitem
from .operands import Table
from .shapes import broadcast_tensors


def _plus_product(x: Tensor, product: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    # With beta=0 even a NaN in x is ignored.
    return (x * beta if beta else where(Tensor(np.False_), x, 0)) + product * alpha


def _triangle(x: Tensor, diagonal: int) -> Tensor:
    return Tensor(np.tri(x.shape[-2], x.shape[-1], diagonal, bool))


def _diag(x: Tensor, diagonal: int = 0) -> Tensor:
    if x.ndim == 2:
        return x.diagonal(diagonal).clone()
    matrix = x.new_zeros([x.shape[0] + abs(diagonal)] * 2)
    matrix.diagonal(diagonal).copy_(x)
    return matrix


def _ignoring_nan(pick: str) -> Callable[[Tensor, Tensor], Tensor]:
    def choose(x: Tensor, other: Tensor) -> Tensor:
        return where(x.isnan(), other, where(other.isnan(), x, getattr(x, pick)(other)))

    return choose


WITH_IN_PLACE_FORM: Table = {
    "addcmul": lambda x, tensor1, tensor2, *, value=1: x + value * tensor1 * tensor2,
    "addcdiv": lambda x, tensor1, tensor2, *, value=1: x + value * tensor1 / tensor2,
    "addmm": lambda x, mat1, mat2, **factors: _plus_product(x, mat1.mm(mat2), **factors),
    "addmv": lambda x, mat, vec, **factors: _plus_product(x, mat.mv(vec), **factors),
    "square": lambda x: x**2,
    "clamp_min": lambda x, min: x.clamp(min, None),
    "clamp_max": lambda x, max: x.clamp(None, max),
    "addr": lambda x, vec1, vec2, **factors: _plus_product(x, vec1.outer(vec2), **factors),
    "logit": lambda x: x.log() - (-x).log1p(),
    "lerp": lambda x, end, weight: x + weight * (end - x),
    "floor_divide": lambda x, other: div(x, other, rounding_mode="floor"),
    "tril": lambda x, diagonal=0: where(_triangle(x, diagonal), x, x.new_zeros(())),
    "triu": lambda x, diagonal=0: where(_triangle(x, diagonal - 1), x.new_zeros(()), x),
}
OTHERS: Table = {
    "rsub": lambda x, other, *, alpha=1: sub(other, x, alpha=alpha),
    "fmax": _ignoring_nan("maximum"),
    "fmin": _ignoring_nan("minimum"),
    "outer": lambda x, vec2: x.reshape(-1, 1) * vec2,
    "vdot": lambda x, other: x.conj().dot(other),
    "dist": lambda x, other, p=2: (x - other).norm(p),
    "adjoint": lambda x: x.transpose(-2, -1).conj(),
    "resolve_conj": lambda x: x.clone() if x.version and x.version.stands_for_a_view else x,
    "trace": lambda x: x.diagonal().sum(),
    "diag": _diag,
    "take": lambda x, index: x.reshape(-1)[index.reshape(-1)].view(index.shape),
    "masked_select": lambda x, mask: getitem(*broadcast_tensors(x, mask)),
    "unflatten": lambda x, dim, sizes: x.view(*x.shape[:dim], *sizes, *x.shape[dim:][1:]),
    "ravel": lambda x: x.contiguous().view(-1),
    "view_as": lambda x, other: x.view(other.shape),
    "reshape_as": lambda x, other: x.reshape(other.shape),
    "expand_as": lambda x, other: x.expand(other.shape),
}
RANDOM_FILLS: Table = {
    "uniform_": lambda x, a=0, b=1: x.copy_(x.rand_like() * (b - a) + a),
    "normal_": lambda x, mean=0, std=1: x.copy_(x.randn_like() * std + mean),
}
