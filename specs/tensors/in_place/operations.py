"""In-place operations: how they rewrite the graph, and how version counters guard saved values."""

from __future__ import annotations

from math import cos, exp
from typing import Any

from conformance import Torch, claim, expect, raises

NOTE = "notes/autograd"


@claim("in-place.rewrites-history", docs=NOTE)
def an_in_place_operation_gives_its_tensor_a_new_node(torch: Torch) -> None:
    """An in-place operation returns its own tensor, with a new grad_fn that leads to the old."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * 3
    old_node = y.grad_fn
    expect(y.mul_(5) is y, True)
    expect(y.grad_fn is old_node, False)
    expect(y.grad_fn.next_functions[0][0] is old_node, True)
    y.sum().backward()
    expect(x.grad, [15.0, 15.0])


@claim("in-place.out-of-place", docs=NOTE)
def an_out_of_place_operation_leaves_its_input_alone(torch: Torch) -> None:
    """An out-of-place operation makes a new tensor that refers to its input's unchanged node."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * 3
    old_node = y.grad_fn
    z = y.mul(5)
    expect([y, z], [[3.0, 6.0], [15.0, 30.0]])
    expect(y.grad_fn is old_node, True)
    expect(z.grad_fn.next_functions[0][0] is old_node, True)


@claim("in-place.other-operand", docs=NOTE)
def only_the_written_operand_gets_a_new_node(torch: Torch) -> None:
    """An in-place operation leaves the history of the operand that it only reads as it was."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    written, read = x * 3, x * 5
    old_node = read.grad_fn
    written.add_(read)
    expect(read.grad_fn is old_node, True)
    expect(torch.autograd.grad(read.sum(), x), [[5.0, 5.0]])


@claim("in-place.earlier-use", docs=NOTE)
def earlier_results_keep_the_old_history(torch: Torch) -> None:
    """A result computed before an in-place change is differentiated without that change."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * 3
    before = y + 1
    y.mul_(5)
    (before + y).sum().backward()
    expect(x.grad, [18.0, 18.0])


@claim("in-place.joins-the-graph", docs=NOTE)
def a_constant_joins_the_graph_when_written_to(torch: Torch) -> None:
    """A tensor that needs no gradient becomes a non-leaf when a tracked value is added into it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    total = torch.tensor([10.0, 20.0])
    total += x * 3
    expect([total.requires_grad, total.is_leaf], [True, False])
    total.sum().backward()
    expect(x.grad, [3.0, 3.0])


@claim(
    "in-place.leaf",
    docs=NOTE,
    cases={
        "method": {"change": lambda x: x.mul_(3), "result": [3.0, 6.0]},
        "fill": {"change": lambda x: x.fill_(3), "result": [3.0, 3.0]},
        "assignment": {"change": lambda x: x.__setitem__(0, 3.0), "result": [3.0, 2.0]},
    },
)
def a_tracked_leaf_cannot_change_in_place(torch: Torch, change: Any, result: list[float]) -> None:
    """Changing a leaf that requires grad raises before it writes, unless grad mode is off."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with raises(RuntimeError, like="leaf"):
        change(x)
    expect(x, [1.0, 2.0])
    with torch.no_grad():
        change(x)
    expect(x, result)
    expect([x.is_leaf, x.requires_grad], [True, True])


@claim(
    "in-place.version",
    docs=NOTE,
    cases={
        "method": {"act": lambda t: t.add_(1), "counted": True},
        "same-value": {"act": lambda t: t.mul_(1), "counted": True},
        "zero": {"act": lambda t: t.zero_(), "counted": True},
        "copy": {"act": lambda t: t.copy_(t * 2), "counted": True},
        "assignment": {"act": lambda t: t.__setitem__(0, 7.0), "counted": True},
        "masked-assignment": {"act": lambda t: t.__setitem__(t > 1, 7.0), "counted": True},
        "out-of-place": {"act": lambda t: t.add(1), "counted": False},
        "taking-a-view": {"act": lambda t: t.view(2, 1), "counted": False},
        "on-a-clone": {"act": lambda t: t.clone().add_(1), "counted": False},
    },
)
def every_write_raises_the_version(torch: Torch, act: Any, counted: bool) -> None:
    """Each in-place write raises a tensor's version, even of one that needs no gradient."""
    t = torch.tensor([1.0, 2.0])
    for _ in range(2):
        before = t._version
        act(t)
        expect(t._version > before, counted)


