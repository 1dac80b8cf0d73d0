"""Makes a program as simple as it can be while it still shows something.

The reducer runs nothing itself. It yields an experiment and is sent the trial, so that many
reductions share each round trip to the workers.
"""

from collections.abc import Callable, Generator, Iterator
from typing import TypeVar

from conformance.fuzz.language.forms import LEAVES, MODES, VALUES
from conformance.fuzz.language.model import is_sound
from conformance.fuzz.language.program import (
    Experiment,
    Instruction,
    Program,
    elements,
    shape_of,
    size,
)
from conformance.fuzz.reduction.edits import edits, substitutions
from conformance.fuzz.trials import Trial

T = TypeVar("T")
Task = Generator[Experiment, Trial, T]


def reduce(trial: Trial, shows: Callable[[Trial], bool]) -> Task[Trial]:
    """The trial of the simplest program found for which `shows` holds, as it does for `trial`."""
    tried: set[Program] = set()
    while True:
        limit = complexity(trial.program)
        for candidate, must_match in _candidates(trial):
            if not candidate or candidate in tried:
                continue
            tried.add(candidate)
            if complexity(candidate) >= limit or not is_sound(candidate):
                continue
            attempt = yield Experiment(candidate, trial.detours)
            if shows(attempt) and (not must_match or attempt.disagreements == trial.disagreements):
                trial = attempt
                break
        else:
            return trial


def _candidates(trial: Trial) -> Iterator[tuple[Program, bool]]:
    for candidate in edits(trial.program, trial.final_values()):
        yield candidate, False
    # Two different formulas may well be wrong by the same numbers.
    no_numbers = all(isinstance(v, str | bool) for d in trial.disagreements for v in d.values)
    for candidate in substitutions(trial.program, any_operation=no_numbers):
        yield candidate, True


def complexity(program: Program) -> tuple[list[int], ...]:
    """An order on programs. Every kept edit descends it, so reduction ends."""
    ranks = [instruction.form.rank for instruction in program]
    modes = [list(MODES).index(mode) for instruction in program for mode in instruction.modes]
    leaves = [s.literal for s in program if s.form.action in LEAVES]
    position = {v: i for i, v in enumerate(v for s in program for v in s.results)}
    return (
        [size(program), len(modes), sum(modes), sum(ranks)],
        [sum(len(elements(leaf)) + len(shape_of(leaf)) for leaf in leaves)],
        ranks,
        [position.get(operand, 0) for instruction in program for operand in instruction.operands],
        [rank for instruction in program for rank in _literal_ranks(instruction)],
    )


def _literal_ranks(instruction: Instruction) -> list[int]:
    choices = instruction.form.k or VALUES
    return [
        choices.index(n) if n in choices else len(choices) for n in elements(instruction.literal)
    ]
