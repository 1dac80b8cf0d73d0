"""New leaves. A factory honours `requires_grad=True` in every grad mode."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..dtypes import Array, Device, DType, MemoryFormat, Shape, dtype_for
from ..lacks import refuse_keywords
from ..tensors import Tensor
from .operands import Table, sizes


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


def _leaf(values: Any, dtype: DType | None = None, **options: Any) -> Tensor:
    return tensor(values, dtype=dtype or dtype_for(np.asarray(values)), **options)


def as_tensor(data: Any, dtype: DType | None = None) -> Tensor:
    shared = Tensor(data) if isinstance(data, np.ndarray) else data
    return shared.to(dtype=dtype) if isinstance(shared, Tensor) else tensor(data, dtype=dtype)


@functools.cache
def generator() -> "np.random.Generator":
    return np.random.default_rng()


def get_rng_state() -> Any:
    return generator().bit_generator.state


def set_rng_state(state: Any) -> None:
    generator().bit_generator.state = state


def _randint(*arguments: Any, **options: Any) -> Tensor:
    *bounds, size = (*arguments, options.pop("size")) if "size" in options else arguments
    return _leaf(generator().choice(np.arange(*bounds), size), **options)


def _sized(make: Callable[[Shape], Array], complex_scale: float = 0) -> Callable[..., Tensor]:
    def factory(*given: int | Shape, size: Shape = (), **options: Any) -> Tensor:
        array = make(sizes(given or size))
        if complex_scale and options.get("dtype") and options["dtype"].is_complex:
            array = (array + 1j * make(array.shape)) * complex_scale
        return _leaf(array, **options)

    return factory


def _like(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def like(model: Tensor, *args: float, dtype: DType | None = None, **options: Any) -> Tensor:
        order = options.pop("memory_format", MemoryFormat.preserve_format)
        result = make(model.shape, *args, dtype=dtype or model.dtype, **options)
        if order is MemoryFormat.preserve_format and 0 not in model.array.strides:
            laid_out = np.empty_like(model.array, result.array.dtype)
            laid_out[...] = result.array
            result.array = laid_out
        return result

    return like


def _new(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda model, *args, **options: make(*args, **{"dtype": model.dtype, **options})


zeros = _sized(np.zeros)
ones = _sized(np.ones)
rand = _sized(lambda shape: generator().random(shape), complex_scale=1)
randn = _sized(lambda shape: generator().standard_normal(shape), complex_scale=0.5**0.5)
_CONSTANT: Table = {"zeros": zeros, "empty": zeros, "ones": ones}
_CONSTANT["full"] = lambda size, fill_value, **options: _leaf(np.full(size, fill_value), **options)
SIZED = _CONSTANT | {"rand": rand, "randn": randn}
LIKE = {f"{name}_like": _like(make) for name, make in SIZED.items()}
NEW = {f"new_{name}": _new(make) for name, make in (_CONSTANT | {"tensor": tensor}).items()}
OTHERS: Table = {
    "eye": lambda n, m=None, **options: _leaf(np.eye(n, m), **options),
    "arange": lambda start=0, end=None, step=1, **kw: _leaf(np.arange(start, end, step), **kw),
    "linspace": lambda start, end, steps, **kw: _leaf(np.linspace(start, end, steps), **kw),
    "randint": _randint,
    "randperm": lambda n, **options: _leaf(generator().permutation(n), **options),
    "from_numpy": lambda array: Tensor(array),
    "manual_seed": lambda seed: set_rng_state(np.random.PCG64(seed).state),
}
