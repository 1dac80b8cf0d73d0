"""The citation files: the reviews of one document each, in `citations/` of a folder of specs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from conformance import files
from conformance.catalog import Catalog
from conformance.documents.reviews import Review, parse_review, review_data
from conformance.documents.sentences import SPLITTER_VERSION
from conformance.documents.statements import HASH_LENGTH, is_page
from conformance.errors import UsageError

_HASH = re.compile(f"[0-9a-f]{{{HASH_LENGTH}}}")

# Document -> hash of a statement -> its review.
Reviews = Mapping[str, Mapping[str, Review]]


def load_reviews(folders: Iterable[Path]) -> Reviews:
    """Where two folders review one statement, the later one counts."""
    reviews: dict[str, dict[str, Review]] = {}
    for folder in folders:
        for path in _citation_files(folder):
            document, entries = _read(path)
            reviews.setdefault(document, {}).update(entries)
    return reviews


def named_documents(catalog: Catalog, reviews: Reviews) -> list[str]:
    """Reviewed names come first, since a docstring is listed under the first name that finds it."""
    cited = {name for claim in catalog.claims.values() for name in claim.docs}
    return [*sorted(reviews), *sorted(cited - reviews.keys())]


def known_pages(catalog: Catalog, reviews: Reviews) -> dict[str, Mapping[str, Review]]:
    names = sorted(filter(is_page, named_documents(catalog, reviews)))
    return {name: reviews.get(name, {}) for name in names if name}


def save_reviews(folder: Path, document: str, changes: Mapping[str, Review | None]) -> Path:
    """Add, replace or (for None) remove reviews, and return the file that holds them."""
    path = folder / "citations" / (re.sub(r"[^\w.-]", "-", document) + ".toml")
    owner, entries = _read(path) if path.exists() else (document, {})
    if owner != document:
        raise UsageError(f"{path} holds the reviews of {owner}, not of {document}; rename it")
    kept = {hash: review for hash, review in {**entries, **changes}.items() if review}
    if kept:
        files.write_text(path, _text(document, kept))
    else:
        path.unlink(missing_ok=True)
    return path


def _citation_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("citations/*.toml") if path.name[0] != ".")


def _read(path: Path) -> tuple[str, dict[str, Review]]:
    data = files.read_toml(path)
    files.check_format(data, path, "citations")
    document, entries = data.get("document"), data.get("statement", {})
    if not isinstance(document, str) or not document:
        raise UsageError(f'{path}: needs document = "NAME"')
    if data.keys() - {"format", "splitter", "document", "statement"} or type(entries) is not dict:
        raise UsageError(f"{path}: only format, splitter, document and [statement.HASH] go here")
    if data.get("splitter") != SPLITTER_VERSION:
        raise UsageError(
            f"{path}: its hashes are of splitter {data.get('splitter')}, and this release has "
            f"splitter {SPLITTER_VERSION}; use the release that wrote it, or review it again"
        )
    for key in entries:
        if not _HASH.fullmatch(key):
            raise UsageError(f"{path}: {key!r} is not a hash of {HASH_LENGTH} hexadecimal digits")
    return document, {key: parse_review(entry, f"{path}: {key}") for key, entry in entries.items()}


def _text(document: str, reviews: Mapping[str, Review]) -> str:
    import tomlkit

    entries = {hash: review_data(reviews[hash]) for hash in sorted(reviews)}
    header = {"format": files.FORMAT, "splitter": SPLITTER_VERSION, "document": document}
    return tomlkit.dumps({**header, "statement": entries})
