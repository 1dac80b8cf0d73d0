"""Put a refuted finding into words: the element, both values, and the likely cause."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from conformance.checking.harness import Harness, OutOfCalls
from conformance.checking.outcome import Judgement, brief
from conformance.checking.points import one_hot, place_of, span_of
from conformance.laws import Finding, Miss, Oracle
from conformance.laws.calls import absence_in
from conformance.laws.findings import rounded
from conformance.laws.oracles import Declared
from conformance.laws.packed import (
    between,
    is_not_finite,
    mapped,
    place_of_largest,
    replaced,
)
from conformance.laws.slopes import Estimate
from conformance.laws.vectors import Vector, a_few, dot, located
from conformance.results import Verdict

_ON_PURPOSE = " If that is on purpose, pass surrogate=True."
_NOT_FINITE = "an intermediate value overflows, or is 0 / 0 or 0 * inf."
_NOT_TWICE = (
    "backward uses a value that autograd cannot follow, such as one computed in forward. "
    "Recompute it, or mark backward @once_differentiable."
)
_NOT_DIRTY = "forward changes an input in place, without ctx.mark_dirty."
_STRIDES = "it reads memory as if the tensor were contiguous."
# By the start of a finding's label, for what needs no more measuring.
_CAUSES = {
    "gradient of each input alone": "a test of needs_input_grad looks at the wrong input.",
    "gradient with create_graph": "backward takes another path in grad mode.",
    "gradient of strided": _STRIDES,
    "gradient from": "backward takes the incoming gradient to be contiguous.",
    "gradient in": "the formula loses its digits in this dtype.",
    "second derivative": _NOT_TWICE,
    "derivative by the incoming": _NOT_TWICE,
    "third derivative": _NOT_TWICE,
    "tangent": "jvp is wrong, or the input is detached on its way.",
    "tensors whose change": "it is kept on ctx or in a closure, not with save_for_backward.",
    "tensors that backward changes": "an in-place operation in backward. Clone first.",
    "arguments that the call overwrites": "a write through .data or a pointer, without mark_dirty.",
    "vmap": "the vmap rule mixes up the batch dimension.",
}
_SENTENCES = {
    "tensors whose change": "changing {} in place before backward silently alters the gradient",
    "tensors that backward changes": "backward changes {}",
    "arguments that the call overwrites": "it overwrites {}, and autograd does not notice",
    "values as in grad mode": "the values differ from those in grad mode",
}


class _Entry(NamedTuple):
    observed: float
    right: float
    bound: float

    @property
    def is_right(self) -> bool:
        return abs(self.observed - self.right) <= self.bound + 1e-5 * abs(self.right)


def explained(finding: Finding, oracle: Oracle, harness: Harness, where: str = "") -> Judgement:
    """`where` says at which point, if it is not the user's."""
    label = finding.label
    cause = _by_start(_CAUSES, label) or _STRIDES * label.endswith(" inputs")
    if finding.error is not None:
        told, symptom = f"the {label} raises {brief(finding.error)}", "an exception"
        cause = cause * ("weights" in label or "alone" in label or "strided" in label)
    elif finding.misses:
        miss, symptom = finding.misses[0], "a wrong number"
        told = _told(finding, harness)
        if label == "gradient" and not isinstance(oracle, Declared):
            with suppress(Exception, OutOfCalls):  # The refutation stands without these words.
                columns = _Columns(oracle, miss)
                told = _jacobian_entry(miss, columns, harness) or told
                is_lost = told.startswith("d overwritten")
                cause = _NOT_DIRTY if is_lost else _cause_of_gradient(miss, columns)
        if not math.isfinite(miss.observed):
            cause = _NOT_FINITE
    else:
        found = finding.observed
        names = [_title(n, harness) for n in found] if isinstance(found, list) else [str(found)]
        symptom = ", ".join(map(str, names[:4])) + f" and {len(names) - 4} more" * (len(names) > 4)
        told = (_by_start(_SENTENCES, label) or f"{label}: {{}}").format(symptom)
    return Judgement(Verdict.REFUTED, f"{where}{told}", cause, f"{label}: {symptom}")


def _by_start(table: dict[str, str], label: str) -> str:
    return next((text for start, text in table.items() if label.startswith(start)), "")


def _name(name: str, harness: Harness) -> str:
    return re.sub(r"output (\d+)$", lambda found: harness.output_names[int(found[1])], name)


def _title(name: str, harness: Harness) -> str:
    return harness.given[name].title if name in harness.given else _name(str(name), harness)


def _element(name: str, index: Sequence[int], is_imaginary: bool, harness: Harness) -> str:
    return f"{_name(name, harness)}{list(index) or ''}{'.imag' * is_imaginary}"


def _whose(miss: Miss, harness: Harness) -> str:
    given = harness.given.get(miss.tensor)
    return (
        f" (input {given.title.replace(' (', ' is ')[:-1]})"
        if given and given.title != given.name
        else ""
    )


def _told(finding: Finding, harness: Harness) -> str:
    miss = finding.misses[0]
    place = _element(miss.tensor, miss.element, miss.is_imaginary, harness)
    observed = "None" if str(finding.observed).startswith("None") else f"{miss.observed:.6g}"
    right = (
        "a finite number"
        if miss.bound >= Declared.ANY_FINITE
        else f"{rounded(miss.right, miss.bound):.6g}"
    )
    return f"{finding.label} at {place}: observed {observed}, right {right}{_whose(miss, harness)}"


