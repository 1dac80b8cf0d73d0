"""Three ways out of the graph: detach(), detach_() and .data."""

from __future__ import annotations

from typing import Any, Callable

from conformance import Torch, claim, expect, raises


@claim(
    "detach.new-leaf",
    docs=("torch.Tensor.detach", "autograd"),
    cases={"detach": {"cut": lambda t: t.detach()}, "data": {"cut": lambda t: t.data}},
)
def result_is_a_new_untracked_leaf(torch: Torch, cut: Callable[[Any], Any]) -> None:
    """detach() and .data give a new untracked leaf of any tensor, and leave the original alone."""
    untracked = torch.tensor([2.0, 5.0])
    leaf = torch.tensor([2.0, 5.0], requires_grad=True)
    originals = [untracked, leaf, leaf * 3, leaf[1:]]
    results = [cut(t) for t in originals]
    expect(results, [[2.0, 5.0], [2.0, 5.0], [6.0, 15.0], [5.0]])
    expect([t.requires_grad for t in results], [False, False, False, False])
    expect([t.is_leaf for t in results], [True, True, True, True])
    expect([cut(t) is t for t in originals], [False, False, False, False])
    expect([t.requires_grad for t in originals], [False, True, True, True])


@claim(
    "detach.stops-gradient",
    docs=("torch.Tensor.detach", "autograd"),
    cases={"detach": {"cut": lambda t: t.detach()}, "data": {"cut": lambda t: t.data}},
)
def detached_factor_is_a_constant(torch: Torch, cut: Callable[[Any], Any]) -> None:
    """No gradient flows through a detached tensor, while it still flows through the original."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x * 3
    (y * cut(y)).sum().backward()
    expect(x.grad, [18.0, 45.0])


@claim(
    "detach.shares-memory",
    docs=("torch.Tensor.detach", "autograd"),
    cases={"detach": {"cut": lambda t: t.detach()}, "data": {"cut": lambda t: t.data}},
)
def changes_show_on_both_sides(torch: Torch, cut: Callable[[Any], Any]) -> None:
    """An in-place change to a tensor or its detached twin shows in the other, unrecorded."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x * 3
    twin = cut(y)
    twin.mul_(10)
    expect(y, [60.0, 150.0])
    y.add_(x)
    expect(twin, [62.0, 155.0])
    expect(twin.requires_grad, False)
    y.sum().backward()
    expect(x.grad, [4.0, 4.0])


@claim(
    "detach.change-is-caught",
    docs="torch.Tensor.detach",
    cases={
        "whole": {"change": lambda t: t.detach().mul_(10)},
        "view-of-detached": {"change": lambda t: t.detach()[1:].mul_(10)},
        "detached-view": {"change": lambda t: t[1:].detach().mul_(10)},
    },
)
def change_through_detach_fails_backward(torch: Torch, change: Callable[[Any], object]) -> None:
    """Changing a saved tensor through detach() makes backward() raise."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    loss = (x * x).sum()
    loss.backward(retain_graph=True)
    expect(x.grad, [4.0, 10.0])
    change(x)
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("detach.change-to-original-is-caught", docs="torch.Tensor.detach")
def change_to_the_original_fails_backward(torch: Torch) -> None:
    """When a detached tensor was saved, changing its original makes backward() raise."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    original = torch.tensor([3.0, 7.0])
    loss = (x * original.detach()).sum()
    loss.backward(retain_graph=True)
    expect(x.grad, [3.0, 7.0])
    original.mul_(10)
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("detach.data-change-is-missed", docs="autograd")
def change_through_data_goes_unnoticed(torch: Torch) -> None:
    """Changing a saved tensor through .data raises nothing, and backward() uses the new values."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    loss = (x * x).sum()
    x.data.mul_(10)
    loss.backward()
    expect(x.grad, [40.0, 100.0])


@claim(
    "detach.version-counter",
    docs=("torch.Tensor.detach", "autograd"),
    cases={
        "detach": {"cut": lambda t: t.detach(), "steps": [3, 3]},
        "data": {"cut": lambda t: t.data, "steps": [1, 2]},
    },
)
def only_detach_shares_the_version(
    torch: Torch, cut: Callable[[Any], Any], steps: list[int]
) -> None:
    """detach() shares the original's version counter, whereas .data has its own."""
    original = torch.tensor([2.0, 5.0])
    twin = cut(original)
    original_start, twin_start = original._version, twin._version
    original.add_(1)
    twin.add_(1)
    twin.add_(1)
    expect([original._version - original_start, twin._version - twin_start], steps)


@claim("detach.data-assignment", docs="autograd")
def assigning_data_is_not_recorded(torch: Torch) -> None:
    """Assigning to .data swaps a leaf's values, and takes over no history."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    source = torch.tensor([3.0, 7.0], requires_grad=True)
    x.data = source * 2
    expect([x.is_leaf, x.requires_grad], [True, True])
    (x * x).sum().backward()
    expect(x.grad, [12.0, 28.0])
    expect(source.grad, None)


@claim("detach.tracked-again", docs="torch.Tensor.detach")
def detached_tensor_may_start_a_graph(torch: Torch) -> None:
    """A detached tensor can be made to require grad, and then has a .grad and hooks of its own."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    x.register_hook(lambda gradient: gradient * 10)
    (x * 3).sum().backward()
    twin = x.detach().requires_grad_()
    expect(twin.grad, None)
    (twin * twin).sum().backward()
    expect(twin.grad, [4.0, 10.0])
    expect(x.grad, [30.0, 30.0])


