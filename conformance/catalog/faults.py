"""Known faults of PyTorch, each tied to the very value that it produces."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Annotated

from msgspec import Meta

from conformance.catalog.upstream import Upstream
from conformance.results import Result
from conformance.results.fingerprints import fingerprint, same_fingerprint

Harm = Annotated[int, Meta(ge=1, le=5)]


class Effect(StrEnum):
    """What a fault means for a user, the worst first."""

    WRONG_GRADIENT = "wrong-gradient"
    OTHER = "other"
    NON_MINIMAL_SUBGRADIENT = "non-minimal-subgradient"
    INTENDED = "intended"


@dataclass(frozen=True, eq=False)
class KnownFault:
    """A cause, as one claim shows it."""

    claim: str
    observed: Mapping[str, Sequence[str]]
    """The fingerprint of each case that shows the fault."""
    crashes: Sequence[str]
    """The cases in which it ends the process."""
    cause: str
    """The cause's title."""
    summary: str
    effect: Effect
    silent: bool
    """Nothing gives it away: no error, and no NaN."""
    harm: int
    upstream: Upstream | None
    """None where nobody has searched."""
    releases: Sequence[str]
    holds_on: Sequence[str]

    @property
    def is_bug(self) -> bool:
        return self.effect is not Effect.INTENDED

    @property
    def rank(self) -> tuple[int, bool, int]:
        """The worst sorts first."""
        return list(Effect).index(self.effect), not self.silent, -self.harm


@dataclass(frozen=True)
class ShownCause:
    """A known cause with the results that show it, the worst first."""

    faults: Sequence[KnownFault]
    results: Sequence[Result]

    @property
    def worst(self) -> KnownFault:
        return self.faults[0]

    @property
    def claims(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(fault.claim for fault in self.faults))


@dataclass(frozen=True)
class KnownFaults:
    shipped: tuple[KnownFault, ...] = ()
    """Ours are faults of PyTorch, and excuse no other framework."""
    own: tuple[KnownFault, ...] = ()

    def __iter__(self) -> Iterator[KnownFault]:
        return iter(self.shipped + self.own)

    @cached_property
    def crashes(self) -> set[tuple[str, str]]:
        """The claim and case of each fault that ends the process."""
        return {(fault.claim, case) for fault in self for case in fault.crashes}

    @cached_property
    def _by_case(self) -> dict[tuple[str, str], list[KnownFault]]:
        found: dict[tuple[str, str], list[KnownFault]] = {}
        for fault in self:
            for case in fault.observed:
                found.setdefault((fault.claim, case), []).append(fault)
        return found

    @cached_property
    def worst_of_each_cause(self) -> list[KnownFault]:
        """The worst first."""
        causes: dict[str, KnownFault] = {}
        for fault in sorted(self, key=lambda each: each.rank):
            causes.setdefault(fault.cause, fault)
        return list(causes.values())

    def of(self, claim: str, case: str | None = None) -> list[KnownFault]:
        return [f for f in self if f.claim == claim and (case is None or case in f.observed)]

    def explaining(self, result: Result, on_pytorch: bool = True) -> KnownFault | None:
        for fault in self._by_case.get(result.key, ()) if result.failed else ():
            applies = on_pytorch or fault in self.own
            if applies and same_fingerprint(fingerprint(result), fault.observed[result.case]):
                return fault
        return None

    def shown_by(self, results: Iterable[Result]) -> list[ShownCause]:
        """The causes that explain any of the results, the worst first."""
        shown: dict[KnownFault | None, list[Result]] = {}
        for result in results:
            shown.setdefault(self.explaining(result), []).append(result)
        causes: dict[str, list[KnownFault]] = {}
        for fault in sorted((each for each in self if each in shown), key=lambda each: each.rank):
            causes.setdefault(fault.cause, []).append(fault)
        return [
            ShownCause(faults, [result for fault in faults for result in shown[fault]])
            for faults in causes.values()
        ]
