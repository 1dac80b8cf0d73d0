"""The laws about what surrounds a call: in-place changes, checkpointing and grad modes."""

from __future__ import annotations

import zlib
from functools import partial
from typing import Any, Iterator

from conformance.laws import recipes
from conformance.laws.calls import Call, attempt
from conformance.laws.findings import Finding, Question, those_supported
from conformance.laws.law import law
from conformance.laws.oracles import Oracle
from conformance.laws.subjects import EDGE, KINK, ORDINARY, SPECIAL, Function
from conformance.laws.vectors import Vector, a_few, floats, is_inexact, slot_of

_PLAIN = Question("gradient", recipes.gradient)


def _overwrite(call: Call, tensor: Any) -> None:
    """With values that change every sign and mask, and that stay valid as indices."""
    slot, old = slot_of(tensor), floats(tensor)
    new: list[Any]
    if is_inexact(tensor):  # This one is added.
        new = [0.25 - each * (2.5 + index % 3) for index, each in enumerate(old)]
    elif old and isinstance(old[0], bool):
        new = [not each for each in old]
    else:
        new = old[1:] + old[:1]
    with call.torch.no_grad():
        (tensor.add_ if is_inexact(tensor) else tensor.copy_)(call.tensors(new, [slot])[0])


@law("mutation", "a6b630121d4f", at=(ORDINARY,), origin="the same call without the change")
def mutation(call: Call, oracle: Oracle) -> Iterator[Finding]:
    def about(label: str, keys: list[str | int]) -> Finding:
        recipe = partial(recipes.mutation, changed=keys[0] if keys else call.names[0])
        names = [f"output {key}" if isinstance(key, int) else key for key in keys]
        return Finding(Question(label, recipe), names)

    plain = attempt(call.gradient)
    if isinstance(plain, Exception):
        yield _PLAIN.raised(plain)
        return
    outcomes = {key: _after_changing(call, key) for key in a_few(list(_recorded(call)[2]), 99)}
    refused = [key for key, found in outcomes.items() if isinstance(found, Exception)]
    stale = [key for key in outcomes if key not in refused and not call.same(outcomes[key], plain)]
    yield about("tensors whose change silently alters the gradient", stale)._replace(right=[])
    yield about("tensors whose change makes backward raise", refused)
    yield _unnoticed_writes(call, call.variant.function(call.subject))


def _recorded(call: Call) -> tuple[list[Any], list[Any], dict[str | int, Any]]:
    """The leaves, the results, and every tensor: an input by its name, an output by its number."""
    leaves, constants = call.leaves(), call.constants()
    results = call.results(leaves, constants)
    outputs = [(n, each) for n, each in enumerate(results) if hasattr(each, "dtype")]
    return leaves, results, dict([*zip(call.names, leaves), *constants.items(), *outputs])


def _after_changing(call: Call, key: str | int) -> Any:
    leaves, results, tensors = _recorded(call)
    try:
        _overwrite(call, tensors[key])
    except Exception as refusal:  # An expanded view, for one, cannot be written to.
        if key == call.names[0]:
            raise NotImplementedError(f"an input cannot be changed: {refusal}") from refusal
        return refusal
    return attempt(lambda: call.gradient_from(call.differentiable(results), leaves))


def _unnoticed_writes(call: Call, function: Function) -> Finding:
    """Another operation has saved each argument before the call."""
    inputs, constants = call.arguments(), call.constants()
    watched = {}
    for name, tensor in {**dict(zip(call.names, inputs)), **constants}.items():
        slot = slot_of(tensor)
        if is_inexact(tensor) and not slot.is_complex:
            ones = [1.0] * slot.size
            (factor,), seeds = (
                call.tensors(ones, [slot], requires_grad=flag) for flag in (True, False)
            )
            backward = partial(call.pull_back, [factor * tensor], seeds, [factor])
            watched[name] = call.numbers(tensor), backward
    call.results(inputs, constants, function)
    unnoticed = []
    for name, (before, backward) in watched.items():
        found = attempt(backward)
        if not isinstance(found, Exception) and not call.same(call.numbers(found[0]), before):
            unnoticed.append(name)
    recipe = partial(recipes.overwritten, function=function, name=(unnoticed or call.names)[0])
    return Question("arguments that the call overwrites unnoticed", recipe).compared(unnoticed, [])