@claim("detach.ignores-later-tracking", docs="torch.Tensor.detach")
def detached_tensor_does_not_follow_the_flag(torch: Torch) -> None:
    """A detached tensor stays untracked when its original starts to require grad."""
    original = torch.tensor([2.0, 5.0])
    twin = original.detach()
    original.requires_grad_()
    expect([original.requires_grad, twin.requires_grad], [True, False])


@claim("detach.in-place", docs="torch.Tensor.detach_")
def detach_in_place_makes_a_leaf(torch: Torch) -> None:
    """detach_() turns the tensor itself into an untracked leaf, and returns it."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x * 3
    expect(y.detach_() is y, True)
    expect([y.is_leaf, y.requires_grad, y.grad_fn is None], [True, False, True])
    (x * y).sum().backward()
    expect(x.grad, [6.0, 15.0])
    expect(x.detach_().requires_grad, False)


@claim("detach.in-place-keeps-earlier-uses", docs="torch.Tensor.detach_")
def earlier_uses_stay_connected(torch: Torch) -> None:
    """detach_() does not cut the operations that had already used the tensor."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x * 3
    loss = (y * 7).sum()
    y.detach_()
    loss.backward()
    expect(x.grad, [21.0, 21.0])


@claim(
    "detach.in-place-refuses-views",
    docs="torch.Tensor.detach_",
    cases={"tracked": {"tracked": True}, "untracked": {"tracked": False}},
)
def view_cannot_be_detached_in_place(torch: Torch, tracked: bool) -> None:
    """detach_() raises on a view, and works on a copy of it."""
    tail = torch.tensor([2.0, 5.0], requires_grad=tracked)[1:]
    with raises(RuntimeError, like="view"):
        tail.detach_()
    expect(tail.requires_grad, tracked)
    expect(tail.clone().detach_().requires_grad, False)


@claim(
    "detach.forward-ad",
    docs=("torch.Tensor.detach", "torch.Tensor.detach_"),
    cases={"detach": {"cut": lambda t: t.detach()}, "in-place": {"cut": lambda t: t.detach_()}},
)
def detaching_drops_the_tangent(torch: Torch, cut: Callable[[Any], Any]) -> None:
    """The result of detach() or detach_() has no forward-mode tangent."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        y = forward_ad.make_dual(torch.tensor([2.0, 5.0]), torch.tensor([3.0, 7.0])) * 2
        expect(forward_ad.unpack_dual(y)[1], [6.0, 14.0])
        expect(forward_ad.unpack_dual(cut(y))[1], None)


@claim("detach.data-assignment-is-missed", docs="autograd")
def assigning_data_shares_memory_and_is_not_counted(torch: Torch) -> None:
    """Assigning to .data takes the other tensor's memory, and backward() uses it with no error."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    loss = (x * x).sum()
    source = torch.tensor([3.0, 7.0])
    x.data = source
    source.mul_(10)
    loss.backward()
    expect(x.grad, [60.0, 140.0])


@claim("detach.before-numpy", docs="torch.Tensor.detach")
def numpy_needs_a_detached_tensor(torch: Torch) -> None:
    """numpy() raises on a tensor that requires grad, since NumPy's operations are not recorded."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with raises(RuntimeError, like="detach"):
        x.cpu().numpy()
    expect(x.detach(), [2.0, 5.0])


@claim("detach.in-place-keeps-grad", docs="torch.Tensor.detach_")
def detaching_in_place_leaves_the_gradient(torch: Torch) -> None:
    """detach_() leaves .grad on the tensor, while the result of detach() has none."""
    x = torch.tensor([2.0], requires_grad=True)
    (x * 3).backward()
    expect(x.detach().grad, None)
    x.detach_()
    expect([x.requires_grad, x.grad], [False, [3.0]])


@claim("detach.data-assignment-keeps-history", docs="autograd")
def assigning_data_leaves_a_non_leaf_in_its_graph(torch: Torch) -> None:
    """A non-leaf whose .data is assigned has the new values and its old derivative."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x * 3
    y.data = torch.tensor([10.0])
    (y * y).backward()
    expect(x.grad, [60.0])


@claim("detach.in-place-after-saving", docs="torch.Tensor.detach_")
def a_saved_non_leaf_must_keep_its_history(torch: Torch) -> None:
    """backward() raises on a non-leaf that an operation saved and detach_() then cut off."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x + 1
    loss = y * y
    loss.backward(retain_graph=True)
    expect(x.grad, [6.0])
    y.detach_()
    with raises(RuntimeError, like="detach|accumulator|saved"):
        loss.backward()


@claim("detach.data-assignment-stays-floating", docs="autograd")
def a_tracked_tensor_takes_no_integer_data(torch: Torch) -> None:
    """Integers can be assigned to .data only if the tensor does not require grad."""
    x = torch.tensor([2.0], requires_grad=True)
    with raises(RuntimeError, like="float"):
        x.data = torch.tensor([5])
    x.requires_grad_(False)
    x.data = torch.tensor([5])
    expect(x, [5])
