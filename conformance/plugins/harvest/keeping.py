"""Keep a copy of the smallest call of each subject for each set of options, in bounded memory."""

import enum
from collections import Counter
from dataclasses import dataclass
from typing import Any

from conformance.checking.arguments import is_dense, is_freed
from conformance.checking.trees import leaves, rebuilt
from conformance.laws.precision import name_of

MOST_OPTIONS = 32  # For one subject.
MOST_ELEMENTS = 1_000_000  # In one call.
MOST_BYTES = 2**28
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Kept:
    subject: str
    options: str
    fn: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    wrt: list[Any]
    is_guessed: bool
    """No input required grad, so the first floating one stands for those that might."""
    rank: tuple[bool, bool, int]
    """Whether it is guessed, whether it is not finite, and its elements. The least is kept."""
    size: int
    """In bytes."""


class Store:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.kept: dict[tuple[str, str], Kept] = {}
        self.reached: dict[str, Any] = {}
        self.passed_over: dict[str, str] = {}
        """By subject, why a call with options of its own was not kept."""
        self._options: Counter[str] = Counter()
        self._bytes = 0

    def candidate(self, subject: str, fn: Any, args: Any, kwargs: Any) -> Kept | None:
        """A copy from before the call, which may change its inputs. It never fails a test."""
        try:
            with self.torch._C.DisableTorchFunction():
                return self._candidate(subject, fn, args, kwargs)
        except Exception as error:
            self.passed_over[subject] = f"its arguments cannot be copied ({type(error).__name__})"
            return None

    def _candidate(self, subject: str, fn: Any, args: Any, kwargs: Any) -> Kept | None:
        torch, values = self.torch, [each for _, each in leaves((args, kwargs))]
        tensors = [each for each in values if torch.is_tensor(each)]
        inexact = [
            t for t in tensors if is_dense(torch, t) and (t.is_floating_point() or t.is_complex())
        ]
        varying = [each for each in inexact if each.requires_grad]
        is_guessed, varying = not varying, varying or inexact[:1]
        is_plain = all(type(each) in (torch.Tensor, torch.nn.Parameter) for each in tensors)
        is_readable = is_plain and not any(is_freed(torch, each) for each in tensors)
        if not is_readable or not any(each.numel() for each in varying):
            return None
        options = self._described(args, kwargs, set(map(id, varying)))
        old, elements = self.kept.get((subject, options)), sum(each.numel() for each in tensors)
        if old and old.rank <= (is_guessed, False, elements):
            return None
        if self._is_held(values, varying):
            self.passed_over[subject] = "an object among its arguments holds one of its inputs too"
            return None
        size = sum(each.numel() * each.element_size() for each in tensors)
        if reason := self._no_room(subject, elements, size, old):
            if not old:
                self.passed_over[subject] = reason
            return None
        # An object among the arguments may hold the same parameters, which must stay the same.
        is_shared = any(callable(each) for each in values)
        copies = {
            id(t): t if is_shared and isinstance(t, torch.nn.Parameter) else t.detach().clone()
            for t in tensors
        }
        wrt = [copies[id(each)] for each in varying]
        rank = (is_guessed, not all(each.isfinite().all() for each in wrt), elements)
        if old and old.rank <= rank:
            return None
        own = rebuilt((args, kwargs), lambda each: copies.get(id(each), each))
        return Kept(subject, options, fn, own[0], own[1], wrt, is_guessed, rank, size)

    def _is_held(self, values: list[Any], inputs: list[Any]) -> bool:
        """The object would go on with the old tensor. `check` can replace only a module's."""
        kinds = (self.torch.Tensor, self.torch.nn.Module, type)
        objects = (each for each in values if not isinstance(each, kinds))
        held = leaves([getattr(each, "__dict__", None) for each in objects])
        return not {id(each) for _, each in held}.isdisjoint(map(id, inputs))

    def _no_room(self, subject: str, elements: int, size: int, old: Kept | None) -> str:
        if elements > MOST_ELEMENTS:
            return f"it has more than {MOST_ELEMENTS:,} elements"
        if not old and self._options[subject] >= MOST_OPTIONS:
            return f"{MOST_OPTIONS} sets of options were kept already"
        is_full = self._bytes + size - (old.size if old else 0) > MOST_BYTES
        return f"the {MOST_BYTES >> 20} MiB for copies were full" * is_full

    def keep(self, call: Kept) -> None:
        old = self.kept.get((call.subject, call.options))
        self.kept[call.subject, call.options] = call
        self._options[call.subject] += old is None
        self._bytes += call.size - (old.size if old else 0)

    def _described(self, args: Any, kwargs: Any, varying: set[int]) -> str:
        """All that is no shape and no element. A star marks a tensor that requires grad."""

        def words(tree: Any) -> str:
            if isinstance(tree, self.torch.Size):
                return "Size"
            own = [word(each) for _, each in leaves(tree)]
            return f"({' '.join(own)})" if isinstance(tree, list | tuple | dict) else " ".join(own)

        def word(value: Any) -> str:
            if self.torch.is_tensor(value):
                return name_of(value.dtype) + "*" * (id(value) in varying)
            if value is None or isinstance(value, int | float | str | enum.Enum | self.torch.dtype):
                return str(value)
            return str(getattr(value, "__name__", type(value).__name__))

        named = (f"{name}={words(each)}" for name, each in sorted(kwargs.items()))
        return " ".join(",".join([*map(words, args), *named]).split())[:_LONGEST_NAME]
