"""Split what `observe` is given into named values, and write large tensors to files as bytes."""

from __future__ import annotations

import base64
import sys
import tempfile
import zlib
from array import array
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Iterator

from conformance.probe import values
from conformance.probe.values import UnrecordableError

MAX_ELEMENTS = 20_000_000
MOST_LISTED = 64
PIECE = 1 << 18  # Elements. The results format depends on it.
# How the elements are stored, in NumPy's notation, with the code of `array` for each.
STORAGE = {"<f4": "f", "<f8": "d", "<c8": "f", "<c16": "d", "<i8": "q", "|b1": "B"}


def named_values(label: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each tensor of a dict or list apart, so that each has its own name and its own scale."""
    if depth > values.MAX_DEPTH:
        raise UnrecordableError(f"it is nested more than {values.MAX_DEPTH} deep")
    if isinstance(value, Mapping) and value:
        for key, item in value.items():
            if not isinstance(key, (str, int, float, tuple, type(None))):
                raise UnrecordableError(
                    f"its keys must be names, and one is a {type(key).__name__}"
                )
            yield from named_values(f"{label}[{key!r}]", item, depth + 1)
    elif isinstance(value, (list, tuple)) and _holds_parts(value, depth):
        for index, item in enumerate(value):
            yield from named_values(f"{label}[{index}]", item, depth + 1)
    else:
        yield label, value


def _holds_parts(value: Any, depth: int) -> bool:
    if isinstance(value, (list, tuple)) and depth <= values.MAX_DEPTH:
        return any(_holds_parts(item, depth + 1) for item in value[: values.MAX_ITEMS])
    return isinstance(value, Mapping) or values.is_tensor(value)


def size_of(value: Any) -> int:
    size = int(values.is_tensor(value))
    for length in value.shape if size else ():
        size *= int(length)
    return size


def dense(value: Any) -> Any:
    """A sparse gradient, as of an embedding, has no tolist()."""
    with suppress(Exception):
        if "sparse" in str(value.layout):
            return value.to_dense()
    return value


def pack(tensor: Any) -> dict[str, Any]:
    """The host reads the file, a line of base64 for each piece, and deletes it."""
    storage, checksum, count = _storage_of(values.dtype_of(tensor)), 0, 0
    with tempfile.NamedTemporaryFile(suffix=".tensor", delete=False) as file:
        for numbers in _pieces(tensor):
            count += len(numbers)
            if "c" in storage:
                numbers = [part for number in numbers for part in (number.real, number.imag)]
            packed = array(STORAGE[storage], numbers)
            if sys.byteorder == "big":
                packed.byteswap()
            checksum = zlib.crc32(packed.tobytes(), checksum)
            file.write(base64.b64encode(packed.tobytes()) + b"\n")
    if count != size_of(tensor):
        raise UnrecordableError(
            f"it gave {count:,} elements, and its shape has {size_of(tensor):,}"
        )
    shape = [int(length) for length in tensor.shape]
    return {"storage": storage, "shape": shape, "crc32": checksum, "file": file.name}


def _storage_of(dtype: str) -> str:
    if "complex" in dtype:
        return "<c8" if dtype in ("complex32", "complex64") else "<c16"
    if dtype in ("float32", "float16", "bfloat16"):
        return "<f4"
    return "|b1" if dtype == "bool" else "<i8" if "int" in dtype else "<f8"


def _pieces(tensor: Any) -> Iterator[list[Any]]:
    """As Python's numbers, which take eight times the room, and so only a piece at a time."""
    with suppress(Exception):
        tensor = tensor.detach()
    try:
        flat = tensor.reshape([-1])
        first = values.as_lists(flat[:PIECE])
    except Exception:  # The target need offer no more than tolist().
        flat = values.as_lists(tensor)
        for _ in tensor.shape[1:]:
            flat = [item for row in flat for item in row]
        first = flat[:PIECE]
    yield first
    for start in range(PIECE, size_of(tensor), PIECE):
        piece = flat[start : start + PIECE]
        yield piece if isinstance(piece, list) else values.as_lists(piece)
