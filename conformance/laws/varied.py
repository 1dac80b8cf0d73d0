"""The laws of other layouts and dtypes, in which a call must keep the gradient that it has."""

from __future__ import annotations

from functools import partial
from typing import Any, Iterable, Iterator, Sequence, Union

from conformance.laws import recipes
from conformance.laws.calls import Call, attempt
from conformance.laws.directions import measured
from conformance.laws.findings import RIGHT, UNDECIDED, Finding, Question
from conformance.laws.law import law
from conformance.laws.oracles import Oracle
from conformance.laws.packed import joined, mapped
from conformance.laws.plain import Plain
from conformance.laws.subjects import DRAWN, ORDINARY, SPECIAL, Subject
from conformance.laws.variants import Layout, Variant
from conformance.laws.vectors import Vector

_PLAIN = "the same call in float64 and contiguous, at the same numbers, which the slopes confirm"
_VIEWS = (Layout.TRANSPOSED, Layout.SLICED, Layout.CHANNELS_LAST, Layout.CONJUGATE, Layout.NEGATIVE)
# Squares then leave the range of float16, and the numbers themselves do not.
_SCALES = {"small": 2.0**-12, "large": 2.0**8}

Outcome = Union[Finding, NotImplementedError]

_smooth_law = partial(law, at=(ORDINARY, DRAWN, SPECIAL), origin=_PLAIN, builds_on_gradient=True)


def _is_smooth(subject: Subject) -> bool:
    return subject.is_typical or subject.must_have_slopes


def _takes_any_layout(subject: Subject) -> bool:
    return _is_smooth(subject) and "reads-strides" not in subject.traits


def _takes_any_dtype(subject: Subject) -> bool:
    """Random numbers depend on the dtype."""
    return _is_smooth(subject) and "random" not in subject.traits


def _is_real(subject: Subject) -> bool:
    return _takes_any_dtype(subject) and not subject.is_complex


def _has_operands(subject: Subject) -> bool:
    floating = [each for each in subject.inputs if each.dtype in ("float64", "complex128")]
    return _takes_any_dtype(subject) and len(floating) > 1


@_smooth_law("layout", "5d0c1e7a92b4", where=_takes_any_layout)
def layout(call: Call, oracle: Oracle) -> list[Finding]:
    forms = [(each.shape, call.variant.dtype(call.subject, each)) for each in call.subject.inputs]
    variants = {
        f"gradient of {each.value} inputs": call.variant._replace(layout=each)
        for each in _that_change(forms, (*_views(call), Layout.EXPANDED))
    }
    return _in_each("gradient of inputs in other layouts", variants, call, oracle)


@_smooth_law("incoming-layout", "b83f6a01c5de", where=_is_smooth)
def incoming_layout(call: Call, oracle: Oracle) -> list[Finding]:
    forms = [(each.shape, each.dtype) for each in call.outputs]
    variants = {
        f"gradient from {each.value} weights": call.variant._replace(incoming=each)
        for each in _that_change(forms, (*_views(call), Layout.EXPANDED, Layout.CONSTANT))
    }
    return _in_each("gradient from weights in other layouts", variants, call, oracle)


def _views(call: Call) -> list[Layout]:
    is_spared = "no-negative-views" in call.subject.traits
    return [each for each in _VIEWS if not (is_spared and each is Layout.NEGATIVE)]


def _that_change(forms: Sequence[Any], layouts: Iterable[Layout]) -> Iterator[Layout]:
    for each in layouts:
        if any(each.source("t", shape, dtype) != "t" for shape, dtype in forms):
            yield each


@_smooth_law("float16", "27e9d4b0a6f1", where=_is_real)
def float16(call: Call, oracle: Oracle) -> list[Finding]:
    return _in_dtype("gradient in float16", "float16", call, oracle)


@_smooth_law("bfloat16", "c41a8e5f07d3", where=_is_real)
def bfloat16(call: Call, oracle: Oracle) -> list[Finding]:
    return _in_dtype("gradient in bfloat16", "bfloat16", call, oracle)


@_smooth_law("complex64", "90b2f7c3e18a", where=lambda s: _takes_any_dtype(s) and s.is_complex)
def complex64(call: Call, oracle: Oracle) -> list[Finding]:
    return _in_dtype("gradient in complex64", "float32", call, oracle)


