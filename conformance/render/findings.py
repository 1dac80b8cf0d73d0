"""The fuzzer's summary, for the terminal and as JSON."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from conformance.files import FORMAT
from conformance.fuzz.summary import Finding, Summary
from conformance.render.terminal import one_line

_SHOWN = 20
_MESSAGE_WIDTH = 160


def print_summary(console: Console, summary: Summary, names: Sequence[str], out: Path) -> None:
    findings = summary.ranked()
    for finding in findings[:_SHOWN]:
        size, origin = _count(finding.statements, "statement"), _count(finding.programs, "program")
        heading = f"{size}, reduced from {origin}"
        console.print(f"finding  {heading}", style="bold red", soft_wrap=True)
        _print_lines(console, _finding_lines(finding, names, out))
        console.print()
    if len(findings) > _SHOWN:
        more = _count(len(findings) - _SHOWN, "more finding")
        _print_lines(console, [f"The scripts of {more} are in {one_line(str(out))}", ""])
    _print_lines(console, _note_lines(summary))
    console.print(_verdict(summary, names), style="bold", soft_wrap=True)


def _print_lines(console: Console, lines: Iterator[str] | list[str]) -> None:
    for line in lines:
        console.print(line, soft_wrap=True)


def _finding_lines(finding: Finding, names: Sequence[str], out: Path) -> Iterator[str]:
    for number, line in enumerate(finding.source.splitlines(), 1):
        yield f"  {number:>2}  {line}"
    for disagreement in finding.trial.disagreements:
        sides = zip(names, disagreement.values, strict=True)
        values = "   ".join(one_line(f"{name}: {value}") for name, value in sides)
        yield f"  {disagreement.label}   {values}"
    for name, execution in zip(names, finding.trial.executions, strict=True):
        if execution.line:
            yield "  " + one_line(f"{name} raised {execution.message[:_MESSAGE_WIDTH]}")
    yield f"  script   {one_line(str(out / finding.file_name))}"


def _note_lines(summary: Summary) -> Iterator[str]:
    for claim, programs in sorted(summary.known.items()):
        yield f"known     {one_line(claim)}, in {_count(programs, 'program')}"
    for feature, reason in sorted(summary.left_out.items()):
        yield f"left out  {feature}: {one_line(reason)[:_MESSAGE_WIDTH]}"
    if summary.not_compared:
        lacking = ", ".join(sorted(summary.not_compared))
        yield f"These were not compared, because a target lacks them: {lacking}"
    for cause, times in sorted(summary.unrepeated.items()):
        yield (
            f"A target {one_line(cause)} {_count(times, 'time')}. There is no script, "
            "because none of the programs crashed it again when run alone."
        )
    share = summary.reached_backward / max(summary.programs, 1)
    yield f"{share:.0%} of the programs ran a backward pass on both targets."
    if summary.raised_alike:
        counted = _count(summary.raised_alike, "program")
        yield f"{counted} raised an exception at the same line on both."
    if summary.detoured:
        yield (
            f"{_count(summary.detoured, 'program')} could be judged only under a known fault's "
            "detour, which may avoid a new fault too."
        )
    if summary.died_on_both:
        yield f"{_count(summary.died_on_both, 'program')} crashed both targets or hung both."
    if summary.unsupported:
        counted = _count(summary.unsupported, "program")
        yield f"{counted} used something that a target lacks, and could not be compared."


def _verdict(summary: Summary, names: Sequence[str]) -> str:
    return one_line(
        f"{'interrupted after ' if summary.interrupted else ''}"
        f"{_count(summary.programs, 'program')} on {names[0]} and {names[1]}: "
        f"{_count(len(summary.findings), 'finding')}, "
        f"{_count(len(summary.known), 'known difference')}"
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def summary_json(summary: Summary, names: Sequence[str], seed: int, out: Path) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "targets": list(names),
        "seed": seed,
        "programs": summary.programs,
        "reached_backward": summary.reached_backward,
        "unsupported": summary.unsupported,
        "detoured": summary.detoured,
        "died_on_both": summary.died_on_both,
        "interrupted": summary.interrupted,
        "findings": [_finding_json(finding, out) for finding in summary.ranked()],
        "known": [{"claim": c, "programs": n} for c, n in sorted(summary.known.items())],
        "left_out": sorted(summary.left_out),
        "unrepeated_crashes": summary.unrepeated.total(),
    }


def _finding_json(finding: Finding, out: Path) -> dict[str, Any]:
    return {
        "script": (out / finding.file_name).as_posix(),
        "statements": finding.statements,
        "programs": finding.programs,
        "source": finding.source,
        "differences": [
            {"label": disagreement.label, "values": _strict(list(disagreement.values))}
            for disagreement in finding.trial.disagreements
        ],
    }


def _strict(value: Any) -> Any:
    if isinstance(value, list):
        return [_strict(item) for item in value]
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
