"""Call a subject on the target in one variant, and differentiate it by each route."""

from __future__ import annotations

import copy
import os
import traceback
from typing import Any, Callable, List, NamedTuple, Sequence

from conformance.laws.packed import Packed, between, count, is_finite, largest_of
from conformance.laws.precision import format_of
from conformance.laws.spreads import made, noise
from conformance.laws.subjects import EXPRESSION_FILE, Function, Subject
from conformance.laws.variants import PLAIN, Layout, Variant
from conformance.laws.vectors import (
    Slot,
    Vector,
    flat,
    floats,
    is_inexact,
    packed,
    parts_of,
    pattern,
    shaped,
    slot_of,
)
from conformance.probe import failures

_ASKERS = (os.path.dirname(__file__), EXPRESSION_FILE)
NOISE = 1e-9  # Relative to the largest entry: what two routes to one number may differ by.
_MOST_ALONE = 64  # More inputs take their turns in as many groups, which bounds the calls.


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


def _seed(torch: Any, tensors: Sequence[Any]) -> None:
    """PyTorch's own `manual_seed` formats a traceback for each kind of device that it could seed,
    which takes far longer than the call."""
    is_pytorchs = getattr(torch.manual_seed, "__module__", "") == "torch.random"
    if is_pytorchs and tensors and all(str(each.device) == "cpu" for each in tensors):
        torch.default_generator.manual_seed(0)
    else:
        torch.manual_seed(0)


class Absence(NamedTuple):
    """What a gradient's zeros hide."""

    gradients: Sequence[str] = ()
    """The inputs whose gradient is None."""
    graphs: Sequence[str] = ()
    """The outputs that do not require grad."""


class _Listed(List[float]):
    absence: Absence


def absence_in(gradient: Vector) -> Absence:
    return getattr(gradient, "absence", Absence())


