"""What each floating dtype can hold."""

from __future__ import annotations

from typing import Any, NamedTuple


class Format(NamedTuple):
    epsilon: float
    least: float
    """The least normal number."""
    most: float


FORMATS = {
    "float64": Format(2.0**-52, 2.3e-308, 1.7e308),
    "float32": Format(2.0**-23, 1.2e-38, 3.4e38),
    "bfloat16": Format(2.0**-7, 1.2e-38, 3.3e38),
    "float16": Format(2.0**-10, 6.2e-5, 65504.0),
}
COMPLEX = {"float64": "complex128", "float32": "complex64", "float16": "complex32"}


def name_of(dtype: Any) -> str:
    return str(dtype).rpartition(".")[2]


def format_of(dtype: Any) -> Format:
    name = name_of(dtype)
    real = next((real for real, each in COMPLEX.items() if each == name), name)
    return FORMATS.get(real, FORMATS["float64"])
