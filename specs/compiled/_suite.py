"""What each case of this suite declares to the host: the fields of its `Role`."""

from __future__ import annotations

from typing import Any, Mapping


def role(case: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    if case == "eager":
        return {"is_control": True}
    if "point" in arguments:
        subject, _, variant = case.partition("/")
        return {
            "subject": subject,
            "variant": variant,
            "setting": "torch.compile",
            "shares": f"{arguments['backend']} {subject}",
            "batch": 50,
            "is_heavy": True,
            "time": 60,  # The first case of a batch compiles it all.
        }
    if not case:  # It is about the compiler itself, so there is no eager case to compare with.
        return {"shares": "the compiler", "is_heavy": True, "time": 3}
    return {
        "setting": "torch.compile",
        "variant": case,
        "control": "eager",
        "shares": "the compiler",  # A second one would build everything again.
        "is_heavy": True,
        "time": 15 if case == "inductor" else 1,  # Its first case builds C++ headers.
    }
