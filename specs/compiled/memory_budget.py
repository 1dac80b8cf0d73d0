"""What a compiled region saves for backward, under a memory budget or a checkpoint policy."""

from __future__ import annotations

import functools
from typing import Any

from conformance import Torch, claim, expect, raises

BUDGET = "torch.autograd.graph.region_activation_memory_budget"
POLICY = "torch.utils.checkpoint.CheckpointPolicy"


def chain(x: Any, w: Any) -> Any:
    """Backward needs the five products between the input and the output, all of one size."""
    for _ in range(6):
        x = x @ w
    return x


def activations_saved(torch: Torch, region: Any, fullgraph: bool = True) -> int:
    x, w = torch.ones(8, 8, requires_grad=True), torch.ones(8, 8, requires_grad=True)
    places = []

    def pack(tensor: Any) -> Any:
        places.append(tensor.data_ptr())
        return tensor

    torch._dynamo.reset()
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        torch.compile(region, backend="aot_eager", fullgraph=fullgraph)(x, w)
    return sum(each not in (x.data_ptr(), w.data_ptr()) for each in places)


def within(torch: Torch, budget: float) -> Any:
    limited = torch.autograd.graph.region_activation_memory_budget

    def region(x: Any, w: Any) -> Any:
        with limited(budget):
            return chain(x, w)

    return region


def under_policy(torch: Torch, name: str) -> Any:
    tools = torch.utils.checkpoint
    policy = getattr(tools.CheckpointPolicy, name)
    contexts = functools.partial(
        tools.create_selective_checkpoint_contexts, lambda *_, **__: policy
    )
    return lambda x, w: tools.checkpoint(chain, x, w, use_reentrant=False, context_fn=contexts)


@claim("compiled.budget-share", docs=BUDGET)
def the_budget_is_the_share_that_is_saved(torch: Torch) -> None:
    """A budget of 0 saves no activation, 1 saves the usual ones, and 0.4 saves 40% of those."""
    regions = [within(torch, budget) for budget in (0.0, 0.4, 1.0)]
    expect([activations_saved(torch, each) for each in (*regions, chain)], [0, 2, 5, 5])


@claim("compiled.budget-overrides", docs=BUDGET)
def the_budget_overrides_the_global_one(torch: Torch) -> None:
    """A region's own budget counts in place of the global setting."""
    generous = within(torch, 1.0)
    with torch._functorch.config.patch(activation_memory_budget=0.0):
        expect([activations_saved(torch, chain), activations_saved(torch, generous)], [0, 5])


@claim("compiled.budget-per-graph", docs=BUDGET)
def a_graph_has_one_budget(torch: Torch) -> None:
    """One budget must cover a whole graph. After a graph break, another may follow."""
    generous, tight = within(torch, 1.0), within(torch, 0.0)

    def apart(x: Any, w: Any) -> Any:
        y = generous(x, w)
        torch._dynamo.graph_break()
        return tight(y, w)

    with raises(RuntimeError, like="budget"):
        activations_saved(torch, lambda x, w: tight(x, w) @ w)
    with raises(RuntimeError, like="budget"):
        activations_saved(torch, lambda x, w: tight(generous(x, w), w))
    # Five of the first graph, and the input of the second.
    expect(activations_saved(torch, apart, fullgraph=False), 6)


@claim("compiled.policy-is-kept", docs=POLICY)
def a_must_policy_is_kept(torch: Torch) -> None:
    """At the default budget, the compiler saves or recomputes as a MUST policy says."""
    regions = [under_policy(torch, name) for name in ("MUST_SAVE", "MUST_RECOMPUTE")]
    expect([activations_saved(torch, each) for each in regions], [5, 0])


@claim("compiled.policy-yields-to-no-budget", docs=POLICY)
def a_budget_of_zero_overrides_must_save(torch: Torch) -> None:
    """With a memory budget of 0, the compiler recomputes even what a policy marks MUST_SAVE."""
    region = under_policy(torch, "MUST_SAVE")
    with torch._functorch.config.patch(activation_memory_budget=0.0):
        expect(activations_saved(torch, region), 0)
