"""Copying and filling."""

import numpy as np

from ..dtypes import MemoryFormat
from ..in_place import in_place
from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from .arithmetic import unchanged
from .conversions import cast
from .operands import Operand, as_operand


def _overwritten(x: Tensor) -> wrt:
    def backward(grad: Tensor) -> Tensor:
        return grad.zeros_like()

    return wrt(x, backward)


@public()
@operation
def clone(x: Tensor, *, memory_format: MemoryFormat = MemoryFormat.preserve_format) -> Step:
    keep = memory_format is MemoryFormat.preserve_format and 0 not in x.array.strides
    array = x.array.copy("K" if keep else "C")
    if x.is_inference():
        # Recorded as a copy into a normal tensor; inference tensors alone are never recorded.
        return Step("CopyBackwards", array, self=_overwritten(Tensor(array)), src=wrt(x, unchanged))
    return Step("CloneBackward0", array, self=wrt(x, unchanged))


@public(method=False)
def detach(x: Tensor) -> Tensor:
    return x.detach()


@public(function=False)
def contiguous(x: Tensor) -> Tensor:
    return x if x.is_contiguous() else clone(x, memory_format=MemoryFormat.contiguous_format)


@public(function=False)
@in_place
@operation
def copy_(x: Tensor, src: Operand, non_blocking: bool = False) -> Step:
    source = as_operand(src)
    array = np.broadcast_to(cast(source, x.dtype), x.shape)
    return Step("CopyBackwards", array, self=_overwritten(x), src=wrt(source, unchanged))


@public(function=False)
@in_place
@operation
def fill_(x: Tensor, value: Operand) -> Step:
    def by_value(grad: Tensor) -> Tensor:
        return grad.sum()

    if not isinstance(value, Tensor):
        return Step("FillBackward2", np.full_like(x.array, value), self=_overwritten(x))
    if value.ndim:
        raise RuntimeError("fill_ takes a number or a tensor with no dimensions")
    array = np.full_like(x.array, value.array)
    return Step("FillBackward3", array, self=_overwritten(x), value=wrt(value, by_value))


@public(function=False)
@in_place
@operation
def zero_(x: Tensor) -> Step:
    return Step("ZeroBackward0", np.zeros_like(x.array), self=_overwritten(x))
