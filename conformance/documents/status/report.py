"""What `conformance docs` found, as plain data, and the JSON file that holds it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from conformance import files
from conformance.documents.status import Judged, Status
from conformance.results import TargetInfo
from conformance.results.storage import read_saved


@dataclass(frozen=True)
class Undocumented:
    """A claim that holds, and that no loaded statement supports."""

    claim: str
    statement: str = ""
    documents: tuple[str, ...] = ()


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


def count_statuses(statements: Iterable[Judged]) -> Counter[Status]:
    return Counter(statement.status for statement in statements)


def tally(statements: Sequence[Judged]) -> str:
    """As in "12 statements: 9 confirmed, 3 wrong (2 known)"."""
    counts = count_statuses(statements)
    known = sum(each.known for each in statements if each.status is Status.WRONG)
    order = sorted(
        counts, key=lambda each: (each is not Status.CONFIRMED, list(Status).index(each))
    )
    parts = [
        f"{counts[status]} {status}" + (f" ({known} known)" if status is Status.WRONG else "")
        for status in order
    ]
    total = f"{len(statements)} statement{'' if len(statements) == 1 else 's'}"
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
