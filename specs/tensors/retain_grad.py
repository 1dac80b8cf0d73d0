"""Which tensors keep their gradient, and what retain_grad() changes about that."""

from __future__ import annotations

import weakref
from typing import Any, Callable

from conformance import Torch, claim, expect, raises, warns

TUTORIAL = "beginner_source/understanding_leaf_vs_nonleaf_tutorial"


@claim(
    "retain-grad.table",
    docs=(
        TUTORIAL,
        "torch.Tensor.retain_grad",
        "torch.Tensor.retains_grad",
        "torch.Tensor.requires_grad_",
    ),
    # The flags are (is_leaf, requires_grad, retains_grad).
    cases={
        "untracked-leaf/retain-grad": {
            "before": (True, False, False),
            "call": lambda t: t.retain_grad(),
            "refusal": "requires?.grad",
            "after": (True, False, False),
        },
        "untracked-leaf/requires-grad-true": {
            "before": (True, False, False),
            "call": lambda t: t.requires_grad_(True),
            "refusal": None,
            "after": (True, True, False),
        },
        "untracked-leaf/requires-grad-false": {
            "before": (True, False, False),
            "call": lambda t: t.requires_grad_(False),
            "refusal": None,
            "after": (True, False, False),
        },
        "tracked-leaf/retain-grad": {
            "before": (True, True, False),
            "call": lambda t: t.retain_grad(),
            "refusal": None,
            "after": (True, True, False),
        },
        "tracked-leaf/requires-grad-true": {
            "before": (True, True, False),
            "call": lambda t: t.requires_grad_(True),
            "refusal": None,
            "after": (True, True, False),
        },
        "tracked-leaf/requires-grad-false": {
            "before": (True, True, False),
            "call": lambda t: t.requires_grad_(False),
            "refusal": None,
            "after": (True, False, False),
        },
        "non-leaf/retain-grad": {
            "before": (False, True, False),
            "call": lambda t: t.retain_grad(),
            "refusal": None,
            "after": (False, True, True),
        },
        "non-leaf/requires-grad-true": {
            "before": (False, True, False),
            "call": lambda t: t.requires_grad_(True),
            "refusal": None,
            "after": (False, True, False),
        },
        "non-leaf/requires-grad-false": {
            "before": (False, True, False),
            "call": lambda t: t.requires_grad_(False),
            "refusal": "leaf",
            "after": (False, True, False),
        },
        "retaining-non-leaf/retain-grad": {
            "before": (False, True, True),
            "call": lambda t: t.retain_grad(),
            "refusal": None,
            "after": (False, True, True),
        },
        "retaining-non-leaf/requires-grad-true": {
            "before": (False, True, True),
            "call": lambda t: t.requires_grad_(True),
            "refusal": None,
            "after": (False, True, True),
        },
        "retaining-non-leaf/requires-grad-false": {
            "before": (False, True, True),
            "call": lambda t: t.requires_grad_(False),
            "refusal": "leaf",
            "after": (False, True, True),
        },
    },
)
def each_call_has_one_effect_on_each_kind_of_tensor(
    torch: Torch,
    before: tuple[bool, bool, bool],
    call: Callable[[Any], object],
    refusal: str | None,
    after: tuple[bool, bool, bool],
) -> None:
    """retain_grad() acts on non-leaves, requires_grad_() on leaves; impossible calls raise."""
    is_leaf, requires_grad, retains_grad = before
    t = torch.tensor([2.0, 5.0], requires_grad=requires_grad)
    if not is_leaf:
        t = t * 3
    if retains_grad:
        t.retain_grad()
    expect([t.is_leaf, t.requires_grad, t.retains_grad], before)
    if refusal is None:
        call(t)
    else:
        with raises(RuntimeError, like=refusal):
            call(t)
    expect((t.is_leaf, t.requires_grad, t.retains_grad), after)


