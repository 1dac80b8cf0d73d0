"""Modules that a compiled region calls, and what a program does to them between two calls."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}
BACKWARD_HOOK = "torch.nn.Module.register_full_backward_hook"
FORWARD_HOOK = "torch.nn.Module.register_forward_hook"


def tripling(torch: Torch) -> Any:
    layer = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.constant_(layer.weight, 3.0)
    return layer


def slope(torch: Torch, region: Any) -> Any:
    x = torch.tensor([2.0], requires_grad=True)
    region(x).backward()
    return x.grad


@claim("compiled.module-backward-hook", docs=BACKWARD_HOOK, cases=BACKENDS)
def module_backward_hook(torch: Torch, backend: str | None) -> None:
    """A module's backward hook that was there from the start replaces its input's gradient."""
    layer = tripling(torch)
    layer.register_full_backward_hook(lambda module, inputs, outputs: (inputs[0] * 10,))

    @compiled(torch, backend, fullgraph=False)
    def region(x: Any) -> Any:
        return layer(x * 2).sum()

    expect(slope(torch, region), [60.0])


@claim("compiled.module-backward-hook-added-later", docs=BACKWARD_HOOK, cases=BACKENDS)
def module_backward_hook_added_later(torch: Torch, backend: str | None) -> None:
    """A backward hook that a module gets after the first call acts in the next one."""
    layer = tripling(torch)

    @compiled(torch, backend, fullgraph=False)
    def region(x: Any) -> Any:
        return layer(x * 2).sum()

    expect(slope(torch, region), [6.0])
    layer.register_full_backward_hook(lambda module, inputs, outputs: (inputs[0] * 10,))
    expect(slope(torch, region), [60.0], label="with the hook")


@claim(
    "compiled.module-backward-pre-hook-added-later",
    docs="torch.nn.Module.register_full_backward_pre_hook",
    cases=BACKENDS,
)
def module_backward_pre_hook_added_later(torch: Torch, backend: str | None) -> None:
    """A backward pre-hook that a module gets after the first call acts in the next one."""
    layer = tripling(torch)

    @compiled(torch, backend, fullgraph=False)
    def region(x: Any) -> Any:
        return layer(x * 2).sum()

    expect(slope(torch, region), [6.0])
    layer.register_full_backward_pre_hook(lambda module, outputs: (-outputs[0],))
    expect(slope(torch, region), [-6.0], label="with the hook")


@claim("compiled.module-forward-hook-added-later", docs=FORWARD_HOOK, cases=BACKENDS)
def module_forward_hook_added_later(torch: Torch, backend: str | None) -> None:
    """What a forward hook computes is differentiated, also if it came after the first call."""
    layer = tripling(torch)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return layer(x).sum()

    expect(slope(torch, region), [3.0])
    layer.register_forward_hook(lambda module, inputs, output: output * output)
    expect(slope(torch, region), [36.0], label="with the hook")


@claim("compiled.module-hook-added-under-guards", docs=FORWARD_HOOK, cases=BACKENDS)
def module_hook_added_under_guards(torch: Torch, backend: str | None) -> None:
    """With skip_nnmodule_hook_guards off, a hook that came after the first call is noticed."""
    layer = tripling(torch)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return layer(x).sum()

    with torch._dynamo.config.patch(skip_nnmodule_hook_guards=False):
        expect(slope(torch, region), [3.0])
        layer.register_forward_hook(lambda module, inputs, output: output * output)
        expect(slope(torch, region), [36.0], label="with the hook")


@claim("compiled.module-hook-removed-later", docs=FORWARD_HOOK, cases=BACKENDS)
def module_hook_removed_later(torch: Torch, backend: str | None) -> None:
    """A forward hook that is removed after the first call is no part of the next gradient."""
    layer = tripling(torch)
    handle = layer.register_forward_hook(lambda module, inputs, output: output * output)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return layer(x).sum()

    expect(slope(torch, region), [36.0])
    handle.remove()
    expect(slope(torch, region), [3.0], label="without the hook")


@claim("compiled.parameter-hook-added-later", docs="torch.Tensor.register_hook", cases=BACKENDS)
def parameter_hook_added_later(torch: Torch, backend: str | None) -> None:
    """A hook that a parameter gets after the first call acts in the next one."""
    layer = tripling(torch)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return layer(x).sum()

    slope(torch, region)
    layer.weight.register_hook(lambda grad: grad * 10)
    slope(torch, region)
    expect(layer.weight.grad, [[22.0]])


@claim("compiled.parameter-thawed-later", docs="torch.nn.Module.requires_grad_", cases=BACKENDS)
def parameter_thawed_later(torch: Torch, backend: str | None) -> None:
    """A parameter gets a gradient from just the calls in which it required one."""
    layer = tripling(torch)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return layer(x).sum()

    for is_trained in (False, True, False):
        layer.requires_grad_(is_trained)
        slope(torch, region)
    expect(layer.weight.grad, [[2.0]])


@claim("compiled.parameter-replaced-later", docs="notes/autograd", cases=BACKENDS)
def parameter_replaced_later(torch: Torch, backend: str | None) -> None:
    """A parameter that takes another's place after the first call gets the next gradient."""
    layer = tripling(torch)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return layer(x).sum()

    slope(torch, region)
    old, layer.weight = layer.weight, torch.nn.Parameter(torch.tensor([[5.0]]))
    expect((slope(torch, region), old.grad, layer.weight.grad), ([5.0], [[2.0]], [[2.0]]))


@claim("compiled.parameters-tied-later", docs="notes/autograd", cases=BACKENDS)
def parameters_tied_later(torch: Torch, backend: str | None) -> None:
    """A weight that two layers come to share after the first call gets both their gradients."""
    first, second = tripling(torch), tripling(torch)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return second(first(x)).sum()

    slope(torch, region)
    second.weight = first.weight
    first.weight.grad = None
    slope(torch, region)
    expect(first.weight.grad, [[12.0]])


@claim("compiled.module-evaluated-later", docs="torch.nn.Module.eval", cases=BACKENDS)
def module_evaluated_later(torch: Torch, backend: str | None) -> None:
    """After eval(), the next call differentiates what the module computes in that mode."""
    layer = torch.nn.Dropout(1.0)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return layer(x * 2).sum()

    expect(slope(torch, region), [0.0])
    layer.eval()
    expect(slope(torch, region), [2.0], label="in eval mode")
