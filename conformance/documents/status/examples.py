"""Run the examples of documents in the worker, and compare what they show with what they print.

PyTorch writes them for xdoctest, where `>>>` may also continue a statement; the standard
library's doctest cannot read that. xdoctest's own directives, such as SKIP, are ignored.
"""

import ast
import builtins
import re
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from conformance.documents.library import Library
from conformance.documents.reviews import Review
from conformance.documents.statements import Statement, StatementKind
from conformance.documents.status import Evidence, Status
from conformance.results.values import shortened
from conformance.runner.worker import Loss, Lost, Reply, Worker

_JOB = "examples:run"
# Output that differs between these seeds is random.
_SEEDS = (0, 1, 2)
_FAILS = "it fails"

_PROMPT = re.compile(r"\s*(>>>|\.\.\.)( |$)")
_PROMPTED = re.compile(r"^\s*>>> ", re.MULTILINE)
_EXCEPTION = re.compile(r"^\s*(?:\w+\.)*(\w*(?:Error|Exception))\b", re.MULTILINE)
_ELIDED_CODE = re.compile(r"[(,=] ?\.\.\. ?[,)]|= ?\.\.\.\s*$|^\s*\.\.\.\s*$", re.MULTILINE)
_NO_GPU = re.compile(r"not compiled with CUDA|no NVIDIA driver|no CUDA|CUDA.*(avail|driver)", re.I)
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
# What every object or class has gained in some release of Python, as dir() lists it.
_PYTHONS_OWN = re.compile(r"'__(?:getstate|firstlineno|static_attributes)__',\s*")
_ASSERTION = re.compile(r"^\s*assert\b|\bassert_\w+\(", re.MULTILINE)

StepRecord = dict[str, Any]


@dataclass(frozen=True)
class Step:
    source: str
    shown: str

    @property
    def exception(self) -> str | None:
        """The class of the exception that the example shows as this step's result."""
        names: list[str] = _EXCEPTION.findall(self.shown)
        return names[-1] if names else None


def is_runnable(statement: Statement) -> bool:
    """A session with prompts, or on a page any block of Python."""
    if statement.kind is not StatementKind.EXAMPLE:
        return False
    return statement.text.startswith(">>>") or (statement.on_page and _is_python(statement.text))