class _Columns:
    """The slopes of all outputs along single input elements."""

    def __init__(self, oracle: Oracle, miss: Miss) -> None:
        self._oracle, self._around, self.call = oracle, oracle.around(), oracle.call
        self.place = place_of(miss, self.call)

        def error(step: float) -> float:
            slope = dot(self._measure(self.place, step).values, self.call.weights)
            return abs(slope - miss.right)

        self._measure = cache(self._slopes)
        self._step = min(oracle.fineness.steps, key=error)

    def _slopes(self, place: int, step: float) -> Estimate:
        unit = self._oracle.units()[place]
        found = self._around.slope(one_hot(self.call.x, place), step * unit)
        is_still = mapped(lambda value: (value == 0) | is_not_finite(value), found.values)
        return Estimate(*(mapped(partial(replaced, number=0.0), each, is_still) for each in found))

    def entry(self, place: int, weights: Vector, gradient: Vector | None = None) -> _Entry:
        found = self.call.gradient(weights=weights) if gradient is None else gradient
        return _Entry(found[place], *self._measure(place, self._step).weighted(weights))

    def steepest(self) -> int:
        return place_of_largest(mapped(abs, self._measure(self.place, self._step).values))


def _wrong_output(columns: _Columns, gap: float) -> tuple[int, _Entry]:
    """The one that the element moves most, or else one that bisection finds."""
    call, start, end = columns.call, 0, len(columns.call.y)
    steepest = columns.entry(columns.place, one_hot(call.y, columns.steepest()))
    if not steepest.is_right and steepest.right:
        return columns.steepest(), steepest
    while end - start > 1:
        middle = (start + end) // 2
        observed, right, _ = columns.entry(columns.place, between(call.weights, start, middle))
        is_in_first = abs(observed - right) >= abs(gap - (observed - right))
        gap = observed - right if is_in_first else gap - (observed - right)
        start, end = (start, middle) if is_in_first else (middle, end)
    return start, columns.entry(columns.place, one_hot(call.y, start))


def _jacobian_entry(miss: Miss, columns: _Columns, harness: Harness) -> str:
    """Unlike a gradient for random weights, it is a number that a reader can work out."""
    call, (place, found) = columns.call, _wrong_output(columns, miss.observed - miss.right)
    if found.is_right or not math.isfinite(found.bound):
        return ""
    is_absent = miss.tensor in absence_in(call.gradient()).gradients
    output = _element(*located(place, call.outputs), harness)
    input = _element(miss.tensor, miss.element, miss.is_imaginary, harness)
    observed = "None" if is_absent else f"{found.observed:.6g}"
    numbers = f"observed {observed}, right {rounded(found.right, found.bound):.6g}"
    return f"d {output} / d {input}: {numbers}{_whose(miss, harness)}"


def _cause_of_gradient(miss: Miss, columns: _Columns) -> str:
    call = columns.call
    own, name = call.gradient(), miss.tensor
    absent, detached = absence_in(own)
    if len(detached) == len(call.outputs) or (detached and not miss.observed):
        return "an output does not require grad: something detaches it, or goes through NumPy."
    if name in absent:
        return f"backward returns None for {name}. If it needs no gradient, leave it out of wrt."
    if (
        call.same(call.gradient(weights=mapped(lambda w: 2 * w, call.weights)), own)
        and miss.observed
    ):
        return "backward ignores the incoming gradient."
    index = call.names.index(name)
    places = dict.fromkeys([columns.place, *a_few(range(*span_of(call.inputs, index)), 7)])
    entries = [columns.entry(place, call.weights, own) for place in places]
    told = _pattern([each for each in entries if math.isfinite(each.bound)] or entries)
    return told + " Check the conjugates too." * call.inputs[index].is_complex


def _pattern(entries: Sequence[_Entry]) -> str:
    """The first entry is the wrong one, and the others are from all over the same tensor."""
    first, wrong = entries[0], [each for each in entries if not each.is_right]
    if abs(first.right) <= first.bound:
        return "a mask is missing: the output does not depend on this element here." + _ON_PURPOSE
    if not any(each.observed for each in entries):
        return "the gradient is zero: a term is missing or detached."
    factor = first.observed / first.right
    slack = abs(factor) * (1e-4 + first.bound / abs(first.right))

    def is_scaled(each: _Entry) -> bool:
        allowed = slack * abs(each.right) + abs(factor) * each.bound
        return abs(each.observed - factor * each.right) <= allowed

    is_round = any(abs(n - round(n)) < 1e-3 for n in (factor, 1 / (factor or 1)) if round(n))
    if all(map(is_scaled, entries)) and (len(wrong) > 1 or (is_round and len(entries) == 1)):
        if abs(factor + 1) < 1e-3:
            return "a constant factor of -1: the sign is wrong." + _ON_PURPOSE
        return f"a constant factor: the gradient is {factor:.4g} times the right one."
    if 2 * len(wrong) <= len(entries):
        return "other elements are right, so look at an index, a boundary, a mask or a branch."
    return "a missing or wrong term, since no constant factor explains it."
