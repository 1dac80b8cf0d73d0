"""Turn the trials of a sweep into scores and a report."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from reports.tools.mutants.trials import Trial

# A mutant that refutes more claims than this may refute each of them by accident.
NARROW = 20


@dataclass(frozen=True)
class Sweep:
    trials: Sequence[Trial]
    claims: Sequence[str]
    """The claims that the engine supports."""
    complete: bool
    """Whether every mutant met every claim. Otherwise an unrefuted claim means nothing."""
    quick: bool = False
    """Whether caught mutants skipped claims, so that nobody knows which mutants are narrow."""

    @property
    def survivors(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.survived]

    @property
    def equivalents(self) -> list[Trial]:
        return [trial for trial in self.trials if not (trial.refuted or trial.survived)]

    def unrefuted(self, widest: float = math.inf) -> list[str]:
        narrow = (trial for trial in self.trials if len(trial.refuted) <= widest)
        refuted = {claim for trial in narrow for claim in trial.refuted}
        return [claim for claim in self.claims if claim not in refuted]


def summary(sweep: Sweep) -> list[str]:
    caught = sum(bool(trial.refuted) for trial in sweep.trials)
    lines = [
        f"{caught} of {len(sweep.trials)} mutants caught, {len(sweep.survivors)} survived, "
        f"{len(sweep.equivalents)} equivalent."
    ]
    if sweep.complete:
        total = len(sweep.claims)
        some, narrow = (total - len(sweep.unrefuted(most)) for most in (math.inf, NARROW))
        line = f"{some} of {total} supported claims refuted by some mutant"
        more = f", {narrow} by one that refutes at most {NARROW} claims"
        lines.append(f"{line}{'' if sweep.quick else more}.")
    return lines


def line_of(trial: Trial) -> str:
    status = "caught" if trial.refuted else "SURVIVED" if trial.survived else "equivalent"
    detail = " ".join(trial.refuted) or trial.mutant.equivalent or trial.mutant.mistake
    return f"{status:<10} {trial.mutant.name}: {detail}"


def closing_lines(sweep: Sweep) -> list[str]:
    unrefuted = sweep.unrefuted() if sweep.complete else []
    return [
        *(f"survivor: {trial.mutant.name}" for trial in sweep.survivors),
        *(f"never refuted: {claim}" for claim in unrefuted),
        *summary(sweep),
    ]


def markdown(sweep: Sweep, version: str) -> str:
    equivalents = (f"`{t.mutant.name}`: {t.mutant.equivalent}" for t in sweep.equivalents)
    option = " --quick" if sweep.quick else ""
    lines = [
        "# Would the claims notice a mistake in an autograd engine?",
        "",
        *summary(sweep),
        "",
        f"Measured with {version}, by",
        f"`python -m reports.tools.mutants{option} --report reports/mutants.md`,",
        "which also prints the claims that caught each mutant.",
        "The method and its limits are in [the manual](../docs/mutants.rst).",
        "An aimed mutant was written after reading the claims.",
        "",
        *_areas(sweep.trials),
        *_section("Survivors", (f"`{trial.mutant.name}`" for trial in sweep.survivors)),
        *_section("Equivalent mutants", equivalents),
    ]
    if sweep.complete:
        never = sweep.unrefuted()
        broadly = (claim for claim in sweep.unrefuted(NARROW) if claim not in never)
        lines += _section("Claims never refuted", (f"`{claim}`" for claim in never))
        if not sweep.quick:
            lines += _section("Claims refuted only by broad mutants", (f"`{c}`" for c in broadly))
    return "\n".join([*lines, ""])


def _section(title: str, items: Iterable[str]) -> list[str]:
    return ["", f"## {title}", "", *([f"- {item}" for item in items] or ["None."])]


def _areas(trials: Sequence[Trial]) -> Iterator[str]:
    areas: dict[str, list[Trial]] = {}
    for trial in trials:
        areas.setdefault(trial.mutant.name.partition(".")[0], []).append(trial)
    yield "| Area | Mutants | Caught | Survived | Aimed |"
    yield "| --- | ---: | ---: | ---: | ---: |"
    for area, own in areas.items():
        flags = ((bool(each.refuted), each.survived, each.mutant.aimed) for each in own)
        counts = " | ".join(str(sum(each)) for each in zip(*flags, strict=True))
        yield f"| {area} | {len(own)} | {counts} |"
