"""PyTorch's spelling of an operation: as a function, as a method, and in place."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .batches import Batch, all_examples, looped, loops_of
from .in_place import in_place as in_place_form
from .lacks import refuse, refuse_keywords
from .modes import is_recording, modes
from .tensors import Tensor

Definition = TypeVar("Definition", bound=Callable[..., Any])
Result = TypeVar("Result")

FUNCTIONS: dict[str, Callable[..., Any]] = {}  # what the package offers as `torch.NAME`
_KEYWORD_ALIASES = {"axis": "dim", "keepdims": "keepdim", "split_size_or_sections": "split_size"}


def public(
    *,
    name: str = "",
    aliases: Sequence[str] = (),
    function: bool = True,
    method: bool = True,
    in_place: bool = False,
    real: bool = False,
    dtype: bool = False,
    whole: bool = False,
) -> Callable[[Definition], Definition]:
    """Offer a definition as `torch.exp(x)` and `x.exp()`, and with `in_place` as `x.exp_()`.

    A `real` operation is not defined for complex numbers. With `dtype`, that keyword converts the
    input first. Under `vmap` it runs for each example, unless it takes a batch `whole`. The
    definition itself is left as it is, for the engine's own use.
    """

    def offer(definition: Definition) -> Definition:
        names = [name or definition.__name__, *aliases]
        forms: dict[str, Callable[..., Any]] = dict.fromkeys(names, definition)
        if in_place:
            forms |= {f"{each}_": in_place_form(definition) for each in names}
        for each, form in forms.items():
            call = spelt(form, each, real, dtype, whole)
            if function:
                FUNCTIONS[each] = call
            if method:
                setattr(Tensor, each, call)
        return definition

    return offer


def spelt(
    definition: Callable[..., Result],
    name: str = "",
    real: bool = False,
    dtype: bool = False,
    whole: bool = False,
) -> Callable[..., Result]:
    """Add the checks and keywords that operations have in common."""
    name = name or definition.__name__
    writes = name == "__setitem__" or (name.endswith("_") and not name.endswith("__"))
    run = definition if whole else looped(definition)

    def checked(*args: Any, **kwargs: Any) -> Any:
        if loops_of((args, kwargs)):
            _refuse_batches_as_numbers(_signature(definition).bind(*args, **kwargs))
        if not writes:
            return run(*args, **kwargs)
        _require_writable_under_transforms(args[0], (args, kwargs))
        run(*args, **kwargs)
        return args[0]

    def call(*args: Any, **kwargs: Any) -> Any:
        if real and any(isinstance(arg, Tensor) and arg.dtype.is_complex for arg in args):
            refuse("complex numbers in the operations that are marked as real")
        if not kwargs:
            return checked(*args)
        kwargs = {_KEYWORD_ALIASES.get(key, key): value for key, value in kwargs.items()}
        known = _signature(definition).parameters
        if "input" in kwargs and "input" not in known:
            return call(kwargs.pop("input"), *args, **kwargs)
        if dtype and "dtype" in kwargs:
            return call(args[0].to(dtype=kwargs.pop("dtype")), *args[1:], **kwargs)
        out = kwargs.pop("out", None)
        if all(each.kind is not each.VAR_KEYWORD for each in known.values()):
            refuse_keywords(kwargs.keys() - known)
        result = checked(*args, **kwargs)
        return result if out is None else _stored(result, out)

    call.__name__ = name
    return call


_signature = functools.cache(inspect.signature)


def _refuse_batches_as_numbers(call: inspect.BoundArguments) -> None:
    for name, value in call.arguments.items():
        if isinstance(value, Batch) and call.signature.parameters[name].annotation in (int, float):
            raise RuntimeError(f"{name} is a number, and under vmap item() cannot read one")


def _require_writable_under_transforms(target: Tensor, operands: Any) -> None:
    if loops_of(operands) - loops_of(target):
        raise RuntimeError("under vmap, an inplace operation cannot write a batch into one tensor")
    since = modes.watching_since
    if since is not None and any(each.made_at < since for each in all_examples(target)):
        raise RuntimeError(
            "a function that is differentiated by torch.func cannot change a captured tensor "
            "in-place; pass it as an argument"
        )


def _stored(result: Any, out: Any) -> Tensor:
    if not isinstance(out, Tensor):
        refuse("out= for several results")
    if loops_of((result, out)):
        raise RuntimeError("out= does not work under vmap")
    if is_recording() and (result.requires_grad or out.requires_grad):
        raise RuntimeError("out= does not support automatic differentiation, yet grad is required")
    if out.shape != result.shape:
        out.data = out.new_empty(result.shape)
    return out.copy_(result)
