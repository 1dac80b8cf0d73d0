"""Write a few lines of plain PyTorch that repeat one finding and say where its truth is from."""

from __future__ import annotations

import math
import re
from typing import Any, Callable, Iterator, Sequence

from .calls import Slot, Vector, attempt, shaped
from .points import KINK, Input, nested
from .slopes import axis, dot
from .smooth import direction_of_tangent
from .truth import Truth

Lines = Iterator[str]

_STEP = 1e-6
_FORWARD_AD = "from torch.autograd import forward_ad"


def _literal(data: Any) -> str:
    return re.sub(r"\b(inf|nan)\b", r"float('\1')", repr(data))


def _tensor(data: Any, shape: Sequence[int], dtype: str, options: str = "") -> str:
    if 0 in shape:
        return f"torch.zeros({tuple(shape)}, dtype=torch.{dtype}{options})"
    typed = "" if dtype in ("int64", "bool") else f", dtype=torch.{dtype}"
    return f"torch.tensor({_literal(data)}{typed}{options})"


class Script:
    """In it, `f` is the call with its outputs as one tensor, and `inputs` are its arguments."""

    def __init__(self, truth: Truth, label: str, real: str = "float64") -> None:
        self.truth, self.call, self.point, self.label = truth, truth.call, truth.call.point, label
        self.real = real
        self.arguments = ", ".join(self.call.names)
        self.inputs = f"({self.arguments},)" if len(self.call.names) == 1 else f"({self.arguments})"
        self.applied = f"f({self.arguments})"

    def define(self, each: Input, needs_grad: bool) -> str:
        data, dtype = nested(each.values, each.shape), each.dtype.replace("float64", self.real)
        options = ", requires_grad=True" * (each.varies and needs_grad)
        return f"{each.name} = {_tensor(data, each.shape, dtype, options)}"

    def setup(self, needs_grad: bool = True, seeded: bool = True, text: str = "") -> Lines:
        yield from (self.define(each, needs_grad) for each in self.point.inputs)
        yield f"\n\ndef f({self.arguments}):"
        if seeded and "random" in self.point.traits:
            yield "    torch.manual_seed(0)"
        call, kept = text or self.point.call, self.call.kept
        if len(kept) > 1:
            yield f"    outputs = {call}"
            yield f"    return torch.cat([outputs[n].reshape(-1) for n in {kept}])\n\n"
        else:
            yield f"    return {call}{str(kept) * self.call.returns_many}\n\n"

    def like(self, values: Vector, slots: Sequence[Slot]) -> list[str]:
        return [
            _tensor(
                data, slot.shape, str(slot.dtype).rpartition(".")[2].replace("float64", self.real)
            )
            for data, slot in zip(shaped(values, slots), slots)
        ]

    def like_inputs(self, values: Vector) -> str:
        return f"({', '.join(self.like(values, self.call.inputs))},)"

    def weights(self, values: Vector | None = None) -> str:
        """Of the outputs: the gradient that comes in."""
        pieces = self.like(self.call.weights if values is None else values, self.call.outputs)
        if len(pieces) == 1:
            return f"weights = {pieces[0]}"
        return f"weights = torch.cat([each.reshape(-1) for each in [{', '.join(pieces)}]])"

    def gradient(self, function: str = "", options: str = "") -> str:
        unused = ", allow_unused=True" * (len(self.call.names) > 1)
        output = function or self.applied
        return f"torch.autograd.grad({output}, {self.inputs}, weights{options}{unused})"

    def weighted(self, value: str) -> str:
        if any(slot.is_complex for slot in self.call.outputs):
            return f"({value} * weights.conj()).real.sum()"
        return f"({value} * weights).sum()"

    def moved(self, step: float, direction: str = "direction") -> str:
        sign = "-" if step < 0 else "+"
        return ", ".join(
            f"{name} {sign} {abs(step):g} * {direction}[{n}]"
            for n, name in enumerate(self.call.names)
        )

    def difference(self, function: str, step: float = _STEP, direction: str = "direction") -> str:
        right, left = (self.moved(each, direction) for each in (step, -step))
        return f"({function}({right}) - {function}({left})) / {2 * step:g}"

    @property
    def step(self) -> float:
        """One that stays on the same side of 0."""
        return (
            _STEP * min([1.0, *(abs(each) for each in self.call.x if each)])
            if self.is_tiny
            else _STEP
        )

    @property
    def is_tiny(self) -> bool:
        jacobian = self.truth.jacobian()
        return jacobian is not None and min(jacobian.units, default=1.0) < 1


