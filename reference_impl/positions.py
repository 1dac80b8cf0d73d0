"""Reading and writing by flat position: the three operations behind views and indexing."""

import math

import numpy as np

from .dtypes import Array, Shape
from .record import Step, operation, wrt
from .tensors import Tensor


def positions(shape: Shape) -> Array:
    """An array of this shape in which each element is its own flat position."""
    return np.arange(math.prod(shape)).reshape(shape)


def taking(name: str, source: Tensor, index: Array, /, **saved: object) -> Step:
    shape = source.shape
    keeps_index = any(isinstance(value, Tensor) for value in saved.values())
    return Step(
        name,
        source.array.reshape(-1)[index],
        self=wrt(source, lambda grad: spread(grad, index, shape, keeps_index)),
        **saved,
    )


take = operation(taking)


@operation
def spread(values: Tensor, index: Array, shape: Shape, keeps_index: bool = False) -> Step:
    """Zeros with the values added at their positions: the transpose of `take`."""
    total = np.zeros(math.prod(shape), values.array.dtype)
    np.add.at(total, index.reshape(-1), values.array.reshape(-1))
    return Step(
        "SpreadBackward0",
        total.reshape(shape),
        self=wrt(values, lambda grad: take("TakeBackward0", grad, index)),
        index=Tensor(index) if keeps_index else None,
    )


def putting(target: Tensor, index: Array, values: Tensor, /, **saved: object) -> Step:
    array = target.array.copy()
    array.reshape(-1)[index] = values.array
    zeros = np.zeros(index.shape, array.dtype)
    return Step(
        "IndexPutBackward0",
        array,
        self=wrt(target, lambda grad: put(grad, index, Tensor(zeros))),
        values=wrt(values, lambda grad: take("IndexBackward0", grad, index, index=Tensor(index))),
        **(saved or {"index": Tensor(index)}),
    )


put = operation(putting)
