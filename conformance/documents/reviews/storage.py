"""The citation files: the reviews of one document each, in `citations/` of a folder of specs."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from conformance import files, schema
from conformance.documents.reviews import Review, Reviews
from conformance.documents.statements import HASH_LENGTH, SPLITTER_VERSION
from conformance.errors import UsageError
from conformance.shipped import is_shipped

_HASH = re.compile(f"[0-9a-f]{{{HASH_LENGTH}}}")


class _File(schema.Record, frozen=True):
    format: int
    splitter: int
    document: Annotated[str, msgspec.Meta(min_length=1)]
    statement: dict[str, Any] = msgspec.field(default_factory=dict)


def load_reviews(folders: Iterable[Path]) -> Reviews:
    """Where two folders review one statement, the later one counts."""
    reviews: dict[str, dict[str, Review]] = {}
    for folder in folders:
        for path in sorted(folder.glob("citations/[!.]*.toml")):
            document, entries = (_read_shipped if is_shipped(path) else _read)(path)
            reviews.setdefault(document, {}).update(entries)
    return reviews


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


def save_reviews(folder: Path, document: str, changes: Mapping[str, Review | None]) -> Path:
    """Add, replace or (for None) remove reviews, and return the file that holds them."""
    path = folder / "citations" / (re.sub(r"[^\w.-]", "-", document) + ".toml")
    with files.locked(path):
        _update(path, document, changes)
    return path


def _update(path: Path, document: str, changes: Mapping[str, Review | None]) -> None:
    import tomlkit

    owner, entries = _read(path) if path.exists() else (document, {})
    if owner != document:
        raise UsageError(f"{path} holds the reviews of {owner}, not of {document}; rename it")
    kept = {hash: review for hash, review in sorted({**entries, **changes}.items()) if review}
    if kept:
        stored = _File(files.FORMAT, SPLITTER_VERSION, document, kept)
        files.write_text(path, tomlkit.dumps(msgspec.to_builtins(stored)))
    else:
        path.unlink(missing_ok=True)


def _read_shipped(path: Path) -> tuple[str, dict[str, Review]]:
    """A run needs them twice, and there are thousands."""
    status = path.stat()
    return _read_version(path, status.st_ino, status.st_mtime_ns, status.st_size)


@cache
def _read_version(path: Path, *version: int) -> tuple[str, dict[str, Review]]:
    return _read(path)


def _read(path: Path) -> tuple[str, dict[str, Review]]:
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
    return stored.document, reviews
