"""Have each target that is PyTorch run the script, and refuse a run that shows nothing."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from conformance.errors import UsageError
from conformance.results.usage import UseKind
from conformance.runner.worker import Lost, Worker, ending_of, load_timeout, started

_TIME = 3  # As many times the limit of one case.


class Call(NamedTuple):
    kind: UseKind
    name: str
    place: str


class _Record(msgspec.Struct, frozen=True):
    code: int | None
    """None if it ran out of time."""
    last_words: str
    uses: tuple[Call, ...] = ()
    passes: int = 0
    stopped: bool = False
    failure: str = ""


def record_on(
    workers: Sequence[Worker], script: Path, watched: Sequence[str], timeout: float
) -> tuple[list[Call], list[str]]:
    """What it called on any target, and how each run ended.

    The runs follow each other, since a script may write files. If no target can run it, as when
    two files are compared, the installed PyTorch does.
    """
    seconds = timeout * _TIME
    records = _records([each for each in workers if each.info.pytorch], script, watched, seconds)
    if not records:
        with started(["torch"], jobs=1) as installed:
            try:
                usable = [each for each in installed if each.info.pytorch]
            except UsageError as error:
                raise UsageError(f"{_needs_pytorch(script)}, and {error}") from error
            records = _records(usable, script, watched, seconds)
    if not records:
        raise UsageError(_needs_pytorch(script))
    calls = dict.fromkeys(call for _, record in records for call in record.uses)
    titles: dict[str, list[str]] = {}
    for title, record in records:
        titles.setdefault(_ending(record, seconds), []).append(title)
    return list(calls), [f"On {' and '.join(own)} it {ending}." for ending, own in titles.items()]


def _needs_pytorch(script: Path) -> str:
    return f"--used-by needs a target that is PyTorch 1.13 or later to run {script}"


def _records(
    workers: Sequence[Worker], script: Path, watched: Sequence[str], seconds: float
) -> list[tuple[str, _Record]]:
    records = []
    for worker in workers:
        request = {
            "script": str(script.absolute()),
            "watched": watched,
            "seconds": seconds,
            "kind": worker.target.kind,
            "source": worker.target.source,
        }
        (reply,) = worker.map("usage:record", [request], seconds + load_timeout())
        title = worker.info.title
        if isinstance(reply, Lost):
            raise UsageError(f"{script} could not be run on {title}: {reply.cause}")
        if reply.value is not None:
            record = msgspec.convert(reply.value, _Record)
            if problem := _problem(record, seconds):
                raise UsageError(f"on {title}, {script} {problem}")
            records.append((title, record))
    return records


def _problem(record: _Record, seconds: float) -> str:
    if record.failure:
        return f"failed with {' '.join(record.failure.split())}"
    if record.code:
        ending = (
            f"exited with code {record.code}" if 0 < record.code < 256 else ending_of(record.code)
        )
        return ": ".join([ending, *record.last_words.strip().splitlines()[-1:]])
    if record.code is None and not record.passes:
        return (
            f"made no backward pass in {seconds:g} s, which is {_TIME} times --timeout; "
            "raise that if the script is only slow"
        )
    if not record.passes:
        return "differentiates nothing: it ended without a backward pass in its own process"
    if all(call.kind is UseKind.FEATURE for call in record.uses):
        return "differentiates nothing that can be seen: its backward passes follow no operator"
    return ""


def _ending(record: _Record, seconds: float) -> str:
    passes = f"{record.passes} pass{'es' * (record.passes > 1)}"
    if record.code is None:
        return f"was stopped after {seconds:g} s and {passes}"
    return f"was stopped after {passes}" if record.stopped else "ran to its end"
