"""End a worker's processes and delete its scratch folder, even after the host was killed.

Run as a script, this waits for the end of its input, which comes when the host is gone.
"""

import shutil
import sys
from contextlib import suppress

SCRATCH_VARIABLE = "CONFORMANCE_SCRATCH"


def sweep(scratch: str) -> None:
    """Processes are found by an inherited variable, so one that left its group is found too."""
    import psutil

    while True:
        marked = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(SCRATCH_VARIABLE) == scratch:
                    marked += [process, *process.children(recursive=True)]
        if not marked:
            break
        for process in marked:
            with suppress(psutil.Error):
                process.kill()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.read()
    sweep(sys.argv[1])
