"""The switches for multithreaded backward and for the gradient layout policy."""

from __future__ import annotations

import threading
from typing import Any

from conformance import Torch, claim, expect, raises, warns


@claim("grad-mode.multithreading-switch", docs="torch.autograd.set_multithreading_enabled")
def multithreading_switch_has_two_forms(torch: Torch) -> None:
    """Multithreaded backward starts on, and is switched for a block or by a plain call."""
    autograd = torch.autograd
    seen = [autograd.is_multithreading_enabled()]
    with autograd.set_multithreading_enabled(False):
        seen.append(autograd.is_multithreading_enabled())
    seen.append(autograd.is_multithreading_enabled())
    autograd.set_multithreading_enabled(False)
    seen.append(autograd.is_multithreading_enabled())
    autograd.set_multithreading_enabled(mode=True)
    seen.append(autograd.is_multithreading_enabled())
    expect(seen, [True, False, True, False, True])


@claim("grad-mode.multithreading-forward-ad", docs="torch.autograd.set_multithreading_enabled")
def forward_mode_stays_on_the_calling_thread(torch: Torch) -> None:
    """A tangent is computed on the calling thread, with multithreading on or off."""
    caller = threading.get_ident()
    on_caller = []

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 3

        @staticmethod
        def jvp(ctx: Any, tangent: Any) -> Any:
            on_caller.append(threading.get_ident() == caller)
            return tangent * 3

    forward_ad = torch.autograd.forward_ad
    for enabled in (True, False):
        with torch.autograd.set_multithreading_enabled(enabled), forward_ad.dual_level():
            y = Triple.apply(forward_ad.make_dual(torch.ones(2), torch.tensor([2.0, 5.0])))
            expect(forward_ad.unpack_dual(y)[1], [6.0, 15.0])
    expect(on_caller, [True, True])


@claim(
    "grad-mode.multithreading-on-gpu",
    docs="torch.autograd.set_multithreading_enabled",
    needs="cuda",
)
def gpu_backward_uses_a_lasting_worker(torch: Torch) -> None:
    """On a GPU, backward runs on one reused worker thread, or on the caller's when switched off."""
    threads = []
    x = torch.tensor([2.0, 5.0], device="cuda", requires_grad=True)
    x.register_hook(lambda gradient: threads.append(threading.get_native_id()))
    (x * x).sum().backward()
    with torch.autograd.set_multithreading_enabled(False):
        (x * x).sum().backward()
        with torch.autograd.set_multithreading_enabled(True):
            (x * x).sum().backward()
    expect([thread == threading.get_native_id() for thread in threads], [False, True, False])
    expect(len(set(threads)), 2)


@claim("grad-mode.layout-policy", docs="torch.autograd.enforce_grad_layout_policy")
def relaxed_policy_keeps_the_incoming_strides(torch: Torch) -> None:
    """A fresh gradient takes its leaf's strides, unless a block or a call relaxes the policy."""

    def gradient_strides() -> Any:
        leaf = torch.zeros(2, 3, requires_grad=True)
        (leaf * torch.ones(3, 2).t()).sum().backward()
        return leaf.grad.stride()

    seen = [gradient_strides()]
    with torch.autograd.enforce_grad_layout_policy(False):
        seen.append(gradient_strides())
    seen.append(gradient_strides())
    torch.autograd.enforce_grad_layout_policy(enable=False)
    seen.append(gradient_strides())
    torch.autograd.enforce_grad_layout_policy()
    seen.append(gradient_strides())
    expect(seen, [(3, 1), (1, 2), (3, 1), (1, 2), (3, 1)])


@claim("grad-mode.layout-policy-copies", docs="torch.autograd.enforce_grad_layout_policy")
def copied_gradient_still_follows_the_contract(torch: Torch) -> None:
    """Under either policy, a copied gradient takes a dense leaf's strides, or else row-major."""
    for enforced in (True, False):
        dense = torch.zeros(3, 2).t().requires_grad_()
        gapped = torch.zeros(3, 4).t()[::2].requires_grad_()
        row_major, column_major = torch.ones(2, 3), torch.ones(3, 2).t()
        with torch.autograd.enforce_grad_layout_policy(enforced):
            dense.backward(row_major)
            gapped.backward(column_major)
        expect(dense.grad.stride(), (1, 2))
        expect(gapped.grad.stride(), (3, 1))


@claim("grad-mode.layout-policy-warning", docs="torch.autograd.enforce_grad_layout_policy")
def relaxed_policy_does_not_warn(torch: Torch) -> None:
    """Accumulating into a .grad with the wrong strides warns, unless the policy is relaxed."""
    leaf = torch.zeros(2, 3, requires_grad=True)
    leaf.grad = torch.zeros(3, 2).t()
    with torch.autograd.enforce_grad_layout_policy(False):
        with warns(None, like="layout"):
            (leaf * 3).sum().backward()
    with warns(UserWarning, like="layout"):
        (leaf * 3).sum().backward()


@claim("grad-mode.multithreading-needs-mode", docs="torch.autograd.set_multithreading_enabled")
def mode_argument_has_no_default(torch: Torch) -> None:
    """set_multithreading_enabled cannot be called without its mode argument."""
    with torch.autograd.set_multithreading_enabled(True):
        expect(torch.autograd.is_multithreading_enabled(), True)
    with raises(TypeError, like="mode"):
        torch.autograd.set_multithreading_enabled()


@claim("grad-mode.multithreading-clone", docs="torch.autograd.set_multithreading_enabled.clone")
def cloned_switch_has_the_same_setting(torch: Torch) -> None:
    """clone() of a set_multithreading_enabled object is another object with the same setting."""
    with torch.autograd.set_multithreading_enabled(True):
        original = torch.autograd.set_multithreading_enabled(False)
        torch.autograd.set_multithreading_enabled(True)
        copy = original.clone()
        with copy:
            expect(torch.autograd.is_multithreading_enabled(), False)
    expect(copy is original, False)


@claim("grad-mode.layout-policy-clone", docs="torch.autograd.enforce_grad_layout_policy.clone")
def cloned_policy_has_the_same_setting(torch: Torch) -> None:
    """clone() of an enforce_grad_layout_policy object is another object with the same setting."""
    leaf = torch.zeros(2, 3, requires_grad=True)
    with torch.autograd.enforce_grad_layout_policy(True):
        original = torch.autograd.enforce_grad_layout_policy(False)
        torch.autograd.enforce_grad_layout_policy(True)
        copy = original.clone()
        with copy:
            (leaf * torch.ones(3, 2).t()).sum().backward()
    expect(leaf.grad.stride(), (1, 2))
    expect(copy is original, False)
