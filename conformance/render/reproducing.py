"""The options that make `conformance show CLAIM --repro` find a claim and load its target."""

import shlex

from conformance.results import ClaimInfo, Run

_SHIPPED_FOLDER = "specs"


def repro_options(run: Run, claim: str, info: ClaimInfo) -> str:
    """Saved results hold no paths, so for them it gives the bare names of the target and folder."""
    target = run.typed_target or run.target.family
    stored, inside, _ = info.file.partition("/")
    folder = run.spec_folders.get(claim, stored if inside and stored != _SHIPPED_FOLDER else "")
    options = ["--target", target] * (target != "torch") + ["--specs", folder] * bool(folder)
    return "".join(f" {shlex.quote(each)}" for each in options)
