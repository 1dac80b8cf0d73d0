"""One started interpreter: its pipes, its deadlines and its limits."""

import json
import math
import os
import queue
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import psutil

from conformance.files import MEGABYTE
from conformance.probe import boot
from conformance.probe.serving import FORK, MARK, PREFIX
from conformance.runner.targets import Target
from conformance.runner.warden import SCRATCH_VARIABLE

MAX_OUTPUT_BYTES = 1 * MEGABYTE
MAX_REPLY_BYTES = 32 * MEGABYTE
MAX_GROWTH_BYTES = 2000 * MEGABYTE

_KEPT_OUTPUT_BYTES = 2000
_SMALLEST_PIPE_BYTES = 4096
_TICK_SECONDS = 0.05
_LAST_WORDS_SECONDS = 0.5


@dataclass(frozen=True)
class Message:
    """What the worker said, or why we stopped waiting, with what it printed."""

    content: dict[str, Any]
    output: str = ""


class Patience(NamedTuple):
    """After how many seconds a job counts as stalled: without the processor, or on it."""

    idle: float = math.inf
    busy: float = math.inf


class _Pipes(NamedTuple):
    requests: IO[bytes]
    messages: IO[bytes]
    output: IO[bytes]


def start_process(target: Target, scratch: Path, fork: bool, spares: int) -> "Process":
    """Having imported the target, it forks `spares` copies of itself, each on its own pipes."""
    ours: list[_Pipes] = []
    theirs: list[tuple[int, int, int]] = []
    for _ in range(1 + spares):
        requests, messages, output = os.pipe(), os.pipe(), os.pipe()
        reading = (os.fdopen(pipe[0], "rb") for pipe in (messages, output))
        ours.append(_Pipes(os.fdopen(requests[1], "wb"), *reading))
        theirs.append((requests[0], messages[1], output[1]))
    settings = {
        "kind": target.kind,
        "source": target.source,
        "device": target.device,
        "fork": fork,
        "scratch": str(scratch),
        "spares": theirs[1:],
    }
    try:
        popen = subprocess.Popen(
            [target.python, boot.__file__, json.dumps(settings)],
            stdin=theirs[0][0],
            stdout=theirs[0][1],
            stderr=theirs[0][2],
            pass_fds=[end for ends in theirs[1:] for end in ends],
            env=_environment(scratch),
            start_new_session=True,
        )
    finally:
        for end in (end for ends in theirs for end in ends):
            os.close(end)
    return Process(popen, ours[0], ours[1:])


