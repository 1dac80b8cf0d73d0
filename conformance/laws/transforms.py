"""The laws of the other routes to a derivative: forward mode, torch.func, and a NaN sent in."""

from __future__ import annotations

import math
from functools import partial
from operator import mul
from typing import Any, Callable, Iterator, NamedTuple, Sequence

from conformance.laws import recipes
from conformance.laws.calls import Call, attempt
from conformance.laws.findings import RAISES, Finding, Question, those_supported
from conformance.laws.kinks import tangents_at_a_kink
from conformance.laws.law import law
from conformance.laws.oracles import Oracle, weighted_by
from conformance.laws.packed import count, is_not_finite, joined, largest_of, mapped, replaced
from conformance.laws.script import Lines
from conformance.laws.slopes import Estimate
from conformance.laws.smooth import NO_KINK, ORDER_BELOW, SLOPES
from conformance.laws.subjects import EDGE, KINK, ORDINARY, SPECIAL
from conformance.laws.vectors import Vector, a_few, dot


@law("forward-mode", "468db58cf49b", at=(*NO_KINK, KINK, EDGE), origin=SLOPES)
def forward_mode(call: Call, oracle: Oracle) -> Iterator[Finding]:
    def along(label: str, direction: Vector, only: int | None = None) -> Finding:
        recipe = partial(recipes.tangent, direction=direction, only=only)
        return Question(label, recipe, call.outputs, is_brief=call.is_brief).against_oracle(
            partial(call.tangent, direction, only), partial(oracle.tangent, direction)
        )

    if call.subject.kind == KINK:
        yield from tangents_at_a_kink(call, oracle)
        return
    whole = direction_of_tangent(call)
    yield along("tangent", whole)
    if len(call.inputs) > 1 and call.subject.is_typical:
        for index, name in a_few(list(enumerate(call.names)), 9):
            yield along(f"tangent from {name} alone", call.within(whole, index), index)


def direction_of_tangent(call: Call) -> Vector:
    """A huge input moves in proportion, or its output might not move enough to tell."""
    if largest_of(call.x) <= 1e6:
        return call.u
    sizes = mapped(lambda x: replaced(abs(x), (abs(x) <= 1e6) | is_not_finite(x), 1.0), call.x)
    return mapped(mul, call.u, sizes)


@law(
    "nested-forward",
    "99aa8e805d6b",
    at=(ORDINARY, SPECIAL),
    where=lambda s: s.is_curved,
    origin=ORDER_BELOW,
    builds_on_gradient=True,
)
def nested_forward(call: Call, oracle: Oracle) -> list[Finding]:
    def slopes(again: bool) -> Estimate | None:
        return weighted_by(oracle.second(again), call.v)

    over = Question("forward over reverse", recipes.forward_over_reverse, call.inputs)
    under = Question("reverse over forward", recipes.reverse_over_forward, call.inputs)
    twice = Question("forward over forward", recipes.forward_twice)
    checks = [
        partial(over.against_oracle, partial(_forward_over_reverse, call), oracle.second),
        partial(under.against_oracle, partial(_reverse_over_forward, call), oracle.second),
    ]
    if "stateful" not in call.subject.traits:  # A transform refuses to write to a buffer.
        checks.append(partial(twice.against_oracle, partial(_forward_twice, call), slopes))
    return those_supported(*checks)


def _duals(call: Call, leaves: list[Any]) -> list[Any]:
    make_dual = call.torch.autograd.forward_ad.make_dual
    return list(map(make_dual, leaves, call.tensors(call.u, call.inputs)))


def _forward_over_reverse(call: Call) -> Vector:
    with call.torch.autograd.forward_ad.dual_level():
        inputs, seeds = _duals(call, call.leaves()), call.tensors(call.weights, call.outputs)
        return call.tangents_of(call.pull_back(call.run(*inputs), seeds, inputs), call.inputs)


def _reverse_over_forward(call: Call) -> Vector:
    leaves, forward_ad = call.leaves(), call.torch.autograd.forward_ad
    with forward_ad.dual_level():
        found = [forward_ad.unpack_dual(each)[1] for each in call.run(*_duals(call, leaves))]
    return call.gradient_from(found, leaves)


def _forward_twice(call: Call) -> Vector:
    x, u, v = (tuple(call.tensors(each, call.inputs)) for each in (call.x, call.u, call.v))
    jvp = call.torch.func.jvp
    found = jvp(lambda *inputs: jvp(call.run, inputs, u)[1], x, v)[1]
    return [dot(call.flat(found, call.outputs), call.weights)]


