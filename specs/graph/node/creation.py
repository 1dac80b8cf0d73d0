"""node_creation_hook: which nodes reach the hook, when, and in what state."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from conformance import Torch, claim, expect, raises

HOOK = "torch.autograd.graph.node_creation_hook"


@claim("node.creation-each-node-once", docs=HOOK)
def the_hook_gets_each_node_made_in_its_block(torch: Torch) -> None:
    """The hook gets each node made inside the block once, as its only argument, and no other."""
    calls = []
    start = torch.tensor([2.0, 5.0], requires_grad=True).clone()
    with torch.autograd.graph.node_creation_hook(lambda *arguments: calls.append(arguments)):
        sine = start.sin()
        start.detach().cos()
        first, second = sine.unbind(0)
    first * second
    expect([len(arguments) for arguments in calls], [1, 1])
    expect([calls[0][0] is sine.grad_fn, calls[1][0] is second.grad_fn], [True, True])


@claim("node.creation-node-is-complete", docs=HOOK)
def the_node_is_wired_and_has_saved_its_tensors(torch: Torch) -> None:
    """Inside the hook a node already has its edges, its saved tensors and all its outputs."""
    seen = []
    start = torch.tensor([4.0, 9.0], requires_grad=True).clone()

    def inspect(node: Any) -> None:
        seen.append((node.next_functions[0][0] is start.grad_fn, node._saved_result.tolist()))

    with torch.autograd.graph.node_creation_hook(inspect):
        start.sqrt()
    expect(seen, [(True, [2.0, 3.0])])
    outputs = []
    with torch.autograd.graph.node_creation_hook(lambda n: outputs.append(len(n._input_metadata))):
        start.unbind(0)
    expect(outputs, [2])


@claim("node.creation-annotates", docs=HOOK)
def the_hook_can_label_a_node_and_hook_its_backward(torch: Torch) -> None:
    """Metadata and backward hooks that the hook puts on a node are in force during backward."""

    def annotate(node: Any) -> None:
        node.metadata["region"] = "encoder"
        node.register_prehook(lambda outputs: (outputs[0] + 1,))
        node.register_hook(lambda inputs, outputs: (inputs[0] * 10,))

    x = torch.tensor(2.0, requires_grad=True)
    start = x.clone()
    with torch.autograd.graph.node_creation_hook(annotate):
        y = -start
    (y * 3).backward()
    expect(y.grad_fn.metadata["region"], "encoder")
    expect(x.grad, -40.0)


@claim("node.creation-thread-local", docs=HOOK)
def another_thread_does_not_reach_the_hook(torch: Torch) -> None:
    """Nodes that another thread makes while the block is open do not reach its hook."""
    nodes: list[Any] = []
    start = torch.tensor(2.0, requires_grad=True).clone()
    with torch.autograd.graph.node_creation_hook(nodes.append):
        with ThreadPoolExecutor(max_workers=1) as pool:
            there = pool.submit(start.cos).result()
        here = start.sin()
    expect(there.requires_grad, True)
    expect([node is here.grad_fn for node in nodes], [True])


@claim("node.creation-during-backward", docs=HOOK)
def nodes_made_by_a_backward_pass_reach_the_hook(torch: Torch) -> None:
    """The nodes of create_graph=True and of a checkpoint's recomputation reach the hook too."""
    nodes: list[Any] = []
    watching = torch.autograd.graph.node_creation_hook(nodes.append)
    x = torch.tensor(2.0, requires_grad=True)
    y = x.sin()
    with watching:
        torch.autograd.grad(y, x, retain_graph=True)
        expect(len(nodes), 0)
        (slope,) = torch.autograd.grad(y, x, create_graph=True)
    expect(any(node is slope.grad_fn for node in nodes), True)
    nodes.clear()
    checkpoint = torch.utils.checkpoint.checkpoint
    checkpointed = checkpoint(lambda x: x.exp().sin(), x, use_reentrant=False)
    with watching:
        checkpointed.backward()
    expect(any(node.name().startswith("ExpBackward") for node in nodes), True)


@claim("node.creation-nesting", docs=HOOK)
def nested_hooks_all_run_outermost_first(torch: Torch) -> None:
    """In nested blocks every open hook runs for a node, the outermost first."""
    order = []
    start = torch.tensor(2.0, requires_grad=True).clone()
    with torch.autograd.graph.node_creation_hook(lambda node: order.append("outer")):
        with torch.autograd.graph.node_creation_hook(lambda node: order.append("inner")):
            start.sin()
        start.cos()
    expect(order, ["outer", "inner", "outer"])


@claim("node.creation-no-node-in-the-hook", docs=HOOK)
def the_hook_must_not_record_an_operation(torch: Torch) -> None:
    """An operation that would make a node raises inside the hook; an unrecorded one is fine."""
    start = torch.tensor(2.0, requires_grad=True).clone()
    results = []
    with torch.autograd.graph.node_creation_hook(lambda node: results.append(start.detach() * 5)):
        start * 3
    expect(results, [10.0])
    recording = torch.autograd.graph.node_creation_hook(lambda node: results.append(start * 5))
    with recording, raises(RuntimeError, like="inside|within"):
        start * 3


@claim("node.creation-returns-none", docs=HOOK)
def the_hook_must_return_none(torch: Torch) -> None:
    """The operation that made the node raises if the hook returns anything but None."""
    start = torch.tensor(2.0, requires_grad=True).clone()
    with torch.autograd.graph.node_creation_hook(lambda node: None):
        expect(start * 3, 6.0)
    returning = torch.autograd.graph.node_creation_hook(lambda node: node)
    with returning, raises(RuntimeError, like="None"):
        start * 3


@claim("node.creation-accumulator", docs=HOOK)
def a_leafs_node_is_announced_again_only_after_it_was_freed(torch: Torch) -> None:
    """A leaf's node is made at its first use, and is reused for as long as a graph holds it."""
    is_accumulator = []
    x = torch.tensor(2.0, requires_grad=True)
    with torch.autograd.graph.node_creation_hook(
        lambda node: is_accumulator.append("AccumulateGrad" in node.name())
    ):
        holder = x.sin()
        x.cos()
        expect(is_accumulator, [True, False, False])
        del holder
        x.exp()
    expect(is_accumulator[3:], [True, False])


@claim(
    "node.creation-training-loop",
    docs=HOOK,
    cases={
        "loss-dropped": {"keep_loss": False, "announced": 3},
        "loss-kept": {"keep_loss": True, "announced": 1},
    },
)
def backward_alone_does_not_free_a_leafs_node(
    torch: Torch, keep_loss: bool, announced: int
) -> None:
    """A loop makes a leaf's node anew only if the last loss is dropped before the next forward."""
    names = []
    weight = torch.tensor(2.0, requires_grad=True)
    with torch.autograd.graph.node_creation_hook(lambda node: names.append(node.name())):
        for _ in range(3):
            loss = weight * weight
            loss.backward()
            if not keep_loss:
                del loss
    expect(sum("AccumulateGrad" in name for name in names), announced)
    expect(weight.grad, 12.0)
