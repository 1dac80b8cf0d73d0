"""Turns the description of an operation into a result, and into a node of the graph.

An operation names its operands as PyTorch does. `wrt(tensor, rule)` is a differentiable operand.
The parameters of a rule, after the gradient, name what it reads: operands, or `result`. Those are
what is saved, and only if the rule's own operand requires grad.

A rule is written as for real numbers. It is given the conjugates of complex values, which makes it
the documented gradient of a holomorphic function. The other complex functions are compositions.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, ParamSpec

import numpy as np

from .batches import looped
from .dtypes import DTYPE_OF, Array
from .graph import Gradients, Node, announce
from .modes import is_recording, modes, override
from .saved import SavedTensor
from .tangents import (
    Level,
    carry,
    outside,
    tangent_of,
    tangents_of,
    transposed,
    visible_levels,
    write_tangent,
)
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
        self.dtype = DTYPE_OF[self.array.dtype]
        self.inputs = {key: value for key, value in operands.items() if isinstance(value, wrt)}
        self.values = operands | {key: operand.tensor for key, operand in self.inputs.items()}

    def is_differentiable(self) -> bool:
        """Autograd never sees an operation on inference tensors alone."""
        given = (value for value in self.values.values() if isinstance(value, Tensor))
        return self.dtype.is_differentiable and not all(each.is_inference() for each in given)

    def is_recorded(self) -> bool:
        wanted = is_recording() and any(each.tensor.requires_grad for each in self.inputs.values())
        return wanted and self.is_differentiable()


def _reads(rule: Rule) -> tuple[str, ...]:
    code = rule.__code__
    return code.co_varnames[1 : code.co_argcount]


def _apply(rule: Rule, values: dict[str, Any], grad: Tensor) -> Tensor:
    read = (values[key] for key in _reads(rule))
    return rule(grad, *(each.conj() if isinstance(each, Tensor) else each for each in read))


def tangent_rules(step: Step, overwrites: bool = False) -> list[Callable[[Tensor], None]]:
    """Read the operands now. For each level, return what will give the result its tangent."""
    return [
        _tangent_rule(step, level, overwrites)
        for level in visible_levels()
        if step.is_differentiable()
    ]


def _tangent_rule(step: Step, level: Level, overwrites: bool) -> Callable[[Tensor], None]:
    inputs = step.inputs.values()
    moving = [(each, dot) for each in inputs if (dot := tangent_of(each.tensor, level)) is not None]
    if not moving:
        return lambda result: None

    recorded = modes.grad or modes.linearizing

    def unless_recorded(value: Tensor) -> Tensor:
        return value if recorded else carry(value.detach(), tangents_of(value))

    def held(value: Any) -> Any:
        if isinstance(value, Tensor) and (overwrites or value.is_inference()):
            return value.clone()
        return unless_recorded(value) if getattr(value, "requires_grad", False) else value

    with outside(level), override(grad=recorded):
        values = {key: held(value) for key, value in step.values.items()}
        moving = [(each, held(dot)) for each, dot in moving]

    def finish(result: Tensor) -> None:
        with override(grad=recorded):
            with outside(level):
                values["result"] = unless_recorded(result)
                first, *others = (
                    transposed(functools.partial(_apply, each.rule, values), result.form, dot)
                    for each, dot in moving
                )
                total = sum(others, first)
            write_tangent(result, level, total)

    return finish


class Derivative(Node):
    """The node of a built-in operation."""

    def __init__(self, step: Step, overwrites_self: bool = False) -> None:
        super().__init__()
        self.next_edges = [operand.tensor.gradient_edge() for operand in step.inputs.values()]
        self.rules = {key: operand.rule for key, operand in step.inputs.items()}
        self.kept: dict[str, Any] = {k: None for rule in self.rules.values() for k in _reads(rule)}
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
        values = dict(step.values)
        for key in step.inputs:
            edges = [edge for read, edge in readers if read == key]
            # PyTorch skips an operand only when one rule of several reads it, and is not needed.
            if not any(edges) and len(edges) != len(self.rules):
                del values[key]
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
                results[key] = _apply(self.rules[key], values, grads[0])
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
        return super().__getattr__(name)

    def __dir__(self) -> list[str]:
        raw = [key for key, value in self.kept.items() if isinstance(value, SavedTensor | None)]
        names = [f"_saved_{key}" for key in self.kept] + [f"_raw_saved_{key}" for key in raw]
        return [*super().__dir__(), *names]


@functools.cache
def node_class(name: str) -> type[Derivative]:
    """Users tell nodes apart by the name of their class."""
    return type(name, (Derivative,), {})


def attach(step: Step, result: Tensor) -> Tensor:
    """Give a new tensor its history, if the step is one that gets recorded, and its tangent."""
    node = node_class(step.name)(step) if step.is_recorded() else None
    if node is not None:
        result.set_history(node)
    for finish_tangent in () if result.viewed else tangent_rules(step):
        finish_tangent(result)
    if node is not None:
        node.save_result(result)
        announce(node)
    return result


def evaluate(describe: Callable[P, Step], *args: P.args, **kwargs: P.kwargs) -> Step:
    """Run NumPy as PyTorch behaves: silent about NaN and infinity, RuntimeError for bad shapes."""
    try:
        with np.errstate(all="ignore"):
            return describe(*args, **kwargs)
    except IndexError:
        raise  # NumPy's error for a bad axis is a ValueError too
    except ValueError as error:
        raise RuntimeError(f"the sizes of the operands do not match: {error}") from None


def operation(describe: Callable[P, Step]) -> Callable[P, Tensor]:
    @looped
    @functools.wraps(describe)
    def run(*args: P.args, **kwargs: P.kwargs) -> Tensor:
        step = evaluate(describe, *args, **kwargs)
        return attach(step, Tensor(step.array))

    return run
