"""Tensor.backward() and torch.autograd.backward(): outputs, gradients and the graph's lifetime."""

from __future__ import annotations

import weakref
from typing import Any

from conformance import Torch, claim, expect, raises, warns

FUNCTION = "torch.autograd.backward"
METHOD = "torch.Tensor.backward"
BOTH = (METHOD, FUNCTION)


@claim("backward.chain-rule", docs=(*BOTH, "torch.autograd"))
def every_leaf_gets_its_chain_rule_gradient(torch: Torch) -> None:
    """backward() on a scalar leaves the chain-rule gradient in every leaf that requires one."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, -5.0], requires_grad=True)
    constant = torch.tensor([1.0, 4.0])
    returned = ((x * w + constant) ** 2).sum().backward()
    expect(x.grad, [24.0, 60.0])
    expect(w.grad, [8.0, -24.0])
    expect(constant.grad, None)
    expect(returned, None)


@claim("backward.paths-add-up", docs=BOTH)
def gradients_along_several_paths_add_up(torch: Torch) -> None:
    """A tensor that reaches the output along paths of unequal length gets the sum over them."""
    x = torch.tensor([2.0], requires_grad=True)
    shared = x * 3
    longer = (shared * shared) * 5
    (shared + longer + x).backward()
    expect(x.grad, [184.0])


@claim("backward.unused-leaf", docs=BOTH)
def a_leaf_outside_the_graph_is_left_alone(torch: Torch) -> None:
    """A leaf that the output does not use keeps None, while one multiplied by zero gets zeros."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    unused = torch.tensor([3.0, 4.0], requires_grad=True)
    unused * x
    (x * 0).sum().backward()
    expect(x.grad, [0.0, 0.0])
    expect(unused.grad, None)


@claim(
    "backward.broadcast",
    docs=BOTH,
    cases={
        "scalar": {"value": 7.0, "gradient": 21.0},
        "one-element": {"value": [7.0], "gradient": [21.0]},
        "row": {"value": [7.0, 8.0, 9.0], "gradient": [5.0, 7.0, 9.0]},
        "column": {"value": [[7.0], [8.0]], "gradient": [[6.0], [15.0]]},
    },
)
def a_broadcast_leaf_gets_a_gradient_of_its_own_shape(
    torch: Torch, value: Any, gradient: Any
) -> None:
    """The gradient of a broadcast leaf is summed back to the leaf's shape."""
    x = torch.tensor(value, requires_grad=True)
    (x * torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])).sum().backward()
    expect(x.grad, gradient)


@claim(
    "backward.one-element",
    docs=BOTH,
    cases={
        "no-dimension": {"value": 3.0, "gradient": 6.0},
        "one-dimension": {"value": [3.0], "gradient": [6.0]},
        "two-dimensions": {"value": [[3.0]], "gradient": [[6.0]]},
    },
)
def one_element_needs_no_gradient_argument(torch: Torch, value: Any, gradient: Any) -> None:
    """An output with exactly one element, of any rank, is differentiated with an implicit 1."""
    x = torch.tensor(value, requires_grad=True)
    (x * x).backward()
    expect(x.grad, gradient)


@claim("backward.non-scalar", docs=BOTH)
def several_elements_need_a_gradient_argument(torch: Torch) -> None:
    """backward() on an output of several elements raises unless it is given their gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * x
    with raises(RuntimeError, like="scalar"):
        y.backward()
    with raises(RuntimeError, like="scalar"):
        torch.autograd.backward([y], [None])
    expect(x.grad, None)
    y.backward(gradient=torch.tensor([3.0, -5.0]))
    expect(x.grad, [6.0, -20.0])


@claim("backward.vector-jacobian", docs=BOTH)
def the_vector_multiplies_the_jacobian_from_the_left(torch: Torch) -> None:
    """With a vector v and a Jacobian J, backward() computes v times J, and not J times v."""
    jacobian = torch.tensor([[2.0, 3.0], [5.0, 7.0]])
    x = torch.tensor([1.0, -1.0], requires_grad=True)
    torch.autograd.backward(jacobian @ x, grad_tensors=torch.tensor([1.0, 10.0]))
    expect(x.grad, [52.0, 73.0])


@claim(
    "backward.gradient-shape",
    docs=BOTH,
    cases={
        "longer": {"wrong": [1.0, 2.0, 3.0]},
        "one-element": {"wrong": [1.0]},
        "extra-dimension": {"wrong": [[1.0, 2.0], [3.0, 4.0]]},
    },
)
def the_gradient_must_have_the_shape_of_the_output(torch: Torch, wrong: Any) -> None:
    """A gradient argument of another shape is refused, even if it could be broadcast."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with raises(RuntimeError, like="shape|size"):
        (x * 3).backward(torch.tensor(wrong))
    (x * 3).backward(torch.tensor([1.0, 2.0]))
    expect(x.grad, [3.0, 6.0])


