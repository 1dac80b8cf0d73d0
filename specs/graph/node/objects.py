"""The graph as an object: nodes, their hooks, gradient edges and version counters."""

from __future__ import annotations

import threading
from typing import Any

from conformance import Torch, claim, expect, raises, warns

HOOK = "torch.autograd.graph.Node.register_hook"
PREHOOK = "torch.autograd.graph.Node.register_prehook"
EDGE = ("torch.autograd.graph.get_gradient_edge", "torch.autograd.graph.GradientEdge")
INCREMENT = "torch.autograd.graph.increment_version"
STALE_STREAM = "torch.autograd.graph.set_override_stale_capture_stream"


@claim("node.grad-fn", docs="autograd")
def only_a_recorded_result_has_a_node(torch: Torch) -> None:
    """grad_fn is set on a result computed in grad mode from a tensor that requires grad."""
    x = torch.tensor([2.0], requires_grad=True)
    constant = torch.tensor([3.0])
    expect((x * constant).grad_fn is None, False)
    expect(x.grad_fn, None)
    expect((constant * constant).grad_fn, None)
    with torch.no_grad():
        expect((x * constant).grad_fn, None)


@claim("node.none-without-derivative", docs="autograd")
def a_comparison_has_no_node(torch: Torch) -> None:
    """An operation with no derivative has no grad_fn, even in grad mode on a tracked input."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    expect((x > 3).grad_fn, None)
    expect(x.long().grad_fn, None)
    expect((x - 3).grad_fn is None, False)


@claim("node.is-a-node", docs="autograd")
def every_grad_fn_is_a_node(torch: Torch) -> None:
    """The grad_fn of a built-in operation and of a custom Function are instances of Node."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 3

    x = torch.tensor([2.0], requires_grad=True)
    expect(isinstance(x.sin().grad_fn, torch.autograd.graph.Node), True)
    expect(isinstance(Triple.apply(x).grad_fn, torch.autograd.graph.Node), True)
    expect(isinstance(x, torch.autograd.graph.Node), False)


@claim("node.name", docs="torch.autograd.graph.Node.name")
def a_node_is_named_after_its_operation(torch: Torch) -> None:
    """name() gives the operation's name followed by Backward, and perhaps a number."""
    x = torch.tensor([2.0], requires_grad=True)
    expect(x.clone().grad_fn.name().rstrip("0123456789"), "CloneBackward")
    expect((x * x).grad_fn.name().rstrip("0123456789"), "MulBackward")


@claim("node.metadata", docs="torch.autograd.graph.Node.metadata")
def each_node_has_a_dict_of_its_own(torch: Torch) -> None:
    """metadata is an attribute, and not a method, that holds a lasting dict for each node."""
    y = torch.tensor([2.0], requires_grad=True) * 3
    z = y * 5
    y.grad_fn.metadata["layer"] = "first"
    expect(z.grad_fn.next_functions[0][0].metadata, {"layer": "first"})
    expect(z.grad_fn.metadata, {})
    expect(callable(z.grad_fn.metadata), False)


@claim("node.next-functions", docs=("autograd", "torch.autograd.graph.Node.next_functions"))
def a_node_points_to_the_nodes_of_its_inputs(torch: Torch) -> None:
    """next_functions gives each input's node and result number, with None for a constant."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    second = x.unbind(0)[1]
    product = torch.tensor(3.0) * second
    (constant_node, _), (node, number) = product.grad_fn.next_functions
    expect(constant_node, None)
    expect(node is second.grad_fn, True)
    expect(number, 1)


@claim("node.one-accumulator", docs="autograd")
def all_uses_of_a_leaf_share_one_node(torch: Torch) -> None:
    """Every use of a leaf leads to one final node, which knows the leaf as its variable."""
    x = torch.tensor([2.0], requires_grad=True)
    y, z = x.sin(), x.exp()
    accumulator = y.grad_fn.next_functions[0][0]
    expect(z.grad_fn.next_functions[0][0] is accumulator, True)
    expect(accumulator.variable is x, True)
    expect(accumulator.next_functions, [])


@claim("node.saved-attributes", docs="autograd")
def saved_values_are_attributes_of_the_node(torch: Torch) -> None:
    """What an operation saved for backward can be read from its grad_fn."""
    x = torch.tensor([4.0, 9.0], requires_grad=True)
    root, sine = x.sqrt(), x.sin()
    expect(root.grad_fn._saved_result, [2.0, 3.0])
    expect(sine.grad_fn._saved_self, [4.0, 9.0])


@claim("node.hook-arguments", docs=HOOK)
def a_hook_sees_both_sides_of_its_node(torch: Torch) -> None:
    """In every pass, a node's hook gets the gradients of its inputs, then those of its outputs."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    y = x * w
    seen: list[Any] = []
    y.grad_fn.register_hook(lambda inputs, outputs: seen.append((inputs, outputs)))
    (y * 3).backward(retain_graph=True)
    expect(seen, [([[15.0], [6.0]], [[3.0]])])
    expect([x.grad, w.grad], [[15.0], [6.0]])
    (y * 7).backward()
    expect(seen[1:], [([[35.0], [14.0]], [[7.0]])])


