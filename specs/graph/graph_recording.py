"""What autograd records, and how requires_grad decides it."""

from __future__ import annotations

from math import cos, sin
from typing import Any

from conformance import Torch, claim, expect, raises, warns

NOTE = "notes/autograd"


@claim("graph-recording.chain-rule", docs=NOTE)
def backward_applies_the_chain_rule(torch: Torch) -> None:
    """Forward computes values at once, and backward multiplies the slopes along the way back."""
    x = torch.tensor(2.0, requires_grad=True)
    y = (x * x * 3).sin()
    expect(y, sin(12))
    expect(x.grad, None)
    y.backward()
    expect(x.grad, 12 * cos(12))


@claim("graph-recording.reverse-order", docs=NOTE)
def gradients_flow_from_the_output_to_the_inputs(torch: Torch) -> None:
    """Backward reaches a tensor after all its uses, once, with the gradient of the output."""
    seen = []
    x = torch.tensor(2.0, requires_grad=True)
    shared = x * 3
    long_way = shared * 5
    x.register_hook(lambda grad: seen.append(("x", grad.item())))
    shared.register_hook(lambda grad: seen.append(("shared", grad.item())))
    long_way.register_hook(lambda grad: seen.append(("long way", grad.item())))
    (long_way * 7 + shared).backward()
    expect(seen, [("long way", 7.0), ("shared", 36.0), ("x", 108.0)])


@claim("graph-recording.entry-point", docs=NOTE)
def grad_fn_leads_back_to_the_leaves(torch: Torch) -> None:
    """From a result's grad_fn, the edges lead through each operation to the input tensors."""
    x = torch.tensor(2.0, requires_grad=True)
    w = torch.tensor(3.0, requires_grad=True)
    inner = x.sin()
    (left, _), (right, _) = (inner * w).grad_fn.next_functions
    expect(left is inner.grad_fn, True)
    expect(left.next_functions[0][0].variable is x, True)
    expect(right.variable is w, True)
    expect(len(right.next_functions), 0)


@claim("graph-recording.built-in-node", docs=NOTE)
def a_built_in_node_is_not_a_function_object(torch: Torch) -> None:
    """A built-in operation's node is no autograd.Function; calling it evaluates the derivative."""
    node = torch.tensor([2.0], requires_grad=True).sin().grad_fn
    expect(isinstance(node, torch.autograd.Function), False)
    expect(callable(node), True)
    expect(node(torch.tensor([3.0])), [3 * cos(2)])


@claim("graph-recording.control-flow", docs=NOTE)
def each_run_records_its_own_graph(torch: Torch) -> None:
    """Each run is differentiated along the branches and loop turns that it really took."""
    x = torch.tensor(3.0, requires_grad=True)
    gradients = []
    for limit in (5, 50, 20):
        y = x
        while y.item() < limit:
            y = y * x
        loss = -y if limit == 20 else y
        gradients.append(torch.autograd.grad(loss, x)[0])
    expect(gradients, [6.0, 108.0, -27.0])


@claim(
    "graph-recording.any-input",
    docs=NOTE,
    cases={
        "constant/constant": {"left": False, "right": False, "recorded": False},
        "constant/tracked": {"left": False, "right": True, "recorded": True},
        "tracked/constant": {"left": True, "right": False, "recorded": True},
        "tracked/tracked": {"left": True, "right": True, "recorded": True},
    },
)
def one_tracked_input_is_enough(torch: Torch, left: bool, right: bool, recorded: bool) -> None:
    """An operation is recorded, and its result requires grad, exactly if some input does."""
    a = torch.tensor([2.0], requires_grad=left)
    b = torch.tensor([3.0], requires_grad=right)
    for result in (a * b, torch.cat([a, b])):
        expect([result.grad_fn is not None, result.requires_grad], [recorded, recorded])


@claim("graph-recording.default-flag", docs=NOTE)
def only_parameters_require_grad_by_default(torch: Torch) -> None:
    """A new tensor needs no gradient; a Parameter made from it does, and is a leaf."""
    tensor = torch.tensor([2.0])
    parameter = torch.nn.Parameter(tensor)
    expect([tensor.requires_grad, parameter.requires_grad], [False, True])
    expect([parameter.is_leaf, parameter.grad_fn is None], [True, True])
    expect(torch.nn.Parameter(tensor, requires_grad=False).requires_grad, False)


@claim("graph-recording.who-accumulates", docs=NOTE)
def only_tracked_leaves_get_a_grad(torch: Torch) -> None:
    """Backward passes through non-leaves, and fills .grad only on leaves that require grad."""
    x = torch.tensor(2.0, requires_grad=True)
    constant = torch.tensor(3.0)
    middle = x * constant
    (middle * 5).backward()
    expect([x.grad, constant.grad, middle.grad], [15.0, None, None])


