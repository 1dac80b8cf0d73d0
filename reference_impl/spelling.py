"""PyTorch's spelling of the operations: as functions, methods, operators and in-place forms."""

import functools
import inspect
import operator
from collections.abc import Callable
from enum import Flag, auto
from typing import Any

import numpy as np

from .autograd.differentiate import backward
from .dtypes import DType
from .in_place import in_place
from .lacks import refuse, refuse_keywords
from .modes import is_recording
from .operations import (
    arithmetic,
    choice,
    complex_numbers,
    copies,
    definitions,
    factories,
    indexing,
    logic,
    pointwise,
    reading,
    reductions,
    shapes,
)
from .operations.operands import Table
from .tensors import Tensor


class Trait(Flag):
    FUNCTION = auto()  # torch.exp(x), which also takes input= and out=
    METHOD = auto()  # x.exp()
    IN_PLACE = auto()  # x.exp_()
    REAL = auto()  # not defined for complex numbers
    DTYPE = auto()  # dtype= converts the input first


FUNCTION, METHOD, IN_PLACE, REAL, DTYPE = Trait
BOTH = FUNCTION | METHOD


def _take(module: object, names: str) -> Table:
    return {name: getattr(module, name) for name in names.split()}


def _backward(
    x: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
    **options: bool,
) -> None:
    backward(x, gradient, retain_graph, create_graph, None, inputs, **options)


DTYPES = {"half": DType.float16, "float": DType.float32, "double": DType.float64}
DTYPES |= {"cfloat": DType.complex64, "cdouble": DType.complex128}
DTYPES |= {"int": DType.int32, "long": DType.int64, "bool": DType.bool}

TABLE: list[tuple[Trait, Table]] = [
    (BOTH | IN_PLACE, _take(arithmetic, "add sub mul div pow") | definitions.WITH_IN_PLACE_FORM),
    (BOTH | IN_PLACE, pointwise.HOLOMORPHIC | _take(pointwise, "neg")),
    (BOTH | IN_PLACE, _take(choice, "masked_fill") | indexing.WRITERS),
    (BOTH | IN_PLACE | REAL, _take(arithmetic, "hypot atan2 remainder fmod")),
    (BOTH | IN_PLACE | REAL, pointwise.ON_REALS | _take(choice, "clamp")),
    (BOTH | IN_PLACE | DTYPE, _take(reductions, "cumsum cumprod")),
    (BOTH | DTYPE, _take(reductions, "sum mean prod norm")),
    (BOTH | DTYPE | REAL, _take(reductions, "softmax log_softmax")),
    (BOTH | REAL, _take(choice, "maximum minimum") | _take(arithmetic, "logaddexp") | logic.ORDER),
    (BOTH | REAL, _take(reductions, "amax amin max min argmax argmin argsort sort topk logsumexp")),
    (BOTH, _take(arithmetic, "dot mv mm matmul") | _take(reductions, "var std var_mean std_mean")),
    (BOTH, _take(complex_numbers, "conj conj_physical") | complex_numbers.POLAR_PARTS),
    (BOTH, _take(shapes, "reshape flatten squeeze unsqueeze permute movedim transpose t")),
    (BOTH, _take(shapes, "expand select narrow diagonal as_strided unbind split chunk")),
    (BOTH, _take(copies, "clone") | definitions.OTHERS | logic.TESTS),
    (BOTH, indexing.READERS | reading.QUERIES | factories.LIKE),
    (FUNCTION, _take(complex_numbers, "view_as_real view_as_complex") | complex_numbers.PARTS),
    (FUNCTION, _take(shapes, "cat stack broadcast_tensors") | complex_numbers.FROM_PARTS),
    (FUNCTION, _take(factories, "tensor as_tensor get_rng_state set_rng_state")),
    (FUNCTION, factories.SIZED | factories.OTHERS | _take(choice, "where")),
    (FUNCTION, _take(Tensor, "detach is_inference")),
    (METHOD, _take(shapes, "view unfold") | _take(reductions, "sum_to_size") | factories.NEW),
    (METHOD, _take(copies, "contiguous to copy_ fill_ zero_") | definitions.RANDOM_FILLS),
    (METHOD, _take(reading, "size stride storage_offset item numpy") | {"backward": _backward}),
    (METHOD, {"where": lambda x, condition, other: choice.where(condition, x, other)}),
    (METHOD, {"abs_": in_place(pointwise.real_abs), "type_as": copies.to, "cpu": copies.to}),
    (METHOD, {name: functools.partial(copies.to, dtype=dtype) for name, dtype in DTYPES.items()}),
]
_ALIASES = """
    clip=clamp multiply=mul divide=div true_divide=div subtract=sub negative=neg absolute=abs
    arcsin=asin arccos=acos arctan=atan arcsinh=asinh arccosh=acosh arctanh=atanh arctan2=atan2
    fix=trunc bmm=mm baddbmm=addmm ger=outer concat=cat concatenate=cat repeat=tile nelement=numel
    broadcast_to=expand swapaxes=transpose swapdims=transpose moveaxis=movedim ndimension=dim
"""
_KEYWORD_ALIASES = {"axis": "dim", "keepdims": "keepdim", "split_size_or_sections": "split_size"}


