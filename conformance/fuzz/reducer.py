"""Makes a program as simple as it can be while it still shows something.

The reducer runs nothing itself. It yields an experiment and is sent the trial, so that many
reductions share each round trip to the workers.
"""

from collections.abc import Callable, Generator, Iterator
from typing import TypeVar

from conformance.fuzz.edits import edits, substitutions
from conformance.fuzz.forms import LEAVES, MODES, VALUES
from conformance.fuzz.model import is_sound
from conformance.fuzz.outcomes import Trial
from conformance.fuzz.program import Experiment, Program, Statement, elements, shape_of, size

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
            if shows(attempt) and (not must_match or attempt.differences == trial.differences):
                trial = attempt
                break
        else:
            return trial


def _candidates(trial: Trial) -> Iterator[tuple[Program, bool]]:
    for candidate in edits(trial.program, trial.final_values()):
        yield candidate, False
    # Two different formulas may well be wrong by the same numbers.
    no_numbers = all(isinstance(v, str | bool) for d in trial.differences for v in d.values)
    for candidate in substitutions(trial.program, any_operation=no_numbers):
        yield candidate, True


def complexity(program: Program) -> tuple[list[int], ...]:
    """An order on programs. Every kept edit descends it, so reduction ends."""
    ranks = [statement.form.rank for statement in program]
    modes = [list(MODES).index(mode) for statement in program for mode in statement.modes]
    leaves = [s.literal for s in program if s.form.kind in LEAVES]
    position = {v: i for i, v in enumerate(v for s in program for v in s.results)}
    return (
        [size(program), len(modes), sum(modes), sum(ranks)],
        [sum(len(elements(leaf)) + len(shape_of(leaf)) for leaf in leaves)],
        ranks,
        [position.get(operand, 0) for statement in program for operand in statement.operands],
        [rank for statement in program for rank in _literal_ranks(statement)],
    )


def _literal_ranks(statement: Statement) -> list[int]:
    choices = statement.form.k or VALUES
    return [choices.index(n) if n in choices else len(choices) for n in elements(statement.literal)]
