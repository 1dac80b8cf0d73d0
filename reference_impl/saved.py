"""Tensors kept for the backward pass, guarded by their version or handed to pack hooks."""

import weakref
from collections.abc import Callable
from typing import Any

from .graph import GradientEdge, Hook, Node, refuse_second_pass
from .modes import modes, override
from .tangents import carry, tangents_of
from .tensors import Tensor


class SavedTensor:
    def __init__(
        self, tensor: Tensor, owner: Node, is_output: bool = False, keeps_history: bool = True
    ) -> None:
        if tensor.is_inference():
            raise RuntimeError("an inference tensor cannot be saved for backward; clone it first")
        edge = tensor.gradient_edge() if keeps_history else None
        self._owner = weakref.ref(owner)
        self._was_leaf = tensor.history is None
        self._required_grad = tensor.requires_grad
        self._is_output = is_output and not self._was_leaf
        # An output leads back to the node that saves it: a strong link would be a cycle.
        self._node = weakref.ref(edge.node) if edge else lambda: None
        self._keep_alive = None if self._is_output else edge
        self._output_nr = tensor.output_nr
        self._counter, self._version = tensor.version, tensor._version
        self._tensor: Tensor | None = tensor.detach() if self._is_output else tensor
        self._unpack: Callable[[], Any] | None = None
        # On a tensor of its own, so that closing the level deletes them like any others.
        tangents = tangents_of(tensor)
        self._dual = carry(Tensor(), tangents) if tangents else None
        if modes.pack_hooks and not tensor.is_number:
            self._pack(tensor, *modes.pack_hooks[-1])

    def register_hooks(self, pack_hook: Hook, unpack_hook: Hook) -> None:
        if not (callable(pack_hook) and callable(unpack_hook)):
            raise TypeError("pack and unpack hooks must be callable")
        if self._unpack is not None:
            raise RuntimeError("this saved tensor already has hooks; they can be set only once")
        if self._tensor is None:
            raise RuntimeError("hooks cannot be set on a saved tensor after it has been freed")
        self._pack(self._tensor.detach(), pack_hook, unpack_hook)

    def _pack(self, tensor: Tensor, pack_hook: Hook, unpack_hook: Hook) -> None:
        version = tensor._version
        with override(grad=False):
            packed = pack_hook(tensor)
        if tensor._version != version:
            raise RuntimeError("a pack hook modified its input in-place")
        self._tensor, self._unpack = None, lambda: unpack_hook(packed)

    def release(self) -> None:
        self._tensor = self._unpack = self._keep_alive = self._dual = None

    def unpack(self, allow_detached: bool = False) -> Tensor:
        tensor, unpack = self._tensor, self._unpack
        if unpack is not None:
            return self._with_history(self._unchanged(unpack()))
        if tensor is None:
            raise refuse_second_pass()
        if tensor.is_leaf and not (self._was_leaf or self._is_output or allow_detached):
            raise RuntimeError("a saved tensor has been detached in-place; use detach()")
        self._unchanged(tensor)
        return self._with_history(tensor) if self._is_output else tensor

    def _unchanged(self, data: object) -> Tensor:
        if not isinstance(data, Tensor):
            raise TypeError(f"an unpack hook must return a Tensor, not {type(data).__name__}")
        # A copy made by a pack hook has a counter of its own, and later changes cannot harm it.
        if data.version is self._counter and data._version != self._version:
            raise RuntimeError(
                "a tensor needed for the gradient has been modified in-place: it was saved at "
                f"version {self._version}, and inplace operations took it to {data._version}"
            )
        return data

    def _with_history(self, data: Tensor) -> Tensor:
        tensor = carry(data.detach(), {} if self._dual is None else self._dual.tangents)
        node = self._node() or (self._owner() if self._is_output else None)
        if node is not None and self._was_leaf:
            tensor.wants_grad, tensor.accumulator = True, weakref.ref(node)
        elif node is not None:
            tensor.history = GradientEdge(node, self._output_nr)
        else:  # A view made under no_grad requires grad, although no edge leads from it.
            tensor.wants_grad = self._required_grad
        return tensor
