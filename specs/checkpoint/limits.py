"""What a checkpointed part may not do, because it runs twice or relies on saved-tensor hooks."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

CHECKPOINT = "torch.utils.checkpoint.checkpoint"
SEQUENTIAL = "torch.utils.checkpoint.checkpoint_sequential"

VARIANTS = {"reentrant": {"reentrant": True}, "non-reentrant": {"reentrant": False}}


@claim("checkpoint.statistics-updated-twice", docs=CHECKPOINT, cases=VARIANTS)
def recomputation_updates_running_statistics_again(torch: Torch, reentrant: bool) -> None:
    """A checkpointed batch normalisation moves its running mean in forward and in backward."""
    layer = torch.nn.BatchNorm1d(1, momentum=0.5)
    x = torch.tensor([[2.0], [6.0]], requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(layer, x, use_reentrant=reentrant)
    expect(layer.running_mean, [2.0])
    y.sum().backward()
    expect(layer.running_mean, [3.0])


@claim("checkpoint.writes-to-its-argument", docs=CHECKPOINT, cases=VARIANTS)
def a_part_may_not_change_its_argument(torch: Torch, reentrant: bool) -> None:
    """A part that starts with an in-place relu fails in backward once it is checkpointed."""

    def part(hidden: Any) -> Any:
        return (hidden.relu_() * 3).sum()

    x = torch.tensor([-1.0, 2.0], requires_grad=True)
    part(x * 1).backward()
    expect(x.grad, [0.0, 3.0])
    y = torch.utils.checkpoint.checkpoint(part, x * 1, use_reentrant=reentrant)
    with raises(RuntimeError, like="in-?place"):
        y.backward()


@claim("checkpoint.changed-weight", docs=CHECKPOINT)
def a_captured_weight_is_read_again_unchecked(torch: Torch) -> None:
    """A reentrant checkpoint silently uses the new value of a weight that changed since forward."""
    x = torch.tensor(1.0, requires_grad=True)
    weight = torch.tensor(2.0, requires_grad=True)
    plain = x * weight
    y = torch.utils.checkpoint.checkpoint(lambda x: x * weight, x, use_reentrant=True)
    with torch.no_grad():
        weight.sub_(5)
    with raises(RuntimeError, like="in-?place"):
        plain.backward()
    y.backward()
    expect(x.grad, -3.0)


@claim("checkpoint.own-generator", docs=CHECKPOINT, cases=VARIANTS)
def a_generator_of_the_users_is_not_rewound(torch: Torch, reentrant: bool) -> None:
    """Recomputation draws new numbers from a Generator object, whatever preserve_rng_state says."""
    generator = torch.Generator("cpu").manual_seed(0)
    draws = []

    def part(x: Any) -> Any:
        draws.append(torch.rand(4, generator=generator, device="cpu").to(x.device))
        return x * draws[-1]

    x = torch.ones(4, requires_grad=True)
    options = {"use_reentrant": reentrant, "preserve_rng_state": True}
    torch.utils.checkpoint.checkpoint(part, x, **options).sum().backward()
    expect([x.grad.tolist() == draw.tolist() for draw in draws], [False, True])


@claim("checkpoint.nested-non-leaf", docs=CHECKPOINT)
def a_listed_non_leaf_is_no_input_of_a_reentrant_checkpoint(torch: Torch) -> None:
    """A non-leaf in a list argument, if used outside too, makes only reentrant backward raise."""

    def gradient(reentrant: bool) -> Any:
        x = torch.tensor(3.0, requires_grad=True)
        scale = torch.tensor(2.0, requires_grad=True)
        square = x * x
        y = torch.utils.checkpoint.checkpoint(
            lambda scale, items: scale * items[0], scale, [square], use_reentrant=reentrant
        )
        (y + square).backward()
        return x.grad

    expect(gradient(False), 18.0)
    with raises(RuntimeError, like="second time"):
        gradient(True)


@claim("checkpoint.refuses-func-grad", docs=CHECKPOINT)
def the_gradient_transforms_refuse_a_checkpoint(torch: Torch) -> None:
    """torch.func.grad() raises on a function that holds a non-reentrant checkpoint."""

    def square(x: Any) -> Any:
        return x * x

    def checkpointed(x: Any) -> Any:
        return torch.utils.checkpoint.checkpoint(square, x, use_reentrant=False)

    x = torch.tensor(3.0)
    expect(torch.func.grad(square)(x), 6.0)
    with raises(RuntimeError, like="hooks"):
        torch.func.grad(checkpointed)(x)


@claim("checkpoint.sequential-repeated-module", docs=SEQUENTIAL, cases=VARIANTS)
def a_module_runs_each_time_that_it_is_listed(torch: Torch, reentrant: bool) -> None:
    """A module that stands twice in an nn.Sequential runs twice under checkpoint_sequential()."""

    class Scale(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            return x * 3

    shared = Scale()
    model = torch.nn.Sequential(shared, Scale(), shared)
    x = torch.tensor(2.0, requires_grad=True)
    expect(model(x), 54.0)
    y = torch.utils.checkpoint.checkpoint_sequential(model, 2, x, use_reentrant=reentrant)
    expect(y, 54.0)
    y.backward()
    expect(x.grad, 27.0)


@claim(
    "checkpoint.selective-random",
    docs=(CHECKPOINT, "torch.utils.checkpoint.CheckpointPolicy"),
    cases={"nothing-saved": {"save_first": False}, "first-saved": {"save_first": True}},
)
def saving_one_random_operator_leaves_the_next_alone(torch: Torch, save_first: bool) -> None:
    """A recomputed random operator draws forward's numbers, even after one that a policy saved."""
    api = torch.utils.checkpoint
    saved = [torch.ops.aten.rand.default] if save_first else []
    x = torch.ones(8, requires_grad=True)
    y = api.checkpoint(
        lambda x: x * torch.rand(8) * torch.randn(8),
        x,
        use_reentrant=False,
        context_fn=lambda: api.create_selective_checkpoint_contexts(saved),
    )
    y.sum().backward()
    # The function is linear, so at x = 1 its slope is its value.
    slope_is_the_value = torch.allclose(x.grad, y)
    expect(slope_is_the_value, True)
