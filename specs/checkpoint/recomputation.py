"""Activation checkpointing: what is kept, what is recomputed, and what is checked."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from conformance import Torch, claim, expect, raises

CHECKPOINT = "torch.utils.checkpoint.checkpoint"
SEQUENTIAL = "torch.utils.checkpoint.checkpoint_sequential"
EARLY_STOP = "torch.utils.checkpoint.set_checkpoint_early_stop"
DEBUG = "torch.utils.checkpoint.set_checkpoint_debug_enabled"
GROUP = "torch.utils.checkpoint.GraphExecGroup"
DEVICE_TYPE = "torch.utils.checkpoint.DefaultDeviceType"
DEVICE_STATES = "torch.utils.checkpoint.set_device_states"

VARIANTS = {"reentrant": {"reentrant": True}, "non-reentrant": {"reentrant": False}}


@claim("checkpoint.same-result", docs=CHECKPOINT, cases=VARIANTS)
def checkpointing_changes_no_value(torch: Torch, reentrant: bool) -> None:
    """A checkpointed part gets its arguments in order and keeps its values and gradients."""
    x = torch.tensor([2.0], requires_grad=True)
    y = torch.tensor([3.0], requires_grad=True)
    weight = torch.tensor([5.0], requires_grad=True)

    def part(a: Any, power: int, b: Any) -> Any:
        return a**power * b, weight * b

    first, second = torch.utils.checkpoint.checkpoint(part, x * 2, 3, y, use_reentrant=reentrant)
    (first + 10 * second).sum().backward()
    expect((first, second), ([192.0], [15.0]))
    expect((x.grad, y.grad, weight.grad), ([288.0], [64.0 + 50], [30.0]))


@claim("checkpoint.recomputes", docs=CHECKPOINT, cases=VARIANTS)
def backward_runs_the_function_again(torch: Torch, reentrant: bool) -> None:
    """The function runs once in forward, and once more, on the same values, in backward."""
    calls = []

    def cube(x: Any) -> Any:
        calls.append(x.item())
        return x * x * x

    x = torch.tensor(2.0, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(cube, x, use_reentrant=reentrant)
    expect(calls, [2.0])
    y.backward()
    expect(calls, [2.0, 2.0])
    expect(x.grad, 12.0)


@claim("checkpoint.recomputes-each-time", docs=CHECKPOINT, cases=VARIANTS)
def recomputed_tensors_are_not_kept(torch: Torch, reentrant: bool) -> None:
    """What one backward has recomputed is not kept for the next, even with retain_graph=True."""
    calls = []

    def cube(x: Any) -> Any:
        calls.append(x.item())
        return x * x * x

    x = torch.tensor(2.0, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(cube, x, use_reentrant=reentrant)
    y.backward(retain_graph=True)
    y.backward()
    expect(calls, [2.0, 2.0, 2.0])
    expect(x.grad, 24.0)


@claim("checkpoint.only-as-needed", docs=CHECKPOINT)
def nothing_saved_means_nothing_recomputed(torch: Torch) -> None:
    """The non-reentrant variant does not run a function again whose backward needs no tensor."""
    calls = []

    def twice(x: Any) -> Any:
        calls.append(x.item())
        return x + x

    x = torch.tensor(3.0, requires_grad=True)
    torch.utils.checkpoint.checkpoint(twice, x, use_reentrant=False).backward()
    expect(calls, [3.0])
    expect(x.grad, 2.0)


@claim("checkpoint.saves-no-intermediate", docs=CHECKPOINT, cases=VARIANTS)
def intermediates_are_not_saved(torch: Torch, reentrant: bool) -> None:
    """An intermediate that forward would save for backward is not saved inside a checkpoint."""
    saved = set()

    def pack(tensor: Any) -> Any:
        saved.update(tensor.tolist())
        return tensor

    x = torch.tensor([2.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        y = torch.utils.checkpoint.checkpoint(lambda x: x * x * x, x, use_reentrant=reentrant)
        expect(sorted(saved - {2.0}), [])
        x * x * x
        expect(sorted(saved - {2.0}), [4.0])
    y.sum().backward()
    expect(x.grad, [12.0])


@claim("checkpoint.changed-global", docs=CHECKPOINT, cases=VARIANTS)
def backward_believes_the_second_run(torch: Torch, reentrant: bool) -> None:
    """If the function computes other values the second time, the gradient silently uses those."""
    settings = {"scale": torch.tensor(3.0)}

    def scaled(x: Any) -> Any:
        return x * settings["scale"]

    x = torch.tensor(2.0, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(scaled, x, use_reentrant=reentrant)
    settings["scale"] = torch.tensor(7.0)
    y.backward()
    expect((y, x.grad), (6.0, 7.0))


@claim("checkpoint.changed-path", docs=CHECKPOINT)
def a_second_run_that_saves_less_is_an_error(torch: Torch) -> None:
    """Non-reentrant backward raises if the second run saves fewer tensors than the first."""
    settings = {"cube": True}

    def power(x: Any) -> Any:
        return x * x * x if settings["cube"] else x * x

    x = torch.tensor(2.0, requires_grad=True)
    torch.utils.checkpoint.checkpoint(power, x, use_reentrant=False).backward()
    expect(x.grad, 12.0)
    y = torch.utils.checkpoint.checkpoint(power, x, use_reentrant=False)
    settings["cube"] = False
    with raises(RuntimeError, like="recomput"):
        y.backward()


@claim("checkpoint.changed-argument", docs=CHECKPOINT, cases=VARIANTS)
def an_argument_changed_in_place_is_caught(torch: Torch, reentrant: bool) -> None:
    """Changing a checkpoint's argument in place before backward is an error."""
    x = torch.tensor(2.0, requires_grad=True)
    argument = x * 3
    y = torch.utils.checkpoint.checkpoint(lambda a: a * a, argument, use_reentrant=reentrant)
    y.backward(retain_graph=True)
    expect(x.grad, 36.0)
    argument.add_(1)
    with raises(RuntimeError, like="in-?place"):
        y.backward()