@claim(
    "in-place.saved-input",
    docs=NOTE,
    cases={
        "square": {"f": lambda y: y**2, "slope": 6.0},
        "sin": {"f": lambda y: y.sin(), "slope": cos(3)},
        "log": {"f": lambda y: y.log(), "slope": 1 / 3},
        "abs": {"f": lambda y: y.abs(), "slope": 1.0},
        "mul": {"f": lambda y: y * y, "slope": 6.0},
        "matmul": {"f": lambda y: y @ y, "slope": 6.0},
    },
)
def changing_a_saved_input_fails_in_backward(torch: Torch, f: Any, slope: float) -> None:
    """Overwriting an input that an operation saved is allowed, and makes its backward raise."""
    x = torch.tensor([3.0], requires_grad=True)
    y = x.clone()
    loss = f(y).sum()
    loss.backward(retain_graph=True)
    expect(x.grad, [slope])
    y.add_(1)
    with raises(RuntimeError, like="in.?place"):
        loss.backward()


@claim(
    "in-place.saved-output",
    docs=NOTE,
    cases={
        "exp": {"f": lambda y: y.exp(), "slope": exp(4)},
        "sqrt": {"f": lambda y: y.sqrt(), "slope": 0.25},
    },
)
def changing_a_saved_output_fails_in_backward(torch: Torch, f: Any, slope: float) -> None:
    """exp and sqrt save their result: their input may be overwritten, but not their output."""
    x = torch.tensor([4.0], requires_grad=True)
    y = x.clone()
    result = f(y)
    y.add_(1)
    result.sum().backward(retain_graph=True)
    expect(x.grad, [slope])
    result.add_(1)
    with raises(RuntimeError, like="in.?place"):
        result.sum().backward()


@claim(
    "in-place.nothing-saved",
    docs=NOTE,
    cases={
        "add": {"f": lambda y: y + y, "gradient": [2.0, 2.0]},
        "times-number": {"f": lambda y: y * 3, "gradient": [3.0, 3.0]},
        "sum": {"f": lambda y: y.sum(), "gradient": [1.0, 1.0]},
        "index": {"f": lambda y: y[[1, 1]], "gradient": [0.0, 2.0]},
    },
)
def unsaved_values_may_be_overwritten(torch: Torch, f: Any, gradient: list[float]) -> None:
    """Where a derivative reads neither input nor output, both may be changed in place."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    y = x.clone()
    result = f(y)
    y.add_(1)
    result.add_(1)
    result.sum().backward()
    expect(x.grad, gradient)


@claim("in-place.saved-constant", docs=NOTE)
def a_product_saves_only_the_factor_it_needs(torch: Torch) -> None:
    """In tracked * constant, only the constant is saved, so only changing that one raises."""
    x = torch.tensor([3.0], requires_grad=True)
    tracked = x.clone()
    constant = torch.tensor([5.0])
    loss = (tracked * constant).sum()
    tracked.add_(1)
    loss.backward(retain_graph=True)
    expect(x.grad, [5.0])
    constant.add_(1)
    with raises(RuntimeError, like="in.?place"):
        loss.backward()


@claim("in-place.saved-index", docs=NOTE)
def a_saved_index_is_guarded_too(torch: Torch) -> None:
    """An integer index is a saved tensor like any other: changing it makes backward raise."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    index = torch.tensor([1])
    loss = x[index].sum()
    loss.backward(retain_graph=True)
    expect(x.grad, [0.0, 1.0])
    index.zero_()
    with raises(RuntimeError, like="in.?place"):
        loss.backward()


