"""Hooks on a tensor's gradient, and hooks that run after it is accumulated."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

HOOK = "torch.Tensor.register_hook"
POST_ACCUMULATE = "torch.Tensor.register_post_accumulate_grad_hook"


@claim("hooks.sees-gradient", docs=(HOOK, "autograd"))
def a_hook_that_returns_nothing_only_watches(torch: Torch) -> None:
    """A hook receives its tensor's gradient during backward(), and returning None keeps it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * 3
    seen: list[Any] = []
    x.register_hook(lambda grad: seen.append(("x", grad.tolist())))
    y.register_hook(lambda grad: seen.append(("y", grad.tolist())))
    loss = (y * y).sum()
    expect(seen, [])
    loss.backward()
    expect(seen, [("y", [6.0, 12.0]), ("x", [18.0, 36.0])])
    expect(x.grad, [18.0, 36.0])


@claim("hooks.replaces-on-leaf", docs=HOOK)
def a_leaf_accumulates_what_its_hook_returns(torch: Torch) -> None:
    """A leaf's hook replaces each new gradient, and never sees what .grad already holds."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    x.register_hook(lambda grad: grad * 10)
    (x * x).sum().backward()
    expect(x.grad, [20.0, 40.0])
    (x * 3).sum().backward()
    expect(x.grad, [50.0, 70.0])


@claim("hooks.replaces-on-non-leaf", docs=HOOK)
def a_replacement_flows_on_to_earlier_tensors(torch: Torch) -> None:
    """What a non-leaf's hook returns flows on behind that tensor, and down no other path."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([5.0, 7.0], requires_grad=True)
    y = x * 3
    y.register_hook(lambda grad: grad + 10)
    (y + w).sum().backward()
    expect(x.grad, [33.0, 33.0])
    expect(w.grad, [1.0, 1.0])


@claim("hooks.replaces-with-zero", docs=HOOK)
def a_zero_is_a_replacement_too(torch: Torch) -> None:
    """A hook that returns a zero replaces the gradient: only None means no change."""
    x = torch.tensor([3.0], requires_grad=True)
    x.register_hook(lambda grad: grad * 0)
    (x * x).backward()
    expect(x.grad, [0.0])


@claim("hooks.on-output", docs=HOOK)
def a_hook_on_the_output_sees_the_gradient_argument(torch: Torch) -> None:
    """A hook on the tensor that backward() starts from acts on the starting gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * x
    y.register_hook(lambda grad: grad + 1)
    y.backward(torch.tensor([2.0, 4.0]))
    expect(x.grad, [6.0, 20.0])


@claim(
    "hooks.once-a-pass",
    docs=HOOK,
    cases={"leaf": {"make": lambda x: x}, "non-leaf": {"make": lambda x: x + 0}},
)
def a_hook_sees_the_whole_gradient_once_a_pass(torch: Torch, make: Any) -> None:
    """A hook runs once in every pass, on the sum over all uses of its tensor."""
    y = make(torch.tensor([2.0], requires_grad=True))
    seen: list[Any] = []
    y.register_hook(lambda grad: seen.append(grad.tolist()))
    (y * y + y * 10).backward()
    (y * 7).backward()
    expect(seen, [[14.0], [7.0]])


@claim("hooks.chain", docs=HOOK)
def hooks_feed_each_other_in_order(torch: Torch) -> None:
    """Hooks on one tensor run in the order of registration, each on the last one's result."""
    x = torch.tensor([1.0], requires_grad=True)
    x.register_hook(lambda grad: grad + 1)
    x.register_hook(lambda grad: None)
    x.register_hook(lambda grad: grad * 10)
    (x * 3).backward()
    expect(x.grad, [40.0])


