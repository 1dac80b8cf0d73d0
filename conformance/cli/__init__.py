"""The `conformance` command."""

import sys

_INTERRUPTED = 130


def main(arguments: list[str] | None = None) -> int:
    try:
        from conformance.cli.commands import execute

        return execute(sys.argv[1:] if arguments is None else arguments)
    except BaseException as error:
        if not _is_interrupt(error):
            raise
        print("conformance: interrupted", file=sys.stderr)
        return _INTERRUPTED


def _is_interrupt(error: BaseException | None) -> bool:
    """An interrupt can lead to another error: in a class definition, or while a lock is taken."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
