"""What the transforms that differentiate have in common: their modes, `argnums` and `has_aux`."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from .. import trees
from ..modes import override
from ..tensors import Tensor, clock

Func = Callable[..., Any]
Argnums = int | tuple[int, ...]


def differentiating() -> AbstractContextManager[None]:
    return override(transformed=True, inference=False, watching_since=next(clock))


def tensors_in(tree: Any, role: str, error: type[Exception] = RuntimeError) -> list[Tensor]:
    found = trees.leaves(tree)
    for leaf in found:
        if not isinstance(leaf, Tensor):
            raise error(f"the {role} must be tensors, and one is of type {type(leaf).__name__}")
    if not found:
        raise error(f"the {role} must be tensors, and there is none")
    return found


def split_aux(returned: Any, has_aux: bool) -> tuple[Any, Any]:
    if not has_aux:
        return returned, ()
    if not (isinstance(returned, tuple) and len(returned) == 2):
        raise RuntimeError("with has_aux=True, the function must return a tuple (output, aux)")
    if trees.leaves(returned[1]):
        tensors_in(returned[1], "auxiliary objects")
    return returned


def of_chosen(func: Func, args: Sequence[Any], argnums: Argnums) -> tuple[Func, Any]:
    """The function of the arguments that `argnums` names, which it takes as one; and those."""
    numbers = argnums if isinstance(argnums, tuple) else (argnums,)
    if not numbers or not all(isinstance(n, int) and -len(args) <= n < len(args) for n in numbers):
        raise RuntimeError(f"argnums={argnums!r} must name some of the {len(args)} arguments")
    places = [number % len(args) for number in numbers]
    if len(set(places)) < len(places):
        raise RuntimeError(f"the elements of argnums={argnums!r} must be unique")

    def partial(chosen: Any) -> Any:
        given = dict(zip(places, chosen if isinstance(argnums, tuple) else (chosen,), strict=True))
        return func(*(given.get(at, arg) for at, arg in enumerate(args)))

    return partial, trees.mapped(args.__getitem__, argnums)
