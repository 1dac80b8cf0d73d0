"""A tensor: NumPy data, a version counter, and a place in the backward graph.

Its operations are defined in `operations`, and `spelling` makes them its methods.
"""

from __future__ import annotations

import itertools
import math
import threading
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .dtypes import DTYPE_OF, Array, Device, DType, Shape, get_default_dtype
from .graph import Form, GradientEdge, Gradients, Hook, Hooks, Node, RemovableHandle, announce
from .lacks import missing, refuse
from .modes import modes

# Held while a .grad is read and replaced, so that concurrent backward passes lose nothing.
_grad_lock = threading.RLock()
clock = itertools.count()  # tells which of two tensors is older


@dataclass
class Version:
    """Counts in-place changes. Views and detached aliases share their source's counter."""

    count: int = 0
    stands_for_a_view: bool = False  # a copy where PyTorch shares data, so it must not change


class Origin(Enum):
    """How a view was made. Only an ordinary view can have its history rewritten."""

    ORDINARY = "by an ordinary operation"
    NO_GRAD = "in no_grad mode"
    INFERENCE = "in inference mode"
    MULTI_OUTPUT = "by a function that returns multiple views"
    CUSTOM_FUNCTION = "inside a custom Function"


@dataclass
class View:
    base: Tensor
    index: Array  # for each element of the view, its flat position in the base
    origin: Origin
    replay: Callable[[View], Node]  # records the view afresh from the base's present history
    seen_version: int

    def require_rewritable(self) -> None:
        if self.origin is not Origin.ORDINARY:
            raise RuntimeError(
                f"a view made {self.origin.value}, or its base, is modified in-place, and the "
                "history of such a view cannot be rewritten; clone it first"
            )


class Recipe(NamedTuple):
    """How to make a view again, from the tangent of the tensor where its chain of views starts."""

    root: Tensor
    earlier: Recipe | None
    last_step: Callable[[Tensor], Tensor]


