"""Reach into every thread that a job starts: to set it up, and to hear of its exception."""

from __future__ import annotations

import threading
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import Any, Callable, Container, ContextManager, Iterator

LEAK = "leaked a running thread"
_GRACE_SECONDS = 0.5
_unread: dict[Future[Any], BaseException] = {}
_listeners: list[Callable[[BaseException], None]] = []
_surroundings: list[Callable[[], ContextManager[Any]]] = []


def watch_new_threads(prepared: Callable[[], ContextManager[Any]]) -> None:
    """Run each new thread inside `prepared()`. Python 3.7 has no `threading.excepthook`."""
    start = threading.Thread.start

    def start_watched(self: threading.Thread) -> None:
        run = self.run
        managers = [make() for make in (prepared, *_surroundings)]

        def run_watched() -> None:
            try:
                with ExitStack() as stack:
                    for manager in managers:
                        stack.enter_context(manager)
                    run()
            except BaseException as error:
                if not _listeners:
                    raise
                _listeners[-1](error)

        vars(self)["run"] = run_watched
        start(self)

    threading.Thread.start = start_watched  # type: ignore[method-assign]
    _watch_futures()


def _watch_futures() -> None:
    """A pool keeps its thread's exception in a future, where nobody may ever look."""
    store = Future.set_exception

    def set_exception(self: Future[Any], exception: BaseException) -> None:
        if _listeners:
            _unread[self] = exception
        store(self, exception)

    def reading(read: Callable[..., Any]) -> Callable[..., Any]:
        def read_watched(self: Future[Any], timeout: float | None = None) -> Any:
            try:
                return read(self, timeout)
            finally:
                _unread.pop(self, None)

        return read_watched

    watched = {name: reading(getattr(Future, name)) for name in ("result", "exception")}
    for name, method in {**watched, "set_exception": set_exception}.items():
        setattr(Future, name, method)


def unread_exceptions() -> list[BaseException]:
    return [_unread.pop(future) for future in list(_unread)]


def wait_for_others(earlier: Container[threading.Thread]) -> bool:
    """Give the newer threads a moment to end, and say whether they all did."""
    while True:
        # A dummy stands for one of the target's native threads.
        newer = (each for each in threading.enumerate() if each not in earlier)
        thread = next((each for each in newer if type(each).__name__ != "_DummyThread"), None)
        if thread is None:
            return True
        thread.join(_GRACE_SECONDS)
        if thread.is_alive():
            return False


@contextmanager
def surrounding_each(make: Callable[[], ContextManager[Any]]) -> Iterator[None]:
    """`make` is called in the thread that starts a new one, and its result entered in that one."""
    _surroundings.append(make)
    try:
        yield
    finally:
        _surroundings.pop()


@contextmanager
def reporting_to(listener: Callable[[BaseException], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()
