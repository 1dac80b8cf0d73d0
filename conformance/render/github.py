"""Annotations and the job summary, under GitHub Actions only."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from rich.console import Console

from conformance.render.terminal import console, printable

_MAX_SUMMARY_BYTES = 1_000_000  # GitHub drops a larger summary altogether.


def active() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def annotate(
    level: Literal["error", "warning", "notice"],
    message: str,
    *,
    title: str,
    file: str | Path | None = None,
    line: int | None = None,
) -> None:
    if not active():
        return
    properties = {"file": file and _in_workspace(Path(file)), "line": line, "title": title}
    listed = ",".join(
        f"{key}={_property(str(value))}" for key, value in properties.items() if value
    )
    print(f"::{level} {listed}::{_data(message)}")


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


def _in_workspace(file: Path) -> str:
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    inside = file.resolve().is_relative_to(workspace)
    return (file.resolve().relative_to(workspace) if inside else file).as_posix()


def _data(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
