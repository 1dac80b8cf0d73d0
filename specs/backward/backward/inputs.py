"""The inputs argument of backward(): which tensors accumulate, and which nodes run."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

FUNCTION = "torch.autograd.backward"
METHOD = "torch.Tensor.backward"
BOTH = (METHOD, FUNCTION)


@claim(
    "backward.inputs",
    docs=BOTH,
    cases={
        "tensor": {"wrap": lambda x: x},
        "list": {"wrap": lambda x: [x]},
        "named-twice": {"wrap": lambda x: (x, x)},
    },
)
def only_the_named_leaves_accumulate(torch: Torch, wrap: Any) -> None:
    """With inputs=, the named leaves accumulate once a call and other leaves are left alone."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 5.0], requires_grad=True)
    (x * w).sum().backward(inputs=wrap(x))
    expect(x.grad, [3.0, 5.0])
    torch.autograd.backward((x * w).sum(), inputs=wrap(x))
    expect(x.grad, [6.0, 10.0])
    expect(w.grad, None)


@claim("backward.inputs-dict", docs=BOTH)
def inputs_may_be_a_dict(torch: Torch) -> None:
    """A dict given as inputs= stands for its values."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([3.0], requires_grad=True)
    other = torch.tensor([5.0], requires_grad=True)
    (x * w * other).backward(inputs={"x": x})
    torch.autograd.backward(x * w * other, inputs={"w": w})
    expect([x.grad, w.grad, other.grad], [[15.0], [10.0], None])


@claim("backward.inputs-unused", docs=BOTH)
def an_unused_input_is_no_error(torch: Torch) -> None:
    """An input that the output does not use keeps None, with no error."""
    x = torch.tensor([3.0], requires_grad=True)
    unused = torch.tensor([5.0], requires_grad=True)
    (x * x).backward(inputs=[unused, x])
    expect([unused.grad, x.grad], [None, [6.0]])


@claim("backward.inputs-refused", docs=BOTH)
def inputs_must_name_tensors_that_require_grad(torch: Torch) -> None:
    """inputs= raises when it is empty or holds a tensor that does not require grad."""
    x = torch.tensor([3.0], requires_grad=True)
    constant = torch.tensor([5.0])
    with raises(RuntimeError, like="empty"):
        (x * constant).backward(inputs=[])
    with raises(RuntimeError, like="requires?.grad"):
        (x * constant).backward(inputs=[constant])
    (x * constant).backward(inputs=[x])
    expect(x.grad, [5.0])


@claim("backward.inputs-non-leaf", docs=BOTH)
def a_non_leaf_input_gets_a_grad(torch: Torch) -> None:
    """A non-leaf named in inputs= gets a .grad, and the leaves behind it get none."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * 3
    (y * y).sum().backward(inputs=[y])
    expect(y.grad, [6.0, 12.0])
    expect(x.grad, None)


@claim("backward.inputs-non-leaf-runs-its-node", docs=BOTH)
def the_node_of_a_non_leaf_input_is_run(torch: Torch) -> None:
    """The grad_fn of a non-leaf input is run, although no requested gradient depends on it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    earlier = x * 2
    y = earlier * 3
    ran: list[str] = []
    earlier.grad_fn.register_hook(lambda inputs, outputs: ran.append("earlier"))
    y.grad_fn.register_hook(lambda inputs, outputs: ran.append("y"))
    (y * y).sum().backward(inputs=[y])
    expect(ran, ["y"])


@claim("backward.inputs-skip-other-branches", docs=BOTH)
def branches_that_lead_to_no_input_are_not_run(torch: Torch) -> None:
    """With inputs=, a branch that leads to none of them is neither run nor freed."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    branch = w * w
    (x * x + branch).backward(inputs=[x])
    branch.backward()
    expect([x.grad, w.grad], [[4.0], [10.0]])


@claim("backward.inputs-retained-grad", docs=BOTH)
def a_retained_gradient_on_the_way_is_updated(torch: Torch) -> None:
    """A tensor that retains its gradient accumulates on the way to inputs= that leave it out."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * 3
    y.retain_grad()
    (y * y).sum().backward(inputs=[x])
    expect(x.grad, [18.0, 36.0])
    expect(y.grad, [6.0, 12.0])


@claim("backward.inputs-retain-for-good", docs=BOTH)
def a_non_leaf_input_goes_on_retaining(torch: Torch) -> None:
    """Naming a non-leaf in inputs= once makes it retain its gradient in later passes too."""
    x = torch.tensor([1.0], requires_grad=True)
    y = x + 1
    (y * 5).backward(inputs=[y])
    expect(y.retains_grad, True)
    (y * 7).backward(inputs=[x])
    expect(y.grad, [12.0])
    expect(x.grad, [7.0])


@claim("backward.inputs-edge", docs=FUNCTION)
def the_edge_of_a_leaf_may_stand_for_an_input(torch: Torch) -> None:
    """The GradientEdge of a leaf in inputs= selects that leaf."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    torch.autograd.backward(x * w, inputs=[torch.autograd.graph.get_gradient_edge(x)])
    expect([x.grad, w.grad], [[5.0], None])


@claim("backward.inputs-create-graph", docs=BOTH)
def inputs_combine_with_create_graph(torch: Torch) -> None:
    """With inputs= and create_graph=True, .grad is differentiable, also by the other leaves."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    (x * x * w).backward(inputs=[x], create_graph=True)
    expect([x.grad, w.grad], [[20.0], None])
    expect(torch.autograd.grad(x.grad, [x, w]), [[10.0], [4.0]])


@claim("backward.inputs-generator", docs=BOTH)
def inputs_may_be_a_generator(torch: Torch) -> None:
    """inputs= takes a generator, such as the one that a module's parameters() returns."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    (x * w).backward(inputs=(tensor for tensor in [x]))
    expect([x.grad, w.grad], [[5.0], None])
