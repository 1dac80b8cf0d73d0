"""Read the arguments of `check`: name each tensor, and choose those to differentiate by."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from conformance.checking.trees import leaves
from conformance.laws.precision import COMPLEX, FORMATS, name_of

_INEXACT = {*FORMATS, *COMPLEX.values()}


@dataclass(frozen=True, eq=False)
class Given:
    """One tensor of the user's, however often it is passed."""

    name: str
    place: str
    """Such as `args[1][0]`. A parameter has none."""
    tensor: Any
    varies: bool = False

    @property
    def is_inexact(self) -> bool:
        return name_of(self.tensor.dtype) in _INEXACT

    @property
    def title(self) -> str:
        where = self.place or "a parameter"
        return self.name if where == self.name else f"{self.name} ({where})"


class Arguments:
    def __init__(self, torch: Any, fn: Any, args: Any, kwargs: Any, wrt: Any) -> None:
        self._torch = torch
        if isinstance(fn, type) and issubclass(fn, torch.autograd.Function):
            fn = cast(Any, fn).apply
        if isinstance(fn, type) or not callable(fn):
            what = f"the class {fn.__name__}" if isinstance(fn, type) else type(fn).__name__
            raise TypeError(f"fn must be a callable, such as MyFunction.apply, not {what}")
        args = (args,) if torch.is_tensor(args) else args
        if not isinstance(args, tuple | list):
            raise TypeError(f"args must be a tuple, such as (x,), not {type(args).__name__}")
        kwargs = {} if kwargs is None else kwargs
        if not isinstance(kwargs, Mapping) or not all(isinstance(key, str) for key in kwargs):
            raise TypeError(f"kwargs must be a dict from names to values, not {kwargs!r:.60}")
        self.fn, self.args, self.kwargs = fn, tuple(args), dict(kwargs)
        self.name = name_of_callable(fn)
        owner = getattr(fn, "__self__", None)
        self.function = owner if isinstance(owner, type) and hasattr(owner, "backward") else None
        """The class of a custom Function."""
        self.module = next((m for m in (fn, owner) if isinstance(m, torch.nn.Module)), None)
        self._passed = list(self._tensors())
        chosen = self._by_default() if wrt is None else self._named_by(wrt)
        distinct: dict[int, Given] = {}
        for each in self._passed:
            if is_dense(torch, each.tensor):
                distinct.setdefault(
                    id(each.tensor), replace(each, varies=id(each.tensor) in chosen)
                )
        self.given = list(distinct.values())
        self.left_out = [e.name for e in self._passed if id(e.tensor) in chosen - distinct.keys()]
        """Those that ought to vary, and are sparse or of another kind that the laws cannot move."""
        if not any(each.varies for each in self.given):
            raise ValueError(
                f"{self.name} has no input to differentiate by: none of those chosen is a dense "
                "floating-point or complex tensor"
            )

    def _tensors(self) -> Iterator[Given]:
        names, taken = self._parameter_names(), set()
        places = [(f"args[{index}]", each) for index, each in enumerate(self.args)]
        names = [*names[: len(places)], *(place for place, _ in places[len(names) :]), *self.kwargs]
        places += [(f"kwargs[{key!r}]", each) for key, each in self.kwargs.items()]
        for name, (place, value) in zip(names, places, strict=True):
            for path, leaf in leaves(value):
                if self._torch.is_tensor(leaf):
                    own = (place if name + path in taken else name) + path
                    taken.add(own)
                    yield Given(own, place + path, leaf)
        for name, each in self.module.named_parameters() if self.module is not None else ():
            if self._torch.nn.parameter.is_lazy(each):
                raise ValueError(f"the parameter {name} is lazy: call the module once first")
            yield Given(f"self.{name}" if name in taken else name, "", each)

    def _parameter_names(self) -> list[str]:
        if schema := schema_of(self.fn):
            return [each.name for each in schema.arguments]
        owner: Any = self.function or (self.fn if self.fn is self.module else None)
        try:
            found = inspect.signature(self.fn if owner is None else owner.forward).parameters
        except (TypeError, ValueError, AttributeError):
            return []
        names = [name for name, each in found.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]
        plain = getattr(self._torch.autograd.Function, "setup_context", None)
        takes_ctx = self.function and getattr(self.function, "setup_context", None) is plain
        return names[1:] if takes_ctx else names

    def _by_default(self) -> set[int]:
        inexact = [each for each in self._passed if each.is_inexact]
        is_told = any(each.place and each.tensor.requires_grad for each in inexact)
        return {
            id(e.tensor) for e in inexact if e.tensor.requires_grad or (e.place and not is_told)
        }

    def _named_by(self, wrt: Any) -> set[int]:
        is_single = self._torch.is_tensor(wrt) or isinstance(wrt, str) or not _is_iterable(wrt)
        chosen = set()
        for key in [wrt] if is_single else wrt:
            found = [each for each in self._passed if each.is_inexact and self._is_meant(each, key)]
            if not found:
                titles = [each.title for each in self._passed if each.is_inexact]
                raise ValueError(
                    f"wrt has {'a tensor' if self._torch.is_tensor(key) else repr(key)}, which is "
                    f"no floating-point input. Those are: {', '.join(titles[:12]) or 'none'}"
                    + ", ..."
                    * bool(titles[12:])
                )
            chosen |= {id(each.tensor) for each in found}
        if not chosen:
            raise ValueError("wrt is empty, so there is nothing to check")
        return chosen

    def _is_meant(self, given: Given, key: Any) -> bool:
        if self._torch.is_tensor(key):
            return key is given.tensor
        if type(key) is int:
            key = f"args[{key + len(self.args) * (key < 0)}]"
        if not isinstance(key, str):
            raise TypeError(f"wrt takes positions, names and tensors, not {type(key).__name__}")
        own = (given.name, given.place)
        return any(each == key or each.startswith((f"{key}[", f"{key}.")) for each in own)


def _is_iterable(value: Any) -> bool:
    return hasattr(value, "__iter__")


def is_dense(torch: Any, tensor: Any) -> bool:
    """Whether its elements are plain numbers in memory."""
    is_odd = tensor.is_quantized or tensor.is_meta or getattr(tensor, "is_nested", False)
    is_tiny_float = tensor.is_floating_point() and name_of(tensor.dtype) not in FORMATS
    is_wrapper = torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python)
    return tensor.layout == torch.strided and not (is_odd or is_tiny_float or is_wrapper)


def is_freed(torch: Any, tensor: Any) -> bool:
    """A reversible layer gives up its input's memory, and reading that would crash."""
    return is_dense(torch, tensor) and tensor.numel() > 0 and not tensor.untyped_storage().nbytes()


def schema_of(fn: Any) -> Any:
    """That of a custom operator, or None."""
    if not type(fn).__module__.startswith(("torch._ops", "torch._library")):
        return None
    overload = getattr(fn, "_opoverload", None) or getattr(fn, "default", fn)
    return getattr(overload, "_schema", None)


def name_of_callable(fn: Any) -> str:
    if isinstance(fn, partial):
        return name_of_callable(fn.func)
    if schema := schema_of(fn):
        return str(schema.name)
    if inspect.ismethod(fn):
        owner = fn.__self__
        return f"{(owner if isinstance(owner, type) else type(owner)).__name__}.{fn.__name__}"
    return str(getattr(fn, "__name__", type(fn).__name__))
