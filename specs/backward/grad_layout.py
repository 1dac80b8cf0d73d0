"""The strides and identity of .grad, and what zero_grad() does to them."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect


@claim(
    "grad-layout.dense",
    docs="autograd",
    cases={
        "row-major": {"make": lambda torch: torch.zeros(2, 3), "strides": [3, 1]},
        "column-major": {"make": lambda torch: torch.zeros(3, 2).t(), "strides": [1, 2]},
    },
)
def a_new_grad_takes_the_strides_of_a_dense_leaf(
    torch: Torch, make: Any, strides: list[int]
) -> None:
    """The first .grad of a dense leaf has the leaf's strides, whatever the gradient's were."""
    by_rows = torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
    by_columns = torch.tensor([[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]).t()
    for gradient in (by_rows, by_columns):
        x = make(torch).requires_grad_()
        (x * 10).backward(gradient)
        expect(x.grad.stride(), strides)
        expect(x.grad, [[10.0, 20.0, 30.0], [40.0, 50.0, 60.0]])


@claim(
    "grad-layout.not-dense",
    docs="autograd",
    cases={
        "with-gaps": {"make": lambda torch: torch.zeros(6, 2)[::2].t()},
        "overlapping": {"make": lambda torch: torch.zeros(2, 1).expand(2, 3)},
    },
)
def a_new_grad_of_any_other_leaf_is_row_major(torch: Torch, make: Any) -> None:
    """The first .grad of a leaf with gaps or overlaps in memory is row-major and contiguous."""
    x = make(torch).requires_grad_()
    x.backward(torch.tensor([[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]).t())
    expect(x.grad.stride(), [3, 1])
    expect(x.grad, [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])


@claim("grad-layout.in-place", docs="autograd")
def an_existing_grad_is_added_to_in_place(torch: Torch) -> None:
    """Without create_graph, backward() adds into the very tensor that .grad holds."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    (x * x).sum().backward()
    earlier = x.grad
    (x * 10).sum().backward()
    expect(x.grad is earlier, True)
    expect(earlier, [12.0, 14.0])


@claim("grad-layout.create-graph-replaces", docs="autograd")
def create_graph_makes_a_new_grad(torch: Torch) -> None:
    """With create_graph=True, .grad becomes a new sum and the earlier tensor keeps its values."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    (x * 10).sum().backward()
    earlier = x.grad
    (x * x).sum().backward(create_graph=True)
    expect(earlier, [10.0, 10.0])
    expect(x.grad, [12.0, 14.0])
    expect(torch.autograd.grad(x.grad.sum(), x), [[2.0, 2.0]])


@claim("grad-layout.manual", docs="autograd")
def an_assigned_grad_keeps_its_strides(torch: Torch) -> None:
    """Strides chosen by assigning a zeroed .grad survive accumulation."""
    x = torch.zeros(2, 3, requires_grad=True)
    x.grad = torch.zeros(3, 2).t()
    gradient = torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
    x.backward(gradient)
    x.backward(gradient)
    expect(x.grad.stride(), [1, 2])
    expect(x.grad, [[2.0, 4.0, 6.0], [8.0, 10.0, 12.0]])


@claim("grad-layout.manual-with-create-graph", docs="autograd")
def a_replaced_grad_takes_over_the_strides(torch: Torch) -> None:
    """In a plain sum under create_graph=True, the new .grad has the strides of the old one."""
    x = torch.zeros(2, 3, requires_grad=True)
    x.grad = torch.zeros(3, 2).t()
    x.backward(torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]), create_graph=True)
    expect(x.grad.stride(), [1, 2])
    expect(x.grad, [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])


@claim("grad-layout.reset-to-none", docs="autograd")
def a_grad_set_to_none_is_laid_out_afresh(torch: Torch) -> None:
    """After .grad is set to None, the next one has the default strides and only the new values."""
    x = torch.zeros(2, 3, requires_grad=True)
    x.grad = torch.ones(3, 2).t()
    x.grad = None
    x.backward(torch.tensor([[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]).t())
    expect(x.grad.stride(), [3, 1])
    expect(x.grad, [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])


@claim("grad-layout.retained", docs="autograd")
def a_retained_grad_is_replaced_in_every_pass(torch: Torch) -> None:
    """A non-leaf's retained .grad is replaced by a new sum, even without create_graph."""
    y = torch.tensor([1.0, 2.0], requires_grad=True) + 1
    y.retain_grad()
    (y * y).sum().backward()
    earlier = y.grad
    (y * 10).sum().backward()
    expect(earlier, [4.0, 6.0])
    expect(y.grad, [14.0, 16.0])


@claim("grad-layout.zero-grad", docs="autograd")
def zero_grad_sets_gradients_to_none(torch: Torch) -> None:
    """By default, a module's zero_grad() sets .grad to None instead of filling it with zeros."""
    model = torch.nn.Module()
    model.weight = torch.nn.Parameter(torch.tensor([1.0, 2.0]))
    (model.weight * 10).sum().backward()
    earlier = model.weight.grad
    model.zero_grad()
    expect(model.weight.grad, None)
    expect(earlier, [10.0, 10.0])


@claim(
    "grad-layout.zero-grad-strides",
    docs="autograd",
    cases={
        "default": {"options": {}, "strides": [3, 1]},
        "keeping-the-tensor": {"options": {"set_to_none": False}, "strides": [1, 2]},
    },
)
def zero_grad_forgets_a_chosen_layout(
    torch: Torch, options: dict[str, bool], strides: list[int]
) -> None:
    """A module's zero_grad() discards hand-chosen strides, unless set_to_none is False."""
    model = torch.nn.Module()
    model.weight = torch.nn.Parameter(torch.zeros(2, 3))
    model.weight.grad = torch.ones(3, 2).t().detach()
    model.zero_grad(**options)
    model.weight.backward(torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]))
    expect(model.weight.grad.stride(), strides)
    expect(model.weight.grad, [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
