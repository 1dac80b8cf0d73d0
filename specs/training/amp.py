"""Gradient scaling and autocast, on the CPU."""

from __future__ import annotations

import math
from typing import Any

from conformance import Torch, claim, expect, raises

PAGE = "notes/amp_examples"
SCALER = ["torch.amp.GradScaler", PAGE]
DECORATORS = ["torch.amp.custom_fwd", "torch.amp.custom_bwd", PAGE]


def leaves(torch: Torch, count: int) -> list[Any]:
    return [torch.tensor([4.0], requires_grad=True) for _ in range(count)]


@claim("amp.step", docs=SCALER, needs="cpu")
def step_unscales_once(torch: Torch) -> None:
    """Gradients are scaled until unscale_() or step() divides them, which happens only once."""
    for explicit in (False, True):
        scaler = torch.amp.GradScaler("cpu", init_scale=8.0)
        a, b = leaves(torch, 2)
        optimizer = torch.optim.SGD([{"params": [a]}, {"params": [b]}], lr=0.5)
        scaler.scale(a * 3 - b * 5).backward()
        expect([a.grad, b.grad], [[24.0], [-40.0]])
        if explicit:
            scaler.unscale_(optimizer)
            expect([a.grad, b.grad], [[3.0], [-5.0]])
        scaler.step(optimizer)
        expect([a, b], [[2.5], [6.5]])


@claim("amp.skip", docs=SCALER, needs="cpu")
def one_bad_gradient_skips_the_step(torch: Torch) -> None:
    """An infinity or a NaN in any group skips the whole step, with or without unscale_()."""
    for bad in (math.inf, -math.inf, math.nan):
        for explicit in (False, True):
            scaler = torch.amp.GradScaler("cpu", init_scale=8.0)
            a, b = leaves(torch, 2)
            optimizer = torch.optim.SGD([{"params": [a]}, {"params": [b]}], lr=0.5)
            scaler.scale(a * 3 + b * bad).backward()
            if explicit:
                scaler.unscale_(optimizer)
            scaler.step(optimizer)
            expect([a, b], [[4.0], [4.0]])


@claim(
    "amp.skip-leaves-no-trace",
    docs=SCALER,
    needs="cpu",
    cases={"plain": {"fused": False}, "fused": {"fused": True}},
)
def step_after_a_skip_is_the_first(torch: Torch, fused: bool) -> None:
    """After a skipped first step, SGD starts its momentum from the next gradient."""
    scaler = torch.amp.GradScaler("cpu", init_scale=8.0)
    (x,) = leaves(torch, 1)
    optimizer = torch.optim.SGD([x], lr=0.5, momentum=0.5, dampening=0.3, fused=fused)
    for slope in (math.inf, 3.0):
        optimizer.zero_grad()
        scaler.scale(x * slope).backward()
        scaler.step(optimizer)
        scaler.update()
    # The wrong value can come from uninitialised memory, so it is not recorded.
    expect(x.item() == 2.5, True, label="x is 2.5")


@claim("amp.scale", docs=SCALER, needs="cpu")
def scale_grows_after_a_run_and_backs_off(torch: Torch) -> None:
    """The scale grows after enough good steps in a row, and a bad one shrinks it, even below 1."""
    scaler = torch.amp.GradScaler(
        "cpu", init_scale=2.0, growth_factor=3.0, backoff_factor=0.25, growth_interval=2
    )
    (x,) = leaves(torch, 1)
    optimizer = torch.optim.SGD([x], lr=0.5)
    scales = []
    for slope in (1.0, 1.0, 1.0, math.inf, 1.0, math.nan, 1.0, 1.0):
        optimizer.zero_grad()
        scaler.scale(x * slope).backward()
        scaler.step(optimizer)
        scaler.update()
        scales.append(scaler.get_scale())
    expect(scales, [2.0, 6.0, 6.0, 1.5, 1.5, 0.375, 0.375, 1.125])


@claim("amp.half-range", docs=SCALER, needs="cpu")
def scaling_moves_gradients_into_and_out_of_range(torch: Torch) -> None:
    """Scaling saves a float16 gradient from underflow, and too large a scale overflows it."""
    for scale, gradient in ((1.0, 0.0), (2.0**20, 1.0), (2.0**50, math.inf)):
        scaler = torch.amp.GradScaler("cpu", init_scale=scale)
        (x,) = leaves(torch, 1)
        scaler.scale(x.half().float() * 2.0**-30).backward()
        scaler.unscale_(torch.optim.SGD([x], lr=0.5))
        expect(x.grad * 2.0**30, [gradient])


