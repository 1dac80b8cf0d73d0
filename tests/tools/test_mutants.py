"""The machinery, on mutants that are made up here, and the fit of the real ones."""

import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit

from conformance.catalog import load_catalog
from conformance.errors import UsageError
from reports.tools.mutants import fuzzing, scores
from reports.tools.mutants.patches import ENGINE, Mutant, check_patches, load_mutants, planted
from reports.tools.mutants.reach import affected_lines
from reports.tools.mutants.trials import Trial, try_mutant

ROOT = Path(__file__).parents[2]
PACKAGE = (ENGINE / "__init__.py").read_text(encoding="utf-8")
INSTEAD_OF_REFUSING = """
def _backward(x, *args, original=Tensor.backward, **kwargs):
    try:
        original(x, *args, **kwargs)
    except RuntimeError:
        {}

Tensor.backward = _backward
"""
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

RULES = {
    "a": (abs, lambda g: g),
    "b": (int, lambda g: 0),
}
"""


def mutant(old, new, file="__init__.py", **fields):
    return Mutant("demo.mutant", "A mistake.", file, ((old, new),), **fields)


def appending(code):
    """A mutant that needs no knowledge of the engine's text."""
    return mutant(PACKAGE, f"{PACKAGE}\n{code}\n")


def sweep_of(folder, patches, file="__init__.py"):
    tables = {
        name: {"mistake": "A mistake.", "file": file, "old": old, "new": new}
        for name, (old, new) in patches.items()
    }
    (folder / "demo.toml").write_text(tomlkit.dumps(tables))
    options = ["--mutants", folder, "--claims", "backward.accumulates"]
    command = [sys.executable, "-m", "reports.tools.mutants", *options]
    command += ["--report", folder / "mutants.md"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.fixture(scope="module")
def catalog():
    return load_catalog()


@pytest.mark.parametrize("source", ["", "ones ones"])
def test_a_patch_that_does_not_match_exactly_once_is_refused(source):
    with pytest.raises(UsageError, match=r"demo\.mutant"):
        mutant("ones", "zeros").apply(source)


def test_every_patch_fits_the_engine():
    check_patches(load_mutants())


@pytest.mark.parametrize("file", ["__init__.py", "no_such_file.py"])
def test_a_mutant_whose_text_or_file_is_gone_stops_the_sweep(tmp_path, file):
    done = sweep_of(tmp_path, {"outdated": ("no such text", "")}, file)
    assert (done.returncode, "mutant demo.outdated: " in done.stderr) == (2, True)
    assert not (tmp_path / "mutants.md").exists()


def test_a_mutant_is_planted_in_a_copy_that_is_then_removed():
    with planted(appending("PLANTED = True")) as target:
        assert "PLANTED" in Path(target.source, "__init__.py").read_text()
        assert "PLANTED" not in (ENGINE / "__init__.py").read_text()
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
def test_only_a_refutation_of_behaviour_catches_a_mutant(catalog, new, refuted):
    cases = catalog.select(["backward.non-scalar"])
    trial = try_mutant(appending(INSTEAD_OF_REFUSING.format(new)), ENGINE, catalog, cases)
    assert trial.refuted == refuted


def test_a_caught_mutant_goes_on_only_to_the_claims_that_are_asked_for(catalog):
    cases = [case for case in catalog.select(["leaf.", "retain-grad."]) if not case[0].given]
    broken = appending("Tensor.backward = lambda *_, **__: None")
    every, first = (try_mutant(broken, ENGINE, catalog, cases, rest).refuted for rest in (None, ()))
    assert set() < set(first) < set(every)
    skipped = set(every) - set(first)
    assert try_mutant(broken, ENGINE, catalog, cases, skipped).refuted == every


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("return x", "return 0", {10}),
        ("LIMIT,", "0,", {6, 7, 8, 9}),
        ("if flag", "if x", {5, 6, 7, 8, 9}),
        ("flag=False", "flag=True", set(range(3, 11))),
        ("@cached", "", set(range(3, 11))),
        ("g: 0", "g: 1", {14}),
        ("(abs", "(int", None),
        ("LIMIT = 3", "LIMIT = 4", None),
        ("@cached", "max = min\n@cached", None),
    ],
)
def test_a_mutant_affects_whole_statements_or_on_import_every_case(old, new, lines):
    assert affected_lines(SOURCE, mutant(old, new)) == lines


def test_scores_keep_survivors_equivalents_and_broad_mutants_apart():
    many = tuple(f"broad.{number}" for number in range(scores.NARROW + 1))
    trials = [
        Trial(mutant("a", "b"), ("demo.caught",)),
        Trial(mutant("a", "c"), many),
        Trial(mutant("a", "d"), ()),
        Trial(mutant("a", "e", equivalent="Nothing can tell."), ()),
    ]
    sweep = scores.Sweep(trials, ["demo.caught", "demo.idle", *many], complete=True)
    assert scores.closing_lines(sweep) == [
        "survivor: demo.mutant",
        "never refuted: demo.idle",
        "2 of 4 mutants caught, 1 survived, 1 equivalent.",
        "22 of 23 supported claims refuted by some mutant, "
        "1 by one that refutes at most 20 claims.",
    ]


@pytest.mark.slow
def test_a_survivor_fails_the_sweep(tmp_path):
    patches = {
        "no-backward": (PACKAGE, f"{PACKAGE}\nTensor.backward = lambda *_, **__: None"),
        "harmless": (PACKAGE, f"{PACKAGE}\nUNUSED = 0"),
    }
    done, report = sweep_of(tmp_path, patches), tmp_path / "mutants.md"
    assert done.returncode == 1, done.stderr
    assert "demo.no-backward: backward.accumulates" in done.stdout
    assert "1 of 2 mutants caught, 1 survived" in done.stdout
    assert "## Survivors\n\n- `demo.harmless`\n" in report.read_text()
    assert "| demo | 2 | 1 | 1 | 0 |" in report.read_text()


def test_every_pattern_of_unreachable_mutants_names_a_mutant():
    mutants = load_mutants()
    patterns = fuzzing.unreachable_patterns()
    assert [p for p in patterns if not any(fuzzing.matches(m, [p]) for m in mutants)] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "Tensor.retain_grad = lambda x: None",
        "Tensor.detach = Tensor.clone",
        "Tensor.register_hook = lambda x, hook, add=Tensor.register_hook: add(x, lambda g: None)",
    ],
)
def test_the_fuzzer_finds_and_reduces_a_mutant(code):
    ((_, finding),) = fuzzing.hunt([appending(code)])
    assert finding.statements <= fuzzing.MAX_STATEMENTS