def _in_dtype(label: str, real: str, call: Call, oracle: Oracle) -> list[Finding]:
    return _in_each(label, {label: call.variant._replace(real=real, others=None)}, call, oracle)


@_smooth_law("mixed-dtypes", "6e5b3d92f4c7", where=_has_operands)
def mixed_dtypes(call: Call, oracle: Oracle) -> list[Finding]:
    pairs = [("float32", "float64"), ("float64", "float32")] * (call.variant.exact == "float64")
    pairs += [("bfloat16", "float32")] * (not call.subject.is_complex)
    variants = {
        f"gradient of {first} with {others}": call.variant._replace(real=first, others=others)
        for first, others in pairs
    }
    return _in_each("gradient of operands of two dtypes", variants, call, oracle)


@_smooth_law("float16-range", "f3a70c68b1e9", where=lambda s: _is_real(s) and s.is_curved)
def float16_range(call: Call, oracle: Oracle) -> list[Finding]:
    def scaled(size: str, factor: float) -> Outcome:
        x = mapped(lambda each: each * factor, call.x)
        return _held(
            f"gradient of {size} inputs in float16", half, call, oracle, call.subject_at(x)
        )

    half = call.variant._replace(real="float16", others=None)
    findings = (scaled(*each) for each in _SCALES.items())
    return together("gradient of small and large inputs in float16", findings, call, oracle)


def _in_each(label: str, variants: dict[str, Variant], call: Call, oracle: Oracle) -> list[Finding]:
    findings = (_held(*each, call, oracle, call.subject) for each in variants.items())
    return together(label, findings, call, oracle)


def together(label: str, outcomes: Iterable[Outcome], call: Call, oracle: Oracle) -> list[Finding]:
    """Those that are refuted, or else one for all."""
    question = Question(label, recipes.gradient, call.inputs, is_brief=True)
    if not oracle.confirms_gradient():
        return [question.undecided(attempt(call.gradient))]
    found = list(outcomes)
    taken = [each for each in found if isinstance(each, Finding)]
    if not taken:
        lacks = (each for each in found if isinstance(each, NotImplementedError))
        raise next(lacks, NotImplementedError(f"these tensors have no {label}"))
    decided = [each for each in taken if each.right is not None or each.error is not None]
    if not decided:
        return [Finding(question, UNDECIDED)]
    wrong = [each for each in decided if each.observed != RIGHT]
    return wrong or [decided[0]._replace(question=decided[0].question._replace(label=label))]


def _held(label: str, variant: Variant, call: Call, oracle: Oracle, subject: Subject) -> Outcome:
    """The forward pass may refuse a variant in any words."""
    try:
        other = attempt(partial(Call, call.torch, subject, variant))
        own = other if isinstance(other, Exception) else attempt(partial(_oracle, other, oracle))
        if isinstance(own, Exception):
            return NotImplementedError(f"no {label}, since it is refused: {own}")
        shown = variant if own is oracle else None
        question = Question(label, recipes.gradient, other.inputs, shown, is_brief=True, oracle=own)
        finding = question.against_oracle(other.gradient, own.gradient)
        if finding.misses and variant.layout is Layout.EXPANDED and _has_right_sums(other, own):
            return question.compared(RIGHT, RIGHT)
        return finding
    except NotImplementedError as lack:
        return lack


def _has_right_sums(call: Call, oracle: Oracle) -> bool:
    """Rows that are one memory may share their gradient in any way: `expand` passes on the sum."""

    def summed(values: Vector) -> Vector:
        tensors = call.tensors(values, call.inputs)
        return joined([call.numbers(each.sum(0) if each.shape else each) for each in tensors])

    truth = oracle.gradient()
    return truth is not None and call.same(summed(call.gradient()), summed(truth.values))


def _oracle(other: Call, oracle: Oracle) -> Oracle:
    ours, theirs = other.variant, oracle.call.variant
    is_moved = other.subject is not oracle.call.subject
    is_recast = (ours.real, ours.others) != (theirs.real, theirs.others)
    if is_recast or ours.layout.repeats or ours.incoming.repeats or is_moved:
        return Plain(other, is_trusted=True)
    # Random numbers, for one, may follow the layout.
    return oracle if other.same(other.y, oracle.call.y) else measured(other)
