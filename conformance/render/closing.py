"""The closing lines of a command, which say why it passes or fails."""

from rich.console import Console

from conformance.errors import UsageError
from conformance.passing import Decision
from conformance.render.verdicts import print_indented, print_line


def print_closing(console: Console, decision: Decision) -> None:
    """If nothing was checked, this ends the command with exit code 2."""
    for line in decision.excused:
        print_line(console, line)
    for finding, remedy in decision.problems:
        print_line(console, f"failed: {finding}")
        print_indented(console, remedy)
    if decision.refusal:
        raise UsageError(decision.refusal)
