"""Which backward hooks fire, in what order, and what an in-place change does to them."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

NOTE = "notes/autograd"


@claim("hook-order.non-leaf", docs=NOTE)
def tensor_hook_then_pre_hook_then_node_then_post_hook(torch: Torch) -> None:
    """A tensor's hooks run first, then its node's pre-hooks, the node, and the post-hooks."""
    order = []

    class Logged(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.clone()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            order.append("node")
            return grad

    y = Logged.apply(torch.tensor(2.0, requires_grad=True))
    y.grad_fn.register_hook(lambda inputs, outputs: order.append("post-hook"))
    y.grad_fn.register_prehook(lambda outputs: order.append("pre-hook"))
    y.register_hook(lambda grad: order.append("tensor hook"))
    y.backward()
    expect(order, ["tensor hook", "pre-hook", "node", "post-hook"])


@claim("hook-order.leaf", docs=NOTE)
def a_leaf_accumulates_between_its_hooks(torch: Torch) -> None:
    """On a leaf: tensor hook, pre-hook, .grad is set, post-accumulate hook, then post-hook."""
    order = []
    x = torch.tensor(2.0, requires_grad=True)
    y = x * 3
    accumulator = y.grad_fn.next_functions[0][0]
    accumulator.register_hook(lambda inputs, outputs: order.append(("post-hook", x.grad)))
    x.register_post_accumulate_grad_hook(lambda leaf: order.append(("accumulated", x.grad)))
    accumulator.register_prehook(lambda outputs: order.append(("pre-hook", x.grad)))
    x.register_hook(lambda grad: order.append(("tensor hook", x.grad)))
    y.backward()
    expect(
        order,
        [("tensor hook", None), ("pre-hook", None), ("accumulated", 3.0), ("post-hook", 3.0)],
    )


@claim("hook-order.retained-after-tensor-hooks", docs=NOTE)
def a_retained_grad_includes_every_tensor_hook(torch: Torch) -> None:
    """A retained .grad is taken after all the tensor's hooks, even those registered later."""
    y = torch.tensor(2.0, requires_grad=True).clone()
    y.register_hook(lambda grad: grad + 1)
    y.retain_grad()
    y.register_hook(lambda grad: grad * 5)
    (y * 7).backward()
    expect(y.grad, 40.0)


@claim("hook-order.retained-before-pre-hooks", docs=NOTE)
def a_retained_grad_misses_the_nodes_pre_hooks(torch: Torch) -> None:
    """A retained .grad is set before the node's pre-hooks run, so it lacks their changes."""
    seen = []
    x = torch.tensor(2.0, requires_grad=True)
    y = x.clone()
    y.grad_fn.register_prehook(lambda outputs: seen.append(y.grad))
    y.grad_fn.register_prehook(lambda outputs: (outputs[0] * 5,))
    y.retain_grad()
    (y * 7).backward()
    expect(seen, [7.0])
    expect([y.grad, x.grad], [7.0, 35.0])


@claim(
    "hook-order.same-kind",
    docs=NOTE,
    cases={
        "tensor": {"add": lambda x, y, f: y.register_hook(f)},
        "pre": {"add": lambda x, y, f: y.grad_fn.register_prehook(lambda gs: (f(gs[0]),))},
        "post": {"add": lambda x, y, f: y.grad_fn.register_hook(lambda gs, _: (f(gs[0]),))},
        "post-accumulate": {
            "add": lambda x, y, f: x.register_post_accumulate_grad_hook(
                lambda leaf: setattr(leaf, "grad", f(leaf.grad))
            )
        },
    },
)
def hooks_of_one_kind_run_as_registered(torch: Torch, add: Any) -> None:
    """Hooks of one kind run in the order of registration, each on the result of the last."""
    x = torch.tensor(2.0, requires_grad=True)
    y = x.clone()
    add(x, y, lambda grad: grad + 1)
    add(x, y, lambda grad: grad * 5)
    add(x, y, lambda grad: grad - 3)
    (y * 7).backward()
    expect(x.grad, 37.0)


@claim("hook-order.changes-carry-over", docs=NOTE)
def each_kind_sees_the_changes_of_the_kinds_before(torch: Torch) -> None:
    """A pre-hook gets the tensor hook's result, and a post-hook sees the effect of both."""
    seen = []
    y = -torch.tensor(2.0, requires_grad=True)
    y.grad_fn.register_hook(lambda inputs, outputs: seen.append((inputs[0], outputs[0])))
    y.grad_fn.register_prehook(lambda outputs: (outputs[0] * 5,))
    y.register_hook(lambda grad: grad + 1)
    (y * 7).backward()
    expect(seen, [(-40.0, 40.0)])


