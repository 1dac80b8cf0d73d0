"""Known faults of PyTorch, each tied to the very value that it produces."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from conformance import files
from conformance.results import Result
from conformance.results.fingerprints import fingerprint, same_fingerprint
from conformance.schema import Record
from conformance.shipped import is_shipped

Harm = Annotated[int, Meta(ge=1, le=5)]


class Effect(StrEnum):
    """What a fault means for a user, the worst first."""

    WRONG_GRADIENT = "wrong-gradient"
    OTHER = "other"
    NON_MINIMAL_SUBGRADIENT = "non-minimal-subgradient"
    INTENDED = "intended"


class KnownFault(Record, frozen=True):
    claim: str
    summary: str
    observed: dict[str, Annotated[list[str], Meta(min_length=1)]]
    """The fingerprint of each case that shows the fault."""
    silent: bool = False
    upstream: int | None = None
    cause: str = ""
    """The same words for all the entries that one fix would mend."""
    effect: Effect = Effect.OTHER
    harm: Harm = 1

    @property
    def rank(self) -> tuple[int, bool, int]:
        """The worst sorts first."""
        return list(Effect).index(self.effect), not self.silent, -self.harm

    def explains(self, result: Result) -> bool:
        return (
            result.claim == self.claim
            and result.failed
            and result.case in self.observed
            and same_fingerprint(fingerprint(result), self.observed[result.case])
        )


class _File(Record, frozen=True):
    format: int
    fault: tuple[KnownFault, ...] = ()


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
        shown = ((fault.claim, *each) for fault in self for each in fault.observed.items())
        return {(claim, case) for claim, case, lines in shown if lines[0].startswith("crashed ")}

    def explaining(self, result: Result, on_pytorch: bool = True) -> KnownFault | None:
        faults = self if on_pytorch else self.own
        return next((fault for fault in faults if fault.explains(result)), None)


def load_faults(folders: Iterable[Path]) -> KnownFaults:
    shipped: list[KnownFault] = []
    own: list[KnownFault] = []
    for path in (path for folder in folders for path in sorted(folder.glob("faults/[!.]*.toml"))):
        (shipped if is_shipped(path) else own).extend(
            files.read_toml(path, _File, remember=is_shipped(path)).fault
        )
    return KnownFaults(tuple(shipped), tuple(own))
