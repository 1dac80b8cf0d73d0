"""Views: tensors that share storage, and what a write to one does to the others' gradients."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

NOTE = "notes/autograd"


@claim(
    "views.write-to-view",
    docs=NOTE,
    cases={
        "row": {"view": lambda b: b[1], "factors": [[1, 1], [5, 5]]},
        "column": {"view": lambda b: b[:, 0], "factors": [[5, 1], [5, 1]]},
        "element": {"view": lambda b: b[0, 1], "factors": [[1, 5], [1, 1]]},
        "whole": {"view": lambda b: b.view(4), "factors": [[5, 5], [5, 5]]},
        "transposed": {"view": lambda b: b.transpose(0, 1)[1], "factors": [[1, 5], [1, 5]]},
        "view-of-view": {"view": lambda b: b.view(4)[1:][::2], "factors": [[1, 5], [1, 5]]},
        "reshaped": {"view": lambda b: b.reshape(4)[2:3], "factors": [[1, 1], [5, 1]]},
    },
)
def a_write_to_a_view_enters_the_bases_history(torch: Torch, view: Any, factors: Any) -> None:
    """Writing to a view raises nothing, and changes both the value and the gradient of its base."""
    x = torch.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
    base = x.clone()
    view(base).mul_(5)
    base.backward(torch.tensor([[2.0, 3.0], [7.0, 11.0]]))
    (a, b), (c, d) = factors
    expect(base, [[1.0 * a, 2.0 * b], [3.0 * c, 4.0 * d]])
    expect(x.grad, [[2.0 * a, 3.0 * b], [7.0 * c, 11.0 * d]])


@claim(
    "views.copies",
    docs=NOTE,
    cases={
        "index-list": {"pick": lambda b: b[[0, 1]]},
        "mask": {"pick": lambda b: b[b > 1]},
        "reshaped-transpose": {"pick": lambda b: b.t().reshape(4)},
    },
)
def a_copy_is_not_a_view(torch: Torch, pick: Any) -> None:
    """Indexing by list or mask copies, as does a reshape that must: writes stay in the copy."""
    x = torch.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
    base = x.clone()
    loss = (base * base).sum()
    pick(base).mul_(5)
    loss.backward()
    expect(base, [[1.0, 2.0], [3.0, 4.0]])
    expect(x.grad, [[2.0, 4.0], [6.0, 8.0]])


@claim("views.write-to-base", docs=NOTE)
def a_write_to_the_base_enters_the_views_history(torch: Torch) -> None:
    """A view taken earlier follows each write to its base, in value and in gradient."""
    x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    base = x.clone()
    tail = base[1:]
    base.mul_(5)
    expect(torch.autograd.grad(tail.sum(), x, retain_graph=True), [[0.0, 5.0, 5.0]])
    base.mul_(3)
    expect(torch.autograd.grad(tail.sum(), x), [[0.0, 15.0, 15.0]])
    expect(tail, [30.0, 45.0])


@claim("views.write-to-sibling", docs=NOTE)
def overlapping_views_see_each_others_writes(torch: Torch) -> None:
    """A write to one view reaches another view's value and gradient where the two overlap."""
    x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    base = x.clone()
    head, tail = base[:2], base[1:]
    head.mul_(5)
    tail.backward(torch.tensor([2.0, 7.0]))
    expect(tail, [10.0, 3.0])
    expect(x.grad, [0.0, 10.0, 7.0])


@claim("views.written-view", docs=NOTE)
def a_written_view_differentiates_its_own_write(torch: Torch) -> None:
    """Backward from a view that was written to reaches the base's source and the operand."""
    x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    w = torch.tensor([5.0, 7.0], requires_grad=True)
    tail = x.clone()[1:]
    tail.mul_(w)
    tail.backward(torch.tensor([1.0, 10.0]))
    expect(x.grad, [0.0, 5.0, 70.0])
    expect(w.grad, [2.0, 30.0])


@claim("views.constant-base", docs=NOTE)
def a_constant_base_joins_the_graph_through_a_view(torch: Torch) -> None:
    """Writing a tracked value into a view makes its base, and the base's other views, tracked."""
    w = torch.tensor([5.0], requires_grad=True)
    base = torch.tensor([1.0, 2.0, 3.0])
    earlier = base[1:]
    base[2:].add_(w * 4)
    expect([base.requires_grad, earlier.requires_grad], [True, True])
    earlier.backward(torch.tensor([2.0, 7.0]))
    expect(w.grad, [28.0])


