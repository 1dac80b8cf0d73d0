"""What a run found, as plain data. Every table and diff is a pure function of these."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from conformance.results.grids import Grid
from conformance.results.usage import Usage, Use

REFERENCE = "reference"
HARVEST = "harvest"  # The target, the suite and the topic of what pytest harvests.
NO_EXCEPTION = {"raises": None}
OTHER_VERSION = "@"  # Between the id of a claim and the hash of an earlier text of it.
UNSTATED = {"unstated": True}  # In place of the expected value, where a claim only observes.


class Verdict(StrEnum):
    HOLDS = "holds"
    REFUTED = "refuted"
    UNSUPPORTED = "unsupported"
    ERROR = "error"
    SKIPPED = "skipped"


_FAILING = (Verdict.REFUTED, Verdict.ERROR)


class Basis(StrEnum):
    """Where the values that a claim expects come from."""

    DOCUMENTED = "documented"
    CALCULUS = "calculus"
    OBSERVED = "observed"


@dataclass(frozen=True, slots=True)
class Observation:
    label: str
    observed: Any
    documented: Any
    matches: bool
    tensors: tuple[str, ...] = ()
    """The dtype and shape of each tensor in `observed`, as in `float32[2, 3]`."""
    message: str = ""
    """The wording of an exception or a warning."""
    unlike: str = ""
    """The pattern that `message` lacks, where the wording alone is the mismatch."""
    bound: float = 0.0
    """How far from the truth a right entry may lie, where the truth was measured."""

    @property
    def is_checked(self) -> bool:
        return bool(self.documented != UNSTATED)

    @property
    def is_stray(self) -> bool:
        """Whether this is an exception that no `raises` awaited, and that ended the case."""
        return bool(self.documented == NO_EXCEPTION) and not self.matches


@dataclass(frozen=True, slots=True)
class Gap:
    """How the numbers that two targets observed under one label differ."""

    elements: int
    differing: int
    not_finite: int
    """Those of the differing elements that are NaN or infinite on either side."""
    index: tuple[int, ...]
    """Of the worst element, whose values are `a` and `b`."""
    a: Any
    b: Any
    scale: float
    """The largest finite magnitude on either side."""
    is_noise: bool
    """Both sides hold only what rounding leaves of an exact zero."""


@dataclass(frozen=True, slots=True)
class Role:
    """What a case declares to the host, which reads no meaning into ids or names."""

    suite: str = "core"
    is_own: bool = False
    """The claim is the user's, and no shipped one."""
    subject: str = ""
    """The operator to which the case applies a law."""
    variant: str = ""
    """Which of the subject's calls it is, or which kind of its setting."""
    setting: str = ""
    """What the case runs under, such as torch.compile."""
    beside: str = ""
    """The other feature that the case brings together with that setting."""
    control: str = ""
    """The case of the same claim that runs without that setting."""
    is_control: bool = False
    shares: str = field(default="", compare=False)
    """Cases that name the same thing here go to one worker, which prepares it once."""
    batch: int = field(default=0, compare=False)
    """About so many cases of its claim may be prepared at once, so it is told of the next ones."""
    is_heavy: bool = field(default=False, compare=False)
    """It may compute for seconds, so that is no sign of a hang."""
    is_generated: bool = field(default=False, compare=False)
    """Its claim can draw other calls of the subject, and simpler ones."""
    time: float = field(default=1, compare=False)
    """How many times the usual time limit it gets."""

    @property
    def has_own_script(self) -> bool:
        """Its claim's cases are generated, so the target writes a reproducer for this one alone."""
        return bool(self.subject or self.beside)

    def uses(self, claim: str, case: str, usage: Usage) -> list[Use]:
        """Those for whose sake --used-by selects this case."""
        of_case = usage.covered_by(case_name(claim, case)) if case else []
        return usage.covered_by(claim, self.subject) + of_case

    def is_used(self, claim: str, case: str, usage: Usage | None) -> bool:
        """Whether --used-by keeps this case. It keeps all of the user's own."""
        return usage is None or self.is_own or bool(self.uses(claim, case, usage))


@dataclass(frozen=True, slots=True)
class Result:
    claim: str
    case: str
    verdict: Verdict
    observations: tuple[Observation, ...] = ()
    reason: str = ""
    """Why the case was skipped or is an error, or the missing feature at which it stopped."""
    output: str = ""
    """The end of what a case that does not hold printed."""
    known: bool = False
    """It fails exactly as a known fault says."""
    source: str = ""
    """A hash of the claim's source."""
    inputs: Mapping[str, Any] | None = None
    """The shrunk input that breaks a property."""
    left_out: bool = False
    """It is unsupported because the reference leaves the feature out on purpose."""
    cause: str = ""
    """Why it does not hold, in the same few words for all the cases that one fix would mend."""
    traceback: tuple[str, ...] = ()
    """The target's frames at the exception that is the cause, the innermost last."""
    role: Role = Role()
    smallest: str = ""
    """The simplest generated call that was found to break the same law."""
    resembles: str = ""
    """The title of a known fault that a new failure looks like. That excuses nothing."""
    reproducer: str = ""
    """A script of this very case and target, for the few that a report gives as examples."""

    @property
    def key(self) -> tuple[str, str]:
        return self.claim, self.case

    @property
    def name(self) -> str:
        return case_name(self.claim, self.case)

    @property
    def topic(self) -> str:
        return topic_of(self.claim)

    @property
    def reproduce(self) -> str:
        return reproduce_command(self.claim, self.smallest or self.case * self.role.has_own_script)

    @property
    def mismatches(self) -> tuple[Observation, ...]:
        return tuple(each for each in self.observations if not each.matches)

    @property
    def failed(self) -> bool:
        return self.verdict in _FAILING

    @property
    def is_as_expected(self) -> bool:
        """Then equal results are alike. Otherwise one may have observed True, and the other 1."""
        return all(each.matches and each.is_checked for each in self.observations)

    @property
    def only_observes(self) -> bool:
        """It ran to its end and recorded values for `diff`, none of which could be judged."""
        return self.verdict is Verdict.SKIPPED and bool(self.observations)

    @property
    def died(self) -> bool:
        """It ended early, in an error or at an exception that nothing awaited."""
        return self.verdict is Verdict.ERROR or any(each.is_stray for each in self.observations)

    @property
    def ending(self) -> str:
        """Why it did not run to its end, if it did not."""
        strays = (each for each in self.observations if each.is_stray)
        raised = (
            f"{each.label} raises {each.observed['raises']}: {each.message}" for each in strays
        )
        return self.reason or next(raised, "")

    @property
    def unexpected(self) -> bool:
        return self.failed and not self.known

    @property
    def fails_strictly(self) -> bool:
        return self.failed or (self.verdict is Verdict.UNSUPPORTED and not self.left_out)


