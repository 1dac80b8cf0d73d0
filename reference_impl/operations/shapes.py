"""Operations that rearrange elements. Most return views, whose usual rule is in `make_view`."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided as strided
from numpy.lib.stride_tricks import sliding_window_view

from ..dtypes import Array, DType, Shape
from ..lacks import refuse
from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from ..views import make_view
from . import reading
from .operands import Dims, axes, axis, sizes


def along(dim: int, key: int | slice, array: Array) -> Array:
    # The ellipsis keeps a single element a view, where NumPy would copy it into a scalar.
    return array[(*[slice(None)] * dim, key, ...)]


def _reshaped(name: str, x: Tensor, shape: Shape) -> Tensor:
    def backward(grad: Tensor) -> Tensor:
        return grad.reshape(before)

    before = x.shape
    return make_view(name, x, lambda array: array.reshape(shape), backward)


def _can_view(x: Tensor, shape: Shape) -> bool:
    try:
        return x.array.size == 0 or np.may_share_memory(x.array.reshape(shape), x.array)
    except ValueError:
        raise RuntimeError(f"shape {list(shape)} is invalid for {x.array.size} elements") from None


@public(function=False)
def view(x: Tensor, *given: int | Shape, size: Shape = ()) -> Tensor:
    if any(isinstance(each, DType) for each in given):
        refuse("views of another dtype")
    shape = given or size
    if not _can_view(x, sizes(shape)):
        raise RuntimeError("no view of that size fits this tensor's strides; use reshape()")
    return _reshaped("ViewBackward0", x, sizes(shape))


@operation
def _reshaped_copy(x: Tensor, shape: Shape) -> Step:
    def backward(grad: Tensor) -> Tensor:
        return grad.reshape(before)

    before = x.shape
    return Step("UnsafeViewBackward0", x.array.copy().reshape(shape), self=wrt(x, backward))


@public()
def reshape(x: Tensor, *given: int | Shape, shape: Shape = ()) -> Tensor:
    wanted = sizes(given or shape)
    return view(x, wanted) if _can_view(x, wanted) else _reshaped_copy(x, wanted)


@public()
def view_as(x: Tensor, other: Tensor) -> Tensor:
    return x.view(other.shape)


@public()
def reshape_as(x: Tensor, other: Tensor) -> Tensor:
    return x.reshape(other.shape)


@public()
def ravel(x: Tensor) -> Tensor:
    return x.contiguous().view(-1)


@public()
def unflatten(x: Tensor, dim: int, sizes: Shape) -> Tensor:
    return x.view(*x.shape[:dim], *sizes, *x.shape[dim:][1:])


@public()
def flatten(x: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    start, end = axis(start_dim, x.ndim), axis(end_dim, x.ndim) + 1
    shape = (*x.shape[:start], math.prod(x.shape[start:end]), *x.shape[end:])
    return x if shape == x.shape else reshape(x, shape)


@public()
def squeeze(x: Tensor, dim: Dims = None) -> Tensor:
    dims = axes(dim, x.ndim)
    shape = tuple(n for at, n in enumerate(x.shape) if n != 1 or at not in dims)
    return _reshaped("SqueezeBackward0" if dim is None else "SqueezeBackward1", x, shape)


@public()
def unsqueeze(x: Tensor, dim: int) -> Tensor:
    at = axis(dim, x.ndim + 1)
    return _reshaped("UnsqueezeBackward0", x, (*x.shape[:at], 1, *x.shape[at:]))


def _permuted(name: str, x: Tensor, order: Sequence[int]) -> Tensor:
    def backward(grad: Tensor) -> Tensor:
        return permute(grad, inverse)

    inverse = np.argsort(order).tolist()
    return make_view(name, x, lambda array: array.transpose(order), backward)


@public()
def permute(x: Tensor, *given: int | Shape, dims: Shape = ()) -> Tensor:
    if len(wanted := sizes(given or dims)) != x.ndim:
        raise RuntimeError(f"a permutation must name all {x.ndim} dimensions")
    return _permuted("PermuteBackward0", x, axes(wanted, x.ndim))


@public(aliases=["moveaxis"])
def movedim(x: Tensor, source: int | Shape, destination: int | Shape) -> Tensor:
    # The dimensions of this model have their own numbers as sizes.
    return permute(x, np.moveaxis(np.empty(range(x.ndim)), source, destination).shape)


@public(aliases=["swapaxes", "swapdims"])
def transpose(x: Tensor, dim0: int, dim1: int) -> Tensor:
    a, b = axis(dim0, x.ndim), axis(dim1, x.ndim)
    return _permuted("TransposeBackward0", x, [{a: b, b: a}.get(at, at) for at in range(x.ndim)])


@public()
def t(x: Tensor) -> Tensor:
    if x.ndim > 2:
        raise RuntimeError("t() needs a tensor with at most 2 dimensions")
    return _permuted("TBackward0", x, range(x.ndim)[::-1])


@public(aliases=["broadcast_to"])
def expand(x: Tensor, *given: int | Shape, size: Shape = ()) -> Tensor:
    before, wanted = x.shape, sizes(given or size)
    shape = tuple(before[at - len(wanted)] if n == -1 else n for at, n in enumerate(wanted))

    def arrange(array: Array) -> Array:
        try:
            # Through as_strided, because NumPy's own broadcast is read-only.
            return strided(array, shape, np.broadcast_to(array, shape).strides)
        except ValueError:
            raise RuntimeError(f"size {list(before)} cannot expand to {list(shape)}") from None

    def backward(grad: Tensor) -> Tensor:
        return grad.sum_to_size(before)

    return make_view("ExpandBackward0", x, arrange, backward)


@public()
def expand_as(x: Tensor, other: Tensor) -> Tensor:
    return x.expand(other.shape)


@public(method=False)
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    shape = np.broadcast_shapes(*(tensor.shape for tensor in tensors))
    return tuple(expand(tensor, shape) for tensor in tensors)


@public()
def select(x: Tensor, dim: int, index: int) -> Tensor:
    return make_view("SelectBackward0", x, functools.partial(along, axis(dim, x.ndim), index))


def sliced(x: Tensor, dim: int, key: slice) -> Tensor:
    if key.step is not None and key.step <= 0:
        raise ValueError("the step of a slice must be greater than zero")
    return make_view("SliceBackward0", x, functools.partial(along, axis(dim, x.ndim), key))


@public()
def narrow(x: Tensor, dim: int, start: int, length: int) -> Tensor:
    count = x.shape[axis(dim, x.ndim)]
    first = start + count if start < 0 else start
    if not 0 <= first <= first + length <= count:
        raise RuntimeError(f"start {start} and length {length} exceed the dimension's size {count}")
    return sliced(x, dim, slice(first, first + length))


@public()
def diagonal(x: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    def arrange(array: Array) -> Array:
        picked = array.diagonal(offset, *axes((dim1, dim2), array.ndim))
        picked.flags.writeable = True
        return picked

    return make_view("DiagonalBackward0", x, arrange)


@public(function=False)
def unfold(x: Tensor, dimension: int, size: int, step: int) -> Tensor:
    def arrange(array: Array) -> Array:
        at = axis(dimension, array.ndim)
        windows = sliding_window_view(array, size, at, writeable=True)
        return along(at, slice(None, None, step), windows)

    return make_view("UnfoldBackward0", x, arrange)


@public()
def as_strided(x: Tensor, size: Shape, stride: Shape, storage_offset: int | None = None) -> Tensor:
    def arrange(array: Array) -> Array:
        row = array.reshape(-1)[start:]
        return strided(row, size, [gap * row.strides[0] for gap in stride])

    start = 0 if storage_offset is None else storage_offset - reading.storage_offset(x)
    last = start + sum((n - 1) * gap for n, gap in zip(size, stride, strict=True))
    if not (x.is_contiguous() and min(start, *stride, 0) >= 0 and last < x.array.size):
        refuse("as_strided beyond the elements of a contiguous tensor")
    return make_view("AsStridedBackward0", x, arrange)
