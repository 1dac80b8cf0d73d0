"""New leaves. A factory honours `requires_grad=True` in every grad mode."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..batches import all_examples
from ..dtypes import Array, Device, DType, MemoryFormat, Shape, dtype_for
from ..lacks import refuse_keywords
from ..spelling import public
from ..tensors import Tensor
from .operands import sizes


def _unwrapped(data: Any) -> Any:
    if isinstance(data, list | tuple):
        return [_unwrapped(each) for each in data]
    return data.array if isinstance(data, Tensor) else data


@public(method=False)
def tensor(
    data: Any,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
    requires_grad: bool = False,
    **unknown: object,
) -> Tensor:
    refuse_keywords(unknown)
    Device(str(device or "cpu"))
    array = np.asarray(_unwrapped(data))
    natural = dtype_for(array)
    if dtype is None:
        dtype = DType(array.dtype) if isinstance(data, Tensor | np.ndarray) else natural
    with np.errstate(all="ignore"):
        return Tensor(array.astype(dtype.numpy)).requires_grad_(requires_grad)


def leaf(values: Any, dtype: DType | None = None, **options: Any) -> Tensor:
    return tensor(values, dtype=dtype or dtype_for(np.asarray(values)), **options)


@public(method=False)
def as_tensor(data: Any, dtype: DType | None = None) -> Tensor:
    shared = Tensor(data) if isinstance(data, np.ndarray) else data
    return shared.to(dtype=dtype) if isinstance(shared, Tensor) else tensor(data, dtype=dtype)


@public(method=False)
def from_numpy(array: Array) -> Tensor:
    return Tensor(array)


@public(method=False, aliases=["empty"])
def zeros(*given: int | Shape, size: Shape = (), **options: Any) -> Tensor:
    return leaf(np.zeros(sizes(given or size)), **options)


@public(method=False)
def ones(*given: int | Shape, size: Shape = (), **options: Any) -> Tensor:
    return leaf(np.ones(sizes(given or size)), **options)


@public(method=False)
def full(size: Shape, fill_value: float, **options: Any) -> Tensor:
    return leaf(np.full(size, fill_value), **options)


@public(method=False)
def eye(n: int, m: int | None = None, **options: Any) -> Tensor:
    return leaf(np.eye(n, m), **options)


@public(method=False)
def arange(start: float = 0, end: float | None = None, step: float = 1, **options: Any) -> Tensor:
    return leaf(np.arange(start, end, step), **options)


@public(method=False)
def linspace(start: float, end: float, steps: int, **options: Any) -> Tensor:
    return leaf(np.linspace(start, end, steps), **options)


def like(model: Tensor, make: Callable[..., Tensor], *args: float, **options: Any) -> Tensor:
    """What a factory makes with the shape, the dtype and the layout of a model."""
    order = options.pop("memory_format", MemoryFormat.preserve_format)
    dtype = options.pop("dtype", None)
    result = make(model.shape, *args, dtype=dtype or model.dtype, **options)
    layout = all_examples(model)[0].array
    if order is MemoryFormat.preserve_format and 0 not in layout.strides:
        for each in all_examples(result):
            laid_out = np.empty_like(layout, each.array.dtype)
            laid_out[...] = each.array
            each.array = laid_out
    return result


@public(aliases=["empty_like"])
def zeros_like(model: Tensor, **options: Any) -> Tensor:
    return like(model, zeros, **options)


@public()
def ones_like(model: Tensor, **options: Any) -> Tensor:
    return like(model, ones, **options)


@public()
def full_like(model: Tensor, fill_value: float, **options: Any) -> Tensor:
    return like(model, full, fill_value, **options)


@public(function=False, aliases=["new_empty"])
def new_zeros(model: Tensor, *args: Any, **options: Any) -> Tensor:
    return zeros(*args, **{"dtype": model.dtype, **options})


@public(function=False)
def new_ones(model: Tensor, *args: Any, **options: Any) -> Tensor:
    return ones(*args, **{"dtype": model.dtype, **options})


@public(function=False)
def new_full(model: Tensor, *args: Any, **options: Any) -> Tensor:
    return full(*args, **{"dtype": model.dtype, **options})


@public(function=False)
def new_tensor(model: Tensor, *args: Any, **options: Any) -> Tensor:
    return tensor(*args, **{"dtype": model.dtype, **options})
