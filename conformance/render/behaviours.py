"""Fill behaviour tables with what each target was observed to do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

from conformance.catalog.grids import shipped_grids
from conformance.render.matrix import NOT_RUN, counted
from conformance.results import Basis, Observation, Result, Results, Verdict
from conformance.results.fingerprints import by_label
from conformance.results.grids import Grid, Reading
from conformance.results.values import shortened, show, show_apart

_DOCS, _EXPECTED = "docs", "expected"
_MOST_NAMED = 3
_LONGEST_VALUE = 60
_MOST_IMPLIED_CELLS = 400  # Nobody would read more, unless they asked for it in a file.

Key = tuple[str, str]


class Agreement(Enum):
    """Each value is the mark that a cell gets."""

    AGREED = ""
    DIFFERS = "!"
    UNDECIDED = "?"


class Answer(NamedTuple):
    who: str
    words: str
    columns: Sequence[int] = ()
    """Of the runs that gave it."""
    expected_by: str = ""


@dataclass(frozen=True)
class Cell:
    reading: Reading
    agreement: Agreement
    answers: Sequence[Answer]
    """One for each distinct behaviour, the expected one first."""
    on_targets: Sequence[str]
    """The words for each run."""
    by_run: Sequence[Agreement]

    @property
    def lines(self) -> list[str]:
        if self.agreement is Agreement.AGREED:
            return [self.answers[0].words]
        return [f"{self.agreement.value} {each.who}: {each.words}" for each in self.answers]

    def __str__(self) -> str:
        return " ".join(self.lines)


@dataclass(frozen=True)
class BehaviourTable:
    grid: Grid
    cells: Sequence[Cell]
    voices: Sequence[str]
    """What expects the values, and then the title of each run."""
    is_own: bool

    @cached_property
    def columns(self) -> list[str]:
        filled = {cell.reading.column for cell in self.cells}
        return [each for each in dict.fromkeys(_by_column(self.grid)) if each in filled]

    @cached_property
    def rows(self) -> dict[str, list[Cell | None]]:
        found = {(cell.reading.row, cell.reading.column): cell for cell in self.cells}
        return {row: [found.get((row, each)) for each in self.columns] for row, _ in found}

    @property
    def claims(self) -> list[str]:
        return list(dict.fromkeys(cell.reading.claim for cell in self.cells))

    @property
    def summary(self) -> str:
        agreed, differing, undecided = (
            sum(cell.agreement is each for cell in self.cells) for each in Agreement
        )
        expecting, *targets = self.voices
        *others, last = targets if len(targets) <= _MOST_NAMED else ["all targets"]
        everyone = f"{', '.join(others)} and {last}" if others else last
        verb = "agree" if targets[1:] else "agrees"
        agreeing = f"{everyone} {verb} with the {'docs' if expecting == _DOCS else 'claims'}"
        if agreed == len(self.cells):
            return agreeing + f" on all {agreed}" * (agreed > 1)
        parts = [
            f"{agreeing} on {agreed} of {len(self.cells)}" * bool(agreed),
            f"! marks {counted(differing, 'difference')}" * bool(differing),
            f"? marks {counted(undecided, 'cell')} that a target left undecided" * bool(undecided),
        ]
        return "; ".join(filter(None, parts))


def _by_column(grid: Grid) -> Iterator[str]:
    """The longest row goes first, since another may lack a column in the middle."""
    rows: dict[str, list[str]] = {}
    for cell in grid.cells:
        rows.setdefault(cell.row, []).append(cell.column)
    return (column for row in sorted(rows.values(), key=len, reverse=True) for column in row)


def behaviour_tables(results: Results) -> list[BehaviourTable]:
    """Each table of which a case was run. A row or a column with no such case is left out."""
    declared = {grid.name: grid for grid in (*shipped_grids(), *results.grids)}.values()
    shown = {cell.claim for grid in declared for cell in grid.cells}
    runs = [
        {r.key: r for r in run.results if r.claim in shown or not r.role.subject}
        for run in results.runs
    ]
    present = {key: result for run in runs for key, result in run.items()}
    tables = []
    for grid in (*declared, *_implied(results, present, shown)):
        if found := [cell for cell in grid.cells if cell.key in present]:
            rows, columns = {cell.row for cell in found}, {cell.column for cell in found}
            readings = [c for c in grid.cells if c.row in rows and c.column in columns]
            is_own = any(present[cell.key].role.is_own for cell in found)
            tables.append(_filled(grid, readings, runs, results, is_own))
    return tables


def _implied(results: Results, present: Mapping[Key, Result], shown: set[str]) -> Iterator[Grid]:
    """A claim whose cases are all named row/column needs no file to be a table."""
    cases: dict[str, list[str]] = {}
    for result in present.values():
        if not (
            result.claim in shown
            or result.role.subject
            or result.role.setting
            or result.role.is_control
        ):
            cases.setdefault(result.claim, []).append(result.case)
    for id, names in cases.items():
        named = [name.rpartition("/") for name in names]
        size = len({row for row, _, _ in named}) * len({column for _, _, column in named})
        if all(slash for _, slash, _ in named) and size <= _MOST_IMPLIED_CELLS:
            cells = (Reading(row, column, id, f"{row}/{column}") for row, _, column in named)
            yield Grid(id, results.claim(id).statement or id, tuple(cells))


def _filled(
    grid: Grid,
    readings: Sequence[Reading],
    runs: Sequence[Mapping[Key, Result]],
    results: Results,
    is_own: bool,
) -> BehaviourTable:
    families = [run.target.family for run in results.runs]
    pairs = zip(families, results.titles, strict=True)
    names = [family if families.count(family) == 1 else title for family, title in pairs]

    def expecting(*cells: Reading) -> str:
        bases = {
            results.claim(cell.claim).basis for cell in cells if any(cell.key in r for r in runs)
        }
        return _DOCS if bases == {Basis.DOCUMENTED} else _EXPECTED

    of_case: dict[Key, list[Reading]] = {}
    for reading in readings:
        of_case.setdefault(reading.key, []).append(reading)
    cells = []
    for reading in readings:
        found = [run.get(reading.key) for run in runs]
        cells.append(_cell(reading, found, of_case[reading.key], expecting(reading), names))
    return BehaviourTable(grid, cells, [expecting(*readings), *results.titles], is_own)


def _cell(
    reading: Reading,
    found: Sequence[Result | None],
    beside: Sequence[Reading],
    expecting: str,
    names: Sequence[str],
) -> Cell:
    """`beside` holds all the table's readings of this case."""
    on_targets = [_observed(reading, result, beside) for result in found]
    expected = _expected(reading, found)
    voices: dict[str, list[str]] = {expected: [expecting]} if expected else {}
    for name, words in zip(names, on_targets, strict=True):
        voices.setdefault(words, []).append(name)
    answers = [
        Answer(
            _listed(who, words == expected),
            words,
            [column for column, own in enumerate(on_targets) if own == words],
            expecting * (words == expected),
        )
        for words, who in voices.items()
    ]
    pairs = list(zip(found, on_targets, strict=True))
    seen = {words for result, words in pairs if result and result.only_observes}

    def agreement_of(result: Result | None, words: str) -> Agreement:
        if result and (result.failed or _holds_with_values(result)):
            return Agreement.AGREED if words == expected else Agreement.DIFFERS
        is_apart = result and result.only_observes and len(seen) > 1
        return Agreement.DIFFERS if is_apart else Agreement.UNDECIDED

    by_run = [agreement_of(*pair) for pair in pairs]
    worst = (each for each in (Agreement.DIFFERS, Agreement.UNDECIDED) if each in by_run)
    return Cell(reading, next(worst, Agreement.AGREED), answers, on_targets, by_run)