@claim("node.hook-replaces", docs=HOOK)
def a_hook_replaces_the_gradients_of_the_inputs(torch: Torch) -> None:
    """What a node's hook returns goes to the next hook, and then to the node's inputs."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    y = x * w
    y.grad_fn.register_hook(lambda inputs, outputs: (inputs[0] + 1, inputs[1]))
    y.grad_fn.register_hook(lambda inputs, outputs: (inputs[0] * 10, inputs[1] + 100))
    (y * 3).backward()
    expect([x.grad, w.grad], [[160.0], [106.0]])


@claim("node.prehook-arguments", docs=PREHOOK)
def a_prehook_sees_the_gradients_of_the_outputs(torch: Torch) -> None:
    """In every pass, a node's pre-hook gets one gradient an output, None for an unused one."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    first, second = x.unbind(0)
    seen: list[Any] = []
    first.grad_fn.register_prehook(seen.append)
    (first * second).backward()
    (second * 7).backward()
    expect(seen, [[5.0, 2.0], [None, 7.0]])
    expect(x.grad, [5.0, 9.0])


@claim("node.prehook-replaces", docs=PREHOOK)
def a_prehook_replaces_what_the_node_receives(torch: Torch) -> None:
    """What a node's pre-hook returns goes to the next pre-hook, and then into the node."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x * 5
    y.grad_fn.register_prehook(lambda outputs: (outputs[0] + 1,))
    y.grad_fn.register_prehook(lambda outputs: (outputs[0] * 10,))
    (y * 3).backward()
    expect(x.grad, [200.0])


@claim(
    "node.hook-remove",
    docs=(HOOK, PREHOOK),
    cases={"hook": {"method": "register_hook"}, "prehook": {"method": "register_prehook"}},
)
def a_handle_removes_its_hook_from_the_node(torch: Torch, method: str) -> None:
    """remove() takes that one hook or pre-hook off its node."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x.clone()
    register = getattr(y.grad_fn, method)
    handle = register(lambda gradients, *rest: (gradients[0] * 100,))
    register(lambda gradients, *rest: (gradients[0] + 1,))
    (y * 3).backward()
    expect(x.grad, [301.0])
    handle.remove()
    (y * 3).backward()
    expect(x.grad, [305.0])


@claim(
    "node.hook-count",
    docs=(HOOK, PREHOOK),
    cases={"hook": {"method": "register_hook"}, "prehook": {"method": "register_prehook"}},
)
def a_hook_must_return_as_many_gradients_as_it_got(torch: Torch, method: str) -> None:
    """backward() raises when a node's hook or pre-hook returns too many gradients."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x.clone()
    handle = getattr(y.grad_fn, method)(lambda gradients, *rest: (gradients[0], gradients[0]))
    with raises(RuntimeError, like="number|expected"):
        (y * 3).backward()
    handle.remove()
    (y * 3).backward()
    expect(x.grad, [3.0])


@claim(
    "node.hook-needs-execution",
    docs=(HOOK, PREHOOK),
    cases={"hook": {"method": "register_hook"}, "prehook": {"method": "register_prehook"}},
)
def a_node_that_does_not_run_calls_no_hook(torch: Torch, method: str) -> None:
    """A node's hooks stay silent when autograd.grad() only collects the gradient of its result."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x * 5
    seen: list[str] = []
    getattr(y.grad_fn, method)(lambda *gradients: seen.append("called"))
    expect(torch.autograd.grad(y * 3, y), [[3.0]])
    expect(seen, [])
    torch.autograd.grad(y * 3, x)
    expect(seen, ["called"])


