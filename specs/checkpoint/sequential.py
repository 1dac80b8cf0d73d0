"""checkpoint_sequential: a chain of functions, checkpointed in segments."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

SEQUENTIAL = "torch.utils.checkpoint.checkpoint_sequential"


@claim(
    "checkpoint.sequential",
    docs=SEQUENTIAL,
    cases={
        "one-segment": {"segments": 1, "reentrant": False, "again": []},
        "two-segments": {"segments": 2, "reentrant": False, "again": [1.0, 2.0]},
        "uneven": {"segments": 3, "reentrant": False, "again": [2.0, 1.0]},
        "four-segments": {"segments": 4, "reentrant": False, "again": [6.0, 2.0, 1.0]},
        "reentrant": {"segments": 2, "reentrant": True, "again": [1.0, 2.0]},
    },
)
def all_segments_but_the_last_are_recomputed(
    torch: Torch, segments: int, reentrant: bool, again: list[float]
) -> None:
    """The functions run in order, and backward reruns each segment but the last from its input."""
    inputs = []

    def layer(x: Any) -> Any:
        inputs.append(x.item())
        return x * (x + 1)

    x = torch.tensor(1.0, requires_grad=True)
    layers = [layer, layer, layer, lambda x: layer(x) - 6]
    y = torch.utils.checkpoint.checkpoint_sequential(layers, segments, x, use_reentrant=reentrant)
    expect((y, inputs), (1800.0, [1.0, 2.0, 6.0, 42.0]))
    inputs.clear()
    y.backward()
    expect(inputs, again)
    expect(x.grad, 3.0 * 5 * 13 * 85)


@claim("checkpoint.sequential-module", docs=SEQUENTIAL)
def a_sequential_module_can_be_given(torch: Torch) -> None:
    """checkpoint_sequential() takes an nn.Sequential as well as a list."""

    class Square(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            return x * x + 1

    x = torch.tensor(2.0, requires_grad=True)
    model = torch.nn.Sequential(Square(), Square())
    y = torch.utils.checkpoint.checkpoint_sequential(model, 2, x, use_reentrant=False)
    y.backward()
    expect((y, x.grad), (26.0, 40.0))


@claim("checkpoint.sequential-variant", docs=SEQUENTIAL)
def sequential_passes_the_variant_on(torch: Torch) -> None:
    """checkpoint_sequential() works with grad() when non-reentrant, and not when reentrant."""
    sequential = torch.utils.checkpoint.checkpoint_sequential
    layers = [lambda x: x**3, lambda x: x * 5]
    x = torch.tensor(2.0, requires_grad=True)
    expect(torch.autograd.grad(sequential(layers, 2, x, use_reentrant=False), x), (60.0,))
    y = sequential(layers, 2, x, use_reentrant=True)
    with raises(RuntimeError, like="reentrant|checkpoint"):
        torch.autograd.grad(y, x)


@claim(
    "checkpoint.sequential-tuples",
    docs=SEQUENTIAL,
    cases={
        "reentrant": {"reentrant": True, "gradient": None},
        "non-reentrant": {"reentrant": False, "gradient": 60.0},
    },
)
def a_tuple_between_segments_is_not_refused(torch: Torch, reentrant: bool, gradient: Any) -> None:
    """A tuple may pass between segments as one value, but a reentrant one loses its gradient."""
    x = torch.tensor(2.0, requires_grad=True)
    weight = torch.tensor(5.0, requires_grad=True)
    layers = [lambda x: (x * 1, x * x), lambda pair: pair[0] * pair[1], lambda x: x * weight]
    torch.utils.checkpoint.checkpoint_sequential(layers, 3, x, use_reentrant=reentrant).backward()
    expect((x.grad, weight.grad), (gradient, 8.0))


@claim("checkpoint.sequential-keywords", docs=SEQUENTIAL)
def sequential_passes_no_keywords_on(torch: Torch) -> None:
    """checkpoint_sequential() refuses keyword arguments for its functions, even non-reentrant."""
    sequential = torch.utils.checkpoint.checkpoint_sequential
    layers = [lambda x, scale=3: x * scale] * 2
    x = torch.tensor(2.0, requires_grad=True)
    expect(sequential(layers, 2, x, use_reentrant=False), 18.0)
    with raises((ValueError, TypeError), like="keyword"):
        sequential(layers, 2, x, use_reentrant=False, scale=5)
