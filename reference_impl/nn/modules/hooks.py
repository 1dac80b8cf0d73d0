"""The lists of hooks that a module has, and what the answers of forward hooks mean."""

import warnings
from dataclasses import dataclass, field
from typing import Any

from ...graph import Hook, Hooks, RemovableHandle


@dataclass(frozen=True)
class ModuleHooks:
    """Forward hooks of both kinds are kept in the form that is given the keywords."""

    forward_pre: Hooks = field(default_factory=Hooks)
    forward: Hooks = field(default_factory=Hooks)
    backward_pre: Hooks = field(default_factory=Hooks)
    backward: Hooks = field(default_factory=Hooks)
    last_node: Hooks = field(default_factory=Hooks)

    def add_forward_pre(self, hook: Hook, prepend: bool, with_kwargs: bool) -> RemovableHandle:
        def without_kwargs(module: object, args: Any, kwargs: Any) -> Any:
            if (answer := hook(module, args)) is None:
                return None
            return answer if isinstance(answer, tuple) else (answer,), kwargs

        return self.forward_pre.add(hook if with_kwargs else without_kwargs, prepend)

    def add_forward(
        self, hook: Hook, prepend: bool, with_kwargs: bool, always_call: bool
    ) -> RemovableHandle:
        def call(module: object, args: Any, kwargs: Any, output: Any, failed: bool) -> Any:
            if failed and not always_call:
                return None
            return hook(module, args, kwargs, output) if with_kwargs else hook(module, args, output)

        return self.forward.add(call, prepend)

    def add_backward(self, hook: Hook, prepend: bool, full: bool) -> RemovableHandle:
        if self.last_node if full else self.backward:
            raise RuntimeError("full backward hooks and the deprecated ones cannot be mixed")
        return (self.backward if full else self.last_node).add(hook, prepend)


def new_arguments(answer: Any, args: Any, kwargs: Any) -> tuple[Any, Any]:
    if answer is None:
        return args, kwargs
    if not (isinstance(answer, tuple) and len(answer) == 2):
        raise RuntimeError("a pre-hook with_kwargs must return None or (new_args, new_kwargs)")
    return answer


def call_after_failure(hook: Hook, *arguments: Any) -> None:
    """The first error is the one that goes on."""
    try:
        hook(*arguments, failed=True)
    except Exception as error:
        warnings.warn(f"a hook with always_call=True failed too: {error}", stacklevel=2)
