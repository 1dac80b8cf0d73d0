"""Cutting a tensor into pieces, and joining pieces. Each is the derivative of the other."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from ..dtypes import Array
from ..record import Rule, Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from ..views import make_views
from .operands import axis, promoted
from .shapes import along, select, sliced


@public()
def unbind(x: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    def backward(grads: list[Tensor]) -> Tensor:
        return stack(grads, at)

    at = axis(dim, x.ndim)
    pieces = [functools.partial(along, at, index) for index in range(x.shape[at])]
    return make_views("UnbindBackward0", x, pieces, backward)


def _spans(lengths: Sequence[int]) -> list[slice]:
    return [slice(*pair) for pair in itertools.pairwise(itertools.accumulate(lengths, initial=0))]


@public()
def split(x: Tensor, split_size: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    def backward(grads: list[Tensor]) -> Tensor:
        return cat(grads, at)

    at, size = axis(dim, x.ndim), split_size
    even = isinstance(size, int)
    lengths = [size] * max(math.ceil(x.shape[at] / size), 1) if isinstance(size, int) else size
    if not even and sum(lengths) != x.shape[at]:
        raise RuntimeError(f"the sizes of the pieces must add up to {x.shape[at]}")
    pieces = [functools.partial(along, at, span) for span in _spans(lengths)]
    name = "SplitBackward0" if even else "SplitWithSizesBackward0"
    return make_views(name, x, pieces, backward)


@public()
def chunk(x: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    return split(x, math.ceil(x.shape[dim] / chunks) or [0] * chunks, dim)


def _joined(name: str, array: Array, tensors: Sequence[Tensor], rules: Sequence[Rule]) -> Step:
    pairs = enumerate(zip(tensors, rules, strict=True))
    return Step(name, array, **{f"tensor{at}": wrt(*pair) for at, pair in pairs})


@public(method=False, aliases=["concat", "concatenate"])
@operation
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Step:
    def rule(span: slice) -> Rule:
        def backward(grad: Tensor) -> Tensor:
            return sliced(grad, dim, span)

        return backward

    if any(tensor.ndim > 1 for tensor in tensors):  # beside these, an empty vector is ignored
        tensors = [tensor for tensor in tensors if tensor.shape != (0,)]
    array = np.concatenate(promoted(*tensors), dim)
    spans = _spans([tensor.shape[dim] for tensor in tensors])
    return _joined("CatBackward0", array, tensors, [rule(span) for span in spans])


@public(method=False)
@operation
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Step:
    def rule(index: int) -> Rule:
        def backward(grad: Tensor) -> Tensor:
            return select(grad, dim, index)

        return backward

    array = np.stack(promoted(*tensors), dim)
    return _joined("StackBackward0", array, tensors, [rule(at) for at in range(len(tensors))])
