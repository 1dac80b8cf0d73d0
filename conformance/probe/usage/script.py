"""The process that runs a script as `python SCRIPT` would, and writes down what it uses."""

from __future__ import annotations

import atexit
import importlib
import json
import os
import runpy
import sys
import threading
import traceback
from typing import Any

from conformance.probe import failures, loading, threads
from conformance.probe.usage import features, operators
from conformance.probe.usage.places import Places

_QUIET_STEPS = 5
_MOST_PASSES = 100


class Record:
    """It is saved after each pass, since the script may hang or be killed in the next."""

    def __init__(self, path: str, places: Places) -> None:
        self._places = places
        self._path, self._process, self._lock = path, os.getpid(), threading.RLock()
        self._uses: dict[tuple[str, str, str], None] = {}
        self._passes = self._quiet_steps = 0

    def note(self, kind: str, name: str) -> None:
        place = self._places.nearest(sys._getframe())
        if place is not None and (kind, name, place) not in self._uses:
            self._uses[kind, name, place] = None
            self._quiet_steps = -1  # The step that is under way is not a quiet one.

    def count_pass(self, ends_step: bool) -> None:
        """A pass that keeps its graph, as for one row of a Jacobian, is only part of a step."""
        if os.getpid() != self._process:
            return
        with self._lock:
            self._passes += 1
            self._quiet_steps += ends_step
            is_enough = self._quiet_steps >= _QUIET_STEPS or self._passes >= _MOST_PASSES
            self.save(stopped=is_enough)
            if is_enough:
                os._exit(0)  # No handler of the script's can catch this.

    def save(self, **ending: Any) -> None:
        if os.getpid() != self._process:
            return
        with self._lock:
            with open(self._path + ".new", "w", encoding="utf-8") as file:
                json.dump({"uses": list(self._uses), "passes": self._passes, **ending}, file)
            os.replace(self._path + ".new", self._path)


def main(settings: dict[str, Any]) -> None:
    script = settings["script"]
    if settings["kind"] != "torch":
        loading.import_target(settings["kind"], settings["source"])
    torch = importlib.import_module("torch")
    places = Places(script, [os.path.dirname(torch.__file__ or ""), settings["source"]])
    record = Record(settings["record"], places)
    watching = operators.watcher(torch, record.note)
    features.watch(torch, settings["watched"], record, watching)
    threads.watch_new_threads(watching)
    sys.argv[:] = [script]
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    record.save()
    atexit.register(record.save)
    watching().__enter__()  # Never left, since the script may leave modes of its own above it.
    try:
        runpy.run_path(script, run_name="__main__")
    except Exception as error:
        steps = traceback.walk_tb(error.__traceback__)
        own = [places.of(frame.f_code.co_filename, line) for frame, line in steps]
        where = "".join(f" at {place}" for place in [each for each in own if each][-1:])
        record.save(failure=f"{type(error).__name__}{where}: {failures.message_of(error)}")
        os._exit(1)
