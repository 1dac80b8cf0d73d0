"""Reading and writing by flat position: the three operations behind views and indexing.

Positions count real numbers. A complex element holds two, so its position is a complex number too,
and whatever picks the real parts out of the data also picks their positions out of the index.
"""

import math

import numpy as np

from .dtypes import Array
from .graph import Form
from .record import Step, operation, wrt
from .tensors import Tensor


def slots(array: Array) -> Array:
    """The real numbers in an array, in one row."""
    return np.ravel(array).view(array.real.dtype)


def from_slots(row: Array, model: Array) -> Array:
    """The inverse of `slots`, for an array that is shaped like the model, and complex if it is."""
    whole = np.promote_types(row.dtype, np.complex64) if model.dtype.kind == "c" else row.dtype
    return np.ascontiguousarray(row).view(whole).reshape(model.shape)


def positions(form: Form) -> Array:
    """An array of this shape in which each element is its own flat position."""
    row = np.arange(math.prod(form.shape) * (2.0 if form.dtype.is_complex else 1.0))
    return (row.view(np.complex128) if form.dtype.is_complex else row).reshape(form.shape)


def _places(index: Array) -> Array:
    return slots(index).astype(np.int64)


def taking(name: str, source: Tensor, index: Array, /, **saved: object) -> Step:
    def backward(grad: Tensor) -> Tensor:
        return spread(grad, index, form, keeps_index)

    form = source.form
    keeps_index = any(isinstance(value, Tensor) for value in saved.values())
    return Step(
        name,
        from_slots(slots(source.array)[_places(index)], index),
        self=wrt(source, backward),
        **saved,
    )


@operation
def take(name: str, source: Tensor, index: Array, /, **saved: object) -> Step:
    return taking(name, source, index, **saved)


@operation
def spread(values: Tensor, index: Array, form: Form, keeps_index: bool = False) -> Step:
    """Zeros with the values added at their positions: the transpose of `take`."""

    def backward(grad: Tensor) -> Tensor:
        return take("TakeBackward0", grad, index)

    total = np.zeros(form.shape, form.dtype.numpy)
    np.add.at(slots(total), _places(index), slots(values.array))
    return Step(
        "SpreadBackward0",
        total,
        self=wrt(values, backward),
        index=Tensor(index) if keeps_index else None,
    )


def putting(target: Tensor, index: Array, values: Tensor, /, **saved: object) -> Step:
    array, places = target.array.copy(), _places(index)
    slots(array)[places] = slots(np.broadcast_to(values.array, index.shape))
    zeros = np.zeros(index.shape, values.array.dtype)

    def by_self(grad: Tensor) -> Tensor:
        return put(grad, index, Tensor(zeros))

    def by_values(grad: Tensor) -> Tensor:
        # Of several values for one position, only the last is kept, and gets the gradient.
        kept = np.zeros(places.size, bool)
        kept[::-1][np.unique(places[::-1], return_index=True)[1]] = True
        taken = take("IndexBackward0", grad, index, index=Tensor(index))
        lost = ~kept[:: 2 if values.dtype.is_complex else 1].reshape(index.shape)
        return taken.masked_fill(Tensor(lost), 0) if lost.any() else taken

    return Step(
        "IndexPutBackward0",
        array,
        self=wrt(target, by_self),
        values=wrt(values, by_values),
        **(saved or {"index": Tensor(index)}),
    )


@operation
def put(target: Tensor, index: Array, values: Tensor) -> Step:
    return putting(target, index, values)
