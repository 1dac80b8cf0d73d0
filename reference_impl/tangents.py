"""Forward mode: the tangents that tensors carry while a level is open.

A tangent is laid out in memory like its tensor. So the tangent of a view is the same view of the
source's tangent, and an in-place change of either shows in both.

Levels nest only through `func.jvp`. The tangent at one level is computed while only the outer
levels show, so it gets their tangents like any other result.
"""

import functools
import weakref
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .batches import for_each
from .engine import BackwardPass, fit
from .graph import Form, Node
from .modes import modes, override
from .tensors import Tensor


class Level:
    """Open from when it is made, for all threads. Closing it deletes its tangents."""

    def __init__(self) -> None:
        self.duals: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        open_levels.append(self)

    def close(self) -> None:
        open_levels.remove(self)
        for dual in list(self.duals.values()):
            _forget(dual, self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


open_levels: list[Level] = []  # the outermost first


def visible_levels() -> list[Level]:
    return [each for each in open_levels if modes.forward and each not in modes.hidden_levels]


def outside(level: Level) -> AbstractContextManager[None]:
    """Hide a level, and those inside it."""
    return override(hidden_levels=(*modes.hidden_levels, *open_levels[open_levels.index(level) :]))


def tangent_of(tensor: Tensor, level: Level) -> Tensor | None:
    if level not in visible_levels():
        return None
    if (
        level not in tensor.tangents
        and (tangent := root_of(tensor).tangents.get(level)) is not None
    ):
        steps, recipe = [], tensor.viewed  # a view that is older than its root's tangent
        while recipe:
            steps.append(recipe.last_step)
            recipe = recipe.earlier
        with override(grad=True):
            carry(tensor, {level: functools.reduce(lambda x, f: f(x), reversed(steps), tangent)})
    return tensor.tangents.get(level)


def tangents_of(tensor: Tensor) -> dict[Level, Tensor]:
    return {level: dot for level in open_levels if (dot := tangent_of(tensor, level)) is not None}


def root_of(tensor: Tensor) -> Tensor:
    return tensor.viewed.root if tensor.viewed else tensor


def carry(tensor: Tensor, tangents: Mapping[Level, Tensor]) -> Tensor:
    for level, tangent in tangents.items():
        tensor.tangents, level.duals[id(tensor)] = {**tensor.tangents, level: tangent}, tensor
    return tensor


def _forget(tensor: Tensor, level: Level) -> None:
    tensor.tangents = {key: dot for key, dot in tensor.tangents.items() if key is not level}


def drop_tangent(tensor: Tensor, level: Level) -> Tensor:
    """From now on, a view does not share the tangent of its source either."""
    tensor.viewed = None
    _forget(tensor, level)
    return tensor


def primal_of(tensor: Tensor, level: Level) -> Tensor:
    """A view for the backward pass, which has no tangent at this level."""
    return drop_tangent(tensor.view_as(tensor), level)


def dual_of(tensor: Tensor, tangent: Tensor, level: Level) -> Tensor:
    if not (tensor.dtype.is_differentiable and tangent.dtype.is_differentiable):
        raise ValueError("a primal and its tangent must be floating point or complex")
    if tangent_of(tensor, level) is not None or tangent_of(tangent, level) is not None:
        raise RuntimeError("a primal or its tangent already has a forward gradient at this level")
    dual = primal_of(tensor, level)
    if level in visible_levels():
        set_tangent(dual, level, tangent)
    return dual


def set_tangent(tensor: Tensor, level: Level, tangent: Tensor) -> None:
    """Keep the tangent itself if its layout is right, and otherwise a copy."""
    if tangent.shape != tensor.shape:
        raise RuntimeError("a tangent must have the same size as its tensor")
    drop_tangent(tensor, level)
    gaps = zip(tensor.shape, tensor.stride(), tangent.stride(), strict=True)
    aligned = tensor.storage_offset() == tangent.storage_offset()
    if aligned and all(size < 2 or ours == theirs for size, ours, theirs in gaps):
        carry(tensor, {level: tangent})
    else:
        write_tangent(tensor, level, tangent)


def write_tangent(tensor: Tensor, level: Level, values: Tensor) -> None:
    """Overwrite the tangent. If there is none yet, all that the tensor views gets zeros first."""

    def zeros_like_root(example: Tensor) -> Tensor:
        array = root.array
        reach = sum(max(n - 1, 0) * gap for n, gap in zip(array.shape, array.strides, strict=True))
        memory = np.zeros(reach // array.itemsize + 1, array.dtype)
        return Tensor(as_strided(memory, array.shape, array.strides))

    while (tangent := tangent_of(tensor, level)) is None:
        root = root_of(tensor)
        carry(root, {level: for_each(zeros_like_root, values)})
    with outside(level):
        tangent.copy_(values)


def transposed(pull: Callable[[Tensor], Tensor], output: Form, tangent: Tensor) -> Tensor:
    """Push a tangent through an operation, given only the rule that pulls gradients back.

    That rule is the linear map `grad -> J^T grad`. A backward pass through it applies its
    transpose, which is `J`. So no operation needs a forward rule of its own.
    """
    start, create_graph = Node().sequence_nr, modes.grad
    grad = Tensor(np.zeros(output.shape, output.dtype.numpy)).requires_grad_()
    with override(grad=True, pack_hooks=(), forbid_implicit_sums=False):
        with override(creation_hooks=()):  # these nodes are scaffolding
            pulled = fit(pull(grad), tangent.form, "a rule")
            root, target = None if pulled is None else pulled.gradient_edge(), grad.gradient_edge()
        if root is None or target is None:
            return grad.detach()  # the rule ignores its gradient
        walk = BackwardPass([root], True, create_graph, oldest=start)
        walk.restrict([target.node], run_targets=False)
        walk.run((tangent,), False)
    result = walk.captured.get(target)
    return grad.detach() if result is None else result
