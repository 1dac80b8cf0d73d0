"""Run one job in a fresh thread, and name whatever it leaves behind for the next one."""

from __future__ import annotations

import gc
import operator
import os
import sys
import threading
from typing import Any, Callable

from conformance.probe import devices, failures, threads
from conformance.probe.modes import Inheritance
from conformance.probe.surrounding import HookError

_MODES = {
    "grad mode": "is_grad_enabled",
    "inference mode": "is_inference_mode_enabled",
    "anomaly mode": "is_anomaly_enabled",
    "the default dtype": "get_default_dtype",
    "the forward-AD level": "autograd.forward_ad._current_level",
    "warn-always mode": "is_warn_always_enabled",
    "deterministic mode": "are_deterministic_algorithms_enabled",
}


class Isolation:
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._getters = {
            name: operator.attrgetter(path)
            for name, path in _MODES.items()
            if self._read(operator.attrgetter(path)) is not None
        }
        self._clean = self._modes()
        self._threads = set(threading.enumerate())
        self._had_children = _has_children()

    def run(self, job: Callable[[Any, Any], Any], item: Any) -> dict[str, Any]:
        reply: dict[str, Any] = {"failed": "the job's thread ended without an answer"}

        def answer() -> None:
            Inheritance.current.restore_python_state()
            before = self._modes()
            try:
                reply["value"] = job(self._torch, item)
                del reply["failed"]
            except HookError as error:
                reply["refused"] = str(error)
            except BaseException as error:
                reply["failed"] = f"{type(error).__name__}: {failures.message_of(error)}"
            gc.collect()  # A suspended generator restores its mode only when it is collected.
            reply["leak"] = self._changed_mode(before) or devices.damage(self._torch)

        thread = threading.Thread(target=answer, daemon=True)
        thread.start()
        thread.join()
        gc.freeze()  # Later collections need not walk what has survived this one.
        reply["leak"] = reply.get("leak") or self._changed_mode(self._clean) or self._leftover()
        return reply

    def _read(self, getter: Callable[[Any], Any]) -> Any:
        try:
            found = getter(self._torch)
            return found() if callable(found) else found
        except Exception:
            return None

    def _modes(self) -> dict[str, Any]:
        return {name: self._read(getter) for name, getter in self._getters.items()}

    def _changed_mode(self, before: dict[str, Any]) -> str | None:
        for name, value in self._modes().items():
            if value != before[name]:
                return f"leaked {name}: left at {value}, not {before[name]}"
        return None

    def _leftover(self) -> str | None:
        if not threads.wait_for_others(self._threads):
            return threads.LEAK
        if any(getattr(stream, "closed", False) for stream in (sys.stdout, sys.stderr)):
            return "closed stdout or stderr"
        if _has_children() and not self._had_children:
            return "leaked a child process"
        return None


def _has_children() -> bool:
    if not hasattr(os, "WNOHANG"):
        return False
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True