@claim("checkpoint.changed-intermediate", docs=(CHECKPOINT, "notes/autograd"), cases=VARIANTS)
def an_overwritten_intermediate_is_caught(torch: Torch, reentrant: bool) -> None:
    """Overwriting a tensor that backward needs is an error inside a checkpoint too."""

    def part(x: Any, in_place: bool) -> Any:
        y = x.exp()
        y = y.mul_(2) if in_place else y * 2
        return y * y

    x = torch.tensor(0.0, requires_grad=True)
    torch.utils.checkpoint.checkpoint(part, x, False, use_reentrant=reentrant).backward()
    expect(x.grad, 8.0)
    x.grad = None
    y = torch.utils.checkpoint.checkpoint(part, x, True, use_reentrant=reentrant)
    with raises(RuntimeError, like="in-?place"):
        y.backward()
    expect(x.grad, None)


@claim("checkpoint.nested", docs=CHECKPOINT, cases=VARIANTS)
def checkpoints_nest(torch: Torch, reentrant: bool) -> None:
    """A checkpoint inside another gives the gradient of the plain computation."""
    checkpoint = torch.utils.checkpoint.checkpoint

    def outer(x: Any) -> Any:
        return checkpoint(lambda y: y * y, x * x + 1, use_reentrant=reentrant) * x

    x = torch.tensor(2.0, requires_grad=True)
    y = checkpoint(outer, x, use_reentrant=reentrant)
    y.backward()
    expect((y, x.grad), (50.0, 25.0 + 80))


@claim(
    "checkpoint.rng-state",
    docs=(CHECKPOINT, SEQUENTIAL),
    cases={
        "reentrant": {"reentrant": True, "run": lambda api, f, x, **k: api.checkpoint(f, x, **k)},
        "non-reentrant": {
            "reentrant": False,
            "run": lambda api, f, x, **k: api.checkpoint(f, x, **k),
        },
        "sequential": {
            "reentrant": False,
            "run": lambda api, f, x, **k: api.checkpoint_sequential([f, abs], 2, x, **k),
        },
    },
)
def recomputation_replays_random_numbers(torch: Torch, reentrant: bool, run: Any) -> None:
    """Recomputation replays forward's random numbers and uses none up, unless told not to."""
    torch.manual_seed(0)
    stream = [torch.rand(1).item() for _ in range(4)]

    def places_drawn(**options: bool) -> list[int]:
        draws = []

        def noisy(x: Any) -> Any:
            draws.append(torch.rand(1, device=x.device))
            return x * draws[-1]

        torch.manual_seed(0)
        x = torch.tensor([2.0], requires_grad=True)
        y = run(torch.utils.checkpoint, noisy, x, use_reentrant=reentrant, **options)
        draws.append(torch.rand(1))
        y.sum().backward()
        draws.append(torch.rand(1))
        return [stream.index(draw.item()) for draw in draws]

    expect(places_drawn(), [0, 1, 0, 2])
    expect(places_drawn(preserve_rng_state=True), [0, 1, 0, 2])
    expect(places_drawn(preserve_rng_state=False), [0, 1, 2, 3])


