"""Between complex and real tensors. Whatever is not holomorphic is composed of these.

The documented gradient of `z = x + iy` is `dL/dx + i dL/dy`. That is the gradient of the pair
`(x, y)`, read as a complex number, so the two views are each other's rule.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..dtypes import Array
from ..record import Step, operation, wrt
from ..tensors import Tensor
from ..views import make_view
from .operands import Table
from .pointwise import real_abs
from .shapes import broadcast_tensors, stack


def view_as_real(z: Tensor) -> Tensor:
    def pairs(array: Array) -> Array:
        return as_strided(array.real, (*array.shape, 2), (*array.strides, array.real.itemsize))

    if not z.dtype.is_complex:
        raise RuntimeError("only a complex tensor has real and imaginary parts to view")
    return make_view("ViewAsRealBackward0", z, pairs)


def view_as_complex(x: Tensor) -> Tensor:
    def numbers(array: Array) -> Array:
        adjacent = array if array.strides[-1] == array.itemsize else array.copy()
        return adjacent.view(np.promote_types(array.dtype, np.complex64))[..., 0]

    if x.shape[-1:] != (2,) or (x.array.size and x.array.strides[-1] != x.array.itemsize):
        raise RuntimeError("a complex view needs a last dimension of size 2 and stride 1")
    if x.array.dtype not in (np.float32, np.float64):
        raise RuntimeError("a complex view needs a tensor of float32 or float64")
    return make_view("ViewAsComplexBackward0", x, numbers)


@operation
def conj_physical(z: Tensor) -> Step:
    return Step("ConjBackward0", z.array.conj(), self=wrt(z, lambda grad: conj_physical(grad)))


def conj(z: Tensor) -> Tensor:
    if not z.dtype.is_complex:
        return z
    result = conj_physical(z)
    if result.version:
        result.version.stands_for_a_view = True
    return result


def _part(z: Tensor, which: int) -> Tensor:
    return view_as_real(z).select(-1, which)


def _complex(real: Tensor, imag: Tensor) -> Tensor:
    return view_as_complex(stack(broadcast_tensors(real, imag), -1).contiguous()).clone()


def _direction(z: Tensor) -> Tensor:
    return (z / z.abs().masked_fill(z.eq(0), 1)).masked_fill(z.eq(0), 0)


PARTS: Table = {
    "real": lambda z: _part(z, 0) if z.dtype.is_complex else z,
    "imag": lambda z: _part(z, 1),
}
FROM_PARTS: Table = {
    "complex": _complex,
    "polar": lambda abs, angle: _complex(abs * angle.cos(), abs * angle.sin()),
}
POLAR_PARTS: Table = {
    "abs": lambda z: z.real.hypot(z.imag) if z.dtype.is_complex else real_abs(z),
    "angle": lambda z: z.imag.atan2(z.real) if z.dtype.is_complex else z.zeros_like().atan2(z + 0),
    "sgn": lambda z: _direction(z) if z.dtype.is_complex else z.sign(),
}
