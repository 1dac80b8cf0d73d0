"""Changes of dtype. Several have the names of Python's own types, which they hide here."""

import builtins
import warnings

from ..dtypes import Array, Device, DType
from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from .arithmetic import unchanged


def cast(x: Tensor, dtype: DType) -> Array:
    if x.dtype.is_complex and dtype.category in (1, 2):
        warnings.warn("casting a complex tensor discards the imaginary part", stacklevel=2)
        return x.array.real.astype(dtype.numpy)
    return x.array.astype(dtype.numpy)


@operation
def _converted(x: Tensor, dtype: DType) -> Step:
    return Step("ToCopyBackward0", cast(x, dtype), self=wrt(x, unchanged))


@public(function=False, aliases=["type_as", "cpu"])
def to(
    x: Tensor,
    *targets: DType | Tensor | Device | str,
    dtype: DType | None = None,
    device: Device | str = "cpu",
    non_blocking: builtins.bool = False,
    copy: builtins.bool = False,
) -> Tensor:
    for target in (*targets, device):
        if isinstance(target, DType | Tensor):
            dtype = target if isinstance(target, DType) else target.dtype
        else:
            Device(str(target))
    return x if dtype in (None, x.dtype) and not copy else _converted(x, dtype or x.dtype)


@public(function=False)
def half(x: Tensor) -> Tensor:
    return to(x, DType.float16)


@public(function=False)
def float(x: Tensor) -> Tensor:
    return to(x, DType.float32)


@public(function=False)
def double(x: Tensor) -> Tensor:
    return to(x, DType.float64)


@public(function=False)
def cfloat(x: Tensor) -> Tensor:
    return to(x, DType.complex64)


@public(function=False)
def cdouble(x: Tensor) -> Tensor:
    return to(x, DType.complex128)


@public(function=False)
def int(x: Tensor) -> Tensor:
    return to(x, DType.int32)


@public(function=False)
def long(x: Tensor) -> Tensor:
    return to(x, DType.int64)


@public(function=False)
def bool(x: Tensor) -> Tensor:
    return to(x, DType.bool)