@claim(
    "hooks.remove",
    docs=HOOK,
    cases={"leaf": {"make": lambda x: x}, "non-leaf": {"make": lambda x: x + 0}},
)
def a_handle_removes_its_own_hook(torch: Torch, make: Any) -> None:
    """remove() takes away that one hook, even from a graph already built, and may be repeated."""
    x = torch.tensor([1.0], requires_grad=True)
    y = make(x)
    handle = y.register_hook(lambda grad: grad * 100)
    y.register_hook(lambda grad: grad + 1)
    loss = y * 3
    loss.backward(retain_graph=True)
    expect(x.grad, [301.0])
    handle.remove()
    handle.remove()
    loss.backward()
    expect(x.grad, [305.0])


@claim("hooks.same-function-twice", docs=HOOK)
def each_registration_counts(torch: Torch) -> None:
    """A function registered twice runs twice, and each handle removes one registration."""

    def triple(grad: Any) -> Any:
        return grad * 3

    x = torch.tensor([1.0], requires_grad=True)
    handle = x.register_hook(triple)
    x.register_hook(triple)
    (x * 2).backward()
    expect(x.grad, [18.0])
    handle.remove()
    (x * 2).backward()
    expect(x.grad, [24.0])


@claim("hooks.remove-itself", docs=HOOK)
def a_hook_may_remove_itself(torch: Torch) -> None:
    """A hook that removes itself while it runs takes effect that one time."""

    def once(grad: Any) -> Any:
        handle.remove()
        return grad * 100

    x = torch.tensor([1.0], requires_grad=True)
    handle = x.register_hook(once)
    (x * 2).backward()
    (x * 3).backward()
    expect(x.grad, [203.0])


@claim("hooks.registered-late", docs=HOOK)
def a_hook_may_be_added_after_the_forward_pass(torch: Torch) -> None:
    """A hook registered after its tensor was used still runs."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x * 3
    loss = y * y
    y.register_hook(lambda grad: grad + 1)
    x.register_hook(lambda grad: grad * 10)
    loss.backward()
    expect(x.grad, [390.0])


@claim("hooks.outlives-tensor", docs=HOOK)
def a_hook_lives_as_long_as_the_graph(torch: Torch) -> None:
    """A hook on an intermediate tensor runs after the last name for that tensor is gone."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x + 3
    y.register_hook(lambda grad: grad * 10)
    loss = y + x
    del y
    loss.backward()
    expect(x.grad, [11.0])


@claim("hooks.needs-requires-grad", docs=HOOK)
def a_tensor_without_gradient_takes_no_hook(torch: Torch) -> None:
    """register_hook() raises on a tensor that does not require grad."""
    x = torch.tensor([2.0])
    with raises(RuntimeError, like="requires?.grad"):
        x.register_hook(lambda grad: grad * 100)
    x.requires_grad_()
    x.register_hook(lambda grad: grad * 10)
    (x * 3).backward()
    expect(x.grad, [30.0])


