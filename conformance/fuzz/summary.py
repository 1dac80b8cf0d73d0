"""What a campaign has found so far, as plain data."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field

from conformance.fuzz.language.program import render, size
from conformance.fuzz.trials import Trial


@dataclass
class Finding:
    """One reduced program, standing for every generated program that reduced to it."""

    trial: Trial
    first_program: int
    """How many programs had been generated, up to and including the first that showed it."""
    programs: int = 1

    @property
    def source(self) -> str:
        return render(self.trial.program).text

    @property
    def statements(self) -> int:
        return size(self.trial.program)

    @property
    def file_name(self) -> str:
        return f"finding-{hashlib.sha256(self.source.encode()).hexdigest()[:8]}.py"


@dataclass
class Summary:
    programs: int = 0
    reached_backward: int = 0
    """Programs in which a backward pass ran to its end on both targets."""
    compared_gradients: bool = False
    raised_alike: int = 0
    died_on_both: int = 0
    detoured: int = 0
    """Programs on which the targets agreed only once PyTorch took a known fault's detour."""
    unsupported: int = 0
    findings: dict[str, Finding] = field(default_factory=dict)
    known: Counter[str] = field(default_factory=Counter)
    """Claim -> the number of programs that showed its fault."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Feature -> why later programs go without it."""
    not_compared: set[str] = field(default_factory=set)
    unrepeated: Counter[str] = field(default_factory=Counter)
    interrupted: bool = False

    def ranked(self) -> list[Finding]:
        return sorted(self.findings.values(), key=lambda f: (-f.programs, f.statements, f.source))
