"""The hooks that run before and after a module's forward()."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

AFTER = "torch.nn.Module.register_forward_hook"
BEFORE = "torch.nn.Module.register_forward_pre_hook"
BOTH = {"after": {"kind": "forward_hook"}, "before": {"kind": "forward_pre_hook"}}


def affine(torch: Torch, log: list[str]) -> Any:
    class Affine(torch.nn.Module):
        def forward(self, x: Any, gain: float = 3.0, shift: float = 0.0) -> Any:
            log.append("forward")
            return x * gain + shift

    return Affine()


@claim(
    "module-hooks.every-call",
    docs=[AFTER, BEFORE],
    cases={
        "after": {"kind": "forward_hook", "order": ["forward", "hook"]},
        "before": {"kind": "forward_pre_hook", "order": ["hook", "forward"]},
    },
)
def hook_runs_in_every_call_until_it_is_removed(torch: Torch, kind: str, order: list[str]) -> None:
    """A hook runs on its side of forward() in every call, until its own handle is removed."""
    log: list[str] = []
    module = affine(torch, log)
    handle = getattr(module, "register_" + kind)(lambda *_: log.append("hook"))
    module(torch.tensor(2.0))
    with torch.no_grad():
        module.eval()(torch.tensor(2.0))
    expect(log, order * 2)
    expect(isinstance(handle, torch.utils.hooks.RemovableHandle), True)
    getattr(module, "register_" + kind)(lambda *_: log.append("other"))
    handle.remove()
    log.clear()
    module(torch.tensor(2.0))
    expect(sorted(log), ["forward", "other"])


@claim("module-hooks.direct-forward", docs=[AFTER, BEFORE])
def calling_forward_directly_runs_no_hook(torch: Torch) -> None:
    """Hooks run when the module is called, and not when its forward() is called directly."""
    log: list[str] = []
    module = affine(torch, log)
    module.register_forward_pre_hook(lambda *_: log.append("before"))
    module.register_forward_hook(lambda *_: log.append("after"))
    module.forward(torch.tensor(2.0))
    module(torch.tensor(2.0))
    expect(log, ["forward", "before", "forward", "after"])


@claim("module-hooks.forward-order", docs=[AFTER, BEFORE], cases=BOTH)
def global_then_prepended_then_appended(torch: Torch, kind: str) -> None:
    """Global hooks run first, and a module's hook goes last unless it is prepended."""
    log: list[str] = []
    module = affine(torch, [])
    register = getattr(module, "register_" + kind)
    register(lambda *_: log.append("a"))
    register(lambda *_: log.append("b"), prepend=False)
    register(lambda *_: log.append("c"), prepend=True)
    register(lambda *_: log.append("d"))
    register(lambda *_: log.append("e"), prepend=True)
    with getattr(torch.nn.modules.module, "register_module_" + kind)(
        lambda *_: log.append("global")
    ):
        module(torch.tensor(2.0))
    expect(log, ["global", "e", "c", "a", "b", "d"])


@claim(
    "module-hooks.keywords",
    docs=[AFTER, BEFORE],
    cases={
        "after": {"kind": "forward_hook", "output": [17.0]},
        "before": {"kind": "forward_pre_hook", "output": []},
    },
)
def keywords_reach_a_hook_only_on_request(torch: Torch, kind: str, output: list[float]) -> None:
    """A hook gets the module and its positional arguments, and the keywords only with_kwargs."""
    seen: list[Any] = []
    module = affine(torch, [])

    def hook(owner: Any, *rest: Any) -> None:
        seen.append(
            [owner is module, *(sorted(r.items()) if isinstance(r, dict) else r for r in rest)]
        )

    getattr(module, "register_" + kind)(hook)
    getattr(module, "register_" + kind)(hook, with_kwargs=True)
    expect(module(torch.tensor(2.0), 5.0, shift=7.0), 17.0)
    expect(seen[0], [True, [2.0, 5.0], *output])
    expect(seen[1], [True, [2.0, 5.0], [["shift", 7.0]], *output])


@claim("module-hooks.replace-output", docs=AFTER)
def returned_value_replaces_the_output(torch: Torch) -> None:
    """What a forward hook returns is the output, for the next hook and for the gradient."""
    module = affine(torch, [])
    module.register_forward_hook(lambda _, args, out: out * out)
    module.register_forward_hook(lambda _, args, kwargs, out: out * 5 + 1, with_kwargs=True)
    x = torch.tensor(2.0, requires_grad=True)
    y = module(x)
    y.backward()
    expect([y, x.grad], [181.0, 180.0])


@claim("module-hooks.late-change-of-input", docs=AFTER)
def changing_the_input_afterwards_leaves_the_output(torch: Torch) -> None:
    """A forward hook can change an input in place, but the output is already computed."""
    module = affine(torch, [])

    def hook(_: Any, args: Any, out: Any) -> None:
        args[0].add_(5.0)

    module.register_forward_hook(hook)
    x = torch.tensor(2.0)
    expect(module(x), 6.0)
    expect(x, 7.0)


@claim("module-hooks.replace-input", docs=BEFORE)
def pre_hook_returns_a_value_or_a_tuple(torch: Torch) -> None:
    """A pre-hook replaces the arguments by a tuple, or by one value that is wrapped in a tuple."""
    module = affine(torch, [])
    x = torch.tensor([2.0, 4.0], requires_grad=True)
    module.register_forward_pre_hook(lambda _, args: args[0] * 5)
    expect(module(x), [30.0, 60.0])
    module.register_forward_pre_hook(lambda _, args: (args[0] + 1, 7.0))
    y = module(x)
    y.sum().backward()
    expect([y, x.grad], [[77.0, 147.0], [35.0, 35.0]])


@claim("module-hooks.replace-keywords", docs=BEFORE)
def pre_hook_with_keywords_returns_both(torch: Torch) -> None:
    """With with_kwargs, a pre-hook returns the arguments and the keywords, and never one alone."""
    module = affine(torch, [])
    module.register_forward_pre_hook(
        lambda _, args, kwargs: ((args[0] + 1,), {"gain": kwargs["gain"] * 2}), with_kwargs=True
    )
    x = torch.tensor(2.0)
    expect(module(x, gain=5.0), 30.0)
    module.register_forward_pre_hook(lambda _, args, kwargs: args, with_kwargs=True)
    with raises(RuntimeError, like="new_args, new_kwargs"):
        module(x, gain=5.0)


@claim("module-hooks.always-call", docs=AFTER)
def always_call_survives_an_exception(torch: Torch) -> None:
    """When forward() raises, only the hooks with always_call run, once, and the error goes on."""

    class Fragile(torch.nn.Module):
        def forward(self, fails: bool) -> None:
            if fails:
                raise ValueError("on purpose")

    log: list[str] = []
    module = Fragile()
    module.register_forward_hook(lambda *_: log.append("plain"))
    module.register_forward_hook(lambda *_: log.append("always"), always_call=True)
    module(False)
    with raises(ValueError, like="on purpose"):
        module(True)
    expect(log, ["plain", "always", "always"])