class Tensor:
    history: GradientEdge | None = None  # may be stale on a view: `grad_fn` refreshes it
    view_of: View | None = None
    tangents: Mapping[Any, Tensor] = {}  # by level; read them through `tangents.tangent_of`
    viewed: Recipe | None = None
    wants_grad = False
    retains_grad = False
    stored_grad: Tensor | None = None
    accumulator: weakref.ref[Node] | None = None
    grad_hooks: Hooks | None = None
    post_accumulate_hooks: Hooks | None = None
    is_number = False  # stands for a Python number among an operation's arguments

    device = Device("cpu")
    is_cuda = is_sparse = False
    __array_priority__ = 1000

    __add__: ClassVar[Callable[[Tensor, Tensor | float], Tensor]]
    __sub__: ClassVar[Callable[[Tensor, Tensor | float], Tensor]]
    __mul__: ClassVar[Callable[[Tensor, Tensor | float], Tensor]]
    __truediv__: ClassVar[Callable[[Tensor, Tensor | float], Tensor]]
    __pow__: ClassVar[Callable[[Tensor, Tensor | float], Tensor]]
    __rmul__: ClassVar[Callable[[Tensor, Tensor | float], Tensor]]
    __radd__: ClassVar[Callable[[Tensor, float], Tensor]]
    __rsub__: ClassVar[Callable[[Tensor, float], Tensor]]
    __matmul__: ClassVar[Callable[[Tensor, Tensor], Tensor]]
    __and__: ClassVar[Callable[[Tensor, Tensor], Tensor]]
    __neg__: ClassVar[Callable[[Tensor], Tensor]]
    real: Tensor
    imag: Tensor

    def __init__(self, data: Any = (), *sizes: int) -> None:
        if isinstance(data, int):  # the legacy constructor takes numbers as sizes
            data = np.zeros((data, *sizes), get_default_dtype().numpy)
        from_numpy = isinstance(data, np.ndarray | np.generic)
        self.array: Array = np.asarray(data, None if from_numpy else get_default_dtype().numpy)
        self.made_at = next(clock)
        self.inference = modes.inference
        self.version = None if modes.inference else Version()

    def __init_subclass__(cls) -> None:
        if {"__torch_function__", "__torch_dispatch__"} & vars(cls).keys():
            refuse("the operator dispatcher")

    def __getattr__(self, name: str) -> Callable[..., Tensor]:
        missing(f"Tensor.{name}")

    @property
    def shape(self) -> Shape:
        return self.array.shape

    @property
    def ndim(self) -> int:
        return self.array.ndim

    @property
    def dtype(self) -> DType:
        return DTYPE_OF[self.array.dtype]

    @property
    def form(self) -> Form:
        return Form(self.array.shape, self.dtype)

    # Aliases and versions

    def is_inference(self) -> bool:
        return self.inference

    @property
    def _version(self) -> int:
        if self.version is None:
            raise RuntimeError("an inference tensor has no version counter")
        return self.version.count

    def bump_version(self) -> None:
        if self.version is not None:
            self.version.count += 1

    @property
    def _base(self) -> Tensor | None:
        return self.view_of.base if self.view_of else None

    def _is_view(self) -> bool:
        return self.view_of is not None

    def detach(self) -> Tensor:
        alias = self.data
        if not self.inference:
            alias.version = self.version
        return alias

    def detach_(self) -> Self:
        if self.view_of:
            raise RuntimeError("a view cannot be detached in-place; use detach()")
        self._stop_retaining()
        self.history, self.wants_grad, self.retains_grad = None, False, False
        self.tangents = {}
        return self

    @property
    def data(self) -> Tensor:
        """Like `detach()`, but with a counter of its own: changes through it go unnoticed."""
        alias = Tensor(self.array)
        alias.inference = self.inference
        # As in PyTorch, even an inference tensor's alias gets one, outside inference mode.
        alias.version = None if self.inference and modes.inference else Version()
        return alias

    @data.setter
    def data(self, other: Tensor) -> None:
        if not isinstance(other, Tensor):
            raise TypeError(f"data must be a tensor, not {type(other).__name__}")
        if self.requires_grad and not other.dtype.is_differentiable:
            raise RuntimeError("the data of a tensor that requires grad must be floating point")
        if other.form != self.form:
            self.accumulator = None
        self.array, self.inference = other.array, other.inference

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        if not self.is_leaf:
            raise RuntimeError("only a leaf supports deepcopy")
        twin = object.__new__(type(self))
        Tensor.__init__(twin, self.array.copy("K"))
        twin.wants_grad, twin.stored_grad = self.requires_grad, deepcopy(self.stored_grad, memo)
        return twin

    # Place in the graph

    @property
    def requires_grad(self) -> bool:
        if self.wants_grad or self.history is not None:
            return True
        return self.view_of is not None and self.view_of.base.requires_grad

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if not isinstance(wanted, bool):
            raise RuntimeError("requires_grad must be a bool")
        if self.history is not None:
            raise RuntimeError("the requires_grad flag can be changed only on a leaf")
        self.requires_grad_(wanted)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        if self.history is not None and not requires_grad:
            raise RuntimeError("the requires_grad flag can be changed only on a leaf; use detach()")
        if requires_grad and not self.dtype.is_differentiable:
            raise RuntimeError("only a tensor of floating point or complex dtype can require grad")
        if requires_grad and self.is_inference() and not modes.inference:
            raise RuntimeError("an inference tensor cannot require grad outside inference mode")
        self.wants_grad = requires_grad
        return self

    @property
    def grad_fn(self) -> Node | None:
        view = self.view_of
        if (
            view
            and view.seen_version != self._version
            and (self.history or view.base.requires_grad)
        ):
            view.require_rewritable()
            self.rewrite_history(node := view.replay(view))
            announce(node)
        return self.history.node if self.history else None

    @property
    def is_leaf(self) -> bool:
        return self.grad_fn is None

    @property
    def output_nr(self) -> int:
        return self.history.output_nr if self.history else 0

    def gradient_edge(self) -> GradientEdge | None:
        """None also for a view made in no_grad mode, though it says that it requires grad."""
        if self.grad_fn is not None:
            return self.history
        if not self.wants_grad:
            return None
        with _grad_lock:
            node = self.accumulator() if self.accumulator else None
            if node is None:
                node = AccumulateGrad(self)
                self.accumulator = weakref.ref(node)
                announce(node)
        return GradientEdge(node, 0)

    def set_history(self, node: Node, output_nr: int = 0) -> None:
        node.output_forms[output_nr] = self.form
        self.history = GradientEdge(node, output_nr)
        if self.view_of:
            self.view_of.seen_version = self._version

    def rewrite_history(self, node: Node, output_nr: int = 0) -> None:
        """After an in-place change: hooks stay with the old value, `retain_grad` follows."""
        self._stop_retaining()
        self.grad_hooks = None
        self.set_history(node, output_nr)
        if self.retains_grad:
            node.grad_retainers[output_nr] = _retainer(self)

    def _stop_retaining(self) -> None:
        if self.retains_grad and self.history:
            self.history.node.grad_retainers.pop(self.history.output_nr, None)

    # Gradients and hooks

    @property
    def grad(self) -> Tensor | None:
        if self.stored_grad is None and self.history is not None and not self.retains_grad:
            warnings.warn(
                "this tensor is not a leaf, so backward() does not fill in its .grad; "
                "call retain_grad() on a non-leaf to keep its gradient",
                stacklevel=2,
            )
        return self.stored_grad

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        if grad is not None:
            if not isinstance(grad, Tensor):
                raise TypeError(f"grad must be a tensor or None, not {type(grad).__name__}")
            if grad is self:
                raise RuntimeError("a tensor cannot be assigned as the grad of itself")
            if grad.dtype != self.dtype:
                raise RuntimeError("the assigned grad has a different dtype from the tensor")
            if grad.shape != self.shape:
                raise RuntimeError("the assigned grad has a different size from the tensor")
        self.stored_grad = grad

    @grad.deleter
    def grad(self) -> None:
        self.stored_grad = None

    def retain_grad(self) -> None:
        if not self.requires_grad:
            raise RuntimeError("cannot retain_grad on a tensor with requires_grad=False")
        if self.history is None and self.view_of and self.view_of.origin is not Origin.ORDINARY:
            return  # such a view stays a leaf, whatever happens to its base
        if not self.retains_grad and (node := self.grad_fn):
            self.retains_grad = True
            node.grad_retainers[self.output_nr] = _retainer(self)

    def register_hook(self, hook: Hook) -> RemovableHandle:
        self._require_hookable()
        node = self.grad_fn
        if self.grad_hooks is None:
            self.grad_hooks = Hooks()
            if node is not None:
                node.tensor_hooks.append((self.output_nr, self.grad_hooks))
        return self.grad_hooks.add(hook)

    def register_post_accumulate_grad_hook(self, hook: Hook) -> RemovableHandle:
        self._require_hookable()
        if not self.is_leaf:
            raise RuntimeError("a post-accumulate hook cannot be registered on a non-leaf tensor")
        if self.post_accumulate_hooks is None:
            self.post_accumulate_hooks = Hooks()
        return self.post_accumulate_hooks.add(hook)

    def _require_hookable(self) -> None:
        if not self.requires_grad:
            raise RuntimeError("a hook needs a tensor that does require gradients")


