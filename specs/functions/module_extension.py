"""Writing a module: its parameters, and its use of built-in operations or of a custom Function."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect

EXTENDING = "notes/extending"


@claim("module-extension.plain-function", docs=EXTENDING)
def python_function_needs_no_backward(torch: Torch) -> None:
    """A Python function made of built-in operations is differentiated without any backward()."""

    def horner(x: Any, coefficients: list[float]) -> Any:
        total = 0.0
        for coefficient in coefficients:
            total = x * total + coefficient
        return total

    x = torch.tensor(2.0, requires_grad=True)
    horner(x, [3.0, 5.0, 7.0]).backward()
    expect(x.grad, 17.0)


@claim("module-extension.needs-no-function", docs=EXTENDING)
def module_of_builtin_operations_is_trainable(torch: Torch) -> None:
    """A new module needs no Function of its own: built-in operations give it its gradients."""

    class Gain(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.gain = torch.nn.Parameter(torch.tensor([2.0, 3.0]))

        def forward(self, x: Any) -> Any:
            return x * self.gain * self.gain

    module = Gain()
    module(torch.tensor([5.0, 7.0])).sum().backward()
    expect(module.gain.grad, [20.0, 42.0])


@claim("module-extension.wraps-a-function", docs=EXTENDING)
def module_passes_its_parameters_to_a_function(torch: Torch) -> None:
    """A parameter that forward() hands to a Function gets that Function's gradient."""

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, gain: Any) -> Any:
            ctx.save_for_backward(x, gain)
            return x * gain

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            x, gain = ctx.saved_tensors
            return grad * gain, grad * x

    class Gain(torch.nn.Module):
        def __init__(self, initial: list[float]) -> None:
            super().__init__()
            self.gain = torch.nn.Parameter(torch.tensor(initial))

        def forward(self, x: Any) -> Any:
            return Product.apply(x, self.gain)

    module = Gain([2.0, 3.0])
    x = torch.tensor([5.0, 7.0], requires_grad=True)
    module(x).sum().backward()
    expect(module.gain.grad, [5.0, 7.0])
    expect(x.grad, [2.0, 3.0])


@claim("module-extension.only-forward-is-needed", docs=EXTENDING)
def module_needs_no_init(torch: Torch) -> None:
    """A module without parameters can leave out __init__() and define forward() alone."""

    class Square(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            return x * x

    x = torch.tensor(3.0, requires_grad=True)
    Square()(x).backward()
    expect(x.grad, 6.0)


@claim("module-extension.parameters-are-registered", docs=EXTENDING)
def assigning_a_parameter_registers_it(torch: Torch) -> None:
    """An assigned Parameter requires grad and is in parameters(); an assigned tensor is not."""

    class Mixed(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.weight = torch.nn.Parameter(torch.tensor([2.0]))
            self.plain = torch.tensor([3.0], requires_grad=True)
            self.bias = torch.nn.Parameter(torch.tensor([5.0]))

    parameters = list(Mixed().parameters())
    expect(parameters, [[2.0], [5.0]])
    expect([parameter.requires_grad for parameter in parameters], [True, True])


@claim("module-extension.buffers-are-not-parameters", docs=EXTENDING)
def buffer_and_absent_parameter_are_not_listed(torch: Torch) -> None:
    """parameters() lists neither a buffer nor a parameter that was registered as None."""

    class Mixed(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.register_buffer("running", torch.tensor([3.0]))
            self.register_parameter("bias", None)
            self.weight = torch.nn.Parameter(torch.tensor([2.0]))

    module = Mixed()
    expect(list(module.parameters()), [[2.0]])
    expect([module.running, module.bias], [[3.0], None])


@claim("module-extension.shared-parameter", docs=EXTENDING)
def a_shared_parameter_is_listed_once(torch: Torch) -> None:
    """parameters() lists a parameter once, even if a submodule holds it too."""
    module = torch.nn.Module()
    module.inner = torch.nn.Module()
    module.weight = module.inner.weight = torch.nn.Parameter(torch.tensor([2.0]))
    module.inner.bias = torch.nn.Parameter(torch.tensor([5.0]))
    expect(list(module.parameters()), [[2.0], [5.0]])
