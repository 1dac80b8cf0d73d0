"""torch.autograd.grad(), argument by argument."""

from __future__ import annotations

import collections
import weakref
from typing import Any

from conformance import Torch, claim, expect, raises, warns

GRAD = "torch.autograd.grad"


@claim("autograd-grad.returns", docs=GRAD)
def gradients_come_back_in_the_order_of_inputs(torch: Torch) -> None:
    """grad() returns a tuple with one gradient for each input, in the order given."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 5.0], requires_grad=True)
    gradients = torch.autograd.grad((x * x * w).sum(), [w, x])
    expect(gradients, [[1.0, 4.0], [6.0, 20.0]])
    expect(isinstance(gradients, tuple), True)


@claim("autograd-grad.single-input", docs=GRAD)
def one_input_still_gives_a_tuple(torch: Torch) -> None:
    """A bare tensor as inputs gives a tuple of one gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    expect(torch.autograd.grad((x * x).sum(), x), [[2.0, 4.0]])


@claim("autograd-grad.does-not-accumulate", docs=GRAD)
def no_leaf_accumulates(torch: Torch) -> None:
    """grad() neither reads nor writes the .grad of any leaf, named as an input or not."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 5.0], requires_grad=True)
    expect(torch.autograd.grad((x * w).sum(), x), [[3.0, 5.0]])
    expect([x.grad, w.grad], [None, None])
    (x * 100).sum().backward()
    expect(torch.autograd.grad((x * w).sum(), x), [[3.0, 5.0]])
    expect([x.grad, w.grad], [[100.0, 100.0], None])


@claim(
    "autograd-grad.retained-grad",
    docs=GRAD,
    cases={
        "as-input": {"pick": lambda x, y: y, "gradient": [6.0, 12.0]},
        "on-the-way": {"pick": lambda x, y: x, "gradient": [18.0, 36.0]},
    },
)
def a_retained_gradient_does_accumulate(torch: Torch, pick: Any, gradient: list[float]) -> None:
    """grad() does add to the .grad of a non-leaf on which retain_grad() was called."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x * 3
    y.retain_grad()
    expect(torch.autograd.grad((y * y).sum(), pick(x, y)), [gradient])
    expect(y.grad, [6.0, 12.0])
    expect(x.grad, None)


@claim("autograd-grad.non-leaf-input", docs=GRAD)
def an_input_may_be_a_non_leaf(torch: Torch) -> None:
    """An input may lie between the output and another input, and both get total derivatives."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x * 3
    expect(torch.autograd.grad(y * y + x, [y, x]), [[12.0], [37.0]])
    expect(y.grad, None)


@claim("autograd-grad.one-of-several-results", docs=GRAD)
def results_of_one_operation_are_told_apart(torch: Torch) -> None:
    """Inputs that are results of the same operation each get their own gradient."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    first, second = x.unbind(0)
    expect(torch.autograd.grad(first * first * second, [second, first]), [4.0, 20.0])


@claim("autograd-grad.output-as-input", docs=GRAD)
def the_gradient_of_a_tensor_by_itself_is_the_vector(torch: Torch) -> None:
    """An output that is also an input gets its own entry of grad_outputs."""
    y = torch.tensor([1.0, 2.0], requires_grad=True) * 3
    expect(torch.autograd.grad(y, y, torch.tensor([5.0, 7.0])), [[5.0, 7.0]])


@claim("autograd-grad.repeated-input", docs=GRAD)
def a_repeated_input_is_answered_twice(torch: Torch) -> None:
    """An input named twice gets its whole gradient in both places."""
    x = torch.tensor([3.0], requires_grad=True)
    expect(torch.autograd.grad(x * x, [x, x]), [[6.0], [6.0]])


