"""A statement's status, and the evidence from which it is derived."""

from dataclasses import dataclass
from enum import StrEnum

from conformance.catalog.faults import KnownFault
from conformance.documents.statements import Statement
from conformance.passing import Excuse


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
    fault: KnownFault | None = None  # the known one, which blames the docs if it is intended
    excuse: Excuse | None = None  # why it may decide nothing
    is_broken: bool = False  # the claim is missing or in error
    is_outdated: bool = False  # the claim that showed the statement to be false is refuted
    lacks_feature: bool = False  # the claim is unsupported, as it would be after a typo too
    case: str = ""  # the one that decides, where the others might not

    @property
    def cause(self) -> str:
        if not self.blames_target:
            return ""
        return self.fault.cause if self.fault else self.claim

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
    case: str = ""  # of that claim, which decides
    observed: tuple[str, ...] = ()
    correction: str = ""
    cause: str = ""  # of the bug, where the implementation is to blame
    replacement: str | None = None
    reproduce: str = ""
    not_run: tuple[str, ...] = ()  # why a cited claim that ought to have run did not
    is_broken: bool = False  # and whether one of them is missing or in error
    outdated: tuple[str, ...] = ()  # which claims no longer show it to be false
    excuse: Excuse | None = None  # why it may stay unchecked or untestable
    asked_for: bool = False  # it is from --docs or --package, or the user has a claim on it
    gated: bool = True  # whether --check is about this statement
    reread: tuple[str, ...] = ()  # with --since: the claims of the sentence that it replaces
    reread_states: tuple[str, ...] = ()  # what each of those claims states
    was: str = ""  # and that sentence
    likely_fix: bool = False  # and whether it was known to be wrong, in words that are gone
    added_review: str = ""  # with --since: the gist of a review that the change brings
    earlier_review: str = ""  # and of the one that it, or the sentence that it replaces, had
    closest: tuple[str, ...] = ()  # claims that an unreviewed statement might cite
    closest_states: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()  # the functions and parameters in it that the target lacks

    @property
    def rank(self) -> tuple[object, ...]:
        """What is most worth fixing sorts first: new, then silent, false and misleading."""
        is_false = self.status is Status.WRONG
        return self.known, not self.asked_for, not self.silent, not is_false, -self.harm
