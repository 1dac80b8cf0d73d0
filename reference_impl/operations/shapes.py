"""Operations that rearrange elements. Most return views."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..dtypes import Array, Shape
from ..record import Rule, Step, operation, wrt
from ..tensors import Tensor
from ..views import make_view, make_views
from .operands import axes, axis, promoted, sizes


def _along(dim: int, key: int | slice, array: Array) -> Array:
    # The ellipsis keeps a single element a view, where NumPy would copy it into a scalar.
    return array[(*[slice(None)] * dim, key, ...)]


def _reshaped(name: str, x: Tensor, shape: Shape) -> Tensor:
    before = x.shape
    return make_view(name, x, lambda array: array.reshape(shape), lambda grad: grad.reshape(before))


def _can_view(x: Tensor, shape: Shape) -> bool:
    try:
        return x.array.size == 0 or np.may_share_memory(x.array.reshape(shape), x.array)
    except ValueError:
        raise RuntimeError(f"shape {list(shape)} is invalid for {x.array.size} elements") from None


def view(x: Tensor, *shape: int | Shape) -> Tensor:
    if not _can_view(x, sizes(shape)):
        raise RuntimeError("no view of that size fits this tensor's strides; use reshape()")
    return _reshaped("ViewBackward0", x, sizes(shape))


@operation
def _reshaped_copy(x: Tensor, shape: Shape) -> Step:
    before = x.shape
    rule = wrt(x, lambda grad: grad.reshape(before))
    return Step("UnsafeViewBackward0", x.array.copy().reshape(shape), self=rule)


def reshape(x: Tensor, *shape: int | Shape) -> Tensor:
    wanted = sizes(shape)
    return view(x, wanted) if _can_view(x, wanted) else _reshaped_copy(x, wanted)


def view_as(x: Tensor, other: Tensor) -> Tensor:
    return view(x, other.shape)


def flatten(x: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    start, end = axis(start_dim, x.ndim), axis(end_dim, x.ndim) + 1
    shape = (*x.shape[:start], math.prod(x.shape[start:end]), *x.shape[end:])
    return x if shape == x.shape else reshape(x, shape)


def squeeze(x: Tensor, dim: int | None = None) -> Tensor:
    dims = axes(dim, x.ndim)
    shape = tuple(n for at, n in enumerate(x.shape) if n != 1 or at not in dims)
    return _reshaped("SqueezeBackward0" if dim is None else "SqueezeBackward1", x, shape)


def unsqueeze(x: Tensor, dim: int) -> Tensor:
    at = axis(dim, x.ndim + 1)
    return _reshaped("UnsqueezeBackward0", x, (*x.shape[:at], 1, *x.shape[at:]))


def _permuted(name: str, x: Tensor, order: Sequence[int]) -> Tensor:
    inverse = np.argsort(order).tolist()
    return make_view(name, x, lambda a: a.transpose(order), lambda grad: permute(grad, inverse))


def permute(x: Tensor, *dims: int | Shape) -> Tensor:
    return _permuted("PermuteBackward0", x, [axis(dim, x.ndim) for dim in sizes(dims)])


def transpose(x: Tensor, dim0: int, dim1: int) -> Tensor:
    a, b = axis(dim0, x.ndim), axis(dim1, x.ndim)
    return _permuted("TransposeBackward0", x, [{a: b, b: a}.get(at, at) for at in range(x.ndim)])


def t(x: Tensor) -> Tensor:
    if x.ndim > 2:
        raise RuntimeError("t() needs a tensor with at most 2 dimensions")
    return _permuted("TBackward0", x, range(x.ndim)[::-1])


def expand(x: Tensor, *size: int | Shape) -> Tensor:
    before, wanted = x.shape, sizes(size)
    shape = tuple(before[at - len(wanted)] if n == -1 else n for at, n in enumerate(wanted))

    def arrange(array: Array) -> Array:
        try:
            # Through as_strided, because NumPy's own broadcast is read-only.
            return as_strided(array, shape, np.broadcast_to(array, shape).strides)
        except ValueError:
            raise RuntimeError(f"size {list(before)} cannot expand to {list(shape)}") from None

    return make_view("ExpandBackward0", x, arrange, lambda grad: grad.sum_to_size(before))


def expand_as(x: Tensor, other: Tensor) -> Tensor:
    return expand(x, other.shape)


def select(x: Tensor, dim: int, index: int) -> Tensor:
    return make_view("SelectBackward0", x, functools.partial(_along, axis(dim, x.ndim), index))


def sliced(x: Tensor, dim: int, key: slice) -> Tensor:
    if key.step is not None and key.step <= 0:
        raise ValueError("the step of a slice must be greater than zero")
    return make_view("SliceBackward0", x, functools.partial(_along, axis(dim, x.ndim), key))


def unbind(x: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    at = axis(dim, x.ndim)
    pieces = [functools.partial(_along, at, index) for index in range(x.shape[at])]
    return make_views("UnbindBackward0", x, pieces, lambda grads: stack(grads, at))


def _spans(lengths: Sequence[int]) -> list[slice]:
    return [slice(*pair) for pair in itertools.pairwise(itertools.accumulate(lengths, initial=0))]


def split(x: Tensor, size: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    at = axis(dim, x.ndim)
    even = isinstance(size, int)
    lengths = [size] * math.ceil(x.shape[at] / size) if isinstance(size, int) else size
    if not even and sum(lengths) != x.shape[at]:
        raise RuntimeError(f"the sizes of the pieces must add up to {x.shape[at]}")
    pieces = [functools.partial(_along, at, span) for span in _spans(lengths)]
    name = "SplitBackward0" if even else "SplitWithSizesBackward0"
    return make_views(name, x, pieces, lambda grads: cat(grads, at))


def chunk(x: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    return split(x, math.ceil(x.shape[dim] / chunks), dim)


def _joined(name: str, array: Array, tensors: Sequence[Tensor], rules: Sequence[Rule]) -> Step:
    pairs = enumerate(zip(tensors, rules, strict=True))
    return Step(name, array, **{f"tensor{at}": wrt(*pair) for at, pair in pairs})


@operation
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Step:
    def rule(span: slice) -> Rule:
        return lambda grad: sliced(grad, dim, span)

    array = np.concatenate(promoted(*tensors), dim)
    spans = _spans([tensor.shape[dim] for tensor in tensors])
    return _joined("CatBackward0", array, tensors, [rule(span) for span in spans])


@operation
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Step:
    def rule(index: int) -> Rule:
        return lambda grad: select(grad, dim, index)

    array = np.stack(promoted(*tensors), dim)
    return _joined("StackBackward0", array, tensors, [rule(at) for at in range(len(tensors))])
