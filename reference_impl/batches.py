"""What `vmap` hands to its function: the examples of a loop, in the guise of one of them.

`vmap(f)(x)` is documented to equal `stack([f(example) for example in x])`, and yet to call `f` only
once. So the loop is moved inside each operation. The examples are ordinary tensors, with their own
history and tangents, and no operation needs a batching rule.
"""

import functools
import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, ParamSpec, Self, TypeVar

from . import trees
from .dtypes import DType, Shape
from .graph import Form, Node
from .lacks import refuse
from .modes import modes
from .tensors import Tensor

P = ParamSpec("P")
Result = TypeVar("Result")

_numbers = itertools.count()
_alive: "weakref.WeakSet[Loop]" = weakref.WeakSet()  # while it is empty, there is no batch


class Loop:
    """One call of `vmap`. The batches of one loop are gone through in step."""

    def __init__(self, size: int, randomness: str = "error") -> None:
        self.size, self.randomness, self.number = size, randomness, next(_numbers)
        _alive.add(self)


class Batch(Tensor):
    """Under nested calls of `vmap`, its examples are batches of another loop."""

    def __init__(self, loop: Loop, examples: Sequence[Tensor], source_dim: int = 0) -> None:
        if any(each.shape != examples[0].shape for each in examples):
            raise RuntimeError("vmap cannot batch a result with a dynamic shape")
        self.loop, self.examples, self.source_dim = loop, examples, source_dim
        self.inference, self.version = examples[0].inference, examples[0].version

    @property
    def array(self) -> NoReturn:  # type: ignore[override]
        raise RuntimeError(
            "under vmap a tensor has no storage of its own, so item() cannot read it, and it "
            "cannot steer data-dependent control flow"
        )

    @property
    def shape(self) -> Shape:
        return self.examples[0].shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> DType:
        return self.examples[0].dtype

    @property
    def form(self) -> Form:
        return self.examples[0].form

    @property  # type: ignore[misc]
    def requires_grad(self) -> bool:
        """The history of the examples shows only to a transform that differentiates."""
        return modes.watching_since is not None and any(x.requires_grad for x in self.examples)

    @property
    def grad_fn(self) -> Node | None:
        if self.requires_grad:
            refuse("hooks and autograd.grad on a batch, inside a transform that differentiates")
        return None

    def requires_grad_(self, requires_grad: bool = True) -> NoReturn:
        raise RuntimeError("under vmap, requires_grad cannot be set; use torch.func.grad")

    def set_history(self, node: Node, output_nr: int = 0) -> NoReturn:
        raise RuntimeError("under vmap, a Function must be given every batch as an argument")

    def detach(self) -> Tensor:
        return Batch(self.loop, [each.detach() for each in self.examples])

    def detach_(self) -> Self:
        for each in self.examples:
            each.detach_()
        return self

    def __repr__(self) -> str:
        return f"Batch({list(self.examples)})"


def all_examples(tree: Any) -> list[Tensor]:
    """The ordinary tensors in a nest, and in its batches."""
    found: list[Tensor] = []
    for leaf in trees.leaves(tree):
        if isinstance(leaf, Tensor):
            found += all_examples(leaf.examples) if isinstance(leaf, Batch) else [leaf]
    return found


def loops_of(tree: Any) -> set[Loop]:
    batches = [leaf for leaf in trees.leaves(tree) if isinstance(leaf, Batch)] if _alive else []
    return {loop for each in batches for loop in (each.loop, *loops_of(each.examples[0]))}


def innermost_loop(tree: Any) -> Loop | None:
    return max(loops_of(tree), key=lambda loop: loop.number, default=None) if _alive else None


def example(tree: Any, loop: Loop, at: int) -> Any:
    """A nest as one round of a loop sees it."""

    def pick(leaf: Any) -> Any:
        if loop not in loops_of(leaf):
            return leaf
        if leaf.loop is loop:
            return pick(leaf.examples[at])
        return Batch(leaf.loop, [pick(each) for each in leaf.examples])

    return trees.mapped(pick, tree)


def batched(loop: Loop, results: Sequence[Any]) -> Any:
    """One nest from those of all rounds. What is no tensor, such as a size, is the same in all."""

    def join(*values: Any) -> Any:
        return Batch(loop, values) if isinstance(values[0], Tensor) else values[0]

    return trees.mapped(join, *results)


def for_each(function: Callable[..., Result], over: Any, *others: Any) -> Result:
    """`function(over, *others)`, for each example of the batches in `over`."""
    if (loop := innermost_loop(over)) is None:
        return function(over, *others)
    rounds = (example((over, *others), loop, at) for at in range(loop.size))
    result: Result = batched(loop, [for_each(function, *each) for each in rounds])
    return result


def looped(function: Callable[P, Result]) -> Callable[P, Result]:
    """Let a function of ordinary tensors take batches too."""

    def call(given: Any) -> Result:
        return function(*given[0], **given[1])

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> Result:
        return for_each(call, (args, kwargs)) if _alive else function(*args, **kwargs)

    return run
