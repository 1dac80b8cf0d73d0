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


class Identity(Module):
    def forward(self, input: Any) -> Any:
        return input


class Dropout(Module):
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        self.p, self.inplace = p, inplace

    def forward(self, input: Tensor) -> Any:
        return functional.dropout(input, self.p, self.training, self.inplace)


class ReLU(Module):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace

    def forward(self, input: Tensor) -> Any:
        return functional.relu(input, self.inplace)


class Sigmoid(Module):
    def forward(self, input: Tensor) -> Any:
        return input.sigmoid()


class Tanh(Module):
    def forward(self, input: Tensor) -> Any:
        return input.tanh()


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
