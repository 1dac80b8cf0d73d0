"""A few ready-made modules."""

from collections.abc import Iterator
from typing import Any

from ...operations.factories import zeros
from ...tensors import Tensor
from .. import functional, init
from .module import Module, Parameter


class Linear(Module):
    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = Parameter(zeros(out_features, in_features))
        self.bias = Parameter(zeros(out_features)) if bias else None
        for parameter in self.parameters():
            init.uniform_(parameter, -(in_features**-0.5), in_features**-0.5)

    def forward(self, input: Tensor) -> Any:
        return functional.linear(input, self.weight, self.bias)


class _Function(Module):
    """A function of `nn.functional` with its arguments."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        self.args, self.kwargs = args, kwargs

    def forward(self, input: Tensor) -> Any:
        name = type(self).__name__.lower()
        mode = {"training": self.training} if name == "dropout" else {}
        return getattr(functional, name)(input, *self.args, **self.kwargs, **mode)


Dropout, ReLU, Sigmoid, Tanh = (
    type(name, (_Function,), {}) for name in ("Dropout", "ReLU", "Sigmoid", "Tanh")
)


class Sequential(Module):
    def __init__(self, *layers: Module) -> None:
        super().__init__()
        for number, layer in enumerate(layers):
            setattr(self, str(number), layer)

    def __iter__(self) -> Iterator[Module]:
        return self.children()

    def __getitem__(self, number: int) -> Module:
        return list(self)[number]

    def forward(self, input: Any) -> Any:
        for layer in self:
            input = layer(input)
        return input