def _gradient(script: Script) -> Lines:
    call, truth = script.call, script.truth.gradient()
    create_graph = "create_graph" in script.label
    yield from script.setup(text=script.point.method_call if "method" in script.label else "")
    yield script.weights()
    if "strided" in script.label:
        names = f"{script.arguments}, weights"
        yield f"{names} = (torch.stack([each, each], -1)[..., 0] for each in ({names}))"
    if "alone" in script.label:
        for name in call.names:
            others = (each if each == name else f"{each}.detach()" for each in call.names)
            yield f"print('observed', torch.autograd.grad(f({', '.join(others)}), {name}, weights))"
    else:
        yield f"print('observed', {script.gradient('', ', create_graph=True' * create_graph)})"
    jacobian = script.truth.jacobian()
    if truth is None or jacobian is None or not call.x or script.real != "float64":
        return
    found = attempt(lambda: call.gradient(create_graph=create_graph))
    places = range(0 if isinstance(found, Exception) else len(call.x))
    entry = next((index for index in places if not truth.admits(index, found[index])), 0)
    yield "# Each expected entry is a slope of the weighted output, such as this one."
    yield f"direction = {script.like_inputs(axis(len(call.x), entry))}"
    slope = script.difference("f", _STEP * jacobian.units[entry])
    yield f"print('slope', {script.weighted(slope)}.item())"


def _tangent(script: Script, direction: Vector, only: str = "") -> Lines:
    duals = (
        f"forward_ad.make_dual({name}, direction[{n}])" if only in ("", name) else name
        for n, name in enumerate(script.call.names)
    )
    yield f"direction = {script.like_inputs(direction)}"
    yield "with forward_ad.dual_level():"
    yield f"    print('observed', forward_ad.unpack_dual(f({', '.join(duals)}))[1])"


def _forward_mode(script: Script) -> Lines:
    call = script.call
    yield _FORWARD_AD
    yield from script.setup(needs_grad=False)
    if script.point.kind == KINK:
        yield "# Each tangent is one column of the rows above."
        axes = (script.like_inputs(axis(len(call.x), n)) for n in range(len(call.x)))
        yield f"for direction in [{', '.join(axes)}]:"
        yield from (f"    {line}" for line in list(_tangent(script, call.x))[1:])
        return
    direction = direction_of_tangent(call.x)
    only = script.label.split()[2] if "alone" in script.label else ""
    if only:
        direction = call.within(direction, call.names.index(only))
    yield from _tangent(script, direction, only)
    yield f"print('slope', {script.difference('f', script.step)})"


def _kink(script: Script) -> Lines:
    call = script.call
    options = ", retain_graph=True" + ", create_graph=True" * ("create_graph" in script.label)
    yield from script.setup()
    yield f"for output in {script.applied}.reshape(-1):"
    yield f"    print('observed', torch.autograd.grad(output, {script.inputs}{options}))"
    yield "# A subgradient g has g.d <= slope(d) for every d. The least has slope(-g) = -g.g too."
    yield "# At a concave kink, the same holds for -f."
    rows = attempt(lambda: call.gradient(weights=[1.0] * len(call.y)))
    usable = not isinstance(rows, Exception) and 0 < dot(rows, rows) < math.inf
    direction = [round(each, 7) for each in rows] if usable else [1.0] * len(call.x)
    yield f"direction = {script.like_inputs(direction)}"
    for name, step in (("d", _STEP), ("-d", -_STEP)):
        rise = f"f({script.moved(step)}) - {script.applied}"
        yield f"print('slope({name})', ({rise}).detach() / {_STEP:g})"


