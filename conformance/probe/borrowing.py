"""Let a claim run the code of a claim in another file."""

from __future__ import annotations

import linecache
from contextlib import contextmanager
from typing import Any, Iterator

from conformance.probe.observing import Recording


@contextmanager
def borrowed(file: str) -> Iterator[None]:
    """The host reads labels from the running claim's own file, so these are given theirs here."""
    recording = Recording.current
    if recording is None:
        raise RuntimeError("only a running claim can borrow another")
    own, recording.spec_file = recording.spec_file, file
    try:
        yield
    except BaseException as error:
        recording.fail(error)
        raise
    finally:
        recording.spec_file = own
        for record in filter(None, [*recording.observations, recording.failure]):
            record["label"] = record.get("label") or _label(file, record)
            record["line"] = None


def _label(file: str, record: dict[str, Any]) -> str:
    return linecache.getline(file, record.get("line") or 0).strip() or "the feature"