@dataclass(frozen=True)
class TargetInfo:
    name: str = "unknown"
    version: str = "unknown"
    python: str = ""
    device: str = ""
    platform: str = ""
    pytorch: bool = False
    """Whether it is real PyTorch, perhaps behind an adapter."""
    downgrade: str = ""
    """What it does in place of float64, if it has none."""

    @property
    def family(self) -> str:
        return family_of(self.name)

    @property
    def title(self) -> str:
        return self.name if self.version == "unknown" else f"{self.family} {self.version}"


@dataclass(frozen=True)
class Run:
    target: TargetInfo
    results: tuple[Result, ...]
    suite: str = ""
    seed: int = 0
    filters: tuple[str, ...] | None = None
    """The texts given to -k. None in the results of a release that did not record them."""
    typed_target: str = field(default="", compare=False)
    """The target as the user wrote it. This and the next hold paths, and are never saved."""
    spec_folders: Mapping[str, str] = field(default_factory=dict, compare=False)
    """For each of the user's own claims, the folder to give to `--specs`."""
    usage: Usage | None = None
    """What the script of --used-by uses, if that selected the cases."""

    @property
    def is_selection(self) -> bool:
        return bool(self.filters or self.usage)

    @property
    def suites(self) -> set[str]:
        """Those of which it holds a shipped claim."""
        return {each.role.suite for each in self.results if not each.role.is_own}


@dataclass(frozen=True)
class ClaimInfo:
    """What a report tells about a claim, kept in the results so that it needs no catalog."""

    statement: str = ""
    docs: tuple[str, ...] = ()
    file: str = ""
    line: int = 0
    source: str = ""
    reproducer: str = ""
    basis: Basis | None = None
    """None in the results of a release that did not record it."""

    @property
    def expected(self) -> str:
        """The word for the values that the claim expects."""
        return "documented" if self.basis is Basis.DOCUMENTED else "expected"


@dataclass(frozen=True)
class Results:
    runs: tuple[Run, ...]
    claims: Mapping[str, ClaimInfo] = field(default_factory=dict)
    grids: tuple[Grid, ...] = ()
    """The user's own. The shipped ones apply to any results, however old."""

    def claim(self, id: str) -> ClaimInfo:
        return self.claims.get(id, ClaimInfo())

    @property
    def titles(self) -> list[str]:
        """A distinct heading for each run."""
        titles = [run.target.title for run in self.runs]
        titles = _distinct(titles, [f"{r.target.name} {r.target.version}" for r in self.runs])
        return _distinct(titles, [f"{title} #{n}" for n, title in enumerate(titles, 1)])


def telling_runs(runs: Sequence[Run]) -> dict[str, int]:
    """For each claim, the index of the run that its one stored reproducer should be for."""
    best: dict[str, tuple[tuple[bool, ...], int]] = {}
    for index, run in enumerate(runs):
        is_real, is_torch = run.target.family != REFERENCE, run.target.family == "torch"
        for result in run.results:
            interest = (result.unexpected, result.failed, is_real, is_torch)
            if result.claim not in best or interest >= best[result.claim][0]:
                best[result.claim] = (interest, index)
    return {claim: index for claim, (_, index) in best.items()}


def _distinct(titles: list[str], longer: list[str]) -> list[str]:
    return [a if titles.count(a) == 1 else b for a, b in zip(titles, longer, strict=True)]


def case_name(claim: str, case: str) -> str:
    return f"{claim} [{case}]" if case else claim


def claim_of(name: str) -> str:
    return name.partition(" ")[0]


def reproduce_command(claim: str, case: str = "") -> str:
    """A law has thousands of cases, so its reproducer is for one of them."""
    chosen = f" --case {shlex.quote(case)}" if case else ""
    return f"conformance show {claim.partition(OTHER_VERSION)[0]}{chosen} --repro"


def is_selected(name: str, filters: Sequence[str]) -> bool:
    return not filters or any(text.lower() in name.lower() for text in filters)


def topic_of(claim: str) -> str:
    return claim.partition(".")[0]


def family_of(target: str) -> str:
    """A target's name without its environment, which differs from machine to machine."""
    return target.partition("@")[0]
