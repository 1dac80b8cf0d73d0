"""The backward pass: runs each node once all of its gradients have arrived, newest first."""

import heapq
import threading
import warnings
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from .batches import all_examples
from .graph import Form, GradientEdge, Gradients, Node
from .modes import anomaly, modes, override
from .tensors import Tensor

# Python limits the depth of calls in each thread, so passes nested deeper go on in a new one.
_PASSES_IN_A_THREAD = 32


@dataclass(order=True)
class _Ready:
    priority: float
    node: Node = field(compare=False)


class BackwardPass:
    """One call of `backward` or `grad`. Passes share no state, so they can nest and overlap."""

    def __init__(
        self,
        roots: Sequence[GradientEdge],
        keep_graph: bool | None,
        create_graph: bool,
        oldest: float = 0,
    ) -> None:
        self.roots = roots
        self.is_transposing = oldest > 0  # forward mode looks only at the nodes of one rule
        self.keep_graph = create_graph if keep_graph is None else keep_graph
        self.create_graph = create_graph
        self.parents = _parents(roots, oldest)
        self.waiting = Counter({node: len(parents) for node, parents in self.parents.items()})
        self.waiting.update(root.node for root in roots)
        self.is_restricted = False
        self.to_run = set(self.parents)
        self.to_capture: set[Node] = set()
        self.captured: dict[GradientEdge, Tensor | None] = {}
        self.arrived: dict[Node, list[Tensor | None]] = {}
        self.ready: list[_Ready] = []

    def restrict(self, targets: Sequence[Node], run_targets: bool) -> None:
        """Run only the nodes that lie between the roots and the targets."""
        self.is_restricted = True
        reached = {node for node in targets if node in self.parents}
        self.to_run = set(reached) if run_targets else set()
        self.to_capture = set() if run_targets else reached
        stack = list(reached)
        while stack:
            for parent in self.parents[stack.pop()]:
                if parent not in self.to_run:
                    self.to_run.add(parent)
                    stack.append(parent)

    def reaches(self, node: Node) -> bool:
        return node in self.to_run or node in self.to_capture

    def run(self, grads: Gradients, forbid_implicit_sums: bool) -> None:
        if len(_running.passes) == _PASSES_IN_A_THREAD:
            settings = vars(modes)
            with ThreadPoolExecutor(1, initializer=lambda: vars(modes).update(settings)) as thread:
                return thread.submit(self.run, grads, forbid_implicit_sums).result()
        forbid = forbid_implicit_sums or modes.forbid_implicit_sums  # a nested pass inherits it
        _running.passes += (self,)
        try:
            with override(grad=self.create_graph, forbid_implicit_sums=forbid):
                for root, grad in zip(self.roots, grads, strict=True):
                    # PyTorch visits a lone root, and runs its tensor hooks, even if unneeded.
                    if self.reaches(root.node) or len(self.roots) == 1:
                        self._deliver(root, fit(grad, root.form, "the caller"))
                while self.ready:
                    modes.grad = self.create_graph  # whatever a hook has switched it to
                    self._visit(heapq.heappop(self.ready).node)
        finally:
            _running.passes = _running.passes[:-1]

    def _deliver(self, edge: GradientEdge, grad: Tensor | None) -> None:
        node = edge.node
        slots = self.arrived.setdefault(node, [None] * node.output_count)
        if grad is not None:
            earlier = slots[edge.output_nr]
            if earlier is not None and modes.forbid_implicit_sums:
                raise RuntimeError(f"two gradients of {node.name()} would be summed implicitly")
            slots[edge.output_nr] = grad if earlier is None else earlier + grad
        self.waiting[node] -= 1
        if self.waiting[node] == 0:
            heapq.heappush(self.ready, _Ready(-node.sequence_nr, node))

    def _visit(self, node: Node) -> None:
        try:
            grads = _run_tensor_hooks(node, self.arrived.pop(node))
            if node in self.to_capture:
                self.captured.update({GradientEdge(node, at): g for at, g in enumerate(grads)})
            if node in self.to_run:
                for edge, result in zip(node.next_edges, self._execute(node, grads), strict=True):
                    if edge and self.reaches(edge.node):
                        self._deliver(edge, result)
        except Exception:
            if anomaly.enabled:
                _warn_of_origin(node)
            raise

    def _execute(self, node: Node, grads: Gradients) -> Gradients:
        for hook in node.pre_hooks:
            grads = _replace_all(grads, hook(grads))
        needed = [edge is not None and self.reaches(edge.node) for edge in node.next_edges]
        results = tuple(
            fit(result, edge.form, type(node).__name__) if edge else result
            for result, edge in zip(node.propagate(grads, needed), node.next_edges, strict=True)
        )
        for hook in node.post_hooks:
            results = _replace_all(results, hook(results, grads))
        if not self.keep_graph:
            node.release_saved()
        if anomaly.enabled and anomaly.check_nan and not self.is_transposing:
            _refuse_nan(node, results)
        return results


