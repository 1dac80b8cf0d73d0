"""Turn the replacements of a report into a diff, of which every edit is known to take."""

import ast
import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance import files
from conformance.documents.library import Library
from conformance.documents.patch.edits import Edit, applied, edits_for
from conformance.documents.statements import Statement
from conformance.documents.status import Blame, Judged
from conformance.documents.status.report import DocsReport
from conformance.errors import UsageError


@dataclass(frozen=True)
class Patch:
    diff: str
    mended: list[Judged]
    left: list[tuple[Judged, str]]
    """Each statement that is the docs' fault and is not in the diff, with the reason."""


@dataclass
class _Attempt:
    statement: Judged
    ways: list[list[Edit]]
    """Ways of making the change, the neatest first."""


def make_patch(report: DocsReport, library: Library) -> Patch:
    shelf = library.shelf
    faulted = [s for s in report.statements if s.blame is Blame.DOCS and shelf.was_asked_for(s)]
    (folder,) = shelf.paths
    inside = [
        s for s in faulted if s.file and Path(s.file).resolve().is_relative_to(folder.resolve())
    ]
    texts = {Path(each.file): files.read_text(Path(each.file)) for each in inside if each.file}
    attempts = [
        _Attempt(each, edits_for(each, review, texts[Path(each.file)]))
        for each in inside
        if each.file and each.replacement and (review := library.review_of(each))
    ]
    edited = _settle(attempts, texts, library)
    taken = {id(each.statement) for each in attempts if each.ways}
    root = folder if folder.is_dir() else folder.parent
    return Patch(
        "".join(line for file in sorted(edited) for line in _diff(file, edited[file], root)),
        [each for each in faulted if id(each) in taken],
        [(each, _why_left(each)) for each in faulted if id(each) not in taken],
    )


def _why_left(statement: Judged) -> str:
    if statement.replacement is None:
        return "its review gives no replacement"
    return "the replacement does not fit its markup"


def _settle(attempts: list[_Attempt], texts: dict[Path, str], library: Library) -> dict[Path, str]:
    """Read the edited files again, and give up each way that leaves anything open."""
    before = {each.hash for each in library.shelf.text}
    while True:
        live = [each for each in attempts if each.ways]
        edited = {file: applied(text, _edits_in(file, live)) for file, text in texts.items()}
        try:
            after = library.shelf.read(library.shelf.paths, edited)
        except UsageError:
            broken = [each for each in live if _breaks_python(each, texts)]
            if not broken:
                raise
        else:
            opened = [s for s in after if s.hash not in before and library.is_unreviewed(s)]
            remaining = {(each.hash, each.file) for each in after}
            broken = [
                each for each in live if (each.statement.hash, each.statement.file) in remaining
            ]
            broken += _nearest(opened, live, texts)
        if not broken:
            return {file: text for file, text in edited.items() if text != texts[file]}
        for attempt in {id(each): each for each in broken}.values():
            del attempt.ways[0]


def _edits_in(file: Path, attempts: Sequence[_Attempt]) -> set[Edit]:
    """Docstrings that share a description make the same edit, which counts once."""
    own = (each for each in attempts if Path(each.statement.file or "") == file)
    return {edit for each in own for edit in each.ways[0]}


def _breaks_python(attempt: _Attempt, texts: dict[Path, str]) -> bool:
    file = Path(attempt.statement.file or "")
    try:
        if file.suffix == ".py":
            ast.parse(applied(texts[file], set(attempt.ways[0])))
    except SyntaxError:
        return True
    return False


def _nearest(
    opened: Sequence[Statement], attempts: Sequence[_Attempt], texts: dict[Path, str]
) -> list[_Attempt]:
    """For each statement that no review covers, the attempt that made it."""

    def edited_line(attempt: _Attempt) -> int:
        file, start = Path(attempt.statement.file or ""), min(attempt.ways[0]).start
        earlier = {edit for edit in _edits_in(file, attempts) if edit.end <= start}
        shift = applied(texts[file], earlier).count("\n") - texts[file].count("\n")
        return (attempt.statement.line or 0) + shift

    lines = [(each, edited_line(each)) for each in attempts] if opened else []
    return [
        min(lines, key=lambda at: (at[0].statement.file != s.file, abs(at[1] - (s.line or 0))))[0]
        for s in opened
    ]


def _diff(file: Path, edited: str, root: Path) -> Iterator[str]:
    """Of the file as it is on disk, with its own line endings and byte-order mark."""
    name = file.resolve().relative_to(root.resolve()).as_posix()
    try:
        stored = file.read_bytes().decode()
    except UnicodeDecodeError:
        raise UsageError(f"{file}: git cannot patch UTF-16; save it as UTF-8") from None
    new = _as_stored(edited, stored)
    old_lines, new_lines = (re.findall(r".*\n|.+", text) for text in (stored, new))
    for line in difflib.unified_diff(old_lines, new_lines, f"a/{name}", f"b/{name}"):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _as_stored(edited: str, stored: str) -> str:
    """Each line ends as it did, and a new line as the one that it takes the place of."""
    body = stored.removeprefix("\ufeff")
    pieces = re.split(r"(\r\n?|\n)", body)
    old, endings, new = pieces[::2], pieces[1::2] or ["\n"], edited.split("\n")
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    kept = [
        endings[min(start + n, max(end - 1, start), len(endings) - 1)]
        for _, start, end, first, last in matcher.get_opcodes()
        for n in range(last - first)
    ]
    lines = (line + ending for line, ending in zip(new, [*kept[:-1], ""], strict=True))
    return stored.removesuffix(body) + "".join(lines)
