"""Turn the replacements of a report into a diff, of which every edit is known to take."""

import ast
import difflib
import re
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from conformance import files
from conformance.documents.library import Library
from conformance.documents.patch.edits import Edit, applied, edits_for
from conformance.documents.patch.wrapping import LONGEST_LINE
from conformance.documents.statements import Statement
from conformance.documents.status import Blame, Judged
from conformance.errors import UsageError


@dataclass(frozen=True)
class Mend:
    statement: Judged
    file: Path
    edits: tuple[Edit, ...]


@dataclass(frozen=True)
class Patch:
    root: Path
    texts: Mapping[Path, str]
    """Of the files, as they are."""
    mends: list[Mend]
    left: list[tuple[Judged, str]]
    """Each statement that is the docs' fault and is not mended, with the reason."""

    def diff(self, mends: Sequence[Mend]) -> str:
        edited = _edited(self.texts, mends)
        return "".join(line for file in edited for line in _diff(file, edited[file], self.root))


@dataclass
class _Attempt:
    statement: Judged
    file: Path
    ways: list[list[Edit]]
    """Ways of making the change, the neatest first."""

    @property
    def mend(self) -> Mend:
        return Mend(self.statement, self.file, tuple(self.ways[0]))


def make_patch(statements: Sequence[Judged], library: Library) -> Patch:
    shelf = library.shelf
    faulted = [
        each for each in statements if each.blame is Blame.DOCS and shelf.was_asked_for(each)
    ]
    (folder,) = shelf.paths
    placed = [(each, Path(each.file)) for each in faulted if each.file]
    inside = [(s, file) for s, file in placed if file.resolve().is_relative_to(folder.resolve())]
    texts = {file: files.read_text(file) for _, file in inside}
    attempts = [
        _Attempt(each, file, edits_for(each, review, texts[file]))
        for each, file in inside
        if each.replacement and (review := library.review_of(each))
    ]
    for attempt in attempts:
        while attempt.ways and _breaks_python(attempt.mend, texts):
            del attempt.ways[0]
    mends = _settled(attempts, texts, library)
    taken = {id(each.statement) for each in mends}
    left = [(each, _why_left(each)) for each in faulted if id(each) not in taken]
    return Patch(folder if folder.is_dir() else folder.parent, texts, mends, left)


def _why_left(statement: Judged) -> str:
    if statement.replacement is None:
        return "its review gives no replacement"
    return "the replacement does not fit its markup or its line"


def _settled(attempts: list[_Attempt], texts: Mapping[Path, str], library: Library) -> list[Mend]:
    """Read the edited files again, and give up each way that leaves anything open."""
    before = {each.hash for each in library.shelf.text}
    while True:
        live = [each for each in attempts if each.ways]
        mends = [each.mend for each in live]
        after = library.shelf.read(library.shelf.paths, _edited(texts, mends))
        opened = [s for s in after if s.hash not in before and library.is_unreviewed(s)]
        remaining = {(each.hash, each.file) for each in after}
        broken = {
            n for n, s in enumerate(live) if (s.statement.hash, s.statement.file) in remaining
        }
        broken |= _nearest(opened, mends, texts)
        if not broken:
            return mends
        for number in broken:
            del live[number].ways[0]


def _edited(texts: Mapping[Path, str], mends: Sequence[Mend]) -> dict[Path, str]:
    touched = sorted({each.file for each in mends})
    return {file: _with(_edits_in(file, mends), file, texts) for file in touched}


def _with(edits: Collection[Edit], file: Path, texts: Mapping[Path, str]) -> str:
    return applied(texts[file], edits, is_python=file.suffix == ".py")


def _edits_in(file: Path, mends: Sequence[Mend]) -> set[Edit]:
    """Docstrings that share a description make the same edit, which counts once."""
    return {edit for each in mends if each.file == file for edit in each.edits}


def _breaks_python(mend: Mend, texts: Mapping[Path, str]) -> bool:
    """Whether a linter would find more in the file than before."""
    if mend.file.suffix != ".py":
        return False
    try:
        return _lint(_with(mend.edits, mend.file, texts)) > _lint(texts[mend.file])
    except SyntaxError:
        return True


@lru_cache
def _lint(source: str) -> int:
    """The number of warnings, such as for an unknown escape, and of lines that are too long."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        ast.parse(source)
    return len(caught) + sum(len(line) > LONGEST_LINE for line in source.split("\n"))


def _nearest(
    opened: Sequence[Statement], mends: Sequence[Mend], texts: Mapping[Path, str]
) -> set[int]:
    """For each statement that no review covers, the number of the mend that made it."""

    def edited_line(mend: Mend) -> int:
        earlier = [
            each for each in _edits_in(mend.file, mends) if each.end <= min(mend.edits).start
        ]
        shift = _with(earlier, mend.file, texts).count("\n") - texts[mend.file].count("\n")
        return (mend.statement.line or 0) + shift

    def distance(new: Statement, number: int) -> tuple[bool, int]:
        return mends[number].statement.file != new.file, abs(lines[number] - (new.line or 0))

    lines = [edited_line(each) for each in mends] if opened else []
    return {min(range(len(mends)), key=partial(distance, each)) for each in opened}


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