@claim("in-place.version-at-save", docs=NOTE)
def the_check_compares_versions_not_values(torch: Torch) -> None:
    """Writes before a tensor is saved are harmless; later ones raise even if they cancel out."""
    x = torch.tensor([3.0], requires_grad=True)
    y = x.clone()
    y.add_(1).add_(1)
    loss = (y * y).sum()
    loss.backward(retain_graph=True)
    expect(x.grad, [10.0])
    y.add_(1).sub_(1)
    with raises(RuntimeError, like="in.?place"):
        loss.backward()


@claim("in-place.update-before-backward", docs=NOTE)
def a_write_under_no_grad_is_counted(torch: Torch) -> None:
    """Updating a weight under no_grad spoils a graph that saved it, but not the next graph."""
    weight = torch.tensor([3.0], requires_grad=True)
    stale_loss = (weight * weight).sum()
    with torch.no_grad():
        weight -= 1
    with raises(RuntimeError, like="in.?place"):
        stale_loss.backward()
    (weight * weight).sum().backward()
    expect(weight.grad, [4.0])


@claim("in-place.checked-on-access", docs=NOTE)
def the_check_happens_when_saved_tensors_is_read(torch: Torch) -> None:
    """A custom Function's saved tensor is checked when ctx.saved_tensors is read, no sooner."""
    steps = []

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            steps.append("entered")
            (x,) = ctx.saved_tensors
            steps.append("read")
            return 2 * x * grad

    y = torch.tensor([3.0], requires_grad=True).clone()
    loss = Square.apply(y).sum()
    loss.backward(retain_graph=True)
    y.add_(1)
    with raises(RuntimeError, like="in.?place"):
        loss.backward()
    expect(steps, ["entered", "read", "entered"])


