"""A large observed tensor: its elements as bytes, in pieces of base64, and never as a list."""

import base64
import binascii
import math
import struct
from pathlib import Path
from typing import Any

from conformance.errors import UsageError
from conformance.probe.packing import PIECE, STORAGE

PACKED = "packed"


def is_packed(value: Any) -> bool:
    return isinstance(value, dict) and PACKED in value


def collected(value: Any) -> Any:
    """A worker's value, with the pieces of the file that it wrote. The file is then deleted."""
    if not is_packed(value):
        return value
    packed = dict(value[PACKED])
    path = Path(packed.pop("file"))
    try:
        with path.open(encoding="ascii") as file:
            packed["pieces"] = [line.rstrip("\n") for line in file]
        path.unlink()
    except OSError as error:
        raise UsageError(f"an observed tensor's temporary file is lost: {error}") from error
    return {PACKED: packed}


def without_pieces(value: Any) -> Any:
    if not is_packed(value):
        return value
    return {PACKED: {key: item for key, item in value[PACKED].items() if key != "pieces"}}


def check_packed(value: Any, path: Path) -> None:
    """Refuse a stored tensor that is not whole, since it could then be taken for equal."""
    if is_packed(value) and not _is_whole(value[PACKED]):
        raise UsageError(f"{path}: the data of an observed tensor is damaged")


def _is_whole(packed: Any) -> bool:
    try:
        size, width = math.prod(packed["shape"]), int(packed["storage"][2:])
        checksum, starts = 0, range(0, size, PIECE)
        for start, piece in zip(starts, packed["pieces"], strict=True):
            data = base64.b64decode(piece)
            if len(data) != min(PIECE, size - start) * width:
                return False
            checksum = binascii.crc32(data, checksum)
        return bool(packed["storage"] in STORAGE and starts and checksum == packed["crc32"])
    except (KeyError, TypeError, ValueError, OverflowError):
        return False


def preview(packed: dict[str, Any]) -> str:
    """The checksum tells apart two tensors that start alike."""
    code = "<" + STORAGE[packed["storage"]]
    start = base64.b64decode(packed["pieces"][0][:32])
    numbers = [number for (number,) in struct.iter_unpack(code, start)]
    if "c" in packed["storage"]:
        numbers = [complex(*numbers[:2])]
    first = ", ".join(f"{number:.4g}" for number in numbers[:3])
    return f"[{first}, ...] of shape {packed['shape']}, checksum {packed['crc32']:08x}"