@claim("retain-grad.non-leaf", docs=("torch.Tensor.retain_grad", TUTORIAL))
def non_leaf_keeps_its_gradient(torch: Torch) -> None:
    """After retain_grad(), backward() fills in the .grad of a non-leaf tensor."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x * 3
    expect(y.retain_grad(), None)
    expect(y.grad, None)
    (y * y).sum().backward()
    expect(y.grad, [12.0, 30.0])
    expect(x.grad, [36.0, 90.0])


@claim("retain-grad.off-by-default", docs=("torch.Tensor.is_leaf", TUTORIAL))
def non_leaf_drops_its_gradient(torch: Torch) -> None:
    """Without retain_grad(), the gradient passes through a non-leaf and its .grad stays None."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x * 3
    loss = (y * y).sum()
    loss.backward()
    expect(y.grad, None)
    expect(loss.grad, None)
    expect(x.grad, [36.0, 90.0])


@claim("retain-grad.warning", docs=TUTORIAL)
def reading_a_dropped_gradient_warns(torch: Torch) -> None:
    """Reading .grad warns on a non-leaf that does not retain it, and on no other tensor."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    dropped, kept = x * 3, x * 4
    kept.retain_grad()
    with warns(None):
        expect([x.grad, kept.grad], [None, None])
    (dropped + kept).sum().backward()
    with warns(UserWarning, like="non-leaf|not a leaf"):
        expect(dropped.grad, None)
    with warns(None):
        expect([x.grad, kept.grad], [[7.0, 7.0], [1.0, 1.0]])


@claim("retain-grad.tracked-leaf", docs=("torch.Tensor.retain_grad", TUTORIAL))
def tracked_leaf_is_unaffected(torch: Torch) -> None:
    """On a leaf that requires grad, retain_grad() does nothing: the gradient is stored once."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    x.retain_grad()
    (x * x).sum().backward()
    expect(x.grad, [4.0, 10.0])
    expect(x.is_leaf, True)


@claim(
    "retain-grad.untracked",
    docs=("torch.Tensor.retain_grad", TUTORIAL),
    cases={
        "created": {"make": lambda torch: torch.tensor([2.0, 5.0])},
        "computed": {"make": lambda torch: torch.tensor([2.0, 5.0]) * 3},
        "detached": {"make": lambda torch: (torch.ones(2, requires_grad=True) * 3).detach()},
    },
)
def untracked_tensor_refuses(torch: Torch, make: Callable[[Torch], Any]) -> None:
    """retain_grad() raises on a tensor that does not require grad, although that is a leaf."""
    t = make(torch)
    expect(t.is_leaf, True)
    with raises(RuntimeError, like="requires?.grad"):
        t.retain_grad()
    expect(t.requires_grad, False)
    t.requires_grad_()
    expect(t.retain_grad(), None)


@claim("retain-grad.flag", docs=("torch.Tensor.retains_grad", TUTORIAL))
def flag_marks_retaining_non_leaves(torch: Torch) -> None:
    """retains_grad is True for a non-leaf on which retain_grad() was called, and for no other."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x * 3
    x.retain_grad()
    y.retain_grad()
    z = y * 4
    expect([x.retains_grad, y.retains_grad, z.retains_grad], [False, True, False])
    z.sum().backward()
    expect((x.retains_grad, y.retains_grad, z.retains_grad), (False, True, False))
    expect(torch.ones(2).retains_grad, False)


@claim("retain-grad.flag-after-detach", docs=("torch.Tensor.retains_grad", TUTORIAL))
def tensor_turned_leaf_stops_retaining(torch: Torch) -> None:
    """A retaining tensor that detach_() turns into a leaf reports retains_grad False."""
    y = torch.tensor([2.0, 5.0], requires_grad=True) * 3
    y.retain_grad()
    y.detach_()
    expect([y.is_leaf, y.requires_grad], [True, False])
    expect(y.retains_grad, False)


@claim("retain-grad.twice", docs=("torch.Tensor.retain_grad", TUTORIAL))
def second_call_changes_nothing(torch: Torch) -> None:
    """Calling retain_grad() twice does not store the gradient twice."""
    y = torch.tensor([2.0, 5.0], requires_grad=True) * 3
    y.retain_grad()
    y.retain_grad()
    (y * y).sum().backward()
    expect(y.grad, [12.0, 30.0])


@claim("retain-grad.accumulates", docs=("torch.Tensor.retain_grad", "torch.Tensor.grad"))
def retained_gradient_accumulates(torch: Torch) -> None:
    """A retained .grad adds up over backward() calls, and starts afresh once set to None."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x + 1
    y.retain_grad()
    (y * y).sum().backward(retain_graph=True)
    (y * 4).sum().backward(retain_graph=True)
    expect(y.grad, [10.0, 16.0])
    y.grad = None
    (y * 7).sum().backward()
    expect(y.grad, [7.0, 7.0])
    expect(x.grad, [17.0, 23.0])


