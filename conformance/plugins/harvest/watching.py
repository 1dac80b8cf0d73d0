"""Show every call of a custom Function or operator to the store, and change nothing about it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from conformance.checking.surroundings import Surroundings
from conformance.plugins.harvest.keeping import Store

_PYTORCHS = {"aten", "prim", "prims", "profiler", "c10d", "quantized", "mkldnn", "inductor"}


def is_custom_function(kind: Any) -> bool:
    return not kind.__module__.startswith(("torch.", "functorch."))


def is_custom_operator(name: str) -> bool:
    """By its name, such as `aten::add`."""
    return name.partition("::")[0] not in _PYTORCHS and not name.startswith("_c10d")


@contextmanager
def watching(store: Store) -> Iterator[None]:
    torch = store.torch
    function = torch.autograd.Function
    # Function.apply calls its base's at run time, which also serves an `f = F.apply` made earlier.
    base, ops = function.__base__, torch._ops
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)

    def watched(name: str, fn: Any, call: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        store.reached.setdefault(name, fn)
        is_plain = not Surroundings.in_use and _is_eager(torch)
        candidate = store.candidate(name, fn, args, kwargs) if is_plain else None
        found = call(*args, **kwargs)
        if candidate:  # A call that raised may have been meant to.
            store.keep(candidate)
        return found

    def apply(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
        call = super(base, cls).apply
        if is_compiling() or not (issubclass(cls, function) and is_custom_function(cls)):
            return call(*args, **kwargs)
        return watched(f"{cls.__module__}.{cls.__qualname__}", cls, call, args, kwargs)

    def calling(plain: Any, name_of: Callable[[Any], str]) -> Any:
        def call(op: Any, /, *args: Any, **kwargs: Any) -> Any:
            if is_compiling() or not is_custom_operator(name_of(op)):
                return plain(op, *args, **kwargs)
            return watched(name_of(op), op, plain.__get__(op), args, kwargs)

        return call

    with ExitStack() as stack:
        base.apply = classmethod(apply)
        stack.callback(delattr, base, "apply")
        for kind, name_of in (
            (ops.OpOverload, lambda op: op._schema.name),
            (ops.OpOverloadPacket, lambda op: op._qualified_op_name),
        ):
            stack.callback(setattr, kind, "__call__", kind.__call__)
            kind.__call__ = calling(kind.__call__, name_of)
        yield


def _is_eager(torch: Any) -> bool:
    """Otherwise the tensors may have no values, or a copy of them would be traced or counted."""
    is_traced = torch.jit.is_tracing() or torch._C._are_functorch_transforms_active()
    return not (is_traced or torch._C._len_torch_dispatch_stack())
