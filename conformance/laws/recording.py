"""Turn findings into the observations of a claim. Nothing else in the laws knows of claims."""

from __future__ import annotations

from typing import Any, Iterable, Mapping, Sequence

from conformance.laws.findings import Finding
from conformance.probe.observing import Recording, expect_with_bound, observe


def record(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.error is not None:
            print(finding.error)  # A result keeps what was printed, and its fingerprint does not.
        if finding.remark:
            print(f"{finding.label}: {finding.remark}")
        if finding.right is None:
            observe(finding.label, finding.observed)
        else:
            bound = float(f"{finding.bound:.2g}")
            expect_with_bound(finding.observed, finding.right, finding.label, bound, finding.error)


def following_cases() -> Sequence[Mapping[str, Any]]:
    """The arguments of the claim's next cases in this worker, if its role asks for them."""
    return Recording.current.following if Recording.current else ()
