"""Turn findings into the observations of a claim. Nothing else in the laws knows of claims."""

from __future__ import annotations

from typing import Iterable

from conformance.laws.findings import Finding
from conformance.probe.observing import expect_with_bound, observe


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
