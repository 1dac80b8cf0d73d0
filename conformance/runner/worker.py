"""A target's long-lived worker, which restarts by itself whenever a job loses it."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from conformance.errors import UsageError
from conformance.probe.serving import FORK
from conformance.results import TargetInfo
from conformance.runner import stacks, warden
from conformance.runner.process import Message, Patience, start_process
from conformance.runner.targets import Target, parse_target

DEFAULT_TIMEOUT = 20.0
# Windows ends a crashed process with a status code. Under the name of the signal that the same
# mistake raises elsewhere, one known fault or baseline serves every system.
_WINDOWS_CRASHES = {
    0xC0000005: "SIGSEGV",  # access violation
    0xC00000FD: "SIGSEGV",  # stack overflow
    0xC0000006: "SIGBUS",  # a mapped page could not be read
    0x80000002: "SIGBUS",  # misaligned data
    0xC000001D: "SIGILL",  # illegal instruction
    0xC0000096: "SIGILL",  # privileged instruction
    0xC0000409: "SIGABRT",  # fail-fast, as in abort()
    0xC0000374: "SIGABRT",  # corrupt heap
    0x40000015: "SIGABRT",  # fatal exit
    0x80000003: "SIGTRAP",  # breakpoint
    **dict.fromkeys(range(0xC000008D, 0xC0000096), "SIGFPE"),  # float and integer arithmetic
}
MOST_WORKERS = 8  # Of one target: each takes memory, and one host judges for all.
_LOAD_TIMEOUT = 60.0
_END_TIMEOUT = 10.0


@dataclass(frozen=True)
class Reply:
    value: Any
    output: str = ""
    leak: str | None = None
    """What the job left behind. The worker is replaced before the next item."""


class Loss(Enum):
    CRASH = auto()
    TIMEOUT = auto()
    LIMIT = auto()
    STALLED = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Lost:
    kind: Loss
    cause: str
    output: str = ""
    stack: tuple[stacks.Frame, ...] = ()
    """Of the thread that crashed."""


@dataclass(frozen=True)
class Origin:
    file: str
    environment: str
    packages: list[str]
    """The file of each package that importing the target loaded."""
    hides: str
    """The environment's own copy of the module, if another one was found first."""


def cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


