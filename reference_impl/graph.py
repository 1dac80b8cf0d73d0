"""The backward graph: nodes, the edges between them, and the hooks that they carry."""

from __future__ import annotations

import itertools
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from .dtypes import DType, Shape
from .lacks import Incomplete
from .modes import anomaly, modes, override

if TYPE_CHECKING:
    from .tensors import Tensor

Gradients = tuple["Tensor | None", ...]
Hook = Callable[..., Any]

_sequence = itertools.count()


class RemovableHandle(Incomplete):
    """Undoes a registration, on `remove()` or at the end of a `with` block."""

    def __init__(self, remove: Callable[[], object]) -> None:
        self._remove = remove

    def remove(self) -> None:
        self._remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


class Hooks:
    """Callbacks in the order of their registration."""

    def __init__(self) -> None:
        self._hooks: dict[object, Hook] = {}

    def add(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        key = object()
        self._hooks[key] = hook
        if prepend:
            self._hooks = {key: hook} | self._hooks
        return RemovableHandle(lambda: self._hooks.pop(key, None))

    def __iter__(self) -> Iterator[Hook]:
        # A copy, because a running hook may add or remove hooks.
        return iter(list(self._hooks.values()))

    def __len__(self) -> int:
        return len(self._hooks)


class Form(NamedTuple):
    """The shape and dtype that the gradient of a tensor must have."""

    shape: Shape
    dtype: DType


class GradientEdge(NamedTuple):
    """Where the gradient of a tensor goes: to one output of one node."""

    node: Node
    output_nr: int

    @property
    def form(self) -> Form:
        return self.node.output_forms[self.output_nr]


class Node(Incomplete):
    """One recorded operation. It turns gradients of its outputs into gradients of its inputs."""

    requires_grad = True

    def __init__(self) -> None:
        self.sequence_nr: float = next(_sequence)
        self.next_edges: Sequence[GradientEdge | None] = ()
        self.output_forms: dict[int, Form] = {}
        self.output_count = 1
        self.tensor_hooks: list[tuple[int, Hooks]] = []
        self.grad_retainers: dict[int, Callable[[Tensor], None]] = {}
        self.pre_hooks = Hooks()
        self.post_hooks = Hooks()
        self.metadata: dict[Any, Any] = {}
        if anomaly.enabled:
            self.metadata["traceback_"] = traceback.format_stack()

    def propagate(self, grads: Gradients, needed: Sequence[bool]) -> Gradients:
        """Return one gradient for each of `next_edges`; those not needed may be None."""
        raise RuntimeError(f"{self.name()} has no derivative")

    def release_saved(self) -> None:
        """Free what was kept for the backward pass."""

    def hooks_of_outputs(self) -> list[tuple[int, Hooks]]:
        return list(self.tensor_hooks)

    def name(self) -> str:
        return type(self).__name__

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        return tuple((edge.node, edge.output_nr) if edge else (None, 0) for edge in self.next_edges)

    @property
    def _input_metadata(self) -> tuple[Form, ...]:
        return tuple(self.output_forms.values())

    def register_prehook(self, fn: Hook) -> RemovableHandle:
        return self.pre_hooks.add(fn)

    def register_hook(self, fn: Hook) -> RemovableHandle:
        return self.post_hooks.add(fn)

    def __call__(self, *grads: Tensor | None) -> Tensor | Gradients | None:
        results = self.propagate(grads, [edge is not None for edge in self.next_edges])
        return results[0] if len(results) == 1 else results


def announce(node: Node | None) -> None:
    """Show a node that is now complete to this thread's creation hooks."""
    if node is None or not modes.creation_hooks:
        return
    if modes.in_creation_hook:
        raise RuntimeError("no operation can be recorded inside a node creation hook")
    with override(in_creation_hook=True):
        for hook in modes.creation_hooks:
            if hook(node) is not None:
                raise RuntimeError("a node creation hook must return None")


def refuse_second_pass() -> RuntimeError:
    return RuntimeError(
        "this graph is being walked a second time, but its saved tensors were freed by the first "
        "backward pass; give that pass retain_graph=True"
    )
