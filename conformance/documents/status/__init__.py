"""A statement's status, and the evidence from which it is derived."""

from dataclasses import dataclass
from enum import StrEnum

from conformance.catalog.faults import KnownFault
from conformance.documents.statements import Statement


class Status(StrEnum):
    """Among several pieces of evidence, the status that stands first here decides."""

    WRONG = "wrong"
    IMPRECISE = "imprecise"
    CONFIRMED = "confirmed"
    UNCHECKED = "unchecked"
    UNTESTABLE = "untestable"
    UNREVIEWED = "unreviewed"


class Blame(StrEnum):
    DOCS = "docs"
    IMPLEMENTATION = "implementation"


@dataclass(frozen=True)
class Evidence:
    """What one citation, table rule, signature or example says about a statement."""

    status: Status
    reason: str = ""
    claim: str = ""
    observed: tuple[str, ...] = ()
    blames_target: bool = False  # the docs are right and the target is not
    fault: KnownFault | None = None  # the one that makes the target wrong

    @property
    def blame(self) -> Blame | None:
        if self.status not in (Status.WRONG, Status.IMPRECISE):
            return None
        return Blame.IMPLEMENTATION if self.blames_target else Blame.DOCS


@dataclass(frozen=True, kw_only=True)
class Judged(Statement):
    """A statement with its status."""

    status: Status
    blame: Blame | None = None
    known: bool = False  # a review or a known fault has already recorded what is wrong
    silent: bool = False
    harm: int = 0
    reason: str = ""
    claims: tuple[str, ...] = ()  # the one that decides comes first
    observed: tuple[str, ...] = ()
    correction: str = ""
    replacement: str | None = None
    reproduce: str = ""
    gated: bool = True  # whether --check is about this statement
    reread: tuple[str, ...] = ()  # with --since: the claims of the sentence that it replaces

    @property
    def fails_check(self) -> bool:
        is_new_mistake = self.status is Status.WRONG and not self.known
        return self.gated and (is_new_mistake or self.status is Status.UNREVIEWED)
