"""For each question of a law, the lines that ask it again and measure its right answer."""

from __future__ import annotations

import math

from conformance.laws.calls import Call, attempt
from conformance.laws.findings import Miss
from conformance.laws.script import STEP, Lines, Script, source_of
from conformance.laws.subjects import Function
from conformance.laws.vectors import Vector, axis, dot

_FORWARD_AD = "from torch.autograd import forward_ad"


def value(script: Script) -> Lines:
    yield from (script.define(each, needs_grad=False) for each in script.subject.inputs)
    yield f"print('observed', {script.source})"


def values_nearby(script: Script) -> Lines:
    yield from script.setup(needs_grad=False)
    yield f"direction = {script.like_inputs(script.call.u)}"
    yield f"print('observed', {script.applied})"
    for step in (100 * STEP, STEP):
        yield f"print('slope with the step {step:g}', {script.difference('f', step)})"


def gradient(script: Script, create_graph: bool = False, alone: bool = False) -> Lines:
    yield from script.setup()
    yield script.weights()
    if alone:
        for name in script.names:
            others = (each if each == name else f"{each}.detach()" for each in script.names)
            yield f"print('observed', torch.autograd.grad(f({', '.join(others)}), {name}, weights))"
    else:
        gradients = script.gradient("", ", create_graph=True" * create_graph)
        yield f"print('observed', {script.at_worst(gradients)})"
    variant = script.variant
    is_narrowed = not {variant.real, variant.others} <= {variant.exact, None}
    if is_narrowed or variant.layout.repeats or variant.incoming.repeats:
        yield from _in_float64(script)
        return
    if script.worst:
        yield from _slope_at_worst(script, script.worst)
    call, truth = script.call, script.oracle.gradient()
    if truth is None or not call.x or call.is_large or script.worst:
        return
    found = attempt(lambda: call.gradient(create_graph=create_graph))
    places = range(0 if isinstance(found, Exception) else len(call.x))
    entry = next((index for index in places if not truth.admits(index, found[index])), 0)
    yield "# Each expected entry is a slope of the weighted output, such as this one."
    yield f"direction = {script.like_inputs(axis(len(call.x), entry))}"
    step = STEP if call.is_double else 1e-2
    slope = script.difference("f", step * script.oracle.units()[entry])
    yield f"print('slope', {script.weighted(slope)}.item())"


def _in_float64(script: Script) -> Lines:
    floating = [e.name for e in script.subject.inputs if e.dtype in ("float64", "complex128")]
    names, exact = ", ".join([*floating, "weights"]), script.variant.exact
    yield f"wide = lambda t: t.to(torch.promote_types(t.dtype, torch.{exact})).contiguous()"
    yield f"{names} = map(wide, ({names}))"
    yield f"print('in {exact} and contiguous', {script.at_worst(script.gradient())})"


def _slope_at_worst(script: Script, worst: Miss) -> Lines:
    yield f"direction = [torch.zeros_like(each) for each in {script.inputs}]"
    place = f"[{script.names.index(worst.tensor)}][{worst.element}]"
    yield f"direction{place} = {'1j' if worst.is_imaginary else 1}"
    yield f"print('slope', {script.weighted(script.difference('f', script.step))}.item())"


def _tangent(script: Script, name: str = "'observed'", only: int | None = None) -> Lines:
    yield "with forward_ad.dual_level():"
    tangent = f"forward_ad.unpack_dual(f({script.duals(only)}))[1]"
    yield f"    print({name}, {script.at_worst(tangent, of_inputs=False)})"


def incoming_tangent(script: Script, sent: Vector, only: int | None = None) -> Lines:
    yield _FORWARD_AD
    yield from script.setup(needs_grad=False)
    yield f"direction = {script.like_inputs(sent)}"
    yield from _tangent(script, only=only)


def incoming_gradient(script: Script, sent: Vector) -> Lines:
    yield from script.setup()
    yield script.weights(sent)
    yield f"print('observed', {script.gradient()})"


def tangent(script: Script, direction: Vector, only: int | None) -> Lines:
    yield from incoming_tangent(script, script.call.u if script.call.is_large else direction, only)
    if script.call.is_large and only is not None:
        yield f"direction = [d * (n == {only}) for n, d in enumerate(direction)]"
    slope = f"({script.difference('f', script.step)})"
    yield f"print('slope', {script.at_worst(slope, of_inputs=False)})"


def tangents_at_a_kink(script: Script) -> Lines:
    size = len(script.call.x)
    yield _FORWARD_AD
    yield from script.setup(needs_grad=False)
    yield "# Each tangent is one column of the rows above."
    yield f"for direction in [{', '.join(script.like_inputs(axis(size, n)) for n in range(size))}]:"
    yield from (f"    {line}" for line in _tangent(script))


