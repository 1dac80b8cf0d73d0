"""The counterpart of `torch.autograd.forward_ad`: the level, and making and unpacking duals."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..batches import for_each, looped
from ..lacks import missing
from ..tangents import Level, dual_of, open_levels, primal_of, tangent_of
from ..tensors import Tensor


class UnpackedDualTensor(NamedTuple):
    primal: Tensor
    tangent: Tensor | None


def __getattr__(name: str) -> int:
    if name != "_current_level":
        missing(f"autograd.forward_ad.{name}")
    return 0 if open_levels else -1


def _open_level(level: int | None) -> Level:
    if level or not open_levels:
        raise RuntimeError("that forward-mode level is not open; enter one with dual_level()")
    return open_levels[-1]


def enter_dual_level() -> int:
    if open_levels:
        raise RuntimeError("forward-mode levels cannot be nested")
    Level()
    return 0


def exit_dual_level(*, level: int | None = None) -> None:
    _open_level(level).close()


@contextmanager
def dual_level() -> Iterator[int]:
    level = enter_dual_level()
    try:
        yield level
    finally:
        exit_dual_level()


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    return for_each(dual_of, tensor, tangent, _open_level(level))


@looped
def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    if level is None and not open_levels:
        return UnpackedDualTensor(tensor, None)
    at = _open_level(level)
    return UnpackedDualTensor(primal_of(tensor, at), tangent_of(tensor, at))
