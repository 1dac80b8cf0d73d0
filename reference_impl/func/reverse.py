"""`vjp` and `grad`: a backward pass to stand-ins for the arguments.

Each call makes its own stand-ins, which keeps nested calls apart. A stand-in is a clone of its
argument, so a caller that differentiates the result reaches the argument through it.
"""

import functools
from collections.abc import Sequence
from typing import Any

from .. import trees
from ..autograd import differentiate
from ..autograd.graph import disable_saved_tensors_hooks
from ..batches import all_examples, for_each, looped
from ..engine import BackwardPass
from ..modes import is_recording, override
from ..tangents import carry, tangents_of
from ..tensors import AccumulateGrad, Tensor
from .arguments import Argnums, Func, differentiating, of_chosen, split_aux, tensors_in


@looped
def _stand_in(x: Tensor) -> Tensor:
    with override(grad=is_recording(), inference=False):
        return x.clone().requires_grad_()


def _is_tracked_outside(x: Tensor, own_leaves: set[int]) -> bool:
    edge = x.gradient_edge() if is_recording() else None
    nodes = BackwardPass([edge], True, False).parents if edge else ()
    reached = (node.variable for node in nodes if isinstance(node, AccumulateGrad))
    return any(id(leaf) not in own_leaves for leaf in reached)


@looped
def _released(x: Tensor, own_leaves: set[int]) -> Tensor:
    """Without its history, if that leads only to stand-ins, which the caller cannot name."""
    if not x.requires_grad or _is_tracked_outside(x, own_leaves):
        return x
    return carry(x.detach(), trees.mapped(lambda dot: _released(dot, own_leaves), tangents_of(x)))


def _pull(
    ends: tuple[Sequence[Tensor], Sequence[Tensor]], seeds: Sequence[Any], **options: bool
) -> list[Tensor]:
    outputs, points = ends
    live = [(y, seed) for y, seed in zip(outputs, seeds, strict=True) if y.requires_grad]
    if not live:
        return [point.zeros_like() for point in points]
    roots, grads = zip(*live, strict=True)
    found = differentiate.grad(roots, points, grads, allow_unused=True, **options)
    return [x.zeros_like() if each is None else each for x, each in zip(points, found, strict=True)]


class _Recording:
    """One call of a function, with the graph from the stand-ins to its outputs."""

    def __init__(self, func: Func, primals: Any, has_aux: bool) -> None:
        tensors_in(primals, "arguments to differentiate by", ValueError)
        self.points = trees.mapped(_stand_in, primals)
        self.own_leaves = {id(point) for point in all_examples(self.points)}
        refusal = "the reverse-mode transforms of torch.func do not work with saved-tensor hooks"
        with differentiating(), disable_saved_tensors_hooks(refusal), override(grad=True):
            # Cloned again, so that an in-place change cannot move what is differentiated by.
            returned = func(trees.mapped(Tensor.clone, self.points))  # type: ignore[attr-defined]
        self.outputs, self.aux = split_aux(returned, has_aux)
        tensors_in(self.outputs, "outputs")

    def released(self, tree: Any) -> Any:
        return trees.mapped(lambda x: _released(x, self.own_leaves), tree)

    def pull(self, seeds: Sequence[Any], create_graph: bool | None = None) -> Any:
        """Batched seeds share one pass, but each example of a batched output has its own graph."""
        create_graph = is_recording() if create_graph is None else create_graph
        pull = functools.partial(_pull, retain_graph=True, create_graph=create_graph)
        found = for_each(pull, (trees.leaves(self.outputs), trees.leaves(self.points)), seeds)
        return self.released(trees.refilled(self.points, found))


def vjp(func: Func, /, primal: Any, *others: Any, has_aux: bool = False) -> tuple[Any, ...]:
    recording = _Recording(lambda primals: func(*primals), (primal, *others), has_aux)

    def pull(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        """The graph is always retained, since the examples of a batch share parts of it."""
        if trees.outline(cotangents) != trees.outline(recording.outputs):
            raise RuntimeError("the cotangents must have the structure of the outputs")
        seeds = trees.mapped(lambda output, seed: seed, recording.outputs, cotangents)
        return recording.pull(trees.leaves(seeds), create_graph)

    outputs, aux = recording.released((recording.outputs, recording.aux))
    return (outputs, pull, aux) if has_aux else (outputs, pull)


def grad_and_value(func: Func, argnums: Argnums = 0, has_aux: bool = False) -> Func:
    def gradient_and_value(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        recording = _Recording(
            *of_chosen(functools.partial(func, **kwargs), args, argnums), has_aux
        )
        if not isinstance(recording.outputs, Tensor) or recording.outputs.ndim:
            raise RuntimeError("the function must return one scalar tensor, with no dimensions")
        value, aux = recording.released((recording.outputs, recording.aux))
        return recording.pull([None]), (value, aux) if has_aux else value

    return gradient_and_value


def grad(func: Func, argnums: Argnums = 0, has_aux: bool = False) -> Func:
    def gradient(*args: Any, **kwargs: Any) -> Any:
        found, value = grad_and_value(func, argnums, has_aux)(*args, **kwargs)
        return (found, value[1]) if has_aux else found

    return gradient