def spelt(name: str, traits: Trait, function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the checks and keywords that operations have in common."""
    real_only = REAL in traits
    signature = functools.cache(lambda: inspect.signature(function))

    def call(*args: Any, **kwargs: Any) -> Any:
        if real_only and any(isinstance(arg, Tensor) and arg.dtype.is_complex for arg in args):
            refuse(f"{name} for complex numbers")
        if not kwargs:
            return function(*args)
        kwargs = {_KEYWORD_ALIASES.get(key, key): value for key, value in kwargs.items()}
        known = signature().parameters
        if "input" in kwargs and "input" not in known:
            return call(kwargs.pop("input"), *args, **kwargs)
        if DTYPE in traits and "dtype" in kwargs:
            return call(args[0].to(dtype=kwargs.pop("dtype")), *args[1:], **kwargs)
        out = kwargs.pop("out", None)
        if all(each.kind is not each.VAR_KEYWORD for each in known.values()):
            refuse_keywords(kwargs.keys() - known)
        result = function(*args, **kwargs)
        return result if out is None else _stored(result, out)

    call.__name__ = name
    return call


def _stored(result: Any, out: Any) -> Tensor:
    if not isinstance(out, Tensor):
        refuse("out= for several results")
    if is_recording() and (result.requires_grad or out.requires_grad):
        raise RuntimeError("out= does not support automatic differentiation, yet grad is required")
    if out.shape != result.shape:
        out.data = out.new_empty(result.shape)
    return out.copy_(result)


FUNCTIONS: Table = {}
_METHODS: Table = {}
for _traits, _row in TABLE:
    _pairs = (pair.split("=") for pair in _ALIASES.split())
    _row = _row | {alias: _row[name] for alias, name in _pairs if name in _row}
    if IN_PLACE in _traits:
        _row |= {f"{name}_": in_place(each) for name, each in _row.items()}
    _row = {name: spelt(name, _traits, each) for name, each in _row.items()}
    FUNCTIONS |= _row if FUNCTION in _traits else {}
    _METHODS |= _row if METHOD in _traits else {}


def _equality(name: str) -> Callable[[Tensor, object], Any]:
    comparable = Tensor | int | float | complex
    return lambda x, y: _METHODS[name](x, y) if isinstance(y, comparable) else NotImplemented


def _reflected(name: str) -> Callable[[Tensor, object], Any]:
    return lambda x, number: FUNCTIONS[name](number, x)


_BINARY = {name: name for name in ("add", "sub", "mul", "pow")}
_BINARY |= {"truediv": "div", "mod": "remainder", "floordiv": "floor_divide"}
_OPERATORS: Table = {
    **{symbol: _METHODS[name] for symbol, name in _BINARY.items()},
    **{f"i{symbol}": _METHODS[f"{name}_"] for symbol, name in _BINARY.items()},
    **{f"r{symbol}": _reflected(name) for symbol, name in _BINARY.items()},
    **{name: _METHODS[name] for name in ("matmul", "neg", "abs", "lt", "le", "gt", "ge")},
    **{name: _METHODS[f"bitwise_{name}"] for name in ("and", "or", "xor")},
    **{name: _equality(name) for name in ("eq", "ne")},
    "radd": arithmetic.add,
    "rmul": arithmetic.mul,
    "rtruediv": lambda x, number: x.reciprocal() * number,
    "pos": lambda x: x,
    "invert": _METHODS["bitwise_not"],
    "getitem": indexing.getitem,
    "setitem": indexing.setitem,
    "iter": lambda x: iter(shapes.unbind(x)),
    "len": lambda x: len(x.array),
    "bool": lambda x: bool(x.item()),
    "int": lambda x: int(x.item()),
    "index": lambda x: operator.index(x.item()),
    "float": lambda x: float(x.item()),
    "complex": lambda x: complex(x.item()),
    "array": lambda x, dtype=None, copy=None: np.array(x.numpy(), dtype),
    "format": lambda x, spec: format(x.item(), spec) if x.ndim == 0 or spec else repr(x),
    "repr": reading.describe,
}
_PROPERTIES: Table = {
    "T": lambda x: x.permute(tuple(reversed(range(x.ndim)))),
    "mT": lambda x: x.transpose(-2, -1),
    "H": lambda x: x.T.conj(),
    "mH": lambda x: x.adjoint(),
}


def _part(view: Callable[[Tensor], Any]) -> property:
    return property(view, lambda z, values: view(z).copy_(values))


def attach_methods() -> None:
    attributes = {
        **_METHODS,
        **{f"__{name}__": function for name, function in _OPERATORS.items()},
        **{name: property(function) for name, function in _PROPERTIES.items()},
        **{name: _part(function) for name, function in complex_numbers.PARTS.items()},
    }
    for name, attribute in attributes.items():
        setattr(Tensor, name, attribute)
