"""The switches that steer recording: per thread, except for anomaly detection."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

PackHooks = tuple[Callable[[Any], Any], Callable[[Any], Any]]


class ThreadModes(threading.local):
    """Every new thread starts from these defaults, whatever its parent had set."""

    grad = True
    forward = True  # whether tangents are read and computed
    hidden_levels: tuple[Any, ...] = ()  # the forward-mode levels whose tangents are not
    linearizing = False  # whether tangents are recorded even where grad mode is off
    inference = False
    multithreading = True
    forbid_implicit_sums = False
    pack_hooks: tuple[PackHooks, ...] = ()
    pack_hooks_refusal: str | None = None
    allow_mutation = False
    checkpoint_early_stop: bool | None = None
    creation_hooks: tuple[Callable[[Any], Any], ...] = ()
    in_creation_hook = False
    transformed = False  # whether a transform of `func` is running
    loops: tuple[Any, ...] = ()  # one for each `vmap` that is running
    watching_since: int | None = None  # when the innermost transform that differentiates began


@dataclass
class AnomalyMode:
    enabled: bool = False
    check_nan: bool = True


modes = ThreadModes()
anomaly = AnomalyMode()


def is_recording() -> bool:
    return modes.grad and not modes.inference


@contextmanager
def override(**settings: object) -> Iterator[None]:
    """Change some of this thread's modes for the length of a block."""
    before = {name: getattr(modes, name) for name in settings}
    vars(modes).update(settings)
    try:
        yield
    finally:
        vars(modes).update(before)
