"""Compile a spec file, or take what an earlier worker compiled from the very same text."""

from __future__ import annotations

import hashlib
import marshal
import os
import sys
from contextlib import suppress
from types import CodeType

from conformance.probe.text import read_source


def compiled(path: str, cache: str | None) -> CodeType:
    """Python's own cache goes by time and size, and misses an edit of equal length in a second."""
    text = read_source(path)
    if cache is None:
        return compile(text, path, "exec", dont_inherit=True)
    content = ascii((sys.version, sys.flags.optimize, path)) + text
    entry = os.path.join(cache, hashlib.sha256(content.encode()).hexdigest()[:32])
    with suppress(OSError, EOFError, ValueError, TypeError), open(entry, "rb") as file:
        code = marshal.loads(file.read())
        if isinstance(code, CodeType):
            return code
    code = compile(text, path, "exec", dont_inherit=True)
    with suppress(OSError):
        draft = f"{entry}.{os.urandom(4).hex()}"
        with open(draft, "wb") as output:
            marshal.dump(code, output)
        os.replace(draft, entry)
    return code
