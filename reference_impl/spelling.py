"""PyTorch's spelling of the operations: as functions, methods, operators and in-place forms."""

from collections.abc import Callable
from typing import Any

from .autograd import backward
from .dtypes import DType
from .in_place import in_place
from .operations import (
    arithmetic,
    choice,
    copies,
    factories,
    indexing,
    logic,
    pointwise,
    reading,
    reductions,
    shapes,
)
from .tensors import Tensor

Table = dict[str, Callable[..., Any]]


def _take(module: object, names: str) -> Table:
    return {name: getattr(module, name) for name in names.split()}


_WITH_IN_PLACE_FORM = (
    _take(arithmetic, "add sub mul div neg pow square reciprocal hypot")
    | _take(pointwise, "exp log sqrt sin cos tanh sigmoid")
    | _take(pointwise, "sign floor round abs relu")
    | _take(choice, "masked_fill clamp clamp_min clamp_max")
    | {"clip": choice.clamp}
)
_IN_PLACE = {f"{name}_": in_place(each) for name, each in _WITH_IN_PLACE_FORM.items()}
_FUNCTIONS_AND_METHODS: Table = (
    _WITH_IN_PLACE_FORM
    | _take(arithmetic, "rsub dot mv mm matmul outer")
    | _take(choice, "maximum minimum fmax")
    | _take(logic, "eq ne lt le gt ge isnan isinf isfinite any all equal allclose")
    | _take(logic, "logical_not logical_and logical_or")
    | _take(reductions, "sum mean std norm amax amin max min")
    | _take(reductions, "argsort sort")
    | _take(shapes, "reshape flatten squeeze unsqueeze permute transpose t select")
    | _take(shapes, "unbind split chunk")
    | _take(factories, "zeros_like")
    | _take(copies, "clone")
    | _take(reading, "numel is_floating_point")
    | {"relu_": _IN_PLACE["relu_"]}
)
FUNCTIONS = (
    _FUNCTIONS_AND_METHODS
    | _take(choice, "where")
    | _take(shapes, "cat stack")
    | _take(factories, "tensor full eye arange zeros ones empty")
    | _take(factories, "rand randn empty_like ones_like full_like rand_like randn_like")
    | _take(factories, "manual_seed get_rng_state set_rng_state")
    | _take(Tensor, "detach is_inference")
)


def _backward(
    x: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
    **options: bool,
) -> None:
    backward(x, gradient, retain_graph, create_graph, None, inputs, **options)


def _converter(dtype: DType) -> Callable[[Tensor], Tensor]:
    return lambda x: copies.to(x, dtype)


_METHODS: Table = (
    _FUNCTIONS_AND_METHODS
    | _IN_PLACE
    | _take(shapes, "view view_as expand expand_as")
    | _take(reductions, "sum_to_size")
    | _take(copies, "is_contiguous contiguous to copy_ fill_ zero_")
    | _take(reading, "size stride dim data_ptr tolist item numpy")
    | {
        "backward": _backward,
        "where": lambda x, condition, other: choice.where(condition, x, other),
        "type_as": copies.to,
        "cpu": copies.to,
        "half": _converter(DType.float16),
        "float": _converter(DType.float32),
        "double": _converter(DType.float64),
        "int": _converter(DType.int32),
        "long": _converter(DType.int64),
        "bool": _converter(DType.bool),
    }
)
_OPERATORS: Table = {
    **{name: _METHODS[name] for name in ("add", "sub", "mul", "pow", "matmul", "neg", "abs")},
    **{name: _METHODS[name] for name in ("lt", "le", "gt", "ge")},
    **{f"i{name}": _METHODS[f"{name}_"] for name in ("add", "sub", "mul", "pow")},
    "eq": lambda x, y: logic.eq(x, y) if isinstance(y, Tensor | int | float) else NotImplemented,
    "ne": lambda x, y: logic.ne(x, y) if isinstance(y, Tensor | int | float) else NotImplemented,
    "truediv": arithmetic.div,
    "itruediv": _METHODS["div_"],
    "radd": arithmetic.add,
    "rsub": arithmetic.rsub,
    "rmul": arithmetic.mul,
    "rtruediv": lambda x, number: arithmetic.reciprocal(x) * number,
    "rpow": lambda x, number: arithmetic.pow(number, x),
    "invert": logic.bitwise_not,
    "and": logic.bitwise_and,
    "or": logic.bitwise_or,
    "getitem": indexing.getitem,
    "setitem": indexing.setitem,
    "iter": lambda x: iter(shapes.unbind(x)),
    "len": reading.length,
    "bool": lambda x: bool(reading.item(x)),
    "int": lambda x: int(reading.item(x)),
    "float": lambda x: float(reading.item(x)),
    "format": lambda x, spec: format(reading.item(x), spec) if x.ndim == 0 or spec else repr(x),
    "repr": reading.describe,
}


def attach_methods() -> None:
    attributes = {
        **_METHODS,
        **{f"__{name}__": function for name, function in _OPERATORS.items()},
        "T": property(lambda x: shapes.permute(x, tuple(reversed(range(x.ndim))))),
    }
    for name, attribute in attributes.items():
        setattr(Tensor, name, attribute)
