"""Known faults of PyTorch as the fuzzer meets them: a reduced program, and both of its values."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance import files
from conformance.errors import UsageError
from conformance.fuzz.language.forms import FORMS, Action
from conformance.fuzz.language.parsing import parse
from conformance.fuzz.language.program import Detour, Program, actions, features, render
from conformance.fuzz.trials import Trial, agree
from conformance.schema import Record

FILE_NAME = "known-differences.toml"


class _Entry(Record, frozen=True):
    claim: str
    program: str
    documented: dict[str, Any]
    observed: dict[str, Any]
    detours: dict[str, str]
    needs: frozenset[Action] = frozenset()
    both_sides: bool = False


class _File(Record, frozen=True):
    format: int
    difference: tuple[_Entry, ...] = ()


@dataclass(frozen=True)
class KnownDifference:
    claim: str
    program: Program
    documented: Mapping[str, Any]
    observed: Mapping[str, Any]
    detours: tuple[Detour, ...]
    needs: frozenset[Action]
    both_sides: bool
    """Whether the detours change some correct programs too, so that both targets may need them."""

    def could_cause(self, program: Program) -> bool:
        detoured = (detour.form for detour in self.detours)
        return self.needs <= actions(program) and not features(program).isdisjoint(detoured)

    def is_shown_by(self, trial: Trial, pytorch_side: int) -> bool:
        found = {difference.label: difference.values for difference in trial.disagreements}
        return (
            render(trial.program).text == render(self.program).text
            and found.keys() == self.observed.keys()
            and all(
                agree(values[pytorch_side], self.observed[label])
                and agree(values[1 - pytorch_side], self.documented[label])
                for label, values in found.items()
            )
        )


def load_known(specs: Path) -> tuple[KnownDifference, ...]:
    path = specs / FILE_NAME
    if not path.exists():
        return ()
    known = []
    for number, entry in enumerate(files.read_toml(path, _File).difference, 1):
        try:
            known.append(_known(entry))
        except (ValueError, SyntaxError) as error:
            raise UsageError(f"{path}: difference {number}: {error}") from error
    return tuple(known)


def _known(entry: _Entry) -> KnownDifference:
    if entry.documented.keys() != entry.observed.keys():
        raise ValueError("documented and observed must have the same labels")
    return KnownDifference(
        entry.claim,
        parse(entry.program),
        _with_none(entry.documented),
        _with_none(entry.observed),
        tuple(_detour(old, new) for old, new in entry.detours.items()),
        entry.needs,
        entry.both_sides,
    )


def _with_none(values: Mapping[str, Any]) -> dict[str, Any]:
    """TOML has no null, so the file spells it "None"."""
    return {label: None if value == "None" else value for label, value in values.items()}


def _detour(template: str, replacement: str) -> Detour:
    form = next((form for form in FORMS if form.template == template), None)
    if form is None:
        raise ValueError(f"the key of a detour must be one of the fuzzer's forms, not {template!r}")
    return Detour(form, replacement)