@claim("backward.gradient-dtype", docs=METHOD)
def a_gradient_of_another_real_dtype_is_converted(torch: Torch) -> None:
    """A float64 gradient for a float32 output is accepted, and .grad has the leaf's dtype."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    (x * 3).backward(torch.tensor([0.5, 2.0], dtype=torch.float64))
    expect(x.grad, [1.5, 6.0])
    expect(x.grad.dtype == torch.float32, True)


@claim("backward.gradient-not-aliased", docs=BOTH)
def the_gradient_argument_is_not_written_to(torch: Torch) -> None:
    """Accumulating into .grad never changes the tensor that was passed as the gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    vector = torch.tensor([3.0, 5.0])
    x.backward(vector)
    x.backward(vector)
    expect(x.grad, [6.0, 10.0])
    expect(vector, [3.0, 5.0])


@claim("backward.leaves-not-aliased", docs=BOTH)
def leaves_with_equal_gradients_do_not_share_them(torch: Torch) -> None:
    """Two leaves that receive the same gradient accumulate separately afterwards."""
    a = torch.tensor([1.0, 2.0], requires_grad=True)
    b = torch.tensor([3.0, 4.0], requires_grad=True)
    ((a + b) * torch.tensor([2.0, 5.0])).sum().backward()
    (a * 10).sum().backward()
    expect(a.grad, [12.0, 15.0])
    expect(b.grad, [2.0, 5.0])


@claim("backward.needs-requires-grad", docs=BOTH)
def an_output_without_history_cannot_be_differentiated(torch: Torch) -> None:
    """backward() raises on a tensor that does not require grad."""
    x = torch.tensor([3.0])
    with raises(RuntimeError, like="requires?.grad"):
        (x * x).backward()
    x.requires_grad_()
    (x * x).backward()
    expect(x.grad, [6.0])


@claim("backward.accumulates", docs=BOTH)
def each_call_adds_to_grad(torch: Torch) -> None:
    """A second backward() adds to .grad instead of replacing it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    (x * x).sum().backward()
    expect(x.grad, [2.0, 4.0])
    (x * 5).sum().backward()
    expect(x.grad, [7.0, 9.0])


@claim(
    "backward.after-reset",
    docs=(*BOTH, "autograd"),
    cases={
        "zeroed": {"reset": lambda x: x.grad.zero_()},
        "set-to-none": {"reset": lambda x: setattr(x, "grad", None)},
    },
)
def resetting_grad_starts_the_sum_again(torch: Torch, reset: Any) -> None:
    """After .grad is zeroed or set to None, it holds only the next gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    (x * 5).sum().backward()
    reset(x)
    (x * x).sum().backward()
    expect(x.grad, [2.0, 4.0])