@claim(
    "hooks.bad-replacement",
    docs=HOOK,
    cases={
        "shape": {"hook": lambda grad: grad.sum(), "words": "size|shape"},
        "dtype": {"hook": lambda grad: grad.double(), "words": "type"},
        "not-a-tensor": {"hook": lambda grad: 3.0, "words": "float|tensor"},
    },
)
def a_replacement_must_be_like_the_gradient(torch: Torch, hook: Any, words: str) -> None:
    """backward() raises when a hook returns anything but None or a tensor like the gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    handle = x.register_hook(hook)
    with raises((RuntimeError, TypeError), like=words):
        (x * x).sum().backward()
    handle.remove()
    (x * x).sum().backward()
    expect(x.grad, [2.0, 4.0])


@claim("hooks.exception", docs=HOOK)
def an_error_in_a_hook_reaches_the_caller(torch: Torch) -> None:
    """An exception in a hook ends backward(), with grad mode restored and nothing accumulated."""

    def fail(grad: Any) -> None:
        raise RuntimeError("raised by the hook")

    x = torch.tensor([3.0], requires_grad=True)
    y = x * 2
    y.register_hook(fail)
    with raises(RuntimeError, like="raised by the hook"):
        (y * 5).backward()
    expect(torch.is_grad_enabled(), True)
    (x * x).backward()
    expect(x.grad, [6.0])


@claim(
    "hooks.with-autograd-grad",
    docs=HOOK,
    cases={"leaf": {"make": lambda x: x}, "non-leaf": {"make": lambda x: x + 0}},
)
def autograd_grad_returns_the_replacement(torch: Torch, make: Any) -> None:
    """autograd.grad() runs the hooks of its inputs and returns what they return."""
    y = make(torch.tensor([3.0], requires_grad=True))
    y.register_hook(lambda grad: grad + 100)
    expect(torch.autograd.grad(y * y, y), [[106.0]])


@claim("hooks.once-when-captured", docs=HOOK)
def a_hook_runs_once_on_an_input_that_is_passed_through(torch: Torch) -> None:
    """A hook runs once on an input of autograd.grad() that lies on the way to another input."""
    x = torch.tensor([1.0], requires_grad=True)
    y = x * 3
    y.register_hook(lambda grad: grad * 10)
    _, of_x = torch.autograd.grad(y * 2, [y, x])
    expect(of_x, [60.0])


@claim("hooks.replaces-captured-gradient", docs=(HOOK, "torch.autograd.grad"))
def other_inputs_do_not_undo_a_replacement(torch: Torch) -> None:
    """autograd.grad() returns an input's replaced gradient, whichever other inputs are named."""
    x = torch.tensor([1.0], requires_grad=True)
    y = x + 3
    y.register_hook(lambda grad: grad * 10)
    (alone,) = torch.autograd.grad(y * 2, [y])
    with_another_input, _ = torch.autograd.grad(y * 2, [y, x])
    expect(alone, [20.0])
    expect(with_another_input, [20.0])


@claim("hooks.not-needed", docs=HOOK)
def no_gradient_means_no_call(torch: Torch) -> None:
    """A hook is not called in a pass that does not need its tensor's gradient."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    a, b = x * 3, w * 7
    seen: list[str] = []
    a.register_hook(lambda grad: seen.append("a"))
    b.register_hook(lambda grad: seen.append("b"))
    w.register_hook(lambda grad: seen.append("w"))
    torch.autograd.grad(a * b, x)
    expect(seen, ["a"])


@claim("hooks.one-of-several-results", docs=HOOK)
def a_hook_belongs_to_one_result(torch: Torch) -> None:
    """A hook on one result of an operation leaves the gradients of its other results alone."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    first, second = x.unbind(0)
    second.register_hook(lambda grad: grad * 100)
    (first * second).backward()
    expect(x.grad, [5.0, 200.0])


@claim("hooks.unused-result", docs=HOOK)
def a_hook_on_an_unused_result_receives_none(torch: Torch) -> None:
    """A hook on an unused result of an operation is called with None if a sibling is used."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    first, second = x.unbind(0)
    seen: list[Any] = []
    second.register_hook(seen.append)
    (first * 3).backward()
    expect(seen, [None])
    expect(x.grad, [3.0, 0.0])


@claim("hooks.differentiable", docs=HOOK)
def a_hook_is_recorded_under_create_graph(torch: Torch) -> None:
    """With create_graph=True, what a hook computes is part of the derivative's graph."""
    x = torch.tensor([3.0], requires_grad=True)
    y = x + 0
    handle = y.register_hook(lambda grad: grad * grad)
    (first,) = torch.autograd.grad(y * y, x, create_graph=True)
    handle.remove()
    expect(first, [36.0])
    expect(torch.autograd.grad(first, x), [[24.0]])


@claim("hooks.stale-view", docs=HOOK)
def a_view_takes_a_hook_after_its_base_changed(torch: Torch) -> None:
    """A hook can be registered on a view whose base has since been changed in place."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    base = x.clone()
    view = base[:1]
    base.mul_(7)
    view.register_hook(lambda grad: grad * 10)
    view.sum().backward()
    expect(x.grad, [70.0, 0.0])


@claim(
    "hooks.view-changed-later",
    docs=(HOOK, "notes/autograd"),
    cases={
        "view-changed": {"pick": lambda base, view: view},
        "base-changed": {"pick": lambda base, view: base},
    },
)
def a_view_loses_its_hooks_to_an_in_place_change(torch: Torch, pick: Any) -> None:
    """A view's hook is not called for uses that follow an in-place change of it or its base."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    base = x.clone()
    view = base[:1]
    view.register_hook(lambda grad: grad + 100)
    expect(torch.autograd.grad(view.sum(), x, retain_graph=True), [[101.0, 0.0]])
    pick(base, view).mul_(7)
    expect(torch.autograd.grad(view.sum(), x), [[7.0, 0.0]])


