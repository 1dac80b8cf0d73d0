"""In-place changes: which are allowed, and how they rewrite history.

Changing a view is recorded on its base, as `base = put(base, index, new_values)`:

    base --> view --> Mul         becomes         base --> CopySlices[Mul] --> view
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .dtypes import Array
from .graph import Gradients, Node, announce, refuse_second_pass
from .lacks import refuse
from .modes import is_recording, modes
from .positions import put, take
from .record import Step, evaluate, node_class, tangent_rules
from .tensors import Tensor, View, is_dense, repeats_elements


class CopySlices(Node):
    """Sends the gradient of a view's elements through a node, and lets the rest pass."""

    def __init__(self, view: View, change: Node) -> None:
        super().__init__()
        self.next_edges = [view.base.gradient_edge(), *change.next_edges[1:]]
        self.index = view.index
        self.change: Node | None = change

    def name(self) -> str:
        return "torch::autograd::CopySlices"

    def propagate(self, grads: Gradients, needed: Sequence[bool]) -> Gradients:
        grad, change = grads[0], self.change
        if grad is None:
            return (None,) * len(needed)
        if change is None:
            raise refuse_second_pass()
        outer = take("AsStridedBackward0", grad, self.index)
        inner, *others = change.propagate((outer,), needed)
        if not needed[0]:
            return (None, *others)
        return (put(grad, self.index, outer.zeros_like() if inner is None else inner), *others)

    def release_saved(self) -> None:
        self.change = None


def require_changeable(target: Tensor) -> None:
    """Refuse a recorded change that the graph could not express."""
    if view := target.view_of:
        view.require_rewritable()
        if target.requires_grad and view.base.history is None:
            raise RuntimeError("a view of a leaf that requires grad cannot be modified in-place")
    if target.requires_grad and target.history is None:
        raise RuntimeError("a leaf that requires grad cannot be modified in-place")


def rebase(target: Tensor, node: Node, output_nr: int = 0) -> None:
    """Make `node` the producer of a tensor whose data it has just overwritten."""
    if view := target.view_of:
        node.output_forms[output_nr] = target.form
        view.base.rewrite_history(CopySlices(view, node))
        target.rewrite_history(view.replay(view))
    else:
        target.rewrite_history(node, output_nr)


def announce_history(target: Tensor) -> None:
    """The nodes that `rebase` has made."""
    announce(target.view_of.base.grad_fn if target.view_of else None)
    announce(target.grad_fn)


def _overlaps_partly(a: Array, b: Array) -> bool:
    if a is b or not (np.may_share_memory(a, b) and is_dense(a) and is_dense(b)):
        return False
    same_block = (a.ctypes.data, a.nbytes) == (b.ctypes.data, b.nbytes)
    return not same_block or (a.size > 1 and a.strides != b.strides)


def _require_writable(target: Tensor, step: Step) -> None:
    array = target.array
    if step.array.shape != array.shape:
        raise RuntimeError(f"a result of shape {step.array.shape} does not fit {array.shape}")
    if step.dtype.category > target.dtype.category:
        raise RuntimeError(f"a result of type {step.array.dtype} can't be cast to {array.dtype}")
    if target.version is None and not modes.inference:
        raise RuntimeError("an inference tensor cannot be updated in-place outside inference mode")
    if target.version and target.version.stands_for_a_view:
        refuse("in-place changes through conj()")
    if step.name.startswith(("Fill", "Zero", "MaskedFill", "IndexPut")) and not step.is_recorded():
        return  # the order of writing does not matter to these
    overlaps = any(_overlaps_partly(array, each.tensor.array) for each in step.inputs.values())
    if overlaps or repeats_elements(array):
        raise RuntimeError("several elements of this in-place operation share a memory location")


def overwrite(target: Tensor, step: Step) -> Tensor:
    if is_recording() and any(each.tensor.requires_grad for each in step.inputs.values()):
        require_changeable(target)
    node = node_class(step.name)(step, overwrites_self=True) if step.is_recorded() else None
    _require_writable(target, step)
    finishers = tangent_rules(step, overwrites=True)
    with np.errstate(all="ignore"):
        target.array[...] = step.array
    target.bump_version()
    if node is not None:
        rebase(target, node)
    for finish_tangent in finishers:
        finish_tangent(target)
    if node is not None:
        node.save_result(target)
        announce_history(target)
    return target


def in_place(operation: Callable[..., Any]) -> Callable[..., Tensor]:
    """The form of an operation that writes its result over its first argument."""
    describe = inspect.unwrap(operation)

    @functools.wraps(describe)
    def run(target: Tensor, /, *args: object, **kwargs: object) -> Tensor:
        if describe is not operation:
            return overwrite(target, evaluate(describe, target, *args, **kwargs))
        # A composition has no single step. It works on a copy, which its steps may save.
        result = operation(target.clone(), *args, **kwargs)
        _require_writable(target, Step("", result.array))
        return target.copy_(result)

    return run
