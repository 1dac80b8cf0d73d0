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
from conformance.results.fields import get, target_info, texts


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
            target_info(get(data, "target", dict, {})),
            tuple(map(_judged, get(data, "statements", list))),
            tuple(map(_undocumented, get(data, "undocumented", list, []))),
            tuple(map(_parameter, get(data, "undocumented_parameters", list, []))),
            texts(data, "notices"),
        )
    except ValueError as error:
        raise UsageError(f"{path}: not a file of `conformance docs --json`: {error}") from error


def _judged(data: object) -> Judged:
    optional = ("hash", "section", "scope", "correction", "reason", "reproduce")
    return Judged(
        document=get(data, "document", str),
        file=get(data, "file", str, "") or None,
        line=get(data, "line", int, 0) or None,
        kind=Kind(get(data, "kind", str)),
        text=get(data, "text", str),
        status=Status(get(data, "status", str)),
        claims=texts(data, "claims"),
        known=get(data, "known", bool, False),
        observed=texts(data, "observed"),
        gated=get(data, "gated", bool, True),
        reread=texts(data, "reread"),
        **{key: get(data, key, str, "") for key in optional},
    )


def _undocumented(data: object) -> Undocumented:
    statement = get(data, "statement", str, "")
    return Undocumented(get(data, "claim", str), statement, texts(data, "documents"))


def _parameter(data: object) -> UndocumentedParameter:
    return UndocumentedParameter(get(data, "document", str), get(data, "parameter", str))
