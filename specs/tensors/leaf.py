"""Leaves, the requires_grad flag, and the .grad attribute."""

from __future__ import annotations

import copy
from typing import Any, Callable

from conformance import Torch, claim, expect, raises

TUTORIAL = "beginner_source/understanding_leaf_vs_nonleaf_tutorial"


@claim(
    "leaf.kinds",
    docs=("torch.Tensor.is_leaf", TUTORIAL),
    cases={
        "created": {"make": lambda x, c: c, "is_leaf": True, "tracked": False},
        "created-tracked": {"make": lambda x, c: x, "is_leaf": True, "tracked": True},
        "untracked-result": {"make": lambda x, c: c * c, "is_leaf": True, "tracked": False},
        "result-then-tracked": {
            "make": lambda x, c: (c * 3).requires_grad_(),
            "is_leaf": True,
            "tracked": True,
        },
        "tracked-left": {"make": lambda x, c: x + c, "is_leaf": False, "tracked": True},
        "tracked-right": {"make": lambda x, c: c * x, "is_leaf": False, "tracked": True},
        "view": {"make": lambda x, c: x[1:], "is_leaf": False, "tracked": True},
        "clone": {"make": lambda x, c: x.clone(), "is_leaf": False, "tracked": True},
        "cast": {"make": lambda x, c: x.double(), "is_leaf": False, "tracked": True},
        "changed-in-place": {"make": lambda x, c: c.add_(x), "is_leaf": False, "tracked": True},
    },
)
def recorded_results_are_the_only_non_leaves(
    torch: Torch, make: Callable[[Any, Any], Any], is_leaf: bool, tracked: bool
) -> None:
    """A tensor is a leaf, with no grad_fn, unless a recorded operation produced it."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    constant = torch.tensor([3.0, 7.0])
    t = make(x, constant)
    expect(t.is_leaf, is_leaf)
    expect(t.grad_fn is None, is_leaf)
    expect(t.requires_grad, tracked)


@claim(
    "leaf.non-differentiable-result",
    docs=("torch.Tensor.is_leaf", TUTORIAL),
    cases={
        "comparison": {"operation": lambda torch, x: x > 3},
        "integer-cast": {"operation": lambda torch, x: x.long()},
        "zeros-like": {"operation": lambda torch, x: torch.zeros_like(x)},
    },
)
def non_differentiable_result_is_a_leaf(
    torch: Torch, operation: Callable[[Torch, Any], Any]
) -> None:
    """An operation with no derivative gives an untracked leaf, even from a tracked input."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    result = operation(torch, x)
    expect(result.requires_grad, False)
    expect(result.is_leaf, True)


@claim("leaf.devices", docs="torch.Tensor.is_leaf", needs="cuda")
def moving_a_tracked_tensor_is_an_operation(torch: Torch) -> None:
    """A copy on the GPU is a non-leaf only if the original already required grad."""
    expect(torch.ones(2, device="cpu", requires_grad=True).cuda().is_leaf, False)
    expect(torch.ones(2, device="cpu").cuda().is_leaf, True)
    expect(torch.ones(2, device="cpu").cuda().requires_grad_().is_leaf, True)
    expect(torch.ones(2, device="cuda", requires_grad=True).is_leaf, True)


@claim("leaf.network", docs=("torch.Tensor.is_leaf", "torch.Tensor.requires_grad", TUTORIAL))
def only_tracked_leaves_receive_gradients(torch: Torch) -> None:
    """In a small network, backward() applies the chain rule and fills only the weights' .grad."""
    data = torch.tensor([[1.0, 2.0]])
    label = torch.tensor([[3.0, 1.0]])
    weight = torch.tensor([[2.0, -3.0], [1.0, 0.5]], requires_grad=True)
    bias = torch.tensor([[4.0, 1.0]], requires_grad=True)
    hidden = data @ weight + bias  # [[8, -1]]
    prediction = torch.relu(hidden)
    loss = ((prediction - label) ** 2).mean()
    tensors = [data, label, weight, bias, hidden, prediction, loss]
    expect([t.is_leaf for t in tensors], [True, True, True, True, False, False, False])
    expect([t.requires_grad for t in tensors], [False, False, True, True, True, True, True])
    expect([weight.grad, bias.grad], [None, None])
    loss.backward()
    expect(weight.grad, [[5.0, 0.0], [10.0, 0.0]])
    expect(bias.grad, [[5.0, 0.0]])
    expect([data.grad, label.grad], [None, None])
    expect([hidden.grad, prediction.grad, loss.grad], [None, None, None])


