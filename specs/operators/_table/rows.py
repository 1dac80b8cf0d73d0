"""The notation of the table. A row names operators, their calls and their points.

In a call, `f` is the operator and `F` is `torch.nn.functional`. In a point, a tuple is a shape to
fill with ordinary numbers, and a list or a number is the tensor itself. Floats are differentiated
unless they are `fixed`. Later points take the inputs that they do not name from the first.
"""

from __future__ import annotations

import re
from math import inf, nan
from typing import Any, Callable, Iterator, Mapping, NamedTuple

from conformance import laws
from conformance.laws import Input, pattern, size_of

from .points import Point

TRAITS = {**laws.TRAITS, "complex": "takes complex inputs", "in-place": "has an in-place form"}
_OPERATOR, _FUNCTIONAL = re.compile(r"\bf\("), re.compile(r"\bF\.")


class Between(NamedTuple):
    low: float
    high: float
    shape: tuple[int, ...]


class Fixed(NamedTuple):
    data: Any


class Place(NamedTuple):
    kind: str
    inputs: Mapping[str, Any]
    change: Callable[[float, int], float] | None = None
    """Applied to each differentiated number that the point inherits, with its position."""


def between(low: float, high: float, *shape: int) -> Between:
    return Between(low, high, shape)


def positive(*shape: int) -> Between:
    return Between(0.2, 3.0, shape)


def fixed(data: Any) -> Fixed:
    return Fixed(data)


def _of_kind(kind: str) -> Callable[..., Place]:
    return lambda **inputs: Place(kind, inputs)


at = _of_kind(laws.SPECIAL)
far = _of_kind(laws.FAR)
extreme = _of_kind(laws.EXTREME)
kink = _of_kind(laws.KINK)
edge = _of_kind(laws.EDGE)
undefined = _of_kind(laws.OPEN)

ZEROS = {"zeros": Place(laws.SPECIAL, {}, lambda value, index: 0.0)}
ONES = {"ones": Place(laws.SPECIAL, {}, lambda value, index: 1.0)}
LARGE = {"large": Place(laws.FAR, {}, lambda value, index: round(value * 20, 6))}
TINY = {"tiny": Place(laws.FAR, {}, lambda value, index: float(f"{value}e-7"))}
VAST = {"vast": Place(laws.EXTREME, {}, lambda value, index: round(value * 900, 6))}
HUGE = {"huge": Place(laws.EXTREME, {}, lambda value, index: float(f"{value}e170"))}
MINUTE = {"minute": Place(laws.EXTREME, {}, lambda value, index: float(f"{value}e-170"))}
NOT_FINITE = {
    "nan": Place(laws.OPEN, {}, lambda value, index: value if index else nan),
    "infinite": Place(laws.OPEN, {}, lambda value, index: (inf, -inf, value)[min(index, 2)]),
}


def row(
    names: str,
    calls: str | Mapping[str, str],
    ordinary: Place,
    others: Mapping[str, Place] | None = None,
    *,
    also: Mapping[str, str] | None = None,
    traits: str = "",
) -> list[Point]:
    """Each of `calls` at every point, and each of `also` at the ordinary one."""
    own = tuple(traits.split())
    if not set(own) <= set(TRAITS):
        raise ValueError(f"{names}: the traits are {', '.join(TRAITS)}, not {traits}")
    calls = {"": calls} if isinstance(calls, str) else calls
    base = _inputs(ordinary.inputs)
    kind = laws.ORDINARY if ordinary.kind == laws.SPECIAL else ordinary.kind
    first = {laws.ORDINARY: (kind, base)} if base else {}
    rest = {name: (place.kind, _changed(base, place)) for name, place in (others or {}).items()}
    found = []
    for group, places in ((calls, {**first, **rest}), (also or {}, first)):
        for variant, call in group.items():
            used = set(re.findall(r"\b\w+\b(?!=)", call)) | ({"x"} if "Tensor." in names else set())
            for name, kind, inputs in _with_complex(places, used, "complex" in own):
                title = f"{variant}-{name}" if variant else name
                title = variant if variant and name == laws.ORDINARY else title
                found.append(Point("", title, kind, call, inputs, own))
    return [for_operator(point, name) for name in names.split() for point in found]


def only(
    names: str, calls: str | Mapping[str, str], places: Mapping[str, Place], traits: str = ""
) -> list[Point]:
    """Further points of operators that already have a row."""
    return row(names, calls, at(), places, traits=traits)


def public_name(name: str) -> str:
    return f"nn.functional{name[1:]}" if name.startswith("F.") else name


def for_operator(point: Point, name: str) -> Point:
    name = public_name(name)
    spelled = f"x.{name[len('Tensor.') :]}(" if name.startswith("Tensor.") else f"torch.{name}("
    call = _FUNCTIONAL.sub("torch.nn.functional.", _OPERATOR.sub(spelled, point.call))
    return point._replace(operator=name, call=call)


def _with_complex(
    places: Mapping[str, tuple[str, dict[str, Input]]], used: set[str], has_complex: bool
) -> Iterator[tuple[str, str, tuple[Input, ...]]]:
    for name, (kind, all_inputs) in places.items():
        inputs = tuple(each for each in all_inputs.values() if each.name in used)
        yield name, kind, inputs
        if has_complex and name == laws.ORDINARY:
            turned = tuple(_turned(each, 1.0, 4 * start) for start, each in enumerate(inputs))
            yield "complex", laws.SPECIAL, turned
        elif has_complex and name == "zeros" and kind == laws.SPECIAL:
            yield f"complex-{name}", kind, tuple(_turned(each, 0.0, 0) for each in inputs)


def _turned(real: Input, size: float, start: int) -> Input:
    if real.dtype != "float64":
        return real
    parts = zip(real.values, pattern(len(real.values), 2 + start, 3))
    values = tuple(complex(value, size * part / 2 + 0.0) for value, part in parts)
    return real._replace(values=values, dtype="complex128")


def _changed(base: dict[str, Input], place: Place) -> dict[str, Input]:
    inputs, position = dict(base), 0
    for name, each in base.items():
        if place.change and each.varies:
            values = tuple(place.change(v, index) for index, v in enumerate(each.values, position))
            inputs[name] = each._replace(values=values)
            position += len(values)
    return {**inputs, **_inputs(place.inputs, drawn=61)}


def _inputs(given: Mapping[str, Any], drawn: int = 0) -> dict[str, Input]:
    inputs = {}
    for name, data in given.items():
        varies = not isinstance(data, Fixed)
        data = data if varies else data.data
        if isinstance(data, tuple):
            low, high, shape = data if isinstance(data, Between) else (-1.97, 1.99, data)
            values = [_ordinary(drawn + index, low, high) for index in range(size_of(shape))]
            drawn += len(values)
        else:
            shape, values = (), [data]
            while values and isinstance(values[0], list):
                shape, values = (*shape, len(values[0])), [v for each in values for v in each]
        kinds = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}
        dtype = kinds[type(values[0])] if values else "float64"
        inexact = dtype in ("float64", "complex128")
        inputs[name] = Input(name, tuple(shape), tuple(values), dtype, varies and inexact)
    return inputs


def _ordinary(index: int, low: float, high: float) -> float:
    """Powers of 29 modulo 101 give 100 different numbers with no pattern that matters here."""
    return round(low + (high - low) * (pow(29, index + 4, 101) - 1) / 99, 2)
