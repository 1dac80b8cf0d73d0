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
# The first pattern that matches decides. A name with no page of its own gets its module's.
_ADDRESSES = {
    r"autograd|notes/autograd|notes/extending": rf"{_MANUAL}/\g<0>.html",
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
    r"torch\.(autograd)(\.\w+)*": rf"{_MANUAL}/\1.html#\g<0>",
    r"torch\.utils\.(checkpoint)(\.\w+)*": rf"{_MANUAL}/\1.html#\g<0>",
    r"torch\.Tensor\.\w+": rf"{_MANUAL}/tensors.html#\g<0>",
    r"torch\.\w+": rf"{_MANUAL}/torch.html#\g<0>",
}


def upstream_url(document: str) -> str | None:
    for pattern, address in _ADDRESSES.items():
        if found := re.fullmatch(pattern, document, re.ASCII):
            return found.expand(address)
    return None
