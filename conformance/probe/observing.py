"""Record observations. Nothing is compared here: the host does that."""

from __future__ import annotations

import re
import sys
import threading
import warnings
from contextlib import contextmanager
from types import FrameType, TracebackType
from typing import Any, ContextManager, Iterator

from conformance.probe import failures, modes, packing, tracing
from conformance.probe.values import Snapshot, UnrecordableError, dtype_of

MAX_OBSERVATIONS = 1000
MAX_OBSERVED_VALUES = 10_000


class Recording:
    """What the running case has observed so far, in any of its threads."""

    current: Recording | None = None

    def __init__(self, torch: Any, spec_file: str) -> None:
        self.torch = torch
        self.spec_file = spec_file
        self.following: list[Any] = []
        self.observations: list[dict[str, Any]] = []
        self.failure: dict[str, Any] | None = None
        self.unentered: dict[object, tuple[str, int | None]] = {}
        self._values = self._elements = 0

    def make_room(self, values: int, elements: int) -> None:
        """For what `observe` is given, before any of it is read."""
        self._values += values
        self._elements += elements
        for count, limit, what in (
            (self._values, MAX_OBSERVED_VALUES, "values"),
            (self._elements, packing.MAX_ELEMENTS, "tensor elements"),
        ):
            if count > limit:
                raise UnrecordableError(
                    f"with it the case observes {count:,} {what}, and the limit is {limit:,}; "
                    "divide them among several cases"
                )

    def finish(self) -> None:
        for name, line in self.unentered.values():
            self.refuse(f"{name}() checks nothing unless it opens a with block", line)

    def add(self, **observation: Any) -> None:
        if len(self.observations) >= MAX_OBSERVATIONS + self._values:
            raise self.refuse(f"the case has more than {MAX_OBSERVATIONS:,} observations")
        if self.failure is None:  # What other threads see after one has failed proves nothing.
            self.observations.append(observation)

    def fail(self, error: BaseException) -> None:
        if self.failure is None:  # Later exceptions are only consequences.
            self.failure = failures.describe(error, self.spec_file)

    def refuse(self, reason: str, line: int | None = None) -> UnrecordableError:
        """Note the refusal at once: inside a hook, the target may swallow or rewrap it."""
        error = UnrecordableError(reason)
        if self.failure is None:
            self.failure = {
                **failures.describe(error, self.spec_file),
                "line": line or self.spec_line(),
            }
        return error

    def spec_line(self) -> int | None:
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame.f_code.co_filename != self.spec_file:
            frame = frame.f_back
        return None if frame is None else frame.f_lineno


def _recording() -> Recording:
    if Recording.current is None:
        raise RuntimeError("expect, observe, raises and warns work only inside a running claim")
    return Recording.current


def expect(observed: object, documented: object, *, label: str = "") -> None:
    """Record a value beside the documented one, and go on. Its source text is the usual label."""
    expect_with_bound(observed, documented, label, 0.0)


def expect_with_bound(
    observed: object, documented: object, label: str, bound: float, raised: Exception | None = None
) -> None:
    """`bound` is how far from the truth a right entry may lie. `raised` took a value's place."""
    recording = _recording()
    try:
        seen, promised = Snapshot(observed), Snapshot(documented)
    except UnrecordableError as error:
        raise recording.refuse(str(error)) from error
    if promised.opaque:
        raise recording.refuse("the documented value is not plain data")
    recording.add(
        kind="expect",
        label=str(label),
        line=recording.spec_line(),
        observed=seen.value,
        documented=promised.value,
        tensors=seen.tensors,
        bound=bound,
        raised=failures.standard_name(type(raised)) if raised else "",
        frames=tracing.frames(raised, recording.spec_file) if raised else [],
    )


def observe(label: str, value: object) -> None:
    """Record a value that has no documented counterpart, for `conformance diff` to compare."""
    recording = _recording()
    if not isinstance(label, str) or not label.strip():
        raise recording.refuse("observe takes a label, and then the value")
    name = label
    try:
        with modes.suspended():
            named = list(packing.named_values(label, value))
            recording.make_room(len(named), sum(packing.size_of(each) for _, each in named))
            for name, each in named:
                recording.add(kind="observe", label=name, **_observed(packing.dense(each)))
    except UnrecordableError as error:
        raise recording.refuse(f"{name}: {error}") from error
    except Exception as error:
        problem = f"reading it raised {type(error).__name__}: {failures.message_of(error)}"
        raise recording.refuse(f"{name}: {problem}") from error


