"""Draws programs from a source of randomness: a seeded `Random`, or one that Hypothesis drives."""

from bisect import bisect
from collections.abc import Iterable, Sequence, Set
from itertools import accumulate
from math import prod
from random import Random
from typing import Generic, TypeVar

from conformance.fuzz.language.forms import (
    BACKWARD,
    DUAL,
    FORMS,
    HOOKS,
    INFERENCE,
    LEAVES,
    MODES,
    PARAMETER,
    PASSES,
    REMOVE,
    VALUES,
    Action,
    Feature,
    Form,
)
from conformance.fuzz.language.model import Model
from conformance.fuzz.language.program import Instruction, Literal, Program, arranged

T = TypeVar("T")

_SHAPES = ((), (), (1,), (2,), (2,), (2,), (2,), (3,), (2, 1), (2, 2), (2, 2), (2, 3))
_ATTEMPTS = 6
_ANOTHER_HOOK = 0.35
_INFERENCE_PARAMETER = 0.04  # How often a program starts with one.
_FORWARD_MODE = 0.15  # How often a program starts with a dual, which its later results inherit.
# How often a program keeps an instruction that will probably raise, and so end it.
_RISKS = (0.0, 0.0, 0.03, 0.1, 0.3)
# A hook on a stale view crashes PyTorch 2.13, and a crash costs as much as hundreds of programs.
_STALE_HOOK_RISK = 0.2


def _of(*actions: Action) -> set[Form]:
    return {form for form in FORMS if form.action in actions}


# A program dwells on a few forms, since a fault that needs three features at once is seldom met
# when every instruction is drawn from the whole table.
_THEMES = (
    _of(),
    _of(Action.COMPUTE),
    {form for form in FORMS if form.needs},  # poles, masks, kinks and ties
    _of(Action.VIEW, Action.WRITE),
    _of(Action.VIEW, Action.WRITE, Action.RETAIN, Action.HOOK),
    _of(Action.WRITE, Action.HIDDEN_WRITE, Action.DETACH),
    _of(Action.DETACH, Action.TRACK, Action.UNTRACK, Action.RETAIN, Action.CONSTANT, Action.VIEW),
    _of(*HOOKS, Action.REMOVE, Action.RETAIN),
    _of(*PASSES, Action.GRAD_FIELD, Action.RETAIN, Action.MARKED),
)
_THEME_BOOST = 5


class _Weighted(Generic[T]):
    def __init__(self, weights: Iterable[tuple[T, float]]) -> None:
        pairs = list(weights)
        self.items = [item for item, _ in pairs]
        self._totals = list(accumulate(weight for _, weight in pairs))

    def draw(self, random: Random) -> T:
        position = bisect(self._totals, random.random() * self._totals[-1])
        return self.items[min(position, len(self.items) - 1)]


class Generator:
    """Programs that use no feature in `left_out`."""

    def __init__(self, left_out: Set[Feature] = frozenset()) -> None:
        self._left_out = frozenset(left_out)
        forms = [form for form in FORMS if form not in left_out]
        self._themes = [
            _Weighted((f, f.weight * (_THEME_BOOST if f in theme else 1)) for f in forms)
            for theme in _THEMES
        ]
        self._passes = _Weighted((f, f.weight) for f in forms if f.action in PASSES)
        self._modes = _Weighted(pair for pair in MODES.items() if pair[0] not in left_out)

    def program(self, random: Random) -> Program:
        draft = _Draft(random, self._left_out)
        theme = _pick(self._themes, random)
        entering = _pick((0.0, 0.0, 0.1, 0.3), random) if self._modes.items else 0.0
        draft.add(PARAMETER)
        if random.random() < 0.4:
            draft.add(PARAMETER)
        if INFERENCE not in self._left_out and random.random() < _INFERENCE_PARAMETER:
            draft.modes = (INFERENCE,)
            draft.add(PARAMETER)
            draft.modes = ()
        if DUAL not in self._left_out and random.random() < _FORWARD_MODE:
            draft.add(DUAL)
        for _ in range(_pick(range(2, 10), random)):
            draft.modes = self._next_modes(draft.modes, entering, random)
            draft.add_one_of(theme)
        draft.modes = draft.modes if random.random() < 0.2 else ()
        for _ in range(_pick((1, 1, 1, 2, 2, 3), random)):
            draft.add_one_of(self._passes)
        if random.random() < 0.4:
            draft.finish_loose_ends()
        return tuple(draft.instructions)

    def _next_modes(
        self, modes: tuple[str, ...], entering: float, random: Random
    ) -> tuple[str, ...]:
        while modes and random.random() < 0.45:
            modes = modes[:-1]
        while len(modes) < 3 and random.random() < entering:
            modes = (*modes, self._modes.draw(random))
        return modes


