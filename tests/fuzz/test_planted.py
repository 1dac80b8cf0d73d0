import pytest

from reports.tools.mutants.faults import load_faults
from tests.fuzz import planted


def test_every_label_names_a_planted_fault():
    faults = load_faults()
    patterns = planted.unreachable_patterns()
    assert [p for p in patterns if not any(planted.matches(f, [p]) for f in faults)] == []


@pytest.mark.slow
def test_a_fault_of_each_area_is_found_and_reduced():
    names = [
        "backward.last-gradient-wins",
        "function.mark-ignored",
        "hooks.newest-hook-first",
        "leaves.retain-overwrites",
        "modes.exit-enables-grad",
        "rules.relu-passes-at-zero",
        "saved.version-off-by-one",
        "views.base-not-rebased",
    ]
    faults = [fault for fault in planted.reachable_faults() if fault.name in names]
    small = [
        fault.name
        for fault, finding in planted.hunt(faults)
        if finding and finding.statements <= planted.MAX_STATEMENTS
    ]
    assert small == names