@claim("backward.several-outputs", docs=FUNCTION)
def several_outputs_add_their_gradients(torch: Torch) -> None:
    """Each output is weighted by its own entry of grad_tensors, and None serves for a scalar."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    outputs = [x * x, (x * 100).sum(), x * 3]
    torch.autograd.backward(outputs, [torch.tensor([1.0, 2.0]), None, torch.tensor([5.0, -1.0])])
    expect(x.grad, [117.0, 105.0])


@claim("backward.several-scalars", docs=FUNCTION)
def scalar_outputs_need_no_grad_tensors(torch: Torch) -> None:
    """grad_tensors may be left out when all outputs are scalars, even ones built on each other."""
    x = torch.tensor([3.0], requires_grad=True)
    first = x * x
    second = first * 10
    torch.autograd.backward([first, second, first])
    expect(x.grad, [72.0])


@claim("backward.too-few-gradients", docs=FUNCTION)
def every_output_needs_an_entry_in_grad_tensors(torch: Torch) -> None:
    """grad_tensors with fewer entries than there are outputs is refused."""
    x = torch.tensor([3.0], requires_grad=True)
    with raises(RuntimeError, like="grad"):
        torch.autograd.backward([x * 2, x * 5], [torch.tensor([10.0])])
    torch.autograd.backward([x * 2, x * 5], [torch.tensor([10.0]), None])
    expect(x.grad, [25.0])


@claim("backward.constant-output", docs=FUNCTION)
def an_output_that_needs_no_gradient_is_refused(torch: Torch) -> None:
    """An output that does not require grad raises, even when its entry of grad_tensors is None."""
    x = torch.tensor([3.0], requires_grad=True)
    with raises(RuntimeError, like="requires?.grad"):
        torch.autograd.backward([x * 2, torch.tensor([1.0, 2.0])], [None, None])
    with raises(RuntimeError, like="requires?.grad"):
        torch.autograd.backward([x * 2, torch.tensor(1.0)])
    torch.autograd.backward([x * 2], [None])
    expect(x.grad, [2.0])


@claim(
    "backward.frees-graph",
    docs=BOTH,
    cases={
        "default": {"options": {}},
        "not-retained": {"options": {"retain_graph": False}},
        "created-but-not-retained": {"options": {"create_graph": True, "retain_graph": False}},
    },
)
def saved_values_are_freed_unless_retained(torch: Torch, options: dict[str, bool]) -> None:
    """Unless the graph is retained, a second backward() that needs saved values raises."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    by_method = (x * x).sum()
    by_function = (x * x * 10).sum()
    by_method.backward(**options)
    torch.autograd.backward(by_function, **options)
    expect(x.grad, [22.0, 44.0])
    with raises(RuntimeError, like="second time|freed|retain_graph"):
        by_method.backward()
    with raises(RuntimeError, like="second time|freed|retain_graph"):
        by_function.backward()


@claim(
    "backward.retain-graph",
    docs=BOTH,
    cases={
        "asked-for": {"options": {"retain_graph": True}},
        "implied-by-create-graph": {"options": {"create_graph": True}},
    },
)
def a_retained_graph_serves_one_more_pass(torch: Torch, options: dict[str, bool]) -> None:
    """retain_graph, which defaults to create_graph, keeps the graph until a pass that frees it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = (x * x).sum()
    y.backward(**options)
    torch.autograd.backward(y, **options)
    y.backward()
    expect(x.grad, [6.0, 12.0])
    with raises(RuntimeError, like="second time|freed|retain_graph"):
        y.backward()


@claim("backward.nothing-to-free", docs=BOTH)
def only_saved_values_are_freed(torch: Torch) -> None:
    """The nodes outlive backward(), so a graph that saved no tensor can be run again."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = (x + x + 1).sum()
    y.backward(retain_graph=False)
    y.backward()
    expect(x.grad, [4.0, 4.0])


@claim("backward.frees-only-what-ran", docs=BOTH)
def a_sibling_branch_survives(torch: Torch) -> None:
    """backward() frees the nodes that it ran, shared ones included, and no others."""
    x = torch.tensor([3.0], requires_grad=True)
    shared = x * x
    first, second, apart = shared + 1, shared + 2, x * x * x
    first.backward()
    apart.backward()
    expect(x.grad, [33.0])
    with raises(RuntimeError, like="second time|freed|retain_graph"):
        second.backward()


