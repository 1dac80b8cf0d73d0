"""The settings for what the compiler saves and recomputes, which must change no gradient."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}
WITH_INDUCTOR = {**BACKENDS, "inductor": {"backend": "inductor"}}
BUDGET = "torch.autograd.graph.region_activation_memory_budget"
NOTE = "notes/autograd"
RECOMPUTING = {
    "no memory": {"activation_memory_budget": 0.0},
    "half the memory": {"activation_memory_budget": 0.5},
    "a greedy solver": {
        "activation_memory_budget": 0.5,
        "activation_memory_budget_solver": "greedy",
    },
    "aggressive recomputation": {"aggressive_recomputation": True},
    "recomputed views": {"recompute_views": True},
}


@claim("compiled.settings-keep-the-gradient", docs=BUDGET, cases=BACKENDS)
def settings_keep_the_gradient(torch: Torch, backend: str | None) -> None:
    """The gradient is the same, however much the compiler is told to recompute."""
    for name, settings in RECOMPUTING.items():
        x = torch.tensor([[1.0, -1.0]], requires_grad=True)
        w = torch.tensor([[2.0, 1.0], [1.0, 3.0]], requires_grad=True)

        @compiled(torch, backend)
        def region(x: Any, w: Any) -> Any:
            return (((x @ w).relu() @ w.t()) ** 2).sum()

        with torch._functorch.config.patch(settings):
            region(x, w).backward()
        expect((x.grad, w.grad), ([[20.0, 10.0]], [[14.0, 0.0], [-8.0, 0.0]]), label=name)


@claim("compiled.no-budget-keeps-the-mask", docs=BUDGET, cases=WITH_INDUCTOR)
def no_budget_keeps_the_mask(torch: Torch, backend: str | None) -> None:
    """With a memory budget of 0, backward still uses the mask that dropout drew in forward."""
    x = torch.ones(64, requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.nn.functional.dropout(x, 0.5)

    torch.manual_seed(0)
    with torch._functorch.config.patch(activation_memory_budget=0.0):
        y = region(x)
        y.sum().backward()
    expect(x.grad.tolist() == y.tolist(), True)


@claim("compiled.small-budget-keeps-the-mask", docs=BUDGET, cases=BACKENDS)
def small_budget_keeps_the_mask(torch: Torch, backend: str | None) -> None:
    """With a small memory budget, backward still uses the numbers that forward drew."""
    x = torch.ones(64, requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * (torch.rand_like(x) < 0.5) * torch.randint_like(x, 1, 9)

    torch.manual_seed(0)
    with torch._functorch.config.patch(activation_memory_budget=0.01):
        y = region(x)
        y.sum().backward()
    expect(x.grad.tolist() == y.tolist(), True)


@claim("compiled.buffer-updated-after-use", docs=NOTE, cases=WITH_INDUCTOR)
def buffer_updated_after_use(torch: Torch, backend: str | None) -> None:
    """Backward uses what forward computed from a buffer, although the region then updated it."""
    x, buffer = torch.tensor([1.0, 2.0], requires_grad=True), torch.tensor([3.0, 4.0])

    @compiled(torch, backend)
    def region(x: Any, buffer: Any) -> Any:
        y = x * (buffer * 2)
        buffer.add_(10)
        return y.sum()

    region(x, buffer).backward()
    expect((x.grad, buffer), ([6.0, 8.0], [13.0, 14.0]))


@claim("compiled.no-budget-beside-a-changed-buffer", docs=BUDGET, cases=BACKENDS)
def no_budget_beside_a_changed_buffer(torch: Torch, backend: str | None) -> None:
    """With a memory budget of 0, backward uses what forward computed from a buffer that the region
    then updated."""
    x, buffer = torch.tensor([1.0, 2.0], requires_grad=True), torch.tensor([3.0, 4.0])

    @compiled(torch, backend)
    def region(x: Any, buffer: Any) -> Any:
        y = x * (buffer * 2)
        buffer.add_(10)
        return y.sum()

    with torch._functorch.config.patch(activation_memory_budget=0.0):
        region(x, buffer).backward()
    expect((x.grad, buffer), ([6.0, 8.0], [13.0, 14.0]))


@claim("compiled.undonated-buffers-allow-a-second-pass", docs=NOTE, cases=WITH_INDUCTOR)
def undonated_buffers_allow_a_second_pass(torch: Torch, backend: str | None) -> None:
    """With donated_buffer off, a graph can be retained although an earlier pass freed its own."""
    x = torch.tensor([[1.0, 2.0]], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return ((x @ x.t()) ** 2).sum()

    with torch._functorch.config.patch(donated_buffer=False):
        region(x).backward()
        loss = region(x)
        loss.backward(retain_graph=True)
        loss.backward()
    expect(x.grad, [[60.0, 120.0]])


@claim("compiled.backward-autocast-off", docs="amp", cases=BACKENDS)
def backward_autocast_off(torch: Torch, backend: str | None) -> None:
    """With backward_pass_autocast off, what ran in float32 is differentiated in float32."""
    x = torch.ones(1, 1, requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        with torch.autocast(x.device.type, enabled=False):
            return (x @ w).sum()

    with torch._functorch.config.patch(backward_pass_autocast="off"):
        with torch.autocast(x.device.type, dtype=torch.bfloat16):
            loss = region(x, torch.tensor([[1001.0]]))
        loss.backward()
    expect(x.grad, [[1001.0]])
