"""The laws at a point where the operator is differentiable, by every route to a derivative."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import partial
from typing import Any, Callable, Iterator

from .calls import Call, Slot, Vector, attempt, flat
from .findings import (
    RAISES,
    Finding,
    against_plain,
    against_slopes,
    raised,
    same,
    those_supported,
    undecided,
)
from .points import ORDINARY, READ_STRIDES, pattern
from .slopes import Estimate, dot
from .truth import Truth, weighted_by


def gradients(truth: Truth) -> Iterator[Finding]:
    call = truth.call
    routes: dict[str, Callable[[], Vector]] = {
        "gradient": call.gradient,
        "gradient with create_graph": partial(call.gradient, create_graph=True),
    }
    if len(call.inputs) > 1 and call.point.kind == ORDINARY:
        routes["gradient of each input alone"] = partial(_each_alone, call)
    checks = (
        partial(against_slopes, *each, truth.gradient, call.inputs) for each in routes.items()
    )
    yield from those_supported(*checks)
    if call.point.kind == ORDINARY:
        yield from _other_spellings(truth)


def _other_spellings(truth: Truth) -> Iterator[Finding]:
    """Each counts only where the target has it, and computes the same values with it."""
    call, text = truth.call, truth.call.point.method_call

    def as_method() -> tuple[list[Any], ...]:
        leaves = call.leaves()
        outputs = call.differentiable(call.results(leaves, call=text))
        return outputs, call.tensors(call.weights, call.outputs), leaves

    def with_gaps(values: Vector, slots: list[Slot]) -> list[Any]:
        pairs = (call.torch.stack([each, each], -1) for each in call.tensors(values, slots))
        return [each[..., 0].detach() for each in pairs]

    def strided() -> tuple[list[Any], ...]:
        leaves = [each.requires_grad_() for each in with_gaps(call.x, call.inputs)]
        return call.run(*leaves), with_gaps(call.weights, call.outputs), leaves

    def gradient(recorded: tuple[list[Any], ...]) -> Vector:
        return flat(call.pull_back(*recorded), call.inputs)

    spellings = {"gradient of the method": as_method} if text != call.point.call else {}
    if call.point.operator not in READ_STRIDES:
        spellings["gradient of strided tensors"] = strided
    for label, record in spellings.items():
        with suppress(NotImplementedError):
            recorded = attempt(record)
            if isinstance(recorded, Exception):
                yield raised(label, recorded, "a gradient")
            elif same(flat(recorded[0], call.outputs), call.y):
                work = partial(gradient, recorded)
                yield against_slopes(label, work, truth.gradient, call.inputs)
            else:
                yield Finding(label, "that of other values")


def _each_alone(call: Call) -> Vector:
    """A formula often saves and computes less when the other inputs need no gradient."""
    found = []
    for index, leaf in enumerate(call.leaves()):
        tensors = call.tensors(call.x, call.inputs)
        tensors[index] = leaf
        seeds = call.tensors(call.weights, call.outputs)
        found += call.pull_back(call.run(*tensors), seeds, [leaf])
    return flat(found, call.inputs)


def second_derivatives(truth: Truth) -> Iterator[Finding]:
    call = truth.call
    yield against_slopes("second derivative", partial(truth.repeated, 2), truth.second, call.inputs)

    def by_weights() -> Vector:
        leaves = call.leaves()
        seeds = call.tensors(call.weights, call.outputs, requires_grad=True)
        found = call.pull_back(call.run(*leaves), seeds, leaves, create_graph=True)
        return flat(call.pull_back(found, call.tensors(truth.u, call.inputs), seeds), call.outputs)

    def slopes(again: bool) -> Estimate | None:
        return truth.second() and truth.tangent(truth.u, again)

    yield against_slopes("derivative by the incoming gradient", by_weights, slopes, call.outputs)


def third_derivatives(truth: Truth) -> Iterator[Finding]:
    third = partial(truth.repeated, 3)
    yield against_slopes("third derivative", third, truth.third, truth.call.inputs)


def direction_of_tangent(x: Vector) -> Vector:
    """A huge input moves in proportion, or its output might not move enough to tell."""
    sizes = (abs(each) if 1e6 < abs(each) < math.inf else 1.0 for each in x)
    return [d * size for d, size in zip(pattern(len(x), 0, 2), sizes)]


def tangents(truth: Truth) -> Iterator[Finding]:
    call = truth.call
    whole = direction_of_tangent(call.x)
    routes: dict[str, tuple[Vector, int | None]] = {"tangent": (whole, None)}
    if len(call.inputs) > 1 and call.point.kind == ORDINARY:
        for index, name in enumerate(call.names):
            routes[f"tangent from {name} alone"] = (call.within(whole, index), index)
    for label, (direction, only) in routes.items():
        work, slopes = partial(call.tangent, direction, only), partial(truth.tangent, direction)
        yield against_slopes(label, work, slopes, call.outputs)


def nested_tangents(truth: Truth) -> list[Finding]:
    call, torch = truth.call, truth.call.torch

    def duals(leaves: list[Any]) -> list[Any]:
        make_dual = torch.autograd.forward_ad.make_dual
        return list(map(make_dual, leaves, call.tensors(truth.u, call.inputs)))

    def forward_over_reverse() -> Vector:
        with torch.autograd.forward_ad.dual_level():
            inputs, seeds = duals(call.leaves()), call.tensors(call.weights, call.outputs)
            return call.tangents_of(call.pull_back(call.run(*inputs), seeds, inputs), call.inputs)

    def reverse_over_forward() -> Vector:
        leaves = call.leaves()
        with torch.autograd.forward_ad.dual_level():
            unpack = torch.autograd.forward_ad.unpack_dual
            found = [unpack(each)[1] for each in call.run(*duals(leaves))]
        return call.gradient_from(found, leaves)

    def forward_twice() -> Vector:
        x, u, v = (tuple(call.tensors(each, call.inputs)) for each in (call.x, truth.u, truth.v))
        jvp = torch.func.jvp
        found = jvp(lambda *inputs: jvp(call.run, inputs, u)[1], x, v)[1]
        return [dot(flat(found, call.outputs), call.weights)]

    def twice(again: bool) -> Estimate | None:
        return weighted_by(truth.second(again), truth.v)

    checks = [
        ("forward over reverse", forward_over_reverse, truth.second, call.inputs),
        ("reverse over forward", reverse_over_forward, truth.second, call.inputs),
    ]
    return those_supported(
        *(partial(against_slopes, *check) for check in checks),
        *(
            []
            if "stateful" in call.point.traits  # A transform refuses to write to a buffer.
            else [partial(against_slopes, "forward over forward", forward_twice, twice, None)]
        ),
    )


def _functional_gradient(call: Call) -> Any:
    seeds = call.tensors(call.weights, call.outputs)

    def loss(*inputs: Any) -> Any:
        terms = [
            ((y * w.conj()).real if slot.is_complex else y * w).sum()
            for y, w, slot in zip(call.run(*inputs), seeds, call.outputs)
        ]
        return sum(terms[1:], terms[0])

    return call.torch.func.grad(loss, argnums=tuple(range(len(call.inputs))))


def _agreeing_with_backward(label: str, call: Call, found: Any, points: list[Vector]) -> Finding:
    """A transform always builds a graph, and a formula may depend on that."""
    plain = attempt(lambda: [n for x in points for n in call.gradient(x, create_graph=True)])
    slots = call.inputs * len(points)
    if isinstance(plain, Exception) or not all(map(math.isfinite, plain)):
        return undecided(label, found, slots)
    return against_plain(label, found, plain, slots)


def functional_gradients(call: Call) -> Iterator[Finding]:
    def work() -> Vector:
        return flat(_functional_gradient(call)(*call.tensors(call.x, call.inputs)), call.inputs)

    yield _agreeing_with_backward("func.grad", call, attempt(work), [call.x])


def batched_gradients(call: Call) -> Iterator[Finding]:
    # The second sample stays in the domain, and keeps the ties and zeros of the first.
    points = [call.x, [each * 0.875 for each in call.x]]

    def work() -> Vector:
        samples = [call.tensors(x, call.inputs) for x in points]
        batches = [call.torch.stack(list(each)) for each in zip(*samples)]
        found = call.torch.func.vmap(_functional_gradient(call))(*batches)
        return [n for row in (0, 1) for n in flat([each[row] for each in found], call.inputs)]

    found = attempt(work)
    yield _agreeing_with_backward("vmap of func.grad", call, found, points)


def single_precision(truth: Truth) -> Iterator[Finding]:
    call = truth.call

    def work() -> Vector:
        single = call.torch.float32
        slots = [slot._replace(dtype=single) for slot in call.inputs]
        leaves = call.tensors(call.x, slots, requires_grad=True)
        outputs = call.differentiable(call.results(leaves, call.constants("float32")))
        forms = [slot._replace(dtype=y.dtype) for slot, y in zip(call.outputs, outputs)]
        return flat(call.pull_back(outputs, call.tensors(call.weights, forms), leaves), slots)

    def slopes(again: bool) -> Estimate | None:
        exact, double = truth.gradient(again), attempt(call.gradient)
        if exact is None or isinstance(double, Exception) or not exact.admits_all(double):
            return None
        return exact.widened(1e-3 * max([1e-2, *map(abs, exact.values)]))

    yield against_slopes("gradient in float32", work, slopes, call.inputs)


def incoming_nans(truth: Truth) -> list[Finding]:
    """Which entries are NaN, once NaN has come in as a gradient or as a tangent."""
    call, jacobian = truth.call, truth.jacobian()
    columns = jacobian.columns if jacobian else []
    used = [[abs(slope) > 1e-4 + bound for slope, bound in zip(*each)] for each in columns]
    idle = [not any(each.values) for each in columns]
    selects = "selects" in call.point.traits

    def judged(label: str, found: Any, rules: list[bool | None]) -> Finding:
        if isinstance(found, Exception):
            return raised(label, found)
        nans = [each != each for each in found]
        if all(rule is None for rule in rules):
            return Finding(label, nans)
        return Finding(label, nans, [n if rule is None else rule for n, rule in zip(nans, rules)])

    def backward() -> Finding:
        found = attempt(lambda: call.gradient(weights=[math.nan] * len(call.y)))
        rules = [
            True if any(uses) else False if selects and unused else None
            for uses, unused in zip(used, idle)
        ]
        return judged("NaN in the gradient", found, rules)

    def forward() -> Finding:
        found = attempt(lambda: call.tangent([math.nan] * len(call.x)))
        rules = [True if any(uses) else None for uses in zip(*used)]
        return judged("NaN in the tangent", found, rules)

    def forward_from_idle() -> Finding:
        found = attempt(lambda: call.tangent([math.nan if unused else 1.0 for unused in idle]))
        return judged("NaN in the tangent, from unused inputs", found, [False] * len(call.y))

    def infinite(label: str, work: Any, length: int) -> Finding:
        found = attempt(lambda: work([math.inf] + [1.0] * (length - 1)))
        finite = RAISES if isinstance(found, Exception) else list(map(math.isfinite, found))
        return Finding(f"finite entries after an infinite {label}", finite)

    return those_supported(
        backward,
        forward,
        *([forward_from_idle] if selects and any(idle) else []),
        partial(infinite, "gradient", partial(call.gradient, None), len(call.y)),
        partial(infinite, "tangent", call.tangent, len(call.x)),
    )
