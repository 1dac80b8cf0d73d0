"""The causes for which a feature may change what a behaviour observes."""

from __future__ import annotations

from typing import Mapping, NamedTuple

NOTE = "notes/autograd"
BACKWARD = "torch.autograd.backward"
CHECKPOINT = "torch.utils.checkpoint.checkpoint"
HOOKS = "torch.autograd.graph.saved_tensors_hooks"
VMAP = "torch.func.vmap"
NO_SENTENCE: Mapping[str, tuple[str, ...]] = {}  # The cause is only what PyTorch was seen to do.


class Exemption(NamedTuple):
    cause: str
    """In our words."""
    stated_by: Mapping[str, tuple[str, ...]]
    """For each document, the hashes of the statements that state the cause."""
    words: str
    """A pattern. It covers a behaviour in whose code a name, or a word of a string, matches."""
    claims: tuple[str, ...] = ()
    """Those that depend on the cause, although no word of theirs shows it."""
    unstated: str = ""
    """The part of the cause that those statements leave out, and that PyTorch was seen to do."""


SAVED_HOOKS = "saved_tensors_hooks|save_on_cpu|allow_mutation_on_saved_tensors"

# The known faults are in saved-hooks.version-check and checkpoint.changed-intermediate.
UNCHECKED_WRITES = Exemption(
    "A hook may keep anything, so a write to what was saved goes unnoticed.",
    NO_SENTENCE,
    "inplace|place",
    ("detach.data-assignment-is-missed", "detach.in-place-after-saving"),
)
ONE_PAIR_OF_HOOKS = Exemption(
    "A saved tensor has one pair of hooks, and comes back as what they return.",
    {HOOKS: ("286e192ad59f", "041c0d1b0578"), NOTE: ("5cdb03a019cc",)},
    r"register_hooks|disable_saved_tensors_hooks|_raw_saved_\w+|_saved_\w+",
    ("hooks-around",),
    unstated="The limit also holds for register_hooks.",
)
INNERMOST_HOOKS = Exemption(
    "Only the innermost hooks apply, and a checkpoint keeps nothing that its region saves.",
    {HOOKS: ("d84ac99e34e3",), CHECKPOINT: ("29b841b86ddc",)},
    SAVED_HOOKS,
    unstated="A checkpoint counts as a pair of hooks.",
)
MORE_OPERATIONS = Exemption(
    "A dispatch mode sees every operation, those of the feature too.",
    {"notes/extending": ("a6e8125a4397", "b82dfee77ccb")},
    "TorchDispatchMode|__torch_dispatch__",
)
RUNS_AGAIN = Exemption(
    "The region runs again, with all that it does beside computing.",
    {CHECKPOINT: ("6a95caae8b2e",)},
    r"calls|events|received|Generator|running_mean",
)
RECOMPUTES_LATER = Exemption(
    "A region must do the same when it is recomputed, so its inputs must keep their flags.",
    {CHECKPOINT: ("84a4f66cf4fc",)},
    "requires_grad_",
    unstated="A changed flag makes the region do otherwise.",
)
REENTRANT_PASSES = Exemption(
    "The reentrant variant serves only a plain backward() with no inputs.",
    {CHECKPOINT: ("8810d8503c67",)},
    "inputs|autograd_grad|create_graph|jacobian|vjp|make_dual",
    ("backward.positional-arguments",),
    unstated="It serves neither create_graph nor forward mode.",
)
HAS_REENTRANT = REENTRANT_PASSES._replace(words="use_reentrant", claims=())
REENTRANT_FORWARD = Exemption(
    "The reentrant variant saves its arguments, and makes its region's graph only in backward.",
    {CHECKPOINT: ("6a95caae8b2e", "ebe13e4be0bd")},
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
    {NOTE: ("4212fd2d34e2",)},
    "grad_fn|get_gradient_edge|_base|_is_view|detach_",
    ("graph-recording.explicit-sum",),
    unstated="Which node a feature leaves as the grad_fn.",
)
KEEPS_THE_GRAPH = Exemption(
    "The graph is not freed.",
    {BACKWARD: ("fa0aa1419880", "cd27a46bf3fa")},
    "freed|weakref|__del__|finalised",
)
RECORDS_THE_PASS = Exemption(
    "The pass is recorded: gradients require grad, hooks run in grad mode, and .grad is replaced.",
    {
        BACKWARD: ("7a3cb89d3e49",),
        "autograd": ("6010cf0d95db",),
        "torch.Tensor.register_post_accumulate_grad_hook": ("ec39a233f3a3",),
    },
    "reads_requires_grad|is_grad_enabled|register_post_accumulate_grad_hook|data_ptr|stride",
    ("grad-layout.in-place", "leaf.grad-is-not-copied", "leaf.accumulation-is-in-place"),
)
REFUSES_NAN = Exemption(
    "A NaN in the backward pass is an error.",
    {"torch.autograd.detect_anomaly": ("fa10a71488cb",)},
    "nan|NAN|isnan|is_anomaly_enabled",
)
THREAD_LOCAL = Exemption(
    "Hooks, modes and autocast belong to the thread that entered them.",
    {
        NOTE: ("d24ea4f64925",),
        "torch.autograd.enforce_grad_layout_policy": ("8a9bd28b211b",),
        "notes/amp_examples": ("829c6a31dbcc",),
    },
    SAVED_HOOKS
    + r"|autocast|Torch\w+Mode|GraphExecGroup|enforce_grad_layout_policy|meta|\w+_early_stop",
    unstated="So do modes, the default device and the settings of checkpoints.",
)
PASS_HAS_EFFECTS = Exemption(
    "Each pass runs hooks and Functions again, and adds to a retained gradient.",
    {
        "torch.Tensor.register_hook": ("c07a6611621f",),
        "torch.autograd.graph.Node.register_hook": ("7f2749640071",),
        "torch.Tensor.grad": ("ca7fc9b34747",),
    },
    "append|extend|remove|retain_grad|inputs|GraphExecGroup|context_fn|running_mean",
    (
        *("hooks.post-accumulate-updates", "hooks.post-accumulate-update-with-create-graph"),
        *("checkpoint.same-result", "checkpoint.longer-path", "checkpoint.nested-beside-tracked"),
        "saved-tensors.unpack-may-write",
    ),
)
NEEDS_A_BATCHING_RULE = Exemption(
    "Under vmap a Function needs a rule, and a region may not checkpoint or have side effects.",
    {"notes/extending.func": ("279691f23e7e",), VMAP: ("9a2b64bef6a9",)},
    "checkpoint|ctx|" + SAVED_HOOKS,
    ("hook-in-region",),
    unstated="A region may not checkpoint or set saved-tensor hooks.",
)
THREAD_LOCAL_PASS = THREAD_LOCAL._replace(words="GraphExecGroup|enforce_grad_layout_policy")
OWN_THREAD = Exemption(
    "A region's work in another thread is out of reach of what surrounds the region.",
    {NOTE: ("d24ea4f64925",), "torch.no_grad": ("74944baacca1",)},
    "Thread",
    unstated="Neither a checkpoint nor vmap reaches another thread.",
)
NO_TRANSFORMS = Exemption(
    "The reverse-mode transforms of torch.func refuse saved-tensor hooks.",
    NO_SENTENCE,
    "func",
)
ONLY_LEAVES = Exemption(
    "Only the named tensors get a gradient, so a node that would complain is not run.",
    {BACKWARD: ("2f9e1d77390f", "12010f1f8e90")},
    "",
    ("leaf.no-longer-a-leaf",),
    unstated="The nodes of the other tensors are not run.",
)
HOLDS_GRADIENTS = Exemption(
    "A hook that runs after a node is given its incoming gradients, which stay alive for it.",
    NO_SENTENCE,
    "boxed_grads_call",
)
ONLY_TENSORS = Exemption(
    "A function under vmap must return tensors, and is given views of its arguments.",
    {VMAP: ("4b902df45764",)},
    "",
    (
        *("module-backward.gradients", "module-backward.replace-output-gradient"),
        "detach.data-assignment-is-missed",
    ),
    unstated="It is given views of its arguments.",
)
NESTED_PASS = Exemption(
    "The option is of one pass, and not of another that a hook starts.",
    NO_SENTENCE,
    "",
    ("hooks.multi-around-nested-pass",),
)
GLOBAL_STATE = Exemption(
    "A region that reads global state may do otherwise when it is recomputed.",
    {CHECKPOINT: ("84a4f66cf4fc",)},
    "meta",
)
SEES_EVERY_NODE = Exemption(
    "A creation hook sees each node that its thread makes, those of the feature too.",
    {"torch.autograd.graph.node_creation_hook": ("6d0f75c2d86b", "bf259a67a8cc")},
    "node_creation_hook",
)
