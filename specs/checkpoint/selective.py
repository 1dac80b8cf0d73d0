"""Selective checkpointing: a policy decides which results are kept."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

SELECTIVE = "torch.utils.checkpoint.create_selective_checkpoint_contexts"
POLICY = "torch.utils.checkpoint.CheckpointPolicy"
CONTEXT = "torch.utils.checkpoint.SelectiveCheckpointContext"


@claim("checkpoint.selective-policies", docs=(POLICY, SELECTIVE))
def the_policy_decides_what_is_recomputed(torch: Torch) -> None:
    """The save policies reuse forward's value of an operator; the recompute policies rerun it."""
    api = torch.utils.checkpoint

    def gradient(policy: Any) -> Any:
        shifts = [8.0, 1.0]  # Forward takes the last, so a second run of the addition shows.
        x = torch.tensor(2.0, requires_grad=True)
        api.checkpoint(
            lambda x: (x + shifts.pop()) ** 2,
            x,
            use_reentrant=False,
            context_fn=lambda: api.create_selective_checkpoint_contexts(policy),
        ).backward()
        return x.grad

    policies = api.CheckpointPolicy
    expect(gradient(lambda *_, **__: policies.MUST_SAVE), 6.0)
    expect(gradient(lambda *_, **__: policies.PREFER_SAVE), 6.0)
    expect(gradient(lambda *_, **__: policies.MUST_RECOMPUTE), 20.0)
    expect(gradient(lambda *_, **__: policies.PREFER_RECOMPUTE), 20.0)
    expect(gradient([torch.ops.aten.add.Tensor]), 6.0)
    expect(gradient([torch.ops.aten.mul.Tensor]), 20.0)


@claim("checkpoint.selective-offload", docs=POLICY)
def offload_policies_save_the_result(torch: Torch) -> None:
    """The CPU offload policies save an operator's result, so it is not recomputed."""
    api = torch.utils.checkpoint

    def gradient(policy: Any) -> Any:
        shifts = [8.0, 1.0]  # Forward takes the last, so a second run of the addition shows.
        x = torch.tensor(2.0, requires_grad=True)
        api.checkpoint(
            lambda x: (x + shifts.pop()) ** 2,
            x,
            use_reentrant=False,
            context_fn=lambda: api.create_selective_checkpoint_contexts(lambda *_, **__: policy),
        ).backward()
        return x.grad

    expect(gradient(api.CheckpointPolicy.MUST_SAVE), 6.0)
    expect(gradient(api.CheckpointPolicy.MUST_CPU_OFFLOAD), 6.0)
    expect(gradient(api.CheckpointPolicy.PREFER_CPU_OFFLOAD), 6.0)


@claim("checkpoint.selective-context", docs=(CONTEXT, SELECTIVE))
def the_policy_sees_each_operator(torch: Torch) -> None:
    """A policy is called with a context, the operator and the operator's arguments."""
    api = torch.utils.checkpoint
    calls = []

    def policy(context: Any, operator: Any, *args: Any, **kwargs: Any) -> Any:
        if operator == torch.ops.aten.add.Tensor:
            is_context = isinstance(context, api.SelectiveCheckpointContext)
            calls.append((is_context, context.is_recompute, args[0], kwargs))
        return api.CheckpointPolicy.PREFER_RECOMPUTE

    contexts = api.create_selective_checkpoint_contexts(policy)
    expect((isinstance(contexts, tuple), len(contexts)), (True, 2))
    x = torch.tensor(2.0, requires_grad=True)
    api.checkpoint(
        lambda x: x.add(x, alpha=3) ** 2, x, use_reentrant=False, context_fn=lambda: contexts
    ).backward()
    expect(calls[:1], [(True, False, 2.0, {"alpha": 3})])
    expect(x.grad, 64.0)


@claim("checkpoint.selective-forward-only", docs=CONTEXT)
def the_policy_is_asked_in_forward_only(torch: Torch) -> None:
    """A policy is not called again during recomputation, so is_recompute is never True."""
    api = torch.utils.checkpoint
    flags = []

    def policy(context: Any, operator: Any, *args: Any, **kwargs: Any) -> Any:
        if operator == torch.ops.aten.add.Tensor:
            flags.append(context.is_recompute)
        return api.CheckpointPolicy.PREFER_RECOMPUTE

    contexts = api.create_selective_checkpoint_contexts(policy)
    x = torch.tensor(2.0, requires_grad=True)
    y = api.checkpoint(lambda x: (x + 1) ** 2, x, use_reentrant=False, context_fn=lambda: contexts)
    y.backward()
    expect(flags, [False])
    expect(x.grad, 6.0)


@claim("checkpoint.selective-mutation", docs=(SELECTIVE, POLICY))
def a_cached_value_must_not_change(torch: Torch) -> None:
    """A saving policy caches even what backward never needs, and by default forbids changes."""
    api = torch.utils.checkpoint

    def gradient(**options: bool) -> Any:
        def save_all(*_: Any, **__: Any) -> Any:
            return api.CheckpointPolicy.PREFER_SAVE

        def part(x: Any) -> Any:
            (x + 1).detach().zero_()
            return x**3

        x = torch.tensor(2.0, requires_grad=True)
        contexts = api.create_selective_checkpoint_contexts(save_all, **options)
        api.checkpoint(part, x, use_reentrant=False, context_fn=lambda: contexts).backward()
        return x.grad

    expect(gradient(allow_cache_entry_mutation=True), 12.0)
    with raises(RuntimeError, like="mutated|in-?place"):
        gradient()
