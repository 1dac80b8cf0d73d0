"""Hooks on the inputs and outputs of a compiled region, and hooks that it registers itself."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}
WITH_INDUCTOR = {**BACKENDS, "inductor": {"backend": "inductor"}}


@claim("compiled.hook-on-leaf", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_on_leaf(torch: Torch, backend: str | None) -> None:
    """A hook on a leaf sees the whole gradient once, and can replace it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    seen: list[Any] = []
    x.register_hook(seen.append)
    x.register_hook(lambda grad: grad * 10)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x * 2 + x * 3).sum()

    region(x).backward()
    expect((seen, x.grad), ([[5.0, 5.0]], [50.0, 50.0]))


@claim("compiled.hook-on-output", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_on_output(torch: Torch, backend: str | None) -> None:
    """What a hook on an output returns flows back through the region."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 2

    y = region(x)
    y.register_hook(lambda grad: grad * 10)
    y.sum().backward()
    expect(x.grad, [20.0, 20.0])


@claim("compiled.hook-on-returned-intermediate", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_on_returned_intermediate(torch: Torch, backend: str | None) -> None:
    """A hook on an output that the region also uses acts on the gradient of that use."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        hidden = x + 1
        return hidden, (hidden * 4).sum()

    hidden, loss = region(x)
    hidden.register_hook(lambda grad: None if grad is None else grad.clamp(max=1))
    loss.backward()
    expect(x.grad, [1.0, 1.0])


@claim("compiled.hook-on-unused-output", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_on_unused_output(torch: Torch, backend: str | None) -> None:
    """A hook on the result of an operation that no gradient reaches is not called."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    seen: list[Any] = []

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 2, x * 3

    used, unused = region(x)
    unused.register_hook(seen.append)
    used.sum().backward()
    expect(seen, [])


@claim(
    "compiled.hook-registered-on-intermediate", docs="torch.Tensor.register_hook", cases=BACKENDS
)
def hook_registered_on_intermediate(torch: Torch, backend: str | None) -> None:
    """A hook that the region registers on an intermediate result replaces its gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        y.register_hook(lambda grad: grad * 10)
        return (y * 3).sum()

    region(x).backward()
    expect(x.grad, [60.0, 60.0])


@claim("compiled.hook-registered-after-use", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_registered_after_use(torch: Torch, backend: str | None) -> None:
    """A hook acts on uses of its tensor that came before it was registered."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        loss = (y * 3).sum()
        y.register_hook(lambda grad: grad * 10)
        return loss

    region(x).backward()
    expect(x.grad, [60.0, 60.0])


@claim("compiled.hook-registered-on-output", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_registered_on_output(torch: Torch, backend: str | None) -> None:
    """A hook that the region registers on its output acts on gradients from outside."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        y.register_hook(lambda grad: grad * 10)
        return y

    region(x).sum().backward()
    expect(x.grad, [20.0, 20.0])


@claim("compiled.hook-registered-on-input", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_registered_on_input(torch: Torch, backend: str | None) -> None:
    """A hook that the region registers on its input replaces that input's gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        x.register_hook(lambda grad: grad * 10)
        return (x * 2).sum()

    region(x).backward()
    expect(x.grad, [20.0, 20.0])


@claim(
    "compiled.hook-on-input-sees-outside-uses", docs="torch.Tensor.register_hook", cases=BACKENDS
)
def hook_on_input_sees_outside_uses(torch: Torch, backend: str | None) -> None:
    """A hook that the region registers on its input also acts on uses outside the region."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        x.register_hook(lambda grad: grad * 10)
        return (x * 2).sum()

    (region(x) + x.sum()).backward()
    expect(x.grad, [30.0, 30.0])


@claim(
    "compiled.hook-on-input-outlasts-the-pass", docs="torch.Tensor.register_hook", cases=BACKENDS
)
def hook_on_input_outlasts_the_pass(torch: Torch, backend: str | None) -> None:
    """A hook that the region registers on a leaf stays for later backward passes."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        x.register_hook(lambda grad: grad * 10)
        return x * 2

    region(x)
    x.sum().backward()
    expect(x.grad, [10.0, 10.0])


@claim("compiled.hook-before-change-of-input", docs="notes/autograd", cases=WITH_INDUCTOR)
def hook_before_change_of_input(torch: Torch, backend: str | None) -> None:
    """A hook that is registered before an in-place change gets the old value's gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        y.register_hook(lambda grad: grad + 100)
        y.mul_(3)
        return (y * 2).sum()

    region(x + 1).backward()
    expect(x.grad, [106.0, 106.0])


@claim("compiled.hook-before-change-of-intermediate", docs="notes/autograd", cases=BACKENDS)
def hook_before_change_of_intermediate(torch: Torch, backend: str | None) -> None:
    """A hook on an intermediate that is then changed in place gets the old value's gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x + 1
        y.register_hook(lambda grad: grad + 100)
        y.mul_(3)
        return (y * 2).sum()

    region(x).backward()
    expect(x.grad, [106.0, 106.0])


@claim("compiled.callers-hook-before-change", docs="notes/autograd", cases=BACKENDS)
def callers_hook_before_change(torch: Torch, backend: str | None) -> None:
    """The caller's hook on an input that the region changes gets the old value's gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x + 1
    y.register_hook(lambda grad: grad + 100)

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        return (y.mul_(3) * 2).sum()

    region(y).backward()
    expect(x.grad, [106.0, 106.0])


@claim("compiled.hooks-run-in-order", docs="notes/autograd", cases=BACKENDS)
def hooks_run_in_order(torch: Torch, backend: str | None) -> None:
    """Two hooks that the region registers on one tensor run in that order."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x + 1
        y.register_hook(lambda grad: grad + 1)
        y.register_hook(lambda grad: grad * 10)
        return y.sum()

    region(x).backward()
    expect(x.grad, [20.0, 20.0])


@claim("compiled.hook-removed-inside", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_removed_inside(torch: Torch, backend: str | None) -> None:
    """A hook that the region registers and removes is not called."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        handle = y.register_hook(lambda grad: grad * 10)
        handle.remove()
        return y.sum()

    region(x).backward()
    expect(x.grad, [2.0, 2.0])


@claim("compiled.hook-removed-by-the-caller", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_removed_by_the_caller(torch: Torch, backend: str | None) -> None:
    """The caller can remove a hook with the handle that the region returns."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x * 2).sum(), x.register_hook(lambda grad: grad * 10)

    loss, handle = region(x)
    handle.remove()
    loss.backward()
    expect(x.grad, [2.0, 2.0])


@claim("compiled.hook-reads-current-state", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_reads_current_state(torch: Torch, backend: str | None) -> None:
    """A hook runs during the backward pass, and reads Python values as they are then."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    settings = {"factor": 1.0}

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        y.register_hook(lambda grad: grad * settings["factor"])
        return y.sum()

    loss = region(x)
    settings["factor"] = 10.0
    loss.backward()
    expect(x.grad, [20.0, 20.0])


@claim("compiled.hook-collects-gradients", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_collects_gradients(torch: Torch, backend: str | None) -> None:
    """A hook that the region registers can append the gradient to a list."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    seen: list[Any] = []

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        y.register_hook(lambda grad: seen.append(grad))
        return (y * 3).sum()

    region(x).backward()
    expect(seen, [[3.0, 3.0]])


@claim(
    "compiled.post-accumulate-hook",
    docs="torch.Tensor.register_post_accumulate_grad_hook",
    cases=BACKENDS,
)
def post_accumulate_hook(torch: Torch, backend: str | None) -> None:
    """A post-accumulate hook on an input sees the updated grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    seen: list[Any] = []
    x.register_post_accumulate_grad_hook(lambda leaf: seen.append(leaf.grad.clone()))

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x * 3).sum()

    region(x).backward()
    expect(seen, [[3.0, 3.0]])


@claim(
    "compiled.multi-grad-hook", docs="torch.autograd.graph.register_multi_grad_hook", cases=BACKENDS
)
def multi_grad_hook(torch: Torch, backend: str | None) -> None:
    """A hook on several inputs is called once with all their gradients."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)
    seen: list[Any] = []
    torch.autograd.graph.register_multi_grad_hook((x, w), lambda grads: seen.append(list(grads)))

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return (x * w).sum()

    region(x, w).backward()
    expect(seen, [[[3.0, 4.0], [1.0, 2.0]]])


@claim(
    "compiled.node-prehook-on-output",
    docs="torch.autograd.graph.Node.register_prehook",
    cases=BACKENDS,
)
def node_prehook_on_output(torch: Torch, backend: str | None) -> None:
    """A pre-hook on the grad_fn of an output can replace the gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 2

    y = region(x)
    y.grad_fn.register_prehook(lambda grads: (grads[0] * 10,))
    y.sum().backward()
    expect(x.grad, [20.0, 20.0])


@claim(
    "compiled.saved-tensor-hooks-around",
    docs="torch.autograd.graph.saved_tensors_hooks",
    cases=BACKENDS,
)
def saved_tensor_hooks_around(torch: Torch, backend: str | None) -> None:
    """The backward pass uses what the caller's unpack hook returns."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, scale: Any) -> Any:
        return (x * scale).sum()

    with torch.autograd.graph.saved_tensors_hooks(lambda saved: saved, lambda packed: packed * 10):
        loss = region(x, torch.tensor([3.0, 4.0]))
    loss.backward()
    expect(x.grad, [30.0, 40.0])


@claim(
    "compiled.saved-tensor-hooks-inside",
    docs="torch.autograd.graph.saved_tensors_hooks",
    cases=BACKENDS,
)
def saved_tensor_hooks_inside(torch: Torch, backend: str | None) -> None:
    """The backward pass uses what an unpack hook that is set inside the region returns."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, scale: Any) -> Any:
        with torch.autograd.graph.saved_tensors_hooks(
            lambda saved: saved, lambda packed: packed * 10
        ):
            return (x * scale).sum()

    region(x, torch.tensor([3.0, 4.0])).backward()
    expect(x.grad, [30.0, 40.0])


@claim("compiled.hook-registered-on-view-output", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_registered_on_view_output(torch: Torch, backend: str | None) -> None:
    """A hook that the region registers on a view of its input acts when the view is returned."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        tail = x[1:]
        tail.register_hook(lambda grad: grad * 10)
        return tail

    region(x).sum().backward()
    expect(x.grad, [0.0, 10.0])


@claim("compiled.hook-changes-the-retained-gradient", docs="notes/autograd", cases=BACKENDS)
def hook_changes_the_retained_gradient(torch: Torch, backend: str | None) -> None:
    """A retained gradient includes the effect of a hook that the region registered."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        y.register_hook(lambda grad: grad * 10)
        return y

    y = region(x)
    y.retain_grad()
    y.sum().backward()
    expect(y.grad, [10.0, 10.0])


@claim("compiled.hook-on-input-of-each-call", docs="torch.Tensor.register_hook", cases=BACKENDS)
def hook_on_input_of_each_call(torch: Torch, backend: str | None) -> None:
    """Each call of the region registers its hook on the tensor of that call."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        x.register_hook(lambda grad: grad * 10)
        return (x * 2).sum()

    (region(x) + region(w)).backward()
    expect((x.grad, w.grad), ([20.0, 20.0], [20.0, 20.0]))
