"""The counterpart of `torch.autograd.graph`: edges, and hooks on nodes and saved tensors."""

import functools
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..engine import BackwardPass, current_pass
from ..graph import GradientEdge, Hook, Node, RemovableHandle  # noqa: F401 (Node is offered)
from ..modes import modes, override
from ..tensors import Tensor


def get_gradient_edge(tensor: Tensor) -> GradientEdge:
    if (edge := tensor.gradient_edge()) is None:
        raise RuntimeError("a tensor that does not require gradients has no gradient edge")
    return edge


def increment_version(tensor: Tensor | Iterable[Tensor]) -> None:
    for each in [tensor] if isinstance(tensor, Tensor) else tensor:
        each.bump_version()


class node_creation_hook:
    """Every open hook gets each new node, the outermost first."""

    def __init__(self, hook: Hook) -> None:
        self.hook = hook

    def __enter__(self) -> None:
        modes.creation_hooks += (self.hook,)

    def __exit__(self, *exception: object) -> None:
        modes.creation_hooks = modes.creation_hooks[:-1]


class saved_tensors_hooks:
    """Only the innermost pair of hooks applies."""

    def __init__(self, pack_hook: Hook, unpack_hook: Hook) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        if modes.pack_hooks_refusal is not None:
            raise RuntimeError(modes.pack_hooks_refusal)
        modes.pack_hooks += ((self.pack_hook, self.unpack_hook),)

    def __exit__(self, *exception: object) -> None:
        modes.pack_hooks = modes.pack_hooks[:-1]


class save_on_cpu(saved_tensors_hooks):
    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        super().__init__(lambda x: x.clone() if pin_memory else x.detach(), lambda x: x)


@contextmanager
def disable_saved_tensors_hooks(error_message: str) -> Iterator[None]:
    if modes.pack_hooks:
        raise RuntimeError(error_message)
    with override(pack_hooks_refusal=error_message):
        yield


@contextmanager
def allow_mutation_on_saved_tensors() -> Iterator[object]:
    """Copies every saved tensor at once, where PyTorch waits until it is about to change."""
    if modes.allow_mutation:
        raise RuntimeError("allow_mutation_on_saved_tensors contexts cannot be nested")
    copies: dict[object, Tensor] = {}

    def pack(tensor: Tensor) -> object:
        copies[key := object()] = tensor.clone()
        return key

    def unpack(key: object) -> Tensor:
        if key not in copies:
            raise AssertionError(
                "backward must run inside the allow_mutation_on_saved_tensors context that "
                "recorded the graph"
            )
        return copies[key]

    try:
        with override(allow_mutation=True), saved_tensors_hooks(pack, unpack):
            yield copies
    finally:
        copies.clear()


def register_multi_grad_hook(
    tensors: Sequence[Tensor], fn: Hook, *, mode: str = "all"
) -> RemovableHandle:
    if mode not in ("all", "any"):
        raise ValueError(f"the mode must be 'all' or 'any', not {mode!r}")
    nodes = [get_gradient_edge(tensor).node for tensor in tensors]
    seen: weakref.WeakKeyDictionary[BackwardPass, dict[int, Any]] = weakref.WeakKeyDictionary()

    def collect(number: int, grad: Tensor | None) -> None:
        if (running := current_pass()) is None:
            raise RuntimeError("a multi-grad hook runs only during a backward pass")
        if mode == "any" and grad is None:
            return
        grads = seen.setdefault(running, {})
        grads[number] = grad
        if mode == "any" and len(grads) == 1:
            fn(grad)
        if mode == "all" and len(grads) == sum(map(running.reaches, nodes)):
            fn([grads.get(at) for at in range(len(nodes))])

    handles = [
        tensor.register_hook(functools.partial(collect, number))
        for number, tensor in enumerate(tensors)
    ]

    def remove() -> None:
        for handle in handles:
            handle.remove()

    return RemovableHandle(remove)