@claim("node.hook-registered-while-running", docs=HOOK)
def a_hook_added_by_the_running_node_still_replaces(torch: Torch) -> None:
    """A hook registered while its node runs can still replace the gradients of the inputs."""

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            y.grad_fn.register_hook(lambda inputs, outputs: (inputs[0] + 100,))
            return grad * 2

    x = torch.tensor([5.0], requires_grad=True)
    y = Double.apply(x)
    (y * 3).backward()
    expect(x.grad, [106.0])


@claim(
    "node.edge-as-input",
    docs=(*EDGE, "torch.autograd.grad"),
    cases={
        "leaf": {"pick": lambda x, second: x, "gradient": [25.0, 20.0]},
        "second-result": {"pick": lambda x, second: second, "gradient": 20.0},
    },
)
def an_edge_stands_for_its_tensor(torch: Torch, pick: Any, gradient: Any) -> None:
    """autograd.grad() gives the same gradient for a tensor's GradientEdge as for the tensor."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    first, second = x.unbind(0)
    edge = torch.autograd.graph.get_gradient_edge(pick(x, second))
    expect(torch.autograd.grad(first * second * second, edge), [gradient])


@claim("node.edge-as-output", docs=(*EDGE, "torch.autograd.grad"))
def autograd_grad_can_start_from_an_edge(torch: Torch) -> None:
    """A GradientEdge may stand for an output of autograd.grad()."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    edge = torch.autograd.graph.get_gradient_edge(x * x)
    expect(torch.autograd.grad([edge], [x], [torch.tensor([3.0, -1.0])]), [[12.0, -10.0]])


@claim("node.edge-fields", docs=EDGE)
def an_edge_is_a_node_and_a_result_number(torch: Torch) -> None:
    """A GradientEdge holds the tensor's node, and which of that node's results it is."""
    second = torch.tensor([2.0, 5.0], requires_grad=True).unbind(0)[1]
    edge = torch.autograd.graph.get_gradient_edge(second)
    expect(isinstance(edge, torch.autograd.graph.GradientEdge), True)
    expect(edge.node is second.grad_fn, True)
    expect(edge.output_nr, 1)
    with raises(RuntimeError, like="requires?.grad"):
        torch.autograd.graph.get_gradient_edge(second.detach())


@claim("node.edge-keeps-its-place", docs=EDGE)
def an_edge_does_not_follow_an_in_place_change(torch: Torch) -> None:
    """An edge taken before an in-place change gives the gradient of the earlier value."""
    y = torch.tensor([2.0], requires_grad=True) + 1
    edge = torch.autograd.graph.get_gradient_edge(y)
    y.mul_(5)
    expect(torch.autograd.grad(y * 3, [edge, y]), [[15.0], [3.0]])


@claim("node.edge-not-materialized", docs=(*EDGE, "torch.autograd.grad"))
def an_unused_edge_cannot_get_zeros(torch: Torch) -> None:
    """materialize_grads=True raises for an unused GradientEdge, where its tensor gets zeros."""
    x = torch.tensor([2.0], requires_grad=True)
    unused = torch.tensor([5.0], requires_grad=True)
    edge = torch.autograd.graph.get_gradient_edge(unused)
    expect(torch.autograd.grad(x * 3, unused, materialize_grads=True), [[0.0]])
    with raises(RuntimeError, like="materialize"):
        torch.autograd.grad(x * 3, edge, materialize_grads=True)


