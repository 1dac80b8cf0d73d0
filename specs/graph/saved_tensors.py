"""What a node saves for backward, how to look at it, and hooks on one saved tensor."""

from __future__ import annotations

import gc
import threading
import weakref
from math import exp
from typing import Any

from conformance import Torch, claim, expect, raises

NOTE = "notes/autograd"


@claim("saved-tensors.input", docs=NOTE)
def a_saved_input_is_the_same_object(torch: Torch) -> None:
    """A power saves its input, and its node shows that very tensor as _saved_self."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    node = (x**2).grad_fn
    expect(node._saved_self, [3.0, 5.0])
    expect(node._saved_self is x, True)


@claim("saved-tensors.output", docs=NOTE)
def a_saved_output_is_another_object_on_the_same_storage(torch: Torch) -> None:
    """exp saves its result, which comes back as another tensor object on the same storage."""
    y = torch.tensor([0.0, 1.0], requires_grad=True).exp()
    saved = y.grad_fn._saved_result
    expect(saved, [1.0, exp(1)])
    expect(saved is y, False)
    y.data.fill_(7.0)
    expect(saved, [7.0, 7.0])


@claim("saved-tensors.output-of-another-node", docs=NOTE)
def only_a_nodes_own_output_is_repacked(torch: Torch) -> None:
    """One tensor is repacked by the node that made it, and kept as it is by a node that uses it."""
    y = torch.tensor([0.0, 1.0], requires_grad=True).exp()
    expect(y.grad_fn._saved_result is y, False)
    expect(y.sin().grad_fn._saved_self is y, True)


@claim("saved-tensors.no-cycle", docs=NOTE)
def a_saved_output_forms_no_reference_cycle(torch: Torch) -> None:
    """A result that its own node saved is freed with its last reference, without the collector."""
    y = torch.tensor([0.0, 1.0], requires_grad=True).exp()
    reference = weakref.ref(y)
    expect(reference() is None, False)
    del y
    expect(reference() is None, True)


@claim("saved-tensors.custom-function", docs=NOTE)
def a_function_reads_back_what_it_saved(torch: Torch) -> None:
    """What forward passes to save_for_backward, backward finds in saved_tensors, in order."""

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any) -> Any:
            ctx.save_for_backward(a, b)
            return a * b

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            a, b = ctx.saved_tensors
            return grad * b, grad * a

    a = torch.tensor(3.0, requires_grad=True)
    b = torch.tensor(5.0, requires_grad=True)
    Product.apply(a, b).backward()
    expect([a.grad, b.grad], [5.0, 3.0])


@claim("saved-tensors.freed-by-backward", docs=NOTE)
def backward_frees_what_was_saved(torch: Torch) -> None:
    """Backward releases a node's saved tensors, unless the graph is retained."""
    y = torch.tensor(3.0, requires_grad=True) ** 2
    y.backward(retain_graph=True)
    expect(y.grad_fn._saved_self, 3.0)
    y.backward()
    with raises(RuntimeError, like="freed|released"):
        y.grad_fn._saved_self


@claim("saved-tensors.register-hooks", docs=NOTE)
def hooks_on_one_saved_tensor(torch: Torch) -> None:
    """register_hooks() packs once, at once, and every later read unpacks what it returned."""
    calls = []

    def pack(tensor: Any) -> Any:
        calls.append("pack")
        return {"values": tensor.tolist()}

    def unpack(packed: Any) -> Any:
        calls.append("unpack")
        return x.new_tensor(packed["values"])

    x = torch.tensor([3.0, 5.0], requires_grad=True)
    y = x**2
    y.grad_fn._raw_saved_self.register_hooks(pack, unpack)
    expect(calls, ["pack"])
    expect(y.grad_fn._saved_self, [3.0, 5.0])
    expect(calls, ["pack", "unpack"])
    y.sum().backward(retain_graph=True)
    y.sum().backward()
    expect(calls, ["pack", "unpack", "unpack", "unpack"])
    expect(x.grad, [12.0, 20.0])


@claim("saved-tensors.register-hooks-after-release", docs=NOTE)
def a_released_saved_tensor_takes_no_hooks(torch: Torch) -> None:
    """register_hooks() raises once backward has released the saved tensor."""
    x = torch.tensor(3.0, requires_grad=True)
    kept, released = x**2, x**2
    handle = released.grad_fn._raw_saved_self
    kept.backward(retain_graph=True)
    released.backward()
    kept.grad_fn._raw_saved_self.register_hooks(lambda t: t, lambda t: t)
    with raises(RuntimeError, like="freed|released"):
        handle.register_hooks(lambda t: t, lambda t: t)


@claim("saved-tensors.register-hooks-input", docs=NOTE)
def a_hook_on_one_saved_tensor_gets_it_detached(torch: Torch) -> None:
    """The pack hook of register_hooks() receives the saved values without their history."""
    seen = []

    def pack(tensor: Any) -> Any:
        seen.append((tensor, tensor.requires_grad, tensor.grad_fn is None))
        return tensor

    y = torch.tensor([3.0], requires_grad=True) * 5
    square = y**2
    square.grad_fn._raw_saved_self.register_hooks(pack, lambda t: t)
    expect(seen, [([15.0], False, True)])


@claim("saved-tensors.default-hook-input", docs=NOTE)
def a_default_pack_hook_gets_the_live_tensor(torch: Torch) -> None:
    """A default pack hook receives the tensor with its grad_fn, but records nothing itself."""
    seen = []

    def pack(tensor: Any) -> Any:
        seen.append((tensor.grad_fn is not None, (tensor * 2).grad_fn is not None))
        return tensor.detach()

    y = torch.tensor([3.0], requires_grad=True) * 5
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda t: t):
        y.sin()
    expect(seen, [(True, False)])