class _Draft:
    """A program in the making."""

    def __init__(self, random: Random, left_out: Set[Feature]) -> None:
        self.instructions: list[Instruction] = []
        self.modes: tuple[str, ...] = ()
        self._random = random
        self._left_out = left_out
        self._model = Model()
        self._risk = _pick(_RISKS, random)

    def add_one_of(self, forms: _Weighted[Form]) -> None:
        for _ in range(_ATTEMPTS):
            if self._add_and_repeat(forms.draw(self._random)):
                return

    def _add_and_repeat(self, form: Form) -> bool:
        """Order, chaining and removal show only where one tensor or node has several hooks."""
        if not self.add(form):
            return False
        hooked = self.instructions[-1].operands
        while form.action in HOOKS and self._random.random() < _ANOTHER_HOOK:
            if REMOVE not in self._left_out and self._random.random() < 0.3:
                self.add(REMOVE)
            self.add(form, hooked)
        return True

    def finish_loose_ends(self) -> None:
        """Run backward from each result that no pass has reached, so that its derivative counts."""
        for root in reversed(self._model.roots()):
            if root not in self._model.reached and root in self._model.roots():
                self._keep(Instruction(BACKWARD, operands=(root,)))

    def _keep(self, instruction: Instruction) -> None:
        self._model.apply(instruction)
        self.instructions.append(instruction)

    def add(self, form: Form, operands: tuple[int, ...] = ()) -> bool:
        model = self._model
        pool = self._pool(form)
        if form.arity and not pool:
            return False
        fresh = len(model.tensors) + len(model.handles)
        instruction = Instruction(
            form,
            results=tuple(range(fresh, fresh + form.results)),
            operands=operands or self._operands(form, pool),
            literal=self._literal(form),
            modes=self.modes,
        )
        if not model.admits(instruction) or self._random.random() >= self._welcome(instruction):
            return False
        self._keep(instruction)
        return True

    def _pool(self, form: Form) -> list[int]:
        """What the first operand is drawn from."""
        model = self._model
        if form.action is Action.REMOVE:
            return model.handles
        if form.action is Action.GRAD_FIELD:
            return sorted(model.with_grad)
        if form.action in PASSES and self._random.random() >= self._risk:
            return model.roots()
        return list(model.tensors)

    def _operands(self, form: Form, pool: list[int]) -> tuple[int, ...]:
        if not form.arity:
            return ()
        # Building on the newest tensor gives chains that a backward pass runs through.
        first = pool[-1] if self._random.random() < 0.5 else _pick(pool, self._random)
        if form.arity == 1:
            return (first,)
        others = list(self._model.tensors)
        if form.action is Action.GRAD and self._random.random() < 0.8:
            others = sorted(self._model.tensors[first].upstream) or others
        return (first, *[_pick(others, self._random) for _ in range(form.arity - 1)])

    def _literal(self, form: Form) -> Literal:
        if form.action not in LEAVES:
            return _pick(form.k, self._random) if form.k else 0.0
        shape = _pick(_SHAPES, self._random)
        # Drawing from the first one or two values puts a whole tensor on a tie or a pole.
        values = VALUES[: _pick((1, 2, *[len(VALUES)] * 6), self._random)]
        return arranged([_pick(values, self._random) for _ in range(prod(shape))], shape)

    def _welcome(self, instruction: Instruction) -> float:
        """The chance that this instruction is kept."""
        action = instruction.form.action
        if self._model.likely_raises(instruction):
            return self._risk
        if action is Action.HOOK and self._model.tensors[instruction.operands[0]].stale:
            return _STALE_HOOK_RISK
        return 1.0


def _pick(items: Sequence[T], random: Random) -> T:
    # random() alone is the same in every Python release, and is faster than choice().
    return items[min(int(random.random() * len(items)), len(items) - 1)]
