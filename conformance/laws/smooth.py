"""The laws of backward passes, at a point where the subject is differentiable."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Iterator

from conformance.laws import recipes
from conformance.laws.calls import Call, attempt
from conformance.laws.findings import Finding, Question, those_supported
from conformance.laws.law import law
from conformance.laws.oracles import Oracle
from conformance.laws.packed import largest_of
from conformance.laws.slopes import Estimate
from conformance.laws.subjects import DRAWN, EXTREME, FAR, OPEN, ORDINARY, SPECIAL
from conformance.laws.variants import Layout, Variant
from conformance.laws.varied import _in_dtype
from conformance.laws.vectors import Vector

NO_KINK = (ORDINARY, DRAWN, SPECIAL, FAR, EXTREME, OPEN)
SLOPES = "the slopes of the forward values"
ORDER_BELOW = "the slope of the derivative of the order below"


@law("gradient", "f0712dbc3072", at=NO_KINK, where=lambda s: not s.is_complex, origin=SLOPES)
def gradient(call: Call, oracle: Oracle) -> Iterator[Finding]:
    def route(label: str, create_graph: bool = False, alone: bool = False) -> Finding:
        recipe = partial(recipes.gradient, create_graph=create_graph, alone=alone)
        work = call.gradient_of_each if alone else partial(call.gradient, None, None, create_graph)
        question = Question(label, recipe, call.inputs, is_brief=call.is_brief)
        return question.against_oracle(work, oracle.gradient)

    routes = [partial(route, "gradient"), partial(route, "gradient with create_graph", True)]
    if len(call.inputs) > 1 and call.subject.is_typical:
        routes.append(partial(route, "gradient of each input alone", alone=True))
    yield from those_supported(*routes)
    for label, variant in _other_variants(call):
        with suppress(NotImplementedError):
            yield _gradient_in(variant, label, call, oracle)


# A complex number is two floats, so this is the same law.
complex_gradient = law(
    "complex",
    "ab419b49c4aa",
    at=NO_KINK,
    where=lambda s: s.is_complex,
    origin=f"{SLOPES} along the real and the imaginary parts",
)(gradient.check)


def _other_variants(call: Call) -> Iterator[tuple[str, Variant]]:
    subject = call.subject
    if subject.kind == ORDINARY and subject.method:
        yield "gradient of the method", call.variant._replace(as_method=True)
    if subject.kind == ORDINARY and "reads-strides" not in subject.traits:
        yield (
            "gradient of strided tensors",
            call.variant._replace(layout=Layout.STRIDED, incoming=Layout.STRIDED),
        )


def _gradient_in(variant: Variant, label: str, call: Call, oracle: Oracle) -> Finding:
    question = Question(label, recipes.gradient, call.inputs, variant)
    other = attempt(partial(call.varied, variant))
    if isinstance(other, Exception):
        return question.raised(other, "a gradient")
    if not call.same(other.y, call.y):
        return Finding(question, "that of other values")
    return question.against_oracle(other.gradient, oracle.gradient)


@law(
    "float32",
    "3fbc89d341f1",
    at=(ORDINARY, DRAWN),
    where=lambda s: s.is_pure and not s.is_complex,
    origin=f"{SLOPES} in float64",
    builds_on_gradient=True,
)
def float32(call: Call, oracle: Oracle) -> Iterator[Finding]:
    def three_digits(again: bool) -> Estimate | None:
        exact = oracle.gradient(again)
        if exact is None or not oracle.confirms_gradient():
            return None
        return exact.widened(1e-3 * largest_of(exact.values, 1e-2))

    if call.subject.kind == DRAWN:
        yield from _in_dtype("gradient in float32", "float32", call, oracle)
        return
    single = call.variant._replace(real="float32")
    question = Question("gradient in float32", recipes.gradient, call.inputs, single)
    yield question.against_oracle(lambda: call.varied(single).gradient(), three_digits)


@law(
    "second-order",
    "e2f9b0959262",
    at=(ORDINARY, DRAWN, SPECIAL, FAR),
    origin=ORDER_BELOW,
    builds_on_gradient=True,
)
def second_order(call: Call, oracle: Oracle) -> Iterator[Finding]:
    ask = partial(Question, is_brief=call.is_brief)
    question = ask("second derivative", recipes.second_derivative, call.inputs)
    yield question.against_oracle(partial(call.repeated, 2), oracle.second)

    def by_weights() -> Vector:
        leaves = call.leaves()
        seeds = call.tensors(call.weights, call.outputs, requires_grad=True)
        found = call.pull_back(call.run(*leaves), seeds, leaves, create_graph=True)
        return call.flat(
            call.pull_back(found, call.tensors(call.u, call.inputs), seeds), call.outputs
        )

    question = ask("derivative by the incoming gradient", recipes.by_weights, call.outputs)
    yield question.against_oracle(
        by_weights, lambda again: oracle.second() and oracle.tangent(call.u, again)
    )


@law(
    "third-order",
    "67d816657450",
    at=(ORDINARY, SPECIAL),
    where=lambda s: s.is_curved and not s.is_complex,
    origin=ORDER_BELOW,
    builds_on_gradient=True,
)
def third_order(call: Call, oracle: Oracle) -> Iterator[Finding]:
    question = Question("third derivative", recipes.third_derivative, call.inputs)
    yield question.against_oracle(partial(call.repeated, 3), oracle.third)
