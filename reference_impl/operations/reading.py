"""Reading a tensor's sizes and values into Python. A batch has sizes, but no one value."""

from typing import Any

import numpy as np

from ..dtypes import Array, Shape
from ..modes import modes
from ..spelling import public
from ..tangents import tangents_of
from ..tensors import Tensor
from .operands import axis


@public()
def is_tensor(x: object) -> bool:
    return isinstance(x, Tensor)


@public(aliases=["ndimension"])
def dim(x: Tensor) -> int:
    return x.ndim


@public(aliases=["nelement"])
def numel(x: Tensor) -> int:
    return x.array.size


@public()
def is_floating_point(x: Tensor) -> bool:
    return x.dtype.is_floating_point


@public()
def is_complex(x: Tensor) -> bool:
    return x.dtype.is_complex


@public()
def is_contiguous(x: Tensor) -> bool:
    return x.array.flags.c_contiguous


@public(method=False)
def is_inference(x: Tensor) -> bool:
    return x.is_inference()


@public()
def element_size(x: Tensor) -> int:
    return x.array.itemsize


@public(whole=True)
def data_ptr(x: Tensor) -> int:
    return x.array.ctypes.data


@public(function=False)
def size(x: Tensor, dim: int | None = None) -> Shape | int:
    return x.shape if dim is None else x.shape[axis(dim, x.ndim)]


@public(function=False)
def stride(x: Tensor, dim: int | None = None) -> Shape | int:
    strides = tuple(gap // x.array.itemsize for gap in x.array.strides)
    return strides if dim is None else strides[dim]


@public(function=False)
def storage_offset(x: Tensor) -> int:
    owner: Any = x.array
    while getattr(owner, "base", None) is not None:
        owner = owner.base
    return (x.array.ctypes.data - np.asarray(owner).ctypes.data) // x.array.itemsize


@public(function=False, whole=True)
def item(x: Tensor) -> Any:
    if x.array.size != 1:
        raise RuntimeError(f"a tensor with {x.array.size} elements is not a scalar")
    return x.array.item()


@public(whole=True)
def is_nonzero(x: Tensor) -> bool:
    return bool(item(x))


@public(function=False, whole=True)
def numpy(x: Tensor, *, force: bool = False) -> Array:
    if x.requires_grad and modes.grad and not force:
        raise RuntimeError("numpy() is refused on a tensor that requires grad; detach() it first")
    return x.array


@public(whole=True)
def tolist(x: Tensor) -> Any:
    return x.array.tolist()


@public(whole=True)
def equal(a: Tensor, other: Tensor) -> bool:
    return np.array_equal(a.array, other.array)


@public(whole=True)
def allclose(a: Tensor, b: Tensor, *tolerances: Any, **options: Any) -> bool:
    return np.allclose(a.array, b.array, *tolerances, **options)


def describe(x: Tensor) -> str:
    notes = ", requires_grad=True" if x.requires_grad else ""
    notes = f", grad_fn=<{type(x.history.node).__name__}>" if x.history else notes
    notes += "".join(f", tangent={tangent!r}" for tangent in tangents_of(x).values())
    return f"tensor({np.array2string(x.array, separator=', ', precision=4)}{notes})"
