"""checkpoint() as a decorator, beside saved-tensor hooks, and on detached or moved tensors."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises, warns

CHECKPOINT = "torch.utils.checkpoint.checkpoint"


@claim("checkpoint.decorator", docs=CHECKPOINT)
def without_a_function_checkpoint_makes_a_decorator(torch: Torch) -> None:
    """Given options alone, checkpoint() returns a decorator that works like the direct call."""
    checkpoint = torch.utils.checkpoint.checkpoint
    calls = []

    def power(x: Any, exponent: int) -> Any:
        calls.append(exponent)
        return x**exponent

    # The second option came with the decorator, so a release that has neither is unsupported.
    options = {"use_reentrant": False, "respect_saved_tensors_hooks": False}
    x = torch.tensor(2.0, requires_grad=True)
    expect(checkpoint(power, x, 5, **options), 32.0)
    y = checkpoint(**options)(power)(x, exponent=3)
    expect(calls, [5, 3])
    y.backward()
    expect(calls, [5, 3, 3])
    expect([y, x.grad], [8.0, 12.0])


@claim("checkpoint.selective-under-hooks", docs=CHECKPOINT)
def selectively_saved_tensors_reach_outer_hooks_only_on_request(torch: Torch) -> None:
    """Outer hooks get what a policy saves only under True; only the default, None, warns."""
    api = torch.utils.checkpoint

    def sum_is_packed(**options: Any) -> bool:
        packed = []

        def pack(tensor: Any) -> Any:
            packed.append(tensor.tolist())
            return tensor.detach()

        contexts = api.create_selective_checkpoint_contexts([torch.ops.aten.add.Tensor])
        x = torch.tensor(2.0, requires_grad=True)
        with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
            y = api.checkpoint(
                lambda x: (x + 5) ** 2,
                x,
                use_reentrant=False,
                context_fn=lambda: contexts,
                **options,
            )
        y.backward()
        expect(x.grad, 14.0)
        return 7.0 in packed

    expect(sum_is_packed(respect_saved_tensors_hooks=True), True)
    with warns(None, like="hooks"):
        expect(sum_is_packed(respect_saved_tensors_hooks=False), False)
    with warns(FutureWarning, like="hooks"):
        expect(sum_is_packed(), False)


@claim("checkpoint.plain-under-hooks", docs=CHECKPOINT)
def without_a_policy_outer_hooks_get_no_intermediate(torch: Torch) -> None:
    """With no selective policy, respect_saved_tensors_hooks=True gives the hooks nothing more."""
    packed = []

    def pack(tensor: Any) -> Any:
        packed.append(tensor.tolist())
        return tensor.detach()

    x = torch.tensor(2.0, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        y = torch.utils.checkpoint.checkpoint(
            lambda x: (x + 5) ** 2, x, use_reentrant=False, respect_saved_tensors_hooks=True
        )
        expect(7.0 in packed, False)
        (x + 5) ** 2
        expect(7.0 in packed, True)
    y.backward()
    expect(x.grad, 14.0)


@claim(
    "checkpoint.reentrant-refuses-hooks-option",
    docs=CHECKPOINT,
    cases={"true": {"respect": True}, "false": {"respect": False}},
)
def the_reentrant_variant_refuses_the_option(torch: Torch, respect: bool) -> None:
    """With use_reentrant=True, either value of respect_saved_tensors_hooks raises."""
    checkpoint = torch.utils.checkpoint.checkpoint
    option = {"respect_saved_tensors_hooks": respect}
    x = torch.tensor(2.0, requires_grad=True)
    expect(checkpoint(lambda x: x**3, x, use_reentrant=False, **option), 8.0)
    with raises(ValueError, like="reentrant"):
        checkpoint(lambda x: x**3, x, use_reentrant=True, **option)


@claim("checkpoint.detach-outside", docs=CHECKPOINT)
def detaching_after_a_reentrant_checkpoint_is_safe(torch: Torch) -> None:
    """A result that is detached after the reentrant checkpoint, not in it, acts as a constant."""
    checkpoint = torch.utils.checkpoint.checkpoint
    x = torch.tensor(3.0, requires_grad=True)
    outside = checkpoint(lambda x: x * 2, x, use_reentrant=True).detach()
    (outside * x).backward()
    expect(x.grad, 6.0)
    inside = checkpoint(lambda x: (x * 2).detach(), x, use_reentrant=True)
    with raises(RuntimeError, like="requires?.grad"):
        (inside * x).backward()


@claim("checkpoint.determinism-check-device", docs=CHECKPOINT)
def the_default_check_compares_devices(torch: Torch) -> None:
    """Backward raises when a recomputed tensor has the saved one's form but another device."""

    def gradient(device_of_rerun: str) -> Any:
        devices = [device_of_rerun, "cpu"]
        x = torch.tensor([3.0], device="cpu", requires_grad=True)
        y = torch.utils.checkpoint.checkpoint(
            lambda x: x.to(devices.pop()) ** 2, x, use_reentrant=False, determinism_check="default"
        )
        return torch.autograd.grad(y.sum(), x)[0]

    expect(gradient("cpu"), [6.0])
    with raises(RuntimeError, like="recomput"):
        gradient("meta")
