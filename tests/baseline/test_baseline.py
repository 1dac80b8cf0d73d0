import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.baseline import Baseline, Entry, Expectations
from conformance.baseline.storage import load_baseline, save_baseline
from conformance.results import Verdict

CHECK = ("--baseline", "baseline.toml")
UPDATE = (*CHECK, "--update-baseline")
CLAIMS = {name: f"expect(torch.{name}, 1.0)" for name in ("right", "wrong", "absent", "control")}
TARGET = "control = 1.0\nright = 1.0\nwrong = 2.0\n"


@pytest.fixture
def baseline(project):
    project.claims(**CLAIMS)
    project.write("target.py", TARGET)
    assert project.run(*UPDATE).code == 0
    return project.root / "baseline.toml"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ("", 0, "found nothing new"),
        ("wrong = 2.0000001", 0, "found nothing new"),
        ("right = 5.0", 1, "new failure"),
        ("absent = 5.0", 1, "new failure"),
        ("wrong = 3.0", 1, "fails differently"),
        ("del right", 1, "no longer checked"),
        ("del right, wrong, control", 1, "no longer checked"),
        ("wrong = 1.0", 1, "now holds"),
        ("absent = 1.0", 1, "now holds"),
    ],
)
def test_only_a_change_from_the_baseline_fails(project, baseline, change, code, words):
    project.write("target.py", TARGET + change)
    outcome = project.run(*CHECK)
    assert outcome.code == code
    assert words in outcome.out


def test_a_failing_case_that_no_longer_runs_to_its_end_is_a_change(project):
    project.claims(wrong="expect(1, 2)\nexpect(torch.later, 1)")
    project.write("target.py", "later = 1")
    project.run(*UPDATE)
    project.write("target.py", "")
    assert "fails differently" in project.run(*CHECK).out


def test_a_vanished_case_is_named_and_an_update_keeps_only_what_was_written_about_it(
    project, baseline
):
    edit(baseline, ']\nreason = ""', ']\nreason = "ours"')
    project.claims(control=CLAIMS["control"])
    outcome = project.run(*CHECK)
    assert (outcome.code, "demo.absent, demo.right, demo.wrong" in outcome.out) == (0, True)
    project.run(*UPDATE)
    assert load_baseline(baseline).targets["target.py"].covered == {"demo.control"}
    assert "# Written about demo.wrong, which is gone:\n# ours\n" in baseline.read_text()


def test_a_comment_outlives_an_entry_that_now_holds(project, baseline):
    edit(baseline, 'claim = "demo.wrong"', 'claim = "demo.wrong"  # agreed in review')
    project.write("target.py", TARGET + "wrong = 1.0")
    assert (project.run(*UPDATE).code, project.run(*UPDATE).code) == (0, 0)
    assert baseline.read_text().count("# agreed in review") == 1


def test_an_edited_claim_is_excused_only_if_it_is_a_shipped_one(project):
    own = '@claim("mine.a")\ndef a(torch):\n    """A."""\n    expect(1, {})\n'
    project.claims(a="expect(1, 1)", control="expect(1, 1)")
    project.spec(own.format(1), "mine/a.py")
    project.run(*UPDATE, "--specs", "mine")
    project.claims(a="expect(1, 2)", control="expect(1, 1)")
    assert project.run(*CHECK, "--specs", "mine").code == 0
    project.spec(own.format(2), "mine/a.py")
    assert project.run(*CHECK, "--specs", "mine").code == 1


def test_an_own_claim_is_never_newer_than_the_baseline_and_is_missed_once_gone(project, baseline):
    project.spec(
        '@claim("demo.mine")\ndef a(torch):\n    """A."""\n    expect(1, 2)\n', "mine/a.py"
    )
    assert project.run(*CHECK, "--specs", "mine").code == 1
    assert project.run(*UPDATE, "--specs", "mine").code == 0
    forgotten = project.run(*CHECK)
    assert (forgotten.code, "in no spec on target.py: demo.mine" in forgotten.out) == (1, True)
    assert project.run(*CHECK, "-k", "demo.right").code == 0


def test_a_newer_claim_is_a_notice(project, baseline):
    project.claims(**CLAIMS, newer="expect(1, 2)")
    outcome = project.run(*CHECK)
    assert outcome.code == 0
    assert "notice: newer than the baseline" in outcome.out


def test_a_case_whose_entry_was_deleted_is_expected_to_hold(project, baseline):
    blocks = baseline.read_text().split("\n\n")
    baseline.write_text("\n\n".join(b for b in blocks if 'claim = "demo.wrong"' not in b))
    assert project.run(*CHECK).code == 1