@law("read-only", "8a4d19e6c2f0", at=(ORDINARY,), origin="the rule")
def read_only(call: Call, oracle: Oracle) -> Iterator[Finding]:
    """Another operation may be sent the same gradient, or have saved the same tensor."""

    def changed() -> list[str]:
        leaves, results, tensors = _recorded(call)
        outputs, seeds = call.differentiable(results), call.tensors(call.weights, call.outputs)
        watched = {f"output {k}" if isinstance(k, int) else k: each for k, each in tensors.items()}
        watched.update((f"the gradient of {s.name}", each) for s, each in zip(call.outputs, seeds))
        before = {name: call.numbers(each) for name, each in watched.items()}
        call.pull_back(outputs, seeds, leaves)
        return [
            name
            for name, each in watched.items()
            if not call.same(call.numbers(each), before[name])
        ]

    question, found = Question("tensors that backward changes", recipes.read_only), attempt(changed)
    yield question.raised(found) if isinstance(found, Exception) else question.compared(found, [])


@law(
    "in-place",
    "9fd8183c18ab",
    at=(ORDINARY, SPECIAL, KINK, EDGE),
    where=lambda s: s.in_place is not None,
    origin="the plain form",
    may_raise=True,
)
def in_place(call: Call, oracle: Oracle) -> Iterator[Finding]:
    run = partial(_run_in_place, call)

    def compared(label: str, order: int) -> Finding:
        """Order 0 is the tangent."""
        route = partial(_derivative, order=order) if order else _tangent
        recipe = partial(recipes.in_place, order=order)
        question = Question(label, recipe, call.inputs if order else call.outputs)
        found, plain = (attempt(partial(route, call, each)) for each in (run, call.run))
        if isinstance(found, Exception) or isinstance(plain, Exception):
            return question.undecided(found)  # A refusal is allowed; a wrong number is not.
        return question.against_plain(found, plain, call)

    written = attempt(lambda: call.flat(run(*call.arguments()), call.outputs))
    if isinstance(written, Exception):
        raise NotImplementedError(f"the in-place form raises: {written}")
    if not call.same(written, call.y):
        yield Question("value", recipes.in_place, call.outputs).against_plain(written, call.y, call)
        return
    orders = {"gradient": 1, "second derivative": 2, "tangent": 0}
    yield from those_supported(*(partial(compared, *each) for each in orders.items()))
    if call.subject.kind == ORDINARY and call.subject.in_place:
        yield _unnoticed_writes(call, call.subject.in_place)


def _run_in_place(call: Call, first: Any, *rest: Any) -> list[Any]:
    written = first.clone()
    call.results([written, *rest], function=call.subject.in_place)
    return [written]


def _derivative(call: Call, run: Any, order: int) -> Vector:
    leaves = call.leaves()
    seeds = call.tensors(call.weights, call.outputs)
    found = call.pull_back(run(*leaves), seeds, leaves, create_graph=order > 1)
    if order > 1:
        found = call.pull_back(found, call.tensors(call.u, call.inputs), leaves)
    return call.flat(found, call.inputs)


def _tangent(call: Call, run: Any) -> Vector:
    forward_ad = call.torch.autograd.forward_ad
    with forward_ad.dual_level():
        both = (call.tensors(each, call.inputs) for each in (call.x, call.u))
        return call.tangents_of(run(*map(forward_ad.make_dual, *both)), call.outputs)


def _checkpointed(torch: Any, region: Any, leaves: list[Any], reentrant: bool) -> Any:
    checkpoint = torch.utils.checkpoint.checkpoint
    try:
        return checkpoint(region, *leaves, use_reentrant=reentrant)
    except (TypeError, ValueError) as error:
        if not (reentrant and "use_reentrant" in str(error)):
            raise
        return checkpoint(region, *leaves)  # From before the keyword, when there was one kind.