def _retainer(tensor: Tensor) -> Callable[[Tensor], None]:
    reference = weakref.ref(tensor)  # the node must not keep its own output alive

    def retain(grad: Tensor) -> None:
        if (owner := reference()) is not None:
            with _grad_lock:
                old = owner.stored_grad
                owner.stored_grad = grad.contiguous().clone() if old is None else old + grad

    return retain


class AccumulateGrad(Node):
    """The node of a leaf: it adds the gradient to the leaf's `.grad`."""

    def __init__(self, variable: Tensor) -> None:
        super().__init__()
        self.variable = variable
        self.output_forms[0] = variable.form
        self.sequence_nr = math.inf  # runs as soon as it is ready

    def name(self) -> str:
        return "torch::autograd::AccumulateGrad"

    def hooks_of_outputs(self) -> list[tuple[int, Hooks]]:
        # The leaf holds its hooks, because it outlives this node.
        return [(0, self.variable.grad_hooks)] if self.variable.grad_hooks else []

    def propagate(self, grads: Gradients, needed: Sequence[bool]) -> Gradients:
        leaf, grad = self.variable, grads[0]
        if grad is not None and leaf.requires_grad:
            if not leaf.is_leaf:
                raise RuntimeError("a leaf of this graph has since been modified in-place")
            with _grad_lock:
                leaf.stored_grad = _accumulate(leaf, grad)
        for hook in leaf.post_accumulate_hooks or ():
            if hook(leaf) is not None:
                raise RuntimeError("a post-accumulate hook must return None")
        return ()


def _accumulate(leaf: Tensor, grad: Tensor) -> Tensor:
    if leaf.stored_grad is None:
        order: Any = "K" if is_dense(leaf.array) else "C"
        return Tensor(np.empty_like(leaf.array, order=order)).copy_(grad)
    # With create_graph, an in-place sum would overwrite a value that the new graph may need.
    return (leaf.stored_grad.clone() if modes.grad else leaf.stored_grad).add_(grad)


def repeats_elements(array: Array) -> bool:
    pairs = zip(array.shape, array.strides, strict=True)
    return array.size > 0 and any(size > 1 and gap == 0 for size, gap in pairs)


def is_dense(array: Array) -> bool:
    """Whether the elements fill one block of memory, with no gap and no overlap."""
    return array.flags.forc or array.transpose(np.argsort(array.strides)).flags.f_contiguous