def test_an_update_keeps_reasons_comments_and_what_was_not_run(project, baseline):
    edit(baseline, ']\nreason = ""', ']\nreason = """ticket #7\n[[expected]]"""  # see the plan')
    edit(baseline, "format = 1", "# ours\nformat = 1")
    project.write("target.py", TARGET + "wrong = 3.0")
    assert project.run(*UPDATE, "-k", "wrong").code == 0
    stored = load_baseline(baseline, to_edit=True)
    entries = stored.targets["target.py"].entries
    assert entries.keys() == {"demo.wrong", "demo.absent"}
    assert entries["demo.wrong"].observed == ("torch.wrong = 3.0",)
    assert entries["demo.wrong"].reason == "ticket #7\n[[expected]]"
    assert (stored.comments, entries["demo.wrong"].comments) == (("# ours",), ("# see the plan",))
    assert len(stored.targets["target.py"].covered) == 4


def test_a_hand_edited_file_reads_the_same(baseline):
    clean = load_baseline(baseline)
    head, first, second, covered = baseline.read_text().split("\n\n", 3)
    text = "\n# a note\n".join([head, covered, second, first]).replace("    ", "\t")
    baseline.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "  \r\n").encode())
    assert load_baseline(baseline) == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('verdict = "refuted"', 'verdict = "refutd"', "refutd"),
        ('verdict = "refuted"', "verdict = refuted", "not valid TOML"),
        ('verdict = "refuted"', 'verdic = "refuted"', "unknown key"),
        ('claim = "demo.wrong"', 'claim = "demo.wrnog"', "no case called demo.wrnog"),
        ('claim = "demo.wrong"', "claim = 4", "must be a string"),
        ('claim = "demo.wrong"', 'claim = "demo.absent"', "a second entry"),
    ],
)
def test_a_mistake_gets_its_file_and_line_and_is_not_overwritten(
    project, baseline, old, new, cause
):
    line = baseline.read_text().splitlines().index(old) + 1
    edit(baseline, old, new)
    before = baseline.read_text()
    assert project.run(*UPDATE).refused(f"baseline.toml:{line}:", cause)
    assert baseline.read_text() == before


def test_a_missing_baseline_is_refused(project):
    project.claims(**CLAIMS)
    assert project.run(*CHECK).refused("--update-baseline")
    assert project.run("--update-baseline").refused("--baseline FILE")


ENTRIES = st.builds(
    Entry,
    st.text(),
    st.text(),
    st.sampled_from([verdict for verdict in Verdict if verdict != "holds"]),
    st.lists(st.text(), max_size=3).map(tuple),
    st.text(),
)
EXPECTATIONS = st.builds(
    Expectations,
    st.frozensets(st.text(), max_size=3),
    st.lists(ENTRIES, max_size=3).map(lambda entries: {entry.name: entry for entry in entries}),
)


@settings(derandomize=True, database=None, deadline=None)
@given(st.dictionaries(st.text(), EXPECTATIONS, max_size=2).map(Baseline))
def test_any_baseline_survives_a_round_trip(tmp_path_factory, baseline):
    path = tmp_path_factory.getbasetemp() / "round-trip.toml"
    save_baseline(path, baseline)
    loaded = load_baseline(path, to_edit=True)
    assert (loaded, loaded.comments) == (baseline, ())


def test_a_baseline_that_covers_no_case_of_the_run_does_not_pass_it(project, baseline):
    project.claims(**CLAIMS, newer="expect(1, 2)", good="expect(1, 1)")
    assert project.run(*CHECK, "-k", "newer").refused("nothing was checked", "demo.newer")
    assert project.run(*CHECK, "-k", "good").refused("covers no case")


def test_a_baseline_made_with_a_filter_excuses_nothing_that_it_left_out(project):
    project.claims(**CLAIMS)
    project.write("target.py", TARGET)
    assert project.run(*UPDATE, "-k", "right").code == 0
    outcome = project.run(*CHECK)
    assert (outcome.code, "left out of the baseline" in outcome.out) == (1, True)
    project.run(*UPDATE)
    assert "partial" not in (project.root / "baseline.toml").read_text()


def test_an_update_keeps_what_another_run_wrote_meanwhile(project, baseline):
    baseline.rename("theirs.toml")
    project.claims(a="import shutil\nshutil.copy('theirs.toml', 'baseline.toml')\nexpect(1, 1)")
    project.write("other.py", "")
    assert project.run(*UPDATE, "-k", "demo.a", target="other.py").code == 0
    assert load_baseline(baseline).targets.keys() == {"target.py", "other.py"}
    assert not list(project.root.glob(".*lock"))


def test_against_a_baseline_a_failure_comes_first_and_a_green_run_names_no_case(project, baseline):
    assert "demo." not in project.run(*CHECK).out
    project.write("target.py", TARGET + "right = 5.0")
    assert project.run(*CHECK).out.startswith("refuted  demo.right")


def test_a_comment_inside_a_list_survives_an_update(project, baseline):
    edit(baseline, '= 2.0",', '= 2.0",  # twice too much')
    project.run(*UPDATE)
    assert "# twice too much" in baseline.read_text()
