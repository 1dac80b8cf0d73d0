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


class Move(NamedTuple):
    """From the ordinary point. A power of two keeps an input's signs, zeros and ties."""

    power_of_2: int
    offset: float = 0.0
    only: int | None = None
    """The one input that is scaled, or else all are moved."""

    def __str__(self) -> str:
        scaled = f"2^{self.power_of_2} x" if self.power_of_2 else "x"
        return f"{scaled} {'-+'[self.offset > 0]} {abs(self.offset):g}" if self.offset else scaled

    def of(self, call: Call) -> Subject:
        factor = 2.0**self.power_of_2
        if self.only is None:
            return call.subject_at(mapped(lambda x: x * factor + self.offset, call.x))
        own = call.within(call.x, self.only)
        return call.subject_at(mapped(lambda x, part: x - part + part * factor, call.x, own))


# Where exp or a square overflows, where a guard against 0 acts, and where one sign saturates.
_TAILS = (Move(6), Move(-14), Move(-40), Move(-2, 20), Move(-2, -20))
_IN_FLOAT64 = (*_TAILS, Move(9), Move(20), Move(0, 1000), Move(0, -1000))
_IN_FLOAT32 = (*_TAILS, Move(80), Move(-80), Move(0, 200), Move(0, -200))
_IN_A_TAIL = 0.02  # float32 loses digits there in any formula, and others on each processor.
_LARGE = (16.0, 256.0, 8192.0)  # exp overflows float16, float32 and float64 below these.


def enlargements(call: Call, index: int) -> list[Move]:
    """For a point that is not the table's, whose inputs may have any size to begin with."""
    size = largest_of(call.within(call.x, index))
    powers = (math.floor(math.log2(large / size)) for large in _LARGE if size)
    return [Move(power, only=index) for power in powers if 1 <= power <= 40]


def narrowed(call: Call, real: str, error: float = 0.0) -> Oracle:
    """For the call in a narrower dtype, whose truth is its own gradient at the same numbers."""
    return Plain(call.varied(call.variant._replace(real=real)), is_trusted=True, error=error)


def gradient_against(truth: Oracle, label: str, **manner: Any) -> Finding:
    question = Question(label, recipes.gradient, truth.call.inputs, **manner)
    return question.against_oracle(truth.call.gradient, truth.gradient)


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


def _at_each(moves: Sequence[Move], real: str, call: Call) -> Iterator[Outcome]:
    """A call may refuse such numbers in any words."""
    if not call.is_double:
        raise NotImplementedError("the tails are measured in float64, which the target lacks")
    for move in (m for m in moves if m.offset >= 0 or "positive" not in call.subject.traits):
        try:
            own = attempt(partial(_oracle, call, move, real))
            if isinstance(own, Exception):
                raise NotImplementedError(f"the call is refused at {move}: {own}")
            yield gradient_against(own, f"gradient at {move}", is_brief=True, oracle=own)
        except NotImplementedError as lack:
            yield lack


def _oracle(call: Call, move: Move, real: str) -> Oracle:
    subject = move.of(call)._replace(kind=DRAWN, method=None)
    moved = Call(call.torch, subject, call.variant)
    if move.offset and _is_tiny_and_precise(moved):
        moved = Call(call.torch, _magnified(subject, largest_of(moved.y)), call.variant)
    return Directions(moved) if real == "float64" else narrowed(moved, real, _IN_A_TAIL)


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
