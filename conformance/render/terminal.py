"""The terminal: a console that treats everything as text, and progress bars."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

from rich.console import Console

# Control characters, lone surrogates, and the marks that reorder or break displayed text.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_WORKFLOW_COMMAND = re.compile(r"^\s*:(?=:)|##(?=\[)", re.MULTILINE)


def printable(text: str) -> str:
    """The text with every control character but newline and tab spelt out."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


class _JobLog(io.StringIO):
    """Standard output, with a copy kept, where no line can pass for a workflow command."""

    def write(self, text: str) -> int:
        sys.stdout.write(_WORKFLOW_COMMAND.sub(r"\g<0> ", text))
        return super().write(text)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which here means a refutation.


def console(file: IO[str] | None = None, width: int | None = None) -> Console:
    if file is None and os.environ.get("GITHUB_ACTIONS") == "true":
        file = _JobLog()
    return _Console(file=file, width=width, markup=False, highlight=False, emoji=False)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[..., None]]:
    """Yields `advance(steps=1)`. The bar is drawn on a terminal only, and leaves no trace."""
    if not (sys.stderr.isatty() and sys.stdout.isatty()):
        yield lambda steps=1: None
        return
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    with Progress(*columns, console=console(sys.stderr), transient=True) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps=1: bar.advance(task, steps)
