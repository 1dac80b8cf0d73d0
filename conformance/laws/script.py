"""The phrases of which a recipe writes a few lines of plain PyTorch."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, Callable, Iterator, Sequence

from conformance.laws.calls import Call
from conformance.laws.oracles import Oracle
from conformance.laws.packed import Packed, mean_size
from conformance.laws.precision import name_of
from conformance.laws.spreads import Spread
from conformance.laws.subjects import Expression, Function, Input, Subject
from conformance.laws.variants import Variant
from conformance.laws.vectors import Slot, Vector, nested, shaped

if TYPE_CHECKING:
    from conformance.laws.findings import Miss

Lines = Iterator[str]
Recipe = Callable[["Script"], Lines]

STEP = 1e-6


def source_of(function: Function | None) -> str:
    if not isinstance(function, Expression):
        raise ValueError("only a subject that is an Expression can be written as a script")
    return function.text


def literal(data: Any) -> str:
    return re.sub(r"\b(inf|nan)\b", r"float('\1')", repr(data))


def _tensor(data: Any, shape: Sequence[int], dtype: str, options: str = "") -> str:
    if 0 in shape:
        return f"torch.zeros({tuple(shape)}, dtype=torch.{dtype}{options})"
    typed = "" if dtype in ("int64", "bool") else f", dtype=torch.{dtype}"
    return f"torch.tensor({literal(data)}{typed}{options})"


def _slices(source: str, slots: Sequence[Slot]) -> Lines:
    start = 0
    for slot in slots:
        own = f"{source}[{start}:{start + slot.size}]"
        if slot.is_complex:
            own = f"torch.view_as_complex({own}.reshape(-1, 2).clone())"
        yield f"{own}.reshape({slot.shape}).to(torch.{name_of(slot.dtype)})"
        start += slot.size


class Script:
    """In it, `f` is the call with its outputs as one tensor, and `inputs` are its arguments."""

    def __init__(
        self, subject: Subject, variant: Variant, oracle: Oracle | None, worst: Miss | None = None
    ) -> None:
        """Where the call itself raises, there is no oracle."""
        self.subject, self.variant, self._oracle = subject, variant, oracle
        self.worst = worst
        self.source = source_of(variant.function(subject))
        self.names = [each.name for each in subject.inputs if each.varies]
        self.arguments = ", ".join(self.names)
        self.inputs = f"({self.arguments},)" if len(self.names) == 1 else f"({self.arguments})"
        self.applied = f"f({self.arguments})"

    @property
    def oracle(self) -> Oracle:
        if self._oracle is None:
            raise ValueError("the call raises, so nothing is known of its outputs")
        return self._oracle

    @property
    def call(self) -> Call:
        call = self.oracle.call
        if call.variant != self.variant and self.variant.changes_values:
            return call.varied(self.variant)
        return call

    def text(self, told: str, lines: Lines) -> str:
        written = list(lines)
        imports = ["import torch", *(line for line in written if line.startswith("from "))]
        body = (line for line in written if line not in imports)
        return "\n".join([*imports, "", f"print({told!r})", *body]) + "\n"

    def define(self, each: Input, needs_grad: bool) -> str:
        name, shape, dtype = each.name, each.shape, self.variant.dtype(self.subject, each)
        is_leaf = each.varies and needs_grad
        laid_out = self.variant.layout_of(self.subject, each).source(name, shape, dtype)
        if isinstance(each.values, Packed):
            raise ValueError("a large input can be written in a script only if it is a Spread")
        if isinstance(each.values, Spread):
            made = each.values.source(shape, dtype, self.variant.exact)
        else:
            options = ", requires_grad=True" * (is_leaf and laid_out == name)
            made = _tensor(nested(each.values, shape), shape, dtype, options)
            is_leaf = is_leaf and not options
        steps = [made] if laid_out == name else [made, laid_out]
        return "; ".join(f"{name} = {step}" for step in steps) + ".requires_grad_()" * is_leaf

    def setup(self, needs_grad: bool = True, seeded: bool = True) -> Lines:
        yield from (self.define(each, needs_grad) for each in self.subject.inputs)
        yield f"\n\ndef f({self.arguments}):"
        if seeded and "random" in self.subject.traits:
            yield "    torch.manual_seed(0)"
        call, kept = self.source, self.call.kept
        if len(kept) > 1:
            yield f"    outputs = {call}"
            yield f"    return torch.cat([outputs[n].reshape(-1) for n in {kept}])\n\n"
        else:
            yield f"    return {call}{str(kept) * self.call.returns_many}\n\n"
        if self.variant.wrap:
            yield f"f = {source_of(self.variant.wrap)}"

    def like(self, values: Vector, slots: Sequence[Slot]) -> list[str]:
        """Laid out like an incoming gradient."""
        if isinstance(values, Packed):
            pieces = list(_slices(values.source, slots))
        else:
            pairs = zip(shaped(values, slots), slots)
            pieces = [_tensor(data, slot.shape, name_of(slot.dtype)) for data, slot in pairs]
        layouts = (self.variant.incoming.source("t", slot.shape, slot.dtype) for slot in slots)
        return [
            piece if layout == "t" else f"(lambda t: {layout})({piece})"
            for piece, layout in zip(pieces, layouts)
        ]

    def at_worst(self, tensors: str, of_inputs: bool = True) -> str:
        """Of a large answer, only the wrong element: of a tensor for each input, or of `f`'s."""
        worst = self.worst
        if worst is None or not worst.tensor or not self.subject.is_large:
            return tensors
        if of_inputs:
            return f"{tensors}[{self.names.index(worst.tensor)}][{worst.element}]"
        return f"{tensors}[{worst.element}]" if len(self.call.outputs) == 1 else tensors

    def like_inputs(self, values: Vector) -> str:
        return f"({', '.join(self.like(values, self.call.inputs))},)"

    def weights(self, values: Vector | None = None) -> str:
        """Of the outputs: the gradient that comes in."""
        pieces = self.like(self.call.weights if values is None else values, self.call.outputs)
        if len(pieces) == 1:
            return f"weights = {pieces[0]}"
        return f"weights = torch.cat([each.reshape(-1) for each in [{', '.join(pieces)}]])"

    def gradient(self, function: str = "", options: str = "") -> str:
        unused = ", allow_unused=True" * (len(self.names) > 1)
        output = function or self.applied
        return f"torch.autograd.grad({output}, {self.inputs}, weights{options}{unused})"

    def weighted(self, value: str) -> str:
        if any(slot.is_complex for slot in self.call.outputs):
            return f"({value} * weights.conj()).real.sum()"
        return f"({value} * weights).sum()"

    def moved(self, step: float, direction: str = "direction") -> str:
        sign = "-" if step < 0 else "+"
        return ", ".join(
            f"{name} {sign} {abs(step):g} * {direction}[{n}]" for n, name in enumerate(self.names)
        )

    def difference(self, function: str, step: float = STEP, direction: str = "direction") -> str:
        right, left = (self.moved(each, direction) for each in (step, -step))
        return f"({function}({right}) - {function}({left})) / {2 * step:g}"

    def duals(self, only: int | None = None) -> str:
        return ", ".join(
            f"forward_ad.make_dual({name}, direction[{n}])" if only in (None, n) else name
            for n, name in enumerate(self.names)
        )

    @property
    def step(self) -> float:
        """One that stays on the same side of 0."""
        call = self.call
        lengths = [10 * mean_size(call.x) or 1.0] if call.is_brief else self.oracle.units()
        return (STEP if call.is_double else 1e-3) * min([1.0, *lengths])
