"""The context managers of torch.autograd.graph that decide how saved tensors are kept."""

from __future__ import annotations

import gc
import weakref
from typing import Any

from conformance import Torch, claim, expect, raises

HOOKS = "torch.autograd.graph.saved_tensors_hooks"
ON_CPU = "torch.autograd.graph.save_on_cpu"
DISABLE = "torch.autograd.graph.disable_saved_tensors_hooks"
MUTATION = "torch.autograd.graph.allow_mutation_on_saved_tensors"


@claim("saved-hooks.round-trip", docs=(HOOKS, "autograd"))
def any_object_can_stand_for_a_saved_tensor(torch: Torch) -> None:
    """The pack hook runs in the forward pass, and its result goes to the unpack hook later."""
    events: list[Any] = []

    def pack(tensor: Any) -> Any:
        events.append(("pack", tensor.tolist()))
        return {"values": tensor.tolist()}

    def unpack(packed: Any) -> Any:
        events.append(("unpack", packed))
        return x.new_tensor(packed["values"])

    x = torch.tensor([2.0, 4.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
        y = x.log()
    expect(events, [("pack", [2.0, 4.0])])
    y.sum().backward()
    expect(events[1:], [("unpack", {"values": [2.0, 4.0]})])
    expect(x.grad, [0.5, 0.25])


@claim(
    "saved-hooks.what-is-packed",
    docs=HOOKS,
    cases={
        "both-factors": {"operation": lambda x, w: x * w, "values": [4.0, 9.0]},
        "only-the-other-factor": {"operation": lambda x, w: x * w.detach(), "values": [9.0]},
        "the-result": {"operation": lambda x, w: x.sqrt(), "values": [2.0]},
        "nothing-for-a-sum": {"operation": lambda x, w: x + w, "values": []},
        "nothing-unrecorded": {"operation": lambda x, w: x.detach().log(), "values": []},
    },
)
def each_saved_tensor_is_packed_once(torch: Torch, operation: Any, values: list[float]) -> None:
    """The pack hook is called for every tensor that an operation saves, and for no other."""
    x = torch.tensor(4.0, requires_grad=True)
    w = torch.tensor(9.0, requires_grad=True)
    packed: list[float] = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: packed.append(t.item()), torch.tensor):
        operation(x, w)
    expect(sorted(packed), values)


@claim("saved-hooks.custom-function", docs=HOOKS)
def save_for_backward_goes_through_the_hooks(torch: Torch) -> None:
    """Tensors given to save_for_backward() are packed, and saved_tensors unpacks them."""

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 2 * ctx.saved_tensors[0]

    x = torch.tensor([3.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach() + 1, lambda t: t * 10):
        y = Square.apply(x)
    y.backward()
    expect(x.grad, [80.0])


@claim("saved-hooks.unpacked-value-is-used", docs=HOOKS)
def backward_believes_the_unpack_hook(torch: Torch) -> None:
    """backward() computes with what the unpack hook returns, so a lossy pair changes gradients."""
    x = torch.tensor([2.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach() + 1, lambda t: t * 10):
        y = x * torch.tensor([5.0])
    expect(y, [10.0])
    y.backward()
    expect(x.grad, [60.0])


@claim("saved-hooks.unpacks-each-time", docs=HOOKS)
def every_pass_unpacks_again(torch: Torch) -> None:
    """backward() and autograd.grad() each call the unpack hook anew."""
    unpacked: list[Any] = []

    def unpack(values: Any) -> Any:
        unpacked.append(values)
        return x.new_tensor(values)

    x = torch.tensor([4.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.tolist(), unpack):
        y = x.log()
    expect(torch.autograd.grad(y, x, retain_graph=True), [[0.25]])
    y.backward()
    expect(unpacked, [[4.0], [4.0]])


@claim("saved-hooks.unpacks-on-access", docs=HOOKS)
def reading_a_saved_attribute_unpacks(torch: Torch) -> None:
    """Reading a saved tensor from grad_fn calls the unpack hook, outside any backward pass."""
    x = torch.tensor([4.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach(), lambda t: t * 10):
        y = x.sin()
    expect(y.grad_fn._saved_self, [40.0])


@claim("saved-hooks.unpack-must-give-tensor", docs=HOOKS)
def the_unpack_hook_must_return_a_tensor(torch: Torch) -> None:
    """backward() raises when the unpack hook returns something other than a tensor."""
    x = torch.tensor([4.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.tolist(), lambda values: values):
        broken = x.log()
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.tolist(), x.new_tensor):
        sound = x.log()
    with raises(TypeError, like="tensor"):
        broken.backward()
    sound.backward()
    expect(x.grad, [0.25])


@claim("saved-hooks.original-is-released", docs=HOOKS)
def the_graph_keeps_only_the_packed_object(torch: Torch) -> None:
    """The graph keeps the packed object instead of the tensor, which can then be freed."""
    x = torch.tensor([2.0], requires_grad=True)
    factor = torch.tensor([5.0])
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.tolist(), x.new_tensor):
        y = x * factor
    reference = weakref.ref(factor)
    del factor
    gc.collect()
    expect(reference() is None, True)
    y.backward()
    expect(x.grad, [5.0])


@claim("saved-hooks.history-is-restored", docs=HOOKS)
def an_unpacked_tensor_gets_its_history_back(torch: Torch) -> None:
    """Second derivatives stay right although the hooks return tensors with no history."""
    x = torch.tensor([5.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.tolist(), x.new_tensor):
        y = x * x * x
    (first,) = torch.autograd.grad(y, x, create_graph=True)
    expect(first, [75.0])
    expect(torch.autograd.grad(first, x), [[30.0]])


@claim("saved-hooks.innermost-only", docs=HOOKS)
def only_the_innermost_pair_applies(torch: Torch) -> None:
    """A tensor is packed and unpacked by the innermost pair at the time it was saved."""
    hooks = torch.autograd.graph.saved_tensors_hooks
    x = torch.tensor([1.0], requires_grad=True)
    factor = torch.tensor([2.0])
    with hooks(lambda t: t + 1, lambda t: t * 10):
        with hooks(lambda t: t + 5, lambda t: t * 100):
            inner = x * factor
        outer = x * factor
    after = x * factor
    with hooks(lambda t: t, lambda t: t * 1000):
        gradients = [torch.autograd.grad(y, x)[0] for y in (inner, outer, after)]
    expect(gradients, [[700.0], [30.0], [2.0]])


@claim("saved-hooks.pack-must-not-write", docs=HOOKS)
def a_pack_hook_may_not_change_its_argument(torch: Torch) -> None:
    """An operation raises when the pack hook changes its argument in place."""
    x = torch.tensor([2.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.mul_(2), lambda t: t / 2):
        with raises(RuntimeError, like="in.?place"):
            x * torch.tensor([5.0])
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.mul(2), lambda t: t / 2):
        y = x * torch.tensor([5.0])
    y.backward()
    expect(x.grad, [5.0])


@claim("saved-hooks.detach-makes-no-cycle", docs=HOOKS)
def a_detaching_pack_hook_lets_a_result_die(torch: Torch) -> None:
    """A saved result packed with detach() is freed as soon as its last name is gone."""
    x = torch.tensor([2.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach(), lambda t: t):
        y = x.exp()
    reference = weakref.ref(y)
    del y
    expect(reference() is None, True)


@claim("saved-hooks.identity-makes-cycle", docs=HOOKS)
def an_identity_pack_hook_ties_a_result_to_its_node(torch: Torch) -> None:
    """A saved result that the pack hook returns as it is stays alive through its own node."""
    x = torch.tensor([2.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t, lambda t: t):
        y = x.exp()
    reference = weakref.ref(y)
    del y
    expect(reference() is None, False)


@claim("saved-hooks.version-check", docs=(HOOKS, "autograd", "notes/autograd"))
def a_change_is_caught_under_hooks_that_do_not_copy(torch: Torch) -> None:
    """Changing a saved tensor in place makes backward() raise, also under hooks that keep it."""
    x = torch.tensor([2.0], requires_grad=True)
    factor = torch.tensor([5.0])
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach(), lambda t: t):
        y = x * factor
    expect(torch.autograd.grad(y, x, retain_graph=True), [[5.0]])
    factor.add_(100)
    with raises(RuntimeError, like="in-?place"):
        y.backward()
    expect(x.grad, None)


@claim("saved-hooks.copy-survives-change", docs=(HOOKS, "autograd"))
def a_packed_copy_is_safe_from_later_changes(torch: Torch) -> None:
    """When the pack hook copies, a later in-place change gives no error and a right gradient."""
    x = torch.tensor([2.0], requires_grad=True)
    factor = torch.tensor([5.0])
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.clone(), lambda t: t):
        y = x * factor
    factor.add_(100)
    y.backward()
    expect(x.grad, [5.0])


@claim(
    "saved-hooks.on-cpu-gradient",
    docs=ON_CPU,
    cases={"default": {"options": {}}, "pinned": {"options": {"pin_memory": True}}},
)
def saving_on_the_cpu_changes_no_gradient(torch: Torch, options: dict[str, bool]) -> None:
    """Tensors saved under save_on_cpu() come back for backward() with the same values."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    w = torch.tensor([5.0, 7.0], requires_grad=True)
    with torch.autograd.graph.save_on_cpu(**options):
        y = x * w * x
    y.sum().backward()
    expect([x.grad, w.grad], [[20.0, 42.0], [4.0, 9.0]])


@claim(
    "saved-hooks.on-cpu-copies",
    docs=ON_CPU,
    cases={
        "default": {"options": {}, "gradient": [105.0]},
        "pinned": {"options": {"pin_memory": True}, "gradient": [5.0]},
    },
    needs="cpu",
)
def a_cpu_tensor_is_copied_only_for_pinning(
    torch: Torch, options: dict[str, bool], gradient: list[float]
) -> None:
    """save_on_cpu() keeps a CPU tensor's own memory, unless pin_memory=True makes it copy."""
    x = torch.tensor([2.0], requires_grad=True)
    factor = torch.tensor([5.0])
    with torch.autograd.graph.save_on_cpu(**options):
        y = x * factor
    factor.data.add_(100)  # Reaches the saved tensor only if that was not copied.
    y.backward()
    expect(x.grad, gradient)


@claim("saved-hooks.on-cpu-frees-gpu-memory", docs=(ON_CPU, "autograd"), needs="cuda")
def a_saved_tensor_leaves_the_gpu(torch: Torch) -> None:
    """Under save_on_cpu(), a saved tensor takes no GPU memory until backward() fetches it."""
    x = torch.tensor([2.0], device="cuda", requires_grad=True)
    factor = torch.tensor([5.0], device="cuda")
    with torch.autograd.graph.save_on_cpu():
        y = x * factor
    before = torch.cuda.memory_allocated()
    del factor
    expect(torch.cuda.memory_allocated() < before, True)
    y.backward()
    expect(x.grad, [5.0])
    expect(x.grad.is_cuda, True)


@claim("saved-hooks.on-cpu-pinned", docs=ON_CPU, needs="cuda")
def pin_memory_stores_a_pinned_copy(torch: Torch) -> None:
    """With pin_memory=True, a saved tensor is kept in pinned memory, readable after a sync."""
    x = torch.tensor([2.0], device="cuda", requires_grad=True)
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        y = x * torch.tensor([5.0], device="cuda")
    torch.cuda.synchronize()
    _, stored = y.grad_fn._raw_saved_other.data
    expect([stored.is_cuda, stored.is_pinned()], [False, True])
    expect(stored, [5.0])
    expect(y.grad_fn._saved_other, [5.0])


@claim("saved-hooks.disable", docs=DISABLE)
def disabled_hooks_raise_the_given_message(torch: Torch) -> None:
    """Under disable_saved_tensors_hooks(), entering hooks raises with the innermost message."""
    graph = torch.autograd.graph
    x = torch.tensor([2.0], requires_grad=True)

    def forward_with_hooks() -> Any:
        with graph.saved_tensors_hooks(lambda t: t, lambda t: t * 10):
            return x * torch.tensor([5.0])

    with graph.disable_saved_tensors_hooks("outer reason"):
        with graph.disable_saved_tensors_hooks("inner reason"):
            with raises(RuntimeError, like="inner reason"):
                forward_with_hooks()
        with raises(RuntimeError, like="outer reason"):
            forward_with_hooks()
        expect(torch.autograd.grad(x * x, x), [[4.0]])
    expect(torch.autograd.grad(forward_with_hooks(), x), [[50.0]])


@claim(
    "saved-hooks.mutation-allowed",
    docs=MUTATION,
    cases={
        "the-tensor": {"change": lambda saved: saved.mul_(10)},
        "twice": {"change": lambda saved: saved.mul_(10).add_(1)},
        "its-first-element": {"change": lambda saved: saved[:1].mul_(10)},
    },
)
def backward_uses_the_value_from_before_the_change(torch: Torch, change: Any) -> None:
    """A saved tensor may be changed under allow_mutation_on_saved_tensors(), and not outside."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    with torch.autograd.graph.allow_mutation_on_saved_tensors():
        saved = x.clone()
        y = (saved * saved).sum()
        change(saved)
        y.backward()
    expect(x.grad, [4.0, 6.0])
    saved = x.clone()
    y = (saved * saved).sum()
    change(saved)
    with raises(RuntimeError, like="in-?place"):
        y.backward()


@claim(
    "saved-hooks.mutation-through-view",
    docs=MUTATION,
    cases={
        "view-changed": {"save": slice(0, 2), "change": slice(1, 2), "gradient": [4.0, 6.0]},
        "view-saved": {"save": slice(1, 2), "change": slice(0, 2), "gradient": [0.0, 6.0]},
    },
)
def a_change_through_an_offset_view_is_allowed_too(
    torch: Torch, save: slice, change: slice, gradient: list[float]
) -> None:
    """allow_mutation_on_saved_tensors() also covers an alias that starts at another element."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    with torch.autograd.graph.allow_mutation_on_saved_tensors():
        base = x.clone()
        y = (base[save] ** 2).sum()
        base[change].mul_(10)
        y.backward()
    expect(x.grad, gradient)


@claim("saved-hooks.mutation-needs-one-block", docs=MUTATION)
def forward_and_backward_must_share_the_block(torch: Torch) -> None:
    """A graph recorded under allow_mutation_on_saved_tensors() cannot run once that has ended."""
    x = torch.tensor([3.0], requires_grad=True)
    with torch.autograd.graph.allow_mutation_on_saved_tensors():
        y = x * x
        expect(torch.autograd.grad(y, x, retain_graph=True), [[6.0]])
    with raises((AssertionError, RuntimeError), like="allow_mutation"):
        y.backward()
    with torch.autograd.graph.allow_mutation_on_saved_tensors():
        with raises((AssertionError, RuntimeError), like="allow_mutation"):
            y.backward()


@claim("saved-hooks.mutation-state", docs=MUTATION)
def the_block_yields_its_state_and_clears_it(torch: Torch) -> None:
    """The block yields its state, and lets go of saved tensors at its end though a graph lives."""
    x = torch.tensor([3.0], requires_grad=True)
    factor = torch.tensor([5.0])
    reference = weakref.ref(factor)
    with torch.autograd.graph.allow_mutation_on_saved_tensors() as state:
        y = x * factor
        del factor
        expect(state is None, False)
    expect(reference() is None, True)
    expect(y, [15.0])


@claim("saved-hooks.budget-arguments", docs="torch.autograd.graph.region_activation_memory_budget")
def a_memory_budget_is_a_ratio_for_compiled_code(torch: Torch) -> None:
    """A memory budget outside [0, 1] is refused, and so is a valid one outside compiled code."""
    budget = torch.autograd.graph.region_activation_memory_budget
    with raises(ValueError, like=r"0, 1|between"):
        budget(-0.25)
    with raises(ValueError, like=r"0, 1|between"):
        budget(1.25)
    with raises(RuntimeError, like="compile"):
        budget(0.0)
    with raises(RuntimeError, like="compile"):
        budget(1.0)


@claim("saved-hooks.exception", docs=HOOKS)
def an_exception_ends_the_hooks(torch: Torch) -> None:
    """A block that an exception leaves packs nothing afterwards."""
    x = torch.tensor(3.0, requires_grad=True)
    packed: list[float] = []
    hooks = torch.autograd.graph.saved_tensors_hooks(
        lambda t: packed.append(t.item()), torch.tensor
    )
    with raises(KeyError):
        with hooks:
            x.sin()
            raise KeyError
    x.cos()
    expect(packed, [3.0])


@claim("saved-hooks.disable-inside-hooks", docs=DISABLE)
def hooks_that_are_on_cannot_be_disabled(torch: Torch) -> None:
    """disable_saved_tensors_hooks() raises with its message if hooks are already on."""
    graph = torch.autograd.graph
    with graph.saved_tensors_hooks(lambda t: t.detach(), lambda t: t):
        with raises(RuntimeError, like="no hooks here"):
            with graph.disable_saved_tensors_hooks("no hooks here"):
                pass
    with graph.disable_saved_tensors_hooks("no hooks here"):
        expect(torch.tensor(0.0, requires_grad=True).cos(), 1.0)


@claim("saved-hooks.mutation-does-not-nest", docs=MUTATION)
def the_block_cannot_be_entered_twice(torch: Torch) -> None:
    """allow_mutation_on_saved_tensors() raises inside another such block."""
    allow_mutation = torch.autograd.graph.allow_mutation_on_saved_tensors
    with allow_mutation():
        with raises(RuntimeError, like="nest"):
            with allow_mutation():
                pass


@claim("saved-hooks.numbers-are-not-packed", docs=HOOKS)
def a_python_number_does_not_reach_the_pack_hook(torch: Torch) -> None:
    """A factor reaches the pack hook if it is a tensor, and not if it is a Python number."""
    x = torch.tensor(4.0, requires_grad=True)
    packed: list[float] = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: packed.append(t.item()), torch.tensor):
        x * 3.0
        x * torch.tensor(5.0)
    expect(packed, [5.0])
