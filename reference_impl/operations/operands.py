"""Reading the arguments of operations: numbers, type promotion, dimensions and sizes."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..dtypes import Array, DType, Shape, complex_like, dtype_for, get_default_dtype
from ..lacks import refuse
from ..tensors import Tensor

Operand = Tensor | float
Dims = int | Sequence[int] | None


def as_operand(value: object) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if hasattr(value, "__torch_function__"):
        refuse("the operator dispatcher")
    if not isinstance(value, int | float | complex | np.number | np.bool_):
        raise TypeError(f"an operand must be a Tensor or a number, not {type(value).__name__}")
    number = Tensor(np.asarray(value))
    number.is_number = True
    return number


def result_type(*tensors: Tensor) -> DType:
    """The highest category wins. Within it: tensors with dimensions, those without, numbers.

    Complex and floating point types compete as one category, for the precision alone.
    """
    if not all(isinstance(tensor, Tensor) for tensor in tensors):
        raise TypeError("this operation takes only tensors")
    if len({tensor.array.dtype for tensor in tensors}) == 1 and not tensors[0].is_number:
        return tensors[0].dtype

    def rank(tensor: Tensor) -> tuple[int, bool, bool, int]:
        category = min(tensor.dtype.category, DType.float32.category)
        return category, not tensor.is_number, tensor.ndim > 0, tensor.array.real.itemsize

    winner = max(tensors, key=rank)
    dtype = dtype_for(winner.array) if winner.is_number else winner.dtype
    return complex_like(dtype) if any(tensor.dtype.is_complex for tensor in tensors) else dtype


def promoted(*tensors: Tensor, floating: bool = False) -> list[Array]:
    dtype = result_type(*tensors)
    if floating and not dtype.is_differentiable:
        dtype = get_default_dtype()
    return [tensor.array.astype(dtype.numpy, copy=False) for tensor in tensors]


def floats(x: Tensor) -> Array:
    """The values, with integers turned into floating point numbers."""
    return promoted(x, floating=True)[0]


def computed(function: Callable[..., Any], *tensors: Tensor, floating: bool = False) -> Array:
    """A function of the promoted operands, in their dtype whatever NumPy would make of it."""
    arrays = promoted(*tensors, floating=floating)
    return np.asarray(function(*arrays), arrays[0].dtype)


def axis(dim: int, ndim: int) -> int:
    count = max(ndim, 1)
    if not -count <= dim < count:
        raise IndexError(f"dimension {dim} is out of range for {ndim} dimensions")
    return dim % count


def axes(dim: Dims, ndim: int) -> Shape:
    dims = [dim] if isinstance(dim, int) else dim or range(ndim)
    chosen = tuple(axis(each, ndim) for each in dims)
    if len(set(chosen)) < len(chosen):
        raise RuntimeError("a dimension appears multiple times in the list of dimensions")
    return chosen if ndim else ()


def sizes(arguments: Sequence[Any]) -> Shape:
    """Accept both `f(2, 3)` and `f((2, 3))`."""
    if len(arguments) == 1 and isinstance(arguments[0], Sequence):
        arguments = arguments[0]
    return tuple(map(operator.index, arguments))