@claim(
    "hook-order.under-grad",
    docs=NOTE,
    cases={
        "tensor-itself": {"wanted": ["y"], "fired": ["y"]},
        "tensor-and-source": {"wanted": ["y", "x"], "fired": ["y", "pre", "post", "x"]},
        "source": {"wanted": ["x"], "fired": ["y", "pre", "post", "x"]},
        "other-branch": {"wanted": ["w"], "fired": []},
    },
)
def grad_runs_only_the_nodes_it_needs(torch: Torch, wanted: list[str], fired: list[str]) -> None:
    """grad() runs an input's tensor hooks, but its node only for another input behind it."""
    order = []
    x = torch.tensor(2.0, requires_grad=True)
    w = torch.tensor(3.0, requires_grad=True)
    y = x.sin()
    y.register_hook(lambda grad: order.append("y"))
    y.grad_fn.register_prehook(lambda outputs: order.append("pre"))
    y.grad_fn.register_hook(lambda inputs, outputs: order.append("post"))
    x.register_hook(lambda grad: order.append("x"))
    torch.autograd.grad(y * w, [{"x": x, "y": y, "w": w}[name] for name in wanted])
    expect(order, fired)


@claim(
    "hook-order.under-backward",
    docs=NOTE,
    cases={
        "no-inputs": {"inputs": lambda x, y: None, "fired": ["y", "pre", "post", "x", "stored"]},
        "leaf": {"inputs": lambda x, y: [x], "fired": ["y", "pre", "post", "x", "stored"]},
        "non-leaf": {"inputs": lambda x, y: [y], "fired": ["y", "pre", "post"]},
    },
)
def backward_runs_the_node_of_each_input(torch: Torch, inputs: Any, fired: list[str]) -> None:
    """backward() runs every kind of hook of a tensor in inputs, those of its node too."""
    order = []
    x = torch.tensor(2.0, requires_grad=True)
    y = x.sin()
    y.register_hook(lambda grad: order.append("y"))
    y.grad_fn.register_prehook(lambda outputs: order.append("pre"))
    y.grad_fn.register_hook(lambda inputs, outputs: order.append("post"))
    x.register_hook(lambda grad: order.append("x"))
    x.register_post_accumulate_grad_hook(lambda leaf: order.append("stored"))
    torch.autograd.backward(y * 3, inputs=inputs(x, y))
    expect(order, fired)


@claim("hook-order.backward-skips-other-branches", docs=NOTE)
def backward_with_inputs_skips_unneeded_nodes(torch: Torch) -> None:
    """backward(inputs=...) runs neither the nodes nor the hooks of branches that it can skip."""
    order = []
    w = torch.tensor(3.0, requires_grad=True)
    y = torch.tensor(2.0, requires_grad=True).sin()
    y.register_hook(lambda grad: order.append("tensor hook"))
    y.grad_fn.register_prehook(lambda outputs: order.append("pre-hook"))
    (y * w).backward(inputs=[w])
    expect(order, [])
    (y * w).backward()
    expect(order, ["tensor hook", "pre-hook"])


@claim("hook-order.post-accumulate-needs-accumulation", docs=NOTE)
def a_post_accumulate_hook_waits_for_the_update(torch: Torch) -> None:
    """A post-accumulate hook sees the updated .grad, and is not run by grad(), which sets none."""
    seen = []
    x = torch.tensor(2.0, requires_grad=True)
    x.register_hook(lambda grad: seen.append(("computed", grad.item())))
    x.register_post_accumulate_grad_hook(lambda leaf: seen.append(("stored", leaf.grad.item())))
    x.grad = torch.tensor(100.0)
    torch.autograd.grad(x * 3, x)
    (x * 5 + x * 2).backward()
    expect(seen, [("computed", 3.0), ("computed", 7.0), ("stored", 107.0)])


@claim("hook-order.post-accumulate-mid-pass", docs=NOTE)
def a_post_accumulate_hook_does_not_wait_for_the_end(torch: Torch) -> None:
    """A leaf's post-accumulate hook runs once its own .grad is ready, while others are not."""
    seen = []
    early = torch.tensor(2.0, requires_grad=True)
    late = torch.tensor(3.0, requires_grad=True)
    late.register_post_accumulate_grad_hook(lambda leaf: seen.append((leaf.grad, early.grad)))
    (early * 5 * late).backward()
    expect(seen, [(10.0, None)])
    expect(early.grad, 15.0)


@claim("hook-order.post-accumulate-leaves-only", docs=NOTE)
def a_post_accumulate_hook_needs_a_leaf(torch: Torch) -> None:
    """A non-leaf refuses a post-accumulate hook, even if its graph and its .grad are retained."""
    x = torch.tensor(2.0, requires_grad=True)
    x.register_post_accumulate_grad_hook(lambda leaf: None)
    y = x * 3
    y.retain_grad()
    y.backward(retain_graph=True)
    with raises(RuntimeError, like="leaf"):
        y.register_post_accumulate_grad_hook(lambda leaf: None)


