"""What `conformance docs` found, as plain data, and the JSON file that holds it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from conformance import files
from conformance.documents.statements import Kind
from conformance.documents.status import Status
from conformance.errors import UsageError
from conformance.results import TargetInfo


@dataclass(frozen=True)
class Judged:
    """A statement with its status."""

    document: str
    file: str | None
    line: int | None
    kind: Kind
    text: str
    status: Status
    claims: tuple[str, ...] = ()
    hash: str = ""
    section: str = ""
    scope: str = ""
    known: bool = False
    correction: str = ""
    reason: str = ""
    observed: tuple[str, ...] = ()
    reproduce: str = ""
    gated: bool = True  # whether --check is about this statement
    reread: tuple[str, ...] = ()  # with --since: the claims of the sentence that it replaces

    @property
    def fails_check(self) -> bool:
        is_new_fault = self.status is Status.WRONG and not self.known
        return self.gated and (is_new_fault or self.status is Status.UNREVIEWED)

    @property
    def location(self) -> str:
        if self.file is None:
            return self.document
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class Undocumented:
    """A claim that holds, and that no loaded statement supports."""

    claim: str
    statement: str
    documents: tuple[str, ...]


@dataclass(frozen=True)
class UndocumentedParameter:
    document: str
    parameter: str


@dataclass(frozen=True)
class DocsReport:
    target: TargetInfo
    statements: tuple[Judged, ...]
    undocumented: tuple[Undocumented, ...] = ()
    undocumented_parameters: tuple[UndocumentedParameter, ...] = ()
    notices: tuple[str, ...] = ()


def count_statuses(statements: Iterable[Judged]) -> Counter[Status]:
    return Counter(statement.status for statement in statements)


def save_report(path: Path, report: DocsReport) -> None:
    files.write_json(path, {"format": files.FORMAT, **asdict(report)})


def load_report(path: Path) -> DocsReport:
    return parse_report(files.read_json(path), path)


def is_report(data: object) -> bool:
    """Whether decoded JSON was written by `conformance docs` rather than by another command."""
    return isinstance(data, dict) and "statements" in data


def parse_report(data: Any, path: Path) -> DocsReport:
    files.check_format(data, path, "docs")
    try:
        return DocsReport(
            _target(_get(data, "target", dict, {})),
            tuple(map(_judged, _get(data, "statements", list))),
            tuple(map(_undocumented, _get(data, "undocumented", list, []))),
            tuple(map(_parameter, _get(data, "undocumented_parameters", list, []))),
            _texts(data, "notices"),
        )
    except ValueError as error:
        raise UsageError(f"{path}: not a file of `conformance docs --json`: {error}") from error


def _get(data: object, key: str, kind: type, default: Any = None) -> Any:
    if not isinstance(data, dict):
        raise ValueError(f"expected an object with {key!r}")
    value = data.get(key)
    if value is None and default is not None:
        return default
    if type(value) is not kind:
        raise ValueError(f"{key!r} is missing or is not a {kind.__name__}")
    return value


def _texts(data: object, key: str) -> tuple[str, ...]:
    values = _get(data, key, list, [])
    if not all(isinstance(value, str) for value in values):
        raise ValueError(f"{key!r} is not a list of strings")
    return tuple(values)


def _target(data: object) -> TargetInfo:
    name, version = (_get(data, key, str, "unknown") for key in ("name", "version"))
    details = (_get(data, key, str, "") for key in ("python", "device", "platform"))
    return TargetInfo(name, version, *details)


def _judged(data: object) -> Judged:
    optional = ("hash", "section", "scope", "correction", "reason", "reproduce")
    return Judged(
        document=_get(data, "document", str),
        file=_get(data, "file", str, "") or None,
        line=_get(data, "line", int, 0) or None,
        kind=Kind(_get(data, "kind", str)),
        text=_get(data, "text", str),
        status=Status(_get(data, "status", str)),
        claims=_texts(data, "claims"),
        known=_get(data, "known", bool, False),
        observed=_texts(data, "observed"),
        gated=_get(data, "gated", bool, True),
        reread=_texts(data, "reread"),
        **{key: _get(data, key, str, "") for key in optional},
    )


def _undocumented(data: object) -> Undocumented:
    statement = _get(data, "statement", str, "")
    return Undocumented(_get(data, "claim", str), statement, _texts(data, "documents"))


def _parameter(data: object) -> UndocumentedParameter:
    return UndocumentedParameter(_get(data, "document", str), _get(data, "parameter", str))
