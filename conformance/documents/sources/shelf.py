"""The documents of one command: its pages, and docstrings from a checkout or else the target."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from conformance.documents.sources import pages, scope
from conformance.documents.sources.checkout import SourceReader, source_roots
from conformance.documents.sources.docstrings import Docstring, Docstrings
from conformance.documents.sources.installed import fetch_docstrings
from conformance.documents.statements import Statement, is_page
from conformance.errors import UsageError
from conformance.probe.docstrings import Group
from conformance.runner.worker import Worker

TORCH = "torch"


class Shelf:
    def __init__(
        self,
        paths: Sequence[Path],
        reviewed: pages.KnownPages,
        shipped: Sequence[str] | None,
        own: Sequence[str],
        packages: Sequence[str],
    ) -> None:
        """`shipped` and `own` name the documents of our claims and reviews, and of the user's.

        Where `shipped` is None, PyTorch's own documentation is left out.
        """
        self.paths, self.packages, self.with_torch = paths, packages, shipped is not None
        self.own = [name for name in own if self.looked_for(name) or self._may_be_page(name)]
        self.known = {
            name: reviewed.get(name, {})
            for name in (*(shipped or ()), *self.own)
            if self._may_be_page(name)
        }
        self.pages = self.read_pages(paths)
        on_pages = {each.document for each in self.pages}
        ours = [name for name in shipped or () if _package_of(name) == TORCH]
        theirs = [name for name in self.own if not is_page(name) and name not in on_pages]
        self._groups = scope.package_groups(packages, theirs)
        self._groups += scope.groups(ours, theirs) if self.with_torch else []
        self.docstrings = Docstrings()
        self._given_docstrings: Collection[str] = ()
        self._installed_in: Path | None = None

    def looked_for(self, name: str) -> bool:
        return self.with_torch or any(name.startswith(f"{each}.") for each in self.packages)

    def read_pages(
        self, paths: Sequence[Path], edited: Mapping[Path, str] | None = None
    ) -> list[Statement]:
        """A file that is named twice is read once."""
        found: dict[Path, list[Statement]] = {}
        for path in paths:
            has_sources = bool(self._roots(path))
            is_module = has_sources and path.suffix == ".py"
            own = {} if is_module else pages.read_pages(path, self.known, edited or {})
            if not (own or has_sources):
                raise UsageError(f"{path} holds no known page; {pages.listing(self.known)}")
            for file, statements in own.items():
                found.setdefault(file.resolve(), statements)
        return [statement for statements in found.values() for statement in statements]

    def fetch_docstrings(self, worker: Worker, locate: bool = True) -> None:
        """They are parsed when `text` is first read, which may be in another thread."""
        groups = [group for group in self._groups if not self._has_all_of(_package_of(group.name))]
        installed, self._installed_in = fetch_docstrings(
            worker, groups, bool(self.packages), locate or bool(self.paths)
        )
        by_name = dict(installed.by_name)
        if self._installed_in and locate:
            by_name |= _located(by_name, self._installed_in)
        given = self.read_sources(self.paths)
        by_name = {name: each for name, each in by_name.items() if not self._is_replaced(each)}
        self.docstrings = Docstrings(
            dict(sorted({**by_name, **given.by_name}.items())),
            {**installed.aliases, **given.aliases},
            installed.failed_imports,
        )
        self._given_docstrings = given.by_name.keys()

    def read_sources(
        self, paths: Sequence[Path], edited: Mapping[Path, str] | None = None
    ) -> Docstrings:
        """What a partial checkout imports and lacks is taken from the installed PyTorch."""
        by_name: dict[str, Docstring] = {}
        aliases: dict[str, str] = {}
        for path in paths:
            if roots := self._roots(path):
                fallback = [self._installed_in] if self._installed_in else []
                found = SourceReader([*roots, *fallback], edited).docstrings(self._groups)
                inside = {
                    name: each
                    for name, each in found.by_name.items()
                    if _is_within(each.file, path)
                    and not _is_within(each.file, *fallback, but=roots)
                }
                by_name |= inside
                aliases |= {alias: name for alias, name in found.aliases.items() if name in inside}
        return Docstrings(by_name, aliases)

    def read(
        self, paths: Sequence[Path], edited: Mapping[Path, str] | None = None
    ) -> list[Statement]:
        """All the text under the paths: of an older copy, say, or of one with files `edited`."""
        return self.read_sources(paths, edited).split() + self.read_pages(paths, edited)

    @cached_property
    def text(self) -> list[Statement]:
        return self.docstrings.split() + self.pages

    def was_asked_for(self, statement: Statement) -> bool:
        """Whether it comes from --docs or --package."""
        if statement.on_page or statement.document in self._given_docstrings:
            return True
        return any(statement.document.startswith(f"{each}.") for each in self.packages)

    def absent_pages(self, names: Sequence[str]) -> list[str]:
        found = {each.document for each in self.pages}
        folders = filter(Path.is_dir, self.paths)
        return sorted({name for path in folders for name in pages.absent_from(path, found, names)})

    def _may_be_page(self, name: str) -> bool:
        return is_page(name) or not any(name.startswith(f"{p}.") for p in (TORCH, *self.packages))

    def _roots(self, path: Path) -> list[Path]:
        named = (name for name in self.own if not is_page(name)) if self.with_torch else ()
        names = (*([TORCH] if self.with_torch else ()), *self.packages, *named)
        return source_roots(path, dict.fromkeys(map(_package_of, names))) if path.exists() else []

    def _has_all_of(self, package: str) -> bool:
        """Then it is not imported. A checkout of PyTorch may well be a sparse one."""
        held = ((root, path) for path in self.paths for root in source_roots(path, [package]))
        return package != TORCH and any(
            _is_within(str(root / package), path) for root, path in held
        )

    def _is_replaced(self, installed: Docstring) -> bool:
        """Whether a checkout has its file, and so says whether it still has a docstring."""
        return any(
            _is_within(str(twin), path) and twin.is_file()
            for path in self.paths
            for twin in _twins(installed, self._roots(path))
        )


def _twins(installed: Docstring, roots: Sequence[Path]) -> Iterator[Path]:
    parts, package = Path(installed.file or "").parts, _package_of(installed.name)
    starts = [n for n, part in enumerate(parts) if part.removesuffix(".py") == package]
    return (root.joinpath(*parts[start:]) for root in roots for start in starts[-1:])


def _located(docstrings: Mapping[str, Docstring], root: Path) -> dict[str, Docstring]:
    """A live docstring does not tell where it is written if a table or a format made it."""
    unplaced = [Group(name) for name, each in docstrings.items() if not (each.file and each.whole)]
    try:
        written = SourceReader([root]).docstrings(unplaced).by_name
    except UsageError:  # The target's Python may be newer than ours.
        return {}
    return {
        name: replace(docstrings[name], file=each.file, line=each.line, places=each.places)
        for name, each in written.items()
        if name in docstrings and each.text.split() == docstrings[name].text.split()
    }


def _package_of(name: str) -> str:
    return name.partition(".")[0]


def _is_within(file: str | None, *folders: Path, but: Sequence[Path] = ()) -> bool:
    outer = {each.resolve() for each in folders} - {each.resolve() for each in but}
    return file is not None and any(map(Path(file).resolve().is_relative_to, outer))
