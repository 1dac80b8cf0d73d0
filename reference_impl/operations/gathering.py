"""Operations that read or write chosen elements. Each only has to say where the elements are.

Their derivatives are those of `take`, `put` and `spread`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..dtypes import Array, Shape
from ..lacks import refuse
from ..positions import positions, put, spread, take
from ..spelling import public
from ..tensors import Tensor
from .indexing import Indices, getitem, locate
from .operands import Dims, Operand, as_operand, axes, axis, sizes
from .shapes import broadcast_tensors


def _rearranged(name: str, x: Tensor, arrange: Callable[..., Any], *arguments: object) -> Tensor:
    return take(name, x, np.asarray(arrange(positions(x.form), *arguments)))


@public()
def flip(x: Tensor, *given: int | Shape, dims: Shape = ()) -> Tensor:
    return _rearranged("FlipBackward0", x, np.flip, axes(sizes(given or dims), x.ndim))


@public()
def roll(x: Tensor, shifts: int | Shape, dims: Dims = None) -> Tensor:
    return _rearranged("RollBackward0", x, np.roll, shifts, dims)


@public(aliases=["repeat"])
def tile(x: Tensor, *given: int | Shape, dims: Shape = ()) -> Tensor:
    return _rearranged("RepeatBackward0", x, np.tile, sizes(given or dims))


@public()
def repeat_interleave(x: Tensor, repeats: int | Tensor, dim: int | None = None) -> Tensor:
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


@public()
def gather(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return take("GatherBackward0", x, _gathered(x, dim, index), index=index)


@public()
def index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return take("IndexSelectBackward0", x, _selected(x, dim, index), index=index)


@public(name="take")
def take_flat(x: Tensor, index: Tensor) -> Tensor:
    return getitem(x.reshape(-1), index.reshape(-1)).view(index.shape)


@public()
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    return getitem(*broadcast_tensors(x, mask))


def _written(x: Tensor, where: Array, source: Operand, add: bool = False) -> Tensor:
    values = as_operand(source).to(x.dtype)
    return x + spread(values.expand(where.shape), where, x.form) if add else put(x, where, values)


def _cropped(src: Any, index: Tensor) -> Any:
    if not isinstance(src, Tensor) or src.shape == index.shape:
        return src
    if src.requires_grad:
        refuse("the gradient of a source that is larger than the index of scatter")
    return getitem(src, tuple(map(slice, index.shape)))


@public(in_place=True)
def scatter(x: Tensor, dim: int, index: Tensor, src: Any = None, *, value: Any = None) -> Tensor:
    source = value if src is None else _cropped(src, index)
    return _written(x, _gathered(x, dim, index), source)


@public(in_place=True)
def scatter_add(x: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    source = _cropped(src, index)
    return _written(x, _gathered(x, dim, index), source, add=True)


@public(in_place=True)
def index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    return _written(x, _selected(x, dim, index), source * alpha, add=True)


@public(in_place=True)
def index_copy(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return _written(x, _selected(x, dim, index), source)


@public(in_place=True)
def index_fill(x: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    return _written(x, _selected(x, dim, index), value)


@public(in_place=True)
def index_put(x: Tensor, indices: Indices, values: Tensor, accumulate: bool = False) -> Tensor:
    return _written(x, locate(x, indices)[0], values, accumulate)


@public(in_place=True)
def masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    where = locate(x, [mask.expand(x.shape)])[0]
    return _written(x, where, source.reshape(-1).narrow(0, 0, where.size))
