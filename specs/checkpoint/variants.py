"""How the reentrant and the non-reentrant checkpoint differ."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises, warns

CHECKPOINT = "torch.utils.checkpoint.checkpoint"
SEQUENTIAL = "torch.utils.checkpoint.checkpoint_sequential"
EARLY_STOP = "torch.utils.checkpoint.set_checkpoint_early_stop"

VARIANTS = {"reentrant": {"reentrant": True}, "non-reentrant": {"reentrant": False}}


@claim(
    "checkpoint.variant-left-out",
    docs=(CHECKPOINT, SEQUENTIAL),
    cases={
        "checkpoint": {"run": lambda api, f, x: api.checkpoint(f, x)},
        "sequential": {"run": lambda api, f, x: api.checkpoint_sequential([f, abs], 2, x)},
    },
)
def leaving_out_use_reentrant_only_warns(torch: Torch, run: Any) -> None:
    """Without use_reentrant there is a warning, no error, and the reentrant variant runs."""
    recording = []

    def cube(x: Any) -> Any:
        recording.append(torch.is_grad_enabled())
        return x * x * x

    x = torch.tensor(2.0, requires_grad=True)
    with warns(UserWarning, like="use_reentrant"):
        y = run(torch.utils.checkpoint, cube, x)
    y.backward()
    expect(recording, [False, True])
    expect(x.grad, 12.0)


@claim(
    "checkpoint.early-stop",
    docs=(CHECKPOINT, EARLY_STOP),
    cases={
        "reentrant": {"reentrant": True, "second_run": ["start", "end"]},
        "non-reentrant": {"reentrant": False, "second_run": ["start"]},
    },
)
def only_non_reentrant_stops_early(torch: Torch, reentrant: bool, second_run: list[str]) -> None:
    """Non-reentrant recomputation stops at the last saved tensor; reentrant runs to the end."""
    events = []

    def cube(x: Any) -> Any:
        events.append("start")
        y = x * x * x
        events.append("end")
        return y + 1

    x = torch.tensor(2.0, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(cube, x, use_reentrant=reentrant)
    events.clear()
    y.backward()
    expect(events, second_run)
    expect(x.grad, 12.0)


@claim(
    "checkpoint.early-stop-context",
    docs=(CHECKPOINT, EARLY_STOP),
    cases={
        "off-in-forward": {"forward": False, "backward": True, "ends": 2},
        "off-in-backward": {"forward": True, "backward": False, "ends": 1},
    },
)
def early_stop_is_decided_in_forward(
    torch: Torch, forward: bool, backward: bool, ends: int
) -> None:
    """set_checkpoint_early_stop() counts when the checkpoint is made, not when backward runs."""
    events = []

    def cube(x: Any) -> Any:
        y = x * x * x
        events.append("end")
        return y + 1

    x = torch.tensor(2.0, requires_grad=True)
    with torch.utils.checkpoint.set_checkpoint_early_stop(forward):
        y = torch.utils.checkpoint.checkpoint(cube, x, use_reentrant=False)
    with torch.utils.checkpoint.set_checkpoint_early_stop(backward):
        y.backward()
    expect(len(events), ends)
    expect(x.grad, 12.0)


@claim("checkpoint.early-stop-argument", docs=(CHECKPOINT, EARLY_STOP))
def early_stop_yields_to_the_context(torch: Torch) -> None:
    """early_stop= switches only the non-reentrant variant, and the context overrides it."""

    def finishes_again(**options: bool) -> bool:
        ends: list[None] = []

        def cube(x: Any) -> Any:
            y = x * x * x
            ends.append(None)
            return y + 1

        x = torch.tensor(2.0, requires_grad=True)
        torch.utils.checkpoint.checkpoint(cube, x, **options).backward()
        return len(ends) == 2

    expect(finishes_again(use_reentrant=False, early_stop=False), True)
    expect(finishes_again(use_reentrant=True, early_stop=True), True)
    with torch.utils.checkpoint.set_checkpoint_early_stop(True):
        expect(finishes_again(use_reentrant=False, early_stop=False), False)
    with torch.utils.checkpoint.set_checkpoint_early_stop(False):
        expect(finishes_again(use_reentrant=False, early_stop=True), True)
    expect(finishes_again(use_reentrant=False, early_stop=True), False)


@claim(
    "checkpoint.forward-recording",
    docs=CHECKPOINT,
    cases={
        "reentrant": {"reentrant": True, "recorded": False},
        "non-reentrant": {"reentrant": False, "recorded": True},
    },
)
def only_non_reentrant_records_in_forward(torch: Torch, reentrant: bool, recorded: bool) -> None:
    """The reentrant variant runs forward without grad mode; the non-reentrant one records it."""
    seen = []

    def square(x: Any) -> Any:
        y = x * x
        seen.append((torch.is_grad_enabled(), y.requires_grad))
        return y

    x = torch.tensor(3.0, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(square, x, use_reentrant=reentrant)
    expect(seen, [(recorded, recorded)])
    expect(y.requires_grad, True)


@claim("checkpoint.backward-inside", docs=CHECKPOINT)
def a_non_reentrant_region_can_differentiate_itself(torch: Torch) -> None:
    """A non-reentrant checkpoint may take a gradient inside, and be differentiated afterwards."""

    def slope(x: Any) -> Any:
        return torch.autograd.grad(x**5, x, create_graph=True)[0]

    x = torch.tensor(2.0, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(slope, x, use_reentrant=False)
    y.backward()
    expect((y, x.grad), (80.0, 160.0))


@claim(
    "checkpoint.reentrant-needs-full-backward",
    docs=(CHECKPOINT, SEQUENTIAL),
    cases={
        "grad": {"partial": lambda torch, y, x: torch.autograd.grad(y, x)},
        "inputs": {"partial": lambda torch, y, x: y.backward(inputs=[x])},
    },
)
def reentrant_refuses_partial_backward(torch: Torch, partial: Any) -> None:
    """A reentrant checkpoint refuses grad() and backward(inputs=), and accepts a plain backward."""
    x = torch.tensor(2.0, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(lambda x: x**3, x, use_reentrant=True)
    torch.autograd.backward(y, retain_graph=True)
    expect(x.grad, 12.0)
    with raises(RuntimeError, like="reentrant|checkpoint"):
        partial(torch, y, x)


@claim("checkpoint.any-backward", docs=CHECKPOINT)
def non_reentrant_allows_every_backward(torch: Torch) -> None:
    """A non-reentrant checkpoint works with backward(inputs=), grad() and double backward."""
    x = torch.tensor(2.0, requires_grad=True)
    weight = torch.tensor(3.0, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(lambda x: weight * x**5, x, use_reentrant=False)
    y.backward(inputs=[x], retain_graph=True)
    (slope,) = torch.autograd.grad(y, x, create_graph=True)
    expect(slope, 240.0)
    expect(torch.autograd.grad(slope, (x, weight)), (480.0, 80.0))
    expect((x.grad, weight.grad), (240.0, None))


@claim(
    "checkpoint.untracked-arguments",
    docs=CHECKPOINT,
    cases={
        "reentrant": {"reentrant": True, "gradient": None},
        "non-reentrant": {"reentrant": False, "gradient": 10.0},
    },
)
def reentrant_needs_a_tracked_argument(torch: Torch, reentrant: bool, gradient: Any) -> None:
    """If no argument requires grad, weights inside a reentrant checkpoint get no gradient."""
    inside = torch.tensor(3.0, requires_grad=True)
    outside = torch.tensor(5.0, requires_grad=True)
    data = torch.tensor(2.0)
    y = torch.utils.checkpoint.checkpoint(lambda x: x * inside, data, use_reentrant=reentrant)
    (y * outside).backward()
    expect((inside.grad, outside.grad), (gradient, 6.0))


@claim(
    "checkpoint.nested-structures",
    docs=CHECKPOINT,
    cases={
        "reentrant": {"reentrant": True, "tracked": False},
        "non-reentrant": {"reentrant": False, "tracked": True},
    },
)
def reentrant_does_not_look_into_containers(torch: Torch, reentrant: bool, tracked: bool) -> None:
    """Only a non-reentrant checkpoint tracks tensors in a list argument or a dict result."""
    checkpoint = torch.utils.checkpoint.checkpoint
    x = torch.tensor(3.0, requires_grad=True)
    from_list = checkpoint(lambda items: items[0] * items[0], [x], use_reentrant=reentrant)
    in_dict = checkpoint(lambda x: {"square": x * x}, x, use_reentrant=reentrant)["square"]
    expect((from_list, in_dict), (9.0, 9.0))
    expect((from_list.requires_grad, in_dict.requires_grad), (tracked, tracked))


@claim("checkpoint.nested-beside-tracked", docs=CHECKPOINT, cases=VARIANTS)
def a_listed_tensor_gets_its_gradient_beside_a_tracked_one(torch: Torch, reentrant: bool) -> None:
    """A tensor in a list argument gets its gradient when a plain argument requires grad too."""
    x = torch.tensor(2.0, requires_grad=True)
    listed = torch.tensor(3.0, requires_grad=True)
    checkpoint = torch.utils.checkpoint.checkpoint
    checkpoint(lambda x, items: x * items[0], x, [listed], use_reentrant=reentrant).backward()
    expect((x.grad, listed.grad), (3.0, 2.0))


@claim("checkpoint.all-detached", docs=CHECKPOINT)
def reentrant_fails_when_every_output_is_detached(torch: Torch) -> None:
    """A wholly detached result requires grad, and fails backward, only in the reentrant variant."""
    checkpoint = torch.utils.checkpoint.checkpoint
    x = torch.tensor(3.0, requires_grad=True)
    constant = checkpoint(lambda x: x.detach() * 2, x, use_reentrant=False)
    expect(constant.requires_grad, False)
    (constant * x).backward()
    expect(x.grad, 6.0)
    marked = checkpoint(lambda x: x.detach() * 2, x, use_reentrant=True)
    expect(marked.requires_grad, True)
    with raises(RuntimeError, like="requires?.grad"):
        (marked * x).backward()


@claim("checkpoint.partly-detached", docs=CHECKPOINT, cases=VARIANTS)
def detaching_inside_is_fine_while_one_output_is_tracked(torch: Torch, reentrant: bool) -> None:
    """Both variants allow detach() and no_grad() inside, while some output still requires grad."""

    def part(x: Any) -> Any:
        with torch.no_grad():
            constant = x * 5
        return x * x.detach(), constant

    x = torch.tensor(3.0, requires_grad=True)
    product, constant = torch.utils.checkpoint.checkpoint(part, x, use_reentrant=reentrant)
    (product + constant).backward()
    expect(x.grad, 3.0)


@claim("checkpoint.keywords", docs=CHECKPOINT)
def only_non_reentrant_passes_keywords_on(torch: Torch) -> None:
    """Only the non-reentrant variant hands keyword arguments to the function."""
    checkpoint = torch.utils.checkpoint.checkpoint
    x = torch.tensor(2.0, requires_grad=True)
    weight = torch.tensor(3.0, requires_grad=True)
    checkpoint(lambda x, scale=1: x * x * scale, x, use_reentrant=False, scale=weight).backward()
    expect((x.grad, weight.grad), (12.0, 4.0))
    with raises(ValueError, like="keyword"):
        checkpoint(lambda x, scale=1: x * x * scale, x, use_reentrant=True, scale=weight)


@claim("checkpoint.untracked-arguments-warn", docs=CHECKPOINT)
def reentrant_warns_without_a_tracked_argument(torch: Torch) -> None:
    """A reentrant checkpoint warns if none of its arguments requires grad."""
    checkpoint = torch.utils.checkpoint.checkpoint
    x = torch.tensor(2.0)
    with warns(UserWarning, like="requires?.grad"):
        checkpoint(torch.sin, x, use_reentrant=True)
    with warns(None, like="requires?.grad"):
        checkpoint(torch.sin, x.requires_grad_(), use_reentrant=True)
