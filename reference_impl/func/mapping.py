"""`vmap`: it turns dimensions into batches, calls the function, and turns them back."""

from collections.abc import Sequence
from typing import Any

from .. import trees
from ..batches import Batch, Loop, loops_of
from ..modes import modes, override
from ..operations.pieces import cat
from ..operations.random import get_rng_state, set_rng_state
from ..rows import batch_of, stacked
from ..tensors import Tensor
from .arguments import Func


def _dims_for(tree: Any, dims: Any, keyword: str) -> list[int | None]:
    """One dimension, or None, for each leaf."""
    try:
        found = trees.leaves(trees.spread_over(dims, tree))
    except ValueError as error:
        raise ValueError(f"{keyword}={error}") from None
    if not all(isinstance(dim, int | None) for dim in found):
        raise ValueError(f"{keyword}={dims!r} must hold only integers and None")
    return found


def _batch_size(inputs: Sequence[Any], dims: Sequence[int | None]) -> int:
    sizes = set()
    for x, dim in zip(inputs, dims, strict=True):
        if dim is not None:
            if not (isinstance(x, Tensor) and -x.ndim <= dim < x.ndim):
                raise ValueError(f"in_dims names dimension {dim} of an input that has no such one")
            sizes.add(x.shape[dim])
    if len(sizes) != 1:
        raise ValueError(f"vmap needs mapped dimensions, all of the same size, not {sorted(sizes)}")
    return sizes.pop()


def _unbatched(y: Any, dim: int | None, loop: Loop, size: int) -> Any:
    if dim is None:
        if loop in loops_of(y):
            raise ValueError("out_dims is None for an output that differs between the examples")
        return y
    if not isinstance(y, Tensor):
        raise ValueError(f"the function must return only tensors, not {type(y).__name__}")
    return stacked(y, dim, loop, size)


def vmap(
    func: Func,
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Func:
    if randomness not in ("error", "same", "different"):
        raise RuntimeError(f"randomness must be 'error', 'same' or 'different', not {randomness!r}")
    if chunk_size is not None and chunk_size < 1:
        raise ValueError("chunk_size must be greater than 0")

    def output_dims(outputs: Any) -> list[int | None]:
        is_one = isinstance(outputs, Tensor) and isinstance(out_dims, tuple)
        return _dims_for((outputs,) if is_one else outputs, out_dims, "out_dims")

    def mapped(*args: Any, **kwargs: Any) -> Any:
        inputs, dims = trees.leaves(args), _dims_for(args, in_dims, "in_dims")
        total = _batch_size(inputs, dims)
        rng_state = get_rng_state() if randomness == "same" else None

        def chunk(start: int, size: int) -> Any:
            loop = Loop(max(size, 1), randomness)
            batches = [
                x if dim is None else batch_of(x.narrow(dim, start, size), dim, loop)
                for x, dim in zip(inputs, dims, strict=True)
            ]
            if rng_state is not None:
                set_rng_state(rng_state)
            with override(transformed=True, loops=(*modes.loops, loop)):
                outputs = func(*trees.refilled(args, batches), **kwargs)
            pairs = zip(trees.leaves(outputs), output_dims(outputs), strict=True)
            return trees.refilled(outputs, [_unbatched(y, dim, loop, size) for y, dim in pairs])

        if chunk_size is None or chunk_size >= total:
            return chunk(0, total)
        chunks = [chunk(at, min(chunk_size, total - at)) for at in range(0, total, chunk_size)]
        rows = zip(output_dims(chunks[0]), *map(trees.leaves, chunks), strict=True)
        joined = [parts[0] if dim is None else cat(parts, dim) for dim, *parts in rows]
        return trees.refilled(chunks[0], joined)

    return mapped


def debug_unwrap(tensor: Tensor) -> Tensor:
    while isinstance(tensor, Batch):
        tensor = stacked(tensor, tensor.source_dim, tensor.loop, tensor.loop.size)
    return tensor