@claim("hook-order.multi-grad", docs=NOTE)
def a_multi_grad_hook_is_the_last_tensors_hook(torch: Torch) -> None:
    """A multi-grad hook takes its turn among the hooks of whichever tensor is ready last."""
    order: list[Any] = []
    x = torch.tensor(2.0, requires_grad=True)
    y = x * 3
    x.register_hook(lambda grad: grad + 1)
    torch.autograd.graph.register_multi_grad_hook([x, y], lambda grads: order.append(list(grads)))
    x.register_hook(lambda grad: order.append("later hook of x"))
    y.register_hook(lambda grad: order.append("hook of y"))
    (y * 5).backward()
    expect(order, ["hook of y", [16.0, 5.0], "later hook of x"])


@claim("hook-order.module-hook", docs=NOTE)
def a_module_hook_joins_tensors_under_one_node(torch: Torch) -> None:
    """With a full backward hook, a module's inputs share one new node, and so do its outputs."""
    seen = []

    class Pair(torch.nn.Module):
        def forward(self, a: Any, b: Any) -> Any:
            expect([a.grad_fn is not None, a.grad_fn is b.grad_fn], [True, True])
            return a * 3, b * 5

    handle = torch.nn.modules.module.register_module_full_backward_hook(
        lambda module, inputs, outputs: seen.append((inputs, outputs))
    )
    try:
        p, q = Pair()(torch.tensor(1.0, requires_grad=True), torch.tensor(2.0, requires_grad=True))
    finally:
        handle.remove()
    expect(p.grad_fn is q.grad_fn, True)
    (p * 2 + q * 7).backward()
    expect(seen, [((6.0, 35.0), (2.0, 7.0))])


@claim("hook-order.around-in-place", docs=NOTE)
def a_hook_belongs_to_the_value_at_registration(torch: Torch) -> None:
    """A hook gets the gradient of the value that its tensor had when it was registered."""
    seen = []
    y = torch.tensor(2.0, requires_grad=True).clone()
    y.register_hook(lambda grad: seen.append(("before", grad.item())))
    y.mul_(5)
    y.register_hook(lambda grad: seen.append(("after", grad.item())))
    (y * 7).backward()
    expect(seen, [("after", 7.0), ("before", 35.0)])


@claim("hook-order.bound-to-old-node", docs=NOTE)
def a_hook_stays_with_the_old_node(torch: Torch) -> None:
    """After an in-place change, an earlier hook fires whenever the old grad_fn is reached."""
    seen = []
    y = torch.tensor(2.0, requires_grad=True).clone()
    y.register_hook(lambda grad: seen.append(grad.item()))
    from_old_value = y + y
    y.mul_(5)
    torch.autograd.grad(y * 7, y)
    expect(seen, [])
    from_old_value.backward()
    expect(seen, [2.0])


@claim("hook-order.newest-first", docs=NOTE)
def independent_branches_run_in_reverse_order(torch: Torch) -> None:
    """Of the nodes that are ready, the one that forward made last runs first."""
    seen = []
    x = torch.tensor(2.0, requires_grad=True)
    first, second, third = x * 3, x * 5, x * 7
    first.register_hook(lambda grad: seen.append("first"))
    second.register_hook(lambda grad: seen.append("second"))
    third.register_hook(lambda grad: seen.append("third"))
    torch.stack([second, first, third]).sum().backward()
    expect(seen, ["third", "second", "first"])


@claim("hook-order.accumulation-comes-first", docs=NOTE)
def a_ready_leaf_does_not_wait_for_other_nodes(torch: Torch) -> None:
    """A leaf accumulates as soon as its gradient is complete, however old its first use is."""
    seen = []
    x = torch.tensor(2.0, requires_grad=True)
    w = torch.tensor(3.0, requires_grad=True)
    first_use = w * 11
    branch = x * 5
    branch.register_hook(lambda grad: seen.append(w.grad))
    (branch * w).backward()
    expect([seen, first_use], [[10.0], 33.0])


@claim("hook-order.module-hooks-chain", docs=NOTE)
def global_module_hooks_come_first(torch: Torch) -> None:
    """A module's input gradient passes through the global backward hooks, then its own."""

    class Triple(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            return x * 3

    triple = Triple()
    triple.register_full_backward_hook(lambda module, inputs, outputs: (inputs[0] * 10,))
    x = torch.tensor(2.0, requires_grad=True)
    with torch.nn.modules.module.register_module_full_backward_hook(
        lambda module, inputs, outputs: (inputs[0] + 1,)
    ):
        triple(x).backward()
    expect(x.grad, 40.0)


@claim("hook-order.module-hook-constant-input", docs=NOTE)
def a_module_hook_runs_without_a_tracked_input(torch: Torch) -> None:
    """When no input requires grad, a module's backward hook still gets its output's gradient."""
    seen = []
    weight = torch.tensor(3.0, requires_grad=True)

    class Scale(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            return x * weight

    scale = Scale()
    scale.register_full_backward_hook(lambda module, *gradients: seen.append(gradients))
    (scale(torch.tensor(2.0)) * 5).backward()
    expect(seen, [((None,), (5.0,))])