@claim("amp.disabled", docs=SCALER, needs="cpu")
def disabled_scaler_only_steps(torch: Torch) -> None:
    """A scaler is on by default. One that is off scales nothing, and steps even on an infinity."""
    expect(torch.amp.GradScaler("cpu", init_scale=8.0).scale(torch.tensor(3.0)), 24.0)
    scaler = torch.amp.GradScaler("cpu", init_scale=8.0, enabled=False)
    a, b = leaves(torch, 2)
    optimizer = torch.optim.SGD([a, b], lr=0.5)
    scaler.scale(a * 3 + b * math.inf).backward()
    scaler.unscale_(optimizer)
    scaler.step(optimizer)
    scaler.update()
    expect([a, b, scaler.get_scale()], [[2.5], [-math.inf], 1.0])


@claim("amp.unscale-twice", docs=SCALER, needs="cpu")
def unscale_is_allowed_once_a_step(torch: Torch) -> None:
    """A second unscale_() for one optimizer is an error, until the scaler has been updated."""
    scaler = torch.amp.GradScaler("cpu", init_scale=8.0)
    (x,) = leaves(torch, 1)
    optimizer = torch.optim.SGD([x], lr=0.5)
    for _ in range(2):
        optimizer.zero_grad()
        scaler.scale(x * 3).backward()
        scaler.unscale_(optimizer)
        with raises(RuntimeError, like="already been called"):
            scaler.unscale_(optimizer)
        scaler.step(optimizer)
        scaler.update()
    expect(x, [1.0])


@claim("amp.clipping", docs=SCALER, needs="cpu")
def clipping_needs_unscaled_gradients(torch: Torch) -> None:
    """Clipping after unscale_() keeps its threshold, and before it the scale divides that too."""
    for unscale, value in ((True, 2.0), (False, 3.75)):
        scaler = torch.amp.GradScaler("cpu", init_scale=8.0)
        (x,) = leaves(torch, 1)
        optimizer = torch.optim.SGD([x], lr=1.0)
        scaler.scale(x * 5).backward()
        if unscale:
            scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_([x], 2.0)
        scaler.step(optimizer)
        expect(x, [value])


@claim("amp.accumulation", docs=SCALER, needs="cpu")
def gradients_accumulate_while_scaled(torch: Torch) -> None:
    """Scaled gradients add up rightly, and an early unscale_() leaves the later ones scaled."""
    for early, value in ((False, -4.0), (True, -39.0)):
        scaler = torch.amp.GradScaler("cpu", init_scale=8.0)
        (x,) = leaves(torch, 1)
        optimizer = torch.optim.SGD([x], lr=1.0)
        scaler.scale(x * 3).backward()
        if early:
            scaler.unscale_(optimizer)
        scaler.scale(x * 5).backward()
        scaler.step(optimizer)
        expect(x, [value])


@claim("amp.penalty", docs=SCALER, needs="cpu")
def penalty_is_built_from_unscaled_gradients(torch: Torch) -> None:
    """grad() of a scaled loss is scaled, and once divided it gives the plain penalty's step."""
    scaler = torch.amp.GradScaler("cpu", init_scale=8.0)
    (x,) = leaves(torch, 1)
    loss = x**3
    (scaled,) = torch.autograd.grad(scaler.scale(loss), x, create_graph=True)
    expect(scaled, [384.0])
    scaler.scale(loss + (scaled / scaler.get_scale()).norm()).backward()
    scaler.step(torch.optim.SGD([x], lr=0.5))
    expect(x, [-32.0])


@claim("amp.several-optimizers", docs=SCALER, needs="cpu")
def each_optimizer_decides_alone(torch: Torch) -> None:
    """Each optimizer is unscaled, checked and stepped on its own, and one update serves all."""
    scaler = torch.amp.GradScaler("cpu", init_scale=8.0)
    a, b, c = leaves(torch, 3)
    optimizers = [torch.optim.SGD([each], lr=0.5) for each in (a, b, c)]
    for loss in scaler.scale([a * 3, b * math.inf, c * 5]):
        loss.backward()
    scaler.unscale_(optimizers[0])
    expect([a.grad, c.grad], [[3.0], [40.0]])
    for optimizer in optimizers:
        scaler.step(optimizer)
    scaler.update()
    expect([a, b, c, scaler.get_scale()], [[2.5], [4.0], [1.5], 4.0])


