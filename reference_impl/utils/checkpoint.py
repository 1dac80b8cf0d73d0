"""Checkpointing: forget what a function saved, and run it again in the backward pass."""

import functools
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

from ..autograd.differentiate import backward
from ..autograd.function import Function
from ..autograd.graph import saved_tensors_hooks
from ..engine import current_pass
from ..graph import Form, Node
from ..lacks import refuse
from ..modes import is_recording, modes, override
from ..operations.random import get_rng_state, set_rng_state
from ..saved import SavedTensor
from ..tensors import Tensor

Context = AbstractContextManager[Any]


class CheckpointError(RuntimeError):
    pass


class _EnoughRecomputed(Exception):
    pass


def set_checkpoint_early_stop(enable: bool) -> Context:
    return override(checkpoint_early_stop=enable)


def noop_context_fn() -> tuple[Context, Context]:
    return nullcontext(), nullcontext()


@contextmanager
def _replaying_randomness(state: Any) -> Iterator[None]:
    if state is None:
        yield
        return
    present = get_rng_state()
    set_rng_state(state)
    try:
        yield
    finally:
        set_rng_state(present)


class CheckpointFunction(Function):
    """The reentrant kind: one node, whose backward starts a backward pass of its own."""

    @staticmethod
    def forward(ctx: Any, function: Callable[..., Any], rng_state: Any, *args: Any) -> Any:
        if not any(ctx.needs_input_grad):
            warnings.warn("no input has requires_grad=True: gradients will be None", stacklevel=2)
        ctx.function, ctx.rng_state = function, rng_state
        ctx.others = [None if isinstance(arg, Tensor) else arg for arg in args]
        ctx.save_for_backward(*(arg if isinstance(arg, Tensor) else None for arg in args))
        return function(*args)

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        running = current_pass()
        if running is not None and running.is_restricted:
            raise RuntimeError(
                "a checkpoint with use_reentrant=True is incompatible with grad() and inputs="
            )
        args = [
            other if saved is None else saved.detach().requires_grad_(saved.requires_grad)
            for saved, other in zip(ctx.saved_tensors, ctx.others, strict=True)
        ]
        with _replaying_randomness(ctx.rng_state), override(grad=True):
            returned = ctx.function(*args)
        outputs = returned if isinstance(returned, tuple) else (returned,)
        live = [
            (output, grad)
            for output, grad in zip(outputs, grad_outputs, strict=True)
            if isinstance(output, Tensor) and output.requires_grad
        ]
        if not live:
            raise RuntimeError("no output of the checkpointed function has requires_grad=True")
        backward([output for output, _ in live], [grad for _, grad in live])
        return None, None, *(arg.grad if isinstance(arg, Tensor) else None for arg in args)


@dataclass
class _Region:
    """The non-reentrant kind: the graph is recorded, with numbers in place of saved tensors."""

    rerun: Callable[[], object]
    early_stop: bool
    check_forms: bool
    forms: list[Form] = field(default_factory=list)
    recomputed: weakref.WeakKeyDictionary[Any, dict[int, SavedTensor]] = field(
        default_factory=weakref.WeakKeyDictionary
    )

    def pack(self, tensor: Tensor) -> int:
        self.forms.append(tensor.form)
        return len(self.forms) - 1

    def unpack(self, number: int) -> Tensor:
        if (running := current_pass()) is None:
            return self._recompute()[number].unpack()
        if running not in self.recomputed:
            self.recomputed[running] = self._recompute()
        if number not in self.recomputed[running]:
            raise CheckpointError("a checkpointed tensor was already unpacked once in this pass")
        return self.recomputed[running].pop(number).unpack()

    def _recompute(self) -> dict[int, SavedTensor]:
        tensors: list[SavedTensor] = []
        forms = []

        def keep(tensor: Tensor) -> Tensor:
            with override(pack_hooks=()):
                tensors.append(SavedTensor(tensor.detach(), Node()))
            forms.append(tensor.form)
            if self.early_stop and len(tensors) == len(self.forms):
                raise _EnoughRecomputed
            return tensor.detach()

        hooks = saved_tensors_hooks(keep, lambda tensor: tensor)
        with suppress(_EnoughRecomputed), hooks, override(grad=True):
            self.rerun()
        if len(tensors) != len(self.forms):
            raise CheckpointError("recomputation saved a different number of tensors")
        if self.check_forms and forms != self.forms:
            raise CheckpointError("recomputed tensors have different metadata (shape or dtype)")
        return dict(enumerate(tensors))


def _rerunner(
    function: Callable[..., Any], args: Iterable[Any], kwargs: Any, rng_state: Any, context: Context
) -> Callable[[], None]:
    # Saved like any input, so that an enclosing checkpoint or pair of hooks takes charge of them.
    # Inference mode records nothing, so it must not ask a stale view for its history.
    kept = [
        SavedTensor(arg, Node(), keeps_history=is_recording()) if isinstance(arg, Tensor) else arg
        for arg in args
    ]

    def rerun() -> None:
        args = [each.unpack() if isinstance(each, SavedTensor) else each for each in kept]
        with _replaying_randomness(rng_state), context:
            function(*args, **kwargs)

    return rerun


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    context_fn: Callable[[], tuple[Context, Context]] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    if "respect_saved_tensors_hooks" in kwargs:
        refuse("the operator dispatcher")  # selective checkpointing takes this keyword
    if use_reentrant is None:
        warnings.warn("pass use_reentrant explicitly; it is taken to be True", stacklevel=2)
    rng_state = get_rng_state() if preserve_rng_state else None
    if use_reentrant is not False:
        if kwargs or debug or context_fn is not noop_context_fn:
            raise ValueError("keyword arguments, context_fn and debug need use_reentrant=False")
        return CheckpointFunction.apply(function, rng_state, *args)
    if determinism_check not in ("default", "none"):
        raise ValueError("determinism_check must be 'default' or 'none'")
    if debug:
        refuse("the debug mode of checkpoints")
    first_context, second_context = context_fn()
    if not modes.grad:
        return function(*args, **kwargs)
    region = _Region(
        _rerunner(function, args, kwargs, rng_state, second_context),
        early_stop if modes.checkpoint_early_stop is None else modes.checkpoint_early_stop,
        check_forms=determinism_check == "default",
    )
    with saved_tensors_hooks(region.pack, region.unpack), first_context:
        return function(*args, **kwargs)


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    *,
    preserve_rng_state: bool = True,
) -> Any:
    """Every segment but the last is checkpointed."""
    layers = list(functions)
    size = len(layers) // segments

    def segment(start: int, stop: int | None) -> Callable[[Any], Any]:
        return lambda value: functools.reduce(lambda x, f: f(x), layers[start:stop], value)

    last = size * (segments - 1)
    for start in range(0, last, size):
        input = checkpoint(
            segment(start, start + size),
            input,
            use_reentrant=use_reentrant,
            preserve_rng_state=preserve_rng_state,
        )
    return segment(last, None)(input)
