"""The one rule for passing: all that was asked for is right, or excused by something on record.

A command lists what it was asked to check, gives each item a standing, and calls `decide`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import NamedTuple

_MOST_NAMED = 3


class Right(Enum):
    """It holds, is alike on both sides, or is confirmed."""

    RIGHT = "right"


RIGHT = Right.RIGHT


class Excuse(StrEnum):
    """The closed list, which docs/passing.rst explains. Each value reads well after a count."""

    KNOWN_FAULT = "with a known fault"
    FAILS_IN_BASELINE = "failing as the baseline expects"
    KNOWN_ERRATUM = "known to be wrong or imprecise"
    ALLOWED = "allowed by :allow-refuted:"
    SAVED = "saved for a diff"
    UNDECIDED_IN_BASELINE = "undecided as the baseline expects"
    NEWER_CLAIM = "from a shipped claim that is new or was edited"
    LACKED_FEATURE = "needing a feature that the target lacks"
    OTHER_MACHINE = "needing another device or a compiler"
    LEFT_OPEN = "with no expected value"
    NO_CLAIM = "used and covered by no claim"
    MARKED = "marked unchecked or untestable"
    OTHER_SUITE = "with a shipped review that cites another suite"
    NOT_COMPARED = "from an example or a signature that decides nothing"

    @property
    def is_decided(self) -> bool:
        """Whether the command still did with the item what it was asked to do."""
        return self in _DECIDED


_DECIDED = {
    Excuse.KNOWN_FAULT,
    Excuse.FAILS_IN_BASELINE,
    Excuse.KNOWN_ERRATUM,
    Excuse.ALLOWED,
    Excuse.SAVED,
}


@dataclass(frozen=True)
class Problem:
    """Anything that is neither right nor excused."""

    what: str
    """It reads well after a count, as in "3 refuted"."""
    remedy: str
    """A whole sentence that says what to do."""
    is_decided: bool = True
    """Whether something was found, as opposed to never looked at."""


Standing = Right | Excuse | Problem


class Item(NamedTuple):
    name: str
    standing: Standing
    reason: str = ""
    """Why it was not decided, if it was not."""
    is_control: bool = False
    """It only shows that the other items are fair, so deciding it alone checks nothing."""

    @property
    def passes(self) -> bool:
        return self.standing is RIGHT or isinstance(self.standing, Excuse)

    @property
    def is_decided(self) -> bool:
        return isinstance(self.standing, Right) or self.standing.is_decided


@dataclass(frozen=True)
class Asked:
    """Items of which at least one must be decided, such as the cases of one target."""

    where: str
    """As in "on torch 2.13.0"."""
    items: Sequence[Item]
    may_decide_nothing: bool = False
    void: str = ""
    """Why a pass would mean nothing, even with every item right."""


class Complaint(NamedTuple):
    """About all the items that have one problem."""

    finding: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.finding}. {self.remedy}"


@dataclass(frozen=True)
class Decision:
    problems: tuple[Complaint, ...]
    excused: tuple[str, ...]
    failing: int
    refusal: str
    """Why nothing was checked, if that is so."""

    @property
    def code(self) -> int:
        return 2 if self.refusal else 1 if self.failing else 0

    @property
    def objections(self) -> list[str]:
        """Every reason for not passing, each as one line."""
        return [*map(str, self.problems), *filter(None, [self.refusal])]


def decide(asked: Sequence[Asked]) -> Decision:
    failing = sum(not item.passes for each in asked for item in each.items)
    refusals = [_refusal(each) for each in asked if _decided_nothing(each)]
    refusals += [each.void for each in asked if each.void and not failing]
    return Decision(
        problems=tuple(line for each in asked for line in _complaints(each)),
        excused=tuple(filter(None, map(_excused_line, asked))),
        failing=failing,
        refusal=next(iter(refusals), "")
        if asked
        else "nothing was selected, so nothing was checked",
    )


def _decided_nothing(asked: Asked) -> bool:
    if asked.may_decide_nothing:
        return False
    return not any(item.is_decided for item in _subjects(asked))


def _subjects(asked: Asked) -> Sequence[Item]:
    """A control counts if it fails, or if nothing else was asked for."""
    return [item for item in asked.items if not (item.is_control and item.passes)] or asked.items


def _refusal(asked: Asked) -> str:
    refusal = f"nothing was checked {asked.where}"
    for item in sorted(_subjects(asked), key=lambda each: each.passes):
        return f"{refusal}: {item.name}" + (f": {item.reason}" if item.reason else "")
    return refusal


def _complaints(asked: Asked) -> Iterator[Complaint]:
    names: dict[Problem, list[str]] = {}
    for item in asked.items:
        if isinstance(item.standing, Problem):
            names.setdefault(item.standing, []).append(item.name)
    for problem, own in names.items():
        more = f" and {len(own) - _MOST_NAMED:,} more" if own[_MOST_NAMED:] else ""
        listed = ", ".join(own[:_MOST_NAMED]) + more
        yield Complaint(f"{len(own):,} {problem.what} {asked.where}: {listed}", problem.remedy)


def _excused_line(asked: Asked) -> str:
    counts = Counter(item.standing for item in asked.items)
    parts = [f"{counts[excuse]:,} {excuse}" for excuse in Excuse if counts[excuse]]
    return f"excused {asked.where}: {', '.join(parts)}" if parts else ""