@claim("amp.sparse", docs=SCALER, needs="cpu")
def sparse_gradient_is_unscaled(torch: Torch) -> None:
    """After unscale_(), .grad holds the unscaled sparse gradient."""
    scaler = torch.amp.GradScaler("cpu", init_scale=8.0)
    table = torch.ones(2, 1, requires_grad=True)
    scaler.scale(
        torch.nn.functional.embedding(torch.tensor([1, 1]), table, sparse=True).sum()
    ).backward()
    scaler.unscale_(torch.optim.SGD([table], lr=0.5))
    expect(table.grad.to_dense(), [[0.0], [2.0]])


@claim("amp.backward-dtype", docs=["torch.amp.autocast", PAGE], needs="cpu")
def backward_keeps_the_forward_precision(torch: Torch) -> None:
    """An operation's backward has the precision that autocast gave its forward."""
    # bfloat16 has eight bits, and rounds 257 to 256.
    x, weight = torch.ones(1, 1, requires_grad=True), torch.tensor([[257.0]])
    with torch.autocast("cpu", dtype=torch.bfloat16):
        low = x @ weight
        with torch.autocast("cpu", enabled=False):
            full = x @ weight
    expect([low.dtype == torch.bfloat16, (x @ weight).dtype == torch.float32], [True, True])
    expect([torch.autograd.grad(y, x)[0].item() for y in (low, full)], [256.0, 257.0])


def autocast_states(torch: Torch, enabled: bool, **options: Any) -> list[Any]:
    """The dtypes that a decorated Function is given, and that it multiplies in, on both passes."""
    seen: list[Any] = []
    one = torch.ones(1, 1)

    def forward(ctx: Any, x: Any, index: Any) -> Any:
        seen.extend([x.dtype, index.dtype, (one @ one).dtype])
        return x * 2

    def backward(ctx: Any, grad: Any) -> Any:
        seen.append((one @ one).dtype)
        return grad * 2, None

    methods = {
        "forward": staticmethod(torch.amp.custom_fwd(forward, device_type="cpu", **options)),
        "backward": staticmethod(torch.amp.custom_bwd(backward, device_type="cpu")),
    }
    double: Any = type("Double", (torch.autograd.Function,), methods)
    with torch.autocast("cpu", dtype=torch.float16, enabled=enabled):
        y = double.apply(one.bfloat16().requires_grad_(), torch.tensor(1))
    with torch.autocast("cpu", dtype=torch.bfloat16, enabled=not enabled):
        y.backward()
    return [str(each).rpartition(".")[2] for each in seen]


@claim("amp.custom-function", docs=DECORATORS, needs="cpu")
def decorated_backward_has_the_forwards_state(torch: Torch) -> None:
    """With the two decorators, backward runs under the autocast state that forward ran under."""
    expect(autocast_states(torch, True), ["bfloat16", "int64", "float16", "float16"])
    expect(autocast_states(torch, False), ["bfloat16", "int64", "float32", "float32"])


@claim("amp.cast-inputs", docs=DECORATORS, needs="cpu")
def cast_inputs_turns_autocast_off(torch: Torch) -> None:
    """Under autocast, cast_inputs casts floating inputs and turns autocast off for both passes."""
    expect(
        autocast_states(torch, True, cast_inputs=torch.float32),
        ["float32", "int64", "float32", "float32"],
    )
    expect(
        autocast_states(torch, False, cast_inputs=torch.float32),
        ["bfloat16", "int64", "float32", "float32"],
    )


@claim("amp.decorators-need-a-device", docs=DECORATORS)
def decorators_need_a_device_type(torch: Torch) -> None:
    """custom_fwd and custom_bwd cannot be applied without the argument device_type."""
    for decorator in (torch.amp.custom_fwd, torch.amp.custom_bwd):
        expect(callable(decorator(lambda ctx: None, device_type="cpu")), True)
        with raises(TypeError, like="device_type"):
            decorator(lambda ctx: None)
