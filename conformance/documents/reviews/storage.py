"""The citation files: the reviews of one document each, in `citations/` of a folder of specs."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from conformance import files, schema
from conformance.documents.reviews import Review, Reviews
from conformance.documents.reviews.comments import with_comments_of
from conformance.documents.statements import HASH_LENGTH, SPLITTER_VERSION
from conformance.errors import UsageError
from conformance.shipped import is_shipped

_HASH = re.compile(f"[0-9a-f]{{{HASH_LENGTH}}}")


class _File(schema.Record, frozen=True):
    format: int
    splitter: int
    document: Annotated[str, msgspec.Meta(min_length=1)]
    statement: dict[str, Any] = msgspec.field(default_factory=dict)


class _Held(NamedTuple):
    document: str
    reviews: dict[str, Review]


# Document -> hash of a statement -> its new review, or None to remove it.
Changes = Mapping[str, Mapping[str, Review | None]]


def load_reviews(folders: Iterable[Path]) -> Reviews:
    """Where two folders review one statement, the later one counts."""
    reviews: dict[str, dict[str, Review]] = {}
    for folder in folders:
        for document, entries in _files_of(folder).values():
            reviews.setdefault(document, {}).update(entries)
    return reviews


def _files_of(folder: Path) -> dict[Path, _Held]:
    """A file may have any name and depth, so two of them could review one statement."""
    root = folder / "citations"
    paths = (p for p in root.rglob("*.toml") if "/." not in f"/{p.relative_to(root).as_posix()}")
    read = _read_shipped if is_shipped(folder) else _read
    found = {path: read(path) for path in sorted(paths)}
    homes: dict[tuple[str, str], Path] = {}
    for path, (document, entries) in found.items():
        for hash in entries:
            if (first := homes.setdefault((document, hash), path)) is not path:
                raise UsageError(f"{first} and {path} both review {hash}; delete one of the two")
    return found


def with_replacements(reviews: Reviews) -> Reviews:
    """The replacement of a statement is supported by the claims that faulted the old one."""

    def implied(own: Mapping[str, Review]) -> dict[str, Review]:
        cited = ((each, [citation.name for citation in each.citations]) for each in own.values())
        return {hash: Review(names) for each, names in cited if names for hash in each.mended}

    return {document: {**implied(own), **own} for document, own in reviews.items()}


def parse_review(entry: object, name: str) -> Review:
    """The review in a table of TOML, whose key is `name`."""
    try:
        return schema.convert(entry, Review)
    except schema.Mismatch as error:
        raise schema.Mismatch(f"{name}: {error}", [name, *error.path]) from None


def save_reviews(folder: Path, changes: Changes) -> dict[Path, int]:
    """Make all the changes or none, and return how many went to each file."""
    with files.locked(folder / "citations"):
        held = _files_of(folder)
        edits: dict[Path, dict[str, Review | None]] = {}
        for document, reviews in changes.items():
            own = [path for path in held if held[path].document == document]
            if not own:
                own = [new_path(folder / "citations", document, held)]
                held[own[0]] = _Held(document, {})
            for hash, review in reviews.items():
                home = next((path for path in own if hash in held[path].reviews), own[0])
                edits.setdefault(home, {})[hash] = review
        texts = {path: _edited(path, held[path], edit) for path, edit in edits.items()}
        files.write_texts({path: text for path, text in texts.items() if text})
        for path in (path for path, text in texts.items() if not text):
            path.unlink(missing_ok=True)
    return {path: len(edit) for path, edit in edits.items()}


def new_path(root: Path, document: str, taken: Collection[Path]) -> Path:
    """Nested as the modules are, if `root` is. No two names may differ only in letter case."""
    folders = {parent for path in taken for parent in path.parents}
    is_nested = any(path.parent != root for path in taken)
    words = re.findall(r"[\w-]+", document) if is_nested else []
    *outer, name = words or [re.sub(r"[^\w.-]|^\.", "-", document)]
    folder, prefix = root, ""
    for word in outer:
        inner = folder / f"{prefix}{word}"
        # The class autograd.Function stands beside the module autograd.function.
        is_free = inner in folders or not _is_among(inner, folders)
        folder, prefix = (inner, "") if is_free else (folder, f"{inner.name}.")
    while _is_among(folder / f"{prefix}{name}.toml", taken):
        name += "-"
    return folder / f"{prefix}{name}.toml"


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    return str(path).casefold() in (str(each).casefold() for each in others)


def _edited(path: Path, held: _Held, changes: Mapping[str, Review | None]) -> str:
    """Empty if neither a review nor a comment is left."""
    import tomlkit

    kept = {hash: review for hash, review in sorted({**held.reviews, **changes}.items()) if review}
    bare = tomlkit.dumps(
        msgspec.to_builtins(_File(files.FORMAT, SPLITTER_VERSION, held.document, kept))
    )
    text = with_comments_of(files.read_text(path), bare) if path.exists() else bare
    return text if kept or text != bare else ""


def _read_shipped(path: Path) -> _Held:
    """A run needs them twice, and there are thousands."""
    status = path.stat()
    return _read_version(path, status.st_ino, status.st_mtime_ns, status.st_size)


@cache
def _read_version(path: Path, *version: int) -> _Held:
    return _read(path)


def _read(path: Path) -> _Held:
    stored = files.read_toml(path, _File, remember=is_shipped(path))
    if stored.splitter != SPLITTER_VERSION:
        raise UsageError(
            f"{path}: its hashes are of splitter {stored.splitter}, and this release has "
            f"splitter {SPLITTER_VERSION}; use the release that wrote it, or review it again"
        )
    with files.naming_the_line(path, "statement"):
        for key in stored.statement:
            if not _HASH.fullmatch(key):
                raise schema.Mismatch(f"{key!r} is not a hash of {HASH_LENGTH} digits", [key])
        reviews = {key: parse_review(entry, key) for key, entry in stored.statement.items()}
    return _Held(stored.document, reviews)
