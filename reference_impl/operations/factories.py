"""New leaves. A factory honours `requires_grad=True` in every grad mode."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..dtypes import Array, Device, DType, Shape, dtype_for
from ..tensors import Tensor
from .operands import sizes


def _unwrapped(data: Any) -> Any:
    if isinstance(data, list | tuple):
        return [_unwrapped(each) for each in data]
    return data.array if isinstance(data, Tensor) else data


def tensor(
    data: Any,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
    requires_grad: bool = False,
) -> Tensor:
    Device(str(device or "cpu"))
    array = np.asarray(_unwrapped(data))
    natural = dtype_for(array)
    if dtype is None:
        dtype = DType(array.dtype) if isinstance(data, Tensor | np.ndarray) else natural
    with np.errstate(all="ignore"):
        return Tensor(array.astype(dtype.numpy)).requires_grad_(requires_grad)


def _leaf(array: Array, dtype: DType | None = None, **options: Any) -> Tensor:
    return tensor(array, dtype=dtype or dtype_for(array), **options)


def full(size: Shape, fill_value: float, **options: Any) -> Tensor:
    return _leaf(np.full(size, fill_value), **options)


def eye(n: int, m: int | None = None, **options: Any) -> Tensor:
    return _leaf(np.eye(n, m), **options)


def arange(*bounds: float, **options: Any) -> Tensor:
    return _leaf(np.arange(*bounds), **options)


@functools.cache
def generator() -> "np.random.Generator":
    return np.random.default_rng()


def manual_seed(seed: int) -> None:
    set_rng_state(np.random.PCG64(seed).state)


def get_rng_state() -> Any:
    return generator().bit_generator.state


def set_rng_state(state: Any) -> None:
    generator().bit_generator.state = state


def _sized(make: Callable[[Shape], Array]) -> Callable[..., Tensor]:
    return lambda *size, **options: _leaf(make(sizes(size)), **options)


def _like(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def like(model: Tensor, *args: float, dtype: DType | None = None, **options: Any) -> Tensor:
        result = make(model.shape, *args, dtype=dtype or model.dtype, **options)
        if 0 not in model.array.strides:
            laid_out = np.empty_like(model.array, result.array.dtype)
            laid_out[...] = result.array
            result.array = laid_out
        return result

    return like


zeros = empty = _sized(np.zeros)
ones = _sized(np.ones)
rand = _sized(lambda shape: generator().random(shape))
randn = _sized(lambda shape: generator().standard_normal(shape))
zeros_like = empty_like = _like(zeros)
ones_like = _like(ones)
full_like = _like(full)
rand_like = _like(rand)
randn_like = _like(randn)
