"""What is known of a program's tensors without running it.

`admits` is a hard rule: it keeps out statements on which two correct implementations may disagree,
such as a tie between rounded values or a write to overlapping memory. `likely_raises` is a guess
that only steers the generator towards a backward pass; it takes no part in any verdict.
"""

from dataclasses import dataclass, field
from math import prod

from conformance.fuzz import shapes
from conformance.fuzz.forms import HOOKS, LEAVES, PASSES, SCALAR_BACKWARD, Kind, Layout, Precision
from conformance.fuzz.program import Program, Statement, shape_of
from conformance.fuzz.shapes import Shape

_WRITES = (Kind.WRITE, Kind.HIDDEN_WRITE)
_INFERENCE = "torch.inference_mode()"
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

    def admits(self, statement: Statement) -> bool:
        form = statement.form
        if _INFERENCE in statement.modes and _may_track_an_inference_tensor(statement):
            return False
        if form.kind in LEAVES:
            return True
        if form.kind is Kind.REMOVE:
            return statement.operands[0] in self.handles
        if any(operand not in self.tensors for operand in statement.operands):
            return False
        operands = [self.tensors[operand] for operand in statement.operands]
        for facts, worst in zip(operands, form.needs, strict=False):
            if facts.storage.precision > worst:
                return False
        if form.layout is Layout.NEEDS_DENSE and not operands[0].dense:
            return False
        if form.kind in (Kind.TRACK, Kind.UNTRACK) and not operands[0].storage.writable:
            return False  # These treat a view differently, and a gradient may or may not be one.
        if form.kind in _WRITES and not _safe_to_write(*operands):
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

    def likely_raises(self, statement: Statement) -> bool:
        kind = statement.form.kind
        if kind in LEAVES or kind in (Kind.REMOVE, Kind.SET_MODE):
            return False
        x = self.tensors[statement.operands[0]]
        if kind in PASSES:
            return self._pass_likely_raises(statement)
        if kind in _WRITES and x.storage.inference:
            return _INFERENCE not in statement.modes
        if kind is Kind.WRITE:
            base = x.base or x
            return self._records(statement) and (
                (base.leaf and base.tracked) or (x.leaf and x.tracked)
            )
        if kind in HOOKS or kind is Kind.RETAIN:
            wrong_place = Kind.NODE_HOOK if x.leaf else Kind.LEAF_HOOK
            return not x.tracked or kind is wrong_place
        if kind is Kind.UNTRACK:
            return x.base is not None if "detach" in statement.form.template else not x.leaf
        return kind is Kind.GRAD_FIELD and statement.operands[0] not in self.with_grad

    def _pass_likely_raises(self, statement: Statement) -> bool:
        root, *others = statement.operands
        upstream = self.tensors[root].upstream | {root}
        if not self.tensors[root].tracked or upstream & self.freed:
            return True
        if ".sum()" in statement.form.template and not self._records(statement):
            return True
        if statement.form is SCALAR_BACKWARD and prod(self.tensors[root].shape) != 1:
            return True
        if statement.form.shape is not shapes.equal and not all(
            self.tensors[other].tracked for other in others
        ):
            return True
        strict = statement.form.kind is Kind.GRAD and not any(
            lenient in statement.form.template for lenient in ("allow_unused", "materialize")
        )
        return strict and not upstream.issuperset(others)

    def apply(self, statement: Statement) -> None:
        """Take in a statement that `admits` has accepted."""
        kind = statement.form.kind
        if kind in HOOKS:
            self.handles.extend(statement.results)
        elif kind in PASSES:
            self._run_pass(statement)
        elif kind in _WRITES:
            self._write(statement)
        elif kind is Kind.SET_MODE and not statement.modes:
            self.recording = bool(statement.literal)
        elif kind is Kind.RETAIN:
            self.retained.add(statement.operands[0])
        elif kind in (Kind.TRACK, Kind.UNTRACK):
            x = self.tensors[statement.operands[0]]
            x.tracked, x.leaf = kind is Kind.TRACK, x.leaf or kind is Kind.UNTRACK
        elif kind is Kind.GRAD_FIELD and "None" in statement.form.template:
            self.with_grad.discard(statement.operands[0])
        if kind not in HOOKS:
            for position, result in enumerate(statement.results):
                self.tensors[result] = self._result(statement, position)

    def _result(self, statement: Statement, position: int) -> Facts:
        form, inference = statement.form, _INFERENCE in statement.modes
        if form.kind in LEAVES:
            storage = Storage(Precision.PLAIN, inference=inference)
            return Facts(shape_of(statement.literal), storage, tracked=form.kind is Kind.PARAMETER)
        operands = [self.tensors[operand] for operand in statement.operands]
        shape = form.shape(*[facts.shape for facts in operands]) or ()
        x = operands[0]
        if form.kind is Kind.DETACH:
            return Facts(shape, x.storage, x.dense, x.repeats)
        if form.kind is Kind.VIEW:
            dense = x.dense and form.layout not in (Layout.STRIDES, Layout.REPEATS)
            repeats = x.repeats or form.layout is Layout.REPEATS
            facts = Facts(shape, x.storage, dense, repeats, base=x.base or x)
            facts.writes_seen = x.storage.writes
        elif form.kind in (Kind.GRAD, Kind.GRAD_FIELD):
            # Which memory a gradient shares, and its strides, are an implementation's own affair.
            facts = Facts(shape, Storage(Precision.ROUNDED, writable=False), dense=False)
            if not self.tracks_gradients:
                return facts
        else:
            precision = max(form.gives, *[facts.storage.precision for facts in operands])
            dense = all(facts.dense for facts in operands)
            facts = Facts(shape, Storage(precision, inference=inference), dense)
        if form.kind is not Kind.MARKED or position == 0:
            self._connect(facts, statement)
        return facts

    def _records(self, statement: Statement) -> bool:
        return statement.modes[-1] in _RECORDING_MODES if statement.modes else self.recording

    def _connect(self, facts: Facts, statement: Statement) -> None:
        if not self._records(statement):
            return
        for operand in statement.operands:
            source = self.tensors[operand]
            if source.tracked:
                facts.tracked, facts.leaf = True, False
                facts.curved |= source.curved or statement.form.curved
                facts.upstream = facts.upstream | source.upstream | {operand}

    def _write(self, statement: Statement) -> None:
        operands = [self.tensors[operand] for operand in statement.operands]
        x = operands[0]
        x.storage.precision = max(statement.form.gives, *[f.storage.precision for f in operands])
        x.storage.writes += 1
        if statement.form.kind is Kind.WRITE:
            self._connect(x, statement)
            if x.base is not None:
                self._connect(x.base, statement)

    def _run_pass(self, statement: Statement) -> None:
        root, template = statement.operands[0], statement.form.template
        reached = self.tensors[root].upstream | {root}
        self.tracks_gradients = "create_graph" in template and self.tensors[root].curved
        self.reached |= reached
        if "_graph" not in template:
            self.freed.update(v for v in reached if not self.tensors[v].leaf)
        if statement.form.kind is Kind.BACKWARD:
            self.with_grad.update(v for v in reached if self.tensors[v].leaf or v in self.retained)


def _may_track_an_inference_tensor(statement: Statement) -> bool:
    """On such a tensor, each of PyTorch's kernels records, raises or does neither as it happens."""
    if statement.form.kind in (Kind.PARAMETER, Kind.TRACK, Kind.SET_MODE):
        return True
    return ".apply(" in statement.form.template and statement.modes[-1] != _INFERENCE


def _safe_to_write(x: Facts, *others: Facts) -> bool:
    overlaps = any(other is not x and other.storage is x.storage for other in others)
    return x.storage.writable and not x.repeats and not overlaps


def is_sound(program: Program) -> bool:
    """Whether every statement is admitted, so that any difference on this program is real."""
    model = Model()
    for statement in program:
        if not model.admits(statement):
            return False
        model.apply(statement)
    return True
