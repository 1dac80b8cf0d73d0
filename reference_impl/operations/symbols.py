"""Python's operators and protocols, each as the method that it stands for."""

import operator
from types import FunctionType
from typing import Any

import numpy as np

from ..dtypes import Array
from ..tensors import Tensor
from .complex_numbers import imag, real
from .operands import as_operand
from .reading import describe

_Comparable = Tensor | int | float | complex


def _added_to_tensor(members: type) -> type:
    for name, member in vars(members).items():
        if isinstance(member, FunctionType | property):
            setattr(Tensor, name, member)
    return members


@_added_to_tensor
class _Symbols:
    def __add__(self: Any, other: Any) -> Any:
        return self.add(other)

    def __radd__(self: Any, other: Any) -> Any:
        return self.add(other)

    def __iadd__(self: Any, other: Any) -> Any:
        return self.add_(other)

    def __sub__(self: Any, other: Any) -> Any:
        return self.sub(other)

    def __rsub__(self: Any, other: Any) -> Any:
        return as_operand(other).sub(self)

    def __isub__(self: Any, other: Any) -> Any:
        return self.sub_(other)

    def __mul__(self: Any, other: Any) -> Any:
        return self.mul(other)

    def __rmul__(self: Any, other: Any) -> Any:
        return self.mul(other)

    def __imul__(self: Any, other: Any) -> Any:
        return self.mul_(other)

    def __truediv__(self: Any, other: Any) -> Any:
        return self.div(other)

    def __rtruediv__(self: Any, other: Any) -> Any:
        return self.reciprocal() * other

    def __itruediv__(self: Any, other: Any) -> Any:
        return self.div_(other)

    def __floordiv__(self: Any, other: Any) -> Any:
        return self.floor_divide(other)

    def __rfloordiv__(self: Any, other: Any) -> Any:
        return as_operand(other).floor_divide(self)

    def __ifloordiv__(self: Any, other: Any) -> Any:
        return self.floor_divide_(other)

    def __mod__(self: Any, other: Any) -> Any:
        return self.remainder(other)

    def __rmod__(self: Any, other: Any) -> Any:
        return as_operand(other).remainder(self)

    def __imod__(self: Any, other: Any) -> Any:
        return self.remainder_(other)

    def __pow__(self: Any, other: Any) -> Any:
        return self.pow(other)

    def __rpow__(self: Any, other: Any) -> Any:
        return as_operand(other).pow(self)

    def __ipow__(self: Any, other: Any) -> Any:
        return self.pow_(other)

    def __matmul__(self: Any, other: Any) -> Any:
        return self.matmul(other)

    def __pos__(self: Any) -> Any:
        return self

    def __neg__(self: Any) -> Any:
        return self.neg()

    def __abs__(self: Any) -> Any:
        return self.abs()

    def __invert__(self: Any) -> Any:
        return self.bitwise_not()

    def __and__(self: Any, other: Any) -> Any:
        return self.bitwise_and(other)

    def __or__(self: Any, other: Any) -> Any:
        return self.bitwise_or(other)

    def __xor__(self: Any, other: Any) -> Any:
        return self.bitwise_xor(other)

    def __eq__(self: Any, other: Any) -> Any:
        return self.eq(other) if isinstance(other, _Comparable) else NotImplemented

    def __ne__(self: Any, other: Any) -> Any:
        return self.ne(other) if isinstance(other, _Comparable) else NotImplemented

    def __lt__(self: Any, other: Any) -> Any:
        return self.lt(other)

    def __le__(self: Any, other: Any) -> Any:
        return self.le(other)

    def __gt__(self: Any, other: Any) -> Any:
        return self.gt(other)

    def __ge__(self: Any, other: Any) -> Any:
        return self.ge(other)

    def __iter__(self: Any) -> Any:
        return iter(self.unbind())

    def __len__(self: Any) -> int:
        if not self.shape:
            raise TypeError("a tensor with no dimensions has no length")
        return int(self.shape[0])

    def __bool__(self: Any) -> bool:
        return bool(self.item())

    def __int__(self: Any) -> int:
        return int(self.item())

    def __float__(self: Any) -> float:
        return float(self.item())

    def __complex__(self: Any) -> complex:
        return complex(self.item())

    def __index__(self: Any) -> int:
        return operator.index(self.item())

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype)

    def __format__(self: Any, spec: str) -> str:
        return format(self.item(), spec) if self.ndim == 0 or spec else repr(self)

    def __repr__(self: Any) -> str:
        return describe(self)

    @property
    def T(self: Any) -> Any:
        return self.permute(tuple(reversed(range(self.ndim))))

    @property
    def mT(self: Any) -> Any:
        return self.transpose(-2, -1)

    @property
    def H(self: Any) -> Any:
        return self.T.conj()

    @property
    def mH(self: Any) -> Any:
        return self.adjoint()

    @property
    def real(self: Any) -> Any:
        return real(self)

    @real.setter
    def real(self: Any, values: Any) -> None:
        real(self).copy_(values)

    @property
    def imag(self: Any) -> Any:
        return imag(self)

    @imag.setter
    def imag(self: Any, values: Any) -> None:
        imag(self).copy_(values)
