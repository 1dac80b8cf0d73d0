"""The counterpart of `torch.autograd.forward_ad`: the level, and making and unpacking duals."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .. import tangents
from ..lacks import missing
from ..modes import modes
from ..tangents import set_tangent, tangent_of
from ..tensors import Tensor


class UnpackedDualTensor(NamedTuple):
    primal: Tensor
    tangent: Tensor | None


def __getattr__(name: str) -> int:
    if name != "_current_level":
        missing(f"autograd.forward_ad.{name}")
    return 0 if tangents.level.is_open else -1


def _require_open(level: int | None) -> None:
    if level or not tangents.level.is_open:
        raise RuntimeError("that forward-mode level is not open; enter one with dual_level()")


def enter_dual_level() -> int:
    if tangents.level.is_open:
        raise RuntimeError("forward-mode levels cannot be nested")
    tangents.level.is_open = True
    return 0


def exit_dual_level(*, level: int | None = None) -> None:
    _require_open(level)
    tangents.level.is_open = False
    for dual in list(tangents.level.duals.values()):
        dual.tangent = None
    tangents.level.duals.clear()


@contextmanager
def dual_level() -> Iterator[int]:
    level = enter_dual_level()
    try:
        yield level
    finally:
        exit_dual_level()


def _alias(tensor: Tensor) -> Tensor:
    """A view for the backward pass, which shares no tangent with its source."""
    alias = tensor.view_as(tensor)
    alias.viewed = alias.tangent = None
    return alias


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    _require_open(level)
    if not (tensor.dtype.is_differentiable and tangent.dtype.is_differentiable):
        raise ValueError("a primal and its tangent must be floating point or complex")
    if tangent_of(tensor) is not None or tangent_of(tangent) is not None:
        raise RuntimeError("a primal or its tangent already has a forward gradient at this level")
    dual = _alias(tensor)
    if modes.forward:
        set_tangent(dual, tangent)
    return dual


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    if level is None and not tangents.level.is_open:
        return UnpackedDualTensor(tensor, None)
    _require_open(level)
    return UnpackedDualTensor(_alias(tensor), tangent_of(tensor))
