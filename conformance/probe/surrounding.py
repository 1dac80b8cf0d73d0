"""Enter the target's `conformance_case` around a case, in each of its threads."""

from __future__ import annotations

import threading
from contextlib import ExitStack, contextmanager
from typing import Any, Callable, Iterator

from conformance.probe import failures, threads

HOOK = "conformance_case"

_inside_hook = threading.local()


class HookError(Exception):
    """`conformance_case` itself failed, so the case says nothing about the target."""


def hook_of(torch: Any) -> Any:
    """None if there is none. A module that answers to every name must define it outright."""
    if HOOK in getattr(torch, "__dict__", ()):
        return vars(torch)[HOOK]
    hook = _attribute(torch, HOOK)
    return hook if hook is not None and _attribute(torch, "no_such_name_") is None else None


def _attribute(torch: Any, name: str) -> Any:
    try:
        return getattr(torch, name)
    except Exception:
        return None


def check_hook(torch: Any) -> None:
    hook = hook_of(torch)
    if hook is not None and not callable(hook):
        raise TypeError(
            f"{HOOK} must be a function or class that returns a context manager, "
            f"and is a {type(hook).__name__} object"
        )


@contextmanager
def around_case(torch: Any) -> Iterator[None]:
    """Raises HookError if the hook failed here, or in a thread that was started meanwhile."""
    hook = hook_of(torch)
    if hook is None:
        yield
        return
    errors: list[str] = []

    def for_new_thread() -> Any:
        # A thread of the hook's own would otherwise start another one, without end.
        return ExitStack() if getattr(_inside_hook, "now", False) else _entered(hook, errors)

    with _entered(hook, errors), threads.surrounding_each(for_new_thread):
        if errors:
            raise HookError(errors[0])
        yield
    if errors:
        raise HookError(errors[0])


@contextmanager
def _entered(hook: Callable[[], Any], errors: list[str]) -> Iterator[None]:
    """The body runs even if the hook fails, since others may be waiting for this thread."""
    stack = ExitStack()
    with _noting(errors, "on entry"):
        manager = hook()
        if hasattr(type(manager), "__enter__") and hasattr(type(manager), "__exit__"):
            stack.enter_context(manager)
        else:
            hint = "; decorate it with contextlib.contextmanager" * hasattr(manager, "__next__")
            errors.append(f"{HOOK} returned a {type(manager).__name__}, no context manager{hint}")
    try:
        yield
    finally:
        with _noting(errors, "on exit"):
            stack.close()  # It is never shown the case's exception, and so cannot swallow it.


@contextmanager
def _noting(errors: list[str], when: str) -> Iterator[None]:
    _inside_hook.now = True
    try:
        yield
    except BaseException as error:
        errors.append(f"{HOOK} raised {type(error).__name__} {when}: {failures.message_of(error)}")
    finally:
        _inside_hook.now = False