def _is_python(code: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return bool(_PROMPTED.search(code))
    return True


def run_examples(worker: Worker, library: Library, timeout: float) -> dict[str, Evidence]:
    """The evidence for the hash of each example that can be run."""
    by_source: dict[tuple[str, str | None], list[Statement]] = {}
    for statement in filter(is_runnable, library.statements):
        by_source.setdefault((statement.document, statement.file), []).append(statement)
    evidence: dict[str, Evidence] = {}
    for (name, _), examples in by_source.items():
        steps = [_steps(each, library.review_of(each)) for each in examples]
        found = _run_together(worker, "torch" if examples[0].on_page else name, steps, timeout)
        for index, (example, each) in enumerate(zip(examples, found, strict=True)):
            if each.reason == _FAILS and _is_formula(example, examples[:index]):
                each = Evidence(Status.UNCHECKED, "it is a formula", observed=each.observed)
            evidence[example.hash] = each
    return evidence


def _is_formula(example: Statement, earlier: Sequence[Statement]) -> bool:
    """A lone expression that opens a section, whose variables only other sections have set."""
    if not earlier or earlier[-1].section == example.section:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            expression = ast.parse(example.text, mode="eval")
    except (SyntaxError, ValueError):
        return False
    names = {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}
    return bool(names - {"torch", *dir(builtins)})


def _steps(example: Statement, review: Review | None) -> list[Step]:
    *steps, last = split_steps(example.text) or [Step(example.text, "")]
    return [*steps, Step(last.source, review.raises) if review and review.raises else last]


def _run_together(
    worker: Worker, name: str, examples: list[list[Step]], timeout: float
) -> list[Evidence]:
    """They share their names. One that loses the worker is found, and left out for the others."""

    def replies(chosen: list[list[Step]], seeds: Sequence[int]) -> list[Reply | Lost]:
        code = [[{"source": s.source, "raises": bool(s.exception)} for s in e] for e in chosen]
        requests = [{"name": name, "examples": code, "seed": seed} for seed in seeds]
        return list(worker.map(_JOB, requests, timeout))

    found = replies(examples, _SEEDS[:1])
    if isinstance(found[0], Reply):
        found += replies(examples, _SEEDS[1:])
    elif len(examples) > 1:
        for count in range(1, len(examples) + 1):
            if isinstance((found := replies(examples[:count], _SEEDS[:1]))[0], Lost):
                others = _run_together(
                    worker, name, examples[: count - 1] + examples[count:], timeout
                )
                others.insert(count - 1, _judge_replies([], found, 0))
                return others
    return [_judge_replies(steps, found, index) for index, steps in enumerate(examples)]


def split_steps(example: str) -> list[Step]:
    """Each run of prompted lines, with the output that is shown under it."""
    steps: list[tuple[list[str], list[str]]] = []
    for line in example.split("\n"):
        prompt = _PROMPT.match(line)
        has_output = bool(steps and steps[-1][1])
        if prompt and (prompt[1] == ">>>" or (steps and not has_output)):
            if has_output or not steps:
                steps.append(([], []))
            steps[-1][0].append(line[prompt.end() :])
        elif steps and line.strip() and not line.lstrip().startswith("#"):
            steps[-1][1].append(line)
    return [Step(textwrap.dedent("\n".join(code)), "\n".join(shown)) for code, shown in steps]


def _judge_replies(steps: list[Step], replies: list[Reply | Lost], index: int) -> Evidence:
    for lost in (reply for reply in replies if isinstance(reply, Lost)):
        if lost.kind is Loss.CRASH:
            return Evidence(Status.WRONG, _FAILS, observed=(lost.cause,))
        return Evidence(Status.UNCHECKED, f"it did not finish: {lost.cause}", is_broken=True)
    return judge_example(steps, [each.value[index] for each in replies if isinstance(each, Reply)])


def judge_example(steps: Sequence[Step], runs: Sequence[Sequence[StepRecord]]) -> Evidence:
    """`runs` holds the outcomes of the steps, once for each seed."""
    is_random = False
    for step, *outcomes in zip(steps, *runs, strict=False):
        surprises = [each for each in outcomes if not _is_shown(step, each)]
        for outcome in surprises:
            if outcome["error"]:
                return _failure(step, outcome, steps)
        if step.shown and surprises:
            if len({_squeezed(each["outputs"][0]) for each in outcomes}) == 1:
                return _stale(step, outcomes[0])
            is_random = True
    if is_random:
        return Evidence(Status.UNCHECKED, "its output is random")
    if any(step.shown or _ASSERTION.search(step.source) for step in steps):
        return Evidence(Status.CONFIRMED)
    return Evidence(Status.UNCHECKED, "it runs, but checks nothing")


def _failure(step: Step, outcome: StepRecord, steps: Sequence[Step]) -> Evidence:
    error: str = outcome["error"]
    observed = (shortened(error.partition("\n")[0]),)
    comments = " ".join(re.findall("#.*", step.source))
    if outcome["placeholders"] or error.partition(":")[0] == NameError.__name__:
        status, reason = Status.UNCHECKED, "it uses a placeholder name"
    elif _NO_GPU.search(error):
        status, reason = Status.UNCHECKED, "it needs a GPU"
    elif any(_ELIDED_CODE.search(each.source) for each in steps):
        status, reason = Status.UNCHECKED, "it uses ... as a placeholder"
    elif error.partition(":")[0] in comments:
        status, reason = Status.UNCHECKED, "it stops at the error that a comment announces"
    else:
        status, reason = Status.WRONG, _FAILS
    return Evidence(status, reason, observed=observed)


def _stale(step: Step, outcome: StepRecord) -> Evidence:
    actual = outcome["outputs"][0] or "nothing"
    last_line = step.source.strip().rpartition("\n")[2].strip()
    difference = f"{last_line}: shown {shortened(step.shown)}, printed {shortened(actual)}"
    return Evidence(Status.WRONG, "its output is stale", observed=(difference,))


def _is_shown(step: Step, outcome: StepRecord) -> bool:
    if outcome["error"]:
        return bool(outcome["error"].partition(":")[0] == step.exception)
    return any(_matches(step.shown, output) for output in outcome["outputs"])


def _matches(shown: str, actual: str) -> bool:
    """Whitespace does not count, and `...` stands for any text."""
    first, *others = _squeezed(shown.replace("<BLANKLINE>", "")).split("...")
    actual = _squeezed(actual)
    if not others or not actual.startswith(first):
        return actual == first
    position = len(first)
    for part in others[:-1]:
        position = actual.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return actual.endswith(others[-1], position)


def _squeezed(text: str) -> str:
    """Without the whitespace of layout; that between two words or numbers stays as one space."""
    text = _PYTHONS_OWN.sub("", _ADDRESS.sub("0x", text))
    return re.sub(r"(?<!\w) | (?!\w)", "", " ".join(text.split()))