class Worker:
    """Entering starts the import and returns at once; the first use waits for it."""

    def __init__(self, target: Target, jobs: int | None = None) -> None:
        self.target = target
        self.jobs = jobs
        """The most workers of this target that may exist at once, this one among them."""
        # Neither the system libraries of macOS nor CUDA are safe to use in a forked child.
        can_fork = sys.platform == "linux" and not (target.device or "").startswith("cuda")
        self._forks = can_fork and not os.environ.get("CONFORMANCE_NO_FORK")
        self._description: dict[str, Any] | None = None
        self._busy = False
        self._closed = False
        self._lifecycle = threading.Lock()
        self._twins = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._scratch = Path(tempfile.mkdtemp(prefix="conformance-"))
        except OSError as error:
            raise UsageError(f"cannot make a temporary folder: {error.strerror}") from error
        self._warden = subprocess.Popen(
            [sys.executable, "-P", warden.__file__, self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            self._start()
        except BaseException:
            self._sweep()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()
        self._twins.close()
        self._sweep()

    def twin(self) -> "Worker":
        """Another started worker of this target, which ends when this one does."""
        with self._lifecycle:
            if self._closed:
                raise UsageError(f"the worker of {self.target.name} was stopped")
            twin = Worker(self.target, jobs=1)
            if not (self._forks and self._process.spares):
                return self._twins.enter_context(twin)
            twin._scratch, twin._process = self._scratch, self._process.take_spare()
            self._twins.callback(twin._close)
            return twin

    @property
    def spares(self) -> int:
        """How many twins can be had without importing the target again."""
        self._ready()
        return self._process.spares if self._forks else 0

    def _close(self) -> None:
        with self._lifecycle:
            self._closed = True
            self._process.close()

    @cached_property
    def info(self) -> TargetInfo:
        found = self._ready()
        keys = ("version", "python", "device", "platform", "pytorch", "downgrade")
        return TargetInfo(self.target.name, *(found[key] for key in keys))

    @cached_property
    def origin(self) -> Origin:
        return Origin(**self._ready()["origin"])

    @cached_property
    def checks_wording(self) -> bool:
        """The specs know the messages of the reference, and of PyTorch with nothing around it."""
        module = Path(self.target.source).name
        return module == "reference_impl" or (module == "torch" and self.info.pytorch)

    def map(
        self,
        job: str,
        items: Sequence[Any],
        timeout: float = DEFAULT_TIMEOUT,
        patience: Patience | None = None,
    ) -> Iterator[Reply | Lost]:
        """Answer each item with `job`, a "module:function" of the probe package."""
        if self._busy:  # The last caller stopped reading, and its answers are still coming.
            self.renew()
        done = 0
        while done < len(items):
            self._ready()
            self._process.request(json.dumps({"job": job, "items": items[done:]}).encode() + b"\n")
            lost = False
            while done < len(items) and not lost:
                self._busy = True
                message = self._process.receive(timeout, patience)
                if "refused" in message.content:
                    raise UsageError(f"target {self.target.name}: {_refusal(message)}")
                done += 1
                lost = message.content.get("leak", True) is not None
                self._busy = done < len(items)
                answer = _answer(message)
                if isinstance(answer, Lost) and answer.kind is Loss.CRASH:
                    answer = replace(answer, stack=stacks.of_crash(self._scratch, self._pid))
                if lost:
                    self._replace(ended="ended" in message.content)
                yield answer

    def renew(self) -> None:
        """Replace the worker with one that has run nothing."""
        self._ready()
        self._replace(ended=False)

    def _start(self) -> None:
        try:
            spares = min(cores(), MOST_WORKERS, self.jobs or MOST_WORKERS) - 1 if self._forks else 0
            self._process = start_process(self.target, self._scratch, self._forks, spares)
        except OSError as error:
            raise UsageError(f"{self.target.python}: cannot be run: {error.strerror}") from error

    def _ready(self) -> dict[str, Any]:
        if self._description is None:
            message = self._process.receive(load_timeout())
            if "ready" not in message.content:
                why = _refusal(message) + (self._hint() if "timed_out" in message.content else "")
                raise UsageError(f"target {self.target.name} does not load: {why}")
            self._pid = message.content["pid"]
            self._process.adopt(self._pid)
            self._description = message.content["ready"]
            self._forks = self._forks and message.content["forked"]
        return self._description

    def _hint(self) -> str:
        place = stacks.of_hang(self._scratch)
        hints = [
            f"It was at {place}" * bool(place),
            "If it is only slow, raise CONFORMANCE_LOAD_TIMEOUT",
            "If it hangs, move what it turns on into conformance_case"
            + ", or set CONFORMANCE_NO_FORK=1" * self._forks,
        ]
        return "".join(f". {hint}" for hint in hints if hint)

    def _replace(self, ended: bool) -> None:
        self._description, self._busy = None, False
        if self._forks and (ended or self._end_worker()) and self._process.alive:
            self._process.send(b"\n" + FORK)
            return
        with self._lifecycle:
            if self._closed:
                raise UsageError(f"the worker of {self.target.name} was stopped")
            self._process.close()
            self._start()

    def _end_worker(self) -> bool:
        """Kill the worker, and drop its last answers up to its parent's word that it has ended."""
        self._process.kill_worker()
        while True:
            content = self._process.receive(_END_TIMEOUT).content
            if "ended" in content:
                return True
            if "timed_out" in content:
                return False

    def _sweep(self) -> None:
        warden.sweep(str(self._scratch))
        self._warden.kill()
        self._warden.communicate()


@contextmanager
def started(targets: Iterable[str], jobs: int | None = None) -> Iterator[list[Worker]]:
    parsed = [parse_target(text) for text in targets]
    with ExitStack() as stack:
        yield [stack.enter_context(Worker(target, jobs)) for target in parsed]


def load_timeout() -> float:
    text = os.environ.get("CONFORMANCE_LOAD_TIMEOUT") or str(_LOAD_TIMEOUT)
    try:
        return float(text)
    except ValueError:
        raise UsageError(f"CONFORMANCE_LOAD_TIMEOUT is {text!r}, not a number") from None


_LOSSES = {
    "ended": Loss.CRASH,
    "timed_out": Loss.TIMEOUT,
    "over_limit": Loss.LIMIT,
    "stalled": Loss.STALLED,
}


def _answer(message: Message) -> Reply | Lost:
    if "value" in message.content:
        return Reply(message.content["value"], message.output, message.content["leak"])
    kind = next((_LOSSES[key] for key in message.content if key in _LOSSES), Loss.OTHER)
    return Lost(kind, _cause(message.content), message.output)


def _cause(content: dict[str, Any]) -> str:
    if "ended" not in content:
        return str(next(content[key] for key in (*_LOSSES, "refused", "failed") if key in content))
    return ending_of(content["ended"])


def ending_of(code: int) -> str:
    if code in _WINDOWS_CRASHES:
        return f"crashed with {_WINDOWS_CRASHES[code]}"
    if code >= 0:
        return f"crashed by exiting with code {code}"
    name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
    return f"crashed with {name}"


def _refusal(message: Message) -> str:
    last_words = message.output.strip().splitlines()[-1:] if "ended" in message.content else []
    return ": ".join([_cause(message.content), *last_words])
