"""Tensors that share their data with another.

A view knows its base, and the position in the base of each of its elements. Once the shared data
has changed, its recorded history is out of date, and is replaced by `take(base, index)`.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from .batches import looped
from .dtypes import Array
from .graph import Gradients, Node, announce
from .modes import is_recording, modes, override
from .positions import positions, spread, taking
from .record import Rule, Step, attach, node_class, wrt
from .tangents import carry, root_of, tangents_of
from .tensors import Origin, Recipe, Tensor, View

# Rearranges an array without looking at its values, so it serves for data and for positions.
Arrange = Callable[[Array], Array]


def _replay(view: View) -> Node:
    step = taking("AsStridedBackward0", view.base, view.index)
    return node_class(step.name)(step)


def _origin(source: Tensor, usual: Origin) -> Origin:
    inherited = source.view_of.origin if source.view_of else Origin.ORDINARY
    if modes.inference or inherited is Origin.INFERENCE:
        return Origin.INFERENCE
    if not modes.grad:
        return Origin.NO_GRAD
    return inherited if usual is Origin.ORDINARY else usual


def _share(source: Tensor, arrange: Arrange, usual: Origin = Origin.ORDINARY) -> Tensor:
    result = Tensor(arrange(source.array))
    result.inference, result.version = source.inference, None
    if not source.inference:
        result.version = source.version
        again = functools.partial(make_view, "AsStridedBackward0", arrange=arrange)
        result.viewed = Recipe(root_of(source), source.viewed, again)
        for level, tangent in tangents_of(source).items():
            with override(grad=True):
                carry(result, {level: again(tangent)})
        parent = source.view_of
        base, index = (parent.base, parent.index) if parent else (source, positions(source.form))
        origin = _origin(source, usual)
        result.view_of = View(base, arrange(index), origin, _replay, source._version)
    return result


@looped
def make_view(name: str, source: Tensor, arrange: Arrange, rule: Rule | None = None) -> Tensor:
    """Without a rule, the gradient is spread over the elements that the view shows."""

    def backward(grad: Tensor) -> Tensor:
        # The zeros that it is spread over are a normal tensor, so autograd sees the operation.
        grad = grad.clone() if grad.is_inference() else grad
        return spread(grad, arrange(positions(form)), form)

    form = source.form
    result = _share(source, arrange)
    return attach(Step(name, result.array, self=wrt(source, rule or backward)), result)


class PiecesBackward(Node):
    """The one node that several views of a tensor share."""

    def __init__(self, source: Tensor, join: Callable[[list[Tensor]], Tensor]) -> None:
        super().__init__()
        self.next_edges = [source.gradient_edge()]
        self.join = join

    def propagate(self, grads: Gradients, needed: Sequence[bool]) -> Gradients:
        if not needed[0] or all(grad is None for grad in grads):
            return (None,)
        pieces = [
            Tensor(np.zeros(shape, dtype.numpy)) if grad is None else grad
            for grad, (shape, dtype) in zip(grads, self.output_forms.values(), strict=True)
        ]
        return (self.join(pieces),)


def make_views(
    name: str, source: Tensor, pieces: Sequence[Arrange], join: Callable[[list[Tensor]], Tensor]
) -> tuple[Tensor, ...]:
    results = tuple(_share(source, arrange, Origin.MULTI_OUTPUT) for arrange in pieces)
    if is_recording() and source.requires_grad and not source.is_inference():
        node = type(name, (PiecesBackward,), {})(source, join)
        node.output_count = len(results)
        for output_nr, result in enumerate(results):
            result.set_history(node, output_nr)
        announce(node)
    return results