@claim("in-place.unreached-node", docs=NOTE)
def a_spoilt_node_that_does_not_run_is_harmless(torch: Torch) -> None:
    """An overwritten saved tensor raises only in a backward pass that needs its node."""
    x = torch.tensor([3.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    y = x.clone()
    loss = (y.sin() + w * 7).sum()
    y.add_(1)
    expect(torch.autograd.grad(loss, w, retain_graph=True), [[7.0]])
    with raises(RuntimeError, like="in.?place"):
        torch.autograd.grad(loss, x)


@claim("in-place.initialiser", docs=NOTE)
def an_initialiser_is_an_in_place_change(torch: Torch) -> None:
    """An nn.init function spoils a graph that saved the tensor, like any other write."""
    x = torch.tensor([3.0], requires_grad=True)
    y = x * x
    y.backward(retain_graph=True)
    expect(x.grad, [6.0])
    torch.nn.init.constant_(x, 5.0)
    with raises(RuntimeError, like="in-?place"):
        y.backward()


@claim(
    "in-place.activation",
    docs=NOTE,
    cases={
        "sigmoid": {"name": "sigmoid", "at": 0.0, "slope": 0.25},
        "tanh": {"name": "tanh", "at": 0.0, "slope": 1.0},
        "relu": {"name": "relu", "at": 2.0, "slope": 1.0},
    },
)
def an_activation_saves_its_result(torch: Torch, name: str, at: float, slope: float) -> None:
    """The usual activations read only their result, which alone may not be overwritten."""
    x = torch.tensor([at], requires_grad=True)
    argument = x.clone()
    y = getattr(argument, name)()
    argument.sub_(5)
    y.backward(retain_graph=True)
    expect(x.grad, [slope])
    y.add_(1)
    with raises(RuntimeError, like="in-?place"):
        y.backward()


@claim(
    "in-place.saved-operand",
    docs=NOTE,
    cases={
        "divisor": {"f": lambda x, w: x / w, "gradient": [0.5, 0.25]},
        "exponent": {"f": lambda x, w: x**w, "gradient": [6.0, 4.0]},
        "dot": {"f": lambda x, w: x @ w, "gradient": [2.0, 4.0]},
        "matrix": {"f": lambda x, w: x.view(1, 2) @ w.view(2, 1), "gradient": [2.0, 4.0]},
        "maximum": {"f": lambda x, w: x.max(w), "gradient": [1.0, 0.0]},
    },
)
def every_operation_checks_its_second_operand(torch: Torch, f: Any, gradient: Any) -> None:
    """Overwriting the second operand makes backward raise, wherever the derivative reads it."""
    x = torch.tensor([3.0, 1.0], requires_grad=True)
    w = torch.tensor([2.0, 4.0])
    loss = f(x, w).sum()
    loss.backward(retain_graph=True)
    expect(x.grad, gradient)
    w.add_(1)
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim(
    "in-place.saved-mask",
    docs=NOTE,
    cases={
        "where": {"f": lambda x, mask: x.where(mask, x.detach()), "gradient": [1.0, 0.0]},
        "masked-fill": {"f": lambda x, mask: x.masked_fill(mask, 0.0), "gradient": [0.0, 1.0]},
        "index": {"f": lambda x, mask: x[mask], "gradient": [1.0, 0.0]},
    },
)
def a_mask_is_saved_like_any_tensor(torch: Torch, f: Any, gradient: Any) -> None:
    """Changing a mask after an operation has used it makes backward raise."""
    x = torch.tensor([3.0, -1.0], requires_grad=True)
    mask = x > 0
    loss = f(x, mask).sum()
    loss.backward(retain_graph=True)
    expect(x.grad, gradient)
    mask.zero_()
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("in-place.saved-result-indices", docs=NOTE)
def the_indices_of_a_maximum_are_saved(torch: Torch) -> None:
    """Changing the indices that max(dim) returned makes the backward of its values raise."""
    x = torch.tensor([1.0, 3.0], requires_grad=True)
    value, index = x.max(0)
    value.backward(retain_graph=True)
    expect(x.grad, [0.0, 1.0])
    index.zero_()
    with raises(RuntimeError, like="in-?place"):
        value.backward()


@claim("in-place.keeps-its-shape", docs=NOTE)
def only_the_operand_is_broadcast(torch: Torch) -> None:
    """An in-place operation broadcasts its operand, and raises where its target would grow."""
    short = torch.tensor([1.0], requires_grad=True)
    long = torch.tensor([2.0, 5.0], requires_grad=True)
    with raises(RuntimeError, like="shape|size"):
        short.clone().mul_(long)
    long.clone().mul_(short).sum().backward()
    expect(short.grad, [7.0])


@claim("in-place.leaf-through-a-mask", docs=NOTE)
def assignment_through_a_mask_protects_a_leaf(torch: Torch) -> None:
    """Assigning through a mask to a leaf that requires grad raises, unless grad mode is off."""
    x = torch.tensor([3.0, -1.0], requires_grad=True)
    with raises(RuntimeError, like="leaf"):
        x[x < 0] = 7.0
    with torch.no_grad():
        x[x < 0] = 5.0
    expect(x, [3.0, 5.0])


@claim("in-place.out-is-not-differentiable", docs="notes/autograd")
def out_refuses_an_operand_that_requires_grad(torch: Torch) -> None:
    """An operation with out= raises if an operand requires grad, except under no_grad."""
    x, out = torch.tensor([2.0], requires_grad=True), torch.zeros(1)
    with torch.no_grad():
        torch.mul(x, x, out=out)
    expect(out, [4.0])
    with raises(RuntimeError, like="out="):
        torch.mul(x, x, out=out)


@claim("in-place.old-value-keeps-its-gradient", docs="notes/autograd")
def addcmul_in_place_passes_a_gradient_to_the_old_value(torch: Torch) -> None:
    """y.addcmul_(a, b) is y + a * b: the old y gets the gradient unchanged, and a gets b."""
    x = torch.tensor([2.0], requires_grad=True)
    a = torch.tensor([5.0], requires_grad=True)
    (x * 3).addcmul_(a, torch.tensor([7.0])).sum().backward()
    expect((x.grad, a.grad), ([3.0], [7.0]))