@claim("retain-grad.several-uses", docs="torch.Tensor.retain_grad")
def retained_gradient_sums_every_use(torch: Torch) -> None:
    """A tensor that is used on several paths retains the sum of their gradients."""
    y = torch.tensor([2.0, 5.0], requires_grad=True) * 3
    y.retain_grad()
    ((y * y).sum() + (y * 4).sum() + y[0]).backward()
    expect(y.grad, [17.0, 34.0])


@claim("retain-grad.root", docs=("torch.Tensor.retain_grad", TUTORIAL))
def loss_retains_a_gradient_of_one(torch: Torch) -> None:
    """The scalar on which backward() is called retains a gradient of 1."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    loss = (x * x).sum()
    loss.retain_grad()
    loss.backward()
    expect(loss.grad, 1.0)
    expect(x.grad, [4.0, 10.0])


@claim("retain-grad.one-tensor", docs="torch.Tensor.retain_grad")
def neighbours_do_not_retain(torch: Torch) -> None:
    """retain_grad() affects neither the tensors before it in the graph nor those after it."""
    earlier = torch.tensor([2.0, 5.0], requires_grad=True) * 3
    kept = earlier * 4
    kept.retain_grad()
    later = kept * 7
    later.sum().backward()
    expect([earlier.grad, kept.grad, later.grad], [None, [7.0, 7.0], None])


@claim("retain-grad.one-output", docs="torch.Tensor.retain_grad")
def each_output_retains_its_own_gradient(torch: Torch) -> None:
    """Of several outputs of one operation, each retains its own gradient, and only if asked."""
    first, second, third = torch.tensor([2.0, 5.0, 7.0], requires_grad=True).unbind()
    second.retain_grad()
    third.retain_grad()
    (first * 3 + second * 4 + third * 6).backward()
    expect([first.grad, second.grad, third.grad], [None, 4.0, 6.0])


@claim("retain-grad.timing", docs=("torch.Tensor.retain_grad", TUTORIAL))
def only_later_backward_calls_are_retained(torch: Torch) -> None:
    """retain_grad() may follow the forward pass, but does not recover an earlier gradient."""
    y = torch.tensor([2.0, 5.0], requires_grad=True) * 3
    loss = (y * y).sum()
    loss.backward(retain_graph=True)
    y.retain_grad()
    expect(y.grad, None)
    loss.backward()
    expect(y.grad, [12.0, 30.0])


@claim("retain-grad.unused", docs="torch.Tensor.retain_grad")
def unused_tensor_gets_no_gradient(torch: Torch) -> None:
    """A retaining tensor that the loss does not depend on keeps None, not zeros."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    unused = x * 3
    unused.retain_grad()
    (x * x).sum().backward()
    expect(unused.grad, None)
    expect(x.grad, [4.0, 10.0])


@claim("retain-grad.broadcast", docs="torch.Tensor.retain_grad")
def retained_gradient_has_the_tensors_shape(torch: Torch) -> None:
    """A tensor that was broadcast retains a gradient summed back to its own shape."""
    y = torch.tensor([2.0, 5.0], requires_grad=True) * 3
    y.retain_grad()
    (y * torch.tensor([[1.0, 2.0], [4.0, 7.0]])).sum().backward()
    expect(y.grad, [5.0, 9.0])


