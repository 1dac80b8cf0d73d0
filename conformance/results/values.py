"""Compare and print the values that workers encode."""

import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from conformance.results.packed import preview


class Tolerance(NamedTuple):
    relative: float
    around_zero: float
    absolute: float = 0.0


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
    if type(observed) in _NUMBERS and type(documented) in _NUMBERS:
        return _is_close(observed, documented, tolerance)
    if type(observed) is not type(documented):
        return False
    if isinstance(observed, list):
        return len(observed) == len(documented) and all(
            agrees(a, b, tolerance) for a, b in zip(observed, documented, strict=True)
        )
    if isinstance(observed, dict):
        # Each implementation names its classes as it likes.
        return observed.keys() == documented.keys() and all(
            tag == "object" or agrees(observed[tag], documented[tag], tolerance) for tag in observed
        )
    return bool(observed == documented)


def _is_close(observed: float, documented: float, tolerance: Tolerance) -> bool:
    if isinstance(observed, int) and isinstance(documented, int):
        return observed == documented
    if documented == 0:
        return abs(observed) <= max(tolerance.around_zero, tolerance.absolute)
    return math.isclose(
        observed, documented, rel_tol=tolerance.relative, abs_tol=tolerance.absolute
    )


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
