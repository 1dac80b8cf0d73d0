"""Known faults of PyTorch as the fuzzer meets them: a reduced program, and both of its values."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance import files
from conformance.errors import UsageError
from conformance.fuzz.edits import without
from conformance.fuzz.outcomes import Trial, agree
from conformance.fuzz.program import Program, render

FILE_NAME = "known-differences.toml"

_REQUIRED = {"claim": str, "program": str, "culprit": int, "documented": dict, "observed": dict}
_OPTIONAL = {"repair": str}


@dataclass(frozen=True)
class KnownDifference:
    claim: str
    program: str
    culprit: int
    """The line of `program` at which PyTorch goes wrong."""
    documented: Mapping[str, Any]
    observed: Mapping[str, Any]
    repair: str | None = None
    """A template in place of the culprit that makes PyTorch behave as documented."""

    def explains(self, reduced: Trial, pytorch_side: int) -> bool:
        found = {difference.label: difference.values for difference in reduced.differences}
        return (
            render(reduced.program).text == self.program.strip()
            and found.keys() == self.observed.keys()
            and all(
                agree(values[pytorch_side], self.observed[label])
                and agree(values[1 - pytorch_side], self.documented[label])
                for label, values in found.items()
            )
        )

    def taken_out(self, program: Program, reduced: Program) -> Program | None:
        """The unreduced program with this fault out of the way, or None if it never had it."""
        origin = reduced[render(reduced).owners[self.culprit - 1]].origin
        for index, statement in enumerate(program):
            if origin is None or statement.origin != origin or statement.repair:
                continue
            if self.repair is None:
                return without(program, index)
            repair = self.repair.replace("{statement}", statement.form.template)
            return (*program[:index], statement._replace(repair=repair), *program[index + 1 :])
        return None


def load_known(path: Path) -> tuple[KnownDifference, ...]:
    data = files.read_toml(path)
    files.check_format(data, path, "known differences")
    entries = enumerate(data.get("difference", []), 1)
    return tuple(_known(entry, f"{path}: difference {number}") for number, entry in entries)


def _known(entry: Any, where: str) -> KnownDifference:
    if not isinstance(entry, dict) or not entry.keys() >= _REQUIRED.keys():
        raise UsageError(f"{where} needs {', '.join(_REQUIRED)}")
    for key, value in entry.items():
        kind = (_REQUIRED | _OPTIONAL).get(key)
        if kind is None:
            raise UsageError(f"{where} has the unknown key {key!r}")
        if not isinstance(value, kind):
            raise UsageError(f"{where}: {key} must be a {kind.__name__}")
    if not 1 <= entry["culprit"] <= len(entry["program"].strip().splitlines()):
        raise UsageError(f"{where}: culprit is not a line of its program")
    if entry["documented"].keys() != entry["observed"].keys():
        raise UsageError(f"{where}: documented and observed must have the same labels")
    values = {side: _with_none(entry[side]) for side in ("documented", "observed")}
    return KnownDifference(**entry | values)


def _with_none(value: Any) -> Any:
    """TOML has no null, so the file spells it "None"."""
    if isinstance(value, dict):
        return {key: _with_none(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_none(item) for item in value]
    return None if value == "None" else value