@claim("hooks.post-accumulate", docs=POST_ACCUMULATE)
def the_hook_sees_the_leaf_with_its_grad_updated(torch: Torch) -> None:
    """A post-accumulate hook runs once a pass, on the leaf itself, after .grad is updated."""
    x = torch.tensor([2.0], requires_grad=True)
    seen: list[Any] = []
    x.register_post_accumulate_grad_hook(lambda leaf: seen.append((leaf is x, leaf.grad.tolist())))
    (x * x + x * 10).backward()
    (x * 7).backward()
    expect(seen, [(True, [14.0]), (True, [21.0])])


@claim("hooks.post-accumulate-leaves-only", docs=POST_ACCUMULATE)
def only_a_leaf_that_requires_grad_takes_the_hook(torch: Torch) -> None:
    """Registering a post-accumulate hook raises on a non-leaf and on a tensor without gradient."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x * 3
    y.retain_grad()
    seen: list[Any] = []
    with raises(RuntimeError, like="leaf|leaves"):
        y.register_post_accumulate_grad_hook(seen.append)
    with raises(RuntimeError, like="requires?.grad"):
        x.detach().register_post_accumulate_grad_hook(seen.append)
    x.register_post_accumulate_grad_hook(seen.append)
    y.backward()
    expect(seen, [[2.0]])


@claim("hooks.post-accumulate-updates", docs=POST_ACCUMULATE)
def the_hook_may_take_an_optimizer_step(torch: Torch) -> None:
    """A post-accumulate hook may change the leaf in place and clear its .grad."""

    def step(leaf: Any) -> None:
        leaf.sub_(leaf.grad * 0.25)
        leaf.grad = None

    x = torch.tensor([2.0, 6.0], requires_grad=True)
    x.register_post_accumulate_grad_hook(step)
    (x * x).sum().backward()
    expect(x, [1.0, 3.0])
    expect(x.grad, None)
    expect(x.is_leaf, True)


@claim("hooks.post-accumulate-update-with-create-graph", docs=POST_ACCUMULATE)
def create_graph_forbids_changing_the_leaf(torch: Torch) -> None:
    """Under create_graph=True, a post-accumulate hook that changes its leaf in place raises."""

    def halve(leaf: Any) -> None:
        leaf.mul_(0.5)

    x = torch.tensor([6.0], requires_grad=True)
    x.register_post_accumulate_grad_hook(halve)
    with raises(RuntimeError, like="in-?place"):
        (x * 3).backward(create_graph=True)
    (x * 3).backward()
    expect(x, [3.0])


@claim(
    "hooks.post-accumulate-grad-mode",
    docs=POST_ACCUMULATE,
    cases={
        "default": {"options": {}, "recorded": False},
        "create-graph": {"options": {"create_graph": True}, "recorded": True},
    },
)
def the_hook_records_only_when_asked(
    torch: Torch, options: dict[str, bool], recorded: bool
) -> None:
    """A post-accumulate hook records nothing, unless create_graph or enable_grad() says so."""
    seen: list[bool] = []

    def hook(leaf: Any) -> None:
        seen.append((leaf * 2).requires_grad)
        with torch.enable_grad():
            seen.append((leaf * 2).requires_grad)

    x = torch.tensor([2.0], requires_grad=True)
    x.register_post_accumulate_grad_hook(hook)
    (x * 3).backward(**options)
    expect(seen, [recorded, True])


@claim("hooks.post-accumulate-remove", docs=POST_ACCUMULATE)
def a_handle_removes_its_post_accumulate_hook(torch: Torch) -> None:
    """remove() takes away that one post-accumulate hook."""
    x = torch.tensor([2.0], requires_grad=True)
    seen: list[str] = []
    handle = x.register_post_accumulate_grad_hook(lambda leaf: seen.append("first"))
    x.register_post_accumulate_grad_hook(lambda leaf: seen.append("second"))
    (x * 3).backward()
    handle.remove()
    (x * 3).backward()
    expect(seen, ["first", "second", "second"])


@claim("hooks.post-accumulate-needs-accumulation", docs=POST_ACCUMULATE)
def no_accumulation_means_no_call(torch: Torch) -> None:
    """A post-accumulate hook is not run by autograd.grad(), nor when inputs= omits its leaf."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    seen: list[Any] = []
    x.register_post_accumulate_grad_hook(lambda leaf: seen.append(leaf.grad.tolist()))
    torch.autograd.grad(x * w, x)
    (x * w).backward(inputs=[w])
    expect(seen, [])
    (x * w).backward(inputs=[x])
    expect(seen, [[5.0]])


