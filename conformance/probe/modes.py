"""Carry into new threads what importing a target left active, or refuse it; and read past modes."""

from __future__ import annotations

import contextvars
import copy
import gc
import operator
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Callable, Iterator

# Thread-local state, by the function that reads it and that function's arguments.
_READINGS: tuple[tuple[Any, ...], ...] = (
    ("a grad mode", "is_grad_enabled"),
    ("inference mode", "is_inference_mode_enabled"),
    ("autocast", "is_autocast_enabled"),
    *(("autocast", "is_autocast_enabled", device) for device in ("cpu", "mps", "xpu")),
    ("autocast", "is_autocast_cpu_enabled"),
    *(("an autocast dtype", "get_autocast_dtype", device) for device in ("cpu", "cuda")),
    ("an autocast cache setting", "is_autocast_cache_enabled"),
    ("saved-tensor hooks", "_C._autograd._top_saved_tensors_default_hooks", True),
    ("disabled saved-tensor hooks", "_C._autograd._saved_tensors_hooks_is_enabled"),
    ("a forward grad mode", "_C._is_fwd_grad_enabled"),
    ("a multithreading setting", "_C._is_multithreading_enabled"),
    ("a view replay setting", "_C._is_view_replay_enabled"),
    ("a gradient layout setting", "_C._is_grad_layout_enforcement_enabled"),
    ("a dispatch mode", "_C._len_torch_dispatch_stack"),
    ("a function mode", "_C._len_torch_function_stack"),
    ("disabled __torch_function__", "_C._is_torch_function_enabled"),
    ("a torch.func transform", "_C._are_functorch_transforms_active"),
    ("a profiler", "_C._autograd._profiler_enabled"),
    ("a dispatch key", "_C._dispatch_tls_local_include_set"),
    ("a dispatch key", "_C._dispatch_tls_local_exclude_set"),
)
# For each of PyTorch's two stacks of modes: its module, and the function that lists the stack.
_STACKS = {
    "torch.overrides": "_get_current_function_mode_stack",
    "torch.utils._python_dispatch": "_get_current_dispatch_mode_stack",
}


class Inheritance:
    """The state of the thread that imported the target. A case runs in another thread."""

    current: Inheritance

    def __init__(self, is_foreign: bool) -> None:
        self._is_foreign = is_foreign
        self._modes = _active_modes()
        self._variables = contextvars.copy_context()
        # Finding these takes a while, and PyTorch and the reference leave nothing in them.
        objects = gc.get_objects() if is_foreign else []
        found = [each for each in objects if issubclass(type(each), threading.local)]
        self._locals = [(each, dict(vars(each))) for each in found if getattr(each, "__dict__", 0)]

    def restore_python_state(self) -> None:
        """For a case's first thread alone: what a new thread inherits is the target's behaviour."""
        for variable, value in self._variables.items():
            variable.set(value)
        for local, attributes in self._locals:
            for name, value in attributes.items():
                vars(local)[name] = copy.copy(value) if type(value) in (list, dict, set) else value

    @contextmanager
    def modes(self) -> Iterator[None]:
        with ExitStack() as stack:
            for module, mode in self._modes:
                module._push_mode(mode)
                stack.callback(module._pop_mode)
            yield

    def refuse_the_rest(self, torch: Any) -> None:
        """Call it in the importing thread, to learn of any state that the cases would not get."""
        if not self._is_foreign:
            return
        theirs: list[str] = []

        def read_as_a_case() -> None:
            self.restore_python_state()
            with self.modes():
                theirs.extend(_state(torch))

        thread = threading.Thread(target=read_as_a_case)
        thread.start()
        thread.join()
        for reading, ours, other in zip(_READINGS, _state(torch), theirs or [""]):
            if ours != other:
                raise RuntimeError(
                    f"importing it left {reading[0]} active, which would not reach the threads "
                    "that run the cases; turn it on in a context manager called conformance_case "
                    "instead, which is entered for each case"
                )


def _state(torch: Any) -> list[str]:
    pytorch = sys.modules.get("torch") if _has_pytorch() else None
    owners = [torch] if pytorch in (None, torch) else [torch, pytorch]
    state = [[_read(each, *reading[1:]) for each in owners] for reading in _READINGS]
    hooks = [name for name, *_ in _READINGS].index("saved-tensor hooks")
    state[hooks].append(str(pytorch is not None and _has_saved_tensor_hooks(pytorch)))
    return [" ".join(each) for each in state]


def _read(owner: Any, path: str, *arguments: Any) -> str:
    try:
        value = operator.attrgetter(path)(owner)(*arguments)
    except Exception:
        return "unknown"
    # A stand-in object for a missing function may have a new address each time.
    return type(value).__name__ if " at 0x" in repr(value) else repr(value)


def _has_saved_tensor_hooks(pytorch: Any) -> bool:
    """Older releases cannot list the hooks, but refuse to disable them while there are any."""
    with suppress(AttributeError):
        if pytorch._C._autograd._saved_tensors_hooks_is_enabled():
            try:
                with pytorch.autograd.graph.disable_saved_tensors_hooks(""):
                    pass
            except RuntimeError:
                return True
    return False


def _has_pytorch() -> bool:
    return getattr(sys.modules.get("torch._C"), "__name__", "") == "torch._C"


def _active_modes() -> list[tuple[Any, Any]]:
    """Each mode with the module that pushes and pops it, the outermost first."""
    found = []
    for name, lister in _STACKS.items() if _has_pytorch() else ():
        module = sys.modules.get(name)
        listed: Callable[[], list[Any]] = getattr(module, lister, list)
        found += [(module, mode) for mode in listed()]
    return found


def suspended() -> ExitStack:
    """Without PyTorch's modes, which could change or count our own reading of a tensor."""
    stack = ExitStack()
    for module, _ in reversed(_active_modes()):
        stack.callback(module._push_mode, module._pop_mode())
    return stack


# For tools that run jobs in their own process. A worker replaces it once it has its target.
Inheritance.current = Inheritance(is_foreign=False)
