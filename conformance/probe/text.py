"""Turn the bytes of a file into text, in the host and in a target alike."""

from __future__ import annotations

import codecs


def decode(data: bytes | bytearray) -> str:
    """UTF-8, or UTF-16 with its byte-order mark, as Windows PowerShell saves text."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig")


def read_source(path: str) -> str:
    with open(path, "rb") as file:
        return decode(file.read())
