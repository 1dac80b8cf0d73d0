"""Filling parameters in place, unrecorded."""

from ..modes import override
from ..tensors import Tensor


def constant_(tensor: Tensor, val: float) -> Tensor:
    with override(grad=False):
        return tensor.fill_(val)


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    with override(grad=False):
        return tensor.uniform_(a, b)
