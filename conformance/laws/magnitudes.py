"""The laws of both tails, where a value is finite and its derivative's formula may not be."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from conformance.laws import recipes
from conformance.laws.calls import Call, attempt
from conformance.laws.directions import Directions
from conformance.laws.findings import Finding, Question
from conformance.laws.law import law
from conformance.laws.oracles import Oracle
from conformance.laws.packed import count, largest_of, mapped
from conformance.laws.plain import Plain
from conformance.laws.smooth import SLOPES
from conformance.laws.subjects import DRAWN, ORDINARY, Expression, Subject
from conformance.laws.varied import Outcome, together


class _Move(NamedTuple):
    """Of all inputs from the ordinary point."""

    power_of_2: int
    offset: float = 0.0

    def __str__(self) -> str:
        scaled = f"2^{self.power_of_2} x" if self.power_of_2 else "x"
        return f"{scaled} {'-+'[self.offset > 0]} {abs(self.offset):g}" if self.offset else scaled

    def of(self, x: Any) -> Any:
        return x * 2.0**self.power_of_2 + self.offset


# Where exp or a square overflows, where a guard against 0 acts, and where one sign saturates.
_TAILS = (_Move(6), _Move(-14), _Move(-40), _Move(-2, 20), _Move(-2, -20))
_IN_FLOAT64 = (*_TAILS, _Move(9), _Move(20), _Move(0, 1000), _Move(0, -1000))
_IN_FLOAT32 = (*_TAILS, _Move(80), _Move(-80), _Move(0, 200), _Move(0, -200))
_IN_A_TAIL = 0.02  # float32 loses digits there in any formula, and others on each processor.


def _has_tails(subject: Subject) -> bool:
    return subject.is_pure and not subject.is_complex and not subject.is_large


_law = partial(law, at=(ORDINARY,), builds_on_gradient=True)


@_law("float64-range", "7c52e0b9d1a4", where=_has_tails, origin=SLOPES)
def float64_range(call: Call, oracle: Oracle) -> list[Finding]:
    outcomes = _at_each(_IN_FLOAT64, "float64", call)
    return together("gradient of small and large inputs", outcomes, call, oracle)


@_law(
    "float32-range",
    "e41d96a3f7b0",
    where=lambda s: _has_tails(s) and s.is_curved,
    origin="the same call in float64, at the same numbers, which the slopes confirm",
)
def float32_range(call: Call, oracle: Oracle) -> list[Finding]:
    outcomes = _at_each(_IN_FLOAT32, "float32", call)
    return together("gradient of small and large inputs in float32", outcomes, call, oracle)


def _at_each(moves: Sequence[_Move], real: str, call: Call) -> Iterator[Outcome]:
    """A call may refuse such numbers in any words."""
    if not call.is_double:
        raise NotImplementedError("the tails are measured in float64, which the target lacks")
    for move in (m for m in moves if m.offset >= 0 or "positive" not in call.subject.traits):
        try:
            own = attempt(partial(_oracle, call, move, real))
            if isinstance(own, Exception):
                raise NotImplementedError(f"the call is refused at {move}: {own}")
            label, slots = f"gradient at {move}", own.call.inputs
            question = Question(label, recipes.gradient, slots, is_brief=True, oracle=own)
            yield question.against_oracle(own.call.gradient, own.gradient)
        except NotImplementedError as lack:
            yield lack


def _oracle(call: Call, move: _Move, real: str) -> Oracle:
    subject = call.subject_at(mapped(move.of, call.x))._replace(kind=DRAWN, method=None)
    moved = Call(call.torch, subject, call.variant)
    if move.offset and _is_tiny_and_precise(moved):
        moved = Call(call.torch, _magnified(subject, largest_of(moved.y)), call.variant)
    if real == "float64":
        return Directions(moved)
    return Plain(moved.varied(call.variant._replace(real=real)), is_trusted=True, error=_IN_A_TAIL)


def _is_tiny_and_precise(call: Call) -> bool:
    """Tiny values that are left over from a cancellation do not follow so short a step."""
    if call.returns_many or not 1e-18 < largest_of(call.y) < 1e-3:
        return False
    nearby = call.values(mapped(lambda x, d: x + 1e-11 * d, call.x, call.u))
    return not count(lambda a, b: a == b, nearby, call.y)


def _magnified(subject: Subject, size: float) -> Subject:
    """So that the slopes of a tail that vanishes are judged by their own size."""
    function, power = subject.function, -round(math.log2(size))
    if isinstance(function, Expression):
        return subject._replace(function=Expression(f"({function.text}) * 2.0**{power}"))

    def magnified(torch: Any, tensors: Mapping[str, Any]) -> Any:
        return function(torch, tensors) * 2.0**power

    return subject._replace(function=magnified)
