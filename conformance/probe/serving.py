"""Answer the host's requests, in a worker that is forked anew whenever it is lost.

Requests and messages are lines of JSON. Every message is preceded by `MARK` on the output pipe,
so that the host knows exactly which output belongs to it.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn

from conformance.probe import failures, loading, origin, stacks
from conformance.probe.isolation import Isolation
from conformance.probe.modes import Inheritance

MARK = b"\0conformance-mark\0"
PREFIX = b"conformance "
FORK = b"fork\n"


class Channel:
    """Private copies of the standard descriptors, out of reach of the target's print and input."""

    def __init__(self) -> None:
        self.requests = os.fdopen(os.dup(0), "rb")
        self._messages = os.fdopen(os.dup(1), "wb")
        self._output = os.dup(2)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def close(self) -> None:
        self.requests.close()
        self._messages.close()
        os.close(self._output)

    def send(self, **message: Any) -> None:
        line = json.dumps(message, allow_nan=False).encode()
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        os.write(self._output, MARK)
        # The first newline ends whatever a dying worker or a start-up script left unfinished.
        self._messages.write(b"\n" + PREFIX + line + b"\n")
        self._messages.flush()


def main(settings: dict[str, Any]) -> NoReturn:
    channel = Channel()
    _forbid_core_files()
    for end in (end for ends in settings["spares"] for end in ends):
        os.set_inheritable(end, False)
    stacks.keep_in(settings["scratch"])
    is_foreign = settings["foreign"] = settings["kind"] in ("adapter", "module")
    gc.disable()  # Importing makes no garbage worth the many collections that it triggers.
    try:
        before = set(sys.modules)
        torch = loading.import_target(settings["kind"], settings["source"])
        Inheritance.current = Inheritance(is_foreign)
        settings["origin"] = origin.describe(torch, before)
    except BaseException as error:
        _refuse(channel, error)
    gc.freeze()
    gc.enable()
    settings["fork"] = settings["fork"] and loading.can_fork(is_foreign)
    if not settings["fork"]:
        _serve(channel, torch, settings)
    channel = _fork_spares(channel, settings["spares"])
    while True:
        worker = os.fork()
        if worker == 0:
            os.setpgid(0, 0)
            _serve(channel, torch, settings)
        status = os.waitpid(worker, 0)[1]
        with suppress(OSError):
            os.killpg(worker, signal.SIGKILL)
        channel.send(
            ended=-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        )
        if FORK not in channel.requests:  # Skips whatever was meant for the lost worker.
            os._exit(0)


def _fork_spares(channel: Channel, spares: list[list[int]]) -> Channel:
    """Each spare is another parent, so that a second worker costs no second import."""
    while spares:
        own = spares.pop()
        is_spare = os.fork() == 0
        if is_spare:
            os.setsid()
            channel.close()
            for standard, end in enumerate(own):
                os.dup2(end, standard)
            own += (end for others in spares for end in others)
        for end in own:
            os.close(end)
        if is_spare:
            channel = Channel()
            if FORK not in channel.requests:
                os._exit(0)
            break
    return channel


def _serve(channel: Channel, torch: Any, settings: dict[str, Any]) -> NoReturn:
    stacks.keep_in(settings["scratch"])  # Again, since the target may have taken the signals.
    try:
        description = loading.prepare_worker(torch, settings["device"], settings["foreign"])
        isolation = Isolation(torch)
    except BaseException as error:
        _refuse(channel, error)
    worker = os.getpid()
    channel.send(
        ready={**description, "origin": settings["origin"]}, pid=worker, forked=settings["fork"]
    )
    for line in channel.requests:
        request = json.loads(line)
        module, _, name = request["job"].partition(":")
        job = getattr(importlib.import_module(f"conformance.probe.{module}"), name)
        for item in request["items"]:
            reply = isolation.run(job, item)
            if os.getpid() != worker:  # A child that the target forked must not answer too.
                os._exit(0)
            try:
                channel.send(**reply)
            except (TypeError, ValueError) as error:
                channel.send(failed=f"the answer is not JSON: {error}", leak=reply["leak"])
            if reply["leak"]:
                os._exit(0)
    os._exit(0)


def _refuse(channel: Channel, error: BaseException) -> NoReturn:
    channel.send(refused=f"{type(error).__name__}: {failures.message_of(error)}")
    os._exit(1)


def _forbid_core_files() -> None:
    with suppress(ImportError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
