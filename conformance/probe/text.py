"""Turn the bytes of a file into text, in the host and in a target alike."""

from __future__ import annotations

import json


def decode(data: bytes | bytearray) -> str:
    """UTF-8 with or without a byte-order mark, or UTF-16, as Windows PowerShell saves text."""
    return data.decode(json.detect_encoding(data))


def read_source(path: str) -> str:
    with open(path, "rb") as file:
        return decode(file.read())
