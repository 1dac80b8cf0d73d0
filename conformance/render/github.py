"""Annotations and the job summary, under GitHub Actions only."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from rich.console import Console

from conformance.render.terminal import console, printable

_MOST_ANNOTATIONS = 10
_MAX_SUMMARY_BYTES = 1_000_000  # GitHub drops a larger summary altogether.

Level = Literal["error", "warning", "notice"]


def active() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


class Annotation(NamedTuple):
    level: Level
    title: str
    message: str
    file: str | Path | None = None
    line: int | None = None


def annotate(annotations: Iterable[Annotation]) -> None:
    """Give the most important first: GitHub shows ten of a step's, and the last counts the rest."""
    listed = list(annotations) if active() else []
    listed.sort(key=lambda each: each.level == "notice")
    if listed[_MOST_ANNOTATIONS:]:
        rest = listed[_MOST_ANNOTATIONS - 1 :]
        more = Annotation(
            rest[0].level, f"{len(rest)} more", "The log and the job summary have them."
        )
        listed[_MOST_ANNOTATIONS - 1 :] = [more]
    for level, title, message, file, line in listed:
        name = file and _in_workspace(Path(file))
        properties = {"file": name, "line": name and line, "title": title}
        pairs = (f"{key}={_property(str(value))}" for key, value in properties.items() if value)
        print(f"::{level} {','.join(pairs)}::{_data(message)}")


def add_summary(markdown: str) -> None:
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if not path:
        return
    data = markdown.encode("utf-8", "backslashreplace")
    if len(data) > _MAX_SUMMARY_BYTES:
        data = data[:_MAX_SUMMARY_BYTES].rpartition(b"\n")[0] + b"\n\nThe log has the rest."
    try:
        with open(path, "ab") as file:
            file.write(data + b"\n")
    except OSError as error:
        print(f"conformance: the job summary was not written: {error.strerror}", file=sys.stderr)


@contextmanager
def summarised(heading: str) -> Iterator[Console]:
    """A console whose text also becomes the job summary."""
    output = console()
    output.record = bool(os.environ.get("GITHUB_STEP_SUMMARY"))
    try:
        yield output
    finally:
        if output.record:
            text = output.export_text()
            fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
            add_summary(f"### {heading}\n\n{fence}text\n{text}{fence}\n")


def _in_workspace(file: Path) -> str | None:
    """None for a file that the repository does not have, such as an installed one."""
    workspace, file = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve(), file.resolve()
    if not file.is_relative_to(workspace) or "site-packages" in file.relative_to(workspace).parts:
        return None
    return file.relative_to(workspace).as_posix()


def _data(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
