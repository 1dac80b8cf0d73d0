"""Call a subject on the target in one variant, and differentiate it by each route."""

from __future__ import annotations

import os
import traceback
from typing import Any, Callable, Sequence

from conformance.laws.subjects import EXPRESSION_FILE, ORDINARY, Function, Subject
from conformance.laws.variants import PLAIN, Variant
from conformance.laws.vectors import (
    Slot,
    Vector,
    flat,
    is_inexact,
    parts_of,
    pattern,
    shaped,
    slot_of,
)
from conformance.probe import failures

_ASKERS = (os.path.dirname(__file__), EXPRESSION_FILE)


def attempt(work: Callable[[], Any]) -> Any:
    """The result, or the exception. One that says that a feature is missing is raised as such."""
    try:
        return work()
    except NotImplementedError:
        raise
    except Exception as error:
        meaning = failures.meaning(error, _ASKERS, _keywords_passed(error), may_refuse=True)
        if meaning == failures.BEHAVIOUR:
            return error
        if meaning == failures.BROKEN:
            raise
        raise NotImplementedError(str(error)) from error


def _keywords_passed(error: Exception) -> str:
    """They are among the constants of the code that passes them."""
    codes = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
    return repr([code.co_consts for code in codes if code.co_filename.startswith(_ASKERS)])


class Call:
    """The inputs `x` and the outputs `y` are flat lists. Each pass gets new tensors."""

    def __init__(self, torch: Any, subject: Subject, variant: Variant = PLAIN) -> None:
        self.torch, self.subject, self.variant = torch, subject, variant
        self._function = variant.function(subject)
        varying = [each for each in subject.inputs if each.varies]
        self.names = [each.name for each in varying]
        self.x = [part for each in varying for part in parts_of(each.values)]
        self.inputs = [slot_of(variant.constant(torch, each), each.name) for each in varying]
        self._constants = self.constants()
        results = self.results(self.tensors(self.x, self.inputs))
        self.kept = [index for index, each in enumerate(results) if is_inexact(each)]
        self.outputs = [slot_of(results[index], f"output {index}") for index in self.kept]
        self.y = flat(self.differentiable(results), self.outputs)
        # A lone weight of 1 reads best, but would hide a formula that ignores it.
        self.weights = pattern(len(self.y), start=subject.kind == ORDINARY)
        # The directions of the second and the third differentiation.
        self.u, self.v = pattern(len(self.x), 0, 2), pattern(len(self.x), 3, 5)

    def varied(self, variant: Variant) -> Call:
        return Call(self.torch, self.subject, variant)

    def constants(self) -> dict[str, Any]:
        fixed = (each for each in self.subject.inputs if not each.varies)
        return {each.name: self.variant.constant(self.torch, each) for each in fixed}

    def tensors(
        self, values: Sequence[float], slots: Sequence[Slot], requires_grad: bool = False
    ) -> list[Any]:
        return [
            self.variant.tensor(self.torch, data, slot, requires_grad)
            for data, slot in zip(shaped(values, slots), slots)
        ]

    def leaves(self, x: Vector | None = None) -> list[Any]:
        return self.tensors(self.x if x is None else x, self.inputs, requires_grad=True)

    def results(
        self,
        tensors: Sequence[Any],
        constants: dict[str, Any] | None = None,
        function: Function | None = None,
        seeded: bool = True,
    ) -> list[Any]:
        """All that the call returns, indices included."""
        if constants is None:
            constants = self.constants() if "stateful" in self.subject.traits else self._constants
        if seeded and "random" in self.subject.traits:
            self.torch.manual_seed(0)
        named = {**constants, **dict(zip(self.names, tensors))}
        found = (function or self._function)(self.torch, named)
        self.returns_many = isinstance(found, (tuple, list))
        return list(found) if self.returns_many else [found]

    def differentiable(self, results: Sequence[Any]) -> list[Any]:
        return [results[index] for index in self.kept]

    def run(self, *tensors: Any) -> list[Any]:
        return self.differentiable(self.results(tensors))

    def values(self, x: Vector) -> Vector:
        return flat(self.run(*self.tensors(x, self.inputs)), self.outputs)

    def pull_back(
        self, outputs: Sequence[Any], weights: Sequence[Any], inputs: Sequence[Any], **options: Any
    ) -> list[Any]:
        """One backward pass. An output that records nothing contributes nothing."""
        pairs = [(y, w) for y, w in zip(outputs, weights) if y is not None and y.requires_grad]
        if not pairs:
            return [None] * len(inputs)
        roots, seeds = (list(side) for side in zip(*pairs))
        grad = self.torch.autograd.grad
        return list(grad(roots, list(inputs), seeds, allow_unused=True, **options))

    def gradient_from(
        self, outputs: Sequence[Any], leaves: Sequence[Any], weights: Vector | None = None
    ) -> Vector:
        seeds = self.tensors(self.weights if weights is None else weights, self.outputs)
        return flat(self.pull_back(outputs, seeds, leaves), self.inputs)

    def gradient(
        self, x: Vector | None = None, weights: Vector | None = None, create_graph: bool = False
    ) -> Vector:
        leaves = self.leaves(x)
        seeds = self.tensors(self.weights if weights is None else weights, self.outputs)
        found = self.pull_back(self.run(*leaves), seeds, leaves, create_graph=create_graph)
        return flat(found, self.inputs)

    def gradient_of_each(self) -> Vector:
        """A formula often saves and computes less when the other inputs need no gradient."""
        found = []
        for index, leaf in enumerate(self.leaves()):
            tensors = self.tensors(self.x, self.inputs)
            tensors[index] = leaf
            seeds = self.tensors(self.weights, self.outputs)
            found += self.pull_back(self.run(*tensors), seeds, [leaf])
        return flat(found, self.inputs)

    def repeated(self, order: int, x: Vector | None = None, upto: int | None = None) -> Vector:
        """The target's derivative of this order, by that many backward passes."""
        leaves = self.leaves(x)
        found = self.run(*leaves)
        seeds = [(self.weights, self.outputs), (self.u, self.inputs), (self.v, self.inputs)]
        for done, seed in enumerate(seeds[: upto or order], 1):
            found = self.pull_back(found, self.tensors(*seed), leaves, create_graph=done < order)
        return flat(found, self.inputs)

    def tangent(self, direction: Vector, only: int | None = None) -> Vector:
        """By forward mode. With `only`, the other inputs carry no tangent at all."""
        forward_ad = self.torch.autograd.forward_ad
        pairs = zip(self.tensors(self.x, self.inputs), self.tensors(direction, self.inputs))
        with forward_ad.dual_level():
            duals = [
                forward_ad.make_dual(primal, tangent) if only in (None, index) else primal
                for index, (primal, tangent) in enumerate(pairs)
            ]
            return self.tangents_of(self.run(*duals), self.outputs)

    def tangents_of(self, duals: Sequence[Any], slots: Sequence[Slot]) -> Vector:
        unpack = self.torch.autograd.forward_ad.unpack_dual
        return flat([None if each is None else unpack(each)[1] for each in duals], slots)

    def within(self, direction: Vector, index: int) -> Vector:
        """The part of a direction that moves one input."""
        start = sum(slot.size for slot in self.inputs[:index])
        end = start + self.inputs[index].size
        return [each if start <= place < end else 0.0 for place, each in enumerate(direction)]
