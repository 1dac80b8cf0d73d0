"""Choose a subcommand, and turn every refusal into exit code 2."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from conformance import __version__
from conformance.errors import UsageError

COMMANDS = {
    "run": "run the claims on targets and print the table",
    "show": "search or list the claims, or show one with its reproducer",
    "docs": "say which statements of the documentation are true",
    "review": "list unreviewed statements, or record a review",
    "diff": "compare two targets or saved results",
    "fuzz": "search for differences with generated programs",
    "report": "turn saved results into a report",
}
# Syntax trees and results live as long as the command, so collections find nothing,
# and the last one, at exit, is skipped.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_COLLECTIONS_BETWEEN_DEEPER_ONES = 200


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def build_parser(loaded: Sequence[str]) -> argparse.ArgumentParser:
    """Only the `loaded` commands get their options, which keeps start-up quick."""
    parser = _Parser(
        prog="conformance",
        description="Check PyTorch's autograd documentation against real implementations.",
        epilog="Exit codes: 0 nothing unexpected, 1 something unexpected, 2 could not run.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in loaded:
            module = importlib.import_module(f"conformance.cli.{name}")
            module.configure(command)
            command.set_defaults(execute=module.execute)
    return parser


def execute(arguments: Sequence[str]) -> int:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It was closed, and a worker's pipe would take its number.
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, _COLLECTIONS_BETWEEN_DEEPER_ONES)
    atexit.register(gc.freeze)
    os.environ.setdefault("HYPOTHESIS_NO_PLUGINS", "1")  # We use none, and some are slow to load.
    try:
        parsed = build_parser(arguments[:1]).parse_args(arguments)
        code: int = parsed.execute(parsed)
        sys.stdout.flush()
    except UsageError as error:
        return _refuse(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except OSError as error:
        return _refuse(str(error))
    return code


def _refuse(message: str) -> int:
    from conformance.render.terminal import one_line

    print(f"conformance: {one_line(message)}", file=sys.stderr)
    return 2