@claim("autograd-grad.grad-outputs", docs=GRAD)
def grad_outputs_is_the_vector_of_the_product(torch: Torch) -> None:
    """With grad_outputs v and a Jacobian J, grad() returns v times J."""
    jacobian = torch.tensor([[2.0, 3.0], [5.0, 7.0]])
    x = torch.tensor([1.0, -1.0], requires_grad=True)
    vector = torch.tensor([1.0, 10.0])
    expect(torch.autograd.grad(jacobian @ x, x, grad_outputs=vector), [[52.0, 73.0]])


@claim("autograd-grad.non-scalar", docs=GRAD)
def several_elements_need_matching_grad_outputs(torch: Torch) -> None:
    """An output of several elements needs grad_outputs of its own shape."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with raises(RuntimeError, like="scalar"):
        torch.autograd.grad(x * x, x)
    with raises(RuntimeError, like="shape|size"):
        torch.autograd.grad(x * x, x, torch.tensor([3.0, 5.0, 7.0]))
    expect(torch.autograd.grad(x * x, x, torch.tensor([3.0, 5.0])), [[6.0, 20.0]])


@claim("autograd-grad.several-outputs", docs=GRAD)
def several_outputs_are_summed(torch: Torch) -> None:
    """The gradients of several outputs are summed, and a scalar needs no vector."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    weighted = torch.autograd.grad([x * x, (x * 100).sum()], x, [torch.tensor([3.0, 5.0]), None])
    expect(weighted, [[106.0, 120.0]])
    expect(torch.autograd.grad([(x * x).sum(), (x * 100).sum()], x), [[102.0, 104.0]])


@claim("autograd-grad.too-few-gradients", docs=GRAD)
def every_output_needs_an_entry_in_grad_outputs(torch: Torch) -> None:
    """grad_outputs with fewer entries than there are outputs is refused."""
    x = torch.tensor([3.0], requires_grad=True)
    with raises(RuntimeError, like="grad"):
        torch.autograd.grad([x * 2, x * 5], x, [torch.tensor([10.0])])
    expect(torch.autograd.grad([x * 2, x * 5], x, [torch.tensor([10.0]), None]), [[25.0]])


@claim("autograd-grad.constant-output", docs=GRAD)
def an_output_that_needs_no_gradient_is_refused(torch: Torch) -> None:
    """An output that does not require grad raises, even when its entry of grad_outputs is None."""
    x = torch.tensor([3.0], requires_grad=True)
    with raises(RuntimeError, like="requires?.grad"):
        torch.autograd.grad([x * 2, torch.tensor([1.0, 2.0])], x, [None, None])
    expect(torch.autograd.grad([x * 2], x, [None]), [[2.0]])


@claim("autograd-grad.constant-input", docs=GRAD)
def an_input_that_needs_no_gradient_is_refused(torch: Torch) -> None:
    """An input that does not require grad raises, even with allow_unused=True."""
    x = torch.tensor([3.0], requires_grad=True)
    constant = torch.tensor([5.0])
    with raises(RuntimeError, like="requires?.grad"):
        torch.autograd.grad(x * constant, constant, allow_unused=True)
    expect(torch.autograd.grad(x * constant, x, allow_unused=True), [[5.0]])


@claim(
    "autograd-grad.frees-graph",
    docs=GRAD,
    cases={
        "default": {"options": {}},
        "not-retained": {"options": {"retain_graph": False}},
        "created-but-not-retained": {"options": {"create_graph": True, "retain_graph": False}},
    },
)
def saved_values_are_freed_unless_retained(torch: Torch, options: dict[str, bool]) -> None:
    """Unless the graph is retained, a second grad() that needs saved values raises."""
    x = torch.tensor([3.0], requires_grad=True)
    y = x * x
    expect(torch.autograd.grad(y, x, **options), [[6.0]])
    with raises(RuntimeError, like="second time|freed|retain_graph"):
        torch.autograd.grad(y, x)