@law(
    "func-grad",
    "be6e2e835bd9",
    at=(ORDINARY, KINK),
    where=lambda s: "stateful" not in s.traits,
    origin="the plain backward pass",
    builds_on_gradient=True,
)
def func_grad(call: Call, oracle: Oracle) -> Iterator[Finding]:
    def work() -> Vector:
        return call.flat(_functional_gradient(call)(*call.arguments()), call.inputs)

    question = Question("func.grad", recipes.transformed, call.inputs)
    yield _against_backward(question, call, attempt(work), [call.x])


@law(
    "vmap",
    "0b611d2166f4",
    at=(ORDINARY, SPECIAL, KINK),
    where=lambda s: s.is_pure,
    origin="a plain backward pass for each sample",
    builds_on_gradient=True,
)
def vmap(call: Call, oracle: Oracle) -> Iterator[Finding]:
    factor = 0.875  # The second sample stays in the domain, and keeps the first's ties and zeros.
    points = [call.x, mapped(lambda each: each * factor, call.x)]

    def work() -> Vector:
        samples = [call.arguments(x) for x in points]
        batches = [call.torch.stack(list(each)) for each in zip(*samples)]
        found = call.torch.func.vmap(_functional_gradient(call))(*batches)
        return joined([call.flat([each[row] for each in found], call.inputs) for row in (0, 1)])

    recipe = partial(recipes.transformed, second_sample=factor)
    question = Question("vmap of func.grad", recipe, call.inputs * len(points))
    yield _against_backward(question, call, attempt(work), points)


def _functional_gradient(call: Call) -> Any:
    seeds = call.tensors(call.weights, call.outputs)

    def loss(*inputs: Any) -> Any:
        terms = [
            ((y * w.conj()).real if slot.is_complex else y * w).sum()
            for y, w, slot in zip(call.run(*inputs), seeds, call.outputs)
        ]
        return sum(terms[1:], terms[0])

    return call.torch.func.grad(loss, argnums=tuple(range(len(call.inputs))))


def _against_backward(question: Question, call: Call, found: Any, points: list[Vector]) -> Finding:
    """A transform always builds a graph, and a formula may depend on that."""
    plain = attempt(lambda: joined([call.gradient(x, create_graph=True) for x in points]))
    if isinstance(plain, Exception) or count(is_not_finite, plain):
        return question.undecided(found)
    return question.against_plain(found, plain, call)


@law(
    "incoming-nan",
    "a3d28ba55e24",
    at=(ORDINARY,),
    where=lambda s: not s.is_large,
    origin="the slopes, which say what depends on what; True is NaN",
    builds_on_gradient=True,
)
def incoming_nan(call: Call, oracle: Oracle) -> list[Finding]:
    columns = oracle.columns()
    used = [[abs(slope) > 1e-4 + bound for slope, bound in zip(*each)] for each in columns]
    idle = [not any(each.values) for each in columns]
    selects = "selects" in call.subject.traits
    of_inputs = [any(u) or (False if selects and i else None) for u, i in zip(used, idle)]
    of_outputs = [any(uses) or None for uses in zip(*used)]
    back = _Way("gradient", partial(call.gradient, None), recipes.incoming_gradient, len(call.y))
    forth = _Way("tangent", call.tangent, recipes.incoming_tangent, len(call.x))
    checks = [partial(back.nans, of_inputs), partial(forth.nans, of_outputs)]
    if selects and any(idle):
        checks.append(partial(forth.nans, [False] * len(call.y), unused=idle))
    return those_supported(*checks, back.finite, forth.finite)


class _Way(NamedTuple):
    """To send numbers through a call: backward as a gradient, or forward as a tangent."""

    name: str
    send: Callable[[Vector], Vector]
    recipe: Callable[..., Lines]
    length: int

    def nans(self, rules: Sequence[bool | None], unused: Sequence[bool] = ()) -> Finding:
        """A rule says whether an entry must be NaN, and is None where it may be."""
        sent = [math.nan if each else 1.0 for each in unused or [True] * self.length]
        label = f"NaN in the {self.name}" + ", from unused inputs" * bool(unused)
        question = Question(label, partial(self.recipe, sent=sent))
        found = attempt(partial(self.send, sent))
        if isinstance(found, Exception):
            return question.raised(found)
        nans = [each != each for each in found]
        if all(rule is None for rule in rules):
            return Finding(question, nans)
        return question.compared(nans, [n if due is None else due for n, due in zip(nans, rules)])

    def finite(self) -> Finding:
        sent = [math.inf] + [1.0] * (self.length - 1)
        found = attempt(partial(self.send, sent))
        finite = RAISES if isinstance(found, Exception) else list(map(math.isfinite, found))
        label = f"finite entries after an infinite {self.name}"
        return Finding(Question(label, partial(self.recipe, sent=sent)), finite)
