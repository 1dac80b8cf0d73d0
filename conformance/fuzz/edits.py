"""The edits that may make a program simpler, boldest first."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from conformance.fuzz.forms import (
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
    Form,
    Kind,
)
from conformance.fuzz.model import Model
from conformance.fuzz.outcomes import flattened
from conformance.fuzz.program import Literal, Program, Statement, arranged, elements, shape_of
from conformance.fuzz.shapes import Shape

_PLAINEST = {form.kind: form for form in reversed(FORMS)}
_SHAPES_FOR_ALL: tuple[Shape, ...] = ((), (2,))
_SHAPES_FOR_ONE: tuple[Shape, ...] = ((), (1,), (2,), (2, 1), (2, 2))
_OPERATIONS = (Kind.COMPUTE, Kind.MARKED, Kind.VIEW, Kind.WRITE)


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
    """Each statement as any earlier form of its kind.

    One cause shows through many operations, and this brings them together. It could as well lead
    to another operation's own fault, so it is kept only where the difference stays the same.
    """
    for index, statement in enumerate(program):
        for form in FORMS[: statement.form.rank]:
            related = any_operation or form.operation == statement.form.operation
            if related and form.kind is statement.form.kind:
                for changed in _as_form(statement, form):
                    yield _with(program, index, changed)


def _without(program: Program, index: int) -> Program:
    """The program less one statement and whatever needs its results."""
    gone = set(program[index].results)
    kept = list(program[:index])
    for statement in program[index + 1 :]:
        if gone.isdisjoint(statement.operands):
            kept.append(statement)
        else:
            gone.update(statement.results)
    return tuple(kept)


def _with(program: Program, index: int, *statements: Statement) -> Program:
    return (*program[:index], *statements, *program[index + 1 :])


def _backwards(program: Program) -> Iterator[tuple[int, Statement]]:
    return reversed(list(enumerate(program)))


def _leaf_literals(program: Program, values: Mapping[int, Any]) -> dict[int, Literal]:
    """For each tensor, a literal of its shape: its last value where that can be written down."""
    model = Model()
    for statement in program:
        model.apply(statement)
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
    for statement in sorted(program, key=lambda s: -s.form.rank):
        if statement.form.kind not in _OPERATIONS:
            continue
        inputs = [Statement(PARAMETER, (v,), (), leaves[v]) for v in {*statement.operands}]
        inputs.sort(key=lambda leaf: leaf.results)
        operation = statement._replace(modes=())
        if statement.form.kind is Kind.WRITE:
            yield from _out_of_place(inputs, operation, spare)
            written, *others = statement.operands
            inputs.append(Statement(CLONE, (spare,), (written,)))
            operation = operation._replace(operands=(spare, *others))
        root = (*operation.results, spare)[0]
        yield (*inputs, operation, Statement(BACKWARD, (), (root,)))


def _out_of_place(inputs: list[Statement], write: Statement, result: int) -> Iterator[Program]:
    for form in FORMS:
        if form.kind is Kind.COMPUTE and form.operation == write.form.operation:
            operation = write._replace(form=form, results=(result,))
            yield (*inputs, operation, Statement(BACKWARD, (), (result,)))


def _deletions(program: Program) -> Iterator[Program]:
    yield program[: len(program) // 2]
    yield _used_only(program)
    for index, _ in _backwards(program):
        yield _without(program, index)


def _used_only(program: Program) -> Program:
    used: set[int] = set()
    kept: list[Statement] = []
    for statement in reversed(program):
        acts = statement.form.kind in (*HOOKS, *PASSES) or not statement.results
        if acts or not used.isdisjoint(statement.results):
            used.update(statement.operands)
            kept.append(statement)
    return tuple(reversed(kept))


def _bypasses(program: Program) -> Iterator[Program]:
    """Delete a statement, and let those that used its results use one of its operands."""
    for index, statement in _backwards(program):
        if not statement.results or statement.form.kind in HOOKS:
            continue
        earlier = [v for s in program[:index] if s.form.kind not in HOOKS for v in s.results]
        for stand_in in dict.fromkeys([*statement.operands, *earlier[:1], *earlier[-1:]]):
            renames = dict.fromkeys(statement.results, stand_in)
            yield tuple(
                s._replace(operands=tuple(renames.get(v, v) for v in s.operands))
                for s in _with(program, index)
            )


def _smaller_leaves(program: Program) -> Iterator[Program]:
    sizes = [len(elements(s.literal)) for s in program if s.form.kind in LEAVES]
    for shape in _SHAPES_FOR_ALL:
        for start in range(max(sizes, default=0)):
            yield tuple(_cut(s, shape, start) for s in program)
    for index, statement in enumerate(program):
        if statement.form.kind in LEAVES:
            for shape in _SHAPES_FOR_ONE:
                for start in range(len(elements(statement.literal))):
                    yield _with(program, index, _cut(statement, shape, start))


def _cut(statement: Statement, shape: Shape, start: int) -> Statement:
    if statement.form.kind not in LEAVES:
        return statement
    numbers = elements(statement.literal)
    kept = [numbers[(start + i) % len(numbers)] for i in range(math.prod(shape))]
    return statement._replace(literal=arranged(kept, shape))


def _plainer_modes(program: Program) -> Iterator[Program]:
    for mode in dict.fromkeys(mode for statement in program for mode in statement.modes):
        for swap in ((), *((plainer,) for plainer in list(MODES)[: list(MODES).index(mode)])):
            yield tuple(s._replace(modes=_swapped(s.modes, mode, swap)) for s in program)
    for index, statement in _backwards(program):
        for depth in range(len(statement.modes)):
            modes = statement.modes[:depth] + statement.modes[depth + 1 :]
            yield _with(program, index, statement._replace(modes=modes))


def _swapped(modes: tuple[str, ...], old: str, new: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(kept for mode in modes for kept in (new if mode == old else (mode,)))


def _plainest_forms(program: Program, leaves: Mapping[int, Literal]) -> Iterator[Program]:
    for index, statement in _backwards(program):
        kind = statement.form.kind
        if statement.results and kind not in HOOKS:
            for result in statement.results:
                for form in (PARAMETER, CONSTANT):
                    literal = statement.literal if kind in LEAVES else leaves[result]
                    leaf = Statement(form, (result,), (), literal, statement.modes)
                    yield _with(program, index, leaf)
            for form in (CLONE, SCALE, VIEW):
                yield from (_with(program, index, s) for s in _as_form(statement, form))
        if kind not in LEAVES:
            form = BACKWARD if kind in PASSES else _PLAINEST[kind]
            yield from (_with(program, index, s) for s in _as_form(statement, form))


def _plain_triggers(program: Program) -> Iterator[Program]:
    """Many statements only bring a wrong state about, or to light, as a plainer one may too."""
    for index in reversed(range(len(program))):
        for variable in (v for s in program[:index] for v in s.results):
            for form in (BACKWARD, _PLAINEST[Kind.RETAIN]):
                yield _with(program, index, Statement(form, (), (variable,)))


def _as_form(statement: Statement, form: Form) -> Iterator[Statement]:
    """The statement in another form, with each choice of the operands and results that it keeps."""
    if not statement.operands or form.results > len(statement.results):
        return
    literal = statement.literal if statement.literal in form.k else (*form.k, 0.0)[0]
    if form.k:
        literal = form.k[form.k.index(literal)]
    operands, results = statement.operands * 3, statement.results * 2
    for first in range(len(statement.operands)):
        for kept in range(len(statement.results) if form.results == 1 else 1):
            yield statement._replace(
                form=form,
                operands=operands[first : first + form.arity],
                results=results[kept : kept + form.results],
                literal=literal,
            )


def _plainer_literals(program: Program) -> Iterator[Program]:
    leaves = [(i, s) for i, s in enumerate(program) if s.form.kind in LEAVES]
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
    for index, statement in enumerate(program):
        for k in statement.form.k:
            yield _with(program, index, statement._replace(literal=k))


def _renumbered(statement: Statement, old: float, new: float) -> Statement:
    if statement.form.kind in LEAVES:
        numbers = [new if number == old else number for number in elements(statement.literal)]
        return statement._replace(literal=arranged(numbers, shape_of(statement.literal)))
    choices = statement.form.k
    if statement.literal == old and new in choices:
        return statement._replace(literal=choices[choices.index(new)])
    return statement


def _other_operands(program: Program) -> Iterator[Program]:
    for index, statement in _backwards(program):
        earlier = [v for s in program[:index] for v in s.results]
        for position in range(len(statement.operands)):
            for variable in earlier:
                operands = list(statement.operands)
                operands[position] = variable
                changed = _with(program, index, statement._replace(operands=tuple(operands)))
                yield _used_only(changed)
                yield changed


def _reorderings(program: Program) -> Iterator[Program]:
    for index, statement in enumerate(program):
        rest = _with(program, index)
        for place in range(len(program)):
            yield (*rest[:place], statement, *rest[place:])