def kink(script: Script, create_graph: bool = False) -> Lines:
    call = script.call
    options = ", retain_graph=True" + ", create_graph=True" * create_graph
    yield from script.setup()
    yield f"for output in {script.applied}.reshape(-1):"
    yield f"    print('observed', torch.autograd.grad(output, {script.inputs}{options}))"
    yield "# A subgradient g has g.d <= slope(d) for every d. The least has slope(-g) = -g.g too."
    yield "# At a concave kink, the same holds for -f."
    rows = attempt(lambda: call.gradient(weights=[1.0] * len(call.y)))
    usable = not isinstance(rows, Exception) and 0 < dot(rows, rows) < math.inf
    direction = [round(each, 7) for each in rows] if usable else [1.0] * len(call.x)
    yield f"direction = {script.like_inputs(direction)}"
    for name, step in (("d", STEP), ("-d", -STEP)):
        rise = f"f({script.moved(step)}) - {script.applied}"
        yield f"print('slope({name})', ({rise}).detach() / {STEP:g})"


def continuity(script: Script, is_forward: bool = False) -> Lines:
    (name,) = script.names
    if is_forward:
        yield from incoming_tangent(script, [1.0])
    else:
        yield from script.setup()
        yield f"print('observed', torch.autograd.grad({script.applied}, {name}))"
    side = "-" if math.isnan(script.oracle.around().at([1.0], 1e-4)[0]) else "+"
    yield "for gap in (1e-4, 1e-7, 1e-10):"
    yield f"    slope = (f({name} {side} 2 * gap) - f({name} {side} gap)) / ({side}gap)"
    yield "    print('slope beside the point', slope.item())"


def _leaves_the_graph(call: Call, order: int) -> bool:
    """Whether a derivative below `order` is constant, so that backward through it would raise."""
    leaves = call.leaves()
    found = call.run(*leaves)
    seeds = [(call.weights, call.outputs), (call.u, call.inputs), (call.v, call.inputs)]
    for seed in seeds[:order]:
        if not all(each is not None and each.requires_grad for each in found):
            return True
        found = call.pull_back(found, call.tensors(*seed), leaves, create_graph=True)
    return any(each is None for each in found)


def _derivatives(script: Script, order: int) -> Lines:
    names, inputs, output = script.arguments, script.inputs, script.applied
    yield from script.setup()
    yield f"def gradient({names}):"
    if attempt(lambda: _leaves_the_graph(script.call, order)) is True:
        yield f"    zero = sum(0 * (each**3).real.sum() for each in {inputs})  # Keeps a graph."
        output += " + zero"
    yield f"    return torch.autograd.grad({output}, {inputs}, weights, create_graph=True)\n\n"
    if order == 3:
        yield f"def second({names}):"
        yield f"    first = gradient({names})"
        yield f"    return torch.autograd.grad(first, {inputs}, direction, create_graph=True)\n\n"
    yield script.weights()
    yield f"direction = {script.like_inputs(script.call.u)}"


def _slope_of(script: Script, below: str = "gradient", along: str = "direction") -> Lines:
    step = 10 * script.step
    sides = (f"{below}({script.moved(each, along)})" for each in (step, -step))
    yield f"sides = zip({', '.join(sides)})"
    slopes = f"[(right - left).detach() / {2 * step:g} for right, left in sides]"
    yield f"print('slope', {script.at_worst(slopes)})"


def _backward_through(script: Script, below: str, along: str) -> Lines:
    roots = f"{below}({script.arguments})"
    found = f"torch.autograd.grad({roots}, {script.inputs}, {along})"
    yield f"print('observed', {script.at_worst(found)})"
    yield from _slope_of(script, below, along)


def second_derivative(script: Script) -> Lines:
    yield from _derivatives(script, 2)
    yield from _backward_through(script, "gradient", "direction")


def third_derivative(script: Script) -> Lines:
    yield from _derivatives(script, 3)
    yield f"other = {script.like_inputs(script.call.v)}"
    yield from _backward_through(script, "second", "other")


def by_weights(script: Script) -> Lines:
    yield from _derivatives(script, 2)
    yield "weights.requires_grad_()"
    roots = f"gradient({script.arguments})"
    yield f"print('observed', torch.autograd.grad({roots}, weights, direction))"
    yield f"print('slope', {script.difference('f', script.step)})"


def forward_twice(script: Script) -> Lines:
    yield from _derivatives(script, 1)
    yield f"other = {script.like_inputs(script.call.v)}"
    yield "inner = lambda *inputs: torch.func.jvp(f, inputs, direction)[1]"
    yield f"twice = torch.func.jvp(inner, {script.inputs}, other)[1]"
    yield f"print('observed', {script.weighted('twice')})"
    yield "# That should be the sum of these slopes times `other`."
    yield from _slope_of(script)


def forward_over_reverse(script: Script) -> Lines:
    yield _FORWARD_AD
    yield from _derivatives(script, 1)
    yield "with forward_ad.dual_level():"
    yield f"    found = {script.gradient(f'f({script.duals()})')}"
    yield "    print('observed', [forward_ad.unpack_dual(each)[1] for each in found])"
    yield from _slope_of(script)


