"""Compare and print the values that workers encode."""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from conformance.results.packed import preview


class Tolerance(NamedTuple):
    relative: float
    around_zero: float
    """For a number that should be exactly zero."""
    absolute: float = 0.0

    def allows(self, observed: float, documented: float) -> bool:
        if isinstance(observed, int) and isinstance(documented, int):
            return observed == documented
        if documented == 0:
            return abs(observed) <= max(self.around_zero, self.absolute)
        return math.isclose(observed, documented, rel_tol=self.relative, abs_tol=self.absolute)


_DOUBLE = Tolerance(1e-9, 1e-12)
_SINGLE = Tolerance(1e-5, 1e-6)
_HALF = Tolerance(1e-2, 1e-3)
_NUMBERS = (int, float)


def tolerance_for(tensors: Sequence[str]) -> Tolerance:
    """That of the coarsest dtype. A Python float may have come from single precision."""
    dtypes = {tensor.partition("[")[0] for tensor in tensors}
    if dtypes & {"float16", "bfloat16"}:
        return _HALF
    return _DOUBLE if dtypes and dtypes <= {"float64", "complex128"} else _SINGLE


def agrees(observed: Any, documented: Any, tolerance: Tolerance = _SINGLE) -> bool:
    """Equal but for float noise. NaN, None and True each equal only themselves."""
    return alike(observed, documented, tolerance.allows)


def alike(a: Any, b: Any, is_close: Callable[[float, float], bool]) -> bool:
    """Of one structure, with numbers that are close and all else equal."""
    if type(a) in _NUMBERS and type(b) in _NUMBERS:
        return is_close(a, b)
    if type(a) is not type(b):
        return False
    if isinstance(a, list):
        return len(a) == len(b) and all(alike(x, y, is_close) for x, y in zip(a, b, strict=True))
    if isinstance(a, dict):
        # Each implementation names its classes as it likes.
        return a.keys() == b.keys() and all(
            tag == "object" or alike(a[tag], b[tag], is_close) for tag in a
        )
    return bool(a == b)


def show(value: Any, digits: int = 7) -> str:
    """The value as Python would spell it, with floats rounded to `digits`."""
    match value:
        case float():
            return repr(float(f"{value:.{digits}g}") + 0.0)  # Adding zero drops the sign of -0.0.
        case str():
            return json.dumps(value, ensure_ascii=False)
        case list():
            return "[" + ", ".join(show(item, digits) for item in value) + "]"
        case dict():
            return _show_tagged(value, digits)
    return str(value)


def _show_tagged(value: dict[str, Any], digits: int) -> str:
    match value:
        case {"float": str(name)}:
            return name
        case {"complex": [real, imaginary]}:
            return f"complex({show(real, digits)}, {show(imaginary, digits)})"
        case {"set": list(items)}:
            return f"set({show(items, digits)})"
        case {"dict": list(pairs)}:
            return f"dict({show(pairs, digits)})"
        case {"packed": {"pieces": _} as packed}:
            return preview(packed)
        case {"object": str(name)}:
            return f"<{name}>"
        case {"unstated": True}:
            return "(none)"
        case {"raises": name}:
            return f"raises {name}" if name else "no exception"
        case {"warns": name}:
            return f"warns {name}" if name else "no warning"
    return json.dumps(value)


def shortened(text: str, most: int = 200) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[:most] + "..."


def show_apart(*values: Any) -> list[str]:
    """The values, with more digits where rounding would make different ones look alike."""
    short = [show(value) for value in values]
    exact = [show(value, 17) for value in values]
    hidden = any(
        short[i] == short[j] and not agrees(values[i], values[j], _DOUBLE)
        for i in range(len(values))
        for j in range(i)
    )
    return exact if hidden else short
