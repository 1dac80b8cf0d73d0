"""Which of PyTorch's docstrings are read, how much of each, and under which name."""

import re
from collections.abc import Iterable

from conformance.probe.docstrings import Group, Reach, mentions

# The autograd manual is read whole.
_MODULES = (
    "torch.autograd.grad_mode",
    "torch.autograd",
    "torch.autograd.variable",
    "torch.autograd.function",
    "torch.autograd.graph",
    "torch.autograd.forward_ad",
    "torch.autograd.functional",
    "torch.autograd.gradcheck",
    "torch.autograd.anomaly_mode",
    "torch.utils.checkpoint",
    "torch.nn.utils.parametrize",
)
_NAMES = {
    "torch": "autograd is_grad_enabled is_inference is_inference_mode_enabled",
    "torch.autograd": "is_multithreading_enabled is_view_replay_enabled",
    "torch.Tensor": "backward detach detach_ grad grad_dtype is_inference is_leaf register_hook "
    "register_post_accumulate_grad_hook requires_grad requires_grad_ retain_grad retains_grad",
    "torch.nn.Module": "register_backward_hook register_forward_hook register_forward_pre_hook "
    "register_full_backward_hook register_full_backward_pre_hook requires_grad_ zero_grad",
    "torch.nn.modules.module": "register_module_backward_hook register_module_full_backward_hook "
    "register_module_full_backward_pre_hook",
    "torch.nn.utils": "clip_grad_norm clip_grad_norm_ clip_grad_value_ clip_grads_with_norm_ "
    "get_total_norm",
}
# Of all that these offer, only the paragraphs about gradients are read. An operator that several
# of them offer is listed under the first.
_OF_FUNCTIONS = ("nn.functional", "linalg", "sparse", "special", "fft")
_OF_CLASSES = (
    *("nn", "nn.utils", "nn.utils.parametrizations", "nn.utils.stateless"),
    *("optim", "amp", "library"),
)
# Every match of the pattern must hold one of these.
GRADIENT_STEMS = ("grad", "derivative", "back", "differentia", "maximize the")
ABOUT_GRADIENTS = re.compile(
    r"gradient|(?<![a-z])grads?(?![a-z])|(?<!::)autograd(?!\.profiler)|derivative|back-?prop"
    r"|differentia(?!l|te between)|maximize the (objective|params)"
    r"""|(?<!["'])\bbackwards?(?![a-z"']|[- ]compat| (are )?direction| transform)""",
    re.IGNORECASE,
)
_OLD_CONTEXT = "torch.autograd.function._ContextMethodMixin"
# Where something is defined, or what it used to be called -> the name that users write today.
PUBLIC_NAMES = {
    **{
        f"torch.autograd.{module}{name}": f"torch.{name}"
        for name in ("no_grad", "enable_grad", "set_grad_enabled", "inference_mode")
        for module in ("grad_mode.", "")
    },
    **{
        f"torch.autograd.{module}.{name}": f"torch.autograd.{name}"
        for module, name in (
            ("anomaly_mode", "detect_anomaly"),
            ("anomaly_mode", "set_detect_anomaly"),
            ("function", "Function"),
            ("grad_mode", "enforce_grad_layout_policy"),
            ("grad_mode", "set_multithreading_enabled"),
            ("gradcheck", "gradcheck"),
            ("gradcheck", "gradgradcheck"),
            ("variable", "Variable"),
        )
    },
    _OLD_CONTEXT: "torch.autograd.function.FunctionCtx",
}


def groups(shipped: Iterable[str], own: Iterable[str]) -> list[Group]:
    """What to read, given the names in our claims and reviews, and in the user's."""
    return [
        # It comes first, or an old release would list its methods under a class that inherits them.
        Group(_OLD_CONTEXT, Reach.METHODS),
        *(Group(name, Reach.DEFINED) for name in _MODULES),
        *(Group(f"{owner}.{name}") for owner, names in _NAMES.items() for name in names.split()),
        Group("torch.func", Reach.FUNCTIONS),
        *(Group(f"torch.{name}", Reach.FUNCTIONS, whole=False) for name in _OF_FUNCTIONS),
        Group("torch.Tensor", Reach.METHODS, whole=False),
        *(Group(f"torch.{name}", Reach.OFFERED, whole=False) for name in _OF_CLASSES),
        Group("torch", Reach.FUNCTIONS, whole=False),
        *(Group(name, whole=False) for name in shipped),
        *(Group(name) for name in own),
    ]


def package_groups(packages: Iterable[str], named: Iterable[str]) -> list[Group]:
    """A docstring keeps the name under which it was reviewed, so the names come first."""
    packages = list(packages)
    inside = (name for name in named if any(name.startswith(f"{each}.") for each in packages))
    return [*map(Group, inside), *(Group(name, Reach.PACKAGE) for name in packages)]


def is_about_gradients(text: str) -> bool:
    return mentions(text, ABOUT_GRADIENTS, GRADIENT_STEMS)
