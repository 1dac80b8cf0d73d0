"""`x[key]`, `x[key] = value` and their kin. Integers and slices make views; tensors copy."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..dtypes import Array, Shape
from ..in_place import overwrite
from ..lacks import refuse
from ..positions import positions, put, putting, spread, take
from ..record import evaluate
from ..tensors import Tensor
from ..views import make_view
from .operands import Operand, Table, as_operand, axes, axis, sizes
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


def _locate(x: Tensor, indices: Indices) -> tuple[Array, dict[str, Tensor]]:
    """The flat positions that the indices choose, and the index tensors to save."""
    key = tuple(slice(None) if index is None else index.array for index in indices)
    saved = {f"index{at}": index for at, index in enumerate(indices) if index is not None}
    return np.asarray(positions(x.form)[key]), saved


def getitem(x: Tensor, key: object) -> Tensor:
    part, indices = _apply_views(x, key)
    if any(index is not None for index in indices):
        index, saved = _locate(part, indices)
        return take("IndexBackward0", part, index, **saved)
    if part is x:
        return make_view("AliasBackward0", x, lambda array: array[...], lambda grad: grad)
    return part


def _without_leading_ones(values: Tensor, ndim: int) -> Tensor:
    while values.ndim > ndim and values.shape[0] == 1:
        values = values.squeeze(0)
    return values


def setitem(x: Tensor, key: object, value: Operand) -> None:
    source = value if isinstance(value, Tensor) else as_operand(value).to(x.dtype)
    part, indices = _apply_views(x, key)
    if any(index is not None for index in indices):
        index, saved = _locate(part, indices)
        source = _without_leading_ones(source, index.ndim).to(x.dtype)
        overwrite(part, evaluate(putting, part, index, source, **saved))
    elif source.ndim == 0 and part.ndim > 0:
        part.fill_(source)
    else:
        part.copy_(_without_leading_ones(source, part.ndim))


# Each of the others only has to say where the elements are.


def _rearranged(name: str, x: Tensor, arrange: Callable[..., Any], *arguments: object) -> Tensor:
    return take(name, x, np.asarray(arrange(positions(x.form), *arguments)))


def _flip(x: Tensor, *given: int | Shape, dims: Shape = ()) -> Tensor:
    return _rearranged("FlipBackward0", x, np.flip, axes(sizes(given or dims), x.ndim))


def _tile(x: Tensor, *given: int | Shape, dims: Shape = ()) -> Tensor:
    return _rearranged("RepeatBackward0", x, np.tile, sizes(given or dims))


def _repeat_interleave(x: Tensor, repeats: int | Tensor, dim: int | None = None) -> Tensor:
    return _rearranged("IndexSelectBackward0", x, np.repeat, repeats, dim)


def _gathered(x: Tensor, dim: int, index: Tensor) -> Array:
    """The positions that `gather` reads and `scatter` writes."""
    where, picks, at = (
        np.atleast_1d(positions(x.form)),
        np.atleast_1d(index.array),
        axis(dim, x.ndim),
    )
    if picks.ndim != where.ndim or np.any((picks < 0) | (picks >= where.shape[at])):
        raise RuntimeError("the index is out of bounds, or has the wrong number of dimensions")
    key: list[Array] = list(np.indices(picks.shape, sparse=True))
    return np.reshape(where[(*key[:at], picks, *key[at + 1 :])], index.shape)


def _selected(x: Tensor, dim: int, index: Tensor) -> Array:
    """The positions that `index_select` reads and `index_add` writes."""
    chosen = np.atleast_1d(positions(x.form)).take(index.array.reshape(-1), axis(dim, x.ndim))
    return chosen if x.ndim else chosen.reshape(())


def _reader(name: str, locate: Callable[[Tensor, int, Tensor], Array]) -> Callable[..., Tensor]:
    return lambda x, dim, index: take(name, x, locate(x, dim, index), index=index)


def _written(x: Tensor, where: Array, source: Operand, add: bool = False) -> Tensor:
    values = as_operand(source).to(x.dtype)
    return x + spread(values.expand(where.shape), where, x.form) if add else put(x, where, values)


def _scatter(
    x: Tensor, dim: int, index: Tensor, src: Any = None, *, value: Any = None, add: bool = False
) -> Tensor:
    if isinstance(src, Tensor) and src.shape != index.shape:
        if src.requires_grad:
            refuse("the gradient of a source that is larger than the index of scatter")
        src = getitem(src, tuple(map(slice, index.shape)))
    return _written(x, _gathered(x, dim, index), value if src is None else src, add)


def _masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    where = _locate(x, [mask.expand(x.shape)])[0]
    return _written(x, where, source.reshape(-1).narrow(0, 0, where.size))


READERS: Table = {
    "flip": _flip,
    "tile": _tile,
    "roll": lambda x, shifts, dims=None: _rearranged("RollBackward0", x, np.roll, shifts, dims),
    "repeat_interleave": _repeat_interleave,
    "gather": _reader("GatherBackward0", _gathered),
    "index_select": _reader("IndexSelectBackward0", _selected),
}
WRITERS: Table = {
    "scatter": _scatter,
    "scatter_add": functools.partial(_scatter, add=True),
    "index_add": lambda x, dim, index, source, *, alpha=1: _written(
        x, _selected(x, dim, index), source * alpha, add=True
    ),
    "index_copy": lambda x, dim, index, source: _written(x, _selected(x, dim, index), source),
    "index_fill": lambda x, dim, index, value: _written(x, _selected(x, dim, index), value),
    "index_put": lambda x, indices, values, accumulate=False: _written(
        x, _locate(x, indices)[0], values, accumulate
    ),
    "masked_scatter": _masked_scatter,
}
