"""Remember what parsing gave, by a hash of the content and of our own code. Never a verdict."""

import hashlib
import os
import secrets
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

Parsed = TypeVar("Parsed")

_PACKAGE = Path(__file__).parent
_KEPT_SECONDS = 7 * 24 * 3600


def remembered(content: str, declared: type[Parsed], parse: Callable[[], Parsed]) -> Parsed:
    """`content` must hold all that `parse` depends on. A cache that fails is merely slower."""
    folder = cache_folder()
    if folder is None:
        return parse()
    path = folder / hashlib.sha256(content.encode(errors="surrogatepass")).hexdigest()[:32]
    with suppress(OSError, msgspec.MsgspecError):
        return msgspec.msgpack.decode(path.read_bytes(), type=declared)
    parsed = parse()
    with suppress(OSError, TypeError, ValueError, OverflowError):
        draft = path.with_suffix(f".{secrets.token_hex(4)}")
        draft.write_bytes(msgspec.msgpack.encode(parsed))
        draft.replace(path)
    return parsed


def cache_folder() -> Path | None:
    return _folder(os.environ.get("CONFORMANCE_CACHE"))


@cache
def _folder(setting: str | None) -> Path | None:
    """Each version of our code has one, which goes a week after another has taken over."""
    if setting == "":
        return None
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = Path(setting or Path(home, "autograd-conformance")) / "parsed"
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    folder = root / hashlib.sha256(b"".join([sys.version.encode(), *sources])).hexdigest()[:16]
    try:
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            for old in root.glob("[0-9a-f]" * 16):
                if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(old, ignore_errors=True)
    except OSError:
        return None
    return folder
