"""Reads a program back from the source that `render` wrote."""

import ast
import re
from functools import cache
from typing import Any

from conformance.fuzz.language.forms import FORMS, MODES, Form
from conformance.fuzz.language.program import Instruction, Literal, Program

_SLOTS = {"k": r"[-\d.,\[\] ]+|True|False", "n": r"\d+"}


def parse(source: str) -> Program:
    """Raises ValueError for a line that no form describes, or a name that nothing has defined."""
    variables: dict[str, int] = {}
    instructions = []
    modes: tuple[str, ...] = ()
    for line in source.strip().splitlines():
        text = line.strip()
        modes = modes[: (len(line) - len(line.lstrip())) // 4]
        mode = text.removeprefix("with ").removesuffix(":")
        if text.startswith("with ") and mode in MODES:
            modes = (*modes, mode)
        else:
            instructions.append(_instruction(text, variables)._replace(modes=modes))
    return tuple(instructions)


def _instruction(text: str, variables: dict[str, int]) -> Instruction:
    for form in FORMS:
        found = _pattern(form).fullmatch(text)
        slots = found.groupdict() if found else {}
        operands = [slots[slot] for slot in "xyz" if slot in slots]
        if found and variables.keys() >= {*operands}:
            names = [slots[slot] or f"#{len(variables)}" for slot in "rsh" if slot in slots]
            results = [variables.setdefault(name, len(variables)) for name in names]
            literal = _as_tuples(ast.literal_eval(slots.get("k", "0.0")))
            return Instruction(form, tuple(results), tuple(variables[x] for x in operands), literal)
    raise ValueError(f"the fuzzer writes no such line: {text}")


@cache
def _pattern(form: Form) -> re.Pattern[str]:
    seen: set[str] = set()

    def group(slot: re.Match[str]) -> str:
        name = slot[1]
        if name in seen:
            return f"(?P={name})"
        seen.add(name)
        return f"(?P<{name}>{_SLOTS.get(name, '[a-z][a-z0-9]*')})"

    pattern = re.sub(r"\\\{(\w)\\\}", group, re.escape(form.template))
    # A handle that is never removed gets no name.
    return re.compile(re.sub(r"^(\(\?P<h>.*?=\\ )", r"(?:\1)?", pattern))


def _as_tuples(value: Any) -> Literal:
    literal: Literal = tuple(map(_as_tuples, value)) if isinstance(value, list) else value
    return literal