@claim("leaf.untracked-by-default", docs=("torch.Tensor.requires_grad", TUTORIAL))
def backward_needs_a_tracked_tensor(torch: Torch) -> None:
    """New tensors do not require grad, so backward() on a result made of them raises."""
    x = torch.tensor([2.0, 5.0])
    loss = (x * x).sum()
    expect([x.requires_grad, loss.requires_grad], [False, False])
    with raises(RuntimeError, like="requires?.grad"):
        loss.backward()
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    (x * x).sum().backward()
    expect(x.grad, [4.0, 10.0])


@claim("leaf.unused", docs=("torch.Tensor.grad", TUTORIAL))
def unused_leaf_keeps_none(torch: Torch) -> None:
    """backward() leaves .grad at None for a tracked leaf that the loss does not depend on."""
    used = torch.tensor([2.0, 5.0], requires_grad=True)
    times_zero = torch.tensor([3.0, 7.0], requires_grad=True)
    unused = torch.tensor([4.0, 6.0], requires_grad=True)
    used * unused
    (used * used + times_zero * 0).sum().backward()
    expect(used.grad, [4.0, 10.0])
    expect(times_zero.grad, [0.0, 0.0])
    expect(unused.grad, None)


@claim("leaf.grad-accumulates", docs="torch.Tensor.grad")
def gradients_add_up(torch: Torch) -> None:
    """A leaf's .grad is None at first, then the sum of the gradients of every backward() call."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    expect(x.grad, None)
    (x * x).sum().backward()
    expect(x.grad, [4.0, 10.0])
    (x * 3).sum().backward()
    expect(x.grad, [7.0, 13.0])
    expect(x.grad.requires_grad, False)


@claim("leaf.grad-assigned", docs="torch.Tensor.grad")
def accumulation_starts_from_an_assigned_gradient(torch: Torch) -> None:
    """backward() adds to a tensor assigned to .grad, and starts afresh after None is assigned."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    x.grad = torch.tensor([100.0, 200.0])
    (x * x).sum().backward()
    expect(x.grad, [104.0, 210.0])
    x.grad = None
    (x * 3).sum().backward()
    expect(x.grad, [3.0, 3.0])


@claim(
    "leaf.grad-must-match",
    docs="torch.Tensor.grad",
    cases={
        "shape": {"make": lambda torch: torch.ones(3), "reason": "size|shape"},
        "dtype": {"make": lambda torch: torch.ones(2, dtype=torch.float64), "reason": "type"},
    },
)
def mismatched_gradient_is_refused(torch: Torch, make: Callable[[Torch], Any], reason: str) -> None:
    """A tensor of another shape or dtype cannot be assigned to .grad."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    x.grad = torch.tensor([3.0, 7.0])
    mismatched = make(torch)
    with raises(RuntimeError, like=reason):
        x.grad = mismatched
    expect(x.grad, [3.0, 7.0])


@claim("leaf.grads-are-separate", docs="torch.Tensor.grad")
def leaves_do_not_share_a_gradient(torch: Torch) -> None:
    """Two leaves that receive the same gradient go on to accumulate separately."""
    a = torch.tensor([2.0, 5.0], requires_grad=True)
    b = torch.tensor([3.0, 7.0], requires_grad=True)
    ((a + b) * torch.tensor([4.0, 6.0])).sum().backward()
    (a * 10).sum().backward()
    expect(a.grad, [14.0, 16.0])
    expect(b.grad, [4.0, 6.0])


@claim("leaf.start-tracking", docs=("torch.Tensor.requires_grad_", TUTORIAL))
def recording_starts_at_the_call(torch: Torch) -> None:
    """requires_grad_() returns the same tensor, on which only later operations are recorded."""
    x = torch.tensor([2.0, 5.0])
    earlier = x * 3
    expect(x.requires_grad_() is x, True)
    expect([x.requires_grad, earlier.requires_grad], [True, False])
    (x * x + earlier).sum().backward()
    expect(x.grad, [4.0, 10.0])


@claim(
    "leaf.stop-tracking",
    docs="torch.Tensor.requires_grad_",
    cases={
        "positional": {"freeze": lambda t: t.requires_grad_(False)},
        "keyword": {"freeze": lambda t: t.requires_grad_(requires_grad=False)},
        "attribute": {"freeze": lambda t: setattr(t, "requires_grad", False)},
    },
)
def frozen_leaf_gets_no_more_gradient(torch: Torch, freeze: Callable[[Any], object]) -> None:
    """Turning requires_grad off stops the recording and keeps the .grad that is already there."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    other = torch.tensor([3.0, 7.0], requires_grad=True)
    (x * x).sum().backward()
    freeze(x)
    expect((x * 3).requires_grad, False)
    (x * other).sum().backward()
    expect(x.grad, [4.0, 10.0])
    expect(other.grad, [2.0, 5.0])