@claim("backward.create-graph", docs=BOTH)
def create_graph_makes_grad_differentiable(torch: Torch) -> None:
    """With create_graph=True, .grad has a history and gives the second derivative."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    (x**3).sum().backward(create_graph=True)
    first = x.grad
    x.grad = None
    expect(first, [12.0, 75.0])
    first.sum().backward()
    expect(x.grad, [12.0, 30.0])


@claim("backward.no-graph-by-default", docs=BOTH)
def grad_has_no_history_by_default(torch: Torch) -> None:
    """Without create_graph, .grad does not require grad, whether or not the graph is retained."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = (x**3).sum()
    y.backward(retain_graph=True)
    expect(x.grad.requires_grad, False)
    torch.autograd.backward(y)
    expect(x.grad.requires_grad, False)
    expect(x.grad, [24.0, 150.0])


@claim(
    "backward.create-graph-cycle",
    docs=FUNCTION,
    cases={"left-as-it-is": {"reset": False}, "grad-set-to-none": {"reset": True}},
)
def create_graph_ties_a_leaf_to_its_gradient(torch: Torch, reset: bool) -> None:
    """After create_graph=True, a leaf and its .grad keep each other alive until .grad is reset."""

    def marker(grad: Any) -> None:
        """A hook lives exactly as long as the graph that it is on."""

    x = torch.tensor([3.0], requires_grad=True)
    (x * x).backward(create_graph=True)
    x.grad.register_hook(marker)
    reference = weakref.ref(marker)
    if reset:
        x.grad = None
    del x, marker
    expect(reference() is None, reset)


@claim("backward.under-no-grad", docs=BOTH)
def a_recorded_graph_runs_under_no_grad(torch: Torch) -> None:
    """backward() works under no_grad(), and leaves grad mode as it found it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = (x * x).sum()
    with torch.no_grad():
        y.backward(retain_graph=True)
        expect(torch.is_grad_enabled(), False)
    y.backward()
    expect(torch.is_grad_enabled(), True)
    expect(x.grad, [4.0, 8.0])


@claim("backward.from-edge", docs=FUNCTION)
def an_edge_may_stand_for_an_output(torch: Torch) -> None:
    """backward() can start from a GradientEdge instead of the tensor that it belongs to."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    edge = torch.autograd.graph.get_gradient_edge(x * x)
    torch.autograd.backward([edge], [torch.tensor([3.0, 5.0])])
    expect(x.grad, [6.0, 20.0])


@claim(
    "backward.floating-dtypes",
    docs="torch.autograd",
    cases={"float32": {"name": "float32"}, "float64": {"name": "float64"}},
)
def grad_has_the_dtype_of_its_leaf(torch: Torch, name: str) -> None:
    """A floating-point leaf gets a gradient of its own dtype, even through a wider operation."""
    dtype = getattr(torch, name)
    x = torch.tensor([1.0, 2.0], dtype=dtype, requires_grad=True)
    (x.double() ** 2).sum().backward()
    expect(x.grad, [2.0, 4.0])
    expect(x.grad.dtype == dtype, True)


@claim(
    "backward.other-dtypes",
    docs="torch.autograd",
    cases={"16-bit": {"names": ["half", "bfloat16"]}, "complex": {"names": ["cfloat", "cdouble"]}},
)
def short_and_complex_dtypes_are_differentiable(torch: Torch, names: list[str]) -> None:
    """Leaves of the 16-bit and the complex dtypes get gradients of their own dtype."""
    for dtype in [getattr(torch, name) for name in names]:
        x = torch.tensor([1.0, 2.0], dtype=dtype, requires_grad=True)
        (x * 3).backward(torch.tensor([5.0, 7.0], dtype=dtype))
        expect(x.grad.dtype == dtype, True)
        expect([complex(value).real for value in x.grad.tolist()], [15.0, 21.0])


@claim("backward.eight-bit-floats", docs="torch.autograd")
def an_eight_bit_float_is_differentiable(torch: Torch) -> None:
    """A float8 leaf can require grad, and gets a float8 gradient through a conversion."""
    x = torch.tensor([1.0, 2.0]).to(torch.float8_e4m3fn).requires_grad_()
    (x.float() ** 2).sum().backward()
    expect(x.grad.dtype == torch.float8_e4m3fn, True)
    expect(x.grad.float(), [2.0, 4.0])


