"""What `conformance docs` found, as plain data, and the JSON file that holds it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from conformance import files
from conformance.documents.statements import Statement
from conformance.documents.status import Blame, Evidence, Judged, Status
from conformance.results import TargetInfo
from conformance.results.storage import read_saved


@dataclass(frozen=True)
class Undocumented:
    """A claim that holds, and that no loaded statement supports."""

    claim: str
    statement: str = ""
    documents: tuple[str, ...] = ()
    worth_documenting: bool = False


@dataclass(frozen=True)
class UndocumentedParameter:
    document: str
    parameter: str


@dataclass(frozen=True, kw_only=True)
class DocsReport:
    target: TargetInfo = field(default_factory=TargetInfo)
    statements: tuple[Judged, ...]
    undocumented: tuple[Undocumented, ...] = ()
    undocumented_parameters: tuple[UndocumentedParameter, ...] = ()
    notices: tuple[str, ...] = ()
    excluded: tuple[Statement, ...] = ()
    """Text that is no statement. With --since, only what is new."""
    unread: tuple[str, ...] = ()
    """What else was not read, and may well not be there."""
    missing: tuple[str, ...] = ()
    """Why a document that ought to have been read was not."""
    changed_signatures: tuple[str, ...] = ()
    """With --since, how each differs."""


def count_statuses(statements: Iterable[Judged]) -> Counter[Status]:
    return Counter(statement.status for statement in statements)


def tally(statements: Sequence[Judged | Evidence]) -> str:
    """As in "12 statements: 9 confirmed, 2 wrong in the docs, 1 true but for a bug"."""
    sides = {Blame.DOCS: "wrong in the docs", Blame.IMPLEMENTATION: "true but for a bug", None: ""}
    order = sorted(Status, key=lambda each: each is not Status.CONFIRMED)
    counts = Counter((s.status, s.blame if s.status is Status.WRONG else None) for s in statements)
    parts = [
        f"{counts[status, blame]:,} {side or status}"
        for status in order
        for blame, side in sides.items()
        if counts[status, blame]
    ]
    total = f"{len(statements):,} statement{'' if len(statements) == 1 else 's'}"
    return f"{total}: {', '.join(parts)}" if parts else total


def save_report(path: Path, report: DocsReport) -> None:
    files.write_json(path, {"format": files.FORMAT, **asdict(report)})


def load_report(path: Path) -> DocsReport:
    return parse_report(read_saved(path), path)


def is_report(data: object) -> bool:
    """Whether decoded JSON was written by `conformance docs` rather than by another command."""
    return isinstance(data, dict) and "statements" in data


def parse_report(data: object, path: Path) -> DocsReport:
    return files.convert_json(data, DocsReport, path, "a file of `conformance docs --json`")
