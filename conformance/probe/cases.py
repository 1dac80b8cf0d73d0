"""The worker's job of running one case of a claim."""

from __future__ import annotations

import copy
import functools
import threading
import traceback
import warnings
from concurrent.futures import Future
from typing import Any

from conformance.probe import devices, threads
from conformance.probe.bytecode import compiled
from conformance.probe.claims import Declaration, execute_spec
from conformance.probe.observing import Recording
from conformance.probe.surrounding import HookError, around_case


def run_case(torch: Any, item: dict[str, Any]) -> dict[str, Any]:
    declaration = _declarations(item["file"], item["cache"])[item["claim"]]
    arguments = item.get("inputs") or (declaration.cases or {}).get(item["case"], {})
    recording = Recording.current = Recording(torch, item["file"])
    recording.following = [(declaration.cases or {})[name] for name in item.get("following", ())]

    def fail(error: BaseException) -> None:
        recording.fail(_first_cause(error))
        # A thread that failed never arrives, and the others would wait for it.
        for barrier in _locals_of_type(error, threading.Barrier):
            barrier.abort()

    is_over, hook_error = True, None
    with warnings.catch_warnings(), threads.reporting_to(fail):
        warnings.simplefilter("ignore")
        try:
            with around_case(torch):
                before = set(threading.enumerate())
                try:
                    # Cases often share a list, and must not see each other's changes to it.
                    declaration.check(torch, **copy.deepcopy(dict(arguments)))
                except BaseException as error:
                    fail(error)
                is_over = threads.wait_for_others(before)  # What they observe or raise counts.
        except HookError as error:
            hook_error = str(error)
    for unread in threads.unread_exceptions():
        recording.fail(unread)
    recording.finish()
    Recording.current = None
    return {
        "observations": recording.observations,
        "failure": recording.failure,
        "hook_error": hook_error,
        "leak": None if is_over else threads.LEAK,
        "unmet": devices.unmet_need(declaration.check, arguments),
    }


def write_reproducer(torch: Any, item: dict[str, Any]) -> Any:
    """By the function `reproducer` of the claim's own file."""
    declaration = _declarations(item["file"], item["cache"])[item["claim"]]
    write = declaration.check.__globals__["reproducer"]
    with warnings.catch_warnings(), around_case(torch):
        warnings.simplefilter("ignore")
        return write(torch, item, **(declaration.cases or {})[item["case"]])


@functools.lru_cache(maxsize=None)
def _declarations(path: str, cache: str | None) -> dict[str, Declaration]:
    return {declaration.id: declaration for declaration in execute_spec(compiled(path, cache))}


def _locals_of_type(error: BaseException, kind: type) -> list[Any]:
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return [value for frame in frames for value in frame.f_locals.values() if type(value) is kind]


def _first_cause(error: BaseException) -> BaseException:
    """A barrier breaks because a pool's thread failed, whose exception waits in its future."""
    if not isinstance(error, threading.BrokenBarrierError):
        return error
    causes = (each.exception() for each in _locals_of_type(error, Future) if each.done())
    return next((each for each in causes if each and type(each) is not type(error)), error)
