"""Read files as people really save them, and write them whole or not at all."""

import json
import os
import re
import secrets
import shutil
import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TextIO

from conformance import schema
from conformance.cache import remembered
from conformance.errors import UsageError
from conformance.probe.text import decode

FORMAT = 1
MEGABYTE = 1_000_000
MAX_TEXT_BYTES = 20 * MEGABYTE
MAX_JSON_BYTES = 500 * MEGABYTE
_LOCK_SECONDS = 30


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = bytearray()  # One read of the whole limit would allocate all of it.
            while len(data) <= limit and (chunk := file.read(min(MEGABYTE, limit + 1))):
                data += chunk
        return as_text(data, path, limit)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from error


def as_text(data: bytes | bytearray, path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """The text of a file's bytes, with no byte-order mark and with plain newlines."""
    if len(data) > limit:
        raise UsageError(f"{path}: larger than the limit of {limit / MEGABYTE:g} MB")
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise UsageError(f"{path}: not UTF-8 text (it holds NUL bytes); save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(
    path: Path, declared: type[schema.Declared], remember: bool = False, limit: int = MAX_TEXT_BYTES
) -> schema.Declared:
    """One of our own TOML files, whose `format` says which release can read it."""
    text = read_text(path, limit)
    parse = partial(parse_toml, text, path)
    data = remembered(f"toml {text}", dict, parse) if remember else parse()
    check_format(data, path)
    with naming_the_line(path):
        return schema.convert(data, declared)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"at line (\d+)", str(error))
        line = found[1] if found else max(len(text.splitlines()), 1)
        raise UsageError(f"{path}:{line}: not valid TOML: {error}") from error
    except (RecursionError, ValueError) as error:
        raise UsageError(f"{path}: nested too deeply, or a number is too long") from error


@contextmanager
def naming_the_line(path: Path, *outer_keys: str) -> Iterator[None]:
    """Refuse a TOML file, at the line of the key that a `Mismatch` leads to."""
    try:
        yield
    except schema.Mismatch as error:
        line = _line_of(read_text(path), [*outer_keys, *error.path])
        raise UsageError(f"{path}{f':{line}' if line else ''}: {error}") from None


def _line_of(text: str, keys: schema.KeyPath) -> int | None:
    """No TOML library tells a key's line, but tomlkit leaves a marked value where it stood."""
    import tomlkit

    with suppress(LookupError, TypeError, ValueError):
        table: Any = tomlkit.parse(text)
        document, mark = table, secrets.token_hex(8)
        for key in keys[:-1]:
            table = table[key]
        key = keys[-1]
        while isinstance(table[key], dict) and table[key]:
            table, key = table[key], next(iter(table[key]))
        table[key] = mark
        return tomlkit.dumps(document).partition(mark)[0].count("\n") + 1
    return None


def read_json(path: Path, hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise UsageError(f"{path}: not strict JSON: it holds a bare {constant}")

    try:
        return json.loads(read_text(path, MAX_JSON_BYTES), parse_constant=refuse, object_hook=hook)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: cut short or not JSON: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise UsageError(f"{path}: nested too deeply, or a number is too long") from error


def convert_json(
    data: object, declared: type[schema.Declared], path: Path, kind: str
) -> schema.Declared:
    """`kind` names the file that was wanted, as in "a results file"."""
    check_format(data, path, f"not {kind}: ")
    try:
        return schema.convert(data, declared)
    except schema.Mismatch as error:
        raise UsageError(f"{path}: not {kind}: {error}") from None


def check_format(data: object, path: Path, conclusion: str = "") -> None:
    """Refuse a file that is not ours, or that a later release wrote."""
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise UsageError(f"{path}: {conclusion}it has no format number, such as format = {FORMAT}")
    if version > FORMAT:
        raise UsageError(
            f"{path}: has format {version}, and this release reads up to {FORMAT}; "
            "upgrade autograd-conformance"
        )


def check_writable(path: Path) -> None:
    """Fail before a long run rather than after it."""
    if path.is_dir():
        raise UsageError(f"{path}: cannot be written: it is a folder")
    if is_stream(path):
        return
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UsageError(f"{path}: cannot be written: {folder} is not a writable folder")


def write_text(path: Path, text: str) -> None:
    write_texts({path: text})


def write_texts(texts: Mapping[Path, str]) -> None:
    """No file is replaced until the new text of each is on the disk."""
    try:
        with ExitStack() as drafts:
            for path, text in texts.items():
                data = text.encode("utf-8", "backslashreplace")
                if is_stream(path):
                    _append(path, data)
                    continue
                with drafts.enter_context(_replacing(path.resolve())).open("xb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
    except OSError as error:
        raise UsageError(f"{path}: cannot be written: {error.strerror}") from error


def write_json(path: Path, data: object, default: Callable[[Any], Any] | None = None) -> None:
    text = json.dumps(data, allow_nan=False, default=default) + "\n"
    if len(text) > MAX_JSON_BYTES:
        raise UsageError(
            f"{path}: would take {len(text) / MEGABYTE:,.0f} MB, and no file of more than "
            f"{MAX_JSON_BYTES / MEGABYTE:g} MB can be opened; save fewer cases or targets in each"
        )
    write_text(path, text)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other commands from the file while this one reads, changes and writes it."""
    from filelock import SoftFileLock, Timeout

    lock = path.resolve().with_name(f".{path.resolve().name}.lock")
    try:
        with SoftFileLock(lock, timeout=_LOCK_SECONDS):
            yield
    except Timeout:
        raise UsageError(
            f"{path}: another command is writing it; if none is, delete {lock}"
        ) from None


def is_stream(path: Path) -> bool:
    """Such as /dev/stdout, which is never replaced, even where it leads to a log file."""
    is_descriptor = re.fullmatch(r"/(dev|proc/\w+)/fd/\d+", os.path.abspath(path))
    return bool(is_descriptor or _own_stream(path)) or path.is_char_device() or path.is_fifo()


def _own_stream(path: Path) -> TextIO | None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            if os.path.samestat(path.stat(), os.fstat(stream.fileno())):
                return stream
    return None


def _append(path: Path, data: bytes) -> None:
    if stream := _own_stream(path):  # A second opening would write at a position of its own.
        stream.flush()
        stream.buffer.write(data)
        stream.flush()
    else:
        with path.open("ab") as file:
            file.write(data)


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(6)}.draft")
    try:
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
