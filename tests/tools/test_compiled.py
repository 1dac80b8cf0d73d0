import re

from conformance.catalog import load_catalog
from conformance.shipped import Suite
from reports.tools.compiled import MENTIONS
from reports.tools.generate import REPORTS


def test_the_committed_report_has_every_claim_and_every_cause():
    catalog = load_catalog(suites=[Suite.COMPILED])
    report = (REPORTS / "compiled.md").read_text()
    regions = {id for id, claim in catalog.claims.items() if "eager" in claim.cases}
    causes = {fault.cause for fault in catalog.faults if fault.claim in regions}
    stale = "reports/compiled.md is stale: run `make compiled`"
    assert set(re.findall(r"`(compiled\.[\w-]+)`", report)) == regions, stale
    assert set(re.findall(r"^### Cause \d+: (.*)", report, re.M)) == causes, stale
    assert MENTIONS.keys() <= causes
