"""no_grad, enable_grad and set_grad_enabled, as blocks and as plain calls."""

from __future__ import annotations

import contextlib
from typing import Any, Callable

from conformance import Torch, claim, expect, raises


@claim(
    "grad-mode.no-grad",
    docs="torch.no_grad",
    cases={
        "arithmetic": {"operation": lambda torch, x: x * 3 + x, "value": [8.0, 20.0]},
        "reduction": {"operation": lambda torch, x: x.sum(), "value": 7.0},
        "clone": {"operation": lambda torch, x: x.clone(), "value": [2.0, 5.0]},
        "cat": {"operation": lambda torch, x: torch.cat([x, x]), "value": [2.0, 5.0, 2.0, 5.0]},
        "in-place": {"operation": lambda torch, x: torch.ones(2).add_(x), "value": [3.0, 6.0]},
    },
)
def no_grad_records_nothing(
    torch: Torch, operation: Callable[[Torch, Any], Any], value: object
) -> None:
    """Under no_grad, a result has its usual value but no history, whatever its inputs require."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.no_grad():
        y = operation(torch, x)
        expect(x.requires_grad, True)
    expect(y, value)
    expect([y.requires_grad, y.is_leaf, y.grad_fn is None], [False, True, True])
    expect(operation(torch, x).requires_grad, True)


@claim("grad-mode.result-is-a-constant", docs="torch.no_grad")
def no_grad_result_acts_as_a_constant(torch: Torch) -> None:
    """What was computed under no_grad can be used later, and passes no gradient back."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.no_grad():
        constant = x * 3
    (x * constant).sum().backward()
    expect(x.grad, [6.0, 15.0])


@claim("grad-mode.nothing-is-saved", docs="torch.no_grad")
def no_grad_keeps_no_tensors_for_backward(torch: Torch) -> None:
    """An operation under no_grad saves none of the tensors that its derivative would need."""
    saved = []

    def pack(tensor: Any) -> Any:
        saved.append(tensor.tolist())
        return tensor.detach()

    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        with torch.no_grad():
            x.sin()
        expect(saved, [])
        x.sin()
    expect(saved, [[2.0, 5.0]])


@claim("grad-mode.view", docs="torch.no_grad")
def view_under_no_grad_still_requires_grad(torch: Torch) -> None:
    """A view taken under no_grad reports its base's requires_grad, but passes no gradient on."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.no_grad():
        tail = x[1:]
    expect(tail.requires_grad, True)
    expect(tail.grad_fn is None, True)
    ((tail * 3).sum() + (x * 4).sum()).backward()
    expect(x.grad, [4.0, 4.0])


@claim("grad-mode.parameter-update", docs="torch.no_grad")
def in_place_update_keeps_the_flag(torch: Torch) -> None:
    """An in-place update under no_grad returns the leaf itself, which still requires grad."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.no_grad():
        result = x.mul_(3)
    expect(result is x, True)
    expect([result.requires_grad, result.is_leaf], [True, True])
    (x * x).sum().backward()
    expect(x.grad, [12.0, 30.0])


@claim(
    "grad-mode.factories",
    docs="torch.no_grad",
    cases={
        "tensor": {"make": lambda torch, **options: torch.tensor([2.0, 5.0], **options)},
        "zeros": {"make": lambda torch, **options: torch.zeros(2, **options)},
        "ones-like": {"make": lambda torch, **options: torch.ones_like(torch.zeros(2), **options)},
        "parameter": {
            "make": lambda torch, **options: torch.nn.Parameter(torch.ones(2), **options)
        },
    },
)
def factories_ignore_no_grad(torch: Torch, make: Callable[..., Any]) -> None:
    """A factory obeys its requires_grad argument even under no_grad."""
    with torch.no_grad():
        tracked = make(torch, requires_grad=True)
        untracked = make(torch, requires_grad=False)
        expect((tracked * 3).requires_grad, False)
    expect([tracked.requires_grad, untracked.requires_grad], [True, False])
    (tracked * 3).sum().backward()
    expect(tracked.grad, [3.0, 3.0])


