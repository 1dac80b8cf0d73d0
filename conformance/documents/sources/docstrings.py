"""Which docstrings are read from a target, and under which names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from conformance.documents.markup.blocks import TooComplex
from conformance.documents.markup.splitting import split_blocks
from conformance.documents.statements import Statement, is_page
from conformance.errors import UsageError
from conformance.runner.worker import Lost, Worker

# It may have to import a user's whole library.
_DEADLINE = 120.0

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
)
_NAMES = (
    "torch.autograd",
    "torch.is_grad_enabled",
    "torch.is_inference_mode_enabled",
    "torch.Tensor.backward",
    "torch.Tensor.detach",
    "torch.Tensor.detach_",
    "torch.Tensor.grad",
    "torch.Tensor.grad_dtype",
    "torch.Tensor.is_inference",
    "torch.Tensor.is_leaf",
    "torch.Tensor.register_hook",
    "torch.Tensor.register_post_accumulate_grad_hook",
    "torch.Tensor.requires_grad",
    "torch.Tensor.requires_grad_",
    "torch.Tensor.retain_grad",
    "torch.Tensor.retains_grad",
)
# Where something is defined, or what it used to be called -> the name that users write today.
_PUBLIC_NAMES = {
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
    "torch.autograd.function._ContextMethodMixin": "torch.autograd.function.FunctionCtx",
}


@dataclass(frozen=True)
class Docstring:
    name: str
    text: str
    file: str | None = None
    line: int | None = None
    # Name (with its stars) -> repr of its default. None where there is no signature to inspect.
    parameters: Mapping[str, str | None] | None = None


@dataclass(frozen=True)
class Docstrings:
    by_name: Mapping[str, Docstring] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)

    def name_of(self, document: str) -> str:
        """The one name under which a document is listed, of the several that it may go by."""
        owner, _, last = document.rpartition(".")
        public = f"{_PUBLIC_NAMES[owner]}.{last}" if owner in _PUBLIC_NAMES else document
        public = _PUBLIC_NAMES.get(document, public)
        return self.aliases.get(public, public)


def fetch_docstrings(worker: Worker, documents: Iterable[str]) -> Docstrings:
    """The docstrings of the autograd manual, and any others among `documents`."""
    named = [name for name in documents if not is_page(name)]
    request = {"modules": _MODULES, "names": [*_NAMES, *named], "public": _PUBLIC_NAMES}
    (reply,) = worker.map("docstrings:read", [request], _DEADLINE)
    if isinstance(reply, Lost):
        raise UsageError(f"could not read the target's docstrings: {reply.cause}")
    found = {each["name"]: Docstring(**each) for each in reply.value["docstrings"]}
    return Docstrings(dict(sorted(found.items())), reply.value["aliases"])


def split_docstring(docstring: Docstring) -> list[Statement]:
    from conformance.documents.markup.google import read_docstring

    try:
        parsed = read_docstring(docstring.name, docstring.text)
    except TooComplex as cause:
        raise UsageError(f"cannot read the docstring of {docstring.name}: {cause}") from None
    statements = split_blocks(docstring.name, parsed, docstring.file, docstring.line)
    return sorted(statements, key=lambda statement: statement.line or 0)