@claim(
    "views.assignment",
    docs=NOTE,
    cases={
        "element": {"index": lambda b: 1, "kept": [2.0, 0.0, 7.0], "taken": 3.0},
        "slice": {"index": lambda b: slice(1, None), "kept": [2.0, 0.0, 0.0], "taken": 10.0},
        "list": {"index": lambda b: [2, 0], "kept": [0.0, 3.0, 0.0], "taken": 9.0},
        "mask": {"index": lambda b: b < 3, "kept": [0.0, 0.0, 7.0], "taken": 5.0},
    },
)
def assignment_moves_the_gradient(torch: Torch, index: Any, kept: Any, taken: float) -> None:
    """Elements that are assigned over pass their gradient to the new value, not the old."""
    x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    value = torch.tensor(9.0, requires_grad=True)
    base = x.clone()
    base[index(base)] = value
    base.backward(torch.tensor([2.0, 3.0, 7.0]))
    expect(x.grad, kept)
    expect(value.grad, taken)


@claim(
    "views.shared-version",
    docs=NOTE,
    cases={
        "base-saved/view-written": {"saved": "base", "written": "head", "gradient": [2.0, 4.0]},
        "view-saved/base-written": {"saved": "head", "written": "base", "gradient": [2.0, 0.0]},
        "view-saved/view-written": {"saved": "head", "written": "tail", "gradient": [2.0, 0.0]},
    },
)
def views_share_one_version(torch: Torch, saved: str, written: str, gradient: Any) -> None:
    """A base and its views share one version counter, even views with no element in common."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    base = x.clone()
    family = {"base": base, "head": base[:1], "tail": base[1:]}
    loss = (family[saved] ** 2).sum()
    loss.backward(retain_graph=True)
    expect(x.grad, gradient)
    family[written].add_(1)
    with raises(RuntimeError, like="in.?place"):
        loss.backward()


@claim("views.of-a-leaf", docs=NOTE)
def a_view_of_a_tracked_leaf_cannot_be_written(torch: Torch) -> None:
    """Writing to a view of a leaf that requires grad raises, unless grad mode is off."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    view = x.view(2, 1)[0]
    with raises(RuntimeError, like="leaf"):
        view.mul_(5)
    with torch.no_grad():
        view.mul_(5)
    expect(x, [5.0, 2.0])


@claim("views.one-of-many", docs=NOTE)
def an_output_of_unbind_cannot_be_written(torch: Torch) -> None:
    """A tracked view that came with others from one call refuses writes; a lone view takes them."""
    base = torch.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True).clone()
    first, _ = base.unbind(0)
    with raises(RuntimeError, like="view"):
        first.mul_(5)
    base[0].mul_(5)
    expect(base, [[5.0, 10.0], [3.0, 4.0]])


@claim("views.one-of-many-stale", docs=NOTE)
def an_output_of_unbind_is_unusable_after_a_write(torch: Torch) -> None:
    """Once their base has been written to, the outputs of unbind() cannot enter the graph."""
    base = torch.tensor([1.0, 2.0], requires_grad=True).clone()
    first, _ = base.unbind(0)
    expect(first * 3, 3.0)
    base.mul_(5)
    with raises(RuntimeError, like="view"):
        first * 3


@claim("views.made-without-grad", docs=NOTE)
def a_view_from_no_grad_cannot_be_written_in_grad_mode(torch: Torch) -> None:
    """A view of a tracked tensor taken under no_grad may be written only under no_grad."""
    base = torch.tensor([1.0, 2.0], requires_grad=True).clone()
    with torch.no_grad():
        head = base[:1]
        head.mul_(5)
    expect(base, [5.0, 2.0])
    with raises(RuntimeError, like="view|leaf"):
        head.mul_(5)


@claim("views.overlapping-elements", docs=NOTE)
def an_expanded_view_cannot_be_written(torch: Torch) -> None:
    """Writing to a view whose own elements share memory raises; writing to its clone does not."""
    expanded = torch.tensor([2.0], requires_grad=True).clone().expand(3)
    expect(expanded.clone().mul_(5), [10.0, 10.0, 10.0])
    with raises(RuntimeError, like="memory|overlap|expand"):
        expanded.mul_(5)


@claim("views.second-derivative", docs=NOTE)
def a_write_to_a_view_is_differentiable_twice(torch: Torch) -> None:
    """The graph that a write to a view leaves behind has the right second derivative."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    base = x * x
    base[1:].mul_(x[:1])
    (gradient,) = torch.autograd.grad(base.sum(), x, create_graph=True)
    expect(gradient, [13.0, 12.0])  # of a*a + b*b*a
    gradient.backward(torch.tensor([1.0, 10.0]))
    expect(x.grad, [62.0, 46.0])


@claim("views.write-is-freed", docs=NOTE)
def a_write_to_a_view_is_freed_like_any_operation(torch: Torch) -> None:
    """What a write to a view saved is freed by backward, unless the graph is retained."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    base = x.clone()
    base[:1].mul_(torch.tensor([5.0]))
    loss = base.sum()
    loss.backward(retain_graph=True)
    loss.backward()
    expect(x.grad, [10.0, 2.0])
    with raises(RuntimeError, like="second time|freed|retain_graph"):
        loss.backward()


