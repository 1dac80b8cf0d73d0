"""Forward mode: the tangents that tensors carry while a level is open.

A tangent is laid out in memory like its tensor. So the tangent of a view is the same view of the
source's tangent, and an in-place change of either shows in both.
"""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .engine import BackwardPass, fit
from .graph import Form, Node
from .modes import modes, override
from .tensors import Tensor


@dataclass
class Level:
    """There is only one, and all threads share it."""

    is_open: bool = False
    duals: weakref.WeakValueDictionary[int, Tensor] = field(
        default_factory=weakref.WeakValueDictionary
    )


level = Level()


def tangent_of(tensor: Tensor) -> Tensor | None:
    if not (level.is_open and modes.forward):
        return None
    views = []
    while tensor.tangent is None and tensor.viewed:
        views.append((tensor, tensor.viewed[1]))
        tensor = tensor.viewed[0]
    tangent = tensor.tangent
    if tangent is not None:
        with override(grad=True):
            for view, view_again in reversed(views):
                carry(view, tangent := view_again(tangent))
    return tangent


def root_of(tensor: Tensor) -> Tensor:
    """The tensor that owns the tangent: the start of a chain of views."""
    while tensor.viewed:
        tensor = tensor.viewed[0]
    return tensor


def carry(tensor: Tensor, tangent: Tensor | None) -> Tensor:
    if tangent is not None:
        tensor.tangent, level.duals[id(tensor)] = tangent, tensor
    return tensor


def set_tangent(tensor: Tensor, tangent: Tensor) -> None:
    """Keep the tangent itself if its layout is right, and otherwise a copy."""
    if tangent.shape != tensor.shape:
        raise RuntimeError("a tangent must have the same size as its tensor")
    tensor.viewed = None
    gaps = zip(tensor.shape, tensor.stride(), tangent.stride(), strict=True)
    if all(size < 2 or ours == theirs for size, ours, theirs in gaps):
        carry(tensor, tangent)
    else:
        write_tangent(tensor, tangent)


def write_tangent(tensor: Tensor, values: Tensor) -> None:
    """Overwrite the tangent. If there is none yet, all that the tensor views gets zeros first."""
    while (tangent := tangent_of(tensor)) is None:
        root = root_of(tensor)
        array = root.array
        reach = sum(max(n - 1, 0) * gap for n, gap in zip(array.shape, array.strides, strict=True))
        memory = np.zeros(reach // array.itemsize + 1, array.dtype)
        carry(root, Tensor(as_strided(memory, array.shape, array.strides)))
    with override(forward=False):
        tangent.copy_(values)


def transposed(pull: Callable[[Tensor], Tensor], output: Form, tangent: Tensor) -> Tensor:
    """Push a tangent through an operation, given only the rule that pulls gradients back.

    That rule is the linear map `grad -> J^T grad`. A backward pass through it applies its
    transpose, which is `J`. So no operation needs a forward rule of its own.
    """
    start, create_graph = Node().sequence_nr, modes.grad
    grad = Tensor(np.zeros(output.shape, output.dtype.numpy)).requires_grad_()
    with override(grad=True, forward=False, pack_hooks=(), forbid_implicit_sums=False):
        pulled = fit(pull(grad), tangent.form, "a rule")
        root, target = None if pulled is None else pulled.gradient_edge(), grad.gradient_edge()
        if root is None or target is None:
            return grad.detach()  # the rule ignores its gradient
        walk = BackwardPass([root], True, create_graph, oldest=start)
        walk.restrict([target.node], run_targets=False)
        walk.run((tangent,), False)
    result = walk.captured.get(target)
    return grad.detach() if result is None else result