@claim(
    "saved-tensors.history-restored",
    docs=NOTE,
    cases={
        "live": {"pack": lambda t: t},
        "detached": {"pack": lambda t: t.detach()},
        "copied": {"pack": lambda t: t.detach().clone()},
    },
)
def unpacking_restores_the_history(torch: Torch, pack: Any) -> None:
    """Whatever history the hooks drop comes back on unpacking: second derivatives stay right."""
    x = torch.tensor(0.5, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda t: t):
        y = (x * x).exp()
    (slope,) = torch.autograd.grad(y, x, create_graph=True)
    slope.backward()
    expect([slope, x.grad], [exp(0.25), 3 * exp(0.25)])


@claim(
    "saved-tensors.pack-hook-cycle",
    docs=NOTE,
    cases={
        "no-backward": {"pack": lambda t: t, "then": lambda y: None, "freed": False},
        "graph-retained": {
            "pack": lambda t: t,
            "then": lambda y: y.backward(retain_graph=True),
            "freed": False,
        },
        "after-backward": {"pack": lambda t: t, "then": lambda y: y.backward(), "freed": True},
        "detached": {"pack": lambda t: t.detach(), "then": lambda y: None, "freed": True},
        "computed": {"pack": lambda t: t * 1, "then": lambda y: None, "freed": True},
    },
)
def keeping_a_live_output_leaks_it(torch: Torch, pack: Any, then: Any, freed: bool) -> None:
    """A pack hook that keeps a node's own output leaks its memory until backward releases it."""
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda t: t):
        y = torch.tensor(0.5, requires_grad=True).exp()
    memory = torch.multiprocessing.reductions.StorageWeakRef(y.untyped_storage())
    then(y)
    del y
    gc.collect()
    expect(memory.expired(), freed)


@claim("saved-tensors.hooks-make-new-objects", docs=NOTE)
def hooks_unpack_into_new_objects(torch: Torch) -> None:
    """Under hooks each saved input comes back as a new object on the same storage."""
    x = torch.tensor([3.0], requires_grad=True)
    unhooked = (x * x).grad_fn
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach(), lambda t: t):
        hooked = (x * x).grad_fn
    expect([unhooked._saved_self is x, unhooked._saved_other is x], [True, True])
    left, right = hooked._saved_self, hooked._saved_other
    expect([left is x, right is x, left is right], [False, False, False])
    x.data.fill_(7.0)
    expect([left, right], [[7.0], [7.0]])


@claim("saved-tensors.unpack-may-write", docs=NOTE)
def a_write_in_an_unpack_hook_goes_unnoticed(torch: Torch) -> None:
    """An unpack hook that changes its argument raises nothing, and spoils each later gradient."""
    x = torch.tensor(3.0, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.clone(), lambda t: t.mul_(10)):
        y = x**2
    expect(torch.autograd.grad(y, x, retain_graph=True), [60.0])
    expect(torch.autograd.grad(y, x), [600.0])


@claim("saved-tensors.default-hooks-stay-in-their-thread", docs=NOTE)
def default_hooks_do_not_reach_other_threads(torch: Torch) -> None:
    """Default hooks pack what their own thread saves, and nothing that another thread saves."""
    packed = []

    def pack(tensor: Any) -> Any:
        packed.append(tensor.item())
        return tensor.detach()

    here = torch.tensor(3.0, requires_grad=True)
    there = torch.tensor(5.0, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda t: t):
        thread = threading.Thread(target=lambda: (there**2).backward())
        thread.start()
        thread.join()
        here**2
    expect(packed, [3.0])
    expect(there.grad, 10.0)


@claim("saved-tensors.data-parallel-on-one-device", docs=NOTE)
def default_hooks_reach_into_data_parallel_on_one_device(torch: Torch) -> None:
    """On a single device DataParallel starts no thread, so hooks set around it do apply."""
    packed = []

    def pack(tensor: Any) -> Any:
        packed.append(tensor.tolist())
        return tensor.detach()

    class Square(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            return x**2

    model = torch.nn.DataParallel(Square(), device_ids=[0])
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda t: t):
        model(torch.tensor([3.0], requires_grad=True))
    expect(packed, [[3.0]])


@claim("saved-tensors.packed-object-lifetime", docs=NOTE)
def a_packed_object_lives_until_the_graph_is_freed(torch: Torch) -> None:
    """What a pack hook returns lives as long as backward may need it, and is then finalised."""
    events = []

    class Receipt:
        def __init__(self, tensor: Any) -> None:
            self.value = tensor.item()

        def __del__(self) -> None:
            events.append("finalised")

    x = torch.tensor(3.0, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(Receipt, lambda kept: x.new_tensor(kept.value)):
        y = x**2
    y.backward(retain_graph=True)
    expect(events, [])
    y.backward()
    expect(events, ["finalised"])
    expect(x.grad, 12.0)


@claim("saved-tensors.register-hooks-once", docs=NOTE)
def a_saved_tensor_takes_one_pair_of_hooks(torch: Torch) -> None:
    """A second register_hooks() on a saved tensor raises, and the first pair stays."""
    x = torch.tensor(3.0, requires_grad=True)
    y = x.pow(2)
    y.grad_fn._raw_saved_self.register_hooks(lambda t: t * 10, lambda t: t)
    with raises(RuntimeError, like="already|once"):
        y.grad_fn._raw_saved_self.register_hooks(lambda t: t, lambda t: t)
    y.backward()
    expect(x.grad, 60.0)