@claim("checkpoint.context-fn", docs=CHECKPOINT)
def context_fn_wraps_each_run(torch: Torch) -> None:
    """context_fn gives one context for forward and one for recomputation; reentrant refuses it."""
    events = []

    @contextlib.contextmanager
    def labelled(label: str) -> Iterator[None]:
        events.append(label)
        try:
            yield
        finally:
            events.append("left")

    def contexts() -> Any:
        return labelled("forward"), labelled("recomputation")

    def square(x: Any) -> Any:
        events.append("run")
        return x * x

    checkpoint = torch.utils.checkpoint.checkpoint
    x = torch.tensor(3.0, requires_grad=True)
    checkpoint(square, x, use_reentrant=False, context_fn=contexts).backward()
    expect(events, ["forward", "run", "left", "recomputation", "run", "left"])
    expect(x.grad, 6.0)
    with raises(ValueError, like="reentrant"):
        checkpoint(square, x, use_reentrant=True, context_fn=contexts)


@claim(
    "checkpoint.determinism-check",
    docs=CHECKPOINT,
    cases={
        "shape": {"change": lambda factor: factor[:1]},
        "dtype": {"change": lambda factor: factor.double()},
    },
)
def recomputed_tensors_must_look_the_same(torch: Torch, change: Any) -> None:
    """A recomputed tensor of another shape or dtype is an error, unless the check is off."""

    def gradient(**options: Any) -> Any:
        x = torch.tensor([2.0, 5.0], requires_grad=True)
        factors = [torch.tensor([3.0, 3.0])]
        y = torch.utils.checkpoint.checkpoint(lambda x: x * factors[0], x, **options)
        factors[0] = change(factors[0])
        y.sum().backward()
        return x.grad

    expect(gradient(use_reentrant=False, determinism_check="none"), [3.0, 3.0])
    expect(gradient(use_reentrant=True, determinism_check="default"), [3.0, 3.0])
    with raises(RuntimeError, like="recomput"):
        gradient(use_reentrant=False, determinism_check="default")
    with raises(RuntimeError, like="recomput"):
        gradient(use_reentrant=False)


@claim("checkpoint.determinism-check-values", docs=CHECKPOINT)
def there_are_two_determinism_checks(torch: Torch) -> None:
    """determinism_check accepts "default" and "none", and refuses another name."""
    checkpoint = torch.utils.checkpoint.checkpoint
    x = torch.tensor(3.0, requires_grad=True)
    for name in ("default", "none"):
        expect(checkpoint(lambda x: x * x, x, use_reentrant=False, determinism_check=name), 9.0)
    with raises(ValueError, like="determinism"):
        checkpoint(lambda x: x * x, x, use_reentrant=False, determinism_check="values")


@claim("checkpoint.debug-switch-argument", docs=DEBUG)
def the_debug_switch_has_no_default(torch: Torch) -> None:
    """set_checkpoint_debug_enabled() accepts None, but must be given its argument."""
    with torch.utils.checkpoint.set_checkpoint_debug_enabled(None):
        pass
    with raises(TypeError, like="enabled"):
        torch.utils.checkpoint.set_checkpoint_debug_enabled()


