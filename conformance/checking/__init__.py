"""`check`: the laws, applied to a user's own callable in the user's own process.

`arguments` reads what was given, `harness` makes it a pure function, `preparing` finds out what
kind of subject that is, and `judging` applies the laws. Nothing here imports torch until it runs.
"""

import warnings
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from conformance.checking.arguments import Arguments
from conformance.checking.harness import Harness
from conformance.checking.judging import judged
from conformance.checking.outcome import CheckError, CheckResult
from conformance.checking.surroundings import Surroundings


def check(
    fn: Callable[..., Any],
    args: Any,
    kwargs: Mapping[str, Any] | None = None,
    *,
    wrt: Any = None,
    order: int = 2,
    surrogate: bool = False,
    raise_exception: bool = True,
) -> CheckResult:
    """Check the derivatives of `fn(*args, **kwargs)`, and leave everything as it was.

    Args:
        fn: Any callable, such as `MyFunction.apply`, a module or a custom operator.
        args: A tuple. Tensors may lie in nested lists, tuples, dicts and dataclasses.
        kwargs: The keyword arguments, likewise.
        wrt: The inputs to differentiate by: positions, names or the tensors themselves. By default
            they are the arguments that require grad, or all floating ones if none does, and the
            module's parameters that require grad.
        order: The highest derivative to check: 1, 2 or 3.
        surrogate: The gradient is not the slope on purpose, and only has to be consistent.
        raise_exception: Whether a check that does not pass raises, or only returns a false result.

    Returns:
        A result whose `verdicts` has one of `holds`, `refuted`, `unsupported`, `skipped` and
        `error` for each law, and whose text explains them.

    Raises:
        AssertionError: A law is refuted, or nothing could be decided. It has the `result`.
    """
    __tracebackhide__ = True
    if type(order) is not int or order not in (1, 2, 3):
        raise ValueError(f"order must be 1, 2 or 3, not {order!r}")
    torch = import_module("torch")
    import_module("torch.utils.checkpoint")
    arguments = Arguments(torch, fn, args, kwargs, wrt)
    with (
        warnings.catch_warnings(action="ignore"),  # As errors they would pass for refusals.
        torch.inference_mode(False),
        torch.enable_grad(),
        Surroundings(torch, arguments) as surroundings,
    ):
        result = judged(Harness(torch, arguments, surroundings), order, surrogate)
    if raise_exception and not result:
        raise CheckError(result)
    return result
