"""What is known of a program's tensors without running it.

`admits` is a hard rule: it keeps out whatever two correct implementations may disagree on,
such as a tie between rounded values or a write to overlapping memory. `likely_raises` is a guess
that only steers the generator towards a backward pass; it takes no part in any verdict.
"""

from dataclasses import dataclass, field
from math import prod

from conformance.fuzz.language import shapes
from conformance.fuzz.language.forms import (
    DUAL,
    HOOKS,
    INFERENCE,
    LEAVES,
    PASSES,
    SCALAR_BACKWARD,
    Action,
    Layout,
    Precision,
    Trait,
)
from conformance.fuzz.language.program import Instruction, Program, shape_of
from conformance.fuzz.language.shapes import Shape

_WRITES = (Action.WRITE, Action.HIDDEN_WRITE)
_RECORDING_MODES = (
    "torch.enable_grad()",
    "torch.set_grad_enabled(True)",
    "torch.inference_mode(False)",
)


@dataclass(slots=True, eq=False)
class Storage:
    precision: Precision
    writable: bool = True
    inference: bool = False
    writes: int = 0


@dataclass(slots=True, eq=False)
class Facts:
    """One tensor. Shape, storage, `dense` and `repeats` are certain; the rest is a guess."""

    shape: Shape
    storage: Storage
    dense: bool = True
    repeats: bool = False
    tracked: bool = False
    leaf: bool = True
    curved: bool = False
    base: "Facts | None" = None
    writes_seen: int = 0
    upstream: frozenset[int] = frozenset()

    @property
    def stale(self) -> bool:
        """Whether this is a view whose data has changed since autograd last looked at it."""
        return self.base is not None and self.writes_seen != self.storage.writes


