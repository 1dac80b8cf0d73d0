import re
from collections import Counter

import pytest

from conformance.catalog import load_catalog
from conformance.catalog.fault_files import load_faults
from conformance.catalog.faults import Effect
from conformance.shipped import BUILT_IN, Suite

CAUSE = """\
format = 1
title = "one is taken for zero"
summary = "Zero comes out as one."
effect = "wrong-gradient"
silent = true
harm = 4
releases = ["0.0.1"]

[[symptom]]
claim = "demo.a"
observed = { "" = ["1 = 1"] }

[[symptom]]
claim = "demo.b"
summary = "Here it is two."
silent = false
observed = { "" = ["2 = 2"] }
"""
AGAIN = '\n[[symptom]]\nclaim = "demo.a"\nobserved = {{ "" = ["{}"] }}\n'


@pytest.fixture
def failing(project):
    project.claims(a="expect(1, 0)", b="expect(2, 0)")
    return project


def faults_in(project, text):
    project.write("specs/faults/zero.toml", text)
    return load_faults([project.root / "specs"])


def test_one_file_excuses_all_its_symptoms_on_any_release_and_counts_once(failing):
    failing.write("specs/faults/zero.toml", CAUSE)
    outcome = failing.run()
    assert outcome.code == 0
    assert ": 1 wrong gradient.\n  one is taken for zero (demo.a)" in outcome.out


def test_another_wrong_value_is_not_excused(failing):
    failing.write("specs/faults/zero.toml", CAUSE.replace("2 = 2", "2 = 3"))
    assert failing.run().code == 1


def test_a_case_may_have_a_second_fingerprint(failing):
    failing.write("specs/faults/zero.toml", CAUSE.replace("1 = 1", "1 = 7") + AGAIN.format("1 = 1"))
    assert failing.run().code == 0


def test_a_symptom_has_the_facts_of_its_cause_unless_it_gives_its_own(project):
    assert [(each.summary, each.silent, each.harm) for each in faults_in(project, CAUSE)] == [
        ("Zero comes out as one.", True, 4),
        ("Here it is two.", False, 4),
    ]


def test_what_the_maintainers_intend_is_no_bug_whatever_effect_the_file_gives(project):
    faults = faults_in(project, CAUSE + '[upstream]\nissue = 3\ndecision = "intended"')
    assert {each.effect for each in faults} == {Effect.INTENDED}


def test_no_shipped_fault_in_eager_is_called_silent_if_it_raises_or_gives_nan():
    for fault in load_faults([BUILT_IN]):
        if fault.silent and not fault.claim.startswith("compiled."):
            shown = [" ".join(lines) for lines in fault.observed.values()]
            assert not all(re.search(r"= raises |an exception|\bnan\b", s) for s in shown), shown


def test_a_crash_is_declared_and_not_read_from_the_fingerprint(project):
    text = CAUSE.replace("1 = 1", "crashed with SIGSEGV") + 'crashes = [""]\n'
    assert faults_in(project, text).crashes == {("demo.b", "")}


def test_an_entry_of_the_first_release_becomes_a_cause_named_for_its_claim(project):
    entry = 'format = 1\n[[fault]]\nclaim = "demo.a"\nsummary = "S."\n'
    entry += 'observed = { dies = ["crashed with SIGSEGV"], wrong = ["x = 2"] }'
    faults = faults_in(project, entry)
    assert ([each.cause for each in faults], faults.crashes) == (["demo.a"], {("demo.a", "dies")})


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (CAUSE + AGAIN.format("1 = 1"), "demo.a is listed twice with the same fingerprint"),
        (CAUSE.replace("harm", "harms"), "zero.toml:6: unknown key 'harms'; did you mean harm?"),
        (CAUSE.replace("[[symptom]]", "[[symptoms]]"), "did you mean symptom?"),
        (CAUSE.replace("demo.b", "demo.bb"), "no claim is called 'demo.bb'; did you mean demo.b?"),
        (CAUSE.replace('"" = ["2', 'x = ["2'), "demo.b has no case 'x'"),
        (CAUSE + 'crashes = ["x"]', "zero.toml:18: 'crashes' names 'x'"),
        (CAUSE.partition("[[")[0], "the key 'symptom' is missing"),
        (CAUSE + '[upstream]\ndecision = "open"', "needs either an 'issue'"),
    ],
    ids=["twice", "key", "table", "claim", "case", "crash", "no symptom", "no issue"],
)
def test_a_mistake_in_a_file_is_refused_by_name(failing, text, problem):
    failing.write("specs/faults/zero.toml", text)
    assert failing.run().refused(problem)


def test_a_cause_cannot_have_two_files(failing):
    for name in ("one", "two"):
        failing.write(f"specs/faults/{name}.toml", CAUSE)
    assert failing.run().refused("two.toml:2: one.toml has this title too")


def test_a_suite_that_is_not_loaded_has_no_faults():
    catalog = load_catalog()
    assert {fault.claim for fault in catalog.faults} <= catalog.claims.keys()


def test_each_shipped_symptom_is_of_a_real_case_and_has_one_cause():
    catalog, faults = load_catalog(suites=set(Suite)), list(load_faults([BUILT_IN]))
    listed = Counter((f.claim, case, *lines) for f in faults for case, lines in f.observed.items())
    assert set(listed.values()) == {1}
    assert not any(catalog.lacks(claim, case) for claim, case, *_ in listed)
