"""Leave a process's Python stack in a file when it crashes, or when the host asks for it."""

from __future__ import annotations

import faulthandler
import os
import signal
from contextlib import suppress

PREFIX = "stack-of-"
REQUEST = getattr(signal, "SIGUSR1", None)


def keep_in(folder: str) -> None:
    """Not on stderr, where it would bury the target's own last words."""
    faulthandler.disable()
    with suppress(OSError):
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        file = os.open(os.path.join(folder, f"{PREFIX}{os.getpid()}"), flags, 0o600)
        faulthandler.enable(file, all_threads=False)
        if REQUEST:
            faulthandler.register(REQUEST, file, all_threads=True)