def reverse_over_forward(script: Script) -> Lines:
    yield _FORWARD_AD
    yield from _derivatives(script, 1)
    yield "with forward_ad.dual_level():"
    yield f"    tangent = forward_ad.unpack_dual(f({script.duals()}))[1]"
    yield "in_graph = tangent is not None and tangent.requires_grad"
    yield f"print('observed', {script.gradient('tangent')} if in_graph else 0)"
    yield from _slope_of(script)


def transformed(script: Script, second_sample: float | None = None) -> Lines:
    names = script.names
    yield from script.setup()
    yield script.weights()
    loss = f"lambda {script.arguments}: {script.weighted(script.applied)}"
    yield f"gradient = torch.func.grad({loss}, argnums={tuple(range(len(names)))})"
    yield f"print('backward', {script.gradient('', ', create_graph=True')})"
    if second_sample:
        batches = ", ".join(f"torch.stack([{name}, {second_sample} * {name}])" for name in names)
        yield f"print('observed, for two samples', torch.func.vmap(gradient)({batches}))"
    else:
        yield f"print('observed', gradient({script.arguments}))"


def overwritten(script: Script, function: Function, name: str) -> Lines:
    yield from (script.define(each, needs_grad=False) for each in script.subject.inputs)
    yield f"saved = {name}"
    yield "factor = torch.ones_like(saved, requires_grad=True)"
    yield "loss = (factor * saved).sum()"
    yield "print('before the call', saved)"
    yield source_of(function)
    yield "print('observed: this must raise or be the same', torch.autograd.grad(loss, factor))"


def mutation(script: Script, changed: str | int) -> Lines:
    """It changes the input of this name, or the output of this number."""
    call = script.call
    yield from script.setup()
    yield script.weights()
    yield f"print('untouched', {script.gradient()})"
    if isinstance(changed, int) and call.returns_many:
        tensor, inexact = f"outputs[{changed}]", changed in call.kept
        yield f"outputs = {script.source}"
        yield f"output = torch.cat([outputs[n].reshape(-1) for n in {call.kept}])"
        yield "output = output.reshape(weights.shape)"
    else:
        exact = [each.name for each in script.subject.inputs if each.dtype in ("int64", "bool")]
        tensor, inexact = "output" if isinstance(changed, int) else changed, changed not in exact
        yield f"output = {script.applied}"
    yield "with torch.no_grad():"
    yield f"    {tensor}.{'mul_(-2).add_(0.25)' if inexact else 'zero_()'}"
    yield "try:"
    yield f"    print('observed: this must be the same', {script.gradient('output')})"
    yield "except RuntimeError as error:"
    yield "    print('observed: backward raises, as it may:', error)"


def read_only(script: Script) -> Lines:
    watched = ", ".join([*(each.name for each in script.subject.inputs), "output", "weights"])
    yield from script.setup()
    yield script.weights()
    yield f"output = {script.applied}"
    yield f"print('before backward', {watched})"
    yield script.gradient("output")
    yield f"print('observed: this must be the same', {watched})"


def in_place(script: Script, order: int = 1) -> Lines:
    """Order 0 is the tangent."""
    first = script.names[0]
    if not order:
        yield _FORWARD_AD
    yield from script.setup(needs_grad=order > 0)
    yield f"def in_place({script.arguments}):"
    yield f"    {first} = {first}.clone()"
    if "random" in script.subject.traits:
        yield "    torch.manual_seed(0)"
    yield f"    {source_of(script.subject.in_place)}"
    yield f"    return {first}\n\n"
    direction = f"direction = {script.like_inputs(script.call.u)}"
    yield script.weights()
    yield "for name, f in [('plain', f), ('observed', in_place)]:"
    if not order:
        lines = [direction, *_tangent(script, "name")]
    elif order == 2:
        lines = [direction, f"first = {script.gradient('', ', create_graph=True')}"]
        lines.append(f"print(name, torch.autograd.grad(first, {script.inputs}, direction))")
    else:
        lines = [f"print(name, {script.applied}, {script.gradient()})"]
    yield from (f"    {line}" for line in lines)


def checkpoint(script: Script, reentrant: bool) -> Lines:
    fixed = [each for each in script.subject.inputs if not each.varies]
    shown = [*(f"{name}.grad" for name in script.names), *(each.name for each in fixed)]
    yield "from torch.utils.checkpoint import checkpoint"
    yield from list(script.setup(seeded=False))[len(script.subject.inputs) :]
    yield script.weights()
    yield "for name in ('observed', 'plain'):"
    yield from (f"    {script.define(each, True)}" for each in script.subject.inputs)
    yield "    torch.manual_seed(0)"
    wrapped = f"checkpoint(f, {script.arguments}, use_reentrant={reentrant})"
    yield f"    output = {script.applied} if name == 'plain' else {wrapped}"
    yield "    output.backward(weights)"
    yield f"    print(name, output, {', '.join(shown)}, torch.rand(1))"


def under_mode(script: Script, mode: str) -> Lines:
    yield from script.setup()
    yield f"with torch.{mode}():"
    yield f"    output = {script.applied}"
    yield "print('observed', output, 'with the grad_fn', output.grad_fn)"
    yield f"print('in grad mode', {script.applied})"
