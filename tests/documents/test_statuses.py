import json

import pytest

from conformance.documents.statements import HEADER_SCOPE, statement_hash
from conformance.documents.status.report import load_report, save_report
from conformance.errors import UsageError

FIX = {"correction": "What is true."}
FAULT = """
format = 1
[[fault]]
claim = "demo.mixed"
summary = "It gives four."
observed = { bad = ["torch.double(2) = 4"] }
"""
# Sentence -> its review, its status, and whether it is known.
REVIEWS = {
    "Holds.": ({"supports": "demo.double"}, "confirmed", False),
    "Refuted.": ({"supports": ["demo.double", "demo.mixed"]}, "wrong", False),
    "One case.": ({"supports": "demo.mixed [good]"}, "confirmed", False),
    "False.": ({"contradicts": "demo.double", **FIX}, "wrong", True),
    "Mended.": ({"contradicts": "demo.double", "fixed": True, **FIX}, "wrong", False),
    "Both.": ({"contradicts": "demo.double", "supports": "demo.mixed", **FIX}, "wrong", False),
    "Broad.": (
        {"overstates": "demo.mixed [good]", "supports": "demo.double", **FIX}, "imprecise", True
    ),
    "Unsupported.": ({"supports": "demo.lacking"}, "unchecked", False),
    "Skipped.": ({"supports": "demo.gpu"}, "unchecked", False),
    "Errored.": ({"supports": "demo.broken"}, "unchecked", False),
    "Dangling.": ({"supports": "demo.gone"}, "unchecked", False),
    "Partly run.": ({"supports": ["demo.gpu", "demo.double"]}, "confirmed", False),
    "Not shown.": ({"contradicts": "demo.mixed", **FIX}, "unchecked", False),
    "Half.": ({"contradicts": "demo.gpu", "supports": "demo.double", **FIX}, "unchecked", False),
    "Advice.": ({"untestable": "Advice."}, "untestable", False),
}  # fmt: skip


def reviewed_page(manual, *sentences):
    manual.record({text: review for text, (review, _, _) in REVIEWS.items()})
    return manual.page("\n".join(sentences or REVIEWS) + "\n")


def test_each_status_is_derived_from_the_review_and_the_results(manual):
    reviewed_page(manual, *REVIEWS, "New.")
    outcome = manual.docs("--docs", "docs")
    found = {text: (each["status"], each["known"]) for text, each in outcome.statements.items()}
    assert {text: found[text] for text in REVIEWS} == {t: v[1:] for t, v in REVIEWS.items()}
    assert (found["New."], outcome.code) == (("unreviewed", False), 0)


def test_a_wrong_statement_is_printed_with_all_that_it_takes_to_mend_it(manual):
    reviewed_page(manual, "Holds.", "Mended.")
    outcome = manual.docs("--docs", "docs", "--check")
    expected = ["Mended.", "guide.rst:2", "[two] torch.double(x): 4", "What is true."]
    assert all(text in outcome.out for text in [*expected, "conformance show demo.double --repro"])
    assert outcome.code == 1


def test_the_check_passes_known_faults_and_gates_the_pages_alone(manual):
    reviewed_page(manual, "Holds.", "False.", "Broad.", "Skipped.", "Advice.")
    with_pages = manual.docs("--docs", "docs", "--check")
    assert (with_pages.code, with_pages.statuses["It is a handy function."]) == (0, "unreviewed")
    assert manual.docs("--check").code == 1


def test_a_statement_that_a_known_fault_of_the_target_refutes_is_known(manual):
    reviewed_page(manual, "Refuted.")
    manual.project.write("specs/faults/demo.toml", FAULT)
    outcome = manual.docs("--docs", "docs", "--check")
    statement = outcome.statements["Refuted."]
    assert (statement["status"], statement["correction"]) == ("wrong", "It gives four.")
    assert outcome.code == 0


def test_a_statement_that_an_intended_behaviour_refutes_is_wrong_in_the_docs(manual):
    reviewed_page(manual, "Refuted.")
    manual.project.write("specs/faults/demo.toml", FAULT + 'effect = "intended"\n')
    outcome = manual.docs("--docs", "docs", "--check")
    statement = outcome.statements["Refuted."]
    assert (statement["blame"], statement["known"], outcome.code) == ("docs", True, 0)


def test_a_crash_makes_a_statement_wrong_once_it_is_a_known_fault(manual):
    manual.project.write("target.py", "import os\ndef double(x): return 4 if x else os._exit(3)")
    reviewed_page(manual, "Holds.")
    assert manual.docs("--docs", "docs").statuses == {"Holds.": "unchecked"}
    fault = FAULT.replace("demo.mixed", "demo.double").replace("bad", "nil")
    fault = fault.replace("torch.double(2) = 4", "crashed by exiting with code 3")
    manual.project.write("specs/faults/demo.toml", fault)
    statement = manual.docs("--docs", "docs").statements["Holds."]
    assert (statement["status"], statement["known"]) == ("wrong", True)


def test_a_known_fault_that_is_gone_is_a_notice(manual):
    manual.record({text: REVIEWS[text][0] for text in ("Holds.", "False.", "Mended.")})
    manual.page("Holds.")
    outcome = manual.docs("--docs", "docs", "--check")
    (notice,) = outcome.data["notices"]
    assert statement_hash("notes/guide", "", "False.") in notice
    assert outcome.code == 0