class Call:
    """The inputs `x` and the outputs `y` are flat vectors. Each pass gets new tensors."""

    def __init__(self, torch: Any, subject: Subject, variant: Variant = PLAIN) -> None:
        self.torch, self.subject, self.variant = torch, subject, variant
        self.is_large, self.is_brief = subject.is_large, subject.is_brief
        self._function = variant.wrapped(torch, subject)
        varying = [each for each in subject.inputs if each.varies]
        self.names = [each.name for each in varying]
        given = [variant.input(torch, subject, each) for each in varying]
        self.inputs = list(map(slot_of, given, self.names))
        self.x: Vector
        if self.is_large or variant.changes_values:
            self.x = self.flat(given, self.inputs)
        else:
            self.x = [part for each in varying for part in parts_of(each.values)]
        self._constants = self.constants()
        results = self.results(self.arguments())
        self.kept = [index for index, each in enumerate(results) if is_inexact(each)]
        self.outputs = [slot_of(results[index], f"output {index}") for index in self.kept]
        self.y = self.flat(self.differentiable(results), self.outputs)
        # A lone weight of 1 reads best, but would hide a formula that ignores it.
        self.weights = self._uneven(self.outputs, start=subject.is_typical, stride=1)
        # The directions of the second and the third differentiation.
        self.u, self.v = self._uneven(self.inputs, 0, 2), self._uneven(self.inputs, 3, 5)

    def _uneven(self, slots: Sequence[Slot], start: int, stride: int) -> Vector:
        size, source = sum(slot.size for slot in slots), ""
        found: Vector
        if self.is_large:
            source = noise(size, 10 + stride, self.variant.exact)
            found = Packed(self.torch, made(self.torch, source))
        else:
            found = pattern(size, start, stride)
        if self.variant.changes_values:
            found = self.flat(self.tensors(found, slots), slots)
        return Packed(self.torch, found.tensor, source) if isinstance(found, Packed) else found

    def varied(self, variant: Variant) -> Call:
        return Call(self.torch, self.subject, variant)

    def twin(self, variant: Variant) -> Call:
        """In another variant, with the very numbers that this one has, rounded or repeated."""
        inputs = []
        for each in self.subject.inputs:
            if self.variant.changes_values and each.dtype in ("float64", "complex128"):
                tensor = self.variant.input(self.torch, self.subject, each).reshape(-1)
                own = Packed(self.torch, tensor) if self.is_large else tuple(tensor.tolist())
                each = each._replace(values=own)
            inputs.append(each)
        twin = Call(self.torch, self.subject._replace(inputs=tuple(inputs)), variant)
        twin.weights, twin.u, twin.v = self.weights, self.u, self.v
        return twin

    def subject_at(self, x: Vector) -> Subject:
        """With these numbers in the inputs that vary."""
        slots = [s._replace(shape=(s.size // (1 + s.is_complex),)) for s in self.inputs]
        own = dict(zip(self.names, shaped(x, slots)))
        inputs = (
            each._replace(values=own[each.name] if self.is_large else tuple(own[each.name]))
            if each.varies
            else each
            for each in self.subject.inputs
        )
        return self.subject._replace(inputs=tuple(inputs))

    def but(self, x: Vector | None = None, weights: Vector | None = None) -> Call:
        """For its derivatives alone, since `y` stays."""
        other = copy.copy(self)
        other.x = self.x if x is None else x
        other.weights = self.weights if weights is None else weights
        return other

    @property
    def is_double(self) -> bool:
        return self.variant.real == "float64" and self.variant.others is None

    def same(self, found: Vector, plain: Vector) -> bool:
        """Whether two routes gave one result."""
        return len(found) == len(plain) and count(self.likeness(plain), found, plain) == len(plain)

    def likeness(self, plain: Vector) -> Callable[[Any, Any], Any]:
        slack = self.noise(plain)
        return lambda a, b: (
            (a == b)
            | ((a != a) & (b != b))
            | (is_finite(b) & (abs(a - b) <= slack + 1e-6 * abs(b)))
        )

    def noise(self, values: Vector) -> float:
        epsilon = max((format_of(slot.dtype).epsilon for slot in self.inputs), default=0.0)
        return max(NOISE, min(1000 * epsilon, 0.1)) * largest_of(values, 1e-3)

    def constants(self) -> dict[str, Any]:
        fixed = (each for each in self.subject.inputs if not each.varies)
        return {each.name: self.variant.input(self.torch, self.subject, each) for each in fixed}

    def flat(self, tensors: Sequence[Any], slots: Sequence[Slot]) -> Vector:
        if self.is_large:
            return packed(self.torch, tensors, slots, getattr(self.torch, self.variant.exact))
        return flat(tensors, slots)

    def numbers(self, tensor: Any) -> Vector:
        return self.flat([tensor], [slot_of(tensor)]) if self.is_large else floats(tensor)

    def tensors(
        self,
        values: Vector,
        slots: Sequence[Slot],
        requires_grad: bool = False,
        layout: Layout | None = None,
    ) -> list[Any]:
        """Laid out like an incoming gradient, unless it says otherwise."""
        torch, dense, layout = self.torch, self.variant.dense, layout or self.variant.incoming
        pieces = zip(shaped(values, slots), slots)
        if layout is Layout.CONTIGUOUS:
            options = {"requires_grad": True} if requires_grad else {}
            return [dense(torch, data, s.shape, s.dtype, **options) for data, s in pieces]
        laid_out = [layout.of(torch, dense(torch, data, s.shape, s.dtype)) for data, s in pieces]
        return [each.detach().requires_grad_() for each in laid_out] if requires_grad else laid_out

    def arguments(self, x: Vector | None = None, requires_grad: bool = False) -> list[Any]:
        values = self.x if x is None else x
        return self.tensors(values, self.inputs, requires_grad, self.variant.layout)

    def leaves(self, x: Vector | None = None) -> list[Any]:
        return self.arguments(x, requires_grad=True)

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
            _seed(self.torch, tensors)
        named = {**constants, **dict(zip(self.names, tensors))}
        found = (function or self._function)(self.torch, named)
        self.returns_many = isinstance(found, (tuple, list))
        return list(found) if self.returns_many else [found]

    def differentiable(self, results: Sequence[Any]) -> list[Any]:
        return [results[index] for index in self.kept]

    def run(self, *tensors: Any) -> list[Any]:
        return self.differentiable(self.results(tensors))

    def values(self, x: Vector) -> Vector:
        return self.flat(self.run(*self.arguments(x)), self.outputs)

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
        return self.flat(self.pull_back(outputs, seeds, leaves), self.inputs)

    def gradient(
        self, x: Vector | None = None, weights: Vector | None = None, create_graph: bool = False
    ) -> Vector:
        leaves = self.leaves(x)
        seeds = self.tensors(self.weights if weights is None else weights, self.outputs)
        outputs = self.run(*leaves)
        found = self.pull_back(outputs, seeds, leaves, create_graph=create_graph)
        return self._noting_absence(found, outputs)

    def gradient_of_each(self) -> Vector:
        """A formula often saves and computes less when the other inputs need no gradient."""
        found, leaves = [None] * len(self.inputs), self.leaves()
        for first in range(min(len(leaves), _MOST_ALONE)):
            own, tensors = slice(first, None, _MOST_ALONE), self.arguments()
            tensors[own] = leaves[own]
            seeds = self.tensors(self.weights, self.outputs)
            found[own] = self.pull_back(self.run(*tensors), seeds, leaves[own])
        return self._noting_absence(found, [])

    def _noting_absence(self, gradients: Sequence[Any], outputs: Sequence[Any]) -> Vector:
        found: Any = self.flat(gradients, self.inputs)
        absent = [name for name, each in zip(self.names, gradients) if each is None]
        detached = [s.name for s, each in zip(self.outputs, outputs) if not each.requires_grad]
        if absent or detached:
            found = found if self.is_large else _Listed(found)
            found.absence = Absence(absent, detached)
        vector: Vector = found
        return vector

    def repeated(self, order: int, x: Vector | None = None, upto: int | None = None) -> Vector:
        """The target's derivative of this order, by that many backward passes."""
        leaves = self.leaves(x)
        found = self.run(*leaves)
        seeds = [(self.weights, self.outputs), (self.u, self.inputs), (self.v, self.inputs)]
        for done, seed in enumerate(seeds[: upto or order], 1):
            found = self.pull_back(found, self.tensors(*seed), leaves, create_graph=done < order)
        return self.flat(found, self.inputs)

    def tangent(self, direction: Vector, only: int | None = None) -> Vector:
        """By forward mode. With `only`, the other inputs carry no tangent at all."""
        forward_ad = self.torch.autograd.forward_ad
        pairs = zip(self.arguments(), self.tensors(direction, self.inputs))
        with forward_ad.dual_level():
            duals = [
                forward_ad.make_dual(primal, tangent) if only in (None, index) else primal
                for index, (primal, tangent) in enumerate(pairs)
            ]
            return self.tangents_of(self.run(*duals), self.outputs)

    def tangents_of(self, duals: Sequence[Any], slots: Sequence[Slot]) -> Vector:
        unpack = self.torch.autograd.forward_ad.unpack_dual
        return self.flat([None if each is None else unpack(each)[1] for each in duals], slots)

    def within(self, direction: Vector, index: int) -> Vector:
        """The part of a direction that moves one input."""
        start = sum(slot.size for slot in self.inputs[:index])
        return between(direction, start, start + self.inputs[index].size)
