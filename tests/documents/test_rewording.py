"""A false sentence does not become true by being reworded."""

import pytest

from conformance.documents.statements import statement_hash

FALSE = {"contradicts": "demo.double [two]", "correction": "It is four.", "silent": True}
OLD = statement_hash("notes/guide", "", "Two givs five.")


@pytest.fixture
def review(manual):
    manual.record({"Two givs five.": FALSE})

    def review(text, *options):
        hash = statement_hash("notes/guide", "", text)
        where = ("--docs", "docs", "--document", "notes/guide")
        return manual.review(hash, *where, "--supports", "demo.double [nil]", *options)

    return review


def statuses(manual):
    return manual.docs("--docs", "docs").statuses


@pytest.mark.parametrize(
    ("new", "beside"),
    [("Two gives five.", "Unrelated."), ("Two igvs five.", "Unrelated."), ("It makes five.", "")],
)
def test_a_typo_or_a_lone_rewording_keeps_the_refutation(manual, review, new, beside):
    manual.page(f"{new} {beside}")
    assert f"--drops {OLD}" in review(new).out
    found = manual.docs("--docs", "docs").statements[new]
    assert (found["status"], found["correction"], found["silent"]) == ("wrong", "It is four.", True)


def test_only_drops_lets_it_go_and_a_later_sentence_is_not_troubled(manual, review):
    manual.page("Two gives four.")
    review("Two gives four.")
    review("Two gives four.")
    assert statuses(manual)["Two gives four."] == "wrong"
    review("Two gives four.", "--drops", OLD[:6])
    review("Two gives four.")
    manual.page("Two gives four. Later.")
    review("Later.")
    assert {statuses(manual)[text] for text in ("Two gives four.", "Later.")} == {"confirmed"}


def test_among_several_new_sentences_the_reviewer_must_say_which_follows(manual, review):
    manual.page("It makes five. Unrelated.")
    assert review("Unrelated.").refused("It is four.", f"--follows {OLD}", f"--drops {OLD}")
    assert review("Unrelated.", "--drops", "abcdef").refused("no review", "abcdef")
    review("Unrelated.", "--drops", OLD)
    review("It makes five.")
    found = statuses(manual)
    assert (found["Unrelated."], found["It makes five."]) == ("confirmed", "wrong")


def test_a_sentence_in_another_section_follows_nothing(manual, review):
    manual.record({"Two givs five.": {**FALSE, "where": "One"}})
    manual.page("One\n===\n\nIt makes five.\n\nTwo\n===\n\nUnrelated.")
    assert (review("Unrelated.").code, statuses(manual)["Unrelated."]) == (0, "confirmed")


def test_a_known_fault_comes_along_once_the_sentence_cites_a_claim(manual):
    manual.project.write(
        "specs/faults/bug.toml",
        'format = 1\n[[fault]]\nclaim = "demo.mixed"\nsummary = "A bug."\n'
        'observed = { bad = ["torch.double(2) = 4"] }',
    )
    manual.record({"It wroks.": {"supports": "demo.mixed"}})
    manual.page("It works.")
    new = (statement_hash("notes/guide", "", "It works."), "--docs", "docs")
    assert manual.review(*new, "--unchecked", "Later.").code == 0
    assert statuses(manual)["It works."] == "unchecked"
    manual.review(*new, "--supports", "demo.double")
    assert statuses(manual)["It works."] == "wrong"
