"""Reach into every thread that a job starts: to set its device and to hear of its exception."""

from __future__ import annotations

import threading
from contextlib import contextmanager
from typing import Callable, Iterator

_listeners: list[Callable[[BaseException], None]] = []


def watch_new_threads(prepare: Callable[[], None]) -> None:
    """Call `prepare` first in each new thread. Python 3.7 has no `threading.excepthook`."""
    start = threading.Thread.start

    def start_watched(self: threading.Thread) -> None:
        run = self.run

        def run_watched() -> None:
            try:
                prepare()
                run()
            except BaseException as error:
                if not _listeners:
                    raise
                _listeners[-1](error)

        vars(self)["run"] = run_watched
        start(self)

    threading.Thread.start = start_watched  # type: ignore[method-assign]


@contextmanager
def reporting_to(listener: Callable[[BaseException], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()