def _holds_with_values(result: Result) -> bool:
    return result.verdict is Verdict.HOLDS and bool(result.observations)


def _listed(who: Sequence[str], is_expected: bool) -> str:
    if is_expected and len(who) > _MOST_NAMED:
        return f"{who[0]} and {len(who) - 1} targets"
    return ", ".join(who)


def _expected(reading: Reading, found: Sequence[Result | None]) -> str:
    """Results hold an expected value only where some target got as far as to be compared."""
    ended = [each for each in found if each and each.observations and not each.ending]
    for result in ended:
        if any(each.is_checked for each in result.observations):
            return _words(reading, result, as_expected=True)
    return "no exception" if any(each and each.mismatches and each.died for each in found) else ""


def _observed(reading: Reading, result: Result | None, beside: Sequence[Reading]) -> str:
    if result is None:
        return NOT_RUN
    if result.verdict is Verdict.ERROR:
        words = "crashes" if result.reason.startswith("crashed") else "ends in an error"
    elif result.died:
        stray = next(each for each in result.observations if each.is_stray)
        words = f"stops with {stray.observed['raises']}"
    elif not (result.mismatches or _holds_with_values(result) or result.only_observes):
        words = str(result.verdict)
    else:
        words = _words(reading, result, as_expected=False)
        if result.failed and not any(_shows_mismatch(each, result) for each in beside):
            words += f", but {_mismatch(result.mismatches[0])}"
        elif words == _words(reading, result, as_expected=True) and not result.reason:
            return words  # Its known fault is in another cell.
    return words + " (known fault)" * result.known


def _shows_mismatch(reading: Reading, result: Result) -> bool:
    return _words(reading, result, as_expected=False) != _words(reading, result, as_expected=True)


def _mismatch(observation: Observation) -> str:
    if observation.unlike:
        return "with another message"
    shown = show_apart(observation.observed, observation.documented)[0]
    return f"{observation.label} is {shortened(shown, _LONGEST_VALUE)}"


def _words(reading: Reading, result: Result, as_expected: bool) -> str:
    """Results of an older version of a claim may have none of the labels."""
    recorded = by_label(result.observations)
    chosen = [recorded[label] for label in reading.labels if label in recorded]
    values = [_value(each, reading.pick, as_expected) for each in chosen or recorded.values()]
    text = "; ".join(values)
    return reading.words.get(text) or "; ".join(shortened(v, _LONGEST_VALUE) for v in values)


def _value(observation: Observation, pick: Sequence[int | str], as_expected: bool) -> str:
    """A value that matches reads alike on every target, whatever its rounding."""
    is_exact = observation.is_checked and (as_expected or observation.matches)
    value = observation.documented if is_exact else observation.observed
    return show(_picked(value, pick))


def _picked(value: Any, pick: Sequence[int | str]) -> Any:
    """The whole value, if it has no such part."""
    part = value
    for step in pick:
        pairs = part.get("dict", ()) if isinstance(part, dict) else ()
        entries = enumerate(part) if isinstance(part, list) else pairs
        if not (found := [entry for key, entry in entries if key == step]):
            return value
        part = found[0]
    return part
