"""Run a user's script in a process of its own, and say what it used.

The worker's own process would not do: a script expects the main thread, may take any amount of
memory, and must be stopped without running its `finally` blocks, which often save a model.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from contextlib import suppress
from typing import Any

from conformance.probe import boot

_LAST_LINES = 5
_LAST_WORDS_SECONDS = 1.0


def record(torch: Any, request: dict[str, Any]) -> dict[str, Any] | None:
    """The script's `code` is None if it ran out of time. PyTorch before 1.13 gives no record."""
    if not hasattr(sys.modules.get("torch.overrides"), "_get_current_function_mode_stack"):
        return None
    path = os.path.join(tempfile.mkdtemp(), "record.json")
    settings = {**request, "entry": "usage.script", "record": path}
    child = subprocess.Popen(
        [sys.executable, boot.__file__, json.dumps(settings)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    last: deque[bytes] = deque(maxlen=_LAST_LINES)
    reader = threading.Thread(target=last.extend, args=[child.stderr], daemon=True)
    reader.start()
    code = _wait(child, path, request["seconds"])
    reader.join(_LAST_WORDS_SECONDS)
    found = {"code": code, "last_words": b"".join(last).decode("utf-8", "replace")}
    with suppress(FileNotFoundError), open(path, encoding="utf-8") as file:
        found.update(json.load(file))
    return found


def _wait(child: subprocess.Popen[bytes], path: str, seconds: float) -> int | None:
    """The clock starts with the first record, which is written once PyTorch is imported."""
    try:
        while child.poll() is None and not os.path.exists(path):
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.05)
        return child.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with suppress(OSError, AttributeError):
            os.killpg(child.pid, signal.SIGKILL)  # With the workers of its data loaders.
        child.kill()
        child.wait()