def _continuity(script: Script) -> Lines:
    (name,) = script.call.names
    yield from script.setup()
    yield f"print('observed', torch.autograd.grad({script.applied}, {name}))"
    side = "-" if math.isnan(script.truth.around().at([1.0], 1e-4)[0]) else "+"
    yield "for gap in (1e-4, 1e-7, 1e-10):"
    yield f"    slope = (f({name} {side} 2 * gap) - f({name} {side} gap)) / ({side}gap)"
    yield "    print('slope beside the point', slope.item())"


def _leaves_the_graph(truth: Truth, order: int) -> bool:
    """Whether a derivative below `order` is constant, so that backward through it would raise."""
    call = truth.call
    leaves = call.leaves()
    found = call.run(*leaves)
    for seed in [(call.weights, call.outputs), (truth.u, call.inputs), (truth.v, call.inputs)][
        :order
    ]:
        if not all(each is not None and each.requires_grad for each in found):
            return True
        found = call.pull_back(found, call.tensors(*seed), leaves, create_graph=True)
    return any(each is None for each in found)


def _derivatives(script: Script, order: int) -> Lines:
    names, inputs, output = script.arguments, script.inputs, script.applied
    yield f"def gradient({names}):"
    if attempt(lambda: _leaves_the_graph(script.truth, order)) is True:
        yield f"    zero = sum(0 * (each**3).real.sum() for each in {inputs})  # Keeps a graph."
        output += " + zero"
    yield f"    return torch.autograd.grad({output}, {inputs}, weights, create_graph=True)\n\n"
    if order == 3:
        yield f"def second({names}):"
        yield f"    first = gradient({names})"
        yield f"    return torch.autograd.grad(first, {inputs}, direction, create_graph=True)\n\n"


def _higher_order(script: Script) -> Lines:
    truth, label, names, inputs = script.truth, script.label, script.arguments, script.inputs
    order = 3 if "third" in label else 2
    below, along = ("second", "other") if order == 3 else ("gradient", "direction")
    duals = ", ".join(
        f"forward_ad.make_dual({name}, direction[{n}])" for n, name in enumerate(script.call.names)
    )
    if "reverse" in label:
        yield _FORWARD_AD
    yield from script.setup()
    yield from _derivatives(script, 1 if "forward" in label else order)
    yield script.weights()
    yield f"direction = {script.like_inputs(truth.u)}"
    if order == 3 or label == "forward over forward":
        yield f"other = {script.like_inputs(truth.v)}"
    if label == "forward over forward":
        yield "inner = lambda *inputs: torch.func.jvp(f, inputs, direction)[1]"
        yield f"twice = torch.func.jvp(inner, {inputs}, other)[1]"
        yield f"print('observed', {script.weighted('twice')})"
        yield "# That should be the sum of these slopes times `other`."
    elif label == "forward over reverse":
        yield "with forward_ad.dual_level():"
        yield f"    found = {script.gradient(f'f({duals})')}"
        yield "    print('observed', [forward_ad.unpack_dual(each)[1] for each in found])"
    elif label == "reverse over forward":
        yield "with forward_ad.dual_level():"
        yield f"    tangent = forward_ad.unpack_dual(f({duals}))[1]"
        yield "in_graph = tangent is not None and tangent.requires_grad"
        yield f"print('observed', {script.gradient('tangent')} if in_graph else 0)"
    elif "incoming" in label:
        yield "weights.requires_grad_()"
        yield f"print('observed', torch.autograd.grad(gradient({names}), weights, direction))"
        yield f"print('slope', {script.difference('f', script.step)})"
        return
    else:
        yield f"print('observed', torch.autograd.grad({below}({names}), {inputs}, {along}))"
    step = 10 * script.step
    sides = (f"{below}({script.moved(each, along)})" for each in (step, -step))
    yield f"sides = zip({', '.join(sides)})"
    yield f"print('slope', [(right - left).detach() / {2 * step:g} for right, left in sides])"


