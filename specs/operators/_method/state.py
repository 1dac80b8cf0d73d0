"""The laws about what surrounds a call: in-place changes, checkpointing and grad modes."""

from __future__ import annotations

import zlib
from functools import partial
from typing import Any, Iterator

from .calls import Call, Vector, attempt, flat, floats, is_inexact, slot_of
from .findings import Finding, against_plain, raised, same, those_supported, undecided
from .points import ORDINARY, pattern


def _plain_gradient(call: Call) -> Vector:
    found: Vector | Exception = attempt(call.gradient)
    if isinstance(found, Exception):
        raise NotImplementedError(f"the plain backward pass raises: {found}")
    return found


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


def changes_in_place(call: Call) -> Iterator[Finding]:
    plain = _plain_gradient(call)

    def recorded() -> tuple[list[Any], list[Any], dict[str, Any]]:
        leaves, constants = call.leaves(), call.constants()
        results = call.results(leaves, constants)
        outputs = {f"output {n}": each for n, each in enumerate(results) if hasattr(each, "dtype")}
        return leaves, results, {**dict(zip(call.names, leaves)), **constants, **outputs}

    def after_changing(name: str) -> Any:
        leaves, results, tensors = recorded()
        try:
            _overwrite(call, tensors[name])
        except Exception as refusal:  # An expanded view, for one, cannot be written to.
            if name == call.names[0]:
                raise NotImplementedError(f"an input cannot be changed: {refusal}") from refusal
            return refusal
        return attempt(lambda: call.gradient_from(call.differentiable(results), leaves))

    outcomes = {name: after_changing(name) for name in recorded()[2]}
    refused = [name for name, found in outcomes.items() if isinstance(found, Exception)]
    stale = [name for name in outcomes if name not in refused and not same(outcomes[name], plain)]
    yield Finding("tensors whose change silently alters the gradient", stale, [])
    yield Finding("tensors whose change makes backward raise", refused)
    yield _unnoticed_writes(call, call.point.call)


def _unnoticed_writes(call: Call, text: str) -> Finding:
    """Another operation has saved each argument before the call."""
    inputs, constants = call.tensors(call.x, call.inputs), call.constants()
    watched = {}
    for name, tensor in {**dict(zip(call.names, inputs)), **constants}.items():
        slot = slot_of(tensor)
        if is_inexact(tensor) and not slot.is_complex:
            ones = [1.0] * slot.size
            (factor,), seeds = (
                call.tensors(ones, [slot], requires_grad=flag) for flag in (True, False)
            )
            backward = partial(call.pull_back, [factor * tensor], seeds, [factor])
            watched[name] = floats(tensor), backward
    call.results(inputs, constants, text)
    unnoticed = []
    for name, (before, backward) in watched.items():
        found = attempt(backward)
        if not isinstance(found, Exception) and not same(floats(found[0]), before):
            unnoticed.append(name)
    return Finding("arguments that the call overwrites unnoticed", unnoticed, [])


def in_place_forms(call: Call) -> Iterator[Finding]:
    text, direction = call.point.in_place_call, pattern(len(call.x), 0, 2)

    def in_place(first: Any, *rest: Any) -> list[Any]:
        written = first.clone()
        call.results([written, *rest], call=text)
        return [written]

    def derivative(function: Any, order: int) -> Vector:
        leaves = call.leaves()
        seeds = call.tensors(call.weights, call.outputs)
        found = call.pull_back(function(*leaves), seeds, leaves, create_graph=order > 1)
        if order > 1:
            found = call.pull_back(found, call.tensors(direction, call.inputs), leaves)
        return flat(found, call.inputs)

    def tangent(function: Any) -> Vector:
        forward_ad = call.torch.autograd.forward_ad
        with forward_ad.dual_level():
            both = (call.tensors(each, call.inputs) for each in (call.x, direction))
            return call.tangents_of(function(*map(forward_ad.make_dual, *both)), call.outputs)

    def compared(label: str, route: Any, slots: Any) -> Finding:
        found, plain = (attempt(partial(route, each)) for each in (in_place, call.run))
        if isinstance(found, Exception) or isinstance(plain, Exception):
            return undecided(label, found, slots)  # A refusal is allowed; a wrong number is not.
        return against_plain(label, found, plain, slots)

    written = attempt(lambda: flat(in_place(*call.tensors(call.x, call.inputs)), call.outputs))
    if isinstance(written, Exception):
        raise NotImplementedError(f"the in-place form raises: {written}")
    if not same(written, call.y):
        yield against_plain("value", written, call.y, call.outputs)
        return
    yield from those_supported(
        partial(compared, "gradient", partial(derivative, order=1), call.inputs),
        partial(compared, "second derivative", partial(derivative, order=2), call.inputs),
        partial(compared, "tangent", tangent, call.outputs),
    )
    if call.point.kind == ORDINARY:
        yield _unnoticed_writes(call, text)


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


def checkpoints(call: Call) -> list[Finding]:
    torch, is_random = call.torch, "random" in call.point.traits
    _plain_gradient(call)

    def effects(reentrant: bool | None, seed: int) -> dict[str, Vector]:
        leaves, constants = call.leaves(), call.constants()

        def region(*inputs: Any) -> tuple[Any, ...]:
            return tuple(call.differentiable(call.results(inputs, constants, seeded=False)))

        if is_random:
            torch.manual_seed(seed)
        if reentrant is None:
            outputs = region(*leaves)
        else:
            outputs = _checkpointed(torch, region, leaves, reentrant)
        values = flat(outputs, call.outputs)
        pairs = zip(outputs, call.tensors(call.weights, call.outputs))
        roots = [(y, w) for y, w in pairs if y.requires_grad]
        if roots:
            torch.autograd.backward([y for y, _ in roots], [w for _, w in roots])
        return {
            "output": values,
            "gradient": flat([leaf.grad for leaf in leaves], call.inputs),
            **{name: floats(tensor) for name, tensor in constants.items()},
            "the next random number": floats(torch.rand(1)) if is_random else [],
        }

    def changed(reentrant: bool) -> Finding:
        # A fault can read uninitialised memory, so only the names are recorded. The seed is new
        # and the plain run comes last, or that memory could still hold the right numbers.
        seed = zlib.crc32(f"{call.point.case} {reentrant}".encode())
        label = f"changed by use_reentrant={reentrant}"
        found = attempt(partial(effects, reentrant, seed))
        if isinstance(found, Exception):
            _require_working_checkpoint(torch, reentrant)
            return raised(label, found, [])
        plain = effects(None, seed)
        names = [name for name in plain if not same(found[name], plain[name])]
        return Finding(label, names, [])

    return those_supported(partial(changed, False), partial(changed, True))


def recordings(call: Call, mode: str) -> Iterator[Finding]:
    def work() -> tuple[list[bool], Vector]:
        leaves = call.leaves()
        with getattr(call.torch, mode)():
            outputs = call.run(*leaves)
        return [each.grad_fn is not None for each in outputs], flat(outputs, call.outputs)

    found = attempt(work)
    if isinstance(found, Exception):
        yield raised("outputs with a grad_fn", found, 0)
        return
    yield Finding("outputs with a grad_fn", sum(found[0]), 0)
    recorded = flat(call.run(*call.leaves()), call.outputs)
    yield Finding("values as in grad mode", same(found[1], recorded), True)
