"""What each case of this suite declares to the host: the fields of its `Role`."""

from __future__ import annotations

from typing import Any, Mapping


def role(case: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """All the laws at one point share one measurement of its slopes."""
    subject, _, variant = case.partition("/")
    is_generated = "=" in variant  # The name of a generated call lists its choices.
    return {"subject": subject, "variant": variant, "shares": case, "is_generated": is_generated}
