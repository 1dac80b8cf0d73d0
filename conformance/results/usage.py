"""What a user's script uses, and with that, which cases `--used-by` selects."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property


class UseKind(StrEnum):
    OPERATOR = "operator"
    FEATURE = "feature"
    CUSTOM = "custom"
    """A Function or an operator that is not PyTorch's."""


@dataclass(frozen=True)
class Use:
    name: str
    kind: UseKind
    places: tuple[str, ...]
    """Each a `file:line` of the user's own."""
    subjects: tuple[str, ...] = ()
    """The operators of the table that stand for it."""
    claims: tuple[str, ...] = ()
    """The claims or single cases that are about it. No law is among them."""

    @property
    def is_covered(self) -> bool:
        return bool(self.subjects or self.claims)


@dataclass(frozen=True)
class Usage:
    script: str
    uses: tuple[Use, ...]
    laws: tuple[str, ...]
    """The ids of those that apply, which leaves out the laws of features that are not used."""
    endings: tuple[str, ...]
    """Sentences that say how the script's run ended on each target."""

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[Use]]:
        index: dict[tuple[str, str], list[Use]] = {}
        for use in self.uses:
            of_laws = [(law, subject) for law in self.laws for subject in use.subjects]
            for key in (*of_laws, *((claim, "") for claim in use.claims)):
                index.setdefault(key, []).append(use)
        return index

    def covered_by(self, name: str, subject: str = "") -> list[Use]:
        """By a claim, by one case, or by a law's cases for one subject."""
        return self._index.get((name, subject), [])


def joined(usages: Iterable[Usage | None]) -> Usage | None:
    """All that any of them uses."""
    given = [each for each in usages if each]
    if not given:
        return None
    uses: dict[tuple[str, str], Use] = {}
    for use in (use for each in given for use in each.uses):
        old = uses.get((use.kind, use.name), use)
        uses[use.kind, use.name] = replace(
            use,
            places=_once(old.places + use.places),
            subjects=_once(old.subjects + use.subjects),
            claims=_once(old.claims + use.claims),
        )
    return Usage(
        " and ".join(_once(each.script for each in given)),
        tuple(uses.values()),
        _once(law for each in given for law in each.laws),
        _once(ending for each in given for ending in each.endings),
    )


def _once(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))
