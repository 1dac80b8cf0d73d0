"""Options that several commands share. Where one is not given, the settings decide."""

import argparse
import math
from contextlib import suppress
from pathlib import Path

from conformance import files
from conformance.runner.worker import DEFAULT_TIMEOUT
from conformance.settings import load_settings
from conformance.shipped import ALL_SUITES, Suite, suites_named

TARGET_HELP = (
    "reference, torch, torch:cuda, paddle, module:NAME or path/to/adapter.py; "
    "add @PATH for another environment"
)


def add_specs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--specs", action="append", type=Path, metavar="DIR", help="add a folder of your own claims"
    )


def add_docs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--docs",
        action="append",
        type=input_path,
        metavar="PATH",
        help="add the pages and docstrings of a checkout, a folder or one file",
    )


def add_since(parser: argparse.ArgumentParser, effect: str) -> None:
    parser.add_argument("--since", type=input_path, metavar="PATH", help=effect)


def add_package(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--package",
        action="append",
        dest="packages",
        metavar="NAME",
        help="read every public docstring of this library, in place of PyTorch's",
    )


def add_suite(parser: argparse.ArgumentParser, default: str = Suite.CORE) -> None:
    parser.add_argument(
        "--suite",
        action="append",
        dest="suites",
        choices=[*map(str, Suite), ALL_SUITES],
        help=f"the claims to run; repeat it for more (default: {default})",
    )


def suites(arguments: argparse.Namespace, *default: Suite) -> frozenset[Suite]:
    return suites_named(arguments.suites or [*default] or [Suite.CORE])


def add_filter(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-k",
        action="append",
        default=[],
        dest="filters",
        metavar="TEXT",
        help="only the cases whose name holds this text; repeat it to add more",
    )


def add_used_by(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--used-by",
        type=_script,
        metavar="SCRIPT",
        help="run this script, and keep to the operators that it differentiates and the features "
        "that it uses",
    )


def add_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=seconds,
        metavar="SECONDS",
        help=f"the time that one case may take (default: {DEFAULT_TIMEOUT:g})",
    )


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        type=_workers,
        metavar="N",
        help="at most this many workers for a target (default: by the cores and the cases)",
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="draw other calls of the operators than the usual ones, which are those of 0",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=output_file, metavar="FILE", help="also write JSON here")


def add_verbose(parser: argparse.ArgumentParser, effect: str) -> None:
    parser.add_argument("-v", "--verbose", action="store_true", help=effect)


def apply_settings(arguments: argparse.Namespace) -> None:
    """Fill in each option that the command has, under a setting's name, and was not given."""
    for name, value in load_settings().items():
        if name in arguments and getattr(arguments, name) is None:
            setattr(arguments, name, value)
    if "timeout" in arguments and arguments.timeout is None:
        arguments.timeout = DEFAULT_TIMEOUT


def input_path(text: str) -> Path:
    if not text:  # An unset variable in a script would otherwise stand for the working folder.
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


def _script(text: str) -> Path:
    if not input_path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text}: no such file")
    return Path(text)


def output_file(text: str) -> Path:
    files.check_writable(Path(text))
    return Path(text)


def fraction(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of at least 0, such as 1e-3")


def _workers(text: str) -> int:
    with suppress(ValueError):
        if int(text) >= 1:
            return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")


def seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