@claim("graph-recording.frozen-parameter", docs=NOTE)
def a_frozen_parameter_gets_no_grad(torch: Torch) -> None:
    """A frozen parameter gets no .grad, and what depends on it alone is not recorded."""
    frozen = torch.nn.Parameter(torch.tensor(2.0))
    trained = torch.nn.Parameter(torch.tensor(3.0))
    frozen.requires_grad_(False)
    features = frozen * 5
    (features * trained).backward()
    expect(features.grad_fn is None, True)
    expect([frozen.grad, trained.grad], [None, 10.0])


@claim("graph-recording.through-frozen-parameter", docs=NOTE)
def a_frozen_layer_still_passes_gradients_on(torch: Torch) -> None:
    """An operation on a frozen parameter is still recorded if another input requires grad."""
    earlier = torch.nn.Parameter(torch.tensor(3.0))
    frozen = torch.nn.Parameter(torch.tensor(2.0))
    frozen.requires_grad_(False)
    output = earlier * frozen
    expect(output.grad_fn is None, False)
    output.backward()
    expect([earlier.grad, frozen.grad], [2.0, None])


@claim("graph-recording.flag-changed-after-forward", docs=NOTE)
def the_flag_counts_in_both_passes(torch: Torch) -> None:
    """A leaf gets a .grad only if it requires grad during forward and still does in backward."""
    always = torch.tensor(2.0, requires_grad=True)
    forward_only = torch.tensor(3.0, requires_grad=True)
    backward_only = torch.tensor(5.0)
    loss = always * forward_only * backward_only
    forward_only.requires_grad_(False)
    backward_only.requires_grad_(True)
    loss.backward()
    expect([always.grad, forward_only.grad, backward_only.grad], [15.0, None, None])


@claim("graph-recording.module-flag", docs=NOTE)
def a_module_sets_the_flag_of_all_its_parameters(torch: Torch) -> None:
    """Module.requires_grad_() sets the flag on every parameter, those of submodules too."""
    model = torch.nn.Module()
    model.weight = torch.nn.Parameter(torch.tensor(2.0))
    model.inner = torch.nn.Module()
    model.inner.weight = torch.nn.Parameter(torch.tensor(3.0))
    expect([p.requires_grad for p in model.parameters()], [True, True])
    model.requires_grad_(False)
    expect([model.weight.requires_grad, model.inner.weight.requires_grad], [False, False])
    model.requires_grad_()
    expect([model.weight.requires_grad, model.inner.weight.requires_grad], [True, True])


@claim("graph-recording.training-step", docs=NOTE)
def an_update_under_no_grad_is_not_recorded(torch: Torch) -> None:
    """A weight updated in place under no_grad stays a leaf, ready for the next forward pass."""
    weight = torch.nn.Parameter(torch.tensor(4.0))
    gradients = []
    for _ in range(2):
        (gradient,) = torch.autograd.grad(weight * weight, weight)
        gradients.append(gradient)
        with torch.no_grad():
            weight -= gradient / 8
    expect(gradients, [8.0, 6.0])
    expect([weight, weight.is_leaf, weight.requires_grad], [2.25, True, True])


@claim("graph-recording.flag-in-inference-mode", docs=NOTE)
def inference_mode_does_not_clear_every_flag(torch: Torch) -> None:
    """In inference mode a result needs no gradient, but a leaf and a factory keep their say."""
    x = torch.tensor([2.0], requires_grad=True)
    with torch.inference_mode():
        expect((x * 3).requires_grad, False)
        expect([x.requires_grad, torch.ones(1, requires_grad=True).requires_grad], [True, True])


@claim("graph-recording.initialisers", docs=NOTE)
def initialisers_are_not_recorded(torch: Torch) -> None:
    """An nn.init function writes to a parameter in grad mode without recording anything."""
    weight = torch.nn.Parameter(torch.tensor([2.0, 3.0]))
    torch.nn.init.constant_(weight, 7.0)
    expect([weight, weight.is_leaf, weight.requires_grad], [[7.0, 7.0], True, True])


