"""The hooks that see the gradients of a module's inputs and outputs."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

HOOK = "torch.nn.Module.register_full_backward_hook"
PRE_HOOK = "torch.nn.Module.register_full_backward_pre_hook"
GLOBAL_HOOK = "torch.nn.modules.module.register_module_full_backward_hook"
GLOBAL_PRE_HOOK = "torch.nn.modules.module.register_module_full_backward_pre_hook"
OLD_HOOKS = [
    "torch.nn.Module.register_backward_hook",
    "torch.nn.modules.module.register_module_backward_hook",
]
BOTH = {"hook": {"kind": "full_backward_hook"}, "pre-hook": {"kind": "full_backward_pre_hook"}}
OWNERS = {"own": {"is_global": False}, "global": {"is_global": True}}


def module_of(torch: Torch, function: Any) -> Any:
    class Wrapper(torch.nn.Module):
        def forward(self, *args: Any, **kwargs: Any) -> Any:
            return function(*args, **kwargs)

    return Wrapper()


def register(torch: Torch, module: Any, kind: str, is_global: bool, hook: Any) -> Any:
    if is_global:
        return getattr(torch.nn.modules.module, "register_module_" + kind)(hook)
    return getattr(module, "register_" + kind)(hook)


@claim("module-backward.gradients", docs=[HOOK, GLOBAL_HOOK], cases=OWNERS)
def hook_sees_positional_inputs_and_all_outputs(torch: Torch, is_global: bool) -> None:
    """A hook gets tuples for the positional inputs and the outputs, with None for non-tensors."""
    seen: list[Any] = []
    module = module_of(torch, lambda x, n, y, z: (x * n * z, "text", y * y))
    x, y, z = (torch.tensor(value, requires_grad=True) for value in (2.0, 3.0, 5.0))
    handle = register(torch, module, "full_backward_hook", is_global, lambda *all: seen.append(all))
    try:
        first, _, second = module(x, 7, y, z=z)
        (first * 10 + second * 100).backward()
    finally:
        handle.remove()
    ((owner, grad_input, grad_output),) = seen
    expect([owner is module, type(grad_input) is tuple, type(grad_output) is tuple], [True] * 3)
    expect(grad_input, [350.0, None, 600.0])
    expect(grad_output, [10.0, None, 100.0])


@claim("module-backward.replace-input-gradient", docs=[HOOK, GLOBAL_HOOK], cases=OWNERS)
def result_replaces_the_inputs_gradients(torch: Torch, is_global: bool) -> None:
    """What a hook returns flows on in place of the inputs' gradients, and of no other."""
    x, y, weight = (torch.tensor(value, requires_grad=True) for value in (2.0, 3.0, 5.0))
    module = module_of(torch, lambda a, b: a * b * weight)
    handle = register(
        torch, module, "full_backward_hook", is_global, lambda _, ins, outs: (ins[0] * 10, -ins[1])
    )
    try:
        module(x * 7, y).backward()
    finally:
        handle.remove()
    expect([x.grad, y.grad, weight.grad], [1050.0, -70.0, 42.0])


@claim("module-backward.replace-output-gradient", docs=[PRE_HOOK, GLOBAL_PRE_HOOK], cases=OWNERS)
def pre_hook_replaces_the_outputs_gradients(torch: Torch, is_global: bool) -> None:
    """A pre-hook gets the outputs' gradients as a tuple, and its result enters the module."""
    seen: list[Any] = []
    x, weight = (torch.tensor(value, requires_grad=True) for value in (2.0, 5.0))
    module = module_of(torch, lambda a: (a * weight, 4, a * a))

    def hook(owner: Any, grads: Any) -> Any:
        seen.append([owner is module, type(grads) is tuple, grads])
        return grads[0] * 10, None, -grads[2]

    with register(torch, module, "full_backward_pre_hook", is_global, hook):
        first, _, second = module(x)
        (first * 3 + second * 7).backward()
    expect(seen, [[True, True, [3.0, None, 7.0]]])
    expect([x.grad, weight.grad], [122.0, 60.0])


