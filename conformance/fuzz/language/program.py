"""A program as plain data, and the Python source that it stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from conformance.fuzz.language.forms import HOOKS, PASSES, Action, Feature, Form, Trait
from conformance.fuzz.language.shapes import Shape

Literal: TypeAlias = float | tuple["Literal", ...]


class Instruction(NamedTuple):
    """One line. Variables are numbers; neighbours with the same modes share a `with` block."""

    form: Form
    results: tuple[int, ...] = ()
    operands: tuple[int, ...] = ()
    literal: Literal = 0.0
    modes: tuple[str, ...] = ()


Program = tuple[Instruction, ...]


class Detour(NamedTuple):
    """A template that avoids a known fault of a form. In it, {statement} is the usual template."""

    form: Form
    template: str
    both_sides: bool = False


class Experiment(NamedTuple):
    program: Program
    detours: tuple[Detour, ...] = ()


@dataclass(frozen=True, slots=True)
class Source:
    lines: tuple[str, ...]
    owners: tuple[int, ...]  # for each line, the index of its instruction
    tensors: dict[int, str]  # variable -> name

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def render(program: Program, detours: Sequence[Detour] = ()) -> Source:
    """Names follow the order of definition, so that programs of one structure read the same."""
    removed = {s.operands[0] for s in program if s.form.action is Action.REMOVE}
    tensors: dict[int, str] = {}
    handles: dict[int, str] = {}
    lines: list[str] = []
    owners: list[int] = []
    open_modes: tuple[str, ...] = ()
    for index, instruction in enumerate(program):
        template = instruction.form.template
        if instruction.form.action in HOOKS:
            handles[instruction.results[0]] = f"handle{len(handles) + 1}"
            if instruction.results[0] not in removed:
                template = template.replace("{h} = ", "")
        else:
            for result in instruction.results:
                tensors[result] = _tensor_name(len(tensors))
        for detour in detours:
            if detour.form is instruction.form:
                template = detour.template.replace("{statement}", template)
        if instruction.modes != open_modes:
            lines.extend(_headers(open_modes, instruction.modes))
            open_modes = instruction.modes
        lines.append("    " * len(open_modes) + _fill(template, instruction, tensors, handles))
        owners.extend([index] * (len(lines) - len(owners)))
    return Source(tuple(lines), tuple(owners), tensors)


def _tensor_name(position: int) -> str:
    return chr(ord("a") + position) if position < 26 else f"t{position}"


def _headers(open_modes: tuple[str, ...], modes: tuple[str, ...]) -> Iterator[str]:
    for depth, mode in enumerate(modes):
        if open_modes[: depth + 1] != modes[: depth + 1]:
            yield f"{'    ' * depth}with {mode}:"


def _fill(
    template: str, instruction: Instruction, tensors: dict[int, str], handles: dict[int, str]
) -> str:
    x, y, z, *_ = [tensors.get(v) or handles[v] for v in instruction.operands] + [""] * 3
    r, s, *_ = [tensors.get(v) or handles[v] for v in instruction.results] + [""] * 2
    k = _as_lists(instruction.literal)
    return template.format(x=x, y=y, z=z, r=r, s=s, h=r, k=k, n=len(handles))


def _as_lists(literal: Literal) -> object:
    return [_as_lists(item) for item in literal] if isinstance(literal, tuple) else literal


def size(program: Program) -> int:
    """The number of instructions, counting each `with` as one."""
    total, open_modes = len(program), tuple[str, ...]()
    for instruction in program:
        if instruction.modes != open_modes:
            total += sum(1 for _ in _headers(open_modes, instruction.modes))
            open_modes = instruction.modes
    return total


def features(program: Program) -> set[Feature]:
    return {s.form for s in program} | {mode for s in program for mode in s.modes}


def actions(program: Program) -> set[Action]:
    forms = [instruction.form for instruction in program]
    retaining = {Action.RETAIN for form in forms if Trait.RETAINS_GRAD in form.traits}
    return retaining | {form.action for form in forms}


def first_pass(program: Program) -> int | None:
    """The index of the first instruction that runs a backward pass."""
    return next((i for i, s in enumerate(program) if s.form.action in PASSES), None)


def shape_of(literal: Literal) -> Shape:
    return (len(literal), *shape_of(literal[0])) if isinstance(literal, tuple) else ()


def elements(literal: Literal) -> list[float]:
    if isinstance(literal, tuple):
        return [element for item in literal for element in elements(item)]
    return [literal]


def arranged(values: list[float], shape: Shape) -> Literal:
    """The nested literal of this shape that holds these values in order."""
    if not shape:
        return values[0]
    step = len(values) // shape[0]
    return tuple(arranged(values[i * step : (i + 1) * step], shape[1:]) for i in range(shape[0]))