@claim("checkpoint.debug", docs=(CHECKPOINT, DEBUG))
def debug_adds_the_operators_to_the_error(torch: Torch) -> None:
    """debug=True lists both runs' operators in an error; a context overrides it unless None."""
    api = torch.utils.checkpoint

    def traced(override: bool | None, debug: bool) -> list[bool]:
        steps = [lambda x: x.cosh()[:1], lambda x: x.sinh()]
        x = torch.tensor([2.0, 5.0], requires_grad=True)
        with api.set_checkpoint_debug_enabled(override):
            y = api.checkpoint(lambda x: steps.pop()(x) ** 2, x, use_reentrant=False, debug=debug)
        try:
            y.sum().backward()
        except api.CheckpointError as error:
            return [name in str(error) for name in ("aten.sinh", "aten.cosh")]
        return []

    expect(traced(override=None, debug=True), [True, True])
    expect(traced(override=None, debug=False), [False, False])
    expect(traced(override=True, debug=False), [True, True])
    expect(traced(override=False, debug=True), [False, False])
    with raises(ValueError, like="reentrant"):
        api.checkpoint(abs, torch.tensor(2.0, requires_grad=True), use_reentrant=True, debug=True)


@claim("checkpoint.group", docs=GROUP)
def a_group_shares_one_recomputation(torch: Torch) -> None:
    """Backward calls in one GraphExecGroup share a recomputation, if it is non-reentrant."""
    api = torch.utils.checkpoint

    def recomputations(context: Any, reentrant: bool) -> int:
        calls: list[None] = []

        def part(x: Any, y: Any) -> Any:
            calls.append(None)
            return x**3, y**2

        x = torch.tensor(2.0, requires_grad=True)
        y = torch.tensor(5.0, requires_grad=True)
        first, second = api.checkpoint(part, x, y, use_reentrant=reentrant)
        with context:
            first.backward(retain_graph=True)
            second.backward()
        expect((x.grad, y.grad), (12.0, 10.0))
        return len(calls) - 1

    expect(recomputations(api.GraphExecGroup(), reentrant=False), 1)
    expect(recomputations(contextlib.nullcontext(), reentrant=False), 2)
    expect(recomputations(api.GraphExecGroup(), reentrant=True), 2)