class _Running(threading.local):
    passes: tuple[BackwardPass, ...] = ()


_running = _Running()


def current_pass() -> BackwardPass | None:
    return _running.passes[-1] if _running.passes else None


def _parents(roots: Sequence[GradientEdge], oldest: float) -> dict[Node, list[Node]]:
    """For each node under the roots, the nodes that send it a gradient, once for each edge."""
    parents: dict[Node, list[Node]] = {root.node: [] for root in roots}
    stack = list(parents)
    while stack:
        node = stack.pop()
        for edge in filter(None, node.next_edges if node.sequence_nr >= oldest else ()):
            if edge.node not in parents:
                parents[edge.node] = []
                stack.append(edge.node)
            parents[edge.node].append(node)
    return parents


def fit(grad: Tensor | None, form: Form, sender: str) -> Tensor | None:
    """Undo broadcasting and type promotion, so that no derivative rule has to."""
    if grad is None:
        return None
    shape, dtype = form
    if grad.shape != shape:
        sizes = zip(reversed(shape), reversed(grad.shape), strict=False)
        if len(shape) > grad.ndim or any(size not in (1, given) for size, given in sizes):
            raise RuntimeError(
                f"{sender} returned an invalid gradient: its shape is {list(grad.shape)}, "
                f"and the expected shape is {list(shape)}"
            )
        grad = grad.sum_to_size(shape)
    if grad.dtype is dtype:
        return grad
    return (grad if dtype.is_complex else grad.real).to(dtype)


def _run_tensor_hooks(node: Node, grads: list[Tensor | None]) -> Gradients:
    for output_nr, hooks in node.hooks_of_outputs():
        for hook in hooks:
            grads[output_nr] = _replace(grads[output_nr], hook(grads[output_nr]))
    for output_nr, retain in list(node.grad_retainers.items()):
        if (grad := grads[output_nr]) is not None:
            retain(grad)
    return tuple(grads)


def _replace(old: Tensor | None, new: object) -> Tensor | None:
    """What a gradient becomes after a hook has answered `new`."""
    if new is None:
        return old
    if old is None:
        raise RuntimeError("a hook cannot replace a None gradient with a value")
    if not isinstance(new, Tensor):
        raise TypeError(f"a hook returned {type(new).__name__}; expected a Tensor or None")
    if new.dtype != old.dtype:
        raise RuntimeError("a hook has changed the type of a gradient")
    if new.shape != old.shape:
        raise RuntimeError("a hook has changed the size of a gradient")
    return new


def _replace_all(old: Gradients, new: object) -> Gradients:
    if new is None:
        return old
    if not isinstance(new, tuple):
        raise TypeError(f"a node's hook returned {type(new).__name__}; expected a tuple or None")
    if len(new) != len(old):
        raise RuntimeError(f"a hook returned an incorrect number of gradients: {len(new)}")
    return tuple(None if b is None else _replace(a, b) for a, b in zip(old, new, strict=True))


def _refuse_nan(node: Node, results: Gradients) -> None:
    for number, result in enumerate(results):
        if any(np.isnan(each.array).any() for each in all_examples(result)):
            raise RuntimeError(f"{type(node).__name__} returned nan values in output {number}")


def _warn_of_origin(node: Node) -> None:
    stack = node.metadata.get("traceback_")
    origin = (
        "Traceback of the forward call that recorded it:\n" + "".join(stack)
        if stack
        else "No forward pass information: anomaly detection was off when it was recorded."
    )
    warnings.warn(f"Error detected in {type(node).__name__}. {origin}", stacklevel=2)