@claim(
    "node.increment-version",
    docs=INCREMENT,
    cases={
        "tensor": {"wrap": lambda saved, other: saved},
        "list": {"wrap": lambda saved, other: [other, saved]},
    },
)
def a_reported_change_is_caught_in_backward(torch: Torch, wrap: Any) -> None:
    """After increment_version(), backward() raises as if the saved tensor had been changed."""
    x = torch.tensor([2.0], requires_grad=True)
    saved, other = torch.tensor([5.0]), torch.tensor([7.0])
    y = x * saved
    y.backward(retain_graph=True)
    torch.autograd.graph.increment_version(wrap(saved, other))
    with raises(RuntimeError, like="in-?place"):
        y.backward()
    expect(saved, [5.0])
    expect(x.grad, [5.0])


@claim("node.increment-version-after-raw-write", docs=(INCREMENT, "autograd"))
def a_write_that_autograd_cannot_see_must_be_reported(torch: Torch) -> None:
    """A write through .data spoils a gradient silently, unless increment_version() reports it."""
    x = torch.tensor([2.0], requires_grad=True)
    saved = torch.tensor([5.0])
    y = x * saved
    saved.data.add_(100)
    expect(torch.autograd.grad(y, x, retain_graph=True), [[105.0]])
    torch.autograd.graph.increment_version(saved)
    with raises(RuntimeError, like="in-?place"):
        torch.autograd.grad(y, x)


