"""Turns the description of an operation into a result, and into a node of the graph.

An operation names its operands as PyTorch does. `wrt(tensor, rule)` is a differentiable operand.
The parameters of a rule, after the gradient, name what it reads: operands, or `result`. Those are
what is saved, and only if the rule's own operand requires grad.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, ParamSpec

import numpy as np

from .dtypes import Array
from .graph import Gradients, Node
from .modes import is_recording
from .saved import SavedTensor
from .tensors import Tensor

P = ParamSpec("P")
Rule = Callable[..., Tensor]


class wrt(NamedTuple):
    tensor: Tensor
    rule: Rule


class Step:
    """A computed value, with what it takes to differentiate it."""

    def __init__(self, name: str, array: Array, /, **operands: object) -> None:
        self.name = name
        self.array = np.asarray(array)
        self.inputs = {key: value for key, value in operands.items() if isinstance(value, wrt)}
        self.constants = {key: value for key, value in operands.items() if key not in self.inputs}

    def is_recorded(self) -> bool:
        tensors = [operand.tensor for operand in self.inputs.values()]
        others = [value for value in self.constants.values() if isinstance(value, Tensor)]
        return (
            is_recording()
            and self.array.dtype.kind == "f"
            and any(tensor.requires_grad for tensor in tensors)
            and not all(tensor.is_inference() for tensor in tensors + others)
        )


def _reads(rule: Rule) -> tuple[str, ...]:
    code = rule.__code__
    return code.co_varnames[1 : code.co_argcount]


class Derivative(Node):
    """The node of a built-in operation."""

    def __init__(self, step: Step, overwrites_self: bool = False) -> None:
        super().__init__()
        self.next_edges = [operand.tensor.gradient_edge() for operand in step.inputs.values()]
        self.rules = {key: operand.rule for key, operand in step.inputs.items()}
        self.kept: dict[str, Any] = {
            key: None for rule in self.rules.values() for key in _reads(rule)
        }
        for key, value in sorted(self._values_to_save(step).items()):
            if overwrites_self and key == "self":
                value = value.clone()
            self.kept[key] = SavedTensor(value, self) if isinstance(value, Tensor) else value

    def _values_to_save(self, step: Step) -> dict[str, Any]:
        readers = [
            (key, edge)
            for rule, edge in zip(self.rules.values(), self.next_edges, strict=True)
            for key in _reads(rule)
        ]
        values = dict(step.constants)
        for key, operand in step.inputs.items():
            edges = [edge for read, edge in readers if read == key]
            # PyTorch skips an operand only when one rule of several reads it, and is not needed.
            if any(edges) or len(edges) == len(self.rules):
                values[key] = operand.tensor
        return values

    def save_result(self, result: Tensor) -> None:
        if "result" in self.kept:
            self.kept["result"] = SavedTensor(result, self, is_output=True)

    def propagate(self, grads: Gradients, needed: Sequence[bool]) -> Gradients:
        # Everything is unpacked, and so checked, even if no rule will read it.
        order = sorted(self.kept, key=lambda key: (key == "result", key))
        values = {key: self._unpack(key) for key in order}
        results: dict[str, Tensor | None] = dict.fromkeys(self.rules)
        for key, wanted in sorted(zip(self.rules, needed, strict=True)):
            if wanted and grads[0] is not None:
                rule = self.rules[key]
                results[key] = rule(grads[0], *(values[read] for read in _reads(rule)))
        return tuple(results.values())

    def _unpack(self, key: str) -> Any:
        value = self.kept[key]
        return value.unpack() if isinstance(value, SavedTensor) else value

    def release_saved(self) -> None:
        for value in self.kept.values():
            if isinstance(value, SavedTensor):
                value.release()

    def __getattr__(self, name: str) -> Any:
        prefix, _, key = name.partition("saved_")
        if prefix in ("_", "_raw_") and key in self.kept:
            return self._unpack(key) if prefix == "_" else self.kept[key]
        raise AttributeError(f"{self.name()} has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        raw = [key for key, value in self.kept.items() if isinstance(value, SavedTensor | None)]
        names = [f"_saved_{key}" for key in self.kept] + [f"_raw_saved_{key}" for key in raw]
        return [*super().__dir__(), *names]


@functools.cache
def node_class(name: str) -> type[Derivative]:
    """Users tell nodes apart by the name of their class."""
    return type(name, (Derivative,), {})


def attach(step: Step, result: Tensor) -> Tensor:
    """Give a new tensor its history, if the step is one that gets recorded."""
    if step.is_recorded():
        node = node_class(step.name)(step)
        result.set_history(node)
        node.save_result(result)
    return result


def evaluate(describe: Callable[P, Step], *args: P.args, **kwargs: P.kwargs) -> Step:
    """Run NumPy as PyTorch behaves: silent about NaN and infinity, RuntimeError for bad shapes."""
    try:
        with np.errstate(all="ignore"):
            return describe(*args, **kwargs)
    except ValueError as error:
        raise RuntimeError(f"the sizes of the operands do not match: {error}") from None


def operation(describe: Callable[P, Step]) -> Callable[P, Tensor]:
    @functools.wraps(describe)
    def run(*args: P.args, **kwargs: P.kwargs) -> Tensor:
        step = evaluate(describe, *args, **kwargs)
        return attach(step, Tensor(step.array))

    return run
