"""The one error that reaches users."""


class UsageError(Exception):
    """The command cannot run. The message is one line that names the cause; the exit code is 2."""
