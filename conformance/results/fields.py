"""Take typed fields out of decoded JSON. A ValueError names the key that is wrong."""

from typing import Any

from conformance.results import TargetInfo


def get(data: object, key: str, kind: type, default: Any = None) -> Any:
    """Without a default, the key is required."""
    if not isinstance(data, dict):
        raise ValueError(f"expected an object with {key!r}")
    value = data.get(key)
    if value is None and default is not None:
        return default
    if type(value) is not kind:
        raise ValueError(f"{key!r} is missing or is not a {kind.__name__}")
    return value


def texts(data: object, key: str) -> tuple[str, ...]:
    values = get(data, key, list, [])
    if not all(isinstance(value, str) for value in values):
        raise ValueError(f"{key!r} is not a list of strings")
    return tuple(values)


def target_info(data: object) -> TargetInfo:
    name, version = (get(data, key, str, "unknown") for key in ("name", "version"))
    details = (get(data, key, str, "") for key in ("python", "device", "platform"))
    return TargetInfo(name, version, *details)
