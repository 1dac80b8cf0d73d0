"""The ways in which a claim of the `compiled` suite is run. Each is the name of a case."""

from enum import StrEnum

from conformance.results import topic_of


class Backend(StrEnum):
    EAGER = "eager"  # the control, which is not compiled at all
    AOT_EAGER = "aot_eager"
    INDUCTOR = "inductor"


def backend_of(claim: str, case: str) -> Backend | None:
    return Backend(case) if topic_of(claim) == "compiled" and case in set(Backend) else None