@claim("leaf.frozen-before-backward", docs="torch.Tensor.requires_grad")
def flag_is_read_again_during_backward(torch: Torch) -> None:
    """A leaf that is frozen between the forward and the backward pass gets no gradient."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    other = torch.tensor([3.0, 7.0], requires_grad=True)
    loss = (x * other).sum()
    x.requires_grad_(False)
    loss.backward()
    expect(x.grad, None)
    expect(other.grad, [2.0, 5.0])


@claim(
    "leaf.non-leaf-cannot-freeze",
    docs=("torch.Tensor.requires_grad_", TUTORIAL),
    cases={
        "method": {"freeze": lambda t: t.requires_grad_(False)},
        "attribute": {"freeze": lambda t: setattr(t, "requires_grad", False)},
    },
)
def only_a_leaf_can_stop_tracking(torch: Torch, freeze: Callable[[Any], object]) -> None:
    """Turning requires_grad off raises on a non-leaf, which stays in the graph."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x * 3
    with raises(RuntimeError, like="leaf"):
        freeze(y)
    (y * y).sum().backward()
    expect(x.grad, [36.0, 90.0])
    freeze(x)
    expect(x.requires_grad, False)


@claim(
    "leaf.integers-cannot-track",
    docs="torch.Tensor.requires_grad_",
    cases={
        "factory": {"track": lambda torch, values: torch.tensor(values, requires_grad=True)},
        "method": {"track": lambda torch, values: torch.tensor(values).requires_grad_()},
    },
)
def integer_tensor_cannot_require_grad(torch: Torch, track: Callable[[Torch, Any], Any]) -> None:
    """Asking an integer tensor to require grad raises."""
    with raises(RuntimeError, like="float"):
        track(torch, [2, 5])
    expect(track(torch, [2.0, 5.0]).requires_grad, True)


@claim("leaf.view-of-later-tracked-base", docs=("torch.Tensor.is_leaf", TUTORIAL))
def view_inherits_the_flag_but_no_history(torch: Torch) -> None:
    """A view taken before its base required grad is a leaf that requires grad yet gets none."""
    base = torch.tensor([2.0, 5.0])
    tail = base[1:]
    base.requires_grad_()
    expect([tail.is_leaf, tail.requires_grad], [True, True])
    (tail * 3).sum().backward()
    expect([tail.grad, base.grad], [None, None])


@claim("leaf.parameter", docs=TUTORIAL)
def parameters_are_tracked_by_default(torch: Torch) -> None:
    """A module's parameter is a leaf that requires grad without being asked to."""
    module = torch.nn.Module()
    module.weight = torch.nn.Parameter(torch.tensor([2.0, 5.0]))
    expect([(p.is_leaf, p.requires_grad) for p in module.parameters()], [(True, True)])
    (module.weight * module.weight).sum().backward()
    expect(module.weight.grad, [4.0, 10.0])


@claim("leaf.frozen-parameter", docs=TUTORIAL)
def parameter_may_be_untracked(torch: Torch) -> None:
    """A parameter made with requires_grad=False stays untracked inside a module."""
    module = torch.nn.Module()
    module.weight = torch.nn.Parameter(torch.tensor([2.0, 5.0]), requires_grad=False)
    expect([p.requires_grad for p in module.parameters()], [False])
    expect((module.weight * 3).requires_grad, False)


