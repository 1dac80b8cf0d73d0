"""Call an operator on the target, and move between its tensors and flat lists of floats.

All arithmetic on results is Python's, so that a fault in one operator is not blamed on another.
A complex number is two floats. The documented convention for complex gradients is then the
ordinary gradient with respect to the real and the imaginary part.
"""

from __future__ import annotations

import os
import re
import traceback
from functools import lru_cache
from typing import Any, Callable, List, NamedTuple, Sequence

from conformance.probe import failures

from .points import ORDINARY, Input, Point, nested, pattern, size_of

Vector = List[float]

_ASKERS = (os.path.dirname(__file__), "<operator>")


class Slot(NamedTuple):
    """The form of one tensor in a flat list."""

    shape: tuple[int, ...]
    dtype: Any
    is_complex: bool
    size: int


def slot_of(tensor: Any) -> Slot:
    shape = tuple(int(length) for length in tensor.shape)
    is_complex = "complex" in str(tensor.dtype).lower()
    return Slot(shape, tensor.dtype, is_complex, size_of(shape) * (1 + is_complex))


def is_inexact(value: Any) -> bool:
    return re.search("float|complex", str(getattr(value, "dtype", "")).lower()) is not None


def floats(tensor: Any) -> Vector:
    try:
        values = tensor.tolist()
    except RuntimeError:  # PyTorch has a zero tensor without storage, which a copy gives one.
        values = tensor.clone().tolist()
    if not isinstance(values, list):
        values = [values]
    while values and isinstance(values[0], list):
        values = [item for row in values for item in row]
    return _parts(values)


def _parts(values: Sequence[Any]) -> Vector:
    if values and isinstance(values[0], complex):
        return [part for value in values for part in (value.real, value.imag)]
    return list(values)


def flat(tensors: Sequence[Any], slots: Sequence[Slot]) -> Vector:
    """An absent gradient or tangent counts as zeros."""
    values: Vector = []
    for tensor, slot in zip(tensors, slots):
        values += [0.0] * slot.size if tensor is None else floats(tensor)
    return values


def shaped(values: Sequence[float], slots: Sequence[Slot]) -> list[Any]:
    """As nested lists, one for each tensor."""
    pieces, start = [], 0
    for slot in slots:
        own: Sequence[Any] = values[start : start + slot.size]
        if slot.is_complex:
            own = [complex(real, imaginary) for real, imaginary in zip(own[::2], own[1::2])]
        pieces.append(nested(own, slot.shape))
        start += slot.size
    return pieces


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


@lru_cache(maxsize=64)
def _compiled(call: str) -> Any:
    return compile(call, "<operator>", "eval")


class Call:
    """The operator at one point. It is looked up on the target at every call."""

    def __init__(self, torch: Any, point: Point) -> None:
        self.torch = torch
        self.point = point
        varying = [each for each in point.inputs if each.varies]
        self.names = [each.name for each in varying]
        self.x = [part for each in varying for part in _parts(each.values)]
        tensors = [self._tensor(each) for each in varying]
        self.inputs = [slot_of(tensor) for tensor in tensors]
        self._constants = self.constants()
        results = self.results(tensors)
        self.kept = [index for index, each in enumerate(results) if is_inexact(each)]
        self.outputs = [slot_of(results[index]) for index in self.kept]
        self.y = flat([results[index] for index in self.kept], self.outputs)
        # A lone weight of 1 reads best, but would hide a formula that ignores it.
        self.weights = pattern(len(self.y), start=point.kind == ORDINARY)

    def _tensor(self, each: Input, real: str = "float64") -> Any:
        dtype = getattr(self.torch, each.dtype.replace("float64", real))
        if not each.values:
            return self.torch.zeros(each.shape, dtype=dtype)
        return self.torch.tensor(nested(each.values, each.shape), dtype=dtype)

    def constants(self, real: str = "float64") -> dict[str, Any]:
        fixed = (each for each in self.point.inputs if not each.varies)
        return {each.name: self._tensor(each, real) for each in fixed}

    def tensors(self, values: Sequence[float], slots: Sequence[Slot], **options: Any) -> list[Any]:
        return [
            self.torch.tensor(data, dtype=slot.dtype, **options)
            if slot.size
            else self.torch.zeros(slot.shape, dtype=slot.dtype, **options)
            for data, slot in zip(shaped(values, slots), slots)
        ]

    def leaves(self, x: Vector | None = None) -> list[Any]:
        return self.tensors(self.x if x is None else x, self.inputs, requires_grad=True)

    def results(
        self,
        tensors: Sequence[Any],
        constants: dict[str, Any] | None = None,
        call: str = "",
        seeded: bool = True,
    ) -> list[Any]:
        """All that the call returns, indices included."""
        if constants is None:
            constants = self.constants() if "stateful" in self.point.traits else self._constants
        if seeded and "random" in self.point.traits:
            self.torch.manual_seed(0)
        names = {"torch": self.torch, **constants, **dict(zip(self.names, tensors))}
        found = eval(_compiled(call or self.point.call), names)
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
