"""Each feature, with the causes for which it may change what a behaviour observes."""

from __future__ import annotations

from typing import NamedTuple

from . import _exemptions as may
from . import _features as kinds


class Entry(NamedTuple):
    kind: type[kinds.Feature]
    words: str
    """What it adds to a behaviour, as the exemptions of a second feature see it."""
    exemptions: tuple[may.Exemption, ...] = ()


FEATURES = {
    "saved-hooks": Entry(
        kinds.SavedHooks,
        "saved_tensors_hooks",
        (may.UNCHECKED_WRITES, may.ONE_PAIR_OF_HOOKS, may.MORE_OPERATIONS, may.NO_TRANSFORMS),
    ),
    "save-on-cpu": Entry(
        kinds.SaveOnCpu,
        "save_on_cpu",
        (may.UNCHECKED_WRITES, may.ONE_PAIR_OF_HOOKS, may.MORE_OPERATIONS, may.NO_TRANSFORMS),
    ),
    "checkpoint": Entry(
        kinds.Checkpoint,
        "checkpoint",
        (
            may.UNCHECKED_WRITES,
            may.ONE_PAIR_OF_HOOKS,
            may.INNERMOST_HOOKS,
            may.RUNS_AGAIN,
            may.RECOMPUTES_LATER,
            may.MORE_OPERATIONS,
            may.OWN_THREAD,
        ),
    ),
    "reentrant-checkpoint": Entry(
        kinds.ReentrantCheckpoint,
        "checkpoint use_reentrant ctx",
        (
            may.REENTRANT_PASSES,
            may.RUNS_AGAIN,
            may.OTHER_NODES,
            may.MORE_OPERATIONS,
            may.REENTRANT_FORWARD,
            may.GLOBAL_STATE,
            may.SEES_EVERY_NODE,
            may.OWN_THREAD,
        ),
    ),
    "anomaly": Entry(kinds.Anomaly, "detect_anomaly", (may.REFUSES_NAN,)),
    "tensor-hooks": Entry(kinds.TensorHooks, "register_hook"),
    "node-hooks": Entry(kinds.NodeHooks, "register_prehook", (may.HOLDS_GRADIENTS,)),
    "retain-graph": Entry(
        kinds.RetainGraph,
        "retain_graph",
        (may.KEEPS_THE_GRAPH, may.NESTED_PASS, may.SEES_EVERY_NODE),
    ),
    "create-graph": Entry(
        kinds.CreateGraph,
        "create_graph",
        (may.KEEPS_THE_GRAPH, may.RECORDS_THE_PASS, may.SEES_EVERY_NODE),
    ),
    "inputs": Entry(kinds.NamedInputs, "inputs", (may.HAS_REENTRANT, may.ONLY_LEAVES)),
    "function": Entry(
        kinds.PassThroughFunction, "generate_vmap_rule", (may.OTHER_NODES, may.MORE_OPERATIONS)
    ),
    "function-mode": Entry(kinds.FunctionMode, "TorchFunctionMode"),
    "dispatch-mode": Entry(kinds.DispatchMode, "TorchDispatchMode"),
    "forward-thread": Entry(kinds.ForwardThread, "Thread", (may.THREAD_LOCAL, may.SEES_EVERY_NODE)),
    "backward-thread": Entry(
        kinds.BackwardThread, "", (may.THREAD_LOCAL_PASS, may.SEES_EVERY_NODE)
    ),
    "vmap": Entry(
        kinds.BatchOfOne,
        "vmap",
        (
            may.NEEDS_A_BATCHING_RULE,
            may.OTHER_NODES,
            may.MORE_OPERATIONS,
            may.ONLY_TENSORS,
            may.OWN_THREAD,
        ),
    ),
    "second-call": Entry(
        kinds.SecondCall, "", (may.RUNS_AGAIN, may.MORE_OPERATIONS, may.SEES_EVERY_NODE)
    ),
    "second-pass": Entry(kinds.SecondPass, "", (may.PASS_HAS_EFFECTS,)),
    "twice": Entry(kinds.Twice, ""),
}