@claim("leaf.gradient-has-the-leafs-dtype", docs="torch.Tensor.grad_dtype")
def gradient_is_cast_to_the_leafs_dtype(torch: Torch) -> None:
    """A float32 leaf gets a float32 gradient, even from a computation in float64."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    (x.double() * torch.tensor([3.0, 7.0], dtype=torch.float64)).sum().backward()
    expect(x.grad, [3.0, 7.0])
    expect(x.grad.dtype == torch.float32, True)


@claim("leaf.grad-dtype", docs="torch.Tensor.grad_dtype")
def grad_dtype_decides_the_gradients_dtype(torch: Torch) -> None:
    """grad_dtype starts as the leaf's dtype; gradients are cast to it and must match it."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    expect(x.grad_dtype == torch.float32, True)
    expect(torch.ones(2, dtype=torch.float64).grad_dtype == torch.float64, True)
    x.grad_dtype = torch.float64
    (x * x).sum().backward()
    expect(x.grad, [4.0, 10.0])
    expect(x.grad.dtype == torch.float64, True)
    with raises(RuntimeError, like="type"):
        x.grad = torch.ones(2)
    x.grad = torch.ones(2, dtype=torch.float64)


@claim("leaf.grad-dtype-none", docs="torch.Tensor.grad_dtype")
def grad_dtype_none_allows_any_dtype(torch: Torch) -> None:
    """With grad_dtype set to None, a gradient keeps the dtype in which it arrives."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    expect(x.grad_dtype == torch.float32, True)
    x.grad_dtype = None
    expect(x.grad_dtype, None)
    x.backward(torch.tensor([3.0, 7.0], dtype=torch.float64))
    expect(x.grad, [3.0, 7.0])
    expect(x.grad.dtype == torch.float64, True)


@claim("leaf.grad-dtype-needs-a-leaf", docs="torch.Tensor.grad_dtype")
def non_leaf_has_no_grad_dtype(torch: Torch) -> None:
    """Reading or setting grad_dtype raises on a non-leaf."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    expect(x.grad_dtype == torch.float32, True)
    y = x * 3
    with raises(RuntimeError, like="leaf"):
        y.grad_dtype
    with raises(RuntimeError, like="leaf"):
        y.grad_dtype = torch.float64
    x.grad_dtype = torch.float64


@claim("leaf.non-leaf-flag", docs=("torch.Tensor.requires_grad", "torch.Tensor.requires_grad_"))
def the_flag_of_a_non_leaf_cannot_be_assigned(torch: Torch) -> None:
    """On a non-leaf, assigning requires_grad raises even for True, which the method accepts."""
    y = torch.tensor([2.0], requires_grad=True) * 3
    with raises(RuntimeError, like="leaf"):
        y.requires_grad = True
    expect([y.requires_grad_(True).requires_grad, y.is_leaf], [True, False])


@claim("leaf.grad-is-not-copied", docs="torch.Tensor.grad")
def an_assigned_gradient_is_accumulated_into(torch: Torch) -> None:
    """The very tensor that is assigned to .grad receives later gradients."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    buffer = torch.tensor([100.0, 200.0])
    x.grad = buffer
    (x * x).sum().backward()
    expect(buffer, [104.0, 210.0])


@claim("leaf.grad-deleted", docs="torch.Tensor.grad")
def deleting_grad_resets_it(torch: Torch) -> None:
    """del on .grad sets it to None, and the next backward() starts afresh."""
    x = torch.tensor([2.0], requires_grad=True)
    (x * 100).backward()
    del x.grad
    expect(x.grad, None)
    (x * 3).backward()
    expect(x.grad, [3.0])


@claim("leaf.copy-of-a-tensor", docs="torch.Tensor.is_leaf")
def the_tensor_factory_copies_and_detaches(torch: Torch) -> None:
    """torch.tensor() of a tensor is an untracked leaf with memory of its own."""
    y = torch.tensor([2.0, 5.0], requires_grad=True) * 3
    copy = torch.tensor(y)
    copy.add_(1)
    expect([copy.is_leaf, copy.requires_grad], [True, False])
    expect([copy, y], [[7.0, 16.0], [6.0, 15.0]])


@claim("leaf.idle-conversion", docs="torch.Tensor.is_leaf")
def a_conversion_that_changes_nothing_keeps_the_leaf(torch: Torch) -> None:
    """to() and contiguous() return the leaf itself where they have nothing to change."""
    x = torch.tensor([2.0], requires_grad=True)
    expect([x.to(torch.float32) is x, x.contiguous() is x], [True, True])
    expect(x.to(torch.float64).is_leaf, False)


@claim("leaf.not-its-own-grad", docs="torch.Tensor.grad")
def a_tensor_cannot_be_its_own_gradient(torch: Torch) -> None:
    """Assigning a tensor to its own .grad raises, where a copy of it is accepted."""
    x = torch.tensor([2.0], requires_grad=True)
    with raises(RuntimeError, like="own|itself"):
        x.grad = x
    x.grad = x.detach().clone()
    expect(x.grad, [2.0])


@claim("leaf.flag-is-a-bool", docs="torch.Tensor.requires_grad")
def the_flag_takes_only_a_bool(torch: Torch) -> None:
    """Assigning anything but a bool to requires_grad raises."""
    x = torch.tensor([2.0])
    with raises((RuntimeError, TypeError), like="bool"):
        x.requires_grad = "yes"
    expect(x.requires_grad, False)
    x.requires_grad = True
    expect(x.requires_grad, True)


@claim("leaf.accumulation-is-in-place", docs="torch.Tensor.grad")
def accumulation_spoils_a_saved_grad(torch: Torch) -> None:
    """Accumulating counts as an in-place change of .grad, for a graph that saved that tensor."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    (x * 3).backward()
    penalty = w * x.grad
    penalty.backward(retain_graph=True)
    expect(w.grad, [3.0])
    (x * 3).backward()
    with raises(RuntimeError, like="in-?place"):
        penalty.backward()


