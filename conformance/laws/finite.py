"""The law of what is finite beside a NaN or an infinity.

It makes a subject of the finite outputs and the inputs that reach no others, for the usual laws.
"""

from __future__ import annotations

import math
from contextlib import suppress
from functools import partial
from itertools import compress
from typing import Any, Iterator, Mapping

from conformance.laws import recipes
from conformance.laws.calls import Call, attempt
from conformance.laws.findings import UNDECIDED, Finding, Question
from conformance.laws.law import law
from conformance.laws.oracles import Oracle, Slopes
from conformance.laws.script import literal
from conformance.laws.smooth import SLOPES, gradient, second_order
from conformance.laws.subjects import EXTREME, FAR, OPEN, SPECIAL, Expression, Function, Subject
from conformance.laws.transforms import forward_mode, nested_forward
from conformance.laws.vectors import Vector, pattern, shaped


@law(
    "finite-elements",
    "1c8e4fa7305b",
    at=(OPEN, EXTREME, FAR),
    where=lambda s: not s.is_complex and not s.is_large,
    origin=SLOPES,
)
def finite_elements(call: Call, oracle: Oracle) -> Iterator[Finding]:
    part = _finite_part(call)
    own = part and attempt(lambda: Slopes(Call(call.torch, part, call.variant)))
    if not isinstance(own, Slopes) or not own.has_slopes():
        yield Finding(Question("gradient", recipes.gradient), UNDECIDED)
        return
    laws = [gradient, forward_mode]
    if call.subject.kind == OPEN and own.confirms_gradient():
        laws += [second_order, nested_forward]
    for each in laws:  # Where a later one raises, it does so at an ordinary point too.
        with suppress(NotImplementedError):
            for finding in list(each.check(own.call, own)):
                if finding.right is not None and (each is gradient or finding.error is None):
                    yield finding._replace(question=finding.question._replace(oracle=own))


def _finite_part(call: Call) -> Subject | None:
    """A weight of 0 times a NaN slope is NaN, as documented. So an input element is left out if it
    reaches an output that is not finite, or if all that it reaches has become constant."""
    broken = {place for place, y in enumerate(call.y) if not math.isfinite(y)}
    if not broken and all(map(math.isfinite, call.x)):
        return None  # The point is open for another reason, or is another law's.
    reach = _reach(call)
    if reach is None:
        return None
    now = [_felt(call, call.x, call.y, n, x * 1.001 + 1e-3) - broken for n, x in enumerate(call.x)]
    felt = set().union(*now)
    moves = [
        math.isfinite(x) and not ever & broken and bool(own or ever <= felt)
        for x, ever, own in zip(call.x, reach, now)
    ]
    outputs = sorted(set().union(*compress(now, moves)))
    if not outputs:
        return None
    subject = call.subject_at([x if is_free else 0.0 for x, is_free in zip(call.x, moves)])
    return subject._replace(function=_restricted(call, moves, outputs), kind=SPECIAL, method=None)


def _reach(call: Call) -> list[set[int]] | None:
    """For each input element, the outputs that depend on it at points where all are finite."""
    found = []
    for middle in (0.5, 1.5, -0.5):
        x = [middle + each / 8 for each in pattern(len(call.x))]
        y = attempt(partial(call.values, x))
        if not isinstance(y, Exception) and all(map(math.isfinite, y)):
            for end in (middle - 0.4, middle + 0.4):
                found.append([_felt(call, x, y, place, end) for place in range(len(x))])
    return [set().union(*each) for each in zip(*found)] or None


def _felt(call: Call, x: Vector, y: Vector, place: int, value: float) -> set[int]:
    """The outputs that change when one input element takes this value."""
    moved = attempt(partial(call.values, [*x[:place], value, *x[place + 1 :]]))
    is_lost = isinstance(moved, Exception) or len(moved) != len(y)
    return {n for n in range(len(y)) if is_lost or moved[n] != y[n]}


def _restricted(call: Call, moves: list[bool], outputs: list[int]) -> Function:
    function, names = call.subject.function, ", ".join(call.names)
    masks, values = shaped(moves, call.inputs), shaped(call.x, call.inputs)
    where = "torch.where(torch.tensor({1}), {0}, torch.tensor({2}, dtype={0}.dtype))"
    arguments = (
        where.format(name, mask, literal(data)) if "False" in str(mask) else name
        for name, mask, data in zip(call.names, masks, values)
    )
    inner = function.text if isinstance(function, Expression) else f"_call({names})"
    found = f"(lambda {names}: {inner})({', '.join(arguments)})"
    if call.returns_many:
        found = f"(lambda ys: torch.cat([ys[n].reshape(-1) for n in {call.kept}]))({found})"
    whole = Expression(f"{found}.reshape(-1)[{outputs}]")

    def of_any_callable(torch: Any, tensors: Mapping[str, Any]) -> Any:
        def inner(*given: Any) -> Any:
            return function(torch, {**tensors, **dict(zip(call.names, given))})

        return whole(torch, {**tensors, "_call": inner})

    return whole if isinstance(function, Expression) else of_any_callable
