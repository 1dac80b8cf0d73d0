"""The causes for which a feature may change what a behaviour observes."""

from __future__ import annotations

from typing import NamedTuple

NOTE = "notes/autograd"
BACKWARD = "torch.autograd.backward"
CHECKPOINT = "torch.utils.checkpoint.checkpoint"
HOOKS = "torch.autograd.graph.saved_tensors_hooks"
VMAP = "func.ux_limitations"


class Exemption(NamedTuple):
    cause: str
    """What the document says, in our words."""
    document: str
    words: str
    """A pattern. It covers a behaviour in whose code a name, or a word of a string, matches."""
    claims: tuple[str, ...] = ()
    """Those that depend on the cause, although no word of theirs shows it."""


SAVED_HOOKS = "saved_tensors_hooks|save_on_cpu|allow_mutation_on_saved_tensors"

# The known faults are in saved-hooks.version-check and checkpoint.changed-intermediate.
UNCHECKED_WRITES = Exemption(
    "A hook may keep anything, so a write to what was saved goes unnoticed.",
    HOOKS,
    "inplace|place",
    ("detach.data-assignment-is-missed", "detach.in-place-after-saving"),
)
ONE_PAIR_OF_HOOKS = Exemption(
    "A saved tensor has one pair of hooks, and comes back as what they return.",
    NOTE,
    r"register_hooks|disable_saved_tensors_hooks|_raw_saved_\w+|_saved_\w+",
    ("hooks-around",),
)
INNERMOST_HOOKS = Exemption(
    "Only the innermost hooks apply, and a checkpoint keeps nothing that its region saves.",
    CHECKPOINT,
    SAVED_HOOKS,
)
MORE_OPERATIONS = Exemption(
    "A dispatch mode sees every operation, those of the feature too.",
    "notes/extending",
    "TorchDispatchMode|__torch_dispatch__",
)
RUNS_AGAIN = Exemption(
    "The region runs again, with all that it does beside computing.",
    CHECKPOINT,
    r"calls|events|received|Generator|running_mean",
)
RECOMPUTES_LATER = Exemption(
    "A region must do the same when it is recomputed, so its inputs must keep their flags.",
    CHECKPOINT,
    "requires_grad_",
)
REENTRANT_PASSES = Exemption(
    "The reentrant variant serves only a plain backward() with no inputs.",
    CHECKPOINT,
    "inputs|autograd_grad|create_graph|jacobian|vjp|make_dual",
    ("backward.positional-arguments",),
)
HAS_REENTRANT = REENTRANT_PASSES._replace(words="use_reentrant", claims=())
REENTRANT_FORWARD = Exemption(
    "The reentrant variant saves its arguments, and makes its region's graph only in backward.",
    CHECKPOINT,
    "mark_non_differentiable|weakref|inplace|place|requires_grad_",
    (
        *("backward.nothing-to-free", "checkpoint.changed-path", "in-place.earlier-use"),
        *("hook-order.post-accumulate-mid-pass", "leaf.no-longer-a-leaf"),
        *("saved-hooks.copy-survives-change", "function.ctx-checked-on-access"),
        "checkpoint.untracked-arguments",
    ),
)
OTHER_NODES = Exemption(
    "A result's grad_fn is the last operation that made it, which is now the feature's.",
    NOTE,
    "grad_fn|get_gradient_edge|_base|_is_view|detach_",
    ("graph-recording.explicit-sum",),
)
KEEPS_THE_GRAPH = Exemption("The graph is not freed.", BACKWARD, "freed|weakref|__del__|finalised")
RECORDS_THE_PASS = Exemption(
    "The pass is recorded: gradients require grad, hooks run in grad mode, and .grad is replaced.",
    BACKWARD,
    "reads_requires_grad|is_grad_enabled|register_post_accumulate_grad_hook|data_ptr|stride",
    ("grad-layout.in-place", "leaf.grad-is-not-copied", "leaf.accumulation-is-in-place"),
)
REFUSES_NAN = Exemption(
    "A NaN in the backward pass is an error.",
    "torch.autograd.detect_anomaly",
    "nan|NAN|isnan|is_anomaly_enabled",
)
THREAD_LOCAL = Exemption(
    "Hooks, modes and autocast belong to the thread that entered them.",
    NOTE,
    SAVED_HOOKS
    + r"|autocast|Torch\w+Mode|GraphExecGroup|enforce_grad_layout_policy|meta|\w+_early_stop",
)
PASS_HAS_EFFECTS = Exemption(
    "Each pass runs hooks and Functions again, and adds to a retained gradient.",
    NOTE,
    "append|extend|remove|retain_grad|inputs|GraphExecGroup|context_fn|running_mean",
    (
        *("hooks.post-accumulate-updates", "hooks.post-accumulate-update-with-create-graph"),
        *("checkpoint.same-result", "checkpoint.longer-path", "checkpoint.nested-beside-tracked"),
        "saved-tensors.unpack-may-write",
    ),
)
NEEDS_A_BATCHING_RULE = Exemption(
    "Under vmap a Function needs a rule, and a region may not checkpoint or have side effects.",
    VMAP,
    "checkpoint|ctx|" + SAVED_HOOKS,
    ("hook-in-region",),
)
THREAD_LOCAL_PASS = THREAD_LOCAL._replace(words="GraphExecGroup|enforce_grad_layout_policy")
OWN_THREAD = Exemption(
    "A region's work in another thread is out of reach of what surrounds the region.",
    NOTE,
    "Thread",
)
NO_TRANSFORMS = Exemption(
    "The reverse-mode transforms of torch.func refuse saved-tensor hooks.",
    "torch.autograd.graph.disable_saved_tensors_hooks",
    "func",
)
ONLY_LEAVES = Exemption(
    "Only the named tensors get a gradient, so a node that would complain is not run.",
    BACKWARD,
    "",
    ("leaf.no-longer-a-leaf",),
)
HOLDS_GRADIENTS = Exemption(
    "A hook that runs after a node is given its incoming gradients, which stay alive for it.",
    "torch.autograd.graph.Node.register_hook",
    "boxed_grads_call",
)
ONLY_TENSORS = Exemption(
    "A function under vmap must return tensors, and is given views of its arguments.",
    "torch.func.vmap",
    "",
    (
        *("module-backward.gradients", "module-backward.replace-output-gradient"),
        "detach.data-assignment-is-missed",
    ),
)
NESTED_PASS = Exemption(
    "The option is of one pass, and not of another that a hook starts.",
    BACKWARD,
    "",
    ("hooks.multi-around-nested-pass",),
)
GLOBAL_STATE = Exemption(
    "A region that reads global state may do otherwise when it is recomputed.", CHECKPOINT, "meta"
)
SEES_EVERY_NODE = Exemption(
    "A creation hook sees each node that its thread makes, those of the feature too.",
    "torch.autograd.graph.node_creation_hook",
    "node_creation_hook",
)
