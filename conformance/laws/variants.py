"""How a subject is called. Every tensor is made here, and every function is chosen here."""

from __future__ import annotations

from enum import Enum
from typing import Any, NamedTuple, Sequence

from conformance.laws.subjects import Function, Input, Subject
from conformance.laws.vectors import Slot, nested


class Layout(Enum):
    CONTIGUOUS = "contiguous"
    STRIDED = "strided"  # With a gap after each element.


class Variant(NamedTuple):
    real: str = "float64"
    """The dtype that takes the place of float64."""
    layout: Layout = Layout.CONTIGUOUS
    """Of the inputs that vary, and of the gradients and tangents that come in."""
    as_method: bool = False

    def function(self, subject: Subject) -> Function:
        return subject.method if self.as_method and subject.method else subject.function

    def dtype(self, name: str) -> str:
        return self.real if name == "float64" else name

    def constant(self, torch: Any, given: Input) -> Any:
        dtype = getattr(torch, self.dtype(given.dtype))
        return _made(torch, nested(given.values, given.shape), given.shape, dtype=dtype)

    def tensor(self, torch: Any, data: Any, slot: Slot, requires_grad: bool) -> Any:
        if self.layout is Layout.CONTIGUOUS:
            options = {"requires_grad": True} if requires_grad else {}
            return _made(torch, data, slot.shape, dtype=slot.dtype, **options)
        dense = _made(torch, data, slot.shape, dtype=slot.dtype)
        strided = torch.stack([dense, dense], -1)[..., 0].detach()
        return strided.requires_grad_() if requires_grad else strided


PLAIN = Variant()


def _made(torch: Any, data: Any, shape: Sequence[int], **options: Any) -> Any:
    return torch.zeros(shape, **options) if 0 in shape else torch.tensor(data, **options)