@claim(
    "autograd-grad.retain-graph",
    docs=GRAD,
    cases={
        "asked-for": {"options": {"retain_graph": True}},
        "implied-by-create-graph": {"options": {"create_graph": True}},
    },
)
def a_retained_graph_serves_another_pass(torch: Torch, options: dict[str, bool]) -> None:
    """retain_graph, which defaults to create_graph, keeps the graph for another pass."""
    x = torch.tensor([3.0], requires_grad=True)
    y = x * x
    expect(torch.autograd.grad(y, x, **options), [[6.0]])
    expect(torch.autograd.grad(y, x), [[6.0]])


@claim("autograd-grad.nothing-to-free", docs=GRAD)
def only_saved_values_are_freed(torch: Torch) -> None:
    """The nodes outlive grad(), so a graph that saved no tensor can be run again."""
    x = torch.tensor([3.0], requires_grad=True)
    y = x + x + 1
    torch.autograd.grad(y, x, retain_graph=False)
    expect(torch.autograd.grad(y, x), [[2.0]])


@claim("autograd-grad.stops-at-inputs", docs=GRAD)
def nothing_behind_the_inputs_is_run(torch: Torch) -> None:
    """grad() neither runs nor frees the part of the graph that produced its inputs."""
    x = torch.tensor([3.0], requires_grad=True)
    y = x * x
    expect(torch.autograd.grad(y * y, y), [[18.0]])
    expect(torch.autograd.grad(y, x), [[6.0]])


@claim("autograd-grad.create-graph", docs=GRAD)
def create_graph_gives_higher_derivatives(torch: Torch) -> None:
    """A result can be differentiated again if create_graph is True, which is not the default."""
    x = torch.tensor([5.0], requires_grad=True)
    (first,) = torch.autograd.grad(x**4, x, create_graph=True)
    (second,) = torch.autograd.grad(first, x, create_graph=True)
    (third,) = torch.autograd.grad(second, x)
    expect([first, second, third], [[500.0], [300.0], [120.0]])
    expect(third.requires_grad, False)


@claim("autograd-grad.create-graph-through-result", docs=GRAD)
def a_saved_result_is_differentiated_too(torch: Torch) -> None:
    """A derivative that reuses the operation's result, as that of exp does, is differentiable."""
    x = torch.tensor([0.0], requires_grad=True)
    (first,) = torch.autograd.grad((x * 3).exp(), x, create_graph=True)
    expect(first, [3.0])
    expect(torch.autograd.grad(first, x), [[9.0]])


@claim("autograd-grad.create-graph-through-vector", docs=GRAD)
def the_result_is_differentiable_in_grad_outputs(torch: Torch) -> None:
    """With create_graph=True, the result can be differentiated with respect to grad_outputs."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    vector = torch.tensor([1.0, -1.0], requires_grad=True)
    (product,) = torch.autograd.grad(x * x, x, vector, create_graph=True)
    expect(torch.autograd.grad(product.sum(), [vector, x]), [[4.0, 10.0], [2.0, -2.0]])


@claim("autograd-grad.create-graph-under-no-grad", docs=GRAD)
def create_graph_overrides_no_grad(torch: Torch) -> None:
    """create_graph=True records the derivative even when grad() is called under no_grad()."""
    x = torch.tensor([5.0], requires_grad=True)
    y = x**3
    with torch.no_grad():
        (first,) = torch.autograd.grad(y, x, create_graph=True)
        expect(torch.is_grad_enabled(), False)
    expect(torch.autograd.grad(first, x), [[30.0]])


@claim("autograd-grad.allow-unused", docs=GRAD)
def an_unused_input_raises_unless_allowed(torch: Torch) -> None:
    """An input that the outputs do not use raises, or gives None with allow_unused=True."""
    x = torch.tensor([3.0], requires_grad=True)
    unused = torch.tensor([1.0, 2.0], requires_grad=True)
    with raises(RuntimeError, like="allow_unused|used"):
        torch.autograd.grad(x * x, [unused, x])
    with raises(RuntimeError, like="allow_unused|used"):
        torch.autograd.grad(x * x, [unused, x], allow_unused=False)
    expect(torch.autograd.grad(x * x, [unused, x], allow_unused=True), [None, [6.0]])


@claim("autograd-grad.zero-is-not-unused", docs=GRAD)
def a_zero_gradient_is_not_an_unused_input(torch: Torch) -> None:
    """An input that is used, but whose gradient is zero, gives zeros and no error."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    expect(torch.autograd.grad((x * 0).sum(), x), [[0.0, 0.0]])


