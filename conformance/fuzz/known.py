"""Known faults of PyTorch as the fuzzer meets them: a reduced program, and both of its values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from conformance import files
from conformance.errors import UsageError
from conformance.fuzz.language.forms import FORMS, Action
from conformance.fuzz.language.parsing import parse
from conformance.fuzz.language.program import Detour, Program, actions, features, render
from conformance.fuzz.trials import ENDING, Ending, Trial, agree
from conformance.schema import Record

FILE_NAME = "known-differences.toml"


class Symptom(StrEnum):
    """What PyTorch gives in place of the documented behaviour."""

    VALUE = "value"
    FLAG = "flag"
    EXCEPTION = "exception"
    NO_EXCEPTION = "no-exception"
    CRASH = "crash"
    HANG = "hang"


def _symptom(observed: Any) -> Symptom:
    match observed:
        case bool():
            return Symptom.FLAG
        case Ending.FINISHED.value:
            return Symptom.NO_EXCEPTION
        case Ending.HUNG.value:
            return Symptom.HANG
        case str() if observed.startswith("raise"):
            return Symptom.EXCEPTION
        case str() if observed.startswith("crashed"):
            return Symptom.CRASH
    return Symptom.VALUE


class _Entry(Record, frozen=True):
    claim: str
    program: str
    documented: dict[str, Any]
    observed: dict[str, Any]
    detours: dict[str, str]
    needs: frozenset[Action] = frozenset()
    also_shows: frozenset[Symptom] = frozenset()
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
    symptoms: frozenset[Symptom]
    both_sides: bool
    """Whether the detours change some correct programs too, so that both targets may need them."""
    kills_both: bool = False
    """Both targets are PyTorch, and this stands only for programs that crash them both."""

    def could_cause(self, reduced: Trial, pytorch_side: int) -> bool:
        """A detour may avoid other faults too, so the program must also look like this one's."""
        present = features(reduced.program)
        modes = {mode for instruction in self.program for mode in instruction.modes}
        return (
            reduced.died_on_both == self.kills_both
            and self.needs <= actions(reduced.program)
            and modes <= present
            and any(detour.form in present for detour in self.detours)
            and {_symptom(d.values[pytorch_side]) for d in reduced.disagreements} <= self.symptoms
        )

    def is_shown_by(self, trial: Trial, pytorch_side: int) -> bool:
        if render(trial.program).text != render(self.program).text:
            return False
        if self.kills_both:
            return all(each.summary == self.observed.get(ENDING) for each in trial.executions)
        found = {difference.label: difference.values for difference in trial.disagreements}
        return found.keys() == self.observed.keys() and all(
            agree(values[pytorch_side], self.observed[label])
            and agree(values[1 - pytorch_side], self.documented[label])
            for label, values in found.items()
        )


def shared_crashes(known: Sequence[KnownDifference]) -> list[KnownDifference]:
    """Between two releases of PyTorch, the only known faults that stand in the way."""
    return [
        replace(
            entry,
            detours=tuple(detour._replace(both_sides=True) for detour in entry.detours),
            both_sides=False,
            kills_both=True,
        )
        for entry in known
        if Symptom.CRASH in entry.symptoms
    ]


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
        entry.also_shows | {_symptom(value) for value in entry.observed.values()},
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