@claim("grad-mode.backward-under-no-grad", docs="torch.no_grad")
def recorded_graph_runs_under_no_grad(torch: Torch) -> None:
    """no_grad stops recording only: a graph recorded earlier can run backward inside it."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    loss = (x * x).sum()
    with torch.no_grad():
        loss.backward()
        expect(torch.is_grad_enabled(), False)
    expect(x.grad, [4.0, 10.0])


@claim(
    "grad-mode.enable-grad",
    docs="torch.enable_grad",
    cases={
        "in-no-grad": {"disable": lambda torch: torch.no_grad()},
        "in-set-grad-enabled": {"disable": lambda torch: torch.set_grad_enabled(False)},
    },
)
def enable_grad_resumes_recording(torch: Torch, disable: Callable[[Torch], Any]) -> None:
    """enable_grad records again where no_grad or set_grad_enabled(False) had stopped it."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with disable(torch):
        with torch.enable_grad():
            loss = (x * x).sum()
            expect((torch.ones(2) * 3).requires_grad, False)
        expect((x * 3).requires_grad, False)
    loss.backward()
    expect(x.grad, [4.0, 10.0])


@claim(
    "grad-mode.nesting",
    docs=("torch.no_grad", "torch.enable_grad", "torch.set_grad_enabled", "torch.is_grad_enabled"),
    cases={
        "no-grad/from-on": {"outer": True, "mode": lambda torch: torch.no_grad(), "inner": False},
        "no-grad/from-off": {"outer": False, "mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad/from-on": {
            "outer": True,
            "mode": lambda torch: torch.enable_grad(),
            "inner": True,
        },
        "enable-grad/from-off": {
            "outer": False,
            "mode": lambda torch: torch.enable_grad(),
            "inner": True,
        },
        "set-false/from-on": {
            "outer": True,
            "mode": lambda torch: torch.set_grad_enabled(False),
            "inner": False,
        },
        "set-false/from-off": {
            "outer": False,
            "mode": lambda torch: torch.set_grad_enabled(False),
            "inner": False,
        },
        "set-true/from-on": {
            "outer": True,
            "mode": lambda torch: torch.set_grad_enabled(True),
            "inner": True,
        },
        "set-true/from-off": {
            "outer": False,
            "mode": lambda torch: torch.set_grad_enabled(True),
            "inner": True,
        },
    },
)
def innermost_block_decides(
    torch: Torch, outer: bool, mode: Callable[[Torch], Any], inner: bool
) -> None:
    """A block sets the mode whatever it was before, and puts the earlier mode back at its end."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.set_grad_enabled(outer):
        with mode(torch):
            expect([torch.is_grad_enabled(), (x * 3).requires_grad], [inner, inner])
        expect([torch.is_grad_enabled(), (x * 4).requires_grad], [outer, outer])
    expect(torch.is_grad_enabled(), True)


@claim("grad-mode.deep-nesting", docs=("torch.no_grad", "torch.enable_grad"))
def blocks_unwind_in_order(torch: Torch) -> None:
    """Each of several nested blocks of the same kinds restores the mode that it found."""
    seen = []
    with torch.no_grad():
        with torch.no_grad():
            with torch.enable_grad():
                with torch.enable_grad():
                    with torch.no_grad():
                        seen.append(torch.is_grad_enabled())
                    seen.append(torch.is_grad_enabled())
                seen.append(torch.is_grad_enabled())
            seen.append(torch.is_grad_enabled())
        seen.append(torch.is_grad_enabled())
    seen.append(torch.is_grad_enabled())
    expect(seen, [False, True, True, False, False, True])


@claim(
    "grad-mode.exception",
    docs=("torch.no_grad", "torch.enable_grad", "torch.set_grad_enabled"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad(), "inner": True},
        "set-false": {"mode": lambda torch: torch.set_grad_enabled(False), "inner": False},
        "set-true": {"mode": lambda torch: torch.set_grad_enabled(True), "inner": True},
    },
)
def exception_restores_the_mode(torch: Torch, mode: Callable[[Torch], Any], inner: bool) -> None:
    """An exception leaves a block unchanged, and the earlier mode is put back."""

    def fail() -> None:
        with mode(torch):
            expect(torch.is_grad_enabled(), inner)
            raise ValueError("from the block")

    with torch.set_grad_enabled(not inner):
        with raises(ValueError, like="from the block"):
            fail()
        expect(torch.is_grad_enabled(), not inner)


@claim(
    "grad-mode.entered-later",
    docs=("torch.no_grad", "torch.enable_grad"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad(), "inner": True},
    },
)
def mode_changes_on_entry(torch: Torch, mode: Callable[[Torch], Any], inner: bool) -> None:
    """no_grad() and enable_grad() do nothing until entered, and restore what they find then."""
    with torch.set_grad_enabled(not inner):
        manager = mode(torch)
        expect(torch.is_grad_enabled(), not inner)
    for outer in (inner, not inner):
        with torch.set_grad_enabled(outer):
            with manager:
                expect([torch.is_grad_enabled()], [inner])
            expect(torch.is_grad_enabled(), outer)


@claim("grad-mode.function", docs=("torch.set_grad_enabled", "torch.is_grad_enabled"))
def plain_call_switches_the_mode(torch: Torch) -> None:
    """Called as a function, set_grad_enabled switches the mode at once and until further notice."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    torch.set_grad_enabled(False)
    off = [torch.is_grad_enabled(), (x * 3).requires_grad]
    torch.set_grad_enabled(mode=True)
    on = [torch.is_grad_enabled(), (x * 3).requires_grad]
    expect(off, [False, False])
    expect(on, [True, True])


@claim(
    "grad-mode.function-inside-block",
    docs=("torch.no_grad", "torch.enable_grad", "torch.set_grad_enabled"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad(), "inner": True},
        "set-false": {"mode": lambda torch: torch.set_grad_enabled(False), "inner": False},
        "set-true": {"mode": lambda torch: torch.set_grad_enabled(True), "inner": True},
    },
)
def block_undoes_a_plain_call(torch: Torch, mode: Callable[[Torch], Any], inner: bool) -> None:
    """A set_grad_enabled() call inside a block lasts only until that block ends."""
    with torch.set_grad_enabled(inner):
        with mode(torch):
            torch.set_grad_enabled(not inner)
            expect(torch.is_grad_enabled(), not inner)
        expect(torch.is_grad_enabled(), inner)