def test_since_gates_what_changed_and_names_the_claim_to_reread(manual):
    manual.record({"Doubling two always gives four.": {"supports": "demo.double"}})
    manual.page("Doubling two always gives four. Never reviewed.", "old/notes/guide.rst")
    manual.page("Doubling two\nalways gives four. Never reviewed.", "docs/notes/guide.md")
    assert manual.docs("--docs", "docs", "--since", "old", "--check").code == 0
    manual.page("Doubling two never gives four. Never reviewed.", "docs/notes/guide.md")
    outcome = manual.docs("--docs", "docs", "--since", "old", "--check")
    assert outcome.statements["Doubling two never gives four."]["reread"] == ["demo.double"]
    assert "demo.double" in outcome.out
    assert (outcome.code, "Never reviewed." in outcome.out) == (1, False)


def test_a_claim_that_holds_is_undocumented_until_a_statement_supports_it(manual):
    assert [each["claim"] for each in manual.docs().data["undocumented"]] == ["demo.double"]
    manual.record({"Doubling two gives four.": {"supports": "demo.double"}}, "torch.double")
    outcome = manual.docs()
    statement = outcome.statements["Doubling two gives four."]
    assert (statement["status"], statement["line"]) == ("confirmed", 2)
    assert outcome.data["undocumented"] == []


def test_a_check_on_a_target_that_runs_nothing_does_not_pass(manual):
    manual.project.write("target.py", "")
    manual.project.spec('@claim("demo.double", docs="notes/guide")\ndef f(t):\n "S."\n t.absent')
    reviewed_page(manual, "Holds.")
    assert manual.docs("--docs", "docs", "--check").refused("no case could run")


def test_the_docstring_of_a_users_own_module_is_read_once_under_any_name(manual, monkeypatch):
    manual.project.write("lib/mine.py", 'def op():\n    """My words."""\nalias = op')
    monkeypatch.setenv("PYTHONPATH", str(manual.project.root / "lib"))
    names = ["mine.op", "mine.alias", "mine.typo"]
    manual.project.spec(f'@claim("demo.x", docs={names})\ndef f(t):\n "S."')
    data = manual.docs().data
    assert [notice.split()[0] for notice in data["notices"]] == ["mine.typo"]
    found = [each for each in data["statements"] if each["text"] == "My words."]
    assert [(each["file"][-7:], each["line"]) for each in found] == [("mine.py", 2)]


def test_a_target_that_refuses_names_still_gives_the_docstrings_that_it_has(manual):
    refusing = "def __getattr__(name):\n    raise NotImplementedError(name)\n"
    manual.project.write("lib/refusing.py", refusing + 'def op():\n    """Here."""')
    manual.project.write("target.py", "import sys\nsys.path.append('lib')\nimport refusing as lib")
    names = ["torch.lib.op", "torch.lib.absent"]
    manual.project.spec(f'@claim("demo.x", docs={names})\ndef f(t):\n "S."')
    assert manual.docs().statuses == {"Here.": "unreviewed"}


def test_a_cell_is_judged_from_its_own_wording(manual):
    header = statement_hash("notes/guide", HEADER_SCOPE, "Result")
    rules = f"""
        format = 1
        [[column]]
        headers = ["{header}"]
        claim = "demo.mixed"
        rows = {{ a = "good", b = "good", c = "good", d = "bad", e = "bad" }}
        meaning = [
            {{ wordings = ["four"], observed = [4] }}, {{ wordings = ["five"], observed = [5] }}
        ]
    """
    manual.project.write("specs/tables/demo.toml", rules)
    rows = ["a|Four.", "b|five", "c|many", "d|four", "e|five", "f|four"]
    manual.page("\n".join(["Row|Result", "-|-", *rows]), "docs/notes/guide.md")
    cells = manual.docs("--docs", "docs").data["statements"][-6:]
    expected = ["confirmed", "wrong", "unreviewed", "confirmed", "wrong", "unreviewed"]
    assert [cell["status"] for cell in cells] == expected


def test_github_gets_an_annotation_and_a_summary(manual, monkeypatch):
    reviewed_page(manual, "Holds.", "Mended.")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    lines = manual.docs("--docs", "docs", "--check").out.splitlines()
    (annotation,) = [line for line in lines if line.startswith("::")]
    assert annotation.startswith("::error file=docs/notes/guide.rst,line=2,")
    assert "Mended." in (manual.project.root / "summary.md").read_text()


def test_the_text_of_a_page_stays_text(manual):
    manual.page("``::error::[red]x\x1b[2J`` is odd.")
    out = manual.docs("--docs", "docs", "--check").out
    assert "[red]x\\x1b[2J" in out
    assert not any(line.lstrip().startswith("::") for line in out.splitlines())


def test_run_only_warns_of_a_reworded_sentence(manual):
    manual.page("New.")
    outcome = manual.project.run("--docs", "docs", "-k", "demo.double")
    assert (outcome.code, "3 unreviewed" in outcome.out) == (0, True)


def test_the_json_reads_back_whole(manual):
    reviewed_page(manual)
    data = manual.docs("--docs", "docs").data
    copy = manual.project.root / "copy.json"
    save_report(copy, load_report(manual.project.root / "docs.json"))
    assert json.loads(copy.read_text()) == data


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 1, "statements": [', "cut short"),
        ('{"format": 2, "statements": []}', "upgrade"),
        ('{"format": 1, "runs": []}', "'statements' is missing"),
        ('{"format": 1, "statements": [3]}', "each item of 'statements' must be a table"),
        ("[]", "no format number"),
    ],
)
def test_a_foreign_cut_or_newer_file_is_refused(tmp_path, text, message):
    (tmp_path / "docs.json").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_report(tmp_path / "docs.json")