@claim("module-backward.bare-result", docs=PRE_HOOK)
def pre_hook_must_return_a_tuple(torch: Torch) -> None:
    """A pre-hook must return a tuple even for one output: a bare tensor is an error."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    module = module_of(torch, lambda a: a * a)
    module.register_full_backward_pre_hook(lambda _, grads: (grads[0] * 5,))
    module(x).sum().backward()
    expect(x.grad, [20.0, 30.0])
    module.register_full_backward_pre_hook(lambda _, grads: grads[0] * 5)
    with raises(RuntimeError, like="invalid number"):
        module(x).sum().backward()


@claim(
    "module-backward.every-pass",
    docs=[HOOK, PRE_HOOK, GLOBAL_HOOK, GLOBAL_PRE_HOOK, *OLD_HOOKS],
    cases={
        f"{kind}/{owner}": {"kind": kind, **options}
        for kind in ("full_backward_hook", "full_backward_pre_hook", "backward_hook")
        for owner, options in OWNERS.items()
    },
)
def hook_runs_in_every_pass_until_it_is_removed(torch: Torch, kind: str, is_global: bool) -> None:
    """A hook runs in each backward pass of its module, or of all if global, until it is removed."""
    seen: list[Any] = []
    module, other = (module_of(torch, lambda a: a * 3) for _ in range(2))
    x = torch.tensor(2.0, requires_grad=True)
    shared = torch.nn.modules.module
    # The first global hook fixes for good whether the process takes full hooks or old ones.
    flavour = vars(shared).get("_global_is_full_backward_hook")
    vars(shared)["_global_is_full_backward_hook"] = None
    handle = register(torch, module, kind, is_global, lambda *all: seen.append(all[-1][0]))
    try:
        y = module(x)
        (y * 5).backward(retain_graph=True)
        torch.autograd.grad(y * 7, x)
        (other(x) * 11).backward()
    finally:
        handle.remove()
        vars(shared)["_global_is_full_backward_hook"] = flavour
    module(x).backward()
    expect(seen, [5.0, 7.0, 11.0] if is_global else [5.0, 7.0])
    expect(isinstance(handle, torch.utils.hooks.RemovableHandle), True)


@claim("module-backward.order", docs=[HOOK, PRE_HOOK, GLOBAL_HOOK, GLOBAL_PRE_HOOK], cases=BOTH)
def global_then_prepended_then_appended(torch: Torch, kind: str) -> None:
    """Global hooks run first, and a module's hook goes last unless it is prepended."""
    log: list[str] = []
    module = module_of(torch, lambda a: a * 3)
    add = getattr(module, "register_" + kind)
    add(lambda *_: log.append("a"))
    add(lambda *_: log.append("b"), prepend=False)
    add(lambda *_: log.append("c"), prepend=True)
    add(lambda *_: log.append("d"))
    add(lambda *_: log.append("e"), prepend=True)
    with register(torch, module, kind, True, lambda *_: log.append("global")):
        module(torch.tensor(2.0, requires_grad=True)).backward()
    expect(log, ["global", "e", "c", "a", "b", "d"])


@claim(
    "module-backward.moment",
    docs=HOOK,
    cases={
        "tracked-input": {"tracked": True, "order": ["inside", "hook"]},
        "constant-input": {"tracked": False, "order": ["hook", "inside"]},
    },
)
def hook_waits_for_the_inputs_if_it_can(torch: Torch, tracked: bool, order: list[str]) -> None:
    """A hook runs after the module's own backward, or before it if no input requires grad."""
    log: list[str] = []
    weight = torch.tensor(5.0, requires_grad=True)

    def forward(a: Any) -> Any:
        inside = a * weight
        inside.register_hook(lambda _: log.append("inside"))
        return inside * 3

    module = module_of(torch, forward)
    module.register_full_backward_hook(lambda *_: log.append("hook"))
    module(torch.tensor(2.0, requires_grad=tracked)).backward()
    expect(log, order)


@claim("module-backward.constant-output", docs=HOOK)
def hook_is_silent_without_a_tracked_output(torch: Torch) -> None:
    """No hook runs for a module whose outputs do not require grad."""
    log: list[str] = []
    module = module_of(torch, lambda a, cut: a.detach() if cut else a * 3)
    module.register_full_backward_hook(lambda *_: log.append("hook"))
    x = torch.tensor(2.0, requires_grad=True)
    (module(x, True) * x).backward()
    expect(log, [])
    (module(x, False) * x).backward()
    expect(log, ["hook"])


@claim("module-backward.container-output", docs=[HOOK, PRE_HOOK], cases=BOTH)
def hook_misses_outputs_in_a_dict_or_list(torch: Torch, kind: str) -> None:
    """No hook runs for a module that returns a dict or a list, although it gets gradients."""
    log: list[str] = []
    module = module_of(torch, lambda a, wrap: wrap(a * 3))
    getattr(module, "register_" + kind)(lambda *_: log.append("hook"))
    x = torch.tensor(2.0, requires_grad=True)
    module(x, lambda y: {0: y})[0].backward()
    module(x, lambda y: [y])[0].backward()
    expect([x.grad, log], [6.0, []])
    module(x, lambda y: (y,))[0].backward()
    expect(log, ["hook"])


@claim("module-backward.views", docs=[HOOK, PRE_HOOK], cases=BOTH)
def hooked_module_exchanges_views(torch: Torch, kind: str) -> None:
    """With a hook, forward() gets views of its inputs, and the caller views of its outputs."""
    inside: list[Any] = []

    def forward(a: Any) -> Any:
        inside.extend([a, a * 3])
        return inside[1]

    module = module_of(torch, forward)
    getattr(module, "register_" + kind)(lambda *_: None)
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = module(x)
    expect([inside[0] is x, inside[0]._base is x], [False, True])
    expect([y is inside[1], y._base is inside[1]], [False, True])


@claim("module-backward.in-place", docs=[HOOK, PRE_HOOK], cases=BOTH)
def hooked_module_refuses_changes_in_place(torch: Torch, kind: str) -> None:
    """With a hook, changing a module's input or output in place is an error."""
    module = module_of(torch, lambda a, in_place: a.mul_(3) if in_place else a * 3)
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    expect(module(x * 1, True).add_(1), [7.0, 16.0])
    getattr(module, "register_" + kind)(lambda *_: None)
    with raises(RuntimeError, like="view"):
        module(x * 1, True)
    y = module(x * 1, False)
    with raises(RuntimeError, like="view"):
        y.add_(1)
