"""The `conformance` command."""

import sys

_INTERRUPTED = 130


def main(arguments: list[str] | None = None) -> int:
    report_unraisable = sys.unraisablehook

    def keep_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
        # Python drops an interrupt that arrives in a finaliser, and every import runs some.
        if _is_interrupt(unraisable.exc_value):
            sys.setprofile(_interrupt_next_call)
        else:
            report_unraisable(unraisable)

    sys.unraisablehook = keep_interrupt
    try:
        from conformance.cli.commands import execute

        return execute(sys.argv[1:] if arguments is None else arguments)
    except BaseException as error:
        if not _is_interrupt(error):
            raise
        print("conformance: interrupted", file=sys.stderr)
        return _INTERRUPTED
    finally:
        sys.unraisablehook = report_unraisable


def _is_interrupt(error: BaseException | None) -> bool:
    """An interrupt can lead to another error: in a class definition, or while a lock is taken."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _interrupt_next_call(frame: object, event: str, argument: object) -> None:
    """Python removes a profiler that raises, so this happens once."""
    if event in ("call", "c_call"):
        raise KeyboardInterrupt