@claim(
    "autograd-grad.materialize-grads",
    docs=GRAD,
    cases={
        "allow-unused-implied": {"options": {}},
        "allow-unused-given": {"options": {"allow_unused": True}},
    },
)
def an_unused_input_can_get_zeros(torch: Torch, options: dict[str, bool]) -> None:
    """materialize_grads=True gives zeros like an unused input, and implies allow_unused."""
    x = torch.tensor([3.0], requires_grad=True)
    unused = torch.tensor([[1.0, 2.0]], dtype=torch.float64, requires_grad=True)
    gradients = torch.autograd.grad(x * x, [unused, x], materialize_grads=True, **options)
    expect(gradients, [[[0.0, 0.0]], [6.0]])
    expect(gradients[0].dtype == torch.float64, True)


@claim("autograd-grad.materialize-grads-conflict", docs=GRAD)
def materializing_needs_unused_inputs_allowed(torch: Torch) -> None:
    """materialize_grads=True with allow_unused=False raises, even if every input is used."""
    x = torch.tensor([3.0], requires_grad=True)
    with raises(ValueError, like="allow_unused"):
        torch.autograd.grad(x * x, x, materialize_grads=True, allow_unused=False)
    expect(torch.autograd.grad(x * x, x, materialize_grads=False, allow_unused=False), [[6.0]])


@claim("autograd-grad.materialize-grads-higher-order", docs=GRAD)
def materialized_zeros_can_be_differentiated(torch: Torch) -> None:
    """With create_graph=True, materialized zeros can be differentiated again, giving zeros."""
    x = torch.tensor([3.0], requires_grad=True)
    unused = torch.tensor([5.0], requires_grad=True)
    (first,) = torch.autograd.grad(x * x, unused, create_graph=True, materialize_grads=True)
    expect(first.requires_grad, True)
    expect(torch.autograd.grad(first, unused, materialize_grads=True), [[0.0]])


