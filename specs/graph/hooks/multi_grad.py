"""One hook on the gradients of several tensors."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

MULTI = "torch.autograd.graph.register_multi_grad_hook"


@claim("hooks.multi-all", docs=MULTI)
def the_hook_waits_for_every_gradient(torch: Torch) -> None:
    """By default a multi-grad hook runs once a pass, on all its gradients in the order given."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    y = x * w
    seen: list[Any] = []
    torch.autograd.graph.register_multi_grad_hook([w, y, x], seen.append)
    (y * 3).backward(retain_graph=True)
    expect(seen, [[[6.0], [3.0], [15.0]]])
    (y * 7).backward()
    expect(seen[1:], [[[14.0], [7.0], [35.0]]])


@claim(
    "hooks.multi-ignores",
    docs=MULTI,
    cases={
        "outside-the-graph": {"run": lambda x, w: (x * 5).backward()},
        "left-out-of-inputs": {"run": lambda x, w: (x * w).backward(inputs=[x])},
    },
)
def the_hook_does_not_wait_for_what_will_not_come(torch: Torch, run: Any) -> None:
    """A multi-grad hook gets None for a tensor whose gradient this pass does not compute."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    seen: list[Any] = []
    torch.autograd.graph.register_multi_grad_hook([w, x], seen.append, mode="all")
    run(x, w)
    expect(seen, [[None, [5.0]]])


@claim("hooks.multi-with-autograd-grad", docs=MULTI)
def the_hook_runs_under_autograd_grad(torch: Torch) -> None:
    """Under autograd.grad(), a multi-grad hook gets the gradients that lead to the inputs."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    a, b = x * 3, w * 7
    seen: list[Any] = []
    torch.autograd.graph.register_multi_grad_hook([a, b], seen.append)
    torch.autograd.grad(a * b, x)
    expect(seen, [[[35.0], None]])


@claim("hooks.multi-on-leaf-input", docs=MULTI)
def the_hook_runs_on_leaves_under_autograd_grad(torch: Torch) -> None:
    """A multi-grad hook also works on leaves that are inputs of autograd.grad()."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    seen: list[Any] = []
    torch.autograd.graph.register_multi_grad_hook([x, w], seen.append)
    torch.autograd.grad(x * w, [x, w])
    expect(seen, [[[5.0], [2.0]]])


@claim("hooks.multi-on-output", docs=MULTI)
def the_hook_waits_when_it_watches_the_output(torch: Torch) -> None:
    """A multi-grad hook runs once even if backward() starts from one of its tensors."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x * 3
    seen: list[Any] = []
    torch.autograd.graph.register_multi_grad_hook([x, y], seen.append)
    y.backward()
    expect(seen, [[[3.0], [1.0]]])


@claim("hooks.multi-needs-requires-grad", docs=MULTI)
def a_tensor_without_gradient_is_refused(torch: Torch) -> None:
    """In mode "all", a tensor that does not require grad is refused instead of ignored."""
    x = torch.tensor([2.0], requires_grad=True)
    seen: list[Any] = []
    with raises((AssertionError, RuntimeError)):
        torch.autograd.graph.register_multi_grad_hook([torch.tensor([5.0]), x], seen.append)
    torch.autograd.graph.register_multi_grad_hook([x], seen.append)
    (x * 3).backward()
    expect(seen, [[[3.0]]])


@claim("hooks.multi-any", docs=MULTI)
def mode_any_reports_the_first_gradient(torch: Torch) -> None:
    """In mode "any", the hook runs once a pass, on the first of its gradients to be computed."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x * 3
    seen: list[Any] = []
    torch.autograd.graph.register_multi_grad_hook([x, y], seen.append, mode="any")
    (y * 5).backward()
    (x * 7).backward()
    expect(seen, [[5.0], [7.0]])


@claim("hooks.multi-any-unused-result", docs=MULTI)
def mode_any_waits_for_a_real_gradient(torch: Torch) -> None:
    """In mode "any", an unused result of an operation does not count as the first gradient."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    first, second = x.unbind(0)
    seen: list[Any] = []
    torch.autograd.graph.register_multi_grad_hook([first, second], seen.append, mode="any")
    (second * 3).backward()
    expect(seen, [3.0])


@claim("hooks.multi-modes", docs=MULTI)
def only_two_modes_exist(torch: Torch) -> None:
    """A multi-grad hook accepts the modes "all" and "any", and refuses another."""
    x = torch.tensor([2.0], requires_grad=True)
    seen: list[Any] = []
    torch.autograd.graph.register_multi_grad_hook([x], seen.append, mode="all")
    torch.autograd.graph.register_multi_grad_hook([x], seen.append, mode="any")
    with raises(ValueError, like="mode"):
        torch.autograd.graph.register_multi_grad_hook([x], seen.append, mode="first")
    (x * 3).backward()
    expect(seen, [[[3.0]], [3.0]])


@claim("hooks.multi-remove", docs=MULTI)
def a_handle_removes_the_hook_from_every_tensor(torch: Torch) -> None:
    """remove() takes a multi-grad hook off all of its tensors."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    seen: list[Any] = []
    handle = torch.autograd.graph.register_multi_grad_hook([x, w], seen.append)
    (x * w).backward()
    handle.remove()
    (x * 3).backward()
    (w * 3).backward()
    expect(seen, [[[5.0], [2.0]]])


@claim("hooks.multi-around-nested-pass", docs=MULTI)
def a_nested_pass_does_not_disturb_the_hook(torch: Torch) -> None:
    """A multi-grad hook gets all its gradients although another backward() runs between them."""
    other = torch.tensor([1.0], requires_grad=True)
    nested = other * 7
    x = torch.tensor([2.0], requires_grad=True)
    y = x * 3
    seen: list[Any] = []
    torch.autograd.graph.register_multi_grad_hook([x, y], seen.append)
    y.register_hook(lambda grad: nested.backward())
    (y * 5).backward()
    expect(seen, [[[15.0], [5.0]]])
    expect(other.grad, [7.0])


@claim(
    "hooks.multi-only-watches", docs=MULTI, cases={"all": {"mode": "all"}, "any": {"mode": "any"}}
)
def what_a_multi_grad_hook_returns_is_ignored(torch: Torch, mode: str) -> None:
    """What a multi-grad hook returns replaces no gradient."""
    x = torch.tensor([2.0], requires_grad=True)
    torch.autograd.graph.register_multi_grad_hook([x], lambda _: x.new_tensor([100.0]), mode=mode)
    (x * 3).backward()
    expect(x.grad, [3.0])
