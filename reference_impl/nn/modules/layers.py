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


def _stateless(name: str, **defaults: object) -> type[Module]:
    """The layer that calls a function of `nn.functional` with the layer's attributes."""

    def __init__(self: Module, *args: object, **kwargs: object) -> None:
        Module.__init__(self)
        vars(self).update(defaults | dict(zip(defaults, args, strict=False)) | kwargs)

    def forward(self: Module, input: Tensor) -> Any:
        options = {key: getattr(self, key) for key in defaults}
        return getattr(functional, name.lower())(input, **options)

    return type(name, (Module,), {"__init__": __init__, "forward": forward})


Dropout = _stateless("Dropout", p=0.5, inplace=False, training=True)
ReLU = _stateless("ReLU", inplace=False)
Sigmoid, Tanh = _stateless("Sigmoid"), _stateless("Tanh")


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