@claim("hooks.register-after-remove", docs=HOOK)
def a_new_hook_displaces_no_other(torch: Torch) -> None:
    """A hook registered after another was removed goes last, and the old handle leaves it alone."""
    x = torch.tensor([1.0], requires_grad=True)
    removed = x.register_hook(lambda grad: grad * 100)
    x.register_hook(lambda grad: grad + 1)
    removed.remove()
    x.register_hook(lambda grad: grad * 10)
    removed.remove()
    (x * 3).backward()
    expect(x.grad, [40.0])


@claim("hooks.handle-as-context", docs=HOOK)
def a_with_block_removes_the_hook(torch: Torch) -> None:
    """A handle that is used in a with statement removes its hook at the end of the block."""
    x = torch.tensor([1.0], requires_grad=True)
    with x.register_hook(lambda grad: grad * 100):
        (x * 3).backward()
    (x * 5).backward()
    expect(x.grad, [305.0])


@claim("hooks.mode-is-reset", docs=HOOK)
def a_mode_set_in_a_hook_does_not_spread(torch: Torch) -> None:
    """Grad mode that a hook turns on is off again at the next node of the pass."""
    x = torch.tensor([3.0], requires_grad=True)
    square = x * x
    y = square + 1

    def switch_on(grad: Any) -> None:
        torch.set_grad_enabled(True)

    y.register_hook(switch_on)
    y.backward()
    expect([x.grad, x.grad.requires_grad], [[6.0], False])


@claim("hooks.post-accumulate-returns-nothing", docs=POST_ACCUMULATE)
def a_post_accumulate_hook_cannot_replace_the_gradient(torch: Torch) -> None:
    """backward() raises when a post-accumulate hook returns anything but None."""
    x = torch.tensor([2.0], requires_grad=True)
    handle = x.register_post_accumulate_grad_hook(lambda leaf: leaf.grad * 10)
    with raises(RuntimeError, like="None"):
        (x * 3).backward()
    handle.remove()
    (x * 5).backward()
    expect(x.grad, [8.0])


@claim("hooks.cannot-replace-none", docs=HOOK)
def a_hook_cannot_invent_a_gradient(torch: Torch) -> None:
    """backward() raises when a hook returns a tensor for a result that has no gradient."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    first, second = x.unbind(0)
    invented = torch.tensor(7.0)
    second.register_hook(lambda grad: invented)
    with raises(RuntimeError, like="None"):
        first.backward()
    (first + second).backward()
    expect(x.grad, [1.0, 7.0])


@claim("hooks.registered-under-no-grad", docs=HOOK)
def grad_mode_does_not_affect_registration(torch: Torch) -> None:
    """A hook that was registered under no_grad runs like any other."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x * 3
    with torch.no_grad():
        x.register_hook(lambda grad: grad * 10)
        y.register_hook(lambda grad: grad + 1)
    y.backward()
    expect(x.grad, [60.0])
