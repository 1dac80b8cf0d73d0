"""Between a dimension of a tensor and a batch; and the rows and blocks of a Jacobian."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import trees
from .batches import Batch, Loop, example
from .operations.pieces import stack
from .tensors import Tensor


def batch_of(x: Tensor, dim: int, loop: Loop) -> Batch:
    """The examples are views, so a change of one shows in `x`. Zeros stand in if there is none."""
    examples = [x.select(dim, at) for at in range(x.shape[dim])] or [x.sum(dim).to(x.dtype)]
    return Batch(loop, examples, dim % x.ndim)


def stacked(x: Tensor, dim: int, loop: Loop, size: int) -> Tensor:
    """The inverse of `batch_of`. A tensor that is no batch of this loop is repeated."""
    whole = stack([example(x, loop, at) for at in range(loop.size)], dim)
    return whole if size else whole.narrow(dim, 0, 0)


def for_all_rows(function: Callable[[Any], Any], rows: Any) -> Any:
    """One call for all rows of the tensors in a nest, under none of the rules of `torch.func`."""
    sizes = {each.shape[:1] for each in trees.leaves(rows) if each is not None}
    if len(sizes) != 1 or sizes == {()}:
        raise RuntimeError("batched tensors need a first dimension, of the same size in all")
    (size,) = sizes.pop()
    loop = Loop(max(size, 1))
    results = function(trees.mapped(lambda x: None if x is None else batch_of(x, 0, loop), rows))
    return trees.mapped(lambda x: None if x is None else stacked(x, 0, loop, size), results)


def unit_vectors(models: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """An identity matrix over the elements of all models, cut into the columns of each."""
    ends = list(itertools.accumulate(int(np.prod(model.shape)) for model in models))
    columns = np.split(np.eye(ends[-1]), ends[:-1], axis=1)
    return tuple(
        Tensor(part.astype(model.dtype.numpy).reshape(ends[-1], *model.shape))
        for part, model in zip(columns, models, strict=True)
    )


def blocks_of(rows: Tensor, models: Sequence[Tensor]) -> list[Tensor]:
    """What was computed for the unit vectors of the models, cut into the rows of each."""
    ends = list(itertools.accumulate((int(np.prod(model.shape)) for model in models), initial=0))
    return [
        rows.narrow(0, start, end - start).reshape(model.shape + rows.shape[1:])
        for (start, end), model in zip(itertools.pairwise(ends), models, strict=True)
    ]
