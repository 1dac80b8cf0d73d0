"""Reading a tensor's sizes and values into Python."""

from typing import Any

from ..dtypes import Array, Shape
from ..tensors import Tensor
from .operands import axis


def size(x: Tensor, dim: int | None = None) -> Shape | int:
    return x.shape if dim is None else x.shape[axis(dim, x.ndim)]


def stride(x: Tensor, dim: int | None = None) -> Shape | int:
    strides = tuple(gap // x.array.itemsize for gap in x.array.strides)
    return strides if dim is None else strides[dim]


def dim(x: Tensor) -> int:
    return x.ndim


def numel(x: Tensor) -> int:
    return x.array.size


def is_floating_point(x: Tensor) -> bool:
    return x.dtype.is_floating_point


def data_ptr(x: Tensor) -> int:
    return x.array.ctypes.data


def tolist(x: Tensor) -> Any:
    return x.array.tolist()


def item(x: Tensor) -> Any:
    if x.array.size != 1:
        raise RuntimeError(f"a tensor with {x.array.size} elements is not a scalar")
    return x.array.item()


def numpy(x: Tensor) -> Array:
    if x.requires_grad:
        raise RuntimeError("numpy() is refused on a tensor that requires grad; detach() it first")
    return x.array


def length(x: Tensor) -> int:
    return len(x.array)


def describe(x: Tensor) -> str:
    if x.history is not None:
        return f"tensor({tolist(x)}, grad_fn=<{type(x.history.node).__name__}>)"
    return f"tensor({tolist(x)}{', requires_grad=True' if x.requires_grad else ''})"