@claim("graph-recording.several-uses", docs=NOTE)
def the_gradients_of_all_uses_are_summed(torch: Torch) -> None:
    """A tensor that is used several times gets the sum of the gradients of its uses."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    y = x * 10
    (y * 2 + y * 5 + x * x).sum().backward()
    expect(x.grad, [74.0, 76.0])


@claim("graph-recording.explicit-sum", docs=NOTE)
def a_function_can_hand_out_one_tensor_per_use(torch: Torch) -> None:
    """A Function that returns its input twice yields two views, whose gradients arrive apart."""
    received = []

    class Fork(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x, x

        @staticmethod
        def backward(ctx: Any, first: Any, second: Any) -> Any:
            received.extend([first, second])
            return first + second

    leaf = torch.tensor([3.0], requires_grad=True)
    x = leaf.clone()
    left, right = Fork.apply(x)
    expect([left is x, right is x, left is right], [False, False, False])
    (left * 2 + right * 5).sum().backward()
    expect(received, [[2.0], [5.0]])
    expect(leaf.grad, [7.0])
    with raises(RuntimeError, like="view"):
        left.add_(1)
    x.detach().fill_(9.0)
    expect([left.detach(), right.detach()], [[9.0], [9.0]])


@claim(
    "graph-recording.no-implicit-sum",
    docs=NOTE,
    cases={
        "method": {"run": lambda torch, y, x, **flag: y.backward(**flag)},
        "backward": {"run": lambda torch, y, x, **flag: torch.autograd.backward(y, **flag)},
        "grad": {"run": lambda torch, y, x, **flag: torch.autograd.grad(y, x, **flag)},
    },
)
def implicit_sums_can_be_forbidden(torch: Torch, run: Any) -> None:
    """With disallow_implicit_grad_accumulation, backward raises if a tensor was used twice."""
    x = torch.tensor(3.0, requires_grad=True)
    run(torch, x.sin() * 2, x, disallow_implicit_grad_accumulation=True)
    twice = x.sin()
    with raises(RuntimeError, like="implicit|accumulat"):
        run(torch, twice * 2 + twice * 5, x, disallow_implicit_grad_accumulation=True)


@claim("graph-recording.no-implicit-sum-forked", docs=NOTE)
def an_explicit_sum_is_allowed(torch: Torch) -> None:
    """A Function that sums the gradients of its own outputs is no implicit accumulation."""

    class Fork(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x, x

        @staticmethod
        def backward(ctx: Any, first: Any, second: Any) -> Any:
            return first + second

    x = torch.tensor(3.0, requires_grad=True)
    left, right = Fork.apply(x.clone())
    (left * 2 + right * 5).backward(disallow_implicit_grad_accumulation=True)
    expect(x.grad, 7.0)


@claim("graph-recording.no-implicit-sum-traceback", docs=NOTE)
def anomaly_mode_locates_the_second_use(torch: Torch) -> None:
    """In anomaly mode, a forbidden implicit sum also reports where in forward it came from."""
    x = torch.tensor(3.0, requires_grad=True)
    torch.autograd.grad(x.sin(), x, disallow_implicit_grad_accumulation=True)
    with torch.autograd.detect_anomaly():
        twice = x.sin()
        loss = twice * 2 + twice * 5
        with warns(UserWarning, like="traceback"):
            with raises(RuntimeError, like="implicit|accumulat"):
                loss.backward(disallow_implicit_grad_accumulation=True)


@claim("graph-recording.no-implicit-sum-nested", docs=NOTE)
def a_nested_backward_inherits_the_ban(torch: Torch) -> None:
    """The ban on implicit sums also holds in a backward pass that the outer one starts."""
    x = torch.tensor(3.0, requires_grad=True)
    torch.autograd.grad(x.sin(), x, disallow_implicit_grad_accumulation=True)

    def use_twice(t: Any) -> Any:
        inner = t.sin()
        return inner * 2 + inner * 5

    once = torch.utils.checkpoint.checkpoint(torch.sin, x, use_reentrant=True)
    once.backward(disallow_implicit_grad_accumulation=True)
    x.grad = None
    twice = torch.utils.checkpoint.checkpoint(use_twice, x, use_reentrant=True)
    with raises(RuntimeError, like="implicit|accumulat"):
        twice.backward(disallow_implicit_grad_accumulation=True)


@claim("graph-recording.no-implicit-sum-second-order", docs=NOTE)
def a_gradient_graph_has_implicit_sums_of_its_own(torch: Torch) -> None:
    """A forward pass that uses each tensor once may still break the ban in a second backward."""
    x = torch.tensor(3.0, requires_grad=True)
    y = x.clone().sin().exp()
    (slope,) = torch.autograd.grad(
        y, x, create_graph=True, disallow_implicit_grad_accumulation=True
    )
    with raises(RuntimeError, like="implicit|accumulat"):
        slope.backward(disallow_implicit_grad_accumulation=True)