def _require_working_checkpoint(torch: Any, reentrant: bool) -> None:
    """Or no operator is to blame. In PyTorch 1.1, any earlier error in grad() breaks it."""
    x = torch.ones(1, requires_grad=True)
    error = attempt(lambda: _checkpointed(torch, lambda x: x * x, [x], reentrant).sum().backward())
    if isinstance(error, Exception):
        raise NotImplementedError(f"checkpoint raises even for x * x: {error}")


@law("checkpoint", "6fc1b13de0bc", at=(ORDINARY,), origin="the same call without checkpoint")
def checkpoint(call: Call, oracle: Oracle) -> list[Finding]:
    def changed(reentrant: bool) -> Finding:
        # A fault can read uninitialised memory, so only the names are recorded. The seed is new
        # and the plain run comes last, or that memory could still hold the right numbers.
        seed = zlib.crc32(f"{call.subject.name} {reentrant}".encode())
        recipe = partial(recipes.checkpoint, reentrant=reentrant)
        question = Question(f"changed by use_reentrant={reentrant}", recipe)
        found = attempt(partial(_effects, call, reentrant, seed))
        if isinstance(found, Exception):
            _require_working_checkpoint(call.torch, reentrant)
            return question.raised(found, [])
        plain = _effects(call, None, seed)
        return question.compared(
            [name for name in plain if not call.same(found[name], plain[name])], []
        )

    plain = attempt(call.gradient)
    if isinstance(plain, Exception):
        return [_PLAIN.raised(plain)]
    return those_supported(partial(changed, False), partial(changed, True))


def _effects(call: Call, reentrant: bool | None, seed: int) -> dict[str, Vector]:
    torch, is_random = call.torch, "random" in call.subject.traits
    leaves, constants = call.leaves(), call.constants()

    def region(*inputs: Any) -> tuple[Any, ...]:
        return tuple(call.differentiable(call.results(inputs, constants, seeded=False)))

    if is_random:
        torch.manual_seed(seed)
    if reentrant is None:
        outputs = region(*leaves)
    else:
        outputs = _checkpointed(torch, region, leaves, reentrant)
    values = call.flat(outputs, call.outputs)
    pairs = zip(outputs, call.tensors(call.weights, call.outputs))
    roots = [(y, w) for y, w in pairs if y.requires_grad]
    if roots:
        torch.autograd.backward([y for y, _ in roots], [w for _, w in roots])
    return {
        "output": values,
        "gradient": call.flat([leaf.grad for leaf in leaves], call.inputs),
        **{name: call.numbers(tensor) for name, tensor in constants.items()},
        "the next random number": floats(torch.rand(1)) if is_random else [],
    }


@law("no-grad", "ce832e015b12", at=(ORDINARY,), origin="the rule")
def no_grad(call: Call, oracle: Oracle) -> Iterator[Finding]:
    return _records_nothing(call, "no_grad")


@law("inference-mode", "b867e8bac411", at=(ORDINARY,), origin="the rule")
def inference_mode(call: Call, oracle: Oracle) -> Iterator[Finding]:
    return _records_nothing(call, "inference_mode")


def _records_nothing(call: Call, mode: str) -> Iterator[Finding]:
    def work() -> tuple[list[bool], Vector]:
        leaves = call.leaves()
        with getattr(call.torch, mode)():
            outputs = call.run(*leaves)
        return [each.grad_fn is not None for each in outputs], call.flat(outputs, call.outputs)

    recipe = partial(recipes.under_mode, mode=mode)
    question, found = Question("outputs with a grad_fn", recipe), attempt(work)
    if isinstance(found, Exception):
        yield question.raised(found, 0)
        return
    yield question.compared(sum(found[0]), 0)
    recorded = call.flat(call.run(*call.leaves()), call.outputs)
    yield Question("values as in grad mode", recipe).compared(call.same(found[1], recorded), True)
