"""Find the known pages in a checkout, a folder or a file, and split them into statements."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from conformance.documents.markup.blocks import Block, TooComplex, normalised
from conformance.documents.markup.gallery import code_cells, gallery_text, is_gallery
from conformance.documents.markup.splitting import split_blocks
from conformance.documents.statements import Statement, StatementKind, is_page
from conformance.errors import UsageError
from conformance.files import read_text

SUFFIXES = (".md", ".rst", ".py")

_SOURCE_FOLDERS = ("source", "docs", "doc")
# Parsing every page of a manual would take a minute.
_ABOUT_AUTOGRAD, _FEWEST_MENTIONS = re.compile("grad|backward", re.IGNORECASE), 5
_NEVER_SEARCHED = ("node_modules", "site-packages", "third_party")

# The name of each page that can be read -> the hashes of its reviewed statements.
KnownPages = Mapping[str, Collection[str]]


def read_pages(
    path: Path, known: KnownPages, edited: Mapping[Path, str]
) -> dict[Path, list[Statement]]:
    """Those of a folder that are known, or one file. `edited` stands in for the text of files."""
    found = dict(_pages_in(path, known)) if path.is_dir() else {path: _lone_page(path, known)}
    for file, statements in found.items():
        if not any(each.kind is not StatementKind.EXCLUDED for each in statements):
            raise UsageError(f"{file} holds no statement")
    if path.is_dir():
        found |= _renamed(path, known, found)
    for file in found.keys() & edited.keys():
        parsed = parse_page(edited[file], file.suffix.lower())
        found[file] = split_blocks(found[file][0].document, parsed, str(file))
    return found


def absent_from(folder: Path, found: Iterable[str], names: Iterable[str]) -> list[str]:
    """The pages that were not found, although the folder in which they would stand is there."""
    root = _source_folder(folder)
    return sorted(name for name in set(names) - set(found) if (root / name).parent.is_dir())


def parse_page(text: str, suffix: str) -> list[Block]:
    text = normalised(text)
    if suffix == ".md":
        from conformance.documents.markup.myst import read_myst

        return read_myst(text)
    from conformance.documents.markup.rst import read_rst

    if suffix == ".py":
        prose = gallery_text(text)
        return [*read_rst(prose), *code_cells(text, prose)]
    return read_rst(text)


def listing(known: KnownPages) -> str:
    names = (name for name in sorted(known) if is_page(name))
    return f"the known pages include {', '.join(names)} (as {', '.join(SUFFIXES)})"


def _parse_file(file: Path) -> list[Block]:
    try:
        return parse_page(read_text(file), file.suffix.lower())
    except TooComplex as cause:
        raise UsageError(f"cannot read {file}: {cause}") from None


def _lone_page(file: Path, known: KnownPages) -> list[Statement]:
    if not file.exists():
        raise UsageError(f"{file}: no such file or folder")
    if file.suffix.lower() not in SUFFIXES:
        raise UsageError(f"{file} is not a page: its name must end in {', '.join(SUFFIXES)}")
    names = _names_for(file, known)
    statements = _best_reading(file, names or [name for name in known if known[name]], known)
    if not names and not _is_mostly_reviewed(statements, known):
        raise UsageError(f"{file} is no known page, by its name or its text; {listing(known)}")
    return statements


def _pages_in(folder: Path, known: KnownPages) -> Iterator[tuple[Path, list[Statement]]]:
    for file in _candidates(folder, known):
        names = _names_for(file, known)
        if names and (file.suffix != ".py" or _is_gallery_page(file, names)):
            yield file, _best_reading(file, names, known)


def _renamed(
    folder: Path, known: KnownPages, found: Mapping[Path, list[Statement]]
) -> dict[Path, list[Statement]]:
    """A reviewed page that is gone from its place is looked for by its text."""
    documents = (statements[0].document for statements in found.values())
    absent = absent_from(folder, documents, (name for name in known if known[name]))
    renamed = {}
    for parent, names in groupby(sorted(absent, key=os.path.dirname), os.path.dirname):
        wanted = list(names)
        for file in sorted((_source_folder(folder) / parent).iterdir()):
            if file.suffix in (".md", ".rst") and file not in found:
                with suppress(UsageError):  # An unrelated page may be anything.
                    is_near = len(_ABOUT_AUTOGRAD.findall(read_text(file))) >= _FEWEST_MENTIONS
                    statements = _best_reading(file, wanted, known) if is_near else []
                    if _is_mostly_reviewed(statements, known):
                        renamed[file] = statements
    return renamed


def _source_folder(folder: Path) -> Path:
    return next(
        (each for each in (folder / "docs/source", folder / "source") if each.is_dir()), folder
    )


def _is_mostly_reviewed(statements: list[Statement], known: KnownPages) -> bool:
    return 2 * _reviewed(statements, known) > sum(each.needs_review for each in statements)


def _is_gallery_page(file: Path, names: list[str]) -> bool:
    """A module that merely shares its name with a page is not that page."""
    return any("/" in name and _ends_with(file, name) for name in names) or is_gallery(
        read_text(file)
    )


def _candidates(folder: Path, known: KnownPages) -> Iterator[Path]:
    sources = folder / "docs" / "source"
    if sources.is_dir():
        # A checkout has other files of the same names: the C++ manual, and PyTorch's own modules.
        for root in (sources, folder):
            files = (root / f"{name}{suffix}" for name in sorted(known) for suffix in SUFFIXES)
            yield from filter(Path.is_file, files)
        return
    stems = {name.rpartition("/")[2] for name in known}
    for directory, subfolders, files_here in os.walk(folder):
        subfolders[:] = sorted(
            name for name in subfolders if name[0] != "." and name not in _NEVER_SEARCHED
        )
        for file in (Path(directory, name) for name in sorted(files_here)):
            if file.stem in stems and file.suffix in SUFFIXES and _is_placed(file, folder, known):
                yield file


def _is_placed(file: Path, folder: Path, known: KnownPages) -> bool:
    """Whether a file with a page's name stands where that page would."""
    if file.parent == folder or any("/" in name and _ends_with(file, name) for name in known):
        return True
    in_sources = file.parent.name in _SOURCE_FOLDERS and file.parent.parent.name != "cpp"
    return in_sources and file.stem in known


def _ends_with(file: Path, name: str) -> bool:
    return Path(os.path.abspath(file)).with_suffix("").as_posix().endswith(f"/{name}")


def _names_for(file: Path, known: KnownPages) -> list[str]:
    """The pages that a file could be: by the tail of its path, or else by its name alone."""
    tails = [name for name in known if "/" in name and _ends_with(file, name)]
    if tails:
        return [max(tails, key=len)]
    return sorted((name for name in known if name.rpartition("/")[2] == file.stem), key=len)


def _best_reading(file: Path, names: list[str], known: KnownPages) -> list[Statement]:
    """A copy called autograd.md may be either of two pages; its reviewed statements tell which."""
    parsed = _parse_file(file)
    readings = [split_blocks(name, parsed, str(file)) for name in names]
    return max(readings, key=lambda statements: _reviewed(statements, known), default=[])


def _reviewed(statements: list[Statement], known: KnownPages) -> int:
    return sum(statement.hash in known[statement.document] for statement in statements)
