"""Reading a tensor's sizes and values into Python."""

from typing import Any

import numpy as np

from ..dtypes import Array, Shape
from ..modes import modes
from ..tangents import tangent_of
from ..tensors import Tensor
from .operands import Table, axis

QUERIES: Table = {
    "dim": lambda x: x.ndim,
    "numel": lambda x: x.array.size,
    "is_floating_point": lambda x: x.dtype.is_floating_point,
    "is_complex": lambda x: x.dtype.is_complex,
    "is_contiguous": lambda x: x.array.flags.c_contiguous,
    "element_size": lambda x: x.array.itemsize,
    "is_tensor": lambda x: isinstance(x, Tensor),
    "data_ptr": lambda x: x.array.ctypes.data,
    "tolist": lambda x: x.array.tolist(),
}


def size(x: Tensor, dim: int | None = None) -> Shape | int:
    return x.shape if dim is None else x.shape[axis(dim, x.ndim)]


def stride(x: Tensor, dim: int | None = None) -> Shape | int:
    strides = tuple(gap // x.array.itemsize for gap in x.array.strides)
    return strides if dim is None else strides[dim]


def storage_offset(x: Tensor) -> int:
    owner: Any = x.array
    while getattr(owner, "base", None) is not None:
        owner = owner.base
    return (x.array.ctypes.data - np.asarray(owner).ctypes.data) // x.array.itemsize


def item(x: Tensor) -> Any:
    if x.array.size != 1:
        raise RuntimeError(f"a tensor with {x.array.size} elements is not a scalar")
    return x.array.item()


def numpy(x: Tensor, *, force: bool = False) -> Array:
    if x.requires_grad and modes.grad and not force:
        raise RuntimeError("numpy() is refused on a tensor that requires grad; detach() it first")
    return x.array


def describe(x: Tensor) -> str:
    notes = ", requires_grad=True" if x.requires_grad else ""
    notes = f", grad_fn=<{type(x.history.node).__name__}>" if x.history else notes
    notes += "" if (tangent := tangent_of(x)) is None else f", tangent={tangent!r}"
    return f"tensor({np.array2string(x.array, separator=', ', precision=4)}{notes})"
