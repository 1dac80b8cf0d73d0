"""Forward mode: the tangents that tensors carry while a level is open.

A tangent is laid out in memory like its tensor. So the tangent of a view is the same view of the
source's tangent, and an in-place change of either shows in both.
"""

import functools
import weakref
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .engine import BackwardPass, fit
from .graph import Form, Node
from .modes import modes, override
from .tensors import Tensor

# There is only one level, and all threads share it. `duals` holds every tensor with a tangent.
level = SimpleNamespace(is_open=False, duals=weakref.WeakValueDictionary())


def tangent_of(tensor: Tensor) -> Tensor | None:
    if not (level.is_open and modes.forward):
        return None
    if tensor.tangent is None and (tangent := root_of(tensor).tangent) is not None:
        steps, recipe = [], tensor.viewed  # a view that is older than its root's tangent
        while recipe:
            steps.append(recipe.last_step)
            recipe = recipe.earlier
        with override(grad=True):
            carry(tensor, functools.reduce(lambda x, step: step(x), reversed(steps), tangent))
    return tensor.tangent


def root_of(tensor: Tensor) -> Tensor:
    return tensor.viewed.root if tensor.viewed else tensor


def carry(tensor: Tensor, tangent: Tensor | None) -> Tensor:
    if tangent is not None:
        tensor.tangent, level.duals[id(tensor)] = tangent, tensor
    return tensor


def set_tangent(tensor: Tensor, tangent: Tensor) -> None:
    """Keep the tangent itself if its layout is right, and otherwise a copy."""
    if tangent.shape != tensor.shape:
        raise RuntimeError("a tangent must have the same size as its tensor")
    tensor.viewed = tensor.tangent = None
    gaps = zip(tensor.shape, tensor.stride(), tangent.stride(), strict=True)
    aligned = tensor.storage_offset() == tangent.storage_offset()
    if aligned and all(size < 2 or ours == theirs for size, ours, theirs in gaps):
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