class Process:
    def __init__(
        self, popen: subprocess.Popen[bytes] | None, pipes: _Pipes, spares: Sequence[_Pipes] = ()
    ) -> None:
        """A spare has no `popen`. It ends with its pipe of requests, and is known by its pipes."""
        self._popen, self._requests, self._spares = popen, pipes.requests, list(spares)
        self._worker = popen.pid if popen else None
        self._memory_limit: int | None = None
        self._messages: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._outputs: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()
        self._unfinished_output = (0, b"")
        self._reader = threading.Thread(
            target=self._read_messages, args=[pipes.messages], daemon=True
        )
        self._reader.start()
        threading.Thread(target=self._read_output, args=[pipes.output], daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._popen.poll() is None if self._popen else self._reader.is_alive()

    @property
    def spares(self) -> int:
        return len(self._spares)

    def take_spare(self) -> "Process":
        spare = Process(None, self._spares.pop())
        spare.send(FORK)
        return spare

    def adopt(self, worker: int) -> None:
        """From now on, limits apply to this process, which may be a fork of the started one."""
        self._worker = worker
        self._memory_limit = self._memory() + MAX_GROWTH_BYTES

    def request(self, data: bytes) -> None:
        """To a worker that has answered all earlier ones, so that its pipe is empty."""
        if len(data) <= _SMALLEST_PIPE_BYTES:
            self._write(self._requests, data)
        else:
            self.send(data)

    def send(self, data: bytes) -> None:
        # From a thread: a worker that is stuck reads nothing, and our deadline must still run.
        threading.Thread(target=self._write, args=[self._requests, data], daemon=True).start()

    def receive(self, timeout: float, patience: Patience | None = None) -> Message:
        deadline = time.monotonic() + timeout
        history: list[tuple[float, float]] = []
        while True:
            ended = not self.alive
            with suppress(queue.Empty):
                return self._with_output(self._messages.get(timeout=_TICK_SECONDS))
            if ended:
                self._reader.join(_LAST_WORDS_SECONDS)  # Or a crash could fall on an earlier item.
                if not self._messages.empty():
                    continue
                code = self._popen.returncode if self._popen else -signal.SIGKILL
                return Message({"ended": code}, _text(self._unfinished_output[1]))
            if cause := self._broken_limit():
                return Message({"over_limit": cause}, _text(self._unfinished_output[1]))
            if patience and self._has_stalled(history, patience):
                return Message({"stalled": "it seems to hang"})
            if time.monotonic() > deadline:
                cause = f"timed out: no answer in {timeout:g} s"
                return Message({"timed_out": cause}, _text(self._unfinished_output[1]))

    def kill_worker(self) -> None:
        if self._worker:
            _kill_group(self._worker)

    def close(self) -> None:
        self.kill_worker()
        if self._popen:
            if self.alive:
                _kill_group(self._popen.pid)
            self._popen.wait()
        for pipe in (self._requests, *(pipe for pipes in self._spares for pipe in pipes)):
            with suppress(OSError):
                pipe.close()

    def _with_output(self, content: dict[str, Any]) -> Message:
        try:
            size, tail = self._outputs.get(timeout=5)
        except queue.Empty:  # The target closed our copy of the output pipe.
            size, tail = 0, b""
        if size > MAX_OUTPUT_BYTES and "leak" in content:
            content = {"over_limit": _FLOODED, "leak": content["leak"]}
        return Message(content, _text(tail))

    def _broken_limit(self) -> str | None:
        if self._memory_limit is not None:
            if self._unfinished_output[0] > MAX_OUTPUT_BYTES and self._outputs.empty():
                return _FLOODED
            if self._memory() > self._memory_limit:
                return f"took more than {MAX_GROWTH_BYTES // MEGABYTE:,} MB of memory"
        elif self._memory() > 4 * MAX_GROWTH_BYTES:
            return f"took more than {4 * MAX_GROWTH_BYTES // MEGABYTE:,} MB of memory"
        return None

    def _has_stalled(self, history: list[tuple[float, float]], patience: Patience) -> bool:
        """By processor time, so that a busy machine does not make a job look stalled."""
        with suppress(psutil.Error):
            now, used = time.monotonic(), sum(psutil.Process(self._worker).cpu_times()[:2])
            history.append((now, used))
            idle_since = next(then for then, before in history if used - before < _TICK_SECONDS)
            return now - idle_since > patience.idle or used - history[0][1] > patience.busy
        return False

    def _memory(self) -> int:
        try:
            return psutil.Process(self._worker).memory_info().rss if self._worker else 0
        except psutil.Error:
            return 0

    @staticmethod
    def _write(pipe: IO[bytes], data: bytes) -> None:
        with suppress(OSError, ValueError):
            pipe.write(data)
            pipe.flush()

    def _read_messages(self, pipe: IO[bytes]) -> None:
        line = bytearray()
        for chunk in _chunks(pipe):
            for piece in chunk.splitlines(keepends=True):
                line += piece
                if len(line) >= MAX_REPLY_BYTES or piece.endswith(b"\n"):
                    self._accept(line)
                    line.clear()

    def _accept(self, line: bytearray) -> None:
        if not line.startswith(PREFIX):
            return
        if len(line) >= MAX_REPLY_BYTES:
            self._messages.put({"over_limit": _OVERSIZED})
            return
        with suppress(ValueError):  # A worker that dies can leave half a line.
            self._messages.put(json.loads(line[len(PREFIX) :]))

    def _read_output(self, pipe: IO[bytes]) -> None:
        size, tail = 0, b""
        for chunk in _chunks(pipe):
            size -= len(tail)
            *finished, tail = (tail + chunk).split(MARK)
            for piece in finished:
                self._outputs.put((size + len(piece), piece[-_KEPT_OUTPUT_BYTES:]))
                size = 0
            size, tail = size + len(tail), tail[-_KEPT_OUTPUT_BYTES:]
            self._unfinished_output = (size, tail)


_FLOODED = f"flooded stdout or stderr with more than {MAX_OUTPUT_BYTES // MEGABYTE} MB of output"
_OVERSIZED = f"answered with more than {MAX_REPLY_BYTES // MEGABYTE} MB"


def _chunks(pipe: IO[bytes]) -> Iterator[bytes]:
    with pipe:
        while chunk := os.read(pipe.fileno(), 1 << 16):
            yield chunk


def _environment(scratch: Path) -> dict[str, str]:
    return {
        **os.environ,
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP", SCRATCH_VARIABLE), str(scratch)),
        **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
        "PYTHONHASHSEED": "0",
        "PYTHONIOENCODING": "utf-8:backslashreplace",
        "PYTHONUNBUFFERED": "1",
        "TORCH_DISABLE_ADDR2LINE": "1",  # Or a C++ traceback leaves a process running.
    }


def _kill_group(pid: int) -> None:
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(pid, signal.SIGKILL)
        else:
            os.kill(pid, signal.SIGTERM)


def _text(output: bytes) -> str:
    return output.decode("utf-8", "replace")