@claim("backward.positional-arguments", docs=BOTH)
def retain_graph_comes_before_create_graph(torch: Torch) -> None:
    """By position, the gradient is followed by retain_graph and then by create_graph."""
    x = torch.tensor([3.0], requires_grad=True)
    y = x * x
    y.backward(None, True)
    torch.autograd.backward(y, None, True)
    expect([x.grad, x.grad.requires_grad], [[12.0], False])
    y.backward(None, True, True)
    expect([x.grad, x.grad.requires_grad], [[18.0], True])


@claim("backward.gradient-is-a-tensor", docs=BOTH)
def a_number_is_no_gradient(torch: Torch) -> None:
    """The gradient argument must be a tensor: a Python number is refused, even for a scalar."""
    x = torch.tensor(3.0, requires_grad=True)
    with raises(TypeError):
        torch.autograd.backward([x * x], [5.0])
    torch.autograd.backward([x * x], [torch.tensor(5.0)])
    expect(x.grad, 30.0)


@claim("backward.leaf-as-output", docs=FUNCTION)
def a_leaf_among_the_outputs_is_accumulated_once(torch: Torch) -> None:
    """A leaf may be an output, even twice, and gets one gradient: the sum with its other uses."""
    x = torch.tensor([3.0], requires_grad=True)
    seen: list[Any] = []
    x.register_hook(lambda grad: seen.append(grad.tolist()))
    torch.autograd.backward([x, x * 5, x])
    expect(seen, [[7.0]])
    expect(x.grad, [7.0])


@claim("backward.create-graph-accumulates", docs=BOTH)
def an_accumulated_grad_keeps_every_history(torch: Torch) -> None:
    """After two passes with create_graph=True, .grad is differentiable through both terms."""
    x = torch.tensor([2.0], requires_grad=True)
    (x**3).backward(create_graph=True)
    (x * x * 5).backward(create_graph=True)
    expect(x.grad, [32.0])
    expect(torch.autograd.grad(x.grad, x), [[22.0]])


@claim("backward.create-graph-warns", docs=FUNCTION)
def create_graph_warns_of_the_cycle(torch: Torch) -> None:
    """backward() with create_graph=True warns of the reference cycle, and grad() does not."""
    x = torch.tensor([3.0], requires_grad=True)
    with warns(None, like="cycle"):
        torch.autograd.grad(x * x, x, create_graph=True)
    with warns(UserWarning, like="cycle"):
        (x * x).backward(create_graph=True)


@claim("backward.empty-output", docs=BOTH)
def no_elements_are_not_one_element(torch: Torch) -> None:
    """An output with no elements needs a gradient argument, and sends back zeros."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with raises(RuntimeError, like="scalar"):
        x[:0].backward()
    x[:0].backward(torch.zeros(0))
    expect(x.grad, [0.0, 0.0])


@claim("backward.long-chain", docs=BOTH)
def depth_is_not_limited_by_recursion(torch: Torch) -> None:
    """A chain of more operations than Python's recursion limit is differentiated."""
    y = x = torch.tensor(2.0, requires_grad=True)
    for _ in range(1101):
        y = -y
    y.backward()
    expect(x.grad, -1.0)


@claim("backward.frees-as-it-goes", docs=BOTH)
def a_node_frees_its_tensors_before_the_next_runs(torch: Torch) -> None:
    """What a node saved is freed once that node has run, even if the pass then fails."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x * x
    handle = x.register_hook(lambda grad: grad.view(5))
    with raises(RuntimeError, like="shape|size"):
        y.backward()
    handle.remove()
    with raises(RuntimeError, like="second time|freed|retain_graph"):
        y.backward()
    (x * x).backward()
    expect(x.grad, [4.0])


@claim("backward.deeply-nested-passes", docs="torch.autograd.backward")
def passes_nest_eighty_deep(torch: Torch) -> None:
    """A backward pass can start another from a hook, eighty levels deep, and each accumulates."""
    x = torch.tensor([2.0], requires_grad=True)

    def nest(depth: int) -> None:
        with torch.enable_grad():
            y = x * 3
            if depth > 1:
                y.register_hook(lambda grad: nest(depth - 1))
            y.sum().backward()

    nest(80)
    expect(x.grad, [240.0])
