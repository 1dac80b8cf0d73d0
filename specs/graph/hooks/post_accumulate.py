"""When a post-accumulate hook runs on a .grad that is partial or missing."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect

POST_ACCUMULATE = ("torch.Tensor.register_post_accumulate_grad_hook", "notes/autograd")


@claim("hooks.post-accumulate-in-a-nested-pass", docs=POST_ACCUMULATE)
def a_reentrant_checkpoint_runs_the_hook_early(torch: Torch) -> None:
    """For a leaf used inside and before a reentrant checkpoint, the hook runs on each part."""

    def seen_by_the_hook(reentrant: bool) -> Any:
        seen = []
        weight = torch.tensor(2.0, requires_grad=True)
        weight.register_post_accumulate_grad_hook(lambda leaf: seen.append(leaf.grad.item()))
        checkpoint = torch.utils.checkpoint.checkpoint
        checkpoint(lambda x: x * weight, weight * 3, use_reentrant=reentrant).backward()
        return seen

    expect(seen_by_the_hook(False), [12.0])
    expect(seen_by_the_hook(True), [6.0, 12.0])


@claim("hooks.post-accumulate-without-a-gradient", docs=POST_ACCUMULATE)
def the_hook_runs_although_nothing_was_accumulated(torch: Torch) -> None:
    """When a Function returns None for a leaf, its post-accumulate hook runs with .grad None."""

    class Blocked(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2

        @staticmethod
        def backward(ctx: Any, gradient: Any) -> None:
            return None

    seen = []
    x = torch.tensor(1.0, requires_grad=True)
    x.register_post_accumulate_grad_hook(lambda leaf: seen.append(leaf.grad))
    Blocked.apply(x).backward()
    expect(seen, [None])
