"""What each case of this suite declares to the host: the fields of its `Role`."""

from __future__ import annotations

from typing import Any, Mapping


def role(case: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    behaviour, features = arguments["behaviour"], arguments["features"]
    # A worker's first case reads and rewrites core's files.
    shared = {"shares": behaviour.name, "is_heavy": True, "time": 6}
    if not features:
        return {"is_control": True, "beside": behaviour.subject, **shared}
    return {
        "setting": features[0],
        "beside": features[1] if features[1:] else behaviour.subject,
        "control": f"{behaviour.name}/alone",
        **shared,
    }
