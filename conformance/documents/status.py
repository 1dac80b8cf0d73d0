"""A statement's status, and the findings from which it is derived."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    """With several findings, the one that stands first here decides."""

    WRONG = "wrong"
    IMPRECISE = "imprecise"
    CONFIRMED = "confirmed"
    UNCHECKED = "unchecked"
    UNTESTABLE = "untestable"
    UNREVIEWED = "unreviewed"


@dataclass(frozen=True)
class Finding:
    """What one citation, table rule, signature or example says about a statement."""

    status: Status
    reason: str = ""
    claim: str = ""
    observed: tuple[str, ...] = ()
    known_fault: str = ""  # the summary of the PyTorch fault that makes the statement wrong
    blames_target: bool = False  # the docs are right and the target is not