@claim("leaf.parameter-shares-memory", docs=TUTORIAL)
def a_parameter_wraps_its_data_without_history(torch: Torch) -> None:
    """A Parameter shares the memory of the tensor that it is made from, but not its history."""
    y = torch.tensor([2.0], requires_grad=True) * 3
    parameter = torch.nn.Parameter(y)
    y.add_(1)
    expect([parameter, parameter.is_leaf], [[7.0], True])


@claim("leaf.frozen-and-thawed", docs="torch.Tensor.requires_grad_")
def a_pause_loses_neither_gradient_nor_hooks(torch: Torch) -> None:
    """A leaf whose flag is turned off and on again keeps its .grad and its hooks."""
    x = torch.tensor([2.0], requires_grad=True)
    x.register_hook(lambda grad: grad * 10)
    (x * 3).backward()
    x.requires_grad_(False).requires_grad_(True)
    (x * 5).backward()
    expect(x.grad, [80.0])


@claim("leaf.masks-cannot-track", docs="torch.Tensor.requires_grad_")
def a_mask_cannot_require_grad(torch: Torch) -> None:
    """Asking the result of a comparison to require grad raises, until it is made a float."""
    mask = torch.tensor([2.0, -5.0]) > 0
    with raises(RuntimeError, like="float"):
        mask.requires_grad_()
    expect(mask.float().requires_grad_().requires_grad, True)


@claim("leaf.no-longer-a-leaf", docs="torch.Tensor.is_leaf")
def a_leaf_that_joined_a_graph_cannot_accumulate(torch: Torch) -> None:
    """backward() raises on reaching a leaf that an in-place change has since made a non-leaf."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x + 1
    y.backward()
    expect(x.grad, [1.0])
    x.requires_grad_(False).add_(torch.tensor([5.0], requires_grad=True))
    with raises(RuntimeError, like="leaf"):
        y.backward()


@claim("leaf.clone-has-no-grad", docs="torch.Tensor.grad")
def a_clone_starts_without_a_gradient(torch: Torch) -> None:
    """clone() copies the values, and not .grad."""
    x = torch.tensor([2.0], requires_grad=True)
    (x * 3).backward()
    with torch.no_grad():
        copy = x.clone()
    expect([copy, copy.grad, x.grad], [[2.0], None, [3.0]])


@claim("leaf.deepcopy", docs="notes/autograd")
def only_a_leaf_can_be_deep_copied(torch: Torch) -> None:
    """A deep copy of a leaf is a leaf with a gradient of its own; a non-leaf cannot be copied."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x * 3
    twin = copy.deepcopy(x)
    (y + twin * 5).sum().backward()
    expect((x.grad, twin.grad), ([3.0], [5.0]))
    with raises(RuntimeError, like="deepcopy"):
        copy.deepcopy(y)
