"""Learn where a target computes, whether it has float64, and whether its device still works."""

from __future__ import annotations

import re
import threading
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any, Iterator, Mapping, NamedTuple

from conformance.probe import failures
from conformance.probe.modes import Inheritance
from conformance.probe.surrounding import around_case

_WIDE = re.compile(r"\b(float64|complex128|c?double)\b(?![ -])")


class Device(NamedTuple):
    kind: str = "cpu"
    lack: str = ""
    """What the target does in place of float64, if it has none."""


in_use = Device()


def look_at(torch: Any, may_lack_float64: bool) -> Device:
    """As a case sees it: in a new thread, and inside `conformance_case`."""

    def look() -> None:
        global in_use
        Inheritance.current.restore_python_state()
        with suppress(Exception), around_case(torch):
            with suppress(Exception):
                in_use = Device(str(torch.empty(0).device.type))
            if may_lack_float64:
                _add(torch, dtype=torch.float32)  # One that cannot even do this lacks more.
                in_use = in_use._replace(lack=lack_of_float64(torch))

    thread = threading.Thread(target=look)
    thread.start()
    thread.join()
    return in_use


def _add(torch: Any, **options: Any) -> Any:
    one = torch.tensor([1.0], **options)
    return one + one


def lack_of_float64(torch: Any, **options: Any) -> str:
    """What the target does when it is asked for float64, or "" if it gives that."""
    try:
        found = _add(torch, dtype=torch.float64, **options)
    except Exception:
        return "refuses float64"
    return "gives float32 for float64" if "float32" in str(found.dtype) else ""


def damage(torch: Any) -> str | None:
    """After some errors a device fails at everything, for as long as its process lives.

    Reading a value also waits for the device, so that a late error falls on its own case.
    """
    if in_use.kind in ("cpu", "meta"):
        return None
    try:
        with around_case(torch):
            _add(torch).tolist()
    except Exception as error:
        return f"left the {in_use.kind} device unusable: {failures.message_of(error)}"
    return None


def unmet_need(check: Any, arguments: Mapping[str, Any]) -> str:
    """The target's lack of float64, if the case's code or its arguments name that dtype."""
    if not in_use.lack:
        return ""
    names = _names_in([check, *arguments.values()], set())
    return in_use.lack if any(map(_WIDE.search, names)) else ""


def _names_in(value: Any, seen: set[int]) -> Iterator[str]:
    if id(value) in seen:
        return
    inner: list[Any] = []
    if isinstance(value, str):
        yield value
    elif isinstance(value, FunctionType):
        seen.add(id(value))
        own = list(_names_in(value.__code__, seen))
        yield from own
        used = [value.__globals__.get(name) for name in own]
        inner = [each for each in used if _is_beside(each, value)]
    elif isinstance(value, CodeType):
        inner = [*value.co_names, *value.co_consts]
    elif isinstance(value, type):
        inner = [getattr(each, "__func__", each) for each in vars(value).values()]
    elif isinstance(value, dict):
        inner = list(value.values())
    elif type(value) in (list, tuple):
        inner = list(value)
    for each in inner:
        yield from _names_in(each, seen)


def _is_beside(value: Any, function: FunctionType) -> bool:
    return getattr(value, "__module__", function.__module__) == function.__module__
