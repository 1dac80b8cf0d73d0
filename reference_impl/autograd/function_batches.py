"""A custom Function that is given a batch: by its own `vmap`, or example by example."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .. import trees
from ..batches import Batch, Loop, batched, example, loops_of
from ..modes import modes, override
from ..operations.random import get_rng_state, set_rng_state
from ..rows import batch_of, stacked

Call = Callable[..., Any]


class VmapInfo(NamedTuple):
    batch_size: int
    randomness: str


def by_written_rule(rule: Call, loop: Loop, args: tuple[Any, ...]) -> Any:
    def position(leaf: Any) -> int | None:
        if loop not in loops_of(leaf):
            return None
        return int(leaf.source_dim) if leaf.loop is loop else 0

    def whole(leaf: Any, dim: int | None) -> Any:
        return leaf if dim is None else stacked(leaf, dim, loop, loop.size)

    in_dims = trees.mapped(position, args)
    with override(loops=tuple(each for each in modes.loops if each is not loop)):
        info = VmapInfo(loop.size, loop.randomness)
        outputs, out_dims = rule(info, in_dims, *trees.mapped(whole, args, in_dims))
    dims = trees.spread_over(out_dims, outputs)
    return trees.mapped(lambda y, dim: y if dim is None else batch_of(y, dim, loop), outputs, dims)


def by_generated_rule(apply: Call, forward: Call, loop: Loop, args: tuple[Any, ...]) -> Any:
    """One call for each example. `forward` gets it as a batch of one, with the limits of vmap."""
    alone = Loop(1)

    def wrapped(whole: Any, part: Any) -> Any:
        return Batch(alone, [part]) if loop in loops_of(whole) else part

    def limited_forward(*given: Any) -> Any:
        contexts, parts = given[: -len(args)], given[-len(args) :]
        returned = forward(*contexts, *trees.mapped(wrapped, args, parts))
        for ctx in contexts:
            kept = {name: value for name, value in vars(ctx).items() if alone in loops_of(value)}
            vars(ctx).update(example(kept, alone, 0))
        return example(returned, alone, 0)

    rng_state, results = get_rng_state() if loop.randomness == "same" else None, []
    loops = tuple(each for each in modes.loops if each is not loop or loop.randomness == "error")
    with override(loops=loops):
        for at in range(loop.size):
            if rng_state is not None:
                set_rng_state(rng_state)
            results.append(apply(limited_forward, example(args, loop, at)))
    return batched(loop, results)