@claim(
    "views.restricted-tracked-write",
    docs=NOTE,
    cases={"no-grad": {"mode": "no_grad"}, "inference": {"mode": "inference_mode"}},
)
def a_view_made_without_grad_takes_no_tracked_value(torch: Torch, mode: str) -> None:
    """A view taken while grad mode was off refuses a tracked value, where another view takes it."""
    w = torch.tensor([5.0], requires_grad=True)
    base = torch.tensor([1.0, 2.0])
    with getattr(torch, mode)():
        head = base[:1]
    with raises(RuntimeError, like="view"):
        head.add_(w)
    base[1:].add_(w)
    (base * 3).sum().backward()
    expect(w.grad, [3.0])


@claim("views.of-one-of-many", docs=NOTE)
def a_view_inherits_the_ban_on_writes(torch: Torch) -> None:
    """A view of one of the tracked results of unbind() refuses writes as that result does."""
    base = torch.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True).clone()
    with raises(RuntimeError, like="view"):
        base.unbind(0)[0][:1].mul_(5)
    base[1][:1].mul_(5)
    expect(base, [[1.0, 2.0], [15.0, 4.0]])


@claim("views.many-without-grad", docs=NOTE)
def splitting_is_not_recorded_under_no_grad(torch: Torch) -> None:
    """The views that unbind() and split() return under no_grad have no grad_fn."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with torch.no_grad():
        pieces = [*x.unbind(0), *x.split(1)]
    expect([piece.grad_fn for piece in pieces], [None, None, None, None])
    expect(x.unbind(0)[0].grad_fn is None, False)


@claim("views.of-everything", docs=NOTE)
def indexing_all_elements_still_makes_a_view(torch: Torch) -> None:
    """x[...] and x[:] are new non-leaf tensors, whose hooks see only their own uses."""
    x = torch.tensor([2.0], requires_grad=True)
    whole, sliced = x[...], x[:]
    whole.register_hook(lambda grad: grad * 10)
    sliced.register_hook(lambda grad: grad * 100)
    (whole * 3 + sliced * 5 + x * 7).backward()
    expect([whole.is_leaf, sliced.is_leaf, x.grad], [False, False, [537.0]])


@claim(
    "views.of-another-shape",
    docs=NOTE,
    cases={
        "squeeze": {"f": lambda base: base.squeeze()},
        "unsqueeze": {"f": lambda base: base.unsqueeze(0)},
        "flatten": {"f": lambda base: base.flatten()},
        "expand": {"f": lambda base: base.expand(3, 2)[2]},
    },
)
def a_reshaped_view_follows_its_base(torch: Torch, f: Any) -> None:
    """An operation that only changes the shape makes a view, which follows writes to its base."""
    x = torch.tensor([[1.0, 2.0]], requires_grad=True)
    base = x.clone()
    view = f(base)
    base.mul_(torch.tensor([3.0, 5.0]))
    loss = view.sum()
    loss.backward()
    expect([loss, x.grad], [13.0, [[3.0, 5.0]]])


@claim("views.pieces", docs=NOTE)
def split_and_chunk_make_views(torch: Torch) -> None:
    """The pieces of split() and chunk() share their base's memory, and write to it."""
    base = torch.tensor([1.0, 2.0, 3.0, 4.0])
    base.split(3)[1].mul_(10)
    base.chunk(2)[0].mul_(5)
    expect(base, [5.0, 10.0, 3.0, 40.0])


@claim("views.no-gradient-through-a-write", docs=NOTE)
def a_write_to_a_view_invents_no_zeros(torch: Torch) -> None:
    """Where no gradient arrives at a base that was written through a view, none goes on."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    base = x.clone()
    base[:1].mul_(5)
    loss = base.sum()
    loss.grad_fn.register_hook(lambda inputs, outputs: (None,))
    loss.backward()
    expect(x.grad, None)


@claim("views.replay-flag", docs="torch.autograd.is_view_replay_enabled")
def the_flag_says_whether_views_are_replayed(torch: Torch) -> None:
    """is_view_replay_enabled() is True only while the replay of views is switched on."""
    autograd = torch.autograd
    expect(autograd.is_view_replay_enabled(), False)
    with autograd._force_original_view_tracking(True):
        expect(autograd.is_view_replay_enabled(), True)
    expect(autograd.is_view_replay_enabled(), False)


@claim(
    "views.narrow-and-diagonal",
    docs="notes/autograd",
    cases={
        "narrow": {"view": lambda y: y.narrow(1, 1, 1), "gradient": [[1.0, 5.0], [1.0, 5.0]]},
        "diagonal": {"view": lambda y: y.diagonal(), "gradient": [[5.0, 1.0], [1.0, 5.0]]},
    },
)
def a_change_through_them_reaches_the_base(torch: Torch, view: Any, gradient: Any) -> None:
    """narrow() and diagonal() are views: scaling one in place scales that part of the gradient."""
    x = torch.ones(2, 2, requires_grad=True)
    y = x.clone()
    view(y).mul_(5)
    y.sum().backward()
    expect(x.grad, gradient)
