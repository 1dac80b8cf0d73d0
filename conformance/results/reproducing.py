"""The options that make `conformance show CLAIM --repro` find a claim and load its target."""

import re
import shlex
from pathlib import PurePath

from conformance.results import Run

_ABSOLUTE = re.compile(r"(^|@)([A-Za-z]:)?[\\/]")


def repro_options(run: Run, claim: str, portable: bool = False) -> str:
    """Saved results hold no paths, so for them it gives the bare names of environment and folder.

    So it does in place of an absolute path, if the options are to be `portable`.
    """
    target = run.typed_target or run.target.name
    folder = run.spec_folders.get(claim, "")
    if portable:
        target = run.target.name if _ABSOLUTE.search(target) else target
        folder = PurePath(folder).name if _ABSOLUTE.search(folder) else folder
    options = ["--target", target] * (target != "torch") + ["--specs", folder] * bool(folder)
    return "".join(f" {shlex.quote(each)}" for each in options)