@claim("autograd-grad.only-inputs", docs=GRAD)
def only_inputs_is_ignored_with_a_warning(torch: Torch) -> None:
    """only_inputs=False warns that it is deprecated, and still accumulates nothing."""
    x = torch.tensor([3.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    with warns(Warning, like="only_inputs"):
        gradients = torch.autograd.grad(x * w, x, only_inputs=False)
    expect(gradients, [[5.0]])
    expect(w.grad, None)
    with warns(None, like="only_inputs"):
        torch.autograd.grad(x * w, x)


@claim("autograd-grad.inputs-dict", docs=GRAD)
def a_dict_of_inputs_gives_a_dict(torch: Torch) -> None:
    """A dict of inputs gives a dict of gradients under the same keys."""
    x = torch.tensor([3.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    expect(torch.autograd.grad(x * w, {"x": x, "w": w}), {"x": [5.0], "w": [3.0]})


@claim(
    "autograd-grad.inputs-dict-subclass",
    docs=(GRAD, "torch.autograd.backward", "torch.Tensor.backward"),
)
def only_a_plain_dict_is_accepted(torch: Torch) -> None:
    """grad() and backward() take a plain dict of inputs, and refuse an OrderedDict."""
    x = torch.tensor([3.0], requires_grad=True)
    ordered = collections.OrderedDict(x=x)
    expect(torch.autograd.grad(x * 5, dict(ordered)), {"x": [5.0]})
    with raises(TypeError, like="OrderedDict"):
        torch.autograd.grad(x * 5, ordered)
    with raises(TypeError, like="OrderedDict"):
        torch.autograd.backward(x * 5, inputs=ordered)
    with raises(TypeError, like="OrderedDict"):
        (x * 5).backward(inputs=ordered)


@claim("autograd-grad.batched", docs=GRAD)
def batched_vectors_give_batched_gradients(torch: Torch) -> None:
    """With is_grads_batched=True, which is not the default, each row is a vector of its own."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    vectors = torch.tensor([[1.0, 0.0], [0.0, 1.0], [3.0, -1.0]])
    gradients = torch.autograd.grad(x * x, x, vectors, is_grads_batched=True)
    expect(gradients, [[[4.0, 0.0], [0.0, 10.0], [12.0, -10.0]]])
    with raises(RuntimeError, like="shape|size"):
        torch.autograd.grad(x * x, x, vectors)


@claim("autograd-grad.batched-in-one-pass", docs=GRAD)
def a_batch_takes_one_backward_pass(torch: Torch) -> None:
    """A batch of vectors goes through the graph in one pass, each tensor keeping its shape."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x * 3
    shapes: list[Any] = []
    y.register_hook(lambda grad: shapes.append(list(grad.shape)))
    vectors = torch.tensor([[1.0, 0.0], [0.0, 1.0], [3.0, -1.0]])
    torch.autograd.grad(y * y, x, vectors, is_grads_batched=True)
    expect(shapes, [[2]])


@claim("autograd-grad.create-graph-no-cycle", docs="torch.autograd.backward")
def a_returned_gradient_is_not_tied_to_its_leaf(torch: Torch) -> None:
    """The graph of a gradient from grad() is freed with its last name, while the leaf lives on."""

    def marker(grad: Any) -> None:
        """A hook lives exactly as long as the graph that it is on."""

    x = torch.tensor([3.0], requires_grad=True)
    (gradient,) = torch.autograd.grad(x * x, x, create_graph=True)
    gradient.register_hook(marker)
    reference = weakref.ref(marker)
    del marker
    expect(reference() is None, False)
    del gradient
    expect(reference() is None, True)


@claim("autograd-grad.higher-level-takes-tensors", docs="autograd")
def other_arguments_are_captured_in_a_lambda(torch: Torch) -> None:
    """jacobian() takes functions from tensors to tensors; a lambda supplies anything else."""

    def scale(x: Any, factor: Any, negate: bool) -> Any:
        return -x * factor if negate else x * factor

    jacobian = torch.autograd.functional.jacobian
    x, factor = torch.tensor([2.0]), torch.tensor([5.0])
    with raises(TypeError, like="tensor"):
        jacobian(scale, (x, factor, True))
    with raises(TypeError, like="tensor"):
        jacobian(lambda x: (x * factor, True), x)
    expect(jacobian(lambda x: scale(x, factor, negate=True), x), [[-5.0]])


@claim("autograd-grad.materialize-grads-constant", docs=GRAD)
def materialized_zeros_have_no_graph_by_default(torch: Torch) -> None:
    """Without create_graph, materialized zeros require no grad, like any other result."""
    x = torch.tensor([3.0], requires_grad=True)
    unused = torch.tensor([5.0], requires_grad=True)
    gradients = torch.autograd.grad(x * x, [x, unused], materialize_grads=True)
    expect([gradient.requires_grad for gradient in gradients], [False, False])


@claim("autograd-grad.batched-materialized", docs=GRAD)
def materialized_zeros_are_batched_too(torch: Torch) -> None:
    """With is_grads_batched=True, the zeros for an unused input have a row for each vector."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    idle = torch.tensor([5.0], requires_grad=True)
    vectors = torch.tensor([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
    used, unused = torch.autograd.grad(
        x * x, (x, idle), vectors, is_grads_batched=True, materialize_grads=True
    )
    expect(used, [[2.0, 0.0], [0.0, 4.0], [2.0, 4.0]])
    expect(unused, [[0.0], [0.0], [0.0]])