def _transformed(script: Script) -> Lines:
    names = script.call.names
    yield from script.setup()
    yield script.weights()
    loss = f"lambda {script.arguments}: {script.weighted(script.applied)}"
    yield f"gradient = torch.func.grad({loss}, argnums={tuple(range(len(names)))})"
    yield f"print('backward', {script.gradient('', ', create_graph=True')})"
    if "vmap" in script.label:
        batches = ", ".join(f"torch.stack([{name}, 0.875 * {name}])" for name in names)
        yield f"print('observed, for two samples', torch.func.vmap(gradient)({batches}))"
    else:
        yield f"print('observed', gradient({script.arguments}))"


def _incoming_nan(script: Script) -> Lines:
    call = script.call
    if "tangent" not in script.label:
        yield from script.setup()
        yield script.weights([math.nan] * len(call.y))
        yield f"print('observed', {script.gradient()})"
        return
    jacobian = script.truth.jacobian()
    direction = [math.nan] * len(call.x)
    if "unused" in script.label and jacobian:
        direction = [1.0 if any(each.values) else math.nan for each in jacobian.columns]
    yield _FORWARD_AD
    yield from script.setup(needs_grad=False)
    yield from _tangent(script, direction)


def _overwritten(script: Script, call: str, names: Sequence[str]) -> Lines:
    yield from (script.define(each, needs_grad=False) for each in script.point.inputs)
    yield f"saved = {names[0]}"
    yield "factor = torch.ones_like(saved, requires_grad=True)"
    yield "loss = (factor * saved).sum()"
    yield "print('before the call', saved)"
    yield call
    yield "print('observed: this must raise or be the same', torch.autograd.grad(loss, factor))"


def _mutation(script: Script, observed: Any) -> Lines:
    names = observed if isinstance(observed, list) and observed else script.call.names
    if "unnoticed" in script.label:
        yield from _overwritten(script, script.point.call, names)
        return
    changed = "output" if names[0].startswith("output") else names[0]
    inexact = all(
        each.name != changed or each.dtype not in ("int64", "bool") for each in script.point.inputs
    )
    yield from script.setup()
    yield script.weights()
    yield f"print('untouched', {script.gradient()})"
    if changed == "output" and script.call.returns_many:
        changed = f"outputs[{names[0].split()[1]}]"
        inexact = int(names[0].split()[1]) in script.call.kept
        yield f"outputs = {script.point.call}"
        yield f"output = torch.cat([outputs[n].reshape(-1) for n in {script.call.kept}])"
        yield "output = output.reshape(weights.shape)"
    else:
        yield f"output = {script.applied}"
    yield "with torch.no_grad():"
    yield f"    {changed}.{'mul_(-2).add_(0.25)' if inexact else 'zero_()'}"
    yield "try:"
    yield f"    print('observed: this must be the same', {script.gradient('output')})"
    yield "except RuntimeError as error:"
    yield "    print('observed: backward raises, as it may:', error)"


