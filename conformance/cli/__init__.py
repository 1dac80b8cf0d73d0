"""The `conformance` command."""

import sys

_INTERRUPTED = 130


def main(arguments: list[str] | None = None) -> int:
    try:
        from conformance.cli.commands import execute

        return execute(sys.argv[1:] if arguments is None else arguments)
    except BaseException as error:
        # Python wraps an interrupt that arrives while a class is being defined.
        if not any(isinstance(each, KeyboardInterrupt) for each in (error, error.__cause__)):
            raise
        print("conformance: interrupted", file=sys.stderr)
        return _INTERRUPTED
