"""What a program did on one target, and where two such executions differ."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

from conformance.fuzz.language.forms import Precision
from conformance.fuzz.language.program import Detour, Program, render
from conformance.probe.programs import GLOBAL_READINGS, MISSING, RAISES, TENSOR_READINGS
from conformance.results.values import Tolerance, alike

ENDING = "the program"
_GRAD = list(TENSOR_READINGS).index("{0}.grad")
_RELATIVE = 1e-9
# Cancellation leaves an error in proportion to the terms, which the largest value stands in for.
_OF_LARGEST = 1e-12
# The product of two numbers this small and this coarse is still exact in float64.
_DYADIC_LIMIT, _DYADIC_STEP = 2.0**13, 2.0**-13


class Ending(Enum):
    FINISHED = "finished"
    RAISED = "raised"
    UNSUPPORTED = "unsupported"
    CRASHED = "crashed"
    HUNG = "hung"


@dataclass(frozen=True, slots=True)
class Execution:
    ending: Ending
    line: int = 0  # of the program's body, where it raised
    message: str = ""  # the exception or the cause of a crash; shown, never compared
    state: str = ""  # JSON text, compared before it is parsed; after an exception, only the mode

    @property
    def lost(self) -> bool:
        return self.ending in (Ending.CRASHED, Ending.HUNG)

    @property
    def summary(self) -> str:
        if self.ending in (Ending.RAISED, Ending.UNSUPPORTED):
            return f"raised at line {self.line}{self.state}"
        return self.message if self.ending is Ending.CRASHED else self.ending.value


@dataclass(frozen=True, slots=True)
class Disagreement:
    label: str
    expression: str  # that reads the value in a script; empty for the ending
    values: tuple[Any, Any]

    @property
    def only_in_shape(self) -> bool:
        first, second = self.values
        return agree(flattened(first), flattened(second), exact=False)


@dataclass(frozen=True)
class Trial:
    """One program, run on both targets."""

    program: Program
    executions: tuple[Execution, Execution]
    detours: tuple[Detour, ...] = ()

    def has(self, ending: Ending) -> bool:
        return any(execution.ending is ending for execution in self.executions)

    @property
    def died_on_both(self) -> bool:
        return all(execution.lost for execution in self.executions)

    @cached_property
    def disagreements(self) -> tuple[Disagreement, ...]:
        first, second = self.executions
        is_same = (first.ending, first.line, first.state) == (
            second.ending,
            second.line,
            second.state,
        )
        if is_same and not first.lost:  # Two targets that died have agreed on nothing.
            return ()
        if self.has(Ending.UNSUPPORTED) and not (first.lost or second.lost):
            return ()
        if first.ending is second.ending is Ending.FINISHED:
            return tuple(self._state_disagreements())
        return (Disagreement(ENDING, "", (first.summary, second.summary)),)

    @property
    def compares_gradients(self) -> bool:
        """Whether both targets finished, and gave a `.grad` that could be read."""
        return all(
            execution.ending is Ending.FINISHED
            and any(row[_GRAD] not in (MISSING, RAISES) for row in json.loads(execution.state)[1:])
            for execution in self.executions
        )

    def final_values(self) -> dict[int, Any]:
        """Each variable's value at the end, on the first target that finished."""
        for execution in self.executions:
            if execution.ending is Ending.FINISHED:
                rows = json.loads(execution.state)[1:]
                return {
                    v: row[0] for v, row in zip(render(self.program).tensors, rows, strict=True)
                }
        return {}

    def _state_disagreements(self) -> Iterator[Disagreement]:
        first, second = (json.loads(execution.state) for execution in self.executions)
        exact = all(s.form.gives is not Precision.ROUNDED for s in self.program)
        numbers = [x for x in flattened(first) if _is_number(x) and math.isfinite(x)]
        largest = max(map(abs, numbers), default=0.0)
        subjects = [("", GLOBAL_READINGS)]
        subjects += [(name, TENSOR_READINGS) for name in render(self.program).tensors.values()]
        for (name, readings), *rows in zip(subjects, first, second, strict=True):
            for (label, expression), a, b in zip(readings.items(), *rows, strict=True):
                if MISSING not in (a, b) and not agree(a, b, exact, largest):
                    yield Disagreement(label.format(name), expression.format(name), (a, b))


def missing_readings(execution: Execution) -> set[str]:
    """The attributes that the target lacks, which are therefore not compared."""
    if MISSING not in execution.state:
        return set()
    overall, *rows = json.loads(execution.state)
    tables = [(GLOBAL_READINGS, overall), *((TENSOR_READINGS, row) for row in rows)]
    return {
        label.format("x")
        for readings, row in tables
        for label, value in zip(readings, row, strict=True)
        if value == MISSING
    }


def agree(a: Any, b: Any, exact: bool = True, largest: float = 0.0) -> bool:
    """Whether two readings are the same. NaN equals NaN, and zero has no sign."""
    floor = _OF_LARGEST * max(largest, 1.0)
    tolerance = Tolerance(_RELATIVE, floor, floor)

    def is_close(x: float, y: float) -> bool:
        if x == y or (math.isnan(x) and math.isnan(y)):
            return True
        is_exact = exact and largest <= _DYADIC_LIMIT and (_is_dyadic(x) or _is_dyadic(y))
        return not is_exact and tolerance.allows(float(x), float(y))

    return alike(a, b, is_close)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_dyadic(number: float) -> bool:
    return abs(number) <= _DYADIC_LIMIT and number % _DYADIC_STEP == 0


def flattened(value: Any) -> list[Any]:
    return [x for item in value for x in flattened(item)] if isinstance(value, list) else [value]
