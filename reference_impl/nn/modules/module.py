"""Parameters, and the modules that hold them as attributes."""

from collections.abc import Callable, Iterator
from typing import Any, Self

from ...graph import Hook, RemovableHandle
from ...lacks import Incomplete
from ...modes import modes, override
from ...tensors import Tensor
from .backward_hooks import WatchedCall, hook_last_node
from .hooks import ModuleHooks, call_after_failure, new_arguments


class Parameter(Tensor):
    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        super().__init__(() if data is None else data.array)
        if data is not None:
            self.inference, self.version = data.inference, data.version
        self.requires_grad_(requires_grad)


_of_all_modules = ModuleHooks()


def register_module_forward_pre_hook(hook: Hook) -> RemovableHandle:
    return _of_all_modules.add_forward_pre(hook, prepend=False, with_kwargs=False)


def register_module_forward_hook(
    hook: Hook, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    return _of_all_modules.add_forward(hook, False, with_kwargs, always_call)


def register_module_full_backward_pre_hook(hook: Hook) -> RemovableHandle:
    return _of_all_modules.backward_pre.add(hook)


def register_module_full_backward_hook(hook: Hook) -> RemovableHandle:
    return _of_all_modules.add_backward(hook, prepend=False, full=True)


def register_module_backward_hook(hook: Hook) -> RemovableHandle:
    return _of_all_modules.add_backward(hook, prepend=False, full=False)


class Module(Incomplete):
    forward: Callable[..., Any]

    def __init__(self) -> None:
        self.training = True
        self._buffer_names: list[str] = []
        self._hooks = ModuleHooks()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        everyones, own = _of_all_modules, self._hooks
        backward_pre = [*everyones.backward_pre, *own.backward_pre]
        backward = [*everyones.backward, *own.backward]
        watched = WatchedCall(self, backward_pre, backward)
        is_watched = modes.grad and bool(backward_pre or backward)
        waiting, output = [*everyones.forward, *own.forward], None
        try:
            for hook in [*everyones.forward_pre, *own.forward_pre]:
                args, kwargs = new_arguments(hook(self, args, kwargs), args, kwargs)
            args = watched.watch_inputs(args) if is_watched else args
            output = self.forward(*args, **kwargs)
            while waiting:
                answer = waiting.pop(0)(self, args, kwargs, output, failed=False)
                output = output if answer is None else answer
        except Exception:
            for hook in waiting:
                call_after_failure(hook, self, args, kwargs, output)
            raise
        for hook in [*everyones.last_node, *own.last_node]:
            hook_last_node(self, output, hook)
        return watched.watch_outputs(output) if is_watched else output

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        return self._hooks.add_forward_pre(hook, prepend, with_kwargs)

    def register_forward_hook(
        self,
        hook: Hook,
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> RemovableHandle:
        return self._hooks.add_forward(hook, prepend, with_kwargs, always_call)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        return self._hooks.backward_pre.add(hook, prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        return self._hooks.add_backward(hook, prepend, full=True)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        return self._hooks.add_backward(hook, prepend=False, full=False)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        setattr(self, name, param)

    def register_buffer(self, name: str, tensor: Tensor | None) -> None:
        self._buffer_names.append(name)
        setattr(self, name, tensor)

    def children(self) -> Iterator["Module"]:
        return (value for value in vars(self).values() if isinstance(value, Module))

    def named_modules(self, prefix: str = "") -> Iterator[tuple[str, "Module"]]:
        yield prefix, self
        for name, value in vars(self).items():
            if isinstance(value, Module):
                yield from value.named_modules(f"{prefix}.{name}".lstrip("."))

    def get_submodule(self, target: str) -> "Module":
        if (found := dict(self.named_modules()).get(target)) is None:
            raise AttributeError(f"this module has no submodule {target}")
        return found

    def _named(
        self, wanted: Callable[["Module", str, object], bool], once: bool
    ) -> Iterator[tuple[str, Any]]:
        seen = set()
        for prefix, module in self.named_modules():
            for name, value in vars(module).items():
                if value is not None and wanted(module, name, value) and id(value) not in seen:
                    if once:
                        seen.add(id(value))
                    yield f"{prefix}.{name}".lstrip("."), value

    def named_parameters(self, *, remove_duplicate: bool = True) -> Iterator[tuple[str, Parameter]]:
        return self._named(
            lambda module, name, value: isinstance(value, Parameter), remove_duplicate
        )

    def named_buffers(self, *, remove_duplicate: bool = True) -> Iterator[tuple[str, Tensor]]:
        return self._named(
            lambda module, name, value: name in module._buffer_names, remove_duplicate
        )

    def parameters(self) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters())

    def buffers(self) -> Iterator[Tensor]:
        return (buffer for _, buffer in self.named_buffers())

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in self.parameters():
            if set_to_none:
                parameter.grad = None
            elif parameter.grad is not None:
                with override(grad=False):
                    parameter.grad.detach_().zero_()
