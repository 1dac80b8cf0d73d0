"""See each call of an operator that autograd records, under its public name."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any, Callable, Iterator

from conformance.probe.usage.places import is_pytorchs_own

OPERATOR, FEATURE, CUSTOM = "operator", "feature", "custom"
_NAMESPACES = ("", "nn.functional", "linalg", "fft", "special", "sparse", "Tensor")
_PLUMBING = ("_make_dual", "_unpack_dual", "custom_function_call")
_COMPUTED_ATTRIBUTES = ("T", "H", "mT", "mH", "real", "imag")


def watcher(torch: Any, note: Callable[[str, str], None]) -> Callable[[], Any]:
    """The class of a mode that passes every call on unchanged."""
    names, grad_fn = _public_names(torch), torch.Tensor.grad_fn.__get__

    def look(func: Any, args: Any, kwargs: Any, found: Any, version: int | None) -> None:
        is_in_place = version is not None and version != _version(args[0])
        given = list(_tensors(torch, [args, list(kwargs.values())]))
        made = [each for each in _tensors(torch, found) if not any(each is g for g in given)]
        results = [args[0]] if is_in_place else made
        if not any(_is_differentiated(torch, each) for each in results):
            return
        kind, name = _named(func, names)
        if name:
            note(kind, name)
            for trait in _traits([*given, *results], args[0] if is_in_place else None):
                note(FEATURE, trait)

    class Watcher(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(
            self, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            kwargs = kwargs or {}
            with torch._C.DisableTorchFunction():  # A subclass must not see our questions.
                version = _version(args[0]) if args and isinstance(args[0], torch.Tensor) else None
            found = func(*args, **kwargs)
            if func == grad_fn and not is_pytorchs_own(sys._getframe(1)):
                note(FEATURE, "a look at grad_fn")
            if torch.is_grad_enabled() or _has_tangents(torch):
                with torch._C.DisableTorchFunction():
                    look(func, args, kwargs, found, version)
            return found

    return Watcher


def _traits(tensors: list[Any], written: Any) -> Iterator[str]:
    if written is not None:
        yield "an in-place operation"
        if written._is_view():
            yield "a write to a view"
    if any(each.is_complex() for each in tensors):
        yield "a complex tensor"
    if any("sparse" in str(each.layout) for each in tensors):
        yield "a sparse tensor"


def _version(tensor: Any) -> int | None:
    try:
        return int(tensor._version)
    except RuntimeError:  # An inference tensor has none.
        return None


def _tensors(torch: Any, value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple)):
        for each in value:
            yield from _tensors(torch, each)


def _has_tangents(torch: Any) -> bool:
    is_enabled = getattr(torch._C, "_is_fwd_grad_enabled", lambda: True)
    return bool(torch.autograd.forward_ad._current_level >= 0 and is_enabled())


def _is_differentiated(torch: Any, tensor: Any) -> bool:
    if torch.is_grad_enabled() and tensor.requires_grad and not tensor.is_leaf:
        return True
    with suppress(RuntimeError):  # A batched tensor cannot be unpacked, but what it wraps can.
        if _has_tangents(torch) and torch._unpack_dual(tensor, 0)[1] is not None:
            return True
    functorch = torch._C._functorch
    is_wrapped = functorch.is_functorch_wrapped_tensor(tensor)
    return bool(is_wrapped and _is_differentiated(torch, functorch.get_unwrapped(tensor)))


def _public_names(torch: Any) -> dict[int, str]:
    """By a function's id. Of several names for one function, its own is the best."""
    names: dict[int, str] = {}
    for path in _NAMESPACES:
        owner = torch
        for part in filter(None, path.split(".")):
            owner = getattr(owner, part)
        for space in reversed(getattr(owner, "__mro__", [owner])):
            for name, value in list(vars(space).items()):
                if not callable(value) or (name.startswith("_") and not name.endswith("__")):
                    continue
                if id(value) not in names or getattr(value, "__name__", "") == name:
                    names[id(value)] = f"{path}.{name}".lstrip(".")
    return names


def _named(func: Any, names: dict[int, str]) -> tuple[str, str]:
    """The name is empty for what only hands out a tensor, such as `.grad` or `autograd.grad`."""
    own = getattr(func, "__name__", type(func).__name__)
    if own == "__get__":
        attribute = getattr(func.__self__, "__name__", "")
        return OPERATOR, f"Tensor.{attribute}" * (attribute in _COMPUTED_ATTRIBUTES)
    if type(func).__module__ == "torch._ops":
        library, name = str(func).split(".")[:2]
        return (OPERATOR, name) if library == "aten" else (CUSTOM, f"{library}::{name}")
    if own in _PLUMBING or getattr(func, "__module__", "") == "torch.autograd":
        return OPERATOR, ""
    return OPERATOR, names.get(id(func), own)
