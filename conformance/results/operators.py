"""The names of the operators suite: `operator.LAW [OPERATOR/POINT]`."""

import shlex

from conformance.results import topic_of

OPERATOR = "operator"
RAISES = "an exception"  # What a law records in place of a derivative that the target refused.
REFUSALS = "tensors whose change makes backward raise"  # A label of operator.mutation.


def is_operator_law(claim: str) -> bool:
    return topic_of(claim) == OPERATOR


def operator_of(case: str) -> str:
    return case.partition("/")[0]


def law_of(claim: str) -> str:
    return claim.partition(".")[2]


def reproduce_command(claim: str, case: str) -> str:
    """A law has thousands of cases, so its reproducer is for one of them."""
    chosen = f" --case {shlex.quote(case)}" if is_operator_law(claim) and case else ""
    return f"conformance show {claim}{chosen} --repro"
