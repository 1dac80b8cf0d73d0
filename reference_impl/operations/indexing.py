"""`x[key]` and `x[key] = value`. Integers and slices make views; tensors copy."""

import operator
from typing import Any

import numpy as np

from ..dtypes import Array
from ..in_place import overwrite
from ..positions import positions, putting, take
from ..record import evaluate
from ..spelling import public
from ..tensors import Tensor
from ..views import make_view
from .arithmetic import unchanged
from .operands import Operand, as_operand
from .shapes import select, sliced, unsqueeze

# What is left of a key once its views are made: a tensor, or None, for each dimension.
Indices = list[Tensor | None]


def _read_part(part: Any) -> Any:
    if isinstance(part, list | tuple | range | bool | np.ndarray):
        array = np.asarray(part)
        return Tensor(array if array.size else array.astype(np.int64))
    if isinstance(part, Tensor) and part.dtype.is_differentiable:
        raise IndexError("a tensor used as an index must hold integers or booleans")
    if isinstance(part, Tensor) and part.ndim == 0 and part.array.dtype.kind != "b":
        return int(part.array)
    return part


def _dimensions_used(part: Any) -> int:
    if isinstance(part, Tensor) and part.array.dtype.kind == "b":
        return part.ndim
    return 0 if part is None or part is ... else 1


def _apply_views(x: Tensor, key: object) -> tuple[Tensor, Indices]:
    parts = [_read_part(part) for part in (key if isinstance(key, tuple) else (key,))]
    spare = x.ndim - sum(map(_dimensions_used, parts))
    if spare < 0:
        raise IndexError(f"too many indices for a tensor with {x.ndim} dimensions")
    dim = 0
    indices: Indices = []
    for part in parts:
        if isinstance(part, Tensor):
            indices.append(part)
            dim += _dimensions_used(part)
        elif part is None or part is ... or isinstance(part, slice):
            if part is None:
                x = unsqueeze(x, dim)
            elif part is not ... and (part != slice(None) or len(parts) == 1):
                x = sliced(x, dim, part)
            passed = spare if part is ... else 1
            indices += [None] * passed
            dim += passed
        else:
            x = select(x, dim, operator.index(part))
    return x, indices


def locate(x: Tensor, indices: Indices) -> tuple[Array, dict[str, Tensor]]:
    """The flat positions that the indices choose, and the index tensors to save."""
    key = tuple(slice(None) if index is None else index.array for index in indices)
    saved = {f"index{at}": index for at, index in enumerate(indices) if index is not None}
    return np.asarray(positions(x.form)[key]), saved


@public(name="__getitem__", function=False)
def getitem(x: Tensor, key: object) -> Tensor:
    part, indices = _apply_views(x, key)
    if any(index is not None for index in indices):
        index, saved = locate(part, indices)
        return take("IndexBackward0", part, index, **saved)
    if part is x:
        return make_view("AliasBackward0", x, lambda array: array[...], unchanged)
    return part


def _without_leading_ones(values: Tensor, ndim: int) -> Tensor:
    while values.ndim > ndim and values.shape[0] == 1:
        values = values.squeeze(0)
    return values


@public(name="__setitem__", function=False)
def setitem(x: Tensor, key: object, value: Operand) -> None:
    source = value if isinstance(value, Tensor) else as_operand(value).to(x.dtype)
    part, indices = _apply_views(x, key)
    if any(index is not None for index in indices):
        index, saved = locate(part, indices)
        source = _without_leading_ones(source, index.ndim).to(x.dtype)
        overwrite(part, evaluate(putting, part, index, source, **saved))
    elif source.ndim == 0 and part.ndim > 0:
        part.fill_(source)
    else:
        part.copy_(_without_leading_ones(source, part.ndim))
