"""What a change to the docs costs its author, and what it shows to whoever approves it."""

import shutil

import pytest

from conformance.documents.statements import statement_hash

CHANGE = ("--docs", "docs", "--since", "old")
TRUE = {"supports": "demo.double"}
FALSE = {"contradicts": "demo.double [two]", "correction": "It is four.", "silent": True}


def hash_of(text):
    return statement_hash("notes/guide", "", text)


def change(manual, old, new):
    manual.page(old, "old/notes/guide.rst")
    manual.page(new)


def test_one_command_carries_every_typo_and_a_wrong_sentence_stays_wrong(manual):
    reviews = {
        "The reslut is twice the input.": TRUE,
        "Two givs five.": {**FALSE, "replace": {"five": "four"}},
        "See the the other page.": {"untestable": "A pointer."},
        "It wroks.": {"unchecked": "Later."},
    }
    manual.record(reviews)
    new = "The result is twice the input. Two gives five. See the other page. It works."
    change(manual, " ".join(reviews), new)
    assert "review --carry" in manual.docs(*CHANGE, "--check").out
    outcome = manual.review("--carry", *CHANGE)
    assert "The [-reslut-]{+result+} is twice" in outcome.out
    assert outcome.out.endswith("4 carried, 0 unreviewed\n")
    assert outcome.out.count("known to be false") == 1
    after = manual.docs(*CHANGE, "--check")
    statuses = [each["status"] for each in after.data["statements"] if each["gated"]]
    assert (after.code, statuses) == (0, ["confirmed", "wrong", "untestable", "unchecked"])
    wrong = after.statements["Two gives five."]
    assert (wrong["silent"], wrong["replacement"]) == (True, "Two gives four.")
    assert manual.review("--carry", *CHANGE).out.endswith("0 carried, 0 unreviewed\n")


def test_a_change_of_meaning_is_carried_only_when_it_is_accepted(manual):
    manual.record({"The result is now doubled.": TRUE, "Two always gives five.": FALSE})
    negated, softened = "The result is not doubled.", "Two often gives five."
    change(
        manual, "The result is now doubled. Two always gives five.", f"{negated} {softened} New."
    )
    outcome = manual.review("--carry", *CHANGE)
    assert f"not carried: {hash_of(negated)}" in outcome.out
    assert outcome.out.endswith("0 carried, 3 unreviewed\n")
    assert manual.review("--carry", *CHANGE, "--accept", hash_of("New.")).refused("no reworded")
    manual.review("--carry", *CHANGE, "--accept", hash_of(softened)[:6])
    statuses = manual.docs(*CHANGE).statuses
    assert (statuses[negated], statuses[softened]) == ("unreviewed", "wrong")


def test_a_rewording_that_keeps_the_words_at_fault_is_not_called_a_fix(manual):
    manual.record({"Two always gives five here.": {**FALSE, "replace": {"five": "four"}}})
    change(manual, "Two always gives five here.", "Two never gives five here.")
    assert "likely a fix" not in manual.docs(*CHANGE).out


def test_a_description_that_moves_to_another_item_is_not_carried(manual):
    manual.record({"It is doubled.": TRUE}, scope="item 1")
    change(manual, "1. It is doubled.\n2. Other.", "1. Other.\n2. It is doubled.")
    outcome = manual.review("--carry", *CHANGE)
    assert ("moved from [item 1]" in outcome.out, "0 carried" in outcome.out) == (True, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--carry", "--docs", "docs"), "--since OLD"),
        (("--carry", *CHANGE, "--unchecked", "No."), "no review"),
        (("--carry", "--docs", "docs", "--since", "docs/notes"), "overlap"),
        (("--accept", "abcdef", *CHANGE), "goes with --carry"),
    ],
)
def test_a_carry_that_makes_no_sense_is_refused(manual, options, message):
    change(manual, "Old.", "New.")
    assert manual.review(*options).refused(message)


