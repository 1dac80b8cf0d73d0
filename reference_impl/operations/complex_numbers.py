"""Between complex and real tensors. Whatever is not holomorphic is composed of these.

The documented gradient of `z = x + iy` is `dL/dx + i dL/dy`. That is the gradient of the pair
`(x, y)`, read as a complex number, so the two views are each other's rule.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..dtypes import Array
from ..in_place import in_place
from ..record import Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from ..views import make_view
from .pieces import stack
from .piecewise import real_abs
from .shapes import broadcast_tensors


@public(method=False)
def view_as_real(z: Tensor) -> Tensor:
    def pairs(array: Array) -> Array:
        return as_strided(array.real, (*array.shape, 2), (*array.strides, array.real.itemsize))

    if not z.dtype.is_complex:
        raise RuntimeError("only a complex tensor has real and imaginary parts to view")
    return make_view("ViewAsRealBackward0", z, pairs)


@public(method=False)
def view_as_complex(x: Tensor) -> Tensor:
    def numbers(array: Array) -> Array:
        adjacent = array if array.strides[-1] == array.itemsize else array.copy()
        return adjacent.view(np.promote_types(array.dtype, np.complex64))[..., 0]

    if x.shape[-1:] != (2,) or (x.array.size and x.array.strides[-1] != x.array.itemsize):
        raise RuntimeError("a complex view needs a last dimension of size 2 and stride 1")
    if x.array.dtype not in (np.float32, np.float64):
        raise RuntimeError("a complex view needs a tensor of float32 or float64")
    return make_view("ViewAsComplexBackward0", x, numbers)


@public()
@operation
def conj_physical(z: Tensor) -> Step:
    def backward(grad: Tensor) -> Tensor:
        return conj_physical(grad)

    return Step("ConjBackward0", z.array.conj(), self=wrt(z, backward))


@public()
def conj(z: Tensor) -> Tensor:
    if not z.dtype.is_complex:
        return z
    result = conj_physical(z)
    if result.version:
        result.version.stands_for_a_view = True
    return result


@public()
def resolve_conj(z: Tensor) -> Tensor:
    return z.clone() if z.version and z.version.stands_for_a_view else z


@public()
def adjoint(z: Tensor) -> Tensor:
    return z.transpose(-2, -1).conj()


def _part(z: Tensor, which: int) -> Tensor:
    return view_as_real(z).select(-1, which)


@public(method=False)
def real(z: Tensor) -> Tensor:
    return _part(z, 0) if z.dtype.is_complex else z


@public(method=False)
def imag(z: Tensor) -> Tensor:
    return _part(z, 1)


@public(method=False)
def complex(real: Tensor, imag: Tensor) -> Tensor:
    return view_as_complex(stack(broadcast_tensors(real, imag), -1).contiguous()).clone()


@public(method=False)
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    return complex(abs * angle.cos(), abs * angle.sin())


@public(aliases=["absolute"])
def abs(z: Tensor) -> Tensor:
    return z.real.hypot(z.imag) if z.dtype.is_complex else real_abs(z)


@public(function=False)
def abs_(x: Tensor) -> Tensor:
    return in_place(real_abs)(x)


@public()
def angle(z: Tensor) -> Tensor:
    return z.imag.atan2(z.real) if z.dtype.is_complex else z.zeros_like().atan2(z + 0)


@public()
def sgn(z: Tensor) -> Tensor:
    if not z.dtype.is_complex:
        return z.sign()
    return (z / z.abs().masked_fill(z.eq(0), 1)).masked_fill(z.eq(0), 0)