@claim(
    "grad-mode.forward-ad",
    docs=("torch.no_grad", "torch.enable_grad", "torch.set_grad_enabled"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad()},
        "enable-grad": {"mode": lambda torch: torch.enable_grad()},
        "set-false": {"mode": lambda torch: torch.set_grad_enabled(False)},
    },
)
def tangents_ignore_grad_mode(torch: Torch, mode: Callable[[Torch], Any]) -> None:
    """Tangents flow in either grad mode; computing with the unpacked primal is what drops them."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor([2.0, 5.0]), torch.tensor([3.0, 7.0]))
        with mode(torch):
            from_dual = dual * dual
            from_primal = forward_ad.unpack_dual(dual)[0] * 4
        expect(forward_ad.unpack_dual(from_dual)[1], [12.0, 70.0])
        expect(forward_ad.unpack_dual(from_primal)[1], None)


@claim("grad-mode.clone", docs="torch.set_grad_enabled.clone")
def clone_has_the_same_setting(torch: Torch) -> None:
    """clone() of a set_grad_enabled object is another object that sets the same mode."""
    with torch.enable_grad():
        original = torch.set_grad_enabled(False)
        torch.set_grad_enabled(True)
        copy = original.clone()
        with copy:
            expect(torch.is_grad_enabled(), False)
        expect(copy is original, False)


@claim("grad-mode.needs-a-bool", docs="torch.set_grad_enabled")
def the_mode_must_be_a_bool(torch: Torch) -> None:
    """set_grad_enabled() refuses None for its mode, and leaves the mode as it was."""
    with torch.enable_grad():
        with raises((TypeError, RuntimeError), like="bool"):
            torch.set_grad_enabled(None)
        expect(torch.is_grad_enabled(), True)


@claim("grad-mode.interrupted", docs="torch.no_grad")
def any_way_out_of_a_block_restores_the_mode(torch: Torch) -> None:
    """A block restores the mode also when what leaves it is no Exception, as with Ctrl-C."""
    with contextlib.suppress(KeyboardInterrupt):
        with torch.no_grad():
            expect(torch.is_grad_enabled(), False)
            raise KeyboardInterrupt
    expect(torch.is_grad_enabled(), True)