@claim("retain-grad.own-memory", docs="torch.Tensor.retain_grad")
def retained_gradient_is_a_copy(torch: Torch) -> None:
    """A retained .grad shares memory with neither the incoming gradient nor a leaf's .grad."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x + 1
    y.retain_grad()
    incoming = torch.tensor([3.0, 7.0])
    y.backward(incoming)
    y.grad.mul_(10)
    expect(y.grad, [30.0, 70.0])
    expect(incoming, [3.0, 7.0])
    expect(x.grad, [3.0, 7.0])


@claim("retain-grad.in-place", docs="torch.Tensor.retain_grad")
def gradient_follows_an_in_place_change(torch: Torch) -> None:
    """After an in-place change, the retained gradient is that of the tensor's new value."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x * 2
    y.retain_grad()
    y.mul_(3)
    (y * 7).sum().backward()
    expect(y.grad, [7.0, 7.0])
    expect(x.grad, [42.0, 42.0])


@claim("retain-grad.view", docs="torch.Tensor.retain_grad")
def view_and_base_retain_separately(torch: Torch) -> None:
    """A view retains the gradient of its own uses, and its base that of both."""
    base = torch.tensor([2.0, 5.0, 7.0], requires_grad=True) * 2
    tail = base[1:]
    base.retain_grad()
    tail.retain_grad()
    ((tail * 3).sum() + (base * 4).sum()).backward()
    expect(tail.grad, [3.0, 3.0])
    expect(base.grad, [4.0, 7.0, 7.0])


@claim("retain-grad.view-of-changed-base", docs="torch.Tensor.retain_grad")
def view_goes_on_retaining(torch: Torch) -> None:
    """A view still retains its gradient after its base is changed in place."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    base = x * 2
    tail = base[1:]
    tail.retain_grad()
    base.mul_(3)
    (tail * 7).sum().backward()
    expect(tail.grad, [7.0])
    expect(x.grad, [0.0, 42.0])


@claim("retain-grad.under-no-grad", docs="torch.Tensor.retain_grad")
def grad_mode_does_not_matter(torch: Torch) -> None:
    """retain_grad() takes effect even when it is called under no_grad."""
    y = torch.tensor([2.0, 5.0], requires_grad=True) * 3
    with torch.no_grad():
        y.retain_grad()
    (y * y).sum().backward()
    expect(y.grad, [12.0, 30.0])


@claim("retain-grad.create-graph", docs="torch.Tensor.retain_grad")
def retained_gradient_can_be_differentiated(torch: Torch) -> None:
    """With create_graph=True, a retained gradient is itself part of a graph."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x * 3
    y.retain_grad()
    (y * y).sum().backward(create_graph=True)
    expect(y.grad, [12.0, 30.0])
    expect(torch.autograd.grad(y.grad.sum(), x), ([6.0, 6.0],))


@claim("retain-grad.no-cycle", docs="torch.Tensor.retain_grad")
def retaining_does_not_keep_the_tensor_alive(torch: Torch) -> None:
    """A retaining tensor is freed with its last name, and its graph still runs."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x + 3
    y.retain_grad()
    loss = y + x
    reference = weakref.ref(y)
    del y
    expect(reference() is None, True)
    loss.backward()
    expect(x.grad, [2.0])


@claim("retain-grad.again-after-backward", docs="torch.Tensor.retain_grad")
def a_later_call_keeps_what_was_retained(torch: Torch) -> None:
    """Calling retain_grad() again after a pass leaves the retained gradient as it is."""
    y = torch.tensor([2.0], requires_grad=True) + 1
    y.retain_grad()
    (y * 5).backward()
    y.retain_grad()
    expect(y.grad, [5.0])


@claim("retain-grad.create-graph-accumulates", docs="torch.Tensor.retain_grad")
def a_retained_sum_keeps_every_history(torch: Torch) -> None:
    """After two passes with create_graph=True, a retained gradient depends on both terms."""
    a = torch.tensor([3.0], requires_grad=True)
    y = torch.tensor([2.0], requires_grad=True) + 1
    y.retain_grad()
    (y * a).backward(create_graph=True)
    (y * a * 10).backward(create_graph=True)
    expect(y.grad, [33.0])
    expect(torch.autograd.grad(y.grad, a), [[11.0]])