@claim("checkpoint.group-overlap", docs=GROUP)
def a_group_uses_each_activation_once(torch: Torch) -> None:
    """Two backward calls in one GraphExecGroup cannot use the same recomputed activation."""
    x = torch.tensor(2.0, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(lambda x: x**3, x, use_reentrant=False)
    with torch.utils.checkpoint.GraphExecGroup():
        y.backward(retain_graph=True)
        expect(x.grad, 12.0)
        with raises(RuntimeError, like="unpack|overlap"):
            y.backward(retain_graph=True)


@claim("checkpoint.default-device-type", docs=(DEVICE_TYPE, DEVICE_STATES))
def the_default_device_type_follows_the_machine(torch: Torch) -> None:
    """Checkpointing's default device type is "cuda" only on a machine where CUDA is available."""
    is_cuda = torch.utils.checkpoint.DefaultDeviceType.get_device_type() == "cuda"
    expect(is_cuda == torch.cuda.is_available(), True)


@claim(
    "checkpoint.set-device-type",
    docs=(DEVICE_TYPE, f"{DEVICE_TYPE}.set_device_type", f"{DEVICE_TYPE}.get_device_type"),
    needs="cpu",
)
def the_default_device_type_can_be_set(torch: Torch) -> None:
    """set_device_type() sets the type ("cuda" if none is named) that CPU arguments fall back on."""
    default = torch.utils.checkpoint.DefaultDeviceType
    before = default.get_device_type()
    x = torch.tensor(2.0, requires_grad=True)
    try:
        default.set_device_type()
        expect(default.get_device_type(), "cuda")
        default.set_device_type("no_such_device")
        expect(default.get_device_type(), "no_such_device")
        with raises((AttributeError, RuntimeError), like="no_such_device"):
            torch.utils.checkpoint.checkpoint(lambda x: x**3, x, use_reentrant=False)
    finally:
        default.set_device_type(before)
    expect(torch.utils.checkpoint.checkpoint(lambda x: x**3, x, use_reentrant=False), 8.0)


@claim("checkpoint.set-device-states", docs=DEVICE_STATES, needs="cuda")
def device_random_states_can_be_restored(torch: Torch) -> None:
    """set_device_states() rewinds the random numbers of the listed devices to the given states."""
    torch.manual_seed(0)
    device = torch.cuda.current_device()
    state = torch.cuda.get_rng_state()
    stream = [torch.rand(1, device="cuda").item() for _ in range(2)]
    for options in ({}, {"device_type": "cuda"}):
        torch.utils.checkpoint.set_device_states([device], [state], **options)
        expect([stream.index(torch.rand(1, device="cuda").item()) for _ in range(2)], [0, 1])


@claim("checkpoint.changed-unsaved-argument", docs=CHECKPOINT, cases=VARIANTS)
def even_an_argument_that_no_operation_saved_is_checked(torch: Torch, reentrant: bool) -> None:
    """Recomputation needs every argument, so changing one that was only added to is an error."""
    x = torch.tensor(2.0, requires_grad=True)
    argument = x * 3
    y = torch.utils.checkpoint.checkpoint(lambda a: (a + 1) ** 2, argument, use_reentrant=reentrant)
    y.backward(retain_graph=True)
    expect(x.grad, 42.0)
    argument.add_(1)
    with raises(RuntimeError, like="in-?place"):
        y.backward()


@claim("checkpoint.longer-path", docs=(CHECKPOINT, EARLY_STOP))
def a_second_run_that_saves_more_is_an_error(torch: Torch) -> None:
    """Without early stopping, backward raises if the second run saves more than the first."""
    steps = [lambda x: x * x * x, lambda x: x * x, lambda x: x * x]
    x = torch.tensor(2.0, requires_grad=True)
    with torch.utils.checkpoint.set_checkpoint_early_stop(False):
        y = torch.utils.checkpoint.checkpoint(lambda x: steps.pop()(x), x, use_reentrant=False)
    y.backward(retain_graph=True)
    expect(x.grad, 4.0)
    with raises(RuntimeError, like="recomput"):
        y.backward()


@claim("checkpoint.constants-stay-constant", docs=CHECKPOINT, cases=VARIANTS)
def recomputation_keeps_each_arguments_flag(torch: Torch, reentrant: bool) -> None:
    """An argument that does not require grad does not do so in the second run either."""
    flags = []

    def product(x: Any, constant: Any) -> Any:
        flags.append([x.requires_grad, constant.requires_grad])
        return x * constant

    x = torch.tensor(2.0, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(product, x, torch.tensor(5.0), use_reentrant=reentrant)
    y.backward()
    expect(flags, [[True, False], [True, False]])
    expect(x.grad, 5.0)


@claim("checkpoint.read-outside-backward", docs=CHECKPOINT)
def a_saved_tensor_can_be_read_at_any_time(torch: Torch) -> None:
    """Outside a backward pass, even after one that failed, each read recomputes a saved tensor."""
    x = torch.tensor(2.0, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(lambda x: (x + 1).sin(), x, use_reentrant=False)
    y.register_hook(lambda grad: grad.view(5))
    with raises(RuntimeError, like="shape|size"):
        y.backward()
    expect([y.grad_fn._saved_self, y.grad_fn._saved_self], [3.0, 3.0])


@claim("checkpoint.under-no-grad", docs=CHECKPOINT, cases=VARIANTS)
def a_checkpoint_obeys_no_grad(torch: Torch, reentrant: bool) -> None:
    """Under no_grad, a checkpoint gives its function's value and records nothing."""
    x = torch.tensor(3.0, requires_grad=True)
    with torch.no_grad():
        y = torch.utils.checkpoint.checkpoint(lambda x: x * x, x, use_reentrant=reentrant)
    expect([y, y.requires_grad], [9.0, False])


@claim("checkpoint.one-read-a-pass", docs=CHECKPOINT)
def a_recomputed_tensor_is_let_go_after_its_first_read(torch: Torch) -> None:
    """Inside a non-reentrant checkpoint, a backward() may read ctx.saved_tensors only once."""

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, reads: int) -> Any:
            ctx.save_for_backward(x)
            ctx.reads = reads
            return x * x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            values = [ctx.saved_tensors[0] for _ in range(ctx.reads)]
            return grad * 2 * values[0], None

    x = torch.tensor(3.0, requires_grad=True)
    torch.utils.checkpoint.checkpoint(Square.apply, x, 1, use_reentrant=False).backward()
    expect(x.grad, 6.0)
    y = torch.utils.checkpoint.checkpoint(Square.apply, x, 2, use_reentrant=False)
    with raises(RuntimeError, like="unpack"):
        y.backward()
