"""The edits that may make a program simpler, boldest first."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from conformance.fuzz.language.forms import (
    BACKWARD,
    CLONE,
    CONSTANT,
    FORMS,
    HOOKS,
    LEAVES,
    MODES,
    PARAMETER,
    PASSES,
    SCALE,
    VALUES,
    VIEW,
    Action,
    Form,
)
from conformance.fuzz.language.model import Model
from conformance.fuzz.language.program import (
    Instruction,
    Literal,
    Program,
    arranged,
    elements,
    shape_of,
)
from conformance.fuzz.language.shapes import Shape
from conformance.fuzz.trials import flattened

_PLAINEST = {form.action: form for form in reversed(FORMS)}
_SHAPES_FOR_ALL: tuple[Shape, ...] = ((), (2,))
_SHAPES_FOR_ONE: tuple[Shape, ...] = ((), (1,), (2,), (2, 1), (2, 2))
_OPERATIONS = (Action.COMPUTE, Action.MARKED, Action.VIEW, Action.WRITE)


def edits(program: Program, values: Mapping[int, Any]) -> Iterator[Program]:
    """Edits that are kept whenever the targets still differ, in whatever way."""
    leaves = _leaf_literals(program, values)
    if values:
        yield from _operations_alone(program, leaves)
    yield from _deletions(program)
    yield from _bypasses(program)
    yield from _smaller_leaves(program)
    yield from _plainer_modes(program)
    yield from _plainest_forms(program, leaves)
    yield from _plain_triggers(program)
    yield from _plainer_literals(program)
    yield from _other_operands(program)
    yield from _reorderings(program)


def substitutions(program: Program, any_operation: bool) -> Iterator[Program]:
    """Each instruction as any earlier form with the same action.

    One cause shows through many operations, and this brings them together. It could as well lead
    to another operation's own fault, so it is kept only where the difference stays the same.
    """
    for index, instruction in enumerate(program):
        for form in FORMS[: instruction.form.rank]:
            related = any_operation or form.shares_operation_with(instruction.form)
            if related and form.action is instruction.form.action:
                for changed in _as_form(instruction, form):
                    yield _with(program, index, changed)


def _without(program: Program, index: int) -> Program:
    """The program less one instruction and whatever needs its results."""
    gone = set(program[index].results)
    kept = list(program[:index])
    for instruction in program[index + 1 :]:
        if gone.isdisjoint(instruction.operands):
            kept.append(instruction)
        else:
            gone.update(instruction.results)
    return tuple(kept)


def _with(program: Program, index: int, *instructions: Instruction) -> Program:
    return (*program[:index], *instructions, *program[index + 1 :])


def _backwards(program: Program) -> Iterator[tuple[int, Instruction]]:
    return reversed(list(enumerate(program)))


def _leaf_literals(program: Program, values: Mapping[int, Any]) -> dict[int, Literal]:
    """For each tensor, a literal of its shape: its last value where that can be written down."""
    model = Model()
    for instruction in program:
        model.apply(instruction)
    literals = {}
    for variable, facts in model.tensors.items():
        count = math.prod(facts.shape)
        numbers = flattened(values.get(variable))
        if len(numbers) != count or not all(_is_short(number) for number in numbers):
            numbers = [1.0] * count
        literals[variable] = arranged([number + 0.0 for number in numbers], facts.shape)
    return literals


def _is_short(number: Any) -> bool:
    return isinstance(number, float) and abs(number) < 1024 and number % 2.0**-6 == 0


def _operations_alone(program: Program, leaves: Mapping[int, Literal]) -> Iterator[Program]:
    """One operation on leaves, then a backward pass: a wrong derivative needs no more."""
    spare = max(leaves, default=0) + len(program)
    for instruction in sorted(program, key=lambda s: -s.form.rank):
        if instruction.form.action not in _OPERATIONS:
            continue
        inputs = [Instruction(PARAMETER, (v,), (), leaves[v]) for v in {*instruction.operands}]
        inputs.sort(key=lambda leaf: leaf.results)
        operation = instruction._replace(modes=())
        if instruction.form.action is Action.WRITE:
            yield from _out_of_place(inputs, operation, spare)
            written, *others = instruction.operands
            inputs.append(Instruction(CLONE, (spare,), (written,)))
            operation = operation._replace(operands=(spare, *others))
        root = (*operation.results, spare)[0]
        yield (*inputs, operation, Instruction(BACKWARD, (), (root,)))


def _out_of_place(inputs: list[Instruction], write: Instruction, result: int) -> Iterator[Program]:
    for form in FORMS:
        if form.action is Action.COMPUTE and form.shares_operation_with(write.form):
            operation = write._replace(form=form, results=(result,))
            yield (*inputs, operation, Instruction(BACKWARD, (), (result,)))


def _deletions(program: Program) -> Iterator[Program]:
    yield program[: len(program) // 2]
    yield _used_only(program)
    for index, _ in _backwards(program):
        yield _without(program, index)


def _used_only(program: Program) -> Program:
    used: set[int] = set()
    kept: list[Instruction] = []
    for instruction in reversed(program):
        acts = instruction.form.action in (*HOOKS, *PASSES) or not instruction.results
        if acts or not used.isdisjoint(instruction.results):
            used.update(instruction.operands)
            kept.append(instruction)
    return tuple(reversed(kept))


def _bypasses(program: Program) -> Iterator[Program]:
    """Delete an instruction, and let those that used its results use one of its operands."""
    for index, instruction in _backwards(program):
        if not instruction.results or instruction.form.action in HOOKS:
            continue
        earlier = [v for s in program[:index] if s.form.action not in HOOKS for v in s.results]
        for stand_in in dict.fromkeys([*instruction.operands, *earlier[:1], *earlier[-1:]]):
            renames = dict.fromkeys(instruction.results, stand_in)
            yield tuple(
                s._replace(operands=tuple(renames.get(v, v) for v in s.operands))
                for s in _with(program, index)
            )


def _smaller_leaves(program: Program) -> Iterator[Program]:
    sizes = [len(elements(s.literal)) for s in program if s.form.action in LEAVES]
    for shape in _SHAPES_FOR_ALL:
        for start in range(max(sizes, default=0)):
            yield tuple(_cut(s, shape, start) for s in program)
    for index, instruction in enumerate(program):
        if instruction.form.action in LEAVES:
            for shape in _SHAPES_FOR_ONE:
                for start in range(len(elements(instruction.literal))):
                    yield _with(program, index, _cut(instruction, shape, start))


def _cut(instruction: Instruction, shape: Shape, start: int) -> Instruction:
    if instruction.form.action not in LEAVES:
        return instruction
    numbers = elements(instruction.literal)
    kept = [numbers[(start + i) % len(numbers)] for i in range(math.prod(shape))]
    return instruction._replace(literal=arranged(kept, shape))


def _plainer_modes(program: Program) -> Iterator[Program]:
    for mode in dict.fromkeys(mode for instruction in program for mode in instruction.modes):
        for swap in ((), *((plainer,) for plainer in list(MODES)[: list(MODES).index(mode)])):
            yield tuple(s._replace(modes=_swapped(s.modes, mode, swap)) for s in program)
    for index, instruction in _backwards(program):
        for depth in range(len(instruction.modes)):
            modes = instruction.modes[:depth] + instruction.modes[depth + 1 :]
            yield _with(program, index, instruction._replace(modes=modes))


def _swapped(modes: tuple[str, ...], old: str, new: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(kept for mode in modes for kept in (new if mode == old else (mode,)))


def _plainest_forms(program: Program, leaves: Mapping[int, Literal]) -> Iterator[Program]:
    for index, instruction in _backwards(program):
        action = instruction.form.action
        if instruction.results and action not in HOOKS:
            for result in instruction.results:
                for form in (PARAMETER, CONSTANT):
                    literal = instruction.literal if action in LEAVES else leaves[result]
                    leaf = Instruction(form, (result,), (), literal, instruction.modes)
                    yield _with(program, index, leaf)
            for form in (CLONE, SCALE, VIEW):
                yield from (_with(program, index, s) for s in _as_form(instruction, form))
        if action not in LEAVES:
            form = BACKWARD if action in PASSES else _PLAINEST[action]
            yield from (_with(program, index, s) for s in _as_form(instruction, form))


def _plain_triggers(program: Program) -> Iterator[Program]:
    """Many instructions only bring a wrong state about, or to light, as a plainer one may too."""
    for index in reversed(range(len(program))):
        for variable in (v for s in program[:index] for v in s.results):
            for form in (BACKWARD, _PLAINEST[Action.RETAIN]):
                yield _with(program, index, Instruction(form, (), (variable,)))


def _as_form(instruction: Instruction, form: Form) -> Iterator[Instruction]:
    """The instruction in another form, with each choice of operands and results to keep."""
    if not instruction.operands or form.results > len(instruction.results):
        return
    literal = instruction.literal if instruction.literal in form.k else (*form.k, 0.0)[0]
    if form.k:
        literal = form.k[form.k.index(literal)]
    operands, results = instruction.operands * 3, instruction.results * 2
    for first in range(len(instruction.operands)):
        for kept in range(len(instruction.results) if form.results == 1 else 1):
            yield instruction._replace(
                form=form,
                operands=operands[first : first + form.arity],
                results=results[kept : kept + form.results],
                literal=literal,
            )


def _plainer_literals(program: Program) -> Iterator[Program]:
    leaves = [(i, s) for i, s in enumerate(program) if s.form.action in LEAVES]
    # All at once, since a tie or a kink is lost when only one of its two numbers changes.
    for old in dict.fromkeys(number for _, leaf in leaves for number in elements(leaf.literal)):
        for new in VALUES[:3]:
            yield tuple(_renumbered(s, old, new) for s in program)
    for index, leaf in leaves:
        numbers = elements(leaf.literal)
        for position in range(len(numbers)):
            for new in VALUES[:4]:
                changed = [*numbers[:position], new, *numbers[position + 1 :]]
                literal = arranged(changed, shape_of(leaf.literal))
                yield _with(program, index, leaf._replace(literal=literal))
    for index, instruction in enumerate(program):
        for k in instruction.form.k:
            yield _with(program, index, instruction._replace(literal=k))


def _renumbered(instruction: Instruction, old: float, new: float) -> Instruction:
    if instruction.form.action in LEAVES:
        numbers = [new if number == old else number for number in elements(instruction.literal)]
        return instruction._replace(literal=arranged(numbers, shape_of(instruction.literal)))
    choices = instruction.form.k
    if instruction.literal == old and new in choices:
        return instruction._replace(literal=choices[choices.index(new)])
    return instruction


def _other_operands(program: Program) -> Iterator[Program]:
    for index, instruction in _backwards(program):
        earlier = [v for s in program[:index] for v in s.results]
        for position in range(len(instruction.operands)):
            for variable in earlier:
                operands = list(instruction.operands)
                operands[position] = variable
                changed = _with(program, index, instruction._replace(operands=tuple(operands)))
                yield _used_only(changed)
                yield changed


def _reorderings(program: Program) -> Iterator[Program]:
    for index, instruction in enumerate(program):
        rest = _with(program, index)
        for place in range(len(program)):
            yield (*rest[:place], instruction, *rest[place:])