@dataclass(slots=True)
class Model:
    tensors: dict[int, Facts] = field(default_factory=dict)
    handles: list[int] = field(default_factory=list)
    retained: set[int] = field(default_factory=set)
    with_grad: set[int] = field(default_factory=set)
    reached: set[int] = field(default_factory=set)
    freed: set[int] = field(default_factory=set)
    tracks_gradients: bool = False  # whether those of the last backward pass have a graph
    recording: bool = True
    has_duals: bool = False
    excludes_duals: bool = False

    def admits(self, instruction: Instruction) -> bool:
        form = instruction.form
        if (form is DUAL and self.excludes_duals) or (form.excludes_duals and self.has_duals):
            return False
        if form.action in LEAVES:
            return True
        if form.action is Action.REMOVE:
            return instruction.operands[0] in self.handles
        if any(operand not in self.tensors for operand in instruction.operands):
            return False
        operands = [self.tensors[operand] for operand in instruction.operands]
        for facts, worst in zip(operands, form.needs, strict=False):
            if facts.storage.precision > worst:
                return False
        if form.layout is Layout.NEEDS_DENSE and not operands[0].dense:
            return False
        if form.action in (Action.TRACK, Action.UNTRACK) and not operands[0].storage.writable:
            return False  # These treat a view differently, and a gradient may or may not be one.
        if form is DUAL and not _can_be_dual(operands[0]):
            return False
        if form.action in _WRITES and not _safe_to_write(*operands):
            return False
        return form.shape(*[facts.shape for facts in operands]) is not None

    def roots(self) -> list[int]:
        """Where a backward pass can probably start: at a leaf only as a last resort."""
        live = [
            variable
            for variable, facts in self.tensors.items()
            if facts.tracked
            and variable not in self.freed
            and self.freed.isdisjoint(facts.upstream)
        ]
        return [variable for variable in live if not self.tensors[variable].leaf] or live

    def likely_raises(self, instruction: Instruction) -> bool:
        action = instruction.form.action
        if action in LEAVES or action in (Action.REMOVE, Action.SET_MODE):
            return False
        x = self.tensors[instruction.operands[0]]
        if action in PASSES:
            return self._pass_likely_raises(instruction)
        if action in _WRITES and x.storage.inference:
            return INFERENCE not in instruction.modes
        if action is Action.WRITE:
            base = x.base or x
            return self._records(instruction) and (
                (base.leaf and base.tracked) or (x.leaf and x.tracked)
            )
        if action in HOOKS or action is Action.RETAIN:
            wrong_place = Action.NODE_HOOK if x.leaf else Action.LEAF_HOOK
            return not x.tracked or action is wrong_place
        if action is Action.UNTRACK:
            return (
                x.base is not None if Trait.CUTS_HISTORY in instruction.form.traits else not x.leaf
            )
        return action is Action.GRAD_FIELD and instruction.operands[0] not in self.with_grad

    def _pass_likely_raises(self, instruction: Instruction) -> bool:
        root, *others = instruction.operands
        upstream = self.tensors[root].upstream | {root}
        if not self.tensors[root].tracked or upstream & self.freed:
            return True
        if Trait.SUMS in instruction.form.traits and not self._records(instruction):
            return True
        if instruction.form is SCALAR_BACKWARD and prod(self.tensors[root].shape) != 1:
            return True
        if instruction.form.shape is not shapes.equal and not all(
            self.tensors[other].tracked for other in others
        ):
            return True
        strict = (
            instruction.form.action is Action.GRAD
            and Trait.ALLOWS_UNUSED not in instruction.form.traits
        )
        return strict and not upstream.issuperset(others)

    def apply(self, instruction: Instruction) -> None:
        """Take in an instruction that `admits` has accepted."""
        action = instruction.form.action
        self.has_duals |= instruction.form is DUAL
        self.excludes_duals |= instruction.form.excludes_duals
        if action in HOOKS:
            self.handles.extend(instruction.results)
        elif action in PASSES:
            self._run_pass(instruction)
        elif action in _WRITES:
            self._write(instruction)
        elif action is Action.SET_MODE and not instruction.modes:
            self.recording = bool(instruction.literal)
        elif action is Action.RETAIN:
            self.retained.add(instruction.operands[0])
        elif action in (Action.TRACK, Action.UNTRACK):
            x = self.tensors[instruction.operands[0]]
            x.tracked, x.leaf = action is Action.TRACK, x.leaf or action is Action.UNTRACK
        elif Trait.CLEARS_GRAD in instruction.form.traits:
            self.with_grad.discard(instruction.operands[0])
        if action not in HOOKS:
            for position, result in enumerate(instruction.results):
                self.tensors[result] = self._result(instruction, position)

    def _result(self, instruction: Instruction, position: int) -> Facts:
        form, inference = instruction.form, INFERENCE in instruction.modes
        if form.action in LEAVES:
            storage = Storage(Precision.PLAIN, inference=inference)
            return Facts(
                shape_of(instruction.literal), storage, tracked=form.action is Action.PARAMETER
            )
        operands = [self.tensors[operand] for operand in instruction.operands]
        shape = form.shape(*[facts.shape for facts in operands]) or ()
        x = operands[0]
        if form.action is Action.DETACH:
            return Facts(shape, x.storage, x.dense, x.repeats)
        if form.action is Action.VIEW:
            dense = x.dense and form.layout not in (Layout.STRIDES, Layout.REPEATS)
            repeats = x.repeats or form.layout is Layout.REPEATS
            facts = Facts(shape, x.storage, dense, repeats, base=x.base or x)
            facts.writes_seen = x.storage.writes
        elif form.action in (Action.GRAD, Action.GRAD_FIELD):
            # Which memory a gradient shares, and its strides, are an implementation's own affair.
            facts = Facts(shape, Storage(Precision.ROUNDED, writable=False), dense=False)
            if not self.tracks_gradients:
                return facts
        else:
            precision = max(form.gives, *[facts.storage.precision for facts in operands])
            dense = all(facts.dense for facts in operands)
            facts = Facts(shape, Storage(precision, inference=inference), dense)
        if form.action is not Action.MARKED or position == 0:
            self._connect(facts, instruction)
        return facts

    def _records(self, instruction: Instruction) -> bool:
        return instruction.modes[-1] in _RECORDING_MODES if instruction.modes else self.recording

    def _connect(self, facts: Facts, instruction: Instruction) -> None:
        if not self._records(instruction):
            return
        for operand in instruction.operands:
            source = self.tensors[operand]
            if source.tracked:
                facts.tracked, facts.leaf = True, False
                facts.curved |= source.curved or instruction.form.curved
                facts.upstream = facts.upstream | source.upstream | {operand}

    def _write(self, instruction: Instruction) -> None:
        operands = [self.tensors[operand] for operand in instruction.operands]
        x = operands[0]
        x.storage.precision = max(instruction.form.gives, *[f.storage.precision for f in operands])
        x.storage.writes += 1
        if instruction.form.action is Action.WRITE:
            self._connect(x, instruction)
            if x.base is not None:
                self._connect(x.base, instruction)

    def _run_pass(self, instruction: Instruction) -> None:
        root, traits = instruction.operands[0], instruction.form.traits
        reached = self.tensors[root].upstream | {root}
        self.tracks_gradients = Trait.CREATES_GRAPH in traits and self.tensors[root].curved
        self.reached |= reached
        if not traits & (Trait.RETAINS_GRAPH | Trait.CREATES_GRAPH):
            self.freed.update(v for v in reached if not self.tensors[v].leaf)
        if instruction.form.action is Action.BACKWARD:
            self.with_grad.update(v for v in reached if self.tensors[v].leaf or v in self.retained)


def _can_be_dual(x: Facts) -> bool:
    """The tangent is written into memory laid out like x. Inference mode has no forward mode."""
    return _safe_to_write(x) and not x.storage.inference


def _safe_to_write(x: Facts, *others: Facts) -> bool:
    overlaps = any(other is not x and other.storage is x.storage for other in others)
    return x.storage.writable and not x.repeats and not overlaps


def is_sound(program: Program) -> bool:
    """Whether every instruction is admitted, so that any difference on this program is real."""
    model = Model()
    for instruction in program:
        if not model.admits(instruction):
            return False
        model.apply(instruction)
    return True
