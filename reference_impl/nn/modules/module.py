"""Parameters, and the modules that hold them as attributes."""

from collections.abc import Callable, Iterator
from typing import Any, Self

from ...autograd.function import Function
from ...graph import Gradients, Hook, Hooks, RemovableHandle
from ...lacks import Incomplete, refuse_keywords
from ...modes import modes, override
from ...tensors import Tensor


class Parameter(Tensor):
    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        super().__init__(() if data is None else data.array)
        if data is not None:
            self.inference, self.version = data.inference, data.version
        self.requires_grad_(requires_grad)


class BackwardHookFunction(Function):
    """Passes tensors through one node, on which a module's backward hooks can be hung."""

    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.mark_non_differentiable(*(tensor for tensor in tensors if not tensor.requires_grad))
        return tensors

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        return grad_outputs


def _watch(values: tuple[Any, ...], hook: Callable[[Gradients], Gradients]) -> tuple[Any, ...]:
    """Arrange for `hook` to see, and replace, the gradients of all these values at once."""
    places = [at for at, value in enumerate(values) if isinstance(value, Tensor)]
    if not any(values[at].requires_grad for at in places):
        return values
    watched = dict(
        zip(places, BackwardHookFunction.apply(*(values[at] for at in places)), strict=True)
    )

    def relay(grad_inputs: Gradients, grad_outputs: Gradients) -> Gradients:
        known = dict(zip(places, grad_outputs, strict=True))
        replaced = hook(tuple(known.get(at) for at in range(len(values))))
        return tuple(replaced[at] for at in places)

    next(each.grad_fn for each in watched.values() if each.requires_grad).register_hook(relay)
    return tuple(watched.get(at, value) for at, value in enumerate(values))


_hooks_of_all_modules = Hooks()


def register_module_full_backward_hook(hook: Hook) -> RemovableHandle:
    return _hooks_of_all_modules.add(hook)


class Module(Incomplete):
    forward: Callable[..., Any]

    def __init__(self) -> None:
        self.training = True
        self._buffer_names: list[str] = []
        self._backward_hooks = Hooks()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        hooks = [*_hooks_of_all_modules, *self._backward_hooks]
        if not (modes.grad and hooks):
            return self.forward(*args, **kwargs)
        grad_outputs: Gradients = ()

        def at_inputs(grads: Gradients) -> Gradients:
            for hook in hooks if grad_outputs else ():  # outputs in a container are not seen
                grads = hook(self, grads, grad_outputs) or grads
            return grads

        def at_outputs(grads: Gradients) -> Gradients:
            nonlocal grad_outputs
            grad_outputs = grads
            if watched is args:  # no gradient will reach the inputs
                at_inputs((None,) * len(args))
            return grads

        watched = _watch(args, at_inputs)
        returned = self.forward(*watched, **kwargs)
        if isinstance(returned, tuple):
            return _watch(returned, at_outputs)
        return _watch((returned,), at_outputs)[0]

    def register_full_backward_hook(self, hook: Hook, **unknown: object) -> RemovableHandle:
        refuse_keywords(unknown)
        return self._backward_hooks.add(hook)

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

    def _named(self, wanted: Callable[["Module", str, object], bool]) -> Iterator[tuple[str, Any]]:
        seen = set()
        for prefix, module in self.named_modules():
            for name, value in vars(module).items():
                if value is not None and wanted(module, name, value) and id(value) not in seen:
                    seen.add(id(value))
                    yield f"{prefix}.{name}".lstrip("."), value

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        return self._named(lambda module, name, value: isinstance(value, Parameter))

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        return self._named(lambda module, name, value: name in module._buffer_names)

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
