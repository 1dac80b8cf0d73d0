import ast
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.catalog import load_catalog
from conformance.errors import UsageError
from reports.tools.mutants import scores
from reports.tools.mutants.faults import ENGINE, Fault, load_faults, planted
from reports.tools.mutants.reach import affected_lines
from reports.tools.mutants.trials import Trial, try_fault

ROOT = Path(__file__).parents[2]
REFUSAL = 'raise RuntimeError("a gradient is implied only for scalar outputs; pass one")'
SOURCE = """\
LIMIT = 3

@cached
def f(x, flag=False):
    if flag:
        return max(
            x,
            LIMIT,
        )
    return x
"""


def fault(old, new, **fields):
    return Fault("demo.fault", "A mistake.", "autograd/differentiate.py", ((old, new),), **fields)


def mutants(*arguments):
    command = [sys.executable, "-m", "reports.tools.mutants", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.fixture(scope="module")
def catalog():
    return load_catalog()


def test_every_fault_applies_exactly_once_and_makes_another_valid_program():
    mutated = set()
    faults = load_faults()
    for each in faults:
        source = (ENGINE / each.file).read_text(encoding="utf-8")
        planted_source = each.apply(source)
        ast.parse(planted_source, each.name)
        assert planted_source != source, each.name
        mutated.add(planted_source)
    assert len(mutated) == len(faults) >= 80


@pytest.mark.parametrize("source", ["", "ones ones"])
def test_a_patch_that_does_not_match_exactly_once_is_refused(source):
    with pytest.raises(UsageError, match=r"demo\.fault"):
        fault("ones", "zeros").apply(source)


def test_a_fault_is_planted_in_a_copy_that_is_then_removed():
    original = ENGINE / "autograd/differentiate.py"
    with planted(fault(REFUSAL, "pass")) as target:
        assert REFUSAL not in Path(target.source, "autograd/differentiate.py").read_text()
        assert REFUSAL in original.read_text()
    assert not Path(target.source).exists()


@pytest.mark.parametrize(
    ("new", "refuted"),
    [
        ("pass", ("backward.non-scalar",)),
        ('raise ValueError("not a scalar")', ("backward.non-scalar",)),
        ('raise RuntimeError("in other words")', ()),
        ("raise NotImplementedError", ()),
        ('__import__("os")._exit(1)', ()),
    ],
    ids=["silence", "wrong class", "wording", "unsupported", "crash"],
)
def test_only_a_refutation_of_behaviour_catches_a_fault(catalog, new, refuted):
    cases = catalog.select(["backward.non-scalar"])
    assert try_fault(fault(REFUSAL, new), ENGINE, catalog, cases).refuted == refuted


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("return x", "return 0", {10}),
        ("LIMIT,", "0,", {6, 7, 8, 9}),
        ("if flag", "if x", {5, 6, 7, 8, 9}),
        ("flag=False", "flag=True", set(range(3, 11))),
        ("@cached", "", set(range(3, 11))),
        ("LIMIT = 3", "LIMIT = 4", None),
        ("@cached", "max = min\n@cached", None),
    ],
)
def test_a_fault_affects_whole_statements_or_on_import_every_case(old, new, lines):
    assert affected_lines(SOURCE, fault(old, new)) == lines


def test_scores_keep_survivors_equivalents_and_broad_faults_apart():
    many = tuple(f"broad.{number}" for number in range(scores.NARROW + 1))
    trials = [
        Trial(fault("a", "b"), ("demo.caught",)),
        Trial(fault("a", "c"), many),
        Trial(fault("a", "d"), ()),
        Trial(fault("a", "e", equivalent="Nothing can tell."), ()),
    ]
    sweep = scores.Sweep(trials, ["demo.caught", "demo.idle", *many], complete=True)
    assert scores.closing_lines(sweep) == [
        "survivor: demo.fault",
        "never refuted: demo.idle",
        "2 of 4 faults caught, 1 survived, 1 equivalent.",
        "22 of 23 supported claims refuted by some fault, 1 by one that refutes at most 20 claims.",
    ]


def test_a_survivor_fails_the_sweep_and_is_in_its_report(tmp_path):
    report = tmp_path / "mutants.md"
    faults = ["-k", "leaves.grad-overwritten", "-k", "rules.cos-loses-sign"]
    done = mutants(*faults, "--claims", "backward.accumulates", "--report", report)
    assert done.returncode == 1, done.stderr
    assert "leaves.grad-overwritten: backward.accumulates\n" in done.stdout
    assert "## Survivors\n\n- `rules.cos-loses-sign`\n" in report.read_text()


@pytest.mark.slow
def test_the_claims_catch_a_sample_of_the_faults_of_every_area():
    faults = [each for each in load_faults() if not each.equivalent]
    sample = faults[::20]
    assert {each.area for each in sample} == {each.area for each in faults}
    done = mutants("--first", *(f"-k{each.name}" for each in sample))
    assert done.returncode == 0, done.stdout + done.stderr
