"""See each use of one of autograd's features, and each pass."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Callable, Iterable

from conformance.probe import loading
from conformance.probe.usage.operators import CUSTOM, FEATURE
from conformance.probe.usage.places import PYTORCH, is_pytorchs_own

if TYPE_CHECKING:
    from conformance.probe.usage.script import Record


def watch(torch: Any, names: Iterable[str], record: Record, watching: Callable[[], Any]) -> None:
    _keep_eager(torch)
    for name in names:
        with suppress(AttributeError, ImportError):  # This release does not have it.
            _watch_calls(torch, name, record)
    _watch_functions(torch, record)
    _watch_dual_levels(torch, record)
    for scripted in (torch._C.ScriptFunction, torch._C.ScriptMethod):
        _watch_torchscript(torch, scripted, record)
    variable = torch.autograd.Variable
    variable._execution_engine = _Engine(torch, variable._execution_engine, record, watching)


def _keep_eager(torch: Any) -> None:
    """A compiled region would hide its operators and their lines, and take minutes to build."""
    plain = getattr(torch, "compile", None)
    if plain is None:
        return

    @functools.wraps(plain)
    def compile(*args: Any, **kwargs: Any) -> Any:
        dynamo = importlib.import_module("torch._dynamo")
        if hasattr(dynamo, "set_stance"):
            dynamo.set_stance("force_eager")
        else:
            dynamo.config.disable = True
        return plain(*args, **kwargs)

    torch.compile = compile


def _watch_calls(torch: Any, name: str, record: Record) -> None:
    """Of a class, those of its constructor."""
    *path, last = name.split(".")
    owner = torch
    for part in path:
        owner = getattr(owner, part, None) or loading.submodule(owner, part)
    if inspect.isclass(getattr(owner, last)):
        owner, last = getattr(owner, last), "__init__"
    plain = getattr(owner, last)

    @functools.wraps(plain)
    def watched(*args: Any, **kwargs: Any) -> Any:
        if not is_pytorchs_own(sys._getframe(1)):
            record.note(FEATURE, name)
        return plain(*args, **kwargs)

    setattr(owner, last, watched)


def _watch_functions(torch: Any, record: Record) -> None:
    # Function.apply calls its base's, or is inherited from it.
    base = torch.autograd.Function.__base__
    owner = torch.autograd.Function if base is torch._C._FunctionBase else base
    if "apply" in vars(owner):
        return

    def apply(cls: Any, *args: Any, **kwargs: Any) -> Any:
        found = super(owner, cls).apply(*args, **kwargs)
        # Under torch.func, the class is one that PyTorch has generated from the user's.
        is_generated = not issubclass(cls, torch.autograd.Function)
        is_own = is_generated or cls.__module__.partition(".")[0] not in PYTORCH
        results = found if isinstance(found, tuple) else [found]
        is_recorded = torch.is_grad_enabled() and any(getattr(r, "grad_fn", 0) for r in results)
        if is_own and (is_recorded or torch.autograd.forward_ad._current_level >= 0):
            name = cls.__name__
            record.note(CUSTOM, name.rpartition("Generated")[0] or name if is_generated else name)
            record.note(FEATURE, "a custom Function")
        return found

    owner.apply = classmethod(apply)


def _watch_torchscript(torch: Any, scripted: Any, record: Record) -> None:
    """`jit.script` itself cannot be wrapped, since it reads the names in its caller's frame."""
    plain = scripted.__call__

    def call(*args: Any, **kwargs: Any) -> Any:
        if torch.is_grad_enabled():
            record.note(FEATURE, "a call of TorchScript")
        return plain(*args, **kwargs)

    scripted.__call__ = call


def _watch_dual_levels(torch: Any, record: Record) -> None:
    forward_ad = torch.autograd.forward_ad
    plain = forward_ad.exit_dual_level

    def exit_dual_level(**kwargs: Any) -> None:
        plain(**kwargs)
        if sys.exc_info()[0] is None:
            record.count_pass(ends_step=True)

    forward_ad.exit_dual_level = exit_dual_level


class _Engine:
    """Every backward pass goes through here, whichever function began it."""

    def __init__(self, torch: Any, engine: Any, record: Record, watching: Callable[[], Any]):
        self._torch, self._engine, self._record, self._watching = torch, engine, record, watching
        self._depth = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    def run_backward(self, *args: Any, **kwargs: Any) -> Any:
        keeps_graph, creates_graph = [*args, False, False, False, False][2:4]
        is_transformed = getattr(self._torch._C, "_are_functorch_transforms_active", bool)()
        self._record.note(FEATURE, "a backward pass")
        if creates_graph and not is_transformed:
            self._record.note(FEATURE, "a pass with create_graph")
        if not self._depth and threading.current_thread() is not threading.main_thread():
            self._record.note(FEATURE, "a pass in another thread")
        self._depth += 1
        try:
            with self._watching():  # A reentrant checkpoint records its operators only now.
                found = self._engine.run_backward(*args, **kwargs)
        finally:
            self._depth -= 1
        if not self._depth:
            self._record.count_pass(ends_step=is_transformed or not keeps_graph)
        return found