def _in_place(script: Script) -> Lines:
    first, text = script.call.names[0], script.point.in_place_call
    if "unnoticed" in script.label:
        yield from _overwritten(script, text, [first])
        return
    if script.label == "tangent":
        yield _FORWARD_AD
    yield from script.setup(needs_grad=script.label != "tangent")
    yield f"def in_place({script.arguments}):"
    yield f"    {first} = {first}.clone()"
    if "random" in script.point.traits:
        yield "    torch.manual_seed(0)"
    yield f"    {text}"
    yield f"    return {first}\n\n"
    direction = f"direction = {script.like_inputs(script.truth.u)}"
    yield script.weights()
    yield "for name, f in [('plain', f), ('observed', in_place)]:"
    if script.label == "tangent":
        lines = [line.replace("'observed'", "name") for line in _tangent(script, script.truth.u)]
    elif "second" in script.label:
        lines = [direction, f"first = {script.gradient('', ', create_graph=True')}"]
        lines.append(f"print(name, torch.autograd.grad(first, {script.inputs}, direction))")
    else:
        lines = [f"print(name, {script.applied}, {script.gradient()})"]
    yield from (f"    {line}" for line in lines)


def _checkpoint(script: Script) -> Lines:
    reentrant = script.label.endswith("True")
    fixed = [each for each in script.point.inputs if not each.varies]
    shown = [*(f"{name}.grad" for name in script.call.names), *(each.name for each in fixed)]
    yield "from torch.utils.checkpoint import checkpoint"
    yield from list(script.setup(seeded=False))[len(script.point.inputs) :]
    yield script.weights()
    yield "for name in ('observed', 'plain'):"
    yield from (f"    {script.define(each, True)}" for each in script.point.inputs)
    yield "    torch.manual_seed(0)"
    wrapped = f"checkpoint(f, {script.arguments}, use_reentrant={reentrant})"
    yield f"    output = {script.applied} if name == 'plain' else {wrapped}"
    yield "    output.backward(weights)"
    yield f"    print(name, output, {', '.join(shown)}, torch.rand(1))"


def _mode(script: Script, mode: str) -> Lines:
    yield from script.setup()
    yield f"with torch.{mode}():"
    yield f"    output = {script.applied}"
    yield "print('observed', output, 'with the grad_fn', output.grad_fn)"
    yield f"print('in grad mode', {script.applied})"


_SLOPES = "the slopes of the forward values"
_BELOW = "the slope of the derivative of the order below"


def reproducer(truth: Truth, law: str, label: str, observed: Any, expected: str | None) -> str:
    script = Script(truth, label, "float32" if law == "float32" else "float64")
    writers: dict[str, tuple[Callable[[Script], Lines], str]] = {
        "gradient": (_gradient, _SLOPES),
        "float32": (_gradient, f"{_SLOPES} in float64"),
        "complex": (_gradient, f"{_SLOPES} along the real and the imaginary parts"),
        "subgradient": (_kink, "the one-sided slopes; a row for each output that has a rule"),
        "least-norm": (_kink, "the one-sided slopes; a row for each output that has a kink"),
        "continuity": (_continuity, "the limit of the slopes beside the point"),
        "second-order": (_higher_order, _BELOW),
        "third-order": (_higher_order, _BELOW),
        "nested-forward": (_higher_order, _BELOW),
        "forward-mode": (_forward_mode, _SLOPES),
        "func-grad": (_transformed, "the plain backward pass"),
        "vmap": (_transformed, "a plain backward pass for each sample"),
        "incoming-nan": (_incoming_nan, "the slopes, which say what depends on what; True is NaN"),
        "mutation": (lambda own: _mutation(own, observed), "the same call without the change"),
        "in-place": (_in_place, "the plain form"),
        "checkpoint": (_checkpoint, "the same call without checkpoint"),
        "no-grad": (lambda own: _mode(own, "no_grad"), "the rule"),
        "inference-mode": (lambda own: _mode(own, "inference_mode"), "the rule"),
    }
    write, origin = writers[law]
    lines = list(write(script))
    imports = ["import torch", *(line for line in lines if line.startswith("from "))]
    told = f"expected {label}: {expected}, from {origin}"
    if expected is None:
        told = f"{label}: undecided, since the slopes are unstable or the rules leave it open"
    body = (line for line in lines if line not in imports)
    return "\n".join([*imports, "", f"print({told!r})", *body]) + "\n"