def _observed(value: Any) -> dict[str, Any]:
    if packing.size_of(value) > packing.MOST_LISTED:
        packed = packing.pack(value)
        return {"observed": {"packed": packed}, "tensors": [f"{dtype_of(value)}{packed['shape']}"]}
    seen = Snapshot(value)
    if seen.opaque:
        raise UnrecordableError("it is neither a tensor nor plain data")
    return {"observed": seen.value, "tensors": seen.tensors}


def _check_pattern(like: object) -> None:
    if not isinstance(like, (str, type(None))):
        raise _recording().refuse("like takes a regular expression; put the call in a with block")
    try:
        re.compile(like or "")
    except re.error as error:
        raise _recording().refuse(f"like={like!r} is no regular expression") from error


def _is_like(message: str, like: str | None) -> bool:
    return like is None or re.search(like, message, re.IGNORECASE | re.DOTALL) is not None


class raises:
    """Record whether the one statement in the block raises `expected`, with a message `like`."""

    def __init__(
        self, expected: type[Exception] | tuple[type[Exception], ...], like: str | None = None
    ) -> None:
        self._expected = expected if isinstance(expected, tuple) else (expected,)
        self._like = like
        self._recording = _recording()
        self._line = self._recording.spec_line()
        _check_pattern(like)
        self._recording.unentered[self] = ("raises", self._line)

    def __enter__(self) -> None:
        self._recording.unentered.pop(self, None)

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        if error is not None and not self._is_behaviour(error):
            return False
        message = "" if error is None else failures.message_of(error)
        self._recording.add(
            kind="raises",
            line=self._line,
            observed={"raises": None if error is None else failures.standard_name(type(error))},
            documented={"raises": " or ".join(kind.__name__ for kind in self._expected)},
            satisfied=isinstance(error, self._expected) and not self._is_accident(error),
            like=self._like,
            is_like=_is_like(message, self._like),
            frames=[] if error is None else tracing.frames(error, self._recording.spec_file),
            message=message,
        )
        return True

    def _is_accident(self, error: BaseException) -> bool:
        """These are RuntimeErrors too, but no refusal by the target."""
        accidents = (RecursionError, threading.BrokenBarrierError)
        return isinstance(error, accidents) and type(error) not in self._expected

    def _is_behaviour(self, error: BaseException) -> bool:
        meaning = failures.meaning(error, self._recording.spec_file)
        if meaning in (failures.LACKING, failures.MISSING):
            # A missing feature counts only where the claim is about that very absence.
            named = self._like is not None and _is_like(failures.message_of(error), self._like)
            return named and failures.standard_name(type(error)) in (
                kind.__name__ for kind in self._expected
            )
        return meaning == failures.BEHAVIOUR


def warns(
    expected: type[Warning] | tuple[type[Warning], ...] | None, like: str | None = None
) -> ContextManager[None]:
    """Record whether the block warns. With `None`, it is documented to give no such warning."""
    recording, call = _recording(), object()
    _check_pattern(like)
    recording.unentered[call] = ("warns", recording.spec_line())
    return _recording_warnings(recording, call, recording.spec_line(), expected, like)


@contextmanager
def _recording_warnings(
    recording: Recording,
    call: object,
    line: int | None,
    expected: type[Warning] | tuple[type[Warning], ...] | None,
    like: str | None,
) -> Iterator[None]:
    recording.unentered.pop(call, None)
    with warnings.catch_warnings(record=True) as caught, _warning_always(recording.torch):
        warnings.simplefilter("always")
        yield
    kinds = expected if isinstance(expected, tuple) else (expected or Warning,)
    if expected is None:
        caught = [each for each in caught if _is_like(str(each.message), like)]
    best = max(
        caught,
        key=lambda each: (issubclass(each.category, kinds), _is_like(str(each.message), like)),
        default=None,
    )
    warned = best is not None and issubclass(best.category, kinds)
    message = "" if best is None else str(best.message)[: failures.MAX_MESSAGE]
    recording.add(
        kind="warns",
        line=line,
        observed={"warns": None if best is None else failures.standard_name(best.category)},
        documented={"warns": expected and " or ".join(kind.__name__ for kind in kinds)},
        satisfied=warned != (expected is None),
        like=like,
        is_like=expected is None or _is_like(message, like),
        message=message,
    )


@contextmanager
def _warning_always(torch: Any) -> Iterator[None]:
    """Several of PyTorch's warnings otherwise fire once a process."""
    try:
        before = torch.is_warn_always_enabled()
        torch.set_warn_always(True)
    except (AttributeError, NotImplementedError):
        before = None
    try:
        yield
    finally:
        if before is not None:
            torch.set_warn_always(before)
