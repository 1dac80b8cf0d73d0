"""Whole Jacobians: `vmap` of a product over the unit vectors."""

from collections.abc import Sequence
from typing import Any

from .. import trees
from ..operations.pieces import stack
from ..rows import blocks_of, unit_vectors
from ..tensors import Tensor
from .arguments import Argnums, Func, of_chosen, tensors_in
from .forward import jvp
from .mapping import vmap
from .reverse import vjp


def _real_tensors(tree: Any, role: str) -> list[Tensor]:
    tensors = tensors_in(tree, role)
    if any(each.dtype.is_complex for each in tensors):
        raise RuntimeError(f"the {role} of a Jacobian must be real, and one is complex")
    return tensors


def _nested(outputs: Any, inputs: Any, blocks: Sequence[Sequence[Tensor]]) -> Any:
    """In the place of each output, the nest of its blocks for the inputs."""
    return trees.refilled(outputs, [trees.refilled(inputs, row) for row in blocks])


def jacrev(
    func: Func, argnums: Argnums = 0, *, has_aux: bool = False, chunk_size: int | None = None
) -> Func:
    if chunk_size is not None and chunk_size < 1:
        raise ValueError("chunk_size must be greater than 0")

    def jacobian(*args: Any) -> Any:
        partial, inputs = of_chosen(func, args, argnums)
        outputs, pull, *aux = vjp(partial, inputs, has_aux=has_aux)
        _real_tensors(inputs, "inputs")
        ys = _real_tensors(outputs, "outputs")

        def row(*seeds: Tensor) -> list[Tensor]:
            return trees.leaves(pull(trees.refilled(outputs, seeds)))

        units = unit_vectors(ys)
        if chunk_size == 1 and units[0].shape[0]:  # a plain loop, free of the limits of vmap
            rows = trees.mapped(lambda *parts: stack(parts), *map(row, *units))
        else:
            rows = vmap(row, chunk_size=chunk_size)(*units)
        by_input = [blocks_of(each, ys) for each in rows]
        found = _nested(outputs, inputs, list(zip(*by_input, strict=True)))
        return (found, *aux) if has_aux else found

    return jacobian


def jacfwd(
    func: Func, argnums: Argnums = 0, has_aux: bool = False, *, randomness: str = "error"
) -> Func:
    def jacobian(*args: Any) -> Any:
        partial, inputs = of_chosen(func, args, argnums)
        xs = _real_tensors(inputs, "inputs")

        def column(*tangents: Tensor) -> tuple[Any, ...]:
            return jvp(partial, (inputs,), (trees.refilled(inputs, tangents),), has_aux=has_aux)[1:]

        def outputs_first(block: Tensor, x: Tensor) -> Tensor:
            return block.permute((*range(x.ndim, block.ndim), *range(x.ndim)))

        columns, *aux = vmap(column, randomness=randomness)(*unit_vectors(xs))
        by_output = [
            list(map(outputs_first, blocks_of(each, xs), xs))
            for each in _real_tensors(columns, "outputs")
        ]
        found = _nested(columns, inputs, by_output)
        return (found, trees.mapped(lambda each: each[0], *aux)) if has_aux else found

    return jacobian


def hessian(func: Func, argnums: Argnums = 0) -> Func:
    return jacfwd(jacrev(func, argnums), argnums)
