"""Refuse, before any work, an output that would replace an input or another output."""

import argparse
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from conformance import files
from conformance.errors import UsageError
from conformance.settings import settings_file
from conformance.shipped import BUILT_IN

# A claim or a target may import any module, so no command can list the code that it reads.
_CODE = (".py", ".pyi")
_READ_IN_FOLDERS = {"specs": (".toml",), "docs": (".md", ".rst"), "since": (".md", ".rst")}


def refuse_collisions(
    arguments: argparse.Namespace,
    outputs: Iterable[Path | None],
    inputs: Iterable[Path | None] = (),
) -> None:
    """`inputs` are those beside the settings, the specs and the docs."""
    written = [path for path in outputs if path and not files.is_stream(path)]
    for first, second in combinations(written, 2):
        if _is_same(first, second):
            raise UsageError(f"{second}: two outputs would go there; give each its own file")
    named = [path for path in (*inputs, settings_file()) if path]
    for path in written:
        if any(_is_same(path, each) for each in named) or _is_source(path.resolve(), arguments):
            raise UsageError(f"{path}: is one of the inputs; write to another file")


def refuse_unfit_copies(arguments: argparse.Namespace) -> None:
    """Of the docs: those that --docs and --since name."""
    if arguments.since and not arguments.docs:
        raise UsageError("--since compares two copies of the docs; give the new one with --docs")
    for path in filter(None, [*arguments.docs, arguments.since]):
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder")
    for path in arguments.docs if arguments.since else ():
        if _holds(path, arguments.since) or _holds(arguments.since, path):
            raise UsageError(
                f"--since {arguments.since} and --docs {path} overlap; "
                "give an older copy that lies outside the new one"
            )


def _holds(outer: Path, inner: Path) -> bool:
    return any(map(outer.samefile, [inner, *inner.resolve().parents]))


def _is_same(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def _is_source(path: Path, arguments: argparse.Namespace) -> bool:
    if not path.is_file():
        return False
    return path.suffix in _CODE or any(
        path == folder or (path.suffix in suffixes and path.is_relative_to(folder))
        for option, suffixes in _READ_IN_FOLDERS.items()
        for folder in _folders(option, arguments)
    )


def _folders(option: str, arguments: argparse.Namespace) -> list[Path]:
    given = getattr(arguments, option, None) or []
    folders = [given] if isinstance(given, Path) else given
    return [folder.resolve() for folder in folders] + [BUILT_IN] * (option == "specs")
