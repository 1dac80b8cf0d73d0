"""Copying, converting and filling."""

import warnings

import numpy as np

from ..dtypes import Array, Device, DType, MemoryFormat
from ..in_place import in_place
from ..record import Step, operation, wrt
from ..tensors import Tensor
from .operands import Operand, as_operand


def _same(grad: Tensor) -> Tensor:
    return grad


def _cast(x: Tensor, dtype: DType) -> Array:
    if x.dtype.is_complex and dtype.category in (1, 2):
        warnings.warn("casting a complex tensor discards the imaginary part", stacklevel=2)
        return x.array.real.astype(dtype.numpy)
    return x.array.astype(dtype.numpy)


def _overwritten(x: Tensor) -> wrt:
    return wrt(x, lambda grad: grad.zeros_like())


@operation
def clone(x: Tensor, *, memory_format: MemoryFormat = MemoryFormat.preserve_format) -> Step:
    keep = memory_format is MemoryFormat.preserve_format and 0 not in x.array.strides
    array = x.array.copy("K" if keep else "C")
    if x.is_inference():
        # Recorded as a copy into a normal tensor; inference tensors alone are never recorded.
        return Step("CopyBackwards", array, self=_overwritten(Tensor(array)), src=wrt(x, _same))
    return Step("CloneBackward0", array, self=wrt(x, _same))


def contiguous(x: Tensor) -> Tensor:
    return x if x.is_contiguous() else clone(x, memory_format=MemoryFormat.contiguous_format)


@operation
def _converted(x: Tensor, dtype: DType) -> Step:
    return Step("ToCopyBackward0", _cast(x, dtype), self=wrt(x, _same))


def to(
    x: Tensor,
    *targets: DType | Tensor | Device | str,
    dtype: DType | None = None,
    device: Device | str = "cpu",
    non_blocking: bool = False,
    copy: bool = False,
) -> Tensor:
    for target in (*targets, device):
        if isinstance(target, DType | Tensor):
            dtype = target if isinstance(target, DType) else target.dtype
        else:
            Device(str(target))
    return x if dtype in (None, x.dtype) and not copy else _converted(x, dtype or x.dtype)


@in_place
@operation
def copy_(x: Tensor, src: Operand, non_blocking: bool = False) -> Step:
    source = as_operand(src)
    array = np.broadcast_to(_cast(source, x.dtype), x.shape)
    return Step("CopyBackwards", array, self=_overwritten(x), src=wrt(source, _same))


@in_place
@operation
def fill_(x: Tensor, value: Operand) -> Step:
    if not isinstance(value, Tensor):
        return Step("FillBackward2", np.full_like(x.array, value), self=_overwritten(x))
    if value.ndim:
        raise RuntimeError("fill_ takes a number or a tensor with no dimensions")
    by_value = wrt(value, lambda grad: grad.sum())
    return Step(
        "FillBackward3", np.full_like(x.array, value.array), self=_overwritten(x), value=by_value
    )


@in_place
@operation
def zero_(x: Tensor) -> Step:
    return Step("ZeroBackward0", np.zeros_like(x.array), self=_overwritten(x))
