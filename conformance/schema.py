"""Check decoded data against the type that declares it, and say in plain words what is wrong."""

import difflib
import re
from typing import Any, TypeVar

import msgspec

Declared = TypeVar("Declared")
KeyPath = list[str | int]

_TYPES = {
    "str": "a string",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


class Record(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """A table of a file that people edit, where an unknown key is most likely a typo."""


class Mismatch(ValueError):
    """The data is not what was declared. `path` leads to the key at fault."""

    def __init__(self, problem: str, path: KeyPath) -> None:
        super().__init__(problem)
        self.path = path


def convert(data: object, declared: type[Declared]) -> Declared:
    try:
        return msgspec.convert(data, declared)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        steps = re.findall(r"\.(\w+)|\[(\d+)\]", place)
        raise _reworded(problem, [key or int(index) for key, index in steps], declared) from None


def _reworded(problem: str, path: KeyPath, declared: Any) -> Mismatch:
    key = next((step for step in reversed(path) if isinstance(step, str)), None)
    inside = f" in {key!r}" if key else ""
    if found := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        hint = _hint(found[1], declared)
        return Mismatch(f"unknown key {found[1]!r}{inside}; {hint}", [*path, found[1]])
    if found := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return Mismatch(f"the key {found[1]!r} is missing{inside}", path)
    subject = "it" if key is None else repr(key) if path[-1] == key else f"each item of {key!r}"
    if found := re.match(r"Expected `([^`]*)`(?:, got `\w+`$)?(.*)", problem):
        wanted = (_TYPES.get(name, name) for name in found[1].split(" | ") if name != "null")
        return Mismatch(f"{subject} must be {' or '.join(wanted)}{found[2]}", path)
    problem = problem.replace("Invalid enum value", "cannot be")
    return Mismatch(f"{subject} {problem}" if key else problem, path)


def _hint(key: str, declared: Any) -> str:
    tables = msgspec.json.schema(declared)["$defs"].values()
    keys = list(dict.fromkeys(name for table in tables for name in table.get("properties", ())))
    close = difflib.get_close_matches(key, keys, n=1)
    return f"did you mean {close[0]}?" if close else f"the keys are {', '.join(keys)}"