@claim(
    "node.version-is-automatic",
    docs=(INCREMENT, "autograd"),
    cases={"built-in": {"custom": False}, "mark-dirty": {"custom": True}},
)
def ordinary_changes_report_themselves(torch: Torch, custom: bool) -> None:
    """In-place operations and mark_dirty() raise the version without increment_version()."""

    class AddOne(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            x.data.add_(1)
            ctx.mark_dirty(x)
            return x

    x = torch.tensor([2.0], requires_grad=True)
    saved = x + 3
    y = saved * saved
    expect(torch.autograd.grad(y, x, retain_graph=True), [[10.0]])
    if custom:
        AddOne.apply(saved)
    else:
        saved.add_(1)
    with raises(RuntimeError, like="in-?place"):
        torch.autograd.grad(y, x)


@claim("node.increment-version-twice", docs=INCREMENT)
def reporting_one_change_several_times_is_harmless(torch: Torch) -> None:
    """Further increments for one in-place change leave later gradients as they were."""
    x = torch.tensor([2.0], requires_grad=True)
    y = x + 1
    y.mul_(5)
    torch.autograd.graph.increment_version(y)
    torch.autograd.graph.increment_version(y)
    (y * y).backward()
    expect(x.grad, [150.0])


@claim("node.increment-version-inference", docs=(INCREMENT, "autograd"))
def an_inference_tensor_has_no_version_to_raise(torch: Torch) -> None:
    """increment_version() accepts an inference tensor, which still has no version counter."""
    with torch.inference_mode():
        frozen = torch.tensor([2.0])
    ordinary = torch.tensor([5.0])
    before = ordinary._version
    torch.autograd.graph.increment_version([frozen, ordinary])
    expect(ordinary._version - before, 1)
    with raises(RuntimeError, like="version"):
        frozen._version


@claim("node.version-checked-on-use", docs="autograd")
def a_change_is_noticed_only_when_the_saved_tensor_is_needed(torch: Torch) -> None:
    """A changed saved tensor raises when its node runs, and not when backward() starts."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([3.0], requires_grad=True)
    saved = torch.tensor([5.0])
    y = x * saved
    loss = y + w * w
    saved.add_(100)
    expect(torch.autograd.grad(loss, w, retain_graph=True), [[6.0]])
    with raises(RuntimeError, like="in-?place"):
        torch.autograd.grad(loss, x)


@claim(
    "node.stream-mismatch-warning",
    docs="torch.autograd.graph.set_warn_on_accumulate_grad_stream_mismatch",
    needs="cuda",
)
def the_stream_mismatch_warning_can_be_turned_off(torch: Torch) -> None:
    """A gradient from another stream than its leaf's node warns, unless that is turned off."""
    x = torch.tensor([2.0], device="cuda", requires_grad=True)
    on_default_stream = x * 5
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        on_side_stream = x + x
    torch.autograd.graph.set_warn_on_accumulate_grad_stream_mismatch(False)
    try:
        with warns(None, like="stream"):
            on_side_stream.backward(retain_graph=True)
    finally:
        torch.autograd.graph.set_warn_on_accumulate_grad_stream_mismatch(True)
    with warns(UserWarning, like="stream"):
        on_side_stream.backward()
    expect(on_default_stream, [10.0])


@claim("node.stale-stream-refused", docs=STALE_STREAM, needs="cuda")
def a_node_of_the_default_stream_stops_a_capture(torch: Torch) -> None:
    """By default, backward() raises in a CUDA graph capture on a node of the default stream."""
    x = torch.tensor([2.0], device="cuda", requires_grad=True)
    holds_the_old_node = x * 5
    holds_the_old_node.backward()
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        y = x * 3
        with raises(RuntimeError, like="stream"):
            y.backward()
    expect(x.grad, [5.0])


@claim("node.stale-stream-overridden", docs=STALE_STREAM, needs="cuda")
def the_override_lets_the_capture_go_on(torch: Torch) -> None:
    """With the override on, even if another thread set it, a capture takes over a stale node."""
    override = torch.autograd.graph.set_override_stale_capture_stream
    x = torch.tensor([2.0], device="cuda", requires_grad=True)
    holds_the_old_node = x * 5
    holds_the_old_node.backward()
    captured = torch.cuda.CUDAGraph()
    thread = threading.Thread(target=override, args=(True,))
    thread.start()
    thread.join()
    try:
        with torch.cuda.graph(captured):
            (x * 3).backward()
    finally:
        override(False)
    captured.replay()
    expect(x.grad, [8.0])


@claim("node.hook-unneeded-input", docs=HOOK)
def an_unneeded_gradient_is_not_computed(torch: Torch) -> None:
    """A node's hook gets None for an input whose gradient this pass does not need."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    y = x * w
    seen: list[Any] = []
    y.grad_fn.register_hook(lambda inputs, outputs: seen.append(inputs))
    torch.autograd.grad(y, x, retain_graph=True)
    y.backward()
    expect(seen, [([5.0], None), ([5.0], [2.0])])


@claim("node.hook-drops-gradient", docs=HOOK)
def none_in_the_tuple_drops_that_gradient(torch: Torch) -> None:
    """None inside the tuple that a node's hook returns leaves that input without a gradient."""
    x = torch.tensor([2.0], requires_grad=True)
    w = torch.tensor([5.0], requires_grad=True)
    y = x * w
    y.grad_fn.register_hook(lambda inputs, outputs: (None, inputs[1]))
    y.backward()
    expect([x.grad, w.grad], [None, [2.0]])


@claim("node.name-of-a-function", docs="torch.autograd.graph.Node.name")
def a_custom_node_is_named_after_its_class(torch: Torch) -> None:
    """The node of a custom Function has the name of that class, followed by Backward."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 3

    node = Triple.apply(torch.tensor(2.0, requires_grad=True)).grad_fn
    expect(type(node).__name__, "TripleBackward")
    expect(node.name(), "TripleBackward")


@claim("node.prehook-returns-a-tuple", docs=PREHOOK)
def a_bare_tensor_replaces_nothing(torch: Torch) -> None:
    """A node's pre-hook must return a tuple, even for a single gradient."""
    x = torch.tensor([2.0], requires_grad=True)
    bare, wrapped = x * 3, x * 5
    bare.grad_fn.register_prehook(lambda outputs: outputs[0] * 10)
    wrapped.grad_fn.register_prehook(lambda outputs: (outputs[0] * 10,))
    with raises((TypeError, RuntimeError), like="tuple"):
        bare.backward()
    wrapped.backward()
    expect(x.grad, [50.0])


@claim("node.saved-attributes-are-listed", docs=("autograd", "notes/autograd"))
def dir_shows_what_a_node_saved(torch: Torch) -> None:
    """dir() of a node lists what it saved, under names that start with _saved."""
    x = torch.tensor([4.0], requires_grad=True)
    expect(x.sin().grad_fn._saved_self, [4.0])
    expect([name for name in dir(x.sin().grad_fn) if name.startswith("_saved")], ["_saved_self"])
    expect([name for name in dir(x.exp().grad_fn) if name.startswith("_saved")], ["_saved_result"])
