"""Where PyTorch publishes a document. A user's own document has no such address."""

import re

_MANUAL = "https://docs.pytorch.org/docs/stable"
_GRAD_MODE = f"{_MANUAL}/generated/torch.autograd.grad_mode"
_OWN_PAGE = (
    r"torch\.(no_grad|enable_grad|is_grad_enabled|is_inference_mode_enabled"
    r"|Tensor\.(?!grad_dtype)\w+"
    r"|autograd\.(backward|grad|Function\.(forward|backward|jvp|vmap)"
    r"|(functional|forward_ad)\.\w+|graph\.(Node\.\w+|increment_version)"
    r"|gradcheck\.(gradcheck|gradgradcheck|GradcheckError)"
    r"|function\.(once_differentiable|FunctionCtx\."
    r"(mark_dirty|mark_non_differentiable|save_for_backward|set_materialize_grads))))"
)
# Only these are known to have an anchor on the page of their module.
_ANCHORED = (
    r"torch\.autograd\.(Function|(set_)?detect_anomaly|graph\.((disable_)?saved_tensors_hooks"
    r"|save_on_cpu|register_multi_grad_hook|allow_mutation_on_saved_tensors|GradientEdge"
    r"|get_gradient_edge|set_warn_on_accumulate_grad_stream_mismatch))"
)
# The first pattern that matches decides. A name with no page of its own gets its module's.
_ADDRESSES = {
    r"autograd|checkpoint|complex_numbers|func\.(ux_limitations|whirlwind_tour)"
    r"|notes/(amp_examples|autograd|extending|extending\.func|gradcheck)": rf"{_MANUAL}/\g<0>.html",
    r"beginner_source/(understanding_leaf_vs_nonleaf_tutorial)": (
        r"https://docs.pytorch.org/tutorials/beginner/\1.html"
    ),
    r"torch\.(inference_mode|set_grad_enabled)(\.\w+)?": rf"{_GRAD_MODE}.\1.html",
    r"torch\.autograd\.(set_multithreading_enabled)(\.\w+)?": rf"{_GRAD_MODE}.\1.html",
    r"torch\.autograd\.(gradcheck|gradgradcheck)": (
        rf"{_MANUAL}/generated/torch.autograd.gradcheck.\1.html"
    ),
    r"(torch\.autograd\.function\.(BackwardC|Inplace|NestedIO)Function)(\.\w+)?": (
        rf"{_MANUAL}/generated/\1.html"
    ),
    _OWN_PAGE: rf"{_MANUAL}/generated/\g<0>.html",
    _ANCHORED: rf"{_MANUAL}/autograd.html#\g<0>",
    r"torch\.(autograd|linalg|sparse|special|fft|optim|amp|library|nn\.functional|nn)(\.\w+)*": (
        rf"{_MANUAL}/\1.html"
    ),
    r"torch\.func\.\w+": rf"{_MANUAL}/func.api.html",
    r"torch\.utils\.(checkpoint)\.(checkpoint(_sequential)?|CheckpointPolicy)": (
        rf"{_MANUAL}/\1.html#\g<0>"
    ),
    r"torch\.utils\.(checkpoint)(\.\w+)*": rf"{_MANUAL}/\1.html",
    r"torch\.Tensor\.\w+": rf"{_MANUAL}/tensors.html",
    r"torch\.\w+": rf"{_MANUAL}/torch.html",
}


def upstream_url(document: str) -> str | None:
    for pattern, address in _ADDRESSES.items():
        if found := re.fullmatch(pattern, document, re.ASCII):
            return found.expand(address)
    return None
