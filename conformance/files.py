"""Read files as people really save them, and write them whole or not at all."""

import codecs
import json
import os
import re
import secrets
import shutil
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from conformance.errors import UsageError

FORMAT = 1
MEGABYTE = 1_000_000
MAX_TEXT_BYTES = 20 * MEGABYTE
MAX_JSON_BYTES = 200 * MEGABYTE


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """The text of a UTF-8 or marked UTF-16 file, with no byte-order mark and plain newlines."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from error
    if len(data) > limit:
        raise UsageError(f"{path}: larger than the limit of {limit / MEGABYTE:g} MB")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise UsageError(f"{path}: not UTF-8 text (it holds NUL bytes); save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"at line (\d+)", str(error))
        line = found[1] if found else max(len(text.splitlines()), 1)
        raise UsageError(f"{path}:{line}: not valid TOML: {error}") from error
    except (RecursionError, ValueError) as error:
        raise UsageError(f"{path}: nested too deeply, or a number is too long") from error


def read_json(path: Path) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise UsageError(f"{path}: not strict JSON: it holds a bare {constant}")

    try:
        return json.loads(read_text(path, MAX_JSON_BYTES), parse_constant=refuse)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: cut short or not JSON: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise UsageError(f"{path}: nested too deeply, or a number is too long") from error


def check_format(data: object, path: Path, kind: str) -> None:
    """Refuse a file that is not ours, or that a later release wrote."""
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise UsageError(f"{path}: not a {kind} file: it has no format number")
    if version > FORMAT:
        raise UsageError(
            f"{path}: has format {version}, and this release reads up to {FORMAT}; "
            "upgrade autograd-conformance"
        )


def check_writable(path: Path) -> None:
    """Fail before a long run rather than after it."""
    if path.is_dir():
        raise UsageError(f"{path}: cannot be written: it is a folder")
    if _is_stream(path):
        return
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UsageError(f"{path}: cannot be written: {folder} is not a writable folder")


def check_not_among(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_file() and any(each.exists() and path.samefile(each) for each in inputs):
        raise UsageError(f"{path}: is one of the inputs; write to another file")


def write_text(path: Path, text: str) -> None:
    data = text.encode("utf-8", "backslashreplace")
    try:
        if _is_stream(path):
            path.write_bytes(data)
            return
        with _replacing(path.resolve()) as draft, draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise UsageError(f"{path}: cannot be written: {error.strerror}") from error


def write_json(path: Path, data: object) -> None:
    write_text(path, json.dumps(data, allow_nan=False) + "\n")


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout, which must be written to and never replaced."""
    return path.is_char_device() or path.is_fifo()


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
