"""Reading the arguments of operations: numbers, type promotion, dimensions and sizes."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..dtypes import Array, DType, Shape, dtype_for, get_default_dtype
from ..lacks import Lack
from ..tensors import Tensor

Operand = Tensor | float
Dims = int | Sequence[int] | None


def as_operand(value: object) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, complex):
        Lack.COMPLEX.refuse()
    if hasattr(value, "__torch_function__"):
        Lack.DISPATCHER.refuse()
    if not isinstance(value, int | float | np.number):
        raise TypeError(f"an operand must be a Tensor or a number, not {type(value).__name__}")
    number = Tensor(np.asarray(value))
    number.is_number = True
    return number


def result_type(*tensors: Tensor) -> DType:
    """The highest category wins. Within it: tensors with dimensions, those without, numbers."""

    def rank(tensor: Tensor) -> tuple[int, bool, bool, int]:
        return tensor.dtype.category, not tensor.is_number, tensor.ndim > 0, tensor.array.itemsize

    if not all(isinstance(tensor, Tensor) for tensor in tensors):
        raise TypeError("this operation takes only tensors")
    winner = max(tensors, key=rank)
    return dtype_for(winner.array) if winner.is_number else winner.dtype


def promoted(*tensors: Tensor, floating: bool = False) -> list[Array]:
    dtype = result_type(*tensors)
    if floating and not dtype.is_floating_point:
        dtype = get_default_dtype()
    return [tensor.array.astype(dtype.numpy, copy=False) for tensor in tensors]


def real(tensor: Tensor) -> Array:
    return promoted(tensor, floating=True)[0]


def axis(dim: int, ndim: int) -> int:
    count = max(ndim, 1)
    if not -count <= dim < count:
        raise IndexError(f"dimension {dim} is out of range for {ndim} dimensions")
    return dim % count


def axes(dim: Dims, ndim: int) -> Shape:
    dims = [dim] if isinstance(dim, int) else dim or range(ndim)
    chosen = tuple(axis(each, ndim) for each in dims)
    return chosen if ndim else ()


def sizes(arguments: Sequence[Any]) -> Shape:
    """Accept both `f(2, 3)` and `f((2, 3))`."""
    if len(arguments) == 1 and isinstance(arguments[0], Sequence):
        arguments = arguments[0]
    return tuple(map(operator.index, arguments))
