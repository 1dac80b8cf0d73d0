"""Find out how a subject can be measured, before anything is blamed on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

from conformance.checking.harness import Form, Harness, Sample, graph_of
from conformance.laws import Call, Subject, Variant
from conformance.laws.packed import count, is_finite, is_not_finite, largest_of, mapped
from conformance.laws.precision import format_of
from conformance.laws.vectors import Vector


class UndecidedError(Exception):
    """No law can be applied, for the reason that it gives."""


@dataclass(frozen=True)
class Setting:
    subject: Subject
    variant: Variant
    form: Form
    sample: Sample
    is_once_differentiable: bool
    notes: tuple[str, ...]

    @property
    def has_custom_operator(self) -> bool:
        return any(name.startswith("GeneratedBackwardFor") for name in self.sample.nodes)


def prepared(harness: Harness) -> Setting:
    try:
        sample = harness.sample()
    except Exception as error:
        names = ", ".join([name for name, each in harness.given.items() if each.varies][:8])
        error.add_note(f"check called it once as given, with {names} requiring grad (see wrt).")
        raise
    if not any(each.numel() for each in sample.outputs):
        raise UndecidedError("it returns no floating-point number to differentiate")
    form, call = _widest(harness, sample)
    if not len(call.x):
        raise UndecidedError("the inputs to differentiate by have no elements")
    if not count(is_finite, call.y):
        raise UndecidedError("no output is finite at these inputs")
    again = _tried(partial(call.values, call.x))
    if again is None or not call.same(again, call.y):
        raise UndecidedError(
            "it is random or stateful: two calls give different values, even with the random "
            "generators and the modules' state put back. Fix its seed, or reset it in a wrapper"
        )
    notes = [
        *["It is random, so every call got the same random numbers."] * sample.is_random,
        *(f"{name} is not dense, and was held fixed." for name in harness.arguments.left_out[:1]),
    ]
    if call.variant.real == "float32":
        notes.append("It does not compute in float64, so the bounds are wider.")
    _require_a_repeatable_backward(harness, call, sample)
    subject, accumulated = call.subject, _accumulated(call)
    if accumulated:
        inputs = [
            each._replace(varies=each.varies and each.name not in accumulated)
            for each in subject.inputs
        ]
        if not any(each.varies for each in inputs):
            raise UndecidedError("backward adds to .grad by itself, and returns no gradient")
        subject = subject._replace(inputs=tuple(inputs))
        notes.append(
            f"Not judged, since backward adds to their .grad: {', '.join(accumulated[:4])}."
        )
        form = replace(form, needs_grad=True)
        subject = subject._replace(function=partial(harness.run, form))
    return Setting(subject, call.variant, form, sample, _is_once(call), tuple(notes))


def _tried(work: Any) -> Any:
    try:
        return work()
    except Exception:
        return None


def _widest(harness: Harness, sample: Sample) -> tuple[Form, Call]:
    """The call in the widest dtype in which it is still the function that was given."""
    usable: list[tuple[bool, int, Form, Call]] = []
    for form, call in _faithful_calls(harness, sample):
        has_gradient = _tried(call.gradient) is not None
        is_fine = call.variant.real == "float32" or (call.is_double and not _rounds_inside(call))
        if has_gradient and is_fine:
            return form, call
        usable.append((not has_gradient, len(usable), form, call))
    if not usable:
        raise UndecidedError(
            "it is random or stateful: a second call raises or gives other values, even with the "
            "random generators and the modules' state put back"
        )
    return min(usable)[2:]


def _faithful_calls(harness: Harness, sample: Sample) -> Iterator[tuple[Form, Call]]:
    layouts = (False, True) if harness.restrided else (False,)
    for needs_grad, keeps_strides in product((False, True), layouts):
        form = replace(sample.form, needs_grad=needs_grad, keeps_strides=keeps_strides)
        subject, is_found = harness.subject(form), False
        for real in dict.fromkeys(["float64", "float32", harness.narrowest]):
            exact = "float64" if real == "float64" else "float32"
            variant = Variant(real, device=harness.device, exact=exact)
            call = _tried(partial(Call, harness.torch, subject, variant))
            if call is not None and _has_the_given_values(call, sample, harness.narrowest):
                is_found = True
                yield form, call
        if is_found:
            return


def _has_the_given_values(call: Call, sample: Sample, given: str) -> bool:
    """A kernel that takes every pointer for one to contiguous float32 returns nonsense."""
    if [each.shape for each in call.outputs] != [each.shape for each in sample.outputs]:
        return False
    if sample.is_random:  # Random numbers depend on the dtype.
        return True
    values = call.flat(sample.outputs, call.outputs)
    epsilon = max(format_of(each).epsilon for each in (given, *(y.dtype for y in sample.outputs)))
    slack = min(0.25, max(1e-2, 50 * epsilon)) * largest_of(values, 1e-3)

    def differ(ours: Any, theirs: Any) -> Any:
        return is_finite(theirs) & (is_not_finite(ours) | (abs(ours - theirs) > slack))

    return len(values) == len(call.y) and 20 * count(differ, call.y, values) <= len(values)


def _rounds_inside(call: Call) -> bool:
    """After a cast to float32, a step that is too short for it changes too little."""

    def slope(step: float) -> Vector:
        points = (
            mapped(lambda x, d, h=h: x + h * d * abs(x), call.x, call.u) for h in (step, -step)
        )
        return mapped(lambda a, b: (a - b) / step, *map(call.values, points))

    def differ(fine: Any, coarse: Any, y: Any) -> Any:
        return abs(fine - coarse) > 0.01 * abs(coarse) + 1e-3 * abs(y)

    slopes = _tried(lambda: [slope(1e-10), slope(1e-5)])
    if slopes is None:
        return False
    moving = count(lambda each: abs(each) > 0, slopes[1])
    return 4 * count(differ, *slopes, call.y) > moving


def _require_a_repeatable_backward(harness: Harness, call: Call, sample: Sample) -> None:
    """Where forward is random too, a backward pass that draws anew is simply wrong."""

    def stirred() -> Vector:
        leaves = call.leaves()
        outputs = call.run(*leaves)
        if not sample.is_random:
            harness.surroundings.stir()
        return call.gradient_from(outputs, leaves)

    first, second = _tried(call.gradient), _tried(stirred)
    if first is not None and second is not None and not call.same(first, second):
        raise UndecidedError(
            "its backward is random or stateful, or reads uninitialised memory: two passes give "
            "different gradients"
        )


def _accumulated(call: Call) -> list[str]:
    """A reversible block runs a backward pass of its own into its parameters."""
    leaves = call.leaves()
    _tried(lambda: call.gradient_from(call.run(*leaves), leaves))
    return [name for name, leaf in zip(call.names, leaves, strict=True) if leaf.grad is not None]


def _is_once(call: Call) -> bool:
    """`once_differentiable` leaves a node that raises, but `autograd.grad` never reaches it."""
    leaves, seeds = call.leaves(), call.tensors(call.weights, call.outputs, requires_grad=True)
    found = _tried(lambda: call.pull_back(call.run(*leaves), seeds, leaves, create_graph=True))
    return any(type(node).__name__ == "Error" for node in graph_of(found or ()))