def test_a_new_sentence_gets_the_closest_claim_or_a_skeleton_that_cannot_pass(manual):
    manual.project.spec(
        '@claim("demo.halve")\ndef f(torch):\n "Halving a walrus yields tusks."\n expect(1, 1)',
        "specs/more.py",
    )
    change(manual, "Old.", "Old. A halved walrus yields its tusks. Quokkas juggle marmalade.")
    for outcome in (manual.docs(*CHANGE, "--check"), manual.review(*CHANGE)):
        near, _, far = outcome.out.partition("Quokkas")
        assert ("demo.halve: Halving" in near, "closest" in far) == (True, False)
        assert '@claim("notes-guide.quokkas-juggle-marmalade"' in far
    manual.project.write("specs/new.py", far[far.index("from conformance") : far.index("2 unr")])
    assert manual.project.run("-k", "quokkas").code != 0


def test_a_sentence_about_what_the_target_lacks_says_what_to_do(manual):
    manual.record({"It is lacking.": {"supports": "demo.lacking"}})
    new = "Use torch.triple, not torch.double."
    change(manual, "Old.", f"Old. It is lacking. {new}")
    outcome = manual.docs(*CHANGE, "--check")
    assert outcome.statements[new]["absent"] == ["torch.triple"]
    assert outcome.out.count("--target torch@ENV") == 2
    assert hash_of("It is lacking.") in outcome.out


MODULE = '''
def scale(x, {}):
    """Scales.

    Args:
        exact (bool): Default: ``False``.
    """
'''


@pytest.mark.parametrize(
    ("parameters", "code", "words"),
    [
        ("exact=True, by=2", 1, "the default of exact is True"),
        ("precise=False, by=2", 1, "there is no parameter exact"),
        ("exact=False, by=3", 0, "mylib.scale no longer takes by=2 and now takes by=3"),
    ],
)
def test_a_default_that_changes_in_the_code_alone_is_seen(manual, parameters, code, words):
    manual.project.write("old/mylib/__init__.py", MODULE.format("exact=False, by=2"))
    manual.project.write("docs/mylib/__init__.py", MODULE.format(parameters))
    outcome = manual.docs(*CHANGE, "--package", "mylib", "--check")
    assert (outcome.code, words in outcome.out) == (code, True)


def test_the_reviews_that_a_change_adds_are_listed_on_github_too(manual, monkeypatch, tmp_path):
    root = manual.project.root
    manual.record({"It is always doubled here.": TRUE, "Untouched.": FALSE, "Kept.": TRUE})
    change(manual, *(f"It is {x} doubled here. Untouched. Kept." for x in ("always", "never")))
    for copy in ("old", "docs"):
        shutil.copytree(root / "specs", root / copy / "reviews")
    shutil.rmtree(root / "specs")
    mine = ("--target", "target.py", "--docs", "docs", "--specs", "docs/reviews")
    marks = ("It is never doubled here.", "Untouched.")
    for text in marks:
        manual.project.conformance("review", hash_of(text), *mine, "--untestable", "Trust me.")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    outcome = manual.docs(*CHANGE, "--specs", "docs/reviews", "--check")
    for text in (outcome.out, (tmp_path / "summary.md").read_text()):
        assert "this change adds 2 reviews, 2 of which no claim bears out" in text
        assert "[-always-]{+never+} doubled here.\n  review      untestable: Trust me.\n" in text
        assert "before      contradicts demo.double [two]" in text
        assert "Kept." not in text
    assert (outcome.code, outcome.out.count("::warning file=docs/notes/guide.rst")) == (0, 2)

    shutil.rmtree(root / "docs/reviews/citations")
    outcome = manual.docs(*CHANGE, "--specs", "docs/reviews", "--check")
    assert (outcome.code, outcome.statements["Kept."]["gated"]) == (1, True)


@pytest.mark.parametrize("option", [("-v",), ("--status", "wrong", "--status", "confirmed")])
def test_with_since_only_the_change_is_printed(manual, option):
    manual.record({"Untouched.": FALSE, "Added.": TRUE})
    change(manual, "Untouched. Never reviewed.", "Untouched. Never reviewed. Added.")
    out = manual.docs(*CHANGE, "--check", *option).out
    assert [text in out for text in ("Added.", "Untouched.", "Never")] == [True, False, False]
