"""Snapshot what a target produced as strict JSON, touching it as little as possible."""

from __future__ import annotations

import math
from typing import Any

from conformance.probe import modes

MAX_ITEMS = 100_000
MAX_DEPTH = 32
MAX_TEXT = 100_000


class UnrecordableError(Exception):
    """The value is too large, too deep, or cannot be converted."""


class Snapshot:
    """One value. Tensors become nested lists, and `tensors` keeps each one's dtype and shape."""

    def __init__(self, value: object) -> None:
        self.tensors: list[str] = []
        self.opaque = False
        self._items = 0
        try:
            self.value = self._encode(value, 0)
        except UnrecordableError:
            raise
        except Exception as error:
            raise UnrecordableError(f"converting it raised {type(error).__name__}") from error

    def _encode(self, value: Any, depth: int) -> Any:
        self._check_room(1, depth)
        self._items += 1
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int):
            return _encode_int(value)
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else {"float": str(float(value))}
        if isinstance(value, complex):
            return {"complex": self._encode([value.real, value.imag], depth)}
        if isinstance(value, str):
            return _encode_text(value)
        if isinstance(value, (list, tuple)):
            return [self._encode(item, depth + 1) for item in value]
        if isinstance(value, (set, frozenset)):
            return {"set": sorted(self._encode(list(value), depth), key=str)}
        if isinstance(value, dict):
            return {"dict": sorted(self._encode(list(value.items()), depth), key=_key_text)}
        if is_tensor(value):
            with modes.suspended():
                return self._encode_tensor(value, depth)
        self.opaque = True
        return {"object": type(value).__name__}

    def _encode_tensor(self, tensor: Any, depth: int) -> Any:
        shape = [int(length) for length in tensor.shape]
        size = 1
        for length in shape:
            size *= max(length, 1)
        self._check_room(size, depth)  # Before tolist(), which would build all of it.
        self.tensors.append(f"{dtype_of(tensor)}{shape}")
        return self._encode(as_lists(tensor), depth + 1)

    def _check_room(self, items: int, depth: int) -> None:
        if self._items + items > MAX_ITEMS:
            raise UnrecordableError(f"it has more than {MAX_ITEMS:,} items")
        if depth > MAX_DEPTH:
            raise UnrecordableError(f"it is nested more than {MAX_DEPTH} deep")


def is_tensor(value: object) -> bool:
    return not isinstance(value, type) and hasattr(value, "tolist")


def dtype_of(tensor: Any) -> str:
    return str(tensor.dtype).rpartition(".")[2].lower()


def as_lists(tensor: Any) -> Any:
    try:
        return tensor.tolist()
    except RuntimeError as error:
        if "tensor subclasses" not in str(error):
            raise
    # PyTorch has no tolist() for a subclass with __torch_dispatch__.
    return _by_element(tensor.detach())


def _by_element(tensor: Any) -> Any:
    return [_by_element(row) for row in tensor] if len(tensor.shape) else tensor.item()


def _key_text(pair: list[Any]) -> str:
    return str(pair[0])


def _encode_int(value: int) -> int:
    if value.bit_length() > 1000:
        raise UnrecordableError("it is an integer of more than 1,000 bits")
    return int(value)


def _encode_text(value: str) -> str:
    if len(value) > MAX_TEXT:
        raise UnrecordableError(f"it has more than {MAX_TEXT:,} characters")
    return str(value)
